//! Handlers for uploads and downloads.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::{
    sync::{oneshot, watch},
    task::spawn_blocking,
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{Answer, Call, Duplex, Replies, Requests, Result, bad, failures::internal};
use crate::{
    actors::transfer::Signal,
    drivers::workspace::{Part, Source, Workspace, changed, relative},
    events::{Key, Kind, Sha256, TransferId, WorkspaceId, transfer::*},
    protocol::{Code, channel::Received, files::*, methods::*},
    store::{Cause, Fold},
};

const MAX_UPLOADS: usize = 1000;
/// On a slow link, what has come is stored after this long, so that a cut loses little.
const CHUNK_TIME: Duration = Duration::from_secs(1);
/// How far writing may run ahead of the offset, which is how much a crash can cost.
const MAX_UNSYNCED: u64 = 48 << 20;
const READ: usize = 512 << 10;
/// How long a transfer that has begun waits for its workspace's machine to be reachable again.
const RECONNECT_TIME: Duration = Duration::from_secs(60);

impl Call {
    async fn upload(&self, id: TransferId) -> Result<Fold<Transfer>> {
        let fold = Fold::<Transfer>::load(&self.host.store, id.into()).await?;
        match fold.state.phase {
            Phase::Unbegun | Phase::Downloading => Err(Rejection::NoSuchUpload.into()),
            _ => self.reach(fold.state.file.workspace).map(|()| fold),
        }
    }

    /// Opens a workspace, trying again while SSH fails, until `RECONNECT_TIME` has passed `since`.
    async fn reopen(&self, id: WorkspaceId, since: Instant) -> Result<Arc<dyn Workspace>> {
        loop {
            match self.open(id).await {
                Err(failure) if failure.code == Code::SshFailed && since.elapsed() < RECONNECT_TIME => {}
                opened => return opened,
            }
            back_off(since).await;
        }
    }
}

async fn back_off(since: Instant) {
    tokio::time::sleep((since.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_secs(5))).await;
}

impl Answer for TransferUpload {
    async fn answer(self, call: &Call) -> Result<Upload> {
        let Self { workspace, size, .. } = self.clone();
        let path = relative(&self.path)?;
        let overwrite = self.overwrite.unwrap_or(false);
        let source = Key::digest(&[
            &serde_json::to_vec(&(workspace, &path, size, &self.source, overwrite)).map_err(internal)?
        ]);
        // It may wait for another machine, so it is done before the lock. A resumed upload does not need it.
        let target = call.open(workspace).await?.check_target(&path, size, overwrite).await;
        let _alone = call.host.opening_upload.lock().await;
        let open = call.host.store.read(|view| view.listed::<Key>(Kind::Transfer)).await?;
        if let Some(&(id, _)) = open.iter().find(|(_, known)| *known == source) {
            return Ok(Upload {
                id: TransferId(id),
                workspace,
                path,
                size,
                offset: call.upload(TransferId(id)).await?.state.offset,
            });
        } else if open.len() >= MAX_UPLOADS {
            return Err(Code::Overloaded.because(format!(
                "The host has {MAX_UPLOADS} unfinished uploads. Finish some, or let them expire."
            )));
        }
        target?;
        let id = TransferId(call.id());
        let file = File { workspace, path: path.clone(), size, mode: self.mode };
        call.host.transfers.get(id).call(Command::Upload { file, overwrite, source }, call.cause).await?;
        Ok(Upload { id, workspace, path, size, offset: 0 })
    }
}

impl Answer for TransferCancel {
    async fn answer(self, call: &Call) -> Result {
        call.upload(self.transfer).await?;
        Ok(call
            .host
            .transfers
            .get(self.transfer)
            .call(Command::End(Ending::Cancelled), call.cause)
            .await
            .map(drop)?)
    }
}

impl Duplex for TransferWrite {
    type Input = UploadInput;

