//! The checks that the server makes and that could not be made here.

use crdlint_manifest::Path;

use crate::Violation;

/// A check that was not made, and so may hide a violation at or below its place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Unchecked {
    /// The place in the object.
    pub path: Path,
    /// Which check, and why not.
    pub cause: Cause,
}

/// Why a check was not made.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// It fails, but on a value that is unknown.
    #[error("unless it is filled in later, {0}")]
    Unfilled(Box<Violation>),
    /// A branch of a junctor reads a value that is unknown.
    #[error("it is filled in later, and `anyOf`, `oneOf` or `not` depends on it")]
    UnfilledInBranch,
    /// `jsonschema` refuses the node's keywords, with this error.
    #[error("the schema did not compile: {0}")]
    Uncompiled(String),
    /// The node's `pattern` is past the limit on compiled size.
    #[error("the pattern was not tried: it is too large to compile")]
    LargePattern,
    /// Only some defaults are filled in, and nothing is validated.
    #[error("its defaults add more than the limit of 1.5 MB")]
    LargeDefaults,
    /// A CEL rule gives no answer here.
    #[error("the rule `{rule}`: {why}")]
    UndecidedRule {
        /// Its text, on one line.
        rule: String,
        /// What stopped it.
        why: &'static str,
    },
    /// The object's earlier rules used up its steps.
    #[error("the remaining rules: the object ran out of budget")]
    OutOfBudget,
    /// The old object of an update is stored in another version.
    #[error("what the conversion webhook makes of the old object")]
    ConversionWebhook,
}
