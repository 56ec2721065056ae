//! Resource quantities such as `500m` and `2Gi`.

use super::Answer;
use crate::cel::outcome::{Outcome, Stop};
use crate::cel::value::Value::{self, Bool, Double, Int, String as Text};

const UNIT: i128 = 1_000_000_000;
const TOO_LARGE: Stop = Stop::Unknown("it computes with a quantity of too many digits");

#[derive(Clone, Copy)]
pub(crate) struct Quantity {
    pub nanos: i128,
    held: Held,
}

/// How the server holds an amount. That, and not its value, decides `isInteger`: `1000m` is not
/// one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Held {
    Units,
    Fractions,
    Decimal,
}

#[derive(Clone, Copy)]
enum Suffix {
    Decimal(i32),
    Binary(u32),
}

struct Spelling<'t> {
    negative: bool,
    /// Without leading zeros.
    whole: &'t str,
    fraction: &'t str,
    suffix: Suffix,
}

impl<'t> Spelling<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let digits =
            |text: &'t str| text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let (whole, rest) = digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, rest) = rest.strip_prefix('.').map_or(("", rest), digits);
        let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..);
        let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..);
        let mut suffixes = decimal
            .map(|(name, power)| (name, Suffix::Decimal(3 * power)))
            .chain(binary.map(|(name, power)| (name, Suffix::Binary(10 * power))));
        let suffix = match suffixes.find(|(name, _)| *name == rest) {
            Some((_, suffix)) => suffix,
            None => Suffix::Decimal(rest.strip_prefix(['e', 'E'])?.parse().ok()?),
        };
        let negative = text.starts_with('-');
        let spelling = Self { negative, whole: whole.trim_start_matches('0'), fraction, suffix };
        // The server takes `Mi` for zero, but not `Ei`.
        let has_digits = !whole.is_empty() || !fraction.is_empty();
        (has_digits || !text.is_empty() && spelling.held() != Held::Decimal).then_some(spelling)
    }

    /// The power of ten of the last digit.
    fn scale(&self) -> i64 {
        let power = if let Suffix::Decimal(power) = self.suffix { power } else { 0 };
        i64::from(power) - self.fraction.len() as i64
    }

    /// Rounded away from zero to a whole number of nanos.
    fn amount(&self) -> Option<Quantity> {
        let digits: u128 = format!("0{}{}", self.whole, self.fraction).parse().ok()?;
        let factor = if let Suffix::Binary(bits) = self.suffix { 1 << bits } else { 1 };
        let scale = self.scale();
        let shift = 10_u128.checked_pow((scale + 9).unsigned_abs().try_into().ok()?)?;
        let digits = digits.checked_mul(factor)?;
        let nanos = if scale < -9 { digits.div_ceil(shift) } else { digits.checked_mul(shift)? };
        let mut nanos = i128::try_from(nanos).ok()?;
        if factor > 1 {
            nanos = nanos.min(i128::from(i64::MAX) * UNIT);
        }
        Some(Quantity { nanos: if self.negative { -nanos } else { nanos }, held: self.held() })
    }

    fn held(&self) -> Held {
        let scale = self.scale();
        let length = self.whole.len().max(1) + self.fraction.len();
        match self.suffix {
            Suffix::Binary(bits) if scale == 0 && length + bits as usize * 3 / 10 < 15 => {
                Held::Units
            }
            Suffix::Decimal(_) if length <= 18 && scale >= 0 => Held::Units,
            Suffix::Decimal(_) if length <= 18 && scale >= -9 => Held::Fractions,
            _ => Held::Decimal,
        }
    }
}

impl Quantity {
    fn as_integer(self) -> Option<i64> {
        i64::try_from(self.nanos / UNIT).ok().filter(|_| self.held == Held::Units)
    }

    fn combine<'s>(self, operation: &str, other: Self) -> Outcome<'s> {
        let operate = if operation == "sub" { i128::checked_sub } else { i128::checked_add };
        let nanos = operate(self.nanos, other.nanos).ok_or(TOO_LARGE)?;
        let held = match self.held.max(other.held) {
            Held::Fractions if other.nanos == 0 => self.held,
            Held::Fractions if self.nanos == 0 => other.held,
            held => held,
        };
        Ok(Value::Quantity(Self { nanos, held }.into()))
    }
}

pub(super) fn call<'s>(name: &str, args: &[Value<'s>]) -> Answer<'s> {
    use Value::Quantity as Amount;
    Ok(Some(match (name, args) {
        ("isQuantity", [Text(text)]) => Bool(Spelling::parse(text).is_some()),
        ("quantity", [Text(text)]) => {
            let spelling = Spelling::parse(text).ok_or_else(|| super::malformed::quantity(text))?;
            Amount(spelling.amount().ok_or(TOO_LARGE)?.into())
        }
        ("sign", [Amount(amount)]) => Int(amount.nanos.signum() as i64),
        ("isInteger", [Amount(amount)]) => Bool(amount.as_integer().is_some()),
        ("asInteger", [Amount(amount)]) => {
            Int(amount.as_integer().ok_or_else(|| Stop::error("the quantity is not an integer"))?)
        }
        ("asApproximateFloat", [Amount(amount)]) => Double(amount.nanos as f64 / UNIT as f64),
        ("add" | "sub", [Amount(a), Amount(b)]) => a.combine(name, **b)?,
        ("add" | "sub", [Amount(a), Int(units)]) => {
            a.combine(name, Quantity { nanos: i128::from(*units) * UNIT, held: Held::Units })?
        }
        _ => return Ok(None),
    }))
}
