//! Listing, focusing and closing tabs. None of it needs a page that answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{BrowserStatus, End, Tab};
use tapline_model::text::{inline, quote};
use tapline_model::{Dialog, Emulation, Result, TabId, is_default};
use tapline_proof::step::Meaning;

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::rows::describe_dialog;
use crate::text::Text;
use crate::{Group, Needs, Spec};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct TabRow {
    id: TabId,
    url: String,
    title: String,
    current: bool,
    /// The name of its isolated context.
    #[serde(skip_serializing_if = "is_default")]
    isolated: Option<String>,
    /// False for a tab of an attached browser until it is first used.
    captured: bool,
    #[serde(skip_serializing_if = "is_default")]
    loading: bool,
    #[serde(skip_serializing_if = "is_default")]
    crashed: bool,
    #[serde(skip_serializing_if = "is_default")]
    dialog: Option<Dialog>,
    #[serde(skip_serializing_if = "is_default")]
    emulation: Emulation,
}

impl TabRow {
    pub(crate) fn of(tab: &Tab, current: Option<TabId>) -> Self {
        let state = tab.state();
        Self {
            id: tab.id(),
            current: current == Some(tab.id()),
            captured: true,
            loading: state.loading,
            crashed: state.end == Some(End::Crashed),
            dialog: state.dialog,
            emulation: tab.emulation(),
            url: state.url,
            ..Self::default()
        }
    }
}

impl std::fmt::Display for TabRow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.crashed { "! " } else { "" }, self.id)?;
        if !self.title.is_empty() && !self.url.ends_with(&self.title) {
            write!(f, " {}", quote(&self.title, 80))?;
        }
        write!(f, " {}", inline(&self.url, 160))?;
        let states = [
            (self.current, "current"),
            (self.loading, "loading"),
            (self.crashed, "crashed"),
            (!self.captured, "captured once used"),
        ];
        let mut remarks: Vec<String> =
            states.iter().filter(|(holds, _)| *holds).map(|(_, word)| (*word).to_owned()).collect();
        remarks.extend(self.isolated.as_ref().map(|name| format!("isolated as {}", quote(name, 40))));
        remarks.extend(self.dialog.as_ref().map(describe_dialog));
        remarks.extend((!is_default(&self.emulation)).then(|| format!("emulates {}", self.emulation)));
        if remarks.is_empty() { Ok(()) } else { write!(f, " ({})", remarks.join(", ")) }
    }
}

/// List open tabs. Pass `tab` to a tool to switch.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Tabs {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct TabList {
    /// The tab that the call closed.
    #[serde(default, skip_serializing_if = "is_default")]
    closed: Option<TabId>,
    tabs: Vec<TabRow>,
    /// The list is empty, and may be so only because the extension shows no tab that is not enabled.
    #[serde(default, skip_serializing_if = "is_default")]
    only_enabled: bool,
}

impl Operation for Tabs {
    const SPEC: Spec = Spec::reads("tabs", Group::Browser).by_default();
    type Output = TabList;

    async fn run(self, cx: &Context) -> Result<TabList> {
        let namespace = cx.namespace()?;
        let (listed, current) = (namespace.tabs.list(&cx.client).await?, namespace.tabs.current(&cx.client));
        let row = |info: tapline_engine::TabInfo| {
            let known = info.tab.map_or_else(
                || TabRow { id: info.id, url: info.url, ..TabRow::default() },
                |tab| TabRow::of(&tab, current),
            );
            TabRow { title: info.title, isolated: info.context, ..known }
        };
        let only_enabled = listed.is_empty() && namespace.tabs.browser_status(&cx.client).is_ok_and(|it| it.extension);
        Ok(TabList { closed: None, tabs: listed.into_iter().map(row).collect(), only_enabled })
    }
}

impl Output for TabList {
    fn render(&self, out: &mut Text) {
        self.closed.iter().for_each(|tab| say!(out, "closed {tab}"));
        self.tabs.iter().for_each(|tab| out.line(tab));
        if self.only_enabled {
            out.line("no tab is enabled, or other namespaces have them; the user enables one in the extension's popup");
        } else if self.tabs.is_empty() {
            say!(out, "no tab is open; open one: {}", out.call("navigate", json!({ "url": "URL" })));
        }
    }
}

/// Bring a tab to the front, and make it the current one.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TabFocus {}

impl Operation for TabFocus {
    const SPEC: Spec = Spec::acts("tab_focus", Group::Browser).in_flows().needs(Needs::Tab).example(r#"{"tab":"t2"}"#);
    type Output = TabList;

    async fn run(self, cx: &Context) -> Result<TabList> {
        cx.namespace()?.tabs.focus(&*cx.tab()?).await?;
        Tabs {}.run(cx).await
    }
}

/// Close a tab, whatever its page is doing.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TabClose {}

impl Operation for TabClose {
    const SPEC: Spec = Spec::destroys("tab_close", Group::Browser).kept().needs(Needs::Tab).example(r#"{"tab":"t2"}"#);
    type Output = TabList;

    fn meaning(&self) -> Meaning {
        Meaning::CloseTab
    }

    async fn run(self, cx: &Context) -> Result<TabList> {
        let closed = cx.without_news(cx.namespace()?.tabs.close(&cx.client, cx.named_tab())).await?.id();
        Ok(TabList { closed: Some(closed), ..Tabs {}.run(cx).await? })
    }
}

/// Close the namespace's tabs and their browser, or detach from an attached one.
///
/// A launched browser that another namespace still uses stays open for it. The timeline and the rules are kept.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct BrowserClose {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Closed {
    /// As it was; absent if there was none.
    browser: Option<BrowserStatus>,
}

impl Operation for BrowserClose {
    const SPEC: Spec = Spec::destroys("browser_close", Group::Browser);
    type Output = Closed;

    async fn run(self, cx: &Context) -> Result<Closed> {
        let namespace = cx.namespace()?;
        Ok(Closed { browser: cx.without_news(async { Ok(namespace.tabs.close_browser().await) }).await? })
    }
}

impl Output for Closed {
    fn render(&self, out: &mut Text) {
        match &self.browser {
            Some(browser) if browser.attached => say!(out, "detached from {}, whose tabs stay open", browser.name),
            Some(browser) => say!(out, "closed {}", browser.name),
            None => out.line("no browser was open"),
        }
    }
}
