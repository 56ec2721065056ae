//! Why an evaluation stops short of a value, and the budget that bounds it.

use crdlint_manifest::{Budget, OutOfBudget};

use super::value::Value;

/// Steps for one evaluation of one rule. A step is one node evaluated, one item touched, or a few
/// bytes of text.
const STEPS: usize = 2_000_000;

pub(super) type Outcome<'s> = Result<Value<'s>, Stop>;

#[derive(Debug, Clone)]
pub(crate) enum Stop {
    /// The server's evaluation fails too, which refuses the object.
    Error(Box<RuleError>),
    /// We cannot tell what the server would do.
    Unknown(&'static str),
}

/// Why the server's evaluation of a rule fails.
#[derive(Debug, Clone)]
pub(crate) struct RuleError {
    pub message: String,
    /// Whether the server has the same words.
    pub is_exact: bool,
    pub kind: ErrorKind,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ErrorKind {
    /// An object or a map lacks this key, spelt as in the rule.
    MissingKey(String),
    /// An item or an optional value is not there, or a divisor is zero.
    Lookup,
    /// Such as a text that does not parse.
    Other,
}

impl Stop {
    pub const UNFILLED: Self = Self::Unknown("it reads a value that is filled in later");

    pub fn new(kind: ErrorKind, is_exact: bool, message: impl Into<String>) -> Self {
        Self::Error(Box::new(RuleError { message: message.into(), is_exact, kind }))
    }

    /// An error in our own words.
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Other, false, message)
    }

    /// An error in the server's words.
    pub fn exact(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Other, true, message)
    }

    /// A failed lookup, in the server's words.
    pub fn lookup(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Lookup, true, message)
    }

    pub fn overflow() -> Self {
        Self::error("the result is out of range")
    }

    /// For a string that does not convert to the type `ty`.
    pub fn unconverted(ty: &str) -> Self {
        Self::exact(format!("type conversion error from 'string' to '{ty}'"))
    }

    /// For text that is not what it should be, such as "an IP address".
    pub fn malformed(text: &str, what: &str) -> Self {
        Self::error(format!("{text:?} is not {what}"))
    }
}

impl From<OutOfBudget> for Stop {
    fn from(_: OutOfBudget) -> Self {
        Self::Unknown("it ran out of budget")
    }
}

pub(super) fn rule_budget() -> Budget {
    Budget::new(STEPS)
}

/// The steps that it takes to go over so many bytes of text.
pub(super) fn text_steps(bytes: usize) -> usize {
    bytes / 16
}
