//! A question to the user as an elicitation, and the answer read back.

use rmcp::model::{
    CancelledNotificationParam, ClientResult, ElicitRequest, ElicitResult, ElicitationAction, InputRequest,
    InputRequiredResult, InputResponses, RequestId, ServerRequest,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleServer};
use serde::Deserialize;
use serde_json::json;
use tapline_engine::{Approval, Consent, Questions};
use tapline_model::text::{count, head};

use super::Asked;

const KEY: &str = "approval";
const LASTING: &str = "for_15_minutes";
const MOST_CHARS: usize = 4000;

/// Takes a prompt off the user's screen once its answer can no longer count.
struct Withdrawal(Peer<RoleServer>, Option<RequestId>);

/// A capability that names no mode means forms.
pub(super) fn can_ask(context: &Asked) -> bool {
    let offered = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    offered.is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
}

/// `None` if it was settled elsewhere, or the client could not ask.
pub(super) async fn elicit(question: &Approval, open: &Questions, peer: &Peer<RoleServer>) -> Option<Consent> {
    let request = ServerRequest::ElicitRequest(request(question));
    let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await.ok()?;
    let (mut withdrawal, mut open) = (Withdrawal(peer.clone(), Some(sent.id.clone())), open.subscribe());
    let answer = tokio::select! {
        answer = sent.await_response() => answer,
        _ = open.wait_for(|open| open.iter().all(|other| other.id != question.id)) => return None,
    };
    withdrawal.1 = None;
    match answer.ok()? {
        ClientResult::ElicitResult(result) => Some(consent(result)),
        _ => Some(Consent::No),
    }
}

pub(super) fn required(question: &Approval, state: String) -> InputRequiredResult {
    InputRequiredResult::new(Some([(KEY.to_owned(), InputRequest::Elicitation(request(question)))].into()), Some(state))
}

pub(super) fn answer_in(responses: Option<&InputResponses>) -> Consent {
    responses.and_then(|responses| ElicitResult::deserialize(responses.get(KEY)?).ok()).map_or(Consent::No, consent)
}

fn request(question: &Approval) -> ElicitRequest {
    let args = question.args.to_string();
    let shown = head(&args, MOST_CHARS);
    let rest = Some(args[shown.len()..].chars().count()).filter(|rest| *rest > 0);
    let rest = rest.map(|rest| format!("… and {}, which `tapline approvals` shows", count(rest, "more character")));
    let mut properties = json!({});
    if question.lasting {
        let title = "Also allow it for any request in the next 15 minutes";
        properties[LASTING] = json!({ "type": "boolean", "title": title, "default": false });
    }
    let params = json!({
        "mode": "form",
        "message": format!("{}\n{shown}{}\nAllow it?", question.question, rest.unwrap_or_default()),
        "requestedSchema": { "type": "object", "properties": properties },
    });
    ElicitRequest::new(serde_json::from_value(params).expect("it is a form's parameters"))
}

fn consent(result: ElicitResult) -> Consent {
    match result.action {
        ElicitationAction::Accept if result.content.is_some_and(|content| content[LASTING] == true) => {
            Consent::For15Minutes
        }
        ElicitationAction::Accept => Consent::Once,
        _ => Consent::No,
    }
}

impl Drop for Withdrawal {
    fn drop(&mut self) {
        if let (peer, Some(id)) = (self.0.clone(), self.1.take()) {
            let cancelled = CancelledNotificationParam::new(Some(id), Some("it no longer waits for an answer".into()));
            tokio::spawn(async move { peer.notify_cancelled(cancelled).await });
        }
    }
}
