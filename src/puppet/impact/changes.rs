//! What has changed, as the names that are altered directly.

use std::collections::BTreeMap;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use super::hosts::Hosts;
use crate::puppet::graph::usage::NameKind;

/// The changed path that is to blame for something, by its index among those that were given.
pub(super) type Cause = usize;

/// Which of the names with a prefix have changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    All,
    /// Those that the file of their own name does not define.
    Unowned,
}

/// The changed names of one kind.
#[derive(Default)]
pub(super) struct Names {
    /// By the whole name.
    pub exact: BTreeMap<String, Cause>,
    /// By a prefix that ends with `:` or `/`.
    pub below: BTreeMap<String, (Extent, Cause)>,
    /// The change that alters code which could use any name of this kind, such as `include $x`.
    pub any: Option<Cause>,
}

#[derive(Default)]
pub(super) struct Changes {
    /// A change that every compile depends on.
    pub everything: Option<Cause>,
    pub names: [Names; NameKind::COUNT],
    /// The modules of which any file may have changed.
    pub modules: HashMap<String, Cause>,
    /// A change that may have removed a function or a type whose name has no module in it.
    pub plugins: Option<Cause>,
    /// The classes that changed manifests would define, and that nothing defines.
    pub classes: BTreeMap<String, Cause>,
    /// The expressions of `lookup_options` that have changed.
    pub key_regexes: BTreeMap<String, Cause>,
    /// The hosts whose node definitions are gone, or else to which these changes are confined.
    pub hosts: Hosts,
    /// The data of those hosts, where its changed keys are not known.
    pub files_of_hosts: HashSet<PathBuf>,
}

impl Changes {
    pub(super) fn exact(&mut self, kind: NameKind, name: &str, cause: Cause) {
        let names = &mut self.names[kind as usize];
        names.any.get_or_insert(cause);
        names.exact.entry(name.to_owned()).or_insert(cause);
    }
}
