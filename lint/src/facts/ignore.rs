//! Comments that accept a finding.

use std::ops::RangeInclusive;

use crate::source::Place;

/// One rule named by a `# crdlint: ignore[rule] reason` comment.
#[derive(Clone, Debug)]
pub(crate) struct Ignore {
    pub rule: String,
    /// The rule's name in the comment.
    pub place: Place,
    /// The lines of the file that it covers.
    pub lines: RangeInclusive<usize>,
}
