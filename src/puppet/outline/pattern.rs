//! Names of which parts are known only at run time.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::puppet::name::normalize;

/// Stands for text that is not known. A literal one in the source is taken for the same.
pub(crate) const HOLE: char = '\0';
/// Stands for the name of the file's module, which an outline does not know.
pub(super) const MODULE: char = '\u{1}';
/// In a [`Text`], it stands on each side of a variable's name.
const VARIABLE: char = '\u{2}';

/// Whether a variable is one of the two in which a defined type has its title.
pub(crate) fn is_title(variable: &str) -> bool {
    matches!(variable, "title" | "name")
}

/// A name of which parts may be known only at run time, as in `"web::${os}"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Pattern<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

impl<'a> Pattern<'a> {
    /// The name that could be any.
    pub(crate) const UNKNOWN: Pattern<'static> = Pattern(Cow::Borrowed("\0"));

    /// Puts `module` in the place of each [`MODULE`].
    #[inline]
    pub(super) fn in_module(self, module: Option<&str>) -> Self {
        match self.0.contains(MODULE) {
            true => Self(self.0.replace(MODULE, module.unwrap_or("\0")).into()),
            false => self,
        }
    }

    /// As the name of a class or a type: in lower case, with no leading `::`, and with spaces for
    /// tabs and line breaks.
    pub(super) fn normalized(self) -> Self {
        // Nearly every name is so already, and this loop has no branch.
        let is_plain = self
            .0
            .bytes()
            .fold(true, |plain, byte| plain & matches!(byte, b'0'..=b':' | b'_'..=b'z'));
        let name = match self.0 {
            _ if is_plain && !self.0.starts_with(':') => return self,
            Cow::Borrowed(name) => normalize(name),
            Cow::Owned(name) => normalize(&name).into_owned().into(),
        };
        let has_breaks = name.bytes().any(|byte| matches!(byte, b'\t' | b'\r' | b'\n'));
        Self(if has_breaks { name.replace(['\t', '\r', '\n'], " ").into() } else { name })
    }

    pub(crate) fn into_owned(self) -> Pattern<'static> {
        Pattern(self.0.into_owned().into())
    }

    /// The pattern that has an unknown part for each [`HOLE`] in `text`.
    pub(crate) fn new(text: &'a str) -> Self {
        Pattern(text.into())
    }

    /// The inverse of [`new`](Self::new).
    pub(crate) fn into_text(self) -> Cow<'a, str> {
        self.0
    }

    /// The name, if all of it is known.
    pub(crate) fn exact(&self) -> Option<&str> {
        (!self.0.contains(HOLE)).then_some(&self.0)
    }

    /// Whether it could be any name at all.
    pub(crate) fn is_unknown(&self) -> bool {
        !self.0.is_empty() && self.0.bytes().all(|byte| byte == 0)
    }

    /// The text before the first unknown part.
    pub(crate) fn prefix(&self) -> &str {
        &self.0[..memchr::memchr(0, self.0.as_bytes()).unwrap_or(self.0.len())]
    }

    /// The text between the unknown parts. The first and the last piece may be empty.
    pub(crate) fn pieces(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split(HOLE)
    }

    /// Whether some values of the unknown parts make it `text`.
    pub(crate) fn matches(&self, text: &str) -> bool {
        let mut pieces = self.pieces();
        let Some(rest) = pieces.next().and_then(|first| text.strip_prefix(first)) else {
            return false;
        };
        let Some(last) = pieces.next_back() else { return rest.is_empty() };
        rest.strip_suffix(last)
            .and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
            .is_some()
    }

    /// Whether too little of its start is known to say which module's file a `source` names.
    pub(crate) fn may_be_any_source(&self) -> bool {
        self.exact().is_none() && "puppet:///modules/".starts_with(self.prefix())
    }

    /// The pattern with `text` for each unknown part.
    pub(crate) fn filled(&self, text: &str) -> Pattern<'static> {
        Pattern(self.0.replace(HOLE, text).into())
    }

    /// The pattern with known text on each side.
    pub(crate) fn within(&self, before: &str, after: &str) -> Pattern<'static> {
        Pattern([before, &self.0, after].concat().into())
    }
}

