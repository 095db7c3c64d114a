//! Why a name is not found.

use std::path::{Path, PathBuf};

use crate::puppet::builtins;
use crate::puppet::name::Kind;

const REMEDY: &str = "add it in environment.conf, or pass the server's --modulepath";

/// A reason that a name is not found. Its `Display` says what to do about it.
///
/// Paths are relative to the environment, or absolute when they lie outside it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// Nothing in Puppet can have such a name.
    #[error("this is not a valid name: {reason}")]
    #[non_exhaustive]
    InvalidName {
        /// The rule that it breaks.
        reason: String,
    },
    /// The module is not on the modulepath.
    #[error("the module '{module}' is not on the modulepath{}", why_absent(*.in_puppetfile, .missing_entries))]
    #[non_exhaustive]
    MissingModule {
        /// The module.
        module: String,
        /// Whether the `Puppetfile` is to install it there.
        in_puppetfile: bool,
        /// The entries of the modulepath that do not exist.
        missing_entries: Vec<PathBuf>,
    },
    /// A copy of the module has the name, but an earlier one on the modulepath hides it.
    #[error("{hidden} has it, but is hidden by {visible}, which is earlier on the modulepath")]
    #[non_exhaustive]
    HiddenModule {
        /// The copy that Puppet uses.
        visible: PathBuf,
        /// The file in the hidden copy.
        hidden: PathBuf,
    },
    /// Puppet drops the module, usually for its `metadata.json`.
    #[error("the module {path} is dropped, as {reason}")]
    #[non_exhaustive]
    DroppedModule {
        /// The module's directory.
        path: PathBuf,
        /// What is wrong, naming any missing key.
        reason: String,
    },
    /// The module's directory has another name than the module's, such as `puppetlabs-stdlib`.
    #[error("Puppet finds the module '{module}' only in a directory of that name; rename {path}")]
    #[non_exhaustive]
    MisnamedDirectory {
        /// The directory.
        path: PathBuf,
        /// The name that it needs.
        module: String,
    },
    /// The file for the name has the wrong case, extension or folder.
    #[error("{path} has the wrong {}; Puppet looks for {expected}", wrong_part(.path, .expected))]
    #[non_exhaustive]
    MisplacedFile {
        /// The file.
        path: PathBuf,
        /// Where Puppet looks.
        expected: PathBuf,
    },
    /// The file for the name lies behind a linked directory, which Puppet does not follow there.
    #[error("{path} is a link, and Puppet follows those only under manifests")]
    #[non_exhaustive]
    LinkedDirectory {
        /// The link.
        path: PathBuf,
    },
    /// The file for the name defines other names, or none.
    #[error("{path} {}", definitions(.names))]
    #[non_exhaustive]
    DefinesOther {
        /// The file.
        path: PathBuf,
        /// The first few names that it does define.
        names: Vec<String>,
    },
    /// The name is defined in a file that Puppet does not load for it.
    #[error(
        "{path} defines it, but Puppet does not load that for this name; move it to {expected}"
    )]
    #[non_exhaustive]
    DefinedElsewhere {
        /// That file.
        path: PathBuf,
        /// Where Puppet looks.
        expected: PathBuf,
    },
    /// The name exists as another kind.
    #[error("it is a {}; {}", placed(*.kind, .path.as_deref()), usage(*.kind))]
    #[non_exhaustive]
    OtherKind {
        /// That kind.
        kind: Kind,
        /// Its file. `None` for a builtin.
        path: Option<PathBuf>,
    },
    /// A similar name exists.
    #[error("did you mean '{name}'?")]
    #[non_exhaustive]
    NearMiss {
        /// That name, as it would be written.
        name: String,
    },
    /// A capitalised word may have been meant as a string.
    #[error("a capitalised word is a type; if a string was meant, quote it: '{word}'")]
    #[non_exhaustive]
    BareWord {
        /// The word.
        word: String,
    },
    /// A usual installation has it from outside the environment.
    #[error("{}", supplied_by(.provider))]
    #[non_exhaustive]
    Bundled {
        /// The module or package that supplies it.
        provider: String,
    },
    /// The module lies, or is installed, in a directory that is not on the modulepath.
    #[error("the module's place is {path}, but {} is not on the modulepath; {REMEDY}", parent(.path))]
    #[non_exhaustive]
    OffModulepath {
        /// The module's directory.
        path: PathBuf,
    },
    /// The `Puppetfile` has yet to install modules that might supply the name, and does so in a
    /// directory that is not on the modulepath.
    #[error("the Puppetfile installs modules in {path}, which is not on the modulepath; {REMEDY}")]
    #[non_exhaustive]
    ModuledirOffModulepath {
        /// That directory.
        path: PathBuf,
    },
    /// The module lies too deep below the modulepath, usually within its own repository.
    #[error(
        "the module is nested in {path}, and Puppet looks for it in {expected}; move or link it there"
    )]
    #[non_exhaustive]
    NestedModule {
        /// The module's directory.
        path: PathBuf,
        /// Where Puppet looks.
        expected: PathBuf,
    },
    /// The module that asks depends on one that is not on the modulepath.
    #[error("'{dependent}' depends on '{module}', which might supply it and is not installed")]
    #[non_exhaustive]
    AbsentDependency {
        /// The module that asks.
        dependent: String,
        /// Its dependency.
        module: String,
    },
    /// The environment is a module's checkout, which does not say that it needs the name's module.
    #[error(
        "add '{module}' to the dependencies in metadata.json, or if it is optional to .fixtures.yml"
    )]
    #[non_exhaustive]
    UndeclaredDependency {
        /// The name's module.
        module: String,
    },
    /// The `Puppetfile` has modules yet to install, and the name's is not among them.
    #[error("the Puppetfile does not install '{module}', and r10k adds no dependencies")]
    #[non_exhaustive]
    NotInPuppetfile {
        /// The name's module.
        module: String,
    },
    /// The module that asks depends on another version of a module than the one installed.
    #[error("'{module}' {installed} is installed, and '{dependent}' needs {required}")]
    #[non_exhaustive]
    DependencyVersion {
        /// The module that asks.
        dependent: String,
        /// Its dependency.
        module: String,
        /// The version of that.
        installed: String,
        /// The range in the dependent's `metadata.json`.
        required: String,
    },
    /// Version 9 of stdlib removed the name.
    #[error("stdlib 9 removed it, and this environment has {version}; use {replacement}")]
    #[non_exhaustive]
    RemovedFromStdlib {
        /// The version that is installed, or that the `Puppetfile` asks for.
        version: String,
        /// What to write in its place, as a phrase.
        replacement: String,
    },
    /// The name came with version 9 of stdlib, and the environment has an earlier one.
    #[error("stdlib 9 added it, and this environment has {version}; upgrade stdlib{}", or_call(.old_name.as_deref()))]
    #[non_exhaustive]
    AddedToStdlib {
        /// The version that is installed, or that the `Puppetfile` asks for.
        version: String,
        /// What that version calls it.
        old_name: Option<String>,
    },
    /// Each use runs only if `defined('name')` is true.
    #[error("it is guarded by `defined`, and so is not evaluated")]
    Guarded,
    /// The main manifest might define it, but cannot be loaded.
    #[error("the main manifest cannot be loaded, for an error in {path}")]
    #[non_exhaustive]
    BrokenMainManifest {
        /// The file at fault.
        path: PathBuf,
    },
}

