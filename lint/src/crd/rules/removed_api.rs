//! `removed-api`: a CRD is still v1beta1.

use crate::crd::Context;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::input::files::STDIN;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "removed-api",
    about: About::Crd,
    summary: "A CRD uses `apiextensions.k8s.io/v1beta1`, which Kubernetes 1.22 removed.",
    why: "No supported cluster can install it, so this is an error. Beside a v1 copy of the same CRD it is
a note: the old copy is probably kept for old clusters.",
    fix: "Run `crdlint migrate FILE --write`. Changing only the `apiVersion` turns pruning on, which drops
every field that the schema does not declare.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File(
            "crd.yaml",
            "
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  version: v1
  names: {kind: Widget, plural: widgets}
",
        )],
        good: &[Sample::Schema("type: object\nx-kubernetes-preserve-unknown-fields: true")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Crd(check)];

fn check(context: &Context<'_>, copy: &CrdCopy) -> Vec<Finding> {
    if !copy.is_v1beta1() {
        return Vec::new();
    }
    let copies = context.copies().named(&copy.crd.name);
    vec![finding(copy, copies.iter().copied().find(|other| !other.is_v1beta1()))]
}

fn finding(copy: &CrdCopy, successor: Option<&CrdCopy>) -> Finding {
    let api_version = |copy: &CrdCopy| copy.document.place(&["apiVersion"].into());
    let severity = if successor.is_some() { Severity::Note } else { Severity::Error };
    let message =
        format!("{} is a v1beta1 CRD, which no cluster since 1.21 accepts", copy.crd.name);
    let file = copy.document.source.file();
    let advice = if file == STDIN {
        "pipe it through `crdlint migrate -`".to_owned()
    } else {
        format!("run `crdlint migrate {} --write`", shlex::try_quote(&file).unwrap_or_default())
    };
    let finding = Finding::new(severity, api_version(copy), message)
        .cause("v1beta1")
        .label("removed in Kubernetes 1.22")
        .help(format!("{advice}, which keeps the data that v1 would prune"));
    match successor {
        Some(successor) => finding.related(api_version(successor), "a v1 copy is here"),
        None => finding,
    }
}
