//! A hub's log, on sled or in a cluster's PostgreSQL, and what callers are told when it fails.

use async_trait::async_trait;

use crate::{
    events::StreamId,
    protocol::{Code, Failure},
    runtime::{Behaviour, Command, Error, Event, Handle, Rejection},
    store::{self, Log, Recorded, Result, Store, log::scan::Scan},
};

/// Events on one page, at most.
pub const PAGE: u64 = 1024;
/// Times that one command may lose the race for its stream to other nodes.
const MAX_RACES: usize = 64;

/// What a hub needs of its log, beyond what its actors do.
#[async_trait]
pub trait Ledger: Log {
    async fn has(&self, stream: StreamId) -> Result<bool>;

    /// The streams that a process which has ended left with work in flight.
    async fn abandoned(&self) -> Result<Vec<StreamId>>;

    /// Some of the events after a position, and the position to go on after, unless that was the end.
    async fn page(&self, after: u64) -> Result<(Vec<Recorded>, Option<u64>)>;

    /// The embedded log, which a cluster does not have.
    fn store(&self) -> Option<&Store> {
        None
    }
}

#[async_trait]
impl Ledger for Store {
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

    fn store(&self) -> Option<&Store> {
        Some(self)
    }
}

/// Gives a command, which is decided afresh whenever another node has written to the stream first.
pub async fn tell<B: Behaviour>(actor: &Handle<B>, command: Command<B>) -> Result<Vec<Event<B>>, Failure>
where
    Command<B>: Clone,
    Rejection<B>: Into<Failure>,
{
    for _ in 0..MAX_RACES {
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

/// Its code is one that devices and hosts try again after.
pub fn unavailable() -> Failure {
    Code::Disconnected.because("The hub cannot use its log just now. Try again in a moment.")
}
