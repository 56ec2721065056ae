//! `duplicate-key`: a CRD or a checked object has a key twice.

use std::collections::HashSet;

use crdlint_manifest::{Node, Path, Segment};

use crate::crd::Context;
use crate::crd::checks::Check;
use crate::crd::facts::Duplicate;
use crate::input::xrd::is_xrd;
use crate::model::{About, Document, Example, Finding, Place, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "duplicate-key",
    about: About::File,
    summary: "A CRD or a checked object has a key twice.",
    why: "kubectl keeps the last and says nothing, so this is a warning. A merge can leave one behind. So can a
forgotten `---`: the next object's keys then take the place of the first's, and the first is never installed.",
    fix: "Remove one of the two, or put a line `---` between the objects.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::Schema("type: object\nproperties:\n  size: {type: integer}\n  size: {type: string}")],
        good: &[Sample::Schema("type: object\nproperties:\n  size: {type: integer}")],
    },
};

/// How many of one document's are reported.
const MOST_REPORTED: usize = 100;

pub(super) const CHECKS: &[Check] = &[Check::Inputs(check)];

fn check(context: &Context<'_>) -> Vec<Finding> {
    let crds = context.head.crds.iter().chain(context.extra_crds);
    let kinds: HashSet<_> =
        crds.map(|copy| &*copy.crd.names.kind).chain(["CustomResourceDefinition"]).collect();
    let checked =
        context.head.objects.iter().filter(|object| !context.copies_for(object).is_empty());
    let checked: HashSet<_> = checked.map(|object| object.document.id()).collect();
    let mut findings = Vec::new();
    for all in context.head.duplicates.chunk_by(|a, b| a.document.id() == b.document.id()) {
        let document = &all[0].document;
        let is_checked =
            document.is_crd() || is_xrd(document.root()) || checked.contains(&document.id());
        let at_top = |key| {
            let named = all.iter().filter(move |entry| entry.key.written().as_str() == Some(key));
            named.filter(|entry| path_of(entry).parent().is_root())
        };
        let lost_kinds =
            || at_top("kind").filter_map(|entry| Some((entry, entry.value.root().as_str()?)));
        let swallowed = lost_kinds().find(|(_, kind)| is_checked || kinds.contains(kind));
        match swallowed.filter(|_| at_top("metadata").next().is_some()) {
            Some((duplicate, kind)) => findings.push(forgotten_separator(duplicate, kind)),
            None if is_checked => findings.extend(all.iter().take(MOST_REPORTED).map(repeated)),
            None => {}
        }
    }
    findings
}

fn repeated(duplicate: &Duplicate) -> Finding {
    let (document, path) = (&duplicate.document, path_of(duplicate));
    let subject = format!("{} {}", document.kind(), document.name().unwrap_or_default());
    let message = format!("{} has `{}` twice", subject.trim(), path.last_key().unwrap_or_default());
    let winner = document.part(document.written()).key_place(&path);
    let mut finding = Finding::new(Severity::Warning, place_of(&duplicate.key), message);
    finding.resource = document.name().map(str::to_owned);
    finding
        .label("this one is dropped")
        .related(winner, "only this one counts")
        .path(path)
        .help("remove one of them")
}

fn forgotten_separator(duplicate: &Duplicate, kind: &str) -> Finding {
    let document = &duplicate.document;
    let message = format!("a {kind} is overwritten by the {} that follows it", document.kind());
    let first_key = document.written().pairs().map(|(key, _)| key).find(|key| {
        key.as_str().is_some_and(|key| ["apiVersion", "kind", "metadata"].contains(&key))
    });
    Finding::new(Severity::Warning, place_of(&duplicate.value), message)
        .label("this is never installed")
        .related(
            document.place_of(first_key.unwrap_or(document.written())),
            "no `---` comes before this",
        )
        .help("put a line `---` between the two")
}

fn place_of(part: &Document) -> Place {
    part.place_of(part.written())
}

/// The key's place in the document, as far as the entries around it are still there.
fn path_of(Duplicate { document, key, .. }: &Duplicate) -> Path {
    let holds_it = |node: &Node<'_>| node.span().contains(&key.written().span().start);
    let (mut path, mut node) = (Path::root(), document.written());
    loop {
        let entries = node.entries().map(|(name, value)| (name.into(), value));
        let items = node.items().enumerate().map(|(index, item)| (index.into(), item));
        let Some((segment, child)): Option<(Segment, _)> =
            entries.chain(items).find(|(_, child)| holds_it(child))
        else {
            return path.child(key.written().as_str().unwrap_or_default());
        };
        path.push(segment);
        node = child;
    }
}
