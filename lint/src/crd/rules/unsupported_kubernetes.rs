//! `unsupported-kubernetes`: some versions of Kubernetes refuse a CRD that others install.

use crate::crd::Context;
use crate::crd::analysis::installability::Installability;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::{About, Example, Finding, Range, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "unsupported-kubernetes",
    about: About::Crd,
    summary: "Some versions of Kubernetes refuse the CRD, and others install it.",
    why: "A CEL function that your cluster has may be missing on a user's, where the install or the upgrade then
fails. It is an error if such a version is in the range that `--kubernetes`, the configuration or the
chart's `kubeVersion` gives. Without a range it is a warning if one of 1.34 to 1.37 refuses the CRD.
Otherwise it is a note. A key that a version lacks counts as refused, as it is by kubectl and by
server-side apply.",
    fix: "Write the rule with what the oldest supported version has. Or first release a higher minimum version
of Kubernetes, and then the rule.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema(
            "type: object\nproperties:\n  host: {type: string, x-kubernetes-validations: [{rule: isIP(self)}]}",
        )],
        good: &[Sample::Schema("type: object\nproperties:\n  host: {type: string, format: ipv4}")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Crd(check), Check::Inputs(beyond_the_model)];

fn beyond_the_model(context: &Context<'_>) -> Vec<Finding> {
    let charts = context.head.charts.iter().filter(|_| context.range.is_none());
    let note =
        |(range, place): (Range, _)| Some(Finding::new(Severity::Note, place, range.caveat()?));
    charts.filter_map(|chart| note(chart.kube_version()?)).collect()
}

fn check(context: &Context<'_>, copy: &CrdCopy) -> Vec<Finding> {
    // Apart, so that a change at one end of the range does not make a fault at the other look new.
    let at_end = |is_too_old| finding(context, context.installability(copy)?, is_too_old);
    [true, false].into_iter().filter_map(at_end).collect()
}

fn finding(
    context: &Context<'_>,
    install: &Installability<'_>,
    is_too_old: bool,
) -> Option<Finding> {
    let (copy, installs) = (install.copy, Range::spanning(install.versions())?);
    let range = context.range_of(copy);
    let refusing = || {
        install.by_version.iter().filter(|(version, problems)| {
            !problems.is_empty() && is_too_old == (*version < installs.oldest)
        })
    };
    let in_range = || refusing().filter(|&&(version, _)| range.contains(version));
    // The newest version that refuses it is left with the problems that take longest to go.
    let (version, problems) = in_range().next_back().or_else(|| refusing().next_back())?;
    let (first, others) = problems.split_first()?;
    let declared = copy
        .install
        .chart
        .as_ref()
        .and_then(|chart| chart.kube_version.as_ref())
        .filter(|_| context.range.is_none());
    let severity = match range.contains(*version) {
        true if context.range.is_some() || declared.is_some() => Severity::Error,
        true => Severity::Warning,
        false => Severity::Note,
    };
    let on = if is_too_old {
        format!("from {} on", installs.oldest)
    } else {
        format!("up to {}", installs.newest)
    };
    let message = format!(
        "{} installs only {on}, and Kubernetes {version} refuses it: {}",
        copy.crd.name, first.message
    );
    let mut finding = install.finding(severity, message, first);
    if let Some(hit) = Range::spanning(in_range().map(|&(version, _)| version)) {
        finding =
            finding.note(format!("users on {hit} cannot install this release or upgrade to it"));
    }
    if let Some((_, place)) = declared {
        finding = finding.related(place.clone(), format!("promises Kubernetes {range}"));
    }
    if !others.is_empty() {
        finding = finding.note(format!("{version} refuses it for {} more", others.len()));
    }
    let order = is_too_old.then(|| {
        format!(
            "or else first release {} as the oldest version that you support, and then this",
            installs.oldest
        )
    });
    let remedy =
        finding.help.take().unwrap_or_else(|| format!("write it so that {version} takes it"));
    Some(finding.help([remedy].into_iter().chain(order).collect::<Vec<_>>().join(";\n")))
}
