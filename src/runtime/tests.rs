//! Tests of the runtime, with a counter and an in-memory log that can be blocked or made to fail.

use std::{collections::HashMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Actors, Behaviour, Error, Handle, NoSignal, Priority, Registry,
    resident::{CAPACITY, RESERVE},
};
use crate::{
    events::{
        CommandId, Deadline, Digest, Draft, Inspect, Kind, Lifetimes, Machine, PublicKey, Revision, Stamp,
        StreamId, Time,
    },
    store::{self, Cause, Commit, Log, Projected, Receipt, Recorded, Snapshot},
};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Counter {
    total: u64,
}

#[derive(strum::IntoStaticStr)]
enum Command {
    Add(u64),
    Cancel,
    Panic,
}

/// The total after an addition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
enum Event {
    Reached(u64),
}

impl PartialEq<u64> for Event {
    fn eq(&self, total: &u64) -> bool {
        *self == Self::Reached(*total)
    }
}

impl Machine for Counter {
    const KIND: Kind = Kind::Tunnel;
    type Command = Command;
    type Event = Event;
    type Rejection = std::fmt::Error;

    fn decide(counter: &mut Draft<Self>, command: Command) -> Result<(), std::fmt::Error> {
        match command {
            Command::Add(amount) => counter.emit(Event::Reached(counter.total + amount)),
            Command::Cancel => {}
            Command::Panic => panic!("on purpose"),
        }
        Ok(())
    }

    fn evolve(&mut self, Event::Reached(total): &Event, _: Stamp) {
        self.total = *total;
    }

    fn recovery(&self) -> Option<Command> {
        None
    }

    fn on_restore() -> Option<Command> {
        None
    }

    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        None
    }
}

impl Inspect for Counter {}
impl Projected for Counter {}

/// Records each effect that it runs.
struct Counting(Arc<Mutex<Vec<u64>>>);

impl Behaviour for Counting {
    type Machine = Counter;
    type Env = Arc<Mutex<Vec<u64>>>;
    type Signal = NoSignal;
    const IDLE_TIMEOUT: Duration = Duration::from_millis(1);

    fn new(effects: &Self::Env, _: Handle<Self>) -> Self {
        Self(effects.clone())
    }

    fn priority(command: &Command) -> Priority {
        if let Command::Cancel = command { Priority::Essential } else { Priority::Work }
    }

    fn react(&mut self, Event::Reached(total): &Event, _: Revision, _: &Counter) {
        self.0.lock().push(*total);
    }
}

#[derive(Default)]
pub(super) struct Memory {
    events: Mutex<Vec<Recorded>>,
    receipts: Mutex<HashMap<CommandId, Receipt>>,
    /// Appends wait while a test holds this.
    gate: tokio::sync::Mutex<()>,
    /// The next append is stored, and reported as failed.
    lose_reply: Mutex<bool>,
    /// This many appends are refused.
    pub refusals: Mutex<usize>,
    /// The wall clock, which moves only when a test sets it.
    pub now: Mutex<Time>,
}

#[async_trait]
impl Log for Memory {
    fn now(&self) -> Time {
        *self.now.lock()
    }

    async fn snapshot(&self, _: StreamId) -> store::Result<Option<Snapshot>> {
        Ok(None)
    }

    async fn events(&self, stream: StreamId, after: Revision) -> store::Result<Vec<Recorded>> {
        Ok(self
            .events
            .lock()
            .iter()
            .filter(|it| it.stream == stream && it.revision > after)
            .cloned()
            .collect())
    }

    async fn receipt(&self, _: StreamId, command: CommandId) -> store::Result<Option<Receipt>> {
        Ok(self.receipts.lock().get(&command).copied())
    }

