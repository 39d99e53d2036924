//! Handlers for uploads and downloads.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use tokio::{
    sync::{Mutex, oneshot, watch},
    task::spawn_blocking,
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{Answer, Call, Duplex, Replies, Requests, Result, bad, failures::internal};
use crate::{
    actors::transfer::{Signal, TransferActor},
    drivers::workspace::{Part, Source, Workspace, changed, relative},
    events::{Digest, Kind, Sha256, TransferId, WorkspaceId, transfer::*},
    protocol::{Code, files::*, link::channel::Received, methods::*},
    runtime::Registry,
    store::{Cause, Fold, Store},
};

const MAX_UPLOADS: usize = 1000;
/// On a slow link, a partial chunk is stored after this long, so that a disconnection loses little.
const CHUNK_TIMEOUT: Duration = Duration::from_secs(1);
/// How far writing may run ahead of the synced offset. A crash loses at most this many bytes.
const MAX_UNSYNCED: u64 = 48 << 20;
const READ_SIZE: usize = 512 << 10;
/// How long a transfer that has begun waits for its workspace's machine to be reachable again.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(60);

pub struct TransferService {
    store: Store,
    transfers: Arc<Registry<TransferActor>>,
    /// Held from counting the uploads until the new one is listed. That enforces the limit, and makes two
    /// calls for the same file share one upload.
    opening: Mutex<()>,
}

impl TransferService {
    pub fn new(store: Store, transfers: Arc<Registry<TransferActor>>) -> Self {
        Self { store, transfers, opening: Mutex::new(()) }
    }

    async fn upload(&self, call: &Call, id: TransferId) -> Result<Fold<Transfer>> {
        let fold = Fold::<Transfer>::load(&self.store, id.into()).await?;
        match fold.state.phase {
            Phase::Unbegun | Phase::Downloading => Err(Rejection::NoSuchUpload.into()),
            _ => call.require_access(fold.state.file.workspace).map(|()| fold),
        }
    }
}

/// Opens a workspace. SSH failures are retried until `RECONNECT_TIMEOUT` after `since`.
async fn reopen(call: &Call, id: WorkspaceId, since: Instant) -> Result<Arc<dyn Workspace>> {
    loop {
        match call.open(id).await {
            Err(failure) if failure.code == Code::SshFailed && since.elapsed() < RECONNECT_TIMEOUT => {}
            opened => return opened,
        }
        back_off(since).await;
    }
}

async fn back_off(since: Instant) {
    tokio::time::sleep((since.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_secs(5))).await;
}

impl Answer<TransferService> for TransferUpload {
    async fn answer(self, call: &Call, service: &TransferService) -> Result<Upload> {
        let Self { workspace, size, .. } = self.clone();
        let path = relative(&self.path)?;
        let overwrite = self.overwrite.unwrap_or(false);
        let source = Digest::of(&[
            &serde_json::to_vec(&(workspace, &path, size, &self.source, overwrite)).map_err(internal)?
        ]);
        // This check may wait for another machine, so it runs before the lock is taken. A resumed upload
        // ignores its result.
        let target = call.open(workspace).await?.check_target(&path, size, overwrite).await;
        let _open_guard = service.opening.lock().await;
        let open = service.store.read(|view| view.listed::<Digest>(Kind::Transfer)).await?;
        if let Some(&(id, _)) = open.iter().find(|(_, known)| *known == source) {
            return Ok(Upload {
                id: TransferId(id),
                workspace,
                path,
                size,
                offset: service.upload(call, TransferId(id)).await?.state.offset,
            });
        } else if open.len() >= MAX_UPLOADS {
            return Err(Code::Overloaded.because(format!(
                "The host has {MAX_UPLOADS} unfinished uploads. Finish some, or let them expire."
            )));
        }
        target?;
        let id = TransferId(call.id());
        let file = File { workspace, path: path.clone(), size, mode: self.mode };
        service.transfers.get(id).call(Command::Upload { file, overwrite, source }, call.cause).await?;
        Ok(Upload { id, workspace, path, size, offset: 0 })
    }
}

impl Answer<TransferService> for TransferCancel {
    async fn answer(self, call: &Call, service: &TransferService) -> Result {
        service.upload(call, self.transfer).await?;
        service.transfers.get(self.transfer).call(Command::End(Ending::Cancelled), call.cause).await?;
        Ok(())
    }
}

impl Duplex<TransferService> for TransferWrite {
    type Input = UploadInput;

