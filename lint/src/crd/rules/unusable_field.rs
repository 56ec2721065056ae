//! `unusable-field`: no value of a declared field is accepted, or a value of its `enum` never is.

use crdlint_schema::{Type, Unusable, Version};

use crate::crd::Context;
use crate::crd::analysis::audits::audit;
use crate::crd::analysis::changes::named;
use crate::crd::facts::CrdCopy;
use crate::model::{Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "unusable-field",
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

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    audit(context, |audit| audit.unusable_fields(), finding)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Check, widget_crd};

    fn found(field: &str) -> Vec<String> {
        let crd = widget_crd(&format!("{{type: object, properties: {{a: {{{field}}}}}}}"));
        let line = |it: &Finding| {
            format!("{} {} {}", it.severity, it.path.as_ref().unwrap(), it.cause.as_ref().unwrap())
        };
        let check = Check::new().base("a.yaml", "").file("crd.yaml", crd);
        check.findings(RULE.name).iter().map(line).collect()
    }

    #[test]
    fn each_contradiction_is_found() {
        for (field, expected) in [
            ("type: integer, minimum: 5, maximum: 4", "warning a any value"),
            (
                "type: integer, minimum: 4, maximum: 5, exclusiveMinimum: true, exclusiveMaximum: true",
                "warning a any value",
            ),
            ("type: string, minLength: 5, maxLength: 4", "warning a any value"),
            ("type: array, items: {type: string}, minItems: 2, maxItems: 1", "warning a any value"),
            ("type: string, pattern: '/^[a-z]+$/'", "warning a any value"),
            ("type: string, pattern: '^[a-f0-9]{40}$', maxLength: 32", "warning a any value"),
            ("type: integer, enum: ['1', '2']", "warning a any value"),
            ("type: string, allOf: [{enum: [b]}, {enum: [c]}]", "warning a any value"),
            (
                "type: integer, maximum: 3, x-kubernetes-validations: [{rule: self > 5}]",
                "warning a any value",
            ),
            ("type: string, enum: [auto, off]", "warning a false"),
            ("type: string, enum: [b, long], maxLength: 3", "warning a \"long\""),
            (
                "type: object, oneOf: [{required: [b]}, {required: [c]}], \
                 properties: {b: {type: string, default: x}, c: {type: string}}",
                "warning a.c any value",
            ),
            (
                "type: string, enum: [b, c], x-kubernetes-validations: [{rule: self != 'c'}]",
                "note a \"c\"",
            ),
            ("type: string, x-kubernetes-validations: [{rule: 'false'}]", "note a any value"),
        ] {
            assert_eq!(found(field), [expected], "{field}");
        }
    }

    #[test]
    fn a_field_with_one_value_or_no_proof_is_not_reported() {
        for field in [
            "type: integer, minimum: 4, maximum: 4",
            "type: string, pattern: '^[$^]x$', maxLength: 2",
            "type: string, nullable: true, enum: [b, null]",
            "type: string, maxLength: 9, x-kubernetes-validations: [{rule: self.lowerAscii() + 'x' == 'qzx'}]",
            "type: string, enum: [b, c], x-kubernetes-validations: \
             [{rule: self != 'c' || oldSelf.hasValue(), optionalOldSelf: true}]",
        ] {
            assert_eq!(found(field), [""; 0], "{field}");
        }
    }
}
