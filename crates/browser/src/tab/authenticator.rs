//! A virtual WebAuthn authenticator, whose user is always present.

use serde::Deserialize;
use serde_json::json;
use tapline_cdp::Ignored;
use tapline_model::Result;

use super::Tab;

/// A credential without its private key, which is never read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Passkey {
    pub credential_id: String,
    #[serde(default)]
    pub rp_id: String,
    pub user_name: Option<String>,
    pub sign_count: u64,
}

impl Tab {
    /// Adds one unless the tab has one, and says whether its user passes verification from now on.
    pub async fn add_authenticator(&self, verified: bool) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Added {
            authenticator_id: String,
        }
        if let Some(id) = self.authenticator() {
            let user = json!({ "authenticatorId": id, "isUserVerified": verified });
            self.session.call::<Ignored>("WebAuthn.setUserVerified", user).await?;
            return Ok(());
        }
        self.session.call::<Ignored>("WebAuthn.enable", json!({})).await?;
        let options = json!({
            "protocol": "ctap2", "transport": "internal", "hasResidentKey": true, "hasUserVerification": true,
            "isUserVerified": verified, "automaticPresenceSimulation": true,
        });
        let added: Added = self.session.call("WebAuthn.addVirtualAuthenticator", json!({ "options": options })).await?;
        self.setup.lock().authenticator = Some(added.authenticator_id);
        Ok(())
    }

    /// Its credentials go with it. Returns whether there was one.
    pub async fn remove_authenticator(&self) -> Result<bool> {
        self.session.call::<Ignored>("WebAuthn.disable", json!({})).await?;
        Ok(self.setup.lock().authenticator.take().is_some())
    }

    /// `None` when the tab has no authenticator.
    pub async fn passkeys(&self) -> Result<Option<Vec<Passkey>>> {
        #[derive(Deserialize)]
        struct Held {
            credentials: Vec<Passkey>,
        }
        let Some(id) = self.authenticator() else { return Ok(None) };
        let held: Held = self.session.call("WebAuthn.getCredentials", json!({ "authenticatorId": id })).await?;
        Ok(Some(held.credentials))
    }

    fn authenticator(&self) -> Option<String> {
        self.setup.lock().authenticator.clone()
    }
}
