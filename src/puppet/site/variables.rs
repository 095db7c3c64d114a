//! What sets variables: classes, the top scope, nodes, facts, and the callers of templates.

use foldhash::{HashMap, HashSet};

use super::{CODE_AND_TEMPLATES, Definition, Site};
use crate::puppet::facts::{self, LegacyFact};
use crate::puppet::hiera::{Role, root_of};
use crate::puppet::layout::area::Area;
use crate::puppet::load::{CodeFile, FileId, Source};
use crate::puppet::name::Kind;
use crate::puppet::outline::{Access, DefinitionKind, HOLE, ReferenceKind};

/// A template with more callers that set a legacy name than this may be given any such name.
const MAX_CALLERS: usize = 64;
/// Where the Ruby that can set a fact or a variable lies, below `lib`.
const RUBY_THAT_SETS: [&str; 4] =
    ["facter::", "puppet::functions::", "puppet::parser::", "puppet_x::"];

/// All that the site's own files may set outside a class.
#[derive(Default)]
pub(crate) struct Setters<'e> {
    /// The custom facts, and the variables that Ruby sets.
    by_ruby: HashSet<&'e str>,
    /// The starts of such names, where Ruby computes the rest.
    prefixes: HashSet<&'e str>,
    in_main: HashSet<&'e str>,
    in_nodes: HashSet<&'e str>,
    /// The variables that Hiera interpolates, each with whether any scope sets it. Hiera sees the
    /// scope that makes the lookup.
    pub interpolated: HashMap<&'e str, bool>,
    /// The words of external facts, and of Ruby that computes the names of facts.
    pub words: HashSet<String>,
    /// The keys that code reads from `$facts`, and so takes for facts.
    pub keys: HashSet<&'e str>,
    /// Ruby that may run sets a variable whose name it computes.
    pub sets_any: bool,
    /// The code that renders templates, by the template's name, or by its module if the name is
    /// computed.
    callers: HashMap<String, Vec<FileId>>,
    /// The legacy names that each caller sets or passes, or [`HOLE`] for any.
    legacy_names: HashMap<FileId, HashSet<&'e str>>,
}

impl<'e> Site<'e> {
    /// False only if a class and all of its ancestors are in sight, and none sets the variable.
    pub(crate) fn class_may_set(&self, class: &str, variable: &str) -> bool {
        let decides = |it: &&Definition<'_>| it.may_set(variable) || it.signature.parent.is_none();
        facts::is_in_every_class(variable)
            || self.lineage(class).find(decides).is_none_or(|it| it.may_set(variable))
    }

    pub(crate) fn setters(&self) -> &Setters<'e> {
        self.answers.setters.get_or_init(|| {
            let ruby = self.files(&[Area::Library]).iter();
            let ruby =
                ruby.filter(|it| RUBY_THAT_SETS.iter().any(|at| it.file.name.starts_with(at)));
            let sources = self.files(CODE_AND_TEMPLATES).iter().chain(ruby).copied();
            let mut setters = Setters::default();
            let configs = self.hiera.layers.iter().flat_map(|it| &it.config).map(|(_, it)| it);
            for outline in configs.chain(self.hiera.data().map(|(_, it)| &it.outline)) {
                let variables = outline.items_of(&[Role::Variable]);
                setters.interpolated.extend(variables.map(|(_, it)| (root_of(it.text), false)));
            }
            let mut inherited = HashMap::default();
            let computing: Vec<_> =
                sources.clone().filter(|it| setters.add(self, *it, &mut inherited)).collect();
            setters.sets_any = may_any_run(&computing, sources);
            setters.sets_any |= self.add_external_facts(&mut setters.words).is_none();
            setters
        })
    }

    /// Adds each word that stands before a `=` or a `:` in a module's `facts.d`, whether the file is
    /// data or a script. `None` if some file cannot be read.
    fn add_external_facts(&self, words: &mut HashSet<String>) -> Option<()> {
        let files = &self.layout.files;
        let is_gap = |c: char| !c.is_ascii_alphanumeric() && c != '_';
        for module in self.layout.directories() {
            let found = files.descend(&self.layout.path_of(module), "facts.d").ok()?;
            let Some((folder, listing)) = found else { continue };
            for entry in listing.entries().filter(|it| it.file_type.expect_file().is_ok()) {
                let bytes = files.read(&folder.join(entry.file_name())).ok()?;
                let text = String::from_utf8_lossy(&bytes).to_lowercase();
                let parts = text.split(['=', ':']);
                let last = parts.filter_map(|it| it.trim_end_matches(is_gap).rsplit(is_gap).next());
                words.extend(last.map(str::to_owned));
            }
        }
        Some(())
    }
}

