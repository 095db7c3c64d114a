//! The keys that nothing reads, though they look like a parameter or like a key that is read.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::near_keys::near_keys;
use super::{DataCheck, Entry, MOST_HINTS, SimpleProblem, may_hold};
use crate::puppet::check::Severity;
use crate::puppet::check::problem::Identity;
use crate::puppet::error::Result;
use crate::puppet::explain::Spelling;
use crate::puppet::graph::matcher::Matcher;
use crate::puppet::graph::usage::{self, ANY, NameKind, ParsedFile, RubyFiles};
use crate::puppet::hiera::{LOOKUP_OPTIONS, Role};
use crate::puppet::layout::area::Area;
use crate::puppet::load::FileId;
use crate::puppet::name::{Kind, Name, normalize};
use crate::puppet::outline::Pattern;
use crate::puppet::resolve::Resolver;

/// The parameters of classes, read once for each file.
#[derive(Default)]
pub(super) struct Parameters<'e> {
    files: HashSet<FileId>,
    by_class: HashMap<(FileId, &'e str), BTreeSet<&'e str>>,
}

/// What is known of the class that a key starts with.
enum Class<'a, 'e> {
    Has(&'a BTreeSet<&'e str>),
    /// Its module is there, and has no such class.
    Absent,
    /// It is broken, or the key is in no module's namespace.
    Unjudged,
}

impl<'e> Parameters<'e> {
    fn of(&mut self, resolver: &'e Resolver, class: &'e str) -> Result<Class<'_, 'e>> {
        if class.is_empty() {
            return Ok(Class::Unjudged);
        }
        let file = match resolver.resolve(resolver.private_loader(None)?, Kind::Class, class) {
            Ok(Some(origin)) => origin.file(),
            Ok(None) if resolver.module(Name::new(class).head())?.is_some() => {
                return Ok(Class::Absent);
            }
            Err(error) if error.is_failed_read() => return Err(error),
            Ok(None) | Err(_) => None,
        };
        let Some(file) = file else { return Ok(Class::Unjudged) };
        if let Some(outline) = resolver.code.outline(file)?.filter(|_| self.files.insert(file.id)) {
            self.by_class.extend(outline.signatures().map(|signature| {
                let names = signature.parameters().map(|it| it.name).collect();
                ((file.id, outline.definition(signature.definition).name), names)
            }));
        }
        Ok(self.by_class.get(&(file.id, class)).map_or(Class::Unjudged, Class::Has))
    }
}