    async fn converse(
        self,
        call: &Call,
        service: &TransferService,
        mut replies: Replies<'_, UploadEvent>,
        mut requests: Requests<'_, UploadInput>,
    ) -> Result {
        let id = self.transfer;
        let mut changed = service.store.watch(self.transfer.into());
        let mut fold = service.upload(call, id).await?;
        let (reply, claim) = oneshot::channel();
        service.transfers.get(id).signal(Signal::Claim(reply));
        let claim = claim.await.map_err(internal)?;
        fold.catch_up(&service.store).await?;

        if let Phase::Uploading { .. } = fold.state.phase {
            let workspace = reopen(call, fold.state.file.workspace, Instant::now()).await?;
            replies.send(&UploadEvent::Stored { offset: fold.state.offset }).await?;
            requests.widen();
            receive(call, service, &*workspace, (id, &fold.state), &mut replies, &mut requests, &claim)
                .await?;
        }
        loop {
            fold.catch_up(&service.store).await?;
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

/// Receives bytes until the upload has been verified, or until this channel loses its claim on the upload.
async fn receive(
    call: &Call,
    service: &TransferService,
    workspace: &dyn Workspace,
    (id, transfer): (TransferId, &Transfer),
    replies: &mut Replies<'_, UploadEvent>,
    requests: &mut Requests<'_, UploadInput>,
    claim: &CancellationToken,
) -> Result {
    let File { path: target, mode, .. } = transfer.file.clone();
    let actor = service.transfers.get(id);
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

/// Writes each chunk while the next is received. Returns the digest that the controller sent and, if every
/// byte came through this channel, the digest of those bytes.
async fn write(
    workspace: &dyn Workspace,
    part: &Part,
    size: u64,
    requests: &mut Requests<'_, UploadInput>,
    (written, mut synced): (watch::Sender<u64>, watch::Receiver<u64>),
) -> Result<(Digest, Option<Digest>)> {
    let mut offset = *written.borrow();
    let mut hash = (offset == 0).then(Sha256::default);
    let (mut chunk, mut finish) = read_chunk(requests).await?;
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
        let reading =
            async { if finish.is_none() { read_chunk(requests).await.map(Some) } else { Ok(None) } };
        let (_, next) = tokio::try_join!(writing, reading)?;
        hash = hashing.await.map_err(internal)?;
        match finish {
            Some(expected) => return Ok((expected, hash.map(Sha256::finish))),
            None => (chunk, finish) = next.unwrap_or_default(),
        }
    }
}

/// Reads one chunk. Also returns the controller's digest if this chunk is the last.
async fn read_chunk(requests: &mut Requests<'_, UploadInput>) -> Result<(Bytes, Option<Digest>)> {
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
        due.get_or_insert_with(|| Instant::now() + CHUNK_TIMEOUT);
    }
    Ok((chunk.into(), None))
}

impl TransferDownload {
    /// Reads the next bytes. If the SSH connection drops, `source` is reopened on a new one, provided that
    /// the file has not changed.
    async fn read(&self, call: &Call, source: &mut Arc<dyn Source>, offset: u64) -> Result<Vec<u8>> {
        let mut read = source.clone().read(offset, READ_SIZE).await;
        let since = Instant::now();
        while read.as_ref().is_err_and(|it| it.code == Code::SshFailed) && since.elapsed() < RECONNECT_TIMEOUT
        {
            back_off(since).await;
            read = match reopen(call, self.workspace, since).await?.open(&self.path).await {
                Ok(again) if again.version() == source.version() => {
                    *source = again;
                    source.clone().read(offset, READ_SIZE).await
                }
                Err(failure) if failure.code != Code::NotFound => Err(failure),
                _ => Err(changed(&self.path)),
            };
        }
        read
    }
}

impl Duplex<TransferService> for TransferDownload {
    type Input = ();

    async fn converse(
        self,
        call: &Call,
        service: &TransferService,
        mut replies: Replies<'_, DownloadEvent>,
        _: Requests<'_, ()>,
    ) -> Result {
        let workspace = match self.version {
            Some(_) => reopen(call, self.workspace, Instant::now()).await?,
            None => call.open(self.workspace).await?,
        };
        let mut source = workspace.open(&self.path).await?;
        let mut offset = self.offset.unwrap_or(0);
        let size = source.size();
        let version = source.version();
        if self.version.as_ref().is_some_and(|known| *known != version) || offset > size {
            return Err(changed(&self.path));
        }
        // The guard below records the end of the download in its stream, however this handler ends.
        let actor = service.transfers.get(TransferId(Uuid::now_v7()));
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
