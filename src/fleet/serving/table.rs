//! A [`Deployments`] table as a follower's target.

use std::collections::HashMap;
use std::mem;
use std::path::Path;
use std::sync::Arc;

use super::memory::Memory;
use super::releases::Verified;
use super::stamps::Stamps;
use super::{Problem, Releases, Target, contain};
use crate::deploy::{Deployments, Displaced, IsPublished, Pinned, Release};
use crate::fleet::{Error, Wanted};

pub(in crate::fleet) struct TableTarget<T> {
    table: Arc<Deployments<T>>,
    releases: Releases,
    memory: Memory,
    stamps: Stamps,
    /// What the follower put in the table, to tell it from what anyone else did.
    installed: HashMap<String, Release>,
    /// These are kept back until the file no longer names them.
    displaced: Vec<Displaced>,
    /// What their drains ask.
    is_published: IsPublished,
}

impl<T> TableTarget<T> {
    pub(in crate::fleet) fn new(
        table: Arc<Deployments<T>>,
        releases: Releases,
        memory: &Path,
        is_published: IsPublished,
    ) -> Result<Self, Error> {
        let (memory, stamps) = (Memory::open(memory, Vec::new)?, Stamps::default());
        Ok(Self {
            table,
            releases,
            memory,
            stamps,
            installed: HashMap::new(),
            displaced: Vec::new(),
            is_published,
        })
    }

    pub(in crate::fleet) fn remembered(&self) -> Vec<Wanted> {
        self.memory.all()
    }
}

impl<T: Send + Sync + 'static> Target for TableTarget<T> {
    /// `None` retires the environment.
    type Ready = Option<(Pinned<T>, Verified)>;

    fn memory(&self) -> &Memory {
        &self.memory
    }

    fn names(&self) -> Vec<String> {
        self.installed.keys().cloned().collect()
    }

    fn release(&self, name: &str) -> Option<String> {
        let snapshot = self.table.snapshot();
        let served = snapshot.get(name)?;
        let noted = self.memory.release(name).filter(|_| self.installed.get(name) == Some(served));
        Some(noted.map_or_else(|| served.path().display().to_string(), str::to_owned))
    }

    fn look_for_changes(&mut self, _: bool) {
        self.stamps.remove_changed();
    }

    fn note_retired(&mut self, wanted: &Wanted) {
        self.memory.note(wanted, None);
    }

    fn serves(&self, wanted: &Wanted) -> bool {
        let installed = self.installed.get(&wanted.name);
        let is_intact =
            |release| self.memory.has(wanted) && self.stamps.is_intact(&wanted.name, release);
        wanted.fault().is_none()
            && wanted.release().is_none_or(is_intact)
            && installed.is_some() == wanted.code().is_some()
            && installed == self.table.snapshot().get(&wanted.name)
    }

    fn prepare(&mut self, wanted: &Wanted) -> Result<Self::Ready, Problem> {
        let Some(code) = wanted.code() else { return Ok(None) };
        let verified = self.releases.verify(&code.release, wanted, &self.memory)?;
        let release =
            Release::new(&wanted.name, &verified.path, &code.code_id, wanted.index.max(1));
        let open = || self.table.open(release).map_err(|it| it.to_string());
        Ok(Some((contain("the opener", open)?, verified)))
    }

    fn switch(&mut self, ready: Vec<(Arc<Wanted>, Self::Ready)>) -> Vec<Result<(), Problem>> {
        if ready.is_empty() {
            return Vec::new();
        }
        let (mut wanted, mut opened, mut new) = (Vec::new(), Vec::new(), Vec::new());
        for (it, ready) in ready {
            let (pinned, verified) = ready.unzip();
            wanted.push(it);
            new.push(pinned.as_ref().map(|it| it.release().clone()).zip(verified));
            opened.extend(pinned);
        }
        let names: Vec<_> = wanted.iter().map(|it| it.name.as_str()).collect();
        let outcome = contain("dropping the old release", || {
            self.table.install(&names, opened).map_err(|error| error.to_string())
        });
        match outcome {
            Ok(displaced) => self.displaced.extend(displaced),
            Err(problem) => return vec![Err(problem); wanted.len()],
        }
        let replaces_any = names.iter().any(|name| self.memory.knows(name));
        for (wanted, new) in wanted.iter().zip(new) {
            let (release, verified) = new.unzip();
            let (content, stamp) = verified.map(|it| (it.content, it.stamp)).unzip();
            self.memory.note(wanted, content);
            self.stamps.set(&wanted.name, wanted.release().zip(stamp));
            match release {
                Some(release) => self.installed.insert(wanted.name.clone(), release),
                None => self.installed.remove(&wanted.name),
            };
        }
        if replaces_any {
            // Once the switch is reported, a crash must not undo it. `settle` tells of a failure.
            drop(self.memory.save());
        }
        vec![Ok(()); wanted.len()]
    }

    fn settle(&mut self) -> Result<Vec<Displaced>, Error> {
        self.memory.save()?;
        self.displaced.iter_mut().for_each(|it| it.is_published = Some(self.is_published.clone()));
        Ok(mem::take(&mut self.displaced))
    }
}
