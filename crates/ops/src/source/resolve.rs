//! A stack as places in local files, with the lines around one of them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Identity, Namespace, Query};
use tapline_model::text::{count, inline};
use tapline_model::{Code, Entry, Error, Event, EventId, Frame, Kind, Resource, Result, Seq, is_default, name_of};
use tapline_sources::lines::cut;
use tapline_sources::{FrameKind, LocalFrame, Locator, Roots, read_file, stack};

use super::lines::SourceLines;
use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::transfer::off_thread;
use crate::{Group, Spec};

const REACH: usize = 4;
pub(super) const GRANT: &str = "the user can allow them with --allow-source-context";

/// Find a stack's frames in local files, the app's own first, and show the lines around one.
///
/// It follows source maps and the `runtime_source_root` setting, within the file roots. Over MCP, lines need
/// `--allow-source-context`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct SourceResolve {
    /// A console entry such as `c3`, or a request or a statement, such as `r12` or `s7`, for the code that made it.
    id: Option<String>,
    /// Or frames, each as URL:LINE:COLUMN or as lines of a printed stack.
    #[serde(default)]
    frames: Vec<String>,
    /// The frame whose lines to show, by its number (the first that is listed).
    frame: Option<usize>,
    /// How many lines to show on each side (4).
    lines: Option<usize>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ResolvedStack {
    /// By rank, and within one innermost first.
    frames: Vec<LocalFrame>,
    /// The number of the frame that `lines` is about.
    frame: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<SourceLines>,
    /// Why there are no lines, or why they may mislead.
    #[serde(skip_serializing_if = "is_default")]
    note: Option<String>,
}

