//! `invalid-object`: the server would refuse an object.

use std::collections::HashMap;

use crdlint_manifest::Path;
use crdlint_schema::{Admission, Violation, ViolationKind};

use crate::crd::Context;
use crate::crd::analysis::admissions::Admitted;
use crate::crd::analysis::spelling::letters;
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::{CrdCopy, Object};
use crate::model::{About, Cause, Example, Finding, Reason, Rule, Sample, Severity};

const SCHEMA: Sample = Sample::Schema(
    "type: object\nproperties:\n  spec: {type: object, properties: {country: {type: string}}}",
);

pub(super) const RULE: Rule = Rule {
    name: "invalid-object",
    about: About::Object,
    summary: "The API server would refuse to create an object.",
    why: "The object is pruned, defaulted and validated in the server's order, with scalars typed as kubectl types
them. It is a note if another current copy of the CRD declares the object's fields and accepts it, or if what a
template adds may mend it. A placeholder, such as `${NAME}`, is an unknown value: only a check that reads it is left out.

It is judged on [each version of Kubernetes](api-server-model.md#versions). What only some of the default range refuse is a warning.",
    fix: "Correct the value, or the schema if the value is right.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {country: NO}")],
        good: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {country: \"NO\"}")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Object(refusals), Check::Inputs(misspelt_kinds)];

/// Objects with no CRD whose kind differs from a known one only in case or punctuation.
fn misspelt_kinds(context: &Context<'_>) -> Vec<Finding> {
    let crds = context.head.crds.iter().chain(context.extra_crds).map(|copy| &copy.crd);
    let known: HashMap<_, _> =
        crds.map(|crd| ((crd.group.as_str(), letters(&crd.names.kind)), &crd.names.kind)).collect();
    let misspelt = |object: &Object| {
        let (document, path) = (&object.document, Path::from(["kind"]));
        let meant = known.get(&(document.group(), letters(document.kind())))?;
        let message = format!(
            "{} {} is refused: {} has no such kind",
            document.kind(),
            object.name(),
            document.group()
        );
        let finding = Finding::new(Severity::Error, document.place(&path), message);
        Some(finding.resource(object.name()).path(path).help(format!("did you mean `{meant}`?")))
    };
    let unmatched = |object: &&Object| {
        context.copies_for(object).is_empty() && !object.unknowns.at(&["kind"].into()).is_value()
    };
    context.head.objects.iter().filter(unmatched).filter_map(misspelt).collect()
}

fn refusals<'a>(context: &Context<'a>, admitted: &Admitted<'a>) -> Vec<InCopy<'a>> {
    let object = admitted.object;
    let refuses = |admission: &Admission| {
        admission.violations.iter().any(|violation| is_certain(violation, object))
    };
    // The copy that serves the version has more to say than one that does not.
    let mut copies = admitted.served().chain(&admitted.by_copy);
    let refuser = copies.clone().find(|(_, admission)| refuses(admission));
    let Some((copy, admission)) = refuser.or_else(|| copies.next()) else { return Vec::new() };

    let accepting = admitted.by_copy.iter().find(|(other, admission)| {
        refuser.is_some() && !refuses(admission) && admitted.is_declared_by(other)
    });
    let accepting = accepting.map(|(copy, _)| *copy);

    let (certain, uncertain): (Vec<_>, Vec<_>) =
        admission.violations.iter().partition(|violation| is_certain(violation, object));
    for violation in uncertain {
        context.unchecked(
            object.document.place(&violation.path),
            Cause::Unfollowed,
            format!("unless it is filled in later, {violation}"),
        );
    }
    for unchecked in &admission.unchecked {
        let place = object.document.place(&unchecked.path);
        context.unchecked(place, Cause::Unfollowed, unchecked.cause.to_string());
    }
    certain
        .into_iter()
        .map(|violation| (*copy, finding(admitted, copy, violation, accepting)))
        .collect()
}

/// What a partial object lacks may be added later.
fn is_certain(violation: &Violation, object: &Object) -> bool {
    let found = object.document.root().locate(&violation.path);
    !object.is_partial || found.exact && !found.value.is_null()
}

fn finding(
    admitted: &Admitted<'_>,
    copy: &CrdCopy,
    violation: &Violation,
    accepting: Option<&CrdCopy>,
) -> Finding {
    let (object, path) = (admitted.object, &violation.path);
    let document = &object.document;
    let on = admitted.refusers(copy, violation);
    let message = format!("{} {} is refused{on}: {violation}", document.kind(), object.name());
    let mut finding = on.finding(Severity::Error, document.place(path), message);

    let version = copy.crd.version(document.group_version().1);
    let declaration = version.and_then(|version| version.locate(path)).filter(|_| !path.is_root());
    if let Some((_, declaration)) = &declaration {
        finding = finding.related(copy.document.key_place(declaration), "declared here");
    } else if violation.kind == ViolationKind::NotServed {
        finding = finding.related(
            copy.document.key_place(&["spec", "versions"].into()),
            "the versions of its CRD",
        );
    }
    if let Some(other) = accepting {
        finding = finding
            .related(other.name_place(), "this copy of the CRD accepts it")
            .with_reason(Reason::OtherCopy, "another copy of the CRD accepts it");
    }
    let found = document.written().locate(path);
    let wants_string =
        declaration.is_some_and(|(schema, _)| schema.ty == Some(crdlint_schema::Type::String));
    if wants_string
        && found.exact
        && document.overwriter(path).is_none()
        && (found.value.as_bool().is_some() || found.value.as_f64().is_some())
    {
        let written = document.source.text.get(found.value.span()).unwrap_or_default();
        finding = finding.help(format!("write it in quotes: \"{written}\""));
    }
    // Nothing that is added to an object mends a single value.
    let value = document.root().locate(path).value;
    let finding = finding.path(path.clone());
    if value.is_map() || value.is_list() { finding.unless_patched(object) } else { finding }
}
