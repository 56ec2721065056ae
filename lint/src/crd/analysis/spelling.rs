//! Guesses which property a name was meant for.

use crdlint_manifest::suggest;
use crdlint_schema::Schema;

/// Among more properties nothing is guessed: a guess for each would cost by their square.
pub(crate) const MOST_PROPERTIES: usize = 500;

/// The property of `schema` that is spelt much like `name`, of those that `is_candidate` lets
/// through.
pub(crate) fn similar_property<'a>(
    name: &str,
    schema: &'a Schema,
    is_candidate: impl Fn(&str) -> bool,
) -> Option<&'a str> {
    let properties = schema.properties.names();
    if properties.len() > MOST_PROPERTIES {
        return None;
    }
    suggest(name, properties.filter(|property| is_candidate(property)))
}

/// A name without its case and punctuation.
pub(crate) fn letters(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}
