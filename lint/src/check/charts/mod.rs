//! `--fetch-charts`: the CRDs of the charts that each side pins become its given CRDs.

mod changes;
mod clusters;
mod needs;
mod sides;

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use self::changes::{Changes, is_bump, unfetched};
use self::needs::{of_crd, of_object};
use crate::crd::Reader;
use crate::crd::facts::{CrdCopy, Facts, Object, Unfetched};
use crate::crd::given::Given;
use crate::input::files::Files;
use crate::input::gitops::Pin;
use crate::input::helm::{Fetcher, Printed, Release};
use crate::model::{Cause, Hides, Unchecked};

/// Without `--fetch-charts`.
pub(crate) fn bumps(head: &Facts, base: Option<&Facts>) -> Vec<Unfetched> {
    let changed = Changes::of(&head.pins, base.map(|base| &*base.pins)).changed.into_iter();
    changed.filter(|&change| is_bump(change)).filter_map(unfetched).collect()
}

pub(crate) struct Fetch<'a> {
    pub fetcher: &'a Fetcher,
    pub files: &'a Files,
    pub head: &'a Facts,
    pub base: Option<&'a Facts>,
    /// The sides whose pins count. They may reach further than what is checked.
    pub pinning: (&'a Facts, Option<&'a Facts>),
    pub only_new: bool,
}

/// The CRDs that Helm printed, and those that values which are not known may turn on.
type Crds = Result<[Vec<CrdCopy>; 2], String>;
type Fetched<'a> = HashMap<&'a Release, Crds>;

impl<'a> Fetch<'a> {
    /// Returns the changes that it could not check, and what else is not known.
    pub fn add_to(&self, given: &mut Given) -> anyhow::Result<(Vec<Unfetched>, Vec<Unchecked>)> {
        let (pins, old_pins) = (&self.pinning.0.pins, self.pinning.1.map(|base| &*base.pins));
        let (changes, mut fetched) = (Changes::of(pins, old_pins), Fetched::new());
        // Where a range stays, the newest version in it shows what an edit or a removal does.
        let (moved, kept): (Vec<_>, Vec<_>) = changes
            .changed
            .iter()
            .copied()
            .partition(|&change| is_bump(change) || change[1].is_none());
        for (changed, takes_ranges) in [(moved, false), (kept, true)] {
            self.fetch(changed.into_iter().flatten().flatten(), takes_ranges, &mut fetched)?;
        }
        let edited = self.base.map(|base| needs::changed_objects(self.head, base));
        if let Some(edited) = &edited {
            self.fetch_needed(edited, &changes, given, &mut fetched)?;
        }
        if edited.is_none() || !self.only_new {
            self.fetch(changes.same.iter().copied(), false, &mut fetched)?;
        }
        let [new, old] = sides::of(self, &changes, &fetched);
        given.new.crds.extend(new);
        given.old.crds.extend(old);

        let failure = |pin: &Pin| fetched.get(&pin.release)?.as_ref().err();
        let unchecked = changes.changed.iter().filter_map(|&change| {
            let why = |pin: &Pin| {
                Some(format!("{} was not fetched: {}", pin.release.address, failure(pin)?))
            };
            let why = Some(change.into_iter().flatten().find_map(why)?);
            let can_be_mended = change[0].is_some_and(|new| {
                failure(new).is_some() && new.release.address.obstacle.is_none()
            });
            Some(Unfetched { why, can_be_mended, ..unfetched(change)? })
        });
        let read = pins.iter().filter(|pin| fetched.contains_key(&pin.release));
        let unknowns = read.flat_map(|pin| match failure(pin) {
            Some(why) => {
                let message =
                    format!("the {} {} was not fetched: {why}", pin.noun, pin.release.address);
                vec![Unchecked::new(pin.place.clone(), Cause::Unfollowed, Hides::Crd, message)]
            }
            None => pin.unknowns.clone(),
        });
        let mut unknowns: Vec<_> = unknowns.collect();
        let mut lacking = changes.same.iter().filter(|pin| pin.noun == "chart");
        if let Some((pin, why)) = lacking.find_map(|pin| Some((pin, failure(pin)?))) {
            let sides = [&self.head.crds, &given.new.crds, &given.old.crds];
            let known: HashSet<_> = sides.into_iter().flatten().map(of_crd).collect();
            let mut edited = edited.unwrap_or_default();
            edited.retain(|object| !known.contains(&of_object(object)));
            unknowns.extend(edited.into_iter().filter_map(|object| needs::unmet(object, pin, why)));
        }
        Ok((unchecked.collect(), unknowns))
    }

