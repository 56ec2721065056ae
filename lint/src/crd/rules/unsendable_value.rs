//! `unsendable-value`: `omitempty` hides a valid zero value, and the default is another.

use crdlint_manifest::Path;
use crdlint_schema::Audit;

use crate::crd::analysis::changes::schema_path;
use crate::crd::checks::Check;
use crate::crd::go::GoNode;
use crate::crd::go::generated::Generated;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

const SCHEMA: Sample = Sample::Schema(
    "
type: object
properties:
  spec: {type: object, properties: {enabled: {type: boolean, default: true}}}
",
);

pub(super) const RULE: Rule = Rule {
    name: "unsendable-value",
    about: About::Crd,
    summary: "`omitempty` on a Go field that is no pointer hides a valid zero value, and the default is another.",
    why: "A Go client leaves out `false`, `0` or an empty value, and the server fills in the default. So no Go
program can set the value, and one that updates the object, if only to add a finalizer, undoes what a
user set. The witness is an object with the value.

It is a warning in the change that brings it, and otherwise a note. It is always a note in `status`, and
for an empty string that no `enum` lists, since that seldom means anything.",
    fix: "Make the field a pointer. If the zero value means nothing, refuse it with a constraint.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[SCHEMA, Sample::Go("Enabled bool `json:\"enabled,omitempty\"`")],
        good: &[SCHEMA, Sample::Go("Enabled *bool `json:\"enabled,omitempty\"`")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::GoValue(finding)];

fn finding(generated: &Generated<'_>, node: &GoNode<'_>, audit: &Audit<'_>) -> Option<Finding> {
    let (Generated { copy, version, .. }, path) = (generated, &node.path);
    let own = node.schema()?.keywords();
    let default = own.default.as_ref()?;
    let zero =
        node.omitted_zero().filter(|zero| zero != default && default.as_f64() != Some(0.0))?;
    let (zero, witness) = audit.first_accepted(path, &[zero])?;
    let is_idle =
        Path::from(["status"]).covers(path) || zero.is_string() && own.enumeration.is_empty();
    let message = format!(
        "a Go client cannot set {path} of {} {} to {zero}: it is left out, and the default is {default}",
        copy.crd.names.kind, version.name
    );
    let place = copy.document.place(&schema_path(copy, &version.name, path).child("default"));
    let finding =
        Finding::new(if is_idle { Severity::Note } else { Severity::Warning }, place, message);
    let help =
        format!("make `{}` a pointer, or refuse {zero} with a constraint", node.key?.field());
    Some(finding.path(path.clone()).cause(zero.to_string()).witness(witness).help(help))
}
