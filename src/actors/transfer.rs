//! The transfer actor. It lets one channel at a time carry the bytes, and renames an upload's partial file
//! into place or removes it. Both steps are idempotent, so recovery can repeat them.

use tokio::sync::oneshot;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

use super::lifecycle::{Commands, Expiry, ExpiryPolicy, Lifecycle, Revocation, Shutdown};
use crate::{
    drivers::{
        workspace::{Part, Replacing},
        workspaces::Workspaces,
    },
    events::{Revision, transfer::*},
    protocol::{Code, Failure},
    runtime::{Behaviour, Handle, Priority},
    store::{self, Store},
};

#[derive(strum::IntoStaticStr)]
pub enum Signal {
    /// Claims the upload for a channel. The token is cancelled by the next claim, or when the upload takes no
    /// more bytes.
    Claim(oneshot::Sender<CancellationToken>),
}

pub struct TransferActor {
    workspaces: Workspaces,
    me: Handle<Self>,
    claim: Option<DropGuard>,
    downloading: bool,
    work: Option<AbortOnDropHandle<()>>,
}

impl Behaviour for TransferActor {
    type Machine = Transfer;
    type Env = Workspaces;
    type Signal = Signal;

    fn new(workspaces: &Workspaces, me: Handle<Self>) -> Self {
        Self { workspaces: workspaces.clone(), me, claim: None, downloading: false, work: None }
    }

    fn priority(command: &Command) -> Priority {
        match command {
            Command::Upload { .. } => Priority::Work,
            Command::Store { .. } => Priority::Output,
            _ => Priority::Essential,
        }
    }

    fn react(&mut self, event: &Event, _: Revision, state: &Transfer) {
        match event {
            Event::DownloadBegan { .. } => self.downloading = true,
            Event::UploadVerified { .. } | Event::UploadAbandoned { .. } => {
                let work = finish(self.workspaces.clone(), self.me.clone(), state.clone());
                self.work = Some(AbortOnDropHandle::new(tokio::spawn(work)));
                self.claim = None;
            }
            Event::TransferEnded { .. } => {
                self.work = None;
                self.downloading = false;
            }
            Event::UploadBegan { .. } | Event::ChunkStored { .. } => {}
        }
    }

    fn signal(&mut self, Signal::Claim(reply): Signal) {
        let token = CancellationToken::new();
        self.claim = Some(token.clone().drop_guard());
        let _ = reply.send(token);
    }

    /// A claim does not keep the actor in memory. A channel that is silent until the eviction loses its
    /// claim, and the controller resumes the upload.
    fn is_live(&self) -> bool {
        self.downloading || self.work.is_some()
    }
}

impl Lifecycle for TransferActor {
    const EXPIRY: ExpiryPolicy<Transfer> = ExpiryPolicy::WhenIdle(|transfer, _| match transfer.phase {
        Phase::Ended(_) => Expiry::Erase,
        _ => Expiry::Keep,
    });
    const SHUTDOWN: Shutdown<Command> = Shutdown::Leave;

    /// No bytes move without a tunnel, and an abandoned upload expires at its deadline.
    async fn on_revocation(_: &Store, _: &Revocation<'_>) -> store::Result<Commands<Self>> {
        Ok(Vec::new())
    }
}

async fn finish(workspaces: Workspaces, me: Handle<TransferActor>, Transfer { phase, file, .. }: Transfer) {
    let part = Part { target: file.path, id: me.stream.id, mode: file.mode };
    let Phase::Placing { overwrite, sha256 } = phase else {
        if let Ok(workspace) = workspaces.open(file.workspace).await {
            let _ = workspace.remove_part(&part).await;
        }
        return drop(me.call_as_host(Command::ConfirmDiscarded));
    };
    let place = || async {
        let workspace = workspaces.open(file.workspace).await?;
        match workspace
            .place_part(&part, if overwrite { Replacing::Anything } else { Replacing::Nothing })
            .await
        {
            // The partial file is gone because it was renamed just before a crash.
            Err(Failure { code: Code::NotFound, .. })
                if workspace.digest(&part.target).await == Ok(sha256) =>
            {
                let _ = workspace.remove_part(&part).await;
                Ok(())
            }
            placed => placed,
        }
    };
    let placed = match place().await {
        // The upload is complete, so retry once on a new connection.
        Err(Failure { code: Code::SshFailed, .. }) => place().await,
        placed => placed,
    };
    let ending = match placed {
        Ok(()) => Ending::Completed,
        Err(Failure { code: Code::Exists, .. }) => Ending::Changed,
        Err(failure) => {
            tracing::warn!("{failure}");
            Ending::Failed
        }
    };
    drop(me.call_as_host(Command::End(ending)));
}
