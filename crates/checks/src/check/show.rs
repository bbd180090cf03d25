//! A check as WireMock prints it: in the admin API, and in the report of a miss.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};

use super::read::is_true;
use super::{Check, Test};
use crate::json;

impl Check {
    /// The operator object as `GET /__admin/mappings` gives it back: without unknown fields, and with some defaults.
    pub fn echo(&self) -> Value {
        let (given, operator) = (self.json(), self.operator());
        let mut fields = Map::from_iter([(operator.to_owned(), self.echoed_operand())]);
        let options = match &self.0.test {
            Test::EqualTo { .. } => "caseInsensitive",
            Test::Json(_) => "ignoreArrayOrder ignoreExtraElements",
            Test::Schema(_) => "schemaVersion",
            Test::Xml(_) => {
                "enablePlaceholders placeholderOpeningDelimiterRegex placeholderClosingDelimiterRegex \
                 exemptedComparisons ignoreOrderOfSameNode namespaceAwareness"
            }
            Test::XPath(..) => "xPathNamespaces",
            Test::Date(_) => "actualFormat truncateExpected truncateActual applyTruncationLast",
            _ => "",
        };
        for name in options.split_whitespace() {
            let is_flag = ["case", "ignore", "enable", "apply"].iter().any(|start| name.starts_with(start));
            let value = match (name, &given[name], &self.0.test) {
                ("schemaVersion", Value::Null, _) => "V202012".into(),
                (_, Value::Null, _) => continue,
                (_, Value::Object(bindings), _) if bindings.is_empty() => continue,
                ("truncateExpected", _, Test::Date(date)) => date.truncate_expected.map(|t| t.as_str()).into(),
                ("truncateActual", _, Test::Date(date)) => date.truncate_actual.map(|t| t.as_str()).into(),
                (_, value, _) if is_flag => is_true(value).into(),
                (_, value, _) => value.clone(),
            };
            fields.insert(name.into(), value);
        }
        fields.into()
    }

    fn echoed_operand(&self) -> Value {
        let operand = &self.json()[self.operator()];
        match &self.0.test {
            Test::Absent => true.into(),
            Test::Anything => "anything".into(),
            Test::Bytes(bytes) => STANDARD.encode(bytes).into(),
            Test::Not(check) => check.echo(),
            Test::And(checks) | Test::Or(checks) | Test::Includes { checks, .. } => {
                checks.iter().map(Check::echo).collect()
            }
            Test::JsonPath(_, Some(inner)) | Test::XPath(_, Some(inner)) => {
                let mut fields = Map::from_iter([("expression".to_owned(), operand["expression"].clone())]);
                fields.extend(inner.echo().as_object().cloned().unwrap_or_default());
                fields.into()
            }
            Test::Schema(_) if !operand.is_string() => json::pretty(operand).into(),
            Test::Date(date) if operand == "now" => date.shift.map(|shift| format!("now {shift}")).into(),
            _ => operand.clone(),
        }
    }

    /// What the report of a miss shows on the stub's side, after the operator's name.
    pub fn expected(&self) -> String {
        let operand = self.echoed_operand();
        let joined = |checks: &[Check], word: &str| {
            checks
                .iter()
                .map(|check| format!("{} {}", check.operator(), check.expected()))
                .collect::<Vec<_>>()
                .join(word)
        };
        match &self.0.test {
            Test::Absent => "(absent)".into(),
            Test::Not(check) => check.expected(),
            Test::And(checks) | Test::Includes { checks, .. } => joined(checks, " AND "),
            Test::Or(checks) => joined(checks, " OR "),
            Test::Json(expected) => json::pretty(&expected.value),
            Test::Schema(_) => {
                json::parse(&json::java_text(&operand)).map(|schema| json::pretty(&schema)).unwrap_or_default()
            }
            Test::Xml(expected) => expected.document.pretty(),
            Test::JsonPath(_, Some(inner)) | Test::XPath(_, Some(inner)) => {
                format!("{} [{}] {}", json::java_text(&operand["expression"]), inner.operator(), inner.expected())
            }
            _ => json::java_text(&operand),
        }
    }
}
