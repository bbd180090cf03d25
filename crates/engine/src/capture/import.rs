//! Writing what was captured elsewhere to the timeline.

use std::collections::HashMap;

use tapline_browser::TabHost;
use tapline_formats::Captured;
use tapline_formats::trace::{Happening, TraceEvent};
use tapline_model::{
    Action, ActionId, ActionRecord, Body, Category, Code, ConsoleEntry, Element, Entry, Error, Event, EventOrigin,
    Exchange, Message, Millis, RequestId, Result, Seq, Source, TabId, TargetStep, Touched,
};
use tapline_store::Query;

use super::Capture;
use crate::Recorder;
use crate::recorder::next;

/// The writer drops what it cannot keep up with, so it is waited for after about this many bytes.
const BATCH_BYTES: usize = 32 << 20;
const EVENT_BYTES: usize = 1024;

/// What a trace has become on the timeline.
#[derive(Default)]
pub struct ImportedTrace {
    pub tabs: Vec<TabId>,
    pub actions: Vec<ActionId>,
    pub requests: usize,
    pub console: usize,
}

struct Importer<'a> {
    recorder: &'a Recorder,
    /// The id that each request has in its file, and the one that it has now.
    renamed: HashMap<RequestId, RequestId>,
    queued_bytes: usize,
}

impl Capture {
    /// Gives the requests their new ids, in order. They keep their own times, and raise no notice.
    pub async fn import(&self, all: Vec<Captured>) -> Result<Vec<RequestId>> {
        let mut importer = Importer::new(&self.recorder)?;
        let mut ids = Vec::new();
        for captured in all {
            ids.push(importer.add_request(captured, None).await?);
        }
        Ok(ids)
    }

    /// Each page becomes a tab that is not open. An action's effects last until the next action.
    pub async fn import_trace(&self, events: Vec<TraceEvent>) -> Result<ImportedTrace> {
        let recorder = &*self.recorder;
        let mut importer = Importer::new(recorder)?;
        let mut imported = ImportedTrace::default();
        let mut tabs = HashMap::new();
        let mut last_action: Option<Event> = None;
        for TraceEvent { at, page, happening } in events {
            let own_tab = page.map(|page| *tabs.entry(page).or_insert_with(|| recorder.next_tab()));
            let tab = own_tab.or(last_action.as_ref().and_then(|action| action.tab));
            let entry = match happening {
                Happening::Request(captured) => {
                    importer.add_request(*captured, own_tab).await?;
                    imported.requests += 1;
                    continue;
                }
                Happening::Action { action, error, is_password } => {
                    importer.end_action(last_action.take());
                    let record = importer.record(action, error, is_password);
                    imported.actions.push(record.id);
                    Entry::Action(record.into())
                }
                Happening::Console(entry) => {
                    imported.console += 1;
                    Entry::Console(ConsoleEntry { id: recorder.next_console(), ..entry })
                }
                Happening::Navigation(navigation) => Entry::Navigation(navigation),
                Happening::Dialog(dialog) => Entry::Dialog(dialog),
            };
            let action = matches!(entry, Entry::Action(_)).then(|| imported_event(at, tab, entry.clone()));
            let bytes = if let Entry::Console(entry) = &entry { entry.text.len() } else { 0 };
            let seq = importer.add(imported_event(at, tab, entry), bytes).await?;
            if let Some((action, seq)) = action.zip(seq) {
                last_action = Some(Event { seq, ..action });
            }
        }
        importer.end_action(last_action);
        imported.tabs = tabs.into_values().collect();
        imported.tabs.sort();
        Ok(imported)
    }
}

fn imported_event(at: Millis, tab: Option<TabId>, entry: Entry) -> Event {
    Event { origin: EventOrigin::Import, ..Event::new(0, at, tab, entry) }
}

impl<'a> Importer<'a> {
    fn new(recorder: &'a Recorder) -> Result<Self> {
        if !recorder.captures(Category::Requests) {
            let error = Error::new(Code::Conflict, "capture of requests is off, so nothing would be kept");
            return Err(error.next("see what is captured", "capture", serde_json::json!({})));
        }
        Ok(Self { recorder, renamed: HashMap::new(), queued_bytes: 0 })
    }

    async fn add(&mut self, event: Event, bytes: usize) -> Result<Option<Seq>> {
        let seq = self.recorder.add(event);
        self.queued_bytes += EVENT_BYTES + bytes;
        if self.queued_bytes > BATCH_BYTES {
            self.queued_bytes = 0;
            let timeline = &self.recorder.timeline;
            timeline.read(Query { after: timeline.head(), ..Query::default() }).await?;
        }
        tokio::task::coop::consume_budget().await;
        Ok(seq)
    }

    async fn add_request(&mut self, captured: Captured, tab: Option<TabId>) -> Result<RequestId> {
        let Captured { mut exchange, messages } = captured;
        let id = self.recorder.next_request();
        self.renamed.insert(std::mem::replace(&mut exchange.id, id), id);
        exchange.redirected_from = exchange.redirected_from.and_then(|old| self.renamed.get(&old).copied());
        if tab.is_some() {
            // Findings look at a tab's requests.
            exchange.source = Source::Tab;
        }
        let bytes = bound(&mut exchange);
        self.add(imported_event(exchange.started, tab, self.recorder.entry(exchange)), bytes).await?;
        for ((at, message), number) in messages.into_iter().zip(1..) {
            let bytes = message.data.len();
            self.add(imported_event(at, tab, Entry::Message(Message { request: id, number, ..message })), bytes)
                .await?;
        }
        Ok(id)
    }

    /// A trace shows no changes of the page, so the record is never complete: nothing is concluded from what it lacks.
    fn record(&self, action: Action, error: Option<Error>, is_password: bool) -> ActionRecord {
        let id = ActionId(next(&self.recorder.timeline.counters().actions));
        let mut record = ActionRecord { error, ..ActionRecord::new(id, action) };
        if let Action::Fill { fields } = &record.action {
            for field in fields {
                let name = match field.target.as_ref().and_then(|target| target.steps().last()) {
                    Some(
                        TargetStep::Role { name: Some(name), .. } | TargetStep::Text(name) | TargetStep::Css(name),
                    ) => name.clone(),
                    _ => String::new(),
                };
                let control = Element { role: "textbox".into(), name, reference: None, sensitive: is_password };
                let is_secret = self.recorder.redactor.is_typed_secret(&control, &field.value);
                if is_secret {
                    self.recorder.remember(&field.value);
                }
                let element = is_secret.then_some(Element { sensitive: true, ..control });
                record.touched.push(Touched { element, value: Some(field.value.clone()), ..Touched::default() });
            }
        }
        record
    }

    fn end_action(&self, action: Option<Event>) {
        let Some(mut event) = action else { return };
        if let Entry::Action(record) = &mut event.entry {
            record.until = Some(self.recorder.timeline.head());
        }
        self.recorder.timeline.revise(event);
    }
}

/// Cuts its bodies to what a timeline keeps, and gives their length.
fn bound(exchange: &mut Exchange) -> usize {
    let cut = |body: &mut Body| {
        body.truncated |= body.bytes.len() > Body::LIMIT;
        body.bytes.truncate(Body::LIMIT);
        body.bytes.len()
    };
    exchange.bodies_mut().map(cut).sum()
}
