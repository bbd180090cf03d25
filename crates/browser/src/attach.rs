//! Reaching a browser that is already running.

use std::path::{Path, PathBuf};
use std::time::Duration;

use http_body_util::{BodyExt, Empty, Limited};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tapline_cdp::Connection;
use tapline_model::{Code, Context, Error, Result};
use url::Url;

use crate::launch::known;

const PORT_FILE: &str = "DevToolsActivePort";
const HOW_TO_ENABLE: &str = "start the browser with --remote-debugging-port and --user-data-dir, \
    or switch on remote debugging at chrome://inspect/#remote-debugging";
/// Chrome asks its user before it accepts a connection that chrome://inspect allowed.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    /// `ws://…`, `http://host:port`, `host:port` or a port.
    Url(String),
    /// A `DevToolsActivePort` file, or the profile folder that holds one.
    PortFile(PathBuf),
    /// The newest such file in the usual profile folders.
    Running,
}

impl Endpoint {
    pub(crate) async fn connect(&self) -> Result<Connection> {
        let attempt = async {
            let url = match self {
                Self::Url(url) => socket_url(url).await?,
                Self::PortFile(path) => read_port_file(path)?,
                Self::Running => read_port_file(&newest_port_file()?)?,
            };
            Connection::over_websocket(&url).await.or_code(Code::NoBrowser, format_args!("cannot attach to {url}"))
        };
        let silent = || Error::new(Code::NoBrowser, "the browser did not accept the connection in time");
        let result = tokio::time::timeout(PATIENCE, attempt).await.unwrap_or_else(|_| Err(silent()));
        result.map_err(|error| error.hint(HOW_TO_ENABLE))
    }
}

async fn socket_url(given: &str) -> Result<String> {
    let full = match given.parse::<u16>() {
        Ok(port) => format!("http://127.0.0.1:{port}"),
        Err(_) if !given.contains("://") => format!("http://{given}"),
        Err(_) => given.to_owned(),
    };
    let doing = format!("cannot attach to {full}");
    let url = Url::parse(&full).or_code(Code::NoBrowser, &doing)?;
    match url.scheme() {
        "ws" => Ok(full),
        "http" => ask_for_socket(&url).await.or_code(Code::NoBrowser, doing),
        _ => Err(Error::new(Code::NoBrowser, format!("{doing}: a DevTools URL starts with http:// or ws://"))),
    }
}

async fn ask_for_socket(url: &Url) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
    #[derive(Deserialize)]
    struct Version {
        #[serde(rename = "webSocketDebuggerUrl")]
        socket: String,
    }
    let host = url.host_str().unwrap_or_default();
    let authority = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let stream = tokio::net::TcpStream::connect(&authority).await?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request = hyper::Request::get("/json/version").header("host", authority).body(Empty::<bytes::Bytes>::new())?;
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body = Limited::new(body, 1 << 20).collect().await?.to_bytes();
    let version: Version = serde_json::from_slice(&body)
        .map_err(|_| format!("/json/version answered {} and named no DevTools socket", head.status))?;
    Ok(version.socket)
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
