//! Finding small, complete objects that a CRD accepts.
//!
//! A [`Place`] says what may stand at one spot of an object, as a list of [`Constraint`]s. Each
//! constraint leaves [`Marks`] where its verdict can flip: a bound, a length, a pattern, a key.
//! [`cases`] gives one value from each class that the marks tell apart, and [`Search`] grows such a
//! value into a whole object.

mod automata;
mod budget;
mod cases;
mod constraint;
mod containers;
mod kind;
mod marks;
mod numbers;
mod place;
mod resource;
pub(crate) mod rule;
mod sample;
mod search;
mod strings;

pub(crate) use automata::Explorations;
#[cfg(test)]
pub(crate) use budget::ALL_SEARCHES;
pub(crate) use budget::Budget;
pub(crate) use cases::{cases, cases_where};
pub(crate) use constraint::{Constraint, Predicate};
pub(crate) use kind::Kind;
pub(crate) use marks::Marks;
pub(crate) use place::{Place, drops_null};
pub(crate) use resource::Side;
pub(crate) use sample::{sample, sample_with, variants};
pub(crate) use search::{Found, Search};
