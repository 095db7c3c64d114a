//! The node definitions by which Puppet may compile some hosts.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::changes::Cause;
use super::name_graph::{Id, NameGraph};
use crate::puppet::formats::regex::Regex;
use crate::puppet::graph::usage::NameKind;
use crate::puppet::hiera::HostName;

/// More regular expressions than this are taken to overlap any other, which keeps the work linear.
const MAX_REGEXES: usize = 100;

/// Hosts that a change concerns, such as the one that reads a file of data.
#[derive(Clone, Debug, Default)]
pub(super) struct Hosts {
    /// By the whole name, or else by a regular expression between slashes.
    pub named: BTreeMap<String, Cause>,
    /// By the first label of the name.
    pub labelled: BTreeMap<String, Cause>,
}

impl Hosts {
    pub(super) fn add(&mut self, host: HostName, cause: Cause) {
        match host {
            HostName::Whole(name) => self.named.insert(name, cause),
            HostName::FirstLabel(label) => self.labelled.insert(label, cause),
        };
    }

    pub(super) fn first_cause(&self) -> Option<Cause> {
        self.named.values().chain(self.labelled.values()).next().copied()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.named.contains_key(name)
            || self.labelled.contains_key(name.split('.').next().unwrap_or(name))
    }

    /// Each definition that one of the hosts may get, with that host's cause.
    pub(super) fn definitions(&self, graph: &NameGraph) -> HashMap<Id, Cause> {
        if self.first_cause().is_none() {
            return HashMap::default();
        }
        let nodes = || graph.of_kind(NameKind::Node).map(|(id, it)| (id, &*it.name));
        // A host that a definition names in full gets no regular expression, and not `default`.
        let defined: HashSet<_> = nodes().map(|(_, name)| name).collect();
        let unnamed = self.named.iter().filter(|(name, _)| !defined.contains(&***name));
        let (regexes, mut names): (Vec<_>, Vec<_>) = unnamed
            .map(|(name, cause)| (name.clone(), *cause))
            .partition(|it| it.0.starts_with('/'));
        names.extend(self.labelled.iter().map(|(label, cause)| (format!("{label}."), *cause)));
        names.sort_unstable();
        let compile = |(name, cause): &(String, Cause)| Some((Regex::of_node(name)?, *cause));
        let mut compiled: Vec<_> = regexes.iter().take(MAX_REGEXES).filter_map(compile).collect();
        let mut cause_for = |definition: &str| {
            if definition == "default" {
                return names.iter().chain(&regexes).next().map(|it| it.1);
            }
            let Some(mut regex) = Regex::of_node(definition) else {
                return self.cause_for_name(definition);
            };
            let by_name = regex.first_match(&names).or(regexes.get(MAX_REGEXES).map(|it| it.1));
            by_name.or_else(|| {
                compiled.iter_mut().find_map(|it| regex.may_overlap(&mut it.0).then_some(it.1))
            })
        };
        let found = nodes().filter_map(|(id, name)| {
            Some((id, self.named.get(name).copied().or_else(|| cause_for(name))?))
        });
        found.collect()
    }

    /// Without `strict_hostname_checking`, a definition may have just the start of a name.
    fn cause_for_name(&self, definition: &str) -> Option<Cause> {
        let start = format!("{definition}.");
        let longer = self.named.range(start.clone()..).next().filter(|it| it.0.starts_with(&start));
        let label = || self.labelled.get(definition.split('.').next()?);
        longer.map(|(_, cause)| cause).or_else(label).copied()
    }
}
