//! `unchecked-change`: a change to a CRD or a pool whose effect could not be worked out.

use std::collections::HashSet;

use super::unreadable_file;
use crate::crd::Context;
use crate::crd::analysis::copies::GroupKind;
use crate::crd::analysis::installs::{is_gone, remote_for};
use crate::crd::analysis::omissions::Doubtful;
use crate::crd::analysis::unseen;
use crate::crd::analysis::upgrade::lost_crd;
use crate::crd::checks::Check;
use crate::crd::facts::{CrdCopy, Facts, Object, Unfetched};
use crate::model::{
    About, Cause, Document, Example, Finding, Hides, Place, Rule, Sample, Severity, Unchecked,
};

const CRD: Sample = Sample::Schema("type: object");

pub(super) const RULE: Rule = Rule {
    name: "unchecked-change",
    about: About::Change,
    summary: "A change touches what holds or shapes a CRD or a node pool, and its effect is not known.",
    why: "It may break anything, so this is a warning. It is raised when one of these differs from the base:

- a file with a CRD or a pool that either side cannot read, or that is in another language;
- a step of kustomize or Helm that is not followed, or what that step uses;
- the name of a file whose CRD a chart prints through `.Files`;
- a remote resource that takes the place of a CRD, or gives way to one;
- a chart that Flux or Argo CD installs, if `--fetch-charts` cannot get it. Without that flag, a bump is a note;
- an object whose CRD may be in such a chart, or a patch that Flux or Argo CD adds to a path that may be elsewhere;
- a private image in a chart's values or helpers, if some pool may not be able to pull it;
- a Terraform module that is not followed, an override file, or the scopes of a pool that are not known.

It is also raised for a new CRD that an install lacks or does not grant, as far as that install can be read.",
    fix: "Check kustomize and Helm with `--render`, Terraform with a plan, and any other template by rendering
both sides. Or review the change yourself, and accept it.",
    overlaps: None,
    example: Example {
        base: &[CRD, Sample::File("kustomization.yaml", "resources: [crd.yaml]\ncomponents: [https://example.com/labels?ref=v1]")],
        bad: &[CRD, Sample::File("kustomization.yaml", "resources: [crd.yaml]\ncomponents: [https://example.com/labels?ref=v2]")],
        good: &[CRD, Sample::File("kustomization.yaml", "resources: [crd.yaml]\ncomponents: [https://example.com/labels?ref=v1]")],
    },
};

pub(super) const CHECKS: &[Check] =
    &[Check::Inputs(check), Check::Inputs(given), Check::Inputs(charts)];

fn check(context: &Context<'_>) -> Vec<Finding> {
    let Some(base) = context.base else { return Vec::new() };
    let steps = unseen::steps(context).into_iter();
    let steps = steps.map(|(copy, step)| in_crd(copy, &step.place).note(&step.message));
    let mut findings: Vec<_> =
        steps.chain(remotes(context, base)).chain(files(context.head, base)).collect();
    findings.extend(no_longer_printed(context, base, &findings));
    let told: HashSet<_> = findings.iter().map(|finding| finding.place.to_string()).collect();
    let doubtful = context.omissions().doubtful.iter();
    findings.extend(
        doubtful.filter(|doubt| !told.contains(&doubt.step.place.to_string())).map(omission),
    );
    findings
}

/// A CRD that is still there, in a file that its template no longer names. One that is gone, or is now
/// a template itself, is for other rules.
fn no_longer_printed(context: &Context<'_>, base: &Facts, told: &[Finding]) -> Vec<Finding> {
    let printed: HashSet<_> = context.head.printed.iter().map(|(name, _)| name).collect();
    let is_template = |copy: &&CrdCopy| copy.install.chart.iter().any(|chart| chart.is_template);
    let finding = |(name, template): &(String, Place)| {
        if told.iter().any(|finding| finding.place.shares_file(template)) {
            return None;
        }
        let copies = context.copies().named(name);
        let copy = copies.first().filter(|_| !copies.iter().any(is_template))?;
        let note = "Helm deletes a CRD that a chart stops printing, with all of its objects";
        Some(
            in_crd(copy, &copy.name_place())
                .related(template.clone(), "this printed it in the base")
                .note(note),
        )
    };
    base.printed.iter().filter(|(name, _)| !printed.contains(name)).filter_map(finding).collect()
}

