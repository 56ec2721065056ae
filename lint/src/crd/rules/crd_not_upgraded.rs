//! `crd-not-upgraded`: a CRD under a chart's `crds/` changes or is new.

use std::sync::Arc;

use crdlint_manifest::Path;
use crdlint_schema::{Admission, Request};

use crate::crd::Context;
use crate::crd::analysis::breaks::weigh_removal;
use crate::crd::analysis::copies::are_alike;
use crate::crd::analysis::hooks;
use crate::crd::analysis::installs::successor;
use crate::crd::analysis::templates::Templates;
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::{CrdCopy, Facts, Object};
use crate::input::helm::{TopChart, conditions, hook_events};
use crate::model::{About, Basis, Example, Finding, Rule, Sample, Severity};

const CHART: Sample = Sample::File("Chart.yaml", "{apiVersion: v2, name: widgets, version: 1.0.0}");
const WIDGET: Sample = Sample::File(
    "templates/widget.yaml",
    "{apiVersion: example.com/v1, kind: Widget, metadata: {name: default}}",
);

pub(super) const RULE: Rule = Rule {
    name: "crd-not-upgraded",
    about: About::Change,
    summary: "A CRD under a chart's `crds/` changes or is new, and `helm upgrade` does not apply it.",
    why: "Helm installs `crds/` once and never touches it again, so an upgraded cluster runs the new controller with the
old CRDs. That is a note. It is a warning if a template uses a kind, a field or a value that the base or the
release lacks, since the upgrade then fails or loses the field.

Nothing is reported if an upgrade hook runs `kubectl apply -f` on a folder called `crds`, or on the CRD's file.
No hook helps a template of a new kind, which Helm refuses before it runs any.",
    fix: "Tell users to apply `crds/` before they upgrade, or apply it in a `pre-upgrade` hook. Use a new kind only in
a later release, or behind `.Capabilities.APIVersions.Has`.",
    overlaps: None,
    example: Example {
        base: &[CHART],
        bad: &[CHART, Sample::Crd("crds/crd.yaml"), WIDGET],
        good: &[CHART, Sample::Crd("templates/crd.yaml")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Copies(check)];

fn check<'a>(context: &Context<'a>) -> Vec<InCopy<'a>> {
    let Some(base) = context.base else { return Vec::new() };
    let templates = Templates::of([context.head, base]);
    let current = context.head.crds.iter().filter(|copy| !context.copies().is_archived(copy));
    current.filter_map(|copy| Some((copy, of_copy(context, &templates, copy)?))).collect()
}

fn predecessor<'a>(
    olds: &'a [Arc<TopChart>],
    chart: &TopChart,
    head: &Facts,
) -> Option<&'a TopChart> {
    olds.iter().map(AsRef::as_ref).find(|old: &&TopChart| {
        old.folder == chart.folder
            || old.name() == chart.name()
                && successor(head, old).is_some_and(|new| new.folder == chart.folder)
    })
}

