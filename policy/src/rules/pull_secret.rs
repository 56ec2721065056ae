//! A rule under `pullSecrets`.

use crdlint_manifest::Path;
use serde::Deserialize;

use super::{RuleName, Scope, not_empty};
use crate::fault::Fault;
use crate::names::{ObjectName, ShortName};
use crate::{Image, ImagePattern, Selector};

/// Gives matching pods a pull secret.
#[derive(Debug)]
pub struct PullSecretRule {
    pub(crate) scope: Scope,
    secret: String,
    images: Vec<ImagePattern>,
    source: Option<Source>,
}

/// Where credhook gets a pull secret that it keeps in each selected namespace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// Built from the key in the Secret of this name, in the same namespace.
    GcpKey(String),
    /// Copied from this namespace, where it has the same name.
    CopyFrom(String),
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

    /// The images that it is for; empty for any pod. With `gcpKey`, each names one host.
    pub fn images(&self) -> &[ImagePattern] {
        &self.images
    }

    /// The namespaces that it is for. Never empty when there is a source.
    pub fn namespace_selector(&self) -> &Selector {
        &self.scope.namespace_selector
    }

    /// `None` if someone else provides the Secret. Rules for one Secret never differ in source.
    pub fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }

    pub(crate) fn covers_any(&self, images: &[Image<'_>]) -> bool {
        let is_used = |pattern: &ImagePattern| images.iter().any(|image| pattern.matches(image));
        self.images.is_empty() || self.images.iter().any(is_used)
    }

    pub(crate) fn check_against(&self, earlier: &[Self]) -> Result<(), Fault> {
        let conflicts = |other: &&Self| {
            let sources = self.source().zip(other.source());
            other.secret == self.secret && sources.is_some_and(|(ours, theirs)| ours != theirs)
        };
        earlier.iter().find(conflicts).map_or(Ok(()), |other| {
            let cause = format!("rule {} has another source for `{}`", other.name(), self.secret);
            Err(Fault::at(["source"], cause))
        })
    }

    fn check_source(&self) -> Result<(), Fault> {
        let at_source = |cause| Err(Fault::at(["source"], cause));
        let Some(source) = &self.source else { return Ok(()) };
        if self.scope.namespace_selector.is_empty() {
            return at_source(
                "`source` requires a `namespaceSelector` that is not empty: \
                 whoever runs pods in a namespace can read its Secrets",
            );
        }
        let Source::GcpKey(key) = source else { return Ok(()) };
        if *key == self.secret {
            return at_source("a key cannot be its own pull secret; give `secret` another name");
        }
        if self.images.is_empty() {
            return at_source(
                "`gcpKey` requires `images`, to know which registries the key is for",
            );
        }
        self.images.iter().position(|pattern| pattern.host().is_none()).map_or(Ok(()), |index| {
            let cause = "`*.` cannot be used with `gcpKey`; name each registry that gets the key";
            Err(Fault::at(Path::from(["images"]).child(index), cause))
        })
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a pullSecrets rule", deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct PullSecretEntry {
    name: Option<RuleName>,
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
#[serde(rename_all = "camelCase")]
enum SourceEntry {
    GcpKey(ObjectName),
    CopyFrom(ShortName),
}

impl PullSecretEntry {
    pub(crate) fn check(self, index: usize) -> Result<PullSecretRule, Fault> {
        let name = self.name.map_or_else(|| format!("pullSecrets-{index}"), |name| name.0);
        let rule = PullSecretRule {
            scope: Scope::new(
                name,
                self.namespace_selector,
                self.pod_selector,
                self.service_accounts,
            )?,
            secret: self.secret.0,
            images: not_empty(self.images, "images")?,
            source: self.source.map(|source| match source {
                SourceEntry::GcpKey(secret) => Source::GcpKey(secret.0),
                SourceEntry::CopyFrom(namespace) => Source::CopyFrom(namespace.0),
            }),
        };
        rule.check_source()?;
        Ok(rule)
    }
}
