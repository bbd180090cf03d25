//! The daemon's side: taking the lock, serving each connection, and knowing when to go.

use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use tapline_dashboard::Dashboards;
use tapline_engine::{Client, Engine, Home, Progress, Settings};
use tapline_model::{Code, Context, Result};
use tapline_ops::Request;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::protocol::{self, Greeting, Reader, ToClient, ToDaemon, Writer};
use crate::platform;

/// A browser that will not close does not keep the daemon: it ends with its pipes.
const SHUTDOWN: Duration = Duration::from_secs(10);

struct Daemon {
    engine: Arc<Engine>,
    dashboards: Dashboards,
    build: String,
    connections: watch::Sender<usize>,
    /// The latest client's setting.
    idle_seconds: AtomicU32,
    stopping: CancellationToken,
}

/// Returns at once if another process is the daemon.
pub async fn serve(home: Home) -> Result<()> {
    platform::leave_terminal();
    let path = home.folder("run")?.join("daemon.lock");
    let lock = File::create(&path).or_code(Code::Daemon, format_args!("cannot make {}", path.display()))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(()),
        locked => locked.or_code(Code::Daemon, format_args!("cannot lock {}", path.display()))?,
    }
    crate::log_to_stderr();
    let mut listener = platform::Listener::bind(&home)?;
    let engine = Engine::new(home, false);
    let daemon = Arc::new(Daemon {
        dashboards: Dashboards::new(engine.clone()),
        engine,
        build: protocol::build(),
        connections: watch::Sender::new(0),
        idle_seconds: Settings::default().idle_seconds.into(),
        stopping: CancellationToken::new(),
    });
    let accepting = async {
        loop {
            match listener.accept().await {
                Ok(stream) => drop(tokio::spawn(daemon.clone().attend(protocol::split(stream)))),
                Err(error) => {
                    tracing::error!("cannot accept a client: {error}");
                    sleep(Duration::from_millis(100)).await;
                }
            }
        }
    };
    tokio::select! {
        () = accepting => {}
        () = daemon.stopping.cancelled() => {}
        () = daemon.idle() => {}
        () = platform::interrupted() => daemon.engine.catch_up().await,
    }
    drop(listener);
    daemon.stopping.cancel();
    let _ = timeout(SHUTDOWN, daemon.connections.subscribe().wait_for(|count| *count == 0)).await;
    let _ = timeout(SHUTDOWN, daemon.engine.shut_down()).await;
    Ok(())
}

impl Daemon {
    async fn idle(&self) {
        let mut connections = self.connections.subscribe();
        loop {
            let _ = connections.wait_for(|count| *count == 0).await.map(drop);
            let patience = Duration::from_secs(self.idle_seconds.load(Relaxed).into());
            if timeout(patience, connections.changed()).await.is_err() && !self.is_busy().await {
                return;
            }
        }
    }

    async fn attend(self: Arc<Self>, (mut reader, writer): (Reader, Writer)) {
        self.connections.send_modify(|count| *count += 1);
        let _ = writer.send(&Greeting { build: self.build.clone(), process_id: std::process::id() });
        let (mut client, mut calls, mut running) = (None, JoinSet::new(), HashMap::<u64, AbortHandle>::new());
        let (mut telling, mut reports) = (JoinSet::new(), None);
        while let Some(Ok(Some(message))) = self.stopping.run_until_cancelled(reader.next()).await {
            while calls.try_join_next().is_some() {}
            running.retain(|_, call| !call.is_finished());
            match (message, &client) {
                (ToDaemon::Hello(identity), None) => {
                    self.idle_seconds.store(identity.settings.idle_seconds, Relaxed);
                    let client = client.insert(Arc::new(Client::new(*identity)));
                    let (mut questions, writer) = (client.questions.subscribe(), writer.clone());
                    telling.spawn(async move {
                        while questions.changed().await.is_ok() {
                            let _ = writer.send(&ToClient::Asks(questions.borrow_and_update().clone()));
                        }
                    });
                }
                (ToDaemon::Call { id, request }, Some(client)) => {
                    let call = answer(self.engine.clone(), client.clone(), id, request, writer.clone());
                    // Or it would take the closing of its browser for an effect of its own.
                    running.insert(id, calls.spawn(self.stopping.clone().run_until_cancelled_owned(call)));
                }
                (ToDaemon::Answer { id, consent }, Some(client)) => {
                    drop(self.engine.approvals.answer(client, id, consent))
                }
                (ToDaemon::Attach, Some(client)) => match self.engine.attach(client).await {
                    Ok(mut attachment) => {
                        let _ = writer.send(&ToClient::Attached(Ok((
                            attachment.proxy,
                            attachment.probes,
                            attachment.checked,
                        ))));
                        let writer = writer.clone();
                        reports = Some(attachment.reports);
                        telling.spawn(async move {
                            while let Some(order) = attachment.orders.recv().await {
                                let _ = writer.send(&ToClient::Order(order));
                            }
                        });
                    }
                    Err(error) => drop(writer.send(&ToClient::Attached(Err(error)))),
                },
                (ToDaemon::Reports(batch), _) => drop(reports.as_ref().map(|reports| reports.send(batch))),
                (ToDaemon::Dashboard(identity), _) => {
                    self.idle_seconds.store(identity.settings.idle_seconds, Relaxed);
                    let _ = writer.send(&ToClient::Dashboard(self.dashboards.open(&identity).await));
                }
                (ToDaemon::Proxies, _) => drop(writer.send(&ToClient::Proxies(self.engine.proxies().await))),
                (ToDaemon::Cancel { id }, _) => running.remove(&id).iter().for_each(AbortHandle::abort),
                (ToDaemon::Stop { unless_in_use: true }, _) if self.is_in_use().await => {
                    drop(writer.send(&ToClient::InUse))
                }
                (ToDaemon::Stop { .. }, _) => {
                    self.engine.catch_up().await;
                    self.stopping.cancel();
                    self.connections.send_modify(|count| *count -= 1);
                    // The end of this connection tells its client that all is over, so it is the last to end.
                    return std::future::pending().await;
                }
                (ToDaemon::Hello(_) | ToDaemon::Call { .. } | ToDaemon::Answer { .. } | ToDaemon::Attach, _) => break,
            }
        }
        calls.shutdown().await;
        drop((reader, writer, telling, reports));
        if let Some(client) = client.filter(|_| !self.stopping.is_cancelled()) {
            self.engine.leave(&client).await;
        }
        self.connections.send_modify(|count| *count -= 1);
    }

    /// By anyone but the client that asks.
    async fn is_in_use(&self) -> bool {
        let others = *self.connections.borrow() > 1;
        others || self.is_busy().await
    }

    async fn is_busy(&self) -> bool {
        self.engine.is_busy().await || self.dashboards.are_watched().await
    }
}

async fn answer(engine: Arc<Engine>, client: Arc<Client>, id: u64, request: Request, writer: Writer) {
    let (progress, mut heard) = watch::channel(Progress::default());
    let relay = async {
        while heard.changed().await.is_ok() {
            let _ = writer.send(&ToClient::Progress { id, progress: heard.borrow_and_update().clone() });
        }
        std::future::pending().await
    };
    let reply = tokio::select! {
        reply = tapline_ops::call(engine, client, request, progress) => reply,
        never = relay => never,
    };
    let _ = writer.send(&ToClient::Reply { id, reply });
}
