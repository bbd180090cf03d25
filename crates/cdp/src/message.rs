//! Reading what the browser sends. Payloads stay unparsed until someone wants them.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::SessionId;

#[derive(Clone, Debug)]
pub struct Event {
    /// Empty for the browser's own session.
    pub session: SessionId,
    pub method: String,
    pub(crate) params: Box<RawValue>,
}

impl Event {
    /// The parameters, or `None` with a line in the log if they are not what `T` expects.
    pub fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.params.get())
            .inspect_err(|error| tracing::warn!("unreadable {} event: {:?}", self.method, error.classify()))
            .ok()
    }
}

/// A raw payload is skipped without recursion, so a deeply nested one still reaches its call.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Incoming {
    pub id: Option<u64>,
    pub method: Option<String>,
    pub session_id: Option<SessionId>,
    pub params: Option<Box<RawValue>>,
    pub result: Option<Box<RawValue>>,
    pub error: Option<Refusal>,
}

#[derive(Deserialize)]
pub(crate) struct Refusal {
    pub code: i64,
    pub message: String,
    /// From tapline's extension, which says in full why it will not or cannot.
    pub tapline: Option<tapline_model::Error>,
}

pub(crate) fn read(mut bytes: Vec<u8>) -> serde_json::Result<Incoming> {
    mend_surrogates(&mut bytes);
    serde_json::from_str(&String::from_utf8_lossy(&bytes))
}

/// JavaScript strings may hold half a UTF-16 pair, which no Rust string can. Each becomes U+FFFD.
fn mend_surrogates(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(skipped) = json.get(at..).and_then(|rest| rest.iter().position(|&byte| byte == b'\\')) {
        at += skipped;
        at += match unit(json, at) {
            Some(0xd800..=0xdbff) if matches!(unit(json, at + 6), Some(0xdc00..=0xdfff)) => 12,
            Some(0xd800..=0xdfff) => {
                json[at + 2..at + 6].copy_from_slice(b"fffd");
                6
            }
            _ => 2,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(result: &str) -> String {
        let message = read(format!(r#"{{"id":1,"result":{result}}}"#).into_bytes()).unwrap();
        serde_json::from_str(message.result.unwrap().get()).unwrap()
    }

    #[test]
    fn half_a_pair_becomes_the_replacement_character() {
        assert_eq!(text_of(r#""a\ud83d b\ude00""#), "a\u{fffd} b\u{fffd}");
        assert_eq!(text_of(r#""\ud83d\ud83d\ude00""#), "\u{fffd}😀");
        assert_eq!(text_of(r#""\\ud83d""#), "\\ud83d");
    }

    #[test]
    fn a_deeply_nested_answer_still_finds_its_call() {
        let nested = format!(r#"{{"id":7,"result":{}{}}}"#, "[".repeat(5000), "]".repeat(5000));
        assert_eq!(read(nested.into_bytes()).unwrap().id, Some(7));
    }
}