/// Whether any of `files` is no function, or is one that some of `all` calls.
fn may_any_run<'e>(files: &[Source<'e>], all: impl Iterator<Item = Source<'e>>) -> bool {
    let mut functions = HashSet::default();
    for source in files {
        let areas = [Area::RubyFunctions, Area::LegacyFunctions];
        match areas.iter().find_map(|it| it.name_within(&source.file.name)) {
            Some(name) => functions.insert(name),
            None => return true,
        };
    }
    let mut references = all.flat_map(|it| it.outline.references(None));
    !functions.is_empty()
        && references.any(|it| {
            it.kind == ReferenceKind::Code(Kind::Function) && functions.contains(it.name.prefix())
        })
}

fn is_legacy(name: &&str) -> bool {
    LegacyFact::named(name).is_some()
}

impl<'e> Setters<'e> {
    /// Returns whether the file sets a variable whose name it computes. `inherited` keeps the first
    /// few legacy names that each parent class sets.
    fn add(
        &mut self,
        site: &Site<'e>,
        source: Source<'e>,
        inherited: &mut HashMap<&'e str, Vec<&'e str>>,
    ) -> bool {
        let mut legacy = HashSet::default();
        let mut sets_any = false;
        for scope in source.outline.scopes() {
            for name in scope.sets() {
                if let Some(is_set) = self.interpolated.get_mut(name) {
                    *is_set |= source.file.area != Area::Templates;
                }
                match scope.kind {
                    None if source.file.area == Area::Main => self.in_main.insert(name),
                    Some(DefinitionKind::Node) => self.in_nodes.insert(name),
                    _ if is_legacy(&name) => legacy.insert(name),
                    _ => continue,
                };
            }
            for class in scope.parent.into_iter().flat_map(|it| site.lineage(it)) {
                let names = class.scope.iter().flat_map(|it| it.sets()).filter(is_legacy).take(64);
                legacy.extend(&*inherited.entry(class.name).or_insert_with(|| names.collect()));
            }
            for used in scope.uses() {
                match (used.access, used.name.strip_suffix(HOLE)) {
                    (Access::Sets, Some("")) => sets_any = true,
                    (Access::Sets, Some(start)) => _ = self.prefixes.insert(start),
                    (Access::Sets, None) => _ = self.by_ruby.insert(used.name),
                    (Access::MaySet, _) => _ = self.words.insert(used.name.to_owned()),
                    (Access::Fact, _) => _ = self.keys.insert(used.name),
                    (Access::Passes, _) => _ = legacy.insert(used.name),
                    _ => {}
                }
            }
        }
        if legacy.is_empty() {
            return sets_any;
        }
        self.legacy_names.insert(source.file.id, legacy);
        for call in source.indirect_references() {
            if matches!(call.kind, ReferenceKind::Template | ReferenceKind::Epp) {
                let module = call.name.prefix().split_once('/').map(|it| it.0).or(source.module());
                let key = call.name.exact().or(module).unwrap_or_default();
                let callers = self.callers.entry(key.to_owned()).or_default();
                if callers.last() != Some(&source.file.id) {
                    callers.push(source.file.id);
                }
            }
        }
        sets_any
    }

    /// Whether a variable is set for code that reads it in this way.
    pub(crate) fn sets(&self, name: &str, access: Access) -> bool {
        let has_start = |end| name.get(..end).is_some_and(|it| self.prefixes.contains(it));
        self.by_ruby.contains(name)
            || !self.prefixes.is_empty() && (1..=name.len()).any(has_start)
            || access != Access::Fact
                && (self.in_main.contains(name)
                    || access != Access::Qualified && self.in_nodes.contains(name))
    }

    /// Whether some code that may render a template has a variable or an argument with a legacy name.
    pub(crate) fn may_give(&self, template: &CodeFile, name: &str) -> bool {
        let keys = [&*template.name, template.module.as_deref().unwrap_or_default()];
        let callers = keys.into_iter().filter_map(|it| self.callers.get(it)).flatten();
        callers.enumerate().any(|(count, caller)| {
            let names = &self.legacy_names[caller];
            count == MAX_CALLERS
                || names.contains(name)
                || template.is_epp() && names.contains("\0")
        })
    }
}
