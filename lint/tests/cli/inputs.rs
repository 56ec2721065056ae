//! Which files are read, and in how many spellings.

use crdlint_manifest::Tree;
use serde_json::{Value, json};

use crate::project::{CRDLINT, Project, Run, broken_crd, fixed_crd, profile, utf16};

fn as_json(yaml: &str) -> Value {
    Tree::parse(yaml).unwrap().documents().next().unwrap().to_json()
}

/// Where `pruned-field` points when the Profile is saved as `content`.
fn pruned_at(name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    let mut findings =
        Project::new().write("crd.yaml", broken_crd()).write(name, content).findings("check");
    findings.retain(|finding| finding.starts_with("pruned-field"));
    findings
}

#[test]
fn utf16_without_a_byte_order_mark_is_refused_by_name() {
    let project = Project::broken();
    project.write("wide.yaml", utf16(&profile()));
    let cause = "wide.yaml: line 1, column 2: a NUL byte, as in UTF-16 without a byte order mark";
    project.run("check").assert_prints(1, cause);
    project.run("check wide.yaml").assert_stops(cause);
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let saved = [
        profile().replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{}", profile()).into_bytes(),
        utf16(&format!("\u{feff}{}", profile().replace('\n', "\r\n"))),
        profile().trim_end().into(),
        format!("{}---\n---\n# nothing\n", profile()).into_bytes(),
    ];
    for content in saved {
        assert_eq!(
            pruned_at("mes données/Café.YML", content),
            ["pruned-field mes données/Café.YML:9:7"]
        );
    }
    let tabbed = serde_json::to_string_pretty(&as_json(&profile())).unwrap().replace("  ", "\t");
    assert_eq!(pruned_at("p.json", tabbed), ["pruned-field p.json:12:6"]);
}

#[test]
fn a_large_file_is_read_though_it_waits_for_the_others() {
    let padded = format!("{}# {}\n", profile(), "x".repeat(600_000));
    assert_eq!(pruned_at("profile.yaml", padded), pruned_at("profile.yaml", profile()));
}

#[test]
fn what_kubectl_get_prints_is_clean() {
    let mut items = [as_json(&fixed_crd()), as_json(&profile())];
    for item in &mut items {
        let served = json!({
            "uid": "0b9f6c1e-5d0a-4d6e-9a57-0c1f3f3f7a10", "resourceVersion": "231",
            "generation": 1, "creationTimestamp": "2026-01-02T03:04:05Z",
            "managedFields": [{
                "manager": "kubectl", "operation": "Update", "fieldsType": "FieldsV1",
                "fieldsV1": {"f:spec": {".": {}}},
            }],
        });
        json_patch::merge(&mut item["metadata"], &served);
    }
    items[0]["status"] = json!({
        "storedVersions": ["v1"], "acceptedNames": {"kind": "Profile", "plural": "profiles"},
        "conditions": [],
    });
    let list = crdlint_manifest::to_yaml(&json!({
        "apiVersion": "v1", "kind": "List", "items": items, "metadata": {"resourceVersion": ""},
    }));
    Project::new()
        .pipe(&list, "check -")
        .assert_prints(0, "No problems.\nChecked 1 file: 1 CRD, 1 object,");
}

#[test]
fn paths_in_reports_are_relative_to_the_working_directory() {
    let project = Project::broken();
    project.write("sub/keep", "");
    let mut command = project.command(CRDLINT);
    command
        .current_dir(project.path("sub"))
        .args(["check", "--format=json", "--crds=../crd.yaml"])
        .arg(project.path("profile.yaml"));
    assert_eq!(Run::of(&mut command, "").findings(), ["pruned-field ../profile.yaml:9:7"]);
}
