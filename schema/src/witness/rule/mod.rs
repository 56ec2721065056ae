//! CEL rules as constraints.

mod decided;
mod inexact;
mod premises;
mod reads;
mod scope;

use serde_json::Value;

pub(crate) use inexact::InexactTests;
pub(crate) use premises::Premises;
pub(super) use reads::{mark, undecided};

use crate::cel::syntax::{Expr, Kind};
use crate::{ValidationRule, cel};

/// Whether a rule looks at the value that an update replaces.
pub(crate) fn is_for_updates(rule: &ValidationRule) -> bool {
    fn names_old(expr: &Expr) -> bool {
        matches!(expr.kind, Kind::Name("oldSelf")) || expr.kind.parts().into_iter().any(names_old)
    }
    rule.rule.contains("oldSelf") && parse(rule).is_none_or(|expr| names_old(&expr))
}

fn parse(rule: &ValidationRule) -> Option<Expr<'_>> {
    cel::parse(&rule.rule).ok().map(|(expr, _)| expr)
}

/// A literal that JSON can hold.
fn literal(expr: &Expr) -> Option<Value> {
    Some(match expr.literal()? {
        cel::Value::Null => Value::Null,
        cel::Value::Bool(value) => (*value).into(),
        cel::Value::Int(value) => (*value).into(),
        cel::Value::Uint(value) => (*value).into(),
        cel::Value::Double(value) => (*value).into(),
        cel::Value::String(text) => (**text).into(),
        _ => return None,
    })
}

/// The items of a list of literals.
fn literals(expr: &Expr) -> Option<Vec<Value>> {
    let Kind::List(items) = &expr.kind else { return None };
    items.iter().map(|item| literal(&item.value)).collect()
}
