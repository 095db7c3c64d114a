//! A directory of symbolic links as a follower's target.
//!
//! 1. The links alone say what is served, so a restart finds that with no Consul.
//! 2. What a switch calls for is on disk before its link changes: a mark that it is *unfinished*,
//!    and whether JRuby must restart. So a crash cannot leave a server on old code unnoticed.
//! 3. The mark goes when the server has taken up the switch and the hook has succeeded.

use std::io;
use std::sync::Arc;

use super::directory::Directory;
use super::memory::Memory;
use super::releases::{Verified, refusal};
use super::stamps::Stamps;
use super::{Links, Problem, Releases, Switch, Target, contain, ruby};
use crate::deploy::Displaced;
use crate::fleet::{Error, PuppetServer, Wanted};

pub(in crate::fleet) struct LinkTarget {
    links: Links,
    directory: Directory,
    memory: Memory,
    stamps: Stamps,
}

/// A release that may be linked.
pub(in crate::fleet) struct Admitted {
    verified: Verified,
    /// The digest of its Ruby, if it has any and there is a server to care.
    ruby: Option<String>,
}

impl LinkTarget {
    pub(in crate::fleet) fn new(links: Links, releases: Releases) -> Result<Self, Error> {
        let directory = Directory::open(&links.directory, releases)?;
        let memory = Memory::open(&directory.memory(), || directory.links())?;
        let mut target = Self { links, directory, memory, stamps: Stamps::default() };
        match target.links.server {
            Some(_) => target
                .meet_server()
                .map_err(|why| Error::file(&target.links.directory)(io::Error::other(why)))?,
            None => target.memory.forget_ruby(),
        }
        Ok(target)
    }

    /// Takes the server to have the Ruby of each finished switch. A server that is new to the
    /// follower may have anything else in its cache.
    fn meet_server(&mut self) -> Result<(), Problem> {
        let (directory, is_new) = (&self.directory, !self.memory.has_ruby());
        let mut finished = self.names();
        finished.retain(|name| !directory.is_unfinished(name));
        self.memory.change_ruby(|ruby| {
            finished.iter().for_each(|name| ruby.assume(name, &directory.link(name)));
        });
        finished.iter().filter(|_| is_new).try_for_each(|name| self.mark_unfinished(name))
    }

    pub(in crate::fleet) fn server(&self) -> Option<&PuppetServer> {
        self.links.server.as_ref()
    }

    fn mark_unfinished(&self, name: &str) -> Result<(), Problem> {
        if self.links.server.is_none() && self.links.hook.is_none() {
            return Ok(());
        }
        self.directory.set_unfinished(name, true)
    }

    /// Allows for a server that has read what the link leads to now, which was never verified.
    fn note_tampering(&mut self, name: &str) {
        // If the mark cannot be made, neither can the switch that mends the environment.
        drop(self.mark_unfinished(name));
        if self.links.server.is_some() {
            let digest = ruby::digest(&self.directory.link(name));
            self.memory.change_ruby(|ruby| ruby.deploy(name, digest));
        }
    }

    fn admit(&self, release: &str, wanted: &Wanted) -> Result<Admitted, Problem> {
        let verified = self.directory.releases.verify(release, wanted, &self.memory)?;
        // The path is the one that the link will have, since that is where a server looks.
        let path = self.directory.releases.root.join(release);
        // The content that this key was obeyed with has passed already.
        if self.memory.content(wanted).is_none() {
            contain("the check", || (self.links.check)(&path).map_err(|error| error.to_string()))
                .map_err(|problem| refusal(release, &problem))?;
        }
        Ok(Admitted { verified, ruby: self.server().and_then(|_| ruby::digest(&path)) })
    }

    /// Puts on disk what the switch to `wanted` will call for.
    fn begin(&mut self, wanted: &Wanted, admitted: Option<&Admitted>) -> Result<(), Problem> {
        let name = &wanted.name;
        // Both are looked at again here, since a check can take long.
        let is_linked = self.directory.read(name)?.as_deref() == wanted.release();
        if admitted.is_some_and(|it| !it.verified.stamp.top_is_unchanged()) {
            return Err("the release changed while it was being checked".to_owned());
        }
        if !is_linked || !(self.memory.has(wanted) || self.memory.is_inherited(wanted)) {
            self.mark_unfinished(name)?;
        }
        if self.links.server.is_some() {
            self.memory.change_ruby(|ruby| match admitted {
                Some(admitted) => ruby.deploy(name, admitted.ruby.clone()),
                None => ruby.retire(name),
            });
        }
        self.memory.note(wanted, admitted.map(|it| it.verified.content.clone()));
        self.memory.save().map_err(|error| error.to_string())
    }

