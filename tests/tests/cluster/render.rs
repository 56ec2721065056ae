//! `crdlint check --render` with the real Helm and kustomize, against a git base.

use std::process::Command;

use cluster_tests::{Helm, Scratch, program, repository, run};

const MARKER: &str = "x-kubernetes-preserve-unknown-fields: true";

fn shell(folder: &Scratch, script: &str) -> (i32, String) {
    let mut bash = Command::new("bash");
    bash.args(["-ec", script]).current_dir(folder.path("")).env("CRDLINT", program("crdlint"));
    run(bash.env("GIT_CONFIG_GLOBAL", "/dev/null"))
}

fn commit(folder: &Scratch) {
    let (status, said) = shell(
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
        folder.write(
            "chart/templates/_open.tpl",
            format!("{{{{- define \"open\" }}}}{text}{{{{- end }}}}"),
        )
    };
    folder.write(
        "chart/Chart.yaml",
        "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: b, version: 1.0.0}]}",
    );
    folder.write(
        "chart/templates/crd.yaml",
        crd().replace(MARKER, "{{- include \"open\" . | nindent 22 }}"),
    );
    helper(MARKER);
    commit(&folder);
    helper("title: closed");

    let (status, report) = shell(&folder, "$CRDLINT check --base main");
    assert!(status == 1 && report.starts_with("warning[unchecked-change]"), "{report}");
    let (status, report) = shell(&folder, "$CRDLINT check --base main --render");
    assert!(status == 1 && report.contains("missing in charts/ directory: b"), "{report}");

    // As `helm dependency build` leaves it, which git does not track.
    folder.write("b/Chart.yaml", "{apiVersion: v2, name: b, version: 1.0.0}");
    let (status, report) = shell(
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
    folder.write("crd.yaml", crd());
    folder.write("kustomization.yaml", "{resources: [crd.yaml], transformers: [plugin.yaml]}");
    folder.write("plugin.sh", "#!/bin/sh\ntouch ran; cat");
    let metadata =
        format!("{{name: p, annotations: {{config.kubernetes.io/function: '{function}'}}}}");
    folder.write(
        "plugin.yaml",
        format!("{{apiVersion: example.com/v1, kind: Plugin, metadata: {metadata}}}"),
    );
    let (status, report) = shell(&folder, "chmod +x plugin.sh; $CRDLINT check --render");
    assert!(
        status == 1
            && report.contains("`kustomize build` fails: ")
            && report.contains("plugins disabled"),
        "{report}"
    );
    assert!(!folder.path("ran").exists());
}

#[test]
fn a_kube_version_admits_what_helm_does() {
    let Some(helm) = Helm::find() else { return };
    let folder = Scratch::create();
    // No version before 1.37 compiles the rule, so a finding shows the range.
    let rule = "x-kubernetes-validations: [{rule: 'has(self.`kind`)'}]";
    let crd = format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: as.b.io}},
          spec: {{group: b.io, scope: Cluster, names: {{kind: A, plural: as}}, versions: [{{name: v1,
          served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, {rule}}}}}}}]}}}}"
    );
    folder.write("crds/crd.yaml", &crd);
    for constraint in [
        "'>=1.16.0-0'",
        "'>= v1.30.2-0 < 1.33.0-0'",
        "'=>1.31, =<1.33'",
        "'>1.31'",
        "'>1.31.2'",
        "'~>1.31'",
        "'~> 1.31.2'",
        "'~1'",
        "'^1.32.0-0'",
        "'1.30.x || 1.31.X'",
        "'1.30 - 1.33'",
        "'1.31.2 - 1.32.0-0'",
        "'1.31.2'",
        "'= v1.32.2+k3s1'",
        "'>=1.31.*-0 !=1.31.x'",
        "'>=1.31-0, !=1.31-0'",
        "'<=1.33.0-0'",
        "'<1.33-0'",
        "'*'",
        "'>=x'",
        "'<*'",
        "'1.x.2'",
        "1.31",
        "1.30",
        "'<1.25.0'",
        "'>=1.31,'",
        "'>=1.31<1.33'",
        "'==1.31'",
        "'1.31 ||'",
        "recent",
    ] {
        let chart = format!("apiVersion: v2\nname: a\nversion: 1.0.0\nkubeVersion: {constraint}\n");
        folder.write("Chart.yaml", &chart);
        let path = folder.path("");
        let admits = |minor: &u8| {
            [0, 2, 3].iter().any(|patch| {
                let version = format!("1.{minor}.{patch}");
                let answer =
                    helm.run(&["template", path.to_str().unwrap(), "--kube-version", &version]);
                answer.map_err(|why| assert!(why.contains("kubeVersion"), "{why}")).is_ok()
            })
        };
        let (_, report) = shell(&folder, "$CRDLINT check --render --format json");
        assert!(report.contains("needs Kubernetes 1.37"), "{constraint}: {report}");
        let promise =
            report.split("promises Kubernetes ").nth(1).and_then(|rest| rest.split('"').next());
        let ends = (29..=37).find(admits).map(|first| (first, (29..=37).rfind(admits).unwrap()));
        let admitted = ends.map(|(first, last)| match first == last {
            true => format!("1.{first}"),
            false => format!("1.{first} to 1.{last}"),
        });
        assert_eq!(promise, admitted.as_deref(), "{constraint}");
    }
}

#[test]
fn the_patches_of_flux_apply_to_what_kustomize_prints() {
    let Some(_) = Helm::find() else { return };
    let folder = Scratch::create();
    folder.write(
        "crd.yaml",
        std::fs::read(repository().join("examples/flux/charts/2.0.0/crds/widgets.yaml")).unwrap(),
    );
    // Only the real kustomize keeps this `on` a string.
    folder.write(
        "apps/shop/widget.yaml",
        "{apiVersion: acme.io/v1, kind: Widget, metadata: {name: a}, spec: {region: on}}",
    );
    folder.write("apps/shop/kustomization.yaml", "resources: [widget.yaml]");
    for path in ["apps", "apps/shop"] {
        let app = format!(
            "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: a}}\nspec:\n  path: {path}\n  \
            patches: [{{target: {{kind: Widget}}, patch: '[{{op: add, path: /spec/size, value: 30}}]'}}]"
        );
        folder.write("flux.yaml", app);
        let (status, report) = shell(&folder, "$CRDLINT check --render");
        assert!(
            status == 1 && report.contains("--> flux.yaml:6") && report.contains("\n1 error"),
            "{report}"
        );
    }
}
