//! What holds for every verdict: a run that fails does not come to pass by being seen less well.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tapline_engine::RunLog;
use tapline_findings::symptoms;
use tapline_model::{
    Body, ConsoleEntry, ConsoleId, Entry, Event, Exchange, Gap, Level, Redactor, RequestId, Resource, Response, RuleId,
    Shown, TabId, Unseen, UnseenKind,
};
use tapline_page::{Phrase, Sighting};

use crate::Verdict;
use crate::case::{Case, CaseVerdict, Replayed};
use crate::expect::{Errors, Expect, Requests};
use crate::flow::{Evidence, Stop};
use crate::replay::{Compared, Expected, Run, Side};
use crate::step::{Outcome, StepResult};
use crate::sweep::{Cell, Comparison, FaultKind, Swept, SweptCall};

fn event(seq: u64, entry: Entry) -> Event {
    Event::new(seq, 0, Some(TabId(1)), entry)
}

fn request(seq: u64, line: &str, status: u16, body: &str) -> Event {
    let (method, path) = line.split_once(' ').unwrap();
    let response =
        Response { status, mime: "application/json".into(), body: Body::keep(body.to_owned()), ..Response::default() };
    let call = Exchange {
        id: RequestId(seq),
        resource: Resource::Fetch,
        method: method.into(),
        url: format!("http://shop.test{path}"),
        response: Some(response),
        ended: Some(5),
        ..Exchange::default()
    };
    event(seq, Entry::Request(call.into()))
}

fn error(seq: u64, text: &str) -> Event {
    let entry = ConsoleEntry { id: ConsoleId(seq), level: Level::Error, text: text.into(), ..ConsoleEntry::default() };
    event(seq, Entry::Console(entry))
}

