//! CEL rules as constraints.

mod premises;
mod reads;

use std::collections::BTreeSet;

use serde_json::Value;

pub(crate) use premises::Premises;
pub(super) use reads::{mark, undecided};

use crate::cel::syntax::{Call, Expr, Kind};
use crate::{ValidationRule, cel};

/// Whether a rule looks at the value that an update replaces.
pub(crate) fn is_for_updates(rule: &ValidationRule) -> bool {
    fn names_old(expr: &Expr) -> bool {
        matches!(expr.kind, Kind::Name("oldSelf")) || expr.kind.parts().into_iter().any(names_old)
    }
    rule.rule.contains("oldSelf") && parse(rule).is_none_or(|expr| names_old(&expr))
}

/// The calls in these rules that look for a constant in a text, where no mark says where they flip:
/// those with a regular expression, and those on a computed text.
pub(crate) fn searches<'a>(
    rules: impl IntoIterator<Item = &'a ValidationRule>,
) -> BTreeSet<String> {
    fn within(expr: &Expr) -> Vec<String> {
        let mut found: Vec<_> = expr.kind.parts().into_iter().flat_map(within).collect();
        if let Kind::Call(Call { name, args, .. }) = &expr.kind
            && let [text, sought, ..] = args.as_slice()
            && let Some(sought) = literal(sought)
        {
            let is_search = match *name {
                "startsWith" | "endsWith" | "contains" => matches!(text.kind, Kind::Call(_)),
                other => matches!(other, "matches" | "find" | "findAll"),
            };
            found.extend(is_search.then(|| format!("{name} {sought}")));
        }
        found
    }
    rules.into_iter().filter_map(parse).flat_map(|expr| within(&expr)).collect()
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
