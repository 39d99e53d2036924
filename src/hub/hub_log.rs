//! The interface to a hub's log, embedded or in a cluster's PostgreSQL, and the mapping of its errors to
//! failures.

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use crate::{
    events::{
        Kind, Revision, StreamId, Time,
        retention::{self, Retention},
    },
    protocol::{Code, Failure},
    runtime::{Behaviour, Command, Error, Event, Handle, Rejection},
    store::{self, Cause, Fold, Log, Recorded, Result, Store, log::scan::Scan},
};

/// The most events on one page.
pub const PAGE: u64 = 1024;
/// How many times a command is tried when other nodes keep writing to its stream first.
const MAX_ATTEMPTS: usize = 64;

/// A stream, and the revision of its last event.
pub type Head = (StreamId, Revision);

/// The operations that a hub needs from its log, in addition to those that its actors use.
#[async_trait]
pub trait HubLog: Log {
    async fn has(&self, stream: StreamId) -> Result<bool>;

    /// The streams that a dead process left with unfinished work.
    async fn abandoned(&self) -> Result<Vec<StreamId>>;

    /// Returns a page of the events after a position, and the position to continue after, or `None` at the
    /// end.
    async fn page(&self, after: u64) -> Result<(Vec<Recorded>, Option<u64>)>;

    /// The streams of tunnels and tickets whose last event was before a time.
    fn idle_relays(&self, before: Time) -> BoxStream<'_, Result<Head>>;

    /// Erases whole streams, none of which may have grown past the revision that is given for it.
    async fn erase_relays(&self, streams: Vec<Head>) -> Result<()>;

    /// The embedded log, which a cluster does not have.
    fn store(&self) -> Option<&Store> {
        None
    }
}

#[async_trait]
impl HubLog for Store {
    async fn has(&self, stream: StreamId) -> Result<bool> {
        Ok(self.read(move |view| view.head(stream)).await? > 0)
    }

    async fn abandoned(&self) -> Result<Vec<StreamId>> {
        self.read(|view| view.unfinished()).await
    }

    async fn page(&self, after: u64) -> Result<(Vec<Recorded>, Option<u64>)> {
        let end = self.read(|view| view.position()).await?.min(after.saturating_add(PAGE));
        let mut scan = Scan::new(self, None, after, end);
        let mut events = Vec::new();
        while let Some(recorded) = scan.next().await? {
            events.push(recorded);
        }
        scan.faults.report(0, 0).check()?;
        Ok((events, (end > after).then_some(end)))
    }

    fn idle_relays(&self, before: Time) -> BoxStream<'_, Result<Head>> {
        self.idle(Kind::Relay, before)
    }

    /// Only the expiry task writes to `retention`, so that stream needs no actor here.
    async fn erase_relays(&self, streams: Vec<Head>) -> Result<()> {
        let through = streams.into_iter().map(|(stream, revision)| (stream.id, revision)).collect();
        let tombstone = retention::Event::StreamsExpired { kind: Kind::Relay, through };
        let retention = Fold::<Retention>::load(self, StreamId::RETENTION).await?;
        let (mut commit, _) = retention.commit(&[tombstone], self.now(), Cause::default())?;
        commit.essential = true;
        self.append(commit).await
    }

    fn store(&self) -> Option<&Store> {
        Some(self)
    }
}

/// Sends a command to an actor, and retries it whenever another node has written to the stream first.
pub async fn execute<B: Behaviour>(actor: &Handle<B>, command: Command<B>) -> Result<Vec<Event<B>>, Failure>
where
    Command<B>: Clone,
    Rejection<B>: Into<Failure>,
{
    for _ in 0..MAX_ATTEMPTS {
        match actor.call_as_host(command.clone()).await {
            Err(Error::Store(store::Error::Conflict { .. })) => {}
            outcome => return outcome.map(|committed| committed.events).map_err(refusal),
        }
    }
    Err(Code::Overloaded.because("Too many changes are being made to this account at once. Try again."))
}

pub fn refusal<R: Into<Failure> + std::error::Error>(error: Error<R>) -> Failure {
    if let Error::Store(error) = error { failure(error) } else { error.into() }
}

pub fn failure(error: store::Error) -> Failure {
    if let store::Error::Io(_) = error { unavailable() } else { error.into() }
}

/// The failure for an unreachable log. Its code makes devices and hosts retry.
pub fn unavailable() -> Failure {
    Code::Disconnected.because("The hub cannot use its log just now. Try again in a moment.")
}
