//! The folders in which Puppet looks for code.

use std::path::Path;

use crate::puppet::fs::{Format, path};
use crate::puppet::name::Kind;
use crate::puppet::outline::{Language, ReferenceKind};
use crate::puppet::syntax::Dialect;

/// A folder of a module or of the environment that holds one sort of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Area {
    Manifests,
    RubyFunctions,
    Functions,
    LegacyFunctions,
    DataTypes,
    Types,
    Plans,
    Tasks,
    RubyTypes,
    /// What `puppet generate types` writes.
    Generated,
    Templates,
    /// What `file()` reads, and `puppet:///modules/` serves.
    Files,
    /// All the Ruby in `lib` but the providers, as files that use names and not as plug-ins.
    Library,
    /// The same of the providers, which are many and seldom matter.
    Providers,
    /// The main manifest, wherever `environment.conf` puts it.
    Main,
}

impl Area {
    pub(crate) const COUNT: usize = Self::Main as usize + 1;

    /// Where modules and the environment alike keep code.
    pub(crate) const COMMON: [Self; 7] = [
        Self::RubyFunctions,
        Self::Functions,
        Self::LegacyFunctions,
        Self::DataTypes,
        Self::Types,
        Self::Plans,
        Self::Tasks,
    ];

    /// Where any directory on the modulepath may supply unqualified names.
    pub(crate) const PLUGINS: [Self; 4] =
        [Self::RubyFunctions, Self::LegacyFunctions, Self::DataTypes, Self::RubyTypes];

    /// All of `lib`.
    pub(crate) const LIBRARIES: [Self; 2] = [Self::Library, Self::Providers];

    /// Where the code that catalogs are compiled from lies.
    pub(crate) const CODE: [Self; 4] = [Self::Main, Self::Manifests, Self::Functions, Self::Types];

    /// Where a file for a name of `kind` may lie, the usual place first.
    pub(crate) fn of(kind: Kind) -> &'static [Self] {
        match kind {
            Kind::Class | Kind::Resource => &[Self::Manifests],
            Kind::Function => &[Self::Functions, Self::RubyFunctions, Self::LegacyFunctions],
            Kind::Type => &[Self::Types, Self::DataTypes, Self::Manifests],
            Kind::Task => &[Self::Tasks],
            Kind::Plan => &[Self::Plans],
        }
    }

    /// The folder of a module in which a reference is looked up, if it is a path.
    pub(crate) fn of_path(kind: ReferenceKind) -> Option<Self> {
        match kind {
            ReferenceKind::Template | ReferenceKind::Epp => Some(Self::Templates),
            ReferenceKind::File | ReferenceKind::Source => Some(Self::Files),
            _ => None,
        }
    }

    pub(crate) const fn folder(self) -> &'static str {
        match self {
            Self::Manifests | Self::Main => "manifests",
            Self::RubyFunctions => "lib/puppet/functions",
            Self::Functions => "functions",
            Self::LegacyFunctions => "lib/puppet/parser/functions",
            Self::DataTypes => "lib/puppet/datatypes",
            Self::Types => "types",
            Self::Plans => "plans",
            Self::Tasks => "tasks",
            Self::RubyTypes => "lib/puppet/type",
            Self::Generated => ".resource_types",
            Self::Templates => "templates",
            Self::Files => "files",
            Self::Library => "lib",
            Self::Providers => "lib/puppet/provider",
        }
    }

    /// What the files of this area define, if their paths name something that a catalog can use.
    pub(crate) fn kind(self) -> Option<Kind> {
        match self {
            Self::Manifests => Some(Kind::Class),
            Self::Functions | Self::RubyFunctions | Self::LegacyFunctions => Some(Kind::Function),
            Self::Types | Self::DataTypes => Some(Kind::Type),
            Self::RubyTypes | Self::Generated => Some(Kind::Resource),
            _ => None,
        }
    }

    /// The name in this area of a file that [`Library`](Self::Library) calls `name`. For
    /// `puppet::functions::web::url` that is `web::url`.
    pub(crate) fn name_within(self, name: &str) -> Option<&str> {
        let mut folders = self.folder().strip_prefix("lib/")?.split('/');
        folders.try_fold(name, |rest, folder| rest.strip_prefix(folder)?.strip_prefix("::"))
    }

    /// A Ruby file's path spells its whole name. Other paths leave the module's name out.
    pub(crate) fn is_ruby(self) -> bool {
        Self::PLUGINS.contains(&self) || Self::LIBRARIES.contains(&self)
    }

    /// An asset is named by its path as it is, such as `web/conf/site.erb`, and may be any file.
    pub(crate) fn holds_assets(self) -> bool {
        matches!(self, Self::Templates | Self::Files)
    }

    /// The extension of its files. It is empty if they may have any.
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Tasks | Self::Templates | Self::Files => "",
            _ if self.is_ruby() => ".rb",
            _ => ".pp",
        }
    }

    /// The stem of the file that stands for the module's own name.
    pub(crate) fn init(self) -> Option<&'static str> {
        match self {
            Self::Manifests | Self::Plans | Self::Tasks => Some("init"),
            Self::Types => Some("init_typeset"),
            _ => None,
        }
    }

    pub(crate) fn format(self, file: &Path) -> Format {
        match self {
            Self::Templates if path::bytes(file).ends_with(b".epp") => {
                Format::Code(Language::Puppet(Dialect::Template))
            }
            Self::Templates => Format::Code(Language::Erb),
            Self::Files => Format::Asset,
            Self::Library | Self::Providers => Format::Code(Language::Ruby),
            Self::Plans => Format::Code(Language::Puppet(Dialect::Plan)),
            Self::Tasks if path::bytes(file).ends_with(b".json") => Format::Bytes,
            _ if self == Self::Tasks || self.is_ruby() => Format::Opaque,
            _ => Format::Code(Language::Puppet(Dialect::Manifest)),
        }
    }
}
