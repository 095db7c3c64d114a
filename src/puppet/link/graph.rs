//! Follows references from classes, visiting each file once however many classes reach it.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;

use dashmap::DashSet;
use foldhash::fast::RandomState;
use once_cell::sync::OnceCell;
use rayon::prelude::*;

use super::Target;
use crate::puppet::error::{Error, Result};
use crate::puppet::files::path;
use crate::puppet::layout::area::Area;
use crate::puppet::loader::{Core, ENVIRONMENT_PRIVATE, Source};
use crate::puppet::name::{Kind, normalize};

/// A file that was reached, and where its references lead.
struct Node<'env> {
    source: &'env Source,
    targets: Vec<&'env Source>,
    unresolved: usize,
    errors: Vec<Error>,
}

/// What linking loaded, from [`Environment::link`](crate::puppet::Environment::link).
///
/// ```
/// use onceload::puppet::Environment;
///
/// let env = Environment::open("examples/site")?;
/// let link = env.link(["role::web"])?;
/// assert_eq!(link.unresolved(), 0);
/// assert!(link.files_of("role::web").iter().any(|file| file.ends_with("nginx/manifests/init.pp")));
/// # Ok::<(), onceload::puppet::Error>(())
/// ```
pub struct Link<'env> {
    core: &'env Core,
    /// Sorted. A builtin class has no file.
    classes: Vec<(String, Option<&'env Source>)>,
    nodes: Vec<Node<'env>>,
    errors: Vec<Error>,
    numbered: OnceCell<Numbered<'env>>,
}

/// The graph with its files numbered in the order of their rows.
struct Numbered<'env> {
    paths: Vec<&'env Path>,
    numbers: HashMap<&'env [u8], usize, RandomState>,
    targets: Vec<Vec<usize>>,
}

impl<'env> Link<'env> {
    /// The classes that were linked, in lower case and sorted.
    pub fn classes(&self) -> impl ExactSizeIterator<Item = &str> {
        self.classes.iter().map(|(name, _)| name.as_str())
    }

    /// Every file that any of the classes reaches, in the order of [`files_of`](Self::files_of).
    #[must_use]
    pub fn files(&self) -> &[&'env Path] {
        &self.numbered().paths
    }

    /// The files that `class` reaches, its own included, or none if it was not linked. They are
    /// absolute, in bytewise order of their [relative](crate::puppet::Environment::relative) paths.
    #[must_use]
    pub fn files_of(&self, class: &str) -> Vec<&'env Path> {
        let Numbered { paths, numbers, targets } = self.numbered();
        let at = self.classes.binary_search_by(|(name, _)| name.as_str().cmp(&normalize(class)));
        let own = at.ok().and_then(|at| numbers.get(path::bytes(&self.classes[at].1?.path)));
        let mut reached: Vec<usize> = own.copied().into_iter().collect();
        let mut seen: HashSet<usize, RandomState> = reached.iter().copied().collect();
        let mut next = 0;
        while let Some(&file) = reached.get(next) {
            reached.extend(targets[file].iter().filter(|target| seen.insert(**target)));
            next += 1;
        }
        reached.sort_unstable();
        reached.into_iter().map(|file| paths[file]).collect()
    }

    /// How many references of the files reached are missing or broken, once for each file and name.
    #[must_use]
    pub fn unresolved(&self) -> usize {
        self.nodes.iter().map(|node| node.unresolved).sum()
    }

    /// Each distinct error that was met, sorted by message.
    #[must_use]
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    fn numbered(&self) -> &Numbered<'env> {
        self.numbered.get_or_init(|| {
            let mut paths: Vec<&Path> = self.nodes.iter().map(|node| &*node.source.path).collect();
            paths.sort_by_cached_key(|file| path::bytes(self.core.relative(file)));
            paths.dedup_by_key(|file| path::bytes(file));
            let numbers: HashMap<_, _, _> =
                paths.iter().map(|file| path::bytes(file)).zip(0..).collect();
            let number = |source: &Source| numbers.get(path::bytes(&source.path)).copied();
            let mut targets = vec![Vec::new(); paths.len()];
            for node in &self.nodes {
                if let Some(from) = number(node.source) {
                    targets[from].extend(node.targets.iter().filter_map(|target| number(target)));
                }
            }
            Numbered { paths, numbers, targets }
        })
    }
}

impl fmt::Debug for Link<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut link = f.debug_struct("Link");
        link.field("classes", &self.classes.len())
            .field("unresolved", &self.unresolved())
            .finish_non_exhaustive()
    }
}

impl Core {
    pub(crate) fn link(&self, names: Vec<String>) -> Result<Link<'_>> {
        let mut names: Vec<_> = names.iter().map(|name| normalize(name).into_owned()).collect();
        names.sort_unstable();
        names.dedup();
        let loader = self.loader(ENVIRONMENT_PRIVATE)?;
        let load = |name: String| match self.load(loader, Kind::Class, &name)? {
            Some(origin) => Ok((name, origin.source().map(|source| &**source))),
            None => Err(Error::NoSuchClass { pattern: name }),
        };
        // Collected whole, so that the error returned does not depend on the schedule.
        let classes: Vec<Result<_>> = names.into_par_iter().map(load).collect();
        Ok(self.link_classes(classes.into_iter().collect::<Result<_>>()?, Vec::new()))
    }

    pub(crate) fn link_all(&self) -> Link<'_> {
        let all = self.load_all(Kind::Class);
        let with_files = all.found.into_iter().filter(|(_, source)| source.is_some());
        self.link_classes(
            with_files.map(|(name, source)| (name.to_owned(), source)).collect(),
            all.errors,
        )
    }

    fn link_classes<'e>(
        &'e self,
        classes: Vec<(String, Option<&'e Source>)>,
        mut errors: Vec<Error>,
    ) -> Link<'e> {
        let claimed = DashSet::<usize, RandomState>::default();
        let claim = |source: &&Source| claimed.insert(std::ptr::from_ref(*source).addr());
        let job = |(_, own): &(String, Option<&'e Source>)| {
            // A stack of its own, since a chain of includes may be deeper than any thread's.
            let mut pending: Vec<_> = own.iter().copied().filter(claim).collect();
            let mut nodes = Vec::new();
            while let Some(source) = pending.pop() {
                let node = self.visit(source);
                pending.extend(node.targets.iter().copied().filter(claim));
                nodes.push(node);
            }
            nodes
        };
        let mut nodes: Vec<_> = classes.par_iter().flat_map_iter(job).collect();
        errors.extend(nodes.iter_mut().flat_map(|node| std::mem::take(&mut node.errors)));
        errors.sort_by_cached_key(Error::to_string);
        errors.dedup_by_key(|error| error.to_string());
        Link { core: self, classes, nodes, errors, numbered: OnceCell::new() }
    }

    fn visit<'e>(&'e self, source: &'e Source) -> Node<'e> {
        let mut node = Node { source, targets: Vec::new(), unresolved: 0, errors: Vec::new() };
        let outline =
            self.outline(source).ok().flatten().filter(|_| source.area != Area::Generated);
        for (_, target) in outline.into_iter().flat_map(|outline| self.follow(source, outline)) {
            let error = match target {
                Target::Builtin => continue,
                Target::Missing => None,
                Target::Broken(error) => Some(*error),
                Target::File(target) => match self.instantiate(target) {
                    Err(error) => Some(error),
                    Ok(()) => {
                        node.targets.push(target);
                        continue;
                    }
                },
            };
            node.unresolved += 1;
            node.errors.extend(error);
        }
        node
    }
}
