//! Handlers for uploads and downloads.

use std::time::Duration;

use tokio::{
    sync::oneshot,
    time::{Instant, timeout_at},
};
use uuid::Uuid;

use super::{Answer, Call, Duplex, Replies, Requests, Result, bad, failures::internal};
use crate::{
    actors::transfer::Signal,
    drivers::workspace::{Part, changed, relative},
    events::{Key, Kind, Revision, TransferId, transfer::*},
    protocol::{Code, channel::Received, files::*, methods::*},
    store::{Cause, Fold},
};

const MAX_UPLOADS: usize = 1000;
/// On a slow link, what has come is stored after this long, so that a cut loses little.
const CHUNK_TIME: Duration = Duration::from_secs(1);
const READ: usize = 512 << 10;

impl Call {
    async fn upload(&self, id: TransferId) -> Result<Fold<Transfer>> {
        let fold = Fold::<Transfer>::load(&self.host.store, id.into()).await?;
        match fold.state.phase {
            Phase::Unbegun | Phase::Downloading => Err(Rejection::NoSuchUpload.into()),
            _ => self.reach(fold.state.file.workspace).map(|()| fold),
        }
    }
}

impl Answer for TransferUpload {
    async fn answer(self, call: &Call) -> Result<Upload> {
        let (Self { workspace, size, .. }, path, overwrite) =
            (self.clone(), relative(&self.path)?, self.overwrite.unwrap_or(false));
        let source = Key::digest(&[
            &serde_json::to_vec(&(workspace, &path, size, &self.source, overwrite)).map_err(internal)?
        ]);
        let (folder, open) = (
            call.open(workspace).await?,
            call.host.store.read(|view| view.listed::<Key>(Kind::Transfer)).await?,
        );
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
        folder.check_target(&path, size, overwrite).await?;
        let (id, file) =
            (TransferId(call.id()), File { workspace, path: path.clone(), size, mode: self.mode });
        call.host.transfers.get(id).ask(Command::Upload { file, overwrite, source }, call.cause).await?;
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
            .ask(Command::End(Ending::Cancelled), call.cause)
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
        let (id, mut changed) = (self.transfer, call.host.store.watch(self.transfer.into()));
        let (mut fold, (reply, claim)) = (call.upload(id).await?, oneshot::channel());
        call.host.transfers.get(id).signal(Signal::Claim(reply));
        let claim = claim.await.map_err(internal)?;
        fold.advance(&call.host.store, Revision::MAX).await?;

        if let Phase::Uploading { .. } = fold.state.phase {
            replies.send(&UploadEvent::Stored { offset: fold.state.offset }).await?;
            receive(call, id, &fold.state, &mut replies, &mut requests, &claim).await?;
        }
        loop {
            fold.advance(&call.host.store, Revision::MAX).await?;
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

/// Takes bytes until the upload is checked or the claim is lost. One chunk comes in while the last is stored.
async fn receive(
    call: &Call,
    id: TransferId,
    transfer: &Transfer,
    replies: &mut Replies<'_, UploadEvent>,
    requests: &mut Requests<'_, UploadInput>,
    claim: &tokio_util::sync::CancellationToken,
) -> Result {
    let (workspace, actor) = (call.open(transfer.file.workspace).await?, call.host.transfers.get(id));
    let (part, size, cause) = (
        Part { target: transfer.file.path.clone(), id: id.0, mode: transfer.file.mode },
        transfer.file.size,
        Cause { command: None, ..call.cause },
    );
    let (mut offset, mut chunk, mut finish) = (transfer.offset, Vec::new(), None);
    let mut made = offset > 0;
    while !made || !chunk.is_empty() || finish.is_none() {
        let (from, bytes) = (offset, std::mem::take(&mut chunk));
        offset += bytes.len() as u64;
        if offset > size {
            return Err(Rejection::WrongSize { size, sent: offset }.into());
        }
        let store = async {
            if !std::mem::replace(&mut made, true) || !bytes.is_empty() {
                workspace.write_part(&part, from, bytes).await?;
                actor.ask(Command::Store { offset }, cause).await?;
            }
            Result::<_>::Ok(())
        };
        let gather = async {
            if finish.is_some() {
                Ok(finish)
            } else {
                claim.run_until_cancelled(gather(requests, &mut chunk)).await.unwrap_or(Ok(None))
            }
        };
        let (stored, gathered) = tokio::join!(
            async {
                store.await?;
                if offset > from { replies.send(&UploadEvent::Stored { offset }).await } else { Ok(()) }
            },
            gather
        );
        if claim.is_cancelled() {
            // A part that was made just after the upload was given up would stay for ever.
            if from == 0
                && matches!(call.upload(id).await?.state.phase, Phase::Discarding(_) | Phase::Ended(_))
            {
                let _ = workspace.remove_part(&part).await;
            }
            return Ok(());
        } else if stored.as_ref().is_err_and(|failure| failure.code == Code::NotFound) {
            return Ok(actor.tell(Command::End(Ending::Failed)).await.map(drop)?);
        }
        finish = stored.and(gathered)?;
    }
    let (expected, actual) = (finish.unwrap_or_default(), workspace.digest_part(&part).await?);
    Ok(actor.ask(Command::Verify { expected, actual }, cause).await.map(drop)?)
}

/// Fills a chunk. Returns the digest if the controller has finished.
async fn gather(requests: &mut Requests<'_, UploadInput>, chunk: &mut Vec<u8>) -> Result<Option<Key>> {
    let mut due = None;
    while chunk.len() + usize::from(u16::MAX) <= CHUNK {
        let next = match due {
            Some(due) => timeout_at(due, requests.next()).await,
            None => Ok(requests.next().await),
        };
        let Ok(next) = next else { break };
        match next?.ok_or_else(|| bad("The upload's channel closed."))? {
            Received::Bytes(bytes) => chunk.extend_from_slice(&bytes),
            Received::Message(UploadInput::Finish { sha256 }) => return Ok(Some(sha256)),
        }
        due.get_or_insert_with(|| Instant::now() + CHUNK_TIME);
    }
    Ok(None)
}

impl Duplex for TransferDownload {
    type Input = ();

    async fn converse(
        self,
        call: &Call,
        mut replies: Replies<'_, DownloadEvent>,
        _: Requests<'_, ()>,
    ) -> Result {
        let (source, mut offset) =
            (call.open(self.workspace).await?.open(&self.path).await?, self.offset.unwrap_or(0));
        let (size, version) = (source.size(), source.version());
        if self.version.is_some_and(|known| known != version) || offset > size {
            return Err(changed(&self.path));
        }
        // However this ends, the stream says so.
        let actor = call.host.transfers.get(TransferId(Uuid::now_v7()));
        let began = actor.ask(
            Command::Download {
                file: File { workspace: self.workspace, path: self.path, size, mode: None },
                offset,
            },
            call.cause,
        );
        let mut ending =
            scopeguard::guard(Ending::Cancelled, |ending| drop(actor.tell(Command::End(ending))));
        began.await?;

        replies.send(&DownloadEvent::Began { size, version, mode: source.mode() }).await?;
        let mut bytes = Vec::new();
        loop {
            let (next, sent) = tokio::join!(source.clone().read(offset, READ), replies.bytes(bytes.into()));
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
