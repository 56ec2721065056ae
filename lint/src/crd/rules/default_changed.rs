//! `default-changed`: a default differs from the base.

use crdlint_manifest::Path;
use crdlint_schema::DefaultChange;
use serde_json::Value;

use crate::crd::Context;
use crate::crd::analysis::admissions::Admitted;
use crate::crd::analysis::breaks::released;
use crate::crd::analysis::changes::{atomic_list_around, named, schema_path};
use crate::crd::analysis::legacy;
use crate::crd::analysis::pairing::Pair;
use crate::crd::analysis::upgrade::{Upgrade, steps};
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::{CrdCopy, Object};
use crate::crd::secrets::has_password;
use crate::model::{About, Basis, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "default-changed",
    about: About::Change,
    summary: "The default of a field differs from its base.",
    why: "The same manifest now makes a different object, while older objects keep the old value. A default that is
changed or removed is a warning. It is a note if it is added, or is under `status`. In a given CRD, it is found at
each object that leaves the field out.

A move from v1beta1 that brings a default or a conversion webhook is an error, unless the CRD sets
`preserveUnknownFields: false`. A cluster that had the old CRD still has that field true, and refuses the update.",
    fix: "Keep the old default in this version. If the change is meant, put it in the release notes and accept
the finding.",
    overlaps: None,
    example: Example {
        base: &[Sample::Schema("type: object\nproperties:\n  size: {type: integer, default: 1}")],
        bad: &[Sample::Schema("type: object\nproperties:\n  size: {type: integer, default: 3}")],
        good: &[Sample::Schema("type: object\nproperties:\n  size: {type: number, default: 1.0}")],
    },
};

pub(super) const CHECKS: &[Check] =
    &[Check::Change(|one, other| one.path == other.path, check), Check::Upgrade(in_object)];

fn check(context: &Context<'_>, pair: Pair<'_>) -> Vec<Finding> {
    let changes = context.server.compare(&pair.base.crd, &pair.head.crd).default_changes();
    let findings = changes.iter().map(|change| finding(pair, change));
    findings.chain(refused_upgrade(context, pair)).collect()
}

/// The base may have moved to v1 since the release that users have.
fn refused_upgrade(context: &Context<'_>, pair @ Pair { base, head }: Pair<'_>) -> Option<Finding> {
    let mut olds = [base].into_iter().chain(released(context, base).into_iter().flatten());
    let old = olds.find(|&base| legacy::keeps_pruning_off(Pair { base, ..pair }))?;
    let (what, at) = legacy::needs_pruning(head).filter(|_| !head.is_v1beta1())?;
    let key = Path::from(["spec", "preserveUnknownFields"]);
    let was_refused = !base.is_v1beta1()
        && legacy::keeps_pruning_off(Pair { base: old, head: base })
        && legacy::needs_pruning(base).is_some();
    let message = format!(
        "{} now has {what}, so a cluster that had its v1beta1 form refuses the update",
        head.crd.name
    );
    let finding = Finding::new(Severity::Error, head.document.place(&at), message)
        .cause("pruning is off")
        .related(
            old.document.place(&["apiVersion"].into()),
            "this left `preserveUnknownFields` true",
        )
        .note("`kubectl apply` does not reset a field that neither manifest has")
        .help("set `spec.preserveUnknownFields: false`")
        .basis(Basis::Key(key));
    (!was_refused).then_some(finding)
}

