//! Expired streams: what is left of them, and what reads the log meanwhile.

use futures_util::TryStreamExt;

use super::{rebuilding::offline, *};
use crate::{
    events::{
        Kind, Time,
        retention::{self, MAX_NAMED, Retention},
        terminal::{self, Terminal},
    },
    store::{backup::export::Export, log::expiry::Head, projections::rebuild::Offline},
};

fn terminal(number: u128) -> StreamId {
    StreamId { kind: Kind::Terminal, id: Uuid::from_u128(number) }
}

impl Bench {
    async fn append<M: Projected>(&self, stream: StreamId, events: &[M::Event]) -> Result<Head> {
        let command = Some((CommandId(Uuid::new_v4()), Default::default()));
        let fold = Fold::<M>::load(&self.store, stream).await?;
        let (commit, next) = fold.commit(events, Time::default(), Cause { command, ..Cause::default() })?;
        self.store.append(commit).await.map(|()| (stream, next.revision))
    }

    /// A whole terminal's life, whose first event is a blob.
    async fn closed(&self, stream: StreamId, checkpoints: u64) -> Head {
        use terminal::Event::*;
        let (workspace, size) = Default::default();
        let mut events = vec![TerminalOpened { workspace, command: vec!["x".repeat(5000)], size }];
        events.extend((0..checkpoints).map(|cursor| OutputCheckpointed { cursor }));
        events.push(TerminalClosed);
        self.append::<Terminal>(stream, &events).await.unwrap()
    }

    async fn expire(&self, streams: &[Head]) -> Result<Head> {
        let through = streams.iter().map(|(stream, head)| (stream.id, *head)).collect();
        let event = retention::Event::StreamsExpired { kind: Kind::Terminal, through };
        self.append::<Retention>(StreamId::RETENTION, &[event]).await
    }

    /// How many keys are left that are about terminals, once all is swept.
    async fn traces(&self) -> usize {
        while !self.store.read(|view| view.streams_in(Table::Sweeping)).await.unwrap().is_empty() {}
        let count = |view: &View| {
            let streams = view.db.iter().keys().filter_map(|key| keys::stream_of(&key.unwrap()).ok());
            Ok(streams.filter(|stream| stream.kind == Kind::Terminal).count())
        };
        self.store.read(count).await.unwrap()
    }
}

#[tokio::test]
async fn only_the_tombstone_is_left_and_no_position_is_freed() {
    let bench = Bench::new().await;
    let streams = [bench.closed(terminal(0), 2500).await, bench.closed(terminal(1), 0).await];
    let idle = |before| bench.store.idle(Kind::Terminal, before).try_collect::<Vec<_>>();
    assert_eq!(idle(Time::default()).await.unwrap(), []);
    assert_eq!(idle(Time::from_timestamp_millis(1).unwrap()).await.unwrap(), streams);

    bench.expire(&streams).await.unwrap();
    assert_eq!((bench.sound().await, bench.traces().await, bench.sound().await), (2, 0, 2));
    assert_eq!(bench.files("log/blobs"), Vec::<PathBuf>::new());
    assert_eq!(bench.store.events(StreamId::RETENTION, 0).await.unwrap()[0].position, 1 + 2502 + 2 + 1);
}

#[tokio::test]
async fn a_stream_that_has_moved_on_is_not_expired() {
    let bench = Bench::new().await;
    let (stream, head) = bench.closed(terminal(1), 1).await;
    assert!(matches!(bench.expire(&[(stream, head - 1)]).await, Err(Error::Conflict { .. })));
    assert_eq!(bench.sound().await, 4);
}

#[tokio::test]
async fn a_crash_between_two_steps_shows_nothing_of_the_stream_and_the_next_start_goes_on() {
    let bench = Bench::new().await;
    let head = bench.closed(terminal(1), 2500).await;
    let fold = bench.fold.clone();
    let (mut log, dir) = offline(bench);
    for step in [|view: View, head| view.expire(&[head]), |view: View, _| view.sweep()] {
        let rows = step(log.view().unwrap(), head).unwrap();
        log.disk.write(rows).unwrap();
        assert_eq!(log.view().unwrap().streams_in(Table::Sweeping).unwrap(), [head.0]);
        assert_eq!(log.fold::<Terminal>(head.0).unwrap().revision, 0);
        let report = log.rebuild(drop).unwrap();
        assert_eq!((report.faults, report.streams), (Vec::new(), 1));
    }
    let bench = Bench { store: Store::start(log, 0).unwrap(), fold, dir };
    assert_eq!((bench.sound().await, bench.traces().await), (1, 0));
}

#[tokio::test]
async fn an_expiry_during_an_export_leaves_no_half_of_a_stream_even_if_its_id_is_used_again() {
    let bench = Bench::new().await;
    let streams = [bench.closed(terminal(1), 0).await, bench.closed(terminal(2), 2500).await];
    let mut export = Export::new(&bench.store, false, None).await.unwrap();
    let mut file = export.next().await.unwrap().unwrap();
    bench.expire(&streams).await.unwrap();
    bench.traces().await;
    bench.closed(terminal(2), 1).await;
    bench.expire(&[bench.closed(terminal(3), 0).await]).await.unwrap();
    while let Some(piece) = export.next().await.unwrap() {
        file.extend(piece);
    }
    assert_eq!(export.report().faults, []);

    let dir = TempDir::new().unwrap();
    let path = bench.dir.path().join("export");
    std::fs::write(&path, file).unwrap();
    let mut log = Offline::open(dir.path()).unwrap();
    assert_eq!(
        log.import(crate::store::ExportFile::open(&path).unwrap(), drop).unwrap().streams,
        [ID.into(), terminal(2), StreamId::RETENTION]
    );
    let report = Store::start(log, 0).unwrap().verify(drop).await.unwrap();
    assert_eq!((report.faults, report.events), (Vec::new(), bench.sound().await));
}

#[test]
fn the_largest_tombstone_is_no_blob() {
    let through = (0..MAX_NAMED).map(|_| (Uuid::new_v4(), u64::MAX)).collect();
    let event = retention::Event::StreamsExpired { kind: Kind::Tunnel, through };
    assert!(!blobs::is_bulky(&codec::encode(&event).unwrap()));
}
