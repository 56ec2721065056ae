//! `missing-crd`: an object's group has CRDs among the inputs, and its kind has none.

use std::collections::{BTreeSet, HashMap};

use crdlint_manifest::Path;

use crate::crd::Context;
use crate::crd::analysis::spelling::letters;
use crate::crd::checks::Check;
use crate::crd::facts::Object;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

const SCHEMA: Sample = Sample::Schema("type: object\nx-kubernetes-preserve-unknown-fields: true");

pub(super) const RULE: Rule = Rule {
    name: "missing-crd",
    about: About::Object,
    summary: "An object's group has CRDs among the inputs, and its kind has none.",
    why: "The object was not checked, and the server refuses it unless something else defines its kind. It is a
warning if the kind is a slip away from a known one, and otherwise a note.",
    fix: "Correct the kind. If its CRD is installed from elsewhere, name a copy with `--crds`.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widgit\nmetadata: {name: w}")],
        good: &[SCHEMA, Sample::File("widget.yaml", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Inputs(check)];

fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut kinds =
        HashMap::from([("apiextensions.k8s.io", BTreeSet::from(["CustomResourceDefinition"]))]);
    for copy in context.head.crds.iter().chain(context.extra_crds) {
        kinds.entry(&copy.crd.group).or_default().insert(&copy.crd.names.kind);
    }
    let unmatched = context.head.objects.iter().filter(|object| {
        context.copies_for(object).is_empty() && !object.unknowns.at(&["kind"].into()).is_value()
    });
    unmatched.filter_map(|object| finding(object, kinds.get(object.document.group())?)).collect()
}

fn finding(object: &Object, known: &BTreeSet<&str>) -> Option<Finding> {
    let (document, path) = (&object.document, Path::from(["kind"]));
    let (group, kind) = (document.group(), letters(document.kind()));
    // Real siblings, such as TCPRoute and TLSRoute, are often two letters apart.
    let most_slips = if kind.len() < 12 { 1 } else { 2 };
    let candidates =
        known.iter().filter(|it| it.len().abs_diff(kind.len()) <= most_slips && it.len() < 64);
    let nearest = candidates.map(|it| (strsim::osa_distance(&kind, &letters(it)), it)).min();
    let (severity, help) = match nearest {
        // `invalid-object` has it.
        Some((0, _)) if group != "apiextensions.k8s.io" => return None,
        Some((slips, meant)) if slips <= most_slips => {
            (Severity::Warning, format!("did you mean `{meant}`?"))
        }
        _ => (
            Severity::Note,
            "if its CRD is installed from elsewhere, name a copy with --crds".into(),
        ),
    };
    let message = format!(
        "{} {} was not checked: no CRD of {group} has that kind",
        document.kind(),
        object.name()
    );
    let finding = Finding::new(severity, document.place(&path), message).resource(object.name());
    Some(finding.path(path).theme(format!("{group} {}", document.kind())).help(help))
}
