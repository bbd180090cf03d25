//! A console entry in one line: `! c3 TypeError: plan is undefined at src/renew.js:14`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{head, inline, quote};
use tapline_model::{
    ConsoleEntry, ConsoleId, Event, Frame, Level, LogOrigin, Millis, ProcessName, TabId, Worker, is_default, name_of,
};
use tapline_sources::framework;

use super::{Under, place_of};
use crate::text::Text;

const TEXT_CHARS: usize = 400;
const CAUSE_CHARS: usize = 200;
/// Of one variable, in an entry that was asked for by its id.
const VARIABLE_CHARS: usize = 400;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct LogRow {
    pub id: ConsoleId,
    pub at: Millis,
    #[serde(skip_serializing_if = "is_default")]
    pub tab: Option<TabId>,
    pub level: Level,
    pub origin: LogOrigin,
    pub text: String,
    /// `text` holds only the beginning.
    #[serde(skip_serializing_if = "is_default")]
    pub truncated: bool,
    /// The innermost frame that is not in a dependency.
    #[serde(skip_serializing_if = "is_default")]
    pub frame: Option<Frame>,
    #[serde(skip_serializing_if = "is_default")]
    pub worker: Option<Worker>,
    /// How many more entries like it are folded into the row.
    #[serde(skip_serializing_if = "is_default")]
    pub repeats: usize,
    /// It tells of a bug, though its level is below `error`.
    #[serde(skip_serializing_if = "is_default")]
    pub alarm: bool,
    /// A `TypeError` or the like that the page caught and logged.
    #[serde(skip_serializing_if = "is_default")]
    pub caught: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub process: Option<ProcessName>,
    #[serde(flatten)]
    pub under: Under,
    /// In a process: the app's own line, or with none the innermost of its packages.
    #[serde(skip_serializing_if = "is_default")]
    pub place: Option<String>,
    /// The variables that the frame's line uses, each as `name=value`.
    #[serde(skip_serializing_if = "is_default")]
    pub with: Vec<String>,
    /// The first of the exceptions that led to it, unless its message has that one's.
    #[serde(skip_serializing_if = "is_default")]
    pub from: Option<String>,
}

