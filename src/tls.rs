//! TLS for the broker, Home Assistant and downloads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls_platform_verifier::BuilderVerifierExt;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, InvalidDnsNameError, ServerName};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};
use ureq::tls::{RootCerts, TlsConfig};

/// Why TLS cannot be set up.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("TLS cannot be set up: {0}")]
    Rustls(#[from] rustls::Error),
    #[error("TLS cannot be set up: {0}")]
    Name(#[from] InvalidDnsNameError),
    #[error("the certificate authority in {path}: {1}", path = .0.display())]
    Authority(PathBuf, String),
}

#[expect(deprecated, reason = "the other provider is a large C build, too slow to compile on a Pi")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(ring::default_provider())
}

/// The set-up for HTTPS.
pub fn for_http(roots: RootCerts) -> TlsConfig {
    TlsConfig::builder().unversioned_rustls_crypto_provider(provider()).root_certs(roots).build()
}

/// The set-up for `host`, trusting the authority in `ca_file` or else those of the system.
pub fn client(host: &str, ca_file: Option<&Path>) -> Result<(Arc<ClientConfig>, ServerName<'static>), TlsError> {
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    let builder = match ca_file {
        Some(path) => {
            builder.with_root_certificates(authority(path).map_err(|cause| TlsError::Authority(path.into(), cause))?)
        }
        None => builder.with_platform_verifier()?,
    };
    Ok((Arc::new(builder.with_no_client_auth()), ServerName::try_from(host.to_owned())?))
}

fn authority(path: &Path) -> Result<RootCertStore, String> {
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.map_err(|error| error.to_string())?);
    if roots.is_empty() { Err("it holds no PEM certificate".to_owned()) } else { Ok(roots) }
}
