//! `invalid-update`: an object is changed in a way that the server refuses as an update.

use crdlint_schema::{ApiServer, Request, Violation, Write};

use crate::crd::Context;
use crate::crd::analysis::admissions::Admitted;
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::Object;
use crate::model::{About, Example, Rule, Sample, Severity};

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
    about: About::Update,
    summary: "An object of the base is changed in a way that the server refuses as an update.",
    why: "The manifest is fine on a new cluster, and is refused wherever the object exists. An object is the same
if it has the same kind, namespace and name, and is in the same file or kustomize root, or is the only
one so named on both sides. It is a warning, since the file may be a sample that nobody has applied.",
    fix: "Undo the edit. Or add an object of another name, and remove the old one when nothing uses it.",
    overlaps: None,
    example: Example {
        base: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nzone: a")],
        bad: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nzone: b")],
        good: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w2}\nzone: b")],
    },
};

pub(super) const CHECKS: &[Check] =
    &[Check::Update(|context, admitted, old| findings(context, admitted, old).unwrap_or_default())];

fn findings<'a>(
    context: &Context<'a>,
    admitted: &Admitted<'a>,
    old: &Object,
) -> Option<Vec<InCopy<'a>>> {
    let object = admitted.object;
    let [before, mut after] = [old, object].map(|side| side.document.root().to_json());
    let (copy, created) = admitted.served().next().filter(|_| before != after)?;
    if old.is_live() {
        // Applying a manifest leaves the fields that others have set.
        let manifest = std::mem::replace(&mut after, before.clone());
        json_patch::merge(&mut after, &manifest);
    }
    let earlier = admitted.before.first().map(|(old, _)| *old).or(context.changed_from(copy));
    let label = if old.is_live() { "the cluster has this" } else { "the base had this" };
    let refusals = |server: &ApiServer| {
        let create = Request::from(&before).with_unknowns(&old.unknowns);
        let admission = server.admit(&earlier.unwrap_or(copy).crd, create);
        let stored = match admission.violations[..] {
            _ if old.is_live() => &before,
            [] => &admission.stored,
            // What its own CRD refused was never stored.
            _ => return Vec::new(),
        };
        let update = Request::new(&after, Write::Update(stored));
        let updated = server.admit(&copy.crd, update.with_unknowns(&object.unknowns));
        let errors = server.rejection(&copy.crd, &updated).map(|rejection| rejection.errors);
        let mut refusals =
            Vec::from_iter(updated.violations.into_iter().zip(errors.unwrap_or_default()));
        refusals.retain(|(violation, _)| {
            !created.violations.contains(violation) && old.unknowns.at(&violation.path).is_empty()
        });
        refusals
    };
    let key = |(violation, _): &(Violation, String)| violation.to_string();
    let findings =
        context.across(copy, refusals, key).into_iter().map(|((violation, error), on)| {
            let (document, path) = (&object.document, &violation.path);
            let message =
                format!("{} {} cannot be updated{on}: {error}", document.kind(), object.name());
            let finding = on.finding(Severity::Warning, document.place(path), message)
            .related(old.document.place(path), label)
            .note("a new cluster takes it, and one that has the object refuses it")
            .help(
                "undo the edit; or add an object of another name, and remove this one afterwards",
            );
            (*copy, finding.path(path.clone()))
        });
    Some(findings.collect())
}
