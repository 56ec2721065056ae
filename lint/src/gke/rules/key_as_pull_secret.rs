//! `key-as-pull-secret`: a key's Secret is named as a pull secret.

use std::collections::HashMap;

use crate::gke::Context;
use crate::gke::facts::{Answer, MountedKey, PullSecret, Step};
use crate::gke::pulls::{Credentials, advice, holds_logins};
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "key-as-pull-secret",
    about: About::Gke,
    summary: "The Secret that holds a Google key is named as a pull secret, which it cannot be.",
    why: "The kubelet reads only Secrets of type `kubernetes.io/dockerconfigjson` or `kubernetes.io/dockercfg`.
It passes over any other without a word and pulls as the node.

It is an error if a step also mounts the Secret as its key, and a warning if it only has the name of Kubeflow's keys.",
    fix: "Make a pull secret from the key with `kubectl create secret docker-registry`, with the user name
`_json_key`, and name that one. credhook's `source: {gcpKey: …}` keeps one in each namespace.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("pod.yaml", "
apiVersion: v1
kind: Pod
spec:
  imagePullSecrets: [{name: user-gcp-sa}]
  containers: [{name: train, image: gcr.io/acme-ml/train}]
")],
        good: &[Sample::File("pod.yaml", "
apiVersion: v1
kind: Pod
spec:
  imagePullSecrets: [{name: gcr-pull}]
  containers: [{name: train, image: gcr.io/acme-ml/train}]
")],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let credentials = Credentials::of(context.head);
    // A workflow's pull secret reaches all of its steps, and is one fault.
    let mut by_place = HashMap::<_, Finding>::new();
    for step in &context.head.steps {
        let keyring = credentials.keyring(step, &|_| Answer::Maybe);
        for &(secret, ref defined) in &keyring.pull_secrets {
            let mounted = keyring.key_in(secret, defined);
            let is_suspect =
                MountedKey::KUBEFLOW_SECRETS.contains(&&*secret.name) && !holds_logins(defined);
            if mounted.is_none() && !is_suspect {
                continue;
            }
            let found = finding(step, secret, mounted);
            let place = (secret.place.to_string(), &secret.name);
            if by_place
                .get(&place)
                .is_none_or(|earlier| earlier.own_severity() < found.own_severity())
            {
                by_place.insert(place, found);
            }
        }
    }
    by_place.into_values().collect()
}

fn finding(step: &Step, secret: &PullSecret, mounted: Option<&MountedKey>) -> Finding {
    let severity = if mounted.is_some() { Severity::Error } else { Severity::Warning };
    let message = format!(
        "`{}` holds a service account key, so the kubelet ignores it as a pull secret",
        secret.name
    );
    let assumed =
        MountedKey { secret: secret.name.clone(), file: None, place: secret.place.clone() };
    let mut images = step.images.iter().map(|image| &*image.reference);
    let image = images.find(|image| image.contains("gcr.io/") || image.contains(".pkg.dev/"));
    let advice = advice::pull_secret(step.language, mounted.unwrap_or(&assumed), image);
    let finding = Finding::new(severity, secret.place.clone(), message)
        .resource(&step.name)
        .label("must be of type kubernetes.io/dockerconfigjson")
        .help(format!("make a pull secret from the key:\n{advice}"));
    match mounted {
        Some(key) => finding.related(key.place.clone(), "mounted here as a key"),
        None => finding.note("Kubeflow gives this name to a Secret that holds a key"),
    }
}
