//! What the rules that compare two CRDs share: real objects as evidence, and how evidence is shown.

use std::collections::{HashMap, HashSet};

use crdlint_manifest::Path;
use crdlint_schema::{Crd, Evidence, Loss, Sighting};
use serde_json::Value;

use super::Context;
use crate::facts::{CrdCopy, Object};
use crate::finding::{Finding, Severity};
use crate::source::Place;

/// How many other objects a finding names.
const NAMED_OBJECTS: usize = 5;

/// The objects of the inputs and then of the base, by group and kind.
pub(super) struct ObjectIndex<'a>(HashMap<(&'a str, &'a str), Vec<&'a Object>>);

/// The distinct objects of one CRD. A [`Sighting`] indexes both lists.
pub(super) struct Objects<'a> {
    facts: Vec<&'a Object>,
    pub values: Vec<Value>,
}

impl<'a> ObjectIndex<'a> {
    pub fn with_base(context: &Context<'a>) -> Self {
        Self::of([context.head].into_iter().chain(context.base).flat_map(|facts| &facts.objects))
    }

    pub fn of(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        for object in objects {
            index
                .entry((object.document.group(), object.document.kind()))
                .or_default()
                .push(object);
        }
        Self(index)
    }

    pub fn objects(&self, crd: &Crd, wanted: impl Fn(&Object) -> bool) -> Objects<'a> {
        let index: &HashMap<(&str, &str), Vec<&'a Object>> = &self.0;
        let all = index.get(&(crd.group.as_str(), crd.names.kind.as_str())).into_iter().flatten();
        let mut seen = HashSet::new();
        let (facts, values) = all
            .filter(|object| wanted(object))
            .map(|object| (*object, object.document.root().to_json()))
            .filter(|(_, value)| seen.insert(value.to_string()))
            .unzip();
        Objects { facts, values }
    }
}

impl Objects<'_> {
    /// Points at the first object that is hit, with `label`, and names the others.
    pub fn show(&self, finding: Finding, sightings: &[Sighting], label: &str) -> Finding {
        let mut hit =
            sightings.iter().filter_map(|seen| Some((*self.facts.get(seen.index)?, seen)));
        let Some((first, seen)) = hit.next() else { return finding };
        let finding = finding.related(first.document.key_place(&seen.path), label);
        let mut names: Vec<String> =
            hit.by_ref().take(NAMED_OBJECTS).map(|(it, _)| title(it)).collect();
        match hit.count() {
            0 if names.is_empty() => return finding,
            0 => {}
            more => names.push(format!("and {more} more")),
        }
        finding.note(format!("other objects that this hits: {}", names.join(", ")))
    }
}

fn title(object: &Object) -> String {
    match object.document.root().str_at(&["metadata", "namespace"]) {
        Some(namespace) => format!("{namespace}/{}", object.name()),
        None => object.name().to_owned(),
    }
}

/// Attaches the witness. Without a checked one an error is a warning, and says why.
pub(super) fn with_evidence(finding: Finding, evidence: Evidence) -> Finding {
    let finding = match evidence.object() {
        Some(object) => finding.witness(object.clone()),
        None => finding,
    };
    let doubt = match evidence {
        Evidence::Witness(_) => return finding,
        Evidence::Unchecked(_, reason) => format!("the object that shows it could not be fully checked: {reason}"),
        Evidence::OnStatusWrite(_) => {
            "only writes to the status subresource are affected, such as those of an older controller".to_owned()
        }
        Evidence::OnUpdate => "the rule reads `oldSelf`, so it can refuse updates and never a create".to_owned(),
        Evidence::StoredOnly => "the version is not served, but objects stored in it are pruned when read".to_owned(),
        Evidence::NotFound => "no object was found that shows it, and it was not shown to be safe".to_owned(),
        Evidence::OutOfBudget => "the search for an object that shows it ran out of budget".to_owned(),
    };
    Finding { severity: finding.severity.min(Severity::Warning), ..finding }.note(doubt)
}

/// A place in an object, for a sentence.
pub(super) fn named(path: &Path) -> String {
    if path.is_root() { "the object".to_owned() } else { path.to_string() }
}

/// Where a version's schema for a place in an object is written, or else its nearest ancestor's.
pub(super) fn schema_path(copy: &CrdCopy, version: &str, path: &Path) -> Path {
    let Some(version) = copy.crd.version(version) else { return Path::from(["spec"]) };
    version.locate_nearest(path).map_or_else(|| version.path.clone(), |(_, at)| at)
}

/// Where a version declares a place in an object, if it does.
pub(super) fn declaration(copy: &CrdCopy, version: &str, path: &Path) -> Option<Place> {
    let (_, at) = copy.crd.version(version)?.locate(path)?;
    Some(copy.document.key_place(&at))
}

/// The line of `copy` that is to blame for a loss, and what is wrong there.
pub(super) fn blame(copy: &CrdCopy, loss: &Loss) -> (Place, String) {
    use crdlint_schema::LossKind::*;
    let at = schema_path(copy, &loss.pruned_by, &loss.path);
    let version = &loss.pruned_by;
    let is_declared = declaration(copy, version, &loss.path).is_some();
    let (keyword, label) = match loss.kind {
        _ if !is_declared => {
            let key =
                loss.path.last_key().map_or_else(|| "it".to_owned(), |key| format!("`{key}`"));
            ("properties", format!("does not declare {key}"))
        }
        Emptied | DeclaredEmpty => {
            ("type", format!("declares no properties, so {version} stores {{}}"))
        }
        Flattened => {
            ("additionalProperties", "keeps the keys, but empties every object below".to_owned())
        }
        Null => ("type", "is not nullable".to_owned()),
        BelowMarker => {
            ("properties", "starts pruning again, as the marker above stops here".to_owned())
        }
        _ => ("properties", "only these are kept".to_owned()),
    };
    (copy.document.place(&at.child(keyword)), label)
}
