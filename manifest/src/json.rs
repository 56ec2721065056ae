//! Feeds JSON to the builder. A YAML parser would refuse tab indentation, long keys and one value
//! straight after another, all of which kubectl accepts.

use crate::arena::{Arena, Data, Extent};
use crate::builder::{Builder, Collection};
use crate::error::Fault;
use crate::scalar;

pub(crate) fn read(text: &str) -> Result<Arena, Fault> {
    let mut reader = Reader { text, at: 0, builder: Builder::new(text) };
    while reader.peek().is_some() {
        reader.value()?;
    }
    Ok(reader.builder.finish())
}

struct Reader<'s> {
    text: &'s str,
    at: usize,
    builder: Builder<'s>,
}

impl Reader<'_> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.text.as_bytes()[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.first().copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Fault {
        Fault::new(self.at, format!("invalid JSON: expected {what}"))
    }

    // The builder's depth limit bounds this recursion.
    fn value(&mut self) -> Result<(), Fault> {
        match self.peek() {
            Some(b'{') => self.collection(Collection::Map, b'}', Self::entry),
            Some(b'[') => self.collection(Collection::List, b']', Self::value),
            Some(b'"') => self.string(),
            _ => self.literal(),
        }
    }

    fn collection(
        &mut self,
        kind: Collection,
        closer: u8,
        child: fn(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.builder.open(kind, true, self.at)?;
        self.at += 1;
        if !self.eat(closer) {
            child(self)?;
            while self.eat(b',') {
                child(self)?;
            }
            if !self.eat(closer) {
                return Err(self.expected(&format!("`,` or `{}`", char::from(closer))));
            }
        }
        self.builder.close(self.at).map(drop)
    }

    fn entry(&mut self) -> Result<(), Fault> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        self.string()?;
        if self.eat(b':') { self.value() } else { Err(self.expected("`:`")) }
    }

    fn string(&mut self) -> Result<(), Fault> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let (mut end, mut escaped) = (start + 1, false);
        loop {
            let next = bytes.get(end..).and_then(|rest| memchr::memchr3(b'"', b'\\', b'\n', rest));
            end += next.ok_or_else(|| self.expected("this string to end"))?;
            match bytes[end] {
                b'"' => break,
                b'\\' => (end, escaped) = (end + 2, true),
                _ => return Err(self.expected("this string to end on its line")),
            }
        }
        let data = if escaped {
            let decoded = serde_json::from_str::<String>(&self.text[start..=end]);
            self.builder
                .decoded(&decoded.map_err(|_| self.expected("valid escapes in this string"))?)
        } else {
            Data::SourceText(Extent::of(start + 1..end))
        };
        self.at = end + 1;
        self.builder.scalar(data, start..self.at).map(drop)
    }

    fn literal(&mut self) -> Result<(), Fault> {
        let (start, rest) = (self.at, &self.text[self.at..]);
        let is_part = |c: char| c.is_ascii_alphanumeric() || matches!(c, '+' | '-' | '.');
        let word = &rest[..rest.find(|c| !is_part(c)).unwrap_or(rest.len())];
        let data = match word {
            "null" => Some(Data::Null),
            "true" => Some(Data::Bool(true)),
            "false" => Some(Data::Bool(false)),
            _ if word.parse::<serde_json::Number>().is_err() => None,
            _ => word.parse().ok().map(Data::Int).or_else(|| scalar::decimal(word)),
        };
        let data = data.ok_or_else(|| self.expected("a value"))?;
        self.at += word.len();
        self.builder.scalar(data, start..self.at).map(drop)
    }
}
