//! The handshake, in which each side proves that it knows the token and neither sends it.
//!
//! The daemon must prove it too: any program can take the port while no daemon runs, and would be handed the user's
//! tabs. This is how different versions meet, so the form of its messages never changes.

use ring::hmac;
use serde::Deserialize;
use serde_json::json;
use tapline_model::text::inline;
use tapline_model::{Code, Context, Error, Result};
use tapline_net::{Guard, Texts};

use super::ExtensionStatus;
use crate::{Home, sha256};

/// Grows whenever one side could not work with the other's earlier version. `extension/link.js` has the same.
const PROTOCOL: u32 = 1;
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Default, Deserialize)]
#[serde(default)]
struct Hello {
    protocol: u32,
    nonce: String,
    /// Empty if it has no token.
    proof: String,
    status: ExtensionStatus,
}

pub(super) struct Met {
    pub status: ExtensionStatus,
    /// The daemon's own, to be sent if the extension is let in.
    pub proof: String,
}

/// `None` if the other side left, or is no extension.
pub(super) async fn meet(socket: &mut Texts, home: &Home, port: u16) -> Option<Result<Met>> {
    let mut random = [0; 32];
    if let Err(error) = getrandom::fill(&mut random).or_code(Code::Internal, "the system gives no random bytes") {
        return Some(Err(error));
    }
    let nonce = sha256(&random);
    socket.send(json!({ "nonce": nonce, "version": VERSION }).to_string()).await?;
    let hello = serde_json::from_str(&socket.receive().await?).ok()?;
    Some(home.token("extension").and_then(|token| judge(hello, &token, port, &nonce)))
}

fn judge(hello: Hello, token: &str, port: u16, nonce: &str) -> Result<Met> {
    // With the port in it, a proof is of no use to a program that passes it on from another port.
    let proof_of = |side: &str| {
        let key = hmac::Key::new(hmac::HMAC_SHA256, token.as_bytes());
        let tag = hmac::sign(&key, format!("{side} {port} {nonce} {}", hello.nonce).as_bytes());
        tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>()
    };
    if (Guard { port, token: proof_of("extension") }).check_token(&hello.proof).is_err() {
        let what = if hello.proof.is_empty() { "is loaded, but not paired" } else { "has a wrong pairing code" };
        return Err(Error::new(Code::NoBrowser, format!("the extension {what}"))
            .hint("the user can run `tapline extension`, and paste its code into the extension's options"));
    }
    let (proof, version) = (proof_of("daemon"), inline(&hello.status.version, 40));
    if hello.protocol != PROTOCOL {
        let message = format!(
            "version mismatch: the extension is {version} (protocol {}), and tapline is {VERSION} (protocol {PROTOCOL})",
            hello.protocol
        );
        let hint = match hello.protocol < PROTOCOL {
            true => "the user can run `tapline extension`, and reload the extension at chrome://extensions",
            false => "the user can update tapline",
        };
        return Err(Error::new(Code::NoBrowser, message).hint(hint));
    }
    Ok(Met { status: ExtensionStatus { version, ..hello.status }, proof })
}
