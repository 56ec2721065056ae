//! Gives containers the credentials of the first matching rule.

use std::borrow::Cow;

use super::mounts::{Mounting, VolumeMount};
use super::view::Container;
use super::{Admission, Stop, not_listed, yield_to};
use crate::cluster::TOKEN_EXPIRATION;
use crate::mode::Mode;
use crate::names::{FileName, quoted};
use crate::rules::{
    CREDENTIAL_CONFIG, Credentials, CredentialsRule, Federation, Injection, LIBRARY_VARIABLE,
    Variable,
};
use crate::{Fact, ServiceAccount};

/// A container that lacks credentials, and where it is in the pod.
struct Target<'a> {
    list: &'a str,
    index: usize,
    container: &'a Container<'a>,
}

impl<'a> Admission<'a> {
    pub(super) fn add_credentials(&mut self, rules: &'a [CredentialsRule]) {
        // A rule that was skipped still has the pod: a later one is another identity. One that is
        // audited has it only against others that are.
        let (mut is_taken, mut would_be_taken) = (false, false);
        for rule in rules {
            let is_audit = rule.scope.mode == Mode::Audit;
            let is_late = if is_audit { would_be_taken } else { is_taken };
            let has_the_pod = self.run(&rule.scope, |admission| {
                match admission.select(&rule.scope) {
                    Err(Stop::Unmatched(reason)) => return Err(Stop::Unmatched(reason)),
                    _ if is_late => return Err(Stop::Unmatched("an earlier rule matches")),
                    selected => selected?,
                }
                admission.apply_credentials(rule, &*admission.injection_of(rule)?)
            });
            is_taken |= has_the_pod && !is_audit;
            would_be_taken |= has_the_pod;
        }
    }

    fn injection_of(&self, rule: &'a CredentialsRule) -> Result<Cow<'a, Injection>, Stop> {
        Ok(match &rule.credentials {
            Credentials::Fixed(injection) => Cow::Borrowed(injection),
            Credentials::FromLabels(secrets) => Cow::Owned(self.key_from_labels(secrets)?),
            Credentials::FromServiceAccount => Cow::Owned(self.federation_from_annotations()?),
        })
    }

    fn apply_credentials(
        &mut self,
        rule: &'a CredentialsRule,
        injection: &Injection,
    ) -> Result<(), Stop> {
        let targets = self.targets(rule, injection);
        if targets.is_empty() {
            return Err(Stop::Unneeded(self.why_no_target().into()));
        }
        let pod_defaults = self.cluster.pod_defaults();
        if let Some(first) = pod_defaults.iter().find(|other| other.may_clash(self.pod, injection))
        {
            return Err(yield_to(first));
        }
        let account = self.service_account();
        self.check_usable(injection, &account)?;
        self.inject(rule, injection, targets)?;
        self.annotations.add(&rule.scope.annotation, injection.summary.clone());
        if let Some((key, identity)) = injection.key.as_ref().zip(account.bound_to()) {
            let warning = format!(
                "the key `{}` takes the place of {}, which the pod has by Workload Identity",
                key.secret,
                quoted(identity)
            );
            self.decision.warn(&rule.scope.name, &warning);
        }
        Ok(())
    }

    fn why_no_target(&self) -> &'static str {
        let containers = || self.spec.containers().map(|(.., container)| container);
        let own = containers().filter(|container| container.env.contains(LIBRARY_VARIABLE));
        match (own.count(), containers().count()) {
            (_, 0) => "the pod has no containers",
            (0, _) => "every container is listed to be skipped",
            (own, all) if own == all => "every container sets GOOGLE_APPLICATION_CREDENTIALS",
            _ => "every container sets GOOGLE_APPLICATION_CREDENTIALS or is listed to be skipped",
        }
    }

    fn key_from_labels(&self, secrets: &[String]) -> Result<Injection, Stop> {
        let secret = self.pod.label("gcp-cred-secret");
        let secret = secret.ok_or(Stop::Unmatched("the pod has no `gcp-cred-secret` label"))?;
        if !secrets.iter().any(|listed| listed == secret) {
            return Err(no_credentials(format!("{} is not in `fromLabels`", quoted(secret))));
        }
        let file = self.pod.label("gcp-cred-secret-filename").map(str::to_owned);
        let file = file.map(FileName::try_from).transpose().map_err(no_credentials)?;
        Ok(Injection::labelled_key(secret, file))
    }

