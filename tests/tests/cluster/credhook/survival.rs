//! Trouble around credhook, which must not stop it from admitting pods or syncing Secrets.

use std::io::Read;
use std::net::TcpStream;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;

use cluster_tests::{
    Authority, ControlPlane, Credhook, Daemon, Scratch, events_in, eventually, free_port,
    http_agent, items, key_secret, pod, pull_secret, secrets_in, stand_in_webhook, tls_stream,
    unique, wait_until,
};
use serde_json::{Value, json};

use super::fixture::{
    CREDENTIALS, PRIVATE, copy_rule, patch_of, review, start_silenceable, wait_for_event,
    wait_for_secret,
};

const POLICY: &str = "pullSecrets: [{secret: gcr-pull}]";

#[test]
fn a_watch_that_dies_silently_is_noticed_and_comes_back() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, team) = (cluster.admin(), unique("silent"));
    admin.add_namespace(&team, &json!({}));
    let policy = "pullSecrets: [{secret: gcr-pull, namespaceSelector: {matchLabels: {back: x}}}]";
    let (credhook, is_silent) = start_silenceable(policy, admin);
    let stale_caches = || credhook.metric("credhook_stale_caches");
    assert_eq!(stale_caches(), 0.0);

    is_silent.store(true, Relaxed);
    admin.label_namespace(&team, &json!({"back": "x"}));
    wait_until("all three caches are stale", || stale_caches() == 3.0);
    assert_eq!(credhook.probe("/readyz").0, 200);

    is_silent.store(false, Relaxed);
    wait_until("the caches are fresh", || stale_caches() == 0.0);
    let patch = || patch_of(credhook.post("/mutate", review(&team, &pod(PRIVATE))));
    wait_until("the missed change is seen", || patch().contains("gcr-pull"));
}

#[test]
fn a_log_that_nobody_reads_is_dropped_and_counted() {
    let (scratch, authority) = (Scratch::create(), Authority::generate());
    let [listen, ops] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let (serving, mut command) = (authority.issue(), Credhook::command());
    command.args(["serve", "--standalone", "--listen", &listen, "--ops-listen", &ops]);
    command.arg("--drain-delay=0").arg("--policy").arg(scratch.write("policy.yaml", POLICY));
    command.arg("--tls-cert").arg(scratch.write("tls.crt", serving.certificate));
    command.arg("--tls-key").arg(scratch.write("tls.key", serving.key));
    let mut daemon = Daemon::start_unheard(&mut command);
    daemon.wait_until("credhook listens", |_| TcpStream::connect(&ops).ok());

    let agent = http_agent(&authority.pem());
    let post = |body: &str| {
        let mut answer = agent.post(format!("https://{listen}/mutate")).send(body).unwrap();
        answer.body_mut().read_to_string().unwrap()
    };
    wait_until("lines are dropped", || {
        // The cheapest request that is logged.
        (0..500).for_each(|_| assert!(post("").starts_with("malformed")));
        let mut metrics = agent.get(format!("http://{ops}/metrics")).call().unwrap();
        let metrics = metrics.body_mut().read_to_string().unwrap();
        let mut counts = metrics
            .lines()
            .filter_map(|line| line.strip_prefix("credhook_dropped_log_lines_total "));
        counts.next().unwrap() != "0"
    });
    assert!(post(&review("any", &pod(PRIVATE))).contains("JSONPatch"));
    daemon.terminate();
    assert!(eventually("it exits", || daemon.exit_status()).success());
}

#[test]
fn idle_connections_make_room_for_a_new_caller() {
    let credhook = Credhook::standalone(POLICY);
    // Answered once, it would otherwise be kept for longer than any of the others.
    let mut oldest = tls_stream(&credhook.address, &credhook.authority.pem());
    std::io::Write::write_all(&mut oldest, b"GET / HTTP/1.1\r\nHost: x\r\n\r\n").unwrap();
    assert!(oldest.read(&mut [0; 1024]).unwrap() > 0);
    let Ok(idle) =
        (1..1024).map(|_| TcpStream::connect(&credhook.address)).collect::<Result<Vec<_>, _>>()
    else {
        return cluster_tests::skip("it needs more than 1,024 file descriptors");
    };

    assert!(patch_of(credhook.post("/mutate", review("any", &pod(PRIVATE)))).contains("gcr-pull"));
    // Had the answer waited for the others to time out, this one would still be open.
    oldest.sock.set_nonblocking(true).unwrap();
    assert_eq!(oldest.sock.read(&mut [0]).unwrap(), 0);
    drop(idle);
}

#[test]
fn a_slow_namespace_holds_up_no_other() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let admin = cluster.admin();
    let [origin, slow, quick, secret] = ["origin", "slow", "quick", "pull"].map(unique);
    admin.add_namespace(&origin, &json!({}));
    admin.add_namespace(&slow, &json!({&origin: "yes"}));
    admin.create(&secrets_in(&origin), &pull_secret(&secret)).ok();

    let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let respond = move |request: &Value| {
        let is_probe = request["dryRun"] == true;
        if !is_probe {
            let _ = (arrive.send(()), released.recv());
        }
        json!({"allowed": !is_probe})
    };
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "operations": ["CREATE"]});
    let selector = json!({"matchLabels": {"kubernetes.io/metadata.name": slow}});
    let webhook = json!({"rules": [rule], "namespaceSelector": selector});
    stand_in_webhook(admin, (&slow, "/validate"), webhook, respond);
    let is_in_force = || !admin.dry_run(&secrets_in(&slow), &pull_secret("probe")).is_ok();
    wait_until("the webhook is in force", is_in_force);

    let policy = json!({"pullSecrets": [copy_rule(&secret, &origin)]});
    let credhook = Credhook::start(&policy.to_string(), Some(admin));
    eventually("the slow write has begun", || arrived.try_recv().ok());
    admin.add_namespace(&quick, &json!({&origin: "yes"}));
    wait_for_secret(admin, &quick, &secret);
    let failures = credhook.metric("credhook_secret_sync_failures_total");
    assert_eq!(failures, 0.0, "the slow write is still open");
    assert_eq!(credhook.probe("/readyz").1, "waiting to sync the pull secrets\n");

    drop(release);
    wait_for_secret(admin, &slow, &secret);
    let _ = credhook.when_ready();
}

#[test]
fn a_burst_of_pods_that_lack_a_secret_costs_a_few_calls_and_one_event() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, team) = (cluster.admin(), unique("burst"));
    admin.add_namespace(&team, &json!({}));
    let credhook =
        Credhook::start("gcpCredentials: [{key: {secret: key}}]", Some(admin)).when_ready();
    let post = || credhook.post("/mutate", review(&team, &pod(PRIVATE)));
    std::thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| (0..20).for_each(|_| assert_eq!(patch_of(post()), "")));
        }
    });
    let calls = credhook.metric("credhook_cache_misses_total");
    assert!((1.0..10.0).contains(&calls), "200 pods cost {calls} calls");
    let words = "the Secret `key` is not in this namespace";
    assert_eq!(wait_for_event(admin, &team, words)["reason"], "RuleSkipped");
    let events = admin.get(&events_in(&team)).ok();
    assert_eq!(items(&events["items"]).filter(|one| one.to_string().contains(words)).count(), 1);

    admin.create(&secrets_in(&team), &key_secret("key", "key.json")).ok();
    wait_until("the new Secret is used", || patch_of(post()).contains(CREDENTIALS));
}
