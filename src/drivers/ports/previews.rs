//! Lets the browser, which runs on the host, open a port of an SSH workspace. Each such port gets a listener
//! on the host's loopback, as with `ssh -L`.

use std::{collections::BTreeSet, io, net::Ipv4Addr, sync::Arc, time::Duration};

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    task::JoinSet,
    time::sleep,
};
use tokio_util::task::AbortOnDropHandle;

use super::{Result, own};
use crate::{
    drivers::workspaces::Workspaces,
    events::{
        DeviceId, WorkspaceId,
        access::{Access, Scope},
    },
    protocol::Code,
};

/// Beyond this many listeners, the one that was asked for longest ago closes.
const MAX_PREVIEWS: usize = 16;
/// Further connections to one listener wait to be accepted.
const MAX_CONNECTIONS: usize = 128;
/// A listener closes once it has had no connection for this long.
const IDLE: Duration = Duration::from_secs(30 * 60);
/// The pause after a failure to accept, such as a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A device that has asked for a listener.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requester {
    pub device: DeviceId,
    /// It asked through a hub.
    pub relayed: bool,
}

pub struct Previews {
    workspaces: Workspaces,
    access: watch::Receiver<Access>,
    all: Mutex<IndexMap<(WorkspaceId, u16), Preview>>,
}

struct Preview {
    port: u16,
    requesters: Arc<Mutex<BTreeSet<Requester>>>,
    task: AbortOnDropHandle<()>,
}

impl Requester {
    fn may_browse(self, access: &Access, workspaces: &Workspaces, workspace: WorkspaceId) -> bool {
        let Some(known) = access.devices.get(&self.device) else { return false };
        known.grant.scopes.contains(&Scope::Browser)
            && workspaces.reached(&known.grant, workspace)
            && !(self.relayed && access.hub.as_ref().is_some_and(|hub| hub.revoked))
    }
}

impl Previews {
    pub fn new(workspaces: Workspaces, access: watch::Receiver<Access>) -> Self {
        Self { workspaces, access, all: Mutex::default() }
    }

    /// Returns the port of the listener for a workspace's port, and starts that listener if need be. It closes,
    /// with its connections, once none of the devices that asked for it may use the workspace's browser.
    pub fn open(&self, requester: Requester, workspace: WorkspaceId, remote: u16) -> Result<u16> {
        let start = || {
            let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            listener.set_nonblocking(true)?;
            let port = listener.local_addr()?.port();
            let requesters = Arc::new(Mutex::new(BTreeSet::from([requester])));
            let access_lost = self.until_access_is_lost(requesters.clone(), workspace);
            let serving = serve(TcpListener::from_std(listener)?, self.workspaces.clone(), workspace, remote);
            let claim = own::claim_for_browser(port, workspace);
            let serving = async move {
                let _claim = claim;
                tokio::select! { () = serving => {}, () = access_lost => {} }
            };
            io::Result::Ok(Preview { port, requesters, task: AbortOnDropHandle::new(tokio::spawn(serving)) })
        };
        let mut all = self.all.lock();
        all.retain(|_, preview| !preview.task.is_finished());
        let preview = all.shift_remove(&(workspace, remote)).map_or_else(start, Ok).map_err(|error| {
            Code::Internal.because(format!("The host cannot listen on its loopback: {error}."))
        })?;
        let port = preview.port;
        preview.requesters.lock().insert(requester);
        all.insert((workspace, remote), preview);
        if all.len() > MAX_PREVIEWS {
            all.shift_remove_index(0);
        }
        Ok(port)
    }

    fn until_access_is_lost(
        &self,
        requesters: Arc<Mutex<BTreeSet<Requester>>>,
        workspace: WorkspaceId,
    ) -> impl Future<Output = ()> + Send + use<> {
        let workspaces = self.workspaces.clone();
        let mut access = self.access.clone();
        async move {
            let is_lost = |access: &Access| {
                !requesters.lock().iter().any(|it| it.may_browse(access, &workspaces, workspace))
            };
            drop(access.wait_for(is_lost).await);
        }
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
