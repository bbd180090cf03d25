//! Recordings as they are kept: artifacts that outlast the timeline. Users keep them, so a field is never renamed.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Query, Unfinished, now};
use tapline_formats::document;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Code, Context as _, Error, Event, Kind, Millis, Result, Seq, TabId, is_default, split_origin};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::pipeline::masked;
use crate::text::{Text, ago};
use crate::timeline::line;
use crate::transfer::{masked_har_with_notes, off_thread};
use crate::{Group, Spec};

const VERSION: u32 = 1;
const MOST_EVENTS: usize = 20_000;

/// List the recordings, or show one with its timeline.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Recordings {
    /// The one to show.
    name: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Recording {
    pub version: u32,
    pub name: String,
    /// Where the tab was at the start.
    pub url: String,
    pub tab: TabId,
    /// The video's first moment.
    pub started: Millis,
    pub ms: Millis,
    /// The folder of its artifacts, and their names.
    pub folder: PathBuf,
    pub video: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub audio: Option<String>,
    pub har: Option<String>,
    pub actions: usize,
    pub requests: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub notes: Vec<String>,
    /// Masked, and without bodies, which are in the HAR. Only when one recording is asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct RecordingList {
    recordings: Vec<Recording>,
    /// One was asked for by name.
    whole: bool,
}

pub(super) fn file_name(name: &str, extension: &str) -> String {
    format!("recording-{name}.{extension}")
}

impl Recording {
    /// Adds the events of the tab, its popups and the listeners, and writes it all.
    pub(super) async fn keep(mut self, cx: &Context, manifest: Unfinished, after: Seq, until: Seq) -> Result<Self> {
        let namespace = cx.namespace()?;
        let tabs = namespace.timeline.family(self.tab).await?;
        let stretch = || {
            let tabs = tabs.clone();
            let keep = move |event: &Event| event.tab.is_none_or(|tab| tabs.contains(&tab));
            Query {
                after,
                until: Some(until),
                keep: Some(Box::new(keep)),
                limit: Some(MOST_EVENTS),
                ..Query::default()
            }
        };
        self.events = namespace.timeline.read(stretch()).await?.events;
        self.notes.extend(
            (self.events.len() == MOST_EVENTS).then(|| format!("! only its first {MOST_EVENTS} events are kept")),
        );
        let requests = namespace
            .timeline
            .read_unmasked(Query { kind: Some(Kind::Request), bodies: true, ..stretch() })
            .await?
            .events;
        let captured = namespace.timeline.with_messages(requests).await?;
        (self.actions, self.requests) = (self.events.iter().filter_map(Event::action).count(), captured.len());
        self.har = (!captured.is_empty()).then(|| file_name(&self.name, "har"));
        let mut kept = masked(cx, &Self { version: VERSION, folder: namespace.artifacts.folder(), ..self })?;
        off_thread(cx, move |client, namespace| {
            if let Some(name) = &kept.har {
                let (archive, replaced) = masked_har_with_notes(captured, client, namespace);
                kept.notes.extend(replaced.lines().iter().map(|line| format!("! in the HAR, {line}")));
                namespace.artifacts.begin_named(name)?.fill(archive.to_string().as_bytes())?;
            }
            manifest.fill(json!(kept).to_string().as_bytes())?;
            kept.events.clear();
            Ok(kept)
        })
        .await
    }

    fn heading(&self) -> String {
        let (actions, requests) = (count(self.actions, "action"), count(self.requests, "request"));
        let when = ago(self.started, now()).map(|ago| format!(", {ago}")).unwrap_or_default();
        format!(
            "recording {}: {:.1} s from {}, {actions}, {requests}{when}",
            self.name,
            self.ms as f64 / 1e3,
            inline(&self.url, 120)
        )
    }

    pub(super) fn render(&self, out: &mut Text) {
        out.line(self.heading());
        self.notes.iter().for_each(|note| out.line(inline(note, 400)));
        for (what, name) in [("video", &self.video), ("audio", &self.audio), ("HAR", &self.har)] {
            name.iter().for_each(|name| say!(out, "{what}: {}", self.folder.join(name).display()));
        }
        let is_plain_asset =
            |event: &Event| event.exchange().is_some_and(|call| call.resource.is_asset() && !call.is_failed());
        for event in self.events.iter().filter(|event| !is_plain_asset(event)) {
            say!(
                out,
                "{:.1} s {}",
                (event.at - self.started).max(0) as f64 / 1e3,
                line(event, split_origin(&self.url).0)
            );
        }
    }
}

impl Recordings {
    pub(crate) async fn events_of(cx: &Context, name: String) -> Result<Vec<Event>> {
        let mut found = Self { name: Some(name) }.run(cx).await?;
        Ok(found.recordings.pop().map(|recording| recording.events).unwrap_or_default())
    }
}

impl Operation for Recordings {
    const SPEC: Spec = Spec::reads("recordings", Group::Media).example(r#"{"name":"checkout"}"#);
    type Output = RecordingList;

    async fn run(self, cx: &Context) -> Result<RecordingList> {
        off_thread(cx, move |_, namespace| {
            let (all, mut recordings) = (namespace.artifacts.list(), Vec::new());
            let is_wanted = |file: &str| match &self.name {
                Some(name) => file == file_name(name, "json"),
                None => file.starts_with("recording-") && file.ends_with(".json"),
            };
            // That of a recording under way is empty.
            for manifest in all.iter().filter(|artifact| is_wanted(&artifact.name) && artifact.size > 0) {
                let mut read: Recording = serde_json::from_value(document::load(&manifest.path)?)
                    .or_code(Code::Storage, format_args!("cannot read {}", manifest.name))?;
                read.events.retain(|_| self.name.is_some());
                for file in [&mut read.video, &mut read.har] {
                    file.take_if(|name| all.iter().all(|artifact| artifact.name != *name));
                }
                recordings.push(Recording { folder: namespace.artifacts.folder(), ..read });
            }
            match self.name.as_ref().filter(|_| recordings.is_empty()) {
                Some(name) => Err(Error::new(
                    Code::NotFound,
                    format!("no finished recording is named {}", quote(name, 80)),
                )
                .next("list them", "recordings", json!({}))),
                None => Ok(RecordingList { recordings, whole: self.name.is_some() }),
            }
        })
        .await
    }
}

impl Output for RecordingList {
    fn render(&self, out: &mut Text) {
        self.recordings
            .is_empty()
            .then(|| say!(out, "no recording has been made: {}", out.call("record_start", json!({}))));
        for recording in &self.recordings {
            match self.whole {
                true => recording.render(out),
                false => {
                    say!(out, "{}{}", recording.heading(), if recording.video.is_some() { "" } else { ", no video" })
                }
            }
        }
    }
}
