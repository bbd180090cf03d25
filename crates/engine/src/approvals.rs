//! Questions to the user. Each is open to whoever answers first, the asking client's own prompt or the user at the
//! dashboard or a terminal, and silence is a no.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tapline_model::{ApprovalId, Code, Error, Millis, Result};
use tokio::sync::{oneshot, watch};

use crate::Client;
use crate::recorder::next;

/// So that one client cannot bury the question that matters.
const MOST_OPEN: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub id: ApprovalId,
    pub client: String,
    pub tool: String,
    pub question: String,
    pub args: Value,
    pub asked_at: Millis,
    pub expires_at: Millis,
    /// Whether `for_15_minutes` is an answer to it.
    pub lasting: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Consent {
    No,
    Once,
    #[serde(rename = "for_15_minutes")]
    For15Minutes,
}

/// A client's open questions, for its front end to put to the user.
pub type Questions = Arc<watch::Sender<Vec<Approval>>>;

#[derive(Default)]
pub struct Approvals {
    last: AtomicU64,
    open: Mutex<BTreeMap<ApprovalId, Open>>,
}

struct Open {
    approval: Approval,
    project: PathBuf,
    asker: Questions,
    answer: oneshot::Sender<Consent>,
}

/// Withdraws a question, however its call ends.
struct Asking<'a>(&'a Approvals, &'a Client, ApprovalId);

impl Approvals {
    /// `None` is silence. `told` hears of the question once it has its id.
    pub async fn ask(&self, client: &Client, about: Approval, told: impl FnOnce(&Approval)) -> Result<Option<Consent>> {
        if client.questions.borrow().len() >= MOST_OPEN {
            return Err(Error::new(
                Code::TooLarge,
                format!("{MOST_OPEN} of your calls are waiting for the user already"),
            ));
        }
        let (patience, asked_at) = (Duration::from_secs(client.settings.approval_seconds.into()), crate::now());
        let (id, expires_at) = (ApprovalId(next(&self.last)), asked_at + patience.as_millis() as Millis);
        let approval = Approval { id, client: client.label(), asked_at, expires_at, ..about };
        let ((answer, answered), _asking) = (oneshot::channel(), Asking(self, client, id));
        let (project, asker) = (client.project.clone(), client.questions.clone());
        self.open.lock().insert(id, Open { approval: approval.clone(), project, asker, answer });
        told(&approval);
        client.questions.send_modify(|questions| questions.push(approval));
        Ok(tokio::time::timeout(patience, answered).await.ok().and_then(Result::ok))
    }

    pub fn list(&self, client: &Client) -> Vec<Approval> {
        self.open.lock().values().filter(|open| open.concerns(client)).map(|open| open.approval.clone()).collect()
    }

    /// For an agent's client, this is the answer that its own prompt got. No operation may call it for one.
    pub fn answer(&self, client: &Client, id: ApprovalId, consent: Consent) -> Result<Approval> {
        let mut all = self.open.lock();
        let Some(open) = all.get(&id).filter(|open| open.concerns(client)) else {
            let error =
                Error::new(Code::NotFound, format!("{id} is not waiting; it may have been answered, or run out"));
            return Err(error.next("see what is", "approvals", json!({})));
        };
        if consent == Consent::For15Minutes && !open.approval.lasting {
            return Err(Error::invalid(format!("{id} can be allowed only once")));
        }
        let Open { approval, answer, .. } = all.remove(&id).expect("just found");
        let _ = answer.send(consent);
        Ok(approval)
    }
}

impl Open {
    fn concerns(&self, client: &Client) -> bool {
        Arc::ptr_eq(&self.asker, &client.questions) || (client.is_user() && self.project == client.project)
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        let Self(approvals, client, id) = *self;
        approvals.open.lock().remove(&id);
        client.questions.send_modify(|questions| questions.retain(|question| question.id != id));
    }
}
