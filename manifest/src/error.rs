//! Why a file cannot be read, and the limits on what is.

use std::fmt;

use crate::{Lines, Position};

/// Why a file could not be read, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {}, column {}: {cause}", position.line, position.column)]
pub struct Error {
    /// The place of the fault.
    pub position: Position,
    /// The fault, without its place.
    pub cause: String,
    /// The limit that the file exceeds, if that is the fault.
    pub limit: Option<Limit>,
}

/// A bound on the work that one file can cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Bytes in a file, after unpacking it and expanding its aliases.
    Size,
    /// Nodes in a file, after expanding its aliases.
    Nodes,
    /// Levels of nesting, after expanding aliases.
    Depth,
}

impl Limit {
    /// The most that is allowed.
    pub const fn most(self) -> usize {
        match self {
            Self::Size => 64 << 20,
            Self::Nodes => 5_000_000,
            Self::Depth => 256,
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let most = self.most();
        match self {
            Self::Size => {
                write!(f, "larger than the limit of {} MB, once unpacked and expanded", most >> 20)
            }
            Self::Nodes => write!(
                f,
                "more than the limit of {} million nodes, counting aliases",
                most / 1_000_000
            ),
            Self::Depth => write!(f, "nested deeper than the limit of {most} levels"),
        }
    }
}

/// An [`Error`] that has only a byte offset so far.
#[derive(Debug)]
pub(crate) struct Fault {
    pub offset: usize,
    pub cause: String,
    pub limit: Option<Limit>,
}

impl Fault {
    pub fn new(offset: usize, cause: impl Into<String>) -> Self {
        Self { offset, cause: cause.into(), limit: None }
    }

    pub fn past(limit: Limit, offset: usize) -> Self {
        Self { offset, cause: limit.to_string(), limit: Some(limit) }
    }

    pub fn within(self, text: &str) -> Error {
        Error {
            position: Lines::new(text).position(text, self.offset),
            cause: self.cause,
            limit: self.limit,
        }
    }
}
