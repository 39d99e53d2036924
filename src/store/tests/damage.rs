//! Seeded damage to every file of a log, before it is opened and while it is open.

use std::collections::HashSet;

use super::{
    folder::{KEPT, OpenLog, REVOKED, chat},
    *,
};
use crate::{
    events::access::Access,
    protocol::transcript::TranscriptEvent,
    store::{backup::export::Export, projections::transcript::Follower},
};

/// A sample log, and what it held before any damage.
struct Sample {
    folder: Folder,
    events: Vec<Recorded>,
    texts: Vec<Vec<String>>,
    epoch: Uuid,
}

/// `DAYMARK_DAMAGE_SEEDS` raises the number of faults of each sort that each file gets.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("DAYMARK_DAMAGE_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

/// A random place in a file, before the zeros at its end.
fn place(bytes: &[u8], random: &mut fastrand::Rng) -> usize {
    random.usize(..=bytes.iter().rposition(|&byte| byte != 0).unwrap_or(0))
}

impl Sample {
    fn new() -> Self {
        let log = OpenLog::sample();
        let texts = (1..=3).map(|number| log.texts(chat(number))).collect();
        Self { folder: log.folder.copy(), events: log.events(), texts, epoch: log.log.epoch() }
    }

    fn assert_nothing_lost(&self, log: OpenLog, case: &str) -> Folder {
        assert!((1..=3).map(|number| log.texts(chat(number))).eq(self.texts.iter().cloned()), "{case}");
        assert!(log.events() == self.events, "{case}");
        assert_eq!(log.log.epoch(), self.epoch, "{case}");
        let (report, folder) = log.verify();
        assert_eq!(report.faults, [], "{case}");
        folder
    }

    /// Checks all that must hold whatever was lost, and returns whether anything was.
    fn assert_safe(&self, mut log: OpenLog, case: &str) -> bool {
        // Reading everything meets any damage that opening did not.
        log.events();
        let events = log.events();
        let end = self.events.len() as u64;
        let survivors = Vec::from_iter(events.iter().filter(|event| event.position <= end));
        assert!(survivors.iter().all(|event| **event == self.events[event.position as usize - 1]), "{case}");
        if survivors.len() == self.events.len() {
            self.assert_nothing_lost(log, case);
            return false;
        }
        assert!(log.view().position().unwrap() >= end, "no position is used again: {case}");
        assert!(log.folder.incidents().iter().any(|incident| incident.lost_from.is_some()), "{case}");
        assert!(!log.state::<Access>(StreamId::ACCESS).devices.contains_key(&REVOKED), "{case}");

        for (number, before) in (1..=3).zip(&self.texts) {
            let texts = log.texts(chat(number));
            assert!(texts == *before || texts.iter().any(|text| text.contains("was lost")), "{case}");
            assert_eq!(
                log.state::<Conversation>(chat(number)).queue.len(),
                0,
                "nothing can run again: {case}"
            );
            log.converse(number, "And now?");
            assert_eq!(log.texts(chat(number)).last().unwrap(), "You said: And now?.", "{case}");
        }
        let texts = log.texts(chat(1));
        log.run(chat(2), Command::Delete);
        let (file, folder) = log.with_store(async |store| {
            let faults = store.verify(drop).await.unwrap().faults;
            assert!(faults.iter().all(|fault| fault.message.contains("were lost")), "{case}: {faults:?}");
            let mut export = Export::new(store, false, None).await.unwrap();
            let mut file = Vec::new();
            while let Some(piece) = export.next().await.unwrap() {
                file.extend(piece);
            }
            assert_eq!(export.report().faults, [], "{case}");
            store.compact(drop).await.unwrap();
            file
        });
        assert!(!folder.holds(" of 2 "), "{case}");

        let mut restored = Folder::new().open();
        let reader = Box::new(std::io::Cursor::new(file));
        restored.log.import(ExportFile { path: "export".into(), size: 1, reader }, drop).unwrap();
        assert!(restored.texts(chat(1)) == texts, "{case}");
        true
    }
}

#[test]
fn one_flipped_bit_anywhere_costs_nothing() {
    let sample = Sample::new();
    let files = sample.folder.files("log");
    assert!(files.len() >= 11, "{files:?}");
    for (file, seed) in files.iter().flat_map(|file| seeds(6).map(move |seed| (file, seed))) {
        let mut random = fastrand::Rng::with_seed(seed);
        let folder = sample.folder.copy();
        folder.edit(file, |bytes| {
            let place = place(bytes, &mut random);
            bytes[place] ^= 1 << random.u8(..8);
        });
        let damaged = folder.read(file);
        let case = format!("{} with seed {seed}", file.display());
        let folder = sample.assert_nothing_lost(folder.open(), &case);
        if !file.starts_with("log/index") && !file.ends_with("acknowledged") {
            assert_eq!(folder.incidents().len(), 1, "{case}");
            assert!(folder.files("log/damaged").iter().any(|kept| folder.read(kept) == damaged), "{case}");
        }
    }
}

