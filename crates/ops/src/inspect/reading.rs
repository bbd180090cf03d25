//! The page as a text: Markdown, or its accessibility tree.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::text::{count, inline};
use tapline_model::{Result, TabId, Target};
use tapline_page::Audit;

use crate::bulk::Bulk;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

/// Read the page's main content as Markdown: headings, lists, tables, links and code.
///
/// What is hidden is left out, and so are fields and frames. To read a frame, give it as the target.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Markdown {
    /// Only this element.
    target: Option<Target>,
    /// Keep navigation, headers, footers and sidebars.
    #[serde(default)]
    all: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct PageText {
    tab: TabId,
    url: String,
    #[serde(flatten)]
    content: Bulk,
}

impl Operation for Markdown {
    const SPEC: Spec = Spec::reads("markdown", Group::Inspect).needs(Needs::Tab);
    type Output = PageText;

    async fn run(self, cx: &Context) -> Result<PageText> {
        let tab = cx.tab()?;
        let text = tab.guard(tab.page().markdown(self.target.as_ref(), self.all)).await?;
        Ok(PageText { tab: tab.id(), url: tab.state().url, content: Bulk::of(cx, "page.md", text)? })
    }
}

/// The browser's full accessibility tree, as a screen reader is given it, without the values of text fields.
///
/// It is slower and longer than a snapshot, and has no refs. With `audit`, axe-core checks the page as it is now.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Accessibility {
    /// Only this element and what is in it.
    target: Option<Target>,
    /// In place of the tree, list what breaks the rules of axe-core, which the project must have installed.
    #[serde(default)]
    audit: bool,
}

impl Operation for Accessibility {
    const SPEC: Spec = Spec::reads("accessibility", Group::Inspect)
        .needed_for("a11y screen reader aria axe wcag audit")
        .needs(Needs::Tab);
    type Output = PageText;

    async fn run(self, cx: &Context) -> Result<PageText> {
        let tab = cx.tab()?;
        let text = match self.audit {
            true => describe(&tab.guard(tab.page().audit(self.target.as_ref(), &cx.client.axe_script()?)).await?),
            false => tab.guard(tab.page().accessibility_tree(self.target.as_ref())).await?,
        };
        Ok(PageText { tab: tab.id(), url: tab.state().url, content: Bulk::of(cx, "accessibility.txt", text)? })
    }
}

fn describe(Audit { version, violations, passes, undecided }: &Audit) -> String {
    let mut lines =
        vec![format!("axe-core {}: {} broken, {passes} held", inline(version, 20), count(violations.len(), "rule"))];
    for it in violations {
        lines.push(format!(
            "{} {}, {}: {}",
            inline(&it.impact, 20),
            inline(&it.rule, 60),
            count(it.count, "element"),
            inline(&it.help, 200)
        ));
        lines.extend(
            it.elements
                .iter()
                .map(|one| format!("  {} css={}: {}", one.element, inline(&one.selector, 120), inline(&one.why, 240))),
        );
    }
    lines.extend(
        (!undecided.is_empty())
            .then(|| format!("undecided, for a person to check: {}", inline(&undecided.join(", "), 400))),
    );
    lines.join("\n")
}

impl Output for PageText {
    fn render(&self, out: &mut Text) {
        say!(
            out,
            "{} {}{}",
            self.tab,
            inline(&self.url, 200),
            if self.content.is_empty() { " shows nothing there" } else { "" }
        );
        self.content.render(out);
    }
}
