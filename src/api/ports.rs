//! Handlers for the TCP ports on a workspace's loopback.

use std::sync::Arc;

use bytes::BytesMut;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    sync::{Semaphore, watch},
};

use super::{Answer, Call, Duplex, Feed, Replies, Requests, Result};
use crate::{
    drivers::{
        ports::{Ports, Requester, listening, reset_on_close},
        ssh::Link,
        workspaces::Workspaces,
    },
    events::{WorkspaceId, access::Access, catalogue::Catalogue},
    protocol::{Code, Failure, link::channel::Received, methods::*, ports::*},
};

const MAX_CONNECTIONS: usize = 1024;
/// The size of one read, which fills two frames.
const READ_SIZE: usize = 126 << 10;

pub struct PortService {
    ports: Ports,
    catalogue: watch::Receiver<Catalogue>,
    /// Each forwarded connection holds one permit.
    connections: Semaphore,
}

impl PortService {
    pub fn new(workspaces: Workspaces, access: watch::Receiver<Access>) -> Self {
        let catalogue = workspaces.catalogue.clone();
        Self {
            ports: Ports::new(workspaces, access),
            catalogue,
            connections: Semaphore::new(MAX_CONNECTIONS),
        }
    }

    async fn removed(&self, workspace: WorkspaceId) -> Failure {
        let _ = self.catalogue.clone().wait_for(|it| it.get(workspace).is_err()).await;
        Code::NotFound.because("The workspace was removed, so its ports are no longer forwarded.")
    }
}

impl Answer for PortList {
    async fn answer(self, call: &Call, _: &()) -> Result<Vec<ListeningPort>> {
        listening::list(&*call.open(self.workspace).await?).await
    }
}

impl Answer<PortService> for PortPreview {
    async fn answer(self, call: &Call, service: &PortService) -> Result<u16> {
        call.require_access(self.workspace)?;
        let requester = Requester { device: call.device, relayed: call.relayed };
        service.ports.preview(requester, self.workspace, self.port).await
    }
}

impl Feed<PortService> for PortForward {
    async fn feed(self, call: &Call, service: &PortService, mut replies: Replies<'_, ()>) -> Result {
        call.require_access(self.workspace)?;
        service.ports.check(self.workspace, self.port).await?;
        tracing::info!(
            "device {:.12} forwards port {} of workspace {}",
            call.device,
            self.port,
            self.workspace
        );
        replies.send(&()).await?;
        Err(service.removed(self.workspace).await)
    }
}

impl Duplex<PortService> for PortConnect {
    type Input = PortMessage;

    async fn converse(
        self,
        call: &Call,
        service: &PortService,
        replies: Replies<'_, PortMessage>,
        requests: Requests<'_, PortMessage>,
    ) -> Result {
        let Self { workspace, port } = self;
        call.require_access(workspace)?;
        let _permit = service.connections.try_acquire().map_err(|_| {
            Code::Overloaded.because(format!("The host already forwards {MAX_CONNECTIONS} connections."))
        })?;
        let (mut socket, link) = service.ports.connect(workspace, port).await?;
        reset_on_close(&socket, true);
        let (reader, writer) = tokio::io::split(&mut socket);
        let relay =
            async { tokio::try_join!(to_server(requests, writer), from_server(reader, replies, port, link)) };
        tokio::select! {
            relayed = relay => relayed?,
            failure = service.removed(workspace) => return Err(failure),
        };
        reset_on_close(&socket, false);
        Ok(())
    }
}

/// Passes bytes on only as fast as the server reads them. A failed write is no error here, because the
/// server may have answered before it closed, and that answer must still be delivered.
async fn to_server(mut requests: Requests<'_, PortMessage>, mut server: impl AsyncWrite + Unpin) -> Result {
    requests.widen();
    loop {
        match requests.next().await? {
            Some(Received::Bytes(bytes)) if server.write_all(&bytes).await.is_ok() => {}
            Some(_) => break,
            None => return Err(Code::Cancelled.because("The controller closed the connection.")),
        }
    }
    let _ = server.shutdown().await;
    Ok(())
}

/// Passes bytes on only as fast as the controller reads them.
async fn from_server(
    mut server: impl AsyncRead + Unpin,
    mut replies: Replies<'_, PortMessage>,
    port: u16,
    link: Option<Arc<Link>>,
) -> Result {
    let broken = |error| Code::Cancelled.because(format!("The connection to port {port} broke: {error}."));
    let mut buffer = BytesMut::new();
    loop {
        buffer.reserve(READ_SIZE);
        if server.read_buf(&mut buffer).await.map_err(broken)? == 0 {
            if let Some(link) = &link {
                link.check_alive().await?;
            }
            return replies.send(&PortMessage::End).await;
        }
        replies.bytes(buffer.split().freeze()).await?;
    }
}
