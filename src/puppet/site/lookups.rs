//! The keys of Hiera that code looks up.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::Site;
use crate::puppet::graph::matcher::Matcher;
use crate::puppet::graph::usage::ANY;
use crate::puppet::hiera::root_of;
use crate::puppet::layout::area::Area;
use crate::puppet::load::Source;
use crate::puppet::name::Kind;
use crate::puppet::outline::{Guard, Pattern, Reads, Reference, ReferenceKind};

/// What the files of some areas look up.
#[derive(Default)]
pub(crate) struct Lookups<'e> {
    pub exact: HashSet<Cow<'e, str>>,
    patterns: BTreeSet<Cow<'e, str>>,
    /// The keys of the classes' parameters whose values are included, each with the file that does so.
    pub included_parameters: Vec<(Source<'e>, String)>,
    /// The lookups whose values are included as classes.
    pub class_lists: Vec<(Source<'e>, Reference<'e>)>,
}

impl<'e> Site<'e> {
    /// `None` if some file could not be read, and so may look up anything.
    pub(crate) fn lookups(&self, areas: &[Area]) -> Option<&Lookups<'e>> {
        let files = self.read(areas);
        let build = || {
            let mut lookups = Lookups::default();
            files.sources.iter().for_each(|source| lookups.add_file(self, *source));
            lookups
        };
        if files.is_whole { self.answers.lookups.get_or_init(areas, build).ok() } else { None }
    }

    /// The most that any lookup in the code is sure to read of a key, if it runs.
    pub(crate) fn reads(&self, key: &str) -> Reads {
        let files = self.files(&Area::CODE);
        let all = self.answers.reads.get_or_init(|| {
            let mut all = HashMap::default();
            for &source in files {
                for lookup in source.indirect_references().filter(|it| it.reads > Reads::Perhaps) {
                    if !self.is_in_spare_default(source, lookup.location.position) {
                        let key = root_of(&lookup.name.into_text()).to_owned();
                        let most = all.entry(key).or_insert(lookup.reads);
                        *most = lookup.reads.max(*most);
                    }
                }
            }
            all
        });
        all.get(key).copied().unwrap_or(Reads::Perhaps)
    }
}

impl<'e> Lookups<'e> {
    fn add_file(&mut self, site: &Site<'e>, source: Source<'e>) {
        if !source.is_parsed {
            self.add(source, Pattern::UNKNOWN);
        }
        for reference in source.indirect_references() {
            match reference.kind {
                ReferenceKind::Key => self.add(source, reference.name),
                ReferenceKind::Code(Kind::Class) if reference.guard == Guard::None => {
                    if let Some((class, parameter)) = site.parameter_in(source, &reference)
                        && class.kind == Kind::Class
                    {
                        self.included_parameters
                            .push((source, format!("{}::{}", class.name, parameter.name)));
                    }
                }
                ReferenceKind::ClassListKey => self.class_lists.push((source, reference)),
                _ => {}
            }
        }
    }

    fn add(&mut self, source: Source<'e>, key: Pattern<'e>) {
        let written = key.into_text();
        let root = root_of(&written);
        let key = if root == written { written } else { root.to_owned().into() };
        if !key.contains(ANY) {
            self.exact.insert(key);
        } else if !Pattern::new(&key).is_unknown() {
            self.patterns.insert(key);
        } else if source.file.area == Area::Manifests {
            // `lookup($name)` counts only for the keys of its own class, or one such call would
            // silence every warning.
            self.patterns.insert(format!("{}::{ANY}", source.file.own_name()).into());
        }
    }

    /// Takes the keys that may be looked up out of `keys`.
    pub(crate) fn remove_from(&self, keys: &mut HashSet<&str>) {
        keys.retain(|key| !self.exact.contains(*key));
        let mut matcher = Matcher::new(keys.iter().map(|key| (*key, *key)));
        for key in self.patterns.iter().flat_map(|it| matcher.matches_or_rest(&Pattern::new(it))) {
            keys.remove(key);
        }
    }
}
