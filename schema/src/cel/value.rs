//! The values that rules compute with, and how they compare.

use std::cmp::Ordering;
use std::net::IpAddr;
use std::ops::Deref;
use std::rc::Rc;

use crdlint_manifest::Budget;

use super::library::{Cidr, Quantity, Timestamp, Url};
use super::object::Object;
use super::outcome::{ErrorKind, Stop, text_steps};

#[derive(Clone)]
pub(crate) enum Value<'s> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Str<'s>),
    Bytes(Rc<[u8]>),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    List(Rc<[Value<'s>]>, Order<'s>),
    /// A map that the rule built.
    Map(Rc<[(Value<'s>, Value<'s>)]>),
    /// An object or a map of the resource.
    Object(Object<'s>),
    Optional(Option<Rc<Value<'s>>>),
    Type(&'static str),
    Url(Rc<Url>),
    Ip(IpAddr),
    Cidr(Cidr),
    Quantity(Rc<Quantity>),
    Semver(Rc<semver::Version>),
    Format(&'static str),
    /// A part of the resource that is filled in later.
    Unknown,
}

/// Reading a string from a resource copies nothing.
#[derive(Clone)]
pub(crate) enum Str<'s> {
    Borrowed(&'s str),
    Shared(Rc<str>),
}

impl Deref for Str<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Shared(text) => text,
        }
    }
}

/// What `x-kubernetes-list-type` makes of a list on the left of `==` or `+`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order<'s> {
    Sequence,
    Set,
    Keyed(&'s [String]),
}

/// The type that a bare name such as `int` stands for.
pub(super) fn builtin_type(name: &str) -> Option<&'static str> {
    const NAMES: [&str; 11] = [
        "bool",
        "bytes",
        "double",
        "int",
        "list",
        "map",
        "null_type",
        "optional_type",
        "string",
        "type",
        "uint",
    ];
    NAMES.into_iter().find(|known| *known == name)
}

impl<'s> Value<'s> {
    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub fn borrowed(text: &'s str) -> Self {
        Self::String(Str::Borrowed(text))
    }

    /// A count or a position.
    pub fn count(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::String(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::List(..) => "list",
            Self::Map(_) | Self::Object(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Unknown => "dyn",
        }
    }

    #[inline]
    pub fn as_bool(&self) -> Result<bool, Stop> {
        match self {
            Self::Bool(value) => Ok(*value),
            other => Err(Stop::error(format!("expected bool, found {}", other.type_name()))),
        }
    }

    /// Whether it is unknown, or it is not known which keys it has.
    #[inline]
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Unknown)
            || matches!(self, Self::Object(object) if object.unknowns.is_open())
    }

    /// What `size()` gives.
    pub fn size(&self) -> Option<usize> {
        match self {
            Self::String(text) => Some(text.chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(items, _) => Some(items.len()),
            Self::Map(entries) => Some(entries.len()),
            Self::Object(object) => Some(object.len()),
            _ => None,
        }
    }

    /// The value under a key or at an index, if there is one.
    pub fn find(&self, key: &Self, budget: &Budget) -> Result<Option<Self>, Stop> {
        match (self, key) {
            (Self::Object(object), Self::String(key)) => object.get(key, budget),
            (Self::Map(entries), _) => {
                let index = position(entries.iter().map(|(key, _)| key), key, budget)?;
                Ok(index.and_then(|index| entries.get(index)).map(|(_, value)| value.clone()))
            }
            (Self::List(items, _), Self::Int(index)) => {
                Ok(usize::try_from(*index).ok().and_then(|index| items.get(index)).cloned())
            }
            (Self::List(..), Self::Uint(_) | Self::Double(_)) => {
                Err(Stop::Unknown("it indexes a list with a number that is not an int"))
            }
            _ => Err(Stop::error(format!("{} has no {} keys", self.type_name(), key.type_name()))),
        }
    }

    /// The error for a key or an index that is not there.
    pub fn missing(&self) -> Stop {
        match self {
            Self::String(key) => {
                let key = key.to_string();
                let message = format!("no such key: {key}");
                Stop::new(ErrorKind::MissingKey(key), true, message)
            }
            Self::Int(index) => Stop::lookup(format!("index out of bounds: {index}")),
            _ => Stop::error("no such key"),
        }
    }

    /// A map's keys with their values, or a list's indices with its items.
    pub fn entries(&self, budget: &Budget) -> Result<Rc<[(Self, Self)]>, Stop> {
        match self {
            Self::Map(entries) => Ok(entries.clone()),
            Self::Object(object) => object.entries(budget),
            Self::List(items, _) => {
                budget.spend(items.len() / 4)?;
                Ok((0..).map(Self::Int).zip(items.iter().cloned()).collect())
            }
            other => Err(Stop::error(format!("cannot range over {}", other.type_name()))),
        }
    }

    /// None for values that have no order between them.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(b)),
            (Self::Int(a), Self::Int(b)) | (Self::Duration(a), Self::Duration(b)) => Some(a.cmp(b)),
            (Self::Uint(a), Self::Uint(b)) => Some(a.cmp(b)),
            (Self::Int(a), Self::Uint(b)) => Some(i128::from(*a).cmp(&i128::from(*b))),
            (Self::Uint(a), Self::Int(b)) => Some(i128::from(*a).cmp(&i128::from(*b))),
            (Self::String(a), Self::String(b)) => Some(str::cmp(a, b)),
            (Self::Bytes(a), Self::Bytes(b)) => Some(a.cmp(b)),
            (Self::Timestamp(a), Self::Timestamp(b)) => Some(a.0.cmp(&b.0)),
            (Self::Quantity(a), Self::Quantity(b)) => Some(a.nanos.cmp(&b.nanos)),
            (Self::Semver(a), Self::Semver(b)) => Some(a.cmp_precedence(b)),
            _ => self.as_double()?.partial_cmp(&other.as_double()?),
        }
    }

    pub fn as_double(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Uint(number) => Some(number as f64),
            Self::Double(number) => Some(number),
            _ => None,
        }
    }

    #[inline]
    pub fn equals(&self, other: &Self, budget: &Budget) -> Result<bool, Stop> {
        budget.spend(1)?;
        let (Self::String(a), Self::String(b)) = (self, other) else {
            return self.equals_other_than_text(other, budget);
        };
        budget.spend(text_steps(a.len().min(b.len())))?;
        Ok(**a == **b)
    }

    fn equals_other_than_text(&self, other: &Self, budget: &Budget) -> Result<bool, Stop> {
        Ok(match (self, other) {
            _ if self.is_open() || other.is_open() => return Err(Stop::UNFILLED),
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => true,
            (Self::Optional(Some(a)), Self::Optional(Some(b))) => a.equals(b, budget)?,
            (Self::List(a, order), Self::List(b, _)) => lists_equal(a, *order, b, budget)?,
            (Self::Object(a), Self::Object(b)) if a.shape == b.shape => a.equals(*b, budget)?,
            (Self::Object(object), Self::Map(_)) if !object.shape.is_map() => {
                object.equals_untyped(other, budget)?
            }
            (Self::Map(_) | Self::Object(_), Self::Map(_) | Self::Object(_)) => {
                self.size() == other.size() && self.is_within(other, budget)?
            }
            (Self::List(..) | Self::Object(_), _) if !matches!(other, Self::Null) => {
                return Err(Stop::Unknown("it compares a collection with a value of another type"));
            }
            (Self::Type(a), Self::Type(b)) | (Self::Format(a), Self::Format(b)) => a == b,
            (Self::Url(a), Self::Url(b)) => a == b,
            (Self::Ip(a), Self::Ip(b)) => a == b,
            (Self::Cidr(a), Self::Cidr(b)) => a == b,
            _ => self.compare(other) == Some(Ordering::Equal),
        })
    }

    fn is_within(&self, other: &Self, budget: &Budget) -> Result<bool, Stop> {
        every(self.entries(budget)?.iter(), |(key, value)| match other.find(key, budget)? {
            Some(theirs) => value.equals(&theirs, budget),
            None => Ok(false),
        })
    }
}

