//! Keeps many machines on the same code, through Consul.
//!
//! A pipeline [publishes](Fleet::publish) what each environment is to serve. On each machine a
//! [`Follower`] keeps a [`Deployments`](crate::deploy::Deployments) table, or a directory of
//! [`Links`], at what was published, and reports what it really serves.
//!
//! ```no_run
//! use std::{fs, sync::Arc, time::Duration};
//! use onceload::deploy::{Command, Deployments, Release};
//! use onceload::fleet::{Fleet, Follower, Seal};
//!
//! let fleet = Fleet::from_env()?;
//!
//! // On each machine:
//! let table = Arc::new(Deployments::new(|it: &Release| fs::read(it.path().join("motd"))));
//! let follower = Follower::builder(&fleet, "compiler1", "/srv/releases")
//!     .on_event(|event| eprintln!("{event}"))
//!     .keep_table(table.clone(), "/var/lib/compiler/served.json")?;
//!
//! // In the pipeline, which copies the sealed build to /srv/releases/91cc on each machine:
//! Seal::write("build")?;
//! let index = fleet.publish(Command::deploy("production", "91cc", "91cc"))?;
//! assert!(fleet.wait_for("production", index, Duration::from_secs(60))?.is_current());
//! # Ok::<_, onceload::fleet::Error>(())
//! ```

mod backoff;
mod consul;
mod error;
mod follower;
mod handle;
mod names;
mod publish;
mod puppet_server;
mod report;
mod seal;
mod serving;
mod status;
mod stored;
mod tls;
mod waiting;
mod wanted;

pub use error::Error;
pub use follower::{Duty, Event, Follower, FollowerBuilder};
pub use handle::Fleet;
pub use puppet_server::PuppetServer;
pub use seal::Seal;
pub use serving::{Links, Switch};
pub use status::{Row, State, Status};
pub use wanted::Wanted;
