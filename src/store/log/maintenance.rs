//! The background work that keeps the log small and quick to open: checkpoints of the index, sealing full
//! journal files into packs, and starting a compaction after a deletion. Commits do not wait for any of it.

use std::{
    sync::{
        atomic::Ordering,
        mpsc::{Receiver, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use super::{block::Framer, disk, name::Name, pack, segments::Segment};
use crate::store::{Error, Recorded, Result, View, shared::Shared};

/// The longest that a change to the index stays only in memory.
const CHECKPOINT_DELAY: Duration = Duration::from_secs(5);
/// How long after a deletion its compaction starts. One compaction serves all the deletions in between.
const COMPACTION_DELAY: Duration = Duration::from_secs(600);
/// The delay for deletions from before the start, which a host that is often restarted must get to as well.
const FIRST_COMPACTION_DELAY: Duration = Duration::from_secs(60);
const RETRY_DELAY: Duration = Duration::from_secs(30);
/// How long closing waits for other maintenance to give up.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// When each kind of work is next due, if at all.
struct Schedule {
    checkpoint: Option<Instant>,
    compaction: Option<Instant>,
    compaction_delay: Duration,
}

/// The maintenance thread. It ends when the writer drops the other end of `woken`.
pub fn run(shared: &Shared, woken: &Receiver<()>) {
    let mut schedule =
        Schedule { checkpoint: None, compaction: None, compaction_delay: FIRST_COMPACTION_DELAY };
    loop {
        let is_open = match shared.maintain(|shared| schedule.work(shared, Instant::now())) {
            Ok(()) => wait(woken, schedule.checkpoint.into_iter().chain(schedule.compaction).min()),
            Err(_) if shared.closing.load(Ordering::Relaxed) => wait(woken, None),
            Err(error) => {
                tracing::error!("the log's maintenance failed, and will be tried again: {error}");
                let retry = Instant::now() + RETRY_DELAY;
                while Instant::now() < retry && wait(woken, Some(retry)) {}
                Instant::now() >= retry
            }
        };
        if !is_open {
            // The next start replays whatever this fails to save.
            let _ = shared.close();
            return;
        }
    }
}

/// Waits to be woken, or until a deadline. Returns false once the writer has ended.
fn wait(woken: &Receiver<()>, deadline: Option<Instant>) -> bool {
    match deadline {
        Some(at) => {
            woken.recv_timeout(at.saturating_duration_since(Instant::now()))
                != Err(RecvTimeoutError::Disconnected)
        }
        None => woken.recv().is_ok(),
    }
}

impl Schedule {
    /// Does what is due at `now`, and works out when to come back.
    fn work(&mut self, shared: &Shared, now: Instant) -> Result<()> {
        shared.keep_up()?;
        if self.compaction.is_some_and(|due| due <= now) {
            // A compaction that fails, as on a full disk, is not tried again at once.
            self.compaction = Some(now + COMPACTION_DELAY);
            shared.compact(false, &mut |_| ())?;
            self.compaction = None;
        }
        if self.checkpoint.is_some_and(|due| due <= now) {
            shared.checkpoint()?;
            self.checkpoint = None;
        }
        let view = View::of(&shared.files, shared.state());
        if !view.state().index.is_saved() {
            self.checkpoint.get_or_insert(now + CHECKPOINT_DELAY);
        }
        if view.erasures().next().transpose()?.is_some() {
            self.compaction.get_or_insert(now + self.compaction_delay);
        }
        self.compaction_delay = COMPACTION_DELAY;
        Ok(())
    }
}

impl Shared {
    /// Runs `work` with the `maintenance` lock, which the methods below need. If it meets damage, that is
    /// repaired and it runs again.
    pub fn maintain<T>(&self, mut work: impl FnMut(&Self) -> Result<T>) -> Result<T> {
        let _maintenance = self.maintenance.lock();
        if self.tail.lock().is_none() {
            self.recover(true, &mut |_| ())?;
        }
        match work(self) {
            Err(error) if error.is_repairable() => self.recover_from(&error).and_then(|()| work(self)),
            other => other,
        }
    }

    pub fn close(&self) -> Result<()> {
        self.closing.store(true, Ordering::Relaxed);
        match self.maintenance.try_lock_for(CLOSE_TIMEOUT) {
            Some(_maintenance) if self.tail.lock().is_some() => self.checkpoint(),
            _ => Ok(()),
        }
    }

    /// Does the work that must not pile up. A long compaction calls it between its steps.
    pub fn keep_up(&self) -> Result<()> {
        if self.closing.load(Ordering::Relaxed) {
            return Err(Error::Io("it is closing".into()));
        }
        self.seal()?;
        let is_due = self.state.lock().index.backlog() > 0;
        if is_due { self.checkpoint() } else { Ok(()) }
    }

    /// Saves the index's changes so far.
    pub fn checkpoint(&self) -> Result<()> {
        let index = {
            let mut state = self.state.lock();
            if state.index.is_saved() {
                return Ok(());
            }
            state.index.freeze();
            state.index.clone()
        };
        let written = index.write_frozen()?;
        self.state.lock().index.thaw(written);
        Ok(())
    }

    /// Turns each closed journal file into a pack.
    pub fn seal(&self) -> Result<()> {
        let segments = self.state().segments;
        for segment in segments.iter().filter(|segment| segment.name.last.is_none()) {
            if let Some(last) = segments.last_of(segment.name) {
                self.repack(std::slice::from_ref(segment), last, |event| Ok(Some(event)))?;
            }
        }
        Ok(())
    }

    /// Replaces consecutive segments, which end at position `last`, by one pack of the events that `edit`
    /// returns. The old files are removed only once the new one is durable.
    pub fn repack(
        &self,
        sources: &[Segment],
        last: u64,
        mut edit: impl FnMut(Recorded) -> Result<Option<Recorded>>,
    ) -> Result<()> {
        let log = &self.files.log;
        let mut files = Vec::new();
        let mut frames = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            files.push(self.files.open(source.name)?);
            frames.extend(self.files.directory(source)?.frames().map(|frame| (index, *frame)));
        }
        frames.sort_by_key(|(_, frame)| (frame.header.stream, frame.header.first_position));
        let mut framer = Framer::for_pack();
        for (index, frame) in frames {
            for event in self.files.read_block(&files[index], sources[index].name, &frame)?.events() {
                edit(event)?.iter().try_for_each(|event| framer.push(event))?;
            }
        }

        let superseded = sources.iter().map(|source| source.name.generation).max().unwrap_or(0);
        let name = Name::new_pack(sources[0].name.first, last, superseded);
        pack::write(log, name, framer.finish()?).inspect_err(|_| drop(disk::remove(&name.path(log))))?;
        {
            let mut state = self.state.lock();
            state.segments.insert(name);
            state.generation += 1;
        }
        Ok(sources.iter().try_for_each(|source| disk::remove(&source.name.path(log)))?)
    }
}

#[test]
fn a_deletion_is_compacted_by_itself_within_the_hour() {
    use crate::store::tests::Folder;

    let mut log = Folder::new().open();
    let chat = log.converse(1, "Remember this");
    let mut schedule = Schedule { checkpoint: None, compaction: None, compaction_delay: COMPACTION_DELAY };
    let start = Instant::now();
    log.run(chat, crate::events::conversation::Command::Delete);
    schedule.work(log.shared(), start).unwrap();
    assert!(log.folder.holds("Remember this"));
    assert!(schedule.compaction.is_some_and(|due| due < start + Duration::from_secs(1800)));

    schedule.work(log.shared(), start + Duration::from_secs(1800)).unwrap();
    assert!(!log.folder.holds("Remember this"));
    assert_eq!(schedule.compaction, None);
}
