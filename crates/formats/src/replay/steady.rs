//! Which values of a request will be the same when it is made again.

use serde_json::Value;
use tapline_model::Millis;
use tapline_rules::json;

use super::Replay;

/// In lower case, with only their letters.
const VOLATILE: [&str; 20] = [
    "ts",
    "timestamp",
    "cb",
    "cachebust",
    "cachebuster",
    "nocache",
    "nonce",
    "rand",
    "random",
    "rnd",
    "requestid",
    "reqid",
    "traceid",
    "spanid",
    "correlationid",
    "idempotencykey",
    "clientmutationid",
    "sentat",
    "gclid",
    "fbclid",
];
/// Volatile when they hold a long number.
const DOUBTFUL: [&str; 4] = ["t", "r", "time", "now"];
/// Of those, the ones that an API also uses for what is asked, as in `/prices?timestamp=1577836800`.
const MAY_BE_ASKED_FOR: [&str; 6] = ["ts", "timestamp", "t", "r", "time", "now"];
/// A time this close to the request's own was read off the clock.
const NEAR_MS: Millis = 60_000;

impl Replay<'_> {
    /// `at` is when the request was made.
    pub(super) fn is_steady(&self, name: &str, value: &str, at: Millis) -> bool {
        let word: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
        let is_long_number = |text: &str| text.len() >= 9 && text.parse::<f64>().is_ok();
        let is_volatile = name == "_"
            || name.starts_with("utm_")
            || VOLATILE.contains(&&*word)
            || (DOUBTFUL.contains(&&*word) && is_long_number(value))
            || (value.is_empty() && is_long_number(name))
            || is_now(value, at);
        if self.is_ignored(name) {
            return false;
        }
        if self.credentials.is_secret(name, value) {
            self.unmatched.borrow_mut().insert(name.to_owned(), value.to_owned());
            return false;
        }
        !is_volatile || (self.is_narrow.get() && MAY_BE_ASKED_FOR.contains(&&*word) && !is_now(value, at))
    }

    /// `value` without the fields that will change. `path` leads to it, as in `meta.sent`.
    pub(super) fn steady(&self, value: &Value, path: &str, at: Millis) -> Option<Value> {
        let name = path.rsplit('.').next().unwrap_or(path);
        match value {
            _ if self.is_ignored(path) || self.is_ignored(name) => None,
            Value::String(text) if json::held(value).is_none() => self.is_steady(name, text, at).then(|| value.clone()),
            _ if tapline_model::is_secret_name(name) => None,
            Value::Object(fields) => {
                let below = |key: &String| if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                let field = |(key, value): (&String, _)| Some((key.clone(), self.steady(value, &below(key), at)?));
                Some(fields.iter().filter(|(key, _)| !self.credentials.is_secret("", key)).filter_map(field).collect())
            }
            // A list is matched by position, so it cannot lose just one item.
            Value::Array(items) => items.iter().map(|item| self.steady(item, path, at)).collect(),
            _ => self.is_steady(name, &json::write(value), at).then(|| value.clone()),
        }
    }

    fn is_ignored(&self, name: &str) -> bool {
        self.options.ignore.iter().any(|ignored| match ignored.strip_suffix('*') {
            Some(start) => !name.is_empty() && name.starts_with(start),
            None => ignored.eq_ignore_ascii_case(name),
        })
    }
}

fn is_now(value: &str, at: Millis) -> bool {
    let times = match value.parse::<f64>() {
        Ok(number) if number >= 1e9 => [number, number * 1000.0].map(|ms| Some(ms as Millis)),
        _ => [value.parse::<jiff::Timestamp>().ok().map(|time| time.as_millisecond()), None],
    };
    times.into_iter().flatten().any(|time| time.abs_diff(at) <= NEAR_MS as u64)
}
