//! credhook's rows. All load goes to servers that this process started on loopback.

use std::ops::Range;
use std::process::Command;
use std::time::Duration;

use cluster_tests::{
    Client, ControlPlane, Credhook, Daemon, Scratch, eventually, free_port, http_agent,
};
use serde_json::{Value, json};

use crate::measure::{Cost, brief, median, print_growth, so_far, timed, tool};

/// A review of a pipeline step's pod, as Kubernetes 1.34 sent it.
const REVIEW: &str = include_str!("pod-kfp.json");
const NAMESPACE: &str = "kubeflow-user";
const CONNECTIONS: usize = 16;
const REQUESTS_A_ROUND: usize = 16_000;
const ROUNDS: usize = 7;

const PULL_SECRET: &str = "
pullSecrets:
- {secret: regcred, images: [gcr.io/my-project], namespaceSelector: {matchLabels: {served-by: credhook}}}
";
const KEY: &str = "gcpCredentials: [{key: {secret: user-gcp-sa}}]";

fn add_namespace(admin: &Client, name: &str, served_by: &str) {
    admin
        .create(
            "/api/v1/namespaces",
            &json!({"metadata": {"name": name, "labels": {"served-by": served_by}}}),
        )
        .ok();
    admin
        .create(
            &format!("/api/v1/namespaces/{name}/serviceaccounts"),
            &json!({"metadata": {"name": "default-editor"}}),
        )
        .ok();
}

fn add_namespace_with_secrets(admin: &Client, name: &str, served_by: &str) {
    add_namespace(admin, name, served_by);
    let secrets = format!("/api/v1/namespaces/{name}/secrets");
    admin
        .create(
            &secrets,
            &json!({"metadata": {"name": "user-gcp-sa"}, "stringData": {"user-gcp-sa.json": "{}"}}),
        )
        .ok();
    let kind = "kubernetes.io/dockerconfigjson";
    admin.create(&secrets, &json!({"metadata": {"name": "regcred"}, "type": kind, "stringData": {".dockerconfigjson": "{}"}})).ok();
}

/// A credhook that gives [`REVIEW`] both a pull secret and a key, and its answer.
fn patching_credhook(admin: &Client) -> (Credhook, String) {
    let credhook = Credhook::start(&format!("{PULL_SECRET}{KEY}"), Some(admin)).when_ready();
    let (_, answer) = credhook.post("/mutate", REVIEW);
    assert!(answer.contains("JSONPatch") && !answer.contains("warnings"), "{answer}");
    assert_eq!(
        credhook.metric("credhook_cache_misses_total"),
        0.0,
        "the pod names something that is not there"
    );
    (credhook, answer)
}

/// The CPU time that `server` spends on each request of one round.
fn cpu_per_request(server: &Daemon, address: &str, authority_pem: &str) -> Duration {
    let (url, before) = (format!("https://{address}/mutate?timeout=5s"), so_far(server.id()).time);
    let connection = || {
        let agent = http_agent(authority_pem);
        for _ in 0..REQUESTS_A_ROUND / CONNECTIONS {
            let mut response =
                agent.post(&url).content_type("application/json").send(REVIEW).unwrap();
            assert!(response.body_mut().read_to_string().unwrap().contains("JSONPatch"));
        }
    };
    std::thread::scope(|scope| (0..CONNECTIONS).for_each(|_| _ = scope.spawn(connection)));
    (so_far(server.id()).time - before) / REQUESTS_A_ROUND as u32
}

/// One process with the default access log, which gives every request `answer`.
fn start_nginx(scratch: &Scratch, credhook: &Credhook, answer: &str) -> (Daemon, String) {
    let (address, identity) = (format!("127.0.0.1:{}", free_port()), credhook.authority.issue());
    scratch.write("tls.crt", identity.certificate);
    scratch.write("tls.key", identity.key);
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|module| format!("{module}_temp_path tmp;"))
        .concat();
    let config = format!(
        "daemon off; master_process off; user root; pid nginx.pid; events {{}}
        http {{ access_log access.log; {temporary} keepalive_requests 1000000; server {{
          listen {address} ssl; ssl_certificate tls.crt; ssl_certificate_key tls.key; return 200 '{answer}';
        }} }}"
    );
    let mut command = Command::new(tool("nginx"));
    command
        .args(["-e", "stderr", "-p"])
        .arg(scratch.path(""))
        .arg("-c")
        .arg(scratch.write("nginx.conf", config));
    let mut nginx = Daemon::start(&mut command, &scratch.path("log"));
    nginx.wait_until("nginx listens", |_| std::net::TcpStream::connect(&address).ok());
    (nginx, address)
}

