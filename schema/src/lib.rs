//! What the Kubernetes API server does with a CRD: accept it, and prune, default and validate its objects.
//!
//! Everything here is pure. The model and pruning are always built; the rest is behind the default `checks` feature.

mod model;
mod prune;
mod read;
#[cfg(test)]
mod testing;
mod trail;

pub use model::{
    Additional, Api, Column, Conversion, Crd, Keywords, ListType, MapType, Misread, MisreadKind,
    Names, Properties, Scale, Schema, SelectableField, Type, ValidationRule, Version,
};
pub use prune::Pruning;
