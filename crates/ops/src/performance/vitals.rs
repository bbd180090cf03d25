//! The Core Web Vitals, each with its rating and its element.

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_model::Result;
use tapline_model::text::{count, inline, size};
use tapline_page::Vital;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

/// LCP, CLS, INP, FCP and TTFB with the element responsible, and memory and DOM counts.
///
/// They are of the page as it has been used so far, without its frames. Reload it first to measure a load.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Vitals {}

impl Operation for Vitals {
    const SPEC: Spec =
        Spec::reads("vitals", Group::Performance).needed_for("slow page speed performance load").needs(Needs::Tab);
    type Output = tapline_page::Vitals;

    async fn run(self, cx: &Context) -> Result<Self::Output> {
        let tab = cx.tab()?;
        tab.guard(tab.page().vitals()).await
    }
}

impl Output for tapline_page::Vitals {
    fn render(&self, out: &mut Text) {
        let quick = format!("under 104 ms, good ({})", count(self.interactions as usize, "interaction"));
        let no_inp = if self.interactions == 0 { "none: no click or key press has been measured" } else { &quick };
        // With the most that is good, and the most that is not poor.
        for (name, vital, good, fair, absent) in [
            ("LCP", &self.lcp, 2500.0, 4000.0, "none: no content was painted before the first input"),
            ("CLS", &self.cls, 0.1, 0.25, "none"),
            ("INP", &self.inp, 200.0, 500.0, no_inp),
            ("FCP", &self.fcp, 1800.0, 3000.0, "none: no content has been painted"),
            ("TTFB", &self.ttfb, 800.0, 1800.0, "none"),
        ] {
            let Some(Vital { value, element, selector }) = vital else {
                say!(out, "{name} {absent}");
                continue;
            };
            let (alarm, rating) = match *value {
                value if value <= good => ("", "good"),
                value if value <= fair => ("! ", "needs improvement"),
                _ => ("! ", "poor"),
            };
            let (value, verb) =
                if name == "CLS" { (format!("{value:.3}"), " moved") } else { (format!("{value:.0} ms"), "") };
            let culprit = element
                .as_ref()
                .zip(selector.as_ref())
                .map(|(element, selector)| format!(": {element} ({}){verb}", inline(selector, 60)));
            say!(out, "{alarm}{name} {value}, {rating}{}", culprit.unwrap_or_default());
        }
        self.overflowed
            .then(|| out.line("the browser has stopped keeping shifts or interactions, so a later one may be worse"));
        let [elements, nodes, listeners] =
            [(self.elements, "element"), (self.nodes, "node"), (self.listeners, "listener")]
                .map(|(n, noun)| count(n as usize, noun));
        say!(out, "{elements}; the process holds {nodes}, {listeners} and {} of JS heap", size(self.heap_bytes));
    }
}
