//! The formats that Puppet leaves to Ruby and its libraries. Nothing here knows of an environment.

pub(crate) mod document;
pub(crate) mod gitignore;
pub(crate) mod glob;
pub(crate) mod json;
pub(crate) mod regex;
pub(crate) mod version;
pub(crate) mod yaml;

use std::borrow::Cow;

/// [`String::from_utf8_lossy`], which is ten times as slow as this on valid text.
pub(crate) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
