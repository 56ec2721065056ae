//! `unusable-field`: no value of a declared field is accepted, or a value of its `enum` never is.

use crdlint_schema::{Type, Unusable, Version};

use crate::crd::analysis::audits::Search;
use crate::crd::analysis::changes::named;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "unusable-field",
    about: About::Crd,
    summary: "No value of a declared field is accepted, or a value of its `enum` never is.",
    why: "The server installs a CRD whose constraints contradict each other: an `enum` on a list that was meant for
its items, a listed value that fails the `pattern`, a `minimum` above the `maximum`, a pattern in slashes, or
an alternative of a `oneOf` that loses to a default. It is reported only where that is proved, and the
witness is an object that tries to use the field.

It is a warning in the change that brings it, and otherwise a note. It is always a note if a rule, a `not`
or a second `enum` singles the value out, since that is how a value is retired.",
    fix: "Correct the constraint that is wrong, or remove the value.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("
type: object
properties:
  modes: {type: array, enum: [read, write], items: {type: string}}
")],
        good: &[Sample::Schema("
type: object
properties:
  modes: {type: array, items: {type: string, enum: [read, write]}}
")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Search(check)];

fn check(search: &Search<'_, '_>) -> Vec<Finding> {
    search
        .unusable_fields()
        .iter()
        .map(|field| finding(search.copy, search.version, field))
        .collect()
}

fn finding(copy: &CrdCopy, version: &Version, unusable: &Unusable) -> Finding {
    let Unusable { path, source, value, reason, is_deliberate, witness } = unusable;
    let (kind, name, field) = (&copy.crd.names.kind, &version.name, named(path));
    let message = match value {
        Some(value) => format!("{kind} {name} lists {value} for {field}, and never accepts it"),
        None => format!("{kind} {name} accepts no value of {field}"),
    };
    let is_list = version.locate(path).is_some_and(|(it, _)| it.ty == Some(Type::Array));
    let help = match source.last_key() {
        Some("enum") if is_list => {
            "move the `enum` to `items`; for controller-gen, that is `+kubebuilder:validation:items:Enum`"
        }
        _ => "correct the constraint that refuses it",
    };
    let severity = if *is_deliberate { Severity::Note } else { Severity::Warning };
    Finding::new(severity, copy.document.place(source), message)
        .path(path.clone())
        .cause(value.as_ref().map_or_else(|| "any value".to_owned(), ToString::to_string))
        .witness(witness.clone())
        .note(reason)
        .help(help)
}
