//! Holds the skimmer to `serde_json`.

use credhook_policy::Pod;
use fastrand::Rng;
use serde_json::{Value, json};

use super::extent::value_length;
use super::from_str;

/// Made of what could be taken for the end of a value.
fn text(random: &mut Rng) -> String {
    const PIECES: [&str; 12] = ["\"", "\\", "\\\"", "[", "]", "{", "}", ",", ":", "é", "\n", "ab"];
    (0..random.usize(..5)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn value(random: &mut Rng, depth: usize) -> Value {
    let count = random.usize(..4);
    match random.usize(..if depth == 0 { 2 } else { 5 }) {
        0 => json!([null, true, false, 0, -1.5e30])[random.usize(..5)].take(),
        1 => text(random).into(),
        2 => (0..count).map(|_| (text(random), value(random, depth - 1))).collect(),
        _ => (0..count).map(|_| value(random, depth - 1)).collect(),
    }
}

fn pod(random: &mut Rng) -> Value {
    let mount = json!({"name": text(random), "readOnly": random.bool(), "other": value(random, 2)});
    let container = json!({
        "args": value(random, 2), "name": text(random), "image": null, "volumeMounts": [mount],
        "env": [{"name": text(random), "value": text(random)}, {}],
    });
    json!({
        "metadata": {
            "managedFields": value(random, 3), "labels": {text(random): text(random)},
            "annotations": {text(random): text(random)},
        },
        "spec": {"containers": [container], "volumes": [{"secret": value(random, 2)}]},
    })
}

#[test]
fn the_end_of_any_value_is_found() {
    let mut random = Rng::with_seed(1);
    for _ in 0..5000 {
        let json = value(&mut random, 3).to_string();
        assert_eq!(value_length(format!("{json},\"]}}\"]").as_bytes()), Some(json.len()), "{json}");
    }
}

#[test]
fn a_pod_decodes_as_it_does_with_serde_json() {
    let mut random = Rng::with_seed(2);
    for _ in 0..1000 {
        let pod = pod(&mut random);
        for json in [pod.to_string(), format!(" {pod:#}\n")] {
            let expected: Pod<'_> = serde_json::from_str(&json).unwrap();
            assert_eq!(
                format!("{:?}", from_str::<Pod<'_>>(&json)),
                format!("{:?}", Some(expected))
            );
        }
    }
}

#[test]
fn a_text_that_is_cut_short_or_runs_on_does_not_decode() {
    let json = pod(&mut Rng::with_seed(3)).to_string();
    for (end, _) in json.char_indices() {
        assert!(from_str::<Pod<'_>>(&json[..end]).is_none(), "{}", &json[..end]);
    }
    for json in [r#"{"spec": {}} 1"#, r#"{"spec": {},}"#, r#"{"spec" {}}"#, r#"{"spec": nul}"#] {
        assert!(from_str::<Pod<'_>>(json).is_none(), "{json}");
    }
}
