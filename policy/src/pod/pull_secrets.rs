//! Appends the pull secret of every matching rule.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{Admission, Stop, not_listed};
use crate::{Fact, Image, PullSecretRule, Source};

#[derive(Serialize)]
struct Reference<'a> {
    name: &'a str,
    #[serde(skip)]
    order: usize,
}

impl<'a> Admission<'a> {
    pub(super) fn add_pull_secrets(
        &mut self,
        rules: &'a [PullSecretRule],
        retired: &'a [PullSecretRule],
    ) {
        if rules.is_empty() {
            return;
        }
        let images = self.spec.images();
        let mut added = BTreeMap::new();
        for rule in rules {
            self.run(&rule.scope, |admission| {
                admission.add_pull_secret(rule, retired, &images, &mut added)
            });
        }
        let mut added: Vec<_> = added.into_values().collect();
        added.sort_unstable_by_key(|reference| reference.order);
        self.patch.extend("/spec/imagePullSecrets", self.spec.image_pull_secrets.exists(), &added);
    }

    fn add_pull_secret(
        &mut self,
        rule: &'a PullSecretRule,
        retired: &'a [PullSecretRule],
        images: &[Image<'_>],
        added: &mut BTreeMap<&'a str, Reference<'a>>,
    ) -> Result<(), Stop> {
        if !rule.covers_any(images) {
            return Err(Stop::Unmatched("no image matches `images`"));
        }
        self.select(&rule.scope)?;
        let name = rule.secret();
        if self.spec.image_pull_secrets.contains(name) {
            return Err(Stop::Unneeded(self.already_listed(rule)));
        }
        if added.contains_key(name) {
            return Err(Stop::Unneeded("an earlier rule adds the same pull secret".into()));
        }
        if self.service_account().forbids_pulling_with(name) {
            return Err(not_listed(name, "imagePullSecrets"));
        }
        let is_addable = |old: &&str| {
            !self.spec.image_pull_secrets.contains(old)
                && !added.contains_key(old)
                && !self.service_account().forbids_pulling_with(old)
        };
        let stand_in = self.stand_in(rule, retired, images).filter(is_addable);
        // Unlike a volume, a missing pull secret stops nothing, and works once it appears.
        if let Some(fault) = self.pull_secret_fault(rule, rule.is_audit()) {
            let too = stand_in.map(|old| format!("; the pod also gets the retired `{old}`"));
            let warning = format!("the pull secret `{name}` {fault}{}", too.unwrap_or_default());
            self.decision.warn(rule.name(), &warning);
        }
        for name in stand_in.into_iter().chain([name]).filter(|_| !rule.is_audit()) {
            added.insert(name, Reference { name, order: added.len() });
        }
        self.annotations.add(&rule.scope.annotation, format!("pull secret {name}"));
        Ok(())
    }

    /// That the pod has the name says nothing of the Secret.
    fn already_listed(&mut self, rule: &PullSecretRule) -> Cow<'static, str> {
        let name = rule.secret();
        if let Some(fault) = self.pull_secret_fault(rule, false) {
            self.decision.unusable_secrets.push(name.into());
            return format!("the pod lists `{name}`, but that Secret {fault}").into();
        }
        match self.cluster.secret(name) {
            Fact::Known(_) => "the pod already lists the pull secret".into(),
            _ => format!("the pod lists `{name}`; whether that Secret exists is not known").into(),
        }
    }

    /// The retired Secret that this namespace goes on with until the rule's own has been made. That
    /// a namespace has no key is its own doing, and nothing to wait for.
    fn stand_in(
        &self,
        rule: &PullSecretRule,
        retired: &'a [PullSecretRule],
        images: &[Image<'_>],
    ) -> Option<&'a str> {
        let is_absent = |secret: &str| self.cluster.secret(secret) == Fact::Absent;
        let is_awaited = match rule.source().filter(|_| !retired.is_empty() && !rule.is_audit())? {
            Source::GcpKey(key) => is_absent(rule.secret()) && !is_absent(key),
            _ => is_absent(rule.secret()),
        };
        let serves = |old: &&PullSecretRule| {
            rule.replaces(old)
                && old.covers_any(images)
                && self.select(&old.scope).is_ok()
                && matches!(self.cluster.secret(old.secret()), Fact::Known(_))
        };
        retired.iter().filter(|_| is_awaited).find(serves).map(PullSecretRule::secret)
    }

    /// A trial has no copies made, so it is no fault of one that there is none.
    fn pull_secret_fault(&self, rule: &PullSecretRule, is_trial: bool) -> Option<String> {
        Some(match (self.cluster.secret(rule.secret()), rule.source()) {
            (Fact::Known(secret), _) if !secret.is_pull_secret() => {
                "is not of type kubernetes.io/dockerconfigjson, so the kubelet ignores it".into()
            }
            (Fact::Absent, None) => "is not in this namespace".into(),
            (Fact::Absent, Some(Source::GcpKey(key)))
                if self.cluster.secret(key) == Fact::Absent =>
            {
                format!("cannot be built, because this namespace has no Secret `{key}`")
            }
            (Fact::Absent, Some(_)) if is_trial => return None,
            (Fact::Absent, Some(Source::GcpKey(key))) => {
                format!("is not in this namespace yet; it is built from the Secret `{key}`")
            }
            (Fact::Absent, Some(Source::CopyFrom(from))) => {
                format!("is not in this namespace yet; it is copied from namespace `{from}`")
            }
            (Fact::Absent, Some(Source::AccessToken(account))) => {
                format!("is not in this namespace yet; it holds a token of `{account}`")
            }
            _ => return None,
        })
    }
}
