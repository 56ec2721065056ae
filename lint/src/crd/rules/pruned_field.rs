//! `pruned-field`: the server would drop a key of an object.

use std::cell::LazyCell;
use std::collections::HashSet;

use crdlint_manifest::Path;
use crdlint_schema::{Pruned, PrunedBy, Schema, Version};

use crate::crd::analysis::admissions::Admitted;
use crate::crd::analysis::path_set::PathSet;
use crate::crd::analysis::spelling::{MOST_PROPERTIES, similar_property};
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::CrdCopy;
use crate::model::{About, Example, Finding, Reason, Rule, Sample, Severity};

const SCHEMA: Sample = Sample::Schema(
    "type: object\nproperties:\n  spec: {type: object, properties: {replicas: {type: integer}}}",
);

pub(super) const RULE: Rule = Rule {
    name: "pruned-field",
    about: About::Object,
    summary: "An object has a key that its CRD does not declare, so the API server drops it.",
    why: "kubectl refuses such an object by default. Helm, operators and most client libraries do not: the write
succeeds and the value is gone. There is one finding for each top-most dropped key. It is a note if another
current copy of the CRD declares that key and the object's other fields.",
    fix: "Correct the key, or declare it in the CRD.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {replica: 2}")],
        good: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {replicas: 2}")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Object(|_, admitted| findings(admitted))];

fn findings<'a>(admitted: &Admitted<'a>) -> Vec<InCopy<'a>> {
    let dropped_by_copy: Vec<_> = admitted
        .served()
        .map(|(copy, admission)| {
            let dropped = PathSet::of(admission.pruned.iter().map(|pruned| &pruned.path));
            (*copy, dropped, LazyCell::new(|| admitted.is_declared_by(copy)))
        })
        .collect();
    let (mut findings, mut reported) = (Vec::new(), HashSet::new());
    for (copy, admission) in admitted.served() {
        for pruned in &admission.pruned {
            let unknowns = &admitted.object.unknowns;
            if unknowns.is_key(&pruned.path)
                || unknowns.at(&pruned.path.parent()).is_value()
                || !reported.insert(&pruned.path)
            {
                continue;
            }
            let keeping = dropped_by_copy.iter().find(|(other, dropped, declares_all)| {
                let version = other.crd.version(admitted.object.document.group_version().1);
                !dropped.covers(&pruned.path)
                    && version.is_some_and(|version| version.locate(&pruned.path).is_some())
                    && **declares_all
            });
            findings
                .push((*copy, finding(admitted, copy, pruned, keeping.map(|(other, ..)| *other))));
        }
    }
    findings
}

/// `keeping` is another copy, which declares the key.
fn finding(
    admitted: &Admitted<'_>,
    copy: &CrdCopy,
    pruned: &Pruned,
    keeping: Option<&CrdCopy>,
) -> Finding {
    let (document, path) = (&admitted.object.document, &pruned.path);
    let message =
        format!("the API server drops {path} from {} {}", document.kind(), admitted.object.name());
    let (version, label) = match pruned.by {
        PrunedBy::Request => (copy.crd.version(document.group_version().1), "not in the schema"),
        PrunedBy::Storage => {
            let stored_as = admitted.object.stored_as.as_ref();
            let read = stored_as.and_then(|name| copy.crd.version(name));
            let version =
                read.filter(|version| !version.keeps(path)).or(copy.crd.storage_version());
            (version, "not in the schema of the storage version")
        }
    };
    let mut finding = Finding::new(Severity::Error, document.key_place(path), message).label(label);
    if let Some(version) = version {
        finding = explain(finding, admitted, copy, version, path);
    }
    if let Some(other) = keeping {
        finding = finding
            .related(other.name_place(), "this copy of the CRD keeps it")
            .with_reason(Reason::OtherCopy, "another copy of the CRD keeps it");
    }
    finding.path(path.clone())
}

fn explain(
    finding: Finding,
    admitted: &Admitted<'_>,
    copy: &CrdCopy,
    version: &Version,
    path: &Path,
) -> Finding {
    let (parent, key) = (path.parent(), path.last_key().unwrap_or_default());
    if version.keeps(path) {
        return finding
            .label("not a field of ObjectMeta")
            .help("keep your own keys in `labels` or `annotations`");
    }
    let Some((schema, place)) = version.locate_nearest(&parent) else { return finding };
    let place = copy.document.key_place(&place);
    if schema.properties.is_empty() {
        let help = format!(
            "give {parent} `properties` in the CRD, or `x-kubernetes-preserve-unknown-fields: true`"
        );
        return finding
            .related(place, format!("{} declares no properties here", version.name))
            .help(help);
    }
    let written = admitted.object.document.root().locate(&parent).value;
    let guess = || match similar_property(key, schema, |name| written.get(name).is_none()) {
        Some(meant) => Some(format!("did you mean `{meant}`?")),
        None => Some(format!("did you mean {}?", home_nearby(key, &parent, schema, version)?)),
    };
    let is_narrow = written.pairs().len().max(schema.properties.names().len()) <= MOST_PROPERTIES;
    let help = is_narrow
        .then(guess)
        .flatten()
        .unwrap_or_else(|| "remove the key, or declare it in the CRD".to_owned());
    finding.related(place, format!("{} declares no `{key}` here", version.name)).help(help)
}

/// A place one level up or down that declares `key`, as a slip of indentation would miss it.
fn home_nearby(key: &str, parent: &Path, schema: &Schema, version: &Version) -> Option<Path> {
    let mut above = parent.parent();
    while !above.is_root()
        && parent.last_key().is_none()
        && version.locate(&above).is_some_and(|(list, _)| list.items.is_some())
    {
        above.pop();
    }
    let below = schema.properties.names().map(|name| parent.child(name));
    let declares = |home: &Path| {
        version.locate(home).is_some_and(|(schema, _)| schema.properties.contains(key))
    };
    [above].into_iter().chain(below).find(declares).map(|home| home.child(key))
}
