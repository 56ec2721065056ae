//! `missing-crd`: no CRD defines an object's kind.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crdlint_manifest::Path;
use crdlint_schema::Version;
use indexmap::IndexMap;

use crate::crd::Context;
use crate::crd::analysis::spelling::{built_in_near, is_slip, letters};
use crate::crd::analysis::upgrade::lost_crd;
use crate::crd::checks::Check;
use crate::crd::facts::{CrdCopy, Object};
use crate::input::xrd::is_xrd;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};
use crate::terminal::plural;

const SCHEMA: Sample = Sample::Schema("type: object\nx-kubernetes-preserve-unknown-fields: true");

pub(super) const RULE: Rule = Rule {
    name: "missing-crd",
    about: About::Object,
    summary: "No CRD defines an object's kind.",
    why: "The object was not checked, and the server refuses it unless something else defines its kind. Each such kind is
one note, with a count. It is a warning if the kind is a slip away from one of its group. So it is if the group is a
slip away from one that has this kind: one of Kubernetes' own, or that of a CRD which keeps the object's fields.",
    fix: "Correct the kind or the group. If its CRD is installed from elsewhere, name a copy with `--crds`.",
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
        BTreeMap::from([("apiextensions.k8s.io", BTreeSet::from(["CustomResourceDefinition"]))]);
    let mut by_kind = HashMap::<_, Vec<_>>::new();
    for copy in context.head.crds.iter().chain(context.extra_crds) {
        by_kind.entry(&*copy.crd.names.kind).or_default().push(copy);
        kinds.entry(&copy.crd.group).or_default().insert(&copy.crd.names.kind);
    }
    let mut unmatched = IndexMap::<_, Vec<_>>::new();
    for object in &context.head.objects {
        let document = &object.document;
        if context.copies_for(object).is_empty()
            && !object.unknowns.at(&["kind"].into()).is_value()
            && lost_crd(context, object).is_none()
            && !is_xrd(document.root())
        {
            unmatched.entry((document.group(), document.kind())).or_default().push(object);
        }
    }
    let mut findings = Vec::new();
    for ((group, kind), objects) in unmatched {
        let slip = match kinds.get(group).and_then(|known| similar_kind(kind, known)) {
            // `invalid-object` has it.
            Some((0, _)) if group != "apiextensions.k8s.io" => continue,
            Some((_, meant)) => Some(("kind", meant)),
            None => {
                let mut copies = by_kind.get(kind).into_iter().flatten();
                let meant = copies.find(|copy| objects.iter().any(|object| is_meant(copy, object)));
                let meant =
                    meant.map(|copy| &*copy.crd.group).or_else(|| built_in_near(group, kind));
                meant.map(|meant| ("apiVersion", meant))
            }
        };
        match slip {
            Some((key, meant)) => {
                findings.extend(objects.iter().map(|object| misspelt(object, key, meant)))
            }
            None => findings.push(unchecked(&objects)),
        }
    }
    findings
}

/// The nearest, and how many slips away it is.
fn similar_kind<'k>(kind: &str, known: &BTreeSet<&'k str>) -> Option<(usize, &'k str)> {
    let spelt = letters(kind);
    let near = |&known: &&'k str| {
        // Real siblings, such as IngressRouteTCP and IngressRouteUDP, are often two capitals apart.
        let words = |name: &str| String::from_iter(name.chars().filter(char::is_ascii_lowercase));
        let most_slips = if spelt.len() < 12 || words(kind) == words(known) { 1 } else { 2 };
        let is_close = known.len().abs_diff(spelt.len()) <= most_slips && known.len() < 64;
        let slips = is_close.then(|| strsim::osa_distance(&spelt, &letters(known)))?;
        (slips <= most_slips).then_some((slips, known))
    };
    known.iter().filter_map(near).min()
}

/// Real groups may be a letter apart and share a kind, as ecs.aws.upbound.io and eks.aws.upbound.io
/// do. Then the fields differ.
fn is_meant(copy: &CrdCopy, Object { document, .. }: &Object) -> bool {
    let keeps_all = |version: &Version| version.prune(&mut document.root().to_json()).is_empty();
    is_slip(document.group(), &copy.crd.group) && copy.crd.versions.iter().any(keeps_all)
}

fn misspelt(object: &Object, key: &str, meant: &str) -> Finding {
    let (document, path) = (&object.document, Path::from([key]));
    let (group, kind) = (document.group(), document.kind());
    let message =
        format!("{kind} {} was not checked: no CRD of {group} has that kind", object.name());
    let finding =
        Finding::new(Severity::Warning, document.place(&path), message).resource(object.name());
    finding.path(path).theme(format!("{group} {kind}")).help(format!("did you mean `{meant}`?"))
}

/// For all the `objects` of one kind.
fn unchecked(objects: &[&Object]) -> Finding {
    let (first, path) = (objects[0], Path::from(["kind"]));
    let (group, kind) = (first.document.group(), first.document.kind());
    let count = plural(objects.len(), "object");
    let message = format!("no CRD of {group} has the kind {kind}, so {count} went unchecked");
    Finding::new(Severity::Note, first.document.place(&path), message)
        .resource(first.name())
        .path(path)
        .help("if its CRD is installed from elsewhere, name a copy with --crds")
}
