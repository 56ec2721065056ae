//! One view of a value in a pod's definition, whether it was written in YAML or built by Python.

use crate::gke::facts::Text;
use crate::model::Place;

/// A string with its parameters filled in, and where it is given.
#[derive(Clone, Debug)]
pub(crate) struct Placed {
    pub value: Text,
    pub place: Place,
    /// Where its start is spelt out, if not at `place`.
    pub origin: Option<Place>,
    /// Why a part is unknown, where the text itself does not say.
    pub why: Option<String>,
}

impl Placed {
    pub fn new(value: impl Into<Text>, place: Place) -> Self {
        Self { value: value.into(), place, origin: None, why: None }
    }
}

pub(crate) trait Field: Sized {
    /// The value for a key, which is spelt as in YAML. Null is absent.
    fn get(&self, key: &str) -> Option<Self>;

    /// `None` if it is not known to be a map.
    fn entries(&self) -> Option<Vec<(Text, Self)>>;

    /// `None` if it is not known to be a list.
    fn items(&self) -> Option<Vec<Self>>;

    /// The maps and lists directly in it.
    fn children(&self) -> Vec<Self>;

    /// As a string, which is unknown if it is none.
    fn text(&self) -> Placed;

    /// Each string that it may be.
    fn texts(&self) -> Vec<Placed> {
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
    fn string(&self, key: &str) -> Option<Text> {
        Some(self.get(key)?.text().value).filter(|value| !value.is_empty())
    }

    /// The string, if all of it is known.
    fn known(&self) -> Option<String> {
        self.text().value.known().map(str::to_owned)
    }
}
