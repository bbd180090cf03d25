use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::*;
use crate::{Body, Response};

fn frame(flags: u8, content: &str) -> Vec<u8> {
    [&[flags][..], &(content.len() as u32).to_be_bytes(), content.as_bytes()].concat()
}

fn call(kind: &str, status: u16, body: impl Into<bytes::Bytes>) -> Exchange {
    let mime = format!("application/{kind}");
    let headers: Headers = [("content-type", &mime)].into_iter().collect();
    let response = Response { status, mime, headers: headers.clone(), body: Body::keep(body), ..Response::default() };
    Exchange { request_headers: headers, response: Some(response), ..Exchange::default() }
}

fn status(exchange: &Exchange) -> String {
    RpcStatus::of(exchange).map(|status| status.to_string()).unwrap_or_default()
}

#[test]
fn grpc_has_its_status_in_the_trailers_or_else_the_headers() {
    let mut exchange = call("grpc+proto", 200, "");
    assert_eq!(status(&exchange), "");
    exchange.response.as_mut().unwrap().headers.push("grpc-status", "99");
    assert_eq!(status(&exchange), "grpc UNKNOWN");
    exchange.response.as_mut().unwrap().trailers =
        [("grpc-status", "5"), ("grpc-message", "no%20caf%C3%A9")].into_iter().collect();
    assert_eq!(status(&exchange), "grpc NOT_FOUND \"no café\"");
}

#[test]
fn grpc_web_has_it_in_the_last_frame_as_bytes_or_as_text() {
    let frames = [frame(0, "ab"), frame(0x80, "Grpc-Status: 7\r\ngrpc-message:no\r\n")];
    let text: String = frames.iter().map(|frame| BASE64_STANDARD.encode(frame)).collect();
    for exchange in [call("grpc-web", 200, frames.concat()), call("grpc-web-text+proto", 200, text)] {
        assert_eq!(status(&exchange), "grpc-web PERMISSION_DENIED \"no\"");
    }
    assert_eq!(status(&call("grpc-web", 200, frames.concat()[..20].to_vec())), "");
}

#[test]
fn connect_has_it_in_an_error_body_or_the_last_frame() {
    assert_eq!(status(&call("proto", 200, "")), "connect OK");
    assert_eq!(status(&call("proto", 499, r#"{"code":"canceled"}"#)), "connect CANCELLED");
    assert_eq!(status(&call("proto", 502, "Bad Gateway")), "");
    assert_eq!(status(&call("connect+json", 200, frame(2, "{}"))), "connect OK");
    assert_eq!(status(&call("connect+json", 200, frame(2, r#"{"error":{"code":"ok"}}"#))), "connect UNKNOWN");
    assert_eq!(status(&call("json", 404, r#"{"code":"not_found"}"#)), "");
}

#[test]
fn a_whole_response_with_no_status_is_a_failure_only_where_one_would_show() {
    let ended = |kind, source| Exchange { ended: Some(1), source, ..call(kind, 200, frame(0, "ab")) };
    assert_eq!(status(&ended("grpc", Source::Proxy)), "grpc UNKNOWN \"the response ended with no status\"");
    assert!(status(&ended("connect+json", Source::Tab)).starts_with("connect UNKNOWN"));
    assert_eq!(status(&ended("grpc", Source::Tab)), "");
    assert_eq!(status(&ended("grpc-web", Source::Har)), "");
    assert_eq!(status(&Exchange { ended: None, ..ended("grpc", Source::Proxy) }), "");
    let mut cut = ended("grpc-web", Source::Proxy);
    cut.response.as_mut().unwrap().body.size += 1;
    assert_eq!(status(&cut), "");
}
