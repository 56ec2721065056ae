//! What to do about one pull secret in one namespace. Pure.

use std::sync::Arc;

use credhook_policy::{Labels, PullSecretFormat as Format, Source};

use super::content::{Content, CopyState, Digest, Held, Hosts, Key, KeyDigest, Original};
use super::target::{Role, Target};
use super::token::Supplied;

/// What is known about one namespace.
pub(super) struct Situation<'a> {
    pub(super) installation: &'a str,
    pub(super) namespace: &'a str,
    pub(super) labels: &'a Labels,
    pub(super) found: Found,
    /// The same for each of the target's successors.
    pub(super) successors: Vec<Found>,
    /// For `accessToken`.
    pub(super) token: &'a Supplied,
}

/// The Secrets that bear on one target in one namespace.
#[derive(Default)]
pub(super) struct Found {
    /// What has the pull secret's name here.
    pub(super) existing: Option<Arc<Held>>,
    /// For `copyFrom`, what has that name in the source namespace.
    pub(super) original: Option<Arc<Original>>,
    /// For `gcpKey`, the key in this namespace.
    pub(super) key: Option<Arc<Key>>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Change {
    /// Creates the copy, or replaces that of this resourceVersion.
    Write {
        filling: Filling,
        replaces: Option<String>,
    },
    Delete {
        version: String,
    },
    /// Deletes the copy if its earlier source is gone, or else if no replica and no pod needs it.
    Release {
        version: String,
        earlier: Option<Source>,
    },
    /// Deletes the copy if its earlier source is gone.
    Verify {
        version: String,
        earlier: Source,
    },
}

/// What to write.
#[derive(PartialEq, Eq)]
pub(super) enum Filling {
    Ready(Arc<Content>),
    /// Keys are not kept in memory, so this one is yet to be fetched.
    FromKey(KeyDigest, Hosts),
}

/// Why a selected namespace does not get the Secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Obstacle {
    /// Someone else's Secret has the name, which may well be intended.
    Taken,
    NoSource,
    Unusable(&'static str),
    /// The first token is on its way.
    AwaitingToken,
    NoToken,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) change: Option<Change>,
    pub(super) obstacle: Option<Obstacle>,
    /// It should have a copy and has none, for a reason that is not the namespace's own.
    pub(super) lacks_copy: bool,
    /// Its pods are given this retired copy, until it has one of a successor.
    pub(super) stands_in: bool,
}

impl Target {
    pub(super) fn plan(&self, situation: &Situation<'_>) -> Plan {
        let is_origin = self.origin() == Some(situation.namespace);
        let hosts = self.selects(situation, Role::Syncs).filter(|_| !is_origin);
        let ours = match situation.found.existing.as_deref() {
            None => None,
            Some(Held::Copy(copy)) if copy.creator == situation.installation => Some(copy),
            Some(_) => return Plan { obstacle: hosts.map(|_| Obstacle::Taken), ..Plan::default() },
        };
        if is_origin {
            return Plan { change: ours.and_then(|copy| self.keep(copy)), ..Plan::default() };
        }
        let delete = |copy: &CopyState| Change::Delete { version: copy.version.clone() };
        let is_ours = |copy: &CopyState| self.earlier_source(copy).is_none();
        // Deleting the source withdraws the credentials, so no copy outlives it.
        let Found { original, key, .. } = &situation.found;
        let is_gone = (self.origin().is_some() && original.is_none())
            || (self.key().is_some() && key.is_none());
        if let Some(copy) = ours.filter(|copy| is_gone && is_ours(copy)) {
            let obstacle = hosts.map(|_| Obstacle::NoSource);
            return Plan { change: Some(delete(copy)), obstacle, ..Plan::default() };
        }
        let Some(hosts) = hosts else {
            return ours.map(|copy| self.wind_down(situation, copy)).unwrap_or_default();
        };
        let (change, obstacle) = match (self.filling(situation, hosts), ours) {
            (Ok(filling), None) => (Some(Change::Write { filling, replaces: None }), None),
            (Ok(filling), Some(copy)) if is_ours(copy) && filling.is_in(copy) => (None, None),
            (Ok(filling), Some(copy)) => (filling.over(copy).or_else(|| Some(delete(copy))), None),
            // A botched edit of the source or the policy, or a failed renewal, leaves the last good copy.
            (Err(obstacle), copy) => (copy.and_then(|copy| self.keep(copy)), Some(obstacle)),
        };
        let lacks_copy = ours.is_none() && (obstacle.is_none() || self.key().is_none());
        Plan { change, obstacle, lacks_copy, stands_in: false }
    }

