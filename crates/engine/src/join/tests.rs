use tapline_model::Response;

use super::*;

const BROWSER: &str = "Mozilla/5.0";

fn request(source: Source, started: Millis, url: &str, agent: &str, trace: Option<(u128, u64)>) -> Exchange {
    let trace = trace.map(|(id, span)| ("traceparent", Trace { id, span }.to_string()));
    Exchange {
        source,
        started,
        resource: Resource::Fetch,
        method: "POST".into(),
        url: url.into(),
        request_headers: [("user-agent", agent.to_owned())].into_iter().chain(trace).collect(),
        ..Exchange::default()
    }
}

fn in_tab(id: u64, started: Millis, trace: Option<(u128, u64)>) -> Exchange {
    Exchange { id: RequestId(id), ..request(Source::Tab, started, "http://app.test/pay", BROWSER, trace) }
}

fn from_backend(started: Millis, trace: Option<(u128, u64)>) -> Exchange {
    request(Source::Proxy, started, "http://bank.test/charges", "node", trace)
}

fn answered(exchange: Exchange) -> Exchange {
    Exchange { response: Some(Response::default()), ..exchange }
}

fn following(requests: &[Exchange]) -> Join {
    let mut join = Join::default();
    requests.iter().for_each(|request| join.follow(request));
    join
}

fn traced(id: u64) -> Option<EventCause> {
    Some(EventCause::Trace(EventId::Request(RequestId(id))))
}

fn during(id: u64) -> Option<EventCause> {
    Some(EventCause::During(EventId::Request(RequestId(id))))
}

#[test]
fn a_trace_outranks_time_and_outlasts_the_response() {
    let join = following(&[answered(in_tab(1, 0, Some((7, 1)))), in_tab(2, 5, Some((8, 1)))]);
    assert_eq!(join.cause_at_start(&from_backend(10, Some((7, 9)))), traced(1));
    assert_eq!(join.cause_at_start(&from_backend(10, Some((99, 9)))), during(2));
    assert_eq!(join.cause_at_start(&from_backend(10, None)), during(2));
}

#[test]
fn a_shared_trace_proves_a_cause_only_if_it_singles_one_out() {
    let mut join = following(&[in_tab(1, 0, Some((7, 1))), in_tab(2, 0, Some((7, 2)))]);
    assert_eq!(join.cause_at_start(&from_backend(10, Some((7, 1)))), traced(1));
    assert_eq!(join.cause_at_start(&from_backend(10, Some((7, 9)))), during(2));
    join.follow(&answered(in_tab(2, 0, Some((7, 2)))));
    assert_eq!(join.cause_at_start(&from_backend(10, Some((7, 9)))), traced(1));
}

#[test]
fn nothing_happens_during_an_image_a_long_poll_or_an_answered_call() {
    let image = Exchange { resource: Resource::Image, ..in_tab(2, LONGEST_WAIT, None) };
    let join = following(&[in_tab(1, 0, None), image, in_tab(3, LONGEST_WAIT, None), answered(in_tab(3, 0, None))]);
    assert_eq!(join.cause_at_start(&from_backend(LONGEST_WAIT, None)), None);
}

#[test]
fn a_tab_that_tells_late_can_turn_a_coincidence_into_a_cause_and_never_the_reverse() {
    let mut call = from_backend(10, Some((7, 9)));
    call.set_cause(during(1));
    let join = following(&[in_tab(1, 0, None), in_tab(2, 5, Some((7, 1)))]);
    assert_eq!(join.cause_by_now(&call), traced(2));
    call.set_cause(traced(2));
    assert_eq!(following(&[in_tab(3, 0, None)]).cause_by_now(&call), traced(2));
}

#[test]
fn a_later_request_of_the_tab_and_a_replay_gain_no_coincidence() {
    assert_eq!(following(&[in_tab(1, 5, None)]).cause_by_now(&from_backend(10, None)), during(1));
    assert_eq!(following(&[in_tab(1, 15, None)]).cause_by_now(&from_backend(10, None)), None);
    let replay = Exchange { source: Source::Replay, ..from_backend(10, None) };
    assert_eq!(following(&[in_tab(1, 5, None)]).cause_by_now(&replay), None);
}

#[test]
fn the_tabs_own_request_is_told_from_a_gateways_copy_and_from_a_backends_call() {
    let join = following(&[in_tab(1, 0, None)]);
    let seen = |url, agent, program| {
        let exchange = request(Source::Proxy, 1, url, agent, None);
        (join.is_from_tab(&Request::of(&exchange), program), join.is_passed_on(&Request::of(&exchange)))
    };
    assert!(seen("http://app.test/pay", BROWSER, Some("chromium")).0);
    assert_eq!(seen("http://api.test/pay", BROWSER, Some("node")), (false, true));
    assert_eq!(seen("http://api.test/pay", "node", Some("node")), (false, false));
}
