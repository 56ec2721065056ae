//! A migrated CRD installs, and stores an object as the old one did.

use std::process::Command;

use cluster_tests::{ControlPlane, Scratch, documents, program};
use serde_json::Value;

/// Each holds a `v1beta1` CRD and one of its objects.
const FILES: [&str; 3] = [
    include_str!("legacy/generated.yaml"),
    include_str!("legacy/handwritten.yaml"),
    include_str!("legacy/schemaless.yaml"),
];

/// Migrates the CRD alone, so that the object is no help.
fn migrated(file: &str) -> Value {
    let scratch = Scratch::create();
    let path = scratch.write("crd.yaml", file.split("---\n").next().unwrap());
    let output = Command::new(program("crdlint")).arg("migrate").arg(path).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    documents(&String::from_utf8(output.stdout).unwrap()).remove(0)
}

fn assert_kept_whole(cluster: &ControlPlane, crd: &Value, object: &Value) {
    let admin = cluster.admin();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let installed = admin.install_crd(crd);
    assert!(!installed.warnings.concat().contains("unknown field"), "{:?}", installed.warnings);
    installed.ok();
    let (api, plural) = (text(&object["apiVersion"]), text(&crd["spec"]["names"]["plural"]));
    let mut stored =
        admin.dry_run(&format!("/apis/{api}/namespaces/default/{plural}"), object).ok();
    stored["metadata"] = object["metadata"].clone();
    assert_eq!(stored, *object);
}

#[test]
fn the_old_crds_keep_their_objects() {
    let Some(cluster) = ControlPlane::shared_v1beta1() else { return };
    for file in FILES.map(documents) {
        assert_kept_whole(cluster, &file[0], &file[1]);
    }
}

#[test]
fn the_migrated_crds_keep_them_too() {
    let Some(cluster) = ControlPlane::shared() else { return };
    for file in FILES {
        assert_kept_whole(cluster, &migrated(file), &documents(file)[1]);
    }
}
