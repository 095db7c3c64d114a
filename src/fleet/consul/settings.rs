//! Consul's own variables. No error quotes a value, since a secret may be in the wrong one.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use ureq::http::uri::Authority;
use ureq::tls::TlsConfig;

use super::route::Route;
use crate::fleet::Error;
use crate::fleet::tls::{self, Named};

const ADDRESS: &str = "CONSUL_HTTP_ADDR";
const CERTIFICATE: &str = "CONSUL_CLIENT_CERT";
const KEY: &str = "CONSUL_CLIENT_KEY";
const SERVER_NAME: &str = "CONSUL_TLS_SERVER_NAME";
const TOKEN: &str = "CONSUL_HTTP_TOKEN";
const TOKEN_FILE: &str = "CONSUL_HTTP_TOKEN_FILE";

pub(in crate::fleet) struct Settings {
    /// Where Consul is, as messages show it.
    pub(super) address: String,
    /// What each request's URL starts with.
    pub(super) base: String,
    pub(super) route: Route,
    pub(super) tls: TlsConfig,
    /// The user and password, encoded for HTTP's basic authentication.
    pub(super) login: Option<String>,
    pub(super) namespace: Option<String>,
    pub(super) partition: Option<String>,
    token: Option<String>,
    token_file: Option<PathBuf>,
}

struct Variables(HashMap<OsString, OsString>);

impl Variables {
    /// An empty variable counts as unset, as it does for Consul.
    fn path(&self, name: &str) -> Option<&Path> {
        self.0.get(std::ffi::OsStr::new(name)).filter(|value| !value.is_empty()).map(Path::new)
    }

    fn text(&self, name: &'static str) -> Result<Option<&str>, Error> {
        let Some(value) = self.path(name) else { return Ok(None) };
        let text = value.to_str().ok_or_else(|| Error::setting(name, "it is not UTF-8"))?.trim();
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    fn flag(&self, name: &'static str) -> Result<Option<bool>, Error> {
        match self.text(name)?.map(str::to_ascii_lowercase).as_deref() {
            None => Ok(None),
            Some("1" | "t" | "true") => Ok(Some(true)),
            Some("0" | "f" | "false") => Ok(Some(false)),
            Some(_) => Err(Error::setting(name, "it must be `true` or `false`")),
        }
    }

    /// The name of a namespace or partition, which goes into URLs as it stands.
    fn scope(&self, name: &'static str) -> Result<Option<String>, Error> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        match self.text(name)? {
            Some(text) if !text.chars().all(is_allowed) => {
                Err(Error::setting(name, "it may have only ASCII letters, digits, `-` and `_`"))
            }
            text => Ok(text.map(str::to_owned)),
        }
    }

    fn tls(&self) -> Result<TlsConfig, Error> {
        let named = |name| self.path(name).map(|path| Named(name, path));
        let unpaired = |name, other| Error::setting(name, format_args!("{other} is not set"));
        let identity = match (named(CERTIFICATE), named(KEY)) {
            (Some(_), None) => return Err(unpaired(CERTIFICATE, KEY)),
            (None, Some(_)) => return Err(unpaired(KEY, CERTIFICATE)),
            (certificate, key) => certificate.zip(key),
        };
        let roots = named("CONSUL_CACERT").map(tls::certificates);
        let roots = roots.or_else(|| named("CONSUL_CAPATH").map(tls::certificates_in));
        let verifies = self.flag("CONSUL_HTTP_SSL_VERIFY")? != Some(false);
        tls::config(roots.transpose()?, identity, verifies)
    }
}

impl Settings {
    pub(in crate::fleet) fn new(variables: HashMap<OsString, OsString>) -> Result<Self, Error> {
        let variables = Variables(variables);
        let given = variables.text(ADDRESS)?.unwrap_or("127.0.0.1:8500");
        let (scheme, place) = given.split_once("://").unwrap_or(("http", given));
        let scheme = scheme.to_ascii_lowercase();
        let is_tls = scheme == "https" || variables.flag("CONSUL_HTTP_SSL")? == Some(true);
        let protocol = if is_tls { "https" } else { "http" };
        let server_name = variables.text(SERVER_NAME)?.filter(|_| is_tls);
        let server_name = server_name.map(|name| authority(SERVER_NAME, name)).transpose()?;

        let (address, host, path, route) = match scheme.as_str() {
            "http" | "https" => {
                let (host, path) = place.split_at(place.find('/').unwrap_or(place.len()));
                let (host, path) = (authority(ADDRESS, host)?, path.trim_end_matches('/'));
                if path.contains(['?', '#', '@']) {
                    return Err(Error::setting(ADDRESS, "it must have no query, fragment or user"));
                }
                let route =
                    Route::tcp(&host, is_tls).ok_or_else(|| Error::setting(ADDRESS, "bad port"))?;
                (format!("{protocol}://{host}{path}"), host, path, route)
            }
            #[cfg(unix)]
            "unix" => {
                let host = Authority::from_static("localhost");
                (given.to_owned(), host, "", Route::Socket(place.into()))
            }
            _ => {
                return Err(Error::setting(
                    ADDRESS,
                    "its scheme must be `http`, `https` or `unix`",
                ));
            }
        };
        // As for Consul, a user alone has an empty password.
        let login = variables.text("CONSUL_HTTP_AUTH")?.map(|login| {
            BASE64_STANDARD.encode([login, if login.contains(':') { "" } else { ":" }].concat())
        });
        let settings = Self {
            address,
            // The URL names the host that the certificate must have. The route says where it is.
            base: format!("{protocol}://{}{path}/v1", server_name.unwrap_or(host)),
            route,
            tls: if is_tls { variables.tls()? } else { TlsConfig::default() },
            login,
            namespace: variables.scope("CONSUL_NAMESPACE")?,
            partition: variables.scope("CONSUL_PARTITION")?,
            token: variables.text(TOKEN)?.map(|token| checked(TOKEN, token)).transpose()?,
            token_file: variables.path(TOKEN_FILE).map(Path::to_owned),
        };
        settings.token()?;
        Ok(settings)
    }

    /// The file is read for each request, so that a token can be replaced under a running follower.
    pub(super) fn token(&self) -> Result<Option<String>, Error> {
        let Some(file) = &self.token_file else { return Ok(self.token.clone()) };
        let text = fs::read_to_string(file).map_err(|error| Error::setting(TOKEN_FILE, error))?;
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Ok(self.token.clone()),
            token => checked(TOKEN_FILE, token).map(Some),
        }
    }
}

fn authority(variable: &'static str, text: &str) -> Result<Authority, Error> {
    if text.contains('@') {
        return Err(Error::setting(variable, "a user and password belong in CONSUL_HTTP_AUTH"));
    }
    let parsed = text.parse().ok().filter(|it: &Authority| !it.host().is_empty());
    parsed.ok_or_else(|| Error::setting(variable, "it must name a host, as `127.0.0.1:8500` does"))
}

fn checked(variable: &'static str, token: &str) -> Result<String, Error> {
    if token.bytes().all(|byte| byte.is_ascii_graphic()) {
        Ok(token.to_owned())
    } else {
        Err(Error::setting(variable, "a token must be one word of ASCII"))
    }
}
