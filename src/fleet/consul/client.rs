//! One request and its answer. The token is added here, and kept out of every error.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use ureq::Agent;
use ureq::http::{Method, Request, StatusCode};

use super::Settings;
use crate::fleet::Error;

/// Longer than the 7 seconds for which Consul holds a request while it elects a leader.
const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_ANSWER: u64 = 1 << 30;
const LONGEST_QUOTE: usize = 200;

/// Clones share their connections.
#[derive(Clone)]
pub(in crate::fleet) struct Consul {
    pub(super) settings: Arc<Settings>,
    agent: Agent,
    patience: Duration,
}

pub(super) struct Answer {
    pub status: StatusCode,
    /// The header `X-Consul-Index`.
    pub index: Option<u64>,
    /// Whether Consul says that it has left out what the token may not read.
    pub is_filtered: bool,
    /// Whether Consul says that it denies whatever no rule allows. An older one says nothing.
    pub denies_by_default: bool,
    pub body: Vec<u8>,
}

impl Consul {
    pub(in crate::fleet) fn new(settings: Settings) -> Self {
        Self::connect(Arc::new(settings), PATIENCE)
    }

    /// A client with connections of its own, whose requests may take `patience`.
    pub(in crate::fleet) fn apart(&self, patience: Duration) -> Self {
        Self::connect(self.settings.clone(), patience)
    }

    fn connect(settings: Arc<Settings>, patience: Duration) -> Self {
        // A redirect or a proxy would show the token to a host that nobody named.
        let config = Agent::config_builder()
            .max_redirects(0)
            .proxy(None)
            .http_status_as_error(false)
            .timeout_resolve(Some(PATIENCE))
            .timeout_connect(Some(PATIENCE))
            .timeout_global(Some(patience))
            .user_agent(concat!("onceload/", env!("CARGO_PKG_VERSION")))
            .tls_config(settings.tls.clone())
            .build();
        Self { agent: settings.route.agent(config), settings, patience }
    }

    /// Fails the requests of this client and its clones, both those under way and later ones.
    pub(in crate::fleet) fn hang_up(&self) {
        self.agent.clone().shutdown();
    }

    /// Returns an answer whose status is 200 or `also`.
    pub(super) fn send(
        &self,
        path: &str,
        body: Option<&[u8]>,
        also: StatusCode,
    ) -> Result<Answer, Error> {
        let Settings { base, namespace, partition, .. } = &*self.settings;
        let mut url = format!("{base}/{path}");
        for (parameter, value) in [("ns", namespace), ("partition", partition)] {
            if let Some(value) = value {
                url += &format!("{}{parameter}={value}", if url.contains('?') { '&' } else { '?' });
            }
        }
        let mut request = Request::builder()
            .method(if body.is_some() { Method::PUT } else { Method::GET })
            .uri(url);
        if let Some(token) = self.settings.token()? {
            request = request.header("X-Consul-Token", token);
        }
        if let Some(login) = &self.settings.login {
            request = request.header("Authorization", format!("Basic {login}"));
        }
        let exchange = || {
            let mut response = match body {
                Some(body) => self.agent.run(request.body(body)?),
                None => self.agent.run(request.body(())?),
            }?;
            let index = response.headers().get("X-Consul-Index");
            let index = index.and_then(|index| index.to_str().ok()?.parse().ok());
            let says = |name, word| response.headers().get(name).is_some_and(|it| it == word);
            let is_filtered = says("X-Consul-Results-Filtered-By-ACLs", "true");
            let denies_by_default = says("X-Consul-Default-ACL-Policy", "deny");
            let body = response.body_mut().with_config().limit(LONGEST_ANSWER).read_to_vec()?;
            Ok(Answer { status: response.status(), index, is_filtered, denies_by_default, body })
        };
        let answer = exchange().map_err(|error| self.unreachable(&error))?;
        let text = || String::from_utf8_lossy(&answer.body);
        match answer.status {
            status if status == StatusCode::OK || status == also => Ok(answer),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(self.denied(&text())),
            status => Err(Error::Unexpected {
                address: self.settings.address.clone(),
                reason: self.quote(&format!("{status}: {}", text())),
                is_busy: matches!(
                    status,
                    StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE
                ),
            }),
        }
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, answer: &Answer) -> Result<T, Error> {
        serde_json::from_slice(&answer.body)
            .map_err(|error| self.unexpected(&format!("it is not what Consul sends: {error}")))
    }

    fn unreachable(&self, error: &ureq::Error) -> Error {
        let reason = match error {
            ureq::Error::Timeout(_) => {
                format!("no answer within {} seconds", self.patience.as_secs())
            }
            ureq::Error::Io(error) => error.to_string(),
            error => error.to_string(),
        };
        Error::Unreachable { address: self.settings.address.clone(), reason: self.quote(&reason) }
    }

    pub(in crate::fleet) fn denied(&self, reason: &str) -> Error {
        Error::Denied { address: self.settings.address.clone(), reason: self.quote(reason) }
    }

    pub(in crate::fleet) fn unexpected(&self, reason: &str) -> Error {
        let (address, reason) = (self.settings.address.clone(), self.quote(reason));
        Error::Unexpected { address, reason, is_busy: false }
    }

    /// The start of a server's words, on one line and without the secrets, which a proxy may echo.
    fn quote(&self, text: &str) -> String {
        let secrets = self.settings.token().ok().flatten().into_iter();
        let secrets = secrets.chain(self.settings.login.clone());
        let text = secrets.fold(text.to_owned(), |text, secret| text.replace(&secret, "[secret]"));
        let words: Vec<_> = text.split_whitespace().take(LONGEST_QUOTE).collect();
        words.join(" ").chars().take(LONGEST_QUOTE).collect()
    }
}

impl fmt::Debug for Consul {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consul").field("address", &self.settings.address).finish_non_exhaustive()
    }
}
