//! The installs that a new CRD was left out of, and those whose roles it was left out of.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::archive;
use super::copies::prefer;
use super::grants::{self, Grants};
use super::installs::{Home, built, plain};
use crate::crd::Context;
use crate::crd::facts::CrdCopy;
use crate::model::{Place, Unchecked};

#[derive(Default)]
pub(crate) struct Omissions<'a> {
    pub left_out: Vec<LeftOut<'a>>,
    pub ungranted: Vec<Ungranted<'a>>,
    pub doubtful: Vec<Doubtful<'a>>,
}

/// An install that has all the siblings of `crd`.
pub(crate) struct LeftOut<'a> {
    pub crd: &'a CrdCopy,
    pub home: Home<'a>,
    /// The install's copy of one of them.
    pub sibling: &'a CrdCopy,
}

/// An install whose roles grant all the siblings of `crd`.
pub(crate) struct Ungranted<'a> {
    pub crd: &'a CrdCopy,
    pub home: Home<'a>,
    /// Where one of them is granted.
    pub place: Place,
    /// Where this change grants `crd` to another role.
    pub example: Option<Place>,
}

/// One of those, unless a step that was not followed makes up for it.
pub(crate) struct Doubtful<'a> {
    pub crd: &'a CrdCopy,
    pub home: Home<'a>,
    pub step: &'a Unchecked,
    /// What may be missing is the grant, and not the CRD.
    pub is_grant: bool,
}

impl<'a> Omissions<'a> {
    pub fn of(context: &Context<'a>) -> Self {
        let mut found = Self::default();
        let Some(base) = context.base else { return found };
        let [now, before] = [context.head, base].map(grants::of);
        for crd in each_crd(context).filter(|copy| is_new(context, &copy.crd.name)) {
            add_left_out(context, crd, &mut found);
            found.doubtful.extend(in_unread_roles(context, crd, &now));
        }
        add_ungranted(context, [&now, &before], &mut found);
        found
    }
}

fn is_new(context: &Context<'_>, name: &str) -> bool {
    context.base_copies().named(name).is_empty()
}

/// A chart that turns a CRD off has not forgotten it.
fn homes(copy: &CrdCopy) -> impl Iterator<Item = Home<'_>> {
    let off = copy.install.chart.as_ref().filter(|_| copy.install.is_off);
    let off = off.map(|chart| Home::Chart(&chart.top.folder));
    built(&copy.install).chain(off).chain(plain(copy.file()))
}

fn copy_in<'a>(context: &Context<'a>, home: Home<'a>, name: &str) -> Option<&'a CrdCopy> {
    context.copies().named(name).iter().copied().find(|copy| homes(copy).any(|own| own == home))
}

/// One copy of each CRD in the head.
fn each_crd<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a CrdCopy> {
    let mut seen = HashSet::new();
    let current = context.head.crds.iter().filter(|copy| !context.copies().is_archived(copy));
    current.filter(move |copy| seen.insert(&copy.crd.name))
}

/// The siblings of a new CRD are the older ones that it is kept with: those of its group, if any.
fn add_left_out<'a>(context: &Context<'a>, crd: &'a CrdCopy, found: &mut Omissions<'a>) {
    let (installs, copies, name) = (&context.installs().head, context.copies(), &*crd.crd.name);
    let older = |home| installs.names(home).filter(|name| !is_new(context, name));
    let own: HashSet<_> = copies.named(name).iter().flat_map(|copy| homes(copy)).collect();
    let is_on_its_own = |&home: &Home<'a>| {
        matches!(home, Home::Root(_) | Home::Chart(_))
            && installs.has(home, name)
            && older(home).next().is_none()
    };
    let mut names: Vec<_> = own.iter().flat_map(|&home| older(home)).collect();
    names.sort_unstable();
    names.dedup();
    let mut siblings: Vec<_> =
        names.iter().filter_map(|name| copies.named(name).first()).copied().collect();
    prefer(&mut siblings, |sibling| sibling.crd.group == crd.crd.group);
    let Some(last) = siblings.last().filter(|_| !own.iter().any(is_on_its_own)) else { return };
    let of_last = copies.named(&last.crd.name);
    // An overlay that adds it to the same files does so on purpose.
    let overlaid = of_last
        .iter()
        .filter(|copy| copy.install.roots.iter().any(|root| own.contains(&Home::Root(root))));
    let overlaid: HashSet<_> = overlaid.map(|copy| copy.file()).collect();
    let unread_beside = |sibling: &CrdCopy| {
        let mut unread = context.head.unparsed.iter().chain(&context.head.unfollowed);
        unread.find(|file| {
            file.path().parent() == sibling.file().parent()
                && file.place.source.text.contains(&crd.crd.names.plural)
        })
    };
    // A file of its own, beside a file with the others, is applied with that.
    let is_applied_with = |sibling: &CrdCopy| {
        let is_near = |copy: &&&CrdCopy| copy.file().parent() == sibling.file().parent();
        sibling.install.is_plain()
            && copies.named(name).iter().filter(is_near).any(|copy| !copy.install.is_in_bundle)
            && of_last.iter().filter(is_near).count() == 1
    };
    // A chart may print the CRDs of a folder, be it only one.
    let is_printed = |sibling: &CrdCopy| {
        context.head.charts.iter().filter(|chart| chart.includes_files).any(|chart| {
            let is_inside = |copy: &CrdCopy| copy.file().starts_with(&chart.folder);
            is_inside(sibling) && !copies.named(name).iter().copied().any(is_inside)
        })
    };
    let mut seen = own.clone();
    // The record of an older release lacks it rightly, even if this change adds that record.
    let records: HashSet<_> =
        archive::superseded(of_last).into_iter().map(CrdCopy::address).collect();
    for &sibling in of_last.iter().filter(|copy| !records.contains(&copy.address())) {
        let charts = homes(sibling).filter(|home| matches!(home, Home::Chart(_)));
        let mut all =
            IndexSet::<_>::from_iter(installs.installs(sibling).into_iter().chain(charts));
        if all.is_empty() && is_printed(sibling) {
            let [_, folder] = plain(sibling.file());
            all.insert(folder);
        }
        for home in all {
            if seen.insert(home)
                && !(matches!(home, Home::Root(_)) && overlaid.contains(sibling.file()))
                && siblings.iter().all(|other| copy_in(context, home, &other.crd.name).is_some())
                && !is_applied_with(sibling)
            {
                match unread_beside(sibling) {
                    Some(step) => {
                        found.doubtful.push(Doubtful { crd, home, step, is_grant: false })
                    }
                    None => found.left_out.push(LeftOut { crd, home, sibling }),
                }
            }
        }
    }
}

