//! Starting a mock server in the daemon.

use std::net::Ipv4Addr;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tapline_engine::ServerSetup;
use tapline_model::{Code, Context as _, Result};

use super::ServerRow;
use crate::context::Context;
use crate::operation::{Operation, Output};
use crate::text::Text;
use crate::{Group, Spec};

/// Start a mock server that serves the rules, then WireMock mappings, and writes to the timeline.
///
/// It has WireMock's admin API under `/__admin`. Asking again for the same server gives the one that is running.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServerStart {
    /// Its HTTP port (any that is free).
    #[serde(default)]
    port: u16,
    /// Also serve HTTPS, on this port; 0 takes any that is free.
    https_port: Option<u16>,
    /// A folder with WireMock's `mappings/` and `__files/`.
    root_dir: Option<PathBuf>,
    /// The address to listen on (127.0.0.1). Only the user may choose one beyond loopback.
    bind_address: Option<String>,
    /// Treat every mapping's response as a template.
    #[serde(default)]
    global_response_templating: bool,
    /// Answer preflights and add CORS headers for the mappings.
    #[serde(default)]
    enable_stub_cors: bool,
    /// Pass each request that nothing matches to this URL.
    proxy_all: Option<String>,
    /// Write a mapping into `root_dir` for each new proxied request.
    #[serde(default)]
    record_mappings: bool,
    /// How many requests WireMock's journal keeps (100000).
    max_request_journal_entries: Option<u32>,
    /// Keep no WireMock journal. The timeline still gets every request.
    #[serde(default)]
    no_request_journal: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Started {
    #[serde(flatten)]
    server: ServerRow,
    /// The mappings that need a Java extension, or whose winner depends on the order of files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    /// The certificate that a client must trust for `https_url`.
    authority: Option<PathBuf>,
    /// There is no daemon, so it ends with this client.
    ends_with_client: bool,
}

impl Operation for ServerStart {
    const SPEC: Spec =
        Spec::acts("server_start", Group::Server).in_flows().example(r#"{"port": 8080, "root_dir": "wiremock"}"#);
    type Output = Started;

    async fn run(self, cx: &Context) -> Result<Started> {
        let address =
            self.bind_address.map(|text| text.parse()).transpose().or_code(Code::InvalidArgument, "bind_address")?;
        let most = self.max_request_journal_entries.map(|most| most as usize);
        let setup = ServerSetup {
            address: address.unwrap_or(Ipv4Addr::LOCALHOST.into()),
            port: self.port,
            https_port: self.https_port,
            root: self.root_dir,
            templates_all: self.global_response_templating,
            cors: self.enable_stub_cors,
            proxy_all: self.proxy_all,
            record_mappings: self.record_mappings,
            journal: tapline_wiremock::Keeping::of(self.no_request_journal, most),
        };
        let server = cx.namespace()?.servers.start(&cx.client, cx.engine.home(), setup)?;
        Ok(Started {
            server: ServerRow::of(&server),
            warnings: server.running.warnings(),
            authority: server.authority.clone(),
            ends_with_client: cx.engine.is_private(),
        })
    }
}

impl Output for Started {
    fn render(&self, out: &mut Text) {
        out.line(&self.server);
        self.warnings.iter().for_each(|warning| say!(out, "! {}", tapline_model::text::inline(warning, 400)));
        self.authority.iter().for_each(|path| say!(out, "HTTPS clients must trust {}", path.display()));
        if self.ends_with_client {
            say!(out, "with no daemon it ends when this client does; `tapline serve` runs one in the foreground");
        }
    }
}
