//! Lets the browser, which runs on the host, open a port of an SSH workspace. Each such port gets a listener
//! on the host's loopback, as with `ssh -L`.

use std::{io, net::Ipv4Addr, time::Duration};

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::sleep,
};
use tokio_util::task::AbortOnDropHandle;

use super::{Result, own};
use crate::{drivers::workspaces::Workspaces, events::WorkspaceId, protocol::Code};

/// Beyond this many listeners, the one that was asked for longest ago closes.
const MAX_PREVIEWS: usize = 16;
/// Further connections to one listener wait to be accepted.
const MAX_CONNECTIONS: usize = 128;
/// A listener closes once it has had no connection for this long.
const IDLE: Duration = Duration::from_secs(30 * 60);
/// The pause after a failure to accept, such as a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Previews(Mutex<IndexMap<(WorkspaceId, u16), Preview>>);

struct Preview {
    port: u16,
    task: AbortOnDropHandle<()>,
}

impl Previews {
    /// Returns the port of the listener for a workspace's port, and starts that listener if need be.
    pub fn open(&self, workspaces: &Workspaces, workspace: WorkspaceId, remote: u16) -> Result<u16> {
        let start = || {
            let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            let port = listener.local_addr()?.port();
            let serving = serve(TcpListener::from_std(listener)?, workspaces.clone(), workspace, remote);
            let claim = own::claim_for_browser(port, workspace);
            let serving = async move {
                let _claim = claim;
                serving.await
            };
            io::Result::Ok(Preview { port, task: AbortOnDropHandle::new(tokio::spawn(serving)) })
        };
        let mut all = self.0.lock();
        all.retain(|_, preview| !preview.task.is_finished());
        let preview = all.shift_remove(&(workspace, remote)).map_or_else(start, Ok).map_err(|error| {
            Code::Internal.because(format!("The host cannot listen on its loopback: {error}."))
        })?;
        let port = preview.port;
        all.insert((workspace, remote), preview);
        if all.len() > MAX_PREVIEWS {
            all.shift_remove_index(0);
        }
        Ok(port)
    }
}

async fn serve(listener: TcpListener, workspaces: Workspaces, workspace: WorkspaceId, port: u16) {
    let mut catalogue = workspaces.catalogue.clone();
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((browser, _)) => drop(connections.spawn(relay(browser, workspaces.clone(), workspace, port))),
                Err(_) => sleep(ACCEPT_PAUSE).await,
            },
            Some(_) = connections.join_next() => {}
            () = sleep(IDLE), if connections.is_empty() => return,
            () = async { drop(catalogue.wait_for(|it| it.get(workspace).is_err()).await) } => return,
        }
    }
}

/// A failure closes the browser's connection, and the browser shows its own error page.
async fn relay(
    mut browser: TcpStream,
    workspaces: Workspaces,
    workspace: WorkspaceId,
    port: u16,
) -> Option<()> {
    let connection = workspaces.catalogue.borrow().get(workspace).ok()?.connection.clone()?;
    let link = workspaces.ssh.link(&connection).await.ok().filter(|link| !link.leads_to_host(port))?;
    let mut server = link.connect(port).await.ok()?;
    browser.set_nodelay(true).ok()?;
    tokio::io::copy_bidirectional(&mut browser, &mut server).await.ok().map(drop)
}
