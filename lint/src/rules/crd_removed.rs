use std::collections::HashSet;

use crdlint_manifest::Path;

use super::{Context, Example, Rule, Sample};
use crate::facts::CrdCopy;
use crate::finding::{Finding, Severity};

pub(super) const RULE: Rule = Rule {
    name: "crd-removed",
    summary: "A CRD of the base is gone.",
    why: "Deleting a CRD from a cluster deletes every object of its kind, and tools that prune what has left the
repository do that unasked. It is a warning, since the CRD may now be installed from elsewhere.",
    fix: "Restore it. If something else installs it now, hand it over before it leaves this repository, and name
its new home with `--crds`.",
    example: Example {
        base: &[Sample::Schema("type: object")],
        bad: &[Sample::File("other.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}")],
        good: &[Sample::Schema("type: object")],
    },
    check,
};

fn check(context: &Context<'_>) -> Vec<Finding> {
    let present = context.head.crds.iter().chain(&context.settings.extra_crds);
    let names: HashSet<&str> = present.map(|copy| copy.crd.name.as_str()).collect();
    let before = context.base.iter().flat_map(|base| &base.crds);
    before
        .filter(|copy| !names.contains(copy.crd.name.as_str()))
        .map(|copy| finding(context, copy))
        .collect()
}

fn finding(context: &Context<'_>, gone: &CrdCopy) -> Finding {
    let name = |copy: &CrdCopy| copy.document.place(&Path::from(["metadata", "name"]));
    let kind = &gone.crd.names.kind;
    let finding =
        Finding::new(Severity::Warning, name(gone), format!("the CRD {} is gone", gone.crd.name))
            .about(gone)
            .cause("removed")
            .label("only in the base")
            .note(format!("deleting it from a cluster deletes every {kind} there"))
            .help(
                "restore it; or, if it is now installed from elsewhere, name that copy with --crds",
            );
    let is_new = |copy: &CrdCopy| {
        context.base.iter().flat_map(|base| &base.crds).all(|old| old.crd.name != copy.crd.name)
    };
    match context.head.crds.iter().find(|copy| copy.crd.names.kind == *kind && is_new(copy)) {
        Some(heir) => {
            finding.related(name(heir), "has the same kind, but no object moves over by itself")
        }
        None => finding,
    }
}
