use std::collections::HashMap;

use super::pulls::advice;
use super::{Context, Example, Rule, Sample};
use crate::facts::{Pool, PoolKind, Scopes};
use crate::finding::{Finding, Severity};

pub(super) const RULE: Rule = Rule {
    name: "implicit-scopes",
    summary: "A pool's OAuth scopes are left to a default.",
    why: "Today's defaults can pull. They depend on the tool and on the account, though, and until at least January 2022
the API's own gave only logging and monitoring.

This is a note. It is a warning if the base set the scopes, since removing them recreates the pool with others.",
    fix: "Set the scopes.",
    example: Example {
        base: &[],
        bad: &[Sample::File("create.sh", "
gcloud container node-pools create gpu --cluster=ml
")],
        good: &[Sample::File("create.sh", "
gcloud container node-pools create gpu --cluster=ml --scopes=gke-default
")],
    },
    check,
};

fn check(context: &Context<'_>) -> Vec<Finding> {
    let fleet = context.fleet();
    let mut before = HashMap::<_, Vec<_>>::new();
    for pool in context.base.iter().flat_map(|base| &base.pools) {
        before.entry(key(pool)).or_default().push(pool);
    }
    let is_implicit = |pool: &&Pool| {
        pool.identity.scopes == Scopes::Omitted
            && pool.kind != PoolKind::Autopilot
            && fleet.omissions(pool).scopes.is_none()
    };
    let judge = |pool: &Pool| {
        let old = before.get(&key(pool)).and_then(|namesakes| predecessor(pool, namesakes));
        let scopes = old.map(|old| old.identity.scopes.urls()).filter(|urls| !urls.is_empty());
        let scopes = scopes.map_or_else(
            || fleet.scopes_fix(pool),
            |urls| pool.identity.spelling.write(None, &urls),
        );
        let message = format!("the scopes of {} are left to a default", pool.title());
        let finding = Finding::new(Severity::Note, pool.identity.place.clone(), message)
            .resource(&pool.name)
            .help(advice::with_snippet("set them:", &scopes));
        match old {
            Some(old) => Finding { severity: Severity::Warning, ..finding }
                .related(old.identity.place.clone(), "the base set them here"),
            None => finding,
        }
    };
    context.head.pools.iter().filter(is_implicit).map(judge).collect()
}

fn key(pool: &Pool) -> (&str, Option<&str>, PoolKind) {
    (&pool.name, pool.cluster.name.as_deref(), pool.kind)
}

/// The same pool in the base, if it set its scopes. Of several with its name, those in its file count.
fn predecessor<'a>(pool: &Pool, namesakes: &[&'a Pool]) -> Option<&'a Pool> {
    let is_same_file = |old: &&Pool| old.place.source.path == pool.place.source.path;
    let mut candidates: Vec<_> = namesakes.iter().copied().filter(is_same_file).collect();
    if candidates.is_empty() {
        candidates = namesakes.to_vec();
    }
    let all_set = candidates.iter().all(|old| matches!(old.identity.scopes, Scopes::Listed { .. }));
    candidates.first().copied().filter(|_| all_set)
}
