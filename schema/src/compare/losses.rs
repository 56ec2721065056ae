//! Data that the base kept and the head drops.

use std::collections::{BTreeMap, HashSet};

use crdlint_manifest::{Path, Segment};
use serde_json::{Value, json};

use super::objects::{Affected, generalise};
use super::pruning::{Dropped, Stage, dropped};
use super::{Comparison, Evidence, Hit};
use crate::json::value_at;
use crate::witness::{Search, Side, sample, sample_with};
use crate::{Crd, Programs, PrunedBy, Version};

/// A place whose data the base kept and the head drops.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loss {
    /// The version that objects are written in.
    pub version: String,
    /// The version whose schema drops the data: the same one, or the storage version.
    pub pruned_by: String,
    /// The top-most place lost.
    pub path: Path,
    /// How it is lost.
    pub kind: LossKind,
    /// The caller's objects that lose something here.
    pub hits: Vec<Hit>,
    /// A key at or below `path` that is dropped.
    probe: Path,
}

/// How data is lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LossKind {
    /// A declared property is no longer declared.
    Property,
    /// A map now keeps only declared keys.
    Map,
    /// An object that held data now keeps nothing.
    Emptied,
    /// `additionalProperties: true` keeps the keys here and empties the objects below them.
    Flattened,
    /// `status` is undeclared, and the subresource is on.
    Status,
    /// One of the caller's objects has a key that neither side declares.
    Undeclared,
    /// An open object now keeps only its declared keys.
    Closed,
    /// An object is now an embedded resource, so its `metadata` keeps only what ObjectMeta has.
    Metadata,
    /// The parent's preserve marker does not reach this object, which starts pruning.
    BelowMarker,
    /// An object that the base's list of properties left out is now declared, and keeps nothing.
    DeclaredEmpty,
    /// This many objects, which already listed their properties, now drop the unlisted.
    Unlisted(usize),
    /// A null is now dropped, or replaced by the default.
    Null,
    /// The status subresource is now on, so a create or an update ignores `status`.
    StatusIgnored,
}

impl Loss {
    /// Whether the base's schema says that the lost data belongs there, or an object has it.
    pub fn is_meant_to_be_kept(&self) -> bool {
        use LossKind::{Emptied, Flattened, Map, Property, Status, Undeclared};
        matches!(self.kind, Property | Map | Emptied | Flattened | Status | Undeclared)
    }

    pub(super) fn new(written: &Version, pruner: &Version, dropped: Dropped) -> Self {
        let Dropped { path, kind, probe } = dropped;
        let (version, pruned_by) = (written.name.clone(), pruner.name.clone());
        Self { version, pruned_by, path, kind, hits: Vec::new(), probe }
    }
}

impl Comparison<'_> {
    /// Everything that is lost, in each version. `objects` are real ones of this kind, in any
    /// version.
    pub fn losses(&self, objects: &[Value]) -> Vec<Loss> {
        let mut all = Vec::new();
        for (old, new) in self.served() {
            let mut losses = losses_in(&old, &new);
            if !losses.is_empty() {
                file_hits(&self.affected(&old, objects), &new, &mut losses);
            }
            all.append(&mut losses);
        }
        self.add_unserved_losses(&mut all);
        all
    }

    /// Reading prunes too, by the version that an object was stored in.
    fn add_unserved_losses(&self, losses: &mut Vec<Loss>) {
        let mut known: HashSet<Path> = losses.iter().map(|loss| loss.path.clone()).collect();
        for (old, new) in self.shared() {
            if (old.served && new.served) || !self.base.stores(old) {
                continue;
            }
            let mut found = dropped(Side::new(self.base, old).root(), new, Stage::Request);
            found.retain(|dropped| !known.contains(&dropped.path));
            known.extend(found.iter().map(|dropped| dropped.path.clone()));
            losses.extend(found.into_iter().map(|dropped| Loss::new(new, new, dropped)));
        }
    }

    /// An object that shows one of [`Self::losses`]: a real one if the head accepts it, or else a
    /// made one.
    pub fn prove(&self, loss: &Loss) -> Evidence {
        let real = || loss.hits.iter().map(|hit| &*hit.evidence);
        let is_pruned = |evidence: &&Evidence| match evidence {
            Evidence::Witness(object) => {
                self.searcher.server.admit(self.head, object).violations.is_empty()
            }
            _ => false,
        };
        let small = loss.hits.iter().filter(|hit| !hit.is_crowded);
        if let Some(evidence) = small.map(|hit| &*hit.evidence).find(is_pruned) {
            return evidence.clone();
        }
        match self.make_witness(loss) {
            made @ Evidence::Witness(_) => made,
            failed => real().find(is_pruned).or(real().next()).cloned().unwrap_or(failed),
        }
    }

    fn make_witness(&self, loss: &Loss) -> Evidence {
        let Some((old, new)) = self.sides(&loss.version) else { return Evidence::StoredOnly };
        if !new.version.status_subresource || !Path::from(["status"]).covers(&loss.probe) {
            return self.search_loss(&old, &new, &loss.probe);
        }
        let Some((old, new)) = self.status_sides(&loss.version) else { return Evidence::NotFound };
        match self.search_loss(&old, &new, &loss.probe) {
            // A create reports what its own version prunes, and discards the rest of `status`
            // unseen.
            Evidence::Witness(object)
                if self.searcher.server.admit(self.head, &object).pruned.is_empty() =>
            {
                Evidence::OnStatusWrite(object)
            }
            evidence => evidence,
        }
    }

    fn search_loss(&self, old: &Side, new: &Side, probe: &Path) -> Evidence {
        let searcher = &self.searcher;
        searcher.restart();
        // Down to the key that is dropped both sides must be satisfied, and from there only the
        // base.
        let roots = [old.root().and(&new.request_root()), old.root()];
        let Some(slot) = roots.iter().find_map(|root| root.follow(probe)) else {
            return Evidence::NotFound;
        };
        if searcher.ran_out() {
            return Evidence::OutOfBudget;
        }
        let leaf = match probe.last_key() {
            Some("labels") if slot.is_undescribed() => json!({"app": "example"}),
            Some("spec" | "status") if slot.is_undescribed() => json!({"key": "example"}),
            _ => sample(&slot, searcher),
        };
        let seed = sample_with(&roots, probe.segments(), leaf, searcher);
        let shows = |object: &Value| value_at(object, probe).is_some();
        let found =
            Search { sides: &[old, new], roots: &roots, shows: &shows, searcher }.complete(seed);
        Evidence::of(
            found.filter(|found| {
                !new.admit(&found.object, &mut Programs::default(), searcher).pruned.is_empty()
            }),
            searcher,
        )
    }
}