impl<'e> DataCheck<'_, 'e> {
    /// Whether `key` is that of a class's parameter.
    pub(super) fn is_parameter(&mut self, key: &'e str) -> Result<bool> {
        let Some((class, name)) = split(key) else { return Ok(false) };
        Ok(
            matches!(self.parameters.of(self.resolver, class)?, Class::Has(names) if names.contains(name)),
        )
    }

    /// The keys, and the patterns of keys, that Puppet code looks up.
    pub(super) fn lookups(&mut self) -> Result<&BTreeSet<Cow<'e, str>>> {
        if self.lookups.is_none() {
            self.lookups = Some(self.lookups_in(&Area::CODE)?);
        }
        Ok(self.lookups.get_or_insert_default())
    }

    /// The keys that data looks up.
    fn interpolated(&self) -> impl Iterator<Item = &'e str> + use<'e> {
        let items = self.hiera.data().flat_map(|(_, file)| file.outline.items());
        items.filter(|item| matches!(item.role, Role::Lookup | Role::Alias)).map(|item| item.text)
    }

    pub(super) fn check_keys(&mut self) -> Result<()> {
        let (resolver, mut suspects, mut items) =
            (self.resolver, Vec::new(), self.items().peekable());
        while let Some(entry @ Entry { key, .. }) = items.next() {
            let is_anchor = items.peek().is_some_and(|next| next.item.role == Role::Anchor);
            if entry.item.role != Role::Key || key == LOOKUP_OPTIONS || is_anchor {
                continue;
            }
            if !may_hold(entry.layer, key) {
                let module = entry.layer.name();
                let why = format!("a module's data serves only keys that start with '{module}::'");
                self.report_unread(entry, vec![why]);
            } else if !self.is_parameter(key)?
                && !self.ignored.matches(split(key).map_or(key, |it| it.0))
            {
                suspects.push(entry);
            }
        }
        if suspects.is_empty() {
            return Ok(());
        }
        let mut unread: HashSet<_> = suspects.iter().map(|entry| entry.key).collect();
        self.interpolated().for_each(|key| _ = unread.remove(key));
        remove_matches(&mut unread, self.lookups()?);
        let near = self.near_read_keys(&unread)?;
        let mut findings = Vec::new();
        for entry in suspects.into_iter().filter(|entry| unread.contains(entry.key)) {
            let mut meant = near.get(entry.key).cloned();
            let (class, name) = split(entry.key).unwrap_or_default();
            let why = match self.parameters.of(resolver, class)? {
                Class::Has(names) => {
                    let (spelling, names) = (
                        Spelling::new(name),
                        names.iter().take_while(|_| findings.len() < MOST_HINTS),
                    );
                    let closest = names.filter_map(|it| Some((spelling.distance(it)?, it))).min();
                    meant = closest.map(|(_, it)| format!("{class}::{it}")).or(meant);
                    format!(
                        "the class '{class}' has no parameter '{name}', and no lookup names the key"
                    )
                }
                Class::Absent => {
                    format!("there is no class '{class}', and no lookup names the key")
                }
                Class::Unjudged if meant.is_some() => "no lookup names the key".to_owned(),
                Class::Unjudged => continue,
            };
            findings.push((entry, why, meant.map(|it| format!("did you mean '{it}'?"))));
        }
        // Templates and Ruby are read only if something is left to report.
        if !findings.is_empty() {
            remove_matches(
                &mut unread,
                &self.lookups_in(&[Area::Templates, Area::Library, Area::Plans])?,
            );
        }
        for (entry, why, hint) in findings.into_iter().filter(|it| unread.contains(it.0.key)) {
            self.report_unread(entry, [why].into_iter().chain(hint).collect());
        }
        Ok(())
    }

    /// For each of `unread`, a key much like it that is looked up or is a class's parameter.
    fn near_read_keys(&mut self, unread: &HashSet<&'e str>) -> Result<HashMap<&'e str, String>> {
        if unread.is_empty() {
            return Ok(HashMap::default());
        }
        let manifests = usage::read(
            self.resolver,
            &[Area::Main, Area::Manifests],
            RubyFiles::ExceptResourceTypes,
        )?;
        let signatures = manifests.iter().filter_map(|it| it.outline).flat_map(|outline| {
            outline.signatures().map(move |it| (outline.definition(it.definition), it))
        });
        let classes =
            signatures.filter(|(definition, _)| definition.kind.supplies() == Some(Kind::Class));
        let parameters = classes.flat_map(|(class, signature)| {
            signature.parameters().map(move |it| Cow::from([class.name, "::", it.name].concat()))
        });
        let parameters = parameters.chain(self.interpolated().map(Cow::from));
        let exact =
            self.lookups()?.iter().filter(|key| !key.contains(ANY)).map(|key| Cow::from(&**key));
        let mut unread = Vec::from_iter(unread.iter().copied());
        unread.sort_unstable();
        Ok(near_keys(unread.into_iter(), parameters.chain(exact)))
    }

    fn lookups_in(&self, areas: &[Area]) -> Result<BTreeSet<Cow<'e, str>>> {
        let resolver = self.resolver;
        let of_file = |parsed: ParsedFile<'e>| {
            let mut looked_up = Vec::new();
            parsed.names_used(resolver, |(kind, key), _| {
                if kind == NameKind::Key && key != ANY {
                    looked_up.push(key);
                } else if kind == NameKind::Key && parsed.file.area == Area::Manifests {
                    // `lookup($name)` counts only for the keys of its own class, or one such call
                    // would silence every warning.
                    looked_up.push(format!("{}::{ANY}", parsed.file.own_name()).into());
                }
            });
            looked_up
        };
        let parsed_files = usage::read(resolver, areas, RubyFiles::ExceptResourceTypes)?;
        Ok(parsed_files.into_par_iter().flat_map_iter(of_file).collect())
    }

    fn report_unread(&mut self, entry: Entry<'e>, notes: Vec<String>) {
        let identity = Identity { code: "unread-key", subject: format!("key {}", entry.key) };
        let message = format!("nothing reads the key '{}'", entry.key);
        let problem = SimpleProblem::new(Severity::Warning, entry.place(), identity, message);
        // Any module may look up a key that has no prefix.
        self.problems.add(SimpleProblem {
            notes,
            awaits: Some((Kind::Function, entry.key)),
            ..problem
        });
    }
}

/// The class and the parameter that a key would be for.
fn split(key: &str) -> Option<(&str, &str)> {
    key.rsplit_once("::").filter(|(class, _)| normalize(class) == *class)
}

fn remove_matches(keys: &mut HashSet<&str>, lookups: &BTreeSet<Cow<'_, str>>) {
    let (patterns, exact): (Vec<_>, Vec<_>) = lookups.iter().partition(|it| it.contains(ANY));
    exact.into_iter().for_each(|key| _ = keys.remove(&**key));
    let mut matcher = Matcher::new(keys.iter().map(|key| (*key, *key)));
    for pattern in patterns {
        match matcher.matches(&Pattern::new(pattern)) {
            Some(read) => read.iter().for_each(|key| _ = keys.remove(key)),
            None => return keys.clear(),
        }
    }
}
