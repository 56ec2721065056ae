//! `failing-rule`: a CEL rule stops with an error on an object that the schema allows.

use crdlint_schema::{Failure, Version};

use crate::crd::Context;
use crate::crd::analysis::audits::audit;
use crate::crd::analysis::changes::named;
use crate::crd::facts::CrdCopy;
use crate::model::{Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "failing-rule",
    summary: "A CEL rule stops with an error, such as a missing key, on an object that the schema allows.",
    why: "The server refuses an object on which a rule fails, so an optional field that a rule reads without
`has()` is required after all. If the rule reads `oldSelf`, the object is created and then cannot be
updated, not even to remove a finalizer. The witness is an object that nothing else refuses.

It is a warning in the change that brings it, and otherwise a note. It is always a note if the object is
meant to be refused, so that only the message is poor: it has no `spec`, or a text that the rule cannot parse,
or it lacks a field which the rule asks for under some condition and would not take empty either.",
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

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    audit(context, |audit| audit.failing_rules(), finding)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Check, widget_crd};

    fn found(rules: &[&str]) -> Vec<String> {
        let rules: Vec<_> = rules.iter().map(|rule| serde_json::json!({"rule": rule})).collect();
        let crd = widget_crd(&format!(
            "
type: object
properties:
  spec:
    type: object
    x-kubernetes-validations: {}
    required: [count, text, list]
    properties:
      a: {{type: integer}}
      b: {{type: integer}}
      set: {{type: integer, default: 1}}
      count: {{type: integer}}
      text: {{type: string, maxLength: 9}}
      list: {{type: array, maxItems: 9, items: {{type: object, properties: {{c: {{type: integer}}}}}}}}",
            serde_json::json!(rules)
        ));
        let check = Check::new().base("a.yaml", "").file("crd.yaml", crd);
        let line = |it: &Finding| format!("{} {}", it.severity, it.cause.as_ref().unwrap());
        check.findings(RULE.name).iter().map(line).collect()
    }

    #[test]
    fn each_way_to_fail_is_found() {
        for (rule, expected) in [
            ("self.a < self.count", "warning no such key: a"),
            ("has(self.a) || self.a < 1", "warning no such key: a"),
            ("self.a > 1", "warning no such key: a"),
            ("self.count == 1 || self.a > 1 || self.b > 1", "note no such key: a"),
            ("has(self.a) ? self.b < 9 : true", "warning no such key: b"),
            ("self.list.all(it, it.c > 0)", "warning no such key: c"),
            ("self.a == oldSelf.a", "warning no such key: a"),
            ("has(self.list[0].c)", "warning "),
            ("size(self.list) < 1 || has(self.list[1].c)", "warning "),
            ("10 / self.count < 20", "warning division by zero"),
            ("duration(self.text) > duration('1s')", "note "),
        ] {
            let found = found(&[rule]);
            assert!(found.len() == 1 && found[0].starts_with(expected), "{rule}: {found:?}");
        }
    }

    #[test]
    fn a_guard_counts_wherever_it_stands() {
        for rules in [
            &["self.a > 1 || !has(self.a)"][..],
            &["self.set > 0 && self.count > 0"],
            &["self.?a.orValue(1) > 0"],
            &["size(self.list) == 0 || has(self.list[0].c)"],
            &["self.list.filter(it, has(it.c)).all(it, it.c > 0)"],
            &["!has(oldSelf.a) || self.a == oldSelf.a"],
            &["has(self.a)", "self.a > 1"],
        ] {
            assert_eq!(found(rules), [""; 0], "{rules:?}");
        }
    }

    #[test]
    fn one_failing_rule_does_not_hide_another() {
        assert_eq!(
            found(&["self.a > 1", "self.b > 1", "self.a < 9"]),
            ["warning no such key: a", "warning no such key: b"]
        );
    }
}
