//! Comparison, arithmetic, membership and `size`.

use std::cmp::Ordering;

use crdlint_manifest::Budget;

use self::Operator::*;
use super::Answer;
use crate::cel::outcome::{Outcome, Stop};
use crate::cel::value::Value::{
    self, Bool, Bytes, Double, Duration, Int, List, Map, Object, String, Uint,
};
use crate::cel::value::position;

/// Of one or two operands.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Not,
    Equal,
    Unequal,
    Less,
    Greater,
    AtMost,
    AtLeast,
    CompareTo,
    In,
    Size,
    Plus,
    Minus,
    Times,
    Divide,
    Remainder,
}

impl Operator {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "!" => Not,
            "==" => Equal,
            "!=" => Unequal,
            "<" | "isLessThan" => Less,
            ">" | "isGreaterThan" => Greater,
            "<=" => AtMost,
            ">=" => AtLeast,
            "compareTo" => CompareTo,
            "in" => In,
            "size" => Size,
            "+" => Plus,
            "-" => Minus,
            "*" => Times,
            "/" => Divide,
            "%" => Remainder,
            _ => return None,
        })
    }
}

#[inline(always)]
pub(super) fn call<'s>(operator: Operator, args: &[&Value<'s>], budget: &Budget) -> Answer<'s> {
    Ok(Some(match (operator, args) {
        (Not, [Bool(value)]) => Bool(!value),
        (Equal, [a, b]) => Bool(a.equals(b, budget)?),
        (Unequal, [a, b]) => match a.equals(b, budget) {
            // To the server, whatever is not equal differs, a part that cannot be read too.
            Err(Stop::Error(_)) => Bool(true),
            outcome => Bool(!outcome?),
        },
        (Less, [a, b]) => Bool(order(a, b)?.is_lt()),
        (Greater, [a, b]) => Bool(order(a, b)?.is_gt()),
        (AtMost, [a, b]) => Bool(order(a, b)?.is_le()),
        (AtLeast, [a, b]) => Bool(order(a, b)?.is_ge()),
        (CompareTo, [a, b]) => Int(order(a, b)? as i64),
        (In, [item, List(items, _)]) => Bool(position(items.iter(), item, budget)?.is_some()),
        (In, [key, map @ (Map(_) | Object(_))]) => Bool(map.find(key, budget)?.is_some()),
        (Size, [sized]) if sized.is_open() => return Err(Stop::UNFILLED),
        (Size, [sized]) => return Ok(sized.size().map(Value::count)),
        (Minus, [Int(number)]) => Int(number.checked_neg().ok_or_else(Stop::overflow)?),
        (Minus, [Double(number)]) => Double(-number),
        (Plus, [String(a), String(b)]) => [&**a, &**b].concat().into(),
        (Plus, [Bytes(a), Bytes(b)]) => Bytes([&a[..], &b[..]].concat().into()),
        (Plus | Minus, [Duration(a), Duration(b)]) => integers(operator, *a, *b, Duration)?,
        (_, [Int(a), Int(b)]) if operator != In => integers(operator, *a, *b, Int)?,
        (_, [Uint(a), Uint(b)]) if operator != In => integers(operator, *a, *b, Uint)?,
        (Plus, [Double(a), Double(b)]) => Double(a + b),
        (Minus, [Double(a), Double(b)]) => Double(a - b),
        (Times, [Double(a), Double(b)]) => Double(a * b),
        (Divide, [Double(a), Double(b)]) => Double(a / b),
        _ => return Ok(None),
    }))
}

pub(super) fn order<'s>(a: &Value<'s>, b: &Value<'s>) -> Result<Ordering, Stop> {
    let unordered = || format!("this {} and {} have no order", a.type_name(), b.type_name());
    a.compare(b).ok_or_else(|| Stop::error(unordered()))
}

/// Works in 128 bits, so that overflow is only a result that does not fit back.
fn integers<'s, N>(operator: Operator, a: N, b: N, wrap: fn(N) -> Value<'s>) -> Outcome<'s>
where
    N: Into<i128> + TryFrom<i128>,
{
    let is_signed = N::try_from(-1).is_ok();
    let overflow = || {
        if is_signed {
            Stop::exact("integer overflow")
        } else {
            Stop::error("unsigned integer overflow")
        }
    };
    let (a, b): (i128, i128) = (a.into(), b.into());
    let result = match operator {
        Plus => Some(a + b),
        Minus => Some(a - b),
        Times => a.checked_mul(b),
        Divide if b == 0 => return Err(Stop::lookup("division by zero")),
        _ if b == 0 => return Err(Stop::lookup("modulus by zero")),
        Divide => Some(a / b),
        _ => N::try_from(a / b).ok().map(|_| a % b),
    };
    result.and_then(|result| N::try_from(result).ok()).map(wrap).ok_or_else(overflow)
}
