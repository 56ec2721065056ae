//! What one version keeps and another drops, by the schemas alone.

use super::Loss;
use super::pruning::{Stage, dropped};
use crate::witness::Side;
use crate::{Crd, Version};

impl Crd {
    /// Whether objects may be stored in this version.
    pub fn stores(&self, version: &Version) -> bool {
        version.storage || self.stored_versions.contains(&version.name)
    }

    /// What `new` prunes of an object that this CRD has stored, and gives out as `old`. It is never
    /// validated again, so no rule or bound plays a part.
    pub fn pruned_by(&self, old: &Version, new: &Version) -> Vec<Loss> {
        let side = Side::new(self, old);
        // An object that is still stored in this version has yet to meet the storage version.
        let root = if self.stores(old) { side.request_root() } else { side.root() };
        let found = dropped(root, new, Stage::Storage);
        found.into_iter().map(|dropped| Loss::new(old, new, dropped)).collect()
    }
}
