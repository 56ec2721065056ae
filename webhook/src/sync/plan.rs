//! What to do about one pull secret in one namespace. Pure.

use std::collections::{BTreeMap, BTreeSet};

use credhook_policy::{Labels, Policy, Selector, Source};

use super::content::{Content, Held, Key};
use crate::ownership::MANAGED_BY;

/// A Secret to keep in step, gathered from every rule that names it and has a source.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Target {
    pub(super) secret: String,
    pub(super) source: Source,
    /// Each rule's namespaces, and the registries of its images.
    rules: Vec<(Selector, Vec<String>)>,
}

/// What is known about one namespace.
pub(super) struct Situation<'a> {
    pub(super) installation: &'a str,
    pub(super) namespace: &'a str,
    pub(super) labels: &'a Labels,
    /// What has the pull secret's name here.
    pub(super) existing: Option<&'a Held>,
    /// For `copyFrom`, what has that name in the source namespace.
    pub(super) original: Option<&'a Held>,
    /// For `gcpKey`, the key in this namespace.
    pub(super) key: Option<&'a Key>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Change {
    Create(Content),
    Update { content: Content, version: String },
    Delete { version: String },
}

/// Why a selected namespace does not get the Secret.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Obstacle {
    /// Someone else's Secret has the name, which may well be intended.
    Taken,
    Source(String),
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) change: Option<Change>,
    pub(super) obstacle: Option<Obstacle>,
}

impl Target {
    /// By the name of the Secret.
    pub(super) fn all_in(policy: &Policy) -> BTreeMap<String, Self> {
        let mut targets = BTreeMap::new();
        for rule in policy.pull_secrets() {
            let Some(source) = rule.source().cloned() else { continue };
            let hosts = rule.images().iter().filter_map(|image| Some(image.host()?.to_owned()));
            let target = Self { secret: rule.secret().into(), source, rules: Vec::new() };
            let target = targets.entry(target.secret.clone()).or_insert(target);
            target.rules.push((rule.namespace_selector().clone(), hosts.collect()));
        }
        targets
    }

    /// The same Secret, wanted nowhere.
    pub(super) fn retired(&self) -> Self {
        Self { rules: Vec::new(), ..self.clone() }
    }

    /// The namespace of the one original, for `copyFrom`.
    pub(super) fn origin(&self) -> Option<&str> {
        match &self.source {
            Source::CopyFrom(namespace) => Some(namespace),
            Source::GcpKey(_) => None,
        }
    }

    pub(super) fn plan(&self, situation: &Situation<'_>) -> Plan {
        if self.origin() == Some(situation.namespace) {
            return Plan::default();
        }
        let hosts = self.hosts_for(situation.labels);
        let ours = match situation.existing {
            None => None,
            Some(Held::Copy(copy)) if copy.creator == situation.installation => Some(copy),
            Some(_) => return Plan { change: None, obstacle: hosts.map(|_| Obstacle::Taken) },
        };
        let delete = || ours.map(|copy| Change::Delete { version: copy.version.clone() });
        let Some(hosts) = hosts else { return Plan { change: delete(), obstacle: None } };
        let content = match self.content(situation, &hosts) {
            Ok(Some(content)) => content,
            // Deleting the source withdraws the credentials, so no copy outlives it.
            Ok(None) => {
                let obstacle = self.origin().map(|_| Obstacle::Source("it does not exist".into()));
                return Plan { change: delete(), obstacle };
            }
            // A botched edit of the source leaves the last good copy in place.
            Err(cause) => return Plan { change: None, obstacle: Some(Obstacle::Source(cause)) },
        };
        let change = match ours {
            None => Some(Change::Create(content)),
            Some(copy) if copy.digest == Some(content.digest()) => None,
            Some(copy) if copy.writable_as != Some(content.format) => delete(),
            Some(copy) => Some(Change::Update { content, version: copy.version.clone() }),
        };
        Plan { change, obstacle: None }
    }

    /// The registries of the rules that select a namespace; `None` if no rule does.
    fn hosts_for(&self, labels: &Labels) -> Option<BTreeSet<&str>> {
        let selecting =
            self.rules.iter().filter(|(selector, _)| selector.matches(|k| labels.get(k)));
        let mut selecting = selecting.peekable();
        selecting.peek()?;
        Some(selecting.flat_map(|(_, hosts)| hosts).map(String::as_str).collect())
    }

