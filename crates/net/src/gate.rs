//! Holding a browser to a host list. As its SOCKS5 proxy (RFC 1928), this is asked for every connection by name, whichever
//! page, worker or redirect wants it, and the bytes of an allowed one pass unread.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tapline_model::Result;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::wire::Wire;
use crate::{Listener, Routing, Serving, Upstream, relay};

const PATIENCE: Duration = Duration::from_secs(10);
const VERSION: u8 = 5;
const CONNECT: u8 = 1;

/// Dropping it closes the port and every connection.
pub struct Gate(Serving);

impl Gate {
    pub fn start(routing: Routing) -> Result<Self> {
        let upstream = Arc::new(Upstream::routed(routing));
        let listener = Listener::bind(Ipv4Addr::LOCALHOST.into(), 0)?;
        Ok(Self(listener.accept(move |client, _| pass(client, upstream.clone()))))
    }

    pub fn url(&self) -> String {
        self.0.url("socks5")
    }
}

async fn pass(mut client: TcpStream, upstream: Arc<Upstream>) -> io::Result<()> {
    let (host, port) = tokio::time::timeout(PATIENCE, destination(&mut client)).await??;
    let server = match host.parse().map(|ip| SocketAddr::new(ip, port)) {
        Ok(address) if relay::listens_at(address) => TcpStream::connect(address).await.ok().map(Wire::new),
        _ => upstream.dial(&host, port, false).await.ok(),
    };
    // The browser makes one error of every reason.
    client.write_all(&[VERSION, u8::from(server.is_none()), 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    match server {
        Some(mut server) => tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop),
        None => Ok(()),
    }
}

async fn destination(client: &mut TcpStream) -> io::Result<(String, u16)> {
    if client.read_u8().await? != VERSION {
        return Err(io::ErrorKind::InvalidData.into());
    }
    counted(client).await?;
    client.write_all(&[VERSION, 0]).await?;
    let host = match client.read_u32().await?.to_be_bytes() {
        [VERSION, CONNECT, _, 1] => Ipv4Addr::from(client.read_u32().await?).to_string(),
        [VERSION, CONNECT, _, 3] => String::from_utf8(counted(client).await?).map_err(io::Error::other)?,
        [VERSION, CONNECT, _, 4] => Ipv6Addr::from(client.read_u128().await?).to_string(),
        _ => return Err(io::ErrorKind::Unsupported.into()),
    };
    Ok((host, client.read_u16().await?))
}

/// Bytes after their count.
async fn counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await?;
    Ok(bytes)
}
