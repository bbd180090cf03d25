//! Taking a tab to a page, and opening another.

use schemars::JsonSchema;
use serde::Deserialize;
use tapline_engine::Tab;
use tapline_model::{Action, Error, Result, address_bar};

use crate::context::Context;
use crate::effects::Effects;
use crate::operation::Operation;
use crate::{Group, Needs, Spec};
use tapline_proof::step::Meaning;

const MOVES: [&str; 3] = ["back", "forward", "reload"];

/// Open a page, starting the browser if needed. Gives effects and a snapshot.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Navigate {
    /// A URL or path, or back, forward, reload.
    ///
    /// A path is taken from the `base_url` setting, or else from the tab's page.
    url: String,
    /// Bypass the cache.
    #[serde(default)]
    hard: bool,
    /// Open it in a new tab, which becomes the current one.
    #[serde(default)]
    #[schemars(extend("obvious" = true))]
    new_tab: bool,
}

impl Operation for Navigate {
    const SPEC: Spec = Spec::acts("navigate", Group::Browser)
        .needs(Needs::Action)
        .by_default()
        .example(r#"{"url":"localhost:3000/account"}"#);
    type Output = Effects;

    fn check(&self, cx: &Context) -> Result<()> {
        match as_move(&self.url) {
            Some(word) if self.new_tab => Err(Error::invalid(format!("a new tab has no page for {word}"))),
            Some(_) => Ok(()),
            // An earlier step may yet open the page that a path is taken from.
            None => allowed_url(cx, &self.url, Some("http://localhost")).map(drop),
        }
    }

    fn meaning(&self) -> Meaning {
        Meaning::Open { url: Some(self.url.clone()), new_tab: self.new_tab, isolated: false }
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        if let Some(word) = as_move(&self.url) {
            return go(cx, &*cx.tab()?, word.to_owned(), self.hard).await;
        }
        let (namespace, url) = (cx.namespace()?, destination(cx, &self.url)?);
        let tab = match self.new_tab {
            true => namespace.tabs.open(&cx.client, None).await?,
            false => namespace.tabs.to_navigate(&cx.client, cx.named_tab()).await?,
        };
        go(cx, &tab, url, self.hard).await
    }
}

/// Open a new tab, which becomes the current one.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TabOpen {
    /// The page to open (about:blank).
    url: Option<String>,
    /// The name of an isolated (incognito) context. Tabs with the same name share cookies and storage, which go with
    /// the last of them.
    isolated: Option<String>,
}

impl Operation for TabOpen {
    const SPEC: Spec =
        Spec::acts("tab_open", Group::Browser).in_flows().example(r#"{"url":"/login","isolated":"second-user"}"#);
    type Output = Effects;

    fn meaning(&self) -> Meaning {
        Meaning::Open { url: self.url.clone(), new_tab: true, isolated: self.context().is_some() }
    }

    async fn run(self, cx: &Context) -> Result<Effects> {
        let url = destination(cx, self.url.as_deref().unwrap_or("about:blank"))?;
        go(cx, &*cx.namespace()?.tabs.open(&cx.client, self.context()).await?, url, false).await
    }
}

impl TabOpen {
    fn context(&self) -> Option<&str> {
        self.isolated.as_deref().filter(|name| !matches!(*name, "" | "false"))
    }
}

pub(crate) fn as_move(url: &str) -> Option<&'static str> {
    MOVES.into_iter().find(|word| word.eq_ignore_ascii_case(url.trim()))
}

pub(crate) fn destination(cx: &Context, given: &str) -> Result<String> {
    let base = cx.client.settings.base_url.clone().or_else(|| Some(cx.tab().ok()?.state().url));
    allowed_url(cx, given, base.as_deref())
}

fn allowed_url(cx: &Context, given: &str, base: Option<&str>) -> Result<String> {
    let url = address_bar::resolve(given, base)?;
    if !cx.client.is_user() {
        address_bar::check_for_agent(&url)?;
    }
    cx.client.settings.hosts.check(url.as_str())?;
    if tapline_net::dashboard::is_at(url.as_str()) {
        let error = tapline_model::Error::new(tapline_model::Code::Denied, "the dashboard acts as the user");
        return Err(error.hint("it opens only in a tab that tapline does not drive"));
    }
    cx.client.files().check_url(url.as_str())?;
    Ok(url.into())
}

async fn go(cx: &Context, tab: &Tab, url: String, hard: bool) -> Result<Effects> {
    let namespace = cx.namespace()?;
    namespace.tabs.confine(&cx.client, tab, &url).await;
    let navigation = cx.perform_in(tab, Action::Navigate(tapline_model::Navigate { url: url.clone(), hard }));
    if cx.in_flow {
        return navigation.await;
    }
    let tabs = namespace.tabs.in_browser_of(tab.id())?;
    namespace.history.visit(&tabs, tab, namespace.timeline.head(), &url, navigation).await
}
