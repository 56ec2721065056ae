//! The policy file as a whole.

use std::collections::BTreeSet;

use crdlint_manifest::{Error, Path, Tree};
use serde::Deserialize;

use crate::fault::Fault;
use crate::names::quoted;
use crate::profile::ProfileRules;
use crate::rules::{
    Credentials, CredentialsEntry, CredentialsRule, PullSecretEntry, PullSecretRule, Scope,
};

/// credhook's policy, checked and ready to decide with.
#[derive(Debug, Default)]
pub struct Policy {
    pub(crate) pull_secrets: Vec<PullSecretRule>,
    pub(crate) credentials: Vec<CredentialsRule>,
    pub(crate) profiles: Option<ProfileRules>,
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
}

#[derive(Deserialize)]
#[serde(expecting = "a policy", deny_unknown_fields, rename_all = "camelCase")]
struct PolicyFile {
    #[serde(default)]
    pull_secrets: Vec<PullSecretEntry>,
    #[serde(default)]
    gcp_credentials: Vec<CredentialsEntry>,
    profiles: Option<ProfileRules>,
}

impl Policy {
    /// Reads a policy file's bytes: YAML or JSON, in UTF-8 or UTF-16.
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
        Self::check(root.deserialize()?)
            .map_err(|fault| root.locate(&fault.path).value.error(fault.cause))
    }

    /// The `pullSecrets` rules, in order.
    pub fn pull_secrets(&self) -> &[PullSecretRule] {
        &self.pull_secrets
    }

    /// What must be watched to decide by this policy.
    pub fn needs(&self) -> Needs<'_> {
        let keys = self.credentials.iter().flat_map(|rule| rule.credentials.secrets());
        Needs {
            namespaces: self.scopes().any(|scope| !scope.namespace_selector.is_empty()),
            service_accounts: self.scopes().next().is_some(),
            secrets: self.pull_secrets.iter().map(PullSecretRule::secret).chain(keys).collect(),
            profile_crd: self.profiles.is_some(),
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
        let mut policy = Self { profiles: file.profiles, ..Self::default() };
        for (index, entry) in file.pull_secrets.into_iter().enumerate() {
            let place = Path::from(["pullSecrets"]).child(index);
            let rule = entry.check(index).map_err(|fault| fault.below(&place))?;
            policy.check_name(&rule.scope).map_err(|fault| fault.below(&place))?;
            rule.check_against(&policy.pull_secrets).map_err(|fault| fault.below(&place))?;
            policy.pull_secrets.push(rule);
        }
        for (index, entry) in file.gcp_credentials.into_iter().enumerate() {
            let place = Path::from(["gcpCredentials"]).child(index);
            let rule = entry.check(index).map_err(|fault| fault.below(&place))?;
            policy.check_name(&rule.scope).map_err(|fault| fault.below(&place))?;
            policy.credentials.push(rule);
        }
        if let Some(profiles) = &policy.profiles {
            profiles.check().map_err(|fault| fault.below(&["profiles"].into()))?;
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
