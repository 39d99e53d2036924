//! A deadline on the real store and the simulation's clock, with a crash at every step.

use std::{sync::Arc, time::Duration};

use super::log::{Disk, SteppedLog};
use crate::{
    events::{Kind, Lifetimes, StreamId, transfer::*},
    runtime::{Behaviour, Handle, NoSignal, Priority, Registry},
    store::{Fold, Log},
};

const DAY: Duration = Duration::from_secs(24 * 3600);

struct NoEffects;

impl Behaviour for NoEffects {
    type Machine = Transfer;
    type Env = ();
    type Signal = NoSignal;

    fn new((): &(), _: Handle<Self>) -> Self {
        Self
    }

    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }
}

/// Starts a host, sends `command` if there is one, and crashes the host after `steps` seconds. The store
/// completes one operation a second, and the wall clock stands still.
fn run_host(disk: &Disk, stream: StreamId, command: Option<Command>, steps: usize) {
    let system = actix::System::with_tokio_rt(|| {
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
    });
    let log = Arc::new(SteppedLog::new(disk));
    let lifetimes = Lifetimes { upload: DAY };
    let registry =
        system.block_on(async { Registry::<NoEffects>::with_lifetimes(log.clone(), (), lifetimes) });
    if disk.read(|view| view.unfinished()).contains(&stream) {
        drop(registry.get(stream).load());
    }
    if let Some(command) = command {
        drop(registry.get(stream).call_as_host(command));
    }
    for _ in 0..steps {
        system.block_on(async { tokio::time::sleep(Duration::from_secs(1)).await });
        if let Some(operation) = log.waiting.lock().pop() {
            disk.wait(operation.work.unwrap());
            operation.release.send(Ok(())).unwrap();
        }
    }
}

#[test]
fn an_upload_expires_at_its_deadline_whenever_the_host_crashes() {
    const ENOUGH: usize = 12;
    let mut disk = Disk::new();
    for crash_after in 0..ENOUGH {
        disk.begin_run();
        let stream = disk.stream(Kind::Transfer, 1);
        let phase = || disk.wait(Fold::<Transfer>::load(&disk.store, stream)).unwrap().state.phase;
        let upload = Command::Upload { file: File::default(), overwrite: false, source: Default::default() };
        run_host(&disk, stream, Some(upload), ENOUGH);

        disk.clock.advance(DAY - Duration::from_millis(1));
        run_host(&disk, stream, None, ENOUGH);
        assert!(matches!(phase(), Phase::Uploading { .. }));

        disk.clock.advance(Duration::from_millis(1));
        run_host(&disk, stream, None, crash_after);
        run_host(&disk, stream, None, ENOUGH);
        assert_eq!(phase(), Phase::Discarding(Ending::Expired));
        let events = disk.wait(disk.store.events(stream, 1)).unwrap();
        assert_eq!(events[0].time.timestamp_millis(), DAY.as_millis() as i64);
    }
}
