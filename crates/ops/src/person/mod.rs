//! The person at the browser: what they do by hand, what they point at, and what only they should do.

mod handover;
mod live;
mod observe;
mod pick;

use std::time::Duration;

use serde_json::json;
use tapline_engine::{Asking, PersonNews, Tab, now};
use tapline_model::{Code, Error, Millis, Result};
use tapline_page::{Ask, AskKind};

pub(crate) use self::handover::Handover;
pub(crate) use self::live::{LiveAnswer, LiveFrame, LiveInput, LiveStatus};
pub(crate) use self::observe::{ObserveStart, ObserveStop};
pub(crate) use self::pick::Pick;
use crate::arguments::check_range;
use crate::context::Context;
use crate::text::Text;

const WAIT_SECONDS: u32 = 300;
const LONGEST_TEXT: usize = 500;

/// The banner's text, and how long the person gets.
struct Request<'a> {
    kind: AskKind,
    text: &'a str,
    timeout_seconds: Option<u32>,
}

impl Request<'_> {
    fn check(&self, cx: &Context) -> Result<()> {
        if cx.in_flow {
            return Err(Error::invalid("a flow runs with no person to ask"));
        }
        check_range("the length of the text", Some(self.text.chars().count()), 0, LONGEST_TEXT)?;
        check_range("timeout_seconds", self.timeout_seconds, 1, 3600)
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(WAIT_SECONDS).into())
    }

    async fn ask(&self, cx: &Context, tab: &Tab) -> Result<Asking> {
        let namespace = cx.namespace()?;
        let ask = Ask { kind: self.kind, text: self.text.trim().to_owned(), picked: 0, paused: false };
        let asking = namespace.person.ask(&cx.client, tab, ask, now() + self.patience().as_millis() as Millis).await?;
        if needs_dashboard(cx)? {
            cx.report(0, 1, "the browser is headless: ask the person to run `tapline dashboard`, and open Live".into());
            cx.become_job.notify_one();
        } else {
            cx.report(0, 1, format!("waiting for the person in {}", tab.id()));
            namespace.tabs.focus(tab).await?;
        }
        Ok(asking)
    }

    fn unanswered(&self) -> Error {
        let message = format!("the person did not answer in {} s", self.patience().as_secs());
        Error::new(Code::Timeout, message).hint("tell them what you need, in the tab or in `tapline dashboard`")
    }
}

/// The person can see the tab only there, and has not opened it.
fn needs_dashboard(cx: &Context) -> Result<bool> {
    let namespace = cx.namespace()?;
    let browser = namespace.tabs.browser_status(&cx.client)?;
    Ok(browser.headless && !browser.attached && !namespace.person.is_at_dashboard())
}

/// What they have done unasked since this client's last call.
pub(crate) fn render_news(cx: &Context, out: &mut Text) -> Result<()> {
    for news in cx.namespace()?.person.take_news(&cx.client) {
        match news {
            PersonNews::Observed => {
                say!(out, "the person has shown something by hand: {}", out.call("observe_stop", json!({})));
            }
            PersonNews::Picked(picked) => {
                if let Some(picked) = picked.downcast_ref::<pick::Picked>() {
                    picked.show_pictures(cx);
                    crate::operation::Output::render(&crate::pipeline::masked(cx, picked)?, out);
                }
            }
        }
    }
    Ok(())
}
