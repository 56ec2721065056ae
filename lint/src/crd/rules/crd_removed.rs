//! `crd-removed`: a CRD of the base is gone.

use crdlint_manifest::Path;

use super::helm_ownership::deleting_chart;
use crate::crd::Context;
use crate::crd::analysis::installs::{is_gone, remote_for};
use crate::crd::analysis::upgrade::without_kind;
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::{CrdCopy, Object};
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "crd-removed",
    about: About::Change,
    summary: "A CRD of the base is gone, or has left an install.",
    why: "Deleting a CRD from a cluster deletes every object of its kind, and tools that prune what has left the
repository do that unasked. It is a warning, since the CRD may now be installed from elsewhere.

An install is a chart with its default values, a kustomize root, or a file or a folder of several CRDs. A CRD
that leaves one is removed, whatever other copies there are, unless this change moves it to another.

Of a given CRD, it is found at each object of that kind.",
    fix: "Restore it. If something else installs it now, hand it over before it leaves this repository, and name
its new home with `--crds`.",
    overlaps: None,
    example: Example {
        base: &[Sample::Schema("type: object")],
        bad: &[Sample::File("other.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}")],
        good: &[Sample::Schema("type: object")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Removal(|_, _| true, check), Check::Inputs(objects)];

fn check<'a>(context: &Context<'a>, old: &'a CrdCopy) -> Option<InCopy<'a>> {
    let (name, base) = (&old.crd.name, context.base_copies());
    if base.is_archived(old)
        || remote_for(old, context.head, context.base?).is_some()
        || context.extra_crds.iter().any(|copy| copy.crd.name == *name)
    {
        return None;
    }
    if !is_gone(context, old) {
        let install = context.installs().left_by(context, old)?;
        let finding = finding(old, &format!("has left {install}"), None);
        return deleting_chart(context, old).is_none().then_some((old, finding));
    }
    let successor = context.head.crds.iter().find(|copy| {
        copy.crd.names.kind == old.crd.names.kind && base.named(&copy.crd.name).is_empty()
    });
    Some((old, finding(old, "is gone", successor)))
}

/// A `successor` is a new CRD of the same kind.
fn finding(gone: &CrdCopy, fate: &str, successor: Option<&CrdCopy>) -> Finding {
    let kind = &gone.crd.names.kind;
    let finding = Finding::new(
        Severity::Warning,
        gone.name_place(),
        format!("the CRD {} {fate}", gone.crd.name),
    )
    .cause("removed")
    .label("only in the base")
    .note(format!("deleting it from a cluster deletes every {kind} there"))
    .help("restore it; or, if it is now installed from elsewhere, name that copy with --crds");
    match successor {
        Some(successor) => finding.related(
            successor.name_place(),
            "has the same kind, but no object moves over by itself",
        ),
        None => finding,
    }
}

/// The objects of a given CRD that is gone.
fn objects(context: &Context<'_>) -> Vec<Finding> {
    let finding = |(object, old): (&Object, &CrdCopy)| {
        let (kind, path) = (object.document.kind(), Path::from(["kind"]));
        let message =
            format!("{kind} {} loses its kind: the CRD {} is gone", object.name(), old.crd.name);
        Finding::new(Severity::Warning, object.document.place(&path), message)
            .related(old.name_place(), "only among the old CRDs")
            .note(format!("deleting it from a cluster deletes every {kind} there"))
            .help("replace the object before you upgrade; or, if its CRD comes from elsewhere, name that copy with --crds")
            .resource(object.name())
            .theme(&old.crd.name)
            .path(path)
    };
    // `unchecked-change` has the others.
    let is_gone = |(object, _): &(&Object, _)| {
        context.upgrade().is_some_and(|upgrade| upgrade.remote_for(object).is_none())
    };
    without_kind(context).into_iter().filter(is_gone).map(finding).collect()
}
