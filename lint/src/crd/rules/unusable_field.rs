//! `unusable-field`: no value of a declared field is accepted, or a value of its `enum` never is.

use crdlint_schema::{Bound, Feature, Kubernetes, Type, Unusable};

use crate::crd::Context;
use crate::crd::analysis::audits::Search;
use crate::crd::analysis::changes::{named, schema_path};
use crate::crd::checks::Check;
use crate::crd::go::GoNode;
use crate::crd::go::generated::Generated;
use crate::model::{About, Example, Finding, Range, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "unusable-field",
    about: About::Crd,
    summary: "No value of a declared field is accepted, or a value of its `enum` never is.",
    why: "The server installs a CRD whose constraints contradict each other, such as an `enum` on a list that was meant for
its items, or a `minimum` above the `maximum`. A bound can do the same: a `maximum` of 2^63-1 overflows on amd64, and
from Kubernetes 1.36 a bound must fit the field's format, so 4294967295 with `int32` refuses every value.

It is reported only where that is proved, as a warning in the change that brings it. It is a note if a rule, a `not` or
a second `enum` singles the value out, which is how a value is retired, and for a Go `uint32` with the format `int32`.",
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

pub(super) const CHECKS: &[Check] = &[Check::Search(check), Check::GoType(check_unsigned)];

const WIDEN: &str =
    "make the format `int64`; for controller-gen, that is `+kubebuilder:validation:Format=int64`";

fn check(search: &Search<'_, '_>) -> Vec<Finding> {
    let fields = search.unusable_fields().iter();
    fields.filter_map(|(field, versions)| finding(search, field, *versions)).collect()
}

fn finding(search: &Search<'_, '_>, unusable: &Unusable, versions: Range) -> Option<Finding> {
    let Search { copy, version, context, .. } = search;
    let Unusable { path, source, value, bound, reason, is_deliberate, witness } = unusable;
    let (kind, name, field) = (&copy.crd.names.kind, &version.name, named(path));
    let (on, key) = (context.refusers(copy, versions)?, source.last_key().unwrap_or_default());
    let fault = match (value, bound) {
        (Some(value), _) => format!("lists {value} for {field}, and never accepts it{on}"),
        (_, Some(Bound::Overflows)) => {
            format!("accepts no integer for {field}{on}: its `{key}` overflows 64 bits")
        }
        (_, Some(Bound::Misfits(format))) => {
            format!("accepts no value of {field}{on}: its `{key}` does not fit the format {format}")
        }
        _ => format!("accepts no value of {field}{on}"),
    };
    let is_list = version.locate(path).is_some_and(|(schema, _)| schema.ty == Some(Type::Array));
    let is_whole = copy.document.root().locate(source).value.as_i64().is_some();
    let help = match (key, bound) {
        ("enum", _) if is_list => {
            "move the `enum` to `items`; for controller-gen, that is `+kubebuilder:validation:items:Enum`"
        }
        (_, Some(Bound::Misfits("int32"))) if is_whole => WIDEN,
        (_, Some(_)) => {
            "remove it, or use a whole number that fits, and is within ±9007199254740991"
        }
        _ => "correct the constraint that refuses it",
    };
    let severity = if *is_deliberate { Severity::Note } else { Severity::Warning };
    let mut cause = value.as_ref().map_or_else(|| "any value".to_owned(), ToString::to_string);
    // The same field may fail on more versions than it did.
    if versions.oldest > Kubernetes::OLDEST {
        cause += &format!(" from {}", versions.oldest);
    }
    let finding =
        on.finding(severity, copy.document.place(source), format!("{kind} {name} {fault}"));
    let finding = finding.path(path.clone()).cause(cause).witness(witness.clone()).help(help);
    Some(if bound.is_some() { finding } else { finding.note(reason) })
}

/// controller-gen gives a `uint32` the format `int32`.
fn check_unsigned(context: &Context<'_>, generated: &Generated<'_>) -> Vec<Finding> {
    let Generated { copy, version, nodes, .. } = generated;
    let finding = |node: &GoNode<'_>| {
        let own = node.schema().filter(|_| node.is_wide_unsigned())?.keywords();
        let is_bounded = own.maximum.is_some()
            || !(own.enumeration.is_empty() && own.all_of.is_empty() && own.validations.is_empty());
        if is_bounded || own.format.as_deref() != Some("int32") {
            return None;
        }
        let on = context.refusers(copy, Range::since(Feature::NumberFormats.since()))?;
        let (kind, name, path) = (&copy.crd.names.kind, &version.name, &node.path);
        let message = format!(
            "{kind} {name} refuses {path} above {}{on}: it is unsigned in Go, and has the format int32",
            i32::MAX
        );
        let place = copy.document.place(&schema_path(copy, name, path).child("format"));
        Some(
            on.finding(Severity::Note, place, message)
                .path(path.clone())
                .cause("unsigned")
                .help(WIDEN),
        )
    };
    nodes.iter().filter_map(finding).collect()
}
