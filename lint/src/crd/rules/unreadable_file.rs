//! `unreadable-file`: what looks like a CRD, a custom object or a pool could not be read.

use crate::crd::Context;
use crate::crd::checks::Check;
use crate::model::{About, Cause, Example, Finding, Hides, Rule, Sample, Severity, Unchecked};

pub(super) const RULE: Rule = Rule {
    name: "unreadable-file",
    about: About::File,
    summary: "A file that looks like a CRD, a custom object or a node pool does not parse, or is past a limit.",
    why: "Nothing in it was checked, so this is a warning. So it is for a broken kustomization, `values.yaml` or chart
package, a Helm template of a CRD that only Helm can follow, and a build that fails under `--render`. It is a
note for any other template, which is not meant to parse.",
    fix: "Correct the file. Check a chart with `--render`. If the file is broken on purpose, list it under
`exclude` in `.crdlint.toml`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: \"w}")],
        good: &[Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: \"w\"}")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Inputs(check)];

fn check(context: &Context<'_>) -> Vec<Finding> {
    context.head.unparsed.iter().filter_map(finding).collect()
}

fn finding(file: &Unchecked) -> Option<Finding> {
    let message = match file.hides {
        Hides::Crd => "this file seems to hold a CRD, which was not checked",
        Hides::Object => "this file seems to hold a custom object, which was not checked",
        Hides::Pool => "this file seems to hold a node pool, which was not checked",
        Hides::Anything => "this could not be built, so what it deploys was not fully checked",
        _ => return None,
    };
    let severity = if blocks(file) { Severity::Warning } else { Severity::Note };
    Some(Finding::new(severity, file.place.clone(), message).note(&file.message))
}

/// Only Helm's templates of CRDs are meant to be followed.
pub(super) fn blocks(file: &Unchecked) -> bool {
    file.cause == Cause::Unreadable || (file.cause, file.hides) == (Cause::HelmTemplate, Hides::Crd)
}
