//! A key as a live registry stores it.

use std::any::TypeId;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::super::text::Text;
use super::key::Key;

/// Copying it runs no code of the user's, so a lookup can take it out from under a lock.
pub(super) enum StoredKey<K: ?Sized> {
    /// A `str`, which most often fits in the slot itself.
    Text(Text),
    Shared(Arc<K>),
}

impl<K: ?Sized + Key + 'static> StoredKey<K> {
    /// Tells whether the key's methods are all the standard library's, and so may run under a lock.
    #[inline(always)]
    pub(super) fn is_plain() -> bool {
        macro_rules! is_one_of {
            ($($type:ty),*) => { $(TypeId::of::<K>() == TypeId::of::<$type>())||* };
        }
        is_one_of!(str, String, Path, PathBuf, OsStr, OsString, [u8], u32, u64, usize)
    }

    #[inline]
    pub(super) fn new(key: &K) -> Self {
        if K::IS_NAME { Self::Text(key.name()) } else { Self::Shared(key.share()) }
    }

    #[inline(always)]
    pub(super) fn is(&self, key: &K) -> bool {
        match self {
            Self::Text(text) => key.has_name(text),
            Self::Shared(shared) => !K::IS_NAME && *key == **shared,
        }
    }

    /// The allocation of a key that is not plain, which tells it from others without comparing them.
    pub(super) fn shared(&self) -> Option<&Arc<K>> {
        match self {
            Self::Text(_) => None,
            Self::Shared(shared) => Some(shared),
        }
    }

    pub(super) fn get(&self) -> &K {
        match self {
            Self::Text(text) => K::from_name(text).expect("only a key that is its name is text"),
            Self::Shared(shared) => shared,
        }
    }
}

impl<K: ?Sized> Clone for StoredKey<K> {
    fn clone(&self) -> Self {
        match self {
            Self::Text(text) => Self::Text(text.clone()),
            Self::Shared(shared) => Self::Shared(Arc::clone(shared)),
        }
    }
}
