//! Sends the log's export. An export cannot be made twice with the same bytes, so to resume one the host
//! keeps it open, with the last bytes that it sent.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use bytes::Bytes;
use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use uuid::Uuid;

use super::{Call, Duplex, Reader, Replies, Requests, Result, failures::internal};
use crate::{
    events::DeviceId,
    protocol::{Code, Failure, log::*, methods::LogExport},
    store::backup::export::Export,
};

const MAX_OPEN: usize = 4;
/// How long an export waits to be resumed.
const RESUME_TIMEOUT: Duration = Duration::from_secs(600);
/// Twice what flow control lets the host send beyond what the controller has read.
const KEPT_BYTES: u64 = 2 << 20;

/// The device, whether it came through a hub, and the id that it chose. A backup that has the host's key
/// therefore cannot be resumed through a hub.
type ExportId = (DeviceId, bool, Uuid);

pub struct Exports {
    reader: Reader,
    open: Arc<Mutex<IndexMap<ExportId, Open>>>,
}

struct Open {
    running: Arc<tokio::sync::Mutex<Running>>,
    /// Cancelled when another channel takes the export over.
    claim: CancellationToken,
}

pub(super) struct Running {
    /// A task makes the pieces, because a channel that closes in the middle of one must not lose it.
    pieces: mpsc::Receiver<Result<(Bytes, LogWork)>>,
    _task: AbortOnDropHandle<()>,
    /// The last pieces, each with its offset and the message that follows it.
    kept: VecDeque<(u64, Bytes, LogWork)>,
    end: u64,
}

impl Exports {
    pub fn new(reader: Reader) -> Self {
        Self { reader, open: Arc::default() }
    }
}

impl Running {
    pub(super) fn start(reader: &Reader, LogExport { redact, key, .. }: &LogExport) -> Self {
        let redact = *redact == Some(true);
        let key = reader.key.clone().filter(|_| *key == Some(true) && !redact);
        let store = reader.store.clone();
        let (sender, pieces) = mpsc::channel(1);
        let task = tokio::spawn(async move {
            let host_key = key.is_some();
            let make = async {
                let mut export = Export::new(&store, redact, key).await?;
                while let Some(piece) = export.next().await? {
                    let _ = sender.send(Ok((piece.into(), LogWork::Progress(export.progress())))).await;
                }
                Ok::<_, Failure>((Bytes::new(), LogWork::Report(LogReport { host_key, ..export.report() })))
            };
            let last = make.await;
            let _ = sender.send(last).await;
        });
        Self { pieces, _task: AbortOnDropHandle::new(task), kept: VecDeque::new(), end: 0 }
    }

    pub(super) async fn send_from(&mut self, mut offset: u64, replies: &mut Replies<'_, LogWork>) -> Result {
        if offset > self.end || self.kept.front().is_some_and(|(start, ..)| offset < *start) {
            return Err(stale());
        }
        let mut next = 0;
        loop {
            if next == self.kept.len() {
                while self.kept.get(1).is_some_and(|(start, ..)| self.end - start >= KEPT_BYTES) {
                    self.kept.pop_front();
                    next -= 1;
                }
                let (bytes, work) =
                    self.pieces.recv().await.ok_or_else(|| internal("The export failed."))??;
                let start = self.end;
                self.end += bytes.len() as u64;
                self.kept.push_back((start, bytes, work));
            }
            let (start, bytes, work) = &self.kept[next];
            next += 1;
            if let Some(unsent) = bytes.get((offset - start) as usize..) {
                replies.bytes(bytes.slice_ref(unsent)).await?;
                replies.send(work).await?;
                offset += unsent.len() as u64;
            }
            if let LogWork::Report(_) = work {
                return Ok(());
            }
        }
    }
}

impl Duplex<Exports> for LogExport {
    type Input = ();

    async fn converse(
        self,
        call: &Call,
        exports: &Exports,
        mut replies: Replies<'_, LogWork>,
        _: Requests<'_, ()>,
    ) -> Result {
        // Only the owner, connected directly, could read the host's key from the data folder anyway.
        let key = exports.reader.key.clone().filter(|_| call.is_local_owner());
        let start = || Running::start(&Reader { key, ..exports.reader.clone() }, &self);
        let offset = self.offset.unwrap_or(0);
        let Some(export) = self.export else { return start().send_from(offset, &mut replies).await };

        let id = (call.device, call.relayed, export);
        let claim = CancellationToken::new();
        let running = {
            let mut open = exports.open.lock();
            let running = match open.shift_remove(&id) {
                Some(earlier) => {
                    earlier.claim.cancel();
                    earlier.running
                }
                None if offset == 0 => Arc::new(tokio::sync::Mutex::new(start())),
                None => return Err(stale()),
            };
            open.insert(id, Open { running: running.clone(), claim: claim.clone() });
            let excess = open.len().saturating_sub(MAX_OPEN);
            open.drain(..excess);
            running
        };
        let _expiry = scopeguard::guard((exports.open.clone(), claim.clone()), |(open, claim)| {
            tokio::spawn(async move {
                if claim.run_until_cancelled(tokio::time::sleep(RESUME_TIMEOUT)).await.is_some() {
                    open.lock().shift_remove(&id);
                }
            });
        });
        let send = async { running.lock().await.send_from(offset, &mut replies).await };
        let taken_over = || Err(Code::Cancelled.because("The export was resumed on another channel."));
        claim.run_until_cancelled(send).await.unwrap_or_else(taken_over)
    }
}

fn stale() -> Failure {
    Code::StaleCursor.because("The host no longer has that export. Start it again.")
}
