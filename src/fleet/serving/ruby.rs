//! Decides when Puppet Server must restart JRuby, which all environments share.
//!
//! Flushing an environment makes Puppet read its manifests and functions again. JRuby keeps its
//! resource types and whatever they `require`, so those change only with a restart.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::fleet::seal::{self, Digest};

/// The Ruby that the server may have loaded.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Ruby {
    /// A digest for each environment that has any Ruby.
    digests: BTreeMap<String, String>,
    /// It is set before a link changes, and only a restart clears it. So it outlasts a crash, a
    /// failed request and any later deploy, even one that goes back to the earlier Ruby.
    pub needs_restart: bool,
}

impl Ruby {
    /// Takes the server to have loaded no other Ruby for `name`, unless more is known.
    pub(super) fn assume(&mut self, name: &str, release: &Path) {
        if !self.digests.contains_key(name) {
            self.digests.extend(digest(release).map(|digest| (name.to_owned(), digest)));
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

    fn is_served(&self, digest: &str) -> bool {
        self.digests.values().any(|it| it == digest)
    }
}

/// A digest of the Ruby that a server could load from `release`, or `None` if there is none.
///
/// That is each `.rb` file but for tests, since `require_relative` can reach any, and whatever lies
/// with one in a `lib`, since Ruby may read it as it loads. The modulepath chooses among them.
pub(super) fn digest(release: &Path) -> Option<String> {
    let entries = seal::walk(WalkDir::new(release).follow_links(true)).flatten();
    let entries: Vec<_> = entries.filter(|entry| entry.file_type().is_file()).collect();
    let files = || entries.iter().map(|entry| seal::relative(release, entry));
    let has_extension = |file: &Path, extension| file.extension().is_some_and(|it| it == extension);
    // A module may itself be called `spec`, and its Ruby then lies straight in `spec/lib`.
    let is_test = |file: &Path| {
        let mut pairs = file.iter().zip(file.iter().skip(1)).take_while(|(it, _)| *it != "lib");
        pairs.any(|(folder, next)| folder == "spec" && next != "lib")
    };
    let is_ruby = |file: &&Path| has_extension(file, "rb") && !is_test(file);
    let folders = files().filter(is_ruby).flat_map(Path::ancestors);
    let libs: HashSet<_> = folders.filter(|folder| folder.ends_with("lib")).collect();
    let is_in_lib =
        |file: &Path| !has_extension(file, "pp") && file.ancestors().any(|it| libs.contains(it));

    let mut loadable = files().filter(|file| is_ruby(file) || is_in_lib(file)).peekable();
    loadable.peek()?;
    let mut digest = Digest::new();
    for file in loadable {
        digest.add_path(file);
        // What the follower cannot read counts by its name alone.
        drop(File::open(release.join(file)).and_then(|mut file| digest.add_content(&mut file)));
    }
    let settings = seal::read_file(&release.join("environment.conf")).unwrap_or_default();
    let lines = settings.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| line.starts_with(b"modulepath")).for_each(|line| digest.add(line));
    Some(digest.finish())
}
