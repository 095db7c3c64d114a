//! The file in which a follower notes the keys that it has obeyed.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::ruby::Ruby;
use crate::deploy::replace_file;
use crate::fleet::wanted::{self, Change, Code, Order};
use crate::fleet::{Error, Wanted, names, stored};

/// How many of an environment's earlier deploys are known again by their ids.
const HISTORY: usize = 50;

pub(in crate::fleet) struct Memory {
    path: PathBuf,
    contents: Contents,
    is_saved: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Contents {
    /// It is random, and tells apart two machines that have one name.
    #[serde(default)]
    machine: String,
    environments: BTreeMap<String, Obeyed>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    retired: BTreeMap<String, Obeyed>,
    /// It is kept only while the follower has a Puppet Server.
    #[serde(skip_serializing_if = "Option::is_none")]
    ruby: Option<Ruby>,
}

/// The key that an environment last obeyed.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Obeyed {
    #[serde(skip_serializing_if = "Option::is_none")]
    deploy: Option<Code>,
    /// It is 0 for a link that the follower found at its first start.
    index: u64,
    change: String,
    /// When the key was published, or else when it was obeyed.
    time: Option<u64>,
    /// The ids of the keys before it, the latest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<Content>,
}

/// What a release held when it was taken.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::fleet) struct Content {
    pub digest: String,
    /// The seal's digest of which files are executable. An earlier follower did not note it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executables: Option<String>,
    /// Only a release that was served before followers required a seal can lack one.
    pub is_sealed: bool,
}

impl Content {
    pub(super) fn differs_from(&self, other: &Self) -> bool {
        let executables = self.executables.as_ref().zip(other.executables.as_ref());
        self.digest != other.digest || executables.is_some_and(|(one, other)| one != other)
    }
}

impl Obeyed {
    fn is_of(&self, wanted: &Wanted) -> bool {
        (self.index, &self.change, self.deploy.as_ref())
            == (wanted.index, &wanted.change.id, wanted.code())
    }
}

impl Contents {
    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let contents: Self = stored::read(bytes).map_err(|why| format!("it {why}"))?;
        for (name, obeyed) in &contents.environments {
            names::check_environment(name)?;
            let code = obeyed.deploy.as_ref().ok_or(format!("it has no release for {name}"))?;
            Code::new(code.release.as_ref(), &code.code_id)?;
        }
        Ok(contents)
    }
}

impl Memory {
    /// `served` gives each environment and its release, and is asked only if there is no file yet.
    /// The file is then written, so that a wrong path fails at the start.
    pub(super) fn open(
        path: &Path,
        served: impl FnOnce() -> Vec<(String, String)>,
    ) -> Result<Self, Error> {
        let found = |(name, release)| {
            let deploy = Some(Code { release, code_id: String::new() });
            (name, Obeyed { deploy, time: Some(wanted::now()), ..Obeyed::default() })
        };
        let contents = match fs::read(path) {
            Ok(bytes) => Contents::parse(&bytes)
                .map_err(|why| io::Error::new(io::ErrorKind::InvalidData, why)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let environments = served().into_iter().map(found).collect();
                Ok(Contents { environments, ..Contents::default() })
            }
            Err(error) => Err(error),
        };
        let mut contents = contents.map_err(Error::file(path))?;
        let is_saved = !contents.machine.is_empty();
        if !is_saved {
            contents.machine = wanted::random_id();
        }
        let path = path::absolute(path).map_err(Error::file(path))?;
        let mut memory = Self { path, contents, is_saved };
        memory.save()?;
        Ok(memory)
    }

    pub(in crate::fleet) fn machine(&self) -> &str {
        &self.contents.machine
    }

    pub(super) fn all(&self) -> Vec<Wanted> {
        let wanted = |(name, it): (&String, &Obeyed)| {
            let change = Change { id: it.change.clone(), time: it.time, with: Vec::new() };
            let order = Order::Serve(it.deploy.clone()?);
            Some(Wanted { name: name.clone(), index: it.index, order, change })
        };
        self.contents.environments.iter().filter_map(wanted).collect()
    }

    fn get(&self, name: &str) -> Option<&Obeyed> {
        self.contents.environments.get(name).or(self.contents.retired.get(name))
    }

