//! The steps and the faults of the store.

use super::World;
use crate::{
    events::{Named, StreamId, conversation, hold},
    simulation::{
        log::{Operation, Purpose, name},
        random::Situation,
    },
    store::{Cause, Error, Log, codec},
};

impl World<'_> {
    /// A read takes one step. An append takes two, so that anything can come between its commit and its effects.
    pub(super) fn operate(&mut self, place: usize) {
        let mut operation = self.host.log.waiting.lock().remove(place);
        self.random.log(format!("the store: {} of {}", operation.purpose.name(), name(operation.stream)));
        let fails = operation.work.is_some() && self.failure_in.take_if(|left| *left == 0).is_some();
        let (situation, error) = match operation.purpose {
            Purpose::Append { .. } if !fails && operation.work.is_some() => {
                self.carry_out(&mut operation);
                return self.host.log.waiting.lock().push(operation);
            }
            _ if !fails => {
                self.carry_out(&mut operation);
                return drop(operation.release.send(Ok(())));
            }
            Purpose::Append { essential: false, .. } if self.random.one_in(3) => {
                (Situation::DiskFull, Error::DiskFull)
            }
            Purpose::Append { .. } if self.random.one_in(2) => {
                self.carry_out(&mut operation);
                (Situation::CommitUnconfirmed, Error::Io("on purpose".into()))
            }
            Purpose::Append { .. } => (Situation::CommitFailed, Error::Io("on purpose".into())),
            _ => (Situation::ReadFailed, Error::Io("on purpose".into())),
        };
        self.random.cover(situation);
        drop(operation.release.send(Err(error)));
    }

    /// At a crash, an append that is under way may or may not reach the disk.
    pub(super) fn interrupt_store(&mut self) {
        let waiting = std::mem::take(&mut *self.host.log.waiting.lock());
        for mut append in waiting.into_iter().filter(|it| matches!(it.purpose, Purpose::Append { .. })) {
            if self.random.one_in(4) {
                self.carry_out(&mut append);
            }
            let stored = append.work.is_none();
            self.random.cover(if stored {
                Situation::CrashBeforeEffect
            } else {
                Situation::CrashBeforeCommit
            });
        }
    }

    fn carry_out(&mut self, Operation { stream, purpose, work, .. }: &mut Operation) {
        let Some(work) = work.take() else { return };
        self.disk.wait(work);
        self.failure_in = self.failure_in.map(|left| left.saturating_sub(1));
        match purpose {
            Purpose::Append { cause, events, .. } => self.check_commit(*stream, *cause, events),
            Purpose::Snapshot if self.disk.wait(self.disk.store.snapshot(*stream)).unwrap().is_some() => {
                self.random.cover(Situation::SnapshotLoaded);
            }
            _ => {}
        }
    }

    fn check_commit(&mut self, stream: StreamId, cause: Cause, events: &[Vec<u8>]) {
        if stream != self.hold {
            self.checker.conversation(stream).committed(cause);
        }
        for bytes in events {
            let mut note = |name| self.random.log(format!("  {name} {:08x}", crc32fast::hash(bytes)));
            let situation = if stream == self.hold {
                let event: hold::Event = codec::decode(bytes).unwrap();
                note(event.name());
                self.checker.browser.stored(event, cause)
            } else {
                let event: conversation::Event = codec::decode(bytes).unwrap();
                note(event.name());
                self.checker.conversation(stream).stored(event, cause)
            };
            situation.inspect(|&situation| self.random.cover(situation));
        }
    }
}
