//! A loopback server for the answers that a browser cannot be handed whole: streams, and broken responses.
//!
//! A tab's request is sent here under a path that is good once. The page still sees the URL that it asked for.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tapline_model::{Code, Error, Result};
use tapline_rules::{Answer, Response};

use crate::{Call, Handler, Listener, Record, Reply, Serving, answer, respond, tls};

/// How long an answer waits for a request that may have been cancelled.
const KEPT: Duration = Duration::from_secs(60);
const BODY_LIMIT: usize = 64 << 20;

/// A host list does not keep a browser from these, since they reach nothing.
static LISTENING: Mutex<Vec<SocketAddr>> = Mutex::new(Vec::new());

pub(crate) fn listens_at(address: SocketAddr) -> bool {
    LISTENING.lock().contains(&address)
}

pub struct Relay {
    waiting: Arc<Waiting>,
    serving: Serving,
}

#[derive(Default)]
struct Waiting(Mutex<HashMap<String, (Instant, Answer)>>);

impl Relay {
    pub fn start() -> Result<Self> {
        let waiting = Arc::<Waiting>::default();
        let serving = Listener::bind(Ipv4Addr::LOCALHOST.into(), 0)?.serve(waiting.clone(), None);
        LISTENING.lock().push(serving.address);
        Ok(Self { serving, waiting })
    }

    /// The URL that gives this answer.
    pub fn offer(&self, answer: Answer) -> Result<String> {
        let mut token = [0; 16];
        tls::CRYPTO
            .secure_random
            .fill(&mut token)
            .map_err(|_| Error::new(Code::Internal, "the system gave no randomness"))?;
        let path = format!("/{:032x}", u128::from_le_bytes(token));
        let mut waiting = self.waiting.0.lock();
        waiting.retain(|_, (since, _)| since.elapsed() < KEPT);
        waiting.insert(path.clone(), (Instant::now(), answer));
        Ok(self.serving.url("http") + &path)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        LISTENING.lock().retain(|address| *address != self.serving.address);
    }
}

impl Handler for Waiting {
    async fn handle(self: Arc<Self>, mut call: Call) -> Reply {
        let offered = self.0.lock().remove(call.target());
        // Closing a connection with unread bytes would reset it.
        let _ = call.read_body(BODY_LIMIT).await;
        let mut response = match offered {
            Some((_, Answer::Fail(fault))) => return answer::fail(fault),
            Some((_, Answer::Respond(response))) => response,
            _ => Response::text(404, ""),
        };
        // A browser would keep the cookies for this host, and send a request again if a connection that it reused broke.
        response.headers.remove("set-cookie");
        response.headers.fill("connection", "close");
        respond(&call, response, Record::default()).await
    }
}
