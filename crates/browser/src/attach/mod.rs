//! Reaching a browser that tapline does not launch.

mod grid;
mod server;

use std::path::{Path, PathBuf};
use std::time::Duration;

use tapline_cdp::Connection;
use tapline_model::{Code, Context, Error, Result};

pub(crate) use self::grid::GridSession;
pub use self::grid::Wishes;
pub(crate) use self::server::Server;
pub use self::server::{Access, without_secrets};
use crate::launch::known;

const PORT_FILE: &str = "DevToolsActivePort";
const HOW_TO_ENABLE: &str = "start the browser with --remote-debugging-port and --user-data-dir, \
    or switch on remote debugging at chrome://inspect/#remote-debugging";
/// Chrome asks its user before it accepts a connection that chrome://inspect allowed.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub enum Endpoint {
    /// `ws://…`, `http://…`, either with TLS, `host:port` or a port.
    Url(String),
    /// A `DevToolsActivePort` file, or the profile folder that holds one.
    PortFile(PathBuf),
    /// The newest such file in the usual profile folders.
    Running,
    /// A WebDriver server, which starts a browser for the connection.
    Grid(String, Wishes),
}

impl Endpoint {
    pub(crate) async fn connect(&self, access: &Access) -> Result<(Connection, Option<GridSession>)> {
        if let Self::Grid(url, wishes) = self {
            let (connection, session) = GridSession::start(Server::at(url, access)?, wishes).await?;
            return Ok((connection, Some(session)));
        }
        let attempt = async { self.server(access)?.devtools().await };
        Ok((attempt.await.map_err(|error| self.hinted(error))?, None))
    }

    /// Fails unless something listens there. It sends nothing, since Chrome may ask its user about each client.
    pub async fn check(&self, access: &Access) -> Result<()> {
        let attempt = async { self.server(access)?.check_listening().await };
        attempt.await.map_err(|error| self.hinted(error))
    }

    fn server(&self, access: &Access) -> Result<Server> {
        let url = match self {
            Self::Url(url) | Self::Grid(url, _) => url.clone(),
            Self::PortFile(path) => read_port_file(path)?,
            Self::Running => read_port_file(&newest_port_file()?)?,
        };
        Server::at(&url, access)
    }

    fn hinted(&self, error: Error) -> Error {
        if error.hint.is_some() || matches!(self, Self::Grid(..)) { error } else { error.hint(HOW_TO_ENABLE) }
    }
}

pub(crate) fn read_port_file(path: &Path) -> Result<String> {
    let file = if path.is_dir() { path.join(PORT_FILE) } else { path.to_owned() };
    let text =
        std::fs::read_to_string(&file).or_code(Code::NoBrowser, format_args!("cannot read {}", file.display()))?;
    parse_port_file(&text).ok_or_else(|| {
        Error::new(Code::NoBrowser, format!("{} does not hold a port and a /devtools/browser path", file.display()))
    })
}

fn parse_port_file(text: &str) -> Option<String> {
    let mut words = text.trim_start_matches('\u{feff}').split_whitespace();
    let port: u16 = words.next()?.parse().ok()?;
    let path = words.next().filter(|path| path.starts_with('/'))?;
    Some(format!("ws://127.0.0.1:{port}{path}"))
}

fn newest_port_file() -> Result<PathBuf> {
    let written = |file: PathBuf| Some((file.metadata().ok()?.modified().ok()?, file));
    let newest = known::profile_folders().filter_map(|folder| written(folder.join(PORT_FILE))).max();
    newest
        .map(|(_, file)| file)
        .ok_or_else(|| Error::new(Code::NoBrowser, "no running browser has remote debugging on"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_file_reads_the_same_however_it_was_saved() {
        for text in ["9222\n/devtools/browser/x", "\u{feff}9222\r\n\r\n/devtools/browser/x\r\n"] {
            assert_eq!(parse_port_file(text).as_deref(), Some("ws://127.0.0.1:9222/devtools/browser/x"));
        }
        assert_eq!(parse_port_file("9222\n@elsewhere.test/"), None);
        assert_eq!(parse_port_file(""), None);
    }
}
