//! Which real hosts a change affects, by the node definitions that Puppet chooses for them.

use foldhash::HashMap;

use super::hosts::Hosts;
use crate::puppet::formats::regex::Regex;

/// Which of the hosts that get a node definition are affected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Share {
    None,
    /// Those whose own data has changed.
    WithData,
    All,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Certnames<'e> {
    /// The node definitions, in the order of the main manifest.
    pub definitions: Vec<(&'e str, Share)>,
    /// The definitions that the change has removed.
    pub removed: Vec<String>,
    /// The hosts whose own data has changed.
    pub with_data: Hosts,
}

/// Node definitions, ready to be tried.
struct Choice<'a> {
    by_name: HashMap<&'a str, Share>,
    regexes: Vec<(Regex, Share)>,
}

impl Certnames<'_> {
    /// Keeps those of `names`, which must be in lower case, that are affected.
    pub(super) fn retain(&self, names: &mut Vec<String>) {
        let mut present = Choice::new(self.definitions.iter().copied());
        let mut removed = Choice::new(self.removed.iter().map(|name| (&**name, Share::All)));
        names.retain(|name| {
            let mut shares = present.shares(name);
            // A host that has lost its only definition no longer compiles.
            if shares.is_empty() {
                shares = removed.shares(name);
            }
            shares.contains(&Share::All)
                || shares.contains(&Share::WithData) && self.with_data.has(name)
        });
    }
}

impl<'a> Choice<'a> {
    fn new(definitions: impl Iterator<Item = (&'a str, Share)> + Clone) -> Self {
        let compile = |(name, share)| Some((Regex::of_node(name)?, share));
        Self {
            by_name: definitions.clone().collect(),
            regexes: definitions.filter_map(compile).collect(),
        }
    }

    /// The share of each definition that a host may get. Puppet takes the one of its name, or else
    /// the first regular expression that matches, or else `default`.
    fn shares(&mut self, host: &str) -> Vec<Share> {
        if let Some(share) = self.by_name.get(host) {
            return vec![*share];
        }
        let mut shares = Vec::new();
        for (regex, share) in &mut self.regexes {
            if regex.may_match(host) {
                shares.push(*share);
                if regex.is_exact() {
                    return shares;
                }
            }
        }
        shares.extend(self.by_name.get("default"));
        shares
    }
}
