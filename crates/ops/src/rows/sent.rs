//! What a request sent, in one line. The user's own fields come before a framework's, and a long value is cut before a
//! later field is.

use serde_json::Value;
use tapline_findings::telling;
use tapline_model::Exchange;
use tapline_model::text::{inline, quote, size};
use tapline_rules::{Asked, Part, Request};

/// A body up to this long is shown as it is.
const WHOLE_CHARS: usize = 200;
/// Of a longer one.
const FIELDS_CHARS: usize = 400;
const VALUE_CHARS: usize = 60;
const HASH_CHARS: usize = 8;
/// Parts of the names of what frameworks add to every form.
const PLUMBING: [&str; 11] = [
    "csrf",
    "xsrf",
    "authenticity_token",
    "requestverificationtoken",
    "__viewstate",
    "__event",
    "$action",
    "utf8",
    "_wpnonce",
    "captcha",
    "_forms",
];

struct Field {
    name: String,
    /// With its name, as it is shown.
    text: String,
    is_empty: bool,
}

impl Field {
    fn is_plumbing(&self) -> bool {
        let name = self.name.to_lowercase();
        name == "_token" || name == "__typename" || PLUMBING.iter().any(|part| name.contains(part))
    }
}

/// A request that went well is worth a line only for its own fields. One that did not shows whatever it has.
pub(super) fn sent(exchange: &Exchange, went_wrong: bool) -> Option<String> {
    // A form that lacks its files still has its fields.
    let body = &exchange.request_body;
    let asked = Asked::new(Request { body: (!body.truncated).then_some(&body.bytes), ..Request::of(exchange) });
    let kind = Some(exchange.request_headers.mime()).filter(|kind| !kind.is_empty()).unwrap_or("data".into());
    let is_readable = !kind.starts_with("multipart/") && (exchange.rpc.is_none() || kind == "application/json");
    let whole = telling(body, &kind, WHOLE_CHARS).filter(|text| is_readable && !text.contains('\u{fffd}'));
    let fits = whole.as_ref().is_some_and(|whole| !whole.ends_with('…'));

    if !asked.parts().is_empty() {
        let is_action = asked.parts().iter().any(is_action_root);
        let own = asked.parts().iter().filter(|part| !is_action_root(part)).map(|part| of_part(part, is_action));
        let fields = own.filter(|field| !field.name.starts_with("$ACTION")).collect();
        return listed(fields, " ", went_wrong).map(|fields| format!("form {fields}"));
    }
    if kind == "application/x-www-form-urlencoded" && !(fits && went_wrong) {
        let text = body.text()?;
        return listed(text.split('&').filter(|pair| !pair.is_empty()).map(of_pair).collect(), "&", went_wrong);
    }
    match body.json().filter(|_| is_readable) {
        Some(Value::Object(fields)) if fields.is_empty() && !went_wrong => None,
        // The row names a GraphQL request's operation.
        Some(json) if json["query"].is_string() && json["variables"].is_object() && !(fits && went_wrong) => {
            Some(format!("variables {}", of_json(&json["variables"])))
        }
        Some(json) if !fits => Some(of_json(&json)),
        _ => whole.or_else(|| (body.size > 0).then(|| format!("{} of {}", size(body.size), inline(&kind, 60)))),
    }
}

/// React's note of where a server action's form data is.
fn is_action_root(part: &Part) -> bool {
    part.name.as_deref() == Some("0") && part.body.windows(3).any(|marks| marks == b"\"$K")
}

/// A server action's fields come with a number before their names.
fn of_part(part: &Part, is_action: bool) -> Field {
    let name = part.name.as_deref().unwrap_or_default();
    let bare =
        name.trim_start_matches('_').split_once('_').filter(|(number, _)| is_action && number.parse::<u32>().is_ok());
    let name = bare.map_or(name, |(_, name)| name).to_owned();
    let value = match &part.file_name {
        Some(file) => format!("file {}", quote(file, VALUE_CHARS)),
        None => {
            let text = String::from_utf8_lossy(part.body);
            quote(&text, shown_chars(&text))
        }
    };
    Field {
        text: format!("{}={value}", inline(&name, 80)),
        is_empty: part.body.is_empty() && part.file_name.is_none(),
        name,
    }
}

