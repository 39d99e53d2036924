//! Opens a running host to the local network, by relaying connections to its own port. A second HTTP server
//! could not be stopped again without ending the tasks that calls had started on its thread.

use std::{
    collections::HashSet,
    io,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    task::{JoinHandle, JoinSet},
};

use crate::drivers::ports::own;

/// Each connection takes three file descriptors. A further one waits to be accepted.
const MAX_CONNECTIONS: usize = 512;
/// The pause after a failure to accept, such as a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// The loopback addresses that relayed connections come from, by which the server tells them from local ones.
#[derive(Clone, Default)]
pub struct Sources(Arc<Mutex<HashSet<SocketAddr>>>);

impl Sources {
    pub fn contains(&self, peer: SocketAddr) -> bool {
        self.0.lock().contains(&peer)
    }
}

pub struct Relay {
    pub address: SocketAddr,
    task: JoinHandle<()>,
    /// A remembered port may differ from the one that the host has now.
    _port: own::Claim,
}

impl Relay {
    pub async fn open(address: SocketAddr, to: SocketAddr, sources: Sources) -> io::Result<Self> {
        let listener = TcpListener::bind(address).await?;
        let address = listener.local_addr()?;
        Ok(Self {
            address,
            task: tokio::spawn(accept(listener, to, sources)),
            _port: own::claim(address.port()),
        })
    }

    /// Closes the port, and cuts its connections.
    pub async fn close(self) {
        self.task.abort();
        let _ = self.task.await;
    }
}

async fn accept(listener: TcpListener, to: SocketAddr, sources: Sources) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((visitor, _)) => drop(connections.spawn(relay(visitor, to, sources.clone()))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            },
            Some(_) = connections.join_next() => {}
        }
    }
}

async fn relay(mut visitor: TcpStream, to: SocketAddr, sources: Sources) -> io::Result<()> {
    let mut host = TcpStream::connect(to).await?;
    let source = host.local_addr()?;
    sources.0.lock().insert(source);
    let _listed = scopeguard::guard((), |()| {
        sources.0.lock().remove(&source);
    });
    visitor.set_nodelay(true)?;
    host.set_nodelay(true)?;
    let (mut from_visitor, mut to_visitor) = visitor.split();
    let (mut from_host, mut to_host) = host.split();
    let upstream = async {
        let _ = tokio::io::copy(&mut from_visitor, &mut to_host).await;
        let _ = tokio::io::AsyncWriteExt::shutdown(&mut to_host).await;
        std::future::pending().await
    };
    // Only the host's end finishes the relay. A phone that has left the network never closes its own.
    tokio::select! {
        copied = tokio::io::copy(&mut from_host, &mut to_visitor) => copied.map(drop),
        never = upstream => never,
    }
}

/// This machine's address on the local network.
pub fn network_address() -> Option<IpAddr> {
    let interfaces = if_addrs::get_if_addrs().ok()?;
    let usable = interfaces
        .iter()
        .filter(|it| it.is_oper_up() && !it.is_loopback() && !it.is_link_local() && it.ip().is_ipv4());
    // Prefer a real interface: a phone cannot reach the networks of containers, virtual machines and VPNs.
    let is_virtual = |name: &str| {
        ["docker", "br-", "virbr", "veth", "bridge", "tailscale", "utun", "tun", "wg"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    usable.min_by_key(|it| is_virtual(&it.name)).map(|it| it.ip())
}

/// Whether this machine has the address now.
pub fn is_own(address: IpAddr) -> bool {
    std::net::UdpSocket::bind((address, 0)).is_ok()
}
