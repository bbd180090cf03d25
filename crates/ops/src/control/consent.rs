//! Putting a call to the user before it runs.

use std::time::Duration;

use serde_json::Value;
use tapline_engine::{Approval, Consent, Front};
use tapline_model::text::inline;
use tapline_model::{Code, Error, Result, Target};

use crate::context::Context;
use crate::pipeline::masked;

const NAMING: Duration = Duration::from_secs(1);

pub(crate) struct Question {
    /// What follows "wants to".
    pub wish: String,
    pub lasting: bool,
}

impl Question {
    pub(crate) fn once(wish: String) -> Self {
        Self { wish, lasting: false }
    }
}

impl Context {
    /// Whether `--approve` holds a call that acts. What the user has allowed covers the steps within it.
    pub(crate) fn needs_approval(&self) -> bool {
        self.client.settings.approve && !self.approved && !matches!(self.client.front, Front::Dashboard)
    }

    pub(crate) fn check_user_answers(&self) -> Result<()> {
        // An agent can write a flow that the user later runs.
        match self.client.is_user() && !self.in_flow {
            true => Ok(()),
            false => Err(Error::new(Code::Denied, "only the user can answer").hint("ask them to")),
        }
    }

    /// The plain question about a call. A ref means nothing to the user, so its element is named.
    pub(crate) async fn question_about(&self, tool: &str, is_in_tab: bool, target: Option<&Target>) -> Question {
        let mut wish = format!("call {tool}");
        if let Some(tab) = self.tab().ok().filter(|_| is_in_tab) {
            if let Some(target) = target.filter(|target| target.has_ref())
                && let Ok(Ok(Some(named))) = tokio::time::timeout(NAMING, tab.durable(target)).await
            {
                wish += &format!(" on {named}");
            }
            wish += &format!(" in {}, which is at {}", tab.id(), tab.state().url);
        }
        Question::once(wish)
    }

    /// Anything but a yes is an error.
    pub(crate) async fn ask(&self, tool: &str, args: &Value, question: Question) -> Result<Consent> {
        let wish = inline(&masked(self, &question.wish)?, 600);
        let about = Approval {
            tool: tool.to_owned(),
            question: format!("{} wants to {wish}", self.client.label()),
            args: masked(self, args)?,
            lasting: question.lasting,
            ..Approval::default()
        };
        let told = |asked: &Approval| self.report(0, 1, format!("waiting for the user to answer {}", asked.id));
        match self.engine.approvals.ask(&self.client, about, told).await? {
            Some(Consent::No) => Err(Error::new(Code::Denied, format!("the user said no, so {tool} did nothing"))
                .hint("do not try another way round")),
            Some(consent) => Ok(consent),
            None => {
                let seconds = self.client.settings.approval_seconds;
                let error =
                    Error::new(Code::Denied, format!("{tool} needs the user's approval, and none came in {seconds} s"));
                Err(error.hint("ask them to watch `tapline dashboard` or `tapline approvals`, then call again"))
            }
        }
    }
}
