//! Decodes a node with serde, so that an error names the line of the value at fault.

use std::fmt;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Visitor};

use crate::error::{Error, Fault};
use crate::{Content, Node, suggest};

impl<'a> Node<'a> {
    /// Decodes it into `T`. A null counts as an empty list or map.
    pub fn deserialize<T: Deserialize<'a>>(self) -> Result<T, Error> {
        T::deserialize(Decoder(self)).map_err(|mismatch| {
            Fault::new(mismatch.offset.unwrap_or(self.span().start), mismatch.cause)
                .within(self.tree().text())
        })
    }

    /// An error that points at this node, for a check that serde cannot make.
    pub fn error(self, cause: impl Into<String>) -> Error {
        Fault::new(self.span().start, cause).within(self.tree().text())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
struct Mismatch {
    cause: String,
    offset: Option<usize>,
}

impl Mismatch {
    fn unknown(what: &str, name: &str, known: &[&str]) -> Self {
        let advice = match suggest(name, known.iter().copied()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("expected one of `{}`", known.join("`, `")),
        };
        de::Error::custom(format!("unknown {what} `{}`; {advice}", name.escape_debug()))
    }
}

impl de::Error for Mismatch {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self { cause: cause.to_string(), offset: None }
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("key", name, known)
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("value", name, known)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format!("the key `{name}` is missing"))
    }
}

/// Blames `node`, unless a node inside it already has the blame.
fn decode<'a, S: DeserializeSeed<'a>>(seed: S, node: Node<'a>) -> Result<S::Value, Mismatch> {
    seed.deserialize(Decoder(node)).map_err(|mismatch| Mismatch {
        offset: mismatch.offset.or(Some(node.span().start)),
        ..mismatch
    })
}

struct Decoder<'a>(Node<'a>);

impl<'a> de::Deserializer<'a> for Decoder<'a> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0.value() {
            Content::Null => visitor.visit_unit(),
            Content::Bool(value) => visitor.visit_bool(value),
            Content::Int(value) => visitor.visit_i64(value),
            Content::Float(value) => visitor.visit_f64(value),
            Content::Str(value) => visitor.visit_borrowed_str(value),
            Content::List => self.deserialize_seq(visitor),
            Content::Map => self.deserialize_map(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0.value() {
            Content::List | Content::Null => visitor.visit_seq(Items(self.0.items())),
            Content::Map => Err(de::Error::invalid_type(de::Unexpected::Map, &"a list")),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0.value() {
            Content::Map | Content::Null => {
                visitor.visit_map(Entries { pairs: self.0.pairs(), value: self.0 })
            }
            Content::List => Err(de::Error::invalid_type(de::Unexpected::Other("list"), &"a map")),
            Content::Str(text) => Err(de::Error::invalid_type(de::Unexpected::Str(text), &"a map")),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        names: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        if let Some(name) = self.0.as_str() {
            return visitor.visit_enum(BorrowedStrDeserializer::new(name));
        }
        if self.0.pairs().len() != 1 {
            return Err(de::Error::custom(format!(
                "expected exactly one of `{}`",
                names.join("`, `")
            )));
        }
        visitor.visit_enum(de::value::MapAccessDeserializer::new(Entries {
            pairs: self.0.pairs(),
            value: self.0,
        }))
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct identifier ignored_any
    }
}

struct Items<I>(I);

impl<'a, I: Iterator<Item = Node<'a>>> de::SeqAccess<'a> for Items<I> {
    type Error = Mismatch;

    fn next_element_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mismatch> {
        self.0.next().map(|item| decode(seed, item)).transpose()
    }
}

struct Entries<'a, I> {
    pairs: I,
    value: Node<'a>,
}

impl<'a, I: Iterator<Item = (Node<'a>, Node<'a>)>> de::MapAccess<'a> for Entries<'a, I> {
    type Error = Mismatch;

    fn next_key_seed<S: DeserializeSeed<'a>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mismatch> {
        let Some((key, value)) = self.pairs.next() else { return Ok(None) };
        self.value = value;
        decode(seed, key).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Mismatch> {
        decode(seed, self.value)
    }
}
