//! `invalid-object`: the server would refuse an object.

use std::collections::HashMap;

use crdlint_manifest::Path;
use crdlint_schema::{Admission, Violation, ViolationKind};

use crate::crd::Context;
use crate::crd::analysis::admissions::Admitted;
use crate::crd::analysis::spelling::letters;
use crate::crd::facts::{CrdCopy, Object};
use crate::model::{Cause, Example, Finding, Rule, Sample, Severity};

const SCHEMA: Sample = Sample::Schema(
    "
type: object
properties:
  spec:
    type: object
    properties:
      country: {type: string}
",
);

pub(super) const RULE: Rule = Rule {
    name: "invalid-object",
    summary: "The API server would refuse to create an object.",
    why: "The object is pruned, defaulted and validated in the server's order, with scalars typed as kubectl types
them. It is a note if another copy of the CRD accepts the object, or if it is a patch or a template
that only another tool can complete. A placeholder, such as `${NAME}`, is an unknown value: only a check that reads it is left out.",
    fix: "Correct the value, or the schema if the value is right.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {country: NO}")],
        good: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {country: \"NO\"}")],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let refused = context.admissions().iter().flat_map(|admitted| refusals(admitted, context));
    refused.chain(misspelt_kinds(context)).collect()
}

/// Objects with no CRD whose kind differs from a known one only in case or punctuation.
fn misspelt_kinds(context: &Context<'_>) -> Vec<Finding> {
    let crds = context.head.crds.iter().chain(context.extra_crds).map(|copy| &copy.crd);
    let known: HashMap<_, _> =
        crds.map(|crd| ((crd.group.as_str(), letters(&crd.names.kind)), &crd.names.kind)).collect();
    let misspelt = |object: &Object| {
        let (document, path) = (&object.document, Path::from(["kind"]));
        let meant = known.get(&(document.group(), letters(document.kind())))?;
        let message = format!(
            "{} {} is refused: {} has no such kind",
            document.kind(),
            object.name(),
            document.group()
        );
        let finding = Finding::new(Severity::Error, document.place(&path), message);
        Some(finding.resource(object.name()).path(path).help(format!("did you mean `{meant}`?")))
    };
    let unmatched = |object: &&Object| {
        context.copies_for(object).is_empty() && !object.unknowns.at(&["kind"].into()).is_value()
    };
    context.head.objects.iter().filter(unmatched).filter_map(misspelt).collect()
}

fn refusals(admitted: &Admitted<'_>, context: &Context<'_>) -> Vec<Finding> {
    let object = admitted.object;
    let refuses = |admission: &Admission| {
        admission.violations.iter().any(|violation| is_certain(violation, object))
    };
    let accepter =
        admitted.by_copy.iter().find(|(_, admission)| !refuses(admission)).map(|(copy, _)| *copy);
    // The copy that serves the version has more to say than one that does not.
    let mut copies = admitted.served().chain(&admitted.by_copy);
    let refuser = copies.clone().find(|(_, admission)| refuses(admission));
    let Some((copy, admission)) = refuser.or_else(|| copies.next()) else { return Vec::new() };

    let (certain, uncertain): (Vec<_>, Vec<_>) =
        admission.violations.iter().partition(|violation| is_certain(violation, object));
    for violation in uncertain {
        context.unchecked(
            object.document.place(&violation.path),
            Cause::Unfollowed,
            format!("unless it is filled in later, {violation}"),
        );
    }
    for unchecked in &admission.unchecked {
        let place = object.document.place(&unchecked.path);
        context.unchecked(place, Cause::Unfollowed, unchecked.cause.to_string());
    }
    certain.into_iter().map(|violation| finding(admitted, copy, violation, accepter)).collect()
}

/// What a partial object lacks may be added later.
fn is_certain(violation: &Violation, object: &Object) -> bool {
    let found = object.document.root().locate(&violation.path);
    !object.is_partial || found.exact && !found.value.is_null()
}

