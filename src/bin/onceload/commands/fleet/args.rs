//! The command line of `onceload fleet`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, ValueHint};

const AFTER_HELP: &str = "\
Consul is found through CONSUL_HTTP_ADDR, CONSUL_HTTP_TOKEN and its other variables.

Examples:
  onceload fleet follow --releases /srv/releases --environments /etc/puppet/code/environments
  onceload fleet seal build
  onceload fleet deploy production 91cc --wait 300 --followers 12

Exit status: 1 if a comparison fails, a deploy is not served in time or the fleet is not current;
2 for a wrong call, or if Consul cannot be reached; otherwise 0.";

#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct Fleet {
    #[command(subcommand)]
    pub action: Action,
    /// The folder of Consul's keys that holds this fleet
    #[arg(long, global = true, default_value = "onceload")]
    pub prefix: String,
}

#[derive(Subcommand)]
pub enum Action {
    /// Mark a finished release as whole, which followers require, and print its digest
    Seal {
        /// The release's directory
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        directory: PathBuf,
    },
    /// Publish that an environment is to serve a release, and print the index of that
    Deploy {
        #[command(flatten)]
        change: Change,
        /// The release's directory, relative to each follower's --releases
        release: String,
        /// A label for the release, such as its commit [default: RELEASE]
        #[arg(long, value_name = "ID")]
        code_id: Option<String>,
    },
    /// Publish that an environment is to serve nothing, and print the index of that
    Retire(Change),
    /// Print NAME RELEASE INDEX CODE_ID for each environment that is deployed
    List,
    /// Keep each link ENVIRONMENTS/NAME at RELEASES/RELEASE, until stopped
    Follow(Follow),
    /// Print NODE NAME RELEASE STATE for each follower and environment
    Status(Status),
    /// Take a machine that is gone for good out of the status
    Forget {
        /// Its name in the status
        node: String,
    },
}

#[derive(Args)]
pub struct Change {
    /// The environment
    pub name: String,
    /// Publish only if NAME was last deployed at index N; 0 means that it must not exist
    #[arg(long, value_name = "N")]
    pub if_index: Option<u64>,
    /// Then wait up to this long for every follower to obey, and fail if one does not
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub wait: Option<Duration>,
    /// Require at least N followers to obey, since one that has never reported is not waited for
    #[arg(long, value_name = "N", default_value_t = 1, requires = "wait")]
    pub followers: usize,
}

#[derive(Args)]
pub struct Follow {
    /// The directory that holds the releases
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub releases: PathBuf,
    /// The directory for the links: Puppet's environmentpath
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub environments: PathBuf,
    /// This machine's name in the status [default: its host name]
    #[arg(long, value_name = "NAME")]
    pub node: Option<String>,
    /// Refuse a release that fails `onceload check`
    #[arg(long)]
    pub check: bool,
    /// Have the Puppet Server at this URL take up each switch, and show that it has
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    pub puppetserver: Option<String>,
    /// The authority that signed its certificate, such as $ssldir/certs/ca.pem [default: the system's]
    #[arg(long, value_name = "FILE", requires = "puppetserver", value_hint = ValueHint::FilePath)]
    pub puppetserver_cacert: Option<PathBuf>,
    /// The certificate to show to it
    #[arg(long, value_name = "FILE", requires_all = ["puppetserver", "puppetserver_key"], value_hint = ValueHint::FilePath)]
    pub puppetserver_cert: Option<PathBuf>,
    /// That certificate's private key
    #[arg(long, value_name = "FILE", requires = "puppetserver_cert", value_hint = ValueHint::FilePath)]
    pub puppetserver_key: Option<PathBuf>,
    /// The environment whose Ruby wins when that of another clashes with it [default: production]
    #[arg(long, value_name = "NAME", requires = "puppetserver")]
    pub protect: Option<String>,
    /// Run this shell command after each switch, with ONCELOAD_ENVIRONMENT and ONCELOAD_RELEASE set
    #[arg(long, value_name = "COMMAND", value_hint = ValueHint::CommandString)]
    pub exec: Option<OsString>,
    /// Kill the command after this long, and try it again later
    #[arg(long, value_name = "SECONDS", default_value = "30", requires = "exec", value_parser = seconds)]
    pub exec_timeout: Duration,
}

#[derive(Args)]
pub struct Status {
    /// Wait up to this long for the fleet to be current
    #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds)]
    pub wait: Duration,
    /// Require at least N followers, since one that has never reported is not in the status
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub followers: usize,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("expected a number of seconds, such as 60")
}
