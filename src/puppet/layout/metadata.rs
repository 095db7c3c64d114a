//! What a module's `metadata.json` means for loading.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::PuppetVersion;
use crate::puppet::formats::json;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Metadata {
    /// The module's dependencies, in order and without their authors. No file gives none.
    Dependencies(Vec<String>),
    /// The same for C Ruby. A string in the file is not UTF-8, so Puppet Server cannot parse it.
    NotUtf8(Vec<String>),
    /// The module loads, but Puppet fails to build its private loader.
    NamelessDependency,
    /// Puppet 7 warns, and goes on as if there were no file.
    Unparsable(String),
    /// The file has no bytes. Puppet 7 warns, and both go on as if there were no file.
    Empty,
    /// Puppet drops the module.
    Incomplete(String),
    /// Puppet fails for the whole environment. Here only the module is dropped.
    Fatal(String),
}

impl Metadata {
    pub(super) const NONE: Self = Self::Dependencies(Vec::new());

    /// Why the module is dropped, as a clause.
    pub(crate) fn drops(&self) -> Option<&str> {
        match self {
            Self::Incomplete(reason) | Self::Fatal(reason) => Some(reason),
            _ => None,
        }
    }

    /// The index serves both versions, so [`parse`](Self::parse) gives the verdict of Puppet 7.
    pub(super) fn in_version(self, puppet: PuppetVersion) -> Self {
        match (self, puppet) {
            (Self::Empty, PuppetVersion::V8) => Self::NONE,
            (Self::Unparsable(why), PuppetVersion::V8) => {
                Self::Incomplete(format!("Puppet 8 cannot parse its metadata.json: {why}"))
            }
            (metadata, _) => metadata,
        }
    }

    pub(super) fn parse(bytes: &[u8]) -> Self {
        let fatal = |what: &str| Self::Fatal(format!("its metadata.json {what}"));
        let incomplete = |what: &str| Self::Incomplete(format!("its metadata.json {what}"));
        let (data, is_utf8) = match json::parse(bytes) {
            Err(_) if bytes.is_empty() => return Self::Empty,
            Err(why) => return Self::Unparsable(why),
            Ok(parsed) => parsed,
        };
        let data = match data {
            Value::Object(data) if data.is_empty() => return Self::NONE,
            Value::Array(data) if data.is_empty() => return Self::NONE,
            Value::String(data) if data.is_empty() => return Self::NONE,
            Value::Object(data) => data,
            Value::String(_) => return incomplete("holds a string, not an object"),
            Value::Array(_) => return fatal("holds an array, not an object"),
            other => return fatal(&format!("holds `{other}`, not an object")),
        };
        let get = |key: &str| data.get(key).unwrap_or(&Value::Null);
        if !matches!(get("name"), Value::Null | Value::Bool(false) | Value::String(_)) {
            return fatal("has a `name` that is not a string");
        }
        let is_garbled = |name: &str| name.contains('\u{FFFD}') && str::from_utf8(bytes).is_err();
        if get("name").as_str().is_some_and(is_garbled) {
            return fatal("has a `name` that is not UTF-8");
        }
        let required = ["source", "author", "version", "license", "dependencies"];
        let missing: Vec<_> = required.into_iter().filter(|key| get(key).is_null()).collect();
        if !missing.is_empty() {
            return incomplete(&format!("has no `{}`", missing.join("`, `")));
        }
        let Value::Array(dependencies) = get("dependencies") else {
            return incomplete("has `dependencies` that are not an array");
        };
        let (mut names, mut nameless) = (Vec::new(), false);
        for dependency in dependencies {
            match dependency.as_object().map(|dependency| dependency.get("name")) {
                None => return fatal("has a dependency that is not an object"),
                Some(None | Some(Value::Null)) => nameless = true,
                Some(Some(Value::String(name))) if is_garbled(name) => {
                    return fatal("has a dependency whose `name` is not UTF-8");
                }
                Some(Some(Value::String(name))) => {
                    names.extend(dependency_name(name).map(str::to_owned));
                }
                Some(Some(_)) => return fatal("has a dependency whose `name` is not a string"),
            }
        }
        match () {
            () if nameless => Self::NamelessDependency,
            () if is_utf8 => Self::Dependencies(names),
            () => Self::NotUtf8(names),
        }
    }
}

/// Puppet ignores a dependency that has no author before its name.
fn dependency_name(title: &str) -> Option<&str> {
    title.split(['/', '-']).nth(1)
}

/// What a module says of itself. No lookup needs it, so it is read only on demand.
#[derive(Default)]
pub(crate) struct Release {
    /// Such as `puppetlabs-stdlib`.
    pub title: Option<String>,
    pub version: Option<String>,
    pub requirements: Vec<Requirement>,
}

pub(crate) struct Requirement {
    pub module: String,
    /// The versions that will do.
    pub range: Option<String>,
}

impl Release {
    /// An error is a clause that names the cause.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (data, _) = json::parse(bytes).map_err(|why| format!("it cannot be parsed: {why}"))?;
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let requirement = |dependency: &Value| {
            let module = dependency_name(dependency["name"].as_str()?)?.to_owned();
            Some(Requirement { module, range: text(&dependency["version_requirement"]) })
        };
        let dependencies = data["dependencies"].as_array().into_iter().flatten();
        Ok(Self {
            title: text(&data["name"]),
            version: text(&data["version"]),
            requirements: dependencies.filter_map(requirement).collect(),
        })
    }
}
