//! A request as a curl command for a POSIX shell.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::inline;
use tapline_model::{Exchange, Headers, is_default};

/// Linux takes 128 KiB in one argument.
const LONGEST_ARGUMENT: usize = 100_000;
/// curl writes these for its own connection.
const OF_CONNECTION: [&str; 5] = ["host", "connection", "proxy-connection", "keep-alive", "accept-encoding"];

/// It is quoted only when it is printed, so that masking an argument can never undo a quote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Curl {
    pub arguments: Vec<String>,
    /// Its standard input, in Base64: a body that no argument can hold.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Option<String>,
    /// How it differs from the request.
    #[serde(skip_serializing_if = "is_default")]
    pub caveat: Option<String>,
}

impl Curl {
    pub fn of(exchange: &Exchange) -> Self {
        let Exchange { method, url, request_headers: headers, request_body: body, .. } = exchange;
        let mut curl = Self::default();
        let mut add =
            |words: &[&str]| curl.arguments.extend(words.iter().map(|word| word.replace(char::is_control, " ")));
        let has_body = !body.bytes.is_empty();
        match (&**method, has_body) {
            ("GET", false) | ("POST", true) => {}
            ("HEAD", false) => add(&["--head"]),
            _ => add(&["-X", method]),
        }
        // An imported URL could otherwise pass for an option.
        add(&["--url", url][usize::from(url.starts_with("http"))..]);
        let flags = [
            (url.contains(['[', ']', '{', '}']), "--globoff"),
            (url.contains("/."), "--path-as-is"),
            (headers.get("accept-encoding").is_some(), "--compressed"),
        ];
        flags.iter().filter(|(holds, _)| *holds).for_each(|(_, flag)| add(&[flag]));
        for header in headers.iter() {
            let name = header.name.to_ascii_lowercase();
            // `-H @name` would send a local file.
            if !(name.starts_with([':', '@']) || Headers::FRAMING.contains(&&*name) || OF_CONNECTION.contains(&&*name))
            {
                let rest = if header.value.trim().is_empty() { ";".to_owned() } else { format!(": {}", header.value) };
                add(&["-H", &format!("{}{rest}", header.name)]);
            }
        }
        if has_body && headers.get("content-type").is_none() {
            add(&["-H", "content-type:"]);
        }
        match std::str::from_utf8(&body.bytes) {
            Ok("") => {}
            Ok(text) if text.len() <= LONGEST_ARGUMENT && !text.contains(char::is_control) => {
                add(&["--data-raw", text])
            }
            _ => {
                add(&["--data-binary", "@-"]);
                curl.input = Some(BASE64_STANDARD.encode(&body.bytes));
            }
        }
        curl.caveat = match &body.missing {
            Some(why) => Some(format!("no body is sent: {}", inline(why, 200))),
            None => body.truncated.then(|| "only the beginning of the body was kept".into()),
        };
        curl
    }
}

/// One line.
impl fmt::Display for Curl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(input) = &self.input {
            f.write_str("printf '")?;
            for (at, byte) in BASE64_STANDARD.decode(input).unwrap_or_default().into_iter().enumerate() {
                match byte {
                    b'\n' => f.write_str("\\n")?,
                    b'\r' => f.write_str("\\r")?,
                    b' '..=b'~' if !b"'\\%".contains(&byte) && (at, byte) != (0, b'-') => {
                        write!(f, "{}", char::from(byte))?
                    }
                    _ => write!(f, "\\{byte:03o}")?,
                }
            }
            f.write_str("' | ")?;
        }
        f.write_str("curl")?;
        self.arguments.iter().try_for_each(|word| {
            match !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-@".contains(&byte)) {
                true => write!(f, " {word}"),
                false => write!(f, " '{}'", word.replace('\'', r"'\''")),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use tapline_model::Body;

    use super::*;

    #[test]
    fn nothing_in_a_request_becomes_an_option_or_a_file() {
        let exchange = Exchange {
            method: "PUT".into(),
            url: "-o/x".into(),
            request_headers: [("@notes", "1"), (":path", "/"), ("a", "it's\n"), ("b", "")].into_iter().collect(),
            request_body: Body::keep("@notes"),
            ..Exchange::default()
        };
        let command = r"curl -X PUT --url '-o/x' -H 'a: it'\''s ' -H 'b;' -H 'content-type:' --data-raw @notes";
        assert_eq!(Curl::of(&exchange).to_string(), command);
    }
}
