//! Decodes the few parts of a JSON text that a type asks for, and leaps over the rest.
//!
//! Most of a review is never read, and `serde_json` spends most of its time checking those parts.
//! Here they go unchecked. This follows only maps, lists and strings without escapes, and hands any
//! other wanted value to `serde_json`. Valid JSON decodes the same either way.

mod extent;
#[cfg(test)]
mod tests;

use serde::de::{self, DeserializeSeed, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Error;
use serde_json::de::StrRead;

/// `None` if it does not decode; `serde_json` can say why.
///
/// `T` must not be recursive, since its own depth is the only limit.
pub(crate) fn from_str<'a, T: Deserialize<'a>>(json: &'a str) -> Option<T> {
    let mut skimmer = Skimmer { rest: json };
    T::deserialize(&mut skimmer).ok().filter(|_| skimmer.peek().is_none())
}

struct Skimmer<'a> {
    rest: &'a str,
}

#[cold]
fn malformed() -> Error {
    de::Error::custom("malformed JSON")
}

impl<'a> Skimmer<'a> {
    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        if self.rest.as_bytes().first()?.is_ascii_whitespace() {
            self.rest = self.rest.trim_ascii_start();
        }
        self.rest.as_bytes().first().copied()
    }

    #[inline]
    fn eat(&mut self, punctuation: u8) -> bool {
        self.peek() == Some(punctuation) && self.take(1).is_some()
    }

    #[inline]
    fn expect(&mut self, punctuation: u8) -> Result<(), Error> {
        if self.eat(punctuation) { Ok(()) } else { Err(malformed()) }
    }

    #[inline]
    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn take_value(&mut self) -> Result<&'a str, Error> {
        self.peek();
        let length = extent::value_length(self.rest.as_bytes());
        length.and_then(|length| self.take(length)).ok_or_else(malformed)
    }

    /// The string that comes next, if it has no escapes.
    #[inline]
    fn take_plain_string(&mut self) -> Option<&'a str> {
        self.peek();
        let inside = self.rest.strip_prefix('"')?;
        let end = extent::find_any([b'"', b'\\'], inside.as_bytes())?;
        let (text, rest) = inside.split_at_checked(end)?;
        self.rest = rest.strip_prefix('"')?;
        Some(text)
    }

    fn hand_over<T>(
        &mut self,
        decode: impl FnOnce(&mut serde_json::Deserializer<StrRead<'a>>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut decoder = serde_json::Deserializer::from_str(self.take_value()?);
        let value = decode(&mut decoder)?;
        decoder.end().map(|()| value)
    }

    /// Visits the children of a map or a list that is already open, and closes it.
    fn children<T>(
        &mut self,
        closer: u8,
        visit: impl FnOnce(Children<'_, 'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let value = visit(Children { skimmer: self, closer, is_first: true })?;
        self.expect(closer).map(|()| value)
    }
}

impl<'a> Deserializer<'a> for &mut Skimmer<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        if let Some(text) = self.take_plain_string() {
            visitor.visit_borrowed_str(text)
        } else if self.eat(b'{') {
            self.children(b'}', |entries| visitor.visit_map(entries))
        } else if self.eat(b'[') {
            self.children(b']', |items| visitor.visit_seq(items))
        } else {
            self.hand_over(|decoder| decoder.deserialize_any(visitor))
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.peek() {
            Some(b'n') => self.hand_over(|decoder| decoder.deserialize_option(visitor)),
            _ => visitor.visit_some(self),
        }
    }

    /// A `RawValue` is one.
    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.hand_over(|decoder| decoder.deserialize_newtype_struct(name, visitor))
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.take_value()?;
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct enum identifier
    }
}

struct Children<'s, 'a> {
    skimmer: &'s mut Skimmer<'a>,
    closer: u8,
    is_first: bool,
}

impl<'a> de::SeqAccess<'a> for Children<'_, 'a> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        if self.skimmer.peek() == Some(self.closer) {
            return Ok(None);
        }
        if !std::mem::take(&mut self.is_first) {
            self.skimmer.expect(b',')?;
        }
        seed.deserialize(&mut *self.skimmer).map(Some)
    }
}

impl<'a> de::MapAccess<'a> for Children<'_, 'a> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.skimmer.expect(b':')?;
        seed.deserialize(&mut *self.skimmer)
    }
}
