//! `helm-ownership`: a CRD enters or leaves what a Helm release owns.

use crdlint_manifest::Path;

use crate::crd::Context;
use crate::crd::analysis::attribution::doubt_about_key;
use crate::crd::analysis::breaks::released;
use crate::crd::analysis::installs::successor;
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::CrdCopy;
use crate::input::helm::TopChart;
use crate::model::{About, Basis, Example, Finding, Rule, Sample, Severity};

const CHART: Sample = Sample::File("Chart.yaml", "{apiVersion: v2, name: widgets, version: 1.0.0}");

pub(super) const RULE: Rule = Rule {
    name: "helm-ownership",
    about: About::Change,
    summary: "A CRD enters or leaves what a Helm release owns.",
    why: "A release owns what its templates print with the default values, except hooks. When a CRD leaves that, `helm upgrade`
deletes it and all its objects, unless the installed CRD has `helm.sh/resource-policy: keep`. That is an error,
or a warning if the chart may still print it in a way that only `--render` follows.

Helm refuses to take over a CRD that came from `crds/`, a hook or anywhere else. That is a warning.",
    fix: "First release the chart with `helm.sh/resource-policy: keep` on the CRD, and move it in a later release.
For the other direction, tell users to upgrade with `--take-ownership`.",
    overlaps: None,
    example: Example {
        base: &[CHART, Sample::Crd("templates/crd.yaml")],
        bad: &[CHART, Sample::Crd("crds/crd.yaml")],
        good: &[CHART, Sample::Crd("templates/crds/widgets.yaml")],
    },
};

const POLICY: [&str; 3] = ["metadata", "annotations", "helm.sh/resource-policy"];

pub(super) const CHECKS: &[Check] = &[Check::Removal(is_in_same_part, check)];

fn is_in_same_part(one: &CrdCopy, other: &CrdCopy) -> bool {
    one.install.is_owned == other.install.is_owned
}

fn check<'a>(context: &Context<'a>, old: &'a CrdCopy) -> Option<InCopy<'a>> {
    let before = &old.install.chart.as_ref()?.top;
    let (now, then) =
        (context.copies().named(&old.crd.name), context.base_copies().named(&old.crd.name));
    let chart = successor(context.head, before);
    if let Some(new) = chart.and_then(|chart| owned(now, chart)) {
        return owned(then, before).is_none().then(|| (new, not_owned(old, new)));
    }
    if let Some(chart) = deleting_chart(context, old) {
        return Some((
            old,
            deleted(old, chart, now.iter().copied().find(|copy| copy.install.is_in(chart))),
        ));
    }
    let is_installed = |copy: &&CrdCopy| chart.is_some_and(|chart| copy.install.is_on_in(chart));
    let is_new_owner = |copy: &&CrdCopy| {
        let top = copy.install.chart.as_ref().map(|chart| &chart.top);
        copy.install.is_owned && top.is_some_and(|top| owned(then, top).is_none())
    };
    let new = now.iter().copied().find(is_new_owner)?;
    // A chart that is gone may only have been renamed, and its releases go on.
    (chart.is_some() && !old.install.is_off && !now.iter().any(is_installed))
        .then(|| (new, not_owned(old, new)))
}

/// The chart whose upgrade deletes `old`.
pub(super) fn deleting_chart<'a>(context: &Context<'a>, old: &CrdCopy) -> Option<&'a TopChart> {
    let before = old.install.chart.as_ref().filter(|_| old.install.is_owned)?;
    let chart = successor(context.head, &before.top)?;
    let has_left = owned(context.copies().named(&old.crd.name), chart).is_none();
    let is_kept = |copy: &CrdCopy| {
        !copy.install.is_owned || copy.document.root().str_at(&POLICY) == Some("keep")
    };
    // The annotation counts only once it is in users' clusters.
    let is_safe = || is_kept(old) && released(context, old).into_iter().flatten().all(is_kept);
    (has_left && !is_safe()).then_some(chart)
}

fn owned<'a>(copies: &[&'a CrdCopy], chart: &TopChart) -> Option<&'a CrdCopy> {
    copies.iter().copied().find(|copy| copy.install.is_owned && copy.install.is_in(chart))
}

/// Why a copy in a chart does not belong to its release.
fn standing(copy: &CrdCopy) -> &'static str {
    match &copy.install.chart {
        Some(chart) if chart.is_left_out => "in a file or a subchart that Helm leaves out",
        _ if copy.install.is_off => "turned off by default",
        Some(chart) if !chart.is_template => "under crds/",
        _ if copy.install.is_owned => "in another chart",
        _ => "a hook",
    }
}

fn deleted(old: &CrdCopy, chart: &TopChart, moved: Option<&CrdCopy>) -> Finding {
    let message = format!(
        "`helm upgrade` deletes the CRD {} and every {}: it has left the templates of {}",
        old.crd.name,
        old.crd.names.kind,
        chart.name()
    );
    let old_dependencies: Vec<_> =
        old.install.chart.iter().flat_map(|chart| chart.top.dependencies()).collect();
    let may_print_it =
        chart.includes_files || chart.dependencies().any(|name| !old_dependencies.contains(&name));
    let is_unsure = chart.has_unread_files || may_print_it && !chart.is_rendered;
    let severity = if is_unsure || doubt_about_key(old, &POLICY.into()).is_some() {
        Severity::Warning
    } else {
        Severity::Error
    };
    let mut finding = Finding::new(severity, moved.unwrap_or(old).name_place(), message).help(
        "first release it in templates/ with the annotation `helm.sh/resource-policy: keep`,\nand move it in a later release",
    );
    if let Some(moved) = moved {
        finding = finding
            .note(format!("it is now {}", standing(moved)))
            .related(old.name_place(), "the base had it here");
    }
    if is_unsure {
        finding = finding.note(
            "the chart may still print it, from a file or a dependency; --render settles that",
        );
    }
    finding.cause(format!("leaves {}", chart.name())).basis(Basis::Key(Path::from(POLICY)))
}

fn not_owned(old: &CrdCopy, new: &CrdCopy) -> Finding {
    let chart = new.install.chart.as_ref().map_or("", |chart| chart.top.name());
    let message = format!(
        "`helm upgrade` is refused: the CRD {} was {}, and is now in the templates of {chart}",
        new.crd.name,
        standing(old)
    );
    Finding::new(Severity::Warning, new.name_place(), message)
        .related(old.name_place(), "the base had it here")
        .note("the installed CRD lacks the label and the annotations that mark it as the release's")
        .help("tell users to upgrade with `--take-ownership`, or to add those marks first")
        .cause(format!("enters {chart}"))
        .basis(Basis::Nothing)
}
