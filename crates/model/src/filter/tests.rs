use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::*;

fn events() -> Vec<Event> {
    let request = |id, method: &str, url: &str, resource, status: Option<u16>, body: &'static str| Exchange {
        id: RequestId(id),
        method: method.into(),
        url: url.into(),
        resource,
        response: status.map(|status| Response { status, body: Body::keep(body), ..Response::default() }),
        ended: status.map(|_| 1),
        rule: (status == Some(500)).then_some(RuleId(1)),
        ..Exchange::default()
    };
    let requests = [
        request(1, "GET", "http://localhost:3000/app.js", Resource::Script, Some(200), ""),
        request(2, "POST", "https://api.test/api/renew", Resource::Fetch, Some(500), r#"{"error":"Card expired"}"#),
        request(3, "GET", "https://api.test/api/me?city=K%C3%B6ln", Resource::Xhr, Some(401), ""),
        request(4, "GET", "ws://localhost:3000/live", Resource::WebSocket, None, ""),
    ];
    let log = |id, level, text: &str| {
        Entry::Console(ConsoleEntry { id: ConsoleId(id), level, text: text.into(), ..ConsoleEntry::default() })
    };
    let logs = [log(1, Level::Warn, "don't"), log(2, Level::Error, "TypeError: plan is undefined")];
    let entries = requests.into_iter().map(|exchange| Entry::Request(Box::new(exchange))).chain(logs);
    entries.zip(1..).map(|(entry, seq)| Event::new(seq, 0, Some(TabId(seq % 2)), entry)).collect()
}

