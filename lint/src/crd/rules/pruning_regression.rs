//! `pruning-regression`: data that the base kept is now dropped.

use crdlint_schema::{Loss, LossKind};

use crate::crd::analysis::breaks::overlaps;
use crate::crd::analysis::changes::{as_shown, blame, declaration, named, with_evidence};
use crate::crd::analysis::legacy;
use crate::crd::analysis::pairing::Pair;
use crate::crd::analysis::spelling::similar_property;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::crd::{Context, edit};
use crate::model::{About, Example, Finding, Fix, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "pruning-regression",
    about: About::Change,
    summary: "Data that the base kept is now dropped.",
    why: "The API server drops every key that a v1 schema does not declare, from new objects and from stored
ones as they are read. A controller then sees an empty value, far from the cause.

- **Error:** a declared property or a map is lost; an open object now keeps nothing, or only its top
  level; `status` is undeclared with the subresource on; or one of your objects loses a field. Where no
  object can be found that shows it, it is a warning.
- **Warning:** an open object now keeps only its declared keys, or a preserve marker does not reach a
  child that starts pruning.
- **Note:** objects that already listed their properties now drop the unlisted, which is usually the
  point of moving to v1; a null is now dropped; or the status subresource is now on.",
    fix: "Declare the field again. For an object that holds anything, add
`x-kubernetes-preserve-unknown-fields: true` to that very object: the marker does not reach declared
children. If the file is generated, put `+kubebuilder:pruning:PreserveUnknownFields` on the Go field.",
    overlaps: None,
    example: Example {
        base: &[Sample::Schema(
            "
type: object
properties:
  spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
",
        )],
        bad: &[Sample::Schema("type: object\nproperties:\n  spec: {type: object}")],
        good: &[Sample::Schema("type: object\nx-kubernetes-preserve-unknown-fields: true")],
    },
};

const MARKER: &str = "`x-kubernetes-preserve-unknown-fields: true`";
const IF_GENERATED: &str =
    "generated, put `+kubebuilder:pruning:PreserveUnknownFields` on the Go field";

pub(super) const CHECKS: &[Check] = &[Check::Change(overlaps, check)];

fn check(context: &Context<'_>, pair: Pair<'_>) -> Vec<Finding> {
    let comparison = context.server.compare(&pair.base.crd, &pair.head.crd);
    let objects = context.all_objects().objects(&pair.base.crd);
    let is_hidden = legacy::keeps_pruning_off(pair) && legacy::needs_pruning(pair.head).is_none();
    let report = |loss: Loss| {
        let evidence = (severity(&loss) > Severity::Note).then(|| comparison.prove(&loss));
        let severity = as_shown(severity(&loss), evidence.as_ref());
        let finding =
            objects.show(finding(pair, &loss, severity), &loss.hits, "this value would be lost");
        let mut finding = with_evidence(finding, evidence);
        if is_hidden && loss.kind != LossKind::StatusIgnored {
            finding = finding
                .note("clusters upgraded with `kubectl apply` hide this; fresh installs break");
        }
        let fix = marker_fix(pair, &loss, severity);
        finding.help(help(pair, &loss, fix.as_ref())).fix(fix)
    };
    comparison.losses(&objects.values).into_iter().map(report).collect()
}

fn finding(pair: Pair<'_>, loss: &Loss, severity: Severity) -> Finding {
    let Pair { base, head } = pair;
    let (place, label) = match head.crd.version(&loss.version) {
        Some(version) if loss.kind == LossKind::StatusIgnored => (
            head.document.place(&version.subresources_path.child("status")),
            "turned on here".to_owned(),
        ),
        _ => blame(head, loss),
    };
    let (cause, effect) = effect(loss);
    let message = format!("{} {} now {effect}", head.crd.names.kind, loss.version);
    let mut finding = Finding::new(severity, place, message)
        .version(&loss.version)
        .path(loss.path.clone())
        .cause(cause)
        .label(label);
    if loss.pruned_by != loss.version {
        finding = finding.note(format!(
            "objects are stored as {} with no conversion webhook, so its schema prunes them too, without a warning",
            loss.pruned_by
        ));
    }
    match declaration(base, &loss.version, &loss.path) {
        Some(place) if matches!(loss.kind, LossKind::Property | LossKind::Map) => {
            finding.related(place, "the base declared it here")
        }
        _ => finding,
    }
}

/// Where the marker is surely the cure. An object that has gained a list of properties may be meant
/// to close.
fn marker_fix(Pair { base, head }: Pair<'_>, loss: &Loss, severity: Severity) -> Option<Fix> {
    let was_marked = || {
        let old = base.crd.version(&loss.version).and_then(|version| version.locate(&loss.path));
        old.is_some_and(|(schema, _)| schema.preserve_unknown_fields)
    };
    let is_cure = match loss.kind {
        LossKind::Status | LossKind::Emptied | LossKind::DeclaredEmpty | LossKind::Flattened => {
            true
        }
        LossKind::Closed | LossKind::BelowMarker => severity == Severity::Error || was_marked(),
        _ => false,
    };
    let version = head.crd.version(&loss.pruned_by).filter(|_| is_cure)?;
    edit::preserve(head, version, &loss.path)
}

