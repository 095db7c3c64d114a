//! Which functions take names, whether Puppet code or Ruby calls them.

use super::{Need, ReferenceKind};
use crate::puppet::name::Kind;

/// Which arguments of a function are names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arguments {
    First,
    All,
    /// All of them, of which it takes the first that exists.
    FirstFound,
}

/// What the arguments of a function name.
pub(super) fn names_of(function: &str) -> Option<(ReferenceKind, Arguments, Need)> {
    use Arguments::{All, First, FirstFound};
    use ReferenceKind::{ClassListKey, Code, Epp, File, Key, Template};
    Some(match function {
        _ if is_include(function) => (Code(Kind::Class), All, Need::Certain),
        "create_resources" => (Code(Kind::Resource), First, Need::Certain),
        "ensure_resource" | "ensure_resources" => (Code(Kind::Resource), First, Need::Likely),
        "call" => (Code(Kind::Function), First, Need::Certain),
        "template" => (Template, All, Need::Certain),
        "find_template" => (Template, FirstFound, Need::Optional),
        "epp" => (Epp, First, Need::Certain),
        "file" | "binary_file" => (File, FirstFound, Need::Certain),
        "find_file" => (File, FirstFound, Need::Optional),
        "lookup" | "hiera" | "hiera_array" | "hiera_hash" => (Key, First, Need::Certain),
        "hiera_include" => (ClassListKey, First, Need::Certain),
        _ => return None,
    })
}

/// Whether it runs the classes that it is given, unless they have run.
pub(super) fn is_include(function: &str) -> bool {
    matches!(function, "include" | "contain" | "require")
}

/// Whether it is one of Puppet's commonest functions, which no site uses to include classes.
pub(super) fn names_nothing(function: &str) -> bool {
    matches!(function, "fail" | "err" | "warning" | "notice" | "info" | "debug" | "tag" | "realize")
        || matches!(function, "empty" | "join" | "split" | "keys" | "size" | "length" | "sprintf")
        || matches!(function, "each" | "reverse_each" | "map" | "filter" | "reduce" | "dig")
        || matches!(
            function,
            "unique" | "sort" | "flatten" | "return" | "next" | "break" | "import"
        )
        || matches!(function, "versioncmp" | "regsubst" | "downcase")
}

/// Whether an attribute's value is the resources that its own is related to.
pub(super) fn is_relationship(attribute: &str) -> bool {
    matches!(attribute, "require" | "before" | "notify" | "subscribe")
}

/// The names in a data type that is given as a string, such as `Array[Web::Port]`.
pub(super) fn type_names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c));
    words.filter(|it| it.starts_with(|c: char| c.is_ascii_uppercase()))
}

/// A resource type's name without the `@` or `@@` that makes its resources virtual.
pub(super) fn not_virtual(name: &str) -> &str {
    name.strip_prefix("@@").or(name.strip_prefix('@')).unwrap_or(name)
}
