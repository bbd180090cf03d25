//! Findings: what a stretch of the timeline shows that no single line of it does.
//!
//! Each is a pure function in a file of its own. Readers believe them, so one states facts with ids, and stays silent
//! where an innocent reading is as likely.

mod auth_dropped;
mod code;
mod cors;
mod duplicate_submit;
mod error_after_response;
mod failure_in_2xx;
mod garbled_text;
mod html_for_json;
mod malformed_message;
mod n_plus_one;
mod no_effect;
mod not_taken;
mod out_of_order;
mod overflow;
mod render_loop;
mod request_loop;
mod retry;
mod routine;
#[cfg(test)]
mod scene;
mod secret_to_third_party;
mod shape;
mod shape_changed;
mod still_loading;
mod stream_broken;
mod stretch;
mod swallowed;
mod symptom;
mod telling;
mod uncommitted;
mod writes;

use std::fmt;

pub use code::of_code;
pub use garbled_text::{ACCIDENTS, has_word};
pub use no_effect::had_no_effect;
pub use retry::Retry;
pub use routine::{is_hop, is_routine};
use schemars::JsonSchema;
pub use secret_to_third_party::Outbound;
use serde::{Deserialize, Serialize};
pub use shape::shape;
pub use shape_changed::question;
pub use stretch::Stretch;
pub use swallowed::explains_failure;
pub use symptom::{Symptom, SymptomKind, endpoint, path_template, symptoms, undecided};
use tapline_model::{EventId, RequestId, name_of};
pub use telling::telling;
pub use writes::is_command;

/// Causes come before symptoms.
const FINDERS: [fn(&Stretch) -> Vec<Finding>; 21] = [
    code::find,
    not_taken::find,
    cors::find,
    auth_dropped::find,
    auth_dropped::find_in_backend,
    uncommitted::find,
    n_plus_one::find,
    failure_in_2xx::find,
    html_for_json::find,
    shape_changed::find,
    malformed_message::find,
    stream_broken::find,
    request_loop::find,
    render_loop::find,
    out_of_order::find,
    duplicate_submit::find,
    error_after_response::find,
    garbled_text::find,
    still_loading::find,
    overflow::find,
    no_effect::find,
];

/// One fault can hit every request of a page, and a few examples say as much as all.
const MOST_OF_A_KIND: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: FindingKind,
    /// What it is about, the main one first.
    pub ids: Vec<EventId>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    #[serde(rename = "failure-in-2xx")]
    FailureIn2xx,
    HtmlForJson,
    ShapeChanged,
    AuthDropped,
    Cors,
    ErrorAfterResponse,
    GarbledText,
    OutOfOrder,
    MalformedMessage,
    StreamBroken,
    DuplicateSubmit,
    StillLoading,
    NoEffect,
    SecretToThirdParty,
    NPlusOne,
    Uncommitted,
    BuildError,
    StaleCode,
    RequestLoop,
    RenderLoop,
    Overflow,
    NotTaken,
}

pub fn find(stretch: &Stretch) -> Vec<Finding> {
    FINDERS.iter().flat_map(|finder| fold(finder(stretch))).collect()
}

fn fold(mut findings: Vec<Finding>) -> Vec<Finding> {
    let rest = findings.split_off(findings.len().min(MOST_OF_A_KIND));
    if let Some(last) = findings.last_mut().filter(|_| !rest.is_empty()) {
        last.text += &format!(" (and {} more of this kind)", rest.len());
        last.ids.extend(rest.iter().filter_map(|finding| finding.ids.first()));
    }
    findings
}

/// ` at app.py:7`, or nothing.
fn place(stack: &[tapline_model::Frame]) -> String {
    let frame = tapline_sources::main_frame(stack);
    frame.map(|frame| format!(" at {}", tapline_model::text::inline(&frame.place(""), 160))).unwrap_or_default()
}

impl Finding {
    fn about(kind: FindingKind, requests: impl IntoIterator<Item = RequestId>, text: String) -> Self {
        Self { kind, ids: requests.into_iter().map(EventId::Request).collect(), text }
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&name_of(self))
    }
}

#[cfg(test)]
mod tests {
    use crate::scene::*;

    #[test]
    fn many_findings_of_a_kind_fold() {
        let scene = (1..=5).fold(Scene::click(), |scene, id| scene.request(get(id, "/x", r#"{"ok":false}"#)));
        let lines = scene.findings();
        assert_eq!(lines.len(), 3);
        assert_eq!(lines[2], "failure-in-2xx r3 is 200, but its body says ok: false (and 2 more of this kind)");
    }
}
