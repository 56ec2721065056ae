//! A namespace whose pods go to a credhook of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use cluster_tests::{
    Client, ControlPlane, Credhook, Reply, Scratch, events_in, eventually, items, pod, pods_in,
    secrets_in, start_proxy, unique, wait_until,
};
use serde_json::{Value, json};

pub const PRIVATE: &str = "gcr.io/team/app:v1";
pub const CREDENTIALS: &str = "GOOGLE_APPLICATION_CREDENTIALS";

/// Namespaces with the label `tenant: NAME` reach this credhook; the first is called `NAME`.
pub struct Tenant {
    pub admin: Client,
    pub credhook: Credhook,
    pub name: String,
}

impl Tenant {
    /// On the shared control plane.
    pub fn new(policy: &str) -> Option<Self> {
        let admin = ControlPlane::shared()?.admin();
        Some(Self::with(admin, Credhook::start(policy, Some(admin)).when_ready()))
    }

    pub fn with(admin: &Client, credhook: Credhook) -> Self {
        let tenant = Self { admin: admin.clone(), credhook, name: unique("tenant") };
        tenant.add_namespace(&tenant.name, json!({}));
        let mut webhook = tenant.pod_webhook();
        webhook["reinvocationPolicy"] = "IfNeeded".into();
        tenant.credhook.register(admin, &tenant.name, "/mutate", webhook);
        let mut probe = pod("nginx");
        probe["metadata"]["annotations"] = json!({"credhook.io/inject": "false"});
        wait_until("the API server calls credhook", || {
            let _ = admin.dry_run(&tenant.path("pods"), &probe);
            tenant.credhook.metric("credhook_requests_total") > 0.0
        });
        tenant
    }

    /// Sends more than the chart does, to show that the rest is left alone.
    pub fn pod_webhook(&self) -> Value {
        let rule = json!({
            "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"],
            "resources": ["pods", "pods/ephemeralcontainers"],
        });
        json!({"rules": [rule], "namespaceSelector": {"matchLabels": {"tenant": self.name}}})
    }

    pub fn add_namespace(&self, name: &str, mut labels: Value) {
        labels["tenant"] = self.name.clone().into();
        self.admin.add_namespace(name, &labels);
    }

    pub fn path(&self, rest: &str) -> String {
        format!("/api/v1/namespaces/{}/{rest}", self.name)
    }

    pub fn create(&self, resource: &str, object: &Value) {
        self.admin.create(&self.path(resource), object).ok();
    }

    /// Creates a pod, and reads back what was stored.
    #[track_caller]
    pub fn admit(&self, pod: &Value) -> Stored {
        self.admit_in(&self.name, pod)
    }

    #[track_caller]
    pub fn admit_in(&self, namespace: &str, pod: &Value) -> Stored {
        let pods = pods_in(namespace);
        Stored::read(&self.admin, &pods, self.admin.create(&pods, pod))
    }
}

/// A ready credhook, which hears nothing from the API server while the flag is set.
pub fn start_silenceable(policy: &str, admin: &Client) -> (Credhook, Arc<AtomicBool>) {
    let (is_silent, scratch) = (Arc::new(AtomicBool::new(false)), Scratch::create());
    let hold = is_silent.clone();
    let mut kubeconfig: Value = serde_json::from_str(&admin.kubeconfig()).unwrap();
    kubeconfig["clusters"][0]["cluster"]["proxy-url"] = start_proxy(move |_| {
        while hold.load(Relaxed) {
            std::thread::sleep(Duration::from_millis(100));
        }
    })
    .into();
    let credhook = Credhook::start_with(policy, Some(admin), |command| {
        command.env("KUBECONFIG", scratch.write("config", kubeconfig.to_string()));
    });
    (credhook.when_ready(), is_silent)
}

/// An object as it was read back, and the warnings that came with its write.
pub struct Stored {
    pub object: Value,
    pub path: String,
    pub warnings: String,
}

