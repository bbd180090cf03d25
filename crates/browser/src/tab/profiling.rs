//! Switching the browser's instruments on and off.

use std::collections::{BTreeMap, HashMap};
use std::io::Write;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tapline_cdp::{Event, Ignored};
use tapline_model::{Code, Context, Error, Frame, Result};
use tapline_profiles::coverage::{Range, Source};
use tokio::sync::mpsc::UnboundedReceiver;

use super::Tab;
use super::outlet::{LONG, Undo};
use crate::stream;

/// What DevTools' Performance panel needs to draw its main tracks.
const CATEGORIES: [&str; 10] = [
    "devtools.timeline",
    "disabled-by-default-devtools.timeline",
    "disabled-by-default-devtools.timeline.frame",
    "disabled-by-default-devtools.timeline.stack",
    "disabled-by-default-v8.cpu_profiler",
    "blink.console",
    "blink.user_timing",
    "loading",
    "v8",
    "v8.execute",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Instrument {
    #[default]
    Trace,
    Cpu,
    Allocations,
    Coverage,
}

/// An instrument that is on. Dropping it switches it off.
pub struct Profiling {
    tab: Arc<Tab>,
    instrument: Instrument,
    sheets: UnboundedReceiver<Event>,
    undo: Undo,
}

pub enum Measurement {
    /// It has been written. `frame` is the tab's main frame in it.
    Trace {
        frame: String,
        is_cut: bool,
    },
    /// The JSON, which has been written too.
    Cpu(String),
    Allocations(String),
    Coverage(Vec<Source>),
}

impl Tab {
    pub async fn profile(self: &Arc<Self>, instrument: Instrument) -> Result<Profiling> {
        let none = || json!({});
        let (commands, undo) = match instrument {
            Instrument::Trace => {
                let config = json!({ "includedCategories": CATEGORIES, "excludedCategories": ["*"] });
                (
                    vec![("Tracing.start", json!({ "transferMode": "ReturnAsStream", "traceConfig": config }))],
                    vec!["Tracing.end"],
                )
            }
            Instrument::Cpu => (vec![("Profiler.enable", none()), ("Profiler.start", none())], vec!["Profiler.stop"]),
            // A deeper tree would nest past what a JSON reader takes.
            Instrument::Allocations => (
                vec![("HeapProfiler.startSampling", json!({ "samplingInterval": 8192, "stackDepth": 48 }))],
                vec!["HeapProfiler.stopSampling"],
            ),
            Instrument::Coverage => (
                vec![
                    ("Profiler.enable", none()),
                    ("Profiler.startPreciseCoverage", json!({ "detailed": true })),
                    ("DOM.enable", none()),
                    // Only when it is switched on does it tell of the sheets that are there.
                    ("CSS.disable", none()),
                    ("CSS.enable", none()),
                    ("CSS.startRuleUsageTracking", none()),
                ],
                vec!["Profiler.stopPreciseCoverage", "CSS.stopRuleUsageTracking"],
            ),
        };
        let sheets = self.taps.open("CSS.styleSheetAdded");
        for (method, params) in commands {
            // A trace that was cancelled, or whose tab closed, takes a moment to make room for the next.
            let mut tries = if instrument == Instrument::Trace { 50 } else { 0 };
            while let Err(error) = self.session.call::<Ignored>(method, params.clone()).await {
                if tries == 0 || !matches!(error, tapline_cdp::Error::Refused { .. }) {
                    return Err(error.into());
                }
                tries -= 1;
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            }
        }
        Ok(Profiling { tab: self.clone(), instrument, sheets, undo: Undo(self.session.clone(), undo) })
    }

    /// Gives a profile's function its place and name before bundling, if its script has a source map.
    pub async fn map_function(&self, frame: &mut Frame) {
        self.capture.map_function(&self.session, frame).await;
    }
}

impl Profiling {
    pub async fn stop(mut self, into: &mut (impl Write + Send)) -> Result<Measurement> {
        match self.instrument {
            Instrument::Trace => self.trace(into).await,
            Instrument::Cpu => self.profile("Profiler.stop", into).await.map(Measurement::Cpu),
            Instrument::Allocations => {
                self.profile("HeapProfiler.stopSampling", into).await.map(Measurement::Allocations)
            }
            Instrument::Coverage => {
                Ok(Measurement::Coverage([self.scripts().await?, self.styles().await?].into_iter().flatten().collect()))
            }
        }
    }

    async fn trace(&mut self, into: &mut (impl Write + Send)) -> Result<Measurement> {
        let (session, mut ends) = (&self.tab.session, self.tab.taps.open("Tracing.tracingComplete"));
        self.undo.1.clear();
        session.call::<Ignored>("Tracing.end", json!({})).await?;
        let end = tokio::time::timeout(LONG, ends.recv()).await.ok().flatten().and_then(|end| end.parse::<Value>());
        let end = end.ok_or_else(|| Error::new(Code::Timeout, "the browser did not hand over the trace"))?;
        stream::copy(session, &end["stream"], u64::MAX, into).await?;
        Ok(Measurement::Trace { frame: self.tab.target.clone(), is_cut: end["dataLossOccurred"] == true })
    }

    async fn profile(&mut self, method: &'static str, into: &mut (impl Write + Send)) -> Result<String> {
        #[derive(Deserialize)]
        struct Stopped {
            profile: Box<RawValue>,
        }
        self.undo.1.clear();
        let Stopped { profile } = self.tab.session.call_within(LONG, method, json!({})).await?;
        into.write_all(profile.get().as_bytes()).or_code(Code::Storage, "cannot write the profile")?;
        Ok(profile.get().to_owned())
    }

    async fn text(&self, method: &'static str, params: Value, field: &str) -> Option<String> {
        Some(self.tab.session.call::<Value>(method, params).await.ok()?[field].as_str()?.to_owned())
    }

    async fn scripts(&self) -> Result<Vec<Source>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Script {
            script_id: String,
            url: String,
            functions: Vec<Function>,
        }
        #[derive(Deserialize)]
        struct Function {
            ranges: Vec<Range>,
        }
        #[derive(Deserialize)]
        struct Taken {
            result: Vec<Script>,
        }
        let Taken { mut result } =
            self.tab.session.call_within(LONG, "Profiler.takePreciseCoverage", json!({})).await?;
        result.retain(|script| !script.url.is_empty() && !script.url.starts_with("tapline:"));
        // After a reload the earlier copy of a script may still be there, and the later one takes its place.
        result.sort_by_key(|script| script.script_id.parse::<u64>().ok());
        let mut latest = BTreeMap::new();
        for Script { script_id, url, functions } in result {
            let text = self.text("Debugger.getScriptSource", json!({ "scriptId": script_id }), "scriptSource").await;
            latest.extend(text.map(|text| ((url, text), functions.into_iter().flat_map(|it| it.ranges).collect())));
        }
        Ok(latest.into_iter().map(|((url, text), ranges)| Source { url, is_script: true, text, ranges }).collect())
    }

    async fn styles(&mut self) -> Result<Vec<Source>> {
        let taken: Value = self.tab.session.call_within(LONG, "CSS.takeCoverageDelta", json!({})).await?;
        let mut used = HashMap::<_, Vec<_>>::new();
        for rule in taken["coverage"].as_array().into_iter().flatten() {
            let [start_offset, end_offset] =
                ["startOffset", "endOffset"].map(|edge| rule[edge].as_f64().unwrap_or_default());
            let range = Range { start_offset, end_offset, count: u64::from(rule["used"] == true) };
            used.entry(rule["styleSheetId"].as_str()).or_default().push(range);
        }
        let mut sources = Vec::new();
        while let Ok(added) = self.sheets.try_recv() {
            let header = added.parse::<Value>().unwrap_or_default()["header"].take();
            let (id, url) =
                (header["styleSheetId"].as_str(), header["sourceURL"].as_str().filter(|url| !url.is_empty()));
            // The sheet of a page that has gone has no text.
            if let Some(text) = self.text("CSS.getStyleSheetText", json!({ "styleSheetId": id }), "text").await {
                let ranges = used.get(&id).cloned().unwrap_or_default();
                sources.push(Source {
                    url: url.unwrap_or("(made by a script)").into(),
                    is_script: false,
                    text,
                    ranges,
                });
            }
        }
        Ok(sources)
    }
}
