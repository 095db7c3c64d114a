//! Why a name is not found.

use std::fmt;
use std::path::PathBuf;

use crate::puppet::builtins;
use crate::puppet::name::Kind;

const REMEDY: &str = "add it in environment.conf, or pass the server's --modulepath";

/// A reason that a name is not found. Its `Display` says what to do about it.
///
/// Paths are relative to the environment, or absolute when they lie outside it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Nothing in Puppet can have such a name.
    #[non_exhaustive]
    InvalidName {
        /// The rule that it breaks.
        reason: String,
    },
    /// The module is not on the modulepath.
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
    #[non_exhaustive]
    HiddenModule {
        /// The copy that Puppet uses.
        visible: PathBuf,
        /// The file in the hidden copy.
        hidden: PathBuf,
    },
    /// Puppet drops the module, usually for its `metadata.json`.
    #[non_exhaustive]
    DroppedModule {
        /// The module's directory.
        path: PathBuf,
        /// What is wrong, naming any missing key.
        reason: String,
    },
    /// The module's directory has another name than the module's, such as `puppetlabs-stdlib`.
    #[non_exhaustive]
    MisnamedDirectory {
        /// The directory.
        path: PathBuf,
        /// The name that it needs.
        module: String,
    },
    /// The file for the name has the wrong case, extension or folder.
    #[non_exhaustive]
    MisplacedFile {
        /// The file.
        path: PathBuf,
        /// Where Puppet looks.
        expected: PathBuf,
    },
    /// The file for the name lies behind a linked directory, which Puppet does not follow there.
    #[non_exhaustive]
    LinkedDirectory {
        /// The link.
        path: PathBuf,
    },
    /// The file for the name defines other names, or none.
    #[non_exhaustive]
    DefinesOther {
        /// The file.
        path: PathBuf,
        /// The first few names that it does define.
        names: Vec<String>,
    },
    /// The name is defined in a file that Puppet does not load for it.
    #[non_exhaustive]
    DefinedElsewhere {
        /// That file.
        path: PathBuf,
        /// Where Puppet looks.
        expected: PathBuf,
    },
    /// The name exists as another kind.
    #[non_exhaustive]
    OtherKind {
        /// That kind.
        kind: Kind,
        /// Its file. `None` for a builtin.
        path: Option<PathBuf>,
    },
    /// A similar name exists.
    #[non_exhaustive]
    NearMiss {
        /// That name, as it would be written.
        name: String,
    },
    /// A capitalised word may have been meant as a string.
    #[non_exhaustive]
    BareWord {
        /// The word.
        word: String,
    },
    /// A usual installation has it from outside the environment.
    #[non_exhaustive]
    Bundled {
        /// The module or package that supplies it.
        provider: String,
    },
    /// The module lies, or is installed, in a directory that is not on the modulepath.
    #[non_exhaustive]
    OffModulepath {
        /// The module's directory.
        path: PathBuf,
    },
    /// The `Puppetfile` has yet to install modules that might supply the name, and does so in a
    /// directory that is not on the modulepath.
    #[non_exhaustive]
    ModuledirOffModulepath {
        /// That directory.
        path: PathBuf,
    },
    /// The module lies too deep below the modulepath, usually within its own repository.
    #[non_exhaustive]
    NestedModule {
        /// The module's directory.
        path: PathBuf,
        /// Where Puppet looks.
        expected: PathBuf,
    },
    /// The module that asks depends on one that is not on the modulepath.
    #[non_exhaustive]
    AbsentDependency {
        /// The module that asks.
        dependent: String,
        /// Its dependency.
        module: String,
    },
    /// The environment is a module's checkout, which does not say that it needs the name's module.
    #[non_exhaustive]
    UndeclaredDependency {
        /// The name's module.
        module: String,
    },
    /// The `Puppetfile` has modules yet to install, and the name's is not among them.
    #[non_exhaustive]
    NotInPuppetfile {
        /// The name's module.
        module: String,
    },
    /// The module that asks depends on another version of a module than the one installed.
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
    #[non_exhaustive]
    RemovedFromStdlib {
        /// The version that is installed, or that the `Puppetfile` asks for.
        version: String,
        /// What to write in its place, as a phrase.
        replacement: String,
    },
    /// The name came with version 9 of stdlib, and the environment has an earlier one.
    #[non_exhaustive]
    AddedToStdlib {
        /// The version that is installed, or that the `Puppetfile` asks for.
        version: String,
        /// What that version calls it.
        old_name: Option<String>,
    },
    /// Each use runs only if `defined('name')` is true.
    Guarded,
    /// The main manifest might define it, but cannot be loaded.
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

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::InvalidName { reason } => write!(f, "this is not a valid name: {reason}"),
            Self::MissingModule { module, in_puppetfile, missing_entries } => {
                write!(f, "the module '{module}' is not on the modulepath")?;
                if *in_puppetfile {
                    f.write_str("; the Puppetfile lists it, so it has yet to be installed")?;
                }
                let absent = |entry: &PathBuf| {
                    write!(f, "; the modulepath entry {} does not exist", entry.display())
                };
                missing_entries.iter().try_for_each(absent)
            }
            Self::HiddenModule { visible, hidden } => {
                let (hidden, visible) = (hidden.display(), visible.display());
                write!(
                    f,
                    "{hidden} has it, but is hidden by {visible}, which is earlier on the modulepath"
                )
            }
            Self::DroppedModule { path, reason } => {
                write!(f, "the module {} is dropped, as {reason}", path.display())
            }
            Self::MisnamedDirectory { path, module } => {
                write!(
                    f,
                    "Puppet finds the module '{module}' only in a directory of that name; rename {}",
                    path.display()
                )
            }
            Self::MisplacedFile { path, expected } => {
                let wrong = match () {
                    () if path.as_os_str().eq_ignore_ascii_case(expected) => "case",
                    () if path.parent() == expected.parent()
                        && path.extension() != expected.extension() =>
                    {
                        "extension"
                    }
                    () if path.parent() == expected.parent() => "name",
                    () => "folder",
                };
                write!(
                    f,
                    "{} has the wrong {wrong}; Puppet looks for {}",
                    path.display(),
                    expected.display()
                )
            }
            Self::LinkedDirectory { path } => {
                write!(
                    f,
                    "{} is a link, and Puppet follows those only under manifests",
                    path.display()
                )
            }
            Self::DefinesOther { path, names } if names.is_empty() => {
                write!(f, "{} exists, but defines nothing", path.display())
            }
            Self::DefinesOther { path, names } => {
                write!(f, "{} defines '{}' instead", path.display(), names.join("', '"))
            }
            Self::DefinedElsewhere { path, expected } => {
                let (path, expected) = (path.display(), expected.display());
                write!(
                    f,
                    "{path} defines it, but Puppet does not load that for this name; move it to {expected}"
                )
            }
            Self::OtherKind { kind, path } => {
                let usage = match kind {
                    Kind::Class => {
                        "`include` it, declare it with `class { 'name': }`, or refer to it as `Class['name']`"
                    }
                    Kind::Resource => "declare it as `name { 'title': }`",
                    Kind::Function => "call it as `name()`",
                    Kind::Type => "write it with capitals",
                    Kind::Task | Kind::Plan => "run it with Bolt",
                };
                match path {
                    Some(path) => {
                        write!(f, "it is a {}, in {}; {usage}", kind.noun(), path.display())
                    }
                    None => write!(f, "it is a builtin {}; {usage}", kind.noun()),
                }
            }
            Self::NearMiss { name } => write!(f, "did you mean '{name}'?"),
            Self::BareWord { word } => {
                write!(f, "a capitalised word is a type; if a string was meant, quote it: '{word}'")
            }
            Self::Bundled { provider } if provider == builtins::ENTERPRISE => {
                write!(f, "{provider} supplies it, from the server's basemodulepath")
            }
            Self::Bundled { provider } if provider == builtins::PUPPETDB_PACKAGE => {
                write!(f, "the package {provider} supplies it, on a server that has PuppetDB")
            }
            Self::Bundled { provider } => {
                write!(
                    f,
                    "the module {provider} supplies it, which the official agent package bundles"
                )
            }
            Self::OffModulepath { path } => {
                let parent =
                    path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(".".as_ref());
                let (path, parent) = (path.display(), parent.display());
                write!(
                    f,
                    "the module's place is {path}, but {parent} is not on the modulepath; {REMEDY}"
                )
            }
            Self::ModuledirOffModulepath { path } => {
                let path = path.display();
                write!(
                    f,
                    "the Puppetfile installs modules in {path}, which is not on the modulepath; {REMEDY}"
                )
            }
            Self::NestedModule { path, expected } => {
                let (path, expected) = (path.display(), expected.display());
                write!(
                    f,
                    "the module is nested in {path}, and Puppet looks for it in {expected}; move or link it there"
                )
            }
            Self::AbsentDependency { dependent, module } => {
                write!(
                    f,
                    "'{dependent}' depends on '{module}', which might supply it and is not installed"
                )
            }
            Self::UndeclaredDependency { module } => {
                let places =
                    "the dependencies in metadata.json, or if it is optional to .fixtures.yml";
                write!(f, "add '{module}' to {places}")
            }
            Self::NotInPuppetfile { module } => {
                write!(
                    f,
                    "the Puppetfile does not install '{module}', and r10k adds no dependencies"
                )
            }
            Self::DependencyVersion { dependent, module, installed, required } => {
                write!(f, "'{module}' {installed} is installed, and '{dependent}' needs {required}")
            }
            Self::RemovedFromStdlib { version, replacement } => {
                write!(
                    f,
                    "stdlib 9 removed it, and this environment has {version}; use {replacement}"
                )
            }
            Self::AddedToStdlib { version, old_name } => {
                write!(f, "stdlib 9 added it, and this environment has {version}; upgrade stdlib")?;
                old_name.iter().try_for_each(|name| write!(f, ", or call '{name}'"))
            }
            Self::Guarded => f.write_str("it is guarded by `defined`, and so is not evaluated"),
            Self::BrokenMainManifest { path } => {
                write!(f, "the main manifest cannot be loaded, for an error in {}", path.display())
            }
        }
    }
}
