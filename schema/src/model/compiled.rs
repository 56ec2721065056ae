//! Where a schema node keeps the validators that are built for it.

use std::sync::OnceLock;

use jsonschema::Validator;

/// A node's validators, built on first use. One is `None` if the node constrains nothing.
///
/// It is only a cache, so all are equal and a clone starts empty.
#[derive(Debug, Default)]
pub(crate) struct Compiled {
    pub for_integers: OnceLock<Option<Box<Built>>>,
    pub for_others: OnceLock<Option<Box<Built>>>,
}

/// A validator, or why there is none.
pub(crate) type Built = Result<Validator, String>;

impl Clone for Compiled {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Compiled {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
