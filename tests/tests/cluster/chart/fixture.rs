//! What the tests of the chart share, with a node or without.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use cluster_tests::{
    Client, Reply, eventually, items, pod_with, pods_in, secrets_in, served_certificate, wait_until,
};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

pub const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// A pull secret that logs in to the node's registry.
pub fn login(name: &str, password: &str) -> Value {
    let config = json!({"auths": {"localhost:5000": {"username": "ci", "password": password}}});
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": name},
        "type": "kubernetes.io/dockerconfigjson",
        "stringData": {".dockerconfigjson": config.to_string()},
    })
}

/// The text of a base64 field; empty if there is none.
pub fn decoded(field: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(field.as_str().unwrap_or_default()).unwrap()).unwrap()
}

#[track_caller]
pub fn wait_until_gone(admin: &Client, path: &str) {
    wait_until(&format!("{path} is gone"), || admin.get(path).status == 404);
}

/// Waits until a request is refused with these words, since new rules take a moment to hold.
#[track_caller]
pub fn wait_until_refused(words: &str, request: impl Fn() -> Reply) {
    let is_refused = |reply: Reply| reply.status >= 400 && reply.refusal().contains(words);
    wait_until(&format!("a refusal says {words:?}"), || is_refused(request()));
}

/// The certificates of a release that is in the namespace of its own name.
pub struct Certificates<'a> {
    pub admin: &'a Client,
    pub release: &'a str,
}

impl Certificates<'_> {
    pub fn secret_path(&self) -> String {
        format!("{}/{}-tls", secrets_in(self.release), self.release)
    }

    /// An entry of the shared Secret.
    pub fn stored(&self, key: &str) -> String {
        decoded(&self.admin.get(&self.secret_path()).body["data"][key])
    }

    /// Waits until every webhook has the Secret's bundle, and returns it.
    #[track_caller]
    pub fn published(&self) -> String {
        eventually("caBundle is published", || {
            let bundle = self.stored("ca.crt");
            let registration = self.admin.get(&format!("{MUTATING}/{}", self.release)).ok();
            let holds = |webhook: &Value| decoded(&webhook["clientConfig"]["caBundle"]) == bundle;
            (!bundle.is_empty() && items(&registration["webhooks"]).all(holds)).then_some(bundle)
        })
    }

    /// Waits until each replica serves the Secret's certificate, and that is not `old`.
    #[track_caller]
    pub fn served_by(&self, replicas: &[String], old: &str) -> String {
        let host = format!("{0}.{0}.svc", self.release);
        eventually("every replica serves the new certificate", || {
            let (stored, bundle) = (self.stored("tls.crt"), self.published());
            let expected = CertificateDer::from_pem_slice(stored.as_bytes()).ok()?;
            let serves_it = |address: &String| {
                served_certificate(address, &host, &bundle).as_ref() == Some(&expected)
            };
            (stored != old && replicas.iter().all(serves_it)).then_some(stored)
        })
    }

    /// Renews the certificate as the docs say to.
    pub fn renew(&self, replicas: &[String]) {
        let (certificate, bundle) = (self.stored("tls.crt"), self.published());
        self.admin.patch(&self.secret_path(), &json!({"data": {"tls.crt": ""}})).ok();
        self.served_by(replicas, &certificate);
        assert_eq!(self.published(), bundle, "a renewal keeps the CA");
    }

    /// Replaces the CA as the docs say to, and waits until the old one is no longer trusted.
    pub fn rotate(&self, replicas: &[String]) {
        let (certificate, bundle) = (self.stored("tls.crt"), self.published());
        self.admin.delete(&self.secret_path()).ok();
        wait_until("the old CA is retired", || !self.published().contains(&bundle));
        self.served_by(replicas, &certificate);
    }
}

/// Creates a pod that no scheduler picks up; the error is the reply if it got no pull secret.
pub fn create_patched_pod(admin: &Client, namespace: &str) -> Result<(), String> {
    let pod = pod_with("localhost:5000/private/busybox:1", &json!({"schedulerName": "none"}));
    let reply = admin.create(&pods_in(namespace), &pod);
    let is_patched = reply.is_ok() && reply.body["spec"]["imagePullSecrets"].is_array();
    if is_patched { Ok(()) } else { Err(reply.body.to_string()) }
}

/// Creates pods in a steady stream before, during and after `disturb`, and returns how many.
/// Fails if one is refused or stored unpatched.
pub fn assert_no_pod_is_missed(admin: &Client, namespace: &str, disturb: impl FnOnce()) -> usize {
    struct StopOnDrop<'a>(&'a AtomicBool);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    eventually("pods are patched", || create_patched_pod(admin, namespace).ok());
    let (stop, sent) = (AtomicBool::new(false), AtomicUsize::new(0));
    let stream = || {
        let mut missed = Vec::new();
        while !stop.load(Relaxed) {
            missed.extend(create_patched_pod(admin, namespace).err());
            sent.fetch_add(1, Relaxed);
            std::thread::sleep(Duration::from_millis(50));
        }
        missed
    };
    let send_ten_more = || {
        let goal = sent.load(Relaxed) + 10;
        wait_until("the stream flows", || sent.load(Relaxed) >= goal);
    };
    let missed = std::thread::scope(|scope| {
        let (stream, stopper) = (scope.spawn(stream), StopOnDrop(&stop));
        send_ten_more();
        disturb();
        send_ten_more();
        drop(stopper);
        stream.join().unwrap()
    });
    let sent = sent.into_inner();
    assert!(missed.is_empty(), "{} of {sent} pods were missed, first {}", missed.len(), missed[0]);
    sent
}
