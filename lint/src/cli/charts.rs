//! `--fetch-charts`.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::subject::Sides;
use crate::check::charts::{self, Fetch};
use crate::check::inventory::{self, Inventory, Options};
use crate::crd::given::Given;
use crate::input::files::{Files, Filter, work_tree};
use crate::input::helm::Fetcher;
use crate::model::{Hides, Range};
use crate::terminal;
use crate::triage::config::Config;

#[derive(clap::Args)]
#[group(id = "charts")]
pub(super) struct Arguments {
    /// Have Helm pull the charts that Flux or Argo CD pin, and check objects against their CRDs
    #[arg(long, overrides_with = "no_fetch_charts")]
    fetch_charts: bool,
    /// Do not, even if the configuration says to
    #[arg(long, overrides_with = "fetch_charts")]
    no_fetch_charts: bool,
    /// How long Helm may take to pull or render one chart
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    fetch_timeout: u64,
}

impl Arguments {
    /// Adds the charts' CRDs to `given`, and what could not be had to the head.
    pub fn read(
        &self,
        config: &Config,
        range: Option<Range>,
        only_new: bool,
        Sides { head, base, files, base_files, .. }: &mut Sides,
        given: &mut Given,
    ) -> anyhow::Result<()> {
        let (facts, base) = (&mut head.facts, base.as_ref().map(|base| &base.facts.crd));
        if !(self.fetch_charts || config.fetch_charts && !self.no_fetch_charts) {
            facts.crd.unfetched = charts::bumps(&facts.crd, base);
            return Ok(());
        }
        let fetcher = &Fetcher::new(range, Duration::from_secs(self.fetch_timeout))?;
        let earlier = base_files.as_ref().filter(|_| !facts.crd.objects.is_empty());
        let whole =
            earlier.map(|earlier| whole_sides(files, earlier, config)).transpose()?.flatten();
        let pinning = whole
            .as_ref()
            .map_or((&facts.crd, base), |(new, old)| (&new.facts.crd, Some(&old.facts.crd)));
        let fetch = Fetch { fetcher, files, head: &facts.crd, base, pinning, only_new };
        let (unfetched, unknowns) = fetch.add_to(given)?;
        let failures = unknowns.iter().filter(|unknown| unknown.hides == Hides::Crd);
        let failures: BTreeSet<_> = failures.map(|failure| &failure.message).collect();
        if failures.len() > unfetched.len() {
            let count = terminal::plural(failures.len(), "chart");
            terminal::say(&format!("{count} could not be fetched; --verbose says why"));
        }
        facts.crd.unfetched = unfetched;
        facts.crd.unfollowed.extend(unknowns.iter().filter(|step| step.digest.is_some()).cloned());
        facts.unknowns.extend(unknowns);
        Ok(())
    }
}

/// Both sides of the whole work tree, if only a part is checked. A chart may be pinned anywhere.
fn whole_sides(
    files: &Files,
    base: &Files,
    config: &Config,
) -> anyhow::Result<Option<(Inventory, Inventory)>> {
    let (cwd, root) = (files.on_disk_at(Path::new("")), files.on_disk_at(files.root()));
    let Some(top) = work_tree(&root).filter(|_| base.revision_name().is_some()) else {
        return Ok(None);
    };
    if pathdiff::diff_paths(top, &cwd).is_some_and(|top| files.covers(&top)) {
        return Ok(None);
    }
    let filter = Filter {
        has_reader: inventory::has_reader,
        is_excluded: &|path| config.exclude.matches(path),
    };
    let whole = Files::on_disk(&cwd, &[top.to_owned()], &filter)?.unpacked();
    let options = Options { is_excluded: filter.is_excluded, ..Options::default() };
    let before = base.below(whole.root(), &whole, &filter);
    before.map(|before| Inventory::with_base(&whole, &before.unpacked(), options)).transpose()
}
