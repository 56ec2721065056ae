//! The CRD guard's decisions.

use super::labels;
use crate::{CrdLoss, CrdUpdate, Decision, PROFILE_CRD, Policy};

#[test]
fn the_guard_covers_the_listed_crds() {
    let listed = Policy::parse("crdGuard: {crds: [widgets.example.com, '*.acme.io']}").unwrap();
    for (name, expected) in [
        ("widgets.example.com", true),
        ("big-widgets.example.com", false),
        ("gears.tools.acme.io", true),
        ("gears.notacme.io", false),
        ("secrets?x=.acme.io", false),
        (PROFILE_CRD, false),
    ] {
        assert_eq!(listed.guards_crd(name), expected, "{name}");
    }
}

fn guard(policy: &str, annotation: [Option<&'static str>; 2], loss: CrdLoss) -> Decision {
    let update = CrdUpdate { name: PROFILE_CRD, annotation: &|_| annotation, loss };
    Policy::parse(policy).unwrap().validate_crd(&update)
}

fn lost_plugins() -> CrdLoss {
    CrdLoss::Plugins { places: "v1 drops spec.plugins".into() }
}

#[test]
fn a_profiles_section_guards_its_crd_unless_that_very_crd_is_audited() {
    for (policy, expected) in [
        ("profiles: {}", "refused"),
        ("{profiles: {}, crdGuard: {crds: [a.b.io], mode: audit}}", "refused"),
        ("{profiles: {mode: audit}, crdGuard: {crds: ['*.kubeflow.org']}}", "refused"),
        ("{profiles: {}, crdGuard: {crds: ['*.kubeflow.org'], mode: audit}}", "would-refuse"),
        ("{profiles: {}, crdGuard: {mode: audit}}", "would-refuse"),
        ("profiles: {mode: audit}", "would-refuse"),
        ("{profiles: {}, mode: audit}", "would-refuse"),
    ] {
        assert_eq!(labels(&guard(policy, [None; 2], lost_plugins())), [expected], "{policy}");
    }
    let unknown =
        guard("profiles: {}", [None; 2], CrdLoss::Uncompared { cause: "too large".into() });
    assert!(unknown.refusal.unwrap().contains("could not be checked for pruning: too large"));
}

#[test]
fn the_annotation_counts_only_in_the_update_that_adds_or_changes_it() {
    for (annotation, words) in [
        ([None, Some("true")], "let through by"),
        ([Some("true"), Some("2.0")], "let through by"),
        ([Some("true"), Some("true")], "a new value in this update"),
        ([Some("true"), Some("False")], "If that is meant"),
        ([Some("true"), None], "add the annotation"),
    ] {
        let decision = guard("profiles: {}", annotation, lost_plugins());
        assert!(decision.steps[0].reason.contains(words), "{decision:?}");
        assert_eq!(decision.refusal.is_none(), words == "let through by");
    }
}