impl Crd {
    /// A copy that has only `version`, and stores it. It is the base for what the real storage
    /// version loses of this one's objects.
    #[must_use]
    pub fn with_only(&self, version: &str) -> Self {
        let named = self.versions.iter().filter(|each| each.name == version);
        let versions = named.map(|each| Version { storage: true, ..each.clone() }).collect();
        Self { versions, stored_versions: Vec::new(), ..self.clone() }
    }
}

fn losses_in(old: &Side, new: &Side) -> Vec<Loss> {
    let written = new.version;
    let by_request = dropped(old.root(), written, Stage::Request)
        .into_iter()
        .map(|dropped| Loss::new(written, written, dropped));
    let by_storage = new.storage().into_iter().flat_map(|storage| {
        let found = dropped(old.root(), storage, Stage::Storage).into_iter();
        found
            .filter(|dropped| written.keeps(&dropped.probe))
            .map(move |dropped| Loss::new(written, storage, dropped))
    });
    let (unlisted, mut losses): (Vec<Loss>, Vec<Loss>) =
        by_request.chain(by_storage).partition(|loss| matches!(loss.kind, LossKind::Unlisted(_)));
    if let Some(first) = unlisted.iter().find(|loss| !loss.path.is_root()).or(unlisted.first()) {
        losses.push(Loss { kind: LossKind::Unlisted(unlisted.len()), ..first.clone() });
    }
    let status = Path::from(["status"]);
    let is_newly_ignored = written.status_subresource && !old.version.status_subresource;
    if is_newly_ignored && old.version.keeps(&status) && written.keeps(&status) {
        let dropped =
            Dropped { path: status.clone(), kind: LossKind::StatusIgnored, probe: status };
        losses.push(Loss::new(written, written, dropped));
    }
    losses
}

/// Files each key that a real object loses under the loss that explains it, or under a new one.
fn file_hits(affected: &[Affected], new: &Side, losses: &mut Vec<Loss>) {
    let explaining = losses.iter().enumerate().filter(|(_, loss)| {
        !affected.is_empty() && (loss.is_meant_to_be_kept() || loss.kind == LossKind::DeclaredEmpty)
    });
    let mut by_path: BTreeMap<_, _> =
        explaining.map(|(at, loss)| (loss.path.clone(), at)).collect();
    for real in affected {
        for pruned in &real.in_head.pruned {
            let at = deepest_cover(&by_path, &pruned.path).unwrap_or_else(|| {
                let pruner =
                    new.storage().filter(|_| pruned.by == PrunedBy::Storage).unwrap_or(new.version);
                let path = generalise(pruner.pruning(), &pruned.path);
                by_path.insert(path.clone(), losses.len());
                let dropped = Dropped { probe: path.clone(), path, kind: LossKind::Undeclared };
                losses.push(Loss::new(new.version, pruner, dropped));
                losses.len() - 1
            });
            let loss = &mut losses[at];
            if loss.hits.last().is_none_or(|last| last.index != real.index) {
                loss.hits.push(real.hit(pruned.path.clone()));
            }
            if loss.kind == LossKind::DeclaredEmpty {
                loss.kind = LossKind::Emptied;
            }
        }
    }
}

/// The value of the longest key that [covers](Path::covers) `path`.
fn deepest_cover(by_path: &BTreeMap<Path, usize>, path: &Path) -> Option<usize> {
    let leads_on = |way: &Path| {
        let next = by_path.range(way..).next();
        next.is_some_and(|(next, _)| next.segments().starts_with(way.segments()))
    };
    let (mut ways, mut found) = (vec![Path::root()], by_path.get(&Path::root()));
    for step in path.segments() {
        let any =
            if matches!(step, Segment::Key(_)) { Segment::AnyValue } else { Segment::AnyItem };
        let below = ways.iter().flat_map(|way| [way.child(step.clone()), way.child(any.clone())]);
        ways = below.filter(leads_on).collect();
        found = ways.iter().filter_map(|way| by_path.get(way)).max().or(found);
    }
    found.copied()
}
