//! The entries of Hiera's class lists that are no classes.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::{DataCheck, Entry, MOST_HINTS, SimpleProblem, may_hold, rank};
use crate::puppet::builtins;
use crate::puppet::check::compile::ListedClass;
use crate::puppet::check::diagnostic::Description;
use crate::puppet::check::problem::{Identity, Place, Problem};
use crate::puppet::check::selection::Selection;
use crate::puppet::check::{Severity, extra_definitions};
use crate::puppet::error::Result;
use crate::puppet::explain::{self, Effort, OtherDirectories, Question};
use crate::puppet::graph::class_lists::ClassLists;
use crate::puppet::graph::usage::{self, ParsedFile, RubyFiles};
use crate::puppet::hiera::{Fit, Hiera, Role, root_of};
use crate::puppet::layout::Uninstalled;
use crate::puppet::layout::area::Area;
use crate::puppet::name::{Kind, Name, normalize};
use crate::puppet::outline::{DefinitionKind, Guard, HOLE, Holders, Need, ReferenceKind, Symbol};
use crate::puppet::resolve::Resolver;

/// What the usual `knockout_prefix` is made of.
const KNOCKOUT: [char; 2] = ['-', '!'];

impl<'e> DataCheck<'_, 'e> {
    /// Returns the keys that it has judged as class lists.
    pub(super) fn check_classes(&mut self, selection: &Selection<'_>) -> Result<HashSet<&'e str>> {
        let mut judged = HashSet::default();
        let is_member = |it: &Entry<'_>| {
            matches!(it.item.role, Role::Member | Role::Symbol | Role::NoName)
                && may_hold(it.layer, it.key)
                && !it.item.text.contains(HOLE)
                && !it.item.text.starts_with(KNOCKOUT)
        };
        if !self.items().any(|it| is_member(&it)) {
            return Ok(judged);
        }
        let (resolver, hiera) = (self.resolver, self.hiera);
        let mut parsed_files = usage::read(resolver, &Area::CODE, RubyFiles::ExceptResourceTypes)?;
        parsed_files.retain(|parsed| selection.reaches(parsed.file));
        let included: Vec<_> = parsed_files.into_par_iter().flat_map_iter(included_keys).collect();
        if included.is_empty() {
            return Ok(judged);
        }
        let [lists, certain, first] = [Inclusion::Possible, Inclusion::Certain, Inclusion::First]
            .map(|least| {
                ClassLists::new(
                    hiera,
                    included.iter().filter(|it| it.1 >= least).map(|(key, _)| &**key),
                )
            });
        let overrides = Overrides::new(hiera, &lists);
        let (loader, mut hints) = (resolver.private_loader(None)?, 0..MOST_HINTS);
        for entry in self.items().filter(|it| is_member(it) && lists.has(it.key)) {
            let Entry { key, item, .. } = entry;
            judged.insert(key);
            let (kind, name) = (Kind::Class, normalize(item.text));
            let doubt = overrides.doubt(entry, &name).or_else(|| {
                (!certain.has(key)).then_some("the code may never include this list, or all of it")
            });
            let severity = if doubt.is_some() { Severity::Warning } else { Severity::Error };
            let is_of_enterprise = builtins::is_of_enterprise(kind, Name::new(&name))
                && resolver.module(Name::new(&name).head())?.is_none();
            if self.ignored.matches(&name) || is_of_enterprise {
                continue;
            }
            if item.role == Role::NoName {
                // Code that puts a condition before the `include` may well expect a hash.
                if certain.has(key) || item.text.starts_with('\'') {
                    self.report_no_name(entry, severity, doubt);
                }
                continue;
            }
            if item.role == Role::Symbol {
                let identity = Identity { code: "hiera", subject: format!("class {name}") };
                let message =
                    format!("Ruby reads `{}` as a symbol, and not as a class; quote it", item.text);
                self.problems.add(SimpleProblem::new(severity, entry.place(), identity, message));
                continue;
            }
            let found = match resolver.resolve(loader, kind, &name) {
                Err(error) if error.is_failed_read() => return Err(error),
                // A class whose file is broken is reported there.
                Err(_) => continue,
                Ok(found) => found,
            };
            if let Some(file) = found.and_then(|it| it.file()) {
                let (place, runs_first) = (entry.place(), doubt.is_none() && first.has(key));
                self.listed.push(ListedClass { name: name.into_owned(), file, place, runs_first });
            } else if found.is_none()
                && extra_definitions::manifest_defining(resolver, Symbol { kind, name: &name })
                    .is_none()
            {
                let effort = if hints.next().is_some() { Effort::Thorough } else { Effort::Quick };
                let (others, name) = (self.others, name.into_owned());
                self.problems.add(UnknownClass { resolver, others, effort, entry, name, doubt });
            }
        }
        Ok(judged)
    }

    fn report_no_name(&mut self, entry: Entry<'e>, severity: Severity, doubt: Option<&str>) {
        let Entry { key, item, .. } = entry;
        let hint = match item.text {
            "a hash" => Some("a colon after a name makes it the key of a hash"),
            text if text.starts_with('\'') && text.contains(' ') => {
                Some("each name needs a line that starts with a dash, or in brackets a comma")
            }
            _ => None,
        };
        let identity = Identity { code: "hiera", subject: format!("key {key}") };
        let message = format!(
            "the key '{key}' is included as classes, and this entry is {}, which is no class's name",
            item.text
        );
        let notes = hint.into_iter().chain(doubt).map(str::to_owned).collect();
        self.problems.add(SimpleProblem {
            notes,
            ..SimpleProblem::new(severity, entry.place(), identity, message)
        });
    }
}

