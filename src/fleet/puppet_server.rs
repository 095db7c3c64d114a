//! The requests that make a Puppet Server take up a switch, and show that it has.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use ureq::Agent;
use ureq::http::{Method, Request, StatusCode, Uri};
use ureq::tls::TlsConfig;

use super::Error;
use super::tls::{self, Named};

pub(super) const PATIENCE: Duration = Duration::from_secs(60);
/// The server waits for running compiles, by default for up to 20 minutes, and then starts JRuby.
const RESTART_PATIENCE: Duration = Duration::from_secs(25 * 60);
const LONGEST_QUOTE: usize = 120;

/// A Puppet Server that serves a follower's [`Links`](super::Links). Making one contacts nobody.
#[derive(Clone)]
pub struct PuppetServer {
    url: String,
    agent: Agent,
}

/// The server's list of what it has loaded.
#[derive(Deserialize)]
pub(super) struct Environments {
    pub environments: HashMap<String, Listed>,
    /// The cure adds this.
    #[serde(default)]
    pub onceload: bool,
}

#[derive(Deserialize)]
pub(super) struct Listed {
    pub settings: Settings,
}

#[derive(Deserialize)]
pub(super) struct Settings {
    pub modulepath: Vec<PathBuf>,
    pub manifest: PathBuf,
    pub config_version: Option<String>,
}

impl Settings {
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.modulepath.iter().chain([&self.manifest])
    }
}

/// A request that did not succeed.
pub(super) struct Failure {
    pub message: String,
    /// Whether the server may only have had too much to do.
    pub is_busy: bool,
}

impl PuppetServer {
    /// The server at `url`, such as `https://compiler1.example.com:8140`.
    ///
    /// For `https`, `authority` is a PEM file of the authorities to trust in place of the system's,
    /// and `identity` has the PEM files of the certificate to show and of its key.
    ///
    /// # Errors
    ///
    /// [`Error::Setting`] if the URL or one of the files cannot be used.
    pub fn new(
        url: &str,
        authority: Option<&Path>,
        identity: Option<(&Path, &Path)>,
    ) -> Result<Self, Error> {
        let uri = url.parse::<Uri>().ok().filter(|_| !url.contains(['?', '#', '@']));
        let tls = match uri.as_ref().and_then(Uri::scheme_str) {
            Some("http") => TlsConfig::default(),
            Some("https") => {
                let authority = authority.map(|file| Named("Puppet's authority", file));
                let identity = identity.map(|(certificate, key)| {
                    (Named("the certificate for Puppet", certificate), Named("its key", key))
                });
                tls::config(authority.map(tls::certificates).transpose()?, identity, true)?
            }
            _ => {
                let reason = "it must look like `https://compiler1.example.com:8140`";
                return Err(Error::setting("Puppet Server's URL", reason));
            }
        };
        // Requests are rare, and a server that has restarted would fail one on an old connection.
        let config = Agent::config_builder()
            .max_redirects(0)
            .proxy(None)
            .max_idle_connections(0)
            .http_status_as_error(false)
            .timeout_connect(Some(Duration::from_secs(10)))
            .tls_config(tls);
        Ok(Self { url: url.trim_end_matches('/').to_owned(), agent: config.build().new_agent() })
    }

    pub(super) fn url(&self) -> &str {
        &self.url
    }

    /// Fails the requests of this client and its clones, both those under way and later ones.
    pub(super) fn hang_up(&self) {
        self.agent.clone().shutdown();
    }

    /// Has the server read the environment again for its next compile.
    pub(super) fn flush(&self, name: &str) -> Result<(), String> {
        let path = format!("puppet-admin-api/v1/environment-cache?environment={name}");
        self.delete(&path, PATIENCE)
    }

    /// Returns when no compile can get the old JRuby. That flushes every environment too.
    pub(super) fn restart_jruby(&self) -> Result<(), String> {
        self.delete("puppet-admin-api/v1/jruby-pool", RESTART_PATIENCE)
    }

    /// Asking also loads each environment. So the next switch shows in no compile until it is flushed.
    pub(super) fn environments(&self, patience: Duration) -> Result<Environments, Failure> {
        let body = self.request(Method::GET, "puppet/v3/environments", patience)?;
        serde_json::from_slice(&body).map_err(|error| Failure {
            message: format!("{} gave no list of Puppet Server's environments: {error}", self.url),
            is_busy: false,
        })
    }

    /// The answer needs no JRuby, so it comes however many compiles are waiting.
    pub(super) fn is_running(&self, patience: Duration) -> bool {
        self.request(Method::GET, "status/v1/simple", patience).is_ok()
    }

    fn delete(&self, path: &str, patience: Duration) -> Result<(), String> {
        self.request(Method::DELETE, path, patience).map(drop).map_err(|failure| failure.message)
    }

    fn request(&self, method: Method, path: &str, patience: Duration) -> Result<Vec<u8>, Failure> {
        let answer = self.send(method.clone(), path, patience);
        let is_busy = matches!(
            answer,
            Ok((StatusCode::SERVICE_UNAVAILABLE, _)) | Err(ureq::Error::Timeout(_))
        );
        let why = match answer {
            Ok((status, body)) if status.is_success() => return Ok(body),
            Ok((StatusCode::FORBIDDEN, _)) => "its auth.conf does not allow that".to_owned(),
            _ if is_busy => "it is too busy to answer, or is not running".to_owned(),
            Ok((status, body)) => {
                let text = format!("{status} {}", String::from_utf8_lossy(&body));
                text.lines().next().unwrap_or_default().chars().take(LONGEST_QUOTE).collect()
            }
            Err(error) => error.to_string(),
        };
        let (url, why) = (&self.url, why.trim_end());
        Err(Failure {
            message: format!("Puppet Server failed {method} {url}/{path}: {why}"),
            is_busy,
        })
    }

    fn send(
        &self,
        method: Method,
        path: &str,
        patience: Duration,
    ) -> Result<(StatusCode, Vec<u8>), ureq::Error> {
        let request = Request::builder().method(method).uri(format!("{}/{path}", self.url));
        let request =
            self.agent.configure_request(request.header("Accept", "application/json").body(())?);
        let mut response = self.agent.run(request.timeout_global(Some(patience)).build())?;
        Ok((response.status(), response.body_mut().read_to_vec()?))
    }
}

impl fmt::Debug for PuppetServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PuppetServer").field("url", &self.url).finish_non_exhaustive()
    }
}
