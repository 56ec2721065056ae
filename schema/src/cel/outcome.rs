//! Why an evaluation stops short of a value, and the budget that bounds it.

use std::cell::Cell;

use super::value::Value;

/// Steps for one evaluation of one rule.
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

/// The work left. A step is one node evaluated, one item touched, or a few bytes of text.
pub(crate) struct Budget(Cell<usize>);

impl Budget {
    pub fn full() -> Self {
        Self(Cell::new(STEPS))
    }

    pub fn spent(&self) -> usize {
        STEPS - self.0.get()
    }

    pub fn is_empty(&self) -> bool {
        self.0.get() == 0
    }

    pub fn spend(&self, steps: usize) -> Result<(), Stop> {
        self.0.set(self.0.get().saturating_sub(steps));
        if self.is_empty() { Err(Stop::Unknown("it ran out of budget")) } else { Ok(()) }
    }

    pub fn spend_on_bytes(&self, bytes: usize) -> Result<(), Stop> {
        self.spend(bytes / 16)
    }
}
