//! The port that a program under `exec` has for its proxy. It lives as long as the program does, which the daemon may
//! not: each connection is relayed to the daemon's proxy or, while there is none, served by a stand-in.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tapline_model::{Exchange, Message, Seq};
use tapline_rules::{Plan, Request};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::preface::{Preface, Via};
use super::{Host, Proxy};
use crate::hold::Holds;
use crate::wire::Wire;
use crate::{Listener, Log, Peer, Serving, connection};

type MakeProxy = Box<dyn Fn(Arc<dyn Host>) -> Option<Proxy> + Send + Sync>;

pub struct Front {
    /// The daemon's proxy, while there is one.
    target: Mutex<Option<SocketAddr>>,
    via: Via,
    make_stand_in: MakeProxy,
    stand_in: OnceLock<Option<Arc<Proxy>>>,
}

/// It has no rules and records nothing.
#[derive(Default)]
struct Nobody(Holds);

impl Front {
    /// `make_stand_in` is called when a stand-in is first needed.
    pub fn start(
        listener: Listener,
        command: String,
        otlp_port: Option<u16>,
        make_stand_in: impl Fn(Arc<dyn Host>) -> Option<Proxy> + Send + Sync + 'static,
    ) -> (Arc<Self>, Serving) {
        let front = Arc::new(Self {
            target: Mutex::default(),
            via: Via { command, client_port: 0, relay_port: listener.address().port(), otlp_port },
            make_stand_in: Box::new(make_stand_in),
            stand_in: OnceLock::new(),
        });
        let serving = front.clone();
        (front, listener.accept(move |stream, peer| serving.clone().attend(stream, peer)))
    }

    pub fn relay_to(&self, target: Option<SocketAddr>) {
        *self.target.lock() = target;
    }

    async fn attend(self: Arc<Self>, mut client: TcpStream, peer: Peer) {
        let line = Preface::line(Via { client_port: peer.address.port(), ..self.via.clone() });
        let target = *self.target.lock();
        if let Some(target) = target
            && let Ok(mut proxy) = TcpStream::connect(target).await
        {
            let _ = proxy.set_nodelay(true);
            let relayed = async {
                proxy.write_all(&line).await?;
                tokio::io::copy_bidirectional_with_sizes(&mut client, &mut proxy, 32 << 10, 32 << 10).await
            };
            // A reset must reach the other end as one.
            if relayed.await.is_err() {
                let _ = (client.set_zero_linger(), proxy.set_zero_linger());
            }
            return;
        }
        let make = || {
            let proxy = (self.make_stand_in)(Arc::new(Nobody::default()))?;
            Some(Arc::new(Proxy { is_stand_in: true, ..proxy }))
        };
        if let Some(stand_in) = self.stand_in.get_or_init(make).clone() {
            connection::serve(stand_in, Wire::new(client).resume(&line), peer, None).await;
        }
    }
}

impl Log for Nobody {
    fn begin(&self, _: &mut Exchange) -> Option<Seq> {
        None
    }

    fn revise(&self, _: Seq, _: Exchange) {}

    fn message(&self, _: Message) {}
}

impl Host for Nobody {
    fn wants_body(&self, _: &Request) -> bool {
        false
    }

    fn plan(&self, _: &Request, _: Option<&str>) -> Option<Plan> {
        None
    }

    fn holds(&self) -> &Holds {
        &self.0
    }
}
