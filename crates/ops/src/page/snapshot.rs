//! The page as a tree of roles, names and refs, and finding an element in it by description.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tapline_engine::Tab;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Ref, Result, TabId, Target, is_default};
use tapline_page::SnapshotOptions;

use crate::arguments::check_range;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

const MATCHES: usize = 8;

/// The page as a tree of roles, names, values and refs, across frames and shadow roots.
///
/// Within the budget, the viewport comes first and repeated rows fold. A line such as `… 1970 more rows after e61`
/// stands for what was left out, and `after` shows it.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Snapshot {
    /// Only the best matches for a description, e.g. accept cookies button.
    find: Option<String>,
    /// Only inside this element.
    target: Option<Target>,
    /// Tokens (2000).
    budget: Option<usize>,
    /// Only what differs from the last snapshot.
    #[serde(default)]
    changes: bool,
    /// Only this many levels.
    #[schemars(extend("obvious" = true))]
    depth: Option<u32>,
    /// Only elements with this role.
    #[schemars(extend("obvious" = true))]
    role: Option<String>,
    /// Only what is on the screen.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    viewport: bool,
    /// Continue after this ref.
    after: Option<Ref>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Outline {
    tab: TabId,
    #[serde(flatten)]
    snapshot: tapline_page::Snapshot,
    /// The arguments that narrowed it.
    #[serde(default, skip_serializing_if = "is_default")]
    narrowed: Map<String, Value>,
}

impl Operation for Snapshot {
    const SPEC: Spec = Spec::reads("snapshot", Group::Page)
        .needed_for("read page content structure")
        .needs(Needs::Tab)
        .by_default()
        .example(r#"{"target":"dialog \"Checkout\""}"#);
    type Output = Outline;

    fn check(&self, _: &Context) -> Result<()> {
        check_range("budget", self.budget, 100, 500_000)
    }

    async fn run(self, cx: &Context) -> Result<Outline> {
        let Self { find, target, budget, changes, depth, role, viewport, after } = self;
        if let Some(description) = find.filter(|description| !description.trim().is_empty()) {
            return Find { description, target, limit: None }.run(cx).await;
        }
        let usual = SnapshotOptions::default().budget;
        cx.allow_long_if(budget > Some(usual));
        Outline::of(
            cx,
            &*cx.tab()?,
            &SnapshotOptions {
                target,
                budget: budget.unwrap_or(usual),
                depth,
                role,
                viewport,
                changes,
                after,
                ..SnapshotOptions::default()
            },
        )
        .await
    }
}

/// Rank the page's elements for a loose description.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Find {
    /// What to look for, such as `accept cookies button`.
    description: String,
    /// Only inside this element.
    target: Option<Target>,
    /// The most matches to give (8).
    limit: Option<usize>,
}

impl Operation for Find {
    const SPEC: Spec =
        Spec::reads("find", Group::Page).needs(Needs::Tab).example(r#"{"description":"accept cookies button"}"#);
    type Output = Outline;

    fn check(&self, _: &Context) -> Result<()> {
        check_range("limit", self.limit, 1, 200)
    }

    async fn run(self, cx: &Context) -> Result<Outline> {
        let tab = cx.tab()?;
        let nodes =
            tab.guard(tab.page().find(&self.description, self.target.as_ref(), self.limit.unwrap_or(MATCHES))).await?;
        let snapshot = tapline_page::Snapshot { url: tab.state().url, nodes, ..Default::default() };
        Ok(Outline { tab: tab.id(), snapshot, narrowed: Map::from_iter([("find".into(), self.description.into())]) })
    }
}

impl Outline {
    pub(crate) async fn of(cx: &Context, tab: &Tab, options: &SnapshotOptions) -> Result<Self> {
        let SnapshotOptions { target, depth, role, viewport, .. } = options;
        let narrowed = [
            ("target", json!(target)),
            ("role", json!(role)),
            ("depth", json!(depth)),
            ("viewport", json!(viewport.then_some(true))),
        ];
        let narrowed = narrowed
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        let snapshot = tab.guard(tab.page().snapshot(options)).await?;
        if !cx.in_flow && !cx.midway {
            cx.namespace()?.tabs.note_shown(&cx.client, &snapshot.framing);
        }
        Ok(Self { tab: tab.id(), snapshot, narrowed })
    }

    /// Under an action's effects, which have given the tab and the URL.
    pub(crate) fn render_below(&self, out: &mut Text) {
        say!(out, "page {}", quote(&self.snapshot.title, 200));
        self.render_lines(out);
    }

    fn render_lines(&self, out: &mut Text) {
        let tapline_page::Snapshot { nodes, changes, omitted, resume, .. } = &self.snapshot;
        nodes.iter().for_each(|node| say!(out, "{}{node}", " ".repeat(node.depth as usize)));
        changes.iter().flatten().for_each(|change| out.line(change));
        match changes {
            Some(changes) if changes.is_empty() && *omitted == 0 => out.line("no changes since the last snapshot"),
            None if nodes.is_empty() && self.narrowed.is_empty() => out.line("the page shows nothing"),
            None if nodes.is_empty() => {
                say!(out, "nothing matches; see what there is: {}", out.call("snapshot", json!({})))
            }
            _ => {}
        }
        if *omitted > 0 {
            let mut args = self.narrowed.clone();
            args.extend(resume.map(|after| ("after".to_owned(), json!(after))));
            say!(
                out,
                "{} left out; use find, or go on: {}",
                count(*omitted, "node"),
                out.call("snapshot", args.into())
            );
        }
    }
}

impl Output for Outline {
    fn render(&self, out: &mut Text) {
        if !self.narrowed.contains_key("find") {
            say!(out, "{} {} {}", self.tab, quote(&self.snapshot.title, 200), inline(&self.snapshot.url, 200));
        }
        self.render_lines(out);
    }
}
