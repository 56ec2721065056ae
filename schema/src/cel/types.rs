//! Static types, and the inference that fills in those that an expression leaves open.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;

use super::shape::Shape;

/// How many type nodes one expression may visit. Nested macros can double a type at each level.
const FUEL: u32 = 1_000_000;

#[derive(Clone, PartialEq)]
pub(crate) enum Type<'s> {
    /// Known only at run time.
    Dyn,
    /// A type without parameters, such as `int` or `quantity`.
    Named(&'static str),
    Object(Shape<'s>),
    List(Arc<Type<'s>>),
    Map(Arc<Type<'s>>, Arc<Type<'s>>),
    Optional(Arc<Type<'s>>),
    /// In a signature, a parameter. In an expression, a type still to be inferred.
    Variable(usize),
}

impl<'s> Type<'s> {
    pub const BOOL: Self = Self::Named("bool");
    pub const INT: Self = Self::Named("int");
    pub const DOUBLE: Self = Self::Named("double");
    pub const STRING: Self = Self::Named("string");
    pub const BYTES: Self = Self::Named("bytes");
    pub const DURATION: Self = Self::Named("duration");
    pub const TIMESTAMP: Self = Self::Named("timestamp");
    pub const TYPE: Self = Self::Named("type");

    pub fn list(item: Self) -> Self {
        Self::List(item.into())
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Map(key.into(), value.into())
    }

    pub fn optional(value: Self) -> Self {
        Self::Optional(value.into())
    }

    fn parameters(&self) -> impl Iterator<Item = &Self> {
        let parameters = match self {
            Self::List(only) | Self::Optional(only) => [Some(&**only), None],
            Self::Map(key, value) => [Some(&**key), Some(&**value)],
            _ => [None, None],
        };
        parameters.into_iter().flatten()
    }

    fn with_parameters(&self, convert: impl Fn(&Self) -> Self) -> Self {
        match self {
            Self::List(item) => Self::list(convert(item)),
            Self::Map(key, value) => Self::map(convert(key), convert(value)),
            Self::Optional(value) => Self::optional(convert(value)),
            plain => plain.clone(),
        }
    }

    /// A signature's type, with its parameters standing for the variables from `first` on.
    pub fn instantiate(&self, first: usize) -> Self {
        match self {
            Self::Variable(index) => Self::Variable(first + index),
            other => other.with_parameters(|parameter| parameter.instantiate(first)),
        }
    }

    /// Whether the two are the same but for their parameters.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(_), Self::List(_))
            | (Self::Map(..), Self::Map(..))
            | (Self::Optional(_), Self::Optional(_)) => true,
            _ => self == other,
        }
    }

    fn is_open(&self) -> bool {
        matches!(self, Self::Dyn | Self::Variable(_))
    }

    /// Whether it may be compared with `null`. A `nullable` string or list may not.
    fn takes_null(&self) -> bool {
        let never = ["bool", "int", "uint", "double", "string", "bytes", "type"];
        match self {
            Self::Named(name) => !never.contains(name),
            Self::List(_) | Self::Map(..) => false,
            _ => true,
        }
    }

    fn generalises(&self, other: &Self) -> bool {
        self.is_open()
            || self.is_like(other)
                && self.parameters().zip(other.parameters()).all(|(a, b)| a.generalises(b))
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dyn | Self::Variable(_) => f.write_str("dyn"),
            Self::Named(name) => f.write_str(name),
            Self::Object(_) => f.write_str("object"),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Map(key, value) => write!(f, "map<{key}, {value}>"),
            Self::Optional(value) => write!(f, "optional<{value}>"),
        }
    }
}

/// What is known of each type variable.
#[derive(Default)]
pub(super) struct Inference<'s> {
    bindings: Vec<Option<Type<'s>>>,
    /// What the current attempt has overwritten.
    undo: Vec<(usize, Option<Type<'s>>)>,
    visits: Cell<u32>,
}

impl<'s> Inference<'s> {
    /// Makes `count` new variables and gives the number of the first.
    pub fn reserve(&mut self, count: usize) -> usize {
        let first = self.bindings.len();
        self.bindings.resize(first + count, None);
        first
    }

    pub fn variable(&mut self) -> Type<'s> {
        Type::Variable(self.reserve(1))
    }

    /// Whether answers have stopped being exact.
    pub fn is_exhausted(&self) -> bool {
        self.visits.get() >= FUEL
    }

    fn visit(&self) -> bool {
        self.visits.set(self.visits.get().saturating_add(1));
        !self.is_exhausted()
    }

    fn binding(&self, ty: &Type<'s>) -> Option<&Type<'s>> {
        if let Type::Variable(index) = ty { self.bindings.get(*index)?.as_ref() } else { None }
    }

    /// The type with what is known of its variables filled in.
    pub fn resolve(&self, ty: &Type<'s>) -> Type<'s> {
        match self.binding(ty) {
            _ if !self.visit() => Type::Dyn,
            Some(bound) => self.resolve(bound),
            None => ty.with_parameters(|parameter| self.resolve(parameter)),
        }
    }

    /// Like [`resolve`](Self::resolve), with `dyn` for what was never inferred.
    pub fn substitute(&self, ty: &Type<'s>) -> Type<'s> {
        match self.binding(ty) {
            _ if !self.visit() => Type::Dyn,
            Some(bound) => self.substitute(bound),
            None if ty.is_open() => Type::Dyn,
            None => ty.with_parameters(|parameter| self.substitute(parameter)),
        }
    }

    /// Makes each given type fit its wanted one, or else changes nothing.
    pub fn fit_all<'t>(&mut self, mut pairs: impl Iterator<Item = (&'t Type<'s>, Type<'s>)>) -> bool
    where
        's: 't,
    {
        self.undo.clear();
        let fits = pairs.all(|(given, wanted)| self.unify(given, &wanted));
        while !fits && let Some((index, before)) = self.undo.pop() {
            self.bindings[index] = before;
        }
        fits
    }

    pub fn fit(&mut self, given: &Type<'s>, wanted: Type<'s>) -> bool {
        self.fit_all([(given, wanted)].into_iter())
    }

    fn unify(&mut self, a: &Type<'s>, b: &Type<'s>) -> bool {
        match (a, b) {
            _ if !self.visit() => true,
            (Type::Variable(a), Type::Variable(b)) if a == b => true,
            (other, Type::Variable(index)) | (Type::Variable(index), other) => {
                self.bind(*index, other)
            }
            (Type::Dyn, _) | (_, Type::Dyn) => true,
            (Type::Named("null_type"), other) | (other, Type::Named("null_type")) => {
                other.takes_null()
            }
            _ => a.is_like(b) && a.parameters().zip(b.parameters()).all(|(a, b)| self.unify(a, b)),
        }
    }

    /// A variable that meets two compatible types becomes the more general of them.
    fn bind(&mut self, index: usize, ty: &Type<'s>) -> bool {
        let known = self.binding(&Type::Variable(index)).cloned();
        if let Some(known) = &known {
            if !self.unify(ty, known) {
                return false;
            }
            if !ty.generalises(known) {
                return true;
            }
        }
        if self.mentions(ty, index) {
            return known.is_some() || self.resolve(ty) == Type::Variable(index);
        }
        self.bindings[index] = Some(ty.clone());
        self.undo.push((index, known));
        true
    }

    fn mentions(&self, ty: &Type<'s>, index: usize) -> bool {
        !self.visit()
            || *ty == Type::Variable(index)
            || self
                .binding(ty)
                .into_iter()
                .chain(ty.parameters())
                .any(|ty| self.mentions(ty, index))
    }
}