fn finding(
    admitted: &Admitted<'_>,
    copy: &CrdCopy,
    violation: &Violation,
    accepter: Option<&CrdCopy>,
) -> Finding {
    let (object, path) = (admitted.object, &violation.path);
    let document = &object.document;
    let severity =
        if accepter.is_some() || object.is_partial { Severity::Note } else { Severity::Error };
    let message = format!("{} {} is refused: {violation}", document.kind(), object.name());
    let mut finding = Finding::new(severity, document.place(path), message);

    let version = copy.crd.version(document.group_version().1);
    let declaration = version.and_then(|version| version.locate(path)).filter(|_| !path.is_root());
    if let Some((_, declaration)) = &declaration {
        finding = finding.related(copy.document.key_place(declaration), "declared here");
    } else if violation.kind == ViolationKind::NotServed {
        finding = finding.related(
            copy.document.key_place(&["spec", "versions"].into()),
            "the versions of its CRD",
        );
    }
    if let Some(other) = accepter {
        finding = finding.related(
            other.document.place(&["metadata", "name"].into()),
            "this copy of the CRD accepts it",
        );
    }
    if object.is_partial {
        finding = finding.note("a patch or a template changes this object before it is applied");
    }
    let found = document.written().locate(path);
    let wants_string =
        declaration.is_some_and(|(schema, _)| schema.ty == Some(crdlint_schema::Type::String));
    if wants_string
        && found.exact
        && document.overwriter(path).is_none()
        && (found.value.as_bool().is_some() || found.value.as_f64().is_some())
    {
        let written = document.source.text.get(found.value.span()).unwrap_or_default();
        finding = finding.help(format!("write it in quotes: \"{written}\""));
    }
    admitted.describe(finding, copy, path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Check, widget, widget_crd};

    const SIZED: &str = "{type: object, properties: {spec: {type: object, required: [size], properties: {size: {type: integer}, country: {type: string}}}}}";

    fn check(spec: &str) -> Check {
        Check::new().file("crd.yaml", widget_crd(SIZED)).file("w.yaml", widget(spec))
    }

    #[test]
    fn a_yaml_boolean_in_a_string_field_is_refused_with_the_fix() {
        let finding = check("{size: 1, country: NO}").findings(RULE.name).remove(0);
        assert_eq!(
            finding.message,
            "Widget w is refused: spec.country must be a string, not false"
        );
        assert_eq!(
            (finding.severity, finding.help.as_deref()),
            (Severity::Error, Some("write it in quotes: \"NO\""))
        );
    }

    #[test]
    fn a_kind_in_the_wrong_case_is_not_taken_for_someone_elses() {
        let lines = |kind| {
            check("{size: 1}").file("x.yaml", widget("{}").replace("Widget", kind)).lines(RULE.name)
        };
        assert_eq!(
            lines("widget"),
            ["error x.yaml:2:1 widget w is refused: example.com has no such kind"]
        );
        assert_eq!(lines("Gadget"), [] as [&str; 0]);
    }

    #[test]
    fn a_placeholder_hides_only_its_own_value() {
        for unknown in ["'${N}'", "$(N)", "<size>", "{{ .Values.size }}"] {
            assert_eq!(
                check(&format!("\n  size: {unknown}")).lines(RULE.name),
                [] as [&str; 0],
                "{unknown}"
            );
        }
        let lines = check("{country: '${C}'}").lines(RULE.name);
        assert_eq!(lines, ["error w.yaml:4:1 Widget w is refused: spec.size is required"]);
    }

    #[test]
    fn a_rule_is_left_out_only_if_it_reads_a_placeholder() {
        let rule = "x-kubernetes-validations: [{rule: self.size < 3}], required";
        let crd = widget_crd(&SIZED.replace("required", rule));
        let check = |spec| Check::new().file("crd.yaml", &*crd).file("w.yaml", widget(spec));
        assert_eq!(
            check("{size: 3, country: echo $(HOME)}").lines(RULE.name),
            ["error w.yaml:4:1 Widget w is refused: spec breaks the rule `self.size < 3`"]
        );
        let report = check("{size: $(SIZE)}").text();
        assert!(
            report.contains("`self.size < 3`: it reads a value that is filled in later"),
            "{report}"
        );
        assert!(report.contains("No problems, 2 not checked"), "{report}");
    }

    #[test]
    fn what_sops_encrypts_is_unknown_and_its_key_is_no_field() {
        let secret = "'ENC[AES256_GCM,data:Tg==,type:int]'";
        let check = check(&format!("{{size: {secret}, country: 7}}\nsops: {{mac: {secret}}}"));
        assert_eq!(
            check.lines(RULE.name),
            ["error w.yaml:4:52 Widget w is refused: spec.country must be a string, not 7"]
        );
        assert_eq!(check.lines("pruned-field"), [] as [&str; 0]);
    }

    #[test]
    fn it_is_an_error_only_if_every_copy_refuses_it() {
        let severity = |other: &str| {
            check("{}").file("other.yaml", widget_crd(other)).findings(RULE.name)[0].severity
        };
        assert_eq!((severity(SIZED), severity("type: object")), (Severity::Error, Severity::Note));
    }

    #[test]
    fn what_a_template_may_add_is_not_missed() {
        let severities = |country| {
            let spec =
                format!("\n  country: {country}\n  {{{{- toYaml .Values.spec | nindent 2 }}}}");
            check(&spec)
                .findings(RULE.name)
                .iter()
                .map(|finding| finding.severity)
                .collect::<Vec<_>>()
        };
        assert_eq!((severities("a"), severities("1")), (vec![], vec![Severity::Note]));
    }
}
