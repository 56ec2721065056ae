//! Reads what other copies of a CRD once were, if a break may only follow one of them.

use std::collections::BTreeMap;

use crdlint_schema::ApiServer;
use rayon::prelude::*;

use super::release::Releases;
use crate::check::inventory::Inventory;
use crate::crd::facts::CrdCopy;
use crate::crd::{self, Context};
use crate::input::files::{ReleaseChoice, Tag};
use crate::triage::config::Config;

/// How many of the last changes to a file are looked at.
const MOST_COMMITS: usize = 10;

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
        let commits = files.commits_before_changes(file, revision, MOST_COMMITS).into_iter();
        let commits = commits.filter_map(|commit| ReleaseChoice::Named(commit).tags(files).ok());
        let commits: Vec<_> = commits.flatten().collect();
        let read = |tag: &Tag| {
            let then = files.at(tag.open(files).ok()?, filter).whole();
            let found = then.has(file).then(|| base.in_release(&leaders, then, options))?;
            Some(found.ok()??.facts.crd.crds)
        };
        earlier.par_extend(tags.par_iter().chain(&commits).filter_map(read).flatten_iter());
    }
    earlier
}