fn finding(Pair { base, head }: Pair<'_>, change: &DefaultChange) -> Finding {
    let place = |copy: &CrdCopy| {
        copy.document.place(&schema_path(copy, &change.version, &change.path).child("default"))
    };
    let path = named(&change.path);
    let (cause, label) = match (&change.old, &change.new) {
        (Some(_), Some(_)) => ("changed", "new objects that leave it out get this"),
        (Some(_), None) => ("removed", "has no default"),
        (None, _) => ("added", "stored objects that lack it get this too"),
    };
    let effect = match (cause, shown(change.old.as_ref()), shown(change.new.as_ref())) {
        ("changed", Some(old), Some(new)) => format!("now defaults {path} to {new}, not {old}"),
        ("changed", ..) => format!("has another default for {path}"),
        ("removed", Some(old), _) => format!("no longer defaults {path} to {old}"),
        ("removed", ..) => format!("no longer has a default for {path}"),
        (.., Some(new)) => format!("now defaults {path} to {new}"),
        _ => format!("now has a default for {path}"),
    };
    // A default under `status` stands only until the controller reports.
    let matters = change.old.is_some() && !Path::from(["status"]).covers(&change.path);
    let severity = if matters { Severity::Warning } else { Severity::Note };
    let finding = Finding::new(
        severity,
        place(head),
        format!("{} {} {effect}", head.crd.names.kind, change.version),
    )
    .version(&change.version)
    .path(change.path.clone())
    .cause(cause)
    .detail(change.new.as_ref().filter(|new| shown(Some(new)).is_none()).map(Value::to_string))
    .label(label);
    if change.old.is_none() {
        let version = head.crd.version(&change.version);
        return match version.and_then(|version| atomic_list_around(version, &change.path)) {
            Some(list) => finding.note(format!(
                "{list} is atomic, so a GitOps tool sees the whole list differ from its manifest"
            )),
            None => finding,
        };
    }
    finding.related(place(base), "the base had this").help(
        "keep the old default in this version, or announce the change and accept this finding",
    )
}

fn in_object<'a>(upgrade: &Upgrade<'a>, admitted: &Admitted<'a>) -> Vec<InCopy<'a>> {
    let (object, mut findings) = (admitted.object, Vec::new());
    for [(old, before), (new, after)] in steps(upgrade, admitted) {
        for change in upgrade.changed_defaults(object, [(old, before), (new, after)]) {
            let finding = object_finding(object, Pair { base: old, head: new }, change);
            findings.push((*new, finding.unless_patched(object)));
        }
    }
    findings
}

fn object_finding(
    object: &Object,
    Pair { base, head }: Pair<'_>,
    change: DefaultChange,
) -> Finding {
    let DefaultChange { version, path, old, new } = change;
    let is_secret = [base, head]
        .iter()
        .flat_map(|copy| &copy.crd.versions)
        .any(|version| version.locate(&path).is_some_and(|(schema, _)| has_password(schema)));
    let [was, is] = [&old, &new].map(|value| shown(value.as_ref().filter(|_| !is_secret)));
    let effect = match (&old, &new, &was, &is) {
        (.., Some(was), Some(is)) => format!("now gets {is} for {path}, not {was}"),
        (None, .., Some(is)) => format!("now gets {is} for {path}"),
        (None, ..) => format!("now gets a default for {path}"),
        (_, None, Some(was), _) => format!("no longer gets {was} for {path}"),
        (_, None, ..) => format!("no longer gets a default for {path}"),
        _ => format!("gets another default for {path}"),
    };
    let severity = if old.is_some() { Severity::Warning } else { Severity::Note };
    let message = format!("{} {} {effect}", object.document.kind(), object.name());
    let declared = head.document.place(&schema_path(head, &version, &path).child("default"));
    let mut finding = Finding::new(severity, object.document.key_place(&path), message)
        .label("leaves it to the default")
        .related(declared, "in the new CRD")
        .detail(new.filter(|_| is.is_none() && !is_secret).map(|new| new.to_string()));
    finding.is_always_shown = true;
    finding.help = old.map(|_| format!("write the value that you want for {path} in the object"));
    finding.path(path)
}

/// A default that is short enough for a headline.
fn shown(default: Option<&Value>) -> Option<String> {
    const LONGEST: usize = 60;
    default.map(Value::to_string).filter(|text| text.len() <= LONGEST)
}
