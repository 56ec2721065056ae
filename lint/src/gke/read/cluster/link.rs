//! What can be decided about pools and grants only once every file is read.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::gke::facts::{Answer, Facts, Origin, Pool, PoolKind, Root};

pub(crate) fn link(facts: &mut Facts) {
    let called: HashSet<_> = (facts.unless_called.iter().flat_map(|(_, own)| &own.called))
        .chain(&facts.called)
        .cloned()
        .collect();
    for (path, own) in std::mem::take(&mut facts.unless_called) {
        if !called.contains(&path) {
            facts.extend(own);
        }
    }
    prefer_plans(facts);
    mark_control_planes(facts);
    note_classes(&mut facts.pools);
    resolve_custom_roles(facts);
    facts.gaps.retain(|gap| !gap.is_about_grants || !facts.pools.is_empty());
    let gaps = facts.gaps.iter().cloned();
    facts.unknowns.extend(gaps.map(|gap| gap.unchecked));
    facts.unknowns.extend(facts.pools.iter().filter_map(Pool::unknown_scopes));
}

fn note_classes(pools: &mut [Pool]) {
    let classes = pools.iter().filter(|pool| pool.kind == PoolKind::ComputeClass);
    let classes: Vec<_> = classes.map(|class| class.name.to_string()).collect();
    for pool in pools {
        if matches!(pool.kind, PoolKind::AutoProvisioned | PoolKind::Autopilot) {
            pool.nodes.other_classes.clone_from(&classes);
        }
    }
}

/// A plan in the folder of a root answers for it, if its sources leave something open.
fn prefer_plans(facts: &mut Facts) {
    let roots = || facts.pools.iter().filter_map(|pool| pool.origin.root.as_deref());
    let planned: HashSet<_> =
        roots().filter(|root| matches!(root, Root::Plan { .. })).map(Root::folder).collect();
    let open = facts.pools.iter().filter(|pool| pool.identity.scopes.is_open());
    let open = open.map(|pool| &pool.origin).chain(facts.gaps.iter().map(|gap| &gap.origin));
    let answered = open.filter_map(terraform_folder).filter(|folder| planned.contains(folder));
    let answered: HashSet<_> = answered.map(Path::to_owned).collect();
    let stays =
        |origin: &Origin| terraform_folder(origin).is_none_or(|folder| !answered.contains(folder));
    facts.pools.retain(|pool| stays(&pool.origin));
    facts.gaps.retain(|gap| stays(&gap.origin));
}

fn terraform_folder(origin: &Origin) -> Option<&Path> {
    origin.root.as_deref().filter(|root| matches!(root, Root::Terraform { .. })).map(Root::folder)
}

/// Steps do not land on a control plane, so its machines are no pool.
fn mark_control_planes(facts: &mut Facts) {
    let names: HashSet<_> = facts.control_planes.iter().collect();
    let mut planes = HashSet::new();
    for machine in &mut facts.machines {
        machine.is_control_plane |= names.contains(&machine.name);
        if machine.is_control_plane {
            planes.insert((&machine.place.source.path, machine.place.span.start));
        }
    }
    facts.pools.retain(|pool| !planes.contains(&(&pool.place.source.path, pool.place.span.start)));
}

/// A role that is defined in ways that disagree stays unknown.
fn resolve_custom_roles(facts: &mut Facts) {
    let mut roles = HashMap::new();
    for (name, pulls) in &facts.custom_roles {
        let agreed = roles.entry(name).or_insert(*pulls);
        *agreed = if agreed == pulls { *pulls } else { Answer::Maybe };
    }
    for grant in &mut facts.grants {
        grant.pulls = roles.get(&grant.role).copied().unwrap_or(grant.pulls);
    }
}
