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
whatever was written in it. That is no fault if its Go type is a struct with no fields.

- **Warning:** it is meant to hold data. Its Go type holds some; or it is a template's `metadata`, the item of a
  list, has a name such as `spec`, `config` or `values`, or is described as a raw extension or as free-form; or `status` is undeclared
  with the status subresource on, and an object, a printer column or another version shows that there is one.
- **Note:** it may be a marker whose presence is all that counts, such as `selfSigned: {}`; or it is a volume
  claim template's `metadata`, which nearly every generated CRD leaves empty; or nothing shows that the kind has
  a status.",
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

pub(super) const CHECKS: &[Check] = &[Check::Version(check)];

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

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Data,
    Metadata,
    ClaimMetadata,
    Marker,
}

fn check(context: &Context<'_>, copy: &CrdCopy, version: &Version) -> Vec<Finding> {
    if !version.prunes {
        return Vec::new();
    }
    let opaque = search(version, |schema, place| holds_nothing(schema, place).then_some(()));
    let findings =
        opaque.into_iter().filter_map(|(path, ())| finding(context, copy, version, path));
    findings.chain(undeclared_status(context, copy, version)).collect()
}

fn holds_nothing(schema: &Schema, place: Pruning<'_>) -> bool {
    schema.ty == Some(Type::Object)
        && schema.properties.is_empty()
        && place.other_key().is_none()
        && schema.keywords().max_properties != Some(0)
        // The server refuses an embedded resource like this.
        && !schema.embedded_resource
}

fn purpose(copy: &CrdCopy, version: &Version, path: &Path, declaration: &Path) -> Purpose {
    let description = copy.document.root().locate(declaration).value.str_at(&["description"]);
    let description = description.unwrap_or_default().to_lowercase();
    let is_claim = || {
        let spec = version.locate(&path.parent().child("spec"));
        spec.is_some_and(|(spec, _)| spec.properties.contains("accessModes"))
    };
    match path.segments() {
        [] | [.., Segment::AnyItem] => Purpose::Data,
        [.., Segment::Key(name)] if name == "metadata" && is_claim() => Purpose::ClaimMetadata,
        [.., Segment::Key(name)] if name == "metadata" => Purpose::Metadata,
        [.., Segment::Key(name)] | [.., Segment::Key(name), Segment::AnyValue]
            if DATA_NAMES.contains(&name.as_str()) =>
        {
            Purpose::Data
        }
        _ if DATA_WORDS.iter().any(|word| description.contains(word)) => Purpose::Data,
        _ => Purpose::Marker,
    }
}

fn finding(
    context: &Context<'_>,
    copy: &CrdCopy,
    version: &Version,
    path: Path,
) -> Option<Finding> {
    let (_, declaration) = version.locate(&path)?;
    let in_go = GoNode::at(&context.head.go, copy, &version.name, &path);
    let purpose = match (
        in_go.and_then(|node| node.holds_data()),
        purpose(copy, version, &path, &declaration),
    ) {
        (Some(false), _) => return None,
        (Some(true), Purpose::Marker) => Purpose::Data,
        (_, purpose) => purpose,
    };
    let (severity, cause) = match purpose {
        Purpose::Data => (Severity::Warning, "data"),
        Purpose::Metadata => (Severity::Warning, "metadata"),
        Purpose::ClaimMetadata => (Severity::Note, "claim metadata"),
        Purpose::Marker => (Severity::Note, "marker"),
    };
    let lost = match purpose {
        _ if path.is_root() => "every field but its metadata".to_owned(),
        Purpose::Metadata | Purpose::ClaimMetadata => {
            format!("the labels and annotations under {path}")
        }
        _ => format!("everything under {path}"),
    };
    let message = format!("{} {} drops {lost}", copy.crd.names.kind, version.name);
    let fix = (severity > Severity::Note).then(|| edit::preserve(copy, version, &path)).flatten();
    let mut help = format!("declare its properties, or add `{MARKER}: true`");
    help += if fix.is_some() { " (--fix does)" } else { "" };
    if let Some(reminder) = edit::reminder(&copy.document, &path) {
        help = format!("{help};\n{reminder}");
    }
    let finding = Finding::new(severity, copy.document.place(&declaration.child("type")), message);
    Some(
        finding
            .label(format!("declares no properties, so {} stores {{}}", version.name))
            .path(path)
            .cause(cause)
            .help(help)
            .fix(fix),
    )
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
