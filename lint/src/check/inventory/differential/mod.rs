//! Holds our reading of seeded random layouts to the real `kustomize build` and `helm template`.
//!
//! `LAYOUTS` sets how many of each there are, for a longer run.

mod charts;
mod overlays;
mod workloads;

use std::io::Write as _;
use std::process::Command;

use crdlint_manifest::{Path, Segment};
use fastrand::Rng;
use serde_json::Value;

use crate::crd::facts::Facts;
use crate::model::{Document, Unchecked};
use crate::testing::Check;

/// Each file's name and text.
type Layout = Vec<(String, String)>;

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

/// Each CRD and object by its root and its place, with what is in doubt about it.
fn emitted(facts: &Facts) -> Vec<(String, Value, &[Unchecked])> {
    let crds = facts.crds.iter().filter(|copy| copy.install.branch.is_none());
    let crds = crds.map(|copy| (&copy.document, &copy.install.roots, &copy.doubts));
    let all = crds.chain(
        facts
            .objects
            .iter()
            .map(|object| (&object.document, &object.install.roots, &object.doubts)),
    );
    let mut emitted = Vec::new();
    for (document, roots, doubts) in all {
        let homes = roots.iter().map(Some).chain(roots.is_empty().then_some(None));
        emitted.extend(
            homes.map(|root| {
                (format!("{root:?} {:?}", document.id()), essence(document), &doubts[..])
            }),
        );
    }
    emitted.sort_by_key(|(name, ..)| name.clone());
    emitted
}

fn essence(document: &Document) -> Value {
    let mut value = document.root().to_json();
    let name = value["metadata"]["name"].take();
    value["metadata"] = serde_json::json!({"name": name});
    value
}

fn differences(ours: Option<&Value>, real: Option<&Value>, at: Path) -> Vec<Path> {
    let below = |step: Segment| match &step {
        Segment::Key(key) => differences(
            ours.and_then(|map| map.get(key)),
            real.and_then(|map| map.get(key)),
            at.child(&**key),
        ),
        Segment::Index(n) => differences(
            ours.and_then(|list| list.get(n)),
            real.and_then(|list| list.get(n)),
            at.child(*n),
        ),
        _ => Vec::new(),
    };
    match (ours, real) {
        // The server drops a null.
        _ if ours.filter(|value| !value.is_null()) == real.filter(|value| !value.is_null()) => {
            Vec::new()
        }
        (Some(Value::Object(a)), Some(Value::Object(b))) => {
            a.keys().chain(b.keys()).flat_map(|key| below(key.as_str().into())).collect()
        }
        (Some(Value::Array(a)), Some(Value::Array(b))) => {
            (0..a.len().max(b.len())).flat_map(|n| below(n.into())).collect()
        }
        _ => vec![at],
    }
}

fn is_installed(program: &str) -> bool {
    let is_installed = Command::new(program).arg("version").output().is_ok();
    if !is_installed {
        assert!(
            std::env::var("CI").as_deref() != Ok("true"),
            "CI=true, yet {program} is not on the PATH"
        );
        writeln!(std::io::stderr(), "SKIPPED the test against {program}: scripts/test installs it")
            .unwrap();
    }
    is_installed
}

fn check(files: &Layout) -> Check {
    files.iter().fold(Check::new(), |check, (name, text)| check.file(name, &**text))
}

fn hold_to(program: &str, layout: fn(&mut Rng) -> Layout) {
    if !is_installed(program) {
        return;
    }
    let count = std::env::var("LAYOUTS").map_or(40, |count| count.parse().unwrap());
    let (mut built, mut exact, mut doubted) = (0, 0, 0);
    for seed in 0..count {
        let files = layout(&mut Rng::with_seed(seed));
        let (ours, real) = (check(&files).facts().crd, check(&files).rendered().facts().crd);
        if !real.unparsed.is_empty() {
            continue;
        }
        built += 1;
        let shown: String =
            files.iter().map(|(name, text)| format!("-- {name}\n{text}\n")).collect();
        let (ours, real) = (emitted(&ours), emitted(&real));
        let names = |all: &[(String, Value, &[Unchecked])]| {
            all.iter().map(|built| built.0.clone()).collect::<Vec<_>>()
        };
        assert_eq!(names(&ours), names(&real), "seed {seed}\n{shown}");
        for ((name, ours, doubts), (_, real, _)) in ours.iter().zip(&real) {
            for at in differences(Some(ours), Some(real), Path::root()) {
                let is_honest =
                    doubts.iter().any(|doubt| doubt.at.covers(&at) || at.covers(&doubt.at));
                assert!(
                    is_honest,
                    "seed {seed}: {name} at {at}\nours {ours}\nreal {real}\n{shown}"
                );
            }
            *if doubts.is_empty() { &mut exact } else { &mut doubted } += 1;
        }
    }
    println!(
        "{program} built {built} of {count} layouts: {exact} resources exact, {doubted} with an unknown"
    );
    assert!(built > count / 2 && exact > doubted, "that tests too little");
}

#[test]
fn a_root_emits_what_kustomize_builds_or_says_what_is_unknown() {
    hold_to("kustomize", overlays::layout);
}

#[test]
fn a_chart_holds_what_helm_renders_or_says_what_is_unknown() {
    hold_to("helm", charts::layout);
}

#[test]
fn a_step_is_what_kustomize_builds() {
    if !is_installed("kustomize") {
        return;
    }
    for seed in 0..30 {
        let files = workloads::layout(&mut Rng::with_seed(seed));
        let [ours, real] = [check(&files), check(&files).rendered()].map(|check| {
            let facts = check.facts();
            assert!(facts.crd.unparsed.is_empty(), "seed {seed}: {files:#?}");
            let [step] = &facts.gke.steps[..] else { panic!("seed {seed}: {files:#?}") };
            let images = step.images.iter().map(|image| image.reference.to_string());
            let secrets = step.pull_secrets.iter().map(|secret| secret.name.to_string());
            (Vec::from_iter(images), Vec::from_iter(secrets), step.placement.clone())
        });
        assert_eq!(ours, real, "seed {seed}: {files:#?}");
    }
}
