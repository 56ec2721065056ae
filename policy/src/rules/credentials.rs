//! A rule under `gcpCredentials`.

use crdlint_manifest::Path;
use serde::Deserialize;

use super::{Fault, Injection, RuleName, Scope, not_empty};
use crate::Selector;
use crate::cluster::{FederationAnnotations, TOKEN_EXPIRATION};
use crate::names::{FileName, ObjectName, ShortName, checked_string, is_label_word, quoted};

/// Gives the containers of matching pods a Google identity.
#[derive(Debug)]
pub(crate) struct CredentialsRule {
    pub(crate) scope: Scope,
    pub(crate) skip_containers: Vec<String>,
    pub(crate) credentials: Credentials,
}

#[derive(Debug)]
pub(crate) enum Credentials {
    /// The same for every pod, and so worked out once.
    Fixed(Injection),
    /// The key that the pod's labels name, which must be in one of these Secrets.
    FromLabels(Vec<String>),
    /// The federated identity that the ServiceAccount's annotations name.
    FromServiceAccount,
}

impl Credentials {
    /// The Secrets that it may mount.
    pub(crate) fn secrets(&self) -> Vec<&str> {
        match self {
            Self::Fixed(injection) => injection.key.iter().map(|key| key.secret.as_str()).collect(),
            Self::FromLabels(secrets) => secrets.iter().map(String::as_str).collect(),
            Self::FromServiceAccount => Vec::new(),
        }
    }
}

/// A keyless identity, by workload identity federation.
pub(crate) struct Federation {
    pub(super) provider: Provider,
    pub(super) email: Option<Email>,
    pub(super) audience: Option<Audience>,
    pub(super) token_seconds: Option<u32>,
}

/// Google's tokens last an hour, and the token that they are exchanged for should too.
const SHORTEST_TOKEN_SECONDS: u32 = 3600;

impl Federation {
    /// Reads a ServiceAccount's annotations; the pod's own token lifetime comes first.
    pub(crate) fn from_annotations(
        annotations: &FederationAnnotations,
        pod_token_expiration: Option<&str>,
    ) -> Result<Self, String> {
        let provider = annotations.provider.clone();
        let provider =
            provider.ok_or("`cloud.google.com/workload-identity-provider` is missing")?;
        let expiration = pod_token_expiration.or(annotations.token_expiration.as_deref());
        let seconds = |text: &str| match text.parse::<u32>() {
            Ok(seconds) => Ok(seconds.max(SHORTEST_TOKEN_SECONDS)),
            Err(_) => Err(format!("`{TOKEN_EXPIRATION}` is {}, not seconds", quoted(text))),
        };
        Ok(Self {
            provider: provider.try_into()?,
            email: annotations.email.clone().map(Email::try_from).transpose()?,
            audience: annotations.audience.clone().map(Audience::try_from).transpose()?,
            token_seconds: expiration.map(seconds).transpose()?,
        })
    }
}

checked_string!(
    Provider,
    is_provider,
    "of the form projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER"
);
checked_string!(
    /// Any of Google's account domains will do, but nothing that could bend the URL it goes in.
    Email,
    |email| email.split_once('@').is_some_and(|(id, domain)| is_label_word(id)
        && crate::names::is_subdomain(domain)
        && domain.ends_with(".gserviceaccount.com")),
    "a Google service account, such as NAME@PROJECT.iam.gserviceaccount.com"
);
checked_string!(Audience, |audience| (1..=1024).contains(&audience.len()), "an audience");

fn is_provider(provider: &str) -> bool {
    let segments: Vec<_> = provider.split('/').collect();
    segments.iter().all(|segment| is_label_word(segment))
        && matches!(
            segments[..],
            ["projects", _, "locations", _, "workloadIdentityPools", _, "providers", _]
        )
}

#[derive(Deserialize)]
#[serde(expecting = "a gcpCredentials rule", deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct CredentialsEntry {
    name: Option<RuleName>,
    key: Option<KeyEntry>,
    federation: Option<FederationEntry>,
    #[serde(default)]
    skip_containers: Vec<ShortName>,
    #[serde(default)]
    namespace_selector: Selector,
    #[serde(default)]
    pod_selector: Selector,
    service_accounts: Option<Vec<ObjectName>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a map such as {secret: NAME}", deny_unknown_fields, rename_all = "camelCase")]
struct KeyEntry {
    secret: Option<ObjectName>,
    file: Option<FileName>,
    from_labels: Option<Vec<ObjectName>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a map with a provider", deny_unknown_fields, rename_all = "camelCase")]
struct FederationEntry {
    provider: Option<Provider>,
    service_account: Option<Email>,
    audience: Option<Audience>,
    token_expiration: Option<u32>,
    #[serde(default)]
    from_service_account: bool,
}

impl CredentialsEntry {
    pub(crate) fn check(self, index: usize) -> Result<CredentialsRule, Fault> {
        let name = self.name.map_or_else(|| format!("gcpCredentials-{index}"), |name| name.0);
        let credentials = match (self.key, self.federation) {
            (Some(key), None) => key.check().map_err(|fault| fault.below(&["key"].into())),
            (None, Some(federation)) => {
                federation.check().map_err(|fault| fault.below(&["federation"].into()))
            }
            _ => Err(Fault::at(Path::root(), "a rule takes exactly one of `key` and `federation`")),
        }?;
        Ok(CredentialsRule {
            scope: Scope::new(
                name,
                self.namespace_selector,
                self.pod_selector,
                self.service_accounts,
            )?,
            skip_containers: self.skip_containers.into_iter().map(|name| name.0).collect(),
            credentials,
        })
    }
}

impl KeyEntry {
    fn check(self) -> Result<Credentials, Fault> {
        match self {
            Self { secret: Some(secret), file, from_labels: None } => {
                Ok(Credentials::Fixed(Injection::pipelines_key(&secret.0, file)))
            }
            Self { secret: None, file: None, from_labels: secrets @ Some(_) } => {
                let secrets = not_empty(secrets, "fromLabels")?;
                Ok(Credentials::FromLabels(secrets.into_iter().map(|name| name.0).collect()))
            }
            _ => Err(Fault::at(Path::root(), "`key` takes either `secret`, or `fromLabels` alone")),
        }
    }
}

impl FederationEntry {
    fn check(self) -> Result<Credentials, Fault> {
        let Self { provider, service_account: email, audience, token_expiration, .. } = self;
        if token_expiration.is_some_and(|seconds| seconds < SHORTEST_TOKEN_SECONDS) {
            let cause = format!("a token must last at least {SHORTEST_TOKEN_SECONDS} seconds");
            return Err(Fault::at(["tokenExpiration"], cause));
        }
        let has_details = email.is_some() || audience.is_some() || token_expiration.is_some();
        match (provider, self.from_service_account) {
            (Some(provider), false) => {
                let identity =
                    Federation { provider, email, audience, token_seconds: token_expiration };
                Ok(Credentials::Fixed(Injection::federation(identity)))
            }
            (None, true) if !has_details => Ok(Credentials::FromServiceAccount),
            _ => Err(Fault::at(
                Path::root(),
                "`federation` takes either `provider`, or `fromServiceAccount: true` alone",
            )),
        }
    }
}
