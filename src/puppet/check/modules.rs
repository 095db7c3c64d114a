//! What is wrong with the modules themselves: hidden, dropped and misnamed ones.

use super::{Diagnostic, Severity};
use crate::puppet::layout::{Directory, Metadata};
use crate::puppet::loader::Core;
use crate::puppet::name::is_module_name;

impl Core {
    pub(super) fn check_directory(&self, directory: Directory<'_>) -> Option<Diagnostic> {
        let name = String::from_utf8_lossy(directory.name);
        let warn = |code, message| {
            Some(Diagnostic::new(Severity::Warning, code, &self.layout.path_of(directory), message))
        };
        if !is_module_name(directory.name) {
            let listing = self.files().list(&self.layout.path_of(directory)).ok()??;
            listing.get(b"metadata.json").or(listing.get(b"manifests"))?;
            let rule = "a module's directory is named with lower-case letters, digits and `_`";
            return warn(
                "misnamed-directory",
                format!("Puppet does not take '{name}' for a module: {rule}"),
            );
        }
        let first = self.layout.copies(directory.name).next()?;
        if first != directory {
            let [hidden, visible] =
                [directory, first].map(|copy| self.relative(&self.layout.path_of(copy)).to_owned());
            let (hidden, visible) = (hidden.display(), visible.display());
            return warn(
                "hidden-module",
                format!("the module '{name}' in {hidden} is hidden by {visible}"),
            );
        }
        let module = self.layout.module_in(directory).ok()??;
        let (severity, code) = match module.metadata {
            Metadata::Dependencies(_) => return None,
            Metadata::Unparsable(_) => (Severity::Warning, "unparsable-metadata"),
            Metadata::Incomplete(_) => (Severity::Warning, "dropped-module"),
            Metadata::NamelessDependency => (Severity::Error, "broken-metadata"),
            Metadata::Fatal(_) => (Severity::Error, "broken-environment"),
        };
        let has_file = matches!(self.files().file_type(&module.metadata_path()), Ok(Some(_)));
        let path = if has_file { module.metadata_path() } else { module.directory.clone() };
        Some(Diagnostic::new(severity, code, &path, module.complaint()?))
    }
}
