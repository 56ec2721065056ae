//! Reads the pods of ordinary workloads, and the objects that change how pods pull.

use super::field::Field;
use super::pod::{Pod, pull_secrets};
use super::yaml::Yaml;
use crate::gke::facts::{Facts, ServiceAccount, StepLanguage};

/// How far below `spec` a pod may be. A JobSet's is the deepest seen, at 6.
const DEEPEST_POD: usize = 8;

/// Finds pod specs by their shape, so that Deployments, TFJobs and Notebooks are all one case.
pub(crate) fn pods(object: &impl Field) -> Vec<Pod> {
    let mut pods = Vec::new();
    let metadata = object.get("metadata");
    let name = metadata.as_ref().and_then(|it| it.get("name").or_else(|| it.get("generateName")));
    let name = name.as_ref().unwrap_or(object).text();
    let mut blank = Pod::new(name.value, name.place, StepLanguage::PodSpec);
    blank.step.namespace = metadata.and_then(|it| it.get("namespace")?.known());
    if let Some(spec) = object.get("spec") {
        search(object, &spec, DEEPEST_POD, &blank, &mut pods);
    }
    pods
}

fn search<F: Field>(parent: &F, field: &F, depth: usize, blank: &Pod, pods: &mut Vec<Pod>) {
    if field.list(&["containers"]).iter().any(|container| container.get("image").is_some()) {
        let mut pod = blank.clone();
        pod.read_spec(field);
        if let Some(metadata) = parent.get("metadata") {
            pod.read_metadata(&metadata);
        }
        pods.push(pod);
    } else if depth > 0 {
        for child in field.children() {
            search(field, &child, depth - 1, blank, pods);
        }
    }
}

pub(super) fn read_service_account(account: Yaml<'_>, facts: &mut Facts) {
    let Some(metadata) = account.get("metadata") else { return };
    let opt_in = metadata.at(&["annotations", "iam.gke.io/enable-wi-image-pull"]);
    let account = ServiceAccount {
        name: metadata.string("name").unwrap_or_default(),
        namespace: metadata.get("namespace").and_then(|name| name.known()),
        pull_secrets: account.get("imagePullSecrets").iter().flat_map(pull_secrets).collect(),
        pulls_as_itself: opt_in.is_some_and(|value| value.known().is_none_or(|it| it == "true")),
    };
    if account.pulls_as_itself || !account.pull_secrets.is_empty() {
        facts.service_accounts.push(account);
    }
}

pub(super) fn read_secret(secret: Yaml<'_>, facts: &mut Facts) {
    if secret.str("type").is_some_and(|kind| kind.starts_with("kubernetes.io/docker")) {
        facts.registry_secrets.extend(secret.get("metadata").and_then(|it| it.string("name")));
    }
}
