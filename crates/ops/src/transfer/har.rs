//! The timeline to a HAR file, and a HAR file to the timeline.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_engine::{Identity, Namespace, TrafficPages, WriteOptions};
use tapline_formats::{Captured, Input, Note, har};
use tapline_model::text::{count, size};
use tapline_model::{Code, Context as _, Error, Filter, RequestId, Result, is_default};
use tokio::runtime::Handle;

use super::notes::Notes;
use super::{check_unmasked, mask_emails_if_set, off_thread};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Spec};

/// How many requests an export holds at once.
const PAGE: usize = 100;

/// Write captured requests as HAR 1.2, with bodies, timings and WebSocket messages. Secrets are masked.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct HarExport {
    /// The file to write; an artifact when absent.
    path: Option<PathBuf>,
    /// Only these requests, e.g. /api/* since:a4.
    #[serde(default)]
    filter: Filter,
    /// Replace the file if it exists.
    #[serde(default)]
    overwrite: bool,
    /// Keep the secrets. Only on the command line.
    #[serde(default)]
    unmasked: bool,
}

/// Load a HAR file into the timeline, where `source:har` finds it.
///
/// To replay it, use `rule_import`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct HarImport {
    /// A HAR file, or Playwright's ZIP of one.
    path: PathBuf,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct HarWritten {
    path: PathBuf,
    size: u64,
    masked: bool,
    /// The secrets that its responses have masks for, which `rule_import` would serve stand-ins for.
    #[serde(default, skip_serializing_if = "is_default")]
    replaced: Notes,
    #[serde(flatten)]
    tally: Tally,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct HarLoaded {
    first: RequestId,
    last: RequestId,
    failed: usize,
    #[serde(flatten)]
    tally: Tally,
    /// The earliest expired at once, for want of `retention_mb`.
    #[serde(default, skip_serializing_if = "is_default")]
    overflowed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    warnings: Notes,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Tally {
    requests: usize,
    messages: usize,
    /// Requests that are unfinished, or whose response's body is cut or missing.
    incomplete: usize,
}

pub(crate) fn masked_har(all: Vec<Captured>, client: &Identity, namespace: &Namespace) -> Value {
    masked_har_with_notes(all, client, namespace).0
}

/// With what was masked in its responses.
pub(crate) fn masked_har_with_notes(all: Vec<Captured>, client: &Identity, namespace: &Namespace) -> (Value, Notes) {
    let (all, replaced) = Captured::all_masked(all, namespace.redactor());
    let mut document = har::write(&all);
    mask_emails_if_set(&mut document, client, namespace);
    (document, Notes::of(replaced))
}

impl Operation for HarExport {
    const SPEC: Spec = Spec::destroys("har_export", Group::Timeline)
        .in_flows()
        .example(r#"{"path":"tapline/checkout.har","filter":"since:a4"}"#);
    type Output = HarWritten;

    fn effect(&self) -> Effect {
        super::export::effect(self.path.is_some(), self.overwrite)
    }

    fn check(&self, cx: &Context) -> Result<()> {
        check_unmasked(self.unmasked, self.path.as_deref(), cx)
    }

    async fn run(self, cx: &Context) -> Result<HarWritten> {
        let timeline = &cx.namespace()?.timeline;
        let mut pages = timeline.traffic_pages(&self.filter);
        let first = timeline.next_traffic(&mut pages, PAGE).await?;
        off_thread(cx, move |client, namespace| {
            let mut export = Export {
                client,
                namespace,
                is_masked: !self.unmasked,
                tally: Tally::default(),
                replaced: Vec::new(),
                failure: None,
            };
            let path = match &self.path {
                Some(path) => {
                    let options = WriteOptions { overwrite: self.overwrite, private: self.unmasked };
                    client.files().write_with(path, options, |file| export.write(first, pages, file))
                }
                None => {
                    let mut artifact = namespace.artifacts.begin("traffic", "har")?;
                    let written =
                        export.write(first, pages, &mut artifact.file).or_code(Code::Storage, "cannot write the HAR");
                    written.and_then(|()| artifact.finish()).map(|artifact| artifact.path)
                }
            };
            let path = path.map_err(|error| export.failure.unwrap_or(error))?;
            let size = path.metadata().or_code(Code::Storage, path.display())?.len();
            Ok(HarWritten {
                path,
                size,
                masked: export.is_masked,
                replaced: Notes::of(export.replaced),
                tally: export.tally,
            })
        })
        .await
    }
}

/// A HAR that is being written, a page of requests at a time.
struct Export<'a> {
    client: &'a Identity,
    namespace: &'a Namespace,
    is_masked: bool,
    tally: Tally,
    replaced: Vec<Note>,
    /// Why the timeline could not be read.
    failure: Option<Error>,
}

impl Export<'_> {
    fn write(&mut self, mut page: Vec<Captured>, mut pages: TrafficPages, file: &mut File) -> io::Result<()> {
        let mut writer = har::Writer::begin(BufWriter::new(file))?;
        while !page.is_empty() {
            for captured in page {
                writer.add(&self.entry(captured))?;
            }
            let next = Handle::current().block_on(self.namespace.timeline.next_traffic(&mut pages, PAGE));
            page = next.map_err(|error| io::Error::other(self.failure.insert(error).message.clone()))?;
        }
        writer.finish()
    }

    fn entry(&mut self, mut captured: Captured) -> Value {
        if self.is_masked {
            let (mut masked, replaced) = Captured::all_masked(vec![captured], self.namespace.redactor());
            captured = masked.remove(0);
            self.replaced.extend(replaced);
        }
        self.tally.add(&captured);
        let mut entry = har::write_entry(&captured);
        if self.is_masked {
            mask_emails_if_set(&mut entry, self.client, self.namespace);
        }
        entry
    }
}

impl Operation for HarImport {
    const SPEC: Spec = Spec::acts("har_import", Group::Timeline).in_flows().example(r#"{"path":"bug.har"}"#);
    type Output = HarLoaded;

    async fn run(self, cx: &Context) -> Result<HarLoaded> {
        let (all, changes) = off_thread(cx, move |client, _| {
            let files = client.files();
            let allow = |path: &_| files.readable(path);
            let input = Input::open(&self.path, &allow)?;
            let all = har::read(&input).map_err(|error| input.named(error))?;
            if all.is_empty() {
                Err(input.named(Error::new(Code::NotFound, "it has no entries")))
            } else {
                Ok((all, input.changes()))
            }
        })
        .await?;
        let (namespace, mut tally) = (cx.namespace()?, Tally::default());
        all.iter().for_each(|captured| tally.add(captured));
        namespace.capture.admit(&cx.client)?;
        let (before, failed) =
            (namespace.timeline.head(), all.iter().filter(|captured| captured.exchange.is_failed()).count());
        let ids = namespace.capture.import(all).await?;
        let overflowed = namespace.timeline.cut().await?.is_some_and(|cut| cut.seq > before);
        Ok(HarLoaded {
            first: ids[0],
            last: ids[ids.len() - 1],
            failed,
            tally,
            overflowed,
            warnings: Notes::of(Vec::from_iter(changes)),
        })
    }
}

impl Tally {
    fn add(&mut self, Captured { exchange, messages }: &Captured) {
        let body = exchange.response_body().filter(|_| exchange.stream.is_none());
        let is_incomplete = exchange.is_open() || body.is_some_and(|body| body.truncated || body.missing.is_some());
        self.requests += 1;
        self.messages += messages.len();
        self.incomplete += usize::from(is_incomplete);
    }

    fn counted(&self) -> String {
        let messages = (self.messages > 0).then(|| format!(" and {}", count(self.messages, "message")));
        count(self.requests, "request") + &messages.unwrap_or_default()
    }

    fn render(&self, out: &mut Text) {
        if self.incomplete > 0 {
            say!(out, "unfinished, or with a body that is cut or missing: {}", self.incomplete);
        }
    }
}

impl Output for HarWritten {
    fn render(&self, out: &mut Text) {
        let secrets = if self.masked { "secrets masked" } else { "with its secrets" };
        say!(out, "wrote {} to {} ({}, {secrets})", self.tally.counted(), self.path.display(), size(self.size));
        self.replaced.render(out, "");
        self.tally.render(out);
    }
}

impl Output for HarLoaded {
    fn render(&self, out: &mut Text) {
        let Self { first, last, failed, tally, .. } = self;
        say!(out, "loaded {} as {first} to {last}; {failed} failed", tally.counted());
        tally.render(out);
        self.warnings.render(out, "");
        if self.overflowed {
            out.line("! the earliest expired at once, for want of retention_mb");
        }
        let filter = if *failed > 0 { "source:har is:failed" } else { "source:har" };
        say!(out, "list them: {}", out.call("requests", json!({ "filter": filter })));
    }
}
