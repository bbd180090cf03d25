//! A tool call, with its progress and the questions that it raises.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ProgressNotificationParam};
use tapline_engine::{Approval, Progress};
use tapline_model::ApprovalId;
use tapline_ops::{Outcome, Reply, Request};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{Asked, has_connection, questions};
use crate::session::Session;

/// The least time between two progress notifications of a call.
const PROGRESS_PACE: Duration = Duration::from_millis(250);
/// Of calls whose client never came back with an answer, how many keep their reply.
const MOST_PARKED: usize = 100;

pub(super) struct Caller {
    pub session: Session,
    /// The questions that one of the calls is putting to the user.
    put: Mutex<HashSet<ApprovalId>>,
    /// Calls that go on while their client asks the user, by the state that it will send back.
    parked: Mutex<HashMap<String, (Put, Running)>>,
}

struct Running {
    reply: AbortOnDropHandle<Reply>,
    progress: watch::Receiver<Progress>,
}

/// A question that no other call takes up. If it is dropped unanswered, the next call asks again.
struct Put(std::sync::Weak<Caller>, Approval);

impl Caller {
    pub fn new(session: Session) -> Arc<Self> {
        Arc::new(Self { session, put: Mutex::default(), parked: Mutex::default() })
    }

    pub async fn call(
        self: &Arc<Self>,
        call: CallToolRequestParams,
        context: &Asked,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut unanswered = Vec::new();
        let mut running = match &call.request_state {
            None => self.start(Request::new(call.name, call.arguments.unwrap_or_default().into(), false)),
            Some(state) => {
                let unknown = || ErrorData::invalid_params("that requestState is unknown, or has been used", None);
                let (put, running) = self.parked.lock().remove(state).ok_or_else(unknown)?;
                self.session.answer(put.answered(), questions::answer_in(call.input_responses.as_ref())).await;
                running
            }
        };
        let asking = async {
            loop {
                let put = self.next_question(context).await;
                if !has_connection(context) {
                    return put;
                }
                if let Some(consent) = questions::elicit(&put.1, &self.session.questions, &context.peer).await {
                    self.session.answer(put.answered(), consent).await;
                } else {
                    unanswered.push(put);
                }
            }
        };
        let put = tokio::select! {
            biased;
            reply = &mut running.reply => {
                return reply.map(result).map_err(|error| ErrorData::internal_error(error.to_string(), None));
            }
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
            put = asking => put,
            never = relay(running.progress.clone(), context) => never,
        };
        let (state, mut parked) = (put.1.id.to_string(), self.parked.lock());
        if parked.len() >= MOST_PARKED {
            parked.retain(|_, (_, running)| !running.reply.is_finished());
        }
        let required = questions::required(&put.1, state.clone());
        parked.insert(state, (put, running));
        Ok(required.into())
    }

    fn start(self: &Arc<Self>, request: Request) -> Running {
        let ((report, progress), caller) = (watch::channel(Progress::default()), self.clone());
        let reply = tokio::spawn(async move { caller.session.call(request, report).await });
        Running { reply: AbortOnDropHandle::new(reply), progress }
    }

    /// Never resolves for a client that cannot ask: the dashboard can.
    async fn next_question(self: &Arc<Self>, context: &Asked) -> Put {
        let mut open = self.session.questions.subscribe();
        while questions::can_ask(context) {
            let listed = open.borrow_and_update().clone();
            self.put.lock().retain(|id| listed.iter().any(|question| question.id == *id));
            if let Some(question) = listed.into_iter().find(|question| self.put.lock().insert(question.id)) {
                return Put(Arc::downgrade(self), question);
            }
            open.changed().await.expect("the session has the sender");
        }
        std::future::pending().await
    }
}

impl Put {
    /// It may be listed as open for a moment longer, and must not be asked again.
    fn answered(mut self) -> ApprovalId {
        self.0 = std::sync::Weak::new();
        self.1.id
    }
}

impl Drop for Put {
    fn drop(&mut self) {
        if let Some(caller) = self.0.upgrade() {
            caller.put.lock().remove(&self.1.id);
            caller.session.questions.send_modify(|_| ());
        }
    }
}

fn result(reply: Reply) -> CallToolResponse {
    let mut content = vec![ContentBlock::text(reply.whole_text())];
    content.extend(reply.pictures.into_iter().map(|picture| ContentBlock::image(picture.base64, picture.mime)));
    if reply.outcome == Outcome::Done { CallToolResult::success(content) } else { CallToolResult::error(content) }
        .into()
}

/// MCP wants each notification's progress to be greater than the last.
async fn relay(mut heard: watch::Receiver<Progress>, context: &Asked) -> Put {
    let mut last = None;
    while let (Some(token), Ok(())) = (context.meta.get_progress_token(), heard.changed().await) {
        let Progress { done, total, message } = heard.borrow_and_update().clone();
        if Some(done) > last {
            last = Some(done);
            let _ = context
                .peer
                .notify_progress(
                    ProgressNotificationParam::new(token, done as f64).with_total(total as f64).with_message(message),
                )
                .await;
            tokio::time::sleep(PROGRESS_PACE).await;
        }
    }
    std::future::pending().await
}
