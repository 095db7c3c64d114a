//! The values that load, and fail when their keys are looked up.

use foldhash::{HashMap, HashSet};

use super::{DataCheck, Entry, SimpleProblem, may_hold, rank};
use crate::puppet::check::Severity;
use crate::puppet::check::problem::Identity;
use crate::puppet::error::Result;
use crate::puppet::hiera::{Fit, LOOKUP_OPTIONS, Role};

impl<'e> DataCheck<'_, 'e> {
    /// The symbols in `class_lists` have been reported as classes.
    pub(super) fn check_values(&mut self, class_lists: &HashSet<&str>) -> Result<()> {
        let (mut failures, mut lookups, mut option) = (Vec::new(), Vec::new(), "");
        for entry in
            self.items().filter(|it| it.key == LOOKUP_OPTIONS || may_hold(it.layer, it.key))
        {
            let Entry { key, item, .. } = entry;
            match item.role {
                Role::Option => option = item.text,
                Role::OptionFailure => failures.push((entry, option, item.text.to_owned())),
                Role::LookupFailure => failures.push((entry, key, item.text.to_owned())),
                Role::Symbol if !class_lists.contains(key) => {
                    failures.push((
                        entry,
                        key,
                        format!("Ruby reads `{:.60}` as a symbol; quote it", item.text),
                    ));
                }
                Role::Lookup | Role::Alias => lookups.push(entry),
                _ => {}
            }
        }
        if failures.is_empty() && lookups.is_empty() {
            return Ok(());
        }
        // For each key and each key's options, the places of the files that have them.
        let mut holders = HashMap::<_, Vec<_>>::default();
        for (layer, file) in self.hiera.data() {
            for item in
                file.outline.items().filter(|it| matches!(it.role, Role::Key | Role::Option))
            {
                let holder = holders.entry((item.role == Role::Option, item.text));
                holder.or_default().push((
                    file.fit != Fit::EveryNode,
                    rank(layer, file),
                    &file.path,
                ));
            }
        }
        holders.values_mut().for_each(|files| files.sort_unstable());
        let is_hidden = |entry: &Entry<'_>, key| {
            let highest = holders
                .get(&(entry.item.role == Role::OptionFailure, key))
                .and_then(|files| files.first());
            highest.is_some_and(|(varies, it, _)| !varies && *it < rank(entry.layer, entry.file))
        };
        // Where another file has the key that is looked up, the lookup may end there.
        let is_only_holder = |Entry { key, item, file, .. }: &Entry<'_>| {
            let files = holders.get(&(false, item.text)).map_or(&[][..], Vec::as_slice);
            *key == item.text
                || matches!(files, [(varies, _, path)] if !varies || **path == file.path)
        };
        lookups.retain(is_only_holder);
        for entry in in_cycles(&lookups) {
            let through = if entry.key == entry.item.text {
                String::new()
            } else {
                format!(", through '{}'", entry.item.text)
            };
            failures.push((entry, entry.key, format!("it looks itself up{through}")));
        }
        lookups.retain(|entry| !failures.is_empty() && !is_hidden(entry, entry.key));
        let interpolated = self.read_through(&lookups)?;
        for (entry, key, why) in failures {
            let doubt = match () {
                () if key == LOOKUP_OPTIONS => None,
                () if is_hidden(&entry, key) => {
                    Some("a higher level has the key too, and may hide this")
                }
                () if interpolated.contains(key) || self.is_parameter(key)? => None,
                // A call of `lookup` may give a `merge` of its own.
                () if entry.item.role != Role::OptionFailure && self.lookups()?.contains(key) => {
                    None
                }
                () => Some("no class or lookup is sure to read this"),
            };
            let severity = if doubt.is_some() { Severity::Warning } else { Severity::Error };
            let identity = Identity { code: "hiera", subject: format!("key {key}") };
            let what = if key == LOOKUP_OPTIONS {
                "every lookup".to_owned()
            } else {
                format!("a lookup of '{key}'")
            };
            let problem = SimpleProblem::new(
                severity,
                entry.place(),
                identity,
                format!("{what} fails: {why}"),
            );
            self.problems
                .add(SimpleProblem { notes: Vec::from_iter(doubt.map(str::to_owned)), ..problem });
        }
        Ok(())
    }

    /// The keys that `lookups` lead to from a key that code reads.
    fn read_through(&mut self, lookups: &[Entry<'e>]) -> Result<HashSet<&'e str>> {
        let (mut unvisited, mut pending, mut read) =
            (by_key(lookups), Vec::new(), HashSet::default());
        for Entry { key, .. } in lookups {
            if self.is_parameter(key)? || self.lookups()?.contains(*key) {
                pending.push(*key);
            }
        }
        while let Some(key) = pending.pop() {
            let next = unvisited.remove(key).into_iter().flatten().map(|entry| entry.item.text);
            pending.extend(next.filter(|key| read.insert(*key)));
        }
        Ok(read)
    }
}

fn by_key<'e>(lookups: &[Entry<'e>]) -> HashMap<&'e str, Vec<Entry<'e>>> {
    let mut by_key = HashMap::<_, Vec<_>>::default();
    lookups.iter().rev().for_each(|entry| by_key.entry(entry.key).or_default().push(*entry));
    by_key
}

/// One lookup of each cycle that `lookups` make, where each leads from its key to the key it names.
fn in_cycles<'e>(lookups: &[Entry<'e>]) -> Vec<Entry<'e>> {
    let mut unvisited = by_key(lookups);
    let (mut found, mut on_path) = (Vec::new(), HashSet::default());
    for start in lookups {
        let mut path = vec![start.key];
        while let Some(&key) = path.last() {
            on_path.insert(key);
            match unvisited.get_mut(key).and_then(Vec::pop) {
                Some(entry) if on_path.contains(entry.item.text) => found.push(entry),
                Some(entry) => path.push(entry.item.text),
                None => drop(path.pop().map(|key| on_path.remove(key))),
            }
        }
    }
    found
}
