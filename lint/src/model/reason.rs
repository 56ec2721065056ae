//! Why a finding does not block.

use std::fmt;

/// Whoever has the evidence attaches one to a finding, and only the gate acts on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reason {
    /// No release has what is broken.
    Unreleased,
    /// The base has the same fault.
    Preexisting,
    /// The fault blocks only if it is new, and there is no base.
    NoBase,
    /// Another copy had made this change already.
    CatchesUp,
    /// It is in a record of an old release.
    Archived,
    /// It is in a test, which never sends it, expects it to be refused, or starts afresh.
    Test,
    /// It is inside a type that the project does not own.
    Upstream,
    /// credhook would give the pod a pull secret.
    Rescued,
    /// Another copy of the CRD takes the object, or is another channel.
    OtherCopy,
    /// A patch or a template has the last word.
    Patched,
    /// A step of the build that was not followed may change it.
    InDoubt,
    /// No object was found that a changed CEL rule refuses.
    NoWitness,
}

/// These names are a public interface.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unreleased => "unreleased",
            Self::Preexisting => "preexisting",
            Self::NoBase => "no-base",
            Self::CatchesUp => "catches-up",
            Self::Archived => "archived",
            Self::Test => "test",
            Self::Upstream => "upstream",
            Self::Rescued => "rescued",
            Self::OtherCopy => "other-copy",
            Self::Patched => "patched",
            Self::InDoubt => "in-doubt",
            Self::NoWitness => "no-witness",
        })
    }
}
