//! A directory of symbolic links as a follower's target.
//!
//! 1. The links alone say what is served, so a restart finds that with no Consul.
//! 2. What a switch calls for is on disk before its link changes: a mark that it is *unfinished*,
//!    and whether JRuby must restart. So a crash cannot leave a server on old code unnoticed.
//! 3. The mark goes when the server has taken up the switch and the hook has succeeded.
//! 4. An environment whose Ruby clashes is suspended before the link that it clashes with changes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::directory::Directory;
use super::memory::Memory;
use super::plugins::Plugins;
use super::proof::Proof;
use super::releases::{Verified, refusal};
use super::ruby::Ruby;
use super::stamps::Stamps;
use super::tenants::Tenants;
use super::{Links, Problem, Releases, Switch, Target, contain};
use crate::deploy::Displaced;
use crate::fleet::{Error, PuppetServer, Wanted, names};

pub(in crate::fleet) struct LinkTarget {
    links: Links,
    directory: Directory,
    memory: Memory,
    stamps: Stamps,
    /// These two are used only if there is a server.
    proof: Proof,
    tenants: Tenants,
}

/// A release that may be linked.
pub(in crate::fleet) struct Admitted {
    verified: Verified,
    /// Its Ruby, if there is a server to care.
    plugins: Option<Arc<Plugins>>,
}

