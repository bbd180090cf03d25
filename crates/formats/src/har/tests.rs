//! HARs as other programs write them, and ours read back.

use std::io::Write;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tapline_model::framing::socket_message;
use tapline_model::*;

use crate::{Captured, Input};

pub(crate) fn read(entries: Value) -> Result<Vec<Captured>> {
    read_text(&json!({ "log": { "entries": entries } }).to_string())
}

fn read_text(text: &str) -> Result<Vec<Captured>> {
    super::read(&Input::inline(text.as_bytes(), &|path: &Path| Ok(path.to_owned()))?)
}

fn body(header: (&str, &str), content: Value) -> Body {
    let response = json!({ "status": 200, "headers": [{ "name": header.0, "value": header.1 }], "content": content });
    let entry = json!({ "request": { "method": "GET", "url": "http://a.test/" }, "response": response });
    read(json!([entry])).unwrap().remove(0).exchange.response.unwrap().body
}

#[test]
fn a_body_is_decoded_only_if_it_is_still_packed() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(b"hello, hello").unwrap();
    let (packed, encoding) = (gzip.finish().unwrap(), |name| ("Content-Encoding", name));
    let raw = |bytes: &[u8]| json!({ "text": BASE64_STANDARD.encode(bytes), "encoding": "base64" });
    assert_eq!(body(encoding("gzip"), raw(&packed)).bytes, "hello, hello");
    assert_eq!(body(encoding("gzip"), json!({ "text": "hello", "size": 25 })), Body::keep("hello"));
    assert_eq!(body(encoding("br"), raw(b"\x89PNG\r\n\x1a\n\0\0")).bytes, &b"\x89PNG\r\n\x1a\n\0\0"[..]);
    assert!(body(encoding("gzip"), raw(&packed[..packed.len() - 10])).missing.is_some());
    assert!(body(encoding("dcb"), raw(b"\xff\0")).missing.unwrap().contains("dcb"));
}

#[test]
fn a_header_keeps_its_bytes() {
    let headers =
        json!([{ "name": "x-name", "value": "café", "_latin1": true }, { "name": "x-city", "value": "Köln" }]);
    let all = read(json!([{ "request": { "method": "GET", "url": "http://a.test/", "headers": headers } }])).unwrap();
    assert_eq!(all[0].exchange.request_headers.0[0].bytes(), &b"caf\xe9"[..]);
    assert_eq!(super::write_entry(&all[0])["request"]["headers"], headers);
}

#[test]
fn a_cut_or_absent_body_is_told_from_an_empty_one() {
    let any = ("a", "b");
    assert!(body(any, json!({ "text": "{\"a\":", "size": 2000 })).truncated);
    assert!(!body(any, json!({ "text": "{\"a\":\"scrubbed\"}", "size": 2000 })).truncated);
    assert!(body(any, json!({ "size": 20 })).missing.is_some());
    assert!(body(any, json!({ "size": -1 })).missing.is_some());
    assert!(body(("content-length", "20"), json!({ "size": 0 })).missing.is_some());
    assert_eq!(body(any, json!({ "size": 0 })), Body::default());
}

#[test]
fn text_goes_back_into_the_charset_of_its_header() {
    assert_eq!(body(("content-type", "text/html; charset=ISO-8859-1"), json!({ "text": "é" })).bytes, &b"\xe9"[..]);
}

