//! `lossy-version`: the storage version prunes what a served one declares.

use std::cell::LazyCell;
use std::collections::HashSet;

use crdlint_manifest::Path;
use crdlint_schema::{Crd, Loss, LossKind};

use crate::crd::Context;
use crate::crd::analysis::changes::{as_shown, blame, declaration, named, with_evidence};
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::{About, Basis, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "lossy-version",
    about: About::Crd,
    summary: "The storage version lacks a field that a served version declares.",
    why: "Conversion `None` changes only the `apiVersion`, and the storage version's schema prunes the result. The write
succeeds with no warning, and the value is gone. It is a warning, since a webhook may be patched in at install time, and an
error if one of your objects loses data.

Behind a webhook, a new such field is a note, unless the storage version gains another in the same object.",
    fix: "Declare the field in the storage version too, or set `spec.conversion.strategy: Webhook`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Version("
schema:
  openAPIV3Schema: {type: object, properties: {size: {type: integer}}}
---
name: v2
served: true
storage: false
schema:
  openAPIV3Schema: {type: object, properties: {replicas: {type: integer}}}
")],
        good: &[Sample::Schema("type: object\nproperties:\n  size: {type: integer}")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Crd(check), Check::Crd(behind_webhook)];

fn check(context: &Context<'_>, copy: &CrdCopy) -> Vec<Finding> {
    let crd = &copy.crd;
    if crd.versions.len() < 2 || crd.converts_by_webhook() || crd.preserve_unknown_fields {
        return Vec::new();
    }
    let objects = context.objects().objects(crd);
    let regressions = LazyCell::new(|| {
        let losses = context
            .changed_from(copy)
            .into_iter()
            .flat_map(|base| context.server.compare(&base.crd, &copy.crd).losses(&objects.values));
        losses
            .filter(Loss::is_meant_to_be_kept)
            .map(|loss| (loss.version, loss.path))
            .collect::<HashSet<_>>()
    });
    let is_reported = |loss: &Loss| {
        loss.is_meant_to_be_kept()
            && !regressions.contains(&(loss.version.clone(), loss.path.clone()))
    };
    let mut findings = Vec::new();
    for version in copy.crd.versions.iter().filter(|version| version.served && !version.storage) {
        let lossless = copy.crd.with_only(&version.name);
        let comparison = context.server.compare(&lossless, &copy.crd);
        for loss in comparison.losses(&objects.values).into_iter().filter(is_reported) {
            // Only an error needs its witness, and a CRD may lose hundreds of fields this way.
            let evidence = (!loss.hits.is_empty()).then(|| comparison.prove(&loss));
            let found = finding(copy, &loss, as_shown(Severity::Error, evidence.as_ref()));
            let found = objects.show(found, &loss.hits, "this value would be lost");
            findings.push(with_evidence(found, evidence));
        }
    }
    findings
}

fn behind_webhook(context: &Context<'_>, copy: &CrdCopy) -> Vec<Finding> {
    let (crd, old) = (&copy.crd, context.changed_from(copy));
    let Some((old, storage)) = old.zip(crd.storage_version()).filter(|_| crd.converts_by_webhook())
    else {
        return Vec::new();
    };
    let newly_only_in = |one: &str, other: &str| {
        let before = HashSet::<_>::from_iter(only_in(context, &old.crd, one, other));
        only_in(context, crd, one, other).into_iter().filter(move |path| !before.contains(path))
    };
    let mut findings = Vec::new();
    for version in crd.versions.iter().filter(|version| version.served && !version.storage) {
        let (kind, name, stored) = (&crd.names.kind, &version.name, &storage.name);
        let renamed: HashSet<_> = newly_only_in(stored, name).map(|path| path.parent()).collect();
        for path in newly_only_in(name, stored).filter(|path| !renamed.contains(&path.parent())) {
            let Some(place) = declaration(copy, name, &path) else { continue };
            let message =
                format!("{kind} {name} has {path}, and its storage version {stored} does not");
            let finding = Finding::new(Severity::Note, place, message).help(format!(
                "declare it in {stored} too, unless the conversion webhook keeps it elsewhere"
            ));
            findings.push(finding.version(name).path(path).cause("not in the storage version"));
        }
    }
    findings
}

/// The fields that `one` version declares and the `other` would prune.
fn only_in(context: &Context<'_>, crd: &Crd, one: &str, other: &str) -> Vec<Path> {
    let [one, other] = [one, other].map(|name| {
        let mut alone = crd.with_only(name);
        alone
            .versions
            .iter_mut()
            .for_each(|version| (version.name, version.served) = ("v1".into(), true));
        alone
    });
    let losses = context.server.compare(&one, &other).losses(&[]).into_iter();
    losses.filter(|loss| loss.kind == LossKind::Property).map(|loss| loss.path).collect()
}

fn finding(copy: &CrdCopy, loss: &Loss, severity: Severity) -> Finding {
    let Loss { version, pruned_by: storage, path, .. } = loss;
    let (place, label) = blame(copy, loss);
    let part = if declaration(copy, storage, path).is_some() { "data under " } else { "" };
    let message = format!(
        "{} {version} loses {part}{} when it is stored as {storage}",
        copy.crd.names.kind,
        named(path)
    );
    let mut finding = Finding::new(severity, place, message)
        .version(version)
        .path(path.clone())
        .cause("storage version prunes")
        .label(label)
        .note("the write succeeds without a warning, even with strict field validation")
        .help(format!(
            "declare it in {storage} too, or convert between the versions with a webhook"
        ));
    if let Some(place) = declaration(copy, version, path) {
        finding = finding.related(place, format!("{version} declares it here"));
    }
    let strategy = Path::from(["spec", "conversion", "strategy"]);
    if copy.document.root().locate(&strategy).exact {
        finding = finding.related(copy.document.place(&strategy), "changes only the apiVersion");
    }
    finding.basis(Basis::FieldAndKey(strategy))
}
