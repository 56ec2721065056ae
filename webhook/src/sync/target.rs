//! The Secrets that a policy wants synced, and where. Pure.

use std::collections::BTreeMap;

use credhook_policy::{Labels, Policy, Selector, Source, Supply};

use super::content::{Hosts, hash};

/// A Secret to keep in step, gathered from every rule that names it.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Target {
    pub(super) secret: String,
    pub(super) supply: Supply,
    rules: Vec<Rule>,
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
    /// No new copy, and an old one kept fresh while pods use it.
    Audited,
    /// The same, and then nothing more.
    Retired,
    /// Nothing, since it has no source. But it gives pods the Secret's name.
    Names,
}

impl Target {
    /// By the name of the Secret.
    pub(super) fn all_in(policy: &Policy) -> BTreeMap<String, Self> {
        let live = policy.pull_secrets().iter().filter_map(|rule| {
            match (rule.supply().is_some(), rule.is_audit()) {
                (true, false) => Some((rule, Role::Syncs)),
                (true, true) => Some((rule, Role::Audited)),
                (false, false) => Some((rule, Role::Names)),
                (false, true) => None,
            }
        });
        let retired = policy.retired_pull_secrets().iter().map(|rule| (rule, Role::Retired));
        let rules = live.chain(retired);
        let mut targets = BTreeMap::new();
        for (rule, _) in rules.clone() {
            let (secret, supply) = (rule.secret().to_owned(), rule.supply().cloned());
            targets.extend(
                supply.map(|supply| (secret.clone(), Self { secret, supply, rules: Vec::new() })),
            );
        }
        for (rule, role) in rules {
            let Some(target) = targets.get_mut(rule.secret()) else { continue };
            let hosts = rule.images().iter().filter_map(|image| Some(image.host()?.to_owned()));
            let namespaces = rule.namespace_selector().clone();
            target.rules.push(Rule { role, namespaces, hosts: hosts.collect() });
        }
        targets
    }

    /// The same Secret, once its rules have left the policy.
    pub(super) fn retired(&self) -> Self {
        let sourced = self.rules.iter().filter(|rule| rule.role != Role::Names);
        let rules = sourced.map(|rule| Rule { role: Role::Retired, ..rule.clone() }).collect();
        Self { rules, ..self.clone() }
    }

    pub(super) fn is_retired(&self) -> bool {
        self.rules.iter().all(|rule| matches!(rule.role, Role::Retired | Role::Names))
    }

    /// Stands for the namespaces that get a copy; `None` if none do.
    pub(super) fn reach(&self) -> Option<u64> {
        let syncing = self.rules.iter().filter(|rule| rule.role == Role::Syncs);
        let selectors: Vec<_> = syncing.map(|rule| rule.namespaces.to_string()).collect();
        (!selectors.is_empty()).then(|| hash(selectors))
    }

    /// Its source, as each copy records it.
    pub(super) fn source(&self) -> String {
        match &self.supply {
            Supply::Secret(Source::CopyFrom(namespace)) => format!("copyFrom {namespace}"),
            Supply::Secret(Source::GcpKey(name)) => format!("gcpKey {name}"),
            Supply::AccessToken(account) => format!("accessToken {account}"),
        }
    }

    /// The namespace of the one original, for `copyFrom`.
    pub(super) fn origin(&self) -> Option<&str> {
        match &self.supply {
            Supply::Secret(Source::CopyFrom(namespace)) => Some(namespace),
            _ => None,
        }
    }

    /// The name of each namespace's key, for `gcpKey`.
    pub(super) fn key(&self) -> Option<&str> {
        match &self.supply {
            Supply::Secret(Source::GcpKey(name)) => Some(name),
            _ => None,
        }
    }

    /// The registries of the rules in these roles that select a namespace; `None` if none does.
    pub(super) fn hosts_for(&self, labels: &Labels, roles: &[Role]) -> Option<Hosts> {
        let selects = |rule: &&Rule| {
            roles.contains(&rule.role) && rule.namespaces.matches(|key| labels.get(key))
        };
        let mut selecting = self.rules.iter().filter(selects).peekable();
        selecting.peek()?;
        Some(selecting.flat_map(|rule| &rule.hosts).cloned().collect())
    }
}
