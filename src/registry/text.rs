//! A string as the registry stores it.

use std::borrow::Borrow;
use std::sync::Arc;

/// With its length and the enum's tag, this much text fills four words.
const INLINE: usize = 30;

/// Most names are held inline, which saves a build an allocation and a hit a call to `memcmp`.
#[derive(Clone, Debug)]
pub enum Text {
    /// The text, then zeros, and last its length.
    Short([u8; INLINE + 1]),
    Long(Arc<str>),
}

impl Text {
    #[inline]
    pub(super) fn new(text: &str) -> Self {
        if text.len() > INLINE {
            return Self::Long(text.into());
        }
        let mut short = [0; INLINE + 1];
        short[..text.len()].copy_from_slice(text.as_bytes());
        short[INLINE] = text.len() as u8;
        Self::Short(short)
    }

    #[inline(always)]
    pub(super) fn is(&self, text: &str) -> bool {
        let text = text.as_bytes();
        // The hasher has just branched at these same lengths, so they predict well.
        match text.len() {
            4..8 => self.is_short::<4>(text),
            8..=16 => self.is_short::<8>(text),
            17..=INLINE => self.is_short::<16>(text),
            _ => self.as_bytes() == text,
        }
    }

    /// For a `text` of `N` to `2 * N` bytes, which its first and last `N` cover.
    #[inline(always)]
    fn is_short<const N: usize>(&self, text: &[u8]) -> bool {
        let last = text.len() - N;
        let Self::Short(short) = self else { return false };
        usize::from(short[INLINE]) == text.len()
            && short[..N] == text[..N]
            && short[last..][..N] == text[last..][..N]
    }

    #[inline]
    fn as_bytes(&self) -> &[u8] {
        match self {
            Self::Short(short) => &short[..short[INLINE].into()],
            Self::Long(long) => long.as_bytes(),
        }
    }

    pub(super) fn as_str(&self) -> &str {
        str::from_utf8(self.as_bytes()).expect("copied whole from a str")
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self.as_str()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_and_the_length_count() {
        for len in 0..2 * INLINE {
            let text = "\0".repeat(len);
            let name = Text::new(&text);
            assert_eq!(name.as_str(), text);
            for other in (0..2 * INLINE).map(|other| "\0".repeat(other)) {
                assert_eq!(name.is(&other), other == text);
            }
            for place in 0..len {
                let other = format!("{}x{}", &text[..place], &text[place + 1..]);
                assert!(!name.is(&other) && Text::new(&other).is(&other), "{other:?}");
            }
        }
    }
}
