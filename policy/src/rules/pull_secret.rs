//! A rule under `pullSecrets`.

use crdlint_manifest::Path;
use serde::Deserialize;

use super::federation::Email;
use super::{RuleName, Scope, not_empty};
use crate::fault::Fault;
use crate::mode::Mode;
use crate::names::{ObjectName, ShortName};
use crate::{Image, ImagePattern, Selector};

/// Gives matching pods a pull secret.
#[derive(Debug)]
pub struct PullSecretRule {
    pub(crate) scope: Scope,
    secret: String,
    images: Vec<ImagePattern>,
    supply: Option<Supply>,
}

/// Where credhook gets a pull secret that it keeps in each selected namespace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// Built from the key in the Secret of this name, in the same namespace.
    GcpKey(String),
    /// Copied from this namespace, where it has the same name.
    CopyFrom(String),
}

/// A rule's `source`, of any kind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Supply {
    /// A Secret in the cluster.
    Secret(Source),
    /// Short-lived tokens of the Google service account with this address.
    AccessToken(String),
}

impl PullSecretRule {
    /// Its `name`, or else its place, such as `pullSecrets-0`.
    pub fn name(&self) -> &str {
        &self.scope.name
    }

    /// The name of the pull secret.
    pub fn secret(&self) -> &str {
        &self.secret
    }

    /// The images that it is for; empty for any pod. With `gcpKey` or `accessToken`, each names
    /// one host.
    pub fn images(&self) -> &[ImagePattern] {
        &self.images
    }

    /// The namespaces that it is for. Never empty when there is a source.
    pub fn namespace_selector(&self) -> &Selector {
        &self.scope.namespace_selector
    }

    /// `None` if someone else provides the Secret, or if it holds an `accessToken`. Rules for one
    /// Secret never differ in source.
    pub fn source(&self) -> Option<&Source> {
        match self.supply()? {
            Supply::Secret(source) => Some(source),
            Supply::AccessToken(_) => None,
        }
    }

    /// `None` if someone else provides the Secret.
    #[doc(hidden)]
    pub fn supply(&self) -> Option<&Supply> {
        self.supply.as_ref()
    }

    /// Whether it patches nothing.
    #[doc(hidden)]
    pub fn is_audit(&self) -> bool {
        self.scope.mode == Mode::Audit
    }

    /// The Secrets of a pod's namespace that a decision asks about.
    pub(crate) fn secrets(&self) -> Vec<&str> {
        match self.source() {
            Some(Source::GcpKey(key)) => vec![&self.secret, key],
            _ => vec![&self.secret],
        }
    }

    pub(crate) fn covers_any(&self, images: &[Image<'_>]) -> bool {
        let is_used = |pattern: &ImagePattern| images.iter().any(|image| pattern.matches(image));
        self.images.is_empty() || self.images.iter().any(is_used)
    }

    pub(crate) fn check_against<'a>(
        &self,
        mut earlier: impl Iterator<Item = &'a Self>,
    ) -> Result<(), Fault> {
        let conflicts = |other: &&Self| {
            let sources = self.supply().zip(other.supply());
            other.secret == self.secret && sources.is_some_and(|(ours, theirs)| ours != theirs)
        };
        earlier.find(conflicts).map_or(Ok(()), |other| {
            let cause = format!("rule {} has another source for `{}`", other.name(), self.secret);
            Err(Fault::at(["source"], cause))
        })
    }

    fn check_source(&self) -> Result<(), Fault> {
        let at_source = |cause: &str| Err(Fault::at(["source"], cause));
        let Some(supply) = &self.supply else { return Ok(()) };
        if self.scope.namespace_selector.is_empty() {
            return at_source(
                "`source` requires a `namespaceSelector` that is not empty: \
                 whoever runs pods in a namespace can read its Secrets",
            );
        }
        let (kind, password) = match supply {
            Supply::Secret(Source::CopyFrom(_)) => return Ok(()),
            Supply::Secret(Source::GcpKey(key)) if *key == self.secret => {
                return at_source(
                    "a key cannot be its own pull secret; give `secret` another name",
                );
            }
            Supply::Secret(Source::GcpKey(_)) => ("gcpKey", "key"),
            Supply::AccessToken(_) => ("accessToken", "token"),
        };
        if self.images.is_empty() {
            return at_source(&format!(
                "`{kind}` requires `images`, to know which registries the {password} is for"
            ));
        }
        self.images.iter().position(|pattern| pattern.host().is_none()).map_or(Ok(()), |index| {
            let cause = format!(
                "`*.` cannot be used with `{kind}`; name each registry that gets the {password}"
            );
            Err(Fault::at(Path::from(["images"]).child(index), cause))
        })
    }
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a pullSecrets rule", deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct PullSecretEntry {
    name: Option<RuleName>,
    #[serde(default)]
    mode: Mode,
    #[serde(default)]
    pub(crate) retired: bool,
    secret: ObjectName,
    images: Option<Vec<ImagePattern>>,
    source: Option<SourceEntry>,
    #[serde(default)]
    namespace_selector: Selector,
    #[serde(default)]
    pod_selector: Selector,
    service_accounts: Option<Vec<ObjectName>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
enum SourceEntry {
    GcpKey(ObjectName),
    CopyFrom(ShortName),
    AccessToken(AccessTokenEntry),
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a map with `serviceAccount`", deny_unknown_fields, rename_all = "camelCase")]
struct AccessTokenEntry {
    service_account: Email,
}

impl PullSecretEntry {
    pub(crate) fn check(self, index: usize, mode: Mode) -> Result<PullSecretRule, Fault> {
        if self.retired && self.source.is_none() {
            let cause = "only a rule with a `source` has copies to retire; remove this one";
            return Err(Fault::at(["retired"], cause));
        }
        let name = self.name.map_or_else(|| format!("pullSecrets-{index}"), |name| name.0);
        let rule = PullSecretRule {
            scope: Scope::new(
                name,
                self.mode.within(mode),
                self.namespace_selector,
                self.pod_selector,
                self.service_accounts,
            )?,
            secret: self.secret.0,
            images: not_empty(self.images, "images")?,
            supply: self.source.map(|source| match source {
                SourceEntry::GcpKey(secret) => Supply::Secret(Source::GcpKey(secret.0)),
                SourceEntry::CopyFrom(namespace) => Supply::Secret(Source::CopyFrom(namespace.0)),
                SourceEntry::AccessToken(token) => Supply::AccessToken(token.service_account.0),
            }),
        };
        rule.check_source()?;
        Ok(rule)
    }
}