fn severity(loss: &Loss) -> Severity {
    match loss.kind {
        _ if loss.is_meant_to_be_kept() => Severity::Error,
        LossKind::Closed | LossKind::BelowMarker | LossKind::DeclaredEmpty | LossKind::Metadata => {
            Severity::Warning
        }
        _ => Severity::Note,
    }
}

/// The cause that findings are folded by, and what the version now does.
fn effect(loss: &Loss) -> (&'static str, String) {
    let path = named(&loss.path);
    match loss.kind {
        LossKind::Property => ("property", format!("drops {path}")),
        LossKind::Undeclared => ("undeclared", format!("drops {path}, which objects use")),
        LossKind::Status => {
            ("status", "drops all of status, so no controller can report any".to_owned())
        }
        LossKind::Emptied | LossKind::DeclaredEmpty => {
            ("emptied", format!("drops everything under {path}"))
        }
        LossKind::Map => ("map", format!("drops the entries of the map {path}")),
        LossKind::Flattened => ("flattened", format!("keeps only the top level of {path}")),
        LossKind::Closed => ("closed", format!("keeps only the declared keys of {path}")),
        LossKind::Metadata => ("metadata", format!("keeps only the standard keys of {path}")),
        LossKind::BelowMarker => {
            ("below marker", format!("keeps only the declared keys of {path}"))
        }
        LossKind::Unlisted(1) => ("unlisted", format!("drops the keys that {path} does not list")),
        LossKind::Unlisted(count) => (
            "unlisted",
            format!(
                "drops the keys that its schema does not list, in {count} objects such as {path}"
            ),
        ),
        LossKind::Null => ("null", format!("does not store a null at {path}")),
        LossKind::StatusIgnored => {
            ("status ignored", "ignores status when an object is created or updated".to_owned())
        }
    }
}

fn help(pair: Pair<'_>, loss: &Loss, fix: Option<&Fix>) -> String {
    let is_declared = declaration(pair.head, &loss.pruned_by, &loss.path).is_some();
    match loss.kind {
        LossKind::Property => match new_name(pair, loss) {
            Some(name) => format!(
                "if `{name}` is its new name, keep the old one declared as well until stored objects are rewritten"
            ),
            None => {
                "declare it again, and mark it deprecated until no stored object has it".to_owned()
            }
        },
        LossKind::Undeclared => format!("declare it, or add {MARKER} to the object that holds it"),
        LossKind::Status => format!(
            "declare `status`: list its properties, or give it `type: object` and\n{MARKER}"
        ),
        LossKind::Metadata => {
            "if objects use other keys there, leave out `x-kubernetes-embedded-resource`".to_owned()
        }
        _ if !is_declared && !loss.path.is_root() => {
            format!("declare it: list its properties, or give it `type: object` and\n{MARKER}")
        }
        LossKind::Emptied | LossKind::DeclaredEmpty if loss.path.last_key() == Some("metadata") => {
            format!(
                "add {MARKER}; if the file is generated,\nrun controller-gen with `crd:generateEmbeddedObjectMeta=true`"
            )
        }
        LossKind::Emptied | LossKind::DeclaredEmpty => {
            let offer = if fix.is_some() { " (--fix does)" } else { "" };
            format!("add {MARKER}{offer}; if the file is\n{IF_GENERATED}")
        }
        LossKind::Map => {
            "give it `additionalProperties` again, in place of `properties`".to_owned()
        }
        LossKind::Flattened => format!("replace `additionalProperties: true` with {MARKER}"),
        LossKind::Closed | LossKind::BelowMarker => {
            format!("if objects use other keys here, declare them, or add\n{MARKER} to this object")
        }
        LossKind::Unlisted(_) => {
            "this is usually intended; to be sure, check real objects too, or use --cluster"
                .to_owned()
        }
        LossKind::Null => "add `nullable: true` if a null means something here".to_owned(),
        LossKind::StatusIgnored => {
            "whatever sets status must now write to the `status` subresource".to_owned()
        }
    }
}

/// A property that is new beside the lost one, and is spelt much like it.
fn new_name<'a>(pair: Pair<'a>, loss: &Loss) -> Option<&'a str> {
    let parent =
        |copy: &'a CrdCopy| Some(copy.crd.version(&loss.pruned_by)?.locate(&loss.path.parent())?.0);
    let (old, new) = (parent(pair.base)?, parent(pair.head)?);
    similar_property(loss.path.last_key()?, new, |name| !old.properties.contains(name))
}
