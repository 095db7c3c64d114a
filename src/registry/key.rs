//! What a registry can be keyed by.

use std::borrow::Borrow;
use std::ffi::{OsStr, OsString};
use std::fmt::Debug;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::text::Text;

/// The key of a registry: a `str`, a [`Path`], an [`OsStr`], a slice such as `[u8]`, or any type
/// that is `Hash + Eq + Clone + Debug`.
///
/// You never implement it. Name it as a bound, in code that is generic over all of those.
///
/// Errors show a `str` or a `Path` as it is, and any other key by `Debug`.
///
/// A key's `Hash`, `Eq`, `Clone`, `Debug` and `Drop` never run under a lock, so they may use a
/// registry. If one panics, the panic reaches the caller, no name is left claimed, and no value is
/// lost except one that was being removed.
pub trait Key: Storable {}

impl<K: ?Sized + Storable> Key for K {}

/// The part of [`Key`] that users cannot name.
pub trait Storable: ToOwned + Hash + Eq + Debug {
    type Stored: Borrow<Self>;

    /// Whether the key is named as it is, so that naming it formats nothing.
    const IS_TEXT: bool = false;

    /// Whether keys are equal exactly when their names are.
    const IS_NAME: bool = false;

    fn store(&self) -> Self::Stored;

    /// Copies the key for a table whose keys are compared outside its locks.
    fn share(&self) -> Arc<Self>;

    fn unstore(stored: Self::Stored) -> Self::Owned;

    #[inline]
    fn is(&self, stored: &Self::Stored) -> bool {
        self == stored.borrow()
    }

    fn name(&self) -> Text {
        Text::new(&format!("{self:?}"))
    }

    /// The same, where copying the stored key may be quicker.
    #[inline]
    fn name_from(&self, _stored: &Self::Stored) -> Text {
        self.name()
    }

    /// Compares a key that [is its name](Self::IS_NAME) with a name.
    #[inline]
    fn has_name(&self, _name: &Text) -> bool {
        false
    }

    /// `Some` for a key that [is its name](Self::IS_NAME).
    fn from_name(_name: &Text) -> Option<&Self> {
        None
    }
}

impl Storable for str {
    type Stored = Text;
    const IS_TEXT: bool = true;
    const IS_NAME: bool = true;

    #[inline]
    fn store(&self) -> Text {
        Text::new(self)
    }

    fn share(&self) -> Arc<Self> {
        self.into()
    }

    fn unstore(stored: Text) -> String {
        stored.as_str().to_owned()
    }

    #[inline(always)]
    fn is(&self, stored: &Text) -> bool {
        stored.is(self)
    }

    #[inline]
    fn name(&self) -> Text {
        Text::new(self)
    }

    #[inline(always)]
    fn name_from(&self, stored: &Text) -> Text {
        stored.clone()
    }

    #[inline(always)]
    fn has_name(&self, name: &Text) -> bool {
        name.is(self)
    }

    fn from_name(name: &Text) -> Option<&Self> {
        Some(name.as_str())
    }
}

impl Storable for Path {
    type Stored = Box<Path>;
    const IS_TEXT: bool = true;

    fn store(&self) -> Box<Path> {
        self.into()
    }

    fn share(&self) -> Arc<Self> {
        self.into()
    }

    fn unstore(stored: Box<Path>) -> PathBuf {
        stored.into()
    }

    fn name(&self) -> Text {
        Text::new(&self.to_string_lossy())
    }
}

impl Storable for OsStr {
    type Stored = Box<OsStr>;

    fn store(&self) -> Box<OsStr> {
        self.into()
    }

    fn share(&self) -> Arc<Self> {
        self.into()
    }

    fn unstore(stored: Box<OsStr>) -> OsString {
        stored.into()
    }
}

impl<T: Hash + Eq + Clone + Debug> Storable for [T] {
    type Stored = Box<[T]>;

    fn store(&self) -> Box<[T]> {
        self.into()
    }

    fn share(&self) -> Arc<Self> {
        self.into()
    }

    fn unstore(stored: Box<[T]>) -> Vec<T> {
        stored.into()
    }
}

impl<T: Hash + Eq + Clone + Debug> Storable for T {
    type Stored = T;

    fn store(&self) -> T {
        self.clone()
    }

    fn share(&self) -> Arc<Self> {
        Arc::new(self.clone())
    }

    fn unstore(stored: T) -> T {
        stored
    }
}

/// Makes the part of a key's hash that tables keep fit for hashbrown, which uses both its highest
/// bits and its lowest.
#[inline(always)]
pub(crate) fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
