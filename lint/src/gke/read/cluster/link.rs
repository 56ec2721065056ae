//! What can be decided about pools only once every file is read.

use std::collections::HashSet;

use crate::finding::Unknown;
use crate::gke::facts::{Facts, Scopes};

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
    mark_control_planes(facts);
    note_unknown_scopes(facts);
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

fn note_unknown_scopes(facts: &mut Facts) {
    for pool in &facts.pools {
        let why = match &pool.identity.scopes {
            Scopes::Unknown => "its settings cannot all be seen".to_owned(),
            Scopes::Listed { unknown: Some(unknown), .. } => format!("they rest on {unknown}"),
            _ => continue,
        };
        facts.unknowns.push(Unknown {
            place: pool.identity.place.clone(),
            message: format!("the scopes of {} are not known: {why}", pool.title()),
        });
    }
}
