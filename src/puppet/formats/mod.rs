//! The formats that Puppet leaves to Ruby and its libraries. Nothing here knows of an environment.

pub(crate) mod json;
pub(crate) mod version;
