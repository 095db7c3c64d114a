//! A follower is three threads, so that none of Consul, an opener and a report delays another.
//!
//! 1. The *watcher* holds the blocking query, and leaves each listing in the converger's mailbox.
//! 2. The *converger* alone touches the target. It writes what is served on the board.
//! 3. The *reporter* keeps the session, and copies the board's report to Consul.
//! 4. The board and each mailbox have one lock. None is held while another is taken, nor while
//!    Consul or the user's code is called.

mod board;
mod converger;
mod event;
mod mailbox;
mod reporter;
#[cfg(test)]
mod tests;
mod ties;
mod watcher;

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use self::board::{Board, Listener};
use self::converger::Converger;
pub use self::event::{Duty, Event};
use self::mailbox::Mailbox;
use self::reporter::Reporter;
use super::consul::{Consul, Listing};
use super::serving::{LinkTarget, Releases, TableTarget, Target};
use super::{Error, Fleet, Links, PuppetServer, Row, Wanted, names};
use crate::deploy::{Deployments, IsPublished};

/// Keeps one machine at what was published, on threads of its own, until it is dropped.
///
/// Whatever befalls Consul, it goes on serving what it has. Dropping it waits for an opener that
/// is running, leaves what is served in place, and makes the machine [missing](super::State::Missing).
///
/// It takes only a release that matches its [`Seal`](super::Seal).
#[must_use = "a follower stops when it is dropped"]
pub struct Follower {
    board: Arc<Board>,
    listings: Arc<Mailbox<Listing>>,
    /// The clients that the threads may be waiting on.
    clients: [Consul; 2],
    server: Option<PuppetServer>,
    threads: Vec<JoinHandle<()>>,
}

/// A [`Follower`] that has yet to be told what to keep.
#[must_use]
pub struct FollowerBuilder {
    fleet: Fleet,
    node: String,
    releases: PathBuf,
    listener: Listener,
}

impl Follower {
    /// Starts making a follower that reports as `node`, and finds releases inside `releases`.
    pub fn builder(
        fleet: &Fleet,
        node: impl Into<String>,
        releases: impl Into<PathBuf>,
    ) -> FollowerBuilder {
        let (fleet, node, releases) = (fleet.clone(), node.into(), releases.into());
        FollowerBuilder { fleet, node, releases, listener: Box::new(drop) }
    }

    /// What it serves, judged against the last that it heard from Consul. It asks nobody.
    #[must_use]
    pub fn rows(&self) -> Vec<Row> {
        self.board.rows()
    }

    /// What keeps it from doing `duty`, if anything does.
    #[must_use]
    pub fn trouble(&self, duty: Duty) -> Option<String> {
        self.board.trouble(duty)
    }

    /// Whether it has heard from Consul, has no trouble, and serves all that it heard of.
    #[must_use]
    pub fn is_current(&self) -> bool {
        self.board.is_current()
    }

    fn spawn(&mut self, job: &str, run: impl FnOnce() + Send + 'static) -> Result<(), Error> {
        // Openers and checks get the stack that they would have on a main thread.
        let builder = thread::Builder::new().name(format!("onceload {job}")).stack_size(8 << 20);
        self.threads.push(builder.spawn(run).map_err(Error::Thread)?);
        Ok(())
    }
}

impl FollowerBuilder {
    /// Has `listener` told of what happens, on the follower's threads. The library prints nothing.
    ///
    /// The follower waits for it, so slow work such as a drain belongs on another thread.
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { listener: Box::new(listener), ..self }
    }

    /// Keeps `table` at what is published, and notes what it serves in the file `memory`.
    ///
    /// Before it returns, it opens what that file names, each release on its own. So a restart
    /// needs no Consul. Environments that Consul has no key for are left alone.
    ///
    /// A pin's index is that of its key in Consul. The table's own index only counts changes, and
    /// does not say that the machine is current: [`Follower::is_current`] does.
    ///
    /// # Errors
    ///
    /// If the node's name is not allowed, the releases' directory does not exist, or `memory`
    /// cannot be read or written. Trouble with Consul or with a release is an [`Event`].
    pub fn keep_table<T: Send + Sync + 'static>(
        self,
        table: Arc<Deployments<T>>,
        memory: impl AsRef<Path>,
    ) -> Result<Follower, Error> {
        let releases = self.releases()?;
        let is_published = is_published(self.fleet.clone(), releases.clone());
        let target = TableTarget::new(table, releases, memory.as_ref(), is_published)?;
        let remembered = target.remembered();
        self.start(target, remembered, None)
    }

    /// Keeps a symbolic link for each environment at what is published.
    ///
    /// # Errors
    ///
    /// If the node's name is not allowed, either directory does not exist, the links' cannot be
    /// written, or another follower keeps it. Trouble with Consul or with a release is an [`Event`].
    pub fn keep_links(self, links: Links) -> Result<Follower, Error> {
        let target = LinkTarget::new(links, self.releases()?)?;
        let server = target.server().cloned();
        self.start(target, Vec::new(), server)
    }

    fn releases(&self) -> Result<Releases, Error> {
        names::check_name("a node's name", &self.node).map_err(Error::invalid)?;
        Releases::new(&self.releases)
    }

    fn start(
        self,
        target: impl Target,
        remembered: Vec<Wanted>,
        server: Option<PuppetServer>,
    ) -> Result<Follower, Error> {
        let Self { fleet, node, listener, .. } = self;
        let board = Arc::new(Board::new(node, listener));
        let listings = Arc::new(Mailbox::new());
        let machine = target.memory().machine().to_owned();
        let mut converger = Converger::new(target, board.clone(), listings.clone());
        converger.restore(remembered);

        let watching = fleet.consul.apart(watcher::PATIENCE);
        let reporting = fleet.consul.apart(reporter::PATIENCE);
        let reporter = Reporter::new(reporting.clone(), &fleet.followers(), machine, board.clone());
        // It exists before its threads do, so that failing to start one stops the others.
        let mut follower = Follower {
            board: board.clone(),
            listings: listings.clone(),
            clients: [watching.clone(), reporting],
            server,
            threads: Vec::new(),
        };
        follower.spawn("converger", move || converger.run())?;
        follower.spawn("reporter", move || reporter.run())?;
        let folder = fleet.environments();
        follower.spawn("watcher", move || watcher::run(&watching, &folder, &board, &listings))?;
        Ok(follower)
    }
}

/// Consul itself is asked, since the follower may be busy or not have heard yet.
fn is_published(fleet: Fleet, releases: Releases) -> IsPublished {
    // A request leaves nothing half changed in the client.
    let fleet = AssertUnwindSafe(fleet);
    Arc::new(move |path| {
        let Ok(listing) = fleet.consul.list(&fleet.environments(), None) else { return true };
        let mut wanted = listing.entries.iter().map(Wanted::from_entry);
        wanted.any(|it| it.release().is_some_and(|release| releases.overlaps(release, path)))
    })
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.listings.close();
        self.board.changes.close();
        self.clients.iter().for_each(Consul::hang_up);
        self.server.iter().for_each(PuppetServer::hang_up);
        // A listener may drop the follower, and its thread cannot wait for itself.
        let others = self.threads.drain(..).filter(|it| it.thread().id() != thread::current().id());
        others.for_each(|thread| drop(thread.join()));
    }
}

impl fmt::Debug for Follower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follower").field("node", &self.board.node).finish_non_exhaustive()
    }
}

impl fmt::Debug for FollowerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FollowerBuilder").field("node", &self.node).finish_non_exhaustive()
    }
}
