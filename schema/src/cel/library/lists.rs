//! Lists and sets.

use std::cmp::Ordering;

use super::Answer;
use super::operators::{self, order};
use crate::cel::outcome::{Budget, Outcome, Stop};
use crate::cel::value::Value::{self, Bool, Int, List, Optional, String as Text};
use crate::cel::value::{Order, contains_all, every, position, require_plain_set};

pub(super) fn call<'s>(name: &str, args: &[Value<'s>], budget: &Budget) -> Answer<'s> {
    let [List(items, kind), rest @ ..] = args else { return Ok(None) };
    budget.spend(items.len())?;
    let found = |index: Option<usize>| index.map_or(Int(-1), Value::count);
    Ok(Some(match (name, rest) {
        ("isSorted" | "min" | "max" | "sum" | "join", _) if items.iter().any(Value::is_open) => {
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
        let twin = match kind {
            Order::Sequence => None,
            Order::Set => position(&joined, item, budget)?,
            Order::Keyed(keys) => {
                budget.spend(items.len())?;
                items.iter().position(|earlier| have_same_keys(earlier, item, keys))
            }
        };
        match twin.and_then(|index| joined.get_mut(index)) {
            Some(slot) => *slot = item.clone(),
            None => joined.push(item.clone()),
        }
    }
    Ok(joined)
}

fn has_unknown_key(item: &Value, keys: &[String]) -> bool {
    let Value::Object(object) = item else { return item.is_open() };
    keys.iter().any(|key| object.unknowns.field(key).is_value())
}

fn have_same_keys(a: &Value, b: &Value, keys: &[String]) -> bool {
    matches!((a, b), (Value::Object(a), Value::Object(b))
        if keys.iter().all(|key| a.fields.get(key) == b.fields.get(key)))
}

fn extreme<'s>(items: &[Value<'s>], wanted: Ordering) -> Outcome<'s> {
    let (first, rest) = items.split_first().ok_or_else(|| Stop::error("the list is empty"))?;
    let better = |best, item| Ok(if order(item, best)? == wanted { item } else { best });
    rest.iter().try_fold(first, better).cloned()
}

fn sum<'s>(items: &[Value<'s>], budget: &Budget) -> Outcome<'s> {
    let Some((first, rest)) = items.split_first() else { return Ok(Int(0)) };
    rest.iter().try_fold(first.clone(), |total, item| {
        let total = operators::call("+", &[total, item.clone()], budget)?;
        total
            .filter(|total| total.size().is_none())
            .ok_or_else(|| Stop::error("the items do not add up"))
    })
}

fn join<'s>(items: &[Value<'s>], separator: &str, budget: &Budget) -> Outcome<'s> {
    let mut texts = Vec::new();
    for item in items {
        let Text(text) = item else { return Err(Stop::error("`join` takes only strings")) };
        budget.spend_on_bytes(text.len() + separator.len())?;
        texts.push(&**text);
    }
    Ok(texts.join(separator).into())
}
