//! Walks two copies of a CRD side by side.

use std::collections::BTreeSet;

use crdlint_manifest::{Path, Segment};
use crdlint_schema::{Crd, Schema, Version};

use super::keywords;
use crate::model::difference::{Action, Change};

pub(super) fn between(old: &Crd, new: &Crd) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut changed = |version, details: Vec<String>| {
        let change = Change { details, ..whole(Action::Changed, version) };
        changes.extend(Some(change).filter(|it| !it.details.is_empty()));
    };
    changed(None, keywords::of_crds(old, new));
    let kept = new.versions.iter().filter_map(|new| Some((old.version(&new.name)?, new)));
    kept.clone().for_each(|(old, new)| changed(Some(new), keywords::of_versions(old, new)));
    for (action, side, other) in [(Action::Added, new, old), (Action::Removed, old, new)] {
        let own = side.versions.iter().filter(|it| other.version(&it.name).is_none());
        changes.extend(own.map(|version| whole(action, Some(version))));
    }
    for (old, new) in kept {
        let (mut walk, none) = (Walk { version: new, changes: &mut changes }, Schema::default());
        let [old, new] = [old, new].map(|it| it.schema.as_deref().unwrap_or(&none));
        walk.node(&Path::root(), Some(old), Some(new), [false; 2]);
    }
    changes
}

/// A change to the CRD, or to one version, and to no field.
pub(super) fn whole(action: Action, version: Option<&Version>) -> Change {
    let versions = Vec::from_iter(version.map(|it| it.name.clone()));
    Change { action, versions, path: None, details: Vec::new(), breaks: Vec::new() }
}

struct Walk<'a> {
    version: &'a Version,
    changes: &'a mut Vec<Change>,
}

impl Walk<'_> {
    /// A field that comes or goes stands for all that is below it.
    fn node(
        &mut self,
        path: &Path,
        old: Option<&Schema>,
        new: Option<&Schema>,
        required: [bool; 2],
    ) {
        let (action, mut details) = match (old, new) {
            (Some(old), Some(new)) if old == new => (Action::Changed, Vec::new()),
            (Some(old), Some(new)) => {
                self.children(path, old, new);
                (Action::Changed, keywords::of_schemas(old, new))
            }
            (None, Some(new)) => (Action::Added, Vec::from_iter(new.ty.map(|it| it.to_string()))),
            (Some(_), None) => (Action::Removed, Vec::new()),
            (None, None) => (Action::Changed, Vec::new()),
        };
        match required {
            [false, true] => details.push("now required".to_owned()),
            [true, false] if action != Action::Removed => details.push("now optional".to_owned()),
            _ => {}
        }
        if action != Action::Changed || !details.is_empty() {
            let path = Some(path.clone());
            self.changes.push(Change { path, details, ..whole(action, Some(self.version)) });
        }
    }

    fn children(&mut self, path: &Path, old: &Schema, new: &Schema) {
        let names =
            [old, new].map(|it| it.properties.names().chain(it.required.iter().map(|it| &**it)));
        for name in names.into_iter().flatten().collect::<BTreeSet<_>>() {
            let required = [old, new].map(|it| it.required.iter().any(|it| it == name));
            self.node(
                &path.child(name),
                old.properties.get(name),
                new.properties.get(name),
                required,
            );
        }
        let (items, values) = (path.child(Segment::AnyItem), path.child(Segment::AnyValue));
        self.node(&items, old.items.as_deref(), new.items.as_deref(), [false; 2]);
        self.node(&values, old.map_values(), new.map_values(), [false; 2]);
    }
}