    async fn converse(
        self,
        call: &Call,
        mut replies: Replies<'_, UploadEvent>,
        mut requests: Requests<'_, UploadInput>,
    ) -> Result {
        let id = self.transfer;
        let mut changed = call.host.store.watch(self.transfer.into());
        let mut fold = call.upload(id).await?;
        let (reply, claim) = oneshot::channel();
        call.host.transfers.get(id).signal(Signal::Claim(reply));
        let claim = claim.await.map_err(internal)?;
        fold.catch_up(&call.host.store).await?;

        if let Phase::Uploading { .. } = fold.state.phase {
            let workspace = call.reopen(fold.state.file.workspace, Instant::now()).await?;
            replies.send(&UploadEvent::Stored { offset: fold.state.offset }).await?;
            requests.widen();
            receive(call, &*workspace, (id, &fold.state), &mut replies, &mut requests, &claim).await?;
        }
        loop {
            fold.catch_up(&call.host.store).await?;
            match fold.state.phase {
                Phase::Ended(Ending::Completed) => return replies.send(&UploadEvent::Done).await,
                Phase::Ended(ending) => return Err(Rejection::Ended(ending).into()),
                Phase::Uploading { .. } => {
                    return Err(Code::Disconnected.because(
                        "The upload was taken over by another channel, or was silent for a minute.",
                    ));
                }
                _ => changed.changed().await.map_err(internal)?,
            }
        }
    }
}

/// Takes bytes until the upload is checked or the claim is lost.
async fn receive(
    call: &Call,
    workspace: &dyn Workspace,
    (id, transfer): (TransferId, &Transfer),
    replies: &mut Replies<'_, UploadEvent>,
    requests: &mut Requests<'_, UploadInput>,
    claim: &CancellationToken,
) -> Result {
    let File { path: target, mode, .. } = transfer.file.clone();
    let actor = call.host.transfers.get(id);
    let part = Part { target, id: id.0, mode };
    let cause = Cause { command: None, ..call.cause };
    let (written, mut unsynced) = watch::channel(transfer.offset);
    let (stored, synced) = watch::channel(transfer.offset);
    // Each sync covers all the chunks that were written during the one before.
    let storing = async {
        let stored = stored;
        while unsynced.changed().await.is_ok() {
            let offset = *unsynced.borrow_and_update();
            workspace.sync_part(&part).await?;
            actor.call(Command::Store { offset }, cause).await?;
            stored.send_replace(offset);
            replies.send(&UploadEvent::Stored { offset }).await?;
        }
        Result::<_>::Ok(())
    };
    let writing = write(workspace, &part, transfer.file.size, requests, (written, synced));
    let outcome = claim.run_until_cancelled(async { tokio::join!(storing, writing) }).await;

    match outcome.filter(|_| !claim.is_cancelled()).map(|(stored, written)| stored.and(written)) {
        Some(Ok((expected, actual))) => {
            let actual =
                if let Some(actual) = actual { actual } else { workspace.digest_part(&part).await? };
            Ok(actor.call(Command::Verify { expected, actual }, cause).await.map(drop)?)
        }
        Some(Err(failure)) if failure.code == Code::NotFound => {
            Ok(actor.call_as_host(Command::End(Ending::Failed)).await.map(drop)?)
        }
        Some(Err(failure)) => Err(failure),
        None => Ok(()),
    }
}

/// Writes each chunk while the next comes in. Returns the digest that the controller gave and, if
/// every byte came this way, the one that they have.
async fn write(
    workspace: &dyn Workspace,
    part: &Part,
    size: u64,
    requests: &mut Requests<'_, UploadInput>,
    (written, mut synced): (watch::Sender<u64>, watch::Receiver<u64>),
) -> Result<(Key, Option<Key>)> {
    let mut offset = *written.borrow();
    let mut hash = (offset == 0).then(Sha256::default);
    let (mut chunk, mut finish) = gather(requests).await?;
    loop {
        let from = offset;
        offset += chunk.len() as u64;
        if offset > size {
            return Err(Rejection::WrongSize { size, sent: offset }.into());
        }
        synced.wait_for(|synced| from - synced < MAX_UNSYNCED).await.map_err(internal)?;
        let hashing = spawn_blocking({
            let chunk = chunk.clone();
            move || hash.map(|hash| hash.and(&chunk))
        });
        let writing =
            async { workspace.write_part(part, from, chunk).await.map(|()| written.send_replace(offset)) };
        let gathering = async { if finish.is_none() { gather(requests).await.map(Some) } else { Ok(None) } };
        let (_, next) = tokio::try_join!(writing, gathering)?;
        hash = hashing.await.map_err(internal)?;
        match finish {
            Some(expected) => return Ok((expected, hash.map(Sha256::finish))),
            None => (chunk, finish) = next.unwrap_or_default(),
        }
    }
}

