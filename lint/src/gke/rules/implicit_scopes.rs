//! `implicit-scopes`: a pool's scopes are left to a default.

use std::collections::HashMap;
use std::path::Path;

use crate::gke::Context;
use crate::gke::facts::{Pool, PoolKind, Scopes};
use crate::gke::pulls::advice;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "implicit-scopes",
    about: About::Gke,
    summary: "A pool's OAuth scopes are left to a default.",
    why: "Today's defaults can pull. They depend on the tool and on the account, though, and until at least January 2022
the API's own gave only logging and monitoring.

This is a note. It is a warning if the base set the scopes, since removing them recreates the pool with others.",
    fix: "Set the scopes.",
    overlaps: None,
    example: Example {
        base: &[],
        bad: &[Sample::File("create.sh", "
gcloud container node-pools create gpu --cluster=ml
")],
        good: &[Sample::File("create.sh", "
gcloud container node-pools create gpu --cluster=ml --scopes=gke-default
")],
    },
};

pub(super) fn check<'a>(context: &Context<'a>) -> Vec<Finding> {
    let fleet = context.fleet();
    let before = Predecessors::among(context.base.map_or(&[], |base| &base.pools));
    let is_implicit = |pool: &&Pool| {
        pool.identity.scopes == Scopes::Omitted
            && pool.kind != PoolKind::Autopilot
            && fleet.omissions(pool).scopes.is_none()
    };
    let examine = |pool: &'a Pool| {
        let old = before.of(pool);
        let scopes = old.map(|old| old.identity.scopes.urls()).filter(|urls| !urls.is_empty());
        let scopes = scopes.map_or_else(
            || fleet.scopes_fix(pool),
            |urls| pool.identity.spelling.write(None, &urls),
        );
        let message = format!("the scopes of {} are left to a default", pool.title());
        let severity = if old.is_some() { Severity::Warning } else { Severity::Note };
        let finding = Finding::new(severity, pool.identity.place.clone(), message)
            .resource(&pool.name)
            .help(advice::with_snippet("set them:", &scopes));
        match old {
            Some(old) => finding.related(old.identity.place.clone(), "the base set them here"),
            None => finding,
        }
    };
    context.head.pools.iter().filter(is_implicit).map(examine).collect()
}

/// The pools of the base. Of several namesakes the first stands for all, if all set their scopes.
struct Predecessors<'a>(HashMap<Namesakes<'a>, Option<&'a Pool>>);

#[derive(PartialEq, Eq, Hash)]
struct Namesakes<'a> {
    name: &'a str,
    cluster: Option<&'a str>,
    kind: PoolKind,
    /// `None` is any file.
    file: Option<&'a Path>,
}

/// Those in the pool's own file, and then all.
fn namesakes(pool: &Pool) -> [Namesakes<'_>; 2] {
    let (name, cluster, kind) = (&*pool.name, pool.cluster.name.as_deref(), pool.kind);
    [Some(pool.place.source.path.as_path()), None].map(|file| Namesakes {
        name,
        cluster,
        kind,
        file,
    })
}

impl<'a> Predecessors<'a> {
    fn among(pools: &'a [Pool]) -> Self {
        let mut firsts = HashMap::new();
        for pool in pools {
            for group in namesakes(pool) {
                let first = firsts.entry(group).or_insert(Some(pool));
                if !matches!(pool.identity.scopes, Scopes::Listed { .. }) {
                    *first = None;
                }
            }
        }
        Self(firsts)
    }

    /// The same pool in the base, if it set its scopes.
    fn of(&self, pool: &'a Pool) -> Option<&'a Pool> {
        *namesakes(pool).iter().find_map(|group| self.0.get(group))?
    }
}
