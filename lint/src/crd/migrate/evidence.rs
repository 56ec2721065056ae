//! Keeps the undeclared fields that the CRD itself, or a real object, shows to be in use.

use std::collections::HashMap;

use crdlint_manifest::Path;
use crdlint_schema::{Api, Crd, Version};
use serde_json::Value;

use super::structure::mark;
use super::{Schemas, value_at};
use crate::crd::analysis::mentions::{self, Mentioner};
use crate::model::Document;

/// Documents that may be objects of a CRD, and so show what it is meant to hold. By group and kind.
pub(crate) struct Samples<'a>(HashMap<(&'a str, &'a str), Vec<&'a Document>>);

impl<'a> Samples<'a> {
    pub fn among(documents: impl IntoIterator<Item = &'a Document>) -> Self {
        let mut by_kind = HashMap::<_, Vec<_>>::new();
        for document in documents {
            by_kind.entry((document.group(), document.kind())).or_default().push(document);
        }
        Self(by_kind)
    }

    fn of(&'a self, crd: &'a Crd) -> &'a [&'a Document] {
        self.0.get(&(&crd.group, &crd.names.kind)).map_or(&[], Vec::as_slice)
    }
}

/// Marks each object of `new` that would drop such a field, and says whether there was any.
pub(super) fn keep_what_is_used(
    schemas: &mut Schemas<'_>,
    new: &Crd,
    samples: &Samples<'_>,
) -> bool {
    let samples = samples.of(new);
    let mut has_marked = false;
    for version in &new.versions {
        for (field, user) in named_by_crd(version).chain(used_by_objects(new, version, samples)) {
            let Some((_, owner)) = version.locate(&field.parent()) else { continue };
            let Some((root, below)) = schemas.split(new, &owner) else { continue };
            let at = root.join(&below.iter().cloned().collect());
            if value_at(schemas.draft, &at).and_then(Value::as_object_mut).is_some_and(mark) {
                let key = field.last_key().unwrap_or_default();
                schemas.choices.record(&at, format!("keeps unlisted keys, since {user} `{key}`"));
                has_marked = true;
            }
        }
    }
    has_marked
}

fn named_by_crd(version: &Version) -> impl Iterator<Item = (Path, String)> {
    mentions::unreachable(version, Api::V1).into_iter().map(|mention| {
        let user = match mention.by {
            Mentioner::Required => "it requires",
            Mentioner::Column(_) => "a printer column shows",
            Mentioner::Scale(_) => "the scale subresource uses",
        };
        (mention.field, user.to_owned())
    })
}

fn used_by_objects(crd: &Crd, version: &Version, samples: &[&Document]) -> Vec<(Path, String)> {
    // Without a webhook, what is written in any version has to survive the one that is stored.
    let stores_all = version.storage && !crd.converts_by_webhook();
    let passes_through =
        |sample: &&Document| stores_all || sample.group_version().1 == version.name;
    let dropped = |sample: &Document| {
        let user = format!("{} has", sample.source.file());
        version
            .prune(&mut sample.root().to_json())
            .into_iter()
            .map(move |field| (field, user.clone()))
    };
    samples.iter().copied().filter(passes_through).flat_map(dropped).collect()
}
