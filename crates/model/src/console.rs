//! What a page or a process logged or threw, and where in its source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ConsoleId, ProcessName, Variable, Worker, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ConsoleEntry {
    pub id: ConsoleId,
    pub level: Level,
    pub origin: LogOrigin,
    /// The arguments as a console would print them. For a thrown error: `TypeError: message`, with no stack.
    pub text: String,
    /// Innermost frame first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stack: Vec<Frame>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<Worker>,
    /// The browser's note that a request failed, or a line of an access log. The request's own record tells it better.
    #[serde(skip_serializing_if = "is_default")]
    pub about_request: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<ProcessName>,
    /// The exceptions that led to it, nearest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Thrown>,
    /// It tells of a bug, though its level is below `error`.
    #[serde(skip_serializing_if = "is_default")]
    pub alarm: bool,
    /// Where the component that it names is declared, when its stack has no frame in the app.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub component: Option<Box<Frame>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Thrown {
    /// `TypeError: message`
    pub text: String,
    /// Innermost frame first.
    pub stack: Vec<Frame>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Debug,
    #[default]
    Log,
    Info,
    Warn,
    Error,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LogOrigin {
    /// A call of `console`.
    #[default]
    Console,
    /// An uncaught error.
    Exception,
    /// An unhandled promise rejection.
    Rejection,
    /// The browser's own log, such as a Content Security Policy violation.
    Browser,
    /// An entry of the browser's Issues panel.
    Issue,
    /// What a process printed or logged.
    Output,
    /// An exception that a process logged, or that was caught in a request or an action that then failed.
    Caught,
    /// A span that is no request and no statement.
    Span,
    /// Stands for what a process reported past a limit.
    Limit,
}

/// A place in a script. Lines and columns count from 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Frame {
    #[serde(skip_serializing_if = "is_default")]
    pub function: String,
    /// The script as it was served. In a process, the file, from the project's root if it is in there.
    pub url: String,
    pub line: u32,
    pub column: u32,
    /// The place before bundling, when the script has a source map.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<Original>,
    /// The text of that line, from the original source where the map holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// It is in a package or the runtime.
    #[serde(skip_serializing_if = "is_default")]
    pub library: bool,
    /// Its script's lines are so long that a place needs its column.
    #[serde(skip_serializing_if = "is_default")]
    pub minified: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<Variable>,
    /// The browser's id for the script, which tells an attribute's handler from a script on the same line.
    #[serde(skip)]
    pub script: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Original {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Frame {
    /// `src/renew.js:14`: the original place if known, else the served one, shortened against `origin`.
    pub fn place(&self, origin: &str) -> String {
        let file = self.file(origin);
        match &self.original {
            Some(original) => format!("{file}:{}", original.line),
            None if self.minified => format!("{file}:{}:{}", self.line, self.column),
            None => format!("{file}:{}", self.line),
        }
    }

    /// The file of [`Self::place`]. One in a package is named from the package's folder.
    pub fn file(&self, origin: &str) -> String {
        let within = |file: &str, folders: &[&str]| {
            let path = format!("/{}", file.replace('\\', "/"));
            folders.iter().find_map(|folder| Some(path.rsplit_once(folder)?.1)).unwrap_or(file).to_owned()
        };
        let folders = ["/node_modules/", "/site-packages/", "/dist-packages/", "/gems/", "/pkg/mod/", "/lib/"];
        let script = self.url.split(['?', '#']).next().unwrap_or_default();
        match &self.original {
            Some(original) => within(&original.file, &folders[..1]),
            None if self.library && !self.url.starts_with("http") => within(&self.url, &folders),
            None => crate::short_url(script, origin).to_owned(),
        }
    }
}

impl ConsoleEntry {
    /// It was thrown, and nothing caught it.
    pub fn is_uncaught(&self) -> bool {
        self.level == Level::Error && matches!(self.origin, LogOrigin::Exception | LogOrigin::Rejection)
    }

    /// Uncaught, or one of the language's own errors that was caught and logged, as frameworks do for their components.
    pub fn is_crash(&self) -> bool {
        const BUILT_IN: [&str; 4] = ["TypeError: ", "RangeError: ", "ReferenceError: ", "SyntaxError: "];
        let is_logged = self.level == Level::Error && self.origin == LogOrigin::Console;
        self.is_uncaught() || (is_logged && BUILT_IN.iter().any(|name| self.text.contains(name)))
    }
}
