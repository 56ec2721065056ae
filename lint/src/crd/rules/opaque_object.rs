//! `opaque-object`: a `type: object` can hold nothing.

use crdlint_manifest::{Path, Segment};
use crdlint_schema::{Pruning, Schema, Type, Version};

use super::pruning_regression;
use crate::crd::Context;
use crate::crd::analysis::mentions::search;
use crate::crd::checks::Check;
use crate::crd::edit::{self, MARKER};
use crate::crd::facts::CrdCopy;
use crate::crd::go::GoNode;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "opaque-object",
    about: About::Crd,
    summary: "A `type: object` can hold nothing.",
    why: "An object with no `properties`, no `additionalProperties` and no preserve marker is stored as `{}`,
whatever was written in it. That is a warning in the change that brings it, unless its Go type is a struct with no fields.

An old one may be a marker such as `selfSigned: {}`, and is a note. It stays a warning if it seems to be for data:
by its Go type, its description, a name such as `spec`, `values` or a pod's `metadata`, or as the item of a list.

With the status subresource on, an undeclared `status` is dropped too. That is a warning if an object, a printer
column or another version shows that there is one, and otherwise a note.",
    fix: "Declare its properties, or add `x-kubernetes-preserve-unknown-fields: true`; `--fix` does that for a
warning. With controller-gen, put `+kubebuilder:pruning:PreserveUnknownFields` on the Go field, or for
`metadata` pass `crd:generateEmbeddedObjectMeta=true`. `maxProperties: 0` says that it is meant to be empty.",
    // An object that a change has emptied is opaque too.
    overlaps: Some(pruning_regression::RULE.name),
    example: Example {
        base: &[],
        bad: &[Sample::Schema("type: object\nproperties:\n  spec: {type: object}")],
        good: &[Sample::Schema(
            "type: object\nproperties:\n  spec: {type: object, x-kubernetes-preserve-unknown-fields: true}",
        )],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Version(check), Check::NewInCrd(check_new)];

/// Names that no one gives to an empty marker.
const DATA_NAMES: &[&str] = &[
    "annotations",
    "config",
    "configuration",
    "data",
    "labels",
    "manifest",
    "matchLabels",
    "nodeSelector",
    "parameters",
    "params",
    "settings",
    "spec",
    "template",
    "values",
];
/// What a description says of free-form data, in lower case.
const DATA_WORDS: &[&str] = &[
    "rawextension",
    "raw extension",
    "arbitrary",
    "free-form",
    "freeform",
    "free form",
    "unstructured",
];

fn check(context: &Context<'_>, copy: &CrdCopy, version: &Version) -> Vec<Finding> {
    let mut findings = opaque(context, copy, version, true);
    findings.extend(undeclared_status(context, copy, version));
    findings
}

fn check_new(context: &Context<'_>, copy: &CrdCopy) -> Vec<Finding> {
    let in_use = copy.crd.versions.iter().filter(|version| version.served || version.storage);
    in_use.flat_map(|version| opaque(context, copy, version, false)).collect()
}

/// The objects that hold nothing: those with a sign that they are for data, or else the others.
fn opaque(
    context: &Context<'_>,
    copy: &CrdCopy,
    version: &Version,
    for_data: bool,
) -> Vec<Finding> {
    let report = |(path, ()): (Path, ())| {
        let (_, declaration) = version.locate(&path)?;
        let in_go = GoNode::at(&context.head.go, copy, &version.name, &path);
        let is_for_data = match in_go.and_then(|node| node.holds_data()) {
            Some(false) => return None,
            Some(true) => !is_claim_metadata(version, &path),
            None => suggests_data(copy, version, &path, &declaration),
        };
        (is_for_data == for_data).then(|| finding(copy, version, path, &declaration))
    };
    let empty = search(version, |schema, place| holds_nothing(schema, place).then_some(()));
    empty.into_iter().filter(|_| version.prunes).filter_map(report).collect()
}

fn holds_nothing(schema: &Schema, place: Pruning<'_>) -> bool {
    schema.ty == Some(Type::Object)
        && schema.properties.is_empty()
        && place.other_key().is_none()
        && schema.keywords().max_properties != Some(0)
        // The server refuses an embedded resource like this.
        && !schema.embedded_resource
}

/// Nearly every generated CRD with a volume has long left this empty.
fn is_claim_metadata(version: &Version, path: &Path) -> bool {
    path.last_key() == Some("metadata")
        && version.locate(&path.parent().child("spec").child("accessModes")).is_some()
}

fn suggests_data(copy: &CrdCopy, version: &Version, path: &Path, declaration: &Path) -> bool {
    let description = copy.document.root().locate(declaration).value.str_at(&["description"]);
    let description = description.unwrap_or_default().to_lowercase();
    match path.segments() {
        [] | [.., Segment::AnyItem] => true,
        [.., Segment::Key(name)] if name == "metadata" => !is_claim_metadata(version, path),
        [.., Segment::Key(name)] | [.., Segment::Key(name), Segment::AnyValue]
            if DATA_NAMES.contains(&name.as_str()) =>
        {
            true
        }
        _ => DATA_WORDS.iter().any(|word| description.contains(word)),
    }
}

fn finding(copy: &CrdCopy, version: &Version, path: Path, declaration: &Path) -> Finding {
    let (cause, lost) = match path.last_key() {
        _ if path.is_root() => ("data", "every field but its metadata".to_owned()),
        Some("metadata") => ("metadata", format!("the labels and annotations under {path}")),
        _ => ("data", format!("everything under {path}")),
    };
    let message = format!("{} {} drops {lost}", copy.crd.names.kind, version.name);
    let fix = edit::preserve(copy, version, &path);
    let mut help = format!("declare its properties, or add `{MARKER}: true`");
    help += if fix.is_some() { " (--fix does)" } else { "" };
    if let Some(reminder) = edit::reminder(&copy.document, &path) {
        help = format!("{help};\n{reminder}");
    }
    Finding::new(Severity::Warning, copy.document.place(&declaration.child("type")), message)
        .label(format!("declares no properties, so {} stores {{}}", version.name))
        .version(&version.name)
        .path(path)
        .cause(cause)
        .help(help)
        .fix(fix)
}

fn undeclared_status(context: &Context<'_>, copy: &CrdCopy, version: &Version) -> Option<Finding> {
    let has_fields = version.schema.as_ref().is_some_and(|root| !root.properties.is_empty());
    if !has_fields || !version.status_subresource || version.pruning().key("status").is_some() {
        return None;
    }
    let path = Path::from(["status"]);
    let place = copy.document.key_place(&version.subresources_path.child("status"));
    let message = format!(
        "{} {} drops all of status, so no controller can report any",
        copy.crd.names.kind, version.name
    );
    let reads_status = |version: &Version| {
        version.locate(&path).is_some_and(|(status, _)| !status.properties.is_empty())
            || version.scale.is_some()
            || version.columns.iter().any(|column| column.json_path.starts_with(".status"))
    };
    // A scaffold turns the subresource on for every kind, also for one with nothing to report.
    let is_used =
        context.has_object_with_status(&copy.crd) || copy.crd.versions.iter().any(reads_status);
    let finding = Finding::new(
        if is_used { Severity::Warning } else { Severity::Note },
        place,
        message,
    )
    .label("the subresource is on, but the schema has no `status`")
    .help(format!(
        "declare `status`: list its properties, or give it `type: object` and\n`{MARKER}: true`"
    ))
    .fix(edit::preserve(copy, version, &path));
    Some(finding.path(path).cause("status"))
}
