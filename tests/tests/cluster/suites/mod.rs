//! `crdlint test` rests on the server's exact words, and writes suites that must pass on it too.

use std::process::Command;

use cluster_tests::{Client, ControlPlane, Reply, Scratch, documents, program, wait_until};
use crdlint_schema::{ApiServer, Crd, Kubernetes, Request, Write};
use serde_json::{Value, json};

/// Installs a CRD of widgets. Gives their collection, and the model of this server.
fn install(client: &Client, crd: &Value) -> (String, ApiServer) {
    client.install_crd(crd).ok();
    let group = crd["spec"]["group"].as_str().unwrap();
    let collection = format!("/apis/{group}/v1/namespaces/default/widgets");
    wait_until("the CRD is served", || client.get(&collection).is_ok());
    let minor = client.get("/version").ok()["gitVersion"].as_str().and_then(Kubernetes::minor_in);
    let version = minor.and_then(Kubernetes::standing_for).unwrap();
    (collection, ApiServer::default().with_version(version))
}

fn with(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

#[test]
fn refusals_are_worded_and_ordered_as_on_the_server() {
    let Some(client) = ControlPlane::shared().map(ControlPlane::admin) else { return };
    let [crd, objects] = &documents(include_str!("wording.yaml"))[..] else { panic!() };
    let ((collection, model), crd) = (install(client, crd), Crd::from_json(crd));
    let empty = json!({"apiVersion": "wording.example.com/v1", "kind": "Widget", "metadata": {"name": "w"}});
    let stored = client.create(&collection, &empty).ok();
    let mut differences = Vec::new();
    for fields in objects.as_array().unwrap() {
        let (reply, admission) = if fields.get("status").is_some() {
            let object = with(stored.clone(), fields);
            let reply = client.replace(&format!("{collection}/w/status"), &object);
            (reply, model.admit(&crd, Request::new(&object, Write::UpdateStatus(&stored))))
        } else {
            let object = with(empty.clone(), fields);
            (client.dry_run(&collection, &object), model.admit(&crd, &object))
        };
        let (theirs, ours) = (reply.refusal(), model.rejection(&crd, &admission).unwrap());
        if ours.message != theirs || ours.says(&theirs) != Some(true) {
            differences.push(format!("{fields}\nserver: {theirs}\n model: {}", ours.message));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

#[test]
fn a_generated_suite_violates_everything_and_passes_on_the_server() {
    let Some(client) = ControlPlane::shared().map(ControlPlane::admin) else { return };
    let (text, scratch) = (include_str!("generate.yaml"), Scratch::create());
    let (collection, model) = install(client, &documents(text)[0]);
    let crdlint = |arguments: &[&str]| {
        let mut command = Command::new(program("crdlint"));
        command.args(["test", "--kubernetes", &model.version().to_string(), "--crd"]);
        let output = command.arg(scratch.write("crd.yaml", text)).args(arguments).output().unwrap();
        assert_eq!(
            (output.status.code(), &*String::from_utf8_lossy(&output.stderr)),
            (Some(0), "")
        );
        String::from_utf8(output.stdout).unwrap()
    };
    let suite = crdlint(&["--generate"]);
    let path = scratch.write("suite.yaml", &suite);
    let report = crdlint(&[path.to_str().unwrap(), "--coverage"]);
    assert_eq!(report, "The cases violate 32 of 32 constraints\n33 passed, 0 failed\n");

    let tests = &documents(&suite)[0]["tests"];
    for case in ["onCreate", "onUpdate"].iter().flat_map(|key| tests[key].as_array().unwrap()) {
        let (key, reply) = replay(client, &collection, case);
        if let Some(error) = case[key].as_str() {
            let refusal = reply.refusal();
            assert!(refusal.contains(error), "{case}: {refusal}");
        } else {
            let (stored, expected) =
                (reply.ok(), &documents(case["expected"].as_str().unwrap())[0]);
            assert_eq!(stored, with(expected.clone(), &json!({"metadata": stored["metadata"]})));
        }
    }
}

/// The last reply to a case, and the key that would expect it to be a refusal.
fn replay(client: &Client, collection: &str, case: &Value) -> (&'static str, Reply) {
    let object = |key: &str| Some(documents(case[key].as_str()?).remove(0));
    let initial = with(object("initial").unwrap(), &json!({"metadata": {"generateName": "test-"}}));
    let created = client.create(collection, &initial);
    let Some(updated) = object("updated") else { return ("expectedError", created) };
    let mut stored = created.ok();
    let path = format!("{collection}/{}", stored["metadata"]["name"].as_str().unwrap());
    let put = |to: &str, object: &Value, stored: &Value| {
        let object = with(object.clone(), &json!({"metadata": stored["metadata"]}));
        client.replace(&format!("{path}{to}"), &object)
    };
    if initial.get("status").is_some() {
        stored = put("/status", &initial, &stored).ok();
    }
    let reply = put("", &updated, &stored);
    if !reply.is_ok() {
        return ("expectedError", reply);
    }
    ("expectedStatusError", put("/status", &updated, &reply.body))
}