fn healthy_run() -> Vec<Event> {
    vec![request(11, "GET /api/cart", 200, r#"{"total":3}"#), request(12, "POST /api/pay", 200, r#"{"paid":true}"#)]
}

/// It pays twice, is refused the second time, and throws.
fn failing_run() -> Vec<Event> {
    vec![
        request(1, "GET /api/cart", 200, r#"{"total":4}"#),
        request(2, "POST /api/pay", 200, r#"{"paid":true}"#),
        request(3, "POST /api/pay", 500, r#"{"paid":false}"#),
        error(4, "TypeError: no receipt"),
    ]
}

/// What can become of an event.
#[derive(Clone, Copy, Debug)]
enum Loss {
    None,
    Dropped,
    BodyNotKept,
    BodyCut,
    NotYetAnswered,
}

fn losses() -> impl Strategy<Value = Vec<Loss>> {
    let all = vec![Loss::None, Loss::Dropped, Loss::BodyNotKept, Loss::BodyCut, Loss::NotYetAnswered];
    proptest::collection::vec(proptest::sample::select(all), 4)
}

/// The run as the timeline would then give it: a dropped event leaves a gap.
fn seen_with(losses: &[Loss], mut events: Vec<Event>) -> RunLog {
    for (event, loss) in events.iter_mut().zip(losses) {
        match (loss, &mut event.entry) {
            (Loss::Dropped, entry) => *entry = Entry::Gap(Gap { reason: "the disk is full".into(), dropped: Some(1) }),
            (Loss::NotYetAnswered, Entry::Request(call)) => (call.response, call.ended) = (None, None),
            (Loss::BodyNotKept, Entry::Request(call)) => {
                call.response.as_mut().unwrap().body = Body::missing("it was evicted")
            }
            (Loss::BodyCut, Entry::Request(call)) => {
                call.response.as_mut().unwrap().body = Body::keep_at_most("{\"a\":1}", 2)
            }
            _ => {}
        }
    }
    RunLog {
        backends: Vec::new(),
        unseen: events.iter().filter_map(Unseen::at).collect(),
        events,
        findings: Vec::new(),
    }
}

fn expectation(args: &Value, log: &RunLog) -> Outcome {
    let expect: Expect = serde_json::from_value(args.clone()).unwrap();
    let only =
        |keep: &dyn Fn(&Event) -> bool| log.events.iter().filter(|event| keep(event)).cloned().collect::<Vec<_>>();
    let undecided = only(&|event| event.exchange().is_some_and(Exchange::is_waiting));
    let unseen = log.unseen.clone();
    let judged = match &expect.request {
        Some(filter) => {
            let matching = only(&|event| event.exchange().is_some() && filter.matches(event));
            Requests { total: matching.len(), matching, undecided, unseen }.judge(&expect, &Redactor::new([0; 32]))
        }
        None => {
            let first = only(&|event| event.console().is_some());
            Errors { total: first.len(), first, undecided, unseen }.judge()
        }
    };
    Outcome::new(judged.verdict, &judged.unseen)
}

fn flow(args: &Value, log: &RunLog) -> Verdict {
    let step = expectation(args, log);
    let stop = Some(&step).filter(|step| step.is_failure());
    Evidence { stop, events: &log.events, gaps: &log.unseen, ..Evidence::default() }.judge().0
}

fn expectations() -> [Value; 6] {
    [
        json!({ "no_errors": true }),
        json!({ "request": "POST /api/pay", "status": 200 }),
        json!({ "request": "POST /api/pay", "count": 1 }),
        json!({ "request": "POST /api/pay", "json_at": { "/paid": true } }),
        json!({ "request": "/api/cart", "json_at": { "/total": 3 } }),
        json!({ "request": "is:failed", "count": 0 }),
    ]
}

/// A case on the failing run's `nth` symptom.
fn case_on(nth: usize) -> Case {
    let all = symptoms(&failing_run(), &[]);
    let known: Vec<_> = all.iter().map(|seen| &seen.fingerprint).collect();
    let opened = json!({ "at": 0, "tabs": [], "after": 0, "until": 0 });
    serde_json::from_value(json!({
        "state": "open", "failure": all[nth], "known": known, "unmocked": ["POST /api/pay"], "steps": [{ "click": "button" }],
        "expect": [{ "expect": "Paid" }], "actions": [], "opened": opened, "attempts": [],
    }))
    .unwrap()
}

fn replayed(log: &RunLog) -> Replayed<'_> {
    Replayed { log, stop: None, failing_step: 1, unproven: None }
}

fn comparison(expected: &Value, log: RunLog) -> Verdict {
    let run = |log: RunLog| {
        let requests = log.events.into_iter().filter(|event| event.exchange().is_some());
        Run { sides: requests.map(Side).collect(), unseen: log.unseen }
    };
    let expected: Expected = serde_json::from_value(expected.clone()).unwrap();
    Compared::runs(run(seen_with(&[], healthy_run())), run(log), &[], Some(&expected)).judge().0
}

/// The frames that answer, and a remark on each of the others.
fn readable<T>(frames: Vec<T>, answers: &[bool]) -> (Vec<T>, Vec<Unseen>) {
    let unread = answers[..frames.len()].iter().filter(|answers| !**answers);
    let unread = unread.map(|_| Unseen::new(UnseenKind::Frame, "a frame could not be read")).collect();
    (frames.into_iter().zip(answers).filter(|(_, answers)| **answers).map(|(frame, _)| frame).collect(), unread)
}

fn sweep(frames: [&str; 3], crash: Option<&str>, answers: &[bool], gaps: &[Unseen]) -> Verdict {
    let line = |text: &str| Shown { role: "text".into(), text: text.into(), loading: text == "Loading…" };
    let (after, unread) = readable(frames.map(line).into(), answers);
    let (before, healthy, unseen) = ([line("Shop")], ["Shop", "Cart", "Paid"].map(line), [&unread, gaps].concat());
    let crash = crash.filter(|_| gaps.is_empty());
    let pages = Comparison {
        before: &before,
        healthy: &healthy,
        after: &after,
        crash,
        write_failed: true,
        replies: None,
        unseen: &unseen,
    };
    let (outcome, evidence) = pages.ending();
    let cells = vec![Cell { fault: FaultKind::ServerError, outcome, evidence, reproduce: None }];
    let mut swept = Swept {
        calls: vec![SweptCall { call: String::new(), step: 1, action: String::new(), cells }],
        ..Swept::default()
    };
    swept.judge();
    swept.verdict
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn lost_events_turn_no_failure_into_a_pass(losses in losses()) {
        let log = || seen_with(&losses, failing_run());
        for args in expectations() {
            prop_assert_ne!(expectation(&args, &log()).verdict, Verdict::Passed, "{}", args);
            prop_assert_ne!(flow(&args, &log()), Verdict::Passed, "{}", args);
        }
        for nth in 0..2 {
            prop_assert_ne!(case_on(nth).judge(replayed(&log())).verdict, CaseVerdict::Fixed);
        }
        for expected in [json!({ "same": true }), json!({ "only_changed": ["/total"] })] {
            prop_assert_ne!(comparison(&expected, log()), Verdict::Passed, "{}", expected);
        }
    }

    #[test]
    fn unread_frames_turn_no_failure_into_a_pass(answers: [bool; 3], holder in 0..3_usize, losses in losses()) {
        let frames = |sighting: Sighting| (0..3).map(|nth| if nth == holder { sighting.clone() } else { Sighting::default() }).collect();
        let phrase = |gone| Phrase { text: "Error".into(), within: None, ignore_case: false, gone };
        for (gone, shown) in [(true, true), (true, false), (false, false)] {
            let (sightings, unread) = readable(frames(Sighting { present: true, shown, ..Sighting::default() }), &answers);
            prop_assert!(!phrase(gone).judge(sightings, unread).holds);
        }
        let gaps = seen_with(&losses, failing_run()).unseen;
        for (last, crash) in [("Paid", None), ("Loading…", None), ("Not paid: NaN", None), ("Not paid", Some("TypeError"))] {
            prop_assert_ne!(sweep(["Shop", "Cart", last], crash, &answers, &gaps), Verdict::Passed, "{}", last);
        }
    }
}

#[test]
fn seen_whole_the_failing_run_fails_and_the_healthy_one_passes() {
    let (failing, healthy) = (|| seen_with(&[], failing_run()), || seen_with(&[], healthy_run()));
    for args in expectations() {
        assert_eq!([flow(&args, &failing()), flow(&args, &healthy())], [Verdict::Failed, Verdict::Passed], "{args}");
    }
    for nth in 0..2 {
        let verdicts = [failing(), healthy()].map(|log| case_on(nth).judge(replayed(&log)).verdict);
        assert_eq!(verdicts, [CaseVerdict::StillFailing, CaseVerdict::Fixed]);
    }
    assert_eq!(comparison(&json!({ "same": true }), failing()), Verdict::Failed);
    let again =
        vec![request(1, "GET /api/cart", 200, r#"{"total":3}"#), request(2, "POST /api/pay", 200, r#"{"paid":true}"#)];
    assert_eq!(comparison(&json!({ "same": true }), seen_with(&[], again)), Verdict::Passed);
    let swept = |last| sweep(["Shop", "Cart", last], None, &[true; 3], &[]);
    assert_eq!([swept("Paid"), swept("Not paid")], [Verdict::Failed, Verdict::Passed]);
}

#[test]
fn a_run_held_against_itself_proves_nothing() {
    assert_eq!(comparison(&json!({ "same": true }), seen_with(&[], healthy_run())), Verdict::Inconclusive);
}

#[test]
fn a_case_is_not_fixed_without_a_reproduction_or_by_a_new_mock() {
    let mut log = seen_with(&[], healthy_run());
    let unproven = Some(Unseen::new(UnseenKind::Reproduction, "no replay has shown it"));
    assert_eq!(case_on(1).judge(Replayed { unproven, ..replayed(&log) }).verdict, CaseVerdict::Inconclusive);

    for (index, verdict) in [(0, CaseVerdict::Fixed), (1, CaseVerdict::Inconclusive)] {
        let Entry::Request(call) = &mut log.events[index].entry else { unreachable!() };
        call.rule = Some(RuleId(3));
        assert_eq!(case_on(1).judge(replayed(&log)).verdict, verdict);
    }
}

#[test]
fn a_case_that_stops_is_judged_by_where_it_stopped() {
    let log = seen_with(&[], healthy_run());
    let judged = |case: &Case, step, failing_step| {
        let result = StepResult::of_output("expect", Value::Null, Outcome::failed_if(true));
        let stop = Stop { step, line: None, verdict: Verdict::Failed, result, before: None, screenshot: None };
        case.judge(Replayed { stop: Some(&stop), failing_step, ..replayed(&log) }).verdict
    };
    let mut case = case_on(1);
    assert_eq!([judged(&case, 1, 2), judged(&case, 2, 1)], [CaseVerdict::Inconclusive, CaseVerdict::Changed]);
    case.failure.kind = tapline_findings::SymptomKind::Expectation;
    assert_eq!(judged(&case, 2, 1), CaseVerdict::StillFailing);
}
