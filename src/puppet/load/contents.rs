//! What is kept of each file that has been read: its outline, and the host's value for it.
//!
//! A host runs only inside a build of `values`, since a registry reports a cycle where a cell would
//! hang.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use crate::KeyedRegistry;
use crate::puppet::error::{Error, Result};
use crate::puppet::fs::{Files, Format, Parsed, content_hash, path};
use crate::puppet::host::{AnyHost, AnyValue};

/// The host's value for a file, or its refusal.
type HostResult = Result<AnyValue, Box<Error>>;

/// All that is kept of a file. It has no text, and unless the host put it there, no path.
pub(crate) struct Content {
    pub parsed: Parsed,
    /// Of the file's bytes. `None` if they were not read.
    hash: Option<u128>,
    /// `None` if the host did not want the file, or it has a syntax error.
    pub value: Option<Arc<HostResult>>,
}

impl Content {
    /// What stands for a link to nowhere, where Puppet accepts one.
    pub(super) fn empty() -> Self {
        Self { parsed: Parsed::Opaque, hash: None, value: None }
    }
}

/// Contents of an environment that is being replaced, each under its [`key`].
type Inherited = HashMap<Vec<u8>, Arc<Content>>;

pub(crate) struct Contents {
    host: Arc<dyn AnyHost>,
    by_key: KeyedRegistry<[u8], Arc<Content>>,
    /// By path, so that the host sees a file once even if it is read in two formats.
    values: KeyedRegistry<Path, Arc<HostResult>>,
    inherited: Inherited,
}

/// The format is part of the key because one text may parse as a plan and not as a manifest. The
/// detail is, so that no environment inherits less than it needs.
fn key(files: &Files, path: &Path, format: Format) -> Vec<u8> {
    [
        &[format.tag().map_or(0, |tag| tag as u8), files.detail as u8],
        path::bytes(files.relative(path)),
    ]
    .concat()
}

impl Contents {
    pub(crate) fn new(host: Arc<dyn AnyHost>) -> Self {
        Self {
            host,
            by_key: KeyedRegistry::new(),
            values: KeyedRegistry::new(),
            inherited: Inherited::default(),
        }
    }

    /// Whether a file would be read at all.
    pub(crate) fn reads(&self, path: &Path, format: Format) -> bool {
        format != Format::Opaque || self.host.wants_file(path)
    }

    /// Takes over what `old` has read. Each is used only if its file proves to be the same.
    pub(crate) fn inherit(&mut self, old: &Self) {
        self.inherited =
            old.by_key.iter().map(|(key, it)| (key.to_owned(), Arc::clone(it))).collect();
    }

    /// Like [`inherit`](Self::inherit), for a sealed environment that may read `sealed`. As it knows
    /// which files are the same, it keeps only those, and also takes what `old` took and never used.
    pub(crate) fn inherit_sealed<'a>(
        &mut self,
        old: &Self,
        files: &Files,
        sealed: impl Iterator<Item = (&'a Path, Format)>,
    ) {
        let unchanged = |(path, format)| {
            let key = key(files, path, format);
            let content = old.by_key.get(&key).or_else(|| old.inherited.get(&key))?;
            (files.sealed_hash(path).ok()? == content.hash).then(|| (key, Arc::clone(content)))
        };
        self.inherited = sealed.filter_map(unchanged).collect();
    }

    /// Reads a file once. An I/O error is not kept.
    pub(super) fn get(&self, files: &Files, path: &Path, format: Format) -> Result<&Arc<Content>> {
        let key = key(files, path, format);
        files.counters().once_by_name(&self.by_key, &key, || {
            let content = self.read(files, path, format, self.inherited.get(&key))?;
            files.counters().files_loaded.add_one();
            Ok(content)
        })
    }

    fn read(
        &self,
        files: &Files,
        path: &Path,
        format: Format,
        inherited: Option<&Arc<Content>>,
    ) -> Result<Arc<Content>> {
        let is_wanted = format.is_for_hosts() && self.host.wants_file(path);
        let inherited = inherited.filter(|old| match old.value.as_deref() {
            Some(value) => is_wanted && value.is_ok() && self.host.reuses_file(path),
            None => !is_wanted && old.hash.is_some(),
        });
        let reuse = |hash| {
            let same = inherited.filter(|old| old.hash == Some(hash))?;
            files.counters().files_reused.add_one();
            Some(Arc::clone(same))
        };
        if inherited.is_none() && !is_wanted {
            let (parsed, hash) = files.parsed_as(path, format)?;
            return Ok(Arc::new(Content { parsed, hash, value: None }));
        }
        if let Some(same) = files.sealed_hash(path)?.and_then(reuse) {
            return Ok(same);
        }
        let bytes = files.read(path)?;
        let hash = content_hash(&bytes);
        if let Some(same) = reuse(hash) {
            return Ok(same);
        }
        let parsed = format.parse(&bytes, files.detail);
        let instantiate = || Arc::new(self.host.value_of(path, &bytes).map_err(Box::new));
        let value = (is_wanted && !parsed.is_syntax_error())
            .then(|| self.values.get_or_init(path, instantiate).cloned())
            .transpose()?;
        Ok(Arc::new(Content { parsed, hash: Some(hash), value }))
    }
}
