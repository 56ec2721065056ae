//! What one CRD keeps and the next drops, in each version that an object passes through. Pure.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use crdlint_manifest::Path;
use crdlint_schema::{Crd, Loss, LossKind, Version};
use credhook_policy::{CrdLoss, PROFILE_CRD, PluginPart};
use serde_json::Value;

/// Keeps a refusal readable.
const MOST_PLACES: usize = 5;

pub(super) struct Change {
    old: Crd,
    new: Crd,
    losses: Vec<Loss>,
}

/// A version of the live CRD in which to list its objects.
pub(super) struct Listing<'a> {
    pub(super) version: &'a Version,
    passages: Vec<Passage<'a>>,
    /// A version whose losses no served one shows, so that any object may have a value there.
    unseen: Option<&'a Version>,
}

/// A version of the old CRD, and one of the new that prunes its objects from then on.
type Passage<'a> = (&'a Version, &'a Version);

impl Change {
    pub(super) fn new(old: Crd, new: Crd) -> Self {
        let losses = passages(&old, &new).flat_map(|(from, to)| old.pruned_by(from, to));
        let losses = losses.filter(|loss| loss.kind != LossKind::Null).collect();
        Self { old, new, losses }
    }

    pub(super) fn name(&self) -> &str {
        &self.new.name
    }

    /// `None` if it depends on the stored objects.
    pub(super) fn loss_by_schemas(&self) -> Option<CrdLoss> {
        if self.losses.is_empty() {
            return Some(CrdLoss::Nothing);
        }
        let places = (self.name() == PROFILE_CRD).then(|| self.lost_plugins())?;
        (!places.is_empty()).then_some(CrdLoss::Plugins { places })
    }

    pub(super) fn places(&self) -> String {
        joined(self.losses.iter().map(describe))
    }

    pub(super) fn unlisted(&self, cause: String) -> CrdLoss {
        CrdLoss::Unlisted { places: self.places(), cause }
    }

    /// As few as show all that may be lost.
    pub(super) fn listings(&self) -> Result<Vec<Listing<'_>>> {
        let mut listings = BTreeMap::new();
        for (from, to) in passages(&self.old, &self.new) {
            let is_here = |loss: &&Loss| loss.version == from.name && loss.pruned_by == to.name;
            let losses: Vec<_> = self.losses.iter().filter(is_here).collect();
            // No object passes through it, and only the webhook knows what one would hold there.
            let is_idle = !from.served && !to.served && !to.storage && !self.old.stores(from);
            if losses.is_empty() || (is_idle && self.old.converts_by_webhook()) {
                continue;
            }
            let served = || self.old.versions.iter().filter(|version| version.served);
            let showing = served().filter(|version| self.shows(version, from, &losses));
            let showing = showing.max_by_key(|version| version.storage);
            let version = showing.or_else(|| served().next()).context("no version is served")?;
            let empty = Listing { version, passages: Vec::new(), unseen: None };
            let listing = listings.entry(&version.name).or_insert(empty);
            match showing {
                Some(_) => listing.passages.push((from, to)),
                None => listing.unseen = Some(from),
            }
        }
        Ok(listings.into_values().collect())
    }

    /// What a listed object would lose, if anything.
    pub(super) fn loss_of(&self, listing: &Listing<'_>, mut object: Value) -> Option<CrdLoss> {
        let metadata = object.get_mut("metadata").map(Value::take).unwrap_or_default();
        let pruned = |(from, to): &Passage<'_>| {
            let mut kept = object.clone();
            from.prune(&mut kept);
            to.prune(&mut kept).into_iter().next()
        };
        let Some(path) = listing.passages.iter().find_map(pruned) else {
            return Some(self.unlisted(format!("{} is not served", listing.unseen?.name)));
        };
        let names = ["namespace", "name"].into_iter().filter_map(|key| metadata[key].as_str());
        let at_fault = self.losses.iter().filter(|loss| loss.path.covers(&path));
        Some(CrdLoss::Stored {
            places: joined(at_fault.map(describe)),
            object: format!("the {} {}", self.old.names.kind, names.collect::<Vec<_>>().join("/")),
            path: format!("{:.200}", path.to_string()),
        })
    }

    /// Whether objects that are listed in one version show what they have at these places of another.
    fn shows(&self, listed: &Version, other: &Version, places: &[&Loss]) -> bool {
        let hides = |hidden: &Loss| {
            let meets = |path: &Path| path.covers(&hidden.path) || hidden.path.covers(path);
            places.iter().any(|place| meets(&place.path))
        };
        listed.name == other.name
            || !(self.old.converts_by_webhook()
                || self.old.pruned_by(other, listed).iter().any(hides))
    }

    fn lost_plugins(&self) -> String {
        let parts = passages(&self.old, &self.new).filter_map(|(from, to)| {
            let storage = self.old.storage_version().filter(|_| !self.old.stores(from));
            let was_kept = |path: &Path| storage.into_iter().chain([from]).all(|v| v.keeps(path));
            let is_lost = |path: &Path| was_kept(path) && !to.keeps(path);
            let part = PluginPart::all().find(|part| part.paths().iter().any(is_lost))?;
            let what = if matches!(part, PluginPart::Spec(_)) { "what is under " } else { "" };
            Some(sentence(&to.name, what, &part.place(), part.fix()))
        });
        // A type for a key that had none, or the end of keys that no schema lists, takes nothing
        // from a plugin that the controller could read.
        let is_declared = |loss: &&Loss| {
            let from = self.old.version(&loss.version);
            PluginPart::List.place().covers(&loss.path)
                && !matches!(loss.kind, LossKind::Unlisted(_))
                && from.is_some_and(|from| from.locate(&loss.path).is_some())
        };
        let declared = || joined(self.losses.iter().filter(is_declared).map(describe));
        Some(joined(parts)).filter(|places| !places.is_empty()).unwrap_or_else(declared)
    }
}

