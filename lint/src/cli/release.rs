//! `--release`: reads what users have of the CRDs that a change touches.

use std::collections::HashSet;

use anyhow::Context as _;

use crate::check::inventory::{Inventory, Options, has_reader};
use crate::crd;
use crate::crd::facts::{CrdCopy, Facts, Release};
use crate::input::files::{Files, Filter, Tag, display};
use crate::input::{unparsed, unread};
use crate::model::Unchecked;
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
    pub fn read(&self, touched: &[&CrdCopy], base: &Inventory) -> anyhow::Result<Vec<Release>> {
        let mut releases = Vec::new();
        for tag in self.tags {
            let read = self.read_one(tag, touched, base);
            match read.with_context(|| format!("in the release `{}`", tag.name)) {
                Ok(release) => releases.extend(release),
                Err(error) if self.is_named => return Err(error),
                Err(error) => {
                    terminal::say(&format!("{error:#}\nso everything counts as released"));
                    releases.push(self.unread(tag, touched, base));
                }
            }
        }
        Ok(releases)
    }

    /// Its Go types may still show what users of that release could do.
    fn unread(&self, tag: &Tag, touched: &[&CrdCopy], base: &Inventory) -> Release {
        let go = tag.open(self.files).ok().and_then(|tree| self.files.at(&tree, self.filter).go());
        Release {
            name: tag.name.as_str().into(),
            crds: Vec::new(),
            charts: Vec::new(),
            too_early: HashSet::new(),
            go: crd::read_go_later(
                go,
                touched.iter().copied().cloned().collect(),
                &base.facts.crd.go,
            ),
            unread: touched.iter().map(|copy| copy.crd.name.clone()).collect(),
        }
    }

    /// `None` if it has no CRD at all.
    fn read_one(
        &self,
        tag: &Tag,
        touched: &[&CrdCopy],
        base: &Inventory,
    ) -> anyhow::Result<Option<Release>> {
        let revision = tag.open(self.files)?;
        let files = self.files.at(&revision, self.filter);
        let go = files.go();
        let (found, has_crds) = base.in_release(touched, files.whole(), self.options)?;
        found.require_complete()?;
        unparsed::require_crds_parsed(&found.facts.crd.unparsed)?;

        let crds = &found.facts.crd.crds;
        let is_read = |file: &_, name: &str| {
            crds.iter().any(|copy| copy.crd.name == name && copy.file() == file)
        };
        let absent = touched.iter().filter(|copy| !is_read(copy.file(), &copy.crd.name));
        let absent: Vec<_> = absent.map(|copy| &*copy.crd).collect();
        let (mut doubts, mut too_early) = (Vec::new(), HashSet::new());
        if !absent.is_empty() {
            let has_reader = |path: &_| has_reader(path) || unread::may_be_source(path);
            let filter = Filter { has_reader, is_excluded: &|_| false };
            let all = self.files.all_at(&revision, &filter).unpacked();
            let holders = unread::holders(&all, &absent).into_iter();
            let unread = holders.filter(|(file, crd)| !is_read(file, &crd.name));
            doubts.extend(unread.map(|(file, crd)| (&crd.name, display(file))));
            let remote = first_new(found.facts.unknowns.iter(), &base.facts.unknowns);
            let held: HashSet<_> = doubts.iter().map(|&(name, _)| name).collect();
            for name in held.into_iter().filter(|_| remote.is_none()) {
                let copies = touched.iter().filter(|copy| copy.crd.name == *name);
                let versions: Vec<_> = copies
                    .flat_map(|copy| &copy.crd.versions)
                    .map(|version| &*version.name)
                    .collect();
                too_early.extend((!unread::may_name(&all, &versions)).then(|| name.clone()));
            }
            doubts.extend(absent.iter().filter_map(|crd| Some((&crd.name, remote.clone()?))));
        }
        for old in touched {
            let copies = crds.iter().filter(|copy| copy.crd.name == old.crd.name);
            let step = first_new(copies.flat_map(CrdCopy::doubts_that_matter), &old.doubts);
            doubts.extend(step.map(|file| (&old.crd.name, file)));
        }
        let mut unread = HashSet::new();
        for (name, file) in doubts.into_iter().filter(|(name, _)| unread.insert(name.to_string())) {
            terminal::say(&format!(
                "in the release `{}`: cannot tell what {file} makes of {name}\n\
                 so all of that CRD counts as released",
                tag.name
            ));
        }
        let (name, Facts { crds, charts, .. }) = (tag.name.as_str().into(), found.facts.crd);
        let typed = crds.iter().chain(touched.iter().copied()).cloned().collect();
        let go = crd::read_go_later(go, typed, &base.facts.crd.go);
        Ok((has_crds || !unread.is_empty()).then_some(Release {
            name,
            crds,
            charts,
            go,
            unread,
            too_early,
        }))
    }
}

/// The file of the first step that could not be followed in a release, and that the base lacks.
fn first_new<'a>(
    mut in_release: impl Iterator<Item = &'a Unchecked>,
    in_base: &[Unchecked],
) -> Option<String> {
    let is_new =
        |step: &&Unchecked| in_base.iter().all(|other| other.place.text() != step.place.text());
    in_release.find(is_new).map(|step| step.place.source.file())
}
