//! The Secrets that a policy wants synced, and where. Pure.

use std::collections::BTreeMap;

use credhook_policy::{Labels, Policy, Selector, Source};

use super::content::{Hosts, hash};

/// A Secret to keep in step, gathered from every rule that names it.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Target {
    pub(super) secret: String,
    pub(super) source: Source,
    rules: Vec<Rule>,
    excluded: Vec<String>,
    /// If it has a retired rule, the other Secrets that are synced: it may have been renamed to one.
    pub(super) successors: Vec<Self>,
    /// Those of them that it stands in for, where they have no copy yet.
    pub(super) replaced_by: Vec<String>,
}

#[derive(Clone, PartialEq, Eq)]
struct Rule {
    role: Role,
    namespaces: Selector,
    hosts: Vec<String>,
}

/// What a rule asks for in the namespaces that it selects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// A fresh copy.
    Syncs,
    /// That an old copy stays while pods use it.
    Audited,
    /// The same, and then nothing more.
    Retired,
    /// Nothing, since it has no source. But it gives pods the Secret's name.
    Names,
}

impl Target {
    /// By the name of the Secret.
    pub(super) fn all_in(policy: &Policy, excluded: &[String]) -> BTreeMap<String, Self> {
        let excluded = [excluded, policy.excluded(), &["kube-system".into()]].concat();
        let mut targets = BTreeMap::new();
        for rule in policy.synced_pull_secrets() {
            let Some(source) = rule.source().cloned() else { continue };
            let (secret, excluded) = (rule.secret().to_owned(), excluded.clone());
            let (rules, successors, replaced_by) = Default::default();
            let target = Self { secret, source, rules, excluded, successors, replaced_by };
            targets.insert(target.secret.clone(), target);
        }
        let live = policy.pull_secrets().iter().filter_map(|rule| {
            match (rule.source().is_some(), rule.is_audit()) {
                (true, false) => Some((rule, Role::Syncs)),
                (true, true) => Some((rule, Role::Audited)),
                (false, false) => Some((rule, Role::Names)),
                (false, true) => None,
            }
        });
        let retired = policy.retired_pull_secrets().iter().map(|rule| (rule, Role::Retired));
        for (rule, role) in live.chain(retired) {
            let Some(target) = targets.get_mut(rule.secret()) else { continue };
            let next = policy.pull_secrets().iter().filter(|next| next.replaces(rule));
            let next = next.filter(|_| role == Role::Retired);
            target.replaced_by.extend(next.map(|next| next.secret().to_owned()));
            let hosts = rule.google_hosts().map(String::from).collect();
            target.rules.push(Rule { role, namespaces: rule.namespace_selector().clone(), hosts });
        }
        let synced: Vec<_> = targets.values().filter(|one| one.has(Role::Syncs)).cloned().collect();
        for target in targets.values_mut().filter(|target| target.has(Role::Retired)) {
            let others = synced.iter().filter(|other| other.secret != target.secret);
            target.successors = others.cloned().collect();
        }
        targets
    }

    pub(super) fn has(&self, role: Role) -> bool {
        self.rules.iter().any(|rule| rule.role == role)
    }

    pub(super) fn is_retired(&self) -> bool {
        !self.has(Role::Syncs) && !self.has(Role::Audited)
    }

    /// Stands for the namespaces that get a copy; `None` if none do.
    pub(super) fn reach(&self) -> Option<u64> {
        let syncing = self.rules.iter().filter(|rule| rule.role == Role::Syncs);
        let selectors: Vec<_> = syncing.map(|rule| rule.namespaces.to_string()).collect();
        (!selectors.is_empty()).then(|| hash((selectors, &self.excluded)))
    }

    /// The namespace of the one original, for `copyFrom`.
    pub(super) fn origin(&self) -> Option<&str> {
        match &self.source {
            Source::CopyFrom(namespace) => Some(namespace),
            _ => None,
        }
    }

    /// The name of each namespace's key, for `gcpKey`.
    pub(super) fn key(&self) -> Option<&str> {
        match &self.source {
            Source::GcpKey(name) => Some(name),
            _ => None,
        }
    }

    /// The account of an `accessToken`, if its tokens may be written anywhere.
    pub(super) fn account(&self) -> Option<&str> {
        let is_renamed = self.successors.iter().any(|next| next.source == self.source);
        match &self.source {
            Source::AccessToken(account) if self.has(Role::Syncs) || is_renamed => Some(account),
            _ => None,
        }
    }

    /// The registries of the rules in this role that select a namespace; `None` if none does.
    pub(super) fn hosts_for(&self, namespace: &str, labels: &Labels, role: Role) -> Option<Hosts> {
        if self.excluded.iter().any(|excluded| excluded == namespace) {
            return None;
        }
        let selects =
            |rule: &&Rule| rule.role == role && rule.namespaces.matches(|key| labels.get(key));
        let mut selecting = self.rules.iter().filter(selects).peekable();
        selecting.peek()?;
        Some(selecting.flat_map(|rule| &rule.hosts).cloned().collect())
    }
}