impl Stored {
    #[track_caller]
    pub fn read(client: &Client, collection: &str, written: Reply) -> Self {
        let warnings = written.warnings.join("\n");
        let path = format!("{collection}/{}", written.ok()["metadata"]["name"].as_str().unwrap());
        Self { object: client.get(&path).ok(), path, warnings }
    }

    #[track_caller]
    pub fn assert_warns(&self, text: &str) {
        assert!(self.warnings.contains(text), "no {text:?} in {:?}", self.warnings);
    }

    pub fn pull_secrets(&self) -> Vec<&str> {
        let secrets = items(&self.object["spec"]["imagePullSecrets"]);
        secrets.map(|secret| secret["name"].as_str().unwrap()).collect()
    }

    pub fn container(&self, name: &str) -> &Value {
        let spec = &self.object["spec"];
        let lists = ["initContainers", "containers", "ephemeralContainers"];
        lists.into_iter().flat_map(|list| items(&spec[list])).find(|c| c["name"] == name).unwrap()
    }

    /// Every value that a container gives a variable.
    pub fn env(&self, container: &str, name: &str) -> Vec<&str> {
        let set = items(&self.container(container)["env"]).filter(|var| var["name"] == name);
        set.map(|variable| variable["value"].as_str().unwrap()).collect()
    }

    /// The volume that a container has at a path; null if none.
    pub fn volume_at(&self, container: &str, path: &str) -> &Value {
        let mut mounts = items(&self.container(container)["volumeMounts"]);
        let name = mounts.find(|mount| mount["mountPath"] == path).map(|mount| &mount["name"]);
        let mut volumes = items(&self.object["spec"]["volumes"]);
        volumes.find(|volume| Some(&volume["name"]) == name).unwrap_or(&Value::Null)
    }
}

/// Waits for an Event of credhook's whose message has these words.
#[track_caller]
pub fn wait_for_event(admin: &Client, namespace: &str, words: &str) -> Value {
    eventually(&format!("an Event says {words:?}"), || {
        let events = admin.get(&events_in(namespace)).ok();
        items(&events["items"])
            .find(|one| one["message"].as_str().unwrap().contains(words))
            .cloned()
    })
}

/// Waits until a namespace has the pull secret, and returns it.
#[track_caller]
pub fn wait_for_secret(admin: &Client, namespace: &str, name: &str) -> Value {
    eventually(&format!("{namespace} has {name}"), || {
        let reply = admin.get(&format!("{}/{name}", secrets_in(namespace)));
        reply.is_ok().then_some(reply.body)
    })
}

/// A rule that copies a Secret from `origin` into the namespaces with the label `origin: yes`.
pub fn copy_rule(secret: &str, origin: &str) -> Value {
    let selector = json!({"matchLabels": {origin: "yes"}});
    json!({"secret": secret, "namespaceSelector": selector, "source": {"copyFrom": origin}})
}

/// The review of a pod's creation, for posting straight to credhook.
pub fn review(namespace: &str, pod: &Value) -> String {
    json!({
        "apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
        "request": {
            "uid": "the-uid", "kind": {"group": "", "version": "v1", "kind": "Pod"},
            "operation": "CREATE", "namespace": namespace, "object": pod,
        },
    })
    .to_string()
}

/// The text of the patch in an answer that allows the request; empty if there is none.
#[track_caller]
pub fn patch_of((status, answer): (u16, String)) -> String {
    assert_eq!(status, 200, "{answer}");
    let response = &serde_json::from_str::<Value>(&answer).unwrap()["response"];
    assert_eq!((&response["uid"], &response["allowed"]), (&json!("the-uid"), &json!(true)));
    assert_eq!(response["patch"].is_null(), response["patchType"].is_null());
    let patch = BASE64_STANDARD.decode(response["patch"].as_str().unwrap_or_default());
    String::from_utf8(patch.unwrap()).unwrap()
}
