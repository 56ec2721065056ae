//! The objects that charts print on each side of a change.

use std::collections::HashMap;

use super::copies::GroupKind;
use crate::crd::facts::{CrdCopy, Facts, Object};

/// In the head, and then in the base.
pub(crate) struct Templates<'a>([HashMap<GroupKind<'a>, Vec<&'a Object>>; 2]);

impl<'a> Templates<'a> {
    pub fn of(sides: [&'a Facts; 2]) -> Self {
        Self(sides.map(|side| {
            let mut by_kind = HashMap::<_, Vec<_>>::new();
            for object in side.objects.iter().filter(|object| object.install.chart.is_some()) {
                by_kind.entry(GroupKind::of(object)).or_default().push(object);
            }
            by_kind
        }))
    }

    /// Those of the kind that `copy` defines.
    pub fn objects(&self, copy: &'a CrdCopy) -> [&[&'a Object]; 2] {
        let kind = GroupKind::defined_by(&copy.crd);
        self.0.each_ref().map(|side| side.get(&kind).map_or(&[][..], Vec::as_slice))
    }

    /// Whether `copy` is under a chart's `crds/`, and the change is to a template of its kind.
    pub fn use_anew(&self, copy: &'a CrdCopy) -> bool {
        let [head, base] = self.objects(copy).map(|side| {
            side.iter().map(|Object { document, install, .. }| {
                (&document.source.text, install.is_off, document.root().to_json())
            })
        });
        copy.install.chart.as_ref().is_some_and(|chart| !chart.is_template) && head.ne(base)
    }
}
