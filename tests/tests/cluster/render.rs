//! `crdlint check --render` with the real Helm and kustomize, against a git base.

use std::process::Command;

use cluster_tests::{Helm, Scratch, program, repository};

const MARKER: &str = "x-kubernetes-preserve-unknown-fields: true";

fn write(folder: &Scratch, name: &str, text: &str) {
    std::fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
    folder.write(name, text);
}

fn run(folder: &Scratch, script: &str) -> (i32, String) {
    let mut shell = Command::new("bash");
    shell.args(["-ec", script]).current_dir(folder.path("")).env("CRDLINT", program("crdlint"));
    let output = shell.env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn commit(folder: &Scratch) {
    let (status, said) = run(
        folder,
        "git init -qb main; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm base",
    );
    assert_eq!(status, 0, "{said}");
}

fn crd() -> String {
    std::fs::read_to_string(repository().join("examples/fixed/crds/profiles.yaml")).unwrap()
}

#[test]
fn helm_follows_a_helper_on_both_sides_and_the_finding_is_at_the_template() {
    let Some(_) = Helm::find() else { return };
    let folder = Scratch::create();
    let helper = |text| {
        write(
            &folder,
            "chart/templates/_open.tpl",
            &format!("{{{{- define \"open\" }}}}{text}{{{{- end }}}}"),
        )
    };
    write(
        &folder,
        "chart/Chart.yaml",
        "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: b, version: 1.0.0}]}",
    );
    write(
        &folder,
        "chart/templates/crd.yaml",
        &crd().replace(MARKER, "{{- include \"open\" . | nindent 22 }}"),
    );
    helper(MARKER);
    commit(&folder);
    helper("title: closed");

    let (status, report) = run(&folder, "$CRDLINT check --base main");
    assert!(status == 1 && report.starts_with("warning[unchecked-change]"), "{report}");
    let (status, report) = run(&folder, "$CRDLINT check --base main --render");
    assert!(status == 1 && report.contains("missing in charts/ directory: b"), "{report}");

    // As `helm dependency build` leaves it, which git does not track.
    write(&folder, "b/Chart.yaml", "{apiVersion: v2, name: b, version: 1.0.0}");
    let (status, report) = run(
        &folder,
        "helm package b -d chart/charts >/dev/null; $CRDLINT check --base main --render",
    );
    assert!(status == 1 && report.starts_with("error[pruning-regression]"), "{report}");
    assert!(report.contains("--> chart/templates/crd.yaml:31:23"), "{report}");
}

#[test]
fn a_plugin_is_never_run() {
    let Some(_) = Helm::find() else { return };
    let folder = Scratch::create();
    let function = "{exec: {path: ./plugin.sh}}";
    write(&folder, "crd.yaml", &crd());
    write(&folder, "kustomization.yaml", "{resources: [crd.yaml], transformers: [plugin.yaml]}");
    write(&folder, "plugin.sh", "#!/bin/sh\ntouch ran; cat");
    let metadata =
        format!("{{name: p, annotations: {{config.kubernetes.io/function: '{function}'}}}}");
    write(
        &folder,
        "plugin.yaml",
        &format!("{{apiVersion: example.com/v1, kind: Plugin, metadata: {metadata}}}"),
    );
    let (status, report) = run(&folder, "chmod +x plugin.sh; $CRDLINT check --render");
    assert!(
        status == 1
            && report.contains("`kustomize build` fails: ")
            && report.contains("plugins disabled"),
        "{report}"
    );
    assert!(!folder.path("ran").exists());
}
