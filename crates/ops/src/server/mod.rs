//! Mock servers that run in the daemon.

mod start;
mod stop;

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use start::ServerStart;
pub(crate) use stop::ServerStop;
use tapline_engine::Server;
use tapline_model::text::count;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ServerRow {
    url: String,
    https_url: Option<String>,
    root_dir: Option<PathBuf>,
    /// How many WireMock mappings it has.
    mappings: usize,
}

impl ServerRow {
    pub(crate) fn of(server: &Server) -> Self {
        let (url, https_url) = (server.running.url.clone().unwrap_or_default(), server.running.https_url.clone());
        Self { url, https_url, root_dir: server.setup.root.clone(), mappings: server.running.mappings() }
    }
}

impl fmt::Display for ServerRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mock server: {}", self.url)?;
        self.https_url.iter().try_for_each(|url| write!(f, " and {url}"))?;
        write!(f, ", {}", count(self.mappings, "mapping"))?;
        self.root_dir.iter().try_for_each(|root| write!(f, ", in {}", root.display()))
    }
}