    pub(super) fn knows(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(super) fn release(&self, name: &str) -> Option<&str> {
        Some(&self.get(name)?.deploy.as_ref()?.release)
    }

    /// Whether `wanted` is the key that its environment last obeyed.
    pub(in crate::fleet) fn has(&self, wanted: &Wanted) -> bool {
        self.get(&wanted.name).is_some_and(|it| it.is_of(wanted))
    }

    /// What the release held when `wanted` was obeyed.
    pub(in crate::fleet) fn content(&self, wanted: &Wanted) -> Option<&Content> {
        self.get(&wanted.name).filter(|it| it.is_of(wanted))?.content.as_ref()
    }

    /// Whether the path of `release` held something other than `content` when `name` last had it.
    pub(super) fn had_other(&self, name: &str, release: &str, content: &Content) -> bool {
        let had = self.get(name).and_then(|it| it.content.as_ref());
        self.release(name).is_some_and(|last| Path::new(last).starts_with(release))
            && had.is_none_or(|had| had.differs_from(content))
    }

    /// Whether the machine was serving `wanted` before its follower required a seal.
    pub(super) fn is_inherited(&self, wanted: &Wanted) -> bool {
        self.get(&wanted.name).is_some_and(|it| match &it.content {
            Some(content) => it.is_of(wanted) && !content.is_sealed,
            None if it.index > 0 => it.is_of(wanted),
            None => self.release(&wanted.name) == wanted.release() && wanted.change.time <= it.time,
        })
    }

    /// Whether `wanted` was published before the key that its environment last obeyed.
    ///
    /// An imported key has a new index, but a known id. A restored snapshot has lower indexes, but
    /// so has a new Consul, and only the time tells those two apart. The time alone never decides,
    /// since publishers' clocks differ.
    pub(in crate::fleet) fn is_outdated(&self, wanted: &Wanted) -> bool {
        let Change { id, time, .. } = &wanted.change;
        let is_older = |it: &Obeyed| {
            let is_same_change = !id.is_empty() && *id == it.change;
            let is_before = wanted.index < it.index && *time <= it.time;
            !is_same_change && (is_before || it.earlier.contains(id))
        };
        wanted.fault().is_none() && self.get(&wanted.name).is_some_and(is_older)
    }

    pub(in crate::fleet) fn note(&mut self, wanted: &Wanted, content: Option<Content>) {
        if self.has(wanted) && self.content(wanted) == content.as_ref() {
            return;
        }
        let (name, Change { id, time, .. }) = (&wanted.name, &wanted.change);
        let Contents { environments, retired, .. } = &mut self.contents;
        let old = environments.remove(name).or(retired.remove(name)).unwrap_or_default();
        let earlier = [old.change].into_iter().chain(old.earlier);
        let new = Obeyed {
            deploy: wanted.code().cloned(),
            index: wanted.index,
            change: id.clone(),
            time: Some(time.unwrap_or_else(wanted::now)),
            earlier: earlier.filter(|it| !it.is_empty() && it != id).take(HISTORY).collect(),
            content,
        };
        if new.deploy.is_some() { environments } else { retired }.insert(name.clone(), new);
        self.is_saved = false;
    }

    pub(super) fn is_rewritten(&self, name: &str) -> bool {
        self.contents.ruby.as_ref().is_some_and(|ruby| ruby.rewritten.contains(name))
    }

    pub(super) fn needs_restart(&self) -> bool {
        self.contents.ruby.as_ref().is_some_and(|ruby| ruby.needs_restart)
    }

    pub(super) fn change_ruby(&mut self, change: impl FnOnce(&mut Ruby)) {
        let before = self.contents.ruby.clone();
        change(self.contents.ruby.get_or_insert_default());
        self.is_saved &= self.contents.ruby == before;
    }

    pub(super) fn forget_ruby(&mut self) {
        self.is_saved &= self.contents.ruby.take().is_none();
    }

    pub(super) fn save(&mut self) -> Result<(), Error> {
        if !self.is_saved || !self.path.exists() {
            let bytes = stored::write(&self.contents);
            replace_file(&self.path, |file| file.write_all(&bytes))
                .map_err(Error::file(&self.path))?;
            self.is_saved = true;
        }
        Ok(())
    }
}
