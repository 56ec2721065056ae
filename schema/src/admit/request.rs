//! One write of an object.

use crdlint_manifest::{Node, Path};
use serde_json::Value;

use crate::json::value_at;
use crate::{Programs, Unknowns};

/// An object and how it is sent. A bare object converts to its create.
pub struct Request<'a, 'c> {
    pub(super) object: Written<'a>,
    pub(super) write: Write<'a>,
    pub(super) unknowns: &'a Unknowns,
    pub(super) programs: Option<&'a mut Programs<'c>>,
}

/// The server works on its own copy, so a node needs no JSON beside that.
#[derive(Clone, Copy)]
pub(super) enum Written<'a> {
    Json(&'a Value),
    Node(Node<'a>),
}

impl Written<'_> {
    pub fn to_json(self) -> Value {
        match self {
            Self::Json(value) => value.clone(),
            Self::Node(node) => node.to_json(),
        }
    }

    pub fn has(self, path: &Path) -> bool {
        match self {
            Self::Json(value) => value_at(value, path).is_some(),
            Self::Node(node) => node.locate(path).exact,
        }
    }
}

/// How an object is sent to the server.
#[derive(Debug, Clone, Copy)]
pub enum Write<'a> {
    /// As a new object.
    Create,
    /// In the place of this stored object, which the schema need not accept any more.
    Update(&'a Value),
    /// To the status subresource of this stored object.
    UpdateStatus(&'a Value),
}

impl<'a, 'c> Request<'a, 'c> {
    /// A write of an object that is known in full.
    pub fn new(object: &'a Value, write: Write<'a>) -> Self {
        Self { object: Written::Json(object), write, unknowns: Unknowns::none(), programs: None }
    }

    /// A check that reads one of `unknowns` is no violation, and is unchecked if it may fail.
    #[must_use]
    pub fn with_unknowns(self, unknowns: &'a Unknowns) -> Self {
        Self { unknowns, ..self }
    }

    /// Uses the rules that earlier requests compiled, and adds to them.
    #[must_use]
    pub fn with_programs(self, programs: &'a mut Programs<'c>) -> Self {
        Self { programs: Some(programs), ..self }
    }
}

impl<'a> From<Node<'a>> for Request<'a, '_> {
    fn from(object: Node<'a>) -> Self {
        Self { object: Written::Node(object), ..Self::from(&Value::Null) }
    }
}

impl<'a> From<&'a Value> for Request<'a, '_> {
    fn from(object: &'a Value) -> Self {
        Self::new(object, Write::Create)
    }
}
