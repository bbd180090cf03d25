//! Answering JavaScript dialogs, once or from now on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_model::{Action, Answer, Error, Result, TabId};
use tapline_proof::step::{Meaning, Outcome};

use crate::context::Context;
use crate::effects::Effects;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Needs, Spec};

/// Answer an alert, confirm or prompt. Reports effects.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Dialog {
    /// True for OK, false for Cancel.
    #[schemars(extend("obvious" = true))]
    accept: Option<bool>,
    /// What to enter in a prompt.
    #[schemars(extend("obvious" = true))]
    text: Option<String>,
    /// Also answer later ones; false stops that.
    standing: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Answered {
    /// Of answering the dialog that was open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    effects: Option<Effects>,
    /// Present when the standing answer was set or removed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    standing: Option<Standing>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Standing {
    tab: TabId,
    answer: Option<Answer>,
}

impl Dialog {
    fn answer(&self) -> Option<Answer> {
        let accept = self.accept.or(self.text.as_ref().map(|_| true))?;
        Some(Answer { accept, text: self.text.clone() })
    }
}

impl Operation for Dialog {
    const SPEC: Spec =
        Spec::acts("dialog", Group::Page).kept().needs(Needs::Action).by_default().example(r#"{"accept":true}"#);
    type Output = Answered;

    fn check(&self, _: &Context) -> Result<()> {
        match (self.answer(), self.standing) {
            (None, None | Some(true)) => {
                Err(Error::invalid("dialog needs accept").hint("true for OK, false for Cancel"))
            }
            _ => Ok(()),
        }
    }

    fn meaning(&self) -> Meaning {
        Meaning::Dialog { answer: self.answer(), standing: self.standing }
    }

    async fn run(self, cx: &Context) -> Result<Answered> {
        let (tab, answer) = (cx.tab()?, self.answer());
        let standing =
            self.standing.map(|stands| Standing { tab: tab.id(), answer: answer.clone().filter(|_| stands) });
        standing.iter().for_each(|standing| tab.set_standing_answer(standing.answer.clone()));
        let effects = match answer.filter(|_| self.standing != Some(true) || tab.state().dialog.is_some()) {
            Some(answer) => Some(cx.perform_in(&tab, Action::Dialog(answer)).await?),
            None => None,
        };
        Ok(Answered { standing: standing.filter(|standing| standing.answer.is_some() || effects.is_none()), effects })
    }
}

impl Output for Answered {
    fn render(&self, out: &mut Text) {
        self.effects.iter().for_each(|effects| effects.render(out));
        if let Some(Standing { tab, answer }) = &self.standing {
            let fate = answer
                .as_ref()
                .map_or("wait for an answer", |answer| if answer.accept { "are accepted" } else { "are dismissed" });
            say!(out, "from now on, dialogs in {tab} {fate}");
        }
    }

    fn outcome(&self) -> Outcome {
        self.effects.as_ref().map_or(Outcome::passed(), Output::outcome)
    }
}
