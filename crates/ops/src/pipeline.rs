//! The one way to call an operation: parse, check policy, run within a deadline, record, mask, render, limit.

mod steps;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_engine::{Client, Engine, Front, Progress};
use tapline_model::text::count;
use tapline_model::{Code, Context as _, Error, Redactor, Result, mask_emails};
use tokio::sync::watch;

use crate::context::{Context, Picture};
use crate::control::Logging;
use crate::registry::{Definition, Produced};
use crate::rows::Happened;
use crate::spelling::spelled;
use crate::text::{MOST_BYTES, MOST_LINES, Text, ends};
use crate::{Needs, definition, jobs};

/// How many events from between calls a reply tells.
const NOTICES: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub tool: String,
    pub args: Value,
    /// The client wants the output itself, which no limit cuts, in place of its text.
    pub json: bool,
    /// The front end asks for itself, as when it watches a resource: this is not logged, and takes no notices.
    #[serde(default)]
    pub quiet: bool,
    /// With `json`: the client wants the output's text too, so that it shows the same verdict as the others.
    #[serde(skip)]
    pub with_words: bool,
    /// Why the front end answers by itself, when the daemon should have.
    #[serde(skip)]
    pub unreachable: Option<Error>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub outcome: Outcome,
    /// The rendered output or error, or its JSON.
    pub text: String,
    /// What happened between calls that the client should know of.
    pub notices: Option<String>,
    pub pictures: Vec<Picture>,
    /// For `with_words`.
    #[serde(skip)]
    pub words: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    /// Its output tells of a failure, or of a verdict that is no pass.
    Failed,
    /// It ended in an error, and has no output.
    Error,
    /// The call itself was wrong.
    Misused,
}

impl Request {
    pub fn new(tool: impl Into<String>, args: Value, json: bool) -> Self {
        Self { tool: tool.into(), args, json, quiet: false, with_words: false, unreachable: None }
    }
}

impl Reply {
    pub fn of_error(front: &Front, error: Error, json: bool) -> Self {
        let misused = matches!(error.code, Code::InvalidArgument | Code::UnknownOperation | Code::InvalidSettings);
        let (error, mut out) = (spelled(front, error), Text::new(front));
        match json {
            true => out.line(json!({ "error": { "code": error.code, "message": error.message, "hint": error.hint } })),
            false => out.error(&error),
        }
        Self::of(if misused { Outcome::Misused } else { Outcome::Error }, out.finish())
    }

    fn of(outcome: Outcome, text: String) -> Self {
        Self { outcome, text, notices: None, pictures: Vec::new(), words: None }
    }

    /// The text with its notices.
    pub fn whole_text(&self) -> String {
        self.notices.iter().fold(self.text.clone(), |text, notices| format!("{text}\n{notices}"))
    }
}

/// Dropping the future cancels the call.
pub async fn call(
    engine: Arc<Engine>,
    client: Arc<Client>,
    request: Request,
    progress: watch::Sender<Progress>,
) -> Reply {
    let (front, json) = (client.front.clone(), request.json);
    let answer = AssertUnwindSafe(answer(engine, client, request, progress)).catch_unwind().await;
    answer.unwrap_or_else(|_| Reply::of_error(&front, panicked(), json))
}

fn panicked() -> Error {
    Error::new(Code::Internal, "tapline panicked").hint("the daemon's log has the details")
}

async fn answer(
    engine: Arc<Engine>,
    client: Arc<Client>,
    request: Request,
    progress: watch::Sender<Progress>,
) -> Reply {
    let Request { tool, args, json, quiet, with_words, unreachable } = request;
    let namespace = match (unreachable, definition(&tool).map(|found| found.spec.needs)) {
        (Some(error), _) | (_, Err(error)) => Err(error),
        (_, Ok(Needs::Nothing)) => Err(Error::new(Code::Internal, format!("{tool} works on no namespace"))),
        _ => engine.namespace(&client).await,
    };
    let cx = Context::new(engine, client, namespace, progress);
    let mut logging = (!quiet).then(|| Logging::begin(&cx, &tool, &args)).flatten();
    let done = execute(&cx, &tool, args, &mut logging).await;
    let code = done.as_ref().map_or_else(|error| Some(error.code), |(_, produced)| produced.outcome.code);
    let mut reply = done
        .and_then(|(definition, produced)| render(&cx, definition, produced, json, with_words))
        .unwrap_or_else(|error| {
            let masked = masked(&cx, &cx.spelled(error));
            Reply::of_error(&cx.client.front, masked.unwrap_or_else(|error| error), json)
        });
    if !quiet {
        reply.notices = notices(&cx, &tool)
            .await
            .unwrap_or_else(|error| Some(format!("! what happened since the last call is unknown: {error}")));
    }
    let extras = std::mem::take(&mut *cx.extras.lock());
    reply.pictures = extras.pictures;
    if !json && !extras.long {
        limit(&cx, &mut reply);
    }
    if let Some(logging) = logging {
        logging.end(reply.outcome != Outcome::Done, code, reply.text.len());
    }
    reply
}

/// A call that goes on as a job takes its `logging` along.
async fn execute(
    cx: &Context,
    tool: &str,
    args: Value,
    logging: &mut Option<Logging>,
) -> Result<(&'static Definition, Produced)> {
    let (prepared, started) = (cx.prepare(tool, args)?, Instant::now());
    let definition = prepared.definition;
    if definition.spec.needs >= Needs::Namespace {
        cx.namespace()?.begin_call(&cx.client).await;
    }
    crate::extension::attend(cx, definition.spec.needs).await;
    let mut work = guarded(cx, prepared.run(cx));
    let Some(reply_within) = cx.reply_within() else { return Ok((definition, work.await?)) };
    tokio::select! {
        biased;
        produced = &mut work => Ok((definition, produced?)),
        _ = tokio::time::timeout(reply_within, cx.become_job.notified()) => {
            jobs::promote(cx, definition, started, logged(work, logging.take()))
        }
    }
}

