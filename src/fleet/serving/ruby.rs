//! What a follower remembers of Puppet Server's JRuby, to decide when it must restart.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// What the server may have loaded.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Ruby {
    /// The URL of the server that the rest is about.
    #[serde(default)]
    server: String,
    /// A [digest](super::plugins::Plugins::digest) for each environment that has any Ruby.
    digests: BTreeMap<String, String>,
    /// It is set before a link changes, and only a restart clears it. So it outlasts a crash, a
    /// failed request and any later deploy, even one that goes back to the earlier Ruby.
    pub needs_restart: bool,
    /// The environments whose path may have held other code when the server read it. The server's
    /// list has only paths, so it does not show whether these have been read again.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub rewritten: BTreeSet<String>,
}

impl Ruby {
    /// A server that is new to the follower may have loaded anything.
    pub(super) fn meet(&mut self, server: &str) {
        if self.server != server {
            *self = Self { server: server.to_owned(), needs_restart: true, ..Self::default() };
        }
    }

    /// Records that `name` has the Ruby with this digest from now on.
    pub(super) fn deploy(&mut self, name: &str, digest: Option<String>) {
        self.needs_restart |= match (self.digests.remove(name), &digest) {
            (Some(old), new) => Some(&old) != new.as_ref(),
            (None, Some(new)) => !self.is_served(new),
            (None, None) => false,
        };
        self.digests.extend(digest.map(|digest| (name.to_owned(), digest)));
    }

    /// Ruby that was only this environment's must not go on standing in for that of the others.
    pub(super) fn retire(&mut self, name: &str) {
        if let Some(old) = self.digests.remove(name) {
            self.needs_restart |= !self.digests.is_empty() && !self.is_served(&old);
        }
    }

    pub(super) fn note_restart(&mut self) {
        self.needs_restart = false;
        self.rewritten.clear();
    }

    fn is_served(&self, digest: &str) -> bool {
        self.digests.values().any(|it| it == digest)
    }
}
