//! Answering a server that asks for a user and a password.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use tapline_model::{SignIn, TabId, split_origin};

use super::{Capture, Feed};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Challenged {
    request_id: String,
    auth_challenge: Challenge,
}

#[derive(Deserialize)]
struct Challenge {
    /// `Server` or `Proxy`.
    #[serde(default)]
    source: String,
    origin: String,
}

impl Capture {
    pub(crate) async fn set_sign_in(&self, tab: TabId, sign_in: Option<SignIn>) {
        self.keep_sign_in(tab, sign_in);
        self.intercept_again().await;
    }

    pub(crate) fn keep_sign_in(&self, tab: TabId, sign_in: Option<SignIn>) {
        match sign_in {
            Some(sign_in) => self.sign_ins.lock().insert(tab, sign_in),
            None => self.sign_ins.lock().remove(&tab),
        };
    }
}

impl Feed {
    pub(super) fn sign_in(&self) -> Option<SignIn> {
        self.capture.sign_ins.lock().get(&self.tab?).cloned()
    }

    /// Only its own origin gets the password. One that asks again has refused it, and its 401 goes to the page.
    pub(super) fn challenged(self: &Arc<Self>, Challenged { request_id, auth_challenge }: Challenged) {
        let is_first = self.challenged.lock().insert(request_id.clone());
        let is_for = |sign_in: &SignIn| {
            auth_challenge.source != "Proxy" && sign_in.origin == split_origin(&auth_challenge.origin).0
        };
        let answer = match self.sign_in().filter(is_for) {
            Some(SignIn { user, password, .. }) if is_first => {
                json!({ "response": "ProvideCredentials", "username": user, "password": password })
            }
            Some(_) => json!({ "response": "CancelAuth" }),
            None => json!({ "response": "Default" }),
        };
        self.session
            .send("Fetch.continueWithAuth", json!({ "requestId": request_id, "authChallengeResponse": answer }));
    }
}
