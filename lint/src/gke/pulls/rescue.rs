//! Whether a PodDefault or credhook would give a step a pull secret.

use std::collections::HashMap;

use credhook_policy::{Image, PlannedPod, Policy};

use super::credentials::{Credentials, IsDeployed, account_names, nearest};
use crate::gke::facts::{Answer, Facts, Labels, Named, PodDefault, Step, StepImage, Text};

pub(super) struct Rescuer<'a> {
    policy: Option<&'a Policy>,
    pod_defaults: Vec<&'a Named<PodDefault>>,
    namespaces: HashMap<&'a str, Vec<&'a Named<Labels>>>,
}

fn known_labels(step: &Step) -> Labels {
    let known = |(key, value): (&Text, &Text)| Some((key.known()?.into(), value.known()?.into()));
    step.labels.iter().filter_map(known).collect()
}

impl<'a> Rescuer<'a> {
    pub fn new(policy: Option<&'a Policy>, facts: &'a Facts) -> Self {
        let mut namespaces = HashMap::<_, Vec<_>>::new();
        for namespace in &facts.namespaces {
            namespaces.entry(&*namespace.name).or_default().push(namespace);
        }
        let mut pod_defaults = Vec::from_iter(&facts.pod_defaults);
        pod_defaults.retain(|default| !default.content.pull_secrets.is_empty());
        Self { policy, pod_defaults, namespaces }
    }

    /// The evidence, in words.
    pub fn rescue(
        &self,
        step: &'a Step,
        image: &StepImage,
        credentials: &Credentials<'a>,
        is_deployed: IsDeployed<'_>,
    ) -> Option<String> {
        self.by_pod_default(step, image, credentials, is_deployed)
            .or_else(|| self.by_policy(step, image, is_deployed))
    }

    fn by_pod_default(
        &self,
        step: &'a Step,
        image: &StepImage,
        credentials: &Credentials<'a>,
        is_deployed: IsDeployed<'_>,
    ) -> Option<String> {
        let exclusion = step.annotations.get("poddefault.admission.kubeflow.org/exclude");
        if self.pod_defaults.is_empty() || exclusion.is_some_and(|value| *value == "true") {
            return None;
        }
        let labels = known_labels(step);
        let Named { name, namespace, .. } = self.pod_defaults.iter().find(|default| {
            let PodDefault { selector, pull_secrets } = &default.content;
            default.may_share_namespace(step)
                && is_deployed(&default.origins) != Answer::No
                && selector.matches(|key| labels.get(key).map(String::as_str))
                && (credentials.keyring_of(pull_secrets, step, is_deployed))
                    .objections(&image.reference)
                    .is_none()
        })?;
        let is_sure = namespace.is_some() && step.namespace.is_some();
        let proviso = if is_sure { "" } else { ", provided that the step runs in its namespace" };
        Some(format!("the PodDefault `{name}` would add a pull secret{proviso}"))
    }

    fn by_policy(
        &self,
        step: &Step,
        image: &StepImage,
        is_deployed: IsDeployed<'_>,
    ) -> Option<String> {
        let policy = self.policy?;
        let switch = step.annotations.get("credhook.io/inject");
        if switch.is_some_and(|on| on.eq_ignore_ascii_case("false")) {
            return None;
        }
        let labels = known_labels(step);
        let may_get_label = |key: &str| {
            step.labels.contains_key(key)
                || step.added_labels.iter().any(|added| key.starts_with(added))
        };
        let namespace = step.namespace.as_deref();
        let declared = namespace.and_then(|name| self.namespaces.get(name));
        let declared = nearest(declared.into_iter().flatten().copied(), step, is_deployed);
        let namespace_labels = if let [only] = declared[..] { Some(only) } else { None };
        let images = Vec::from_iter(Image::parse(&image.reference));
        let running_as = |service_account| {
            let pod = PlannedPod {
                images: &images,
                labels: &labels,
                may_have_other_labels: step.labels.keys().any(|key| !key.is_known()),
                service_account,
                namespace,
            };
            policy.rescue(&pod, &may_get_label, namespace_labels)
        };
        let rescue = match account_names(step) {
            Some(names) => names.into_iter().find_map(|name| running_as(Some(name))),
            None => running_as(None),
        }?;
        let (rule, assumed) = (rescue.rule.name(), rescue.assumptions.join(", and "));
        Some(format!("credhook's rule `{rule}` would add a pull secret, provided that {assumed}"))
    }
}