    fn federation_from_annotations(&self) -> Result<Injection, Stop> {
        let name = self.service_account_name();
        self.await_account(|next| next != name)?;
        let account = match self.cluster.latest_service_account(name) {
            Fact::Known(account) => account,
            Fact::Absent => return Err(Stop::Unmatched("the pod's ServiceAccount does not exist")),
            Fact::Unchecked => {
                return Err(Stop::Unmatched(
                    "the pod's ServiceAccount was not given, so its annotations are not known",
                ));
            }
            Fact::Unavailable => {
                return Err(no_credentials("the pod's ServiceAccount could not be read"));
            }
        };
        let annotations = account.federation();
        let annotations =
            annotations.ok_or(Stop::Unmatched("the ServiceAccount names no Google identity"))?;
        Federation::from_annotations(annotations, self.pod.annotation(TOKEN_EXPIRATION).as_deref())
            .map(Injection::federation)
            .map_err(|cause| no_credentials(format!("in the federation annotations, {cause}")))
    }

    fn targets(&self, rule: &CredentialsRule, injection: &Injection) -> Vec<Target<'a>> {
        let is_federation = injection.config.is_some();
        let skipped = self.pod.annotation("cloud.google.com/skip-containers");
        let skipped = skipped.filter(|_| is_federation).unwrap_or_default();
        let is_wanted = |container: &Container<'_>| {
            let name = &*container.name;
            !container.env.contains(LIBRARY_VARIABLE)
                && !rule.skip_containers.iter().any(|listed| listed == name)
                && !skipped.split_terminator(',').any(|listed| listed.trim() == name)
        };
        let containers = self.spec.containers().filter(|(.., container)| is_wanted(container));
        containers.map(|(list, index, container)| Target { list, index, container }).collect()
    }

    /// Stops at credentials that would get the pod refused, or leave it waiting for a volume.
    fn check_usable(&self, injection: &Injection, account: &ServiceAccount) -> Result<(), Stop> {
        let Some(key) = &injection.key else {
            let name = self.spec.service_account();
            return name.map(drop).ok_or_else(|| no_credentials("the pod has no ServiceAccount"));
        };
        if account.forbids_mounting(&key.secret) {
            return Err(not_listed(&key.secret, "secrets"));
        }
        let state = match self.cluster.secret(&key.secret) {
            Fact::Known(secret) if secret.has_file(&key.file) => return Ok(()),
            Fact::Unchecked => return Ok(()),
            Fact::Known(_) => format!("has no file `{}`", key.file),
            Fact::Absent => "is not in this namespace".into(),
            Fact::Unavailable => "could not be read".into(),
        };
        Err(no_credentials(format!("the Secret `{}` {state}", key.secret)))
    }

    fn inject(
        &mut self,
        rule: &CredentialsRule,
        injection: &Injection,
        targets: Vec<Target<'a>>,
    ) -> Result<(), Stop> {
        let mounting = Mounting::new(self.spec, &injection.mounts).map_err(no_credentials)?;
        let (mut ready, mut obstacles) = (Vec::with_capacity(targets.len()), Vec::new());
        for target in targets {
            match mounting.missing_from(target.container) {
                Ok(mounts) => ready.push((target, mounts)),
                Err(obstacle) => obstacles.push(obstacle),
            }
        }
        if ready.is_empty() {
            return Err(no_credentials(obstacles.into_iter().next().unwrap_or_default()));
        }
        if let Some(config) = &injection.config
            && !self.annotations.add(CREDENTIAL_CONFIG, config.clone())
        {
            let cause = format!("the annotation `{CREDENTIAL_CONFIG}` is taken, or does not fit");
            return Err(no_credentials(cause));
        }
        for obstacle in obstacles {
            self.decision.warn(&rule.scope.name, &format!("{obstacle}, so it gets no credentials"));
        }
        mounting.add_volumes(ready.iter().flat_map(|(_, mounts)| mounts), &mut self.patch);
        for (target, mounts) in &ready {
            self.patch_container(target, mounts, &injection.variables);
        }
        Ok(())
    }

    fn patch_container(
        &mut self,
        target: &Target<'_>,
        mounts: &[VolumeMount<'_>],
        variables: &[Variable],
    ) {
        let Target { list, index, container } = target;
        let unset = variables.iter().filter(|variable| !container.env.contains(variable.name));
        let variables: Vec<_> = unset.map(|variable| &*variable.entry).collect();
        let (has_env, has_mounts) = (container.env.exists(), container.volume_mounts.exists());
        self.patch.extend(format_args!("/spec/{list}/{index}/env"), has_env, &variables);
        self.patch.extend(format_args!("/spec/{list}/{index}/volumeMounts"), has_mounts, mounts);
    }
}

fn no_credentials(cause: impl std::fmt::Display) -> Stop {
    Stop::Skipped(format!("no GCP credentials added: {cause}"))
}
