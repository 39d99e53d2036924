//! TCP ports on a workspace's loopback: listing them, connecting to them, and reaching them from the browser.

pub mod listening;
pub mod own;
mod previews;

use std::{
    io::ErrorKind,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    os::fd::AsFd,
    sync::Arc,
    time::Duration,
};

use rustix::net::sockopt::set_socket_linger;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    sync::watch,
};

use super::{
    ssh::{Link, Script},
    workspace::Result,
    workspaces::Workspaces,
};
use crate::{
    events::{WorkspaceId, access::Access},
    protocol::Code,
};
use previews::Previews;
pub use previews::Requester;

/// A server may listen on either one. Node, for example, takes whichever `localhost` resolves to first.
pub const LOOPBACK: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

pub trait Socket: AsyncRead + AsyncWrite + AsFd + Unpin + Send + Sync {}

impl<T: AsyncRead + AsyncWrite + AsFd + Unpin + Send + Sync> Socket for T {}

/// Chooses whether closing a socket resets its connection. A relay resets unless both directions have ended,
/// so that the peer cannot mistake a stream that was cut for a complete one.
pub fn reset_on_close(socket: &impl AsFd, reset: bool) {
    let _ = set_socket_linger(socket, reset.then_some(Duration::ZERO));
}

pub struct Ports {
    workspaces: Workspaces,
    previews: Previews,
}

impl Ports {
    pub fn new(workspaces: Workspaces, access: watch::Receiver<Access>) -> Self {
        Self { previews: Previews::new(workspaces.clone(), access), workspaces }
    }

    /// Fails if the port may not be reached. Returns the link to its machine, unless that is the host.
    pub async fn check(&self, workspace: WorkspaceId, port: u16) -> Result<Option<Arc<Link>>> {
        if port == 0 {
            return Err(Code::BadRequest.because("A port is a number from 1 to 65535."));
        }
        let connection = self.workspaces.catalogue.borrow().get(workspace)?.connection.clone();
        let link = match connection {
            Some(name) => Some(self.workspaces.ssh.link(&name).await?),
            None => None,
        };
        let own_here = own::contains(port);
        let is_own = match &link {
            Some(link) => link.leads_to_host(port) || (own_here && may_be_this_machine(link).await?),
            None => own_here,
        };
        if is_own {
            return Err(
                Code::Forbidden.because(format!("Port {port} is Daymark's own, and cannot be forwarded."))
            );
        }
        Ok(link)
    }

    /// Keep the link for as long as the socket, because a link that nothing holds closes when it is idle.
    pub async fn connect(
        &self,
        workspace: WorkspaceId,
        port: u16,
    ) -> Result<(Box<dyn Socket>, Option<Arc<Link>>)> {
        let link = self.check(workspace, port).await?;
        let socket: Box<dyn Socket> = match &link {
            Some(link) => Box::new(link.connect(port).await?),
            None => Box::new(connect_here(port).await?),
        };
        Ok((socket, link))
    }

    /// Returns the port on the host's loopback at which the browser reaches a workspace's port.
    pub async fn preview(&self, requester: Requester, workspace: WorkspaceId, port: u16) -> Result<u16> {
        match self.check(workspace, port).await? {
            Some(_) => self.previews.open(requester, workspace, port),
            None => Ok(port),
        }
    }
}

/// An SSH connection can lead back to the host's own machine, as it does to work as another user.
async fn may_be_this_machine(link: &Link) -> Result<bool> {
    let name = link.run_job(Script::default().call(["uname", "-n"])?).await?;
    Ok(name.ok().is_none_or(|name| name.trim_ascii() == gethostname::gethostname().as_encoded_bytes()))
}

async fn connect_here(port: u16) -> Result<TcpStream> {
    let [first, second] = LOOPBACK;
    let connected = match TcpStream::connect((first, port)).await {
        Err(error) => TcpStream::connect((second, port)).await.or(Err(error)),
        connected => connected,
    };
    let socket = connected.map_err(|error| match error.kind() {
        ErrorKind::ConnectionRefused => {
            Code::NotFound.because(format!("Nothing is listening on port {port} of the host's loopback."))
        }
        _ => Code::Internal.because(format!("The host cannot connect to its port {port}: {error}.")),
    })?;
    let _ = socket.set_nodelay(true);
    Ok(socket)
}