    async fn append(
        &self,
        Commit { stream, expected, time, cause, events, .. }: Commit,
    ) -> store::Result<()> {
        drop(self.gate.lock().await);
        if *self.refusals.lock() > 0 {
            *self.refusals.lock() -= 1;
            return Err(store::Error::DiskFull);
        }
        assert_eq!(self.events(stream, 0).await?.len() as u64, expected);
        let through = expected + events.len() as u64;
        self.receipts
            .lock()
            .extend(cause.command.map(|(id, digest)| (id, Receipt { digest, after: expected, through })));
        let recorded = |(payload, revision)| Recorded { position: 0, stream, revision, time, cause, payload };
        self.events.lock().extend(events.into_iter().zip(expected + 1..).map(recorded));
        if std::mem::take(&mut *self.lose_reply.lock()) {
            Err(store::Error::Io("on purpose".into()))
        } else {
            Ok(())
        }
    }
}

fn scenario(test: impl AsyncFnOnce(&Memory, Handle<Counting>)) {
    actix::System::new().block_on(async {
        let log = Arc::new(Memory::default());
        let counter = Registry::new(log.clone(), Arc::default())
            .get(StreamId { kind: Kind::Tunnel, id: Uuid::from_u128(1) });
        tokio::time::timeout(Duration::from_secs(60), test(&log, counter)).await.unwrap();
    });
}

fn change(id: u128, content: u8) -> Cause {
    Cause {
        device: Some(PublicKey([7; 32])),
        command: Some((CommandId(Uuid::from_u128(id)), Digest([content; 32]))),
        ..Cause::default()
    }
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::task::yield_now().await;
    }
}

#[test]
fn a_repeated_id_returns_the_first_result_and_runs_no_effect() {
    scenario(async |_, counter| {
        counter.call(Command::Add(5), change(1, 5)).await.unwrap();
        counter.call_as_host(Command::Add(1)).await.unwrap();
        let again = counter.call(Command::Add(5), change(1, 5)).await.unwrap();
        assert_eq!((again.events, again.repeated), (vec![Event::Reached(5)], true));
        assert!(matches!(counter.call(Command::Add(9), change(1, 9)).await, Err(Error::Reused)));
        assert_eq!(*counter.registry.env.lock(), [5, 6]);
    });
}

#[test]
fn a_command_runs_after_its_caller_has_left() {
    scenario(async |_, counter| {
        drop(counter.call_as_host(Command::Add(1)));
        assert_eq!(counter.call_as_host(Command::Add(1)).await.unwrap().events, [2]);
    });
}

