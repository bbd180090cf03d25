//! Whether the statements that were seen meet an expectation.

use std::collections::HashMap;

use tapline_engine::SqlSight;
use tapline_model::text::{count, inline};
use tapline_model::{Address, Event, Resource, Source, Statement, Unseen, UnseenKind};

use super::Judged;

#[derive(Clone, Default)]
pub struct Queries {
    /// Masked.
    pub matching: Vec<Event>,
    /// Statements that were only counted, and may or may not match.
    pub uncertain: usize,
    /// Calls that have no response, and may run more.
    pub undecided: Vec<Event>,
    pub unseen: Vec<Unseen>,
}

/// Why the servers that answered the tab's requests, and the calls made for those, may have run statements unseen.
pub(super) fn unseen_servers(requests: &[Event], sight: impl Fn(Option<u16>) -> SqlSight) -> Option<Unseen> {
    let (mut best, mut has_calls) = (SqlSight::None, false);
    for call in requests.iter().filter(|event| event.tab.is_some() || event.cause.is_some()).filter_map(Event::exchange)
    {
        let is_call = call.resource.is_api() || call.resource == Resource::Document;
        if !is_call
            || call.rule.is_some()
            || call.response.as_ref().is_none_or(|it| it.served_from.is_some() && it.remote_address.is_none())
        {
            continue;
        }
        has_calls = true;
        if !call.server_ip().is_some_and(|ip| ip.is_loopback()) {
            continue;
        }
        match sight(Some(Address::of(&call.url).port().parse().unwrap_or_default())) {
            SqlSight::None if call.source == Source::Tab || call.passed_on => {
                let text = format!("the server of {} is not under exec with a preload or OpenTelemetry", call.id);
                return Some(Unseen::new(UnseenKind::Backend, text));
            }
            found => best = best.max(found),
        }
    }
    let best = if has_calls { best } else { sight(None) };
    let text = "no server that took part has told of any statement, so its driver may be one that is not seen";
    (best < SqlSight::Proven).then(|| Unseen::new(UnseenKind::Backend, text))
}

impl Queries {
    /// With no `most`, one must match.
    pub fn judge(mut self, most: Option<usize>) -> Judged {
        let statements = || self.matching.iter().filter_map(Event::statement);
        let total: usize = statements().map(Statement::count).sum();
        let Some(most) = most else {
            return match self.matching.pop() {
                Some(found) => Judged::passed(Vec::new(), vec![found]),
                None if self.unseen.is_empty() && self.uncertain == 0 => Judged::failed("none matched", Vec::new()),
                None => Judged::unless(self.with_uncertain(), Vec::new()),
            };
        };
        if total > most {
            let mut shapes: HashMap<String, usize> = HashMap::new();
            statements().for_each(|statement| *shapes.entry(statement.shape()).or_default() += 1);
            let (shape, times) = shapes.into_iter().max_by(|a, b| (a.1, &a.0).cmp(&(b.1, &b.0))).unwrap_or_default();
            return Judged::failed(format!("{total} ran, {times} of them like {}", inline(&shape, 200)), Vec::new());
        }
        self.unseen.extend(super::judge::may_yet_fail(&self.undecided));
        self.uncertain *= usize::from(total + self.uncertain > most);
        match self.with_uncertain() {
            unseen if unseen.is_empty() => Judged::passed(vec![count(total, "query")], Vec::new()),
            unseen => Judged::unless(unseen, Vec::new()),
        }
    }

    fn with_uncertain(mut self) -> Vec<Unseen> {
        if self.uncertain > 0 {
            let text = format!("{} were only counted", count(self.uncertain, "statement"));
            self.unseen.push(Unseen::new(UnseenKind::Gap, text));
        }
        self.unseen
    }
}
