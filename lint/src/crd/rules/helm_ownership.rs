//! `helm-ownership`: a CRD moves into or out of what a Helm release owns.

use crdlint_manifest::Path;

use crate::crd::Context;
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::{CrdCopy, Facts};
use crate::input::helm::TopChart;
use crate::model::{About, Basis, Example, Finding, Rule, Sample, Severity};

const CHART: Sample = Sample::File("Chart.yaml", "{apiVersion: v2, name: widgets, version: 1.0.0}");

pub(super) const RULE: Rule = Rule {
    name: "helm-ownership",
    about: About::Change,
    summary: "A CRD leaves a chart's `templates/`, or moves there from `crds/`.",
    why: "A release owns what its templates print. When a CRD leaves them, `helm upgrade` deletes it, and every
object of its kind with it, unless the installed CRD has `helm.sh/resource-policy: keep`. That is an
error. It is a warning if the chart may still print the CRD, through `.Files`, a template that was not
read or a new dependency; `--render` settles that.

A release does not own what came from `crds/`, so when that moves to `templates/`, `helm upgrade` is
refused. That is a warning.",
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
    let part = |copy: &CrdCopy| copy.install.chart.as_ref().map(|chart| chart.is_template);
    part(one) == part(other)
}

fn check<'a>(context: &Context<'a>, old: &'a CrdCopy) -> Option<InCopy<'a>> {
    let before = old.install.chart.as_ref()?;
    let chart = successor(context.head, &before.top)?;
    let now = |is_template| in_chart(context.copies().named(&old.crd.name), chart, is_template);
    if before.is_template {
        let is_kept = old.document.root().str_at(&POLICY) == Some("keep");
        (!is_kept && now(true).is_none()).then(|| (old, deleted(old, chart, now(false))))
    } else {
        let was_owned =
            in_chart(context.base_copies().named(&old.crd.name), &before.top, true).is_some();
        now(true).filter(|_| !was_owned).map(|new| (new, not_owned(old, new, chart)))
    }
}

/// The chart that users of `old` upgrade to: the one in its folder, or else the only one of its name.
fn successor<'a>(head: &'a Facts, old: &TopChart) -> Option<&'a TopChart> {
    let mut namesakes = head.charts.iter().filter(|it| it.name() == old.name());
    let only = || namesakes.next().filter(|_| namesakes.next().is_none());
    head.charts.iter().find(|it| it.folder == old.folder).or_else(only).map(AsRef::as_ref)
}

fn in_chart<'a>(
    copies: &[&'a CrdCopy],
    chart: &TopChart,
    is_template: bool,
) -> Option<&'a CrdCopy> {
    copies.iter().copied().find(|copy| {
        copy.install
            .chart
            .as_ref()
            .is_some_and(|it| it.is_template == is_template && it.top.folder == chart.folder)
    })
}

fn deleted(old: &CrdCopy, chart: &TopChart, moved: Option<&CrdCopy>) -> Finding {
    let name = |copy: &CrdCopy| copy.document.place(&["metadata", "name"].into());
    let message = format!(
        "`helm upgrade` deletes the CRD {} and every {}: it has left the templates of {}",
        old.crd.name,
        old.crd.names.kind,
        chart.name()
    );
    let old_dependencies: Vec<_> =
        old.install.chart.iter().flat_map(|it| it.top.dependencies()).collect();
    let may_print_it =
        chart.includes_files || chart.dependencies().any(|it| !old_dependencies.contains(&it));
    let is_unsure = chart.has_unread_files || may_print_it && !chart.is_rendered;
    let severity = if is_unsure { Severity::Warning } else { Severity::Error };
    let mut finding = Finding::new(severity, name(moved.unwrap_or(old)), message).help(
        "first release it in templates/ with the annotation `helm.sh/resource-policy: keep`,\nand move it in a later release",
    );
    if moved.is_some() {
        finding = finding.related(name(old), "the base had it here");
    }
    if is_unsure {
        finding = finding.note(
            "the chart may still print it, from a file or a dependency; --render settles that",
        );
    }
    finding.cause(format!("leaves {}", chart.name())).basis(Basis::Key(Path::from(POLICY)))
}

fn not_owned(old: &CrdCopy, new: &CrdCopy, chart: &TopChart) -> Finding {
    let name = |copy: &CrdCopy| copy.document.place(&["metadata", "name"].into());
    let message = format!(
        "`helm upgrade` is refused: the CRD {} has moved from crds/ to the templates of {}",
        new.crd.name,
        chart.name()
    );
    Finding::new(Severity::Warning, name(new), message)
        .related(name(old), "the base had it here")
        .note("the installed CRD lacks the label and the annotations that mark it as the release's")
        .help("tell users to upgrade with `--take-ownership`, or to add those marks first")
        .cause(format!("enters {}", chart.name()))
        .basis(Basis::Nothing)
}
