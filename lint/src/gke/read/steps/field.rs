//! One view of a value in a pod's definition, whether it was written in YAML or built by Python.

use crate::model::Place;
use crate::model::placeholder::is_placeholder;

/// Stands in a text for a part that could not be worked out.
pub(crate) const UNKNOWN: &str = "<unknown>";

/// A string with its parameters filled in. What remains unknown is a placeholder.
#[derive(Clone, Debug)]
pub(crate) struct Text {
    pub value: String,
    pub place: Place,
    /// Where its start is spelt out, if not at `place`.
    pub origin: Option<Place>,
    /// Why a part is unknown, where the placeholder itself does not say.
    pub why: Option<String>,
}

impl Text {
    pub fn new(value: impl Into<String>, place: Place) -> Self {
        Self { value: value.into(), place, origin: None, why: None }
    }
}

pub(crate) trait Field: Sized {
    /// The value for a key, which is spelt as in YAML. Null is absent.
    fn get(&self, key: &str) -> Option<Self>;

    /// `None` if it is not known to be a map.
    fn entries(&self) -> Option<Vec<(String, Self)>>;

    /// `None` if it is not known to be a list.
    fn items(&self) -> Option<Vec<Self>>;

    /// The maps and lists directly in it.
    fn children(&self) -> Vec<Self>;

    /// As a string: [`UNKNOWN`] if it is none.
    fn text(&self) -> Text;

    /// Each string that it may be.
    fn texts(&self) -> Vec<Text> {
        vec![self.text()]
    }

    fn at(&self, keys: &[&str]) -> Option<Self> {
        let (first, rest) = keys.split_first()?;
        rest.iter().try_fold(self.get(first)?, |field, key| field.get(key))
    }

    /// The items of the list below `keys`, as far as they are known.
    fn list(&self, keys: &[&str]) -> Vec<Self> {
        self.at(keys).and_then(|list| list.items()).unwrap_or_default()
    }

    /// The string for a key, unless it is absent or empty.
    fn string(&self, key: &str) -> Option<String> {
        Some(self.get(key)?.text().value).filter(|value| !value.is_empty())
    }

    /// The string, if all of it is known.
    fn known(&self) -> Option<String> {
        Some(self.text().value).filter(|value| !is_placeholder(value))
    }
}