    /// `None` if there is no source.
    fn content(
        &self,
        situation: &Situation<'_>,
        hosts: &BTreeSet<&str>,
    ) -> Result<Option<Content>, String> {
        match (situation.key, situation.original) {
            (Some(Key(Ok(key))), _) => Ok(Some(Content::from_key(key, hosts))),
            (Some(Key(Err(cause))), _) => Err((*cause).into()),
            (_, Some(Held::Original(Some(content)))) => Ok(Some(content.clone())),
            (_, Some(Held::Original(None))) => {
                Err("its type is not kubernetes.io/dockerconfigjson".into())
            }
            (_, Some(Held::Copy(_))) => {
                Err(format!("it is itself a copy; remove its label {MANAGED_BY} and its owner"))
            }
            (None, None) => Ok(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::content::CopyState;
    use super::*;

    const BY_KEY: &str = "pullSecrets:
      - {secret: pull, images: [gcr.io/a], source: {gcpKey: key}, namespaceSelector: {matchLabels: {a: x}}}
      - {secret: pull, images: [b.pkg.dev], source: {gcpKey: key}, namespaceSelector: {matchLabels: {b: x}}}
      - {secret: pull, images: [c.example]}";
    const BY_COPY: &str = "pullSecrets:
      - {secret: pull, source: {copyFrom: origin}, namespaceSelector: {matchLabels: {a: x}}}";

    fn plan(policy: &str, labels: &[&str], existing: Option<&Held>, source: Option<&Held>) -> Plan {
        let labels = &labels.iter().map(|key| (key, "x")).collect();
        let key = Key(Ok("{}".into()));
        let key = (policy == BY_KEY).then_some(&key);
        let (installation, namespace, original) = ("credhook", "team", source);
        Target::all_in(&Policy::parse(policy).unwrap())["pull"].plan(&Situation {
            installation,
            namespace,
            labels,
            existing,
            original,
            key,
        })
    }

    fn login(hosts: &[&str]) -> Content {
        Content::from_key("{}", &hosts.iter().copied().collect())
    }

    fn copy(creator: &str, content: &Content, is_writable: bool) -> Held {
        Held::Copy(CopyState {
            creator: creator.into(),
            version: "7".into(),
            writable_as: is_writable.then_some(content.format),
            digest: Some(content.digest()),
        })
    }

    fn deletes(plan: &Plan) -> bool {
        plan.change == Some(Change::Delete { version: "7".into() })
    }

    #[test]
    fn a_key_is_given_only_to_the_registries_of_the_rules_that_select_the_namespace() {
        let creates = |labels, hosts| {
            plan(BY_KEY, labels, None, None).change == Some(Change::Create(login(hosts)))
        };
        assert!(creates(&["a"], &["gcr.io"]));
        assert!(creates(&["a", "b"], &["gcr.io", "b.pkg.dev"]));
        assert!(plan(BY_KEY, &[], None, None).change.is_none());
    }

    #[test]
    fn a_copy_is_kept_fresh_and_removed_when_unselected() {
        let ours = copy("credhook", &login(&["gcr.io"]), true);
        assert!(plan(BY_KEY, &["a"], Some(&ours), None).change.is_none());
        let update = Change::Update { content: login(&["b.pkg.dev"]), version: "7".into() };
        assert!(plan(BY_KEY, &["b"], Some(&ours), None).change == Some(update));
        assert!(deletes(&plan(BY_KEY, &[], Some(&ours), None)));
    }

    #[test]
    fn a_stale_copy_that_cannot_be_changed_is_deleted_first() {
        let frozen = copy("credhook", &login(&["old.example"]), false);
        assert!(deletes(&plan(BY_KEY, &["a"], Some(&frozen), None)));
    }

    #[test]
    fn the_secrets_of_users_and_of_other_installations_are_left_alone() {
        let content = login(&["old.example"]);
        for theirs in [copy("other", &content, true), Held::Original(Some(content))] {
            let selected = plan(BY_KEY, &["a"], Some(&theirs), None);
            assert!(selected.change.is_none());
            assert_eq!(selected.obstacle, Some(Obstacle::Taken));
            let unselected = plan(BY_KEY, &[], Some(&theirs), None);
            assert!(unselected.change.is_none() && unselected.obstacle.is_none());
        }
    }

    #[test]
    fn a_missing_source_removes_the_copy_and_an_unusable_one_keeps_it() {
        let ours = copy("credhook", &login(&["gcr.io"]), true);
        let missing = plan(BY_COPY, &["a"], Some(&ours), None);
        assert!(deletes(&missing));
        assert_eq!(missing.obstacle, Some(Obstacle::Source("it does not exist".into())));

        let opaque = plan(BY_COPY, &["a"], Some(&ours), Some(&Held::Original(None)));
        assert!(opaque.change.is_none());
        assert!(matches!(opaque.obstacle, Some(Obstacle::Source(cause)) if cause.contains("type")));
    }
}
