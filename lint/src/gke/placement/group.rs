//! The pools of one environment, and what becomes of a pod among them.

use std::cmp::Reverse;

use super::index::{Index, Target};
use crate::gke::facts::{Answer, Placement, Pool};

/// Pools go by their positions.
pub(super) struct Group<'a> {
    index: Index<'a>,
    /// Whether each pool can pull.
    pulls: Vec<Answer>,
    /// For each class of the index, the first of its pools that is least able to pull.
    weakest: Vec<usize>,
}

impl<'a> Group<'a> {
    pub fn new(pools: Vec<&'a Pool>, can_pull: impl Fn(&Pool) -> Answer) -> Self {
        let pulls: Vec<_> = pools.iter().map(|pool| can_pull(pool)).collect();
        let index = Index::new(pools);
        let weakest = |class: &Vec<usize>| class.iter().copied().min_by_key(|&pool| pulls[pool]);
        let weakest = index.classes().iter().filter_map(weakest).collect();
        Self { index, pulls, weakest }
    }

    /// The worst pool for a pod with this placement: whether it can pull, whether it is in doubt
    /// that the pod lands there, and which it is.
    pub fn worst(&self, placement: &Placement) -> Option<(Answer, bool, usize)> {
        let outcomes =
            self.index.landings(placement).enumerate().map(|(order, (target, lands))| {
                // Of equals, the first pool is named, and a class may start with a better one.
                let (pool, order) = match target {
                    Target::Pool(pool) => (pool, order),
                    Target::Class(class) => (self.weakest[class], self.weakest[class]),
                };
                (self.pulls[pool], lands != Answer::Yes, order, pool)
            });
        outcomes.min().map(|(pulls, is_unsure, _, pool)| (pulls, is_unsure, pool))
    }

    pub fn pools_for(&self, placement: &Placement) -> impl Iterator<Item = usize> {
        self.index.landings(placement).flat_map(|(target, _)| match target {
            Target::Pool(pool) => vec![pool],
            Target::Class(class) => self.index.classes()[class].clone(),
        })
    }

    /// For each pool, the number of the first pod that is surest to land on it. A pod comes with its
    /// number, and with how sure it is that it runs here at all.
    pub fn pods_by_pool(
        &self,
        pods: &[(usize, &Placement, Answer)],
    ) -> Vec<Option<(Answer, Reverse<usize>)>> {
        let mut by_pool = vec![None; self.pulls.len()];
        let mut by_class = vec![None; self.index.classes().len()];
        for &(number, placement, runs_here) in pods {
            for (target, lands) in self.index.landings(placement) {
                let best = match target {
                    Target::Pool(pool) => &mut by_pool[pool],
                    Target::Class(class) => &mut by_class[class],
                };
                *best = Some((lands.min(runs_here), Reverse(number))).max(*best);
            }
        }
        for (class, best) in self.index.classes().iter().zip(by_class) {
            class.iter().for_each(|&pool| by_pool[pool] = best.max(by_pool[pool]));
        }
        by_pool
    }
}