#[test]
fn truncated_zeroed_and_missing_files_leave_a_log_that_is_safe_to_go_on_with() {
    let sample = Sample::new();
    let mut losses = 0;
    for file in sample.folder.files("log") {
        for (harm, seed) in ["truncated", "zeroed"]
            .into_iter()
            .flat_map(|harm| seeds(2).map(move |seed| (harm, seed)))
            .chain([("missing", 0)])
        {
            let mut random = fastrand::Rng::with_seed(seed);
            let folder = sample.folder.copy();
            match harm {
                "truncated" => folder.edit(&file, |bytes| bytes.truncate(place(bytes, &mut random))),
                "zeroed" => folder.edit(&file, |bytes| {
                    let block = place(bytes, &mut random) / 4096;
                    bytes.chunks_mut(4096).nth(block).unwrap().fill(0);
                }),
                _ => folder.remove(&file),
            }
            let log = folder.open();
            let case = format!("{} {harm} with seed {seed}", file.display());
            log.events();
            assert!(log.state::<Access>(StreamId::ACCESS).devices.contains_key(&KEPT), "{case}");
            let is_lossy = sample.assert_safe(log, &case);
            let may_be_lossy =
                file.starts_with("log/journal") || file.starts_with("log/packs") && harm != "zeroed";
            assert!(may_be_lossy || !is_lossy, "{case}");
            losses += usize::from(is_lossy);
        }
    }
    assert!(losses >= 10, "{losses}");
}

#[test]
fn a_loss_is_marked_even_if_the_index_is_gone_too() {
    let sample = Sample::new();
    for file in [sample.folder.files("log/packs"), sample.folder.files("log/journal")].concat() {
        let folder = sample.folder.copy();
        folder.remove(&file);
        folder.remove("log/index");
        assert!(sample.assert_safe(folder.open(), &file.to_string_lossy()));
    }
}

#[test]
fn access_fails_closed_when_a_revocation_is_lost_from_the_mirror_too() {
    let sample = Sample::new();
    let journal = sample.folder.files("log/journal").pop().unwrap();
    let harms: [fn(&Folder); 3] = [
        |folder| folder.remove("log/mirror"),
        |folder| folder.edit("log/mirror".as_ref(), |bytes| bytes.truncate(bytes.len() - 1)),
        |folder| ["log/mirror", "log/acknowledged"].iter().for_each(|file| folder.remove(file)),
    ];
    for harm in harms {
        let folder = sample.folder.copy();
        folder.remove(&journal);
        harm(&folder);
        let log = folder.open();
        assert_eq!(log.state::<Access>(StreamId::ACCESS).devices.len(), 0);
        assert!(log.folder.incidents().iter().any(|it| it.message.contains("all access was revoked")));
    }
}

#[test]
fn a_message_whose_start_was_lost_cannot_run_again_and_a_later_one_only_waits() {
    let mut log = Folder::new().open();
    let chat = log.converse(1, "First");
    log.run(chat, send("Running".into()));
    log.run(chat, send("Started in the lost file".into()));
    folder::seal(log.shared());
    log.report(chat, Report::Finished { outcome: Outcome::Completed, detail: String::new(), exited: false });
    log.report(
        chat,
        Report::Output(vec![Output::Said("A reply whose beginning is in the lost file".into())]),
    );
    folder::seal(log.shared());
    log.report(chat, Report::Output(vec![Output::Said(", and its end".into())]));
    log.run(chat, send("Never started".into()));
    let cursor = log.view().head(chat).unwrap();

    let folder = log.folder.copy();
    folder.remove(&folder.files("log/packs")[1]);
    let log = folder.open();
    let state = log.state::<Conversation>(chat);
    let queue = Vec::from_iter(state.queue.iter().map(|it| (it.text.length, it.blocked)));
    assert_eq!(queue, [("Never started".len() as u64, Some(Block::Restored))]);
    let texts = log.texts(chat);
    assert!(texts[3].starts_with("This record was lost"), "{texts:?}");
    assert!(texts[4].contains("[text lost to damage]") && texts[4].ends_with(", and its end"), "{texts:?}");
    assert_eq!(texts.last().unwrap(), "Started in the lost file");
    let update = Follower::new(ConversationId(chat.id), cursor).advance(&log.view()).unwrap();
    assert!(matches!(update, Some(TranscriptEvent::Reset)));
}

#[test]
fn damage_under_an_open_log_is_repaired_by_the_read_that_meets_it() {
    let sample = Sample::new();
    for file in [sample.folder.files("log/packs"), sample.folder.files("log/journal")].concat() {
        let case = file.to_string_lossy();
        let log = sample.folder.copy().open();
        log.folder.edit(&file, |bytes| bytes[if case.contains("packs") { 2000 } else { 200 }] ^= 4);
        assert_eq!(sample.assert_nothing_lost(log, &case).incidents().len(), 1);

        let log = sample.folder.copy().open();
        let stale = log.log.fold::<Conversation>(chat(3)).unwrap();
        log.folder.remove(&file);
        log.shared().recover(false, &mut |_| ()).unwrap();
        let (commit, _) =
            stale.commit(&[Event::ConversationSeen], Default::default(), Cause::default()).unwrap();
        assert!(matches!(log.log.commit(commit), Err(Error::Conflict { .. })), "a live actor must reload");
        assert!(sample.assert_safe(log, &case));
    }
}

