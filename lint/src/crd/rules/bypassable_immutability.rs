//! `bypassable-immutability`: two updates change a field that one may not.

use crdlint_schema::{Bypass, Version};
use serde_json::json;

use crate::crd::Context;
use crate::crd::analysis::audits::audit;
use crate::crd::analysis::changes::named;
use crate::crd::facts::CrdCopy;
use crate::model::{Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "bypassable-immutability",
    summary: "A field that must equal `oldSelf` can be changed by removing it and setting it again.",
    why: "A rule that reads `oldSelf` runs only if the field is set both before and after the update. One update
can therefore remove an optional field, or an optional parent, and the next can set any value. It is a
warning in the change that brings it, and otherwise a note. It is always a note if all of `spec` or
`status` must be removed. Replacing an entry of a list or a map is not reported.

The witness is a `List` of three objects. Create the first, and replace it with each of the others in turn.",
    fix: "Make the field required, or forbid its removal with a rule on the object that holds it.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("
type: object
properties:
  zone:
    type: string
    x-kubernetes-validations: [{rule: self == oldSelf}]
")],
        good: &[Sample::Schema("
type: object
x-kubernetes-validations: [{rule: '!has(oldSelf.zone) || has(self.zone)'}]
properties:
  zone:
    type: string
    x-kubernetes-validations: [{rule: self == oldSelf}]
")],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    audit(context, |audit| audit.bypasses(), finding)
}

fn finding(copy: &CrdCopy, version: &Version, bypass: &Bypass) -> Finding {
    let Bypass { path, source, removed, is_nulled, objects } = bypass;
    let key = removed.last_key().unwrap_or_default();
    let is_whole_part = removed.parent().is_root() && ["spec", "status"].contains(&key);
    let (severity, cause) = match is_whole_part {
        true => (Severity::Note, "no part"),
        false => (Severity::Warning, "no field"),
    };
    let what = if removed == path { "it".to_owned() } else { removed.to_string() };
    let step = if *is_nulled { format!("sets {what} to null") } else { format!("removes {what}") };
    let message = format!(
        "{} {} lets the immutable {path} change: one update {step}, and the next sets another value",
        copy.crd.names.kind, version.name
    );
    let help = match is_nulled {
        true => format!("take `nullable` off {removed}"),
        false => format!(
            "require {removed}, or give {} the rule `!has(oldSelf.{key}) || has(self.{key})`",
            named(&removed.parent())
        ),
    };
    Finding::new(severity, copy.document.place(source), message)
        .label("neither update is held to this")
        .path(path.clone())
        .cause(cause)
        .witness(json!({"apiVersion": "v1", "kind": "List", "items": objects}))
        .help(help)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Check, widget_crd};

    const FIXED: &str = "x-kubernetes-validations: [{rule: self == oldSelf}]";

    /// The field, and what the first update does.
    fn found(spec: &str) -> Vec<String> {
        let spec = spec.replace("FIXED", FIXED);
        let crd = widget_crd(&format!(
            "{{type: object, required: [spec], properties: {{spec: {{type: object, {spec}}}}}}}"
        ));
        let findings = Check::new().file("crd.yaml", crd).findings(RULE.name);
        let step = |it: &Finding| it.message.split([':', ',']).nth(1).unwrap().to_owned();
        findings.iter().map(|it| format!("{}:{}", it.path.as_ref().unwrap(), step(it))).collect()
    }

    #[test]
    fn the_nearest_removal_that_works_is_named() {
        for (spec, expected) in [
            ("properties: {a: {type: boolean, FIXED}}", "spec.a: one update removes it"),
            (
                "properties: {a: {type: array, items: {type: integer}, FIXED}}",
                "spec.a: one update removes it",
            ),
            (
                "properties: {a: {type: object, additionalProperties: {type: string}, FIXED}}",
                "spec.a: one update removes it",
            ),
            (
                "properties: {a: {type: object, properties: {b: {type: string, default: x, FIXED}}}}",
                "spec.a.b: one update removes spec.a",
            ),
            (
                "required: [a], properties: {a: {type: string, nullable: true, FIXED}}",
                "spec.a: one update sets it to null",
            ),
            (
                "properties: {a: {type: string}}, x-kubernetes-validations: \
                 [{rule: '!has(self.a) || !has(oldSelf.a) || oldSelf.a == self.a'}]",
                "spec.a: one update removes it",
            ),
            (
                "properties: {l: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k], \
                 items: {type: object, required: [k], properties: {k: {type: string}, v: {type: integer, FIXED}}}}}",
                "spec.l[*].v: one update removes it",
            ),
        ] {
            assert_eq!(found(spec), [expected], "{spec}");
        }
    }

    #[test]
    fn a_field_that_cannot_be_changed_or_only_with_its_entry_is_not_reported() {
        for spec in [
            "required: [a], properties: {a: {type: string, FIXED}}",
            "properties: {a: {type: string, default: x, FIXED}}",
            "properties: {a: {type: string, enum: [only], FIXED}}",
            "properties: {a: {type: string, FIXED}}, FIXED",
            "properties: {a: {type: string, FIXED}}, \
             x-kubernetes-validations: [{rule: has(self.a) == has(oldSelf.a)}]",
            "properties: {m: {type: object, additionalProperties: {type: string, FIXED}}}",
        ] {
            assert_eq!(found(spec), [""; 0], "{spec}");
        }
    }

    #[test]
    fn a_new_version_is_not_blamed_for_what_it_inherits() {
        let schema = format!("{{type: object, properties: {{a: {{type: string, {FIXED}}}}}}}");
        let more = format!("  - {{name: v2, served: true, schema: {{openAPIV3Schema: {schema}}}}}");
        let check = Check::new().base("crd.yaml", widget_crd(&schema));
        let findings = check.file("crd.yaml", widget_crd(&schema) + &more).findings(RULE.name);
        assert_eq!(findings.iter().map(|it| it.severity).collect::<Vec<_>>(), [Severity::Note]);
    }

    #[test]
    fn it_blocks_only_when_it_is_new_and_spec_may_stay() {
        let crd = |required: &str| {
            widget_crd(&format!(
                "{{type: object, properties: {{spec: {{type: object, required: [{required}], \
                 properties: {{a: {{type: string, {FIXED}}}, b: {{type: string}}}}}}}}}}"
            ))
        };
        for (base, head, severity) in
            [("a", "", Severity::Warning), ("b", "", Severity::Note), ("", "a", Severity::Note)]
        {
            let check = Check::new().base("crd.yaml", crd(base)).file("crd.yaml", crd(head));
            assert_eq!(check.findings(RULE.name)[0].severity, severity, "{base} to {head}");
        }
    }
}
