//! `invalid-crd`: the server would refuse a CRD.

use crdlint_schema::{Kubernetes, Problem};

use crate::crd::Context;
use crate::crd::analysis::installability::Installability;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "invalid-crd",
    about: About::Crd,
    summary: "The API server would refuse the CRD.",
    why: "It cannot be installed, so this is an error. A v1 CRD is judged as Kubernetes 1.29 to 1.37 would judge it,
under kubectl's default strict validation, and a v1beta1 CRD as 1.21 would. That covers names, versions,
conversion, structural schemas, defaults, list types, and CEL rules with their estimated cost.

Like the server, it looks at defaults and CEL rules only once the rest of the schema is right. What only
some versions refuse is left to `unsupported-kubernetes`.",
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

pub(super) const CHECKS: &[Check] = &[Check::Crd(check)];

fn check(context: &Context<'_>, copy: &CrdCopy) -> Vec<Finding> {
    let refused =
        context.installability(copy).filter(|install| install.versions().next().is_none());
    let Some(install) = refused else { return Vec::new() };
    // Of these, the version with the fewest problems has none that a newer library would cure.
    let from = context.server.version().max(Kubernetes::default());
    let newer = install.by_version.iter().filter(|(version, _)| *version >= from);
    let fewest = newer.min_by_key(|(_, problems)| problems.len());
    fewest.iter().flat_map(|(_, problems)| problems).map(|it| finding(install, it)).collect()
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
