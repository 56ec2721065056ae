//! The certificate that is served, which its source may swap at any time.

mod from_files;

use std::sync::{Arc, PoisonError, RwLock};

use anyhow::{Context, Result, anyhow, ensure};
use k8s_openapi::jiff::Timestamp;
use prometheus_client::metrics::gauge::Gauge;
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

pub(crate) use from_files::follow_files;

use crate::metrics::Metrics;

/// A handle on the served certificate. New connections get the latest; open ones are not disturbed.
#[derive(Debug, Clone)]
pub(crate) struct ServingCertificate {
    current: Arc<RwLock<Option<Arc<CertifiedKey>>>>,
    expiry: Gauge,
}

impl ServingCertificate {
    /// Until [`set`](Self::set), handshakes fail and credhook is not ready.
    pub(crate) fn new(metrics: &Metrics) -> Self {
        Self { current: Arc::default(), expiry: metrics.certificate_expiry.clone() }
    }

    /// Serves this pair from now on. If it is incomplete, has expired or does not match, the old one
    /// stays.
    pub(crate) fn set(&self, chain_pem: &[u8], key_pem: &[u8]) -> Result<()> {
        // The PEM errors are left out, since they can quote the key.
        let chain = CertificateDer::pem_slice_iter(chain_pem).collect::<Result<Vec<_>, _>>();
        let chain = chain.map_err(|_| anyhow!("the certificate is not complete PEM"))?;
        let key = PrivateKeyDer::from_pem_slice(key_pem);
        let key = key.map_err(|_| anyhow!("there is no complete PEM private key"))?;
        let expires = expiry(chain.first().context("there is no PEM certificate")?)?;
        ensure!(expires > Timestamp::now().as_second(), "the certificate has expired");
        let pair = CertifiedKey::from_der(chain, key, &provider());
        let pair = pair.context("the key cannot be used with the certificate")?;
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(pair));
        self.expiry.set(expires);
        tracing::info!(expires, "certificate loaded");
        Ok(())
    }

    pub(crate) fn is_set(&self) -> bool {
        self.current().is_some()
    }

    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor> {
        let mut config = ServerConfig::builder_with_provider(Arc::new(provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(self.clone()));
        // Through a Service the API server speaks nothing else.
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }

    fn current(&self) -> Option<Arc<CertifiedKey>> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl ResolvesServerCert for ServingCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.current()
    }
}

fn expiry(certificate: &CertificateDer<'_>) -> Result<i64> {
    let parsed = x509_parser::parse_x509_certificate(certificate);
    Ok(parsed.context("the certificate is not X.509")?.1.validity().not_after.timestamp())
}

/// The HTTP client inside our libraries panics without a provider, or without a CA.
pub(crate) fn prepare_to_call(whom: &str) -> Result<()> {
    let _ = provider().install_default();
    ensure!(
        !rustls_native_certs::load_native_certs().certs.is_empty(),
        "there is no CA certificate to trust {whom} by; set SSL_CERT_FILE"
    );
    Ok(())
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds anywhere")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
