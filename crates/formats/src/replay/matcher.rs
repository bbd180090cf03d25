//! What tells a captured request from others: its method, its URL and the steady part of its body.

use serde_json::{Value, json};
use tapline_model::{Exchange, Millis, Resource, line_deeper_than};
use tapline_rules::{Asked, BodyCondition, Condition, Fields, JsonText, Named, PartMatch, Request, Rule, When};

use super::Replay;
use crate::captured::plain_text;
use crate::origin::literal;

/// A longer text is not copied into a rule to be compared.
const LONGEST_TEXT: usize = 16 << 10;
const GRAPHQL_PARAMETERS: [&str; 4] = ["query", "operationName", "variables", "extensions"];

impl Replay<'_> {
    pub(super) fn when(&self, exchange: &Exchange, warnings: &mut Vec<&'static str>) -> Result<When, String> {
        let (asked, at) = (Asked::new(Request::of(exchange)), exchange.started);
        let mut origin = asked.address.origin();
        if exchange.resource == Resource::WebSocket && origin.starts_with("http") {
            origin = origin.replacen("http", "ws", 1);
        }
        let path = self.credentials.wildcarded(&literal(asked.address.raw_path));
        let origin = match self.options.origin.of(&origin) {
            // Two slashes would start a host.
            none if none.is_empty() && path.starts_with("//") => "*://*".to_owned(),
            origin => origin,
        };
        let mut when = When::url((origin + &path).parse().map_err(|error: tapline_model::Error| error.message)?);
        when.method.0.push(exchange.method.clone());
        when.query = self.fields(asked.query().iter().map(|(name, value)| (name, value)), at);
        if let Some(range) = exchange.request_headers.get("range").filter(|_| exchange.status() == Some(206)) {
            when.headers.insert("range".into(), Condition::equal_to(range));
        }
        if !self.graphql(&asked, at, &mut when) && !self.body(&asked, at, &mut when) {
            warnings.push("what it sent is not matched on, being binary, long or not wholly captured");
        }
        // The rule and its `when` are two levels.
        let is_too_deep = |json: &mut JsonText| line_deeper_than(Rule::MAX_DEPTH - 2, &json.written()).is_some();
        if when.json.take_if(is_too_deep).or(when.variables.take_if(is_too_deep)).is_some() {
            warnings.push("what it sent is not matched on, being nested deeper than a rule may be");
        }
        Ok(when)
    }

    fn fields(&self, pairs: impl Iterator<Item = (impl AsRef<str>, impl AsRef<str>)>, at: Millis) -> Fields<Condition> {
        let mut fields = Named::<Vec<String>>::new();
        pairs.for_each(|(name, value)| fields.entry(name.as_ref().into()).or_default().push(value.as_ref().into()));
        fields.retain(|name, values| values.iter().all(|value| self.is_steady(name, value, at)));
        let condition = |values: Vec<String>| match &values[..] {
            [one] => Some(Condition::equal_to(one)),
            many => {
                let each: Value = many.iter().map(|value| json!({ "equalTo": value })).collect();
                Condition::new(&json!({ "hasExactly": each })).ok()
            }
        };
        fields.into_iter().filter_map(|(name, values)| Some((name, condition(values)?))).collect()
    }

    /// By name and variables, so that the rule outlives an edit of the query. False if that does not tell it.
    fn graphql(&self, asked: &Asked, at: Millis, when: &mut When) -> bool {
        let variables = |given: &Value| {
            self.steady(given, "", at).filter(|steady| steady.as_object().is_some_and(|fields| !fields.is_empty()))
        };
        if let Some(Value::Array(batch)) = asked.body.exact_json() {
            let call = |call: &Value| {
                let mut wanted = json!({ "operationName": call["operationName"].as_str()? });
                let given = Some(&call["variables"]).filter(|given| given.is_object());
                given.and_then(variables).into_iter().for_each(|steady| wanted["variables"] = steady);
                Some(wanted)
            };
            when.json = batch.iter().map(call).collect::<Option<Value>>().map(JsonText::from);
            return when.json.is_some();
        }
        let [operation] = asked.operations() else { return false };
        let Some(name) = &operation.name else { return false };
        (when.graphql, when.variables) =
            (Some(Condition::equal_to(name)), variables(&operation.variables).map(JsonText::from));
        when.query.retain(|name, _| !GRAPHQL_PARAMETERS.contains(&name.as_str()));
        true
    }

    /// False if there is a body that cannot be matched on.
    fn body(&self, asked: &Asked, at: Millis, when: &mut When) -> bool {
        let Some(bytes) = asked.request.body else { return false };
        if let Some(json) = asked.body.exact_json().filter(|json| json.is_object() || json.is_array()) {
            when.json = self.steady(json, "", at).map(JsonText::from);
        } else if asked.form().next().is_some() {
            when.form = self.fields(asked.form(), at);
        } else if !asked.parts().is_empty() {
            let (files, fields): (Vec<_>, Vec<_>) = asked.parts().iter().partition(|part| part.file_name.is_some());
            let fields = fields.iter().filter_map(|part| part.name.as_ref().zip(short_text(part.body)));
            when.form = self.fields(fields, at);
            let equal = |text: &Option<String>| text.as_deref().map(Condition::equal_to);
            when.multipart = (files.iter())
                .map(|part| PartMatch {
                    name: equal(&part.name),
                    file_name: equal(&part.file_name),
                    ..PartMatch::default()
                })
                .collect();
        } else if !bytes.is_empty() {
            when.body = short_text(bytes).and_then(|text| self.text(text)).into_iter().collect();
            return !when.body.is_empty();
        }
        true
    }

    /// This very text, but for its secrets.
    pub(super) fn text(&self, text: &str) -> Option<BodyCondition> {
        match self.credentials.wildcarded(text) {
            same if same == text => Some(BodyCondition::equal_to(text)),
            wild => BodyCondition::new(&format!("*{wild}").into()).ok(),
        }
    }
}

fn short_text(bytes: &[u8]) -> Option<&str> {
    plain_text(bytes).filter(|text| text.len() <= LONGEST_TEXT)
}
