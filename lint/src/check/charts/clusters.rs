//! Tells what goes to one cluster: what has one destination, or else all that one app, or one folder
//! of apps, deploys.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::crd::facts::Facts;
use crate::input::files::Files;
use crate::input::gitops::{self, Destination, Pin};

pub(super) struct Clusters<'a> {
    /// Each root, or file in no root, with all that is above it, and itself.
    ancestors: HashMap<&'a Path, BTreeSet<&'a Path>>,
    /// Those of the apps that deploy each.
    destinations: HashMap<&'a Path, Vec<Option<Destination>>>,
}

impl<'a> Clusters<'a> {
    pub fn of(files: &Files, sides: &[&'a Facts]) -> Self {
        let mut parents = HashMap::<&Path, BTreeSet<&Path>>::new();
        let mut destinations = HashMap::<&Path, Vec<_>>::new();
        for side in sides {
            for (root, apps) in &side.kustomizations.deployers {
                destinations.entry(root).or_default().extend(apps.iter().map(Destination::of));
            }
            for root in &side.kustomizations.roots {
                let own = side.kustomizations.parents.get(root).into_iter().flatten();
                parents.entry(root).or_default().extend(own.map(PathBuf::as_path));
            }
            let mut add = |file: &'a Path, parent: Option<&'a Path>| {
                parents.entry(file).or_default().extend(parent)
            };
            for pin in side.pins.iter().filter(|pin| pin.root.is_none()) {
                add(&pin.file, pin.file.parent());
            }
            let plain = side.objects.iter().filter(|object| object.install.roots.is_empty());
            let plain: Vec<&Path> = plain.map(|object| &*object.document.source.path).collect();
            for app in &side.objects {
                for (folder, depth) in gitops::plain_folders(files, &app.document) {
                    let is_deployed = |file: &&&Path| {
                        file.ancestors().skip(1).take(depth).any(|above| above == folder)
                    };
                    for &file in plain.iter().filter(is_deployed) {
                        destinations.entry(file).or_default().push(Destination::of(&app.document));
                    }
                    for home in app.homes() {
                        add(home, home.parent().filter(|_| app.install.roots.is_empty()));
                        plain.iter().filter(is_deployed).for_each(|&file| add(file, Some(home)));
                    }
                }
            }
        }
        let ancestors = |&home: &&'a Path| {
            let (mut found, mut next) = (BTreeSet::new(), vec![home]);
            while let Some(home) = next.pop() {
                if found.insert(home) {
                    next.extend(parents.get(home).into_iter().flatten());
                }
            }
            (home, found)
        };
        Self { ancestors: parents.keys().map(ancestors).collect(), destinations }
    }

    /// Whether the objects of `home` are known to go where `pin` does.
    pub fn joins(&self, pin: &Pin, home: &Path) -> bool {
        let both = self.ancestors.get(pin.home()).zip(self.ancestors.get(home));
        let is_related = both.is_some_and(|(own, other)| !own.is_disjoint(other));
        let is_same = |theirs: &Option<Destination>| {
            let both = pin.destination.as_ref().zip(theirs.as_ref());
            both.and_then(|(own, theirs)| own.is(theirs)).unwrap_or(is_related)
        };
        self.destinations.get(home).map_or(is_related, |theirs| theirs.iter().any(is_same))
    }
}