    /// Tells the server and calls the hook, if the switch is unfinished.
    fn announce(&mut self, wanted: &Wanted) -> Result<(), Problem> {
        let (name, root) = (&wanted.name, &self.directory.releases.root);
        let path = wanted.release().map(|release| root.join(release));
        let is_unfinished = self.directory.is_unfinished(name);
        let needs_restart = self.memory.needs_restart();
        if let Some(server) = self.links.server.as_ref().filter(|_| is_unfinished || needs_restart)
        {
            // A flush before the restart would give compiles the new manifests with the old Ruby.
            if needs_restart {
                server.restart_jruby()?;
                self.memory.change_ruby(|ruby| ruby.needs_restart = false);
            } else {
                server.flush(name)?;
            }
            server.confirm(name, path.as_deref(), root)?;
        }
        if let Some(hook) = self.links.hook.as_ref().filter(|_| is_unfinished) {
            let switch = Switch { wanted, path: path.as_deref() };
            contain("the hook", || hook(&switch).map_err(|error| error.to_string()))?;
        }
        self.directory.set_unfinished(name, false)
    }

    fn finish(&mut self, wanted: &Wanted, admitted: Option<Admitted>) -> Result<(), Problem> {
        self.stamps.set(&wanted.name, None);
        self.announce(wanted).map_err(|problem| format!("the link is switched, but {problem}"))?;
        let Some((release, Admitted { mut verified, .. })) = wanted.release().zip(admitted) else {
            return Ok(());
        };
        // That can have taken minutes, and the hook itself may touch the release.
        if !verified.stamp.is_unchanged() {
            verified = self.directory.releases.verify(release, wanted, &self.memory)?;
        }
        self.stamps.set(&wanted.name, Some((release, verified.stamp)));
        Ok(())
    }
}

impl Target for LinkTarget {
    /// `None` retires the environment.
    type Ready = Option<Admitted>;

    fn memory(&self) -> &Memory {
        &self.memory
    }

    fn names(&self) -> Vec<String> {
        self.directory.links().into_iter().map(|(name, _)| name).collect()
    }

    fn release(&self, name: &str) -> Option<String> {
        self.directory.read(name).ok().flatten().filter(|_| self.directory.link(name).is_dir())
    }

    fn look_for_changes(&mut self) {
        self.stamps.remove_changed().iter().for_each(|name| self.note_tampering(name));
    }

    fn note_retired(&mut self, wanted: &Wanted) {
        self.memory.note(wanted, None);
    }

    fn serves(&self, wanted: &Wanted) -> bool {
        let name = &wanted.name;
        let is_obeyed = match wanted.release() {
            Some(release) => self.memory.has(wanted) && self.stamps.is_intact(name, release),
            // If someone else removed the link, the server has yet to be told.
            None => self.memory.release(name).is_none(),
        };
        wanted.fault().is_none()
            && is_obeyed
            && self.directory.read(name).is_ok_and(|it| it.as_deref() == wanted.release())
            && !self.directory.is_unfinished(name)
    }

    fn prepare(&mut self, wanted: &Wanted) -> Result<Self::Ready, Problem> {
        let name = &wanted.name;
        let linked = self.directory.read(name)?;
        let admitted = wanted.release().map(|release| self.admit(release, wanted)).transpose();
        let is_damaged = admitted.is_err() && linked.as_deref() == wanted.release();
        if linked.is_some() && (is_damaged || linked.as_deref() != self.memory.release(name)) {
            self.note_tampering(name);
        }
        admitted
    }

    fn switch(&mut self, ready: Vec<(Arc<Wanted>, Self::Ready)>) -> Vec<Result<(), Problem>> {
        let begun: Vec<_> = ready.iter().map(|(it, new)| self.begin(it, new.as_ref())).collect();
        // A transaction's links change together or not at all.
        if let Some(Err(problem)) = begun.into_iter().find(Result::is_err) {
            return vec![Err(problem); ready.len()];
        }
        let relink = |(it, _): &(Arc<Wanted>, _)| self.directory.relink(&it.name, it.release());
        let relinked: Vec<_> = ready.iter().map(relink).collect();
        if !ready.is_empty() {
            self.directory.sync();
        }
        let steps = ready.into_iter().zip(relinked);
        steps.map(|((it, new), relinked)| relinked.and_then(|()| self.finish(&it, new))).collect()
    }

    fn settle(&mut self) -> Result<Vec<Displaced>, Error> {
        self.memory.save().map(|()| Vec::new())
    }
}
