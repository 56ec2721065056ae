//! The policy file as a whole.

use std::collections::BTreeSet;

use crdlint_manifest::{Error, Node, Path, Tree};
use serde::Deserialize;

use crate::crd_guard::CrdGuard;
use crate::fault::Fault;
use crate::mode::Mode;
use crate::names::quoted;
use crate::profile::ProfileRules;
use crate::rules::{
    Credentials, CredentialsEntry, CredentialsRule, PullSecretEntry, PullSecretRule, Scope,
};

/// credhook's policy, checked and ready to decide with.
#[derive(Debug, Default)]
pub struct Policy {
    pub(crate) pull_secrets: Vec<PullSecretRule>,
    retired: Vec<PullSecretRule>,
    pub(crate) credentials: Vec<CredentialsRule>,
    pub(crate) profiles: Option<ProfileRules>,
    pub(crate) crd_guard: Option<CrdGuard>,
    /// The namespaces whose pods the chart does not send, if this came from its values.
    excluded: Vec<String>,
}

/// What a policy's decisions read from the cluster.
#[derive(Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Needs<'a> {
    /// Namespaces, for their labels.
    pub namespaces: bool,
    /// ServiceAccounts.
    pub service_accounts: bool,
    /// The Secrets with these names, in every namespace.
    pub secrets: BTreeSet<&'a str>,
    /// The Profile CRD.
    pub profile_crd: bool,
    /// Kubeflow's PodDefaults.
    #[doc(hidden)]
    pub pod_defaults: bool,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(expecting = "a policy", deny_unknown_fields, rename_all = "camelCase")]
struct PolicyFile {
    #[serde(default)]
    mode: Mode,
    #[serde(default)]
    pull_secrets: Vec<PullSecretEntry>,
    #[serde(default)]
    gcp_credentials: Vec<CredentialsEntry>,
    profiles: Option<ProfileRules>,
    crd_guard: Option<CrdGuard>,
}

/// The keys of [`PolicyFile`].
const SECTIONS: [&str; 5] = ["mode", "pullSecrets", "gcpCredentials", "profiles", "crdGuard"];

