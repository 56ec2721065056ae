//! Kustomizations and their patches.

mod overlays;
mod read;

use std::path::PathBuf;

use serde_json::Value;

pub(crate) use self::overlays::Overlays;
pub(crate) use self::read::{is_kustomization, read};
use crate::source::Place;

/// What one kustomization builds from, and how it changes that.
#[derive(Clone, Debug)]
pub(crate) struct Kustomization {
    pub folder: PathBuf,
    /// Files, and the folders of other kustomizations.
    pub resources: Vec<PathBuf>,
    /// Folders of kustomizations whose patches apply to this one's resources.
    pub components: Vec<PathBuf>,
    pub patches: Vec<Patch>,
    /// Files that hold patches or settings, and so no objects.
    pub patch_files: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub(crate) struct Patch {
    pub place: Place,
    pub target: Target,
    pub change: Change,
}

/// The resources that a patch is for. What is `None` matches anything.
#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    pub kind: Option<String>,
    /// A regular expression for the whole name.
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Change {
    Merge(Value),
    Json6902(Value),
    /// A kustomize replacement: it fills in values, and leaves a schema as it is.
    Replacement,
    /// Why it cannot be applied.
    Unknown(String),
}
