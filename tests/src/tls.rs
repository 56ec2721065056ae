//! Throw-away certificates, and an HTTP client that trusts them.

use std::net::TcpStream;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::support::PATIENCE;

/// A certificate authority.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A server's certificate and key, as PEM.
pub struct Identity {
    /// The certificate.
    pub certificate: String,
    /// Its private key.
    pub key: String,
}

impl Authority {
    /// Makes a new one.
    pub fn generate() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "test authority");
        let key = KeyPair::generate().expect("a key");
        Self(CertifiedIssuer::self_signed(params, key).expect("a CA certificate"))
    }

    /// Its own certificate, as PEM.
    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// Signs a new identity for a server on loopback.
    pub fn issue(&self) -> Identity {
        self.issue_for(&["127.0.0.1", "localhost"])
    }

    /// The same, with a certificate that has expired.
    pub fn issue_expired(&self) -> Identity {
        self.sign(&["127.0.0.1"], |params| params.not_after = rcgen::date_time_ymd(2001, 1, 1))
    }

    pub(crate) fn issue_for(&self, hosts: &[&str]) -> Identity {
        self.sign(hosts, |_| ())
    }

    fn sign(&self, hosts: &[&str], adjust: impl FnOnce(&mut CertificateParams)) -> Identity {
        let names: Vec<_> = hosts.iter().map(|&host| host.to_owned()).collect();
        let key = KeyPair::generate().expect("a key");
        let mut params = CertificateParams::new(names).expect("host names");
        adjust(&mut params);
        let certificate = params.signed_by(&key, &self.0).expect("a server certificate");
        Identity { certificate: certificate.pem(), key: key.serialize_pem() }
    }
}

/// An HTTP client that trusts only this authority, uses no proxy, and takes any status as an
/// answer.
pub fn http_agent(authority_pem: &str) -> ureq::Agent {
    let root = Certificate::from_pem(authority_pem.as_bytes()).expect("a PEM certificate");
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider())
        .root_certs(RootCerts::new_with_certs(&[root]))
        .build();
    ureq::Agent::config_builder()
        .tls_config(tls)
        .proxy(None)
        .http_status_as_error(false)
        .timeout_global(Some(PATIENCE))
        .build()
        .into()
}

/// A bare TLS connection, for what an HTTP client would not send.
pub type TlsStream = rustls::StreamOwned<rustls::ClientConnection, TcpStream>;

/// Connects to a server on loopback.
pub fn tls_stream(address: &str, authority_pem: &str) -> TlsStream {
    connect(address, "localhost", authority_pem).expect("the server listens")
}

/// The certificate that a server shows, if one of these authorities vouches for it as `host`.
pub fn served_certificate(
    address: &str,
    host: &str,
    bundle: &str,
) -> Option<CertificateDer<'static>> {
    let TlsStream { mut conn, mut sock } = connect(address, host, bundle).ok()?;
    conn.complete_io(&mut sock).ok()?;
    conn.peer_certificates()?.first().cloned()
}

fn connect(address: &str, host: &str, bundle: &str) -> std::io::Result<TlsStream> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten());
    let config = rustls::ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    let name = host.to_owned().try_into().expect("a server name");
    let session = rustls::ClientConnection::new(config.into(), name).expect("a TLS session");
    let socket = TcpStream::connect(address)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    Ok(rustls::StreamOwned::new(session, socket))
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, which loopback does not need")]
pub(crate) fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
