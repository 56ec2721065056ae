//! Which pools a step can land on, and whether their nodes can pull a private image.

mod scheduling;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use self::scheduling::{is_set_unseen, lands};
use crate::facts::{
    Account, Nodes, Operator, Placement, Pool, PoolKind, Requirement, Scope, Scopes,
};
use crate::placeholder::is_placeholder;

/// Ordered so that `min` is "and" and `max` is "or".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Answer {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Answer {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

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
    by_label: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// Pools that may have any label.
    open: Vec<usize>,
    /// By a cluster's home and name, the first pools to set an account and scopes.
    setters: HashMap<(&'a Path, Option<&'a str>), Omissions<'a>>,
    verdicts: Mutex<HashMap<&'a Placement, Pull<'a>>>,
}

impl<'a> Fleet<'a> {
    pub fn new(pools: &'a [Pool]) -> Self {
        let (by_label, setters, verdicts) = Default::default();
        let mut fleet = Self { pools, by_label, open: Vec::new(), setters, verdicts };
        for (index, pool) in pools.iter().enumerate() {
            fleet.index(index, pool);
        }
        fleet
    }

    fn index(&mut self, index: usize, pool: &'a Pool) {
        let Nodes { labels, is_partial, .. } = &pool.nodes;
        let is_declared = pool.kind == PoolKind::Declared;
        if !is_declared || *is_partial || labels.values().any(|value| is_placeholder(value)) {
            self.open.push(index);
        } else {
            for (key, value) in labels {
                self.by_label.entry((key, value)).or_default().push(index);
            }
        }
        if is_declared {
            let cluster = (pool.cluster.home.as_path(), pool.cluster.name.as_deref());
            let setters = self.setters.entry(cluster).or_default();
            if matches!(pool.identity.account, Account::Custom { .. }) {
                setters.account.get_or_insert(pool);
            }
            if matches!(pool.identity.scopes, Scopes::Listed { .. }) {
                setters.scopes.get_or_insert(pool);
            }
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
            let worst = self
                .candidates(placement)
                .map(|(index, lands)| (&self.pools[index], lands))
                .map(|(pool, lands)| (self.can_pull(pool), lands != Answer::Yes, pool))
                .min_by_key(|&(can_pull, is_unsure, _)| (can_pull, is_unsure));
            match worst {
                None => Pull::NoPool,
                Some((Answer::Yes, ..)) => Pull::Works,
                Some((Answer::No, false, pool)) => Pull::Fails(pool),
                Some((.., pool)) => Pull::Doubtful(pool),
            }
        })
    }

    /// For each pool in order, the first of `pods` that is surest to land on it.
    pub fn visitors<T: Copy>(
        &self,
        pods: impl IntoIterator<Item = (&'a Placement, T)>,
    ) -> Vec<Option<(T, Answer)>> {
        let mut visitors = vec![None; self.pools.len()];
        let mut seen = HashSet::new();
        for (placement, pod) in pods.into_iter().filter(|(placement, _)| seen.insert(*placement)) {
            for (index, lands) in self.candidates(placement) {
                if visitors[index].is_none_or(|(_, best)| best < lands) {
                    visitors[index] = Some((pod, lands));
                }
            }
        }
        visitors
    }

    fn candidates(&self, placement: &Placement) -> impl Iterator<Item = (usize, Answer)> {
        self.shortlist(placement)
            .into_iter()
            .map(|index| (index, lands(placement, &self.pools[index])))
            .filter(|&(_, lands)| lands != Answer::No)
    }

    /// Spares a step that selects by label from being tried against every pool.
    fn shortlist(&self, placement: &Placement) -> Vec<usize> {
        let by_affinity = || {
            let terms = placement.affinity.iter().map(|term| self.labelled(term));
            terms
                .collect::<Option<Vec<_>>>()
                .filter(|terms| !terms.is_empty())
                .map(|terms| terms.concat())
        };
        match self.labelled(&placement.selector).or_else(by_affinity) {
            Some(labelled) => [labelled, self.open.clone()].concat(),
            None => (0..self.pools.len()).collect(),
        }
    }

    /// The pools that meet the narrowest of the requirements that the index can answer.
    fn labelled<'s>(&'s self, requirements: &'s [Requirement]) -> Option<Vec<usize>> {
        let is_exact = |wanted: &&Requirement| {
            wanted.operator == Operator::In
                && !is_set_unseen(&wanted.key)
                && !wanted.values.iter().any(|value| is_placeholder(value))
        };
        let meeting = |wanted: &'s Requirement| -> Vec<&[usize]> {
            let found =
                wanted.values.iter().filter_map(|value| self.by_label.get(&(&wanted.key, value)));
            found.map(Vec::as_slice).collect()
        };
        let size = |lists: &Vec<&[usize]>| lists.iter().map(|list| list.len()).sum::<usize>();
        Some(requirements.iter().filter(is_exact).map(meeting).min_by_key(size)?.concat())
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
