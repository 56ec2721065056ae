//! Works out which private images the node itself must pull, because no credential of the pod can.

pub(crate) mod advice;
mod registries;

use std::collections::{HashMap, HashSet};

use credhook_policy::{Image, PlannedPod, Policy, Rescue};
use registries::Registries;

use crate::gke::facts::{
    Facts, MountedKey, PullSecret, ServiceAccount, Step, StepImage, StepLanguage,
};
use crate::placeholder::is_placeholder;

/// The accounts that Kubeflow Pipelines runs steps as: standalone, and in a Profile's namespace.
const PIPELINE_ACCOUNTS: [&str; 2] = ["pipeline-runner", "default-editor"];

/// A step with a private Google image and no way of its own to pull it.
pub(crate) struct NodePull<'a> {
    pub step: &'a Step,
    /// Its first such image.
    pub image: &'a StepImage,
    pub more_images: Vec<&'a StepImage>,
    /// The rule of `--policy` that would give it a pull secret.
    pub rescue: Option<Rescue<'a>>,
}

pub(crate) fn node_pulls<'a>(
    facts: &'a Facts,
    public_registries: &[String],
    policy: Option<&'a Policy>,
) -> Vec<NodePull<'a>> {
    let registries = Registries::with(public_registries);
    let credentials = Credentials::of(facts);
    let node_pull = |step: &'a Step| {
        let mut private =
            step.images.iter().filter(|image| registries.is_private(&image.reference));
        let image = private.next().filter(|_| !credentials.may_pull(step))?;
        let rescue = policy.and_then(|policy| rescue(policy, step));
        Some(NodePull { step, image, more_images: private.collect(), rescue })
    };
    facts.steps.iter().filter_map(node_pull).collect()
}

/// What the inputs show of Secrets and ServiceAccounts.
pub(crate) struct Credentials<'a> {
    accounts: HashMap<&'a str, Vec<&'a ServiceAccount>>,
    registry_secrets: HashSet<&'a str>,
}

impl<'a> Credentials<'a> {
    pub fn of(facts: &'a Facts) -> Self {
        let mut accounts = HashMap::<_, Vec<_>>::new();
        for account in &facts.service_accounts {
            accounts.entry(filed_as(&account.name)).or_default().push(account);
        }
        Self {
            accounts,
            registry_secrets: facts.registry_secrets.iter().map(String::as_str).collect(),
        }
    }

    /// Kubernetes gives a pod its ServiceAccount's pull secrets only if it has none of its own.
    pub fn pull_secrets(&self, step: &'a Step) -> Vec<&'a PullSecret> {
        if step.pull_secrets.is_empty() {
            self.accounts(step).flat_map(|account| &account.pull_secrets).collect()
        } else {
            step.pull_secrets.iter().collect()
        }
    }

    /// Whether a Secret of this name is among the inputs, with a type that the kubelet reads.
    pub fn is_registry_secret(&self, name: &str) -> bool {
        self.registry_secrets.contains(name)
    }

    /// Whether `secret` is the one that holds `key`, and so no pull secret.
    pub fn is_key(&self, secret: &PullSecret, key: &MountedKey) -> bool {
        secret.name == key.secret
            && !is_placeholder(&key.secret)
            && !self.is_registry_secret(&key.secret)
    }

    fn may_pull(&self, step: &'a Step) -> bool {
        let is_real = |secret| !step.key.as_ref().is_some_and(|key| self.is_key(secret, key));
        self.pull_secrets(step).into_iter().any(is_real)
            || self.accounts(step).any(|account| account.pulls_as_itself)
    }

    /// The accounts that `step` may run as.
    fn accounts(&self, step: &'a Step) -> impl Iterator<Item = &'a ServiceAccount> {
        let names = match step.service_account.as_deref().map(filed_as) {
            None | Some("pipeline-runner") => PIPELINE_ACCOUNTS.to_vec(),
            Some(UNNAMED) => self.accounts.keys().copied().collect(),
            Some(name) => vec![name],
        };
        let named = names.into_iter().filter_map(|name| self.accounts.get(name)).flatten();
        named.copied().filter(|account| match (&account.namespace, &step.namespace) {
            (Some(theirs), Some(ours)) => theirs == ours,
            _ => true,
        })
    }
}

/// Stands for the name of every account whose name is a placeholder.
const UNNAMED: &str = "";

fn filed_as(name: &str) -> &str {
    if is_placeholder(name) { UNNAMED } else { name }
}

fn rescue<'a>(policy: &'a Policy, step: &Step) -> Option<Rescue<'a>> {
    if step.annotations.get("credhook.io/inject").is_some_and(|on| on.eq_ignore_ascii_case("false"))
    {
        return None;
    }
    let images: Vec<_> =
        step.images.iter().filter_map(|image| Image::parse(&image.reference)).collect();
    let mut labels = step.labels.clone();
    labels.retain(|_, value| !is_placeholder(value));
    policy.rescue(&PlannedPod {
        images: &images,
        may_have_other_labels: step.language != StepLanguage::PodSpec || labels != step.labels,
        labels: &labels,
        service_account: step.service_account.as_deref().filter(|name| !is_placeholder(name)),
        namespace: step.namespace.as_deref(),
    })
}
