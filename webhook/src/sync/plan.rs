//! What to do about one pull secret in one namespace. Pure.

use std::sync::Arc;

use credhook_policy::{Labels, Source, Supply};

use super::content::{
    CURRENT, Content, CopyState, Digest, Format, Held, Hosts, Key, KeyDigest, Original,
};
use super::target::{Role, Target};
use super::token::Supplied;

/// What is known about one namespace.
pub(super) struct Situation<'a> {
    pub(super) installation: &'a str,
    pub(super) namespace: &'a str,
    pub(super) labels: &'a Labels,
    /// What has the pull secret's name here.
    pub(super) existing: Option<&'a Held>,
    /// For `copyFrom`, what has that name in the source namespace.
    pub(super) original: Option<&'a Original>,
    /// For `gcpKey`, the key in this namespace.
    pub(super) key: Option<&'a Key>,
    /// For `accessToken`.
    pub(super) token: &'a Supplied,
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
    /// Deletes the copy, unless a replica or a pod still needs it.
    Release {
        version: String,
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
}

impl Target {
    pub(super) fn plan(&self, situation: &Situation<'_>) -> Plan {
        if self.origin() == Some(situation.namespace) {
            return Plan::default();
        }
        let hosts = self.hosts_for(situation.labels, &[Role::Syncs]);
        let ours = match situation.existing {
            None => None,
            Some(Held::Copy(copy)) if copy.creator == situation.installation => Some(copy),
            Some(_) => return Plan { obstacle: hosts.map(|_| Obstacle::Taken), ..Plan::default() },
        };
        let Some(hosts) = hosts else {
            let change = ours.and_then(|copy| self.wind_down(situation, copy));
            return Plan { change, ..Plan::default() };
        };
        let delete = |copy: &CopyState| Change::Delete { version: copy.version.clone() };
        let (change, obstacle) = match (self.filling(situation, hosts), ours) {
            (Ok(filling), None) => (Some(Change::Write { filling, replaces: None }), None),
            (Ok(filling), Some(copy)) if self.made(copy) && filling.is_in(copy) => (None, None),
            (Ok(filling), Some(copy)) => (filling.over(copy).or_else(|| Some(delete(copy))), None),
            // Deleting the source withdraws the credentials, so no copy outlives it.
            (Err(Obstacle::NoSource), Some(copy)) if self.made(copy) => {
                (Some(delete(copy)), Some(Obstacle::NoSource))
            }
            // A botched edit of the source or the policy, or a failed renewal, leaves the last good copy.
            (Err(obstacle), _) => (None, Some(obstacle)),
        };
        let lacks_copy = ours.is_none() && (obstacle.is_none() || self.key().is_none());
        Plan { change, obstacle, lacks_copy }
    }

    /// Whether the copy is from this source, and not from that of an earlier policy.
    fn made(&self, copy: &CopyState) -> bool {
        copy.source.as_ref().is_none_or(|source| *source == self.source())
    }

    /// For a copy that no rule asks for. Anyone can forge one, so it is renewed only in a namespace
    /// that some rule with a source selects.
    fn wind_down(&self, situation: &Situation<'_>, copy: &CopyState) -> Option<Change> {
        let release = Change::Release { version: copy.version.clone() };
        let Some(hosts) = self.hosts_for(situation.labels, &[Role::Audited, Role::Retired]) else {
            return Some(release);
        };
        let newer = self.filling(situation, hosts).ok().filter(|filling| !filling.is_in(copy));
        let is_named = self.hosts_for(situation.labels, &[Role::Names]).is_some();
        newer.and_then(|filling| filling.over(copy)).or((!is_named).then_some(release))
    }

    fn filling(&self, situation: &Situation<'_>, hosts: Hosts) -> Result<Filling, Obstacle> {
        match (&self.supply, situation.token) {
            (Supply::Secret(Source::GcpKey(_)), _) => {
                let Key(key) = situation.key.ok_or(Obstacle::NoSource)?;
                Ok(Filling::FromKey(key.map_err(Obstacle::Unusable)?, hosts))
            }
            (Supply::Secret(Source::CopyFrom(_)), _) => {
                let Original(content) = situation.original.ok_or(Obstacle::NoSource)?;
                content.clone().map(Filling::Ready).map_err(Obstacle::Unusable)
            }
            (Supply::AccessToken(_), Supplied::Token(token)) => {
                Ok(Filling::Ready(Content::from_token(token, &hosts).into()))
            }
            (Supply::AccessToken(_), Supplied::NotYet) => Err(Obstacle::AwaitingToken),
            (Supply::AccessToken(_), Supplied::Failed) => Err(Obstacle::NoToken),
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
            Self::FromKey(..) => CURRENT,
        }
    }

