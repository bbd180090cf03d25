//! The timeline to an OpenTelemetry collector.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_engine::otlp::{Collector, events_to_export, mask_for_export};
use tapline_formats::otlp::Spans;
use tapline_model::text::{count, head, quote};
use tapline_model::{Code, Error, Filter, Result, is_default, mask_emails};
use tapline_proof::step::Outcome;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::transfer::off_thread;
use crate::{Effect, Group, Spec};

/// As many as an SDK sends at once.
const BATCH: usize = 512;
const LONGEST_TEXT: usize = 2000;
const TRACES_SHOWN: usize = 5;

/// Send actions, requests and console errors to an OpenTelemetry collector as spans. Secrets are masked.
///
/// The user names the collector, with `otlp_endpoint` or `OTEL_EXPORTER_OTLP_ENDPOINT`. A request stays in the trace
/// that it carried, where the backend's own spans join it.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct OtlpExport {
    /// Only these events and what they are under, e.g. since:a4 -is:asset.
    #[serde(default)]
    filter: Filter,
    /// Count what would be sent, and send nothing.
    #[serde(default)]
    preview: bool,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct SpansSent {
    url: String,
    spans: usize,
    traces: usize,
    /// The ids of the last five traces, to look them up by.
    latest: Vec<String>,
    /// Requests that are in the trace which they carried.
    joined: usize,
    /// Running actions and waiting requests, which were left out.
    unfinished: usize,
    /// Spans that the collector dropped.
    rejected: u64,
    /// What the collector had to say.
    #[serde(skip_serializing_if = "is_default")]
    warning: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    preview: bool,
}

impl Operation for OtlpExport {
    const SPEC: Spec = Spec::acts("otlp_export", Group::Timeline).in_flows().example(r#"{"filter":"since:a4"}"#);
    type Output = SpansSent;

    fn effect(&self) -> Effect {
        if self.preview { Effect::Reads } else { Effect::Acts }
    }

    async fn run(self, cx: &Context) -> Result<SpansSent> {
        let (collector, spans) = (Collector::of(&cx.client)?, self.spans(cx).await?);
        let (traces, total) = (spans.traces(), spans.all.len());
        let mut sent = SpansSent {
            url: collector.shown.clone(),
            spans: total,
            traces: traces.len(),
            latest: traces[traces.len().saturating_sub(TRACES_SHOWN)..].to_vec(),
            joined: spans.joined,
            unfinished: spans.unfinished,
            preview: self.preview,
            ..SpansSent::default()
        };
        for (done, batch) in (0..).step_by(BATCH).zip(spans.all.chunks(BATCH)).filter(|_| !self.preview) {
            if total > BATCH {
                cx.report(done as u64, total as u64, "sending spans".into());
            }
            let so_far = |error: Error| {
                if done > 0 { error.within(format_args!("after {done} of {total} spans")) } else { error }
            };
            let refused = collector.send(batch).await.map_err(so_far)?;
            sent.rejected += u64::try_from(refused.spans).unwrap_or(0).min(batch.len() as u64);
            sent.warning = sent.warning.or(Some(refused.message).filter(|message| !message.is_empty()));
        }
        Ok(sent)
    }
}

impl OtlpExport {
    async fn spans(&self, cx: &Context) -> Result<Spans> {
        let mut events = events_to_export(cx.namespace()?, &self.filter).await?;
        let salt = cx.client.namespace_key();
        let spans = off_thread(cx, move |client, namespace| {
            events.iter_mut().for_each(|event| mask_for_export(event, namespace.redactor()));
            let mut spans = Spans::of(&events, &salt);
            for text in spans.all.iter_mut().flat_map(|span| span.texts_mut()) {
                let mut value = Value::from(std::mem::take(text));
                if client.settings.mask_emails {
                    mask_emails(namespace.redactor(), &mut value);
                }
                head(value.as_str().unwrap_or_default(), LONGEST_TEXT).clone_into(text);
            }
            Ok(spans)
        })
        .await?;
        if !spans.all.is_empty() {
            return Ok(spans);
        }
        let why = if self.filter.is_empty() { "has been captured" } else { "matches the filter" };
        let error = Error::new(Code::NotFound, format!("no finished action, request or console error {why}"));
        Err(error.next("see what there is", "timeline", json!({})))
    }
}

impl Output for SpansSent {
    fn render(&self, out: &mut Text) {
        let verb = if self.preview { "would send" } else { "sent" };
        say!(out, "{verb} {} in {} to {}", count(self.spans, "span"), count(self.traces, "trace"), self.url);
        let which = if self.traces > self.latest.len() { "the latest" } else { "trace ids" };
        say!(out, "{which}: {}", self.latest.join(" "));
        if self.joined == 0 {
            let start = out.call("proxy_start", json!({}));
            say!(out, "no request carried a trace for a backend's spans to join; tabs add one after {start}");
        }
        if self.unfinished > 0 {
            say!(out, "left out as unfinished: {}", self.unfinished);
        }
        if self.rejected > 0 {
            say!(out, "! the collector rejected {} of them", self.rejected);
        }
        self.warning.iter().for_each(|warning| say!(out, "the collector says {}", quote(warning, 300)));
    }

    fn outcome(&self) -> Outcome {
        Outcome::failed_if(self.rejected > 0)
    }
}
