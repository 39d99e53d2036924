//! A given/when/then harness for state machines. It also round-trips every event and state through the codec.

use std::fmt::Debug;

use chrono::TimeDelta;

use super::{Machine, Stamp, Stored, Time, decide};
use crate::store::codec;

pub struct Scenario<M: Machine> {
    pub state: M,
    stamp: Stamp,
    /// The result of the last command.
    outcome: Result<Vec<M::Event>, M::Rejection>,
}

/// The state after `commands`, all of which must be accepted.
pub fn given<M>(commands: impl IntoIterator<Item = M::Command>) -> Scenario<M>
where
    M: Machine<Event: Debug, Rejection: PartialEq> + Debug,
{
    let empty = Scenario { state: M::default(), stamp: Stamp::default(), outcome: Ok(Vec::new()) };
    commands.into_iter().fold(empty, Scenario::and)
}

impl<M: Machine<Event: Debug, Rejection: PartialEq> + Debug> Scenario<M> {
    #[track_caller]
    pub fn and(self, command: M::Command) -> Self {
        let next = self.when(command);
        next.events();
        next
    }

    pub fn now(&self) -> Time {
        self.stamp.time
    }

    pub fn after(mut self, delay: TimeDelta) -> Self {
        self.stamp.time += delay;
        self
    }

    pub fn when(mut self, command: M::Command) -> Self {
        self.outcome = decide(&self.state, command, self.stamp);
        for event in self.outcome.iter().flatten() {
            self.stamp.revision += 1;
            self.state.evolve(&round_trip(event), self.stamp);
        }
        self.state = round_trip(&self.state);
        self
    }

    /// Runs the recovery command, as a new host would.
    pub fn restart(self) -> Self {
        let recovery = self.state.recovery();
        recovery.into_iter().fold(self, Self::and)
    }

    #[track_caller]
    pub fn events(&self) -> &[M::Event] {
        self.outcome.as_deref().unwrap()
    }

    #[track_caller]
    pub fn then<const N: usize>(self, events: [M::Event; N]) -> Self {
        assert_eq!(self.events(), events);
        self
    }

    #[track_caller]
    pub fn then_rejected(self, rejection: M::Rejection) -> Self {
        assert_eq!(self.outcome.as_ref().err(), Some(&rejection));
        self
    }
}

fn round_trip<T: Stored + Debug>(value: &T) -> T {
    let back = codec::decode(&codec::encode(value).unwrap()).unwrap();
    assert_eq!(*value, back);
    back
}

/// A temporary folder, in memory where the system has such a place, for tests that sync very often.
pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

/// Compares `actual` with a committed file, or writes that file when `UPDATE` is set.
#[track_caller]
pub fn assert_golden(path: &str, actual: &str) {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&file, actual).unwrap();
    }
    let expected = std::fs::read_to_string(file).unwrap();
    let diff = similar::TextDiff::from_lines(expected.as_str(), actual);
    assert!(
        expected == actual,
        "{path} differs; if that is meant, run with UPDATE=1\n{}",
        diff.unified_diff()
    );
}
