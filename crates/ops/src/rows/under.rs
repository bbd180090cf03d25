//! What the rows of a backend's events share: the request that they are under, and their place in the code.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::inline;
use tapline_model::{Event, EventCause, Frame, RequestId, is_default};

/// With no frame in the app, this many of its packages' are named.
const LIBRARY_FRAMES: usize = 3;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Under {
    /// The request that its process was serving.
    #[serde(skip_serializing_if = "is_default")]
    pub caused_by: Option<RequestId>,
    /// Failing that, a request that was under way, which proves no connection.
    #[serde(skip_serializing_if = "is_default")]
    pub during: Option<RequestId>,
}

impl Under {
    pub(crate) fn of(event: &Event) -> Self {
        Self {
            caused_by: event.cause.and_then(EventCause::traced_request),
            during: event.cause.and_then(EventCause::coinciding_request),
        }
    }

    pub(crate) fn parent(self) -> Option<RequestId> {
        self.caused_by.or(self.during)
    }

    /// What ends a line that does not stand under its request.
    pub(crate) fn link(self) -> String {
        let caused = self.caused_by.map(|id| format!(" (caused by {id})"));
        caused.or(self.during.map(|id| format!(" (during {id})"))).unwrap_or_default()
    }

    /// What starts one that does.
    pub(crate) fn lead(self) -> &'static str {
        if self.during.is_some() { "during it: " } else { "" }
    }
}

/// The app's own line, or else the innermost few, each called from the next.
pub(crate) fn place_of(stack: &[Frame], origin: &str) -> Option<String> {
    let place = |frame: &Frame| match frame.line {
        0 => inline(&frame.function, 160),
        _ => inline(&frame.place(origin), 160),
    };
    let main = tapline_sources::main_frame(stack)?;
    if !main.library {
        return Some(place(main));
    }
    let mut places: Vec<_> = stack.iter().map(place).collect();
    places.dedup();
    places.truncate(LIBRARY_FRAMES);
    Some(places.join(" < "))
}
