//! The person does what an agent should not.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_engine::{Response, without_query};
use tapline_model::text::{inline, quote};
use tapline_model::{Code, Error, Result, TabId, is_default};
use tapline_page::{AskKind, Reply};
use tapline_proof::step::Outcome;
use tokio::time::{Instant, timeout, timeout_at};

use super::Request;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

/// What their last click has set going is part of it.
const LAST_REQUESTS: Duration = Duration::from_secs(5);
/// The time does not run out on somebody who is typing, since the rest would be recorded.
const AFTER_A_KEY: Duration = Duration::from_secs(30);

/// Ask the person to do what an agent should not, such as a sign-in or a second factor, and wait until they are done.
///
/// Meanwhile nothing of the tab, its popups or any backend is recorded, and no call can use the tab. A long wait goes on as a job.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Handover {
    /// What they should do.
    message: String,
    /// How long to wait (300).
    timeout_seconds: Option<u32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct HandedBack {
    /// False if they declined.
    done: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    note: String,
    tab: TabId,
    /// Where the tab is now, without its query.
    url: String,
}

impl Handover {
    fn request(&self) -> Request<'_> {
        Request { kind: AskKind::Handover, text: &self.message, timeout_seconds: self.timeout_seconds }
    }
}

impl Operation for Handover {
    const SPEC: Spec = Spec::acts("handover", Group::Person)
        .needed_for("user person human login password captcha mfa 2fa otp sso payment take over")
        .needs(Needs::Tab)
        .example(r#"{"message":"Please sign in"}"#);
    type Output = HandedBack;

    fn check(&self, cx: &Context) -> Result<()> {
        if self.message.trim().is_empty() {
            return Err(Error::invalid("message is empty").hint("say what the person should do"));
        }
        self.request().check(cx)
    }

    async fn run(self, cx: &Context) -> Result<HandedBack> {
        let (request, tab, began) = (self.request(), cx.tab()?, std::time::Instant::now());
        if let Some(take) = cx.namespace()?.takes.list().iter().find(|take| take.tab == tab.id() && take.is_running()) {
            let message = format!("the {} of {} is running, and would keep what the person types", take.what, take.tab);
            return Err(Error::new(Code::Conflict, message).hint("stop it first"));
        }
        let mut asking = request.ask(cx, &tab).await?;
        let mut deadline = Instant::now() + request.patience();
        let response = loop {
            match timeout_at(deadline, asking.next()).await {
                Ok(Response::Typing) => deadline = deadline.max(Instant::now() + AFTER_A_KEY),
                response => break response,
            }
        };
        let ending = async {
            while tab.obstacle().is_none() && (tab.state().loading || !tab.pending(began).is_empty()) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        let _ = timeout(LAST_REQUESTS, ending).await;
        cx.without_news(async {
            asking.end().await;
            Ok(())
        })
        .await?;
        match response.map_err(|_| request.unanswered())? {
            Response::Reply(Reply { done, note }) => {
                Ok(HandedBack { done, note, tab: tab.id(), url: without_query(&tab.state().url).to_owned() })
            }
            _ => Err(Error::new(Code::NoTab, "the tab closed before the person was done")),
        }
    }
}

impl Output for HandedBack {
    fn render(&self, out: &mut Text) {
        let note =
            if self.note.is_empty() { String::new() } else { format!(", and wrote {}", quote(&self.note, 2000)) };
        if self.done {
            say!(out, "the person is done{note}; {} is at {}", self.tab, inline(&self.url, 200));
            say!(out, "nothing was recorded meanwhile: {}", out.call("snapshot", json!({})));
        } else {
            say!(out, "! the person declined{note}");
            out.line("do not try another way round");
        }
    }

    fn outcome(&self) -> Outcome {
        Outcome::failed_if(!self.done)
    }
}
