//! Which pools a step can land on, and whether their nodes can pull a private image.

mod answer;
mod index;
mod scheduling;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

pub(crate) use self::answer::Answer;
use self::index::{Index, Target};
use crate::gke::facts::{Account, Placement, Pool, PoolKind, Scope, Scopes};

/// What becomes of a private image that the node must pull.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pull<'a> {
    Works,
    /// No known pool takes the step.
    NoPool,
    Doubtful(&'a Pool),
    Fails(&'a Pool),
}

/// What auto-provisioning leaves out, each with a pool that sets it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Omissions<'a> {
    pub account: Option<&'a Pool>,
    pub scopes: Option<&'a Pool>,
}

impl Omissions<'_> {
    pub fn any(self) -> bool {
        self.account.is_some() || self.scopes.is_some()
    }
}

/// Every known pool, indexed.
pub(crate) struct Fleet<'a> {
    pools: &'a [Pool],
    index: Index<'a>,
    /// Whether each pool can pull.
    pulls: Vec<Answer>,
    /// For each class of the index, the first of its pools that is least able to pull.
    weakest: Vec<usize>,
    /// By a cluster's home and name, the first pools to set an account and scopes.
    setters: HashMap<(&'a Path, Option<&'a str>), Omissions<'a>>,
    verdicts: Mutex<HashMap<&'a Placement, Pull<'a>>>,
}

impl<'a> Fleet<'a> {
    pub fn new(pools: &'a [Pool]) -> Self {
        let (pulls, weakest, setters, verdicts) = Default::default();
        let mut fleet = Self { pools, index: Index::new(pools), pulls, weakest, setters, verdicts };
        pools
            .iter()
            .filter(|pool| pool.kind == PoolKind::Declared)
            .for_each(|pool| fleet.note_setter(pool));
        fleet.pulls = pools.iter().map(|pool| fleet.can_pull(pool)).collect();
        let weakest =
            |class: &Vec<usize>| class.iter().copied().min_by_key(|&pool| fleet.pulls[pool]);
        fleet.weakest = fleet.index.classes().iter().filter_map(weakest).collect();
        fleet
    }

    fn note_setter(&mut self, pool: &'a Pool) {
        let cluster = (pool.cluster.home.as_path(), pool.cluster.name.as_deref());
        let setters = self.setters.entry(cluster).or_default();
        if matches!(pool.identity.account, Account::Custom { .. }) {
            setters.account.get_or_insert(pool);
        }
        if matches!(pool.identity.scopes, Scopes::Listed { .. }) {
            setters.scopes.get_or_insert(pool);
        }
    }

    /// Nothing, unless `pool` is auto-provisioned.
    pub fn omissions(&self, pool: &Pool) -> Omissions<'a> {
        if pool.kind != PoolKind::AutoProvisioned {
            return Omissions::default();
        }
        let setter = |pick: fn(&Omissions<'a>) -> Option<&'a Pool>| {
            [pool.cluster.name.as_deref(), None]
                .into_iter()
                .find_map(|name| self.setters.get(&(&pool.cluster.home, name)).and_then(pick))
        };
        Omissions {
            account: setter(|set| set.account)
                .filter(|_| pool.identity.account == Account::Default),
            scopes: setter(|set| set.scopes).filter(|_| pool.identity.scopes == Scopes::Omitted),
        }
    }

    pub fn can_pull(&self, pool: &Pool) -> Answer {
        let by_scopes = match &pool.identity.scopes {
            Scopes::Omitted => Answer::Yes,
            Scopes::Listed { known, .. } if known.iter().any(Scope::can_pull) => Answer::Yes,
            Scopes::Listed { known, unknown: None }
                if !known.is_empty() && !known.iter().any(Scope::is_meant_to_pull) =>
            {
                Answer::No
            }
            _ => Answer::Maybe,
        };
        by_scopes.min(if self.omissions(pool).any() { Answer::Maybe } else { Answer::Yes })
    }

    /// The worst that can happen to a pod with this placement.
    pub fn verdict(&self, placement: &'a Placement) -> Pull<'a> {
        let mut verdicts = self.verdicts.lock().unwrap_or_else(PoisonError::into_inner);
        *verdicts.entry(placement).or_insert_with(|| {
            let outcomes =
                self.index.landings(placement).enumerate().map(|(order, (target, lands))| {
                    // Of equals, the first pool is named, and a class may start with a better one.
                    let (pool, order) = match target {
                        Target::Pool(pool) => (pool, order),
                        Target::Class(class) => (self.weakest[class], self.weakest[class]),
                    };
                    (self.pulls[pool], lands != Answer::Yes, order, pool)
                });
            match outcomes.min() {
                None => Pull::NoPool,
                Some((Answer::Yes, ..)) => Pull::Works,
                Some((Answer::No, false, _, pool)) => Pull::Fails(&self.pools[pool]),
                Some((.., pool)) => Pull::Doubtful(&self.pools[pool]),
            }
        })
    }

    /// For each pool in order, the first of `pods` that is surest to land on it.
    pub fn visitors<T: Copy>(
        &self,
        pods: impl IntoIterator<Item = (&'a Placement, T)>,
    ) -> Vec<Option<(T, Answer)>> {
        let mut seen = HashSet::new();
        let pods: Vec<_> =
            pods.into_iter().filter(|(placement, _)| seen.insert(*placement)).collect();
        let mut by_pool = vec![None; self.pools.len()];
        let mut by_class = vec![None; self.index.classes().len()];
        for (order, (placement, _)) in pods.iter().enumerate() {
            for (target, lands) in self.index.landings(placement) {
                let best = match target {
                    Target::Pool(pool) => &mut by_pool[pool],
                    Target::Class(class) => &mut by_class[class],
                };
                *best = Some((lands, Reverse(order))).max(*best);
            }
        }
        for (class, best) in self.index.classes().iter().zip(by_class) {
            class.iter().for_each(|&pool| by_pool[pool] = best.max(by_pool[pool]));
        }
        let visitor = |(lands, Reverse(order)): (Answer, Reverse<usize>)| (pods[order].1, lands);
        by_pool.into_iter().map(|best| best.map(visitor)).collect()
    }

    /// A few words for the place of a pool that fails or is in doubt.
    pub fn why(&self, pool: &Pool) -> String {
        let title = pool.title();
        if self.can_pull(pool) == Answer::No {
            format!("{title} cannot pull it with these scopes")
        } else if self.omissions(pool).any() {
            format!("{title} do not get the identity that the other pools have")
        } else {
            format!("it is not known whether {title} can pull it")
        }
    }

    /// What to write in the pool's own file so that it can pull.
    pub fn scopes_fix(&self, pool: &Pool) -> String {
        let omissions = self.omissions(pool);
        let account = omissions.account.and_then(|model| match &model.identity.account {
            Account::Custom { written, .. } => Some(written.as_str()),
            _ => None,
        });
        let scopes = &omissions.scopes.unwrap_or(pool).identity.scopes;
        let mut urls = scopes.urls();
        if urls.is_empty() {
            urls = Scope::defaults();
        } else if !scopes.known().iter().any(Scope::can_pull) {
            urls.push(Scope::url_of("devstorage.read_only"));
        }
        pool.identity.spelling.write(account, &urls)
    }
}

#[cfg(test)]
mod tests;
