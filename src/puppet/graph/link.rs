//! All that some classes load, as the load phase of a catalog compiler would.

use std::fmt;
use std::path::Path;

use foldhash::HashSet;
use once_cell::sync::OnceCell;
use rayon::prelude::*;

use super::{Graph, Target, inventory, reachable};
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::path;
use crate::puppet::load::{Code, CodeFile};
use crate::puppet::name::{Kind, normalize};
use crate::puppet::resolve::{Answer, Resolver};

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
    code: &'env Code,
    /// Sorted by name.
    classes: Vec<&'env Answer>,
    graph: Graph<'env>,
    unresolved: usize,
    errors: Vec<Error>,
    order: OnceCell<RowOrder<'env>>,
}

/// The files of the graph, in the order of their rows.
struct RowOrder<'env> {
    paths: Vec<&'env Path>,
    /// For each node, the place of its file among `paths`.
    places: Vec<usize>,
}

impl<'env> Link<'env> {
    pub(crate) fn of_classes(resolver: &'env Resolver, names: &[String]) -> Result<Self> {
        let mut names: Vec<_> = names.iter().map(|name| normalize(name)).collect();
        names.sort_unstable();
        names.dedup();
        let loader = resolver.private_loader(None)?;
        let load = |name: &str| {
            let class = resolver.load(loader, Kind::Class, name)?;
            class.ok_or_else(|| Error::NoSuchClass { pattern: name.to_owned() })
        };
        // Collected whole, so that the error returned does not depend on the schedule.
        let classes: Vec<Result<_>> = names.par_iter().map(|name| load(name)).collect();
        Ok(Self::new(resolver, classes.into_iter().collect::<Result<_>>()?, Vec::new()))
    }

    pub(crate) fn of_all_classes(resolver: &'env Resolver) -> Self {
        let mut all = inventory::load_all(resolver, Kind::Class);
        all.found.retain(|class| class.file.is_some());
        Self::new(resolver, all.found, all.errors)
    }

    fn new(resolver: &'env Resolver, classes: Vec<&'env Answer>, mut errors: Vec<Error>) -> Self {
        let code = &resolver.code;
        let starts =
            classes.iter().filter_map(|class| Some((&*class.name, class.file.as_deref()?)));
        let graph = Graph::new(resolver).reach(
            starts,
            |file| code.instantiate(file).is_ok(),
            |_| Vec::new(),
        );

        let (mut unresolved, mut seen) = (0, HashSet::default());
        for (_, target) in graph.nodes().iter().flat_map(|node| node.edges()) {
            match target {
                Target::Builtin | Target::OwnFile => continue,
                Target::Resolved(file) if graph.number_of(file).is_some() => continue,
                Target::Resolved(file) => errors.extend(code.instantiate(file).err()),
                Target::Broken(error) if seen.insert(error.key()) => {
                    errors.push(Error::clone(error))
                }
                Target::Broken(_) | Target::ModuleInit | Target::Missing => {}
            }
            unresolved += 1;
        }
        errors.sort_by_cached_key(Error::to_string);
        errors.dedup_by(|a, b| a.key() == b.key());
        Self { code, classes, graph, unresolved, errors, order: OnceCell::new() }
    }

    /// The classes that were linked, in lower case and sorted.
    pub fn classes(&self) -> impl ExactSizeIterator<Item = &str> {
        self.classes.iter().map(|class| &*class.name)
    }

    /// Every file that any of the classes reaches, in the order of [`files_of`](Self::files_of).
    #[must_use]
    pub fn files(&self) -> &[&'env Path] {
        &self.order().paths
    }

    /// The files that `class` reaches, its own included, or none if it was not linked. They are
    /// absolute, in bytewise order of their [relative](crate::puppet::Environment::relative) paths.
    #[must_use]
    pub fn files_of(&self, class: &str) -> Vec<&'env Path> {
        let at = self.classes.binary_search_by(|known| (*known.name).cmp(&normalize(class)));
        let own = at.ok().and_then(|at| self.graph.number_of(self.classes[at].file.as_ref()?));
        let reached = reachable(own, |number| {
            self.graph.nodes()[number].edges().filter_map(|(_, target)| match target {
                Target::Resolved(file) => self.graph.number_of(file),
                _ => None,
            })
        });
        let RowOrder { paths, places } = self.order();
        let mut rows: Vec<_> = reached.into_iter().map(|number| places[number]).collect();
        rows.sort_unstable();
        rows.dedup();
        rows.into_iter().map(|row| paths[row]).collect()
    }

    /// How many references of the files reached are missing or broken, once for each file and name.
    #[must_use]
    pub fn unresolved(&self) -> usize {
        self.unresolved
    }

    /// Each distinct error that was met, sorted by message.
    #[must_use]
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    fn order(&self) -> &RowOrder<'env> {
        self.order.get_or_init(|| {
            let row = |file: &'env CodeFile| path::bytes(self.code.relative(&file.path));
            let mut files: Vec<_> =
                self.graph.nodes().iter().map(|it| (row(it.file), &*it.file.path)).collect();
            files.sort_unstable_by_key(|(row, _)| *row);
            files.dedup_by_key(|(row, _)| *row);
            let place = |file| files.partition_point(|(other, _)| *other < row(file));
            let places = self.graph.nodes().iter().map(|node| place(node.file)).collect();
            RowOrder { paths: files.iter().map(|(_, path)| *path).collect(), places }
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
