//! `invalid-crd`: the server would refuse a CRD.

use crdlint_manifest::Path;
use crdlint_schema::{Kubernetes, Problem};

use crate::crd::Context;
use crate::crd::analysis::admissions::Admitted;
use crate::crd::analysis::installability::Installability;
use crate::crd::analysis::upgrade::{Upgrade, steps};
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::CrdCopy;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "invalid-crd",
    about: About::Crd,
    summary: "The API server would refuse the CRD.",
    why: "It cannot be installed, so this is an error. A v1 CRD is judged as Kubernetes 1.29 to 1.37 would judge it,
under kubectl's default strict validation, and a v1beta1 CRD as 1.21 would. Like the server, crdlint looks at
defaults and CEL rules only once the rest of the schema is right. What only some versions refuse is
`unsupported-kubernetes`. A new fault in a given CRD is found at each object.",
    fix: "Change what the message names. `kubectl create --dry-run=server -f FILE` gives the server's own words.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("type: object\nproperties:\n  hosts: {type: array}")],
        good: &[Sample::Schema(
            "type: object\nproperties:\n  hosts: {type: array, items: {type: string}}",
        )],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Crd(check), Check::Upgrade(in_object)];

fn check(context: &Context<'_>, copy: &CrdCopy) -> Vec<Finding> {
    let refused =
        context.installability(copy).filter(|install| install.versions().next().is_none());
    let Some(install) = refused else { return Vec::new() };
    // Of these, the version with the fewest problems has none that a newer library would cure.
    let from = context.server.version().max(Kubernetes::default());
    let newer = install.by_version.iter().filter(|(version, _)| *version >= from);
    let fewest = newer.min_by_key(|(_, problems)| problems.len());
    fewest
        .iter()
        .flat_map(|(_, problems)| problems)
        .map(|problem| finding(install, problem))
        .collect()
}

fn in_object<'a>(upgrade: &Upgrade<'a>, admitted: &Admitted<'a>) -> Vec<InCopy<'a>> {
    let (object, path) = (admitted.object, Path::from(["kind"]));
    let finding = |[old, new]: [&'a CrdCopy; 2]| {
        let problem = upgrade.refusal([old, new])?;
        let (kind, name) = (object.document.kind(), object.name());
        let message = format!("the new CRD of {kind} {name} is refused: {}", problem.message);
        let finding = Finding::new(Severity::Error, object.document.place(&path), message)
            .related(new.document.place(&problem.path), "the upgrade fails on this")
            .help("take another release, or patch the CRD");
        Some((new, finding.path(path.clone())))
    };
    steps(upgrade, admitted).map(|step| step.map(|(copy, _)| *copy)).filter_map(finding).collect()
}

fn finding(install: &Installability<'_>, problem: &Problem) -> Finding {
    let copy = install.copy;
    let name = if copy.crd.name.is_empty() { "the CRD" } else { &copy.crd.name };
    let message = format!("{name} is refused: {}", problem.message);
    let finding = install.finding(Severity::Error, message, problem);
    if copy.is_literal && copy.document.place(&problem.path).text().contains("{{") {
        return finding.note("Helm sends a file under crds/ as it is, and renders nothing in it");
    }
    finding
}