fn of_copy<'a>(
    context: &Context<'a>,
    templates: &Templates<'a>,
    copy: &'a CrdCopy,
) -> Option<Finding> {
    let chart =
        &copy.install.chart.as_ref().filter(|own| !own.is_template && !own.is_left_out)?.top;
    let before = predecessor(&context.base?.charts, chart, context.head)?;
    let olds = context.base_copies().named(&copy.crd.name);
    let old = olds.iter().copied().find(|old| old.install.is_on_in(before));
    let is_printed = |other: &&CrdCopy| {
        other.install.is_on_in(chart) && other.install.chart.iter().any(|own| own.is_template)
    };
    let is_as_before = old.is_some_and(|old| are_alike(&old.crd, &copy.crd));
    let asks_releases = old.is_some_and(|old| templates.use_anew(old));
    if is_as_before && !asks_releases
        || context.copies().named(&copy.crd.name).iter().any(is_printed)
    {
        return None;
    }
    let [first, last] =
        ["pre-upgrade", "post-upgrade"].map(|event| hooks::containers(context.head, chart, event));
    let is_applied_first = first.iter().any(|&container| hooks::applies(container, copy));
    let is_applied =
        is_applied_first || last.iter().any(|&container| hooks::applies(container, copy));
    let needs = |object: &Object, old: Option<&CrdCopy>| {
        // Helm builds a hook only when it comes to run it.
        let is_hook = hook_events(&object.document).next().is_some();
        match old {
            _ if is_hook && is_applied => Vec::new(),
            Some(_) if is_applied_first => Vec::new(),
            Some(old) => new_parts(context, object, [old, copy]),
            None if asks_for_its_group(object) => Vec::new(),
            None => vec![Path::from(["kind"])],
        }
    };
    let [mut now, mut earlier] = templates.objects(copy).map(<[_]>::to_vec);
    now.retain(|object| object.install.is_on_in(chart));
    earlier.retain(|object| object.install.is_on_in(before));
    let first_user = |old: Option<&CrdCopy>, known: &[Path]| {
        now.iter().find_map(|&object| {
            Some((object, needs(object, old).into_iter().find(|path| !known.contains(path))?))
        })
    };
    // An earlier change may have brought what this one is the first to use.
    for release in context.releases().iter().filter(|_| asks_releases) {
        let released = predecessor(&release.charts, chart, context.head);
        let Some(released) = released.filter(|_| !release.unread.contains(&copy.crd.name)) else {
            continue;
        };
        let had = (release.crds.iter())
            .find(|had| had.crd.name == copy.crd.name && had.file().starts_with(&released.folder));
        let known = Vec::from_iter(earlier.iter().flat_map(|object| needs(object, had)));
        if let Some(user) = first_user(had, &known) {
            let note = format!("clusters have the CRDs of {}", release.name);
            return Some(finding(copy, chart, had.is_none(), Some(user)).note(note));
        }
    }
    let user = first_user(old, &[]);
    if is_as_before || is_applied && user.is_none() {
        return None;
    }
    let mut finding = finding(copy, chart, old.is_none(), user);
    if !is_applied && first.len() + last.len() > 0 {
        finding = finding.note(
            "the chart has an upgrade hook, but its command does not show that it applies this",
        );
    } else if chart.has_unread_files && !is_applied {
        finding = finding.note(
            "a template that was not read may be a hook that applies it; --render settles that",
        );
    }
    if let Some(old) = old {
        weigh_removal(context, old, |one, _| one.install.chart.is_some(), &mut finding);
    }
    Some(finding)
}

/// Whether it is printed only if the cluster has an API that may be its own.
fn asks_for_its_group(object: &Object) -> bool {
    let group = format!("{}/", object.document.group());
    conditions(&object.document)
        .flat_map(|code| code.split(".Capabilities.APIVersions").skip(1))
        .any(|call| call.strip_prefix(".Has \"").is_none_or(|api| api.starts_with(&group)))
}

/// The places in `object` that the old CRD prunes or refuses, and the new one does not.
fn new_parts(context: &Context<'_>, object: &Object, copies: [&CrdCopy; 2]) -> Vec<Path> {
    let written = object.document.root().to_json();
    let [old, new] = copies.map(|copy| {
        let request = Request::from(&written).with_unknowns(&object.unknowns);
        let Admission { pruned, violations, .. } = context.server.admit(&copy.crd, request);
        let refused = violations.into_iter().map(|violation| violation.path);
        Vec::from_iter(pruned.into_iter().map(|pruned| pruned.path).chain(refused))
    });
    old.into_iter().filter(|path| !new.contains(path)).collect()
}

/// A `user` is a template's object, with the place in it that needs the new CRD.
fn finding(
    copy: &CrdCopy,
    chart: &TopChart,
    is_new: bool,
    user: Option<(&Object, Path)>,
) -> Finding {
    let (name, chart) = (&copy.crd.name, chart.name());
    let effect =
        if is_new { "does not install the new CRD" } else { "keeps the old form of the CRD" };
    let message = format!("`helm upgrade` of {chart} {effect} {name}, which is under crds/");
    let place = copy.name_place();
    let advice = "tell users to apply crds/ before they upgrade";
    let finding = match user {
        None => Finding::new(Severity::Note, place, message)
            .theme(chart)
            .help(format!("{advice}, or apply it in a `pre-upgrade` hook")),
        Some((object, path)) => {
            let (used, effect, cure) = match is_new {
                true => (
                    "it".to_owned(),
                    "Helm refuses the upgrade, before it runs any hook",
                    "put the template behind `.Capabilities.APIVersions.Has`",
                ),
                false => (
                    format!("the new {path}"),
                    "an upgraded cluster refuses that, or drops it",
                    "apply it in a `pre-upgrade` hook",
                ),
            };
            Finding::new(Severity::Warning, place, format!("{message}, and a template uses {used}"))
                .related(object.document.place(&path), effect)
                .help(format!("{cure}; or {advice}, and accept this finding"))
        }
    };
    finding.cause(format!("under crds/ of {chart}")).basis(Basis::Nothing)
}
