//! Code that Puppet 7 accepts and Puppet 8 refuses.

use super::Severity;
use super::diagnostic::Description;
use super::problem::{Identity, Place, Problem, Problems};
use crate::puppet::layout::{Layout, PuppetVersion};
use crate::puppet::load::CodeFile;
use crate::puppet::outline::RepeatedKey;

pub(super) fn check<'e>(layout: &Layout, files: &[&'e CodeFile]) -> Problems<'e> {
    let mut problems = Problems::default();
    for &file in files.iter().filter(|_| layout.puppet == PuppetVersion::V7) {
        let outline = file.loaded().and_then(|loaded| loaded.outline());
        for key in outline.into_iter().flat_map(|outline| &outline.repeated_keys) {
            problems.add(Repeated { file, key });
        }
    }
    problems
}

struct Repeated<'e> {
    file: &'e CodeFile,
    key: &'e RepeatedKey,
}

impl Problem for Repeated<'_> {
    fn severity(&self) -> Severity {
        Severity::Warning
    }

    fn place(&self) -> Place<'_> {
        Place::at(&self.file.path, self.key.location)
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity { code: "repeated-key", subject: format!("key {}", self.key.key) })
    }

    fn describe(&self, _: Option<&str>) -> Description {
        let message = format!("the hash has the key {} more than once", self.key.key);
        let notes = vec!["Puppet 7 takes the last value, and Puppet 8 refuses the file".to_owned()];
        Description { notes, ..Description::new("repeated-key", message) }
    }
}
