//! `request-loop`: the page asks the same again as soon as it has the answer, over and over.

use std::collections::{HashMap, HashSet};

use tapline_model::text::inline;
use tapline_model::{Exchange, Millis};
use tapline_sources::is_in_dependency;

use crate::stretch::is_call;
use crate::{Finding, FindingKind, Stretch};

/// While the page is still at it, and once it has stopped.
const LEAST_UNSETTLED: usize = 8;
const LEAST: usize = 25;
/// A poller waits longer than this between an answer and its next request, and a long poll longer for the answer.
const LONGEST_PAUSE: Millis = 80;
const LONGEST_ANSWER: Millis = 1000;
const HELD_BACK: Millis = 100;
const MOST_PLACES: usize = 2;

pub(crate) fn find(stretch: &Stretch) -> Vec<Finding> {
    let mut alike: HashMap<_, Vec<&Exchange>> = HashMap::new();
    for call in stretch.requests().filter(|call| is_call(call)) {
        alike.entry((&call.method, &call.url, &call.request_body.bytes)).or_default().push(call);
    }
    let mut findings: Vec<_> = alike.into_values().filter_map(|calls| judge(stretch, &calls)).collect();
    findings.sort_by_key(|finding| finding.text.clone());
    findings
}

fn judge(stretch: &Stretch, calls: &[&Exchange]) -> Option<Finding> {
    let (first, last) = (calls.first()?, calls.last()?);
    let answered = |call: &Exchange| call.response.as_ref().map(|response| response.at).or(call.ended);
    // Many components that each ask at once make no loop.
    let follows = |pair: &&[&Exchange]| {
        answered(pair[0])
            .is_some_and(|at| at - pair[0].started < LONGEST_ANSWER && pair[1].started - at < LONGEST_PAUSE)
    };
    let mut round_ends = Millis::MIN;
    let mut starts_round = |call: &&&Exchange| {
        let is_new = call.started >= round_ends;
        round_ends = if is_new { answered(call).unwrap_or(Millis::MAX) } else { round_ends };
        is_new
    };
    let rounds = calls.iter().filter(&mut starts_round).count();
    let is_unpaced = calls.windows(2).filter(follows).count() * 4 >= (calls.len() - 1) * 3;
    if rounds < if stretch.settled { LEAST } else { LEAST_UNSETTLED } || !is_unpaced {
        return None;
    }
    // Where each answer is news, the page is draining a queue if it stops, and listening if the server holds its answers back.
    let bodies: HashSet<_> = calls.iter().filter_map(|call| call.response.as_ref()).map(|it| &it.body.bytes).collect();
    let is_held_back =
        calls.iter().filter(|call| answered(call).is_some_and(|at| at - call.started >= HELD_BACK)).count() * 2
            > calls.len();
    if bodies.len() * 2 > calls.len() && (stretch.settled || is_held_back) {
        return None;
    }
    let stacks = calls.iter().rev().filter_map(|call| call.initiator.as_ref()).map(|initiator| &initiator.stack);
    // The latest may be yet to be mapped.
    let stack = stacks.max_by_key(|stack| stack.iter().any(|frame| frame.original.is_some()));
    let own = stack.into_iter().flatten().filter(|frame| !is_in_dependency(frame)).take(MOST_PLACES);
    let mut places: Vec<_> = own.map(|frame| inline(&frame.place(stretch.origin), 160)).collect();
    places.dedup();
    let at = if places.is_empty() { String::new() } else { format!(", at {}", places.join(" < ")) };
    let (method, ms) = (inline(&first.method, 20), last.started - first.started);
    let text = format!(
        "{method} {} was sent {} times in {ms} ms, each as the last was answered{at}",
        stretch.url(first),
        calls.len()
    );
    Some(Finding::about(FindingKind::RequestLoop, [last.id], text))
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    fn every(ms: Millis, lasting: Millis, path: fn(u64) -> String) -> Scene {
        let call = |id: u64| get(id, &path(id), "{}").lasting(id as Millis * ms, id as Millis * ms + lasting);
        let mut scene = (1..=12).fold(Scene::click(), |scene, id| scene.request(call(id)));
        scene.settled = false;
        scene
    }

    #[test]
    fn the_same_call_over_and_over() {
        every(20, 10, |_| "/sales".into())
            .says("request-loop GET /sales was sent 12 times in 220 ms, each as the last was answered");
    }

    #[test]
    fn silent_where_each_answer_is_news_and_the_calls_end_or_are_held_back() {
        let news = |ms: Millis, lasting: Millis| {
            let call =
                |id: u64| get(id, "/next", &id.to_string()).lasting(id as Millis * ms, id as Millis * ms + lasting);
            (1..=30).fold(Scene::click(), |scene, id| scene.request(call(id)))
        };
        news(20, 10).is_silent();
        let mut listening = news(160, 150);
        listening.settled = false;
        listening.is_silent();
    }

    #[test]
    fn silent_for_a_poll_a_long_poll_pages_and_a_burst() {
        every(250, 10, |_| "/job".into()).is_silent();
        every(2000, 1995, |_| "/next".into()).is_silent();
        every(20, 10, |page| format!("/items?page={page}")).is_silent();
        every(0, 10, |_| "/me".into()).is_silent();
    }
}