impl LinkTarget {
    pub(in crate::fleet) fn new(links: Links, releases: Releases) -> Result<Self, Error> {
        names::check_name("the protected environment", &links.protected).map_err(Error::invalid)?;
        let directory = Directory::open(&links.directory, releases)?;
        let mut memory = Memory::open(&directory.memory(), || directory.links())?;
        let mut tenants = Tenants::new(links.protected.clone());
        match &links.server {
            Some(server) => {
                memory.change_ruby(|ruby| ruby.meet(server.url()));
                for (name, _) in directory.links() {
                    let plugins = Plugins::of(&directory.link(&name));
                    memory.change_ruby(|ruby| ruby.deploy(&name, plugins.digest.clone()));
                    tenants.set(&name, Some(Arc::new(plugins)));
                }
            }
            None => memory.forget_ruby(),
        }
        let (stamps, proof) = (Stamps::default(), Proof::new());
        Ok(Self { links, directory, memory, stamps, proof, tenants })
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
            let plugins = Plugins::of(&self.directory.link(name));
            self.memory.change_ruby(|ruby| {
                ruby.deploy(name, plugins.digest.clone());
                ruby.rewritten.insert(name.to_owned());
            });
            self.tenants.set(name, Some(Arc::new(plugins)));
            if self.tenants.is_clashing(name) {
                drop(self.suspend(name));
            }
        }
    }

    fn suspend(&mut self, name: &str) -> Result<(), Problem> {
        self.mark_unfinished(name)?;
        self.memory.change_ruby(|ruby| {
            ruby.retire(name);
            ruby.needs_restart = true;
        });
        self.memory.save().map_err(|error| error.to_string())?;
        self.directory.suspend(name)?;
        self.tenants.set(name, None);
        Ok(())
    }

    /// Suspends the environments that must give way to `ready`, or else says why it cannot be served.
    fn make_room(&mut self, ready: &[(Arc<Wanted>, Option<Admitted>)]) -> Result<(), Problem> {
        let Some(server) = &self.links.server else { return Ok(()) };
        // Other programs may change the global modules, and a protected environment that is not
        // the follower's own. So both are read for each switch.
        self.proof.renew(server, false);
        self.tenants.read_global(self.proof.global_modules(&self.directory));
        let protected = &self.links.protected;
        match self.directory.read(protected) {
            Ok(Some(_)) => {}
            Ok(None) => self.tenants.set(protected, None),
            Err(_) => {
                let plugins = Plugins::of(&self.directory.link(protected));
                self.tenants.set(protected, Some(Arc::new(plugins)));
            }
        }

        let mut changes = BTreeMap::new();
        for (wanted, admitted) in ready {
            changes.insert(wanted.name(), admitted.as_ref().and_then(|it| it.plugins.as_deref()));
        }
        match self.tenants.make_room(&changes) {
            Ok(displaced) => displaced.iter().try_for_each(|name| self.suspend(name)),
            Err(problem) => {
                // A refusal does not keep the server from a release that is linked already.
                for (wanted, _) in ready {
                    if wanted.release().is_some_and(|it| self.is_linked(&wanted.name, it)) {
                        self.note_tampering(&wanted.name);
                    }
                }
                Err(problem)
            }
        }
    }

    fn is_linked(&self, name: &str, release: &str) -> bool {
        self.directory.read(name).is_ok_and(|linked| linked.as_deref() == Some(release))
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
        Ok(Admitted { verified, plugins: self.server().map(|_| Arc::new(Plugins::of(&path))) })
    }

    /// Puts on disk what the switch to `wanted` will call for.
    fn begin(&mut self, wanted: &Wanted, admitted: Option<&Admitted>) -> Result<(), Problem> {
        let name = &wanted.name;
        // Both are looked at again here, since a check can take long.
        let is_linked = self.directory.read(name)?.as_deref() == wanted.release();
        if admitted.is_some_and(|it| !it.verified.stamp.top_is_unchanged()) {
            return Err("the release changed while it was being checked".to_owned());
        }
        let is_new = !is_linked || !self.memory.has(wanted);
        if self.links.server.is_some() {
            self.note_ruby(wanted, admitted, is_new);
        }
        if !is_linked || is_new && !self.memory.is_inherited(wanted) {
            self.mark_unfinished(name)?;
        }
        self.memory.note(wanted, admitted.map(|it| it.verified.content.clone()));
        self.memory.save().map_err(|error| error.to_string())
    }

    /// Notes what the server must do to take up `wanted`. Unless it `is_new`, this is a retry.
    fn note_ruby(&mut self, wanted: &Wanted, admitted: Option<&Admitted>, is_new: bool) {
        let name = &wanted.name;
        let Some((release, Admitted { verified, plugins: Some(plugins) })) =
            wanted.release().zip(admitted)
        else {
            return self.memory.change_ruby(|ruby| ruby.retire(name));
        };
        // After a switch that was never finished, the server may still have any earlier release.
        let is_rewritten = self.memory.is_rewritten(name)
            || is_new && self.directory.is_unfinished(name)
            || is_new && self.memory.had_other(name, release, &verified.content);
        self.memory.change_ruby(|ruby| {
            ruby.deploy(name, plugins.digest.clone());
            ruby.needs_restart |= plugins.needs_new_jruby() && (is_new || is_rewritten);
            if is_rewritten {
                ruby.rewritten.insert(name.clone());
            }
        });
    }

    /// Has the server take up the switch to `wanted`, and show that it has.
    fn tell_server(&mut self, wanted: &Wanted) -> Result<(), Problem> {
        let Some(server) = &self.links.server else { return Ok(()) };
        let name = &wanted.name;
        // A flush before the restart would give compiles the new manifests with the old Ruby.
        if self.memory.needs_restart() {
            server.restart_jruby()?;
            self.memory.change_ruby(Ruby::note_restart);
        } else {
            server.flush(name)?;
        }
        self.proof.ask(server);
        self.proof.confirm(name, wanted.release(), &self.directory)?;
        if self.memory.is_rewritten(name) && wanted.release().is_some() && !self.proof.is_cured() {
            self.memory.change_ruby(|ruby| ruby.needs_restart = true);
            return Err("Puppet Server cannot show that it has read this path again without \
                 onceload's cure in its ruby-load-path, so JRuby must restart"
                .to_owned());
        }
        self.memory.change_ruby(|ruby| ruby.rewritten.retain(|other| other != name));
        Ok(())
    }

    /// Tells the server and calls the hook, if the switch is unfinished.
    fn announce(&mut self, wanted: &Wanted) -> Result<(), Problem> {
        let name = &wanted.name;
        let path = wanted.release().map(|release| self.directory.releases.root.join(release));
        let is_unfinished = self.directory.is_unfinished(name);
        if is_unfinished || self.memory.needs_restart() {
            self.tell_server(wanted)?;
        }
        if let Some(hook) = self.links.hook.as_ref().filter(|_| is_unfinished) {
            let switch = Switch { wanted, path: path.as_deref() };
            contain("the hook", || hook(&switch).map_err(|error| error.to_string()))?;
        }
        self.directory.set_unfinished(name, false)
    }

    fn finish(&mut self, wanted: &Wanted, admitted: Option<Admitted>) -> Result<(), Problem> {
        self.stamps.set(&wanted.name, None);
        self.tenants.set(&wanted.name, admitted.as_ref().and_then(|it| it.plugins.clone()));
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

    fn look_for_changes(&mut self, is_roll_call: bool) {
        self.stamps.remove_changed().iter().for_each(|name| self.note_tampering(name));
        if let Some(server) = &self.links.server {
            self.proof.renew(server, is_roll_call);
        }
    }

    fn doubt(&self, wanted: &Wanted) -> Option<Problem> {
        let release = self.server().and(wanted.release())?;
        self.proof.confirm(&wanted.name, Some(release), &self.directory).err()
    }

    fn note_retired(&mut self, wanted: &Wanted) {
        self.memory.note(wanted, None);
    }

    fn serves(&self, wanted: &Wanted) -> bool {
        let name = &wanted.name;
        let is_obeyed = match wanted.release() {
            Some(release) => {
                // Another environment's Ruby may be standing in for its own until the restart.
                let owes_restart = *name == self.links.protected && self.memory.needs_restart();
                self.memory.has(wanted) && self.stamps.is_intact(name, release) && !owes_restart
            }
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
        if ready.is_empty() {
            return Vec::new();
        }
        // A transaction's links change together or not at all.
        let begun = self
            .make_room(&ready)
            .and_then(|()| ready.iter().try_for_each(|(it, new)| self.begin(it, new.as_ref())));
        if let Err(problem) = begun {
            return vec![Err(problem); ready.len()];
        }
        let relink = |(it, _): &(Arc<Wanted>, _)| self.directory.relink(&it.name, it.release());
        let relinked: Vec<_> = ready.iter().map(relink).collect();
        self.directory.sync();
        let steps = ready.into_iter().zip(relinked);
        steps.map(|((it, new), relinked)| relinked.and_then(|()| self.finish(&it, new))).collect()
    }

    fn settle(&mut self) -> Result<Vec<Displaced>, Error> {
        self.memory.save().map(|()| Vec::new())
    }
}
