//! A console entry in one line: `! c3 TypeError: plan is undefined at src/renew.js:14`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{head, inline, quote};
use tapline_model::{
    ConsoleEntry, ConsoleId, Event, Frame, Level, LogOrigin, Millis, TabId, Worker, is_default, name_of,
};

use crate::text::Text;

const TEXT_CHARS: usize = 400;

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
    /// A `TypeError` or the like that the page caught and logged.
    #[serde(skip_serializing_if = "is_default")]
    pub caught: bool,
}

impl LogRow {
    pub(crate) fn of(event: &Event, entry: &ConsoleEntry) -> Self {
        let text = head(&entry.text, TEXT_CHARS);
        Self {
            id: entry.id,
            at: event.at,
            tab: event.tab,
            level: entry.level,
            origin: entry.origin,
            text: text.to_owned(),
            truncated: text.len() < entry.text.len(),
            frame: tapline_sources::main_frame(&entry.stack).cloned(),
            worker: entry.worker,
            repeats: 0,
            caught: entry.is_crash() && !entry.is_uncaught(),
        }
    }

    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.level, self.origin, self.tab, &self.text, &self.frame)
            == (other.level, other.origin, other.tab, &other.text, &other.frame)
    }

    pub(crate) fn line(&self, origin: &str) -> String {
        let mut words = vec![format!("{}{}", if self.level == Level::Error { "! " } else { "" }, self.id)];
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
            LogOrigin::Issue => format!("issue {}", quote(&text, usize::MAX)),
        });
        words.extend(
            self.frame
                .as_ref()
                .filter(|_| self.level >= Level::Warn)
                .map(|frame| format!("at {}", inline(&frame.place(origin), 160))),
        );
        words.extend((self.repeats > 0).then(|| format!("({} times)", self.repeats + 1)));
        words.join(" ")
    }

    /// The line that threw. That of a `console.error` call would only repeat the message.
    pub(crate) fn render_details(&self, out: &mut Text) {
        let thrown = self.caught || matches!(self.origin, LogOrigin::Exception | LogOrigin::Rejection);
        self.frame.iter().filter(|_| thrown).filter_map(|frame| frame.code.as_ref()).for_each(|code| out.block(code));
    }
}

pub(crate) fn render_stack(out: &mut Text, stack: &[Frame], origin: &str) {
    for frame in stack {
        let function = if frame.function.is_empty() { String::new() } else { inline(&frame.function, 80) + " " };
        let column = frame.original.as_ref().map_or(frame.column, |original| original.column);
        say!(out, "  at {function}{}:{column}", inline(&frame.place(origin), 160));
        frame.code.iter().for_each(|code| say!(out, "    {}", inline(code, 200)));
    }
}
