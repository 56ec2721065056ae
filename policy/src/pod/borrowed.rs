//! Strings, lists and maps that are decoded from a request with little copying.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The text of a JSON string. The API server reads a null as an empty one.
pub(super) fn unquote(json: &RawValue) -> Cow<'_, str> {
    serde_json::from_str::<Text<'_>>(json.get()).unwrap_or_default().0
}

/// A string that is copied only if it holds an escape.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A list that remembers whether it was there, because a patch must know.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct List<T>(Option<Vec<T>>);

impl<T> List<T> {
    pub(super) fn exists(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn iter(&self) -> std::slice::Iter<'_, T> {
        self.0.as_deref().unwrap_or_default().iter()
    }
}

/// A small map, for which a search is quicker than hashing every key.
#[derive(Debug)]
pub(super) struct Entries<'a, V>(pub(super) Vec<(Text<'a>, V)>);

impl<V> Entries<'_, V> {
    pub(super) fn get(&self, wanted: &str) -> Option<&V> {
        self.0.iter().find(|(key, _)| **key == *wanted).map(|(_, value)| value)
    }
}

impl<'de: 'a, 'a, V: Deserialize<'de>> Deserialize<'de> for Entries<'a, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<'a, V>(PhantomData<Entries<'a, V>>);

impl<'de: 'a, 'a, V: Deserialize<'de>> Visitor<'de> for EntriesVisitor<'a, V> {
    type Value = Entries<'a, V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::with_capacity(8);
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(Entries(entries))
    }
}