impl Cause {
    /// A stable word for the variant, such as `missing-module`.
    #[must_use]
    pub fn code(&self) -> &'static str {
        match self {
            Self::InvalidName { .. } => "invalid-name",
            Self::MissingModule { .. } => "missing-module",
            Self::HiddenModule { .. } => "hidden-module",
            Self::DroppedModule { .. } => "dropped-module",
            Self::MisnamedDirectory { .. } => "misnamed-directory",
            Self::MisplacedFile { .. } => "misplaced-file",
            Self::LinkedDirectory { .. } => "linked-directory",
            Self::DefinesOther { .. } => "defines-other",
            Self::DefinedElsewhere { .. } => "defined-elsewhere",
            Self::OtherKind { .. } => "other-kind",
            Self::NearMiss { .. } => "near-miss",
            Self::BareWord { .. } => "bare-word",
            Self::Bundled { .. } => "bundled",
            Self::OffModulepath { .. } => "off-modulepath",
            Self::ModuledirOffModulepath { .. } => "moduledir-off-modulepath",
            Self::NestedModule { .. } => "nested-module",
            Self::AbsentDependency { .. } => "absent-dependency",
            Self::UndeclaredDependency { .. } => "undeclared-dependency",
            Self::NotInPuppetfile { .. } => "not-in-puppetfile",
            Self::DependencyVersion { .. } => "dependency-version",
            Self::RemovedFromStdlib { .. } => "removed-from-stdlib",
            Self::AddedToStdlib { .. } => "added-to-stdlib",
            Self::Guarded => "guarded",
            Self::BrokenMainManifest { .. } => "broken-main-manifest",
        }
    }

    /// Whether it is about what might have been, and not about where the name is to be found.
    pub(crate) fn is_a_guess(&self) -> bool {
        matches!(
            self,
            Self::NearMiss { .. }
                | Self::BareWord { .. }
                | Self::OtherKind { .. }
                | Self::AbsentDependency { .. }
                | Self::DependencyVersion { .. }
        )
    }
}

fn why_absent(in_puppetfile: bool, missing_entries: &[PathBuf]) -> String {
    let mut why = String::new();
    if in_puppetfile {
        why += "; the Puppetfile lists it, so it has yet to be installed";
    }
    for entry in missing_entries {
        why += &format!("; the modulepath entry {} does not exist", entry.display());
    }
    why
}

fn wrong_part(path: &Path, expected: &Path) -> &'static str {
    match () {
        () if path.as_os_str().eq_ignore_ascii_case(expected) => "case",
        () if path.parent() != expected.parent() => "folder",
        () if path.extension() != expected.extension() => "extension",
        () => "name",
    }
}

fn definitions(names: &[String]) -> String {
    match names {
        [] => "exists, but defines nothing".to_owned(),
        _ => format!("defines '{}' instead", names.join("', '")),
    }
}

fn placed(kind: Kind, path: Option<&Path>) -> String {
    match path {
        Some(path) => format!("{}, in {}", kind.noun(), path.display()),
        None => format!("builtin {}", kind.noun()),
    }
}

fn usage(kind: Kind) -> &'static str {
    match kind {
        Kind::Class => {
            "`include` it, declare it with `class { 'name': }`, or refer to it as `Class['name']`"
        }
        Kind::Resource => "declare it as `name { 'title': }`",
        Kind::Function => "call it as `name()`",
        Kind::Type => "write it with capitals",
        Kind::Task | Kind::Plan => "run it with Bolt",
    }
}

fn supplied_by(provider: &str) -> String {
    match provider {
        builtins::ENTERPRISE => format!("{provider} supplies it, from the server's basemodulepath"),
        builtins::PUPPETDB_PACKAGE => {
            format!("the package {provider} supplies it, on a server that has PuppetDB")
        }
        _ => format!("the module {provider} supplies it, which the official agent package bundles"),
    }
}

fn parent(path: &Path) -> std::path::Display<'_> {
    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(".".as_ref()).display()
}

fn or_call(old_name: Option<&str>) -> String {
    old_name.map(|name| format!(", or call '{name}'")).unwrap_or_default()
}
