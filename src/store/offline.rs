//! An open log without its threads, for work that is done before a host starts or instead of one.

use std::path::Path;

use uuid::Uuid;

use super::{
    Commit, Fold, Result, View,
    log::{scan::Faults, tail::Prepared},
    search,
    shared::Shared,
};
use crate::{
    events::{Machine, StreamId, with_machine},
    protocol::log::{LogReport, Progress},
};

/// Its methods block.
pub struct Offline {
    pub(super) shared: Shared,
}

impl Offline {
    pub fn open(data_dir: &Path) -> Result<Self> {
        Self::open_with_progress(data_dir, |_| ())
    }

    /// Opening takes a while if the log must be migrated, or its index rebuilt.
    pub fn open_with_progress(data_dir: &Path, mut progress: impl FnMut(Progress)) -> Result<Self> {
        Ok(Self { shared: Shared::open(data_dir, &mut progress)? })
    }

    pub fn epoch(&self) -> Uuid {
        self.shared.state.lock().index.epoch()
    }

    /// Repairs the files and derives the whole index again. Reports losses, and streams that do not decode.
    pub fn rebuild(&mut self, mut progress: impl FnMut(Progress)) -> Result<LogReport> {
        search::discard(&self.shared.files.log)?;
        self.shared.recover(true, &mut progress)?;
        self.shared.checkpoint()?;
        let view = self.view();
        let mut faults = Faults::default();
        let mut events = 0;
        let mut streams = 0;
        let mut previous = None;
        while let Some(stream) = view.stream_after(previous)? {
            previous = Some(stream);
            streams += 1;
            for recorded in view.stream_events(stream, 0)? {
                let recorded = recorded?;
                match with_machine!(stream.kind, M => recorded.event::<<M as Machine>::Event>().map(drop)) {
                    Ok(()) => events += 1,
                    Err(error) => faults.add(recorded.position, Some(stream), error)?,
                }
            }
        }
        faults.report_with_incidents(&self.shared.files.log, events, streams)
    }

    pub(super) fn view(&self) -> View<'_> {
        self.shared.view()
    }

    pub(super) fn fold<M: Machine>(&self, stream: StreamId) -> Result<Fold<M>> {
        self.view().fold(stream)
    }

    pub(super) fn commit(&self, commit: Commit) -> Result<()> {
        self.shared.commit(Prepared::new(commit)?.as_mut_slice()).into_iter().collect()
    }
}
