//! What the live Profile CRD prunes of the plugins.
//!
//! The API server prunes on reading too, so neither object in a review shows what a write erases.

use std::collections::BTreeMap;

use crdlint_manifest::{Path, Segment};

use super::PluginKind;

/// A part of `spec.plugins` that a CRD can prune.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PluginPart {
    /// The list itself, so that nothing shows whether a Profile has plugins.
    List,
    /// The `kind` of each.
    Kind,
    /// The spec of a plugin of this kind; `None` for a kind that only some controller knows.
    Spec(Option<PluginKind>),
}

impl PluginPart {
    /// Every part, the widest first.
    pub fn all() -> impl Iterator<Item = Self> {
        let kinds = PluginKind::ALL.into_iter().map(Some).chain([None]);
        [Self::List, Self::Kind].into_iter().chain(kinds.map(Self::Spec))
    }

    /// The places in a Profile that must be kept.
    pub fn paths(self) -> Vec<Path> {
        let place = self.place();
        match self {
            Self::List | Self::Kind => vec![place],
            Self::Spec(Some(kind)) => kind.fields().iter().map(|key| place.child(*key)).collect(),
            Self::Spec(None) => vec![place.child(Segment::AnyValue)],
        }
    }

    /// The field whose schema is at fault.
    pub fn place(self) -> Path {
        let list = Path::from(["spec", "plugins"]);
        match self {
            Self::List => list,
            Self::Kind => list.child(Segment::AnyItem).child("kind"),
            Self::Spec(_) => list.child(Segment::AnyItem).child("spec"),
        }
    }

    /// What mends that schema.
    pub fn fix(self) -> &'static str {
        match self {
            Self::List | Self::Kind => "declare it again",
            Self::Spec(_) => "give it `x-kubernetes-preserve-unknown-fields: true`",
        }
    }
}

/// What the CRD does to one write.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pruning {
    /// The CRD was read.
    Known {
        /// For each part that is lost, the version of the CRD that is at fault.
        losses: BTreeMap<PluginPart, String>,
        /// It pruned more until a moment ago, so a client may still hold a pruned Profile.
        is_just_mended: bool,
    },
    /// The CRD could not be read.
    Unavailable,
}

/// Each of these gives the fault and its fix, if there is one.
impl Pruning {
    /// Nothing is pruned, or there is no CRD to check.
    pub const NONE: Self = Self::Known { losses: BTreeMap::new(), is_just_mended: false };

    pub(super) fn of_list(&self) -> Option<String> {
        self.of(PluginPart::List)
    }

    pub(super) fn of_plugin(&self, kind: Option<PluginKind>) -> Option<String> {
        let parts = [PluginPart::List, PluginPart::Kind, PluginPart::Spec(kind)];
        parts.into_iter().find_map(|part| self.of(part))
    }

    pub(super) fn of_known_kinds(&self) -> Option<String> {
        PluginKind::ALL.into_iter().find_map(|kind| self.of_plugin(Some(kind)))
    }

    fn of(&self, part: PluginPart) -> Option<String> {
        let Self::Known { losses, .. } = self else { return None };
        let (version, place, fix) = (losses.get(&part)?, part.place(), part.fix());
        Some(format!(
            "the Profile CRD prunes {place}; in version {version} of profiles.kubeflow.org, {fix}"
        ))
    }
}
