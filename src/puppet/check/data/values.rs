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
        // Where another file has the key that is looked up, the lookup may end there.
        lookups.retain(|Entry { key, item, file, .. }| {
            let files = holders.get(&(false, item.text)).map_or(&[][..], Vec::as_slice);
            *key == item.text
                || matches!(files, [(varies, _, path)] if !varies || **path == file.path)
        });
        for entry in in_cycles(lookups) {
            let through = if entry.key == entry.item.text {
                String::new()
            } else {
                format!(", through '{}'", entry.item.text)
            };
            failures.push((entry, entry.key, format!("it looks itself up{through}")));
        }
        for (entry, key, why) in failures {
            let is_option = entry.item.role == Role::OptionFailure;
            let highest = holders.get(&(is_option, key)).and_then(|files| files.first());
            let is_hidden = highest
                .is_some_and(|(varies, it, _)| !varies && *it < rank(entry.layer, entry.file));
            let doubt = match () {
                () if key == LOOKUP_OPTIONS => None,
                () if is_hidden => Some("a higher level has the key too, and may hide this"),
                // A call of `lookup` may give a `merge` of its own.
                () if self.is_parameter(key)? || !is_option && self.lookups()?.contains(key) => {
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
}

/// One lookup of each cycle that `lookups` make, where each leads from its key to the key it names.
fn in_cycles(lookups: Vec<Entry<'_>>) -> Vec<Entry<'_>> {
    let mut unvisited = HashMap::<_, Vec<_>>::default();
    lookups.iter().rev().for_each(|entry| unvisited.entry(entry.key).or_default().push(*entry));
    let (mut found, mut on_path) = (Vec::new(), HashSet::default());
    for start in &lookups {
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
