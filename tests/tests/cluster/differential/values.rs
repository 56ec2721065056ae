//! Random values that mostly fit a schema.

use serde_json::{Value, json};

use super::random::{Random, merge};
use super::schemas::KEYS;
use super::texts;

/// An object for one of a CRD's versions.
pub fn object(random: &mut Random, crd: &Value) -> Value {
    let version = random.item(&crd["spec"]["versions"]);
    let holder = Some(&version["schema"])
        .filter(|own| own.is_object())
        .unwrap_or(&crd["spec"]["validation"]);
    let mut object = fields(random, &holder["openAPIV3Schema"]);
    let mut metadata = if random.percent(20) { metadata(random) } else { json!({}) };
    if metadata.get("name").is_none() {
        metadata["name"] = json!(random.word("w w w w w w long"));
    }
    metadata["namespace"] = json!("default");
    let api_version =
        format!("{}/{}", crd["spec"]["group"].as_str().unwrap(), version["name"].as_str().unwrap());
    merge(&mut object, json!({"apiVersion": api_version, "kind": "Widget", "metadata": metadata}));
    object
}

pub fn near(random: &mut Random, schema: &Value) -> Value {
    if random.percent(6) {
        return if random.percent(60) { Value::Null } else { anything(random, 2) };
    }
    if schema["enum"].as_array().is_some_and(|members| !members.is_empty()) && random.percent(80) {
        return random.item(&schema["enum"]);
    }
    match schema["type"].as_str() {
        Some("object") => fields(random, schema),
        Some("array") => random.several(3, |random| near(random, &schema["items"])),
        Some("string") => string(random, schema),
        Some("integer") => integer(random),
        Some("number") if random.percent(50) => integer(random),
        Some("number") => {
            random.item(&json!([0.3, 0.5, 0.7, 1.5, 2.5, -0.3, -1.5, 7.5, 1e22, 3_000_000_000.5]))
        }
        Some("boolean") => json!(random.percent(50)),
        _ if schema["x-kubernetes-int-or-string"] == true => {
            random.item(&json!([1, 2, 97, "a", "50%"]))
        }
        _ if schema["properties"].is_object() => fields(random, schema),
        _ => anything(random, 2),
    }
}

fn fields(random: &mut Random, schema: &Value) -> Value {
    let mut object = json!({});
    let is_map = !schema["additionalProperties"].is_null();
    for _ in 0..if is_map { random.below(3) } else { random.percent(25).into() } {
        object[random.word(KEYS)] = near(random, &schema["additionalProperties"]);
    }
    for (key, child) in schema["properties"].as_object().into_iter().flatten() {
        if random.percent(if key == "spec" { 97 } else { 78 }) {
            object[key] = near(random, child);
        }
    }
    if schema["x-kubernetes-embedded-resource"] == true {
        merge(
            &mut object,
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata(random)}),
        );
        if random.percent(15) {
            object[random.word("apiVersion kind metadata")] =
                random.item(&json!([null, "", "a/b", "a/b/c", "A_B", 1, {}]));
        } else if random.percent(15) {
            merge(&mut object, json!({random.word("apiVersion kind metadata"): null}));
        }
    }
    object
}

fn string(random: &mut Random, schema: &Value) -> Value {
    match texts::FORMATS.iter().find(|(name, _)| schema["format"] == *name) {
        Some((_, samples)) if random.percent(85) => json!(random.pick(samples)),
        _ => json!(
            random.pick(&["a", "a", "ab", "ab", "b", "A", "", "é", "éé", "abc", "a1", "1.2.3.4"])
        ),
    }
}

fn integer(random: &mut Random) -> Value {
    random.item(&json!([0, 1, 1, 2, 2, 3, 4, 10, -1, -2, 2_147_483_648_i64, i64::MAX]))
}

fn anything(random: &mut Random, depth: usize) -> Value {
    match random.below(if depth == 0 { 1 } else { 4 }) {
        0 | 1 => random.item(&json!([null, true, 1, 2, 1.5, "a", "", [], {}])),
        2 => random.several(2, |random| anything(random, depth - 1)),
        _ => random.several(2, |random| (random.word(KEYS), anything(random, depth - 1))),
    }
}

pub fn metadata(random: &mut Random) -> Value {
    let owner =
        json!({"apiVersion": "v1", "kind": "Pod", "name": "n", "uid": "u", "controller": true});
    let mut odd_owner = owner.clone();
    odd_owner[random.word("apiVersion kind uid controller z")] =
        random.item(&json!([null, "", "a/", "/v1", "Event", false]));
    let fine = json!([
        ["name", "n"], ["name", "a.b"], ["generateName", "a-"], ["labels", {"a": "b"}],
        ["labels", {"x.io/a": ""}], ["labels", {}], ["labels", null], ["labels", {"a": null}],
        ["annotations", {"X.io/A": "any thing"}], ["z", 1], ["Labels", {}],
        ["finalizers", ["a/b", "orphan"]], ["finalizers", []], ["ownerReferences", [owner]],
        ["uid", ""], ["creationTimestamp", "2024-01-31T12:00:00.5+01:00"], ["generation", 0],
        ["generation", 2], ["selfLink", "x"], ["deletionGracePeriodSeconds", 0],
        ["deletionTimestamp", "2024-01-31T12:00:00Z"], ["namespace", "n"],
    ]);
    let doubtful = json!([
        ["name", "A_b"], ["name", "a/b"], ["name", ".."], ["name", 1], ["generateName", "a_-"],
        ["generateName", "%"], ["labels", {"a": 1}], ["labels", {"a": "b c"}],
        ["labels", {"X.io/a": "b"}], ["labels", []], ["namespace", "a.b"],
        ["annotations", {"a b": ""}], ["annotations", {"a": true}], ["finalizers", ["a b"]],
        ["finalizers", [null]], ["finalizers", ["orphan", "foregroundDeletion"]],
        ["ownerReferences", [odd_owner]], ["ownerReferences", [{}]],
        ["ownerReferences", [owner, odd_owner]], ["generation", -1], ["generation", "1"],
        ["creationTimestamp", "today"], ["managedFields", [{"manager": "m"}]],
        ["managedFields", [{"operation": "Update"}]],
    ]);
    random.several(3, |random| {
        let choices = if random.percent(85) { &fine } else { &doubtful };
        let entry = random.item(choices);
        (entry[0].as_str().unwrap().to_owned(), entry[1].clone())
    })
}
