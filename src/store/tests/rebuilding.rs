//! What is derived from the events: checking it, remaking it, and reaching the past through it.

use super::*;
use crate::{protocol::methods::LogState, store::backup::export::Export};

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
    all_rows(view).into_iter().filter(|(key, _)| key[0] != Table::Snapshots as u8).collect()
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
    let stale = Snapshot::of(&Fold { revision: 200, ..bench.fold.clone() }).unwrap().to_row(stream).unwrap();
    // Each comes before the last in the order of checking.
    for (harm, words) in [
        ((Table::Pieces.at(stream).number(9999).number(1), Some(vec![1])), "number of projected rows"),
        ((Table::Listings.at(stream), None), "listing"),
        ((Table::Pieces.at(stream).number(1).number(5), Some(vec![1])), "position is 5: at revision 5"),
        (stale, "snapshot"),
    ] {
        bench.tamper(harm);
        let said = bench.store.verify(drop).await.unwrap().check().unwrap_err().to_string();
        assert!(said.contains(words) && said.contains("log rebuild"), "{said}");
    }

    let (mut log, _dir) = bench.reopen();
    assert_eq!(log.rebuild(drop).unwrap().faults, []);
    assert!(rows(&log.view()) == before);
    assert_eq!(Store::start(log, 0).unwrap().verify(drop).await.unwrap().faults, []);
}

#[tokio::test]
async fn a_new_layout_rebuilds_only_its_own_projection() {
    let bench = long().await;
    let stream = StreamId::from(ID);
    let mut expected = bench.store.read(|view| Ok(rows(view))).await.unwrap();
    // A stray row shows whether its table was derived again.
    let stray = |table: Table| table.at(stream).number(u64::MAX);
    for table in [Table::Pieces, Table::Messages] {
        bench.tamper((stray(table), Some(vec![1])));
    }
    bench.tamper((Table::Listings.at(stream), None));
    for table in [Table::Pieces, Table::Listings] {
        bench.store.shared.state.lock().index.layouts().insert(table as u8, 0);
    }

    let (log, _dir) = bench.reopen();
    expected.push((stray(Table::Messages).as_ref().into(), vec![1].into()));
    expected.sort();
    assert!(rows(&log.view()) == expected);
    assert_eq!(*log.shared.state.lock().index.layouts(), Table::layouts());
}

#[test]
fn a_start_replays_what_the_index_lacks_even_from_the_middle_of_a_change() {
    let mut log = Folder::new().open();
    let chat = log.converse(1, "Hello");
    log.run(chat, send("Go".into()));
    let outputs = (0..1000).flat_map(|_| [Output::Break, Output::Said("Word".into())]).collect();
    log.report(chat, Report::Output(outputs));
    let expected = rows(&log.view());

    let state = log.shared().state();
    let index = projections::index::Index::new(&log.shared().files.log, state.index.epoch());
    let mut partial = View::of(&log.shared().files, view::State { index, ..state });
    projections::rebuild::Indexer::default().step(&mut partial, 500).unwrap();
    partial.state_mut().index.checkpoint().unwrap();
    drop(partial);
    assert!(rows(&log.folder.copy().open().view()) == expected);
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
