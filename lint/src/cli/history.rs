//! Reads what other copies of a CRD once were, if a break may only follow one of them.

use std::collections::BTreeMap;

use crdlint_schema::ApiServer;
use rayon::prelude::*;

use super::release::Releases;
use crate::check::inventory::Inventory;
use crate::crd::facts::CrdCopy;
use crate::crd::{self, Context};
use crate::triage::config::Config;

/// Those copies in `releases`, and before the last commits up to `revision` that changed them.
/// What cannot be read shows nothing.
pub(super) fn read(
    releases: &Releases<'_>,
    revision: &str,
    [head, base]: [&Inventory; 2],
    config: &Config,
) -> Vec<CrdCopy> {
    let Releases { tags, files, filter, options, .. } = *releases;
    let server = ApiServer::default();
    let context = Context::new(&head.facts.crd, Some(&base.facts.crd), &[], &server, None);
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for copy in
        crd::leaders(context).into_iter().filter(|copy| !config.has_override_for(copy.file()))
    {
        by_file.entry(copy.file()).or_default().push(copy);
    }
    let mut earlier = Vec::new();
    for (file, leaders) in by_file {
        let commits = files.history_of(file, revision, tags).unwrap_or_default();
        let read = |commit: &String| {
            let then = files.at(&files.open_commit(commit).ok()?, filter).whole();
            let found = then.has(file).then(|| base.in_release(&leaders, then, options))?;
            Some(found.ok()?.0.facts.crd.crds)
        };
        earlier.par_extend(commits.par_iter().filter_map(read).flatten_iter());
    }
    earlier
}
