//! TLS for the broker, Home Assistant and downloads.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls_platform_verifier::BuilderVerifierExt;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, InvalidDnsNameError, ServerName};
use tokio_rustls::rustls::{self, CertificateError, ClientConfig, RootCertStore};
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

/// Why a server's certificate is refused, and the cure.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("its certificate is X.509 version 1, with no subject alternative name. {ADD_NAME}")]
    Version1,
    #[error("its certificate has no subject alternative name, and the common name does not count. {ADD_NAME}")]
    NoName,
    #[error("its {0}. Connect by a name that it has, or issue it again with this one as a subject alternative name")]
    OtherName(CertificateError),
    #[error(
        "its certificate is that of an authority (CA:TRUE). Sign one for the server with it, \
         or make it again with `-addext basicConstraints=CA:FALSE`"
    )]
    IsAuthority,
    #[error("its certificate is from an unknown authority. Name that one's PEM file in `mqtt.ca_file` or --ca-file")]
    UnknownAuthority,
    #[error("its certificate has expired or is not valid yet. Check this machine's clock, or renew the certificate")]
    OutOfDate,
}

const ADD_NAME: &str = "Sign it again, adding to `openssl x509 -req`: \
                        -extfile <(echo subjectAltName=DNS:its.name,IP:its.address)";

/// If a handshake failed on the server's certificate, replaces rustls's error code with the cause and the remedy.
pub fn explain(error: io::Error) -> io::Error {
    let Some(rustls::Error::InvalidCertificate(fault)) = error.get_ref().and_then(|inner| inner.downcast_ref()) else {
        return error;
    };
    let refusal = match fault {
        CertificateError::NotValidForNameContext { presented, .. } if presented.is_empty() => Refusal::NoName,
        CertificateError::NotValidForNameContext { .. } => Refusal::OtherName(fault.clone()),
        CertificateError::UnknownIssuer => Refusal::UnknownAuthority,
        CertificateError::ExpiredContext { .. } | CertificateError::NotValidYetContext { .. } => Refusal::OutOfDate,
        CertificateError::Other(other) => match other.0.downcast_ref() {
            Some(webpki::Error::UnsupportedCertVersion) => Refusal::Version1,
            Some(webpki::Error::CaUsedAsEndEntity) => Refusal::IsAuthority,
            _ => return error,
        },
        _ => return error,
    };
    io::Error::new(error.kind(), refusal)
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
