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
    Error(String),
    /// We cannot tell what the server would do.
    Unknown(&'static str),
}

impl Stop {
    pub const UNFILLED: Self = Self::Unknown("it reads a value that is filled in later");

    pub fn error(message: impl Into<String>) -> Self {
        Self::Error(message.into())
    }

    pub fn overflow() -> Self {
        Self::error("the result is out of range")
    }

    /// For a string that does not convert to the type `ty`.
    pub fn unconverted(ty: &str) -> Self {
        Self::Error(format!("type conversion error from 'string' to '{ty}'"))
    }

    /// For text that is not what it should be, such as "an IP address".
    pub fn malformed(text: &str, what: &str) -> Self {
        Self::Error(format!("{text:?} is not {what}"))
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
