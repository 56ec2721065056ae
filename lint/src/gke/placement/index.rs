//! Finds the pools that a pod may land on, without trying it against every one.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::scheduling::{GPU_TAINT, is_set_unseen, lands};
use crate::gke::facts::{Answer, Nodes, Operator, Placement, Pool, PoolKind, Requirement, Taint};

/// Pools and classes go by their positions.
pub(super) struct Index<'a> {
    pools: Vec<&'a Pool>,
    by_label: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// Pools that may have any label.
    open: Vec<usize>,
    /// The pools of a class are alike to any pod that asks for no label.
    classes: Vec<Vec<usize>>,
    /// Each class under the key and value of its rarest taint, and under that key alone. A pod must
    /// tolerate every taint, so one is enough to rule most pods out.
    by_taint: HashMap<(&'a str, Option<&'a str>), Vec<usize>>,
    /// The classes with no taint that is fully known.
    untainted: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Pool(usize),
    /// Every pool of this class.
    Class(usize),
}

impl<'a> Index<'a> {
    pub fn new(pools: Vec<&'a Pool>) -> Self {
        let mut index = Self {
            classes: classes(&pools),
            pools,
            by_label: HashMap::new(),
            open: Vec::new(),
            by_taint: HashMap::new(),
            untainted: Vec::new(),
        };
        index.index_labels();
        index.index_taints();
        index
    }

    fn index_labels(&mut self) {
        for (at, &pool) in self.pools.iter().enumerate() {
            let Nodes { labels, has_unknown_labels, .. } = &pool.nodes;
            if pool.kind != PoolKind::Declared
                || *has_unknown_labels
                || labels.values().any(Option::is_none)
            {
                self.open.push(at);
            } else {
                for (key, value) in
                    labels.iter().filter_map(|(key, value)| Some((key, value.as_ref()?)))
                {
                    self.by_label.entry((key, value)).or_default().push(at);
                }
            }
        }
    }

    fn index_taints(&mut self) {
        let mut counts = HashMap::<_, usize>::new();
        for taint in self.classes.iter().flat_map(|class| known_taints(self.pools[class[0]])) {
            *counts.entry(taint).or_default() += 1;
        }
        for (at, class) in self.classes.iter().enumerate() {
            match known_taints(self.pools[class[0]]).min_by_key(|taint| counts.get(taint)) {
                Some(Taint { key, value, .. }) => {
                    self.by_taint.entry((key, value.as_deref())).or_default().push(at);
                    self.by_taint.entry((key, None)).or_default().push(at);
                }
                None => self.untainted.push(at),
            }
        }
    }

    /// The pools of each class, in order. None is empty.
    pub fn classes(&self) -> &[Vec<usize>] {
        &self.classes
    }

    /// Where a pod with this placement may land, and how surely: all pools, or all classes.
    pub fn landings(&self, placement: &Placement) -> impl Iterator<Item = (Target, Answer)> {
        let landing = |target| {
            let pool = match target {
                Target::Pool(pool) => pool,
                Target::Class(class) => self.classes[class][0],
            };
            (target, lands(placement, self.pools[pool]))
        };
        self.shortlist(placement).into_iter().map(landing).filter(|&(_, lands)| lands != Answer::No)
    }

    fn shortlist(&self, placement: &Placement) -> Vec<Target> {
        if placement.selector.is_empty() && placement.affinity.is_empty() {
            return self.tolerated(placement).into_iter().map(Target::Class).collect();
        }
        let by_affinity = || {
            let terms = placement.affinity.iter().map(|term| self.labelled(term));
            terms
                .collect::<Option<Vec<_>>>()
                .filter(|terms| !terms.is_empty())
                .map(|terms| terms.concat())
        };
        let pools = match self.labelled(&placement.selector).or_else(by_affinity) {
            Some(labelled) => [labelled, self.open.clone()].concat(),
            None => {
                let classes = self.tolerated(placement).into_iter();
                let mut pools: Vec<_> =
                    classes.flat_map(|class| &self.classes[class]).copied().collect();
                pools.sort_unstable();
                pools
            }
        };
        pools.into_iter().map(Target::Pool).collect()
    }

    /// The classes that their rarest taint does not rule out.
    fn tolerated(&self, placement: &Placement) -> Vec<usize> {
        let all = || (0..self.classes.len()).collect();
        if placement.partial {
            return all();
        }
        let mut taints = Vec::from_iter(placement.gpu.then_some((GPU_TAINT, None)));
        for toleration in &placement.tolerations {
            let Some(key) = toleration.key.as_deref() else { return all() };
            taints.push((key, toleration.value.as_deref()));
        }
        let listed = taints.iter().filter_map(|taint| self.by_taint.get(taint)).flatten();
        let mut classes: Vec<_> = listed.chain(&self.untainted).copied().collect();
        classes.sort_unstable();
        classes.dedup();
        classes
    }

    /// The pools that meet the narrowest of the requirements that the index can answer.
    fn labelled<'s>(&'s self, requirements: &'s [Requirement]) -> Option<Vec<usize>> {
        let is_exact =
            |wanted: &&Requirement| wanted.operator == Operator::In && !is_set_unseen(&wanted.key);
        let meeting = |wanted: &'s Requirement| -> Vec<&[usize]> {
            let found =
                wanted.values.iter().filter_map(|value| self.by_label.get(&(&wanted.key, value)));
            found.map(Vec::as_slice).collect()
        };
        let size = |lists: &Vec<&[usize]>| lists.iter().map(|list| list.len()).sum::<usize>();
        Some(requirements.iter().filter(is_exact).map(meeting).min_by_key(size)?.concat())
    }
}

/// Groups pools by all that [`lands`] asks of them, besides their labels.
fn classes(pools: &[&Pool]) -> Vec<Vec<usize>> {
    let mut classes = IndexMap::<_, Vec<_>>::new();
    for (at, pool) in pools.iter().enumerate() {
        let Nodes { taints, has_gpu, has_unknown_taints, .. } = &pool.nodes;
        classes
            .entry((pool.kind, pool.is_conditional, taints, has_gpu, has_unknown_taints))
            .or_default()
            .push(at);
    }
    classes.into_values().collect()
}

/// GKE makes the other kinds of pool to measure, so their taints keep no pod away.
fn known_taints(pool: &Pool) -> impl Iterator<Item = &Taint> {
    pool.nodes
        .taints
        .iter()
        .filter(|taint| pool.kind == PoolKind::Declared && taint.value.is_some())
}
