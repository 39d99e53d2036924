//! Tests of deadlines, with an alarm clock as the machine. The timers' clock is paused, and each test moves
//! the wall clock separately, as a machine's sleep does.

use std::{convert::Infallible, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use uuid::Uuid;

use super::{
    Actors, Behaviour, Handle, NoSignal, Priority, Registry,
    registry::deadlines::{CLOCK_CHECK, RETRY_DELAY},
    tests::Memory,
};
use crate::{
    events::{Deadline, Draft, Inspect, Kind, Lifetimes, Machine, Revision, Stamp, StreamId, Time},
    store::Projected,
};

const HOUR: Duration = Duration::from_secs(3600);
const MILLISECOND: Duration = Duration::from_millis(1);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Alarm(Option<Time>);

#[derive(strum::IntoStaticStr)]
enum Command {
    Set(Option<Time>),
    Ring,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
enum Event {
    Set(Option<Time>),
    Rang,
}

impl Machine for Alarm {
    const KIND: Kind = Kind::Tunnel;
    type Command = Command;
    type Event = Event;
    type Rejection = Infallible;

    fn decide(alarm: &mut Draft<Self>, command: Command) -> Result<(), Infallible> {
        alarm.emit(if let Command::Set(at) = command { Event::Set(at) } else { Event::Rang });
        Ok(())
    }

    fn evolve(&mut self, event: &Event, _: Stamp) {
        self.0 = if let Event::Set(at) = event { *at } else { None };
    }

    fn recovery(&self) -> Option<Command> {
        None
    }

    fn on_restore() -> Option<Command> {
        None
    }

    fn deadline(&self, _: Lifetimes) -> Option<Deadline<Command>> {
        self.0.map(|at| Deadline { at, command: Command::Ring })
    }
}

impl Inspect for Alarm {}
impl Projected for Alarm {}

/// Counts the rings.
struct Bell(Arc<Mutex<usize>>);

impl Behaviour for Bell {
    type Machine = Alarm;
    type Env = Arc<Mutex<usize>>;
    type Signal = NoSignal;

    fn new(rings: &Self::Env, _: Handle<Self>) -> Self {
        Self(rings.clone())
    }

    fn priority(_: &Command) -> Priority {
        Priority::Work
    }

    fn react(&mut self, event: &Event, _: Revision, _: &Alarm) {
        *self.0.lock() += usize::from(*event == Event::Rang);
    }
}

/// One run of a host on `log`.
fn run(log: &Arc<Memory>, test: impl AsyncFnOnce(Handle<Bell>)) {
    let system = actix::System::with_tokio_rt(|| {
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
    });
    let stream = StreamId { kind: Kind::Tunnel, id: Uuid::from_u128(1) };
    system.block_on(async { test(Registry::new(log.clone(), Arc::default()).get(stream)).await });
}

async fn set(alarm: &Handle<Bell>, after: Option<Duration>) {
    alarm.call_as_host(Command::Set(after.map(|after| Time::default() + after))).await.unwrap();
}

/// Moves the wall clock to `elapsed`, and returns the number of rings once the runtime has read the clock.
async fn rings_at(log: &Memory, alarm: &Handle<Bell>, elapsed: Duration) -> usize {
    *log.now.lock() = Time::default() + elapsed;
    sleep(CLOCK_CHECK + 10 * MILLISECOND).await;
    *alarm.registry.env.lock()
}

#[test]
fn a_deadline_fires_once_on_the_wall_clock_after_an_eviction_and_a_sleep() {
    let log = Arc::new(Memory::default());
    run(&log, async |alarm| {
        set(&alarm, Some(HOUR)).await;
        sleep(2 * Bell::IDLE_TIMEOUT).await;
        assert_eq!(rings_at(&log, &alarm, HOUR - MILLISECOND).await, 0);
        assert!(alarm.registry.list().is_empty(), "a waiting actor is not in memory");
        assert_eq!(rings_at(&log, &alarm, HOUR).await, 1);
        assert_eq!(rings_at(&log, &alarm, 9 * HOUR).await, 1);
    });
}

#[test]
fn a_deadline_can_be_postponed_advanced_and_removed() {
    let log = Arc::new(Memory::default());
    run(&log, async |alarm| {
        set(&alarm, Some(HOUR)).await;
        set(&alarm, Some(9 * HOUR)).await;
        assert_eq!(rings_at(&log, &alarm, HOUR).await, 0);
        set(&alarm, Some(2 * HOUR)).await;
        assert_eq!(rings_at(&log, &alarm, 2 * HOUR).await, 1);
        set(&alarm, Some(3 * HOUR)).await;
        set(&alarm, None).await;
        assert_eq!(rings_at(&log, &alarm, 9 * HOUR).await, 1);
    });
}

#[test]
fn a_deadline_that_passed_while_the_host_was_down_fires_when_the_actor_is_loaded() {
    let log = Arc::new(Memory::default());
    run(&log, async |alarm| set(&alarm, Some(HOUR)).await);
    *log.now.lock() = Time::default() + 2 * HOUR;
    run(&log, async |alarm| {
        alarm.load().await.unwrap();
        assert_eq!(rings_at(&log, &alarm, 2 * HOUR).await, 1);
    });
}

#[test]
fn a_refused_deadline_is_retried_after_a_delay() {
    let log = Arc::new(Memory::default());
    run(&log, async |alarm| {
        set(&alarm, Some(HOUR)).await;
        *log.refusals.lock() = 2;
        assert_eq!(rings_at(&log, &alarm, HOUR).await, 0);
        assert_eq!(*log.refusals.lock(), 1, "there was one attempt");
        assert_eq!(rings_at(&log, &alarm, HOUR + RETRY_DELAY).await, 0);
        assert_eq!(rings_at(&log, &alarm, HOUR + 2 * RETRY_DELAY).await, 1);
    });
}

#[test]
fn a_paused_actor_gets_one_wake_up_which_an_earlier_command_can_cancel() {
    let log = Arc::new(Memory::default());
    run(&log, async |alarm| {
        set(&alarm, Some(HOUR)).await;
        alarm.registry.pause(alarm.stream).unwrap();
        drop(alarm.call_as_host(Command::Set(None)));
        for hours in 1..4 {
            rings_at(&log, &alarm, hours * HOUR).await;
        }
        assert_eq!(alarm.registry.list()[0].depth, 2);
        alarm.registry.resume(alarm.stream, None);
        assert_eq!(rings_at(&log, &alarm, 4 * HOUR).await, 0);
    });
}
