//! `name-conflict`: two CRDs of a group claim one name.

use std::collections::{HashMap, HashSet};

use crdlint_manifest::Path;

use crate::crd::Context;
use crate::crd::checks::{Check, InCopy};
use crate::crd::facts::CrdCopy;
use crate::model::placeholder::is_placeholder;
use crate::model::{About, Basis, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "name-conflict",
    about: About::Crd,
    summary: "Two CRDs of a group share a kind, a plural, a singular or a short name.",
    why: "The server creates both, and never serves the second: its `NamesAccepted` condition is false. Which one is
second depends on the order of the install. This is an error.",
    fix: "Rename it in the CRD that came last. To hand a name over, first release the CRD that gives it up.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("type: object"), Sample::File("gadgets.yaml", "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets, shortNames: [widget]}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
")],
        good: &[Sample::Schema("type: object")],
    },
};

pub(super) const CHECKS: &[Check] = &[Check::Copies(check)];

fn check<'a>(context: &Context<'a>) -> Vec<InCopy<'a>> {
    let claims_of = |copy| claims(copy).into_iter().map(move |(name, at)| (name, copy, at));
    let old: HashSet<_> = context
        .base_crds()
        .iter()
        .flat_map(claims_of)
        .map(|(name, copy, _)| (name, &copy.crd.name))
        .collect();
    let mut own: Vec<_> = context.head.crds.iter().flat_map(claims_of).collect();
    // The blame goes to the CRD that did not have the name before.
    own.sort_by_cached_key(|(name, copy, _)| !old.contains(&(name.clone(), &copy.crd.name)));
    let mut holders: HashMap<_, _> = context
        .extra_crds
        .iter()
        .flat_map(claims_of)
        .map(|(name, copy, at)| (name, (copy, at)))
        .collect();
    let conflicts = own.into_iter().filter_map(|(name, copy, at)| {
        let (holder, held_at) = holders.entry(name.clone()).or_insert((copy, at.clone()));
        Some((copy, finding(&name, [(copy, &at), (holder, held_at)])?))
    });
    conflicts.collect()
}

/// Kinds are one namespace of a group, and the names in URLs another.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Name {
    group: String,
    is_kind: bool,
    text: String,
}

fn claims(copy: &CrdCopy) -> Vec<(Name, Path)> {
    let (names, at) = (&copy.crd.names, Path::from(["spec", "names"]));
    let or = |given: &String, default| if given.is_empty() { default } else { given.clone() };
    let singles = [
        (true, names.kind.clone(), "kind"),
        (true, or(&names.list_kind, format!("{}List", names.kind)), "listKind"),
        (false, names.plural.clone(), "plural"),
        (false, or(&names.singular, names.kind.to_lowercase()), "singular"),
    ];
    let short = names
        .short_names
        .iter()
        .enumerate()
        .map(|(index, name)| (false, name.clone(), at.child("shortNames").child(index)));
    let all =
        singles.into_iter().map(|(is_kind, text, key)| (is_kind, text, at.child(key))).chain(short);
    let is_known = |text: &str| !text.is_empty() && !is_placeholder(text);
    all.filter(|(_, text, _)| {
        [text, &names.kind, &copy.crd.group, &copy.crd.name].iter().all(|name| is_known(name))
    })
    .map(|(is_kind, text, at)| (Name { group: copy.crd.group.clone(), is_kind, text }, at))
    .collect()
}

fn finding(
    name: &Name,
    [(copy, at), (holder, held_at)]: [(&CrdCopy, &Path); 2],
) -> Option<Finding> {
    let (own, other) = (&copy.crd.name, &holder.crd.name);
    let message = format!("{own} claims the name `{}`, which {other} has too", name.text);
    let finding = Finding::new(Severity::Error, copy.document.place(at), message)
        .cause(other)
        .related(holder.document.place(held_at), "claimed here too")
        .note("the one that is installed second is created and never served")
        .help("choose another name; to hand one over, first release the CRD that gives it up");
    let basis = Basis::Keys { own: at.clone(), other: held_at.clone() };
    (own != other).then(|| finding.basis(basis).also_resting_on(holder))
}
