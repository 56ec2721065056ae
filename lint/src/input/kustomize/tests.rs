//! Roots, from their files to the findings. `inventory::differential` holds them to
//! the real kustomize.

use serde_json::json;

use crate::testing::{Check, widget, widget_crd};

const CONFIG: &str = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/config";

fn crd(config: &str) -> String {
    widget_crd(&format!(
        "type: object\nproperties:\n  spec:\n    type: object\n    properties:\n      size: {{type: integer, minimum: 1}}\n      config: {{type: object{config}}}"
    ))
}

fn patch(operation: &str) -> String {
    format!("patches:\n- target: {{kind: CustomResourceDefinition}}\n  patch: '[{operation}]'\n")
}

fn opening() -> String {
    patch(&format!("{{op: add, path: {CONFIG}/x-kubernetes-preserve-unknown-fields, value: true}}"))
}

/// Two overlays, `dev` and `prod`, of a base whose `config` keeps nothing.
fn overlays(add: fn(Check, &str, String) -> Check, check: Check, steps: [&str; 2]) -> Check {
    let check = add(check, "base/crd.yaml", crd(""));
    let check = add(check, "base/kustomization.yaml", "resources: [crd.yaml]".into());
    ["dev", "prod"].iter().zip(steps).fold(check, |check, (name, steps)| {
        add(check, &format!("{name}/kustomization.yaml"), format!("resources: [../base]\n{steps}"))
    })
}

fn change(before: [&str; 2], after: [&str; 2]) -> Check {
    overlays(Check::file, overlays(Check::base, Check::new(), before), after)
}

fn regressions(check: &Check) -> Vec<String> {
    let found = check.findings("pruning-regression").into_iter();
    found.map(|it| format!("{} {}", it.severity, it.notes.join("; "))).collect()
}

#[test]
fn each_root_is_compared_with_what_it_emitted_before() {
    let open = &*opening();
    assert_eq!(
        regressions(&change([open, open], [open, ""])),
        ["error as kustomize builds it in ./prod"]
    );
    // The head's one form of the CRD has two forerunners, and one of them is the same.
    assert_eq!(regressions(&change(["", open], ["", ""])), ["error "]);
    for (before, after) in [([open, ""], [open, ""]), (["", ""], [open, ""])] {
        assert!(change(before, after).findings("diverging-copies").is_empty());
        assert_eq!(regressions(&change(before, after)), [] as [&str; 0]);
    }
}

#[test]
fn a_step_that_is_not_followed_lowers_only_what_it_could_change() {
    let open = &*opening();
    let failing = |path: &str| patch(&format!("{{op: remove, path: {path}/nothing/here}}"));
    for (step, severity, named) in [
        (failing(&CONFIG.replace("config", "size")), "error", "could not be applied"),
        (failing(CONFIG), "note", "could not be applied"),
        ("patches: [{path: gone.yaml, target: {kind: Deployment}}]".into(), "error", ""),
        (
            "patches: [{path: gone.yaml}]".into(),
            "note",
            "prod/gone.yaml is no file of this project; --render",
        ),
        ("components: [https://example.com/x]".into(), "note", "this component was not read"),
        (
            "transformers: ['{apiVersion: example.com/v1, kind: Magic}']".into(),
            "note",
            "Magic is a plugin",
        ),
    ] {
        let check = change(["", open], ["", &step]);
        assert!(regressions(&check)[0].starts_with(severity), "{step}: {:?}", regressions(&check));
        let report = check.text();
        assert!(report.contains(named) && !report.contains("No problems"), "{report}");
    }
}

#[test]
fn a_crd_that_every_root_deletes_is_removed() {
    let deletion =
        "patches: [{target: {}, patch: '{$patch: delete, kind: Any, metadata: {name: any}}'}]";
    let removed = |after| change(["", ""], after).findings("crd-removed").len();
    assert_eq!([["", deletion], [deletion, deletion]].map(removed), [0, 1]);
}

