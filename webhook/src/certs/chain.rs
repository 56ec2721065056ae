//! What the replicas' shared Secret holds, and what it should hold next. Pure.
//!
//! A CA is replaced in three steps, so that at each the API server trusts whatever any replica
//! serves: the new CA joins the bundle; it signs a certificate; the old CA leaves the bundle.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use k8s_openapi::ByteString;

use super::Schedule;
use super::x509::{Certificate, Signer};

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Chain {
    /// Oldest first.
    authorities: Vec<Certificate>,
    /// That of the newest authority.
    authority_key: String,
    pub(super) certificate: Option<Certificate>,
    pub(super) key: String,
}

/// What a change to the chain depends on.
pub(super) struct Occasion<'a> {
    pub(super) host: &'a str,
    pub(super) schedule: Schedule,
    /// In Unix time.
    pub(super) now: u64,
    /// How long the chain has been at its [`Stage`], with its bundle in every registration.
    pub(super) settled_for: Duration,
}

/// How far a rotation has come. Renewing the certificate does not change it.
#[derive(PartialEq, Eq)]
pub(super) struct Stage {
    authorities: Vec<Certificate>,
    issuer: Option<Certificate>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    AddAuthority,
    Issue,
    RetireAuthorities,
}

impl Step {
    pub(super) fn as_done(self) -> &'static str {
        match self {
            Self::AddAuthority => "new CA added",
            Self::Issue => "certificate issued",
            Self::RetireAuthorities => "old CA retired",
        }
    }
}

impl Chain {
    /// What cannot be read counts as missing, and so is replaced.
    pub(super) fn from_data(data: &BTreeMap<String, ByteString>) -> Self {
        let text = |key| data.get(key).map(|value| String::from_utf8_lossy(&value.0));
        let [bundle, authority_key, certificate, key] =
            ["ca.crt", "ca.key", "tls.crt", "tls.key"].map(|key| text(key).unwrap_or_default());
        Self {
            authorities: Certificate::all_in(&bundle).collect(),
            authority_key: authority_key.into(),
            certificate: Certificate::all_in(&certificate).next(),
            key: key.into(),
        }
    }

    pub(super) fn to_data(&self) -> BTreeMap<String, ByteString> {
        let certificate = self.certificate.iter().map(|certificate| certificate.pem.as_str());
        let entries = [
            ("ca.crt", self.bundle()),
            ("ca.key", self.authority_key.clone()),
            ("tls.crt", certificate.collect()),
            ("tls.key", self.key.clone()),
        ];
        entries.map(|(key, text)| (key.into(), ByteString(text.into()))).into()
    }

    /// A Secret that was deleted or emptied starts again from what the replicas still serve. The
    /// CA's key is not brought back, which makes deleting the Secret a safe way to replace the CA.
    pub(super) fn or_carry_on_from(self, previous: &Self) -> Self {
        if !self.authorities.is_empty() {
            return self;
        }
        Self { authority_key: String::new(), ..previous.clone() }
    }

    /// What `caBundle` should hold.
    pub(super) fn bundle(&self) -> String {
        self.authorities.iter().map(|authority| authority.pem.as_str()).collect()
    }

    pub(super) fn stage(&self, now: u64) -> Stage {
        Stage { authorities: self.authorities.clone(), issuer: self.issuer(now).cloned() }
    }

    /// The authority that vouches for the certificate; `None` if that is of no use.
    pub(super) fn issuer(&self, now: u64) -> Option<&Certificate> {
        let certificate = self.certificate.as_ref()?;
        let issuer = self.authorities.iter().find(|issuer| certificate.is_signed_by(issuer))?;
        let has_expired = certificate.has_expired(now) || issuer.has_expired(now);
        (!has_expired && certificate.has_key(&self.key)).then_some(issuer)
    }

    /// Takes the steps that are due, and returns them.
    pub(super) fn advance(&mut self, occasion: &Occasion<'_>) -> Result<Vec<Step>> {
        let &Occasion { host, schedule, now, settled_for } = occasion;
        let mut steps = Vec::new();
        let signer = match Signer::among(&self.authorities, &self.authority_key) {
            Some(signer) if !signer.certificate.is_due(now) => signer,
            _ => {
                steps.push(Step::AddAuthority);
                self.add_authority(now, schedule.ca_lifetime)?
            }
        };
        let has_settled_for = |pause| steps.is_empty() && settled_for >= pause;
        let (must_issue, may_retire) = match self.issuer(now) {
            // Nothing works now, so nothing is gained by waiting.
            None => (true, false),
            Some(issuer) if *issuer == signer.certificate => (
                self.certificate.as_ref().is_some_and(|certificate| certificate.is_due(now)),
                has_settled_for(schedule.overlap()),
            ),
            Some(_) => (has_settled_for(schedule.rotation_pause), false),
        };
        if must_issue {
            steps.push(Step::Issue);
            let (certificate, key) = signer.issue(host, now, schedule.cert_lifetime)?;
            (self.certificate, self.key) = (Some(certificate), key);
        }
        if may_retire && self.authorities.len() > 1 {
            steps.push(Step::RetireAuthorities);
            self.authorities = vec![signer.certificate];
        }
        Ok(steps)
    }

