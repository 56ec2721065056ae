//! A release that syncs pull secrets, and the namespaces that get them.

use cluster_tests::{
    Client, ControlPlane, Credhook, Release, pod, pod_with, pods_in, secrets_in, unique, wait_until,
};
use serde_json::{Value, json};

use super::fixture::{decoded, login};
use crate::credhook::fixture::PRIVATE;

/// A release whose own namespace holds the originals.
pub struct Site {
    pub release: Release,
    pub admin: Client,
}

impl Site {
    pub fn new() -> Option<Self> {
        let admin = ControlPlane::shared()?.admin().clone();
        Some(Self { release: Release::new(&admin)?, admin })
    }

    pub fn rule(&self, secret: &str) -> Value {
        let source = json!({"copyFrom": self.release.name});
        json!({"secret": secret, "namespaceSelector": self.release.selector(), "source": source})
    }

    pub fn rule_with(&self, secret: &str, key: &str, value: Value) -> Value {
        let mut rule = self.rule(secret);
        rule[key] = value;
        rule
    }

    pub fn apply(&mut self, rules: &[Value]) {
        self.release.apply(&json!({"policy": {"pullSecrets": rules}}));
    }

    pub fn start(&self) -> Credhook {
        let [replica] = self.release.start();
        replica.when_ready()
    }

    pub fn put(&self, secret: &str, password: &str) {
        self.admin.apply(&path(&self.release.name, secret), &login(secret, password)).ok();
    }

    pub fn withdraw(&self, secret: &str) {
        self.admin.delete(&path(&self.release.name, secret)).ok();
    }

    /// A selected namespace, with a pod that names these Secrets.
    pub fn add_team(&self, secrets: &[&str]) -> String {
        let team = unique("team");
        self.admin.add_namespace(&team, &self.release.labels());
        let names: Vec<_> = secrets.iter().map(|name| json!({"name": name})).collect();
        let user = pod_with(PRIVATE, &json!({"imagePullSecrets": names}));
        self.admin.create(&pods_in(&team), &user).ok();
        team
    }

    pub fn label(&self, namespace: &str, value: Option<&str>) {
        self.admin.label_namespace(namespace, &json!({&self.release.name: value}));
    }

    pub fn forge(&self, namespace: &str, secret: &str) {
        let mut forged = login(secret, "forged");
        forged["metadata"]["labels"] = json!({"credhook.io/managed-by": self.release.name});
        forged["metadata"]["annotations"] = json!({"credhook.io/created-in": namespace});
        self.admin.create(&secrets_in(namespace), &forged).ok();
    }

    pub fn config(&self, namespace: &str, secret: &str) -> String {
        decoded(&self.admin.get(&path(namespace, secret)).body["data"][".dockerconfigjson"])
    }

    pub fn holds(&self, namespace: &str, secret: &str, password: &str) -> bool {
        self.config(namespace, secret).contains(password)
    }

    #[track_caller]
    pub fn wait_for(&self, namespace: &str, secret: &str, password: &str) {
        let what = format!("{namespace}/{secret} holds {password}");
        wait_until(&what, || self.holds(namespace, secret, password));
    }

    /// Waits until a new pod is given just these pull secrets.
    #[track_caller]
    pub fn wait_until_pods_get(&self, namespace: &str, secrets: &[&str]) {
        let names: Value = secrets.iter().map(|name| json!({"name": name})).collect();
        wait_until(&format!("pods in {namespace} get {names}"), || {
            let stored = self.admin.dry_run(&pods_in(namespace), &pod(PRIVATE)).ok();
            stored["spec"]["imagePullSecrets"] == names
        });
    }
}

pub fn path(namespace: &str, secret: &str) -> String {
    format!("{}/{secret}", secrets_in(namespace))
}
