//! New annotations, within the size that the API server allows.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::json;
use serde_json::value::RawValue;

use super::borrowed::{Text, unquote};
use super::view::Pod;
use crate::patch::Patch;

/// The most that an object's annotations may hold, keys and values together.
const MOST_BYTES: usize = 256 << 10;

pub(super) struct Annotations<'a> {
    pod: &'a Pod<'a>,
    added: BTreeMap<&'a str, Cow<'a, str>>,
    added_bytes: usize,
}

impl<'a> Annotations<'a> {
    pub(super) fn of(pod: &'a Pod<'a>) -> Self {
        Self { pod, added: BTreeMap::new(), added_bytes: 0 }
    }

    /// Adds one unless its key is taken or it does not fit; true if the pod then has this value.
    pub(super) fn add(&mut self, key: &'a str, value: impl Into<Cow<'a, str>>) -> bool {
        let value = value.into();
        if let Some(existing) = self.pod.annotation(key) {
            return existing == value;
        }
        let bytes = self.added_bytes + key.len() + value.len();
        let fits = self.has_room_for(bytes);
        if fits {
            self.added_bytes = bytes;
            self.added.insert(key, value);
        }
        fits
    }

    pub(super) fn write(&self, patch: &mut Patch) {
        match &self.pod.metadata {
            _ if self.added.is_empty() => {}
            None => patch.add("/metadata", &json!({"annotations": self.added})),
            Some(meta) if meta.annotations.is_none() => {
                patch.add("/metadata/annotations", &self.added);
            }
            Some(_) => {
                for (key, value) in &self.added {
                    let key = key.replace('/', "~1");
                    patch.add(format_args!("/metadata/annotations/{key}"), value);
                }
            }
        }
    }

    fn has_room_for(&self, bytes: usize) -> bool {
        let fits = |measure: fn(&RawValue) -> usize| {
            let existing = self.existing().iter().map(|(key, value)| key.len() + measure(value));
            existing.sum::<usize>() + bytes <= MOST_BYTES
        };
        // A string is never longer than its JSON, so decoding is seldom needed.
        fits(|value| value.get().len()) || fits(|value| unquote(value).len())
    }

    fn existing(&self) -> &[(Text<'a>, &'a RawValue)] {
        let annotations = self.pod.metadata.as_ref().and_then(|meta| meta.annotations.as_ref());
        annotations.map_or(&[], |entries| &entries.0)
    }
}
