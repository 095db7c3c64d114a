//! Whether a task's files and metadata add up to a task.

use std::path::Path;

use serde_json::{Map, Value};

use super::Layout;
use crate::puppet::error::{Error, Result};
use crate::puppet::formats::json;
use crate::puppet::fs::{Entry, FileType};
use crate::puppet::name::is_module_name;
use crate::puppet::syntax::{self, Dialect, Position};

const MOUNTS: [&str; 4] = ["files", "lib", "scripts", "tasks"];
/// How the refusal starts for a file that a task needs. The file's name follows, in quotes.
const LACKS_FILE: &str = "the task's file ";

/// The module of the file that a task lacks, if that is why it is refused.
pub(crate) fn module_lacked_by_task(refusal: &Error) -> Option<&str> {
    let Error::Refused { message, .. } = refusal else { return None };
    Some(message.strip_prefix(LACKS_FILE)?.strip_prefix('"')?.split_once('/')?.0)
}

impl Layout {
    /// Checks the task that `file` stands for. `metadata` is that file's bytes, if it is the JSON.
    /// A fault of the task is [`Error::Refused`].
    pub(crate) fn check_task(&self, file: &Path, metadata: Option<&[u8]>) -> Result<()> {
        let refuse = |message: String| Error::refused(file, Position::START, message);
        let parsed = metadata.filter(|bytes| !bytes.is_empty()).map(json::parse);
        let metadata = match parsed.map(|it| it.map(|(value, _)| value)) {
            None | Some(Ok(Value::Null | Value::Bool(false))) => Map::new(),
            Some(Ok(Value::Object(metadata))) => metadata,
            Some(Ok(_)) => return Err(refuse("the task's metadata is not an object".to_owned())),
            Some(Err(why)) => {
                return Err(refuse(format!("the task's metadata is not JSON: {why}")));
            }
        };
        let listing = self.files.list(file.parent().unwrap_or(file))?;
        let is_script = |entry: &Entry<'_>| {
            !entry.is_dotted() && !entry.file_type.is_directory() && !entry.name.ends_with(b".json")
        };
        let script = |name: &str| listing?.get(name.as_bytes()).filter(is_script);
        let stem = file.file_stem().unwrap_or_default().as_encoded_bytes();
        if !is_module_name(stem) {
            let rule = "a lower-case letter, and then lower-case letters, digits and `_`";
            return Err(refuse(format!("a task's name must be {rule}")));
        }

        let mut extras = list(&metadata, "files").map_err(refuse)?.to_vec();
        for implementation in list(&metadata, "implementations").map_err(refuse)? {
            let name = &implementation["name"];
            if name.as_str().and_then(script).is_none() {
                return Err(refuse(format!("the task's implementation {name} does not exist")));
            }
            if !matches!(implementation["requirements"], Value::Null | Value::Array(_)) {
                return Err(refuse("the task's `requirements` are not an array".to_owned()));
            }
            if let Some(implementation) = implementation.as_object() {
                extras.extend_from_slice(list(implementation, "files").map_err(refuse)?);
            }
        }
        if !metadata.contains_key("implementations") {
            let similar = listing.iter().flat_map(|listing| listing.starting_with(stem));
            match similar.filter(|entry| is_script(entry) && entry.stem() == stem).count() {
                0 => return Err(refuse("the task has metadata but no script".to_owned())),
                1 => {}
                n => {
                    let fix = "list them as `implementations` in its .json";
                    return Err(refuse(format!("{n} files could be the task's script; {fix}")));
                }
            }
        }
        for extra in &extras {
            if !self.has_task_file(extra.as_str().unwrap_or_default())? {
                let rule = "it must be module/mount/path, with a final / only for a directory";
                return Err(refuse(format!("{LACKS_FILE}{extra} does not exist; {rule}")));
            }
        }
        match metadata.get("parameters") {
            None | Some(Value::Null) => Ok(()),
            Some(Value::Object(all)) => all.iter().try_for_each(check_parameter).map_err(refuse),
            Some(_) => Err(refuse("the task's `parameters` are not an object".to_owned())),
        }
    }

    fn has_task_file(&self, spec: &str) -> Result<bool> {
        let Some((module, rest)) = spec.split_once('/') else { return Ok(false) };
        let module = self.module(module)?.filter(|module| module.is_usable());
        let mounted = MOUNTS.iter().any(|mount| rest.split('/').next() == Some(mount));
        let below = rest.split_once('/').map_or("", |(_, below)| below.trim_start_matches('/'));
        let mounted = mounted && !below.contains("//");
        let (Some(module), Some((folder, name)), true) = (module, rest.rsplit_once('/'), mounted)
        else {
            return Ok(false);
        };
        let is_file =
            |entry: Entry<'_>| matches!(entry.file_type, FileType::File | FileType::Special);
        Ok(self.files.descend(&module.directory, folder)?.is_some_and(|(_, listing)| {
            name.is_empty() || listing.get(name.as_bytes()).is_some_and(is_file)
        }))
    }
}

fn check_parameter((name, spec): (&String, &Value)) -> Result<(), String> {
    let is_type = |text: &str| {
        text.trim_start().starts_with(|c: char| c.is_ascii_uppercase() || "(:".contains(c))
            && syntax::parse(text.as_bytes(), Dialect::Plan).is_ok()
    };
    let fault = match (spec, &spec["type"]) {
        _ if !is_module_name(name.as_bytes()) => "needs a name in lower case",
        // Ruby looks for `type` in a string as it would in an object, and finds none.
        (Value::String(text), _) if !text.contains("type") => return Ok(()),
        (Value::Object(_), Value::Null) => return Ok(()),
        (Value::Object(_), Value::String(text)) if is_type(text) => return Ok(()),
        (Value::Object(_), _) => "has a `type` that is no Puppet type",
        _ => "is not an object",
    };
    Err(format!("the task's parameter {name:?} {fault}"))
}

fn list<'a>(object: &'a Map<String, Value>, key: &str) -> Result<&'a [Value], String> {
    match object.get(key) {
        None => Ok(&[]),
        Some(Value::Array(values)) => Ok(values),
        Some(_) => Err(format!("the task's `{key}` are not an array")),
    }
}
