//! A run's only source of randomness, with its trace and a count of the situations that it covered.

use std::collections::BTreeMap;

use uuid::Uuid;

/// The situations that the runs must cover between them. Otherwise passing would prove little.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Situation {
    RequestLost,
    ReplyLost,
    RequestOvertaken,
    /// The request arrived over a tunnel that its controller had abandoned.
    RequestLate,
    RequestRepeated,
    RepeatAnsweredFromLog,
    LinkStalled,
    FeedResumed,
    TextCut,

    CrashBeforeCommit,
    CrashBeforeEffect,
    CrashInTurn,
    CrashInRecovery,
    ReadFailed,
    CommitFailed,
    /// The commit was stored, but reported as failed.
    CommitUnconfirmed,
    DiskFull,
    SnapshotLoaded,
    ActorLeftMemory,

    TurnAdopted,
    OutputWithNoHost,
    /// An instruction was stored, but only a later driver carried it out.
    InstructionRecovered,
    KeeperGone,

    AgentDied,
    TurnCompleted,
    TurnStopped,
    TurnSuperseded,
    TurnInterrupted,
    MessageEdited,
    MessageBlocked,
    AskAnswered,
    RecordDeleted,
    HoldRefused,
    HoldResumed,
}

pub type Coverage = BTreeMap<Situation, u64>;

pub struct Random {
    pub rng: fastrand::Rng,
    pub trace: Vec<String>,
    pub covered: Coverage,
    ids: u128,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { rng: fastrand::Rng::with_seed(seed), trace: Vec::new(), covered: Coverage::new(), ids: 0 }
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.rng.usize(..end)
    }

    pub fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())]
    }

    /// Ids are sequential, which keeps a trace readable.
    pub fn id(&mut self) -> Uuid {
        self.ids += 1;
        Uuid::from_u128(self.ids)
    }

    /// A unique text. A few are several kibibytes long, and fewer are too large for a page.
    pub fn text(&mut self) -> String {
        let filling = match self.below(600) {
            0 => "\u{1}".repeat(17_000),
            1..8 => "🧭".repeat(1000),
            _ => self.pick(&["é", "\"", "🧭"]).repeat(self.below(8)),
        };
        format!("{}{filling}", self.id().as_u128())
    }

    pub fn log(&mut self, line: String) {
        self.trace.push(line);
    }

    pub fn cover(&mut self, situation: Situation) {
        self.log(format!("  ({situation:?})"));
        *self.covered.entry(situation).or_default() += 1;
    }
}
