//! A port, and the connections that come to it.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use rustls::ServerConfig;
use tapline_model::{Code, Context, Error, Result};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::wire::Wire;
use crate::{Handler, Peer, connection};

const BACKLOG: u32 = 4096;
/// When no descriptor is left, trying again at once would only spin.
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

/// Dropping it closes the port and every connection.
pub struct Serving {
    pub address: SocketAddr,
    accepting: tokio::task::JoinHandle<()>,
    stop: DropGuard,
}

impl Listener {
    /// Port 0 takes any that is free. For a busy one, the error offers another.
    pub fn bind(ip: IpAddr, port: u16) -> Result<Self> {
        let open = |port| {
            let socket = if ip.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this option would take a port from another program.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(SocketAddr::new(ip, port))?;
            let socket = socket.listen(BACKLOG)?;
            std::io::Result::Ok(Self { address: socket.local_addr()?, socket })
        };
        match open(port) {
            Err(error) if error.kind() == ErrorKind::AddrInUse => {
                let free = (1..=20).map(|step| port.saturating_add(step)).chain([0]).find_map(|port| open(port).ok());
                let hint = free.map(|free| format!("port {} is free", free.address.port()));
                Err(Error {
                    hint,
                    ..Error::new(Code::PortBusy, format!("another program is listening on port {port}"))
                })
            }
            opened => {
                opened.or_code(Code::InvalidArgument, format_args!("cannot listen on {}", SocketAddr::new(ip, port)))
            }
        }
    }

    /// Goes on with a socket that is listening already.
    pub fn adopt(socket: std::net::TcpListener) -> std::io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { address: socket.local_addr()?, socket: TcpListener::from_std(socket)? })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// For a server of another kind.
    pub fn into_socket(self) -> TcpListener {
        self.socket
    }

    pub fn serve<H: Handler>(self, handler: Arc<H>, tls: Option<Arc<ServerConfig>>) -> Serving {
        self.accept(move |stream, peer| connection::serve(handler.clone(), Wire::new(stream), peer, tls.clone()))
    }

    pub(crate) fn accept<F>(self, attend: impl Fn(TcpStream, Peer) -> F + Send + 'static) -> Serving
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (address, stop) = (self.address, CancellationToken::new());
        let stopped = stop.clone();
        let accept = async move {
            while let Some(accepted) = stopped.run_until_cancelled(self.socket.accept()).await {
                let Ok((stream, remote)) = accepted else {
                    tokio::time::sleep(AFTER_FAILED_ACCEPT).await;
                    continue;
                };
                let _ = stream.set_nodelay(true);
                let peer = Peer::new(remote, stream.local_addr().unwrap_or(address), stopped.child_token());
                tokio::spawn(peer.stopped.clone().run_until_cancelled_owned(attend(stream, peer)));
            }
        };
        Serving { address, accepting: tokio::spawn(accept), stop: stop.drop_guard() }
    }
}

impl Serving {
    /// Once it returns, the port is free.
    pub async fn stop(self) {
        drop(self.stop);
        let _ = self.accepting.await;
    }

    /// How a client on this machine reaches it.
    pub fn url(&self, scheme: &str) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip([127, 0, 0, 1].into());
        }
        format!("{scheme}://{address}")
    }
}
