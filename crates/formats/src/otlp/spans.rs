//! Which trace each event goes in, and under what.
//!
//! A request that carried a `traceparent` stays in that trace, since the backend's spans are there. tapline starts a
//! trace for each request, so an action with several is the root of each: it is repeated, and its copies are linked.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use tapline_model::{Entry, Event, EventCause, Exchange, Level, RequestId, Seq, TabId, Trace};

use super::describe;
use super::wire::{Link, Span, nanos};

/// What the SDKs keep of a span's links and events.
const MOST_PARTS: usize = 128;

#[derive(Default)]
pub struct Spans {
    pub all: Vec<Span>,
    /// Actions that are running, and requests with no response yet. They are left out.
    pub unfinished: usize,
    /// Requests that are in the trace which they carried.
    pub joined: usize,
}

/// An action with its effects, or else one event that belongs to none.
#[derive(Default)]
struct Scene<'a> {
    action: Option<&'a Event>,
    effects: Vec<&'a Event>,
}

impl Spans {
    /// Whether an event can be a span, or part of one.
    pub fn takes(event: &Event) -> bool {
        match &event.entry {
            Entry::Action(_) => true,
            Entry::Request(exchange) => describe::web_url(&exchange.url).is_some(),
            Entry::Console(entry) if entry.about_request => false,
            Entry::Console(entry) => entry.level == Level::Error || (entry.process.is_some() && event.cause.is_some()),
            Entry::Statement(_) | Entry::Probe(_) => true,
            _ => false,
        }
    }

    /// `events` are in order. An id that was on no wire comes from its event and `salt`, so a second export repeats it.
    pub fn of(events: &[Event], salt: &str) -> Self {
        let mut spans = Self::default();
        for scene in spans.scenes(events) {
            spans.add(&scene, salt);
        }
        spans
    }

    /// In hexadecimal, in the order of their first spans.
    pub fn traces(&self) -> Vec<String> {
        let mut seen = HashSet::new();
        let ids = self.all.iter().map(|span| &span.trace_id).filter(|id| seen.insert(*id));
        ids.map(|id| id.iter().map(|byte| format!("{byte:02x}")).collect()).collect()
    }

