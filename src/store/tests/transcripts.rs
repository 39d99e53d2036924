//! Pages and updates, read from the store, tell the same story.

use std::collections::BTreeMap;

use super::*;
use crate::protocol::transcript::*;

fn random_text(random: &mut fastrand::Rng) -> String {
    let length = if random.u8(..40) == 0 { random.usize(..120_000) } else { random.usize(1..40) };
    ["a", "é", "\"", "\u{1}", "🧭"][random.usize(..5)].repeat(length)
}

fn random_command(random: &mut fastrand::Rng, state: &Conversation) -> Command {
    let report = match (&state.process, random.u8(..12)) {
        (Process::Off, _) | (_, 0) => return send(random_text(random)),
        (Process::Starting { .. }, _) => Report::Ready { session: "session".into(), resumed: true },
        (_, 1) => return Command::DeleteRecord { order: random.u64(..=state.records), retitle: None },
        (_, 2) => Report::Finished { outcome: Outcome::Completed, detail: String::new(), exited: false },
        (_, 3..7) => {
            let status = [ToolStatus::Running, ToolStatus::Completed][random.usize(..2)];
            let tool = Tool {
                call: random.u8(..3).to_string(),
                title: "Tool".into(),
                kind: ToolKind::Other,
                status,
                diff: false,
            };
            let new = random.bool();
            let mut write = || {
                random.bool().then(|| [Write::Append, Write::Replace][random.usize(..2)](random_text(random)))
            };
            Report::Output(vec![Output::Tool { tool, new, input: write(), output: write() }])
        }
        (_, 7) => Report::Output(vec![Output::Thought(random_text(random))]),
        _ => Report::Output(vec![Output::Said(random_text(random))]),
    };
    Command::Report { launch: 3, report }
}

fn complete(
    transcript: &projections::transcript::Transcript,
    mut record: TranscriptRecord,
) -> TranscriptRecord {
    while let Some(missing) = record.missing(ID) {
        let slice = transcript.slice(missing.order, missing.revision, missing.part, missing.offset).unwrap();
        record.fill(missing.part, slice.unwrap()).unwrap();
    }
    record
}

fn pages(
    transcript: &projections::transcript::Transcript,
    at: Revision,
) -> BTreeMap<Order, TranscriptRecord> {
    let mut records = BTreeMap::new();
    loop {
        let page = transcript.page(records.keys().next().copied(), None, PAGE_RECORDS, Some(at)).unwrap();
        assert!(json_size(&page) <= PAGE_BYTES);
        if page.records.is_empty() {
            assert_eq!(records.len() as u64, page.last);
            return records;
        }
        records.extend(page.records.into_iter().map(|record| (record.order, record)));
    }
}

#[test]
fn any_slice_of_a_text_that_was_streamed_in_many_pieces_is_right() {
    let mut log = Folder::new().open();
    let chat = log.converse(7, "Hello");
    log.run(chat, send("Go".into()));
    let pieces = Vec::from_iter((0..20_000).map(|number| format!("{number:040} ")));
    log.report(chat, Report::Output(pieces.iter().cloned().map(Output::Said).collect()));
    let whole = pieces.concat();
    let view = log.view();
    let order = view.fold::<Conversation>(chat).unwrap().state.records;
    for offset in [0, 1, 40, 41, 42, 700_000, whole.len() - 1, whole.len()] {
        let slice =
            view.transcript(ID).slice(order, Revision::MAX, Part::Text, offset as u64).unwrap().unwrap();
        let end = whole.len().min(offset + projections::transcript::MAX_SLICE);
        assert!(slice.text == whole[offset..end] && slice.length == whole.len() as u64, "{offset}");
    }
}

#[tokio::test]
async fn a_commit_does_not_wait_for_a_read_which_keeps_its_snapshot() {
    let mut bench = Bench::new().await;
    let store = bench.store.clone();
    let (began, has_begun) = tokio::sync::oneshot::channel();
    let (finish, may_finish) = std::sync::mpsc::channel();
    let reading = store.read(move |view| {
        began.send(()).unwrap();
        may_finish.recv().unwrap();
        view.events(ID.into(), 0, u64::MAX)
    });
    let committing = async {
        has_begun.await.unwrap();
        bench.run(rename()).await;
        bench.store.compact(drop).await.unwrap();
        finish.send(()).unwrap();
    };
    assert_eq!(tokio::join!(reading, committing).0.unwrap().len(), 1);
}

#[tokio::test]
async fn pages_at_any_revision_and_the_updates_since_give_the_transcript() {
    for seed in 0..6 {
        let mut bench = Bench::new().await;
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..120 {
            bench.run(random_command(&mut random, &bench.fold.state)).await;
        }
        let head = bench.fold.revision;
        let check = bench.store.read(move |view| {
            let transcript = view.transcript(ID);
            let whole = |records: BTreeMap<_, _>| {
                records.into_values().map(|it| complete(&transcript, it)).collect::<Vec<_>>()
            };
            let expected = whole(pages(&transcript, head));
            assert!(expected.len() > 20);
            for mut cursor in [0, random.u64(..head), random.u64(..head)] {
                let mut records = pages(&transcript, cursor);
                while cursor < head {
                    let (updates, revision) = transcript.updates(cursor)?;
                    assert!(json_size(&updates) <= PAGE_BYTES - 128 && revision > cursor);
                    assert!(updates.into_iter().all(|update| update.apply(&mut records)));
                    cursor = revision;
                }
                assert!(whole(records) == expected, "seed {seed}");
            }
            Ok(())
        });
        check.await.unwrap();
    }
}