#[test]
fn a_stuck_actor_shows_its_mailbox_and_keeps_room_for_cancels() {
    scenario(async |log, counter| {
        let gate = log.gate.lock().await;
        let inspect = || counter.registry.examine(counter.stream).unwrap();
        let mut waiting = vec![counter.call_as_host(Command::Add(1))];
        until(|| inspect().in_hand.is_some()).await;
        waiting.extend((0..CAPACITY).map(|_| counter.call_as_host(Command::Add(1))));
        assert!(matches!(counter.call_as_host(Command::Add(1)).await, Err(Error::Full(_))));
        waiting.extend((0..RESERVE).map(|_| counter.call_as_host(Command::Cancel)));
        assert!(matches!(counter.call_as_host(Command::Cancel).await, Err(Error::Full(_))));

        while !inspect().stuck {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let stuck = inspect();
        assert_eq!((stuck.saturated, stuck.dead_letters, &stuck.recent[1].r#type[..]), (true, 2, "Cancel"));
        assert_eq!((stuck.depth, stuck.in_hand.unwrap().r#type), (CAPACITY + RESERVE, "Add".into()));
        assert_eq!(stuck.queued[CAPACITY].r#type, "Cancel");
        assert!(counter.registry.env.lock().is_empty(), "no effect runs before its event is durable");

        drop(gate);
        assert!(join_all(waiting).await.iter().all(Result::is_ok));
    });
}

#[test]
fn a_stop_when_idle_waits_for_the_current_command_and_refuses_queued_ones() {
    scenario(async |log, counter| {
        let registry = &counter.registry;
        let gate = log.gate.lock().await;
        let in_hand = counter.call_as_host(Command::Add(1));
        until(|| registry.deciding.try_write().is_err()).await;
        let stop = registry.begin_stopping_if(|| registry.env.lock().is_empty());
        let (stopped, ()) = tokio::join!(biased; stop, async { drop(gate) });
        assert!(!stopped && in_hand.await.is_ok());

        registry.pause(counter.stream).unwrap();
        let work = counter.call_as_host(Command::Add(1));
        let cancel = counter.call_as_host(Command::Cancel);
        assert!(registry.begin_stopping_if(|| true).await);
        registry.resume(counter.stream, None);
        assert!(matches!(work.await, Err(Error::Stopping)) && cancel.await.is_ok());
        assert_eq!(*registry.env.lock(), [1]);
    });
}

#[test]
fn a_panic_fails_only_its_own_message() {
    scenario(async |_, counter| {
        let outcomes = join_all(
            [Command::Add(1), Command::Panic, Command::Add(1)].map(|command| counter.call_as_host(command)),
        )
        .await;
        assert!(matches!(&outcomes[..], [Ok(_), Err(Error::Crashed), Ok(last)] if last.events == [2]));
        assert_eq!(*counter.registry.env.lock(), [1, 2], "rebuilding replays no effect");
        let seen = counter.registry.examine(counter.stream).unwrap();
        assert_eq!(
            (seen.restarts, seen.dead_letters, &seen.recent[1].detail[..]),
            (1, 1, "The actor panicked.")
        );
    });
}

#[test]
fn after_an_unknown_outcome_the_log_decides() {
    scenario(async |log, counter| {
        *log.lose_reply.lock() = true;
        assert!(matches!(counter.call(Command::Add(5), change(1, 5)).await, Err(Error::Store(_))));
        assert!(counter.call(Command::Add(5), change(1, 5)).await.unwrap().repeated);
        assert_eq!(counter.call_as_host(Command::Add(1)).await.unwrap().events, [6]);
    });
}

#[test]
fn an_idle_actor_is_evicted_without_losing_a_message() {
    scenario(async |_, counter| {
        let sender = counter.clone();
        // Sends from another thread, at intervals close to the eviction timeout.
        let sending = tokio::task::spawn_blocking(move || {
            for pause in (0..200).map(|step| Duration::from_micros(step * 15)) {
                drop(sender.call_as_host(Command::Add(1)));
                std::thread::sleep(pause);
            }
        });
        sending.await.unwrap();
        until(|| counter.registry.list().is_empty()).await;
        assert_eq!(counter.call_as_host(Command::Add(1)).await.unwrap().events, [201]);
    });
}

#[test]
fn a_paused_actor_stays_in_memory_and_takes_one_message_a_step() {
    scenario(async |_, counter| {
        let actors = &counter.registry;
        let actor = counter.stream;
        counter.load().await.unwrap();
        let first = actors.pause(actor).unwrap();
        tokio::time::sleep(20 * Counting::IDLE_TIMEOUT).await;
        assert!(actors.step(actor).is_err_and(|error| error.message.contains("no message")));
        let waiting = join_all([1, 2, 3].map(|amount| counter.call_as_host(Command::Add(amount))));
        let stepped = actors.step(actor).unwrap().await.unwrap();
        assert_eq!((stepped.revision, stepped.events), (1, vec!["Reached".to_owned()]));

        actors.resume(actor, None);
        let second = actors.pause(actor).unwrap();
        actors.resume(actor, Some(&first));
        assert_eq!(actors.step(actor).unwrap().await.unwrap().revision, 2, "an old pause ends no later one");
        assert_eq!(*actors.env.lock(), [1, 3]);
        actors.resume(actor, Some(&second));
        waiting.await;
        until(|| actors.list().is_empty()).await;
    });
}
