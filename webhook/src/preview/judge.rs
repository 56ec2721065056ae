//! Takes one object through admission, as the API server would. Pure.

use anyhow::{Context, Result, anyhow};
use crdlint_manifest::Node;
use credhook_policy::{Decision, Outcome, Policy, ProfileWrite, Step};
use json_patch::PatchOperation;
use serde_json::Value;

use super::described::DescribedCluster;
use super::inputs::{Request, Subject};

pub(super) struct Preview<'a> {
    pub(super) subject: &'a Subject<'a>,
    /// Why no rule was asked, if none was.
    pub(super) exemption: Option<&'static str>,
    /// With the patch applied.
    pub(super) object: Value,
    pub(super) patch: Vec<PatchOperation>,
    /// One for each round of admission.
    decisions: Vec<Decision>,
}

pub(super) fn judge<'a>(
    policy: &Policy,
    cluster: &DescribedCluster,
    subject: &'a Subject<'a>,
) -> Result<Preview<'a>> {
    let (exemption, patch, decisions) = Default::default();
    let mut preview = Preview { subject, exemption, object: subject.object(), patch, decisions };
    let malformed = || format!("{}: {} is malformed", subject.place, subject.title);
    match &subject.request {
        Request::NewPod { namespace } if policy.excludes(namespace) => {
            preview.exemption = Some("the chart does not send this namespace's pods to credhook");
        }
        Request::NewPod { namespace } => {
            let cluster = cluster.namespace(namespace);
            let decide = |pod: &str| Ok(policy.admit_pod(&serde_json::from_str(pod)?, &cluster));
            preview.admit(decide).with_context(malformed)?;
        }
        Request::OldPod => preview.exemption = Some("a pod is patched only when it is created"),
        Request::Profile { old, user } => {
            let old = old.map(Node::to_json).unwrap_or_default().to_string();
            let pruning = &cluster.pruning(&preview.object);
            for round in [Policy::default_profile, Policy::validate_profile] {
                let decide = |new: &str| {
                    let (new, old) = (serde_json::from_str(new)?, serde_json::from_str(&old)?);
                    let write =
                        ProfileWrite { new: &new, old: Option::as_ref(&old), user, pruning };
                    Ok(round(policy, &write))
                };
                preview.admit(decide).with_context(malformed)?;
            }
        }
    }
    Ok(preview)
}

impl Preview<'_> {
    /// One round of admission: decides about the object's JSON, and applies the patch.
    fn admit(&mut self, decide: impl FnOnce(&str) -> serde_json::Result<Decision>) -> Result<()> {
        // The position is in JSON of our making, and would mislead.
        let without_position = |error: serde_json::Error| {
            let message = error.to_string();
            anyhow!("{}", message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause))
        };
        let decision = decide(&self.object.to_string()).map_err(without_position)?;
        let patch: Vec<_> = serde_json::from_str(decision.patch.as_deref().unwrap_or("[]"))?;
        json_patch::patch(&mut self.object, &patch)?;
        self.patch.extend(patch);
        self.decisions.push(decision);
        Ok(())
    }

    /// As `NAMESPACE/NAME`.
    pub(super) fn unusable_secrets(&self) -> impl Iterator<Item = String> {
        let names = self.decisions.iter().flat_map(|decision| &decision.unusable_secrets);
        names.filter_map(|name| Some(format!("{}/{name}", self.subject.namespace()?)))
    }

    pub(super) fn refusal(&self) -> Option<&str> {
        self.decisions.iter().find_map(|decision| decision.refusal.as_deref())
    }

    /// Whether it is a pod that lacks something or a Profile at fault, under audit too.
    pub(super) fn is_amiss(&self) -> bool {
        let is_pod = self.subject.namespace().is_some();
        let telling = if is_pod { Outcome::Applied } else { Outcome::Refused };
        self.steps().any(|step| step.outcome == telling)
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.decisions.iter().flat_map(|decision| &decision.steps)
    }

    pub(super) fn warnings(&self) -> impl Iterator<Item = &String> {
        self.decisions.iter().flat_map(|decision| &decision.warnings)
    }

    pub(super) fn result(&self) -> &'static str {
        match self.refusal() {
            Some(_) => "refused",
            None if self.patch.is_empty() => "unchanged",
            None => "patched",
        }
    }
}