    /// Whether the copy holds this, or a newer token for the same hosts.
    fn is_in(&self, copy: &CopyState) -> bool {
        let stamp = if let Self::Ready(content) = self { content.stamp.as_ref() } else { None };
        let Some(ours) = stamp else { return copy.digest == Some(self.digest()) };
        copy.digest.is_some_and(|digest| digest.hosts == self.digest().hosts)
            && copy.stamp.as_ref().is_some_and(|it| it.issued >= ours.issued)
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

    fn plan(
        policy: &str,
        labels: &[&str],
        existing: Option<&Held>,
        original: Option<&Original>,
    ) -> Plan {
        Target::all_in(&Policy::parse(policy).unwrap())["pull"].plan(&Situation {
            installation: "credhook",
            namespace: "team",
            labels: &labels.iter().map(|key| (key, "x")).collect(),
            existing,
            original,
            key: Some(&Key(Ok(KeyDigest::of("{}")))),
            token: &Supplied::Token(token(5)),
        })
    }

    fn hosts(hosts: &[&str]) -> Hosts {
        hosts.iter().map(|&host| host.into()).collect()
    }

    fn login(to: &[&str]) -> Content {
        Content::from_key("{}", &hosts(to))
    }

    fn copy(creator: &str, content: &Content, is_writable: bool) -> Held {
        Held::Copy(CopyState {
            creator: creator.into(),
            version: "7".into(),
            writable_as: is_writable.then_some(content.format),
            digest: Some(content.digest),
            source: None,
            stamp: content.stamp.clone(),
        })
    }

    fn verb(plan: &Plan) -> &'static str {
        match plan.change {
            None => "leave",
            Some(Change::Write { replaces: None, .. }) => "create",
            Some(Change::Write { .. }) => "update",
            Some(Change::Delete { .. }) => "delete",
            Some(Change::Release { .. }) => "release",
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
        let verbs = [&["a"][..], &["b"], &[]].map(|it| verb(&plan(BY_KEY, it, Some(&ours), None)));
        assert_eq!(verbs, ["leave", "update", "release"]);
    }

    #[test]
    fn a_stale_copy_that_cannot_be_changed_is_deleted_first() {
        let frozen = copy("credhook", &login(&["old.example"]), false);
        assert_eq!(verb(&plan(BY_KEY, &["a"], Some(&frozen), None)), "delete");
    }

    #[test]
    fn the_secrets_of_users_and_of_other_installations_are_left_alone() {
        for theirs in [copy("other", &login(&["old.example"]), true), Held::Foreign] {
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
        let opaque = plan(BY_COPY, &["a"], Some(&ours), Some(&Original(Err("its type"))));
        assert_eq!(
            (verb(&opaque), opaque.obstacle),
            ("leave", Some(Obstacle::Unusable("its type")))
        );
    }

    #[test]
    fn a_copy_from_an_earlier_source_is_replaced_and_never_just_deleted() {
        let Held::Copy(ours) = copy("credhook", &login(&["gcr.io"]), true) else { unreachable!() };
        let ours = Held::Copy(CopyState { source: Some("copyFrom elsewhere".into()), ..ours });
        assert_eq!(verb(&plan(BY_COPY, &["a"], Some(&ours), None)), "leave");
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

    #[test]
    fn a_retired_or_audited_rule_makes_no_copy_and_renews_only_where_it_selects() {
        let holding = |issued| {
            copy("credhook", &Content::from_token(&token(issued), &hosts(&["gcr.io"])), true)
        };
        for key in ["retired: true", "mode: audit"] {
            let policy = BY_TOKEN.replace("{secret:", &format!("{{{key}, secret:"));
            assert_eq!(verb(&plan(&policy, &["a"], None, None)), "leave");
            assert_eq!(verb(&plan(&policy, &["a"], Some(&holding(4)), None)), "update");
            assert_eq!(verb(&plan(&policy, &["a"], Some(&holding(5)), None)), "release");
            assert_eq!(verb(&plan(&policy, &[], Some(&holding(4)), None)), "release");
            let still_named = format!("{policy}\n      - {{secret: pull}}");
            assert_eq!(verb(&plan(&still_named, &["a"], Some(&holding(5)), None)), "leave");
        }
    }
}
