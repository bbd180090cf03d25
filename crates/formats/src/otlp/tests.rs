use serde_json::{Value, json};
use tapline_model::Event;

use super::wire::Scalar;
use super::*;

fn event(seq: u64, kind: &str, entry: Value) -> Event {
    let tab = Some("t1").filter(|_| entry["source"].is_null());
    serde_json::from_value(json!({ "seq": seq, "at": 1000 + seq, "tab": tab, kind: entry })).unwrap()
}

fn click(seq: u64, until: Option<u64>) -> Event {
    event(seq, "action", json!({ "id": format!("a{seq}"), "do": "click", "until": until }))
}

/// A trace and its span are each one digit, repeated.
fn get(seq: u64, trace: Option<(&str, &str)>, more: Value) -> Event {
    let header = trace.map(
        |(id, span)| json!({ "name": "traceparent", "value": format!("00-{}-{}-01", id.repeat(32), span.repeat(16)) }),
    );
    let mut request = json!({
        "id": format!("r{seq}"), "method": "GET", "url": "http://a.test/", "ended": 1100 + seq,
        "request_headers": Vec::from_iter(header), "response": { "status": 200, "at": 1050 },
    });
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event(seq, "request", request)
}

fn said(span: &Span, key: &str) -> String {
    match span.attributes.iter().find(|attribute| attribute.key == key).and_then(|it| it.value.scalar.as_ref()) {
        Some(Scalar::Text(text)) => text.clone(),
        Some(Scalar::Number(number)) => number.to_string(),
        None => "-".into(),
    }
}

/// Each span with its trace, its parent and its links. An id that was on the wire shows as its digit.
fn outline(events: &[Event]) -> Vec<String> {
    let all = Spans::of(events, "").all;
    let digit = |id: &[u8]| if id[0] == id[1] && id[1] == id[2] { format!("{:x}", id[0] & 15) } else { "new".into() };
    let name = |trace: &[u8], id: &[u8]| {
        let found = all.iter().find(|span| span.trace_id == trace && span.span_id == id);
        found.map_or_else(|| format!("theirs:{}", digit(id)), |span| said(span, "tapline.id"))
    };
    let line = |span: &Span| {
        let mut line = format!("{} in {}", said(span, "tapline.id"), digit(&span.trace_id));
        if !span.parent_span_id.is_empty() {
            line += &format!(" under {}", name(&span.trace_id, &span.parent_span_id));
        }
        let links =
            span.links.iter().map(|to| format!(", see {} in {}", name(&to.trace_id, &to.span_id), digit(&to.trace_id)));
        line + &links.collect::<String>()
    };
    all.iter().map(line).collect()
}

#[test]
fn an_action_is_the_root_of_each_trace_that_tapline_started() {
    let events = [
        click(1, Some(7)),
        get(2, None, json!({})),
        get(3, Some(("a", "1")), json!({ "trace_added": true })),
        get(4, Some(("b", "2")), json!({ "trace_added": true })),
        get(5, Some(("b", "2")), json!({ "source": "proxy", "caused_by": "r4" })),
        get(6, Some(("a", "9")), json!({ "source": "proxy", "caused_by": "r3" })),
        get(7, None, json!({ "source": "proxy", "during": "r4" })),
        get(8, None, json!({})),
    ];
    let expected = [
        "a1 in a, see a1 in b",
        "r2 in a under a1",
        "r3 in a under a1",
        "r4 in b under a1",
        "r5 in b under r4",
        "r6 in a under theirs:9",
        "r7 in b under r4",
        "a1 in b, see a1 in a",
        "r8 in new",
    ];
    assert_eq!(outline(&events), expected);
    let all = Spans::of(&events, "").all;
    assert_ne!(all[0].span_id, all[7].span_id);
    assert_eq!(Spans::of(&[events[0].clone(), events[3].clone()], "").all[0].span_id, all[7].span_id);
}

#[test]
fn a_span_that_the_page_named_is_left_to_the_page() {
    let events = [click(1, Some(2)), get(2, Some(("c", "3")), json!({}))];
    assert_eq!(outline(&events), ["a1 in new, see r2 in c", "r2 in c under theirs:3, see a1 in new"]);
}

#[test]
fn what_is_unfinished_or_crossed_no_network_is_left_out() {
    let events = [
        click(1, None),
        get(2, None, json!({ "ended": null, "response": null })),
        get(3, None, json!({ "url": "data:,x" })),
        get(4, Some(("0", "0")), json!({ "ended": null })),
    ];
    let spans = Spans::of(&events, "");
    assert_eq!((outline(&events), spans.unfinished, spans.joined), (vec!["r4 in new".into()], 2, 0));
    assert_eq!(spans.all, Spans::of(&events, "").all);
    assert_ne!(spans.traces(), Spans::of(&events, "another project").traces());
}

#[test]
fn an_action_lasts_as_long_as_its_effects_but_for_a_stream() {
    let socket = get(3, None, json!({ "stream": { "format": "websocket" }, "ended": 9000 }));
    let all = Spans::of(&[click(1, Some(3)), get(2, None, json!({})), socket], "").all;
    assert_eq!([all[0].start, all[0].end, all[2].end], [1001, 1102, 9000].map(|ms| ms * 1_000_000));
}

#[test]
fn requests_follow_the_http_conventions() {
    let described = |more, keys: &[&str]| {
        let span = Spans::of(&[get(1, None, more)], "").all.remove(0);
        keys.iter().fold(span.name.clone(), |line, key| format!("{line} {}", said(&span, key)))
    };
    let odd = json!({ "method": "PURGE", "url": "https://me:pw@[::1]/a", "protocol": "h2" });
    let keys = [
        "http.request.method",
        "http.request.method_original",
        "url.full",
        "server.address",
        "server.port",
        "network.protocol.version",
    ];
    assert_eq!(described(odd, &keys), "HTTP _OTHER PURGE https://[::1]/a ::1 443 2");
    for (more, expected) in [
        (json!({ "response": { "status": 404 } }), "GET 404 -"),
        (json!({ "response": { "status": 404 }, "source": "server" }), "GET - /"),
        (json!({ "failure": { "cause": "broke", "phase": "dns", "text": "no such host" } }), "GET dns -"),
        (json!({ "failure": { "cause": "cancelled", "text": "net::ERR_ABORTED" } }), "GET - -"),
        (json!({ "rpc": { "protocol": "grpc", "code": "NOT_FOUND" } }), "GET NOT_FOUND -"),
    ] {
        assert_eq!(described(more, &["error.type", "url.path"]), expected);
    }
}
