//! Whether credhook would give a step a pull secret.

use std::collections::HashMap;
use std::path::Path;

use credhook_policy::{Image, PlannedPod, Policy, Rescue};

use super::credentials::{account_names, nearest};
use crate::gke::facts::{Facts, Labels, Named, Step, StepImage, Text};
use crate::gke::placement::Answer;

pub(super) struct Rescuer<'a> {
    policy: &'a Policy,
    namespaces: HashMap<&'a str, Vec<&'a Named<Labels>>>,
}

impl<'a> Rescuer<'a> {
    pub fn new(policy: &'a Policy, facts: &'a Facts) -> Self {
        let mut namespaces = HashMap::<_, Vec<_>>::new();
        // kustomize may give a Namespace more labels.
        for it in facts.namespaces.iter().filter(|it| !facts.kustomized.contains_key(&it.file)) {
            namespaces.entry(&*it.name).or_default().push(it);
        }
        Self { policy, namespaces }
    }

    pub fn rescue(
        &self,
        step: &Step,
        image: &StepImage,
        is_deployed: &dyn Fn(&Path) -> Answer,
    ) -> Option<Rescue<'a>> {
        let switch = step.annotations.get("credhook.io/inject");
        if switch.is_some_and(|on| on.eq_ignore_ascii_case("false")) {
            return None;
        }
        let known =
            |(key, value): (&Text, &Text)| Some((key.known()?.into(), value.known()?.into()));
        let labels: Labels = step.labels.iter().filter_map(known).collect();
        let may_get_label = |key: &str| {
            step.labels.contains_key(key) || step.added_labels.iter().any(|it| key.starts_with(it))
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
            self.policy.rescue(&pod, &may_get_label, namespace_labels)
        };
        match account_names(step) {
            Some(names) => names.into_iter().find_map(|name| running_as(Some(name))),
            None => running_as(None),
        }
    }
}