#[test]
fn an_object_is_checked_as_patched_at_the_line_of_the_patch() {
    let inline = "patches:\n- target: {kind: Widget}\n  patch: |\n    - op: replace\n      path: /spec/size\n      value: 0";
    for (steps, place) in
        [("patches: [{path: small.yaml}]", "small.yaml:4:8"), (inline, "kustomization.yaml:7:7")]
    {
        let check = Check::new().file("crd.yaml", crd("")).file("w.yaml", widget("{size: 1}"));
        let check = check.file("kustomization.yaml", format!("resources: [w.yaml]\n{steps}"));
        let check =
            if steps == inline { check } else { check.file("small.yaml", widget("{size: 0}")) };
        let message = "Widget w is refused: spec.size must be at least 1, not 0";
        assert_eq!(check.lines("invalid-object"), [format!("error {place} {message}")]);
    }
}

#[test]
fn an_object_meets_the_crd_of_its_own_root() {
    let check = overlays(Check::file, Check::new(), [&opening(), ""])
        .file("base/w.yaml", widget("{config: {a: 1}}"));
    let check = check.file("base/kustomization.yaml", "resources: [crd.yaml, w.yaml]");
    assert_eq!(check.findings("pruned-field")[0].severity.to_string(), "error");
}

#[test]
fn a_replacement_of_unknown_value_hides_no_other_field() {
    let replacement = json!([{
        "source": {"kind": "Secret", "name": "elsewhere"},
        "targets": [{"select": {"kind": "Widget"}, "fieldPaths": ["spec.size"]}],
    }]);
    let check =
        Check::new().file("crd.yaml", crd("")).file("w.yaml", widget("{size: 0, config: 1}"));
    let check = check
        .file("kustomization.yaml", format!("resources: [w.yaml]\nreplacements: {replacement}"));
    let paths: Vec<_> = check
        .findings("invalid-object")
        .iter()
        .map(|it| it.path.clone().unwrap().to_string())
        .collect();
    assert_eq!(paths, ["spec.config"]);
}

#[test]
fn a_kustomization_that_does_not_parse_does_not_pass() {
    let found = |steps| overlays(Check::file, Check::new(), ["", steps]).lines("unreadable-file");
    let message = "this could not be built, so what it deploys was not fully checked";
    assert_eq!(found("patches: ["), [format!("warning prod/kustomization.yaml:1:1 {message}")]);
    assert_eq!(found("namePrefix: {{ .Prefix }}"), [] as [&str; 0]);
}

#[test]
fn a_runaway_build_ends() {
    let doubt = |start: &str, repeated: &str, times| {
        let steps =
            patch(&format!("{{op: add, path: /a, value: {start}}}{}", repeated.repeat(times)));
        let crds = overlays(Check::file, Check::new(), [&steps, &steps]).facts().crd.crds;
        crds[0].doubts[0].message.clone()
    };
    let double = ", {op: copy, from: /a, path: /b}, {op: move, from: /b, path: /a/-}";
    assert!(doubt(&format!("[{}]", "x".repeat(100_000)), double, 40).contains("64 MB"));
    let deepen = ", {op: add, path: /b, value: []}, {op: move, from: /a, path: /b/-}, {op: move, from: /b, path: /a}";
    assert!(doubt("[]", deepen, 300).contains("256 levels"));

    for (key, limit) in [("resources", "100000 resources"), ("components", "10000 kustomizations")]
    {
        let check = (1..30).fold(Check::new(), |check, n| {
            check
                .file(&format!("{n}/kustomization.yaml"), format!("{key}: [../{0}, ../{0}]", n - 1))
        });
        let check = check
            .file("0/kustomization.yaml", "resources: [a.yaml, .]")
            .file("0/a.yaml", "kind: A\napiVersion: v1");
        let unknowns: Vec<_> = check.facts().unknowns.into_iter().map(|it| it.message).collect();
        assert!(
            [limit, "it includes itself"]
                .iter()
                .all(|words| unknowns.iter().any(|it| it.contains(words))),
            "{key}"
        );
    }
}
