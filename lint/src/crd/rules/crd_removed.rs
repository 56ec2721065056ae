//! `crd-removed`: a CRD of the base is gone.

use std::collections::{HashMap, HashSet};

use crdlint_manifest::Path;

use crate::crd::Context;
use crate::crd::analysis::breaks::if_released;
use crate::crd::facts::CrdCopy;
use crate::model::{Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "crd-removed",
    summary: "A CRD of the base is gone.",
    why: "Deleting a CRD from a cluster deletes every object of its kind, and tools that prune what has left the
repository do that unasked. It is a warning, since the CRD may now be installed from elsewhere.",
    fix: "Restore it. If something else installs it now, hand it over before it leaves this repository, and name
its new home with `--crds`.",
    overlaps: None,
    example: Example {
        base: &[Sample::Schema("type: object")],
        bad: &[Sample::File("other.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}")],
        good: &[Sample::Schema("type: object")],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let current = context.base_crds().iter().filter(|copy| !copy.role.is_snapshot);
    let current: HashSet<_> = current.map(|copy| &copy.crd.group).collect();
    // A snapshot stays when its CRD goes, and goes when its release is forgotten.
    let counts = |copy: &&CrdCopy| !copy.role.is_snapshot || !current.contains(&copy.crd.group);
    let old_files: HashSet<_> = context.base_crds().iter().map(CrdCopy::file).collect();
    let present =
        context.head.crds.iter().filter(|it| counts(it) || !old_files.contains(it.file()));
    let present = present.chain(context.extra_crds);
    let names: HashSet<&str> = present.map(|copy| copy.crd.name.as_str()).collect();
    let old_names: HashSet<_> = context.base_crds().iter().map(|copy| &copy.crd.name).collect();
    let mut new_by_kind = HashMap::new();
    for copy in context.head.crds.iter().filter(|copy| !old_names.contains(&copy.crd.name)) {
        new_by_kind.entry(&copy.crd.names.kind).or_insert(copy);
    }
    let gone = context.base_crds().iter().filter(counts);
    let report = |copy: &CrdCopy| {
        let successor = new_by_kind.get(&copy.crd.names.kind).copied();
        if_released(context, copy, |_| true, finding(copy, successor))
    };
    gone.filter(|copy| !names.contains(copy.crd.name.as_str())).map(report).collect()
}

/// A `successor` is a new CRD of the same kind.
fn finding(gone: &CrdCopy, successor: Option<&CrdCopy>) -> Finding {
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
    match successor {
        Some(successor) => finding
            .related(name(successor), "has the same kind, but no object moves over by itself"),
        None => finding,
    }
}
