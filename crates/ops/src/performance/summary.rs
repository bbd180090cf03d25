//! What a profile comes to, in a few lines.

use std::io::{BufReader, Seek, Write};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::{Instrument, MaskedFile, Measurement, Profiling, Tab};
use tapline_model::text::{count, inline, quote, size};
use tapline_model::{Code, Context as _, Frame, Result, is_default, short_url, split_origin};
use tapline_profiles::calls::{self, AllocationSummary, CpuSummary, Hot};
use tapline_profiles::coverage::{self, CoverageSummary, Usage};
use tapline_profiles::trace::{self, TraceSummary};

use crate::context::Context;
use crate::text::Text;
use crate::transfer::off_thread;

/// Under this, nobody waited.
const NOTICEABLE_MS: f64 = 100.0;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Summary {
    /// The artifact.
    path: PathBuf,
    size: u64,
    origin: String,
    #[serde(flatten)]
    found: Measured,
    #[serde(default, skip_serializing_if = "is_default")]
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Measured {
    Trace(TraceSummary),
    Cpu(CpuSummary),
    Allocations(AllocationSummary),
    Coverage(CoverageSummary),
}

impl Summary {
    pub(super) async fn of(cx: &Context, tab: &Tab, kind: Instrument, profiling: Profiling) -> Result<Self> {
        let (stem, extension) = match kind {
            Instrument::Trace => ("trace", "json"),
            Instrument::Cpu => ("cpu", "cpuprofile"),
            Instrument::Allocations => ("allocations", "heapprofile"),
            Instrument::Coverage => ("coverage", "json"),
        };
        let mut file = MaskedFile::begin(&cx.namespace()?.artifacts, stem, extension)?;
        let measurement = tab.guard(profiling.stop(&mut file.raw)).await?;
        let is_cut = matches!(measurement, Measurement::Trace { is_cut: true, .. });
        let (mut found, artifact) = off_thread(cx, move |_, namespace| {
            let found = match measurement {
                Measurement::Trace { frame, .. } => {
                    file.raw.rewind().or_code(Code::Storage, "cannot read the trace back")?;
                    trace::summarise(BufReader::new(&file.raw), &frame).map(Measured::Trace)
                }
                Measurement::Cpu(json) => calls::cpu(&json).map(Measured::Cpu),
                Measurement::Allocations(json) => calls::allocations(&json).map(Measured::Allocations),
                Measurement::Coverage(sources) => {
                    let (summary, document) = coverage::summarise(&sources);
                    file.raw
                        .write_all(document.to_string().as_bytes())
                        .or_code(Code::Storage, "cannot keep the coverage")?;
                    Ok(Measured::Coverage(summary))
                }
            };
            // It is kept even if it cannot be summed up.
            let artifact = file.finish(namespace.redactor())?;
            Ok((found.or_code(Code::Browser, format_args!("cannot sum up {}", artifact.path.display()))?, artifact))
        })
        .await?;
        for frame in found.frames() {
            tab.map_function(frame).await;
        }
        let mut notes = Vec::from_iter(is_cut.then(|| "! the browser's buffer filled, so the end is missing".into()));
        if kind == Instrument::Cpu && cx.namespace()?.tabs.browser_status(&cx.client).is_ok_and(|it| it.extension) {
            notes.push("taken from a trace, since Chrome keeps its profiler from extensions".into());
        }
        Ok(Self {
            path: artifact.path,
            size: artifact.size,
            origin: split_origin(&tab.state().url).0.into(),
            found,
            notes,
        })
    }

    fn function(&self, frame: &Frame) -> String {
        let name = if frame.function.is_empty() { "(anonymous)".into() } else { inline(&frame.function, 80) };
        format!("{name} at {}", inline(&frame.place(&self.origin), 160))
    }

    fn list(&self, out: &mut Text, heading: &str, all: &[Hot], amount: fn(f64) -> String) {
        (!all.is_empty()).then(|| out.line(heading));
        all.iter().for_each(|hot| say!(out, "  {} {}", amount(hot.amount), self.function(&hot.frame)));
    }

    fn url(&self, url: &str) -> String {
        inline(short_url(url, &self.origin), 120)
    }

    fn render_trace(&self, out: &mut Text, trace: &TraceSummary) {
        let TraceSummary { span_ms, busy_ms, rendering_ms, network_ms, .. } = *trace;
        let wait = if busy_ms.max(network_ms) < NOTICEABLE_MS {
            "there was little to wait for"
        } else if busy_ms > 2.0 * network_ms {
            "the wait was the main thread"
        } else if network_ms > 2.0 * busy_ms {
            "the wait was the network"
        } else {
            "the wait was both the main thread and the network"
        };
        say!(
            out,
            "{wait}: of {}, {} working ({} of it rendering) and {} idle with a request open",
            ms(span_ms),
            ms(busy_ms),
            ms(rendering_ms),
            ms(network_ms)
        );
        match trace.long_tasks {
            0 => out.line("no task took over 50 ms"),
            long => say!(out, "! {} over 50 ms:", count(long, "task")),
        }
        for task in &trace.longest {
            let cause = task.cause.iter().map(|cause| format!(", for {}", quote(cause, 40)));
            let about: String =
                cause.chain(task.frame.iter().map(|frame| format!(", in {}", self.function(frame)))).collect();
            say!(out, "  {} at +{}{about}", ms(task.ms), ms(task.at_ms));
        }
        self.list(out, "hottest, by own time:", &trace.hottest, ms);
        (!trace.slowest.is_empty()).then(|| out.line("slowest requests:"));
        trace.slowest.iter().for_each(|request| say!(out, "  {} {}", ms(request.ms), self.url(&request.url)));
    }

    pub(super) fn render(&self, out: &mut Text) {
        match &self.found {
            Measured::Trace(trace) => self.render_trace(out, trace),
            Measured::Cpu(CpuSummary { span_ms, script_ms, collector_ms, hottest }) => {
                say!(
                    out,
                    "of {}, the page's scripts took {} and collecting garbage {}",
                    ms(*span_ms),
                    ms(*script_ms),
                    ms(*collector_ms)
                );
                self.list(out, "hottest, by own time:", hottest, ms);
            }
            Measured::Allocations(AllocationSummary { bytes, largest }) => {
                say!(out, "about {} that the page's scripts allocated meanwhile is still alive", size(*bytes));
                self.list(out, "allocated by:", largest, |bytes| size(bytes as u64));
            }
            Measured::Coverage(CoverageSummary { scripts, styles, files }) => {
                say!(out, "unused: JS {}, CSS {}", share(scripts), share(styles));
                for file in files {
                    say!(
                        out,
                        "  {} {} {}",
                        share(&file.usage),
                        if file.is_script { "JS" } else { "CSS" },
                        self.url(&file.url)
                    );
                }
            }
        }
        self.notes.iter().for_each(|note| out.line(note));
        say!(out, "all of it, {}: {}", size(self.size), self.path.display());
    }
}

fn ms(ms: f64) -> String {
    format!("{ms:.0} ms")
}

fn share(&Usage { bytes, unused }: &Usage) -> String {
    format!("{} of {} ({}%)", size(unused), size(bytes), unused * 100 / bytes.max(1))
}

impl Measured {
    fn frames(&mut self) -> Vec<&mut Frame> {
        let (hot, tasks) = match self {
            Self::Trace(trace) => (&mut trace.hottest[..], &mut trace.longest[..]),
            Self::Cpu(CpuSummary { hottest: hot, .. }) | Self::Allocations(AllocationSummary { largest: hot, .. }) => {
                (&mut hot[..], &mut [][..])
            }
            Self::Coverage(_) => return Vec::new(),
        };
        hot.iter_mut()
            .map(|hot| &mut hot.frame)
            .chain(tasks.iter_mut().filter_map(|task| task.frame.as_mut()))
            .collect()
    }
}
