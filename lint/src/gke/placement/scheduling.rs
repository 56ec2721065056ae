//! Whether the scheduler would put a pod on a pool's nodes.

use crate::gke::facts::{
    Answer, Nodes, Operator, Placement, Pool, PoolKind, Requirement, Taint, Toleration,
};

pub(super) const GPU_TAINT: &str = "nvidia.com/gpu";

pub(super) fn lands(placement: &Placement, pool: &Pool) -> Answer {
    let all = |wanted: &[Requirement]| {
        wanted.iter().map(|wanted| meets(pool, wanted)).min().unwrap_or(Answer::Yes)
    };
    let affinity = placement.affinity.iter().map(|term| all(term)).max().unwrap_or(Answer::Yes);
    let hardware = match pool.kind {
        PoolKind::Declared => admits(&pool.nodes, placement),
        _ => gets_past_taints(&pool.nodes, placement),
    };
    let is_unsure = placement.partial || pool.is_conditional;
    let ceiling = Answer::yes_unless(is_unsure);
    all(&placement.selector).min(affinity).min(hardware).min(ceiling)
}

/// A placement that lands wherever this one does. Pods that differ only beside a wildcard have the
/// same, and so are tried against the pools once.
pub(super) fn simplest(placement: &Placement) -> Placement {
    let mut simple = placement.clone();
    let tolerations = &mut simple.tolerations;
    let is_wildcard =
        |toleration: &&Toleration| toleration.key.is_none() && toleration.value.is_none();
    let effects: Vec<_> = tolerations
        .iter()
        .filter(is_wildcard)
        .map(|toleration| toleration.effect.clone())
        .collect();
    let is_covered =
        |toleration: &Toleration| effects.contains(&None) || effects.contains(&toleration.effect);
    tolerations.retain(|toleration| is_wildcard(&toleration) || !is_covered(toleration));
    simple
}

/// Whether GPUs and taints let the pod in.
fn admits(nodes: &Nodes, placement: &Placement) -> Answer {
    let by_gpu = match (placement.gpu, nodes.has_gpu) {
        (_, None) => Answer::Maybe,
        (true, Some(has_gpu)) => has_gpu.into(),
        (false, Some(true)) => tolerates(placement, &Taint::no_schedule(GPU_TAINT, "present")),
        (false, Some(false)) => Answer::Yes,
    };
    by_gpu.min(gets_past_taints(nodes, placement))
}

fn gets_past_taints(nodes: &Nodes, placement: &Placement) -> Answer {
    let ceiling = Answer::yes_unless(nodes.has_unknown_taints);
    nodes.taints.iter().map(|taint| tolerates(placement, taint)).fold(ceiling, Answer::min)
}

fn tolerates(placement: &Placement, taint: &Taint) -> Answer {
    if placement.gpu && taint.key == GPU_TAINT {
        return Answer::Yes;
    }
    let covers = |wanted: &Option<String>, actual: Option<&str>| {
        wanted.as_deref().map_or(Answer::Yes, |wanted| same(wanted, actual))
    };
    let answers = placement.tolerations.iter().map(|toleration| {
        covers(&toleration.key, Some(&taint.key))
            .min(covers(&toleration.value, taint.value.as_deref()))
            .min(covers(&toleration.effect, Some(taint.effect)))
    });
    answers.fold(if placement.partial { Answer::Maybe } else { Answer::No }, Answer::max)
}

fn meets(pool: &Pool, wanted: &Requirement) -> Answer {
    if pool.kind != PoolKind::Declared {
        // GKE makes a node to measure, but never one in a pool that the step names.
        let mut values = wanted.values.iter();
        return Answer::from(match (&*wanted.key, wanted.operator) {
            (Nodes::POOL_LABEL, Operator::In) => false,
            (Nodes::CLASS_LABEL, Operator::In) if pool.kind == PoolKind::ComputeClass => {
                values.any(|class| pool.name == *class)
            }
            (Nodes::CLASS_LABEL, Operator::In) => {
                values.any(|class| !pool.nodes.other_classes.contains(class))
            }
            _ => true,
        });
    }
    let Some(value) = pool.nodes.labels.get(&wanted.key) else {
        return match wanted.operator {
            _ if pool.nodes.has_unknown_labels || is_set_unseen(&wanted.key) => Answer::Maybe,
            Operator::NotIn | Operator::DoesNotExist => Answer::Yes,
            _ => Answer::No,
        };
    };
    let listed =
        wanted.values.iter().map(|one| same(one, value.as_deref())).max().unwrap_or(Answer::No);
    match wanted.operator {
        Operator::In => listed,
        Operator::NotIn if listed == Answer::Maybe => listed,
        Operator::NotIn => (listed == Answer::No).into(),
        Operator::Exists => Answer::Yes,
        Operator::DoesNotExist => Answer::No,
        Operator::Gt | Operator::Lt => Answer::Maybe,
    }
}

fn same(wanted: &str, actual: Option<&str>) -> Answer {
    actual.map_or(Answer::Maybe, |actual| (wanted == actual).into())
}

/// Whether Kubernetes or GKE may put this label on a node with no sign of it in the pool.
pub(super) fn is_set_unseen(key: &str) -> bool {
    let derived = [
        Nodes::POOL_LABEL,
        Nodes::ACCELERATOR_LABEL,
        Nodes::PREEMPTIBLE_LABEL,
        Nodes::SPOT_LABEL,
        Nodes::CLASS_LABEL,
        Nodes::SANDBOX_LABEL,
    ];
    let domain = key.split_once('/').map_or("", |(domain, _)| domain);
    !derived.contains(&key)
        && ["kubernetes.io", "cloud.google.com", "gke.io", "nvidia.com"]
            .iter()
            .any(|owner| domain.ends_with(owner))
}
