//! `unsendable-value`: a Go client cannot send a value that it needs to.

use crdlint_manifest::Path;
use crdlint_schema::Fault;

use crate::crd::analysis::changes::schema_path;
use crate::crd::checks::Check;
use crate::crd::go::constants::Constant;
use crate::crd::go::generated::GoValue;
use crate::crd::go::sent::Zero;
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
    summary: "The schema refuses what a Go client sends, or a default undoes it.",
    why: "Each of these is a warning in the change that brings it.

- **A zero value is refused.** Without `omitempty`, and for a struct even with it, Go sends the zero value of
  an unset field. If the schema refuses that for an optional field or a status, a controller cannot update the object.
- **A constant is refused** by every field of its Go type, as when a new phase is not in the `enum`.
- **A zero value is left out** by `omitempty`, and the default is another, so no Go program can set `false` or `0`.
  This is a note in `status`, and for an empty string that no `enum` lists.",
    fix: "Make the field a pointer with `omitempty`, or add the constant to the `enum`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[SCHEMA, Sample::Go("Enabled bool `json:\"enabled,omitempty\"`")],
        good: &[SCHEMA, Sample::Go("Enabled *bool `json:\"enabled,omitempty\"`")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::GoValue(check)];

fn check(value: &GoValue<'_, '_>) -> Vec<Finding> {
    let constants =
        value.node.constants().into_iter().filter_map(|constant| refused_constant(value, constant));
    constants.chain(refused_zeros(value)).chain(omitted_zero(value)).collect()
}

fn refused_constant(value: &GoValue<'_, '_>, constant: &Constant) -> Option<Finding> {
    let GoValue { copy, version, node, audit, uses } = value;
    let fault = audit.faults_of(&node.path, &constant.value).into_iter().next()?;
    let witness = uses
        .all_refuse(node, &constant.value)
        .then(|| audit.refused(&node.path, &constant.value, &fault))??;
    let message = format!(
        "{} {} refuses the Go constant `{}` ({}): {} {}",
        copy.crd.names.kind,
        version.name,
        constant.name,
        constant.value,
        fault.path,
        fault.requirement
    );
    let help = match fault.source.last_key() {
        Some("enum") => "add it to the type's `Enum` marker, and generate the CRD again",
        _ => "relax the constraint, or give the constant another value",
    };
    let finding = refusal(value, fault, message)
        .cause(format!("constant {}", constant.value))
        .witness(witness)
        .related(constant.place.clone(), "no field of its type accepts it")
        .help(help);
    Some(finding.generated_from(constant.place.clone()))
}

fn refused_zeros(value: &GoValue<'_, '_>) -> Vec<Finding> {
    let GoValue { copy, version, node, audit, .. } = value;
    let is_status = node.path == Path::from(["status"]);
    // No client leaves these unset.
    let is_always_set =
        ["apiVersion", "kind", "spec"].into_iter().any(|key| node.path == Path::from([key]));
    let is_optional = !node.is_required && !is_always_set;
    let Some((key, Zero { value: zero, is_whole })) =
        node.key.filter(|_| is_status || is_optional).and_then(|key| Some((key, node.zero()?)))
    else {
        return Vec::new();
    };
    let report = |fault: Fault| {
        let witness = audit.refused(&node.path, &zero, &fault)?;
        let sent = match &fault.value {
            Some(sent) if fault.path == node.path => format!("{sent}, and it"),
            Some(sent) => format!("{sent} for {}, which", fault.path),
            None => format!("no value for {}, which", fault.path),
        };
        let message = format!(
            "{} {} refuses a Go client that leaves {} unset: Go sends {sent} {}",
            copy.crd.names.kind, version.name, node.path, fault.requirement
        );
        let help = match node.is_struct() {
            _ if is_status && fault.path != node.path => {
                format!("make {} optional, and give its Go field `omitempty`", fault.path)
            }
            true => format!(
                "`omitempty` leaves out no struct: make `{}` a pointer, or give it `omitzero`",
                key.field()
            ),
            false => format!("give `{}` the option `omitempty`", key.field()),
        };
        Some(refusal(value, fault, message).cause("zero").witness(witness).help(help))
    };
    // An optional field below has a finding of its own.
    let is_own = |fault: &Fault| {
        fault.is_required
            && (is_whole || fault.value.as_ref().is_some_and(|sent| !sent.is_object()))
    };
    let findings = audit.faults_of(&node.path, &zero).into_iter().filter(is_own).filter_map(report);
    // One edit mends all the faults of an optional struct.
    findings.take(if is_status { usize::MAX } else { 1 }).collect()
}

fn refusal(
    GoValue { copy, version, .. }: &GoValue<'_, '_>,
    fault: Fault,
    message: String,
) -> Finding {
    Finding::new(Severity::Warning, copy.document.place(&fault.source), message)
        .label(format!("{} refuses it", version.name))
        .path(fault.path)
}

fn omitted_zero(GoValue { copy, version, node, audit, .. }: &GoValue<'_, '_>) -> Option<Finding> {
    let path = &node.path;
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
