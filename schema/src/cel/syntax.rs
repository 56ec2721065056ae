//! A parsed expression, and the ways in which compiling one can fail.

use super::value::Value;

/// How deep an expression may nest before we leave it unchecked. This bounds every recursion over
/// it.
pub(super) const MAX_HEIGHT: usize = 100;

pub(crate) struct Expr<'s> {
    /// Numbers the nodes of one expression from zero.
    pub id: usize,
    /// The byte offset of the node in the source.
    pub at: usize,
    pub height: usize,
    pub kind: Kind<'s>,
}

pub(crate) enum Kind<'s> {
    Literal(Value<'static>),
    Name(&'s str),
    Select(Box<Expr<'s>>, &'s str, Selection),
    Call(Call<'s>),
    /// A chain of `||`, which one `true` decides, or of `&&`, which one `false` does.
    Logic {
        decisive: bool,
        terms: Vec<Expr<'s>>,
    },
    List(Vec<Element<'s>>),
    Map(Vec<(Expr<'s>, Element<'s>)>),
    Macro(Box<Macro<'s>>),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Selection {
    /// `a.b`
    Plain,
    /// `a.?b`
    Optional,
    /// `has(a.b)`
    Presence,
}

/// A function or an operator. A method's receiver is its first argument.
pub(crate) struct Call<'s> {
    pub name: &'s str,
    pub method: bool,
    pub args: Vec<Expr<'s>>,
}

/// An item of a list or a value of a map. One marked `?` is left out when it is empty.
pub(crate) struct Element<'s> {
    pub optional: bool,
    pub value: Expr<'s>,
}

/// A macro that binds variables, as in `range.map(variable, filter, body)`.
pub(crate) struct Macro<'s> {
    pub fold: Fold,
    pub range: Expr<'s>,
    /// The item, or a map's key. With `second`, the index or key.
    pub first: &'s str,
    pub second: Option<&'s str>,
    pub filter: Option<Expr<'s>>,
    pub body: Expr<'s>,
}

/// What a [`Macro`] makes of the values of its body.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fold {
    All,
    Exists,
    ExistsOne,
    Filter,
    List,
    SortBy,
    MapValues,
    MapEntries,
    OptMap,
    OptFlatMap,
}

impl<'s> Kind<'s> {
    /// The expressions directly inside this one, in the order that they are written.
    pub fn parts(&self) -> Vec<&Expr<'s>> {
        match self {
            Self::Literal(_) | Self::Name(_) => Vec::new(),
            Self::Select(operand, ..) => vec![operand],
            Self::Call(Call { args: terms, .. }) | Self::Logic { terms, .. } => {
                terms.iter().collect()
            }
            Self::List(items) => items.iter().map(|item| &item.value).collect(),
            Self::Map(entries) => {
                entries.iter().flat_map(|(key, entry)| [key, &entry.value]).collect()
            }
            Self::Macro(parts) => {
                [&parts.range].into_iter().chain(&parts.filter).chain([&parts.body]).collect()
            }
        }
    }
}

impl Expr<'_> {
    pub fn literal(&self) -> Option<&Value<'static>> {
        if let Kind::Literal(value) = &self.kind { Some(value) } else { None }
    }
}

#[derive(Debug, Clone)]
pub(crate) enum CompileError {
    /// The server would refuse the expression.
    Invalid { at: usize, message: String, help: Option<String> },
    /// We cannot tell whether it would.
    Undecided(&'static str),
}

impl CompileError {
    pub fn at(at: usize, message: impl Into<String>) -> Self {
        Self::Invalid { at, message: message.into(), help: None }
    }

    pub fn with_help(self, help: Option<String>) -> Self {
        match self {
            Self::Invalid { at, message, .. } => Self::Invalid { at, message, help },
            undecided => undecided,
        }
    }
}
