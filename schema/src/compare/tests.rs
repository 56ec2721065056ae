//! Changes and their verdicts, from the tables in `changes.yaml` and `rule_edits.yaml`.

use crdlint_manifest::Tree;
use serde_json::{Value, json};

use crate::testing::{crd, document, legacy_crd};
use crate::witness::ALL_SEARCHES;
use crate::{ApiServer, Crd, Evidence, LossKind};

fn root(spec: &Value) -> Value {
    json!({"type": "object", "properties": {"spec": spec}})
}

/// One line for each finding. Every witness is put to the engine again.
fn verdicts(base: &Crd, head: &Crd, objects: &[Value]) -> Vec<String> {
    let comparison = ApiServer::default().compare(base, head);
    let doubt = |evidence: &Evidence, is_loss: bool| {
        let Evidence::Witness(object) = evidence else {
            return format!(" ({})", format!("{evidence:?}").split('(').next().unwrap());
        };
        let (before, after) =
            (ApiServer::default().admit(base, object), ApiServer::default().admit(head, object));
        assert!(before.violations.is_empty() && before.pruned.is_empty(), "{object}: {before:?}");
        assert_eq!(after.violations.is_empty(), is_loss, "{object}: {after:?}");
        assert!(!is_loss || !after.pruned.is_empty(), "{object} is not pruned");
        String::new()
    };
    let losses = comparison.losses(objects).into_iter().map(|loss| {
        let is_note = matches!(loss.kind, LossKind::Null | LossKind::StatusIgnored);
        let doubt = if is_note { String::new() } else { doubt(&comparison.prove(&loss), true) };
        format!("{:?} {}{doubt}", loss.kind, loss.path).trim().to_owned()
    });
    let refusals = comparison.refusals(objects).into_iter().map(|refusal| {
        format!("{} {}{}", refusal.keyword, refusal.path, doubt(&refusal.evidence, false))
            .trim()
            .to_owned()
    });
    losses.chain(refusals).collect()
}

