//! Expired streams: what is left of them, and what reads the log meanwhile.

use futures_util::TryStreamExt;

use super::*;
use crate::{
    events::{
        Kind, Time,
        retention::{self, Retention},
        terminal::{self, Terminal},
    },
    store::{backup::export::Export, log::expiry::Head},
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

    /// A whole terminal's life.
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

    /// How many rows of the index are about terminals, other than those that wait for compaction.
    async fn traces(&self) -> usize {
        let rows = self.store.read(|view| Ok(all_rows(view))).await.unwrap();
        rows.iter()
            .filter(|(key, _)| key[0] != Table::Erasures as u8 && key[1] == Kind::Terminal as u8)
            .count()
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
async fn an_id_that_is_used_again_shows_nothing_of_its_expired_stream() {
    let bench = Bench::new().await;
    bench.expire(&[bench.closed(terminal(1), 5).await]).await.unwrap();
    bench.closed(terminal(1), 1).await;
    let expected = bench.store.events(terminal(1), 0).await.unwrap();
    assert_eq!((expected.len(), expected[0].position), (3, 10));

    let (mut log, _dir) = bench.reopen();
    let steps: [fn(&mut Offline); 4] = [
        |log| drop(log.rebuild(drop).unwrap()),
        |log| folder::seal(&log.shared),
        |log| _ = log.shared.compact_now(drop).unwrap(),
        |log| drop(log.rebuild(drop).unwrap()),
    ];
    for step in steps {
        step(&mut log);
        assert_eq!(log.view().events(terminal(1), 0, u64::MAX).unwrap(), expected);
        assert_eq!(folder::events(&log.view()).len(), 5);
    }
}

#[tokio::test]
async fn an_expiry_during_an_export_leaves_no_half_of_a_stream_even_if_its_id_is_used_again() {
    let bench = Bench::new().await;
    let streams = [bench.closed(terminal(1), 0).await, bench.closed(terminal(2), 2500).await];
    let mut export = Export::new(&bench.store, false, None).await.unwrap();
    let mut file = export.next().await.unwrap().unwrap();
    bench.expire(&streams).await.unwrap();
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
