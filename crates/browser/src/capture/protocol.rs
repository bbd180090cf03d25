//! The protocol's types that more than one kind of event carries.

use serde::{Deserialize, Deserializer};
use tapline_model::{Frame, Headers};

/// Frames past this are dropped: they are the framework's, and each may cost a source map.
pub(super) const STACK_DEPTH: usize = 12;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct StackTrace {
    call_frames: Vec<CallFrame>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct CallFrame {
    function_name: String,
    script_id: String,
    url: String,
    line_number: i64,
    column_number: i64,
}

impl CallFrame {
    pub(super) fn into_frame(self) -> Frame {
        let from_one = |number: i64| u32::try_from(number + 1).unwrap_or(0).max(1);
        let (line, column) = (from_one(self.line_number), from_one(self.column_number));
        Frame { function: self.function_name, url: self.url, line, column, script: self.script_id, ..Frame::default() }
    }
}

impl StackTrace {
    /// The frames, or `place` alone when there are none.
    pub(super) fn or(self, place: CallFrame) -> Vec<Frame> {
        let frames = if self.call_frames.is_empty() { vec![place] } else { self.call_frames };
        page_frames(frames.into_iter().map(CallFrame::into_frame))
    }
}

/// Leaves out tapline's own scripts, and code that has no place to point to.
pub(super) fn page_frames(frames: impl Iterator<Item = Frame>) -> Vec<Frame> {
    frames.filter(|frame| !frame.url.is_empty() && !frame.url.starts_with("tapline:")).take(STACK_DEPTH).collect()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Initiator {
    #[serde(rename = "type")]
    kind: String,
    stack: StackTrace,
    #[serde(flatten)]
    place: CallFrame,
}

impl From<Initiator> for tapline_model::Initiator {
    fn from(Initiator { kind, stack, place }: Initiator) -> Self {
        let stack = if kind == "preflight" { Vec::new() } else { stack.or(place) };
        Self { kind, stack }
    }
}

/// The protocol sends headers as an object, with the values of a repeated header joined by line feeds.
pub(super) fn headers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Headers, D::Error> {
    let object = serde_json::Map::deserialize(deserializer)?;
    let pairs = object.iter().flat_map(|(name, values)| {
        values.as_str().unwrap_or_default().split('\n').map(move |value| (name.as_str(), value))
    });
    Ok(pairs.collect())
}
