//! `diverging-copies`: two copies of a CRD keep different fields.

use std::collections::BTreeSet;

use crdlint_manifest::Path;
use crdlint_schema::Loss;

use crate::crd::Context;
use crate::crd::analysis::changes::{as_shown, blame, declaration, named, with_evidence};
use crate::crd::analysis::path_set::PathSet;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};
use crate::terminal::first_few;

pub(super) const RULE: Rule = Rule {
    name: "diverging-copies",
    about: About::Crd,
    summary: "Two copies of one CRD keep different fields.",
    why: "A repository often has a generated CRD and a copy in a chart or a bundle. When only one is updated,
whoever installs the other loses the new fields.

It is a warning in the change in which a copy first falls behind, or an error if one of your objects loses data.
Falling further behind is a note, or a warning if a status field is now dropped. Archived copies are not compared,
nor is one without a schema beside one with, or a v1beta1 copy beside a v1.",
    fix: "Regenerate the copy that lags, and let the build make one from the other. For copies that are meant to differ,
set this rule to `note` in an `[[override]]`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("type: object\nproperties:\n  size: {type: integer}"), CHART_COPY],
        good: &[Sample::Schema("type: object\ndescription: A widget."), CHART_COPY],
    },
};

const CHART_COPY: Sample = Sample::Crd("chart/crds/widgets.yaml");

/// How many more lost places a finding names.
const NAMED_PLACES: usize = 5;

pub(super) const CHECKS: &[Check] = &[Check::Rivals(check)];

fn check(
    context: &Context<'_>,
    [fuller, lagging]: [&CrdCopy; 2],
    before: Option<[&CrdCopy; 2]>,
) -> Option<Finding> {
    let objects = context.objects().objects(&fuller.crd);
    let comparison = context.server.compare(&fuller.crd, &lagging.crd);
    let mut losses = comparison.losses(&objects.values);
    losses.retain(Loss::is_meant_to_be_kept);
    losses.first()?;
    let old = before.map(|[fuller, lagging]| {
        context.server.compare(&fuller.crd, &lagging.crd).losses(&objects.values)
    });
    let old: Vec<_> = old.into_iter().flatten().filter(Loss::is_meant_to_be_kept).collect();
    let old_paths = PathSet::of(old.iter().map(|loss| &loss.path));
    let falls_further = !old.is_empty() && losses.iter().any(|loss| !old_paths.covers(&loss.path));
    losses.retain(|loss| !falls_further || !old_paths.covers(&loss.path));
    let is_status = |loss: &Loss| Path::from(["status"]).covers(&loss.path);
    losses.sort_by_cached_key(|loss| (falls_further && !is_status(loss), loss.hits.is_empty()));
    let (worst, rest) = losses.split_first()?;

    let evidence = (!worst.hits.is_empty()).then(|| comparison.prove(worst));
    let severity = match falls_further {
        false => as_shown(Severity::Error, evidence.as_ref()),
        true if is_status(worst) => Severity::Warning,
        true => Severity::Note,
    };
    let mut finding = describe(fuller, lagging, worst, severity);
    if falls_further {
        finding.is_always_shown = true;
        finding = finding
            .cause("falls further behind")
            .note("it lagged already, and this change adds to that");
    }
    let mut finding =
        with_evidence(objects.show(finding, &worst.hits, "this value would be lost"), evidence);
    let others = rest.iter().filter(|loss| loss.path != worst.path).map(|loss| named(&loss.path));
    let others = first_few(NAMED_PLACES, BTreeSet::from_iter(others));
    if !others.is_empty() {
        finding = finding.note(format!("it also loses {}", others.join(", ")));
    }
    Some(finding.also_resting_on(fuller))
}

fn describe(fuller: &CrdCopy, lagging: &CrdCopy, loss: &Loss, severity: Severity) -> Finding {
    let Loss { version, path, .. } = loss;
    let (place, label) = blame(lagging, loss);
    let part =
        if declaration(lagging, &loss.pruned_by, path).is_some() { "data under " } else { "" };
    let kind = &lagging.crd.names.kind;
    let message = format!(
        "this copy of {kind} {version} drops {part}{}, which another copy keeps",
        named(path)
    );
    let kept = declaration(fuller, version, path).unwrap_or_else(|| fuller.name_place());
    Finding::new(severity, place, message)
        .version(version)
        .path(path.clone())
        .cause("copies differ")
        .label(label)
        .related(kept, "this copy keeps it")
        .help("regenerate the copy that lags, and let the build make one from the other")
}
