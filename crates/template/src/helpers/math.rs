//! `math`, in exact decimals as Java's `BigDecimal` does it.

use super::{Call, Outcome, Table, complain};
use crate::value::Value;

pub const HELPERS: Table = &[("math", math)];

/// `digits` divided by ten to the power of `scale`.
#[derive(Clone, Copy, Default)]
pub struct Decimal {
    pub digits: i128,
    pub scale: i32,
}

impl Decimal {
    pub fn parse(text: &str) -> Option<Self> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let scale = i32::from(i16::try_from(fraction.len()).ok()?) - i32::from(exponent.parse::<i16>().ok()?);
        Some(Self { digits: format!("{whole}{fraction}").parse().ok()?, scale })
    }

    fn at_scale(self, scale: i32) -> Option<i128> {
        self.digits.checked_mul(10i128.checked_pow(u32::try_from(scale - self.scale).ok()?)?)
    }

    fn apply(self, operator: &str, right: Self) -> Option<Self> {
        let scale = self.scale.max(right.scale);
        let aligned = |apply: fn(i128, i128) -> Option<i128>| {
            Some(Self { digits: apply(self.at_scale(scale)?, right.at_scale(scale)?)?, scale })
        };
        match operator {
            "+" => aligned(i128::checked_add),
            "-" => aligned(i128::checked_sub),
            "%" => aligned(i128::checked_rem),
            // The quotient keeps the left side's decimals, rounded half up.
            "/" => {
                let extra = right.scale.max(0);
                let (top, bottom) = (self.at_scale(self.scale + extra)?, right.at_scale(extra)?);
                let doubled = top.checked_mul(2)?.checked_div(bottom)?;
                Some(Self { digits: doubled / 2 + doubled % 2, scale: self.scale })
            }
            _ => Some(Self { digits: self.digits.checked_mul(right.digits)?, scale: self.scale + right.scale }),
        }
    }
}

fn math(call: &mut Call) -> Outcome {
    if call.arguments.len() != 3 {
        return complain("All maths functions require two operands and an operator as parameters e.g. 3 '+' 2");
    }
    let (left, operator, right) = (call.text(0)?, call.text(1)?, call.text(2)?);
    if !["+", "-", "*", "x", "/", "%"].contains(&&*operator) {
        return complain(format!("{operator} is not a valid mathematical operator"));
    }
    let [left, right] = [left, right].map(|text| Decimal::parse(&text).unwrap_or_default());
    let result = left.apply(&operator, right).ok_or_else(|| call.fault("divides by zero, or needs over 38 digits"))?;
    Ok(match result {
        Decimal { digits, scale: 0 } => i64::try_from(digits).map_or(digits.to_string().into(), Value::Int),
        Decimal { digits, scale } => Value::Float(format!("{digits}e{}", -scale).parse()?),
    })
}