#[test]
fn terms_choose_events() {
    for (source, expected) in [
        ("", "r1 r2 r3 r4 c1 c2"),
        ("post /api/* status:5XX HOST:*.Test source:tab is:failed since:a4 \"card expired\"", "r2"),
        ("GET,POST -is:asset", "r2 r3 r4"),
        ("status:401,403", "r3"),
        ("status:>=400 -is:mocked", "r3"),
        ("status:<400", "r1"),
        ("status:400-499", "r3"),
        ("is:pending", "r4"),
        ("is:error", "r2 r3 c2"),
        ("type:ws,console", "r4 c1 c2"),
        ("level:warning", "c1"),
        ("level:>=warn tab:t1", "c1"),
        ("localhost:3000", "r1 r4"),
        ("host:localhost -*.js", "r4"),
        ("/live,/app.js", "r1 r4"),
        ("https://api.test/api/me", "r3"),
        ("url:api/me method:get", "r3"),
        ("re:ren.{1,2}$", "r2"),
        ("KÖLN", "r3"),
        ("TypeError: plan", "c2"),
        ("don't", "c1"),
        (r#"{"error":"Card"#, "r2"),
        ("type:console -'is undefined'", "c1"),
        ("app:node", ""),
        ("country:de", ""),
    ] {
        let filter: Filter = source.parse().unwrap();
        let ids = events().into_iter().filter(|event| filter.matches(event)).filter_map(|event| event.entry.id());
        assert_eq!(ids.map(|id| id.to_string()).collect::<Vec<_>>().join(" "), expected, "{source}");
    }
}

#[test]
fn the_timeline_learns_what_to_load() {
    let filter: Filter = "since:a4 until:R9 GET".parse().unwrap();
    assert_eq!((filter.since(), filter.until()), ("a4".parse().ok(), "r9".parse().ok()));
    assert!(!filter.needs_bodies() && !filter.is_empty());
    assert!("expired".parse::<Filter>().unwrap().needs_bodies());
}

#[test]
fn a_mistake_lists_what_is_known() {
    for (source, reason) in [
        ("stat:500", "the keys are method, url, host, status"),
        ("is:broken", "failed, mocked, open, held, api, asset, error"),
        ("status:5x", "404, 5xx"),
        ("status: 500", "no space after the colon"),
        ("status:401,", "no empty items"),
        ("since:yesterday", "such as a4"),
        ("-since:a4", "cannot be negated"),
        ("\"open", "never closed"),
        (&"a ".repeat(65), "more than 64 terms"),
    ] {
        let error = source.parse::<Filter>().unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}

fn marks_of(event: &Event) -> Marks {
    let mut marks = Marks::default();
    marks.add(event);
    marks
}

fn is_let_through(filter: &Filter, event: &Event) -> bool {
    filter.sieve().is_none_or(|sieve| sieve.may_hold(&marks_of(event), &TextMarks::of([event])))
}

fn answering(body: Vec<u8>) -> Event {
    let response = Some(Response { body: Body::keep(body), ..Response::default() });
    Event::new(1, 0, None, Entry::Request(Box::new(Exchange { response, ..Exchange::default() })))
}

#[test]
fn marks_rule_out_what_is_not_there() {
    let passes = |source: &str| is_let_through(&source.parse().unwrap(), &events()[1]);
    for source in ["post /api/renew status:5xx is:mocked host:api.test", "-is:failed", "status:404,500"] {
        assert!(passes(source), "{source}");
    }
    for source in ["'card EXPIRED'", "renew", "-stock", "zz"] {
        assert!(passes(source), "{source}");
    }
    for source in ["PUT", "/api/orders", "status:4xx", "is:held", "host:localhost", "type:xhr", "source:proxy"] {
        assert!(!passes(source), "{source}");
    }
    for source in ["NaN", "card-expired", "'expired card'", "POST stock", "在庫切れ"] {
        assert!(!passes(source), "{source}");
    }
}

#[test]
fn text_marks_grow_with_the_variety_of_the_text_until_they_would_tell_nothing() {
    let ids =
        |count: u64| (0..count).flat_map(|n| format!("{:x} ", n.wrapping_mul(0x9E37_79B9_7F4A_7C15)).into_bytes());
    let size = |body: Vec<u8>| TextMarks::of([&answering(body)]).0.len();
    assert_eq!(size("the same ".repeat(10_000).into()), 1024);
    assert_eq!([500, 5000, 50_000].map(|count| size(ids(count).collect())), [8192, 32_768, 0]);
    assert!(is_let_through(&"anything".parse().unwrap(), &answering(ids(50_000).collect())));
}

#[test]
fn text_marks_are_where_stored_timelines_have_them() {
    let TextMarks(bytes) = TextMarks::of([&answering("Größe".into())]);
    let bits: Vec<_> = (0..bytes.len() * 8).filter(|bit| bytes[bit / 8] & 1 << (bit % 8) != 0).collect();
    assert_eq!(bits, [84, 381, 1615, 6545]);
}

#[test]
fn marks_are_where_stored_timelines_have_them() {
    let bits = |marks: Marks| (0..Marks::BYTES * 8).filter(move |bit| marks.0[bit / 8] & 1 << (bit % 8) != 0);
    let all: Vec<_> = [1, 5].into_iter().flat_map(|at| bits(marks_of(&events()[at]))).collect();
    assert_eq!(
        all,
        [0, 1, 2, 16, 33, 98, 660, 2451, 2634, 2920, 3347, 3832, 5042, 5063, 5370, 5844, 6041, 7604, 1, 16, 68]
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_refused_or_round_trips(
        source in r#"(-?(status:|is:|url:|host:|re:|http://|/|GET|tab:)?(5xx|api|[a-c0-9é😀%*{}:,?=#"'\\/<>]{0,6}) ){0,3}"#
    ) {
        match source.parse::<Filter>() {
            Ok(filter) => {
                let again: Filter = filter.to_string().parse().unwrap();
                prop_assert!(events().iter().all(|event| filter.matches(event) == again.matches(event)));
                prop_assert_eq!(filter, again);
            }
            Err(error) => prop_assert!(matches!(error.code, Code::InvalidArgument | Code::TooLarge)),
        }
    }

    #[test]
    fn marks_never_hide_a_match(
        url in "https?://(user@)?(API|api|köln|xn--kln-sna)\\.test(:443|:8080)?(/(api|%61pi|Köln|K%C3%B6ln|a%20bcd|12345)){0,2}",
        source in "(host:)?(https://|\\*\\*)?(api.test|köln.test|\\*.test)?(:443|:8080)?(/(api|%61pi|Köln|a%20bcd|\\*234\\*|:id)){0,2}",
    ) {
        let entry = Entry::Request(Box::new(Exchange { url, ..Exchange::default() }));
        let event = Event::new(1, 0, None, entry);
        if let Some(filter) = source.parse::<Filter>().ok().filter(|filter| filter.matches(&event)) {
            prop_assert!(is_let_through(&filter, &event));
        }
    }

    #[test]
    fn text_marks_never_hide_a_match(
        [before, after] in [any::<Vec<u8>>(), any::<Vec<u8>>()],
        text in "[a-cſKkßéΣςЖ在😀 :{\n\u{FFFD}-]{1,12}",
        is_loud: bool,
    ) {
        let event = answering([&before, text.as_bytes(), &after].concat());
        let typed = if is_loud { text.to_uppercase().replace("SS", "ẞ") } else { text };
        if let Some(filter) = format!("'{typed}'").parse::<Filter>().ok().filter(|filter| filter.matches(&event)) {
            prop_assert!(is_let_through(&filter, &event));
        }
    }
}
