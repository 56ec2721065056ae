//! What one version keeps and another drops, by the schemas alone.

use super::Loss;
use super::pruning::{Stage, dropped};
use crate::witness::Side;
use crate::{Crd, Version};

impl Crd {
    /// What `new` prunes of an object that this CRD has stored, and gives out as `old`. It is never
    /// validated again, so no rule or bound plays a part.
    pub fn pruned_by(&self, old: &Version, new: &Version) -> Vec<Loss> {
        let found = dropped(Side::new(self, old).root(), new, Stage::Storage);
        found.into_iter().map(|dropped| Loss::new(old, new, dropped)).collect()
    }
}
