//! Finds the uses of variables that nothing in the site sets, in code, templates and Hiera.

use std::path::Path;

use rayon::prelude::*;

use crate::puppet::check::rules::prelude::*;
use crate::puppet::facts::{self, LegacyFact};
use crate::puppet::hiera::{Item, class_of, root_of};
use crate::puppet::load::CodeFile;
use crate::puppet::name::split_last;
use crate::puppet::outline::{Access, DefaultValue, Scope, VariableUse};
use crate::puppet::site::Resolution;
use crate::puppet::syntax::Location;

/// A use of a variable that may be a mistake.
pub(super) struct Suspect<'e> {
    pub place: Place<'e>,
    pub used: VariableUse<'e>,
    /// `None` in a file of Hiera.
    pub code: Option<(&'e CodeFile, Scope<'e>)>,
    /// The highest severity to report for it.
    pub max_severity: Severity,
}

impl<'e> Suspect<'e> {
    /// The default of a parameter that it lies in.
    pub(super) fn default(&self, site: &Site<'e>) -> Option<DefaultValue<'e>> {
        site.default_at(Source::of(self.code?.0), self.used.location.position)
    }
}

pub(super) fn find<'e>(check: &Check<'_, 'e>) -> Vec<Suspect<'e>> {
    let site = check.site;
    let code = check.files.par_iter().map(|it| (it.source, it.max_severity));
    let erb = check.selection.erb_templates.par_iter();
    let erb =
        erb.filter_map(|it| Some((site.ok(check.resolver.code.source(it))??, Severity::Warning)));
    let mut suspects: Vec<_> =
        code.chain(erb).flat_map_iter(|(source, most)| in_code(site, source, most)).collect();
    for (_, path, outline) in check.configs() {
        let items = outline.items_of(&[Role::Variable]);
        suspects.extend(items.filter_map(|(_, item)| in_data(site, path, item, None)));
    }
    let entries = check.entries(&[Role::Variable]);
    suspects.extend(entries.filter_map(|it| in_data(site, &it.file.path, it.item, Some(it))));
    suspects.retain(|it| {
        !is_ignored(check, it.used) && (it.used.access.is_mistake() || !is_set(site, it))
    });
    suspects
}

fn is_legacy(name: &str) -> bool {
    LegacyFact::named(name).is_some()
}

fn is_ignored(check: &Check<'_, '_>, VariableUse { name, access, .. }: VariableUse<'_>) -> bool {
    check.ignored.matches(name)
        || split_last(name).is_some_and(|(class, _)| check.ignored.matches(class))
        || check.options.legacy_facts && !access.is_mistake() && is_legacy(name)
}

/// Whether something other than a class sets the variable.
fn is_set(site: &Site<'_>, Suspect { used, code, .. }: &Suspect<'_>) -> bool {
    let setters = site.setters();
    setters.sets(used.name, used.access)
        || match (used.access, code) {
            (Access::Qualified, _) => {
                split_last(used.name).is_some_and(|it| setters.sets(it.1, Access::Fact))
            }
            (Access::OfCaller, Some((file, _))) => setters.may_give(file, used.name),
            (Access::OfCaller, None) => setters.interpolated.get(used.name) == Some(&true),
            _ => false,
        }
}

fn in_code<'e>(site: &Site<'e>, source: Source<'e>, max_severity: Severity) -> Vec<Suspect<'e>> {
    let mut suspects = Vec::new();
    let mut tested = HashSet::default();
    for scope in source.outline.scopes() {
        let own = Lazy::new(|| scope.sets().collect::<HashSet<_>>());
        for used in scope.uses() {
            let name = used.name;
            let is_inherited = || scope.parent.is_some_and(|it| site.class_may_set(it, name));
            let is_optional = used.need <= Need::Possible;
            let is_suspect = match (used.access, split_last(name)) {
                (Access::Passes | Access::Sets | Access::MaySet, _) => false,
                (access, _) if access.is_mistake() => !is_optional,
                (_, Some((class, variable))) => {
                    !is_optional && !site.class_may_set(class, variable)
                }
                (Access::Fact, _) => is_legacy(name),
                (Access::Qualified, _) => !is_optional || is_legacy(name),
                (Access::Local, _) if !is_optional => !is_inherited(),
                _ => is_legacy(name) && !own.contains(name) && !is_inherited(),
            };
            if is_suspect {
                let place = Place::in_code(source, used.location);
                suspects.push(Suspect {
                    place,
                    used,
                    code: Some((source.file, scope)),
                    max_severity,
                });
            } else if is_optional && used.access != Access::Fact {
                tested.insert(name);
            }
        }
    }
    // Code that tests for a variable knows that it may be missing.
    suspects.retain(|Suspect { used, .. }| {
        used.access.is_mistake() || !tested.contains(used.name) || is_legacy(used.name)
    });
    suspects.sort_by_key(|it| it.place.position);
    suspects
}

/// `entry` is `None` in a `hiera.yaml`, where Puppet skips the level and goes on.
fn in_data<'e>(
    site: &Site<'e>,
    path: &'e Path,
    item: Item<'e>,
    entry: Option<Entry<'e>>,
) -> Option<Suspect<'e>> {
    let (name, access) = match (item.text.strip_prefix("facts."), root_of(item.text)) {
        (Some(fact), _) => (root_of(fact), Access::Fact),
        (None, name) if name.contains("::") => (name, Access::Qualified),
        (None, name) => (name, Access::OfCaller),
    };
    let is_suspect = match split_last(name) {
        _ if access == Access::Fact => is_legacy(name),
        // A call whose key lacks its quotes has a warning of its own.
        _ if name.contains('(') => false,
        Some((class, variable)) => {
            !site.class_may_set(class, variable)
                || matches!(site.resolve(Kind::Class, class), Resolution::Missing)
        }
        None => !facts::is_supplied(name) && !name.starts_with("calling_"),
    };
    if !is_suspect {
        return None;
    }
    let failing = if access == Access::Fact { None } else { entry };
    let is_known = is_legacy(name)
        || class_of(name).is_some_and(|it| site.definition(Kind::Class, it).is_some());
    let is_read = is_known && failing.is_some_and(|it| is_surely_read(site, it));
    let need = if failing.is_some() { Need::Certain } else { Need::Optional };
    let location = Location { position: item.position, length: item.length };
    Some(Suspect {
        place: Place::of_item(path, item),
        used: VariableUse { name, access, need, location },
        code: None,
        max_severity: if is_read { Severity::Error } else { Severity::Warning },
    })
}

/// A class looks up each parameter that it is not given, and no other file can hide this value.
fn is_surely_read(site: &Site<'_>, entry: Entry<'_>) -> bool {
    entry.is_served()
        && !site.may_hide_data()
        && !site.hiera.is_open("")
        && site.key(entry.key).is_some_and(|it| it.files == 1)
        && site
            .parameter(entry.key)
            .is_some_and(|(class, _)| !site.declarations().may_declare(class.name))
}
