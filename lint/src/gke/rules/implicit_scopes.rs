//! `implicit-scopes`: a pool's scopes are left to a default.

use std::collections::HashMap;

use crate::gke::Context;
use crate::gke::facts::{Pool, PoolKind, Scopes};
use crate::gke::pulls::advice;
use crate::model::{About, Example, Finding, Rule, Sample, Severity};

pub(super) const RULE: Rule = Rule {
    name: "implicit-scopes",
    about: About::Gke,
    summary: "A pool's OAuth scopes are left to a default.",
    why: "Today's defaults can pull, but they depend on the tool and on the account. It blocks only if the base set the
pool's scopes, since removing them recreates the pool with others.",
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
    let old_pools = context.base.iter().flat_map(|base| &base.pools).rev();
    let before: HashMap<_, _> =
        old_pools.flat_map(|old| sites(old).map(|site| (site, old))).collect();
    let is_implicit = |pool: &&Pool| {
        pool.identity.scopes == Scopes::Omitted
            && matches!(pool.kind, PoolKind::Declared | PoolKind::AutoProvisioned)
            && fleet.omissions(pool).scopes.is_none()
    };
    let examine = |pool: &'a Pool| {
        let mut sites = sites(pool).to_vec();
        if context.base.is_some() {
            sites = Vec::from_iter(sites.into_iter().find(|site| before.contains_key(site)));
        }
        let old = sites.first().and_then(|site| before.get(site));
        let old = old.filter(|old| matches!(old.identity.scopes, Scopes::Listed { .. }));
        let scopes = old.map(|old| old.identity.scopes.urls()).filter(|urls| !urls.is_empty());
        let scopes = scopes.map_or_else(
            || fleet.scopes_fix(pool),
            |urls| pool.identity.spelling.write(None, &urls),
        );
        let message = format!("the scopes of {} are left to a default", pool.title());
        let finding = Finding::new(Severity::Warning, pool.identity.place.clone(), message)
            .only_if_new(sites)
            .resource(&pool.name)
            .help(advice::with_snippet("set them:", &scopes));
        match old {
            Some(old) => finding.related(old.identity.place.clone(), "the base set them here"),
            None => finding,
        }
    };
    context.head.pools.iter().filter(is_implicit).map(examine).collect()
}

/// Where the base may have the same pool: in its own file, or else in any.
fn sites(pool: &Pool) -> [String; 2] {
    let anywhere = format!("{:?}", (&*pool.name, pool.cluster.name.as_deref(), pool.kind));
    [format!("{anywhere} {}", pool.place.source.file()), anywhere]
}