#[test]
fn every_change_in_the_table_gets_its_verdict() {
    let tree = Tree::parse(include_str!("changes.yaml")).unwrap();
    let mut wrong = Vec::new();
    for (name, row) in tree.documents().flat_map(|document| document.entries()) {
        let row = row.to_json();
        let base = match row.get("v1beta1") {
            Some(spec) => legacy_crd(root(spec)),
            None => crd(root(&row["base"])),
        };
        let head = crd(root(&row["head"]));
        for problems in [&base, &head].map(|crd| ApiServer::default().problems(crd)) {
            assert!(problems.is_empty(), "{name}: {problems:?}");
        }
        let found = json!(verdicts(&base, &head, &[]));
        if found != row["finds"] {
            wrong.push(format!("{name}: {found}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn every_edit_to_a_rule_blocks_if_it_refuses_a_value_anew() {
    let tree = Tree::parse(include_str!("rule_edits.yaml")).unwrap();
    let (server, mut wrong) = (ApiServer::default(), Vec::new());
    for group in tree.documents().next().unwrap().to_json().as_array().unwrap() {
        let with_rule = |rule: &Value| {
            let mut schema = group["schema"].clone();
            schema["x-kubernetes-validations"] = json!([{"rule": rule}]);
            crd(root(&schema))
        };
        for pair in group["pairs"].as_array().unwrap() {
            for [old, new, value] in [[0, 1, 2], [1, 0, 3]].map(|at| at.map(|at| &pair[at])) {
                let (base, head) = (with_rule(old), with_rule(new));
                let accepts = |crd| server.admit(crd, &widget(value.clone())).violations.is_empty();
                let is_sound =
                    value.is_null() || value == "needless" || (accepts(&base) && !accepts(&head));
                let found = verdicts(&base, &head, &[]);
                let passes = found.iter().all(|verdict| verdict.ends_with("(Agrees)"));
                if !is_sound || passes != value.is_null() {
                    wrong.push(format!("{old} to {new}, with {value}: {found:?}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

fn fields(names: &[&str]) -> Value {
    let properties = names.iter().map(|&name| (name, json!({"type": "string"}))).collect::<Value>();
    json!({"type": "object", "properties": properties})
}

fn widget(spec: Value) -> Value {
    json!({
        "apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": spec,
    })
}

fn edited(schema: Value, edit: impl FnOnce(&mut Value)) -> Crd {
    let mut document = document(schema);
    edit(&mut document["spec"]);
    Crd::from_json(&document)
}

fn with_status_subresource(schema: Value) -> Crd {
    edited(schema, |spec| spec["versions"][0]["subresources"] = json!({"status": {}}))
}

/// Serves `v1` with the first fields, and stores `v2` with the second.
fn stored_as_v2(v1: &[&str], v2: &[&str], strategy: &str) -> Crd {
    edited(root(&fields(v1)), |spec| {
        let schema = json!({"openAPIV3Schema": root(&fields(v2))});
        spec["versions"][0]["storage"] = json!(false);
        spec["versions"] =
            json!([spec["versions"][0], {"name": "v2", "storage": true, "schema": schema}]);
        spec["conversion"] = json!({"strategy": strategy});
    })
}

#[test]
fn a_real_object_reveals_a_key_that_neither_side_declares() {
    let (base, head) = (legacy_crd(root(&fields(&["a"]))), crd(root(&fields(&["a"]))));
    let object = widget(json!({"a": "x", "b": "y"}));
    let objects = std::slice::from_ref(&object);
    assert_eq!(verdicts(&base, &head, objects), ["Unlisted(2) spec", "Undeclared spec.b"]);
    let comparison = ApiServer::default().compare(&base, &head);
    assert_eq!(comparison.prove(&comparison.losses(objects)[1]), Evidence::Witness(object));
}

#[test]
fn an_object_that_is_hit_in_many_places_is_not_copied_for_each() {
    let names: Vec<_> = (0..101).map(|n| format!("f{n}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let base = crd(root(&fields(&names)));
    let objects = [widget(names.iter().map(|&name| (name, "long")).collect())];
    let is_small =
        |evidence: &Evidence| matches!(evidence, Evidence::Witness(made) if *made != objects[0]);

    let head = crd(root(&fields(&["other"])));
    let comparison = ApiServer::default().compare(&base, &head);
    let losses = comparison.losses(&objects);
    assert_eq!(
        losses
            .iter()
            .filter(|loss| loss.hits.len() == 1 && is_small(&comparison.prove(loss)))
            .count(),
        101
    );

    let mut short = fields(&names);
    names.iter().for_each(|&name| short["properties"][name]["maxLength"] = json!(1));
    let refusals = ApiServer::default().compare(&base, &crd(root(&short))).refusals(&objects);
    assert_eq!(
        refusals
            .iter()
            .filter(|refusal| refusal.hits.len() == 1 && is_small(&refusal.evidence))
            .count(),
        101
    );
}

#[test]
fn a_version_taken_alone_shows_what_storage_loses_of_it() {
    let crd = stored_as_v2(&["a", "b"], &["a"], "None");
    let alone = crd.with_only("v1");
    assert_eq!(alone.versions.len(), 1);
    let losses = ApiServer::default().compare(&alone, &crd).losses(&[]);
    let paths: Vec<_> = losses.iter().map(|loss| loss.path.to_string()).collect();
    assert_eq!(paths, ["spec.b"]);
}

#[test]
fn an_object_that_the_base_refuses_proves_nothing() {
    let (base, head) = (legacy_crd(root(&fields(&["a"]))), crd(root(&fields(&["a"]))));
    assert_eq!(verdicts(&base, &head, &[widget(json!({"a": 1, "b": "y"}))]), ["Unlisted(2) spec"]);
}

#[test]
fn a_real_object_is_named_below_the_top_most_refusal() {
    let base = crd(json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    let mut head = root(&fields(&["a"]));
    head["x-kubernetes-preserve-unknown-fields"] = json!(true);
    let found = verdicts(&base, &crd(head), &[widget(json!({"a": 1}))]);
    assert_eq!(found, ["BelowMarker spec", "type spec", "spec.a"]);
}

#[test]
fn a_real_object_with_a_password_is_no_witness() {
    let with_rule = |rule: &str| {
        let rules = [json!({"rule": rule})];
        crd(root(
            &json!({"type": "string", "format": "password", "x-kubernetes-validations": rules}),
        ))
    };
    let shown = |rule| {
        let (base, head) = (with_rule("true"), with_rule(rule));
        let refusals =
            ApiServer::default().compare(&base, &head).refusals(&[widget(json!("hunter2"))]);
        assert!(!format!("{refusals:?}").contains("hunter2"), "{refusals:?}");
        assert_eq!(refusals[0].hits.len(), 1);
        refusals[0].evidence.clone()
    };
    assert!(matches!(shown("size(self) > 8"), Evidence::Witness(_)));
    assert_eq!(
        shown("size(self) < 2 || self.substring(1) + self.charAt(0) != 'unter2h'"),
        Evidence::Withheld
    );
}

#[test]
fn a_stub_schema_loses_the_spec() {
    let head = crd(json!({"type": "object"}));
    assert_eq!(verdicts(&legacy_crd(Value::Null), &head, &[]), ["Emptied spec"]);
}

#[test]
fn an_undeclared_status_is_lost_when_the_subresource_is_on() {
    let (base, head) =
        (legacy_crd(root(&fields(&["a"]))), with_status_subresource(root(&fields(&["a"]))));
    assert_eq!(verdicts(&base, &head, &[]), ["Status status", "Unlisted(2) spec"]);
}

#[test]
fn a_stricter_status_is_shown_only_by_a_status_write() {
    let status = |ty| {
        with_status_subresource(json!({"type": "object", "properties": {"status": {"type": ty}}}))
    };
    assert_eq!(
        verdicts(&status("number"), &status("integer"), &[]),
        ["type status (OnStatusWrite)"]
    );
}

#[test]
fn turning_the_subresource_on_breaks_a_required_status() {
    let schema =
        json!({"type": "object", "required": ["status"], "properties": {"status": fields(&["a"])}});
    let found = verdicts(&crd(schema.clone()), &with_status_subresource(schema), &[]);
    assert_eq!(found, ["StatusIgnored status", "subresources status"]);
}

#[test]
fn the_storage_version_prunes_unless_a_webhook_converts() {
    let base = crd(root(&fields(&["a", "b"])));
    assert_eq!(
        verdicts(&base, &stored_as_v2(&["a", "b"], &["a"], "None"), &[]),
        ["Property spec.b"]
    );
    assert!(verdicts(&base, &stored_as_v2(&["a", "b"], &["a"], "Webhook"), &[]).is_empty());
}

#[test]
fn what_the_storage_version_always_pruned_is_no_loss() {
    let (base, head) =
        (stored_as_v2(&["a", "b"], &["a"], "None"), stored_as_v2(&["a"], &["a"], "None"));
    assert!(verdicts(&base, &head, &[]).is_empty());
}

#[test]
fn an_unserved_version_still_prunes_what_is_stored_in_it() {
    let (base, head) =
        (stored_as_v2(&["a"], &["a", "b"], "Webhook"), stored_as_v2(&["a"], &["a"], "Webhook"));
    assert_eq!(verdicts(&base, &head, &[]), ["Property spec.b (StoredOnly)"]);
}

#[test]
fn a_schema_may_spell_out_what_every_resource_has() {
    let declared = |kind: Value, name: Value| {
        let metadata = json!({"type": "object", "properties": {"name": name}});
        crd(json!({
            "type": "object", "required": ["metadata"],
            "properties": {"kind": kind, "metadata": metadata},
        }))
    };
    let base = crd(json!({"type": "object"}));
    let kind = json!({"type": "string", "enum": ["Widget"]});
    let name = |longest| json!({"type": "string", "maxLength": longest});
    assert!(verdicts(&base, &declared(kind.clone(), name(253)), &[]).is_empty());
    assert_eq!(verdicts(&base, &declared(kind, name(63)), &[]), ["maxLength metadata.name"]);
}

#[test]
fn a_witness_too_large_to_build_is_out_of_budget() {
    let lists_of = |leaf: Value| {
        let list = |items, _| json!({"type": "array", "minItems": 50, "items": items});
        crd(json!({"type": "object", "properties": {"spec": (0..8).fold(leaf, list)}}))
    };
    let base = lists_of(json!({"type": "string"}));
    let head = lists_of(json!({"type": "string", "maxLength": 1}));
    let refusals = ApiServer::default().compare(&base, &head).refusals(&[]);
    assert_eq!(refusals.last().unwrap().evidence, Evidence::OutOfBudget);
}

#[test]
fn an_embedded_resource_in_storage_does_not_narrow_what_a_served_version_took() {
    let served_as = |ty: &str| {
        edited(root(&json!({"type": ty})), |spec| {
            let resource = json!({
                "type": "object", "x-kubernetes-embedded-resource": true,
                "x-kubernetes-preserve-unknown-fields": true,
            });
            let stored = json!({
                "name": "v2", "storage": true, "schema": {"openAPIV3Schema": root(&resource)},
            });
            spec["versions"][0]["storage"] = json!(false);
            spec["versions"] = json!([spec["versions"][0], stored]);
        })
    };
    assert_eq!(verdicts(&served_as("boolean"), &served_as("number"), &[]), ["type spec"]);
}

#[test]
fn checking_required_keys_is_paid_for_and_running_out_is_reported() {
    let names: Vec<String> = (0..50).map(|number| format!("key{number}")).collect();
    let mut schema = fields(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let base = crd(root(&schema));
    schema["required"] = json!(names);
    let head = crd(root(&schema));
    let comparison = ApiServer::default().compare(&base, &head);
    // Enough for every search, but not for 50 keys to be checked after each.
    comparison.searcher.spend_on_overhead(ALL_SEARCHES - 2_500);
    let refusals = comparison.refusals(&[]);
    assert_eq!(refusals.len(), 50);
    assert!(matches!(refusals[0].evidence, Evidence::Witness(_)), "{:?}", refusals[0]);
    assert_eq!(refusals[49].evidence, Evidence::OutOfBudget);
}
