//! `diverging-copies`: two copies of a CRD keep different fields.

use crdlint_schema::{Crd, Loss};
use rayon::prelude::*;

use crate::crd::Context;
use crate::crd::analysis::changes::{as_shown, blame, declaration, named, with_evidence};
use crate::crd::analysis::copies;
use crate::crd::analysis::objects::Objects;
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::CrdCopy;
use crate::model::{About, Example, Finding, Reason, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "diverging-copies",
    about: About::Crd,
    summary: "Two copies of one CRD keep different fields.",
    why: "A repository often has a generated CRD and a copy in a chart or a bundle. When only one is updated,
whoever installs the other loses the new fields.

It is a warning if this change parts two copies that agreed in the base, and an error if an object among the
inputs then loses data. Otherwise it is a note: a copy may lag until a release, or be another channel, such as
`standard` beside `experimental`. A snapshot, whose path has a version number, is not compared, and a v1beta1
copy does not count beside a v1.",
    fix: "Regenerate the copy that lags, and let the build make one from the other.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("type: object\nproperties:\n  size: {type: integer}"), CHART_COPY],
        good: &[Sample::Schema("type: object\ndescription: A widget."), CHART_COPY],
    },
};

const CHART_COPY: Sample = Sample::File(
    "chart/crds/widgets.yaml",
    "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
",
);

/// How many more lost places a finding names.
const NAMED_PLACES: usize = 5;

pub(super) const CHECKS: &[Check] = &[Check::Copies(check)];

fn check<'a>(context: &Context<'a>) -> Vec<InCopy<'a>> {
    let history = |now: &'a CrdCopy| {
        let is_old =
            context.base.is_none() || context.base_copies().in_place_of(now).next().is_some();
        let before = context.changed_from(now).or(is_old.then_some(now));
        History { now, before: before.map(|it| &*it.crd) }
    };
    let groups: Vec<Vec<_>> = copies::by_kind(&context.head.crds)
        .into_values()
        .filter(|copies| copies.len() > 1 && !copies[0].role.is_snapshot)
        .map(|copies| copies.into_iter().map(history).collect())
        .collect();
    groups.par_iter().flat_map_iter(|copies| findings(context, copies)).collect()
}

/// A copy, and what it was before this change: itself if there is no base, and nothing if it
/// is new.
struct History<'a> {
    now: &'a CrdCopy,
    before: Option<&'a Crd>,
}

/// Any two copies that differ also differ from a third, so each is compared with only one: a
/// changed one, if any is.
fn findings<'a>(context: &Context<'a>, copies: &[History<'a>]) -> Vec<InCopy<'a>> {
    let is_changed = |copy: &&History<'_>| {
        copy.before.is_some_and(|before| !std::ptr::eq(before, &*copy.now.crd))
    };
    let Some(reference) = copies.iter().find(is_changed).or(copies.first()) else {
        return Vec::new();
    };
    // Overlays of one file differ on purpose.
    let differs = |copy: &&History<'_>| {
        copy.now.crd.versions != reference.now.crd.versions
            && copy.now.document.id() != reference.now.document.id()
    };
    let others: Vec<_> = copies.iter().filter(differs).collect();
    if others.is_empty() {
        return Vec::new();
    }
    let objects = context.objects().objects(&reference.now.crd);
    let both_ways = others.iter().flat_map(|other| [(reference, *other), (*other, reference)]);
    both_ways
        .filter_map(|(fuller, lagging)| {
            Some((lagging.now, finding(context, fuller, lagging, objects)?))
        })
        .collect()
}

fn finding(
    context: &Context<'_>,
    fuller: &History<'_>,
    lagging: &History<'_>,
    objects: &Objects<'_>,
) -> Option<Finding> {
    let comparison = context.server.compare(&fuller.now.crd, &lagging.now.crd);
    let mut losses = comparison.losses(&objects.values);
    losses.retain(Loss::is_meant_to_be_kept);
    if losses.is_empty() {
        return None;
    }
    let loses = |from, to| {
        context.server.compare(from, to).losses(&[]).iter().any(Loss::is_meant_to_be_kept)
    };
    let agreed =
        fuller.before.zip(lagging.before).is_some_and(|(a, b)| !loses(a, b) && !loses(b, a));
    let channels = fuller.now.role.channel.zip(lagging.now.role.channel).filter(|(a, b)| a != b);
    let is_parted = agreed && channels.is_none();
    losses.sort_by_key(|loss| loss.hits.is_empty());
    let (worst, rest) = losses.split_first()?;

    let evidence = (is_parted && !worst.hits.is_empty()).then(|| comparison.prove(worst));
    let severity =
        if agreed { as_shown(Severity::Error, evidence.as_ref()) } else { Severity::Note };
    let mut finding = describe(fuller.now, lagging.now, worst, severity);
    finding =
        with_evidence(objects.show(finding, &worst.hits, "this value would be lost"), evidence);
    if let Some((other, own)) = channels {
        let why = format!("this is the {own} channel, and the other copy the {other} one");
        finding.add_reason(Reason::OtherCopy, why);
    }
    if is_parted {
        finding = finding.note("the copies agreed in the base");
    }
    let mut others: Vec<String> =
        rest.iter().filter(|loss| loss.path != worst.path).map(|loss| named(&loss.path)).collect();
    others.sort();
    others.dedup();
    if others.len() > NAMED_PLACES {
        let more = others.split_off(NAMED_PLACES).len();
        others.push(format!("and {more} more"));
    }
    if !others.is_empty() {
        finding = finding.note(format!("it also loses {}", others.join(", ")));
    }
    Some(finding.also_resting_on(fuller.now))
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
    let kept = declaration(fuller, version, path)
        .unwrap_or_else(|| fuller.document.place(&["metadata", "name"].into()));
    Finding::new(severity, place, message)
        .version(version)
        .path(path.clone())
        .cause("copies differ")
        .label(label)
        .related(kept, "this copy keeps it")
        .help("regenerate the copy that lags, and let the build make one from the other")
}
