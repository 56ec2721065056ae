//! `invalid-update`: an object is changed in a way that the server refuses as an update.

use std::collections::HashMap;

use crdlint_schema::{Request, Write};
use rayon::prelude::*;

use crate::crd::Context;
use crate::crd::analysis::admissions::Admitted;
use crate::crd::analysis::copies::GroupKind;
use crate::crd::facts::Object;
use crate::model::{Example, Finding, Rule, Sample, Severity};

const SCHEMA: Sample = Sample::Schema(
    "
type: object
properties:
  zone:
    type: string
    x-kubernetes-validations: [{rule: self == oldSelf, message: zone is immutable}]
",
);

pub(super) const RULE: Rule = Rule {
    name: "invalid-update",
    summary: "An object of the base is changed in a way that the server refuses as an update.",
    why: "The manifest is fine on a new cluster, and is refused wherever the object exists. An object is the same
if it has the same kind, namespace and name, and is in the same file or kustomize root, or is the only
one so named on both sides. It is a warning, since the file may be a sample that nobody has applied, and a
note in a folder of tests.",
    fix: "Undo the edit. Or add an object of another name, and remove the old one when nothing uses it.",
    overlaps: None,
    example: Example {
        base: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nzone: a")],
        bad: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nzone: b")],
        good: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w2}\nzone: b")],
    },
};

type Identity<'a> = (GroupKind<'a>, Option<&'a str>, &'a str);

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let Some(base) = context.base else { return Vec::new() };
    let [before, after] = [base, context.head].map(|facts| by_identity(&facts.objects));
    let of_object = |admitted: &Admitted<'_>| {
        let name = identity(admitted.object)?;
        let old = predecessor(admitted.object, before.get(&name)?, after.get(&name)?)?;
        findings(context, admitted, old)
    };
    context.admissions().par_iter().filter_map(of_object).flatten_iter().collect()
}

fn identity(object: &Object) -> Option<Identity<'_>> {
    let [namespace, name] =
        ["namespace", "name"].map(|key| object.document.root().str_at(&["metadata", key]));
    Some((GroupKind::of(object), namespace, name.filter(|_| !object.is_partial)?))
}

fn by_identity(objects: &[Object]) -> HashMap<Identity<'_>, Vec<&Object>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for (name, object) in objects.iter().filter_map(|it| Some((identity(it)?, it))) {
        groups.entry(name).or_default().push(object);
    }
    groups
}

/// Samples and tests use one name many times over, so the match must be the only one.
fn predecessor<'a>(
    object: &Object,
    before: &[&'a Object],
    after: &[&Object],
) -> Option<&'a Object> {
    if let ([only], [_]) = (before, after) {
        return Some(only);
    }
    let is_near = |other: &&&Object| match &object.install.roots[..] {
        [] => other.document.source.path == object.document.source.path,
        roots => roots.iter().any(|root| other.install.roots.contains(root)),
    };
    let mut near = before.iter().filter(is_near);
    near.next()
        .filter(|_| near.next().is_none() && after.iter().filter(is_near).count() == 1)
        .copied()
}

fn findings(context: &Context<'_>, admitted: &Admitted<'_>, old: &Object) -> Option<Vec<Finding>> {
    let (object, server) = (admitted.object, context.server);
    let [before, after] = [old, object].map(|it| it.document.root().to_json());
    let (copy, created) = admitted.served().next().filter(|_| before != after)?;
    // What its own CRD refused was never stored.
    let create = Request::from(&before).with_unknowns(&old.unknowns);
    let stored = server.admit(&context.changed_from(copy).unwrap_or(copy).crd, create);
    let stored = stored.violations.is_empty().then_some(stored.stored)?;
    let update = Request::new(&after, Write::Update(&stored)).with_unknowns(&object.unknowns);
    let updated = server.admit(&copy.crd, update);
    let errors = server.rejection(&copy.crd, &updated).map(|rejection| rejection.errors);
    let refusals = updated.violations.iter().zip(errors.unwrap_or_default());
    let new = refusals
        .filter(|(it, _)| !created.violations.contains(it) && old.unknowns.at(&it.path).is_empty());
    let findings = new.map(|(violation, error)| {
        let (document, path) = (&object.document, &violation.path);
        let message = format!("{} {} cannot be updated: {error}", document.kind(), object.name());
        let finding = Finding::new(Severity::Warning, document.place(path), message)
            .related(old.document.place(path), "the base had this")
            .note("a new cluster takes it, and one that has the object refuses it")
            .help(
                "undo the edit; or add an object of another name, and remove this one afterwards",
            );
        let mut finding = admitted.describe(finding, copy, path);
        if object.role.is_in_test_folder {
            finding.excuse("it belongs to a test, which starts from a new cluster");
        }
        finding
    });
    Some(findings.collect())
}