    fn fetch(
        &self,
        pins: impl Iterator<Item = &'a Pin>,
        takes_ranges: bool,
        fetched: &mut Fetched<'a>,
    ) -> anyhow::Result<()> {
        let mut first = HashMap::new();
        for pin in pins.filter(|pin| !fetched.contains_key(&pin.release)) {
            first.entry(&pin.release).or_insert(pin);
        }
        let (ranges, exact) =
            first.keys().copied().partition(|release| takes_ranges && release.address.is_range());
        let (mut printed, reader) = (self.fetcher.crds(exact)?, Reader::default());
        printed.extend(self.fetcher.crds_in_ranges(ranges)?);
        fetched.par_extend(printed.into_par_iter().map(|(release, printed)| {
            let read = |printed: Printed| {
                let [sure, maybe] =
                    printed.texts().map(|text| first[release].resources(text, self.files));
                Ok([sure?, maybe?].map(|resources| reader.read(resources).crds))
            };
            (release, printed.and_then(read))
        }));
        Ok(())
    }

    /// Looks for the kinds of the objects that changed, and for those that a changed chart had.
    fn fetch_needed(
        &self,
        edited: &[&Object],
        changes: &Changes<'a>,
        given: &Given,
        fetched: &mut Fetched<'a>,
    ) -> anyhow::Result<()> {
        let mine: HashSet<_> = self.head.objects.iter().map(of_object).collect();
        let mut lacking: HashSet<_> = HashSet::from_iter(edited.iter().copied().map(of_object));
        let checked = changes.changed.iter().filter(|[new, _]| {
            new.is_none_or(|new| fetched.get(&new.release).is_some_and(Result::is_ok))
        });
        let had: HashSet<_> = checked
            .filter_map(|[_, old]| *old)
            .flat_map(|old| crds(old, fetched))
            .map(of_crd)
            .collect();
        lacking.extend(mine.iter().filter(|name| had.contains(name)));
        let (mut rest, mut most) = (changes.same.clone(), 1);
        loop {
            let pins = self.pinning.0.pins.iter();
            let used: Vec<_> = pins
                .filter(|pin| crds(pin, fetched).any(|copy| mine.contains(&of_crd(copy))))
                .collect();
            let known = used.iter().flat_map(|pin| crds(pin, fetched));
            let known: HashSet<_> =
                known.chain(&self.head.crds).chain(&given.new.crds).map(of_crd).collect();
            lacking.retain(|name| !known.contains(name));
            // The objects of another cluster must meet that cluster's version.
            let is_in_use = |other: &mut &Pin| {
                used.iter().any(|pin| pin.release.address.name == other.release.address.name)
            };
            let mut next: Vec<_> = rest.extract_if(.., is_in_use).collect();
            if next.is_empty() {
                next = needs::take_next(&mut rest, &lacking, most);
            }
            if next.is_empty() {
                return Ok(());
            }
            self.fetch(next.into_iter(), true, fetched)?;
            most = most.saturating_mul(2);
        }
    }
}

fn crds<'f>(pin: &Pin, fetched: &'f Fetched<'_>) -> impl Iterator<Item = &'f CrdCopy> + use<'f> {
    let crds: Option<&'f Crds> = fetched.get(&pin.release);
    crds.into_iter().flatten().flatten().flatten()
}
