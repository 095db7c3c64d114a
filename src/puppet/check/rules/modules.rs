//! What is wrong with the modules themselves: hidden, dropped, misnamed and unseen ones.

use bstr::ByteSlice;

use super::prelude::*;
use crate::puppet::error::{Result, unless_lasting};
use crate::puppet::layout::{Directory, Metadata};
use crate::puppet::name::is_module_name;

pub(super) const RULE: Rule = Rule {
    codes: &[MISNAMED, HIDDEN, BROKEN_ENVIRONMENT, BROKEN_METADATA, DROPPED, UNPARSABLE, SKIPPED],
    run: |check, out| {
        find(check).into_iter().for_each(|it| out.add(it));
        if check.options.paths.is_empty() && !check.selection.is_by_reach {
            check.site.ok(skipped(check)).flatten().into_iter().for_each(|it| out.add(it));
        }
    },
};
const MISNAMED: Code = Code("misnamed-directory");
const HIDDEN: Code = Code("hidden-module");
const BROKEN_ENVIRONMENT: Code = Code("broken-environment");
const BROKEN_METADATA: Code = Code("broken-metadata");
const DROPPED: Code = Code("dropped-module");
const UNPARSABLE: Code = Code("unparsable-metadata");
const SKIPPED: Code = Code("skipped-manifests");

/// What is wrong with the directories on the modulepath that the check covers.
pub(super) fn find(check: &Check<'_, '_>) -> Vec<Finding<'static>> {
    let of_one = |directory: Directory<'_>| {
        let finding = check.site.ok(unless_lasting(of_directory(check, directory)))???;
        let Diagnostic { code, path, .. } = &finding.diagnostic;
        (*code == BROKEN_ENVIRONMENT || check.selection.covers_module(directory.name, path))
            .then_some(finding)
    };
    check.site.layout.directories().filter_map(of_one).collect()
}

fn of_directory(
    check: &Check<'_, '_>,
    directory: Directory<'_>,
) -> Result<Option<Finding<'static>>> {
    let layout = check.site.layout;
    let name = directory.name.to_str_lossy();
    let mut path = layout.path_of(directory);
    if !is_module_name(directory.name) {
        let listing = layout.files.list(&path)?;
        let sign = listing.and_then(|it| it.get(b"metadata.json").or(it.get(b"manifests")));
        let rule = "a module's directory is named with lower-case letters, digits and `_`";
        let message = format!("Puppet does not take '{name}' for a module: {rule}");
        return Ok(sign.map(|_| Finding::warning(MISNAMED, Place::whole(&path), message)));
    }
    let Some(module) = layout.module_in(directory)? else {
        let Some(first) = layout.copies(directory.name).next() else { return Ok(None) };
        let by = layout.path_of(first);
        let message = format!(
            "the module '{name}' in {} is hidden by {}",
            check.shown(&path),
            check.shown(&by)
        );
        return Ok(Some(Finding::warning(HIDDEN, Place::whole(&path), message)));
    };
    let (severity, code) = match module.metadata {
        Metadata::Dependencies(_) => return Ok(None),
        Metadata::Fatal(_) => (Severity::Error, BROKEN_ENVIRONMENT),
        Metadata::NamelessDependency => (Severity::Error, BROKEN_METADATA),
        Metadata::NotUtf8(_) if !check.site.is_for_puppet_7() => (Severity::Error, BROKEN_METADATA),
        Metadata::Incomplete(_) => (Severity::Warning, DROPPED),
        _ => (Severity::Warning, UNPARSABLE),
    };
    if layout.files.file_type(&module.metadata_path())?.is_some() {
        path = module.metadata_path();
    }
    Ok(Some(Finding::new(
        severity,
        code,
        Place::whole(&path),
        module.complaint().unwrap_or_default(),
    )))
}

/// The modules that Puppet does not see, if they have at least as many manifests as were checked.
fn skipped(check: &Check<'_, '_>) -> Result<Option<Finding<'static>>> {
    let layout = check.site.layout;
    let mut modules = Vec::new();
    for (name, module) in layout.unseen_modules()? {
        // What the Puppetfile installs there is no code of the site's own.
        let is_installed = check.site.uninstalled.off_modulepath(&String::from_utf8_lossy(name));
        if module.manifests > 0 && is_installed.is_none() && !check.selection.excludes(&module.path)
        {
            modules.push(module);
        }
    }
    let manifests = modules.iter().map(|it| it.manifests).sum();
    if manifests < check.selection.files.len().max(1) {
        return Ok(None);
    }
    modules.sort_by_key(|it| std::cmp::Reverse(it.manifests));
    let message = format!(
        "most of this tree is not checked, as the modulepath lacks {} in {}",
        counted(manifests, "manifest"),
        listed(modules.iter().map(|it| check.shown(&it.path).to_string()))
    );
    let remedy = "if the server loads them, pass its --modulepath; if not, --exclude them";
    Ok(Some(Finding::warning(SKIPPED, Place::whole(layout.files.root()), message).note(remedy)))
}
