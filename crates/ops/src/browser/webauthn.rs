//! Passkeys without hardware.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::text::{count, inline, quote};
use tapline_model::{Code, Error, Result, TabId};
use tapline_proof::step::{Change, Meaning, Subject};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Effect, Group, Needs, Spec};

/// Give the tab a virtual WebAuthn authenticator, or take it away; with no argument, list its passkeys.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Webauthn {
    /// True adds it. False removes it, and its passkeys.
    enabled: Option<bool>,
    /// Whether its user passes verification (true). Giving this adds it too.
    verified: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Authenticator {
    tab: TabId,
    /// Absent when the tab has no authenticator.
    passkeys: Option<Vec<PasskeyRow>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct PasskeyRow {
    /// In base64.
    id: String,
    site: String,
    user: Option<String>,
    sign_count: u64,
}

impl Operation for Webauthn {
    const SPEC: Spec = Spec::destroys("webauthn", Group::Browser)
        .needs(Needs::Tab)
        .kept()
        .positional(0)
        .example(r#"{"enabled":true}"#);
    type Output = Authenticator;

    fn effect(&self) -> Effect {
        match (self.enabled, self.verified) {
            (Some(false), _) => Effect::Destroys,
            (None, None) => Effect::Reads,
            _ => Effect::Acts,
        }
    }

    fn meaning(&self) -> Meaning {
        match self.effect() {
            Effect::Reads => Meaning::Reads,
            Effect::Acts => Meaning::setting(Subject::Authenticator, Change::Other),
            Effect::Destroys => Meaning::setting(Subject::Authenticator, Change::Reset(Vec::new())),
        }
    }

    async fn run(self, cx: &Context) -> Result<Authenticator> {
        let tab = cx.tab_opened_if(self.effect() == Effect::Acts).await?;
        match self.effect() {
            Effect::Acts => tab.guard(tab.add_authenticator(self.verified.unwrap_or(true))).await?,
            Effect::Destroys if !tab.guard(tab.remove_authenticator()).await? => {
                return Err(Error::new(Code::NotFound, format!("{} has no authenticator to remove", tab.id())));
            }
            _ => {}
        }
        let row = |key: tapline_engine::Passkey| PasskeyRow {
            id: key.credential_id,
            site: key.rp_id,
            user: key.user_name,
            sign_count: key.sign_count,
        };
        let passkeys = tab.guard(tab.passkeys()).await?.map(|keys| keys.into_iter().map(row).collect());
        Ok(Authenticator { tab: tab.id(), passkeys })
    }
}

impl Output for Authenticator {
    fn render(&self, out: &mut Text) {
        let Some(passkeys) = &self.passkeys else {
            return say!(
                out,
                "{} has no authenticator; add one: {}",
                self.tab,
                out.call("webauthn", json!({ "enabled": true }))
            );
        };
        say!(out, "{} has an authenticator with {}", self.tab, count(passkeys.len(), "passkey"));
        for PasskeyRow { id, site, user, sign_count } in passkeys {
            let user = quote(user.as_deref().unwrap_or_default(), 80);
            say!(out, "{user} at {}, signature count {sign_count}, id {}", inline(site, 100), inline(id, 60));
        }
    }
}
