//! Frames, elements by selector, and pointing one out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{count, inline, quote};
use tapline_model::{Element, Error, Result, Target};
use tapline_page::{ElementFacts, ElementQuery, FrameFacts, Listed};

use crate::arguments::check_range;
use crate::bulk::Bulk;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

/// List the page's visible frames, each with its URL and the ref of its iframe.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Frames {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct FrameList {
    frames: Vec<FrameFacts>,
}

impl Operation for Frames {
    const SPEC: Spec = Spec::reads("frames", Group::Inspect).needs(Needs::Tab).positional(0);
    type Output = FrameList;

    async fn run(self, cx: &Context) -> Result<FrameList> {
        let tab = cx.tab()?;
        Ok(FrameList { frames: tab.guard(tab.page().list_frames()).await? })
    }
}

impl Output for FrameList {
    fn render(&self, out: &mut Text) {
        for FrameFacts { depth, element, url, title, size, remote } in &self.frames {
            let what = element.as_ref().and_then(|it| it.reference).map_or("page".into(), |it| format!("frame {it}"));
            let size = size.iter().map(u32::to_string).collect::<Vec<_>>().join("×");
            let remote = if *remote { ", in another process" } else { "" };
            say!(out, "{}{what} {} {} {size}{remote}", " ".repeat(*depth), quote(title, 80), inline(url, 200));
        }
    }
}

/// List elements by CSS selector, hidden ones too, with refs, boxes, computed styles and HTML.
///
/// It searches every visible frame and shadow root. With neither selector nor target it takes the whole document.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Elements {
    /// A CSS selector.
    selector: Option<String>,
    /// Search only inside this. Without a selector, this element itself.
    target: Option<Target>,
    /// CSS properties whose computed values to give.
    #[serde(default)]
    styles: Vec<String>,
    /// Give their HTML too.
    #[serde(default)]
    html: bool,
    /// The most elements to give (20).
    limit: Option<usize>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ElementList {
    /// How many match.
    total: usize,
    elements: Vec<ElementFacts>,
    /// That of each element, in order.
    html: Option<Bulk>,
}

impl Operation for Elements {
    const SPEC: Spec = Spec::reads("elements", Group::Inspect)
        .needs(Needs::Tab)
        .example(r#"{"selector":".card","styles":["display"]}"#);
    type Output = ElementList;

    fn check(&self, _: &Context) -> Result<()> {
        check_range("limit", self.limit, 1, 1000)
    }

    async fn run(self, cx: &Context) -> Result<ElementList> {
        let Self { selector, target, styles, html, limit } = self;
        let selector = selector.as_deref().map(|given| given.strip_prefix("css=").unwrap_or(given));
        let query = ElementQuery { selector, styles: &styles, html, limit: limit.unwrap_or(20) };
        let tab = cx.tab()?;
        let Listed { total, mut elements } = tab.guard(tab.page().list_elements(target.as_ref(), &query)).await?;
        let markup: Vec<String> = elements.iter_mut().filter_map(|element| element.html.take()).collect();
        let html = (!markup.is_empty()).then(|| Bulk::of(cx, "elements.html", markup.join("\n"))).transpose()?;
        cx.allow_long_if(limit.is_some());
        Ok(ElementList { total, elements, html })
    }
}

pub(super) fn describe(ElementFacts { element, selector, bounds, visible, .. }: &ElementFacts) -> String {
    let place = match bounds[..] {
        [x, y, width, height] if *visible => format!("{width}×{height} at {x},{y}"),
        _ => "hidden".into(),
    };
    format!("{} {element}, {place}", inline(selector, 80))
}

impl Output for ElementList {
    fn render(&self, out: &mut Text) {
        match self.total {
            0 => out.line("no element matches"),
            total if total > self.elements.len() => {
                say!(out, "{} of {}; raise limit for more", self.elements.len(), count(total, "element"))
            }
            _ => {}
        }
        for facts in &self.elements {
            out.line(describe(facts));
            let styles: Vec<_> =
                facts.styles.iter().map(|(name, value)| inline(&format!("{name}: {value}"), 200)).collect();
            out.block(&styles.join("; "));
        }
        self.html.iter().for_each(|html| html.render(out));
    }
}

/// Point an element out with DevTools' overlay, for a person or a screenshot. The page cannot see it.
///
/// It scrolls the element into view, and stays until the next highlight or navigation.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Highlight {
    /// The element.
    target: Option<Target>,
    /// Take the highlight away.
    #[serde(default)]
    clear: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Highlighted {
    element: Option<Element>,
}

impl Operation for Highlight {
    const SPEC: Spec = Spec::reads("highlight", Group::Inspect).needs(Needs::Tab).example(r#"{"target":"e7"}"#);
    type Output = Highlighted;

    fn check(&self, _: &Context) -> Result<()> {
        if self.clear == self.target.is_some() { Err(Error::invalid("give either target or clear")) } else { Ok(()) }
    }

    async fn run(self, cx: &Context) -> Result<Highlighted> {
        let tab = cx.tab()?;
        Ok(Highlighted { element: tab.guard(tab.page().highlight(self.target.as_ref())).await? })
    }
}

impl Output for Highlighted {
    fn render(&self, out: &mut Text) {
        say!(out, "highlighted: {}", self.element.as_ref().map_or("nothing".into(), Element::to_string));
    }
}