    fn scenes<'a>(&mut self, events: &'a [Event]) -> Vec<Scene<'a>> {
        let mut scenes = Vec::<Scene>::new();
        let mut acting = HashMap::<Option<TabId>, (Seq, usize)>::new();
        let mut scene_of = HashMap::<RequestId, usize>::new();
        for event in events.iter().filter(|event| Self::takes(event)) {
            match (event.action().map(|record| record.until), event.exchange()) {
                (Some(None), _) => self.unfinished += 1,
                (_, Some(exchange)) if exchange.is_waiting() => self.unfinished += 1,
                (Some(Some(until)), _) => {
                    acting.insert(event.tab, (until, scenes.len()));
                    scenes.push(Scene { action: Some(event), effects: Vec::new() });
                }
                (None, exchange) => {
                    let by_request = event.parent().and_then(|parent| scene_of.get(&parent).copied());
                    let by_action = acting.get(&event.tab).filter(|(until, _)| event.seq <= *until).map(|it| it.1);
                    let index = by_request.or(by_action).unwrap_or_else(|| {
                        scenes.push(Scene::default());
                        scenes.len() - 1
                    });
                    scenes[index].effects.push(event);
                    scene_of.extend(exchange.map(|exchange| (exchange.id, index)));
                }
            }
        }
        scenes
    }

    fn add(&mut self, Scene { action, effects }: &Scene, salt: &str) {
        let started = effects.iter().filter_map(|event| event.exchange()).filter(|exchange| exchange.trace_added);
        let started: Vec<_> = started.filter_map(|exchange| Trace::of(&exchange.request_headers)).collect();
        let mut root = action.and_then(|event| {
            let own = made_up(event, salt);
            let own = started.first().map_or(own, |first| repeated(own, first.id));
            Some((own, describe::action(event, event.action()?)))
        });
        // Each request's trace, and the index of its span.
        let (first, mut placed) = (self.all.len(), HashMap::<RequestId, (Trace, usize)>::new());
        for event in effects {
            let caller = event.parent().and_then(|id| placed.get(&id).copied());
            match &event.entry {
                Entry::Request(exchange) => {
                    let own = self.add_request(event, exchange, caller.map(|(trace, _)| trace), root.as_mut(), salt);
                    placed.extend(own.map(|own| (exchange.id, (own, self.all.len() - 1))));
                }
                Entry::Statement(statement) => {
                    let above = caller.map(|(trace, _)| trace).or(root.as_ref().map(|(own, _)| *own));
                    let (mut span, fresh) = (describe::statement(event, statement), made_up(event, salt));
                    span.place(
                        Trace { id: above.map_or(fresh.id, |above| above.id), ..fresh },
                        above.map(|it| it.span),
                    );
                    self.all.push(span);
                }
                _ => match caller.map(|(_, index)| &mut self.all[index]).or(root.as_mut().map(|(_, span)| span)) {
                    Some(span) if span.events.len() < MOST_PARTS => span.note(event),
                    Some(_) => {}
                    None => {
                        let mut span = describe::alone(event);
                        span.place(made_up(event, salt), None);
                        self.all.push(span);
                    }
                },
            }
        }
        let Some((own, mut span)) = root else { return };
        // An error is told once.
        let mut copy = Span { events: Vec::new(), links: vec![own.into()], ..span.clone() };
        for other in started.iter().skip(1).map(|trace| repeated(own, trace.id)) {
            copy.place(other, None);
            self.all.push(copy.clone());
            span.links.push(other.into());
        }
        span.links.truncate(MOST_PARTS);
        span.place(own, None);
        self.all.insert(first, span);
    }

    fn add_request(
        &mut self,
        event: &Event,
        exchange: &Exchange,
        caller: Option<Trace>,
        root: Option<&mut (Trace, Span)>,
        salt: &str,
    ) -> Option<Trace> {
        let answered = exchange.response.as_ref().map(|response| response.at);
        let end = exchange.ended.or(answered)?;
        let mut span = describe::request(event, exchange, &describe::web_url(&exchange.url)?, end);
        let (fresh, above) = (made_up(event, salt), caller.or(root.as_ref().map(|(own, _)| *own)));
        let carried = Trace::of(&exchange.request_headers);
        let (own, parent) = match carried {
            // Nobody else will report the span that tapline named on the wire.
            Some(carried) if exchange.trace_added => (carried, above.map(|above| repeated(above, carried.id).span)),
            Some(carried) => (Trace { id: carried.id, ..fresh }, Some(carried.span)),
            None => (Trace { id: above.map_or(fresh.id, |above| above.id), ..fresh }, above.map(|above| above.span)),
        };
        span.place(own, parent);
        let elsewhere = above.filter(|above| !exchange.trace_added && above.id != own.id);
        span.links.extend(elsewhere.map(Link::from));
        span.set("tapline.caused_by", event.cause.and_then(EventCause::traced_request));
        span.set("tapline.during", event.cause.and_then(EventCause::coinciding_request));
        if let Some((_, root)) = root {
            // A stream may last for hours, so only its opening counts.
            root.end = root.end.max(nanos(answered.filter(|_| exchange.stream.is_some()).unwrap_or(end)));
            root.links.extend(elsewhere.map(|_| Link::from(own)));
        }
        self.joined += usize::from(carried.is_some());
        self.all.push(span);
        Some(own)
    }
}

/// An action's span in another trace. Some backends keep only one span of an id, whatever its trace. The id comes out
/// the same from any of the copies, so a filter that leaves one out does not change the rest.
fn repeated(own: Trace, id: u128) -> Trace {
    Trace { id, span: own.span ^ (own.id ^ id) as u64 }
}

fn made_up(event: &Event, salt: &str) -> Trace {
    let [high, low, span] = [0_u8, 1, 2].map(|part| {
        let mut hasher = DefaultHasher::new();
        (part, salt, event.seq, event.at).hash(&mut hasher);
        hasher.finish().max(1)
    });
    Trace { id: u128::from(high) << 64 | u128::from(low), span }
}