fn omission(&Doubtful { crd, home, step, is_grant }: &Doubtful<'_>) -> Finding {
    let (name, verb) = (&crd.crd.name, if is_grant { "grants" } else { "has" });
    let message =
        format!("whether {home} {verb} the CRD {name}, as it does its siblings, is not known");
    about_crd(crd, &step.place, message).related(crd.name_place(), "this CRD").note(&step.message)
}

/// Of the given CRDs, only what may hide a change to the CRD of an object.
fn given(context: &Context<'_>) -> Vec<Finding> {
    let Some(upgrade) = context.upgrade() else { return Vec::new() };
    let (given, objects) = (upgrade.given, &context.head.objects);
    let kinds: HashSet<_> = objects.iter().map(GroupKind::of).collect();
    let steps = unseen::steps(&upgrade.crds).into_iter();
    let steps = steps.filter(|(copy, _)| kinds.contains(&GroupKind::defined_by(&copy.crd)));
    let steps = steps.map(|(copy, step)| in_crd(copy, &step.place).note(&step.message));

    let may_define = |step: &Unchecked, object: &Object| match &*step.place.source.text {
        text if step.hides == Hides::Crd && !text.is_empty() => {
            text.contains(object.document.kind())
        }
        _ => step.hides != Hides::Pool && context.copies_for(object).is_empty(),
    };
    let mut files = unseen::files(&given.new, &given.old);
    let in_old = unseen::files(&given.old, &given.new);
    let new_files = files.len();
    files.extend(in_old.into_iter().filter(|old| {
        given.new.unparsed.iter().chain(&given.new.unfollowed).all(|new| new.path() != old.path())
    }));
    let files = files.into_iter().enumerate().filter_map(|(position, step)| {
        let object = objects.iter().find(|object| may_define(step, object))?;
        let side = if position < new_files { "" } else { "in the base: " };
        let kind = object.document.place(&["kind"].into());
        Some(about_file(step, side).related(kind, "it may define this kind"))
    });
    let unmatched = objects.iter().filter(|object| {
        context.copies_for(object).is_empty() || lost_crd(context, object).is_some()
    });
    let remotes = unmatched.filter_map(|object| Some(remote(object, upgrade.remote_for(object)?)));
    steps.chain(files).chain(remotes).chain(given.unconverted.iter().map(unconverted)).collect()
}

fn remote(object: &Object, entry: &Document) -> Finding {
    let (kind, name) = (object.document.kind(), object.name());
    let message = format!("what this change does to {kind} {name} is not known");
    Finding::new(Severity::Warning, object.document.place(&["kind"].into()), message)
        .resource(name)
        .theme(kind)
        .related(entry.place_of(entry.root()), "its CRD may come from here, which was not read")
        .help("check it with --render, or name that CRD with --crds; or review it, and accept it")
}

fn charts(context: &Context<'_>) -> Vec<Finding> {
    let finding = |Unfetched { place, chart, change, why, can_be_mended }: &Unfetched| {
        let finding = |severity, end| {
            let message = format!("what {change} does to your objects is not known{end}");
            Finding::new(severity, place.clone(), message).resource(chart)
        };
        match why {
            Some(why) => (finding(Severity::Warning, "").note(why)).help(match can_be_mended {
                true => "pin an exact version that Helm can pull and render here; or review it, and accept it",
                false => "no version that you pin now makes this known; review it, and accept it",
            }),
            None => {
                let mut note = finding(Severity::Note, " without --fetch-charts");
                note.is_always_shown = true;
                note
            }
        }
    };
    context.head.unfetched.iter().map(finding).collect()
}