impl fmt::Display for Pattern<'_> {
    /// Writes `*` for each unknown part.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.replace(HOLE, "*"))
    }
}

/// A string as the code builds it. Unlike a [`Pattern`], it says which variable an unknown part is
/// the value of, so that whoever sees the other files can fill that in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

impl<'a> Text<'a> {
    pub(super) const UNKNOWN: Text<'static> = Text(Cow::Borrowed("\0"));

    /// Text from the source, in which the characters that mark parts count as unknown.
    pub(crate) fn literal(text: Cow<'a, str>) -> Self {
        let has_marks = text
            .bytes()
            .fold(false, |found, byte| found | matches!(char::from(byte), MODULE | VARIABLE));
        Self(if has_marks { text.replace([MODULE, VARIABLE], "\0").into() } else { text })
    }

    pub(super) fn of_variable(name: &str) -> Self {
        Self(["\u{2}", name, "\u{2}"].concat().into())
    }

    /// The text that has an unknown part for each [`HOLE`] in `pattern`.
    pub(crate) fn of_pattern(pattern: String) -> Self {
        Self::literal(pattern.into())
    }

    /// The text of the [patterns](Self::pattern) before and after one of its variables.
    pub(crate) fn around(&self, variable: usize, module: Option<&str>) -> (String, String) {
        let mut marks = self.0.match_indices(VARIABLE).map(|(at, _)| at).skip(2 * variable);
        let (start, end) = (marks.next().unwrap_or(0), marks.next().map_or(0, |at| at + 1));
        let side = |text: &str| Text(text.into()).pattern(module).0.into_owned();
        (side(&self.0[..start]), side(&self.0[end..]))
    }

    /// The names of its variables, as [`Value::Variable`](super::Value::Variable) has them.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        self.0.split(VARIABLE).skip(1).step_by(2)
    }

    /// With an unknown part for each variable. `module` is the value of `$module_name`.
    pub(crate) fn pattern(self, module: Option<&str>) -> Pattern<'a> {
        self.without_variables().in_module(module)
    }

    /// The name of the variable that is all of it.
    pub(crate) fn sole_variable(&self) -> Option<&str> {
        self.variables().next().filter(|name| name.len() + 2 == self.0.len())
    }

    /// With an unknown part for each `$title` and `$name`. `None` if anything else is unknown.
    pub(super) fn of_own_title(&self) -> Option<Pattern<'a>> {
        self.made_of(is_title)
    }

    /// The same for the variables that `is_known` accepts.
    pub(super) fn made_of(&self, is_known: impl Fn(&str) -> bool) -> Option<Pattern<'a>> {
        if !self.has_unknown_parts() {
            return Some(Pattern(self.0.clone()));
        }
        if self.0.contains(HOLE) || !self.variables().all(is_known) {
            return None;
        }
        Some(Pattern(Vec::from_iter(self.0.split(VARIABLE).step_by(2)).join("\0").into()))
    }

    pub(super) fn has_unknown_parts(&self) -> bool {
        self.0
            .bytes()
            .fold(false, |found, byte| found | matches!(char::from(byte), HOLE | VARIABLE))
    }

    pub(super) fn without_variables(self) -> Pattern<'a> {
        if !self.has_unknown_parts() {
            return Pattern(self.0);
        }
        let mut pattern = String::with_capacity(self.0.len());
        for (number, piece) in
            self.0.split(VARIABLE).step_by(2).flat_map(|it| it.split(HOLE)).enumerate()
        {
            if number > 0 && !pattern.ends_with(HOLE) {
                pattern.push(HOLE);
            }
            pattern.push_str(piece);
        }
        Pattern(pattern.into())
    }
}