/// A chunk, and the digest if the controller has finished.
async fn gather(requests: &mut Requests<'_, UploadInput>) -> Result<(Bytes, Option<Key>)> {
    let mut chunk = Vec::with_capacity(CHUNK);
    let mut due = None;
    while chunk.len() + usize::from(u16::MAX) <= CHUNK {
        let next = match due {
            Some(due) => timeout_at(due, requests.next()).await,
            None => Ok(requests.next().await),
        };
        let Ok(next) = next else { break };
        match next?.ok_or_else(|| bad("The upload's channel closed."))? {
            Received::Bytes(bytes) => chunk.extend_from_slice(&bytes),
            Received::Message(UploadInput::Finish { sha256 }) => return Ok((chunk.into(), Some(sha256))),
        }
        due.get_or_insert_with(|| Instant::now() + CHUNK_TIME);
    }
    Ok((chunk.into(), None))
}

impl TransferDownload {
    /// The next bytes. When the SSH connection drops, `source` becomes the same version of the file on a new one.
    async fn read(&self, call: &Call, source: &mut Arc<dyn Source>, offset: u64) -> Result<Vec<u8>> {
        let mut read = source.clone().read(offset, READ).await;
        let since = Instant::now();
        while read.as_ref().is_err_and(|it| it.code == Code::SshFailed) && since.elapsed() < RECONNECT_TIME {
            back_off(since).await;
            read = match call.reopen(self.workspace, since).await?.open(&self.path).await {
                Ok(again) if again.version() == source.version() => {
                    *source = again;
                    source.clone().read(offset, READ).await
                }
                Err(failure) if failure.code != Code::NotFound => Err(failure),
                _ => Err(changed(&self.path)),
            };
        }
        read
    }
}

impl Duplex for TransferDownload {
    type Input = ();

    async fn converse(
        self,
        call: &Call,
        mut replies: Replies<'_, DownloadEvent>,
        _: Requests<'_, ()>,
    ) -> Result {
        let workspace = match self.version {
            Some(_) => call.reopen(self.workspace, Instant::now()).await?,
            None => call.open(self.workspace).await?,
        };
        let mut source = workspace.open(&self.path).await?;
        let mut offset = self.offset.unwrap_or(0);
        let size = source.size();
        let version = source.version();
        if self.version.as_ref().is_some_and(|known| *known != version) || offset > size {
            return Err(changed(&self.path));
        }
        // However this ends, the stream says so.
        let actor = call.host.transfers.get(TransferId(Uuid::now_v7()));
        let began = actor.call(
            Command::Download {
                file: File { workspace: self.workspace, path: self.path.clone(), size, mode: None },
                offset,
            },
            call.cause,
        );
        let mut ending =
            scopeguard::guard(Ending::Cancelled, |ending| drop(actor.call_as_host(Command::End(ending))));
        began.await?;

        replies.send(&DownloadEvent::Began { size, version, mode: source.mode() }).await?;
        let mut bytes = Vec::new();
        loop {
            let (next, sent) =
                tokio::join!(self.read(call, &mut source, offset), replies.bytes(bytes.into()));
            sent?;
            bytes = next.inspect_err(|failure| {
                *ending = if failure.code == Code::Changed { Ending::Changed } else { Ending::Failed }
            })?;
            offset += bytes.len() as u64;
            if bytes.is_empty() {
                *ending = Ending::Completed;
                return replies.send(&DownloadEvent::Done).await;
            }
        }
    }
}
