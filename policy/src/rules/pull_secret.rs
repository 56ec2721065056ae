//! A rule under `pullSecrets`.

use crdlint_manifest::Path;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{RuleName, Scope, Source, not_empty};
use crate::fault::Fault;
use crate::mode::Mode;
use crate::names::ObjectName;
use crate::{Image, ImagePattern, Selector};

/// Gives matching pods a pull secret.
#[derive(Debug, Clone)]
pub struct PullSecretRule {
    pub(crate) scope: Scope,
    secret: String,
    images: Vec<ImagePattern>,
    source: Option<Source>,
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

    /// The registries that a key or a token of its source logs in to.
    pub fn google_hosts(&self) -> impl Iterator<Item = &str> {
        let patterns = self.images.iter().filter(|pattern| pattern.may_get_google_credentials());
        patterns.filter_map(ImagePattern::host)
    }

    /// The namespaces that it is for. Never empty when there is a source.
    pub fn namespace_selector(&self) -> &Selector {
        &self.scope.namespace_selector
    }

    /// `None` if someone else provides the Secret. Rules for one Secret never differ in source.
    pub fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }

    /// Whether it is taken to have come in place of a retired rule: both act, on the same images.
    pub fn replaces(&self, old: &Self) -> bool {
        let shares_images = self.images == old.images
            || self.images.iter().any(|pattern| old.images.contains(pattern));
        shares_images && self.source.is_some() && !self.is_audit() && !old.is_audit()
    }

    /// Its entry in a policy that has retired it.
    pub fn to_retired(&self) -> Value {
        let Scope { mode, namespace_selector, pod_selector, service_accounts, .. } = &self.scope;
        let mut entry = json!({
            "secret": self.secret, "source": self.source, "retired": true, "mode": mode,
            "namespaceSelector": {"matchExpressions": namespace_selector.requirements()},
            "podSelector": {"matchExpressions": pod_selector.requirements()},
        });
        let images: Vec<_> = self.images.iter().map(ImagePattern::to_string).collect();
        for (key, list) in [("images", &images), ("serviceAccounts", service_accounts)] {
            if !list.is_empty() {
                entry[key] = json!(list);
            }
        }
        entry
    }

    /// Whether it patches nothing.
    pub fn is_audit(&self) -> bool {
        self.scope.mode == Mode::Audit
    }

    /// The Secrets of a pod's namespace that a decision asks about.
    pub fn secrets(&self) -> Vec<&str> {
        match self.source() {
            Some(Source::GcpKey(key)) => vec![&self.secret, key],
            _ => vec![&self.secret],
        }
    }

    /// The pods that it is for, within those namespaces.
    pub fn pod_selector(&self) -> &Selector {
        &self.scope.pod_selector
    }

    /// The ServiceAccounts that it is for; empty for any.
    pub fn service_accounts(&self) -> &[String] {
        &self.scope.service_accounts
    }

    /// Whether its `images` match one of these.
    pub fn covers_any(&self, images: &[Image<'_>]) -> bool {
        let is_used = |pattern: &ImagePattern| images.iter().any(|image| pattern.matches(image));
        self.images.is_empty() || self.images.iter().any(is_used)
    }

    fn check_source(&self, is_retired: bool) -> Result<(), Fault> {
        let at_source = |cause: &str| Err(Fault::at(["source"], cause));
        let Some(source) = &self.source else { return Ok(()) };
        if self.scope.namespace_selector.is_empty() {
            return at_source(
                "`source` requires a `namespaceSelector` that is not empty: \
                 whoever runs pods in a namespace can read its Secrets",
            );
        }
        let (kind, password) = match source {
            Source::CopyFrom(_) => return Ok(()),
            Source::GcpKey(key) if *key == self.secret => {
                return at_source(
                    "a key cannot be its own pull secret; give `secret` another name",
                );
            }
            Source::GcpKey(_) => ("gcpKey", "key"),
            Source::AccessToken(_) => ("accessToken", "token"),
        };
        if self.images.is_empty() {
            return at_source(&format!(
                "`{kind}` requires `images`, to know which registries the {password} is for"
            ));
        }
        for (index, pattern) in self.images.iter().enumerate() {
            let cause = match pattern.host() {
                None => format!(
                    "`*.` cannot be used with `{kind}`; name each registry that gets the {password}"
                ),
                // Removing such a rule retires it, and that must work. Its other hosts get nothing.
                Some(host) if !is_retired && !pattern.may_get_google_credentials() => format!(
                    "`{kind}` would offer a Google {password} to {host}; start the pattern with one \
                     of Google's registries, such as `gcr.io/` or `us-docker.pkg.dev/`, or remove it"
                ),
                Some(_) => continue,
            };
            return Err(Fault::at(Path::from(["images"]).child(index), cause));
        }
        Ok(())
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
    #[cfg_attr(test, schemars(extend("type" = "array")))]
    images: Option<Vec<ImagePattern>>,
    source: Option<Source>,
    #[serde(default)]
    namespace_selector: Selector,
    #[serde(default)]
    pod_selector: Selector,
    #[cfg_attr(test, schemars(extend("type" = "array")))]
    service_accounts: Option<Vec<ObjectName>>,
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
            source: self.source,
        };
        rule.check_source(self.retired)?;
        Ok(rule)
    }
}
