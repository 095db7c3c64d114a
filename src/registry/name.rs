//! A name as the registry stores it.

use std::sync::Arc;

/// With a name of this size, an entry of the front table is 64 bytes.
const INLINE: usize = 46;

/// Most names are held inline, which saves a build an allocation and a hit a dependent load.
#[derive(Clone, PartialEq)]
pub(super) enum Name {
    Short { len: u8, bytes: [u8; INLINE] },
    Long(Arc<str>),
}

impl Name {
    pub(super) fn new(text: &str) -> Self {
        let mut bytes = [0; INLINE];
        match bytes.get_mut(..text.len()) {
            Some(start) => {
                start.copy_from_slice(text.as_bytes());
                Self::Short { len: text.len() as u8, bytes }
            }
            None => Self::Long(text.into()),
        }
    }

    #[inline]
    pub(super) fn is(&self, text: &str) -> bool {
        match self {
            Self::Short { len, bytes } => {
                usize::from(*len) == text.len() && bytes.starts_with(text.as_bytes())
            }
            Self::Long(name) => **name == *text,
        }
    }

    pub(super) fn as_str(&self) -> &str {
        match self {
            Self::Short { len, bytes } => {
                str::from_utf8(&bytes[..usize::from(*len)]).expect("copied whole from a str")
            }
            Self::Long(name) => name,
        }
    }
}