/// How surely code includes all the classes of a list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Inclusion {
    Possible,
    Certain,
    /// It also does so before a node classifier declares any class: in a node, or at the top level.
    First,
}

/// The literal keys whose values a file includes.
fn included_keys(ParsedFile { file, outline }: ParsedFile<'_>) -> Vec<(String, Inclusion)> {
    let Some(outline) = outline else { return Vec::new() };
    let holders = once_cell::unsync::Lazy::new(|| Holders::new(outline));
    let is_node = |index| outline.definition(index).kind == DefinitionKind::Node;
    let references = outline.indirect_references(file.module.as_deref());
    let included =
        references.filter(|it| it.kind == ReferenceKind::ClassListKey).filter_map(|it| {
            let key = it.name.exact().filter(|key| root_of(key) == *key)?;
            let inclusion =
                match it.need == Need::Certain && !it.fallback && it.guard != Guard::Name {
                    true if file.area == Area::Main
                        && holders.at(it.location.position).all(is_node) =>
                    {
                        Inclusion::First
                    }
                    true => Inclusion::Certain,
                    false => Inclusion::Possible,
                };
            Some((key.to_owned(), inclusion))
        });
    included.collect()
}

/// What may keep a member of a class list from being included.
struct Overrides<'e> {
    /// For each list, the highest file that every node reads and that has it.
    highest: HashMap<&'e str, (bool, bool, usize)>,
    knocked_out: HashSet<String>,
}

impl<'e> Overrides<'e> {
    fn new(hiera: &'e Hiera, lists: &ClassLists<'_>) -> Self {
        let mut overrides = Self { highest: HashMap::default(), knocked_out: HashSet::default() };
        for (layer, file) in hiera.data() {
            for (key, item) in file.outline.items_by_key().filter(|(key, _)| lists.has(key)) {
                if item.role == Role::Key && file.fit == Fit::EveryNode {
                    let highest = overrides.highest.entry(key).or_insert(rank(layer, file));
                    *highest = rank(layer, file).min(*highest);
                } else if item.role == Role::Member && item.text.starts_with(KNOCKOUT) {
                    let name = normalize(item.text.trim_start_matches(KNOCKOUT));
                    overrides.knocked_out.insert(name.into());
                }
            }
        }
        overrides
    }

    fn doubt(&self, entry: Entry<'_>, name: &str) -> Option<&'static str> {
        if self.highest.get(entry.key).is_some_and(|it| *it < rank(entry.layer, entry.file)) {
            return Some("a higher level hides this list, unless the lookup merges them");
        }
        // A prefix alone knocks out all that lower levels have.
        [name, ""]
            .iter()
            .any(|it| self.knocked_out.contains(*it))
            .then_some("some level may knock it out")
    }
}

struct UnknownClass<'e> {
    resolver: &'e Resolver,
    others: &'e OtherDirectories,
    effort: Effort,
    entry: Entry<'e>,
    name: String,
    /// Why Puppet may never include it.
    doubt: Option<&'static str>,
}

impl Problem for UnknownClass<'_> {
    fn severity(&self) -> Severity {
        if self.doubt.is_some() { Severity::Warning } else { Severity::Error }
    }

    fn place(&self) -> Place<'_> {
        self.entry.place()
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity::of_name("unresolved", Symbol { kind: Kind::Class, name: &self.name }))
    }

    fn directory_off_modulepath(&self) -> Option<&Path> {
        let (layout, module) = (&self.resolver.code.layout, Name::new(&self.name).head());
        let beside =
            || layout.unseen_modules().ok()?.get(module.as_bytes()).filter(|it| it.entry.is_none());
        let place =
            layout.uninstalled().ok()?.off_modulepath(module).or_else(|| Some(&beside()?.path))?;
        layout
            .files
            .relative(place)
            .parent()
            .filter(|_| self.doubt.is_none() && matches!(layout.module(module), Ok(None)))
    }

    fn may_be_mended_by(&self, uninstalled: &Uninstalled) -> bool {
        uninstalled.could_supply(Kind::Class, Name::new(&self.name))
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let (resolver, kind, name) = (self.resolver, Kind::Class, Name::new(&self.name));
        let explanation = resolver.private_loader(None).ok().map(|loader| {
            explain::explain(Question { resolver, loader, kind, name }, self.others, self.effort)
        });
        let included = format!("the value of the key '{}' is included as classes", self.entry.key);
        Description {
            reference: Some((kind, self.name.clone())),
            uses: 1,
            causes: explanation.as_ref().map(|it| it.causes().to_vec()).unwrap_or_default(),
            steps: explanation.map(|it| Arc::clone(&it.steps)).unwrap_or_default(),
            notes: [included].into_iter().chain(self.doubt.map(str::to_owned)).collect(),
            ..Description::new("unresolved", format!("unknown class '{}'", self.name))
        }
    }
}
