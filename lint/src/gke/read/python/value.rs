//! What the interpreter knows of a value. Anything larger than a word lives in the heap.

use ruff_text_size::TextRange;

use crate::gke::facts::Text;

/// An index into the heap's table for one kind of value.
pub(super) type Id = usize;

/// Some bytes of one of the machine's sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub source: usize,
    pub range: TextRange,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub kind: Kind,
    /// The expression that last gave it.
    pub at: Site,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Unknown(Why),
    None,
    Bool(bool),
    Int(i64),
    Str(Id),
    /// Also a tuple or a set.
    List(Id),
    Object(Id),
    Function(Id),
    /// A callee with its first arguments.
    Partial(Id),
    /// A dotted name from a module that has not been read.
    External(Id),
    /// One of the values in a list. None of those is an `Either`.
    Either(Id),
}

impl Kind {
    pub fn at(self, at: Site) -> Value {
        Value { kind: self, at }
    }
}

impl Value {
    pub fn function(&self) -> Option<Id> {
        if let Kind::Function(id) = self.kind { Some(id) } else { None }
    }

    /// `cause` follows the text at `at`: "`os.environ['X']` comes from the environment".
    pub fn unknown(cause: &'static str, at: Site) -> Self {
        Kind::Unknown(Why { cause, at }).at(at)
    }

    pub fn not_followed(at: Site) -> Self {
        Self::unknown("is not followed", at)
    }

    /// What an operation at `at` on this value gives, when it cannot be worked out.
    pub fn obscured(self, at: Site) -> Self {
        if self.is_unknown() { self.kind.at(at) } else { Self::not_followed(at) }
    }

    pub fn is_unknown(self) -> bool {
        matches!(self.kind, Kind::Unknown(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Why {
    pub cause: &'static str,
    pub at: Site,
}

#[derive(Clone)]
pub(super) struct Str {
    pub text: Text,
    /// Where its start is spelt out.
    pub origin: Site,
    /// Why it has a hole.
    pub gap: Option<Why>,
    /// It can be overridden, so it names an image but settles no condition.
    pub is_default: bool,
}

#[derive(Clone, Default)]
pub(super) struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Text, Value)>,
    /// A `*` or `**` that could not be expanded, and so may give any argument.
    pub spread: Option<Value>,
}

impl Arguments {
    pub fn of(positional: impl Into<Vec<Value>>) -> Self {
        Self { positional: positional.into(), ..Self::default() }
    }

    pub fn named(&self, name: &str) -> Option<Value> {
        self.named.iter().rfind(|(key, _)| **key == *name).map(|&(_, value)| value)
    }

    /// The argument in position `index` or called `name`, unless it is `None`.
    pub fn get(&self, index: usize, name: &str) -> Option<Value> {
        let given = self.positional.get(index).copied().or_else(|| self.named(name));
        given.or(self.spread).filter(|value| value.kind != Kind::None)
    }

    pub fn first(&self) -> Option<Value> {
        self.positional.first().copied()
    }

    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.positional.iter().copied().chain(self.named.iter().map(|&(_, value)| value))
    }

    pub fn after(mut self, first: Value) -> Self {
        self.positional.insert(0, first);
        self
    }
}
