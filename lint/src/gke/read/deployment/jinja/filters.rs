//! The filters and Python methods that templates use. Each gives `None` if its result is not known.

use super::output::{printed, quoted};
use crate::gke::facts::Text;
use crate::gke::read::evaluation::{Data, Limits, NODE_SIZE, Value};
use crate::model::Place;

pub(super) fn truth(value: &Value) -> Option<bool> {
    Some(match &value.data {
        Data::Null | Data::Undefined => false,
        Data::Bool(value) => *value,
        Data::Number(value) => *value != 0.0,
        Data::Text(text) => !text.is_empty(),
        Data::List(items) => !items.is_empty(),
        Data::Map(map) => !map.is_empty(),
        Data::Unknown(_) => return None,
    })
}

pub(super) fn apply(
    name: &str,
    value: &Value,
    arguments: &[Value],
    limits: &mut Limits,
) -> Option<Data> {
    limits.spend(value.size, &value.place).then_some(())?;
    Some(match (name, arguments) {
        ("default" | "d", [default, ..]) if value.is_undefined() => default.data.clone(),
        ("default" | "d", [default, _]) if truth(value) == Some(false) => default.data.clone(),
        ("list" | "sort" | "unique", _) if value.as_map().is_some() => {
            return method("keys", value, &[], limits);
        }
        ("sort", []) if value.depth == 1 => sorted(value.items()),
        ("unique", []) if value.depth == 1 => Data::distinct(value.items().to_vec()),
        ("default" | "d" | "safe" | "list" | "sort" | "unique", _) => value.data.clone(),
        ("string", []) => Data::text(printed(value)),
        ("tojson" | "yaml" | "to_yaml", _) => Data::text(quoted(value)),
        ("int", _) => Data::Number(value.as_number()?.trunc()),
        ("float", _) => Data::Number(value.as_number()?),
        ("length" | "count", []) => Data::Number(match &value.data {
            Data::Unknown(_) => return None,
            Data::Text(text) => text.chars().count(),
            _ => value.items().len() + value.entries().count(),
        } as f64),
        ("first", []) => value.items().first()?.data.clone(),
        ("last", []) => value.items().last()?.data.clone(),
        ("join", _) => value.joined(arguments.first().map_or(Some(""), Value::as_str)?, limits)?,
        ("format", _) => Data::text(value.formatted(arguments)?),
        ("indent", _) => {
            let width = arguments.first().map_or(Some(4.0), Value::as_number)?.min(100.0) as usize;
            let text = value.spelt()?;
            limits.fits(text.matches('\n').count() * (width + 1), &value.place).then_some(())?;
            Data::text(text.rewritten(&text.replace('\n', &format!("\n{:width$}", ""))))
        }
        _ => return method(name, value, arguments, limits),
    })
}

/// Numbers by size, and text whatever its case.
fn sorted(scalars: &[Value]) -> Data {
    let mut items = scalars.to_vec();
    if items.iter().all(|item| matches!(item.data, Data::Number(_))) {
        let number = |item: &Value| item.as_number().unwrap_or_default();
        items.sort_by(|one, other| number(one).total_cmp(&number(other)));
    } else {
        items.sort_by_cached_key(|item| printed(item).to_lowercase());
    }
    Data::list(items)
}

pub(super) fn method(
    name: &str,
    value: &Value,
    arguments: &[Value],
    limits: &mut Limits,
) -> Option<Data> {
    let given: usize = arguments.iter().map(|argument| argument.size).sum();
    limits.spend(value.size + given, &value.place).then_some(())?;
    let key = |key: &Text| Data::text(key.clone()).at(&value.place);
    let rewritten = |change: fn(&str) -> String| {
        value.spelt().map(|text| Data::text(text.rewritten(&change(&text))))
    };
    Some(match (name, arguments) {
        ("items" | "iteritems" | "dictsort", []) => Data::list(
            value
                .as_map()?
                .iter()
                .map(|(name, item)| Data::list([key(name), item.clone()]).at(&value.place)),
        ),
        ("keys" | "iterkeys", []) => Data::list(value.as_map()?.keys().map(key)),
        ("values" | "itervalues", []) => Data::list(value.as_map()?.values().cloned()),
        ("has_key", [name]) => Data::Bool(value.as_map()?.contains_key(name.as_str()?)),
        ("lower", []) => rewritten(str::to_lowercase)?,
        ("upper", []) => rewritten(str::to_uppercase)?,
        ("trim" | "strip", []) => rewritten(|text| text.trim().to_owned())?,
        ("startswith", [prefix]) => Data::Bool(value.as_str()?.starts_with(prefix.as_str()?)),
        ("endswith", [suffix]) => Data::Bool(value.as_str()?.ends_with(suffix.as_str()?)),
        ("replace", [from, to]) => value.replaced(from, to, limits)?,
        ("split", [separator]) => value.split(separator.as_str()?, limits)?,
        ("join", [list]) => list.joined(value.as_str()?, limits)?,
        _ => return None,
    })
}

/// What a method that changes its receiver leaves there.
pub(super) fn changed(method: &str, old: &Value, argument: &Value) -> Option<Data> {
    Some(match (method, &old.data, &argument.data) {
        ("append", Data::List(items), _) => Data::list(items.iter().chain([argument]).cloned()),
        ("extend", Data::List(items), Data::List(more)) => {
            Data::list([&items[..], &more[..]].concat())
        }
        ("update", Data::Map(map), Data::Map(more)) => Data::map(
            map.iter().chain(more.iter()).map(|(key, value)| (key.clone(), value.clone())),
        ),
        _ => return None,
    })
}

pub(super) fn range(arguments: &[Value], place: &Place, limits: &mut Limits) -> Option<Data> {
    let (from, to) = match arguments {
        [to] => (0, to.as_number()? as i64),
        [from, to] => (from.as_number()? as i64, to.as_number()? as i64),
        _ => return None,
    };
    let length = usize::try_from(to.saturating_sub(from)).unwrap_or_default();
    limits.fits(length.saturating_mul(NODE_SIZE), place).then_some(())?;
    limits.spend_steps(length, place).then_some(())?;
    Some(Data::list((from..to).map(|number| Data::Number(number as f64).at(place))))
}
