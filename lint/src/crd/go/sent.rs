//! The values that a Go type sends: its constants, and its zero value unless the tag leaves it out.

use crdlint_manifest::{Budget, Path};
use serde_json::{Map, Value, json};

use super::constants::Constant;
use super::scalars::Scalar;
use super::types::{Key, Resolved, Shape, Types};
use super::walk::GoNode;
use crate::crd::facts::CrdCopy;

/// A zero value with more fields than this is not known in full.
const MOST_FIELDS: usize = 256;

/// What Go sends for a field that is left unset.
pub(crate) struct Zero {
    pub value: Value,
    /// No field of a type that was not read is left out of it.
    pub is_whole: bool,
}

/// The zero value that Go sends at `path` whenever it sends the object around it.
pub(crate) fn always_sent(
    types: &Types,
    copy: &CrdCopy,
    version: &str,
    path: &Path,
) -> Option<Value> {
    let parent = GoNode::at(types, copy, version, &path.parent())?;
    if parent.ty.is_meta("Condition") && parent.is_plain() {
        return ["type", "status", "reason", "message"]
            .contains(&path.last_key()?)
            .then(|| json!(""));
    }
    let node = parent.step(path.segments().last()?)?;
    let zero = node.zero().filter(|_| node.key.is_some_and(|key| !key.is_behind_pointer))?;
    (zero.is_whole && !zero.value.is_null()).then_some(zero.value)
}

impl<'a> GoNode<'a> {
    fn is_plain(&self) -> bool {
        self.is_encoded_plainly && !self.ty.encodes_itself
    }

    /// `None` if the tag leaves it out, or if it is not known.
    pub fn zero(&self) -> Option<Zero> {
        let key = self.key.filter(|key| self.is_plain() && !is_left_out(key))?;
        zero(key.resolve(), &Budget::new(MOST_FIELDS))
    }

    /// Whether `omitempty` has no effect on it.
    pub fn is_struct(&self) -> bool {
        is_struct(self.ty)
    }

    /// The value that the field's tag leaves out, where a pointer would have sent it.
    pub fn omitted_zero(&self) -> Option<Value> {
        let key =
            self.key.filter(|key| is_left_out(key) && self.is_plain() && !self.ty.is_pointer)?;
        match self.ty.shape {
            Shape::Scalar(scalar) if !scalar.has_methods() => {
                scalar.zero().filter(|zero| !zero.is_null())
            }
            // `omitzero` tells an empty one from a nil one.
            Shape::List(_) if key.has_option("omitempty") => Some(json!([])),
            Shape::Map(_) if key.has_option("omitempty") => Some(json!({})),
            _ => None,
        }
    }

    /// The constants of its type, but for one that is the zero value.
    pub fn constants(&self) -> Vec<&'a Constant> {
        let (Some(name), Shape::Scalar(scalar), true) =
            (self.ty.own, self.ty.shape, self.is_plain())
        else {
            return Vec::new();
        };
        let zero = scalar.zero();
        name.constants().iter().filter(|constant| zero.as_ref() != Some(&constant.value)).collect()
    }
}

fn is_struct(ty: Resolved<'_>) -> bool {
    !ty.is_pointer
        && match ty.shape {
            Shape::Scalar(scalar) => scalar.has_methods(),
            Shape::List(_) | Shape::Map(_) => false,
            Shape::Struct(_) | Shape::Unknown => true,
        }
}

fn is_left_out(key: &Key<'_>) -> bool {
    key.has_option("omitzero") || key.has_option("omitempty") && !is_struct(key.resolve())
}

fn zero(ty: Resolved<'_>, budget: &Budget) -> Option<Zero> {
    let whole = |value| Some(Zero { value, is_whole: true });
    match ty.shape {
        _ if ty.is_pointer => whole(Value::Null),
        _ if ty.encodes_itself || budget.spend(1).is_err() => None,
        Shape::Unknown | Shape::Scalar(Scalar::Raw) => None,
        Shape::Scalar(scalar) => whole(scalar.zero()?),
        Shape::List(_) | Shape::Map(_) => whole(Value::Null),
        Shape::Struct(own) => {
            let (fields, mut sent) = (own.fields(), Map::new());
            let mut is_whole = fields.unread.is_empty();
            for key in fields.keys().filter(|key| !is_left_out(key) && !key.is_behind_pointer) {
                let inner = zero(key.resolve(), budget);
                is_whole &= inner.as_ref().is_some_and(|inner| inner.is_whole);
                sent.extend(inner.map(|inner| (key.name.to_owned(), inner.value)));
            }
            Some(Zero { value: sent.into(), is_whole })
        }
    }
}
