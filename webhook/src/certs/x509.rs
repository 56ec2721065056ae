//! Reads and makes certificates. Times are seconds since the Unix epoch.

use std::time::Duration;

use anyhow::{Context, Result};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use x509_parser::x509::X509Name;

/// A certificate is valid this long before it is made, for API servers whose clocks are behind.
const CLOCK_SKEW: u64 = 300;
const END: &str = "-----END CERTIFICATE-----";

/// A certificate, with what matters about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Certificate {
    pub(super) pem: String,
    subject: String,
    issuer: String,
    public_key: Vec<u8>,
    not_before: u64,
    not_after: u64,
}

impl Certificate {
    /// Those in a PEM text that can be read.
    pub(super) fn all_in(text: &str) -> impl Iterator<Item = Self> {
        text.split_inclusive(END).filter_map(Self::read)
    }

    fn read(text: &str) -> Option<Self> {
        let pem = format!("{}\n", text.trim());
        let (_, block) = x509_parser::pem::parse_x509_pem(pem.as_bytes()).ok()?;
        let parsed = block.parse_x509().ok()?;
        let common_name =
            |name: &X509Name<'_>| Some(name.iter_common_name().next()?.as_str().ok()?.to_owned());
        Some(Self {
            subject: common_name(parsed.subject())?,
            issuer: common_name(parsed.issuer())?,
            public_key: parsed.public_key().subject_public_key.data.to_vec(),
            not_before: parsed.validity().not_before.timestamp().try_into().ok()?,
            not_after: parsed.validity().not_after.timestamp().try_into().ok()?,
            pem,
        })
    }

    pub(super) fn has_expired(&self, now: u64) -> bool {
        now >= self.not_after
    }

    /// Whether half of its life is over, which leaves as long again to mend a failing renewal.
    pub(super) fn is_due(&self, now: u64) -> bool {
        now >= (self.not_before + CLOCK_SKEW).midpoint(self.not_after)
    }

    /// Names suffice, since that of each CA comes from its key.
    pub(super) fn is_signed_by(&self, authority: &Self) -> bool {
        self.issuer == authority.subject
    }

    pub(super) fn has_key(&self, key_pem: &str) -> bool {
        KeyPair::from_pem(key_pem).is_ok_and(|key| key.public_key_raw() == self.public_key)
    }
}

/// A certificate authority that can sign.
pub(super) struct Signer {
    pub(super) certificate: Certificate,
    key: KeyPair,
}

impl Signer {
    pub(super) fn generate(now: u64, lifetime: Duration) -> Result<Self> {
        let key = KeyPair::generate()?;
        let pem = valid(authority_params(&key), now, lifetime).self_signed(&key)?.pem();
        Ok(Self { certificate: Certificate::read(&pem).context("the new CA is unreadable")?, key })
    }

    /// The one of these authorities that this key belongs to.
    pub(super) fn among(authorities: &[Certificate], key_pem: &str) -> Option<Self> {
        let key = KeyPair::from_pem(key_pem).ok()?;
        let name = authority_name(&key);
        let certificate = authorities.iter().find(|authority| authority.subject == name)?;
        Some(Self { certificate: certificate.clone(), key })
    }

    pub(super) fn key_pem(&self) -> String {
        self.key.serialize_pem()
    }

    /// A server's certificate, and its key as PEM.
    pub(super) fn issue(
        &self,
        host: &str,
        now: u64,
        lifetime: Duration,
    ) -> Result<(Certificate, String)> {
        let mut params = valid(CertificateParams::new([host.to_owned()])?, now, lifetime);
        params.distinguished_name.push(DnType::CommonName, "credhook");
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let pem =
            params.signed_by(&key, &Issuer::new(authority_params(&self.key), &self.key))?.pem();
        let certificate = Certificate::read(&pem).context("the new certificate is unreadable")?;
        Ok((certificate, key.serialize_pem()))
    }
}

fn authority_name(key: &KeyPair) -> String {
    let digits = key.public_key_raw().iter().rev().take(8).map(|byte| format!("{byte:02x}"));
    format!("credhook CA {}", digits.collect::<String>())
}

fn authority_params(key: &KeyPair) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, authority_name(key));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    params
}

fn valid(mut params: CertificateParams, now: u64, lifetime: Duration) -> CertificateParams {
    let now = rcgen::date_time_ymd(1970, 1, 1) + Duration::from_secs(now);
    params.not_before = now - Duration::from_secs(CLOCK_SKEW);
    params.not_after = now + lifetime;
    params
}