fn logged(work: jobs::Work, logging: Option<Logging>) -> jobs::Work {
    Box::pin(async move {
        let done = work.await;
        match (logging, &done) {
            (Some(logging), Ok(Produced { outcome, .. })) => logging.end(outcome.is_failure(), outcome.code, 0),
            (Some(logging), Err(error)) => logging.end(true, Some(error.code), 0),
            (None, _) => {}
        }
        done
    })
}

/// Turns a panic into an error, and saves what the work has counted.
pub(crate) fn guarded(cx: &Context, work: jobs::Work) -> jobs::Work {
    let namespace = cx.namespace().ok().cloned();
    Box::pin(async move {
        let outcome = AssertUnwindSafe(work).catch_unwind().await;
        if let Some(namespace) = namespace {
            namespace.save().await;
        }
        outcome.unwrap_or_else(|_| Err(panicked()))
    })
}

fn render(
    cx: &Context,
    definition: &Definition,
    Produced { mut output, outcome }: Produced,
    json: bool,
    with_words: bool,
) -> Result<Reply> {
    let set_aside = std::mem::take(&mut cx.extras.lock().unmasked);
    let (own, others): (Vec<_>, Vec<_>) = set_aside.iter().partition(|unmasked| unmasked.is_for(&cx.client));
    others.iter().for_each(|unmasked| unmasked.put_back(&mut output, &cx.client));
    mask(cx, &mut output);
    own.iter().for_each(|unmasked| unmasked.put_back(&mut output, &cx.client));
    let in_words = || {
        let mut out = Text::new(&cx.client.front);
        definition.render(&output, &mut out).map(|()| out.finish())
    };
    let outcome = if outcome.is_failure() { Outcome::Failed } else { Outcome::Done };
    let reply = Reply::of(outcome, if json { tapline_rules::json::write(&output) } else { in_words()? });
    Ok(Reply { words: with_words.then(in_words).transpose()?, ..reply })
}

fn mask(cx: &Context, value: &mut Value) {
    // Without a namespace nothing has been captured, and there is no earlier mask to agree with.
    let keyless = Redactor::new([0; 32]);
    let redactor = cx.namespace().map_or(&keyless, |namespace| namespace.redactor());
    redactor.json(value);
    if cx.client.settings.mask_emails {
        mask_emails(redactor, value);
    }
}

pub(crate) fn masked<T: Serialize + serde::de::DeserializeOwned>(cx: &Context, value: &T) -> Result<T> {
    let mut value = cx.output_json(value)?;
    mask(cx, &mut value);
    serde_json::from_value(value).or_code(Code::Internal, "masking")
}

async fn notices(cx: &Context, tool: &str) -> Result<Option<String>> {
    // The dashboard shows everything anyway, and must not take the news from the CLI, whose state it shares.
    let (Ok(namespace), false) = (cx.namespace(), matches!(cx.client.front, Front::Dashboard)) else { return Ok(None) };
    let mut places = namespace.tabs.take_notices(&cx.client);
    places.retain(|seq| !cx.extras.lock().shown.contains(seq));
    places.sort_unstable();
    let earlier = places.drain(..places.len().saturating_sub(NOTICES)).count();
    let mut events = namespace.timeline.events_at(&places).await?;
    if !events.is_empty() {
        crate::rows::drop_told_of_build(cx, &mut events).await?;
    }
    let mut out = Text::new(&cx.client.front);
    for problem in cx.engine.losses(true).into_iter().chain(namespace.rules.file_problem(true)) {
        out.error(&masked(cx, &cx.spelled(problem))?);
    }
    // Nearly every reply would be another in the project: with its backend's events, its places and its rules.
    if let Some(lack) = cx.client.lack_of_project().filter(|_| tool != "help" && tool != "status")
        && !cx.client.knows_of_no_project.swap(true, std::sync::atomic::Ordering::Relaxed)
    {
        out.error(&lack);
    }
    crate::person::render_news(cx, &mut out)?;
    if !events.is_empty() {
        out.line("meanwhile:");
        masked(cx, &Happened { more: earlier, ..Happened::between_calls(cx, &events)? })?.render(&mut out, None);
    }
    Ok(Some(out.finish()).filter(|text| !text.is_empty()))
}

/// The whole text goes to an artifact, and the reply says how to read on.
fn limit(cx: &Context, reply: &mut Reply) {
    let notices = reply.notices.as_deref().unwrap_or_default();
    let (bytes, lines) = (MOST_BYTES.saturating_sub(notices.len()), MOST_LINES.saturating_sub(notices.lines().count()));
    let Some((head, tail)) = ends(&reply.text, bytes.max(MOST_BYTES / 2), lines.max(MOST_LINES / 2)) else { return };
    let mut out = Text::new(&cx.client.front);
    out.line(head);
    let left_out = count(reply.text[head.len()..reply.text.len() - tail.len()].chars().count(), "character");
    match cx.namespace().and_then(|namespace| namespace.artifacts.save("reply", "txt", reply.text.as_bytes())) {
        Ok(saved) => {
            let rest = out.call("artifact_read", json!({ "name": saved.name, "offset": head.chars().count() }));
            say!(out, "… {left_out} left out: {rest}");
        }
        Err(error) => say!(out, "… {left_out} left out, and not kept: {error}"),
    }
    out.line(tail);
    reply.text = out.finish();
}
