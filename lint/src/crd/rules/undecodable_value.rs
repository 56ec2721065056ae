//! `undecodable-value`: the schema accepts a value that the Go type cannot decode.

use crdlint_manifest::Path;

use crate::crd::analysis::changes::schema_path;
use crate::crd::checks::Check;
use crate::crd::go::decoded::Undecodable;
use crate::crd::go::generated::GoValue;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

const GO: Sample = Sample::Go("Every metav1.Duration `json:\"every\"`");

pub(super) const RULE: Rule = Rule {
    name: "undecodable-value",
    about: About::Crd,
    summary: "The schema accepts a value that the Go type cannot decode.",
    why: "A controller lists all of its objects at once, so one user's `1d` in a `metav1.Duration` stops it for everyone.
crdlint tries a wrong type, a malformed duration, time or quantity, and -1 for an unsigned integer, but no integer that
is merely too large. An admission webhook may refuse the value, which crdlint cannot see.

It is a warning in the change that brings it, and a note in `status` or for a field whose schema has no type.",
    fix: "Add the constraint that the finding names, or generate the CRD again if the types differ.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[
            Sample::Schema("type: object\nproperties:\n  spec: {type: object, properties: {every: {type: string}}}"),
            GO,
        ],
        good: &[
            Sample::Schema("
type: object
properties:
  spec: {type: object, properties: {every: {type: string, pattern: '^([0-9]+[smh])+$'}}}
"),
            GO,
        ],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::GoValue(|value| Vec::from_iter(finding(value)))];

fn finding(GoValue { copy, version, node, audit, .. }: &GoValue<'_, '_>) -> Option<Finding> {
    let path = &node.path;
    let Undecodable { ty, values, marker } = node.undecodable()?;
    let (value, witness) = audit.first_accepted(path, &values)?;
    let is_untyped =
        node.schema().is_some_and(|schema| schema.ty.is_none() && !schema.int_or_string);
    let is_idle = is_untyped || Path::from(["status"]).covers(path);
    let message = format!(
        "{} {} accepts {value} for {path}, which {ty} cannot decode",
        copy.crd.names.kind, version.name
    );
    let help = match marker {
        Some(marker) => format!("put `+kubebuilder:validation:{marker}` on the value"),
        None => "give the schema the type of the Go field".to_owned(),
    };
    let place = copy.document.key_place(&schema_path(copy, &version.name, path));
    let finding =
        Finding::new(if is_idle { Severity::Note } else { Severity::Warning }, place, message)
            .note("one such object fails every list of a Go client, which stops a controller");
    Some(finding.path(path.clone()).cause(ty).witness(witness).help(help))
}
