//! `--release`: reads what users have of the CRDs that a change touches.

use anyhow::Context as _;

use crate::check::inventory::{Inventory, Options};
use crate::crd;
use crate::crd::facts::Release;
use crate::input::files::{Files, Filter, Tag};
use crate::input::unparsed;
use crate::terminal;

pub(super) struct Releases<'a> {
    pub tags: &'a [Tag],
    /// By the user, who must then learn that it cannot be read.
    pub is_named: bool,
    pub files: &'a Files,
    pub filter: &'a Filter<'a>,
    pub options: Options<'a>,
}

impl Releases<'_> {
    pub fn read(&self, head: &Inventory, base: &Inventory) -> anyhow::Result<Vec<Release>> {
        let touched = crd::touched(&head.facts.crd.crds, &base.facts.crd.crds);
        let mut releases = Vec::new();
        for tag in self.tags.iter().filter(|_| !touched.is_empty()) {
            let read = || {
                let files = self.files.at(tag.open(self.files)?, self.filter).whole();
                let found = base.in_release(&touched, files, self.options)?;
                found.iter().try_for_each(require_whole).map(|()| found)
            };
            let name = tag.name.as_str().into();
            match read().with_context(|| format!("in the release `{name}`")) {
                Ok(None) => {}
                Ok(Some(found)) => releases.push(Release { name, crds: found.facts.crd.crds }),
                Err(error) if self.is_named => return Err(error),
                Err(error) => {
                    terminal::say(&format!("{error:#}\nso everything counts as released"));
                    return Ok(Vec::new());
                }
            }
        }
        Ok(releases)
    }
}

fn require_whole(release: &Inventory) -> anyhow::Result<()> {
    release.require_complete()?;
    unparsed::require_crds_parsed(&release.facts.crd.unparsed)
}
