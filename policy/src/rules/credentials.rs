//! A rule under `gcpCredentials`.

use crdlint_manifest::Path;
use serde::Deserialize;

use super::federation::{Audience, Email, Federation, Provider, SHORTEST_TOKEN_SECONDS};
use super::{Injection, RuleName, Scope, not_empty};
use crate::Selector;
use crate::fault::Fault;
use crate::mode::Mode;
use crate::names::{FileName, ObjectName, ShortName};

/// Gives the containers of matching pods a Google identity.
#[derive(Debug, Clone)]
pub(crate) struct CredentialsRule {
    pub(crate) scope: Scope,
    pub(crate) skip_containers: Vec<String>,
    pub(crate) credentials: Credentials,
}

#[derive(Debug, Clone)]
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

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a gcpCredentials rule", deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct CredentialsEntry {
    name: Option<RuleName>,
    #[serde(default)]
    mode: Mode,
    key: Option<KeyEntry>,
    federation: Option<FederationEntry>,
    #[serde(default)]
    skip_containers: Vec<ShortName>,
    #[serde(default)]
    namespace_selector: Selector,
    #[serde(default)]
    pod_selector: Selector,
    #[cfg_attr(test, schemars(extend("type" = "array")))]
    service_accounts: Option<Vec<ObjectName>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a map such as {secret: NAME}", deny_unknown_fields, rename_all = "camelCase")]
struct KeyEntry {
    secret: Option<ObjectName>,
    file: Option<FileName>,
    from_labels: Option<Vec<ObjectName>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    pub(crate) fn check(self, index: usize, mode: Mode) -> Result<CredentialsRule, Fault> {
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
                self.mode.within(mode),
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
