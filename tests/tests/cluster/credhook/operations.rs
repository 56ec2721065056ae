//! Starting, reloading, measuring and stopping credhook. None of this needs a cluster.

use std::io::{self, Write};
use std::process::Command;

use cluster_tests::{
    Authority, Credhook, Scratch, TlsStream, eventually, http_agent, pod, program, run, tls_stream,
    wait_until,
};

use super::fixture::{PRIVATE, patch_of, review};

const POLICY: &str = "pullSecrets: [{name: team, secret: first, images: [gcr.io/team]}]";

fn patch(credhook: &Credhook) -> String {
    patch_of(credhook.post("/mutate?timeout=10s", review("any", &pod(PRIVATE))))
}

#[test]
fn it_refuses_to_start_with_a_bad_policy_or_certificate_and_says_why() {
    let (scratch, authority) = (Scratch::create(), Authority::generate());
    let (serving, other) = (authority.issue(), authority.issue());
    let selector = "pullSecrets: [{secret: a, namespaceSelector: {matchLabels: {a: b}}}]";
    let to_docker_hub = "pullSecrets:
      - {secret: a, namespaceSelector: {matchLabels: {a: b}}, source: {gcpKey: key},
         images: [acme-ml/train]}";
    for (policy, key, expected) in [
        (to_docker_hub, &serving.key, "yaml:3:19: `gcpKey` would offer a Google key to docker.io"),
        ("pullSecrets:\n  - secrt: a\n", &serving.key, "policy.yaml:2:5: unknown key `secrt`; did"),
        (selector, &serving.key, "has a `namespaceSelector`, and --standalone has no cluster"),
        (POLICY, &other.key, "tls.key: the key cannot be used with the certificate"),
    ] {
        let mut command = Command::new(program("credhook"));
        command.args(["serve", "--standalone", "--listen=127.0.0.1:0", "--ops-listen=127.0.0.1:0"]);
        command.arg("--policy").arg(scratch.write("policy.yaml", policy));
        command.arg("--tls-cert").arg(scratch.write("tls.crt", &serving.certificate));
        let (status, error) = run(command.arg("--tls-key").arg(scratch.write("tls.key", key)));
        assert!(status == 2 && error.contains(expected), "{error}");
    }
}

#[test]
fn a_changed_policy_is_loaded_and_a_bad_one_keeps_the_old() {
    let credhook = Credhook::standalone(POLICY);
    for (failures, bad, cause) in [
        (1.0, "pullSecrets: 5", "policy.yaml:1:14"),
        (2.0, "", "empty"),
        (3.0, "# pullSecrets: []\n", "empty"),
        (4.0, "profiles:\n  allow:\n  # - a@b", "policy.yaml:2:3: `allow` has no value"),
    ] {
        credhook.scratch.write("policy.yaml", bad);
        wait_until("the change is refused", || {
            credhook.metric("credhook_policy_reload_failures_total") == failures
        });
        let line = credhook.wait_for_log("policy not reloaded; keeping the old one");
        assert!(line["error"].as_str().unwrap().contains(cause), "{line}");
        assert_eq!(credhook.metric("credhook_policy_stale"), 1.0);
        assert!(patch(&credhook).contains("first"));
    }
    credhook.scratch.write("policy.yaml", POLICY.replace("first", "second"));
    wait_until("the new policy applies", || patch(&credhook).contains("second"));
    assert_eq!(credhook.metric("credhook_policy_stale"), 0.0);
}

#[test]
fn a_swapped_certificate_is_served_and_a_broken_one_is_not() {
    let credhook = Credhook::standalone(POLICY);
    let is_signed_by = |authority: &Authority| {
        http_agent(&authority.pem()).get(format!("https://{}/", credhook.address)).call().is_ok()
    };
    let next = Authority::generate();
    let (serving, other, expired) = (next.issue(), next.issue(), next.issue_expired());
    let half = &serving.certificate[..serving.certificate.len() / 2];
    for (failures, certificate, key, cause) in [
        (1.0, half, &serving.key, "not complete PEM"),
        (2.0, &serving.certificate, &other.key, "cannot be used with the certificate"),
        (3.0, &expired.certificate, &expired.key, "the certificate has expired"),
    ] {
        credhook.swap_certificate(certificate, key);
        wait_until("the pair is refused", || {
            credhook.metric("credhook_certificate_reload_failures_total") == failures
        });
        wait_until(cause, || credhook.daemon.log().contains(cause));
        assert!(is_signed_by(&credhook.authority));
    }
    credhook.swap_certificate(&serving.certificate, &serving.key);
    wait_until("the new pair is served", || is_signed_by(&next));
    assert!(!is_signed_by(&credhook.authority));
    assert!(!credhook.daemon.log().contains(other.key.lines().nth(1).unwrap()));
}

#[test]
fn each_review_is_counted_and_logged() {
    let credhook = Credhook::standalone(POLICY);
    patch(&credhook);
    let line = credhook.wait_for_log("review");
    let fields = ["uid", "namespace", "name", "result", "rules"].map(|key| &line[key]);
    assert_eq!(fields, ["the-uid", "any", "step-", "patched", "team"]);

    assert_eq!(patch_of(credhook.post("/mutate", review("any", &pod("nginx")))), "");
    for (series, expected) in [
        (r#"credhook_decisions_total{rule="team",outcome="applied"}"#, 1.0),
        (r#"credhook_decisions_total{rule="team",outcome="unmatched"}"#, 1.0),
        (r#"credhook_requests_total{endpoint="mutate",kind="Pod",result="patched"}"#, 1.0),
        ("credhook_request_duration_seconds_count", 2.0),
        // The first of January 4096, which is when the test's certificates expire.
        ("credhook_certificate_expiry_timestamp_seconds", 67_090_118_400.0),
    ] {
        assert_eq!(credhook.metric(series), expected, "{series}");
    }
}

#[test]
fn after_sigterm_it_serves_on_closes_keep_alives_and_finishes_what_has_begun() {
    let mut credhook = Credhook::standalone(POLICY);
    let body = review("any", &pod(PRIVATE));
    let (start, end) = body.split_at(10);
    let head =
        format!("POST /mutate HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n", body.len());
    let begin = || {
        let mut stream = tls_stream(&credhook.address, &credhook.authority.pem());
        write!(stream, "{head}{start}").unwrap();
        stream
    };
    let (early, late) = (begin(), begin());
    let finish = |mut stream: TlsStream| {
        stream.write_all(end.as_bytes()).unwrap();
        let answer = io::read_to_string(stream).unwrap();
        assert!(answer.contains("connection: close") && answer.contains("JSONPatch"), "{answer}");
    };

    credhook.daemon.terminate();
    credhook.wait_for_log("draining");
    assert_eq!(credhook.probe("/readyz"), (503, "shutting down\n".into()));
    finish(early);
    assert!(patch(&credhook).contains("first"));

    eventually("it stops listening", || std::net::TcpStream::connect(&credhook.address).err());
    finish(late);
    assert!(eventually("it exits", || credhook.daemon.exit_status()).success());
    assert_eq!(credhook.daemon.log().matches(r#""message":"review""#).count(), 3);
}
