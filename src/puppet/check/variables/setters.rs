//! All that the site's own files may set outside a class: variables of the top scope and of nodes,
//! facts, and what templates get from their callers.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::classes::Classes;
use crate::puppet::error::{Error, Result};
use crate::puppet::facts::LegacyFact;
use crate::puppet::graph::inventory;
use crate::puppet::layout::Layout;
use crate::puppet::layout::area::Area;
use crate::puppet::load::CodeFile;
use crate::puppet::name::Kind;
use crate::puppet::outline::{Access, HOLE, Outline, ReferenceKind, ScopeKind};

/// A template with more callers that set a legacy name than this may be given any such name.
const MAX_CALLERS: usize = 64;

#[derive(Default)]
pub(super) struct Setters<'e> {
    /// The custom facts, and the variables that Ruby sets.
    by_ruby: HashSet<&'e str>,
    /// The starts of such names, where Ruby computes the rest.
    prefixes: HashSet<&'e str>,
    in_main: HashSet<&'e str>,
    in_nodes: HashSet<&'e str>,
    /// The words of external facts, and of Ruby that computes the names of facts.
    pub words: HashSet<String>,
    /// The keys that code reads from `$facts`, and so takes for facts.
    pub keys: HashSet<&'e str>,
    /// Ruby that may run sets a variable whose name it computes.
    pub sets_any: bool,
    /// The legacy names that each caller of templates has, or [`HOLE`] for any.
    callers: Vec<HashSet<&'e str>>,
    /// The numbers of those, by the template's name, or by its module if the name is computed.
    by_template: HashMap<String, Vec<usize>>,
    outlines: Vec<(&'e CodeFile, &'e Outline)>,
}

impl<'e> Setters<'e> {
    /// Reads the whole site. Failed reads go to `failed`.
    pub(super) fn read(classes: &Classes<'e>, failed: &mut Vec<Error>) -> Self {
        let resolver = classes.resolver;
        let areas = [Area::Main, Area::Manifests, Area::Functions, Area::Templates, Area::Library];
        let mut files = inventory::files(resolver, &areas);
        let may_set = ["facter::", "puppet::functions::", "puppet::parser::", "puppet_x::"];
        files.found.retain(|it| {
            it.area != Area::Library || may_set.iter().any(|start| it.name.starts_with(start))
        });
        let outlines: Vec<_> =
            files.found.par_iter().map(|it| (*it, resolver.code.outline(it))).collect();
        let mut setters = Self::default();
        for (file, outline) in outlines {
            match outline {
                Ok(outline) => setters.outlines.extend(outline.map(|it| (file, it))),
                Err(error) => files.errors.push(error),
            }
        }
        let mut computing = Vec::new();
        for (file, outline) in setters.outlines.clone() {
            computing.extend(setters.add(classes, file, outline).then_some(file));
        }
        setters.sets_any = !computing.is_empty() && {
            let symbols = setters.outlines.iter().flat_map(|it| it.1.references(None));
            let calls = symbols.filter(|it| it.kind == ReferenceKind::Code(Kind::Function));
            let called: HashSet<_> = calls.map(|it| it.name.into_text()).collect();
            let areas = [Area::RubyFunctions, Area::LegacyFunctions];
            let function =
                |file: &'e CodeFile| areas.iter().find_map(|it| it.name_within(&file.name));
            computing.into_iter().any(|file| function(file).is_none_or(|it| called.contains(it)))
        };
        setters.sets_any |= setters.add_external_facts(&resolver.code.layout).is_err();
        failed.extend(files.errors.into_iter().filter(Error::is_failed_read));
        setters
    }

    /// Returns whether the file sets a variable whose name it computes.
    fn add(&mut self, classes: &Classes<'e>, file: &'e CodeFile, outline: &'e Outline) -> bool {
        let (mut legacy, mut sets_any) = (HashSet::default(), false);
        let is_legacy = |it: &&str| LegacyFact::named(it).is_some();
        for scope in outline.scopes() {
            match scope.kind {
                ScopeKind::Top if file.area == Area::Main => self.in_main.extend(scope.sets()),
                ScopeKind::Node => self.in_nodes.extend(scope.sets()),
                _ => legacy.extend(scope.sets().filter(is_legacy)),
            }
            let ancestors = scope.parent.into_iter().flat_map(|it| classes.lineage(it));
            legacy.extend(ancestors.flat_map(|it| it.legacy.iter().copied()));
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
        let module = file.module.as_deref();
        for call in outline.indirect_references(module).take_while(|_| !legacy.is_empty()) {
            if matches!(call.kind, ReferenceKind::Template | ReferenceKind::Epp) {
                let of_module = call.name.prefix().split_once('/').map(|it| it.0).or(module);
                let key = call.name.exact().or(of_module).unwrap_or_default().to_owned();
                let callers = self.by_template.entry(key).or_default();
                callers.extend(Some(self.callers.len()).filter(|it| callers.last() != Some(it)));
            }
        }
        self.callers.extend((!legacy.is_empty()).then_some(legacy));
        sets_any
    }

    /// Adds each word that stands before a `=` or a `:` in a module's `facts.d`, whether the file is
    /// data or a script.
    fn add_external_facts(&mut self, layout: &Layout) -> Result<()> {
        for module in layout.directories() {
            let Some((folder, listing)) =
                layout.files.descend(&layout.path_of(module), "facts.d")?
            else {
                continue;
            };
            for entry in listing.entries().filter(|it| it.file_type.expect_file().is_ok()) {
                let bytes = layout.files.read(&folder.join(entry.file_name()))?;
                let text = String::from_utf8_lossy(&bytes).to_lowercase();
                let is_gap = |c: char| !c.is_ascii_alphanumeric() && c != '_';
                let words = text
                    .split(['=', ':'])
                    .filter_map(|it| it.trim_end_matches(is_gap).rsplit(is_gap).next());
                self.words.extend(words.map(str::to_owned));
            }
        }
        Ok(())
    }

    /// Whether a variable is set for code that reads it in this way.
    pub(super) fn sets(&self, name: &str, access: Access) -> bool {
        let has_start = |end| name.get(..end).is_some_and(|it| self.prefixes.contains(it));
        self.by_ruby.contains(name)
            || !self.prefixes.is_empty() && (1..=name.len()).any(has_start)
            || access != Access::Fact
                && (self.in_main.contains(name)
                    || access != Access::Qualified && self.in_nodes.contains(name))
    }

    /// Whether some code that may render a template has a variable or an argument with a legacy name.
    pub(super) fn may_give(&self, template: &CodeFile, name: &str) -> bool {
        let keys = [&*template.name, template.module.as_deref().unwrap_or_default()];
        let callers = keys.into_iter().filter_map(|it| self.by_template.get(it)).flatten();
        let is_epp = template.name.ends_with(".epp");
        callers.enumerate().any(|(count, number)| {
            let names = &self.callers[*number];
            count == MAX_CALLERS || names.contains(name) || is_epp && names.contains("\0")
        })
    }

    /// The names that any scope sets. Hiera sees the scope that makes the lookup.
    pub(super) fn in_any_scope(&self) -> HashSet<&'e str> {
        let code = self.outlines.iter().filter(|it| it.0.area != Area::Templates);
        code.flat_map(|it| it.1.scopes()).flat_map(|it| it.sets()).collect()
    }
}