fn of_pair(pair: &str) -> Field {
    let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
    let text = format!("{}={}", inline(name, 80), inline(value, VALUE_CHARS));
    Field { name: name.replace("%24", "$"), text, is_empty: value.is_empty() }
}

fn of_json(json: &Value) -> String {
    let Some(fields) = json.as_object() else { return inline(&shortened(json).to_string(), FIELDS_CHARS) };
    let field = |(name, value): (&String, &Value)| {
        let shown =
            inline(&shortened(value).to_string(), if fields.len() == 1 { WHOLE_CHARS } else { 2 * VALUE_CHARS });
        Field { name: name.clone(), text: format!("{}:{shown}", quote(name, 80)), is_empty: false }
    };
    format!("{{{}}}", listed(fields.iter().map(field).collect(), ",", true).unwrap_or_default())
}

/// The start of a hash tells it from another.
fn shown_chars(value: &str) -> usize {
    let is_hash = value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash { HASH_CHARS } else { VALUE_CHARS }
}

fn shortened(value: &Value) -> Value {
    match value {
        Value::String(text) if text.chars().count() > shown_chars(text) => {
            format!("{}…", tapline_model::text::head(text, shown_chars(text))).into()
        }
        Value::Array(items) => items.iter().map(shortened).collect(),
        Value::Object(fields) => {
            Value::Object(fields.iter().map(|(name, field)| (name.clone(), shortened(field))).collect())
        }
        other => other.clone(),
    }
}

/// Those that fit stay in their order, but for plumbing, which comes last. Empty fields give way first.
fn listed(fields: Vec<Field>, separator: &str, with_plumbing: bool) -> Option<String> {
    let mut fields: Vec<_> =
        fields.into_iter().filter(|field| with_plumbing || !field.is_plumbing()).enumerate().collect();
    let (total, mut left) = (fields.len(), FIELDS_CHARS);
    fields.sort_by_cached_key(|(_, field)| (field.is_plumbing(), field.is_empty));
    fields.retain(|(_, field)| left.checked_sub(field.text.chars().count() + 1).map(|rest| left = rest).is_some());
    fields.sort_by_cached_key(|(index, field)| (field.is_plumbing(), *index));
    let more = (fields.len() < total).then(|| format!("…{} more", total - fields.len()));
    let shown: Vec<_> = fields.into_iter().map(|(_, field)| field.text).chain(more).collect();
    (total > 0).then(|| shown.join(separator))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tapline_model::Body;

    use super::*;

    fn told(kind: &str, body: String, went_wrong: bool) -> String {
        let request_headers = [("content-type", kind)].into_iter().collect();
        let exchange = Exchange { request_headers, request_body: Body::keep(body), ..Exchange::default() };
        sent(&exchange, went_wrong).unwrap_or_default()
    }

    #[test]
    fn a_forms_own_fields_outlast_its_plumbing() {
        let form = |body: String, went_wrong| told("application/x-www-form-urlencoded", body, went_wrong);
        let long = format!("__VIEWSTATE={}&note=&name=Ada&_continue=Save", "x".repeat(900));
        assert_eq!(form(long.clone(), false), "note=&name=Ada&_continue=Save");
        assert!(form(long, true).starts_with("note=&name=Ada&_continue=Save&__VIEWSTATE=xxx"));
        assert_eq!(form("csrfmiddlewaretoken=a".into(), false), "");
    }

    #[test]
    fn a_long_value_is_cut_before_a_later_field() {
        let json = |body: Value| told("application/json", body.to_string(), false);
        assert_eq!(json(json!({ "note": "" })), r#"{"note":""}"#);
        assert_eq!(
            json(json!({ "photo": "x".repeat(900), "name": "Ada" })),
            format!(r#"{{"photo":"{}…","name":"Ada"}}"#, "x".repeat(60))
        );
        assert_eq!(json(json!({ "query": "mutation".repeat(50), "variables": { "id": 7 } })), r#"variables {"id":7}"#);
    }
}
