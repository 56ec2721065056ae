//! `invalid-crd`: the server would refuse a CRD.

use crdlint_schema::Problem;
use rayon::prelude::*;

use crate::crd::Context;
use crate::crd::analysis::mentions::described_field;
use crate::crd::facts::CrdCopy;
use crate::finding::{Finding, Severity};
use crate::placeholder::hides_problem;
use crate::rule::{Example, Rule, Sample};

pub(super) const RULE: Rule = Rule {
    name: "invalid-crd",
    summary: "The API server would refuse the CRD.",
    why: "It cannot be installed, so this is an error. A v1 CRD is judged as Kubernetes 1.34 would judge it,
under kubectl's default strict validation, and a v1beta1 CRD as 1.21 would. That covers names, versions,
conversion, structural schemas, defaults, list types, and CEL rules with their estimated cost.

Like the server, it looks at defaults and CEL rules only once the rest of the schema is right.",
    fix: "Change what the message names. `kubectl create --dry-run=server -f FILE` gives the server's own words.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("type: object\nproperties:\n  hosts: {type: array}")],
        good: &[Sample::Schema(
            "type: object\nproperties:\n  hosts: {type: array, items: {type: string}}",
        )],
    },
};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let examine = |copy: &CrdCopy| {
        let (hidden, certain): (Vec<_>, Vec<_>) = (context.server.problems(&copy.crd).into_iter())
            .partition(|problem| {
                !copy.is_literal && hides_problem(copy.document.root(), &problem.path)
            });
        for Problem { path, message, .. } in hidden {
            context.unknown(
                copy.document.place(&path),
                format!("a placeholder hides whether {message}"),
            );
        }
        certain.into_iter().map(|problem| finding(copy, problem)).collect::<Vec<_>>()
    };
    context.head.crds.par_iter().with_max_len(1).flat_map_iter(examine).collect()
}

fn finding(copy: &CrdCopy, Problem { path, message, help }: Problem) -> Finding {
    let crd = &copy.crd;
    let name = if crd.name.is_empty() { "the CRD" } else { &crd.name };
    let finding = Finding::new(
        Severity::Error,
        copy.document.place(&path),
        format!("{name} is refused: {message}"),
    );
    let mut finding = Finding { help, ..finding }.cause(message);
    if let Some((version, place)) = described_field(crd, &path) {
        finding = finding.version(&version.name).path(place);
    }
    if !copy.document.written().locate(&path).exact {
        for patch in &copy.patches {
            finding = finding.related(patch.clone(), "patched here");
        }
    }
    if copy.is_literal && copy.document.place(&path).text().contains("{{") {
        finding = finding.note("Helm sends a file under crds/ as it is, and renders nothing in it");
    }
    finding.about(copy).resting_on_key(copy, &path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Check, widget_crd};

    #[test]
    fn a_rule_that_does_not_compile_is_an_error_at_the_rule() {
        let schema = "
type: object
properties:
  spec:
    type: object
    properties: {replicas: {type: integer}}
    x-kubernetes-validations:
    - rule: self.replica > 0";
        let found = Check::new().file("crd.yaml", widget_crd(schema)).findings(RULE.name).remove(0);
        assert_eq!(
            (found.severity, found.place.to_string()),
            (Severity::Error, "crd.yaml:20:15".into())
        );
        assert!(found.message.contains("no field `replica`"), "{}", found.message);
        assert_eq!(found.path.unwrap().to_string(), "spec");
        assert_eq!(found.help.unwrap(), "did you mean `replicas`?");
    }

    #[test]
    fn a_placeholder_hides_only_what_depends_on_it() {
        let crd = widget_crd("type: object").replace("group: example.com", "group: ${GROUP}");
        let lines = |crd: &str| Check::new().file("crd.yaml", crd).lines(RULE.name);
        assert_eq!(lines(&crd), [] as [&str; 0]);
        let lines = lines(&crd.replace("Namespaced", "Global"));
        assert!(matches!(&lines[..], [only] if only.contains("scope")), "{lines:?}");
    }
}
