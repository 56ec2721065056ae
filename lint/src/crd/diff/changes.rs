//! Walks two copies of a CRD side by side.

use std::collections::{BTreeSet, HashMap};

use crdlint_manifest::{Path, Segment};
use crdlint_schema::{Crd, Schema, Version};

use super::keywords;
use crate::model::difference::{Action, Change};

pub(super) fn between(old: &Crd, new: &Crd) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut changed = |version, details: Vec<String>| {
        let change = Change { details, ..whole(Action::Changed, version) };
        changes.extend(Some(change).filter(|change| !change.details.is_empty()));
    };
    changed(None, keywords::of_crds(old, new));
    let kept = new.versions.iter().filter_map(|new| Some((old.version(&new.name)?, new)));
    kept.clone().for_each(|(old, new)| changed(Some(new), keywords::of_versions(old, new)));
    for (action, side, other) in [(Action::Added, new, old), (Action::Removed, old, new)] {
        let own = side.versions.iter().filter(|version| other.version(&version.name).is_none());
        changes.extend(own.map(|version| whole(action, Some(version))));
    }
    for (old, new) in kept {
        let none = Schema::default();
        let mut walk = Walk { version: new, changes: &mut changes, types: HashMap::new() };
        let [old, new] = [old, new].map(|version| version.schema.as_deref().unwrap_or(&none));
        walk.node(&Path::root(), Some(old), Some(new), [false; 2], None);
    }
    changes
}

/// A change to the CRD, or to one version, and to no field.
pub(super) fn whole(action: Action, version: Option<&Version>) -> Change {
    let versions = Vec::from_iter(version.map(|version| version.name.clone()));
    let (details, breaks) = Default::default();
    Change { action, versions, path: None, details, breaks, shared_type: None, upstream: None }
}

struct Walk<'a> {
    version: &'a Version,
    changes: &'a mut Vec<Change>,
    /// The objects that changed, by the names of their fields, each at its first place.
    types: HashMap<Vec<&'a str>, Vec<([&'a Schema; 2], Path)>>,
}

impl<'a> Walk<'a> {
    /// A field that comes or goes stands for all that is below it.
    fn node(
        &mut self,
        path: &Path,
        old: Option<&'a Schema>,
        new: Option<&'a Schema>,
        required: [bool; 2],
        around: Option<&Path>,
    ) {
        let (action, mut details) = match (old, new) {
            (Some(old), Some(new)) if old == new => (Action::Changed, Vec::new()),
            (Some(old), Some(new)) => {
                self.children(path, old, new, around);
                (Action::Changed, keywords::of_schemas(old, new))
            }
            (None, Some(new)) => (Action::Added, Vec::from_iter(new.ty.map(|ty| ty.to_string()))),
            (Some(_), None) => (Action::Removed, Vec::new()),
            (None, None) => (Action::Changed, Vec::new()),
        };
        match required {
            [false, true] => details.push("now required".to_owned()),
            [true, false] if action != Action::Removed => details.push("now optional".to_owned()),
            _ => {}
        }
        if action != Action::Changed || !details.is_empty() {
            let (path, shared_type) = (Some(path.clone()), around.cloned());
            self.changes.push(Change {
                path,
                details,
                shared_type,
                ..whole(action, Some(self.version))
            });
        }
    }

    /// The first place with an object that had and has the same fields as the one at `path`.
    fn first_like(&mut self, path: &Path, own: [&'a Schema; 2]) -> Path {
        let known = self.types.entry(own[1].properties.names().collect()).or_default();
        let fields = |sides: [&'a Schema; 2]| sides.map(|side| &side.properties);
        let first = known.iter().find(|&&(other, _)| fields(other) == fields(own));
        first.map(|(_, first)| first.clone()).unwrap_or_else(|| {
            known.push((own, path.clone()));
            path.clone()
        })
    }

    fn children(&mut self, path: &Path, old: &'a Schema, new: &'a Schema, around: Option<&Path>) {
        let own = (!old.properties.is_empty()).then(|| self.first_like(path, [old, new]));
        let names = [old, new]
            .map(|side| side.properties.names().chain(side.required.iter().map(|name| &**name)));
        for name in names.into_iter().flatten().collect::<BTreeSet<_>>() {
            let required = [old, new].map(|side| side.required.iter().any(|key| key == name));
            self.node(
                &path.child(name),
                old.properties.get(name),
                new.properties.get(name),
                required,
                own.as_ref(),
            );
        }
        let (items, values) = (path.child(Segment::AnyItem), path.child(Segment::AnyValue));
        self.node(&items, old.items.as_deref(), new.items.as_deref(), [false; 2], around);
        self.node(&values, old.map_values(), new.map_values(), [false; 2], around);
    }
}