    fn add_authority(&mut self, now: u64, lifetime: Duration) -> Result<Signer> {
        let signer = Signer::generate(now, lifetime)?;
        self.authorities.retain(|authority| !authority.has_expired(now));
        self.authorities.push(signer.certificate.clone());
        self.authority_key = signer.key_pem();
        Ok(signer)
    }
}

#[cfg(test)]
mod tests {
    use super::Step::{AddAuthority, Issue, RetireAuthorities};
    use super::*;

    const START: u64 = 1_800_000_000;
    const PAUSE: u64 = 30;

    /// With certificates of 1,000 s and CAs of 10,000 s, and by way of the Secret's data.
    fn advance(chain: &mut Chain, elapsed: u64, settled_for: u64) -> Vec<Step> {
        let [cert_lifetime, ca_lifetime, rotation_pause, settled_for] =
            [1000, 10_000, PAUSE, settled_for].map(Duration::from_secs);
        let schedule = Schedule { cert_lifetime, ca_lifetime, rotation_pause };
        *chain = Chain::from_data(&chain.to_data());
        let host = "credhook.example.svc";
        chain.advance(&Occasion { host, schedule, now: START + elapsed, settled_for }).unwrap()
    }

    fn started() -> Chain {
        let mut chain = Chain::default();
        assert_eq!(advance(&mut chain, 0, 0), [AddAuthority, Issue]);
        chain
    }

    #[test]
    fn a_certificate_is_renewed_halfway_under_the_same_ca() {
        let mut chain = started();
        let bundle = chain.bundle();
        assert_eq!(advance(&mut chain, 499, 499), []);
        assert_eq!(advance(&mut chain, 500, 500), [Issue]);
        assert_eq!(advance(&mut chain, 501, 501), []);
        assert_eq!(chain.bundle(), bundle);
    }

    #[test]
    fn a_new_ca_signs_only_once_published_and_the_old_one_leaves_last() {
        let mut chain = started();
        assert_eq!(advance(&mut chain, 4900, 4900), [Issue]);
        let old = chain.clone();

        assert_eq!(advance(&mut chain, 5000, 5000), [AddAuthority]);
        assert_eq!(advance(&mut chain, 5500, PAUSE - 1), []);
        assert_eq!(chain.certificate, old.certificate);

        assert_eq!(advance(&mut chain, 5501, PAUSE), [Issue]);
        assert_eq!(advance(&mut chain, 5800, 10 * PAUSE - 1), []);
        assert!(chain.bundle().starts_with(&old.bundle()));

        assert_eq!(advance(&mut chain, 5801, 10 * PAUSE), [RetireAuthorities]);
        assert!(!chain.bundle().contains(&old.bundle()));
        assert!(chain.issuer(START + 5801).is_some());
    }

    #[test]
    fn after_a_long_absence_everything_is_replaced_at_once() {
        let mut chain = started();
        assert_eq!(advance(&mut chain, 20_000, 0), [AddAuthority, Issue]);
        assert_eq!(chain.authorities.len(), 1);
    }

    #[test]
    fn a_deleted_secret_becomes_a_rotation() {
        let old = started();
        let mut chain = Chain::default().or_carry_on_from(&old);
        assert_eq!(advance(&mut chain, 1, 1000), [AddAuthority]);
        assert_eq!(chain.certificate, old.certificate);
    }

    #[test]
    fn each_damaged_entry_is_replaced() {
        let strangers = started().to_data();
        for (key, steps) in [
            ("tls.crt", &[Issue][..]),
            ("tls.key", &[Issue]),
            ("ca.key", &[AddAuthority]),
            ("ca.crt", &[AddAuthority, Issue]),
        ] {
            let half = strangers[key].0[..100].to_vec();
            for damage in [Vec::new(), vec![0xff; 9], half, strangers[key].0.clone()] {
                let mut data = started().to_data();
                data.insert(key.into(), ByteString(damage));
                let mut chain = Chain::from_data(&data);
                assert_eq!(advance(&mut chain, 1, 0), steps, "{key}");
                assert!(chain.issuer(START + 1).is_some(), "{key}");
            }
        }
    }
}
