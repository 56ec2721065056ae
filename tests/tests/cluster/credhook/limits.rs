//! Requests that are malformed, large or slow. None may cost more than itself.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use cluster_tests::{Credhook, pod, pod_with, tls_stream};
use serde_json::json;

use super::fixture::{PRIVATE, patch_of, review};

const POLICY: &str = "pullSecrets: [{secret: gcr-pull}]";
const MIB: usize = 1 << 20;

#[track_caller]
fn assert_still_serves(credhook: &Credhook) {
    assert!(patch_of(credhook.post("/mutate", review("any", &pod(PRIVATE)))).contains("gcr-pull"));
}

/// A review of about this size, which is quick to decode even in a debug build.
fn large_review(bytes: usize) -> String {
    let containers = json!([{"name": "main", "image": PRIVATE, "args": ["FILLER"]}]);
    let review = review("any", &pod_with("", &json!({"containers": containers})));
    review.replace("FILLER", &"x".repeat(bytes))
}

#[test]
fn a_malformed_review_gets_a_400_that_says_why() {
    let credhook = Credhook::standalone(POLICY);
    let good = review("any", &pod(PRIVATE));
    let mistyped = review("any", &pod_with("", &json!({"containers": "a-password"})));
    for (body, cause) in [
        (Vec::new(), "EOF while parsing"),
        (good[..good.len() / 2].into(), "EOF while parsing"),
        (b"\xff\xfe".into(), "not UTF-8"),
        (br#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"}"#.into(), "`request`"),
        (good.replace("admission.k8s.io/v1", "v2").into(), "expected apiVersion"),
        (good.replace("the-uid", "").into(), "`request.uid` is empty"),
        (review("any", &json!(null)).into(), "`request.object` is missing"),
        (mistyped.into(), "invalid type: string, expected a sequence at line 1"),
        ("[".repeat(MIB).into(), "invalid type"),
    ] {
        for path in ["/mutate", "/validate"] {
            let (status, text) = credhook.post(path, &body[..]);
            assert!(status == 400 && text.contains(cause), "{status} {text}, not {cause}");
        }
    }
    assert_eq!(credhook.post("/other", &good).0, 404);
    assert!(!credhook.daemon.log().contains("a-password"));
    assert_still_serves(&credhook);
}

#[test]
fn the_largest_review_is_answered_and_a_larger_body_is_not() {
    let credhook = Credhook::standalone(POLICY);
    assert!(patch_of(credhook.post("/mutate", large_review(37 * MIB))).contains("gcr-pull"));
    let (too_large, refusal) = (large_review(40 * MIB), (413, "the body is over 40 MiB\n".into()));
    assert_eq!(credhook.post("/mutate", &too_large), refusal);

    let chunked = |body: String| ureq::SendBody::from_owned_reader(std::io::Cursor::new(body));
    assert_eq!(credhook.post("/mutate", chunked(too_large)), refusal);
    assert!(patch_of(credhook.post("/mutate", chunked(large_review(MIB)))).contains("gcr-pull"));
    assert_still_serves(&credhook);
}

#[test]
fn a_pod_of_countless_small_parts_is_admitted_unread() {
    let credhook = Credhook::standalone(POLICY);
    let parts = review("any", &pod_with("", &json!({"volumes": ["PARTS"]})));
    let answer = credhook.post("/mutate", parts.replace("\"PARTS\"", &["{}"; 250_000].join(",")));
    assert!(answer.1.contains("the pod is too large to patch"), "{answer:?}");
    assert_eq!(patch_of(answer), "");
}

#[test]
#[cfg(target_os = "linux")]
fn many_large_reviews_at_once_take_bounded_memory() {
    let credhook = Credhook::standalone(POLICY);
    let (at_rest, body) = (credhook.daemon.peak_mebibytes(), large_review(16 * MIB));
    let answers = std::thread::scope(|scope| {
        let posts = [(); 16].map(|()| scope.spawn(|| credhook.post("/mutate", &body)));
        assert_still_serves(&credhook);
        posts.map(|post| post.join().unwrap())
    });
    // How many find room in time depends on the machine.
    assert!(answers.iter().any(|(status, _)| *status == 200), "{answers:?}");
    let growth = credhook.daemon.peak_mebibytes() - at_rest;
    assert!(growth < 96.0, "256 MiB of reviews took {growth:.0} MiB");
}

#[test]
fn a_caller_that_stalls_is_cut_off_and_holds_nobody_up() {
    let credhook = Credhook::standalone(POLICY);
    let stalled_after = |text: &str| {
        let mut stream = tls_stream(&credhook.address, &credhook.authority.pem());
        stream.write_all(text.as_bytes()).unwrap();
        stream
    };
    let post = "POST /mutate HTTP/1.1\r\nHost: x\r\nContent-Length:";
    let mut before_handshake = TcpStream::connect(&credhook.address).unwrap();
    let in_request = [stalled_after(post), stalled_after(&format!("{post} 100\r\n\r\n{{"))];
    let mut in_large_body = stalled_after(&format!("{post} 40000000\r\n\r\n{{"));
    assert_still_serves(&credhook);

    let mut status_line = [0; 12];
    in_large_body.read_exact(&mut status_line).unwrap();
    assert_eq!(&status_line, b"HTTP/1.1 408");
    for mut stream in in_request {
        assert_eq!(stream.read(&mut [0]).unwrap_err().kind(), ErrorKind::UnexpectedEof);
    }
    assert_eq!(before_handshake.read(&mut [0]).unwrap(), 0);
    assert!(patch_of(credhook.post("/mutate", large_review(20 * MIB))).contains("gcr-pull"));
}
