//! One use of a name.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Guard, HOLE, Outline, Pattern, Section, Text};
use crate::puppet::name::Kind;
use crate::puppet::syntax::{Location, MAX_NAME_BYTES};

/// A use of the name of some code, of a path or of a Hiera key, however it is spelt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Reference<'a> {
    pub kind: ReferenceKind,
    #[serde(borrow)]
    pub name: Pattern<'a>,
    pub location: Location,
    pub need: Need,
    pub guard: Guard,
    /// It is tried only if the reference before it names nothing, as `b` in `file(a, b)`.
    pub fallback: bool,
    /// For a key, what the lookup reads if it runs.
    pub reads: Reads,
    /// If variables make up the unknown parts of the name, the text that has them.
    #[serde(borrow)]
    pub text: Option<Text<'a>>,
    /// For an [`Argument`](ReferenceKind::Argument), the function that is called.
    #[serde(borrow)]
    pub function: Cow<'a, str>,
    /// The attribute whose value it is, if an override could take away the need for it.
    #[serde(borrow)]
    pub setting: Option<Box<Setting<'a>>>,
    /// If it is a use of one of the outline's [symbols](Outline::symbols), the index of that.
    #[serde(skip)]
    pub symbol: Option<usize>,
    /// It is a lone capitalised word, standing where a string could have been meant.
    #[serde(skip)]
    pub bare_word: bool,
}

/// What a reference names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum ReferenceKind {
    /// A class or resource that is declared, a function that is called, or a data type. Such names
    /// are in lower case, with no leading `::`.
    Code(Kind),
    /// The class of `Class['x']` or `defined('x')`.
    ClassReference,
    /// The class `x::y` of the variable `$x::y::z`.
    Variable,
    /// A name that `defined` asks for, which may also be that of a resource type.
    Test,
    /// A function that the agent will call.
    Deferred,
    /// An argument that a site's own function could make a part of a class's name.
    Argument,
    /// `MODULE/PATH` below `templates`, or an absolute path. Paths keep their case.
    Template,
    /// The same, read as EPP. The name has the `.epp` that Puppet adds.
    Epp,
    /// `MODULE/PATH` below `files`, or an absolute path.
    File,
    /// What follows `puppet:///modules/`. It may name a directory.
    Source,
    /// A key that is looked up in Hiera. Keys keep their case.
    Key,
    /// A key whose value is included as classes. It is a `Key` too, by another reference.
    ClassListKey,
    /// Ruby that Ruby requires, as `/puppet_x/web/util` for `lib/puppet_x/web/util.rb`.
    Ruby,
    /// A `source` of which not even the start is known, unless a parameter's values tell.
    UnknownSource,
    /// A file that is opened by a path which is not known. It has no name.
    UnknownFile,
    /// Code that cannot be read, and so may use anything. A name that is known is text for a
    /// template, and is code only if it has a tag.
    UnknownCode,
    /// A string in a hash that other code may take for the name of a resource type.
    Word,
}

/// What happens if nothing has the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Need {
    /// The code may well expect that.
    Optional,
    /// The code chooses its name at run time, and may never choose this one.
    Possible,
    /// The statement fails, unless values that are known only at run time save it.
    Likely,
    /// The statement fails. For a variable, it does so only in Puppet 8.
    Certain,
}

/// What a lookup is sure to read of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Reads {
    /// Nothing, as an earlier key or an `override` may give the result.
    Perhaps,
    Value,
    /// Its `lookup_options` too, as the call gives no `merge`.
    ValueAndOptions,
}

/// An attribute of a resource or of a class's declaration.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Setting<'a> {
    /// In lower case.
    #[serde(borrow)]
    pub type_name: Cow<'a, str>,
    #[serde(borrow)]
    pub title: Pattern<'a>,
    pub attribute: &'a str,
    /// The resource sets `ensure` itself, so resource defaults cannot.
    pub has_ensure: bool,
}

impl<'a> Reference<'a> {
    #[inline]
    pub(super) fn new(
        kind: ReferenceKind,
        name: Pattern<'a>,
        location: Location,
        need: Need,
    ) -> Self {
        Self {
            kind,
            name,
            location,
            need,
            guard: Guard::None,
            fallback: false,
            reads: Reads::Perhaps,
            text: None,
            function: Cow::Borrowed(""),
            setting: None,
            symbol: None,
            bare_word: false,
        }
    }
}

impl ReferenceKind {
    /// The name that a string stands for. One that is too long to name anything counts as unknown.
    pub(crate) fn name(self, text: Text<'_>) -> Pattern<'_> {
        let name = text.without_variables();
        match self {
            _ if name.0.len() > MAX_NAME_BYTES => Pattern::UNKNOWN,
            Self::Epp if !name.0.ends_with(".epp") && !name.0.ends_with(HOLE) => {
                name.within("", ".epp")
            }
            Self::Key | Self::ClassListKey => name,
            _ if self.is_path() => name,
            _ => name.normalized(),
        }
    }

    /// The kind of name that the loaders are asked for, unless it is a path or a key.
    pub(crate) fn loaded_as(self) -> Option<Kind> {
        match self {
            Self::Code(kind) => Some(kind),
            Self::ClassReference | Self::Variable => Some(Kind::Class),
            Self::Deferred => Some(Kind::Function),
            _ => None,
        }
    }

    /// What the name is a name of, in words for users.
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Template | Self::Epp => "template",
            Self::File | Self::Ruby => "file",
            Self::Source => "source",
            Self::Key | Self::ClassListKey => "Hiera key",
            _ => self.loaded_as().unwrap_or(Kind::Class).noun(),
        }
    }

    /// Whether the name is the path of a template or a file.
    pub(crate) fn is_path(self) -> bool {
        matches!(self, Self::Template | Self::Epp | Self::File | Self::Source)
    }
}

impl Outline {
    /// Every reference, in source order. `module` is the module that holds the file, and so the value
    /// of `$module_name`.
    pub(crate) fn references<'a>(
        &'a self,
        module: Option<&'a str>,
    ) -> impl Iterator<Item = Reference<'a>> {
        let (mut direct, mut indirect) =
            (self.direct_references().peekable(), self.indirect_references(module).peekable());
        std::iter::from_fn(move || {
            let next = indirect.peek().map(|it| it.location.position);
            direct
                .next_if(|it| next.is_none_or(|next| it.location.position <= next))
                .or_else(|| indirect.next())
        })
    }

    /// Those of [`Self::references`] that are no uses of a symbol.
    pub(crate) fn indirect_references<'a>(
        &'a self,
        module: Option<&'a str>,
    ) -> impl Iterator<Item = Reference<'a>> {
        self.section(Section::References).items().map(move |mut it: Reference<'a>| {
            it.name = it.name.in_module(module);
            if let Some(setting) = &mut it.setting {
                setting.title = setting.title.clone().in_module(module);
            }
            it
        })
    }
}
