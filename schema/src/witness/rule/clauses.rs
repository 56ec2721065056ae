//! Whether a rule follows from others by its form alone: respelt, reordered, split, joined or weakened.

use std::collections::BTreeSet;
use std::mem::discriminant;

use super::{is_for_updates, literal, parse, parts};
use crate::ValidationRule;
use crate::cel::syntax::{Expr, Kind};

/// Alternatives, each in its canonical spelling, of which one must hold.
type Clause = BTreeSet<String>;

pub(crate) fn follows_from<'a>(
    new: &ValidationRule,
    old: impl Iterator<Item = &'a ValidationRule>,
) -> bool {
    let runs_on_create = |rule: &ValidationRule| rule.optional_old_self == Some(true);
    let old: Vec<&ValidationRule> = old.collect();
    if old.iter().any(|old| old.rule == new.rule && runs_on_create(old) == runs_on_create(new)) {
        return true;
    }
    let runs_alike = |old: &&ValidationRule| {
        !is_for_updates(old) || (is_for_updates(new) && runs_on_create(old) == runs_on_create(new))
    };
    let known: Vec<Clause> =
        old.into_iter().filter(runs_alike).flat_map(clauses).flatten().collect();
    clauses(new)
        .is_some_and(|wanted| wanted.iter().all(|new| known.iter().any(|old| old.is_subset(new))))
}

fn clauses(rule: &ValidationRule) -> Option<Vec<Clause>> {
    let expr = parse(rule)?;
    let clause =
        |all| terms(all, true).into_iter().map(|any| spelling(any, &mut Vec::new())).collect();
    Some(terms(&expr, false).into_iter().map(clause).collect())
}

/// The operands of a chain of `||` or of `&&`, however it is bracketed.
fn terms<'e, 's>(expr: &'e Expr<'s>, of_or: bool) -> Vec<&'e Expr<'s>> {
    match &expr.kind {
        Kind::Logic { decisive, terms: chain } if *decisive == of_or => {
            chain.iter().flat_map(|term| terms(term, of_or)).collect()
        }
        _ => vec![expr],
    }
}

/// The same for expressions that differ only in layout, quotes, the order of terms or the names of variables.
fn spelling<'s>(expr: &Expr<'s>, variables: &mut Vec<&'s str>) -> String {
    let outer = variables.len();
    let head = match &expr.kind {
        Kind::Literal(crate::cel::Value::Bytes(bytes)) => format!("{bytes:?}"),
        Kind::Literal(value) => {
            format!("{}:{}", value.type_name(), literal(expr).unwrap_or_default())
        }
        Kind::Name(name) => match variables.iter().rposition(|variable| variable == name) {
            Some(depth) => format!("${depth}"),
            None => (*name).to_owned(),
        },
        Kind::Select(_, field, how) => format!(".{field}{:?}", discriminant(how)),
        Kind::Call(call) => call.name.to_owned(),
        Kind::Logic { decisive, .. } => {
            let terms = terms(expr, *decisive).into_iter().map(|term| spelling(term, variables));
            let sorted: Vec<String> = terms.collect::<BTreeSet<_>>().into_iter().collect();
            return format!("{decisive}({})", sorted.join(","));
        }
        Kind::List(items) => {
            format!("{:?}", items.iter().map(|item| item.optional).collect::<Vec<_>>())
        }
        Kind::Map(entries) => {
            format!("map{:?}", entries.iter().map(|(_, it)| it.optional).collect::<Vec<_>>())
        }
        Kind::Macro(it) => {
            variables.extend([it.first].into_iter().chain(it.second));
            format!("{:?}/{}", discriminant(&it.fold), variables.len())
        }
    };
    let parts: Vec<String> =
        parts(expr).into_iter().map(|part| spelling(part, variables)).collect();
    variables.truncate(outer);
    format!("{head}({})", parts.join(","))
}
