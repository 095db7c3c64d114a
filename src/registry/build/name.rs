//! How a build is named to people.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::sync::Arc;

use super::super::text::Text;
use super::key::Key;
use super::sync::per_thread;

/// A registry's label. It is not an enum, because a `const fn` may not overwrite an `Arc`.
#[derive(Clone)]
pub(crate) struct Label {
    /// If both are set, this one was set last.
    pub fixed: Option<&'static str>,
    pub owned: Option<Arc<str>>,
}

impl Label {
    pub(crate) const NONE: Self = Self { fixed: None, owned: None };
}

/// Runs `name`, which formats keys, unless this thread is doing that already. A key's `Debug` may
/// itself wait for a build, and that wait must not format the same key again.
pub(crate) fn unless_naming<R>(name: impl FnOnce() -> R) -> Option<R> {
    per_thread! {
        static IS_NAMING: Cell<bool> = const { Cell::new(false) };
    }
    struct Naming;
    impl Drop for Naming {
        fn drop(&mut self) {
            IS_NAMING.with(|is_naming| is_naming.set(false));
        }
    }

    if IS_NAMING.with(|is_naming| is_naming.replace(true)) {
        return None;
    }
    let _naming = Naming;
    Some(name())
}

/// A build as errors and [`waits`](super::waits()) show it: its key, and its registry's label.
///
/// It displays as `"Foo"`, or with a label as `"Foo" in app`. Control characters are escaped.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct BuildName(Box<Parts>);

/// Boxed, to keep [`Error`](super::super::Error) small.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Parts {
    key: Option<String>,
    is_text: bool,
    label: Option<String>,
}

impl BuildName {
    pub(crate) fn of<K: ?Sized + Key>(label: &Label, key: &K) -> Self {
        Self::new(label, Some(&key.name()), K::IS_TEXT)
    }

    pub(crate) fn new(label: &Label, key: Option<&Text>, is_text: bool) -> Self {
        let label = label.fixed.or(label.owned.as_deref()).map(str::to_owned);
        Self(Box::new(Parts { key: key.map(|key| key.as_str().to_owned()), is_text, label }))
    }

    /// The bare key: a `str` or a `Path` as it is, and any other by `Debug`.
    ///
    /// It is `None` only in [`waits`](super::waits()), for a `KeyedRegistry`'s build that nobody waits
    /// for, that is held up in another registry, and whose key is neither a `str` nor a `Path`.
    #[must_use]
    pub fn key(&self) -> Option<&str> {
        self.0.key.as_deref()
    }

    /// The registry's [label](super::super::KeyedRegistry::with_label), if it has one.
    #[must_use]
    pub fn label(&self) -> Option<&str> {
        self.0.label.as_deref()
    }

    /// The key of a build that was asked for, which always has one.
    pub(crate) fn bare(&self) -> String {
        self.key().unwrap_or_default().to_owned()
    }
}

impl fmt::Display for BuildName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.key() {
            Some(key) if self.0.is_text => write!(f, "{key:?}")?,
            Some(key) => write_escaped(f, key)?,
            None => f.write_str("a build")?,
        }
        if let Some(label) = self.label() {
            f.write_str(" in ")?;
            write_escaped(f, label)?;
        }
        Ok(())
    }
}

impl fmt::Debug for BuildName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Escapes what a terminal would act on. The text is not quoted, so quotes need no escape.
fn write_escaped(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    text.chars().try_for_each(|c| match c {
        '"' | '\'' | '\\' => f.write_char(c),
        _ => write!(f, "{}", c.escape_debug()),
    })
}
