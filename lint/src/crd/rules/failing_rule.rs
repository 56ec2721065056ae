//! `failing-rule`: a CEL rule stops with an error on an object that the schema allows.

use crdlint_schema::{Failure, Version};

use crate::crd::analysis::audits::Search;
use crate::crd::analysis::changes::named;
use crate::crd::checks::Check;
use crate::crd::facts::CrdCopy;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "failing-rule",
    about: About::Crd,
    summary: "A CEL rule stops with an error, such as a missing key, on an object that the schema allows.",
    why: "The server refuses an object on which a rule fails, so an optional field that a rule reads without
`has()` is required after all. If the rule reads `oldSelf`, the object cannot be updated, not even to remove a
finalizer. It is a warning in the change that brings it. It is a note if the object is meant to be refused anyway, such as
one with no `spec` or with a text that the rule cannot parse, since then only the message is poor.",
    fix: "Test for the field with `has()`, or make it required, or give it a default.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("
type: object
x-kubernetes-validations: [{rule: self.size <= 9}]
properties:
  size: {type: integer}
")],
        good: &[Sample::Schema("
type: object
x-kubernetes-validations: [{rule: '!has(self.size) || self.size <= 9'}]
properties:
  size: {type: integer}
")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Search(check)];

fn check(search: &Search<'_, '_>) -> Vec<Finding> {
    search
        .failing_rules()
        .iter()
        .map(|failure| finding(search.copy, search.version, failure))
        .collect()
}

fn finding(copy: &CrdCopy, version: &Version, failure: &Failure) -> Finding {
    let Failure { path, source, error, is_on_update, is_deserved, witness } = failure;
    let when = if *is_on_update { "every update of an object" } else { "an object" };
    let message = format!(
        "a rule of {} in {} {} fails on {when} that the schema allows: {error}",
        named(path),
        copy.crd.names.kind,
        version.name
    );
    let help = match error.strip_prefix("no such key: ") {
        Some(key) => format!("test for `{key}` with `has()` before reading it, or require it"),
        None => "test for this case first, in the rule or in the schema".to_owned(),
    };
    let severity = if *is_deserved { Severity::Note } else { Severity::Warning };
    Finding::new(severity, copy.document.place(source), message)
        .path(path.clone())
        .cause(error)
        .witness(witness.clone())
        .help(help)
}
