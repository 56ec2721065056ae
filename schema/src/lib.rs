//! What the Kubernetes API server does with a CRD: accept it, and prune, default and validate its
//! objects.
//!
//! Everything here is pure, and what is remembered between calls is in an `ApiServer`. The model and
//! pruning are always built; the rest is behind the default `checks` feature.

#[cfg(feature = "checks")]
mod accept;
#[cfg(feature = "checks")]
mod admit;
#[cfg(feature = "checks")]
mod audit;
#[cfg(feature = "checks")]
mod cel;
#[cfg(feature = "checks")]
mod compare;
#[cfg(feature = "checks")]
mod correlation;
#[cfg(feature = "checks")]
mod field_error;
#[cfg(feature = "checks")]
mod field_path;
#[cfg(feature = "checks")]
mod format;
#[cfg(feature = "fuzzing")]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "checks")]
mod go_text;
#[cfg(feature = "checks")]
mod json;
#[cfg(feature = "checks")]
mod kubernetes;
mod lazy_path;
#[cfg(feature = "checks")]
mod metadata;
mod model;
#[cfg(feature = "checks")]
mod names;
#[cfg(feature = "checks")]
mod pattern;
mod prune;
mod read;
#[cfg(feature = "checks")]
mod server;
#[cfg(test)]
mod testing;
#[cfg(feature = "checks")]
mod trials;
#[cfg(feature = "checks")]
mod unknowns;
#[cfg(feature = "checks")]
mod validate;
#[cfg(feature = "checks")]
mod verdict;
#[cfg(feature = "checks")]
mod witness;
#[cfg(feature = "checks")]
mod wording;

#[cfg(feature = "checks")]
#[doc(hidden)]
pub use audit::{Audit, Bypass, Failure, Unusable};
pub use model::{
    Additional, Api, Column, Conversion, Crd, Keywords, ListType, MapType, Misread, MisreadKind,
    Names, Properties, Scale, Schema, SelectableField, Type, ValidationRule, Version,
};
pub use prune::Pruning;
#[cfg(feature = "checks")]
#[doc(hidden)]
pub use {
    admit::Rejection,
    cel::Programs,
    kubernetes::Feature,
    trials::{Demand, Trial, Trials},
    unknowns::Unknowns,
};
#[cfg(feature = "checks")]
pub use {
    admit::{Admission, Pruned, PrunedBy, Response, Write},
    compare::{Comparison, DefaultChange, Evidence, Loss, LossKind, Refusal, Sighting},
    kubernetes::{Kubernetes, UnknownKubernetes},
    server::ApiServer,
    verdict::{Problem, Unchecked, Violation, ViolationKind},
};