    fn selects(&self, situation: &Situation<'_>, role: Role) -> Option<Hosts> {
        self.hosts_for(situation.namespace, situation.labels, role)
    }

    /// What the copy was made from, if that is the source of an earlier policy.
    fn earlier_source(&self, copy: &CopyState) -> Option<Source> {
        copy.source.clone().filter(|source| *source != self.source)
    }

    /// Leaves a copy as it is. No watch says when an earlier source is deleted, so that is asked.
    fn keep(&self, copy: &CopyState) -> Option<Change> {
        Some(Change::Verify { version: copy.version.clone(), earlier: self.earlier_source(copy)? })
    }

    /// For a copy that no rule asks for. Anyone can forge one, so it is given only what the
    /// namespace gets under another name anyway.
    fn wind_down(&self, situation: &Situation<'_>, copy: &CopyState) -> Plan {
        let retired = self.selects(situation, Role::Retired);
        let mut successors =
            self.successors.iter().zip(&situation.successors).filter(|(next, _)| {
                retired.is_some() && next.selects(situation, Role::Syncs).is_some()
            });
        let stands_in = successors.clone().any(|(next, found)| {
            self.replaced_by.contains(&next.secret)
                && found.existing.is_none()
                && (next.key().is_none() || found.key.is_some())
        });
        let is_renamed = successors.any(|(next, found)| match (&self.source, &next.source) {
            (Source::CopyFrom(_), Source::CopyFrom(_)) => {
                situation.found.original == found.original
            }
            (ours, theirs) => ours == theirs,
        });
        let is_selected = retired.is_some() || self.selects(situation, Role::Audited).is_some();
        let is_named = is_selected && self.selects(situation, Role::Names).is_some();
        let newer = retired.filter(|_| is_renamed).and_then(|to| self.filling(situation, to).ok());
        let change = match newer.filter(|new| !new.is_in(copy)).and_then(|new| new.over(copy)) {
            Some(renewal) => Some(renewal),
            None if stands_in || is_named => self.keep(copy),
            None => {
                let (version, earlier) = (copy.version.clone(), self.earlier_source(copy));
                Some(Change::Release { version, earlier })
            }
        };
        Plan { change, stands_in, ..Plan::default() }
    }

    fn filling(&self, situation: &Situation<'_>, hosts: Hosts) -> Result<Filling, Obstacle> {
        let Found { original, key, .. } = &situation.found;
        match (&self.source, situation.token) {
            (Source::GcpKey(_), _) => {
                let Key(key) = key.as_deref().ok_or(Obstacle::NoSource)?;
                Ok(Filling::FromKey(key.map_err(Obstacle::Unusable)?, hosts))
            }
            (Source::CopyFrom(_), _) => {
                let Original(content) = original.as_deref().ok_or(Obstacle::NoSource)?;
                content.clone().map(Filling::Ready).map_err(Obstacle::Unusable)
            }
            (Source::AccessToken(_), Supplied::Token(token)) => {
                Ok(Filling::Ready(Content::from_token(token, &hosts).into()))
            }
            (Source::AccessToken(_), Supplied::NotYet) => Err(Obstacle::AwaitingToken),
            (Source::AccessToken(_), Supplied::Failed) => Err(Obstacle::NoToken),
        }
    }
}

impl Filling {
    pub(super) fn digest(&self) -> Digest {
        match self {
            Self::Ready(content) => content.digest,
            Self::FromKey(key, hosts) => key.for_hosts(hosts),
        }
    }

    /// About how many bytes the Secret holds.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Ready(content) => content.size(),
            Self::FromKey(key, hosts) => 3 * key.size * hosts.len(),
        }
    }

    fn format(&self) -> Format {
        match self {
            Self::Ready(content) => content.format,
            Self::FromKey(..) => Format::CURRENT,
        }
    }

    /// Whether the copy holds this, or a newer token for the same hosts.
    fn is_in(&self, copy: &CopyState) -> bool {
        let stamp = if let Self::Ready(content) = self { content.stamp.as_ref() } else { None };
        let Some(ours) = stamp else { return copy.digest == Some(self.digest()) };
        copy.digest.is_some_and(|digest| digest.hosts == self.digest().hosts)
            && copy.stamp.as_ref().is_some_and(|held| held.issued >= ours.issued)
    }

    /// `None` if the copy cannot be changed to this.
    fn over(self, copy: &CopyState) -> Option<Change> {
        let is_writable = copy.writable_as == Some(self.format());
        is_writable.then(|| Change::Write { filling: self, replaces: Some(copy.version.clone()) })
    }
}

