//! Is an update accepted, and what is stored? The old objects are written before the CRD has its
//! schema, so many break it, as after an upgrade.

use cluster_tests::{CRDS, Reply, eventually, open_object, served};
use crdlint_schema::{Admission, Api, ApiServer, Crd, Request, Write};
use serde_json::{Value, json};

use super::random::{Random, merge};
use super::schemas::{self, Schemas};
use super::server::{Installed, Server};
use super::{Tally, is_worded_alike, values};

const CRDS_A_BATCH: usize = 12;
const OBJECTS_A_CRD: usize = 5;
const UPDATES_AN_OBJECT: usize = 5;

#[test]
fn updates_are_stored_alike() {
    let Some(server) = Server::v1() else { return };
    let (model, mut random, mut tally) = (server.model(), Random::seeded(), Tally::default());
    while tally.wants_more() {
        let crds: Vec<_> =
            (0..CRDS_A_BATCH).map(|_| valid_crd(&mut random, server, &model)).collect();
        let installed: Vec<_> =
            crds.iter().map(|crd| server.install(&without_schema(crd))).collect();
        for (crd, lax) in crds.iter().zip(&installed) {
            let crd_model = Crd::from_json(crd);
            for (path, old) in upgrade(server, &mut random, crd, lax) {
                for _ in 0..UPDATES_AN_OBJECT {
                    let mut new = old.clone();
                    edit_object(&mut random, root_of(crd), &mut new);
                    let is_status = crd_model.versions[0].status_subresource && random.percent(40);
                    let (write, to) = if is_status {
                        (Write::UpdateStatus(&old), "/status")
                    } else {
                        (Write::Update(&old), "")
                    };
                    let reply = server.client.replace(&format!("{path}{to}?dryRun=All"), &new);
                    let is_ratcheted = || !model.admit(&crd_model, &new).violations.is_empty();
                    let ours = model.admit(&crd_model, Request::new(&new, write));
                    let outcome = is_worded_alike(&model, &crd_model, &ours, &reply)
                        .and_then(|()| outcome(&ours, &reply))
                        .map(
                            |fate| {
                                if fate == "kept" && is_ratcheted() { "ratcheted" } else { fate }
                            },
                        );
                    tally.record(outcome.map_err(|why| {
                        format!(
                            "{}\n{to} {}\n{}\n{why}",
                            root_of(crd),
                            content(&old),
                            content(&new)
                        )
                    }));
                }
            }
        }
    }
    tally.finish(&format!("updates on {}", model.version()), &["kept", "refused"]);
}

fn root_of(crd: &Value) -> &Value {
    &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
}

fn content(object: &Value) -> Value {
    let mut object = object.clone();
    merge(&mut object, json!({"apiVersion": null, "kind": null, "metadata": null}));
    object
}

fn valid_crd(random: &mut Random, server: Server, model: &ApiServer) -> Value {
    loop {
        let mut schemas = Schemas { random, api: Api::V1, loose: false };
        let mut root = schemas.root();
        root["properties"]["status"] = schemas.node(2);
        add_transition_rules(random, &mut root["properties"]["spec"]);
        add_transition_rules(random, &mut root["properties"]["status"]);
        // Its default shows when the server has taken up the schema.
        root["properties"]["upgraded"] = json!({"type": "boolean", "default": true});
        let mut crd = schemas::crd_with(Api::V1, vec![root]);
        if random.percent(60) {
            crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
        }
        // A default may break a rule that the model leaves unchecked.
        if model.problems(&Crd::from_json(&crd)).is_empty() && server.try_crd(&crd).is_ok() {
            return crd;
        }
    }
}

fn add_transition_rules(random: &mut Random, node: &mut Value) {
    if node["type"].is_string() && random.percent(25) {
        let rule = random.item(&json!([
            {"rule": "self == oldSelf"},
            {"rule": "self == oldSelf", "message": "is immutable", "reason": "FieldValueForbidden"},
            {"rule": "self != oldSelf", "messageExpression": "'must ' + 'change'"},
            {"rule": "oldSelf.hasValue()", "optionalOldSelf": true},
            {"rule": "oldSelf.orValue(self) == self", "optionalOldSelf": true},
            {"rule": "!oldSelf.hasValue() || self == oldSelf.value()", "optionalOldSelf": true},
            {"rule": "false"},
        ]));
        node["x-kubernetes-validations"] = json!([rule]);
    }
    let is_keyed = node["x-kubernetes-list-type"] == "map";
    for (keyword, below) in node.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), below) {
            ("properties", Value::Object(fields)) => {
                fields.values_mut().for_each(|field| add_transition_rules(random, field))
            }
            ("additionalProperties", values) => add_transition_rules(random, values),
            ("items", items) if is_keyed => add_transition_rules(random, items),
            _ => {}
        }
    }
}

