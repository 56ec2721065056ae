//! `removed-api`: a CRD is still v1beta1.

use std::path::Path;

use crate::crd::Context;
use crate::crd::analysis::copies;
use crate::crd::facts::CrdCopy;
use crate::input::files::STDIN;
use crate::model::{Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "removed-api",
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

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for copies in copies::by_name(&context.head.crds).into_values() {
        let successor = copies.iter().find(|copy| !copy.is_v1beta1());
        findings.extend(
            copies
                .iter()
                .filter(|copy| copy.is_v1beta1())
                .map(|copy| finding(copy, successor.copied())),
        );
    }
    findings
}

fn finding(copy: &CrdCopy, successor: Option<&CrdCopy>) -> Finding {
    let api_version = |copy: &CrdCopy| copy.document.place(&["apiVersion"].into());
    let severity = if successor.is_some() { Severity::Note } else { Severity::Error };
    let message =
        format!("{} is a v1beta1 CRD, which no cluster since 1.21 accepts", copy.crd.name);
    let source = &copy.document.source;
    let advice = if source.path == Path::new(STDIN) {
        "pipe it through `crdlint migrate -`".to_owned()
    } else {
        let file = source.file();
        format!("run `crdlint migrate {} --write`", shlex::try_quote(&file).unwrap_or_default())
    };
    let finding = Finding::new(severity, api_version(copy), message)
        .about(copy)
        .cause("v1beta1")
        .label("removed in Kubernetes 1.22")
        .help(format!("{advice}, which keeps the data that v1 would prune"));
    match successor {
        Some(successor) => finding.related(api_version(successor), "a v1 copy is here"),
        None => finding,
    }
}
