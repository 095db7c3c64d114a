//! Whom to trust, and which certificate to show.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::Error;

type Certificates = Vec<CertificateDer<'static>>;

/// A path, with what an error calls it.
#[derive(Clone, Copy)]
pub(super) struct Named<'a>(pub &'static str, pub &'a Path);

/// With no `roots` it trusts the system's. `identity` is a certificate and its key.
pub(super) fn config(
    roots: Option<Certificates>,
    identity: Option<(Named<'_>, Named<'_>)>,
    verifies: bool,
) -> Result<TlsConfig, Error> {
    #[allow(deprecated, reason = "the other provider is a large C library, and slow to build")]
    let provider = Arc::new(ring::default_provider());
    let client = identity.map(|(certificate, key)| client(certificate, key, &provider));
    let roots = roots.unwrap_or_else(|| load_native_certs().certs);
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .root_certs(RootCerts::new_with_certs(&convert(&roots)))
        .client_cert(client.transpose()?)
        .disable_verification(!verifies)
        .build())
}

fn client(
    certificate: Named<'_>,
    Named(name, key): Named<'_>,
    provider: &CryptoProvider,
) -> Result<ClientCert, Error> {
    let chain = certificates(certificate)?;
    let pem = fs::read(key).map_err(|error| Error::setting(name, error))?;
    // The parsers' own errors may quote a line of the key.
    let no_key = || Error::setting(name, "the file has no unencrypted PEM private key");
    let der = PrivateKeyDer::from_pem_slice(&pem).map_err(|_| no_key())?;
    // The HTTP client panics on a pair that rustls refuses, so rustls is asked first.
    CertifiedKey::from_der(chain.clone(), der, provider).map_err(|error| {
        Error::setting(name, format_args!("it does not go with {}: {error}", certificate.0))
    })?;
    let key = PrivateKey::from_pem(&pem).map_err(|_| no_key())?;
    Ok(ClientCert::new_with_certs(&convert(&chain), key))
}

pub(super) fn certificates(Named(name, file): Named<'_>) -> Result<Certificates, Error> {
    let pem = fs::read(file).map_err(|error| Error::setting(name, error))?;
    let found = CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>().ok();
    found
        .filter(|found| !found.is_empty())
        .ok_or_else(|| Error::setting(name, "the file has no PEM certificate"))
}

pub(super) fn certificates_in(Named(name, directory): Named<'_>) -> Result<Certificates, Error> {
    match load_certs_from_paths(None, Some(directory)).certs {
        found if found.is_empty() => Err(Error::setting(name, "no PEM certificate is there")),
        found => Ok(found),
    }
}

fn convert(certificates: &[CertificateDer<'_>]) -> Vec<Certificate<'static>> {
    certificates.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
}
