//! A fleet's keys in Consul, and the ways to read them.

use std::ffi::OsString;

use super::consul::{Block, Consul, Listing, Operation, Outcome, Settings};
use super::{Error, Wanted, names, publish, status};
use crate::deploy::Command;

/// The keys under one prefix of one Consul. Making one contacts nobody, and cloning one is cheap.
#[derive(Clone, Debug)]
pub struct Fleet {
    pub(super) consul: Consul,
    prefix: String,
}

impl Fleet {
    /// Finds Consul as its own program does, through `CONSUL_HTTP_ADDR`, `CONSUL_HTTP_TOKEN` and
    /// the other variables that `docs/fleet.md` lists. Keys lie under `onceload`.
    ///
    /// # Errors
    ///
    /// [`Error::Setting`] if a variable, or a file that it names, cannot be used.
    pub fn from_env() -> Result<Self, Error> {
        Self::from_variables(std::env::vars_os())
    }

    /// Like [`from_env`](Self::from_env), with these variables in place of the process's.
    ///
    /// ```
    /// let fleet = onceload::fleet::Fleet::from_variables([("CONSUL_HTTP_ADDR", "127.0.0.1:8500")])?;
    /// # Ok::<_, onceload::fleet::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Setting`] if a variable, or a file that it names, cannot be used.
    pub fn from_variables(
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self, Error> {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        let consul = Consul::new(Settings::new(variables.collect())?);
        Ok(Self { consul, prefix: "onceload".to_owned() })
    }

    /// Keeps the keys under `prefix`, such as `puppet/eu`. Each prefix is a fleet of its own.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] unless each part between slashes could be an environment's name.
    pub fn with_prefix(self, prefix: &str) -> Result<Self, Error> {
        let prefix = prefix.trim_matches('/');
        let check = |part| names::check_name("a part of the prefix", part);
        prefix.split('/').try_for_each(check).map_err(Error::invalid)?;
        Ok(Self { prefix: prefix.to_owned(), ..self })
    }

    /// Publishes `command`, whole or not at all, and returns its index.
    ///
    /// A deploy's path is relative to each follower's directory of releases. Consul makes the
    /// comparisons: that of a deploy or retirement with [`Wanted::index`], and that of a
    /// transaction with [`index`](Self::index). A transaction may name up to 63 environments.
    ///
    /// # Errors
    ///
    /// After [`Error::Invalid`], [`Error::Conflict`] or [`Error::Denied`] nothing was published.
    /// After any other, [`wanted`](Self::wanted) tells. A write is sent again only if Consul answers
    /// 429 or 503 and does not have it, and then for up to 16 seconds.
    pub fn publish(&self, command: Command) -> Result<u64, Error> {
        publish::publish(self, command)
    }

    /// The index of the last command that was published, or 0.
    ///
    /// # Errors
    ///
    /// If Consul cannot be read.
    pub fn index(&self) -> Result<u64, Error> {
        Ok(self.consul.get(&self.last_key())?.map_or(0, |entry| entry.index))
    }

    /// What was last published for each environment, retired ones included, in order of name.
    ///
    /// # Errors
    ///
    /// If Consul cannot be read. [`Error::Denied`] if the token may not read the whole folder, or
    /// Consul says that it has left keys out.
    pub fn wanted(&self) -> Result<Vec<Wanted>, Error> {
        self.consul.check_readable(&self.environments())?;
        let listing = self.list_all(&self.environments(), None)?;
        Ok(listing.entries.iter().map(Wanted::from_entry).collect())
    }

    /// Takes a machine that is gone for good out of the status, and returns whether it was in it.
    ///
    /// If several machines have the name, those that are missing are forgotten. A follower that is
    /// running reports again within seconds.
    ///
    /// # Errors
    ///
    /// If Consul cannot be read, or the token may not write the reports.
    pub fn forget(&self, node: &str) -> Result<bool, Error> {
        self.consul.check_readable(&self.followers())?;
        let mut reports = self.consul.list(&self.followers(), None)?.entries;
        reports.retain(|report| status::node_of(report) == node);
        if reports.iter().any(|report| report.session.is_none()) {
            reports.retain(|report| report.session.is_none());
        }
        for report in &reports {
            let delete = Operation::delete(self.followers() + &report.name);
            if let Outcome::RolledBack { reason, .. } = self.consul.transact(&[delete])? {
                return Err(self.consul.unexpected(&reason));
            }
        }
        Ok(!reports.is_empty())
    }

    /// Lists `folder` for a caller who would be misled by a part of it.
    pub(super) fn list_all(&self, folder: &str, block: Option<Block>) -> Result<Listing, Error> {
        match self.consul.list(folder, block)? {
            Listing { is_filtered: true, .. } => {
                Err(self.consul.denied(&format!("its ACLs hide some of the keys in {folder}")))
            }
            listing => Ok(listing),
        }
    }

    /// The folder that followers watch.
    pub(super) fn environments(&self) -> String {
        format!("{}/environments/", self.prefix)
    }

    /// The folder of their reports, which lies apart so that writing one wakes no follower.
    pub(super) fn followers(&self) -> String {
        format!("{}/followers/", self.prefix)
    }

    /// The key that every command writes, whose index is therefore the fleet's.
    pub(super) fn last_key(&self) -> String {
        format!("{}/last", self.prefix)
    }
}
