use std::io::Read;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tapline_model::rpc::RpcStatus;
use tapline_model::{Error, Response};

use super::*;

const SERVICE: &str = r#"syntax = "proto3"; package shop; import "shop/item.proto";
    service Stock { rpc Get(Item) returns (Item); }"#;
const ITEM: &str = r#"syntax = "proto3"; package shop; message Item { string item_name = 1; int32 left = 2; }"#;
const PEN: &[u8] = b"\x0a\x03pen\x10\x07";

fn schema() -> Schema {
    let read = |path: &Path| match path.to_str() {
        Some("protos/shop/stock.proto") => Ok(SERVICE.into()),
        Some("protos/shop/item.proto") => Ok(ITEM.into()),
        _ => Err(Error::invalid("no such file")),
    };
    let mut schema = Schema::default();
    schema.add(Path::new("protos/shop/stock.proto"), read).unwrap();
    schema
}

fn frame(flags: u8, content: &[u8]) -> Vec<u8> {
    [&[flags][..], &(content.len() as u32).to_be_bytes(), content].concat()
}

fn call(kind: &str, received: Vec<u8>) -> Exchange {
    let mime = format!("application/{kind}");
    let headers: Headers = [("content-type", &*mime), ("grpc-encoding", "gzip")].into_iter().collect();
    let body = Body::keep(received);
    let response = Some(Response { status: 200, mime, headers: headers.clone(), body, ..Response::default() });
    let url = "http://a.test/api/shop.Stock/Get".into();
    Exchange { url, request_headers: headers, response, ended: Some(1), ..Exchange::default() }
}

fn shown(exchange: &Exchange, schema: &Schema) -> Vec<String> {
    let messages = page(exchange, schema, 0, 10).unwrap().messages;
    messages.iter().map(|message| format!("{:?} {}", message.decoding, message.data)).collect()
}

#[test]
fn a_schema_names_fields_and_hides_none_that_it_lacks() {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(PEN, flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    let frames = [frame(1, &packed), frame(0, b"\x10\x01\x18\x02"), frame(0, b"\x08\x01"), frame(0, b"\xff")];
    assert_eq!(
        shown(&call("grpc", frames.concat()), &schema()),
        [r#"Schema {"item_name":"pen","left":7}"#, r#"Schema {"left":1,"3":2}"#, r#"Misfit {"1":1}"#, "Undecoded /w=="]
    );
}

#[test]
fn without_one_fields_go_by_number() {
    let bytes =
        [b"\x0a\x07", PEN, b"\x10\x01\x10\x02\x1d\xcd\xcc\xcc\x3d\x22\x01\xff\x28", &[0xff; 9], b"\x01"].concat();
    let json = wire::by_number(&bytes).unwrap().to_string();
    assert_eq!(json, r#"{"1":{"1":"pen","2":7},"2":[1,2],"3":0.1,"4":"/w==","5":-1}"#);
}

#[test]
fn a_page_counts_the_rest_and_an_unfinished_frame() {
    let exchange = call("grpc", [frame(0, PEN).repeat(5), vec![0, 0, 0]].concat());
    let page = page(&exchange, &Schema::default(), 3, 10).unwrap();
    assert_eq!((page.messages.len(), page.total, page.pending), (2, 5, 3));
}

#[test]
fn connect_sends_a_get_its_message_in_the_query() {
    let mut exchange = Exchange { method: "GET".into(), request_headers: Headers::default(), ..call("proto", vec![]) };
    exchange.url += "?connect=v1&encoding=proto&base64=1&message=EAc";
    assert_eq!(shown(&exchange, &schema()), [r#"Schema {"left":7}"#, "Schema {}"]);
}

#[test]
fn a_file_that_is_no_schema_says_why() {
    let error = |name, text: String| {
        Schema::default().add(Path::new(name), move |_| Ok(text.clone().into())).unwrap_err().message
    };
    assert!(error("a.proto", "message {".into()).starts_with("a.proto does not compile: a.proto:1:9"));
    assert!(error("a.proto", "message A {".repeat(100_000)).contains("nests more than"));
    assert!(error("a.pb", "text".into()).contains("is not a whole descriptor set"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_bytes_make_a_decoder_panic(
        kind in prop::sample::select(vec!["grpc", "grpc-web", "grpc-web-text", "connect+proto", "connect+json", "proto"]),
        frames in prop::collection::vec(
            (prop::sample::select(vec![0, 1, 2, 0x80]), prop::collection::vec(prop_oneof![0..24u8, any::<u8>()], 0..40)),
            0..4,
        ),
        tail in prop::collection::vec(any::<u8>(), 0..12),
    ) {
        let body = frames.iter().flat_map(|(flags, content)| frame(*flags, content)).chain(tail).collect();
        let exchange = call(kind, body);
        RpcStatus::of(&exchange);
        for schema in [schema(), Schema::default()] {
            prop_assert!(page(&exchange, &schema, 0, 10).is_some());
        }
    }
}
