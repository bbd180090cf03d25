//! Recording a tab: its video, and its timeline of the same stretch.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Cue, Filming, Reel, Sound, Tab, Takes, Unfinished, add_sound, now};
use tapline_model::{Code, Context as _, Error, JobId, Millis, Result, Seq, is_default, name_of};

use super::recordings::{Recording, file_name};
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec, jobs};

const WHAT: &str = "recording";

/// Start recording a tab: a video, with the timeline of the same stretch.
///
/// It runs as a job until `record_stop`, or for ten minutes. The video is not masked.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RecordStart {
    /// What to call it: letters, digits, - and _.
    name: Option<String>,
    /// The browser's own mp4, webm through ffmpeg, or none (mp4).
    #[serde(default)]
    video: Video,
    /// Record the tab's audio too. It needs the extension, in whose popup the user arms the tab.
    #[serde(default)]
    audio: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Video {
    #[default]
    Mp4,
    Webm,
    None,
}

/// Stop recording, and keep the video, the timeline and a masked HAR as artifacts.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RecordStop {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Recorded {
    name: String,
    /// While it runs.
    #[serde(default, skip_serializing_if = "is_default")]
    job: Option<JobId>,
    /// Once it has stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recording: Option<Recording>,
}

struct Running {
    cx: Context,
    tab: Arc<Tab>,
    name: String,
    cue: Cue,
    /// It holds the name.
    manifest: Unfinished,
    film: Option<(Filming, Option<Reel>)>,
    sound: Option<Sound>,
    started: Millis,
    after: Seq,
    url: String,
}

/// Keeps frames for as long as they come.
async fn collect(film: &mut Option<(Filming, Option<Reel>)>) -> Error {
    if let Some((filming, Some(reel))) = film {
        while let Some(frame) = filming.frame().await {
            if let Err(error) = reel.add(frame) {
                return error;
            }
        }
    }
    std::future::pending().await
}

impl Running {
    /// Whatever becomes of the tab or the video, the timeline is kept.
    async fn finish(mut self) -> Result<Recorded> {
        let ended = tokio::select! {
            ended = self.cue.wait(&self.tab, Takes::LONGEST) => ended,
            error = collect(&mut self.film) => Err(error),
        };
        let Self { cx, tab, name, started, url, .. } = self;
        let (namespace, mut notes, mut video) = (cx.namespace()?, Vec::new(), None);
        let (ms, until) = (now() - started, namespace.timeline.head());
        match ended {
            Ok(stopped) => notes.extend((!stopped).then(|| "it ended by itself, after ten minutes".into())),
            Err(error) => notes.push(format!("! it ended early: {}", error.message)),
        }
        // It is stopped beside the video, whose encoding takes a while.
        let sound = self.sound.map(|sound| tokio::spawn(sound.stop()));
        if let Some((filming, reel)) = self.film {
            let format = if reel.is_some() { Video::Webm } else { Video::Mp4 };
            let save = async {
                let file = namespace.artifacts.begin_named(&file_name(&name, &name_of(&format)))?;
                if let Some(reel) = reel {
                    drop(filming);
                    reel.encode(&cx.client, file.path()).await?;
                    return file.finish();
                }
                let mp4 = filming.mp4().await?;
                if !mp4.is_whole {
                    notes.push("the video lacks its last few seconds, which went with the tab".into());
                }
                file.fill(&mp4.bytes)
            };
            match save.await {
                Ok(artifact) => video = Some(artifact),
                Err(error) => notes.push(format!("! the video is lost: {}", error.message)),
            }
        }
        let mut audio = None;
        if let Some(stopping) = sound {
            let keep = async {
                let bytes = stopping.await.or_code(Code::Internal, "stopping it")??;
                let file = namespace.artifacts.begin_named(&file_name(&name, "audio.webm"))?.fill(&bytes)?;
                audio = Some(file.name);
                match &video {
                    Some(video) => {
                        let replacement = namespace.artifacts.begin_replacing(&video.name)?;
                        add_sound(&cx.client, &video.path, &file.path, replacement).await
                    }
                    None => Ok(true),
                }
            };
            match keep.await {
                Ok(true) => {}
                Ok(false) => notes.push("the audio is only in its own file, since ffmpeg was not found".into()),
                Err(error) => notes.push(format!("! the video has no audio: {}", error.message)),
            }
        }
        let (tab, video) = (tab.id(), video.map(|video| video.name));
        let recording =
            Recording { name: name.clone(), url, tab, started, ms, video, audio, notes, ..Recording::default() };
        Ok(Recorded { recording: Some(recording.keep(&cx, self.manifest, self.after, until).await?), name, job: None })
    }
}

