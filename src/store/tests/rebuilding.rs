//! What is derived from the events: checking it, remaking it, and reaching the past through it.

use super::*;
use crate::{
    protocol::methods::LogState,
    store::{backup::export::Export, projections::rebuild::Offline},
};

/// A conversation that is longer than an era.
async fn long() -> Bench {
    let mut bench = Bench::new().await;
    bench.run(send("Go".into())).await;
    let ready = Report::Ready { session: "session".into(), resumed: false };
    bench.run(Command::Report { launch: 3, report: ready }).await;
    for _ in 0..22 {
        let outputs = (0..100).flat_map(|_| [Output::Break, Output::Said("Word".into())]).collect();
        bench.run(Command::Report { launch: 3, report: Report::Output(outputs) }).await;
    }
    bench
}

/// All but the snapshots, whose revisions are a matter of chance.
fn rows(view: &View) -> Vec<(sled::IVec, sled::IVec)> {
    view.db.iter().map(Result::unwrap).filter(|(key, _)| key[0] != Table::Snapshots as u8).collect()
}

/// Once the writer has let go of the log.
pub(super) fn offline(Bench { store, dir, .. }: Bench) -> (Offline, TempDir) {
    let shared = Arc::downgrade(&store.shared);
    drop(store);
    while shared.strong_count() > 0 {
        std::thread::yield_now();
    }
    (Offline::open(dir.path()).unwrap(), dir)
}

#[tokio::test]
async fn a_past_state_is_the_same_from_a_snapshot_as_from_the_first_event() {
    let bench = long().await;
    let kept = bench.store.read(|view| view.snapshot(ID.into(), commit::ERA + 1)).await.unwrap();
    assert!(kept.is_some_and(|it| it.revision > commit::ERA - 256));
    for to in [0, 130, commit::ERA - 1, commit::ERA, commit::ERA + 150, u64::MAX] {
        let state =
            |fresh| bench.store.state(LogState { stream: format!("conversation/{ID}"), to: Some(to), fresh });
        assert_eq!(state(None).await.unwrap(), state(Some(true)).await.unwrap());
    }
}

#[tokio::test]
async fn verify_finds_each_kind_of_wrong_projection_and_rebuild_mends_them() {
    let bench = long().await;
    let stream = StreamId::from(ID);
    let before = bench.store.read(|view| Ok(rows(view))).await.unwrap();
    let stale = Snapshot::of(&Fold { revision: 200, ..bench.fold.clone() }).unwrap().to_rows(stream).unwrap();
    // Each comes before the last in the order of checking.
    for (harm, words) in [
        ((Table::Pieces.at(stream).number(9999).number(1), Some(vec![1])), "number of projected rows"),
        ((Table::Listings.at(stream), None), "listing"),
        ((Table::Pieces.at(stream).number(1).number(5), Some(vec![1])), "position is 5: at revision 5"),
        (stale[0].clone(), "snapshot"),
    ] {
        bench.store.shared.disk.write().write(vec![harm]).unwrap();
        let said = bench.store.verify(drop).await.unwrap().check().unwrap_err().to_string();
        assert!(said.contains(words) && said.contains("log rebuild"), "{said}");
    }

    let (mut log, _dir) = offline(bench);
    assert_eq!(log.rebuild(drop).unwrap().faults, []);
    assert!(rows(&log.view().unwrap()) == before);
    assert_eq!(Store::start(log, 0).unwrap().verify(drop).await.unwrap().faults, []);
}

#[tokio::test]
async fn a_rebuild_that_was_cut_short_is_finished_by_the_next_opening() {
    let mut bench = Bench::new().await;
    bench.run(send("Go".into())).await;
    let before = bench.store.read(|view| Ok(rows(view))).await.unwrap();
    let halfway =
        vec![(Table::Rebuilding.at(ID.into()), Some(Vec::new())), (Table::Listings.at(ID.into()), None)];
    bench.store.shared.disk.write().write(halfway).unwrap();
    assert_eq!(rows(&offline(bench).0.view().unwrap()), before);
}

#[tokio::test]
async fn a_deletion_during_an_export_leaves_no_half_of_a_conversation() {
    let mut bench = long().await;
    let mut export = Export::new(&bench.store, false, None).await.unwrap();
    let mut file = export.next().await.unwrap().unwrap();
    bench.run(Command::Delete).await;
    while let Some(piece) = export.next().await.unwrap() {
        file.extend(piece);
    }
    assert_eq!(export.report().faults, []);

    let dir = TempDir::new().unwrap();
    let path = bench.dir.path().join("export");
    std::fs::write(&path, file).unwrap();
    let mut log = Offline::open(dir.path()).unwrap();
    assert!(log.import(crate::store::ExportFile::open(&path).unwrap(), drop).unwrap().sealed);
    assert_eq!(log.fold::<Conversation>(ID.into()).unwrap().state.life, Life::Deleted);
}
