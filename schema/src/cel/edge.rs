//! The sides of the tests in a rule. A value reaches one if the rule's verdict on it hangs on that
//! test.

use super::compile::Program;
use super::syntax::{Call, Expr, Kind};
use super::types::Type;
use super::value::Value;

/// One side of one test.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    /// The test's [`Expr::id`].
    pub id: usize,
    /// `None` is where the operands of an ordering are equal.
    truth: Option<bool>,
}

impl Edge {
    pub(super) fn all(program: &Program) -> Vec<Self> {
        let (mut edges, mut pending) = (Vec::new(), vec![&program.expr]);
        while let Some(expr) = pending.pop() {
            pending.extend(expr.kind.parts());
            let is_connective = matches!(
                expr.kind,
                Kind::Literal(_) | Kind::Logic { .. } | Kind::Call(Call { name: "!" | "?:", .. })
            );
            if !is_connective && *program.type_of(expr) == Type::BOOL {
                let truths =
                    [Some(true), Some(false)].into_iter().chain(ordering(expr).map(|_| None));
                edges.extend(truths.map(|truth| Self { id: expr.id, truth }));
            }
        }
        edges
    }

    /// Whether a test that came out as `truth` is on this side. Whole numbers must be the nearest
    /// that are.
    pub(super) fn has(self, truth: bool, ordering: Option<(&str, Value, Value)>) -> bool {
        match (self.truth, ordering) {
            (None, ordering) => ordering
                .is_some_and(|(_, a, b)| a.compare(&b).is_some_and(std::cmp::Ordering::is_eq)),
            (Some(wanted), Some((operator, Value::Int(a), Value::Int(b)))) => {
                let across = if matches!(operator, "<=" | ">") { 1 } else { -1 };
                wanted == truth && (a == b || a.checked_sub(b) == Some(across))
            }
            (Some(wanted), _) => wanted == truth,
        }
    }
}

/// The operator and the operands of a test of order.
pub(super) fn ordering<'e, 's>(
    expr: &'e Expr<'s>,
) -> Option<(&'s str, &'e Expr<'s>, &'e Expr<'s>)> {
    let Kind::Call(Call { name, args, .. }) = &expr.kind else { return None };
    match (*name, args.as_slice()) {
        ("<" | "<=" | ">" | ">=" | "isLessThan" | "isGreaterThan", [a, b]) => Some((name, a, b)),
        _ => None,
    }
}
