//! The formats that Puppet leaves to Ruby and its libraries. Nothing here knows of an environment.

pub(crate) mod document;
pub(crate) mod gitignore;
pub(crate) mod glob;
pub(crate) mod json;
pub(crate) mod regex;
pub(crate) mod version;
pub(crate) mod yaml;