#[cfg(test)]
mod tests {
    use credhook_policy::Policy;

    use super::super::content::Token;
    use super::*;

    const BY_KEY: &str = "pullSecrets:
      - {secret: pull, images: [gcr.io/a], source: {gcpKey: key}, namespaceSelector: {matchLabels: {a: x}}}
      - {secret: pull, images: [b.pkg.dev], source: {gcpKey: key}, namespaceSelector: {matchLabels: {b: x}}}
      - {secret: pull, images: [c.example]}";
    const BY_COPY: &str = "pullSecrets:
      - {secret: pull, source: {copyFrom: origin}, namespaceSelector: {matchLabels: {a: x}}}";
    const BY_TOKEN: &str = "pullSecrets:
      - {secret: pull, images: [gcr.io/a], namespaceSelector: {matchLabels: {a: x}},
         source: {accessToken: {serviceAccount: a@b.iam.gserviceaccount.com}}}";

    fn token(issued: i64) -> Token {
        Token { text: format!("token-{issued}"), issued }
    }

    /// Every target has a key, and every successor its copy and the original `next`.
    fn plan_beside(
        policy: &str,
        labels: &[&str],
        (existing, original): (Option<&Arc<Held>>, Option<&Arc<Original>>),
        next: Option<&Arc<Original>>,
    ) -> Plan {
        let target = &Target::all_in(&Policy::parse(policy).unwrap(), &[])["pull"];
        let found = |existing, original: Option<&Arc<Original>>| {
            let key = Some(Key(Ok(KeyDigest::of("{}"))).into());
            Found { existing, original: original.cloned(), key }
        };
        let successor = |_| found(Some(Held::Foreign.into()), next);
        target.plan(&Situation {
            installation: "credhook",
            namespace: "team",
            labels: &labels.iter().map(|key| (key, "x")).collect(),
            found: found(existing.cloned(), original),
            successors: target.successors.iter().map(successor).collect(),
            token: &Supplied::Token(token(5)),
        })
    }

    fn plan(
        policy: &str,
        labels: &[&str],
        existing: Option<&Arc<Held>>,
        original: Option<&Arc<Original>>,
    ) -> Plan {
        plan_beside(policy, labels, (existing, original), None)
    }

    fn hosts(hosts: &[&str]) -> Hosts {
        hosts.iter().map(|&host| host.into()).collect()
    }

    fn login(to: &[&str]) -> Content {
        Content::from_key("{}", &hosts(to))
    }

    fn state(creator: &str, content: &Content, is_writable: bool) -> CopyState {
        CopyState {
            creator: creator.into(),
            version: "7".into(),
            writable_as: is_writable.then_some(content.format),
            digest: Some(content.digest),
            source: None,
            stamp: content.stamp.clone(),
        }
    }

    fn copy(creator: &str, content: &Content, is_writable: bool) -> Arc<Held> {
        Held::Copy(state(creator, content, is_writable)).into()
    }

