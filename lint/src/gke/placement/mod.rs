//! Which pools a step can land on, and whether their nodes can pull a private image.

mod environments;
mod group;
mod index;
mod scheduling;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

pub(crate) use self::environments::{Declared, Environments, Site};
use self::group::Group;
use self::scheduling::simplest;
use crate::gke::facts::{Account, Answer, Facts, Placement, Pool, PoolKind, Scope, Scopes};
use crate::model::Memo;

/// What becomes of a private image that the node must pull.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pull<'a> {
    Works,
    /// No known pool takes the step.
    NoPool,
    Doubtful(Landing<'a>),
    /// It fails in some of the environments that may run the step, and not in all.
    FailsInSome(Landing<'a>),
    Fails(Landing<'a>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Landing<'a> {
    pub pool: &'a Pool,
    pub environment: usize,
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
    pub environments: Environments<'a>,
    /// One for each environment.
    groups: Vec<Group<'a>>,
    /// By a cluster's home and name, the first pools to set an account and scopes.
    setters: HashMap<(&'a Path, Option<&'a str>), Omissions<'a>>,
    outcomes: Memo<(Placement, Vec<usize>), Pull<'a>>,
    landings: Memo<(Placement, Vec<usize>), Arc<[usize]>>,
}

impl<'a> Fleet<'a> {
    pub fn new(facts: &'a Facts, declared: &'a [Declared]) -> Self {
        let (pools, environments) = (&facts.pools[..], Environments::new(facts, declared));
        let (groups, setters, outcomes, landings) = Default::default();
        let mut fleet = Self { pools, environments, groups, setters, outcomes, landings };
        pools
            .iter()
            .filter(|pool| pool.kind == PoolKind::Declared)
            .for_each(|pool| fleet.note_setter(pool));
        let groups = fleet.environments.members.iter().map(|members| {
            Group::new(members.pools.iter().map(|&at| &pools[at]).collect(), |pool| {
                fleet.can_pull(pool)
            })
        });
        fleet.groups = groups.collect();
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
        by_scopes.min(Answer::yes_unless(self.omissions(pool).any()))
    }

    /// The worst that can happen to a pod with this placement.
    pub fn outcome(&self, placement: &'a Placement, site: &Site<'_>) -> Pull<'a> {
        let key = (simplest(placement), site.candidates.clone());
        match self.outcomes.get(key, || self.judge(placement, &site.candidates)) {
            Pull::Fails(landing) if site.is_guess => Pull::FailsInSome(landing),
            outcome => outcome,
        }
    }

    fn judge(&self, placement: &Placement, candidates: &[usize]) -> Pull<'a> {
        let (mut outcomes, mut fails_in_all) = (Vec::new(), true);
        for &at in candidates {
            let (worst, members) =
                (self.groups[at].worst(placement), &self.environments.members[at]);
            // Where no pool takes the pod it is not meant to run, unless some pools are not known.
            fails_in_all &=
                worst.map_or(!members.has_gap, |worst| matches!(worst, (Answer::No, false, _)));
            outcomes.extend(
                worst.map(|(pulls, is_unsure, pool)| (pulls, is_unsure, at, members.pools[pool])),
            );
        }
        let Some((pulls, is_unsure, environment, pool)) = outcomes.into_iter().min() else {
            return Pull::NoPool;
        };
        let landing = Landing { pool: &self.pools[pool], environment };
        match (pulls, is_unsure) {
            (Answer::Yes, _) => Pull::Works,
            (Answer::No, false) if fails_in_all => Pull::Fails(landing),
            (Answer::No, false) => Pull::FailsInSome(landing),
            _ => Pull::Doubtful(landing),
        }
    }

    /// For each pool in order, the first of `pods` that is surest to land on it. A pod that may run
    /// in several environments is sure of none, unless it fails in all.
    pub fn pods_by_pool<'s, T: Copy>(
        &self,
        pods: impl IntoIterator<Item = (&'a Placement, &'s Site<'a>, T)>,
    ) -> Vec<Option<(T, Answer)>>
    where
        'a: 's,
    {
        let mut seen = HashSet::new();
        let is_new = |&(placement, site, _): &(&'a Placement, &'s Site<'a>, T)| {
            seen.insert((simplest(placement), &site.candidates, site.is_guess))
        };
        let pods: Vec<_> = pods.into_iter().filter(is_new).collect();
        let mut by_environment = vec![Vec::new(); self.groups.len()];
        for (number, &(placement, site, _)) in pods.iter().enumerate() {
            let is_sure = site.candidates.len() == 1 && !site.is_guess
                || matches!(self.outcome(placement, site), Pull::Fails(_));
            let pod = (number, placement, Answer::Maybe.max(is_sure.into()));
            site.candidates.iter().for_each(|&at| by_environment[at].push(pod));
        }
        let mut by_pool = vec![None; self.pools.len()];
        for (at, pods) in by_environment.iter().enumerate() {
            let members = &self.environments.members[at].pools;
            for (&pool, best) in members.iter().zip(self.groups[at].pods_by_pool(pods)) {
                by_pool[pool] = best.max(by_pool[pool]);
            }
        }
        let pod = |(lands, Reverse(number)): (Answer, Reverse<usize>)| (pods[number].2, lands);
        by_pool.into_iter().map(|best| best.map(pod)).collect()
    }

    /// The position of each pool that a pod with this placement may land on, in order.
    pub fn pools_for(&self, placement: &Placement, site: &Site<'_>) -> Arc<[usize]> {
        let within = |&at: &usize| {
            let members = &self.environments.members[at].pools;
            self.groups[at].pools_for(placement).map(move |pool| members[pool])
        };
        self.landings.get((simplest(placement), site.candidates.clone()), || {
            BTreeSet::from_iter(site.candidates.iter().flat_map(within)).into_iter().collect()
        })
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