/// Each version with its namesake, served or not. Unless a webhook converts them, stored objects
/// also pass as they are into each version that they did not have to pass through before.
fn passages<'a>(old: &'a Crd, new: &'a Crd) -> impl Iterator<Item = Passage<'a>> {
    let namesakes = new.versions.iter().filter_map(|to| Some((old.version(&to.name)?, to)));
    // The profile controller reads `spec.plugins` in any case.
    let is_converted = new.converts_by_webhook() && new.name != PROFILE_CRD;
    let stored = old.versions.iter().filter(move |from| old.stores(from) && !is_converted);
    let others = stored.flat_map(move |from| {
        let is_withdrawn = from.served && !new.version(&from.name).is_some_and(|same| same.served);
        let is_rerouted = (from.storage && is_withdrawn)
            || (old.converts_by_webhook() && !new.converts_by_webhook());
        let is_new_to_it = move |to: &&Version| {
            let is_used = to.served || to.storage;
            let gains = |was: &Version| (to.served && !was.served) || (to.storage && !was.storage);
            to.name != from.name
                && old.version(&to.name).is_none_or(|was| gains(was) || (is_used && is_rerouted))
        };
        new.versions.iter().filter(is_new_to_it).map(move |to| (from, to))
    });
    namesakes.chain(others)
}

fn describe(loss: &Loss) -> String {
    let (what, fix) = match loss.kind {
        LossKind::Property | LossKind::Status => ("", "declare it again"),
        LossKind::Map => ("the entries of ", "give it `additionalProperties` again"),
        _ => ("what is under ", "give it `x-kubernetes-preserve-unknown-fields: true`"),
    };
    sentence(&loss.pruned_by, what, &loss.path, fix)
}

fn sentence(version: &str, what: &str, path: &Path, fix: &str) -> String {
    let path = if path.is_root() { "the object".into() } else { path.to_string() };
    format!("{version} drops {what}{path} ({fix} in {version})")
}

fn joined(sentences: impl Iterator<Item = String>) -> String {
    let distinct: BTreeSet<_> = sentences.collect();
    let more = distinct.len().checked_sub(MOST_PLACES).filter(|more| *more > 0);
    let shown = distinct.into_iter().take(MOST_PLACES);
    shown.chain(more.map(|more| format!("and {more} more"))).collect::<Vec<_>>().join("; ")
}
