//! Lists and sets.

use std::cmp::Ordering;

use crdlint_manifest::Budget;

use super::Answer;
use super::operators::{self, Operator, order};
use crate::cel::outcome::{ErrorKind, Outcome, Stop, text_steps};
use crate::cel::value::Value::{self, Bool, Int, List, Optional, String as Text};
use crate::cel::value::{
    Order, contains_all, every, has_unknown_key, have_same_keys, position, require_plain_set,
};

pub(super) fn call<'s>(name: &str, args: &[Value<'s>], budget: &Budget) -> Answer<'s> {
    if let ("lists.range", [Int(end)]) = (name, args) {
        budget.spend(usize::try_from(*end).unwrap_or_default())?;
        return Ok(Some((0..*end).map(Int).collect()));
    }
    let [List(items, kind), rest @ ..] = args else { return Ok(None) };
    budget.spend(items.len())?;
    let found = |index: Option<usize>| index.map_or(Int(-1), Value::count);
    Ok(Some(match (name, rest) {
        ("isSorted" | "min" | "max" | "sum" | "join" | "flatten", _)
            if items.iter().any(Value::is_open) =>
        {
            return Err(Stop::UNFILLED);
        }
        ("+", [List(more, _)]) => List(concatenate(items, *kind, more, budget)?.into(), *kind),
        ("indexOf", [item]) => found(position(items.iter(), item, budget)?),
        ("lastIndexOf", [item]) => {
            found(position(items.iter().rev(), item, budget)?.map(|back| items.len() - 1 - back))
        }
        ("first", []) => Value::optional(items.first().cloned()),
        ("last", []) => Value::optional(items.last().cloned()),
        ("isSorted", []) => Bool(every(items.array_windows(), |[a, b]| Ok(order(a, b)?.is_le()))?),
        ("min", []) => extreme(items, Ordering::Less)?,
        ("max", []) => extreme(items, Ordering::Greater)?,
        ("sum", []) => sum(items, budget)?,
        ("join", []) => join(items, "", budget)?,
        ("join", [Text(separator)]) => join(items, separator, budget)?,
        ("reverse", []) => items.iter().rev().cloned().collect(),
        ("sort", []) => {
            sorted(items.iter().map(|item| (item.clone(), item.clone())).collect(), budget)?
        }
        ("distinct", []) => concatenate(&[], Order::Set, items, budget)?.into_iter().collect(),
        ("flatten", []) => flatten(items, 1, budget)?.into_iter().collect(),
        ("flatten", [Int(depth @ 0..)]) => flatten(items, *depth, budget)?.into_iter().collect(),
        ("slice", [Int(start), Int(end)]) => {
            let ends = usize::try_from(*start).ok().zip(usize::try_from(*end).ok());
            let part = ends.and_then(|(start, end)| items.get(start..end));
            let fault = || Stop::error(format!("cannot slice({start}, {end})"));
            part.ok_or_else(fault)?.iter().cloned().collect()
        }
        ("sets.contains", [List(other, _)]) => Bool(contains_all(items, other, budget)?),
        ("sets.equivalent", [List(other, _)]) => {
            Bool(contains_all(items, other, budget)? && contains_all(other, items, budget)?)
        }
        ("sets.intersects", [List(other, _)]) => {
            Bool(!every(other.iter(), |item| Ok(position(items.iter(), item, budget)?.is_none()))?)
        }
        ("unwrapOpt" | "optional.unwrap", []) => {
            let inner = |item: &Value<'s>| match item {
                Optional(inner) => inner.as_deref().cloned().map(Ok),
                _ => Some(Err(Stop::error("an item is not an optional"))),
            };
            items.iter().filter_map(inner).collect::<Outcome>()?
        }
        _ => return Ok(None),
    }))
}

/// Each entry is an item and the key that it is sorted by.
pub(in crate::cel) fn sorted<'s>(
    entries: Vec<(Value<'s>, Value<'s>)>,
    budget: &Budget,
) -> Outcome<'s> {
    if entries.iter().any(|(_, key)| key.is_open()) {
        return Err(Stop::UNFILLED);
    }
    // By insertion, since a comparison may fail.
    let mut done: Vec<(Value, Value)> = Vec::new();
    for entry in entries {
        budget.spend(done.len())?;
        let is_before = |(_, key): &(Value, Value)| order(key, &entry.1).map(Ordering::is_le);
        let before = done.iter().map(is_before).collect::<Result<Vec<_>, _>>()?;
        done.insert(before.into_iter().filter(|&is_before| is_before).count(), entry);
    }
    Ok(done.into_iter().map(|(item, _)| item).collect())
}

fn flatten<'s>(items: &[Value<'s>], depth: i64, budget: &Budget) -> Result<Vec<Value<'s>>, Stop> {
    budget.spend(items.len())?;
    let mut flat = Vec::new();
    for item in items {
        match item {
            List(inner, _) if depth > 0 => flat.extend(flatten(inner, depth - 1, budget)?),
            other => flat.push(other.clone()),
        }
    }
    Ok(flat)
}

/// A set takes only new items, and a map list replaces those with the same keys.
fn concatenate<'s>(
    items: &[Value<'s>],
    kind: Order,
    more: &[Value<'s>],
    budget: &Budget,
) -> Result<Vec<Value<'s>>, Stop> {
    budget.spend(more.len())?;
    require_plain_set(items, kind)?;
    if let Order::Keyed(keys) = kind
        && items.iter().chain(more).any(|item| has_unknown_key(item, keys))
    {
        return Err(Stop::UNFILLED);
    }
    let mut joined = items.to_vec();
    for item in more {
        let earlier = match kind {
            Order::Sequence => None,
            Order::Set => position(&joined, item, budget)?,
            Order::Keyed(keys) => {
                budget.spend(items.len())?;
                items.iter().position(|earlier| have_same_keys(earlier, item, keys))
            }
        };
        match earlier.and_then(|index| joined.get_mut(index)) {
            Some(slot) => *slot = item.clone(),
            None => joined.push(item.clone()),
        }
    }
    Ok(joined)
}

fn extreme<'s>(items: &[Value<'s>], wanted: Ordering) -> Outcome<'s> {
    let (first, rest) = items
        .split_first()
        .ok_or_else(|| Stop::new(ErrorKind::Lookup, false, "the list is empty"))?;
    let better = |best, item| Ok(if order(item, best)? == wanted { item } else { best });
    rest.iter().try_fold(first, better).cloned()
}

fn sum<'s>(items: &[Value<'s>], budget: &Budget) -> Outcome<'s> {
    let Some((first, rest)) = items.split_first() else { return Ok(Int(0)) };
    rest.iter().try_fold(first.clone(), |total, item| {
        let total = operators::call(Operator::Plus, &[&total, item], budget)?;
        total
            .filter(|total| total.size().is_none())
            .ok_or_else(|| Stop::error("the items do not add up"))
    })
}

fn join<'s>(items: &[Value<'s>], separator: &str, budget: &Budget) -> Outcome<'s> {
    let mut texts = Vec::new();
    for item in items {
        let Text(text) = item else { return Err(Stop::error("`join` takes only strings")) };
        budget.spend(text_steps(text.len() + separator.len()))?;
        texts.push(&**text);
    }
    Ok(texts.join(separator).into())
}
