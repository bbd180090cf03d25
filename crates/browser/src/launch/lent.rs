//! A browser for another program to drive. tapline watches none of its pages, and still ends it.

use std::path::Path;
use std::time::Duration;

use tapline_cdp::Connection;
use tapline_model::Result;

use super::{Launch, Process};

/// Dropping it ends the browser.
pub struct Lent {
    /// Its DevTools port, on loopback.
    pub port: u16,
    process: Process,
    connection: Connection,
}

impl Launch {
    /// `profile` is a new folder.
    pub async fn lend(&self, profile: &Path) -> Result<Lent> {
        let (mut process, connection) = self.start_with("--remote-debugging-port=0", profile).await?;
        let port = || {
            std::fs::read_to_string(profile.join("DevToolsActivePort")).ok()?.split_once('\n')?.0.trim().parse().ok()
        };
        for _ in 0..600 {
            if let Some((port, connection)) = port().zip(connection.clone()) {
                return Ok(Lent { port, process, connection });
            }
            if !matches!(process.child.try_wait(), Ok(None)) {
                break;
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Err(self.explain_failure(process, false).await)
    }
}

impl Lent {
    /// Returns once it has gone, and its profile can be removed.
    pub async fn close(self) {
        self.connection.root().send("Browser.close", serde_json::json!({}));
        self.process.stop().await;
    }
}
