//! Stopping the daemon's mock servers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tapline_model::{Code, Error, Result};

use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// Stop a mock server. Its journal and the mappings that were not saved are lost; rules and the timeline stay.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerStop {
    /// Only the one on this port (all of this namespace).
    port: Option<u16>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Stopped {
    /// The URLs that are no longer served.
    stopped: Vec<String>,
}

impl Operation for ServerStop {
    const SPEC: Spec = Spec::destroys("server_stop", Group::Server);
    type Output = Stopped;

    async fn run(self, cx: &Context) -> Result<Stopped> {
        let servers = cx.namespace()?.servers.stop(self.port).await;
        if let Some(port) = self.port.filter(|_| servers.is_empty()) {
            let error = Error::new(Code::NotFound, format!("this namespace has no mock server on port {port}"));
            return Err(error.next("see what is running", "status", json!({})));
        }
        Ok(Stopped { stopped: servers.iter().flat_map(|server| server.urls().cloned()).collect() })
    }
}

impl Output for Stopped {
    fn render(&self, out: &mut Text) {
        match self.stopped.is_empty() {
            true => say!(out, "no mock server was running"),
            false => say!(out, "stopped {}", self.stopped.join(", ")),
        }
    }
}
