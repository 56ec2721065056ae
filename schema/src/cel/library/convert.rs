//! Conversions between types, and into and out of optionals.

use std::str::FromStr;

use super::Answer;
use crate::cel::outcome::Stop;
use crate::cel::value::Value::{
    self, Bool, Bytes, Double, Duration, Int, Optional, String as Text, Timestamp, Uint,
};
use crate::go_text;

pub(super) fn call<'s>(name: &str, args: &[Value<'s>]) -> Answer<'s> {
    let arg = match args {
        [] if name == "optional.none" => return Ok(Some(Optional(None))),
        [arg] => arg,
        _ => return Ok(None),
    };
    Ok(Some(match (name, arg) {
        ("type", _) => Value::Type(arg.type_name()),
        ("dyn", _)
        | ("bool", Bool(_))
        | ("bytes", Bytes(_))
        | ("int", Int(_))
        | ("uint", Uint(_))
        | ("duration", Duration(_))
        | ("timestamp", Timestamp(_)) => arg.clone(),
        ("bool", Text(text)) => match &**text {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Bool(true),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Bool(false),
            _ => return Err(Stop::unconverted("bool")),
        },
        ("bytes", Text(text)) => Bytes(text.as_bytes().into()),
        ("double", Text(text)) => Double(parse_double(text)?),
        ("double", _) => return Ok(arg.as_double().map(Double)),
        ("int", Uint(number)) => Int(narrow((*number).into())?),
        ("int", Double(number)) if *number > i64::MIN as f64 => Int(narrow(*number as i128)?),
        ("uint", Int(number)) => Uint(narrow((*number).into())?),
        ("uint", Double(number)) if *number >= 0.0 => Uint(narrow(*number as i128)?),
        ("int" | "uint", Double(_)) => return Err(Stop::overflow()),
        ("int", Text(text)) => Int(parse(text, "int")?),
        ("uint", Text(text)) if !text.starts_with('+') => Uint(parse(text, "uint")?),
        ("int", Duration(nanos)) => Int(*nanos),
        ("int", Timestamp(time)) => Int(time.0.timestamp()),
        ("string", _) => return Ok(to_text(arg).map(Value::from)),
        ("optional.of", _) => Value::optional(Some(arg.clone())),
        ("optional.ofNonZeroValue", _) => Value::optional((!is_zero(arg)?).then(|| arg.clone())),
        ("hasValue", Optional(inner)) => Bool(inner.is_some()),
        ("value", Optional(inner)) => {
            inner.as_deref().cloned().ok_or_else(|| Stop::lookup("optional.none() dereference"))?
        }
        _ => return Ok(None),
    }))
}

fn narrow<N: TryFrom<i128>>(number: i128) -> Result<N, Stop> {
    N::try_from(number).map_err(|_| Stop::overflow())
}

fn parse<T: FromStr>(text: &str, ty: &str) -> Result<T, Stop> {
    text.parse().map_err(|_| Stop::unconverted(ty))
}

fn parse_double(text: &str) -> Result<f64, Stop> {
    if (text.contains("0x") || text.contains("0X")) && text.contains(['p', 'P']) {
        return Err(Stop::Unknown("it may read a hexadecimal fraction"));
    }
    let number: f64 = parse(text, "double")?;
    let overflowed = number.is_infinite() && !text.contains(['i', 'I']);
    if overflowed { Err(Stop::overflow()) } else { Ok(number) }
}

/// What `string()` gives.
pub(super) fn to_text(value: &Value) -> Option<String> {
    Some(match value {
        Bool(value) => value.to_string(),
        Int(number) => number.to_string(),
        Uint(number) => number.to_string(),
        Double(number) => go_text::float(*number),
        Text(text) => text.to_string(),
        Bytes(bytes) => str::from_utf8(bytes).ok()?.into(),
        Duration(nanos) => format!("{}s", *nanos as f64 / 1e9),
        Timestamp(time) => time.to_string(),
        Value::Ip(address) => address.to_string(),
        Value::Cidr(range) => range.to_string(),
        _ => return None,
    })
}

fn is_zero(value: &Value) -> Result<bool, Stop> {
    Ok(match value {
        Value::Null => true,
        Bool(value) => !value,
        Duration(nanos) => *nanos == 0,
        Value::List(..) | Value::Object(_) if value.size() == Some(0) => {
            return Err(Stop::Unknown("it asks whether an empty collection is a zero value"));
        }
        _ => value.size() == Some(0) || value.as_double() == Some(0.0),
    })
}