#[test]
fn dialects_read_alike() {
    let form = json!({ "mimeType": "application/x-www-form-urlencoded", "params": [{ "name": "a", "value": "b c" }] });
    let all = read(json!([
        {
            "startedDateTime": "2025-03-01T12:00:01+01:00",
            "request": { "method": "GET", "url": "http://a.test/home", "headers": [{ "name": ":path", "value": "/" }] },
            "response": { "status": 0, "_error": "net::ERR_CONNECTION_REFUSED" },
        },
        {
            "startedDateTime": "2025-03-01T11:00:00.250Z",
            "request": { "method": "post", "url": "http://a.test/in", "postData": form },
            "response": { "status": "302", "redirectURL": "/home", "headers": [{ "name": "Set-Cookie", "value": "a=1\nb=2" }] },
        },
    ]));
    let [first, second] = [0, 1].map(|at| all.as_ref().unwrap()[at].exchange.clone());
    assert_eq!((&*first.method, &first.request_body.bytes[..]), ("POST", &b"a=b+c"[..]));
    assert_eq!(first.response.unwrap().headers.all("set-cookie").count(), 2);
    assert_eq!((second.redirected_from, second.started - first.started), (Some(first.id), 750));
    assert!(second.is_failed() && second.request_headers.is_empty());
}

#[test]
fn a_broken_entry_is_pointed_at() {
    let request = json!({ "method": "GET", "url": "http://a.test/" });
    let content = json!({ "status": 200, "content": { "text": "?!", "encoding": "base64" } });
    for (entry, pointer) in [
        (json!({ "request": { "method": "GET" } }), "request/url"),
        (json!({ "request": request, "startedDateTime": "noon" }), "startedDateTime"),
        (json!({ "request": request, "response": { "status": "OK" } }), "response/status"),
        (json!({ "request": request, "response": content }), "response/content/text"),
    ] {
        let message = read(json!([{ "request": request }, entry])).unwrap_err().message;
        assert!(message.starts_with(&format!("/log/entries/1/{pointer}: ")), "{message}");
    }
}

fn bodies() -> impl Strategy<Value = Body> {
    let bytes = prop_oneof![any::<Vec<u8>>(), any::<String>().prop_map(String::into_bytes)];
    (bytes, 1..200_usize, 0..8)
        .prop_map(|(bytes, limit, n)| if n == 0 { Body::missing("lost") } else { Body::keep_at_most(bytes, limit) })
}

prop_compose! {
    fn captures()(
        (sent, received) in (bodies(), bodies()),
        headers in prop::collection::vec(("x-[a-c]", "[ -~]{0,12}"), 0..4),
        kind in prop::sample::select(&["text/plain", "text/html; charset=latin1", "image/png"][..]),
        frames in prop::option::of(prop::collection::vec((any::<bool>(), any::<bool>(), ".{0,20}"), 0..4)),
        (started, wait, receive) in (1_000_000_000_000..2_000_000_000_000_i64, 0..5000_i64, 0..5000_i64),
    ) -> Captured {
        let mut headers: Headers = headers.into_iter().collect();
        headers.push("content-type", kind);
        let (id, protocol, mime) = (RequestId(1), Some("http/1.1".into()), headers.mime());
        let message = |(n, (sent, binary, data)): (usize, (bool, bool, String))| {
            (started + n as i64, Message { request: id, sent, ..socket_message(data.as_bytes(), data.len(), binary) })
        };
        let exchange = Exchange {
            id,
            source: Source::Har,
            resource: if frames.is_some() { Resource::WebSocket } else { Resource::Xhr },
            stream: frames.as_ref().map(|_| Stream::new(StreamFormat::WebSocket)),
            method: "PUT".into(),
            url: "https://a.test/x?y=%C3%A9".into(),
            request_headers: headers.clone(),
            // HAR has no size for what was sent.
            request_body: Body { size: sent.bytes.len() as u64, ..sent },
            response: Some(Response { status: 200, at: started + wait, mime, headers, protocol, body: received, ..Response::default() }),
            started,
            ended: Some(started + wait + receive),
            timing: Some(Timing { send: Some(0.0), wait: Some(wait as f64), ..Timing::default() }),
            ..Exchange::default()
        };
        Captured { exchange, messages: frames.into_iter().flatten().enumerate().map(message).collect() }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_written_reads_back(captured in captures()) {
        let all = vec![captured];
        prop_assert_eq!(read_text(&super::write(&all).to_string()), Ok(all));
    }
}
