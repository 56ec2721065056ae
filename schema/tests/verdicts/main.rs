//! Answers recorded from Kubernetes 1.34.3, and from 1.21.2 for `v1beta1`, one JSON row a case.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use crdlint_manifest::Tree;
use crdlint_schema::{ApiServer, Crd, Evidence};
use serde_json::{Value, json};

/// Runs `judge` on each row, with numbers as kubectl would send them, and fails with every miss.
fn judge_rows(rows: &str, judge: impl Fn(&Value) -> Result<(), String>) {
    let rows =
        rows.lines().map(|line| Tree::parse(line).unwrap().documents().next().unwrap().to_json());
    let misses: Vec<_> =
        rows.filter_map(|row| Some(format!("{}: {}", row["id"], judge(&row).err()?))).collect();
    assert!(misses.is_empty(), "{} misses:\n{}", misses.len(), misses.join("\n"));
}

fn same(ours: Value, servers: &Value) -> Result<(), String> {
    if ours == *servers { Ok(()) } else { Err(format!("{ours}, but the server has {servers}")) }
}

#[test]
fn objects_are_refused_pruned_and_stored_as_recorded() {
    judge_rows(include_str!("objects.jsonl"), |row| {
        let admission = ApiServer::default().admit(&Crd::from_json(&row["crd"]), &row["object"]);
        if admission.violations.is_empty() != row["accepted"] {
            return Err(format!(
                "{:?}, but the server says {}",
                admission.violations, row["messages"]
            ));
        }
        if row["accepted"] == false {
            return Ok(());
        }
        let mut pruned: Vec<_> =
            admission.pruned.iter().map(|pruned| pruned.path.to_string()).collect();
        pruned.sort();
        same(json!(pruned), &row["pruned"])?;
        same(admission.stored, &row["stored"])
    });
}

#[test]
fn crds_are_accepted_as_recorded() {
    judge_rows(include_str!("crds.jsonl"), |row| {
        let problems = ApiServer::default().problems(&Crd::from_json(&row["crd"]));
        if problems.is_empty() == row["accepted"] {
            return Ok(());
        }
        Err(format!("{problems:?}, but the server says {}", row["messages"]))
    });
}

/// A `safe` row is model-labelled; each of the others has a witness that the server confirmed.
#[test]
fn changes_lose_data_and_refuse_objects_as_recorded() {
    judge_rows(include_str!("changes.jsonl"), |row| {
        let (base, head) = (Crd::from_json(&row["before"]), Crd::from_json(&row["after"]));
        let comparison = ApiServer::default().compare(&base, &head);
        let (losses, refusals) = (comparison.losses(&[]), comparison.refusals(&[]));
        let is_shown = |evidence: &Evidence| matches!(evidence, Evidence::Witness(_));
        let loses_version = base.versions.iter().any(|old| head.version(&old.name).is_none());
        let is_right = match row["verdict"].as_str() {
            Some("safe") => refusals.is_empty() && losses.is_empty(),
            Some("loses-data") => losses.iter().any(|loss| is_shown(&comparison.prove(loss))),
            _ => loses_version || refusals.iter().any(|refusal| is_shown(&refusal.evidence)),
        };
        is_right.then_some(()).ok_or_else(|| format!("{}: {losses:?} {refusals:?}", row["verdict"]))
    });
}
