//! Waiting for an app on this machine to listen.

use std::time::{Duration, Instant};

use tapline_engine::Namespace;
use tapline_model::{Code, Error, Result, split_origin};
use tokio::time::sleep;

const POLL: Duration = Duration::from_millis(100);
/// A command that starts several servers has started them all once no port has opened for this long.
const STEADY_FOR: Duration = Duration::from_secs(1);

pub(super) async fn wait_for(namespace: &Namespace, urls: &[String], patience: Duration) -> Result<()> {
    let began = Instant::now();
    for url in urls.iter().filter(|url| tapline_sources::is_local_url(url)) {
        let Some(port) = url::Url::parse(url).ok().and_then(|url| url.port_or_known_default()) else { continue };
        while tokio::net::TcpStream::connect(("localhost", port)).await.is_err() {
            if began.elapsed() > patience {
                let message = format!("nothing listens at {} after {} s", split_origin(url).0, patience.as_secs());
                return Err(Error::new(Code::Unreachable, message).hint("give base_url the address that the app has"));
            }
            sleep(POLL).await;
        }
    }
    let mut known = None;
    while began.elapsed() < patience {
        let ports = namespace.processes.list().await.iter().map(|process| process.ports.len()).sum::<usize>();
        if known.replace(ports) == Some(ports) {
            break;
        }
        sleep(STEADY_FOR).await;
    }
    Ok(())
}
