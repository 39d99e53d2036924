//! The store at the limits of `docs/limits.md`, and one past them.

use chrono::TimeDelta;
use futures_util::StreamExt;

use super::*;
use crate::{
    events::{Kind, Time, tunnel},
    protocol::{methods::LogStreams, transcript::*},
};

#[test]
fn a_value_that_could_not_be_read_back_is_not_stored() {
    // Its length takes five bytes.
    let [at, over] = [0, 1].map(|over| codec::encode(&"x".repeat((64 << 20) - 5 + over)));
    assert!(codec::decode::<String>(&at.unwrap()).is_ok() && over.is_err());
}

#[test]
fn the_first_hundred_faults_are_listed() {
    let mut faults = log::scan::Faults::default();
    for position in (1..=101).rev() {
        faults.add(position, None, Error::Damaged(String::new())).unwrap();
    }
    assert!(faults.first.iter().map(|fault| fault.position).eq(1..=100));
}

#[tokio::test]
async fn a_page_has_a_hundred_streams() {
    let Bench { store, dir: _dir, .. } = Bench::new().await;
    let open = |_| {
        let fold = Fold::<tunnel::Tunnel>::new(StreamId { kind: Kind::Tunnel, id: Uuid::new_v4() });
        let opened = [tunnel::Event::TunnelOpened { device: Default::default() }];
        store.append(fold.commit(&opened, Time::default(), Cause::default()).unwrap().0)
    };
    for (added, more) in [(100, false), (1, true)] {
        futures_util::future::try_join_all((0..added).map(open)).await.unwrap();
        let page = store
            .streams(LogStreams { stream: None, kind: Some("tunnel".into()), before: None })
            .await
            .unwrap();
        assert_eq!((page.streams.len(), page.next.is_some()), (100, more));
    }
}

#[tokio::test]
async fn a_stream_is_idle_only_after_its_time() {
    let bench = Bench::new().await;
    for late in [0, 1] {
        let before = Time::default() + TimeDelta::milliseconds(late);
        assert_eq!(bench.store.idle(Kind::Conversation, before).count().await, late as usize);
    }
}

/// A conversation with replies of so many bytes.
async fn replies(sizes: impl IntoIterator<Item = usize>) -> Bench {
    let mut bench = Bench::new().await;
    let (commit, fold) = {
        let record = |(bytes, order)| {
            let text = Event::TextWritten { order, part: Part::Text, offset: 0, text: "x".repeat(bytes) };
            [Event::RecordOpened { order, head: Head::Agent }, text]
        };
        let events: Vec<_> = sizes.into_iter().zip(1..).flat_map(record).collect();
        bench.fold.commit(&events, Time::default(), Cause::default()).unwrap()
    };
    bench.store.append(commit).await.unwrap();
    bench.fold = fold;
    bench
}

async fn last_page(bench: &Bench) -> Page {
    bench.store.read(|view| view.transcript(ID).page(None, None, usize::MAX, None)).await.unwrap()
}

#[tokio::test]
async fn a_page_and_a_batch_have_200_records() {
    for (records, whole) in [(200, true), (201, false)] {
        let bench = replies(vec![1; records]).await;
        let (updates, revision) = bench.store.read(|view| view.transcript(ID).updates(0)).await.unwrap();
        assert_eq!((updates.len(), revision == bench.fold.revision), (200, whole));
        let page = last_page(&bench).await;
        assert_eq!((page.records.len(), page.records[0].order == 1), (200, whole));
    }
}

#[tokio::test]
async fn a_page_has_96_kibibytes_with_its_wrapping() {
    let around = json_size(&last_page(&replies([10_000]).await).await.records[0]) - 10_000;
    let room = (96 << 10) - 256 - around;
    for over in [0, 1] {
        let alone = last_page(&replies([room + over]).await).await;
        assert_eq!((alone.records[0].text.len(), alone.records[0].length), (room, (room + over) as u64));
        // Each of several is counted with a comma.
        let shared = last_page(&replies([10_000, room - 10_000 - around - 2 + over]).await).await;
        assert_eq!(shared.records.len(), 2 - over);
        assert!(json_size(&alone).max(json_size(&shared)) <= 96 << 10);
    }
}

#[tokio::test]
async fn a_tools_output_is_followed_for_64_kibibytes() {
    let mut bench = Bench::new().await;
    let report = |report| Command::Report { launch: 3, report };
    let write = |new, bytes| {
        let title = String::new();
        let kind = ToolKind::Execute;
        let status = ToolStatus::Running;
        let tool = Tool { call: "call".into(), title, kind, status, diff: false };
        let output = Some(Write::Append("x".repeat(bytes)));
        report(Report::Output(vec![Output::Tool { tool, new, input: None, output }]))
    };
    let ready = report(Report::Ready { session: "session".into(), resumed: true });
    for command in [send("Go".into()), ready, write(true, (64 << 10) - 1)] {
        bench.run(command).await;
    }
    for (pushed, total) in [("x", 64 << 10), ("", (64 << 10) + 1)] {
        let after = bench.fold.revision;
        bench.run(write(false, 1)).await;
        let (updates, _) = bench.store.read(move |view| view.transcript(ID).updates(after)).await.unwrap();
        assert!(
            matches!(&updates[..], [Update::Append { text, length, .. }] if text == pushed && *length == total)
        );
    }
}
