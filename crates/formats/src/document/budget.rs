//! The memory that a document may take once it is read. A value takes about a hundred bytes however short it is
//! written, so a dense file would take a hundred times its size.

use serde_json::{Map, Value};
use tapline_model::text::size;
use tapline_model::{Code, Error, Result};

/// Beyond twice the size of the text.
const SPARE_BYTES: usize = 150_000_000;
/// For each rule in tapline's own format, since a full namespace's export must open again.
const RULE_BYTES: usize = 3000;
const MOST_RULES: usize = 100_000;
const ITEM_BYTES: usize = size_of::<Value>();
/// A key, its hash and its place in the index.
const KEY_BYTES: usize = size_of::<String>() + 24;
const OBJECT_BYTES: usize = 64;
/// What the allocator adds to a block.
const BLOCK_BYTES: usize = 24;
/// A larger object's spare room is never touched, and takes no memory.
const MOST_FIELDS_PACKED: usize = 1000;

pub(crate) struct Budget {
    allowed: usize,
    spent: usize,
    rules: usize,
}

impl Budget {
    pub fn for_text(bytes: usize) -> Self {
        Self { allowed: bytes * 2 + SPARE_BYTES, spent: 0, rules: 0 }
    }

    /// For a further file that is kept with the others.
    pub fn count_file(&mut self, text_bytes: usize, value: &Value) -> Result<()> {
        self.allowed += text_bytes * 3;
        self.count_all(value)
    }

    /// Counts `value` itself, and not what is inside it.
    pub fn count(&mut self, value: &Value) -> Result<()> {
        self.spend(
            ITEM_BYTES
                + match value {
                    Value::String(text) => text.len() + BLOCK_BYTES,
                    Value::Object(fields) if !fields.is_empty() => OBJECT_BYTES,
                    Value::Array(items) if !items.is_empty() => BLOCK_BYTES,
                    _ => 0,
                },
        )
    }

    pub fn count_key(&mut self, key: &str) -> Result<()> {
        if key == "when" && self.rules < MOST_RULES {
            self.rules += 1;
            self.allowed += RULE_BYTES;
        }
        self.spend(KEY_BYTES + key.len() + BLOCK_BYTES)
    }

    /// Counts `value` with all that is inside it.
    pub fn count_all(&mut self, value: &Value) -> Result<()> {
        self.count(value)?;
        for item in value.as_array().into_iter().flatten() {
            self.count_all(item)?;
        }
        for (key, field) in value.as_object().into_iter().flatten() {
            self.count_key(key)?;
            self.count_all(field)?;
        }
        Ok(())
    }

    pub fn spent(&self) -> usize {
        self.spent
    }

    /// For a text that has turned out shorter than it was taken to be.
    pub fn shorten(&mut self, by_bytes: usize) -> Result<()> {
        self.allowed -= by_bytes * 2;
        self.check()
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent += bytes;
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        if self.spent <= self.allowed {
            return Ok(());
        }
        let message = format!("it has so many values that reading it would take over {}", size(self.allowed as u64));
        Err(Error::new(Code::TooLarge, message).hint("save it in parts, or keep large bodies in files of their own"))
    }
}

/// Without the room that it grew for more.
pub(super) fn packed(value: Value) -> Value {
    match value {
        Value::Array(mut items) => {
            items.shrink_to_fit();
            items.into()
        }
        Value::Object(fields) if fields.len() <= MOST_FIELDS_PACKED => {
            let mut packed = Map::with_capacity(fields.len());
            for (key, field) in fields {
                packed.insert(key, field);
            }
            packed.into()
        }
        other => other,
    }
}
