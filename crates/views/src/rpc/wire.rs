//! Protobuf with no schema: an object whose keys are field numbers. The wire does not give types, so they are guessed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

const DEEPEST: u8 = 24;
const LAST_FIELD: u64 = (1 << 29) - 1;

/// `None` if the bytes are not a message.
pub(super) fn by_number(bytes: &[u8]) -> Option<Value> {
    message(bytes, 0)
}

fn message(mut bytes: &[u8], depth: u8) -> Option<Value> {
    let mut fields = Map::new();
    while !bytes.is_empty() {
        let tag = varint(&mut bytes).filter(|tag| (1..=LAST_FIELD).contains(&(tag >> 3)))?;
        let value = match tag & 7 {
            0 => varint(&mut bytes)?.cast_signed().into(),
            1 => {
                let bits = u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?);
                fixed(f64::from_bits(bits), bits)
            }
            2 => {
                let length = usize::try_from(varint(&mut bytes)?).ok()?;
                delimited(bytes.split_off(..length)?, depth)
            }
            5 => {
                let bits = u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?);
                // Widening would turn 0.1 into 0.10000000149.
                fixed(f32::from_bits(bits).to_string().parse().ok()?, bits.into())
            }
            _ => return None,
        };
        match fields.entry((tag >> 3).to_string()).or_insert(Value::Null) {
            first @ Value::Null => *first = value,
            Value::Array(repeated) => repeated.push(value),
            single => *single = vec![single.take(), value].into(),
        }
    }
    Some(fields.into())
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..length)?.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

/// An integer's bits seldom make a float of an everyday size.
fn fixed(float: f64, bits: u64) -> Value {
    if (1e-9..1e15).contains(&float.abs()) { float.into() } else { bits.into() }
}

/// Short text often parses as a message too, so text goes first. A message mostly starts with a control character.
fn delimited(bytes: &[u8], depth: u8) -> Value {
    let text = str::from_utf8(bytes).ok();
    let is_plain = |text: &&str| {
        !text.starts_with(char::is_control) && !text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace())
    };
    (text.filter(is_plain).map(Value::from))
        .or_else(|| (depth < DEEPEST).then(|| message(bytes, depth + 1))?)
        .unwrap_or_else(|| text.map_or_else(|| BASE64_STANDARD.encode(bytes).into(), Value::from))
}
