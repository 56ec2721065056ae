//! `crdlint init`.

use std::path::Path;

use anyhow::Context as _;

use super::{Outcome, accept};
use crate::check::guesses::Guesses;
use crate::check::inventory::{self, Inventory, Options};
use crate::input::files::{Files, Filter, display, normalize};
use crate::terminal::{self, inert};
use crate::triage::config::{Additions, Config};

const LINES_FOR_CI: &str = concat!(
    "
On GitHub, add these steps to a workflow for pull requests. OWNER/REPO is where crdlint is hosted.

    - uses: actions/checkout@v5
    - uses: OWNER/REPO@v",
    env!("CARGO_PKG_VERSION"),
    "

In any other CI, fetch the target branch and the tags, and run:

    crdlint check --base origin/main --merge-base --only-new
"
);

pub(super) fn run(cwd: &Path) -> anyhow::Result<Outcome> {
    let nearest = Config::load(cwd, None)?;
    // Its patterns are relative to its own folder.
    let top = &normalize(&cwd.join(nearest.folder()));
    let _turn = accept::wait_for_turn(&top.join(Config::load(top, None)?.file()));
    let config = Config::load(top, None)?;
    let is_excluded = &|path: &Path| config.exclude.matches(path);
    let filter = Filter { has_reader: inventory::has_reader, is_excluded };
    let files = Files::on_disk(top, &[".".into()], &filter)?.unpacked();
    let inventory = Inventory::of(&files, Options { is_excluded, ..Options::default() })?;

    let Guesses { exclude, soften } = Guesses::about(&files, &inventory.facts.crd, &config);
    let release = config.release.is_none() && files.has_tags();
    let additions = Additions { release, exclude, soften };
    let (file, summary) = (inert(&display(nearest.file())), additions.summary());
    let lines = if summary.is_empty() && config.source.is_some() {
        format!("Nothing to add to {file}.\n")
    } else {
        accept::write(&config, &config.with(&additions)?, top)
            .with_context(|| format!("{file} is as it was"))?;
        let summary: String = summary.iter().map(|line| format!("  {}\n", inert(line))).collect();
        let advice = if additions.exclude.is_empty() && additions.soften.is_empty() {
            ""
        } else {
            "These are guesses from names. Delete any that covers what you ship.\n"
        };
        format!("Wrote {file}.\n{summary}{advice}")
    };
    terminal::print(&(lines + LINES_FOR_CI))?;
    Ok(Outcome::Clean)
}
