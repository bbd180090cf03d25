//! The person's side when they are not at the browser: what is asked of them, the tab's picture, and their input.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Asked, Front, Observation, fingerprint, now};
use tapline_model::text::quote;
use tapline_model::{Answer, Code, Dialog, Error, Navigate, Result, TabId, name_of};
use tapline_page::{RemoteInput, Reply, Screen};
use tokio::time::timeout;

use crate::arguments::check_range;
use crate::browser::{as_move, destination};
use crate::context::{Context, Picture};
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

const PICTURE_WITHIN: Duration = Duration::from_secs(3);
const MOST_EVENTS: usize = 2000;

/// What counts as the person's own can come from nowhere else.
fn check_dashboard(cx: &Context) -> Result<()> {
    match cx.client.front {
        Front::Dashboard if !cx.in_flow => Ok(()),
        _ => Err(Error::new(Code::Denied, "only the dashboard can call this").hint("use screenshot, click and fill")),
    }
}

/// What is asked of the person, and whether they are being observed.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct LiveStatus {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Live {
    /// Each tab in use, with its address.
    tabs: Vec<(TabId, String)>,
    /// The one that is running, or else the last.
    observation: Option<Observation>,
    asked: Option<Asked>,
}

impl Operation for LiveStatus {
    const SPEC: Spec = Spec::reads("live_status", Group::Person);
    type Output = Live;

    async fn run(self, cx: &Context) -> Result<Live> {
        let namespace = cx.namespace()?;
        let is_dashboard = matches!(cx.client.front, Front::Dashboard);
        if is_dashboard {
            namespace.person.seen_at_dashboard();
        }
        let tabs = namespace.tabs.in_use().into_iter().filter(|_| is_dashboard).map(|tab| (tab.id(), tab.state().url));
        Ok(Live { tabs: tabs.collect(), observation: namespace.person.observation(), asked: namespace.person.asked() })
    }
}

impl Output for Live {
    fn render(&self, out: &mut Text) {
        if let Some(Observation { tabs, by, until: None, .. }) = &self.observation {
            say!(out, "{by} is observing {}", tabs[0]);
        }
        let Some(Asked { ask, tab, by, expires_at }) = &self.asked else {
            return out.line("nothing is asked of the person");
        };
        let left = (expires_at - now()).max(0) / 1000;
        say!(out, "{by} waits for a {} in {tab} ({left} s left): {}", name_of(&ask.kind), quote(&ask.text, 500));
        if !matches!(out.front(), Front::Mcp { .. }) {
            say!(out, "when you are done: {}", out.call("live_answer", json!({ "answer": "done" })));
        }
    }
}

/// Answer a pick or a handover, or end an observation, as the banner's buttons do. Only the user can.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct LiveAnswer {
    /// How it ended.
    answer: Ending,
    /// What to tell the agent.
    #[serde(default)]
    note: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Ending {
    Done,
    Decline,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Answered {
    answer: Ending,
}

impl Operation for LiveAnswer {
    /// As with an approval, the settings that hold an agent must not keep the user from answering.
    const SPEC: Spec = Spec::reads("live_answer", Group::Person).example(r#"{"answer":"done"}"#);
    type Output = Answered;

    fn check(&self, cx: &Context) -> Result<()> {
        cx.check_user_answers()
    }

    async fn run(self, cx: &Context) -> Result<Answered> {
        match cx.namespace()?.person.reply(Reply { done: self.answer == Ending::Done, note: self.note }).await {
            true => Ok(Answered { answer: self.answer }),
            false => Err(Error::new(Code::NotFound, "nothing waits for you; it may have been answered, or run out")),
        }
    }
}

impl Output for Answered {
    fn render(&self, out: &mut Text) {
        say!(out, "answered: {}", name_of(&self.answer));
    }
}

/// The tab's picture as it is now, for the dashboard. It is not kept.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct LiveFrame {
    /// The digest of the picture that the caller has, which is then not sent again.
    known: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TabPicture {
    /// Absent while the page gives no picture.
    digest: Option<String>,
    /// The viewport's, in CSS pixels.
    width: f64,
    height: f64,
    /// These two are not in a picture.
    dialog: Option<Dialog>,
    choices: Option<Vec<String>>,
}

impl Operation for LiveFrame {
    const SPEC: Spec = Spec::reads("live_frame", Group::Person).needs(Needs::Tab);
    type Output = TabPicture;

    fn check(&self, cx: &Context) -> Result<()> {
        check_dashboard(cx)
    }

    async fn run(self, cx: &Context) -> Result<TabPicture> {
        let tab = cx.namespace()?.tabs.look_at(cx.named_tab())?;
        let Ok(Ok(Screen { jpeg, width, height, choices })) =
            timeout(PICTURE_WITHIN, tab.guard(tab.page().screen())).await
        else {
            return Ok(TabPicture { dialog: tab.state().dialog, ..TabPicture::default() });
        };
        let digest = Some(fingerprint(&jpeg));
        if digest != self.known {
            cx.extras.lock().pictures.push(Picture { mime: "image/jpeg".into(), base64: jpeg });
        }
        Ok(TabPicture { digest, width, height, dialog: None, choices })
    }
}

impl Output for TabPicture {
    fn render(&self, out: &mut Text) {
        say!(out, "{}×{}", self.width, self.height);
    }
}

/// Pass the person's pointer and keys on to a tab, for the dashboard. It is no action unless they are being observed.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct LiveInput {
    /// In order.
    #[serde(default)]
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    events: Vec<RemoteInput>,
    /// An address to open, or `back`, `forward` or `reload`.
    go: Option<String>,
    /// Whether to accept the open dialog.
    accept: Option<bool>,
    /// What to enter in it.
    text: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct PassedOn {
    tab: TabId,
}

impl Operation for LiveInput {
    const SPEC: Spec = Spec::acts("live_input", Group::Person).needs(Needs::Tab);
    type Output = PassedOn;

    fn check(&self, cx: &Context) -> Result<()> {
        check_range("the length of events", Some(self.events.len()), 0, MOST_EVENTS)?;
        check_dashboard(cx)
    }

    async fn run(self, cx: &Context) -> Result<PassedOn> {
        let tab = cx.namespace()?.tabs.look_at(cx.named_tab())?;
        if let Some(accept) = self.accept {
            tab.answer_dialog(&Answer { accept, text: self.text }).await?;
        }
        if let Some(given) = &self.go {
            let url = as_move(given).map_or_else(|| destination(cx, given), |word| Ok(word.to_owned()))?;
            tab.navigate(&Navigate { url, hard: false }).await?;
        }
        match tab.guard(tab.page().pass_on(self.events)).await {
            // The input has opened a dialog, or closed the tab, which the next picture shows.
            Err(error) if tab.obstacle().is_none() => Err(error),
            _ => Ok(PassedOn { tab: tab.id() }),
        }
    }
}

impl Output for PassedOn {
    fn render(&self, out: &mut Text) {
        say!(out, "passed on to {}", self.tab);
    }
}
