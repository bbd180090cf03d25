//! A HAR's bodies as the bytes that the app saw, or the reason why they cannot be had.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use serde::de::IgnoredAny;
use serde_json::Value;
use tapline_model::{Body, Code, Decoder, Headers, Result};
use tapline_rules::Rule;
use tapline_rules::json::{at, under};
use url::form_urlencoded::Serializer;

use super::read::number;
use crate::Input;
use crate::captured::{is_bodiless, plain_text};

const ABSENT: &str = "the HAR does not hold it";
const MAGIC: [&[u8]; 2] = [b"\x1f\x8b", b"\x28\xb5\x2f\xfd"];

pub(super) fn sent(request: &Value, headers: &Headers, input: &Input) -> Result<Body> {
    let data = &request["postData"];
    let is_form = data["mimeType"].as_str().is_some_and(|kind| kind.contains("x-www-form-urlencoded"));
    Ok(match (body(data, headers, None, input)?, data["params"].as_array()) {
        (Some(body), _) => body,
        (None, Some(fields)) if is_form && !fields.is_empty() => {
            let pairs = fields.iter().map(|field| ["name", "value"].map(|key| field[key].as_str().unwrap_or_default()));
            Body::keep(Serializer::new(String::new()).extend_pairs(pairs.map(|[name, value]| (name, value))).finish())
        }
        _ if number(&request["bodySize"]) > Some(0.0) || length(headers) > Some(0.0) => Body::missing(ABSENT),
        _ => Body::default(),
    })
}

pub(super) fn received(response: &Value, method: &str, status: u16, headers: &Headers, input: &Input) -> Result<Body> {
    let content = &response["content"];
    let size = number(&content["size"]).filter(|size| *size >= 0.0);
    if let Some(body) = body(content, headers, size, input)? {
        return Ok(body);
    }
    let is_packed = headers.get("content-encoding").is_some();
    let is_empty = match (size, length(headers)) {
        (Some(1.0..), _) => false,
        (_, Some(length)) => length == 0.0 || (is_packed && content["text"] == ""),
        (size, None) => size.is_some() || content["text"] == "",
    };
    Ok(match is_empty || is_bodiless(method, status) {
        true => Body::default(),
        false => Body { size: size.unwrap_or(0.0) as u64, ..Body::missing(ABSENT) },
    })
}

/// `None` if `content` gives no bytes.
fn body(content: &Value, headers: &Headers, size: Option<f64>, input: &Input) -> Result<Option<Body>> {
    if let Some(why) = content["_missing"].as_str() {
        return Ok(Some(Body { size: size.unwrap_or(0.0) as u64, ..Body::missing(why) }));
    }
    let is_base64 = content["encoding"] == "base64" || content["_encoding"] == "base64";
    // Earlier Playwright traces name a body by its hash.
    let file = content["_file"]
        .as_str()
        .map(str::to_owned)
        .or(content["_sha1"].as_str().map(|hash| format!("resources/{hash}")));
    let bytes = match (&file, &content["text"]) {
        (Some(name), _) => match input.attachment(name) {
            Err(error) if error.code == Code::NotFound => {
                return Ok(Some(Body::missing("its attached file is missing")));
            }
            attached => attached.map_err(|error| under("/_file", error))?,
        },
        (_, Value::String(text)) if is_base64 => base64(text).ok_or_else(|| at("/text", "is not Base64"))?,
        // The HAR holds the text as Unicode, and the header still names the server's encoding.
        (_, Value::String(text)) => headers.charset().encode(text).0.into_owned(),
        (_, Value::Null) => Vec::new(),
        _ => return Err(at("/text", "expected text")),
    };
    if bytes.is_empty() {
        return Ok(None);
    }
    let encoding = headers.get("content-encoding");
    let counted = if file.is_some() { bytes.len() } else { 0 };
    let bytes = match decoded(bytes, encoding.unwrap_or_default(), size) {
        Ok(bytes) => bytes,
        Err(why) => return Ok(Some(Body::missing(why))),
    };
    input.count(bytes.len().saturating_sub(counted))?;
    // Some writers give the size on the wire, and a small body grows when it is packed. Others count a BOM.
    let slack = if encoding.is_some() { 64 + bytes.len() / 100 } else { 3 };
    let is_whole_json =
        || matches!(bytes[..], [b'{' | b'[', ..]) && serde_json::from_slice::<IgnoredAny>(&bytes).is_ok();
    let is_cut = content["_truncated"] == true || (size > Some((bytes.len() + slack) as f64) && !is_whole_json());
    let body = Body::keep_at_most(bytes, Rule::MAX_BODY_BYTES);
    Ok(Some(if is_cut {
        Body { truncated: true, size: size.map_or(body.size, |size| size as u64), ..body }
    } else {
        body
    }))
}

/// HAR asks for decoded content under the original header, but some proxies write what was on the wire.
fn decoded(bytes: Vec<u8>, encoding: &str, size: Option<f64>) -> Result<Vec<u8>, String> {
    if matches!(encoding.trim(), "" | "identity") || plain_text(&bytes).is_some() {
        return Ok(bytes);
    }
    let mut decoder = Decoder::new(encoding, Rule::MAX_BODY_BYTES)
        .ok_or_else(|| format!("it is under the encoding {encoding:?}, which tapline does not know"))?;
    let (plain, result) = decoder.push(&bytes);
    if MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
        // gzip ends with its length, which is all that shows that it was cut.
        let is_whole = !encoding.eq_ignore_ascii_case("gzip") || bytes.ends_with(&(plain.len() as u32).to_le_bytes());
        return if result.is_ok() && is_whole {
            Ok(plain)
        } else {
            Err(format!("its {encoding} is cut, broken or too large"))
        };
    }
    // Deflate and Brotli have no mark, and can make something of an image's first bytes.
    let is_sound = size == Some(plain.len() as f64) || plain_text(&plain).is_some();
    Ok(if result.is_ok() && !plain.is_empty() && is_sound { plain } else { bytes })
}

pub(super) fn base64(text: &str) -> Option<Vec<u8>> {
    let digits: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
    BASE64_STANDARD_NO_PAD.decode(digits).ok()
}

fn length(headers: &Headers) -> Option<f64> {
    headers.get("content-length")?.trim().parse().ok()
}