pub fn against_nginx() {
    let Some(cluster) = ControlPlane::private(&[]) else { return };
    add_namespace_with_secrets(cluster.admin(), NAMESPACE, "credhook");
    let ((credhook, answer), scratch) = (patching_credhook(cluster.admin()), Scratch::create());
    let ((nginx, nginx_address), pem) =
        (start_nginx(&scratch, &credhook, &answer), credhook.authority.pem());
    let round = |_| {
        (
            cpu_per_request(&credhook.daemon, &credhook.address, &pem),
            cpu_per_request(&nginx, &nginx_address, &pem),
        )
    };
    let (ours, theirs) = (0..ROUNDS).map(round).unzip();
    let (ours, theirs) =
        (Cost { time: median(ours), ..so_far(credhook.daemon.id()) }, median(theirs));
    println!(
        "| credhook adding a pull secret and a key, CPU a request | {ours} | nginx answering a constant | {} | {:.2}× the CPU | at most 2×, under 25 MiB |",
        brief(theirs),
        ours.time.div_duration_f64(theirs),
    );
}

fn install_built_in_policy(admin: &Client, rule: &Value) {
    let is_private = |list: &str| {
        format!(
            "object.spec.?{list}.orValue([]).exists(c, c.image.startsWith('gcr.io/my-project/'))"
        )
    };
    let patch = "has(object.spec.imagePullSecrets)
        ? [JSONPatch{op: 'add', path: '/spec/imagePullSecrets/-', value: {'name': 'regcred'}}]
        : [JSONPatch{op: 'add', path: '/spec/imagePullSecrets', value: [{'name': 'regcred'}]}]";
    let spec = json!({
        "reinvocationPolicy": "IfNeeded",
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": {"matchLabels": {"served-by": "built-in"}}},
        "matchConditions": [
            {"name": "private", "expression": format!("{} || {}", is_private("containers"), is_private("initContainers"))},
            {"name": "absent", "expression": "!object.spec.?imagePullSecrets.orValue([]).exists(s, s.name == 'regcred')"},
        ],
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": patch}}],
    });
    let api = "/apis/admissionregistration.k8s.io/v1beta1";
    admin
        .create(
            &format!("{api}/mutatingadmissionpolicies"),
            &json!({"metadata": {"name": "pull"}, "spec": spec}),
        )
        .ok();
    admin
        .create(
            &format!("{api}/mutatingadmissionpolicybindings"),
            &json!({"metadata": {"name": "pull"}, "spec": {"policyName": "pull"}}),
        )
        .ok();
}

pub fn against_built_in_policy() {
    let flags = [
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    ];
    let Some(cluster) = ControlPlane::private(&flags) else { return };
    let (admin, namespaces) = (cluster.admin(), ["credhook", "built-in"]);
    namespaces.iter().for_each(|name| add_namespace_with_secrets(admin, name, name));
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    install_built_in_policy(admin, &rule);
    let credhook = Credhook::start(PULL_SECRET, Some(admin)).when_ready();
    let webhook = json!({"rules": [rule], "reinvocationPolicy": "IfNeeded", "namespaceSelector": {"matchLabels": {"served-by": "credhook"}}});
    credhook.register(admin, "credhook", "/mutate", webhook);

    let mut pod = serde_json::from_str::<Value>(REVIEW).unwrap()["request"]["object"].take();
    pod["metadata"]
        .as_object_mut()
        .unwrap()
        .retain(|key, _| key != "namespace" && key != "managedFields");
    let is_patched = |name: &str| {
        admin.dry_run(&format!("/api/v1/namespaces/{name}/pods"), &pod).ok()["spec"]["imagePullSecrets"]
            [0]["name"]
            == "regcred"
    };
    eventually("both are in force", || namespaces.into_iter().all(is_patched).then_some(()));
    let (ours, theirs) = (0..2001)
        .map(|_| namespaces.map(|name| timed(|| assert!(is_patched(name)))).into())
        .unzip();
    let (ours, theirs) = (median(ours), median(theirs));
    println!(
        "| a dry-run pod create that gains a pull secret | {} | a MutatingAdmissionPolicy | {} | {:.2}× the time | at most 1× |",
        brief(ours),
        brief(theirs),
        ours.div_duration_f64(theirs),
    );
}

pub fn scale() {
    let Some(cluster) = ControlPlane::private(&[]) else { return };
    let admin = cluster.admin();
    add_namespace_with_secrets(admin, NAMESPACE, "credhook");
    let with_namespaces = |numbers: Range<usize>| {
        numbers.for_each(|number| add_namespace(admin, &format!("tenant-{number}"), "credhook"));
        let mut started = None;
        let time = timed(|| started = Some(patching_credhook(admin).0));
        let credhook = started.unwrap();
        let rounds = (0..3).map(|_| {
            cpu_per_request(&credhook.daemon, &credhook.address, &credhook.authority.pem())
        });
        let per_request = median(rounds.collect());
        let memory = so_far(credhook.daemon.id());
        (Cost { time, ..memory }, Cost { time: per_request, ..memory })
    };
    let (small, large) = (with_namespaces(0..1000), with_namespaces(1000..10_000));
    print_growth("namespaces, from 1,000: time until credhook is ready", small.0, large.0);
    print_growth("the same: CPU a request", small.1, large.1);
}
