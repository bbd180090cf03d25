//! The answers that a recorded flow's pages got, as its rules.

use tapline_engine::{Namespace, Query, Span};
use tapline_formats::{Note, Origin, replay};
use tapline_model::{Category, Event, Exchange, Kind, Result, Source, TabId, Unseen, split_origin};

use super::actions_in;
use crate::flow::Flow;

#[derive(Default)]
pub struct Traffic {
    /// Requests that cannot be played back.
    pub left_out: Vec<Note>,
    /// The secrets that the answers have stand-ins for.
    pub replaced: Vec<Note>,
    /// Why there may have been more requests.
    pub unseen: Vec<Unseen>,
}

/// Takes the tabs' requests from the first action until the one after the last.
pub async fn record_traffic(
    namespace: &Namespace,
    tabs: &[TabId],
    actions: &[Event],
    flow: &mut Flow,
) -> Result<Traffic> {
    let later =
        actions_in(namespace, tabs, Query { after: actions[actions.len() - 1].seq, ..Query::default() }).await?;
    let span = Span { after: actions[0].seq, until: later.first().map(|next| next.seq), tabs: Some(tabs.to_vec()) };
    let query = Query { bodies: true, ..span.query(Kind::Request, |event| event.exchange().is_some_and(is_the_apps)) };
    let requests = namespace.timeline.read_unmasked(query).await?.events;
    let all = namespace.timeline.with_messages(requests).await?;
    let (calls, pages): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|it| it.exchange.resource.is_api() || it.exchange.method != "GET");

    let host_of = |url: &str| Some(split_origin(url).0.split_once("://")?.1.to_owned());
    let home = flow.base_url.as_deref().and_then(host_of);
    let unseen = namespace.timeline.unseen(&span, &[Category::Requests]).await?;
    let mut traffic = Traffic { unseen, ..Traffic::default() };
    for (captured, rules) in [(calls, &mut flow.traffic), (pages, &mut flow.pages)] {
        let imported = replay::rules(&captured, &replay::Options::default(), namespace.redactor());
        traffic.left_out.extend(imported.left_out);
        traffic.replaced.extend(imported.replaced);
        for mut rule in imported.rules {
            // The app's own paths follow the base URL.
            if rule.when.url.as_ref().and_then(|url| host_of(url.as_str())) == home {
                Origin::Drop.apply(&mut rule)?;
            }
            rules.push(rule);
        }
    }
    Ok(traffic)
}

fn is_the_apps(call: &Exchange) -> bool {
    call.source == Source::Tab && call.rule.is_none() && call.method != "OPTIONS" && !call.url.ends_with("/favicon.ico")
}