impl LogRow {
    pub(crate) fn of(event: &Event, entry: &ConsoleEntry) -> Self {
        let is_frameworks = entry.process.is_none() && entry.level >= Level::Warn;
        let gist = if is_frameworks { framework::gist(&entry.text) } else { entry.text.clone() };
        let text = head(&gist, TEXT_CHARS);
        let frame = entry.component.as_deref().or_else(|| tapline_sources::main_frame(&entry.stack));
        let first = entry.causes.last().filter(|first| {
            let message = first.text.split_once(": ").map_or(&*first.text, |(_, message)| message);
            !entry.text.contains(message)
        });
        let at = |stack| place_of(stack, "").map(|place| format!(" at {place}")).unwrap_or_default();
        Self {
            id: entry.id,
            at: event.at,
            tab: event.tab,
            level: entry.level,
            origin: entry.origin,
            text: text.to_owned(),
            truncated: text.len() < gist.len(),
            frame: frame.map(|frame| Frame { variables: Vec::new(), ..frame.clone() }),
            worker: entry.worker,
            repeats: 0,
            alarm: entry.alarm,
            caught: entry.is_crash() && !entry.is_uncaught(),
            process: entry.process.clone(),
            under: Under::of(event),
            place: place_of(&entry.stack, "").filter(|_| entry.process.is_some()),
            with: frame.map(Frame::used_variables).unwrap_or_default(),
            from: first.map(|first| inline(&first.text, CAUSE_CHARS) + &at(&first.stack)),
        }
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.level, self.origin, self.tab, self.under, &self.text, &self.frame)
            == (other.level, other.origin, other.tab, other.under, &other.text, &other.frame)
    }

    pub(crate) fn is_problem(&self) -> bool {
        self.level == Level::Error || self.alarm
    }

    pub(crate) fn is_thrown(&self) -> bool {
        self.caught || matches!(self.origin, LogOrigin::Exception | LogOrigin::Rejection | LogOrigin::Caught)
    }

    /// Where it does not stand under its request, so a process's entry says whose it is.
    pub(crate) fn line(&self, origin: &str) -> String {
        let mut words = self.words(origin);
        if let Some(process) = &self.process {
            words = words.replacen(' ', &format!(" {}: ", inline(&process.name, 40)), 1);
        }
        format!("{}{words}{}", if self.is_problem() { "! " } else { "" }, self.under.link())
    }

    pub(crate) fn words(&self, origin: &str) -> String {
        let mut words = vec![self.id.to_string()];
        words.extend(self.worker.map(|worker| format!("{} worker:", name_of(&worker))));
        let text = format!("{}{}", self.text, if self.truncated { "…" } else { "" });
        words.push(match self.origin {
            LogOrigin::Exception => format!("uncaught {}", inline(&text, usize::MAX)),
            LogOrigin::Rejection if self.level < Level::Error => {
                format!("rejection, handled later: {}", inline(&text, usize::MAX))
            }
            LogOrigin::Rejection => format!("unhandled rejection {}", inline(&text, usize::MAX)),
            LogOrigin::Console => format!("{} {}", name_of(&self.level), quote(&text, usize::MAX)),
            LogOrigin::Browser => format!("browser {} {}", name_of(&self.level), quote(&text, usize::MAX)),
            LogOrigin::Issue if self.level == Level::Warn => inline(&text, usize::MAX),
            LogOrigin::Issue => format!("issue {}", quote(&text, usize::MAX)),
            LogOrigin::Output if self.level == Level::Log => quote(&text, usize::MAX),
            LogOrigin::Output => format!("{} {}", name_of(&self.level), quote(&text, usize::MAX)),
            LogOrigin::Caught if self.level < Level::Error => format!("caught {}", inline(&text, usize::MAX)),
            LogOrigin::Caught | LogOrigin::Limit => inline(&text, usize::MAX),
            LogOrigin::Span => format!("span {}", quote(&text, usize::MAX)),
        });
        let in_page = || self.frame.as_ref().map(|frame| inline(&frame.place(origin), 160));
        let place = self.place.clone().or_else(in_page).filter(|_| self.level >= Level::Warn);
        words.extend(place.map(|place| format!("at {place}")));
        words.extend((self.repeats > 0).then(|| format!("({} times)", self.repeats + 1)));
        words.join(" ")
    }

    /// The line that threw, and its values. The line of a `console.error` call would only repeat the message.
    pub(crate) fn details(&self) -> Vec<String> {
        if !self.is_thrown() {
            return Vec::new();
        }
        let mut lines = Vec::from_iter(
            self.frame
                .as_ref()
                .and_then(|frame| frame.code.as_deref())
                .map(|code| inline(&code.replace('\t', "  "), 200)),
        );
        lines.extend((!self.with.is_empty()).then(|| format!("with {}", self.with.join(" "))));
        lines.extend(self.from.as_ref().map(|first| format!("from {first}")));
        lines
    }

    pub(crate) fn render_details(&self, out: &mut Text) {
        self.details().iter().for_each(|line| say!(out, "  {line}"));
    }
}

pub(crate) fn render_stack(out: &mut Text, stack: &[Frame], origin: &str) {
    for frame in stack {
        let function = if frame.function.is_empty() { String::new() } else { inline(&frame.function, 80) + " " };
        match (frame.line, frame.original.as_ref().map_or(frame.column, |original| original.column)) {
            (0, _) => say!(out, "  at {}", function.trim_end()),
            (_, column) if column == 0 || (frame.minified && frame.original.is_none()) => {
                say!(out, "  at {function}{}", inline(&frame.place(origin), 160))
            }
            (_, column) => say!(out, "  at {function}{}:{column}", inline(&frame.place(origin), 160)),
        }
        if let Some(code) = frame.code.as_ref().filter(|_| !frame.library || !frame.variables.is_empty()) {
            say!(out, "    {}", inline(code, 200));
        }
        frame.variables.iter().for_each(|variable| say!(out, "      {}", variable.brief(VARIABLE_CHARS)));
    }
}
