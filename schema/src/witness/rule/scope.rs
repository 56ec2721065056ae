//! The places in an object that the parts of a rule stand for.

use crdlint_manifest::{Path, Segment};
use serde_json::Value;

use super::{literal, literals};
use crate::cel::syntax::{Call, Expr, Fold, Kind, Macro, Selection};
use crate::cel::unescape;
use crate::witness::Slot;
use crate::{Pruning, Schema};

pub(super) struct Scope<'a, 's> {
    /// The node that has the rule.
    schema: &'a Schema,
    /// The values that the rule is put to, if they are known.
    pub slot: Option<&'a Slot<'a>>,
    /// Each with the place that it ranges over, if any.
    pub variables: Vec<(&'s str, Option<Path>)>,
}

impl<'a, 's> Scope<'a, 's> {
    pub fn new(schema: &'a Schema, slot: Option<&'a Slot<'a>>) -> Self {
        Self { schema, slot, variables: Vec::new() }
    }

    /// Adds the variables of a macro, and returns the place that it goes through.
    pub fn bind(&mut self, parts: &Macro<'s>) -> Option<Path> {
        let element = self.collection(&parts.range).map(|path| match parts.fold {
            Fold::OptMap | Fold::OptFlatMap => path,
            _ if self.is_list(&path) => path.child(Segment::AnyItem),
            _ => path.child(Segment::AnyValue),
        });
        let is_no_key = |path: &Path| path.segments().last() != Some(&Segment::AnyValue);
        match parts.second {
            Some(second) => self.variables.extend([(parts.first, None), (second, element.clone())]),
            None => self.variables.push((parts.first, element.clone().filter(is_no_key))),
        }
        element
    }

    /// The place, relative to the rule's node, whose value an expression is.
    pub fn path(&self, expr: &Expr<'s>) -> Option<Path> {
        match &expr.kind {
            Kind::Name(name) => match self.variables.iter().rfind(|(variable, _)| variable == name)
            {
                Some((_, path)) => path.clone(),
                None => matches!(*name, "self" | "oldSelf").then(Path::root),
            },
            Kind::Select(operand, field, Selection::Plain | Selection::Optional) => {
                Some(self.path(operand)?.child(&*unescape(field)))
            }
            Kind::Call(Call { name, args, .. }) => match (*name, args.as_slice()) {
                ("value" | "dyn", [value]) => self.path(value),
                ("orValue", [value, fallback])
                    if literal(fallback).is_some() || literals(fallback).is_some() =>
                {
                    self.path(value)
                }
                ("[]" | "[?]", [collection, index]) => {
                    let path = self.path(collection)?;
                    Some(match literal(index) {
                        Some(Value::String(key)) => path.child(key),
                        Some(index) if index == 0 => path.child(0),
                        Some(index) if index == 1 => path.child(1),
                        None if matches!(index.kind, Kind::Name(_))
                            && self.path(index).is_none()
                            && !self.is_list(&path) =>
                        {
                            path.child(Segment::AnyValue)
                        }
                        _ => return None,
                    })
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The place whose items an expression has, all or some of them.
    pub fn collection(&self, expr: &Expr<'s>) -> Option<Path> {
        match &expr.kind {
            Kind::Macro(parts) if parts.fold == Fold::Filter => self.collection(&parts.range),
            _ => self.path(expr),
        }
    }

    /// The place whose presence an expression tests.
    pub fn presence(&self, expr: &Expr<'s>) -> Option<Path> {
        match &expr.kind {
            Kind::Select(operand, field, Selection::Presence) => {
                Some(self.path(operand)?.child(&*unescape(field)))
            }
            Kind::Call(Call { name: "hasValue", args, .. }) => self.path(args.first()?),
            _ => None,
        }
    }

    pub fn default(&self, path: &Path) -> Option<&'a Value> {
        self.schema_at(path)?.keywords().default.as_ref()
    }

    pub fn is_list(&self, path: &Path) -> bool {
        self.schema_at(path).is_some_and(|schema| schema.items.is_some())
    }

    pub fn schema_at(&self, path: &Path) -> Option<&'a Schema> {
        Pruning::at(Some(self.schema)).follow(path)?.schema()
    }
}
