//! Base64, URL encoding, forms, and extraction by regex.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::{Call, Outcome, Table, complain};
use crate::Fault;
use crate::input::grouped;
use crate::render::check_size;
use crate::value::{Style, Value};

const FORM: &AsciiSet = &NON_ALPHANUMERIC.remove(b'*').remove(b'-').remove(b'.').remove(b'_').remove(b' ');

pub const HELPERS: Table = &[
    ("trim", |call| Ok(content(call)?.trim_matches(|c| c <= ' ').into())),
    ("base64", base64),
    ("urlEncode", url_encode),
    ("formData", form_data),
    ("regexExtract", regex_extract),
];

fn content(call: &mut Call) -> Result<String, Fault> {
    Ok(if call.block.is_some() { call.branch(true)?.text().into() } else { call.text(0)?.into() })
}

fn base64(call: &mut Call) -> Outcome {
    let text = content(call)?;
    if call.flag("decode") == Some(true) {
        let bytes =
            STANDARD_NO_PAD.decode(text.trim_end_matches('=')).map_err(|_| call.fault("was given bad base64"))?;
        return Ok(String::from_utf8_lossy(&bytes).as_ref().into());
    }
    Ok(if call.flag("padding") == Some(false) { STANDARD_NO_PAD } else { STANDARD }.encode(text).into())
}

pub fn url_decode(text: &str) -> String {
    percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into()
}

fn is_latin(call: &Call) -> Result<bool, Fault> {
    match call.text_option("encoding").map(|name| name.to_lowercase().replace(['-', '_'], "")).as_deref() {
        None | Some("utf8") => Ok(false),
        Some("iso88591" | "latin1" | "usascii") => Ok(true),
        Some(_) => Err(call.fault("knows only the encodings UTF-8 and ISO-8859-1")),
    }
}

fn decode(call: &Call, text: &str) -> Result<String, Fault> {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !text.split('%').skip(1).all(is_escape) {
        return Err(call.fault("was given a % that is not followed by two hex digits"));
    }
    Ok(if is_latin(call)? {
        percent_decode_str(&text.replace('+', " ")).map(char::from).collect()
    } else {
        url_decode(text)
    })
}

fn url_encode(call: &mut Call) -> Outcome {
    let text = content(call)?;
    if call.flag("decode") == Some(true) {
        return decode(call, &text).map(Value::from);
    }
    let bytes = if is_latin(call)? {
        text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect()
    } else {
        text.into_bytes()
    };
    Ok(percent_encode(&bytes, FORM).to_string().replace(' ', "+").into())
}

fn form_data(call: &mut Call) -> Outcome {
    let mut pairs = Vec::new();
    for pair in call.text(0)?.split('&') {
        let mut parts = pair.split('=');
        if let (Some(name), Some(value)) = (parts.next(), parts.next().filter(|value| !value.is_empty())) {
            let value =
                if call.flag("urlDecode") == Some(true) { decode(call, value.trim())? } else { value.trim().into() };
            pairs.push((name.to_owned(), value));
        }
    }
    call.assign(call.argument(1), grouped(Style::Java, pairs))
}

fn regex_extract(call: &mut Call) -> Outcome {
    let (text, name) = (call.text(0)?.into_owned(), call.argument(2));
    let Ok(regex) = call.regex(1) else { return complain(format!("Invalid regex string {}", call.text(1)?)) };
    let (mut groups, mut bytes) = (Vec::new(), 0);
    for found in regex.find_all(&text) {
        if name.is_null() {
            return Ok(found[0].unwrap_or_default().into());
        }
        bytes = check_size(bytes + found.iter().map(|group| 16 + group.map_or(0, str::len)).sum::<usize>())?;
        groups.extend(found.into_iter().skip(1).map(|group| group.map(Value::from).unwrap_or_default()));
    }
    match call.option("default") {
        _ if !groups.is_empty() => call.assign(name, Value::list(Style::First, groups)),
        Some(default) => Ok(default.clone()),
        None => complain(format!("Nothing matched {}", regex.as_str())),
    }
}
