//! The policy file as a whole.

use std::collections::{BTreeSet, HashMap, HashSet};

use crdlint_manifest::{Error, Node, Path, Position, Tree};
use serde::Deserialize;

use crate::crd_guard::CrdGuard;
use crate::fault::Fault;
use crate::mode::Mode;
use crate::names::quoted;
use crate::narrowing;
use crate::profile::ProfileRules;
use crate::rules::{
    Credentials, CredentialsEntry, CredentialsRule, PullSecretEntry, PullSecretRule, Scope,
};

/// credhook's policy, checked and ready to decide with.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub(crate) pull_secrets: Vec<PullSecretRule>,
    pub(crate) retired: Vec<PullSecretRule>,
    pub(crate) credentials: Vec<CredentialsRule>,
    pub(crate) profiles: Option<ProfileRules>,
    pub(crate) crd_guard: Option<CrdGuard>,
    /// The namespaces whose pods the chart does not send, if this came from its values.
    excluded: Vec<String>,
}

/// What a policy's decisions read from the cluster.
#[derive(Debug, Default, PartialEq, Eq)]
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

/// More likely a write that failed, or a comment that ran on, than a wish to switch everything off.
const EMPTY: &str = "the policy is empty; write `{}` for no rules";

impl Policy {
    /// Reads a policy file's bytes: YAML or JSON, in UTF-8 or UTF-16. A file with the key `policy`
    /// is taken for the chart's values.
    pub fn parse(bytes: impl AsRef<[u8]>) -> Result<Self, Error> {
        let tree = Tree::parse(crdlint_manifest::decode(bytes)?.0)?;
        let mut documents = tree.documents();
        let Some(root) = documents.next() else {
            let position = Position { line: 1, column: 1 };
            return Err(Error { position, cause: EMPTY.into(), limit: None });
        };
        if let Some(second) = documents.next() {
            return Err(second.error("a policy is one document, and this is a second"));
        }
        if let Some(key) = tree.repeated_key() {
            let name = quoted(key.as_str().unwrap_or_default());
            return Err(key.error(format!("{name} is written again below, which would drop this")));
        }
        match root.pair("policy") {
            Some((key, policy)) if policy.is_null() => Err(key.error(EMPTY)),
            Some((_, policy)) => Self::from_values(root, policy),
            None => Self::from_node(root),
        }
    }

    fn from_values(values: Node<'_>, policy: Node<'_>) -> Result<Self, Error> {
        if let Some((key, _)) = SECTIONS.iter().find_map(|section| values.pair(section)) {
            return Err(key.error("in the chart's values, this belongs under `policy`"));
        }
        let listed = values.items_at(&["webhook", "excludedNamespaces"]).filter_map(Node::as_str);
        let excluded = listed.chain(["kube-system"]).map(String::from).collect();
        Ok(Self { excluded, ..Self::from_node(policy)? })
    }

    fn from_node(node: Node<'_>) -> Result<Self, Error> {
        narrowing::check(node)?;
        Self::check(node.deserialize()?)
            .map_err(|fault| node.locate(&fault.path).value.error(fault.cause))
    }

    /// The namespaces that the chart's values keep credhook out of.
    pub fn excluded(&self) -> &[String] {
        &self.excluded
    }

    /// Whether the chart's values keep this namespace's pods from reaching credhook.
    pub fn excludes(&self, namespace: &str) -> bool {
        self.excluded.iter().any(|excluded| excluded == namespace)
    }

    /// The rules that are on their way out.
    pub fn retired_pull_secrets(&self) -> &[PullSecretRule] {
        &self.retired
    }

    /// Every rule that has a `source`, retired or not.
    pub fn synced_pull_secrets(&self) -> impl Iterator<Item = &PullSecretRule> {
        self.pull_secrets.iter().chain(&self.retired).filter(|rule| rule.source().is_some())
    }

    /// Whether some rule has a `source` for this Secret.
    pub fn syncs(&self, secret: &str) -> bool {
        self.synced_pull_secrets().any(|rule| rule.secret() == secret)
    }

    /// The same policy, with these rules of an earlier one as retired.
    #[must_use]
    pub fn retiring(&self, earlier: &[PullSecretRule]) -> Self {
        Self { retired: [&self.retired, earlier].concat(), ..self.clone() }
    }

    /// The `pullSecrets` rules, in order.
    pub fn pull_secrets(&self) -> &[PullSecretRule] {
        &self.pull_secrets
    }

    /// What must be watched to decide by this policy.
    pub fn needs(&self) -> Needs<'_> {
        let keys = self.credentials.iter().flat_map(|rule| rule.credentials.secrets());
        let pull_secrets = self.pull_secrets.iter().flat_map(PullSecretRule::secrets);
        let has_source = self.pull_secrets.iter().any(|rule| rule.source().is_some());
        let stand_ins = self.retired.iter().filter(|_| has_source).map(PullSecretRule::secret);
        let names_accounts = self.scopes().any(|scope| !scope.service_accounts.is_empty());
        Needs {
            namespaces: self.scopes().any(|scope| !scope.namespace_selector.is_empty()),
            service_accounts: self.scopes().next().is_some(),
            secrets: pull_secrets.chain(stand_ins).chain(keys).collect(),
            profile_crd: self.profiles.is_some(),
            pod_defaults: names_accounts || !self.credentials.is_empty(),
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
        let mut policy = Self { profiles, crd_guard, ..Self::default() };
        let (mut names, mut sources) = (HashSet::new(), HashMap::new());
        let mut claim_name = |Scope { name, .. }: &Scope, place: &Path| {
            let taken =
                || Fault::at(place.child("name"), format!("another rule is named `{name}`"));
            names.insert(name.clone()).then_some(()).ok_or_else(taken)
        };
        for (index, entry) in file.pull_secrets.into_iter().enumerate() {
            let place = Path::from(["pullSecrets"]).child(index);
            let is_retired = entry.retired;
            let rule = entry.check(index, mode).map_err(|fault| fault.below(&place))?;
            if let Some(source) = rule.source() {
                let ours = (rule.scope.name.clone(), source.clone());
                let (first, theirs) = sources.entry(rule.secret().to_owned()).or_insert(ours);
                if theirs != source {
                    let cause = format!("rule {first} has another source for `{}`", rule.secret());
                    return Err(Fault::at(place.child("source"), cause));
                }
            }
            if is_retired {
                policy.retired.push(rule);
            } else {
                claim_name(&rule.scope, &place)?;
                policy.pull_secrets.push(rule);
            }
        }
        for (index, entry) in file.gcp_credentials.into_iter().enumerate() {
            let place = Path::from(["gcpCredentials"]).child(index);
            let rule = entry.check(index, mode).map_err(|fault| fault.below(&place))?;
            claim_name(&rule.scope, &place)?;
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