impl Operation for SourceResolve {
    const SPEC: Spec = Spec::reads("source_resolve", Group::Source)
        .needed_for("minified source map original")
        .example(r#"{"id":"c3"}"#);
    type Output = ResolvedStack;

    fn check(&self, cx: &Context) -> Result<()> {
        if self.id.is_some() != self.frames.is_empty() {
            return Err(Error::invalid("give one of id and frames"));
        }
        if (self.frame.is_some() || self.lines.is_some()) && !may_see_lines(&cx.client) {
            return Err(Error::new(Code::Denied, "lines of local files are not shown to agents").hint(GRANT));
        }
        check_range("lines", self.lines, 0, 50)
    }

    async fn run(self, cx: &Context) -> Result<ResolvedStack> {
        let (namespace, files) = (cx.namespace()?, cx.client.files());
        let roots = Roots::new(&cx.client.settings.runtime_source_root, &files.resolved(&cx.client.project))?;
        let (stack, until) = match &self.id {
            Some(id) => stack_of(namespace, id.parse()?).await?,
            None => (stack::parse(&self.frames)?, namespace.timeline.head()),
        };
        check_range("frame", self.frame, 1, stack.len())?;
        let readable = Box::new(move |path: &Path| files.readable(path));
        let mut locator = Locator::new(readable, roots, served(namespace, &stack, until).await?);
        off_thread(cx, move |client, namespace| {
            let mut frames: Vec<_> =
                stack.iter().zip(1..).map(|(frame, number)| locator.locate(number, frame)).collect();
            frames.sort_by_key(|frame| frame.kind);
            let chosen = frames.iter().find(|frame| Some(frame.number) == self.frame).unwrap_or(&frames[0]);
            let (lines, note) = self.lines(chosen, client, namespace);
            Ok(ResolvedStack { frame: chosen.number, frames, lines, note })
        })
        .await
    }
}

impl SourceResolve {
    fn lines(
        &self,
        local: &LocalFrame,
        client: &Identity,
        namespace: &Namespace,
    ) -> (Option<SourceLines>, Option<String>) {
        let Some(path) = &local.path else {
            let hint =
                "no local file is known for it; the user can map URLs to folders with --runtime-source-root URL=FOLDER";
            return (None, (local.kind == FrameKind::Unresolved || self.frame.is_some()).then(|| hint.into()));
        };
        if !may_see_lines(client) {
            return (None, Some(format!("its lines are not shown; {GRANT}")));
        }
        let text = match read_file(path) {
            Ok(text) => text,
            Err(why) => return (None, Some(why)),
        };
        let (place, redactor) = ((local.line, local.column), namespace.redactor());
        let Some(lines) = SourceLines::around(&text, place, self.lines.unwrap_or(REACH), redactor) else {
            return (
                None,
                Some(format!("the file has only {}, so it is not what ran", count(text.lines().count(), "line"))),
            );
        };
        let now = text.lines().nth(local.line as usize - 1).unwrap_or_default();
        let was = local.code.as_deref().map(|code| code.trim_start_matches('\u{feff}').trim());
        let was = was.filter(|code| !now.contains(code.trim_matches('…'))).map(|code| cut(&redactor.text(code), 0));
        (Some(lines), was.map(|code| format!("the file has changed; the line that ran was: {code}")))
    }
}

pub(crate) fn may_see_lines(client: &Identity) -> bool {
    client.is_user() || client.settings.allow_source_context
}

/// Unmasked, since a masked URL would name no script. With its place on the timeline.
async fn stack_of(namespace: &Namespace, id: EventId) -> Result<(Vec<Frame>, Seq)> {
    // It says why, if there is none.
    let seq = namespace.timeline.find(id, false).await?.seq;
    let stack = match namespace.timeline.read_unmasked(Query::id(id)).await?.events.pop().map(|event| event.entry) {
        Some(Entry::Console(entry)) => entry.stack,
        Some(Entry::Request(exchange)) => exchange.initiator.map(|initiator| initiator.stack).unwrap_or_default(),
        Some(Entry::Statement(statement)) => statement.stack,
        _ => Vec::new(),
    };
    if stack.is_empty() { Err(Error::new(Code::NotFound, format!("{id} has no stack"))) } else { Ok((stack, seq)) }
}

/// The latest text of each of the stack's scripts that was captured whole.
async fn served(namespace: &Namespace, stack: &[Frame], until: Seq) -> Result<HashMap<String, String>> {
    let urls: HashSet<_> = stack.iter().map(|frame| frame.url.clone()).collect();
    let keep = move |event: &Event| {
        event
            .exchange()
            .is_some_and(|it| matches!(it.resource, Resource::Script | Resource::Document) && urls.contains(&it.url))
    };
    let query = Query { until: Some(until), kind: Some(Kind::Request), keep: Some(Box::new(keep)), ..Query::default() };
    let found = namespace.timeline.read_unmasked(Query { limit: Some(500), latest: true, ..query }).await?.events;
    let latest: HashMap<_, _> = found.iter().filter_map(Event::exchange).map(|it| (it.url.clone(), it.id)).collect();
    let mut texts = HashMap::new();
    for (url, id) in latest {
        let found =
            namespace.timeline.read_unmasked(Query { bodies: true, ..Query::id(EventId::Request(id)) }).await?.events;
        let body = found.first().and_then(|event| event.exchange()?.response_body());
        let text = body.filter(|body| !body.truncated && !body.bytes.is_empty()).and_then(|body| body.text());
        texts.extend(text.map(|text| (url, text.trim_start_matches('\u{feff}').to_owned())));
    }
    Ok(texts)
}

impl Output for ResolvedStack {
    fn render(&self, out: &mut Text) {
        let mut told = HashSet::new();
        for frame in &self.frames {
            let function = Some(&frame.function).filter(|name| !name.is_empty());
            let function = function.map(|name| format!(" in {}", inline(name, 80))).unwrap_or_default();
            let place = format!("{}:{}:{}", inline(&frame.file, 300), frame.line, frame.column);
            say!(out, "#{} {} {place}{function}", frame.number, name_of(&frame.kind));
            let note = frame.note.as_ref().filter(|note| frame.kind != FrameKind::Dependency && told.insert(*note));
            note.iter().for_each(|note| say!(out, "  {}", inline(note, 400)));
            if frame.number == self.frame {
                self.lines.iter().for_each(|lines| lines.render(out));
                self.note.iter().for_each(|note| say!(out, "  {}", inline(note, 400)));
            }
        }
    }
}