/// In each chart that installs the new `crd`, an unread role that names its siblings and not it.
fn in_unread_roles<'a>(
    context: &Context<'a>,
    crd: &'a CrdCopy,
    now: &[Grants<'a>],
) -> Vec<Doubtful<'a>> {
    let in_home = |home: Home<'a>| {
        let older = context.installs().head.names(home).filter(|name| !is_new(context, name));
        let older = older.filter_map(|name| copy_in(context, home, name));
        let siblings = Vec::from_iter(older.filter(|other| other.crd.group == crd.crd.group));
        let unread = || grants::unread_templates(home, context.head);
        let step = unread().find(|file| {
            !siblings.is_empty() && siblings.iter().all(|other| grants::names(file, &other.crd))
        })?;
        let is_named = unread().any(|file| grants::names(file, &crd.crd))
            || now.iter().any(|roles| roles.home == home && roles.has(&crd.crd, context.head));
        (!is_named).then_some(Doubtful { crd, home, step, is_grant: true })
    };
    let homes = context.copies().named(&crd.crd.name).iter().flat_map(|copy| built(&copy.install));
    let charts = homes.filter(|home| matches!(home, Home::Chart(_)));
    IndexSet::<_>::from_iter(charts).into_iter().filter_map(in_home).collect()
}

/// For each CRD that is new, or that this change is the first to grant.
fn add_ungranted<'a>(
    context: &Context<'a>,
    [now, before]: [&[Grants<'a>]; 2],
    Omissions { left_out, ungranted, doubtful }: &mut Omissions<'a>,
) {
    let crds: Vec<_> = each_crd(context).collect();
    for &crd in &crds {
        let granting: Vec<_> = before.iter().filter(|old| old.naming(&crd.crd).is_some()).collect();
        // Loose roles show what a controller needs only by what they gain.
        if granting.iter().any(|old| !matches!(old.home, Home::Folder(_))) {
            continue;
        }
        let mut examples = now.iter().filter(|new| {
            new.naming(&crd.crd).is_some() && granting.iter().all(|old| old.home != new.home)
        });
        let is_new_crd = is_new(context, &crd.crd.name);
        if !is_new_crd && examples.clone().next().is_none() {
            continue;
        }
        let was_granted = |other: &&CrdCopy| {
            other.crd.group == crd.crd.group
                && other.crd.name != crd.crd.name
                && before.iter().any(|old| old.naming(&other.crd).is_some())
        };
        let mut siblings: Vec<_> = crds.iter().copied().filter(was_granted).collect();
        let example =
            examples.find(|new| siblings.iter().any(|other| new.naming(&other.crd).is_some()));
        siblings.retain(|other| example.is_none_or(|example| example.naming(&other.crd).is_some()));
        let needs_it = |grants: &Grants<'a>| {
            let (home, name) = (grants.home, &crd.crd.name);
            let has_it = copy_in(context, home, name).is_some_and(|copy| !copy.install.is_off)
                || left_out.iter().any(|other| (other.home, &other.crd.crd.name) == (home, name));
            // The CRDs may be in a chart of their own.
            let is_controller_alone = || {
                !matches!(home, Home::Folder(_))
                    && siblings.iter().any(|other| grants.writing_status(&other.crd).is_some())
                    && siblings.iter().all(|other| {
                        copy_in(context, home, &other.crd.name)
                            .is_none_or(|copy| copy.install.is_off)
                    })
            };
            has_it && is_new_crd || example.is_some() && (has_it || is_controller_alone())
        };
        let example = example.and_then(|example| example.naming(&crd.crd));
        for grants in now {
            let home = grants.home;
            let places: Option<Vec<_>> =
                siblings.iter().map(|other| grants.naming(&other.crd)).collect();
            let Some(place) = places.and_then(|mut places| places.pop()) else { continue };
            match grants.doubt_about(&crd.crd, context.head) {
                _ if !needs_it(grants) || grants.has(&crd.crd, context.head) => {}
                Some(step) => doubtful.push(Doubtful { crd, home, step, is_grant: true }),
                None => ungranted.push(Ungranted { crd, home, place, example: example.clone() }),
            }
        }
    }
}