fn lists_equal<'s>(
    a: &[Value<'s>],
    order: Order,
    b: &[Value<'s>],
    budget: &Budget,
) -> Result<bool, Stop> {
    if a.len() != b.len() {
        return Ok(false);
    }
    if order == Order::Sequence {
        return every(a.iter().zip(b), |(a, b)| a.equals(b, budget));
    }
    if let Order::Keyed(keys) = order
        && a.iter()
            .chain(b)
            .all(|item| matches!(item, Value::Object(_)) && !has_unknown_key(item, keys))
    {
        // Of two with one key the server sees the last, so such a list may differ from itself.
        return every(b, |item| {
            budget.spend(a.len())?;
            let same_key = a.iter().rfind(|other| have_same_keys(other, item, keys));
            same_key.map_or(Ok(false), |same_key| same_key.equals(item, budget))
        });
    }
    require_plain_set(a, order)?;
    contains_all(a, b, budget)
}

pub(super) fn has_unknown_key(item: &Value, keys: &[String]) -> bool {
    let Value::Object(object) = item else { return item.is_open() };
    keys.iter().any(|key| object.unknowns.field(key).is_value())
}

pub(super) fn have_same_keys(a: &Value, b: &Value, keys: &[String]) -> bool {
    matches!((a, b), (Value::Object(a), Value::Object(b))
        if keys.iter().all(|key| a.fields.get(key) == b.fields.get(key)))
}

/// The server looks a set's items up by their JSON, which a converted item never matches.
pub(super) fn require_plain_set(items: &[Value], order: Order) -> Result<(), Stop> {
    let is_plain = |item: &Value| matches!(item, Value::String(_) | Value::Int(_) | Value::Bool(_));
    if order != Order::Set || items.iter().all(is_plain) {
        Ok(())
    } else {
        Err(Stop::Unknown("it compares or joins sets of something other than strings or integers"))
    }
}

/// [`Iterator::all`] for a test that can stop.
pub(super) fn every<T>(
    items: impl IntoIterator<Item = T>,
    mut holds: impl FnMut(T) -> Result<bool, Stop>,
) -> Result<bool, Stop> {
    for item in items {
        if !holds(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn position<'v, 's: 'v>(
    items: impl IntoIterator<Item = &'v Value<'s>>,
    wanted: &Value<'s>,
    budget: &Budget,
) -> Result<Option<usize>, Stop> {
    for (index, item) in items.into_iter().enumerate() {
        if item.equals(wanted, budget)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

pub(super) fn contains_all<'s>(
    items: &[Value<'s>],
    wanted: &[Value<'s>],
    budget: &Budget,
) -> Result<bool, Stop> {
    every(wanted, |wanted| Ok(position(items, wanted, budget)?.is_some()))
}

impl From<bool> for Value<'_> {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<&str> for Value<'_> {
    fn from(text: &str) -> Self {
        Self::String(Str::Shared(text.into()))
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::String(Str::Shared(text.into()))
    }
}

impl<'s, T: Into<Value<'s>>> FromIterator<T> for Value<'s> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect(), Order::Sequence)
    }
}
