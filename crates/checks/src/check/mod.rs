//! One operator object, such as `{"equalTo": "a", "caseInsensitive": true}`, ready to test values.

mod date;
mod distance;
mod holds;
mod read;
mod show;

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use crate::schema::Schema;
use crate::{Invalid, JavaRegex, JsonPath, PathTemplate, Subject, XPath, json, xml};

#[derive(Clone, Debug)]
pub struct Check(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    /// It is not kept for a bare `equalTo`, of which a large file of rules has hundreds of thousands.
    json: Option<Box<Value>>,
    operator: &'static str,
    test: Test,
}

#[derive(Debug)]
enum Test {
    EqualTo {
        text: String,
        ignore_case: bool,
    },
    Bytes(Vec<u8>),
    Contains(String),
    Matches(JavaRegex),
    Absent,
    Anything,
    /// `doesNotContain` and `doesNotMatch`.
    Opposite(Box<Test>),
    Not(Check),
    And(Vec<Check>),
    Or(Vec<Check>),
    Includes {
        checks: Vec<Check>,
        exactly: bool,
    },
    PathTemplate(Box<PathTemplate>),
    Json(Box<json::Expected>),
    JsonPath(JsonPath, Option<Check>),
    Schema(Box<Schema>),
    Xml(Box<xml::Expected>),
    /// WireMock accepts a malformed XPath, which then matches nothing.
    XPath(Option<Box<XPath>>, Option<Check>),
    Date(Box<date::DateTest>),
}

impl Check {
    pub fn from_json(value: &Value) -> Result<Self, Invalid> {
        read::read(value)
    }

    /// The operator object as it was given.
    pub fn json(&self) -> Cow<'_, Value> {
        self.0
            .json
            .as_deref()
            .map_or_else(|| Cow::Owned(serde_json::json!({ "equalTo": self.exact_text() })), Cow::Borrowed)
    }

    /// The operand of `matches`.
    pub fn regex(&self) -> Option<&str> {
        self.0.json.as_ref()?["matches"].as_str()
    }

    /// The operator's name, such as `equalTo`.
    pub fn operator(&self) -> &str {
        self.0.operator
    }

    /// `values` is empty for something absent, and has several entries for a repeated header or parameter.
    pub fn holds(&self, values: &[&Subject], now_ms: i64) -> bool {
        match &self.0.test {
            Test::Includes { checks, exactly } => {
                !values.is_empty()
                    && (!exactly || checks.len() == values.len())
                    && checks.iter().all(|check| check.holds(values, now_ms))
            }
            test if values.is_empty() => test.holds(None, now_ms),
            test => values.iter().any(|value| test.holds(Some(value), now_ms)),
        }
    }

    /// How far the values are from passing, from 0 to 1. A miss can be 0 away, as a date is from being before itself.
    pub fn distance(&self, values: &[&Subject], now_ms: i64) -> f64 {
        match &self.0.test {
            Test::Includes { .. } if values.is_empty() => 1.0,
            Test::Includes { checks, exactly } => {
                let each = distance::mean(checks.iter().map(|check| check.distance(values, now_ms)));
                if *exactly { (each + f64::from(checks.len() != values.len())) / 2.0 } else { each }
            }
            test if values.is_empty() => test.distance(None, now_ms),
            test => values.iter().map(|value| test.distance(Some(value), now_ms)).fold(1.0, f64::min),
        }
    }

    /// The one text that passes, if this is a case-sensitive `equalTo`.
    pub fn exact_text(&self) -> Option<&str> {
        if let Test::EqualTo { text, ignore_case: false } = &self.0.test { Some(text) } else { None }
    }
}

impl PartialEq for Check {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}
