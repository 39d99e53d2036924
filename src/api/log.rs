//! Handlers that read or compact the log. They need no actors, so they also serve a log that has no running
//! host.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{Answer, Call, Feed, Replies, Result, exports::Running, failures::internal, parameters, unknown};
use crate::{
    drivers::terminal,
    protocol::{Code, Request, link::channel::Channel, log::*, methods::*, noise::Keypair, transcript::*},
    store::{Store, audit::replay::Replay, folder::DataDir},
};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Reader {
    pub store: Store,
    /// The data folder, which holds the terminals' output.
    pub data: DataDir,
    /// The host's key pair, which an export may include.
    pub key: Option<Keypair>,
}

macro_rules! log_methods {
    (queries { $($query:ident: $answer:ident),* } feeds { $($feed:ident: $send:ident),* }) => {
        $(impl Answer<Reader> for $query {
            async fn answer(self, _: &Call, reader: &Reader) -> Result<Self::Output> {
                reader.$answer(self).await
            }
        })*

        $(impl Feed<Reader> for $feed {
            async fn feed(self, _: &Call, reader: &Reader, replies: Replies<'_, Self::Output>) -> Result {
                reader.$send(self, replies).await
            }
        })*

        impl Reader {
            pub const METHODS: &[&str] = &[$($query::NAME,)* $($feed::NAME,)* LogExport::NAME];

            pub(super) async fn answer(&self, request: Request, channel: &mut Channel) -> Result {
                let to = &mut channel.outbound;
                match request.method.as_str() {
                    $($query::NAME => Replies::on(to).send(&self.$answer(parameters(&request)?).await?).await,)*
                    $($feed::NAME => self.$send(parameters(&request)?, Replies::on(to)).await,)*
                    LogExport::NAME => Running::start(self, &parameters(&request)?).send_from(0, &mut Replies::on(to)).await,
                    other => Err(unknown(other)),
                }
            }
        }
    };
}

log_methods! {
    queries { LogStreams: streams, LogState: state, LogDiff: diff, LogFind: find, LogTranscript: transcript, LogOutput: output }
    feeds { LogReplay: replay, LogVerify: verify, LogCompact: compact }
}

impl Reader {
    async fn streams(&self, params: LogStreams) -> Result<StreamPage> {
        self.store.streams(params).await
    }

    async fn state(&self, params: LogState) -> Result<StreamState> {
        self.store.state(params).await
    }

    async fn diff(&self, params: LogDiff) -> Result<Vec<StateChange>> {
        self.store.diff(params).await
    }

    async fn find(&self, params: LogFind) -> Result<Option<LoggedEvent>> {
        self.store.find(params).await
    }

    async fn transcript(
        &self,
        LogTranscript { conversation, revision, before }: LogTranscript,
    ) -> Result<Page> {
        let page = move |view: &crate::store::View| {
            let page = || view.transcript(conversation).page(before, None, PAGE_RECORDS, Some(revision));
            view.listing(conversation)?.map(|_| page()).transpose()
        };
        let gone = || Code::NotFound.because("That conversation was deleted, or never existed.");
        self.store.read(page).await?.ok_or_else(gone)
    }

    async fn output(&self, LogOutput { terminal, from }: LogOutput) -> Result<StoredOutput> {
        let data = self.data.0.clone();
        let kept = tokio::task::spawn_blocking(move || terminal::kept(&data, terminal, from))
            .await
            .map_err(internal)?;
        kept.ok_or_else(|| Code::NotFound.because("None of this terminal's output is kept. It goes when a terminal is closed, and is in no export."))
    }

    async fn replay(&self, filter: LogReplay, mut replies: Replies<'_, Vec<LoggedEvent>>) -> Result {
        let mut replay = Replay::new(&self.store, filter).await?;
        while let Some(batch) = replay.next().await? {
            replies.send(&batch).await?;
        }
        Ok(())
    }

    async fn verify(&self, LogVerify {}: LogVerify, mut replies: Replies<'_, LogWork>) -> Result {
        let progress = Mutex::new(Progress::default());
        let mut verifying = std::pin::pin!(self.store.verify(|now| *progress.lock() = now));
        loop {
            let work = match tokio::time::timeout(PROGRESS_INTERVAL, &mut verifying).await {
                Ok(report) => return replies.send(&LogWork::Report(report?)).await,
                Err(_) => LogWork::Progress(*progress.lock()),
            };
            replies.send(&work).await?;
        }
    }

    async fn compact(&self, LogCompact {}: LogCompact, mut replies: Replies<'_, Compaction>) -> Result {
        let progress = Arc::new(Mutex::new(Progress::default()));
        let reported = progress.clone();
        let mut compacting = std::pin::pin!(self.store.compact(move |now| *reported.lock() = now));
        loop {
            if let Ok(sizes) = tokio::time::timeout(PROGRESS_INTERVAL, &mut compacting).await {
                let (before, after) = sizes?;
                return replies.send(&Compaction::Done { before, after }).await;
            }
            let progress = Compaction::Progress(*progress.lock());
            replies.send(&progress).await?;
        }
    }
}
