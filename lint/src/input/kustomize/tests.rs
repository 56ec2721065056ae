//! The limits of a build. The scenes show what roots mean, and `differential` holds them to the
//! real kustomize.

use crate::testing::{Check, widget_crd};

#[test]
fn a_runaway_build_ends() {
    let doubt = |start: &str, repeated: &str, times| {
        let patch = format!("[{{op: add, path: /a, value: {start}}}{}]", repeated.repeat(times));
        let root = format!("resources: [crd.yaml]\npatches: [{{target: {{}}, patch: '{patch}'}}]");
        let check = Check::new().file("crd.yaml", widget_crd("type: object"));
        let crds = check.file("kustomization.yaml", root).facts().crd.crds;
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
        let unknowns: Vec<_> =
            check.facts().unknowns.into_iter().map(|unknown| unknown.message).collect();
        assert!(
            [limit, "it includes itself"]
                .iter()
                .all(|words| unknowns.iter().any(|unknown| unknown.contains(words))),
            "{key}"
        );
    }
}
