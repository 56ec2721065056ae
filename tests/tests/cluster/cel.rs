//! The recorded CEL verdicts, which the engine's own tests rest on, are still the server's.

use std::ops::{RangeFrom, RangeTo};

use cluster_tests::{ControlPlane, crd_of, object_of, served};
use serde_json::{Value, json};

const RULES: &str = include_str!("../../../schema/src/cel/cases/rules.txt");
const FIXTURE: &str = include_str!("../../../schema/src/cel/cases/fixture.json");

/// The columns of a line in `RULES`.
const VERDICT: RangeTo<usize> = ..8;
const RULE: RangeFrom<usize> = 15..;

/// One CRD with all of `rules`, each with its index for a message.
fn crd(fixture: &Value, rules: &[(&str, &str)]) -> Value {
    let mut spec = fixture["schema"].clone();
    let entry = |(index, (_, rule))| json!({"rule": rule, "message": format!("<{index}>")});
    spec["x-kubernetes-validations"] = rules.iter().copied().enumerate().map(entry).collect();
    let root = object_of(json!({"spec": spec}));
    crd_of("Probe", "cel.example.com", "Cluster", &[served("v1", true, &root)])
}

#[test]
fn the_server_gives_the_recorded_verdicts() {
    let Some(cluster) = ControlPlane::shared() else { return };
    let (admin, fixture) = (cluster.admin(), serde_json::from_str(FIXTURE).unwrap());
    let lines = RULES.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (refused, accepted): (Vec<_>, Vec<_>) = lines
        .map(|line| (line[VERDICT].trim(), &line[RULE]))
        .partition(|(verdict, _)| matches!(*verdict, "invalid" | "costly"));

    let refusal = admin.install_crd(&crd(&fixture, &refused)).refusal();
    for (index, (recorded, rule)) in refused.iter().enumerate() {
        let reason =
            if *recorded == "costly" { "Forbidden: estimated rule cost" } else { "Invalid value" };
        assert!(refusal.contains(&format!("[{index}].rule: {reason}")), "{rule}");
    }

    admin.install_crd(&crd(&fixture, &accepted)).ok();
    let object = json!({
        "apiVersion": "cel.example.com/v1", "kind": "Probe", "metadata": {"name": "p"},
        "spec": fixture["value"],
    });
    let refusal = admin.dry_run("/apis/cel.example.com/v1/probes", &object).refusal();
    for (index, (recorded, rule)) in accepted.iter().enumerate() {
        let verdict = match refusal.split_once(&format!("<{index}>")) {
            Some((before, _)) if before.ends_with("rule: ") => "error",
            Some(_) => "false",
            None => "true",
        };
        assert_eq!(verdict, *recorded, "{rule}");
    }
}