impl Policy {
    /// Reads a policy file's bytes: YAML or JSON, in UTF-8 or UTF-16. A file with the key `policy`
    /// is taken for the chart's values.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self, Error> {
        let tree = Tree::parse(crdlint_manifest::decode(bytes)?.0)?;
        let mut documents = tree.documents();
        let Some(root) = documents.next() else { return Ok(Self::default()) };
        if let Some(second) = documents.next() {
            return Err(second.error("a policy is one document, and this is a second"));
        }
        if let Some(key) = tree.repeated_key() {
            let name = quoted(key.as_str().unwrap_or_default());
            return Err(key.error(format!("{name} is written again below, which would drop this")));
        }
        match root.get("policy") {
            Some(policy) => Self::from_values(root, policy),
            None => Self::from_node(root),
        }
    }

    fn from_values(values: Node<'_>, policy: Node<'_>) -> Result<Self, Error> {
        if let Some((key, _)) = SECTIONS.iter().find_map(|section| values.pair(section)) {
            return Err(key.error("in the chart's values, this belongs under `policy`"));
        }
        let listed = values.items_at(&["webhook", "excludedNamespaces"]).filter_map(Node::as_str);
        let excluded = listed.chain(["kube-system"]).map(String::from).collect();
        let policy = if policy.is_null() { Self::default() } else { Self::from_node(policy)? };
        Ok(Self { excluded, ..policy })
    }

    fn from_node(node: Node<'_>) -> Result<Self, Error> {
        Self::check(node.deserialize()?)
            .map_err(|fault| node.locate(&fault.path).value.error(fault.cause))
    }

    /// Whether the chart's values keep this namespace's pods from reaching credhook.
    #[doc(hidden)]
    pub fn excludes(&self, namespace: &str) -> bool {
        self.excluded.iter().any(|excluded| excluded == namespace)
    }

    /// The rules with `retired: true`, which patch nothing.
    #[doc(hidden)]
    pub fn retired_pull_secrets(&self) -> &[PullSecretRule] {
        &self.retired
    }

    /// The `pullSecrets` rules, in order.
    pub fn pull_secrets(&self) -> &[PullSecretRule] {
        &self.pull_secrets
    }

    /// What must be watched to decide by this policy.
    pub fn needs(&self) -> Needs<'_> {
        let keys = self.credentials.iter().flat_map(|rule| rule.credentials.secrets());
        let pull_secrets = self.pull_secrets.iter().flat_map(PullSecretRule::secrets);
        Needs {
            namespaces: self.scopes().any(|scope| !scope.namespace_selector.is_empty()),
            service_accounts: self.scopes().next().is_some(),
            secrets: pull_secrets.chain(keys).collect(),
            profile_crd: self.profiles.is_some(),
            pod_defaults: !self.credentials.is_empty(),
        }
    }

    /// Why this policy means nothing without a cluster, if that is so.
    pub fn why_it_needs_a_cluster(&self) -> Option<String> {
        if let Some(scope) = self.scopes().find(|scope| !scope.namespace_selector.is_empty()) {
            return Some(format!("rule {} has a `namespaceSelector`", scope.name));
        }
        let reads_accounts =
            |rule: &&CredentialsRule| matches!(rule.credentials, Credentials::FromServiceAccount);
        let rule = self.credentials.iter().find(reads_accounts)?;
        Some(format!("rule {} has `fromServiceAccount`", rule.scope.name))
    }

    pub(crate) fn scopes(&self) -> impl Iterator<Item = &Scope> {
        let pull_secrets = self.pull_secrets.iter().map(|rule| &rule.scope);
        pull_secrets.chain(self.credentials.iter().map(|rule| &rule.scope))
    }

    fn check(file: PolicyFile) -> Result<Self, Fault> {
        let PolicyFile { mode, profiles, crd_guard, .. } = file;
        let crd_guard = crd_guard.or_else(|| profiles.as_ref().map(|_| CrdGuard::for_profiles()));
        let mut policy = Self { profiles, crd_guard, ..Self::default() };
        for (index, entry) in file.pull_secrets.into_iter().enumerate() {
            let place = Path::from(["pullSecrets"]).child(index);
            let is_retired = entry.retired;
            let rule = entry.check(index, mode).map_err(|fault| fault.below(&place))?;
            let earlier = policy.pull_secrets.iter().chain(&policy.retired);
            rule.check_against(earlier).map_err(|fault| fault.below(&place))?;
            if is_retired {
                policy.retired.push(rule);
                continue;
            }
            policy.check_name(&rule.scope).map_err(|fault| fault.below(&place))?;
            policy.pull_secrets.push(rule);
        }
        for (index, entry) in file.gcp_credentials.into_iter().enumerate() {
            let place = Path::from(["gcpCredentials"]).child(index);
            let rule = entry.check(index, mode).map_err(|fault| fault.below(&place))?;
            policy.check_name(&rule.scope).map_err(|fault| fault.below(&place))?;
            policy.credentials.push(rule);
        }
        if let Some(profiles) = &mut policy.profiles {
            profiles.check().map_err(|fault| fault.below(&["profiles"].into()))?;
            profiles.mode = profiles.mode.within(mode);
        }
        if let Some(guard) = &mut policy.crd_guard {
            guard.check()?;
            guard.mode = guard.mode.within(mode);
        }
        Ok(policy)
    }

    fn check_name(&self, new: &Scope) -> Result<(), Fault> {
        if self.scopes().any(|earlier| earlier.name == new.name) {
            return Err(Fault::at(["name"], format!("another rule is named `{}`", new.name)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_json_schema_is_current() {
        let mut schema = schemars::schema_for!(super::PolicyFile);
        schema.insert("title".into(), "credhook's policy".into());
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../schemas/credhook-policy.schema.json");
        let current = format!("{:#}\n", schema.as_value());
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, &current).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == current,
            "run this test with UPDATE_DOCS=1"
        );
    }
}
