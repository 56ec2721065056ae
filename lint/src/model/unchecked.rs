//! What was not checked: a file, a step of a build, or a single value.

use std::hash::{BuildHasher as _, Hash};
use std::path::PathBuf;

use crdlint_manifest::{Encoding, Path};
use foldhash::quality::FixedState;

use super::{Place, Source};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Unchecked {
    pub place: Place,
    pub cause: Cause,
    /// What it is and why, as in "the image of step `train` comes from the environment".
    pub message: String,
    pub hides: Hides,
    /// The part of a document that it has a say in. The root, if that is not known.
    pub at: Path,
    /// A hash of all that decides it, where a change to that must not pass unseen.
    pub digest: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    /// It cannot be opened, parsed or built.
    Unreadable,
    /// Only Helm can follow it.
    HelmTemplate,
    /// It is a template for some other program.
    OtherTemplate,
    /// Something else decides it: a plugin, a remote file, a placeholder, a value at run time.
    Unfollowed,
    /// It is a condition of a template, which is checked both ways.
    Undecided,
    /// The work on it reached a limit.
    Budget,
}

/// The most that may be wrong behind it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hides {
    /// It shows no sign of anything that crdlint checks.
    Nothing,
    /// A fault in a CRD, an object or a step that is otherwise checked.
    Fault,
    /// More entries at [`Unchecked::at`]. Those that are there stay as they are.
    Additions,
    /// Any other value at [`Unchecked::at`].
    Values,
    Object,
    Crd,
    Pool,
    /// Whatever a chart or a kustomization deploys.
    Anything,
    /// An input without which the check means too little to pass.
    Essential,
}

impl Unchecked {
    pub fn new(place: Place, cause: Cause, hides: Hides, message: impl Into<String>) -> Self {
        Self { place, cause, message: message.into(), hides, at: Path::root(), digest: None }
    }

    /// A whole file that was skipped. Nothing of its text is kept.
    pub fn file(path: PathBuf, message: String, is_essential: bool) -> Self {
        let place = Source::new(path, "", Encoding::default(), None).place(0..0);
        let hides = if is_essential { Hides::Essential } else { Hides::Nothing };
        Self::new(place, Cause::Unreadable, hides, message)
    }

    /// A step on the way of some objects. A change to its `essence` must not pass unseen.
    pub fn step(place: Place, message: impl Into<String>, essence: impl Hash) -> Self {
        let digest = Some(FixedState::default().hash_one(essence));
        Self { digest, ..Self::new(place, Cause::Unfollowed, Hides::Object, message) }
    }

    pub fn path(&self) -> &std::path::Path {
        &self.place.source.path
    }

    pub fn is_fatal(&self) -> bool {
        self.hides == Hides::Essential
    }

    /// Whether nothing shows where it writes, as for a plugin or a remote component.
    pub fn is_aimless(&self) -> bool {
        self.hides == Hides::Anything
    }

    pub fn only_adds(&self) -> bool {
        self.hides == Hides::Additions
    }
}
