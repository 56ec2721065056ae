//! `credhook why`, and pods that look stuck to it where there is no kubelet.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{Client, ControlPlane, Credhook, Scratch, pods_in, run};

/// Runs `credhook why` as this identity, and returns the exit status and both outputs.
pub fn why(client: &Client, arguments: &[&str]) -> (i32, String) {
    let (scratch, mut command) = (Scratch::create(), Credhook::command());
    // Nothing listens there, and a probe of loopback must not hand its login to a proxy.
    command.env_remove("HTTPS_PROXY").env("HTTP_PROXY", "http://127.0.0.1:1");
    command.env("KUBECONFIG", scratch.write("config", client.kubeconfig()));
    run(command.arg("why").args(arguments))
}

/// Writes the status that a kubelet gives a pod whose container `main` backs off with this message.
pub fn back_off(admin: &Client, namespace: &str, pod: &str, message: &str) {
    let waiting = json!({"reason": "ImagePullBackOff", "message": message});
    let main = json!({"name": "main", "image": "earlier", "state": {"waiting": waiting}});
    let status = json!({"status": {"containerStatuses": [main]}});
    admin.patch(&format!("{}/{pod}/status", pods_in(namespace)), &status).ok();
}

/// A control plane of its own that logs what the user [`Self::USER`], who may read everything, asks.
pub struct CountingPlane {
    /// The control plane.
    pub cluster: ControlPlane,
    log: PathBuf,
    _scratch: Scratch,
}

impl CountingPlane {
    /// The user whose requests are logged.
    pub const USER: &str = "on-call";

    /// `None`, after saying so, where it cannot run.
    pub fn start() -> Option<Self> {
        let scratch = Scratch::create();
        let rules = json!([{"level": "Metadata", "verbs": ["get", "list"]}]);
        let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules});
        let (policy, log) = (scratch.write("audit.json", policy.to_string()), scratch.path("log"));
        let cluster = ControlPlane::private(&[
            &format!("--audit-policy-file={}", policy.display()),
            &format!("--audit-log-path={}", log.display()),
        ])?;
        let reads = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]);
        cluster.admin().grant(Self::USER, &reads);
        Some(Self { cluster, log, _scratch: scratch })
    }

    /// The requests of `why` with these arguments, each as its verb and its resource.
    pub fn requests_of_why(&self, arguments: &[&str]) -> Vec<String> {
        let read = || std::fs::read_to_string(&self.log).expect("an audit log");
        let start = read().len();
        let (status, printed) = why(&self.cluster.admin().as_user(Self::USER), arguments);
        assert!(status == 1 && !printed.contains("Could not read"), "{printed:.2000}");
        let log = read();
        let events =
            log[start..].lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let ours = events.filter(|event| {
            event["impersonatedUser"]["username"] == Self::USER
                && event["stage"] == "ResponseComplete"
        });
        ours.map(|event| {
            format!("{} {}", event["verb"], event["objectRef"]["resource"]).replace('"', "")
        })
        .collect()
    }
}
