//! Finding small, complete objects that a CRD accepts.
//!
//! A [`Slot`] says what may stand at one spot of an object, as a list of [`Constraint`]s. Each
//! constraint leaves [`Marks`] where its verdict can flip: a bound, a length, a pattern, a key.
//! [`cases`] gives one value from each class that the marks tell apart, and [`Search`] grows such a
//! value into a whole object.

mod automata;
mod cases;
mod constraint;
mod containers;
mod examples;
mod kind;
mod marks;
mod numbers;
mod resource;
pub(crate) mod rule;
mod sample;
mod search;
mod searcher;
mod slot;
mod strings;

pub(crate) use automata::Explorations;
pub(crate) use cases::{cases, cases_where};
pub(crate) use constraint::{Constraint, Predicate};
pub(crate) use kind::Kind;
pub(crate) use marks::Marks;
pub(crate) use resource::Side;
pub(crate) use sample::{sample, sample_with, variants};
pub(crate) use search::{Found, Search};
#[cfg(test)]
pub(crate) use searcher::ALL_SEARCHES;
pub(crate) use searcher::Searcher;
pub(crate) use slot::{Slot, drops_null};