    fn verb(plan: &Plan) -> &'static str {
        match plan.change {
            None => "leave",
            Some(Change::Write { replaces: None, .. }) => "create",
            Some(Change::Write { .. }) => "update",
            Some(Change::Delete { .. }) => "delete",
            Some(Change::Release { .. }) => "release",
            Some(Change::Verify { .. }) => "verify",
        }
    }

    #[test]
    fn a_key_is_given_only_to_the_registries_of_the_rules_that_select_the_namespace() {
        let creates = |labels, to| {
            let filling = Filling::FromKey(KeyDigest::of("{}"), hosts(to));
            plan(BY_KEY, labels, None, None).change
                == Some(Change::Write { filling, replaces: None })
        };
        assert!(creates(&["a"], &["gcr.io"]));
        assert!(creates(&["a", "b"], &["gcr.io", "b.pkg.dev"]));
        assert!(plan(BY_KEY, &[], None, None).change.is_none());
    }

    #[test]
    fn a_copy_is_kept_fresh_and_released_when_unselected() {
        let ours = copy("credhook", &login(&["gcr.io"]), true);
        let verbs =
            [&["a"][..], &["b"], &[]].map(|labels| verb(&plan(BY_KEY, labels, Some(&ours), None)));
        assert_eq!(verbs, ["leave", "update", "release"]);
    }

    #[test]
    fn a_stale_copy_that_cannot_be_changed_is_deleted_first() {
        let frozen = copy("credhook", &login(&["old.example"]), false);
        assert_eq!(verb(&plan(BY_KEY, &["a"], Some(&frozen), None)), "delete");
    }

    #[test]
    fn the_secrets_of_users_and_of_other_installations_are_left_alone() {
        for theirs in [copy("other", &login(&["old.example"]), true), Held::Foreign.into()] {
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
        assert_eq!((verb(&missing), missing.obstacle), ("delete", Some(Obstacle::NoSource)));
        let opaque = plan(BY_COPY, &["a"], Some(&ours), Some(&Original(Err("its type")).into()));
        assert_eq!(
            (verb(&opaque), opaque.obstacle),
            ("leave", Some(Obstacle::Unusable("its type")))
        );
    }

    #[test]
    fn a_copy_from_an_earlier_source_is_replaced_and_never_just_deleted() {
        let source = Source::parse("copyFrom elsewhere");
        let ours = CopyState { source, ..state("credhook", &login(&["gcr.io"]), true) };
        let ours = Held::Copy(ours).into();
        assert_eq!(verb(&plan(BY_COPY, &["a"], Some(&ours), None)), "verify");
        let from_here = BY_COPY.replace("origin", "team");
        assert_eq!(verb(&plan(&from_here, &["a"], Some(&ours), None)), "verify");
        assert_eq!(verb(&plan(BY_KEY, &["a"], Some(&ours), None)), "update");
    }

    #[test]
    fn a_newer_token_of_another_replica_is_left_be() {
        for (issued, host, expected) in
            [(6, "gcr.io", "leave"), (4, "gcr.io", "update"), (6, "old.example", "update")]
        {
            let ours =
                copy("credhook", &Content::from_token(&token(issued), &hosts(&[host])), true);
            assert_eq!(
                verb(&plan(BY_TOKEN, &["a"], Some(&ours), None)),
                expected,
                "{issued} {host}"
            );
        }
    }

    fn with(key: &str, policy: &str) -> String {
        policy.replace("{secret:", &format!("{{{key}, secret:"))
    }

    /// Adds the same rule under another name.
    fn renamed(old: &str, new: &str) -> String {
        format!("{old}{}", new.replace("pullSecrets:", "").replace("secret: pull", "secret: new"))
    }

    #[test]
    fn a_retired_or_audited_rule_writes_nothing_but_in_a_rename() {
        let old = copy("credhook", &Content::from_token(&token(4), &hosts(&["gcr.io"])), true);
        for (key, in_a_rename) in [("retired: true", "update"), ("mode: audit", "release")] {
            let policy = with(key, BY_TOKEN);
            let verb_under = |policy: &str, labels| verb(&plan(policy, labels, Some(&old), None));
            assert_eq!(verb(&plan(&policy, &["a"], None, None)), "leave");
            assert_eq!(verb_under(&policy, &["a"]), "release");
            assert_eq!(verb_under(&format!("{policy}\n      - {{secret: pull}}"), &["a"]), "leave");
            assert_eq!(verb_under(&renamed(&policy, BY_TOKEN), &["a"]), in_a_rename);
            assert_eq!(verb_under(&renamed(&policy, BY_TOKEN), &[]), "release");
            for other in [BY_TOKEN.replace("a@b", "c@b"), BY_TOKEN.replace("{a: x}", "{b: x}")] {
                assert_eq!(verb_under(&renamed(&policy, &other), &["a"]), "release");
            }
        }
    }

    #[test]
    fn two_originals_are_the_same_credential_only_if_they_hold_the_same() {
        let policy = renamed(&with("retired: true", BY_COPY), BY_COPY);
        let original = |host| Arc::new(Original(Ok(login(&[host]).into())));
        let forged = copy("credhook", &login(&["forged.example"]), true);
        let verb_beside = |next| {
            let own = (Some(&forged), Some(&original("a.example")));
            verb(&plan_beside(&policy, &["a"], own, Some(&original(next))))
        };
        assert_eq!(["a.example", "b.example"].map(verb_beside), ["update", "release"]);
    }
}
