//! Results as JUnit XML, which CI services show.

use std::sync::LazyLock;

use maud::{PreEscaped, html};
use regex::Regex;
use tapline_model::text::inline;

pub struct Case {
    pub name: String,
    pub file: String,
    pub took_ms: u64,
    pub outcome: Outcome,
    /// Its first line is the message.
    pub evidence: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    Passed,
    Failure,
    /// It could not be judged.
    Error,
}

pub fn write(cases: &[Case]) -> String {
    let tally = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let seconds = |ms: u64| format!("{:.3}", ms as f64 / 1e3);
    let (failures, errors) = (tally(Outcome::Failure), tally(Outcome::Error));
    let time = seconds(cases.iter().map(|case| case.took_ms).sum());
    let document = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites tests=(cases.len()) failures=(failures) errors=(errors) time=(time) {
            testsuite name="tapline" tests=(cases.len()) failures=(failures) errors=(errors) skipped="0" time=(time) {
                @for case in cases {
                    @let evidence = plain(&case.evidence);
                    @let message = evidence.lines().next().unwrap_or_default();
                    "\n"
                    testcase name=(plain(&case.name)) classname=(plain(&case.file)) file=(plain(&case.file)) time=(seconds(case.took_ms)) {
                        @match case.outcome {
                            Outcome::Passed => system-out { (evidence) }
                            Outcome::Failure => failure message=(message) { (evidence) }
                            Outcome::Error => error message=(message) { (evidence) }
                        }
                    }
                }
                "\n"
            }
        }
        "\n"
    };
    document.into_string()
}

/// Whether a file is such a report, from any tool, or is empty.
pub fn is_report(bytes: &[u8]) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)^(?:\s|<\?.*?\?>|<!--.*?-->)*(?:<testsuites?[\s/>]|$)").expect("a valid regex")
    });
    START.is_match(&encoding_rs::UTF_8.decode(bytes).0)
}

/// XML has no way to write most control characters, or these two.
fn plain(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(|line| inline(line, usize::MAX)).collect();
    lines.join("\n").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
