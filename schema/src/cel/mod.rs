//! `x-kubernetes-validations`: CEL as the API server compiles, prices and evaluates it.
//!
//! [`compile`] parses an expression and types it by its schema. [`accept`] judges a CRD's rules
//! with that and with [`cost`]; [`rules`] runs them on a value with [`eval`].

mod accept;
mod availability;
mod claim;
mod compile;
mod cost;
mod edge;
mod eval;
mod lexer;
mod library;
mod literals;
mod object;
mod outcome;
mod parser;
mod price;
mod programs;
mod rules;
mod shape;
mod signatures;
pub(crate) mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub(crate) use accept::check;
pub(crate) use claim::{Claim, spelt};
pub(crate) use edge::Edge;
pub(crate) use library::apply;
pub(crate) use outcome::{ErrorKind, RuleError};
pub(crate) use parser::parse;
pub use programs::Programs;
pub(crate) use rules::{Old, Test, evaluate};
pub(crate) use shape::unescape;
pub(crate) use value::Value;