impl RecordStart {
    fn claim_name(&self, cx: &Context) -> Result<(String, Unfinished)> {
        let artifacts = &cx.namespace()?.artifacts;
        if let Some(name) = &self.name {
            return match artifacts.begin_named(&file_name(name, "json")) {
                Err(error) if error.code == Code::Exists => {
                    Err(Error::new(Code::Exists, "a recording has that name").hint("choose another"))
                }
                begun => Ok((name.clone(), begun?)),
            };
        }
        let mut number = 0_u32;
        loop {
            number += 1;
            match artifacts.begin_unused(&file_name(&number.to_string(), "json")) {
                Err(error) if error.code == Code::Exists => {}
                begun => return Ok((number.to_string(), begun?)),
            }
        }
    }
}

impl Operation for RecordStart {
    const SPEC: Spec =
        Spec::acts("record_start", Group::Media).in_flows().needs(Needs::Tab).example(r#"{"name":"checkout"}"#);
    type Output = Recorded;

    fn check(&self, _: &Context) -> Result<()> {
        let is_plain = |name: &String| {
            (1..=60).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        };
        self.name
            .iter()
            .all(is_plain)
            .then_some(())
            .ok_or_else(|| Error::invalid("a name has up to 60 letters, digits, - and _"))
    }

    async fn run(self, cx: &Context) -> Result<Recorded> {
        let (tab, namespace) = (cx.tab()?, cx.namespace()?);
        let (cue, (name, manifest)) = (namespace.takes.begin(tab.id(), WHAT)?, self.claim_name(cx)?);
        let film = match self.video {
            Video::None => None,
            Video::Mp4 => {
                let older = |error: Error| {
                    if error.code == Code::Browser { error.hint("an older browser can record webm") } else { error }
                };
                Some((tab.guard(tab.film(false)).await.map_err(older)?, None))
            }
            Video::Webm => {
                let mut reel = Reel::new(&cx.client)?;
                let mut filming = tab.guard(tab.film(true)).await?;
                // The video begins with its first frame, and so must the timeline.
                let first =
                    tokio::time::timeout(std::time::Duration::from_secs(15), filming.frame()).await.ok().flatten();
                reel.add(first.ok_or_else(|| Error::new(Code::Browser, "the tab gave no frame"))?)?;
                Some((filming, Some(reel)))
            }
        };
        let sound = if self.audio { Some(tab.record_sound().await?) } else { None };
        let (id, url, started, after) = (tab.id(), tab.state().url, now(), namespace.timeline.head());
        let running =
            Running { cx: cx.clone(), tab, name: name.clone(), cue, manifest, film, sound, started, after, url };
        Ok(Recorded {
            name,
            job: Some(jobs::start_take(cx, Self::SPEC.name, (id, WHAT), running.finish())?),
            recording: None,
        })
    }
}

impl Operation for RecordStop {
    const SPEC: Spec = Spec::acts("record_stop", Group::Media).in_flows().needs(Needs::Tab);
    type Output = Recorded;

    async fn run(self, cx: &Context) -> Result<Recorded> {
        jobs::stop_take(cx, &[WHAT], WHAT, RecordStart::SPEC.name).await
    }
}

impl Output for Recorded {
    fn render(&self, out: &mut Text) {
        if let Some(job) = self.job {
            say!(out, "{job} is making recording {}; act, then: {}", self.name, out.call("record_stop", json!({})));
        }
        if let Some(recording) = &self.recording {
            recording.render(out);
            say!(out, "its timeline: {}", out.call("recordings", json!({ "name": self.name })));
        }
    }
}
