//! The variables that Hiera interpolates.

use foldhash::{HashMap, HashSet};
use once_cell::unsync::Lazy;

use super::Suspect;
use super::classes::Classes;
use crate::puppet::check::Severity;
use crate::puppet::check::compile::WholeSite;
use crate::puppet::check::problem::Place;
use crate::puppet::check::selection::Selection;
use crate::puppet::facts::{self, LegacyFact};
use crate::puppet::hiera::{Fit, Layer, Role, class_of, root_of};
use crate::puppet::name::Name;
use crate::puppet::outline::{Access, Need, VariableUse};
use crate::puppet::syntax::Location;

pub(super) fn suspects<'e>(
    site: &WholeSite<'e>,
    classes: &Classes<'e>,
    selection: &Selection<'_>,
) -> Vec<Suspect<'e>> {
    let Some(hiera) = site.resolver.hiera_seen() else { return Vec::new() };
    let holders = Lazy::new(|| {
        let mut counts = HashMap::<_, usize>::default();
        let items = hiera.data().flat_map(|(_, file)| file.outline.items());
        items
            .filter(|it| it.role == Role::Key)
            .for_each(|it| *counts.entry(it.text).or_default() += 1);
        counts
    });
    // A class looks up each parameter that it is not given, and no other file can hide this value.
    let is_surely_read = |layer: &Layer, key: &str| {
        key.rsplit_once("::").is_some_and(|(class, name)| {
            layer.module.as_deref().is_none_or(|it| it == Name::new(class).head())
                && !hiera.may_lack_global()
                && !hiera.is_open("")
                && holders.get(key) == Some(&1)
                && classes
                    .get(class)
                    .is_some_and(|it| it.scope.parameters().take(4096).any(|it| it == name))
                && !site.amendments().may_declare(class)
        })
    };
    let configs = hiera
        .layers
        .iter()
        .filter_map(|it| Some((it, &it.config.as_ref()?.0, &it.config.as_ref()?.1)));
    let data = hiera
        .data()
        .filter(|(_, it)| it.fit > Fit::Unlikely)
        .map(|(layer, it)| (layer, &it.path, &it.outline));
    let (mut suspects, mut seen) = (Vec::new(), HashSet::default());
    for (layer, path, outline) in configs.chain(data) {
        let mut items =
            outline.items_by_key().filter(|(_, it)| it.role == Role::Variable).peekable();
        // Two layers may read one file.
        if items.peek().is_none()
            || !selection.covers_data(layer.name(), path)
            || !seen.insert(path)
        {
            continue;
        }
        for (key, item) in items {
            let (name, access) = match (item.text.strip_prefix("facts."), root_of(item.text)) {
                (Some(fact), _) => (root_of(fact), Access::Fact),
                (None, name) if name.contains("::") => (name, Access::Qualified),
                (None, name) => (name, Access::OfCaller),
            };
            let is_legacy = LegacyFact::named(name).is_some();
            let is_suspect = match name.rsplit_once("::") {
                _ if access == Access::Fact => is_legacy,
                // A call whose key lacks its quotes has a warning of its own.
                _ if name.contains('(') => false,
                Some((class, variable)) => {
                    !classes.may_set(class, variable) || classes.is_missing(class)
                }
                None => !facts::is_supplied(name) && !name.starts_with("calling_"),
            };
            if is_suspect {
                // In hiera.yaml, which has no keys, Puppet skips the level and goes on.
                let fails = access != Access::Fact && !key.is_empty();
                let need = if fails { Need::Certain } else { Need::Optional };
                let is_read = fails
                    && (is_legacy || classes.get(class_of(name).unwrap_or_default()).is_some())
                    && is_surely_read(layer, key);
                let location = Location { position: item.position, length: item.length };
                suspects.push(Suspect {
                    place: Place::at(path, location),
                    used: VariableUse { name, access, need, location, default_of: None },
                    code: None,
                    max_severity: if is_read { Severity::Error } else { Severity::Warning },
                });
            }
        }
    }
    suspects
}
