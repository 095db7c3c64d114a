//! Moves a long-running program to new code, so that no job sees half of a deploy.
//!
//! A [`Deployments`] table says which [`Release`] each environment serves. A job [pins] one release
//! and keeps it for as long as it likes. Whoever displaces a release [drains] it before deleting it.
//!
//! ```
//! use std::{fs, time::Duration};
//! use onceload::deploy::{Command, Deployments, Release};
//!
//! # let root = tempfile::tempdir()?;
//! # let (old, new) = (root.path().join("3f2a"), root.path().join("91cc"));
//! # for (directory, text) in [(&old, "old"), (&new, "new")] {
//! #     fs::create_dir(directory)?;
//! #     fs::write(directory.join("motd"), text)?;
//! # }
//! let table = Deployments::new(|release: &Release| fs::read_to_string(release.path().join("motd")));
//! table.apply(1, Command::deploy("production", &old, "3f2a"))?;
//! let pinned = table.pin("production").unwrap();
//!
//! let applied = table.apply(2, Command::deploy("production", &new, "91cc"))?;
//! assert_eq!(*table.pin("production").unwrap(), "new");
//! assert_eq!(*pinned, "old");
//!
//! drop(pinned);
//! for displaced in applied.displaced() {
//!     displaced.drain_then(Duration::from_secs(60), |path| fs::remove_dir_all(path))??;
//! }
//! # assert!(!old.exists());
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! ```
//!
//! [pins]: Deployments::pin
//! [drains]: Displaced::drain

mod command;
mod deadline;
mod error;
mod file;
mod format;
mod ledger;
mod opener;
mod outcome;
mod path_bytes;
mod release;
mod snapshot;
mod table;
mod turn;

pub use command::Command;
pub use error::{DrainError, Error, SnapshotError};
pub use opener::OpenError;
pub use outcome::{Applied, Displaced, Restored, Warning};
pub use release::{Pinned, Release};
pub use snapshot::Snapshot;
pub use table::Deployments;
#[cfg(feature = "consul")]
pub(crate) use {command::Step, error::conflict, file::replace_file, outcome::IsPublished};