#[test]
fn a_value_that_sled_returns_wrong_or_not_at_all_heals() {
    let sample = Sample::new();
    let keys = |log: &OpenLog| log.shared().state().index.chunks().database().keys();
    let all = keys(&sample.folder.copy().open());
    assert_eq!(
        all.iter().map(|key| key[0]).collect::<HashSet<_>>().len(),
        3,
        "chunks, their list and the root"
    );
    for (key, value) in all.iter().flat_map(|key| [(key, None), (key, Some(b"wrong"))]) {
        let mut log = sample.folder.copy().open();
        let mut batch = sled::Batch::default();
        match value {
            Some(value) => batch.insert(key, value),
            None => batch.remove(key),
        }
        log.shared().state().index.chunks().database().write(std::iter::empty(), batch).unwrap();
        sample.assert_nothing_lost(log.folder.copy().open(), "after a restart");

        // The writer meets it first.
        let (commit, _) = Fold::<Conversation>::new(chat(1))
            .commit(&[Event::ConversationSeen], Default::default(), Cause::default())
            .unwrap();
        assert!(matches!(log.log.commit(commit), Err(Error::Conflict { .. })));
        log.converse(1, "Still here");
        assert_eq!(log.verify().0.faults, []);
    }
}

#[test]
fn damaged_files_are_kept_through_the_compaction_after_a_loss() {
    let mut log = OpenLog::sample();
    log.run(chat(1), Command::DeleteRecord { order: 2, retitle: None });
    log.shared().compact_now(drop).unwrap();
    log.converse(3, "After the deletion");
    let folder = log.verify().1;
    folder.edit(&folder.files("log/journal")[0], |bytes| bytes.truncate(100));
    let log = folder.open();
    log.shared().compact(false, &mut |_| ()).unwrap();
    assert!(log.folder.files("log/damaged").iter().any(|kept| log.folder.read(kept).len() == 100));
}

#[test]
fn a_blocked_message_does_not_stay_queued_when_nothing_tells_whether_it_ran() {
    let mut log = Folder::new().open();
    let idle = log.converse(1, "First");
    for command in [send("Running".into()), send("Resumed in the lost file".into()), Command::Restore] {
        log.run(idle, command);
    }
    log.converse(2, "Later");
    folder::seal(log.shared());
    log.run(idle, Command::Resume);
    let folder = log.folder.copy();
    folder.remove("log/journal");
    assert_eq!(folder.open().state::<Conversation>(idle).queue.len(), 0);
}

#[test]
fn a_loss_under_an_open_log_changes_its_epoch_and_a_message_that_ran_cannot_be_sent_again() {
    let mut log = Folder::new().open();
    let chat = log.converse(1, "First");
    log.run(chat, send("Running".into()));
    folder::seal(log.shared());
    log.run(chat, send("Accepted in the lost file".into()));
    let id = CommandId(log.state::<Conversation>(chat).queue[0].id.0);
    folder::seal(log.shared());
    log.report(chat, Report::Finished { outcome: Outcome::Completed, detail: String::new(), exited: false });

    let log = log.folder.copy().open();
    log.folder.remove(&log.folder.files("log/packs")[1]);
    log.with_store(async |store| {
        assert_eq!(store.receipt(chat, id).await.unwrap(), None);
        store.check_files().await.unwrap();
        assert_ne!(store.current_epoch(), store.epoch);
        assert!(store.receipt(chat, id).await.unwrap().is_some());
    });
}

#[test]
fn without_room_for_a_repair_a_read_fails_and_commits_go_on() {
    let sample = Sample::new();
    let mut log = sample.folder.copy().open();
    log.folder.edit(&log.folder.files("log/packs")[0], |bytes| bytes[20] ^= 1);
    disk::FREE_SPACE.set(Some(0));
    assert!(matches!(log.view().events(chat(1), 0, 1), Err(Error::Io(_))));
    log.converse(4, "Meanwhile");
    disk::FREE_SPACE.set(None);
    assert!(log.texts(chat(1)) == sample.texts[0]);
}

#[test]
fn a_missing_file_that_is_put_back_is_kept() {
    let sample = Sample::new();
    let file = sample.folder.files("log/packs").remove(0);
    let folder = sample.folder.copy();
    folder.remove(&file);
    let folder = folder.open().verify().1;
    std::fs::write(folder.path().join(&file), sample.folder.read(&file)).unwrap();
    let log = folder.open();
    assert!(
        log.folder.files("log/damaged").iter().any(|kept| log.folder.read(kept) == sample.folder.read(&file))
    );
    assert!(sample.assert_safe(log, "put back"));
}