fn without_schema(crd: &Value) -> Value {
    let mut lax = crd.clone();
    lax["spec"]["versions"][0] = served("v1", true, &open_object());
    lax
}

/// Stores objects, then gives the CRD its schema. Returns the path of each and how it now reads.
fn upgrade(
    server: Server,
    random: &mut Random,
    crd: &Value,
    lax: &Installed,
) -> Vec<(String, Value)> {
    let (client, api_version) = (server.client, format!("{}/v1", lax.model.group));
    let collection = format!("/apis/{api_version}/namespaces/default/widgets");
    let store = |mut object: Value, name: String| {
        merge(
            &mut object,
            json!({"apiVersion": api_version, "kind": "Widget", "metadata": {"name": name}}),
        );
        eventually("the CRD is served", || {
            Some(client.create(&collection, &object)).filter(|reply| reply.status != 404)
        })
        .ok();
        format!("{collection}/{name}")
    };
    let probe = store(json!({}), "probe".into());
    let paths: Vec<_> = (0..OBJECTS_A_CRD)
        .map(|index| store(values::object(random, crd), format!("old{index}")))
        .collect();
    // A merge patch would drop the nulls within an `enum`.
    let patch =
        json!([{"op": "replace", "path": "/spec/versions", "value": crd["spec"]["versions"]}]);
    client.patch(&format!("{CRDS}/{}", lax.model.name), &patch).ok();
    eventually("the schema is in force", || client.get(&probe).body.get("upgraded").cloned());
    // The server cannot read an object whose embedded metadata has the wrong type.
    let replies = paths.into_iter().map(|path| (client.get(&path), path));
    replies.filter(|(reply, _)| reply.is_ok()).map(|(reply, path)| (path, reply.body)).collect()
}

fn edit_object(random: &mut Random, root: &Value, object: &mut Value) {
    object["metadata"]["labels"] = json!({"touched": "yes"});
    for key in ["spec", "status"] {
        if random.percent(55) {
            edit(random, &root["properties"][key], &mut object[key]);
        }
    }
}

/// Changes one place, so that ratcheting has the rest to compare.
fn edit(random: &mut Random, schema: &Value, value: &mut Value) {
    match value {
        Value::Object(fields) if !fields.is_empty() && random.percent(85) => {
            let key = random.pick(&fields.keys().cloned().collect::<Vec<_>>());
            let child = schema["properties"].get(&key).unwrap_or(&schema["additionalProperties"]);
            if random.percent(15) {
                _ = fields.shift_remove(&key)
            } else {
                edit(random, child, &mut fields[&key])
            }
        }
        Value::Array(items) if !items.is_empty() && random.percent(85) => {
            let index = random.below(items.len());
            match random.word("edit edit reverse add remove") {
                "edit" => edit(random, &schema["items"], &mut items[index]),
                "reverse" => items.reverse(),
                "add" => items.push(values::near(random, &schema["items"])),
                _ => _ = items.remove(index),
            }
        }
        _ => *value = values::near(random, schema),
    }
}

fn outcome(admission: &Admission, reply: &Reply) -> Result<&'static str, String> {
    match (admission.violations.is_empty(), reply.is_ok()) {
        (true, true) if content(&admission.stored) == content(&reply.body) => Ok("kept"),
        (true, true) => Err(format!(
            "engine stores {}\nserver stores {}",
            content(&admission.stored),
            content(&reply.body)
        )),
        (false, false) => Ok("refused"),
        (true, false) if !admission.unchecked.is_empty() => Ok("not checked"),
        _ => Err(format!("engine: {:?}\nserver: {}", admission.violations, reply.body["message"])),
    }
}