fn unconverted(object: &Object) -> Finding {
    let kind = object.document.kind();
    let message = format!("what the upgrade does to each live {kind} is not known");
    Finding::new(Severity::Warning, object.document.place(&["apiVersion"].into()), message)
        .resource(kind)
        .note("the new CRD serves no version that the live one does, and only its webhook can convert them")
        .help("upgrade by way of a release that serves both; or try it on a copy, and accept it")
}

/// A CRD that one side has, where the other has a remote resource.
fn remotes(context: &Context<'_>, base: &Facts) -> Vec<Finding> {
    let has_left =
        |old| is_gone(context, old) || context.installs().left_by(context, old).is_some();
    let gone = context.base_crds().iter().filter_map(|old| {
        Some((old, remote_for(old, context.head, base).filter(|_| has_left(old))?))
    });
    let new = context.head.crds.iter().filter(|copy| context.predecessor(copy).is_none());
    let new = new.filter_map(|copy| Some((copy, remote_for(copy, base, context.head)?)));
    // A bump of a remote resource beside a new CRD is no exchange.
    let new = new.filter(|(copy, _)| remote_for(copy, context.head, base).is_none());
    let finding = |(copy, entry): (&CrdCopy, &Document)| {
        in_crd(copy, &entry.place_of(entry.root()))
            .note("on one side it may come from here, which was not read")
    };
    gone.chain(new).map(finding).collect()
}

fn in_crd(copy: &CrdCopy, place: &Place) -> Finding {
    let message = format!("what this change does to the CRD {} is not known", copy.crd.name);
    about_crd(copy, place, message)
}

fn about_crd(copy: &CrdCopy, place: &Place, message: String) -> Finding {
    Finding::new(Severity::Warning, place.clone(), message)
        .resource(&copy.crd.name)
        .theme(place.to_string())
        .help("check it with --render, or give crdlint what both sides build; or review it, and accept it")
}

fn files(head: &Facts, base: &Facts) -> Vec<Finding> {
    let new = unseen::files(head, base);
    // A pool or an object is judged as it is, so it needs no base.
    let old = unseen::files(base, head).into_iter().filter(|old| {
        !matches!(old.hides, Hides::Pool | Hides::Object)
            && !new.iter().any(|step| step.path() == old.path())
    });
    let is_told = |step: &Unchecked| {
        head.unparsed.contains(step)
            && unreadable_file::blocks(step)
            && !base.unparsed.iter().any(|old| old.hides == step.hides)
    };
    // Such a base need not hold all that the head has.
    let is_beyond_base = |step: &Unchecked| {
        base.is_apart
            && !base.unparsed.iter().chain(&base.unfollowed).any(|old| old.hides == step.hides)
    };
    let shown = new.iter().filter(|step| !is_told(step) && !is_beyond_base(step));
    shown
        .map(|step| about_file(step, ""))
        .chain(old.map(|step| about_file(step, "in the base: ")))
        .collect()
}

fn about_file(step: &Unchecked, side: &str) -> Finding {
    let what = match step.hides {
        Hides::Pool => "node pools",
        Hides::Object => "objects",
        _ => "CRDs",
    };
    let file = step.place.source.file();
    let help = match (step.cause, step.hides) {
        (Cause::Unreadable, _) if side.is_empty() => "correct the file, or list it under `exclude`",
        (Cause::Unreadable, _) => {
            "compare with a revision in which it can be read; or review it, and accept it"
        }
        (Cause::OtherTemplate, _) => {
            "render both sides, and give them to crdlint; or review it, and accept it"
        }
        (_, Hides::Pool) => {
            "give crdlint a plan, or the values that are not known; or review it, and accept it"
        }
        (_, Hides::Object) => "mend what the note says; or review it, and accept it",
        _ => "check it with --render; or review it, and accept it",
    };
    let message = format!("what this change does to the {what} of {file} is not known");
    Finding::new(Severity::Warning, step.place.clone(), message)
        .resource(file)
        .note(format!("{side}{}", step.message))
        .help(help)
}
