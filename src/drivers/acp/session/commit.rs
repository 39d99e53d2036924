//! Commits what a session has done, in an order that lets another host continue from any moment:
//!
//! 1. A snapshot of the session is written, with the lines that the agent has yet to be given.
//! 2. The reports are stored, together with the offset of the output that they came from.
//! 3. The agent is given those lines, and the keeper may forget the output before the snapshot.
//!
//! Streamed output needs no snapshot, because the next host can read it again from the last one.

use std::{io::ErrorKind, sync::Arc, time::Duration};

use anyhow::Result;
use futures_util::future::BoxFuture;
use tokio::{sync::watch, time::Instant};

use super::Session;
use crate::{
    drivers::agent_keeper::{Folder, Snapshot},
    events::conversation::{Checkpoint, Report},
};

/// A snapshot is written after this many bytes of output, which bounds what a new host reads again.
const SNAPSHOT_BYTES: u64 = 1 << 20;
const RETRY_DELAY: Duration = Duration::from_secs(1);
/// After a pause, the output that was spooled is read for this long before any timeout can fire.
const CATCH_UP: Duration = Duration::from_millis(250);

/// Stores a session's reports.
pub struct Reporter {
    /// Resolves once the report is durable. The agent's output is not read meanwhile (back-pressure).
    pub commit: Box<dyn Fn(Report) -> BoxFuture<'static, Result<()>> + Send + Sync>,
    pub pause: Pause,
}

/// Pauses a session that cannot store its work. It holds whether the turn has been told to stop.
#[derive(Clone)]
pub struct Pause(pub watch::Receiver<bool>);

impl Pause {
    /// Waits before another attempt. A paused session cannot cancel its turn, so if the turn has been told to
    /// stop, this fails with `error`, which ends the agent.
    pub async fn wait(&self, error: anyhow::Error) -> Result<()> {
        if *self.0.borrow() {
            return Err(error);
        }
        tokio::time::sleep(RETRY_DELAY).await;
        Ok(())
    }
}

/// How far the session of a kept agent has been saved.
pub struct Progress {
    pub folder: Arc<Folder>,
    /// The step of the last checkpoint.
    pub step: u64,
    /// The serial number and the output offset of the last snapshot.
    pub serial: u64,
    pub offset: u64,
}

impl Session<'_> {
    /// Adds a report to the next commit, after the output so far.
    pub(super) fn report(&mut self, report: Report) {
        self.close_output();
        self.reports.push(report);
        self.changed = true;
    }

    /// Whether something has happened that reading the agent's output again would not repeat.
    pub(super) fn must_commit(&self) -> bool {
        let unsaved = self.progress.as_ref().map_or(0, |saved| self.agent.offset() - saved.offset);
        self.changed
            || self.agent.link().is_some_and(|link| link.has_held_lines())
            || unsaved >= SNAPSHOT_BYTES
    }

    pub(super) async fn commit(&mut self) -> Result<()> {
        let began = Instant::now();
        let needs_snapshot = self.must_commit();
        self.changed = false;
        self.close_output();
        let reports = std::mem::take(&mut self.reports);
        let offset = self.agent.offset();
        // A deferred instruction has not been carried out, so the next host must be given it again.
        let instructed = self.deferred.front().map_or(self.instructed, |(revision, _)| revision - 1);
        let checkpoint = self.progress.as_mut().map(|progress| {
            progress.step += u64::from(!reports.is_empty());
            Checkpoint { step: progress.step, offset, instructed }
        });

        if needs_snapshot {
            self.write_snapshot().await?;
        }
        if !reports.is_empty() {
            (self.reporter.commit)(Report::Batch { reports, checkpoint }).await?;
        }
        if let Some(link) = self.agent.link_mut().filter(|_| needs_snapshot && checkpoint.is_some()) {
            link.deliver();
            link.release(offset);
        }
        if began.elapsed() >= RETRY_DELAY {
            self.catch_up();
        }
        Ok(())
    }

    /// Puts off every timeout, since the agent may already have written what the session is waiting for.
    pub(super) fn catch_up(&mut self) {
        self.catching_up_until = Instant::now() + CATCH_UP;
    }

    fn close_output(&mut self) {
        if !self.updates.is_empty() {
            self.flushed = Instant::now();
            self.reports.push(Report::Output(self.updates.take()));
        }
    }

    async fn write_snapshot(&mut self) -> Result<()> {
        if self.progress.is_none() {
            return Ok(());
        }
        let state = self.save()?.into();
        let offset = self.agent.offset();
        let (Some(progress), Some(link)) = (&mut self.progress, self.agent.link_mut()) else { return Ok(()) };
        progress.serial += 1;
        progress.offset = offset;
        let snapshot =
            Snapshot { serial: progress.serial, step: progress.step, state, input: link.input().clone() };
        while let Err(error) = progress.folder.snapshots.write(snapshot.clone()).await {
            let folder_is_gone = error.kind() == ErrorKind::NotFound;
            let error = anyhow::Error::new(error).context("The host cannot save the agent's state");
            if folder_is_gone {
                return Err(error);
            }
            self.reporter.pause.wait(error).await?;
        }
        Ok(())
    }
}
