//! Torn writes, and a crash after each step of committing, sealing, compacting and repairing.

use super::{
    folder::{OpenLog, REVOKED, chat, crashes_during},
    *,
};
use crate::events::access::{self, Access};

#[test]
fn a_torn_write_is_kept_or_dropped_whole_and_silently() {
    let mut log = Folder::new().open();
    let chat = log.converse(1, "Hello");
    log.run(chat, send("Go".into()));
    let before = (log.folder.copy(), log.events());
    // One commit of several frames.
    let mut random = fastrand::Rng::with_seed(0);
    let outputs = (0..3).map(|_| Output::Said((0..100_000).map(|_| random.lowercase()).collect())).collect();
    log.report(chat, Report::Output(outputs));
    let journal = log.folder.files("log/journal").remove(0);
    let written = log.folder.read(&journal);
    let after = log.events();

    let mut kept = 0;
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let folder = before.0.copy();
        // The write is cut short, or some of its sectors never reach the disk.
        let end = if seed % 2 == 0 { random.usize(..written.len()) } else { written.len() };
        let rarity = random.u32(2..600);
        folder.edit(&journal, |bytes| {
            bytes.resize(bytes.len().max(end), 0);
            for (old, new) in bytes.chunks_mut(512).zip(written[..end].chunks(512)) {
                if seed % 2 == 0 || random.u32(..rarity) > 0 {
                    old[..new.len()].copy_from_slice(new);
                }
            }
        });
        let mut log = folder.open();
        let events = log.events();
        assert!(events == before.1 || events == after, "seed {seed}");
        kept += usize::from(events == after);
        log.run(chat, rename());
        let log = log.folder.copy().open();
        assert_eq!((log.events().len(), log.folder.incidents().len()), (events.len() + 1, 0), "seed {seed}");
    }
    assert!((5..35).contains(&kept), "{kept}");
}

#[test]
fn a_revocation_that_a_crash_kept_out_of_the_mirror_is_added_to_it() {
    let mut log = Folder::new().open();
    let approve =
        access::Command::Approve { device: REVOKED, name: "Phone".into(), grant: Default::default() };
    log.execute::<Access>(StreamId::ACCESS, approve);
    let crashes = crashes_during(log.folder.path().into(), || {
        log.execute::<Access>(StreamId::ACCESS, access::Command::Revoke { device: REVOKED })
    });
    assert_eq!(crashes.len(), 2, "one sync of the journal, and one of the mirror");
    for folder in crashes {
        let folder = folder.open().verify().1;
        folder.remove("log/journal");
        let log = folder.open();
        assert_eq!((log.events().len(), log.folder.incidents().len()), (2, 0));
    }
}

#[test]
fn a_crash_at_any_step_of_creating_a_log_leaves_one_that_opens() {
    let folder = Folder::new();
    for crashed in crashes_during(folder.path().into(), || drop(Offline::open(folder.path()).unwrap())) {
        let mut log = crashed.open();
        log.converse(1, "Hello");
        let report = log.verify().0;
        assert_eq!((report.faults.len(), report.repaired.len()), (0, 0));
    }
}

#[test]
fn a_crash_at_any_step_of_sealing_loses_nothing() {
    let mut log = OpenLog::sample();
    log.converse(1, "Not in the index on disk");
    let events = log.events();
    let crashes = crashes_during(log.folder.path().into(), || {
        folder::seal(log.shared());
        log.shared().checkpoint().unwrap();
    });
    assert!(crashes.len() >= 8);
    for (step, folder) in crashes.into_iter().enumerate() {
        let log = folder.open();
        assert!(log.events() == events, "step {step}");
        let (report, folder) = log.verify();
        assert_eq!((report.faults, folder.files("log/damaged")), (vec![], vec![]), "step {step}");
    }
}

#[test]
fn a_damaged_pack_gives_way_to_the_journal_file_that_a_crash_has_left() {
    let log = OpenLog::sample();
    let events = log.events();
    let crashes = crashes_during(log.folder.path().into(), || log.shared().seal().unwrap());
    let has_both = |folder: &Folder| {
        let packs = folder.files("log/packs");
        packs.len() == 3
            && folder.files("log/journal").len() == 2
            && !disk::file_name(&packs[0]).starts_with('.')
    };
    let folder = crashes.into_iter().find(has_both).unwrap();
    folder.edit(&folder.files("log/packs")[2], |bytes| bytes.truncate(10));
    assert!(folder.open().events() == events);
}

#[test]
fn a_compaction_that_crashes_at_any_step_loses_nothing_and_is_finished_later() {
    let mut log = OpenLog::sample();
    // The title is a copy of the first prompt, in a later pack.
    let title = log.state::<Conversation>(chat(1)).title;
    log.run(chat(1), Command::Rename { title: title.clone() });
    log.run(
        chat(1),
        Command::DeleteRecord { order: 1, retitle: Some(Retitle { from: title, to: "Other".into() }) },
    );
    log.run(chat(1), Command::DeleteRecord { order: 2, retitle: None });
    log.run(chat(2), Command::Delete);
    let texts = [1, 3].map(|number| log.texts(chat(number)));
    let crashes = crashes_during(log.folder.path().into(), || _ = log.shared().compact_now(drop).unwrap());
    let events = log.events();
    assert!(crashes.len() >= 25);
    for (step, folder) in crashes.into_iter().enumerate() {
        let log = folder.open();
        assert!([1, 3].map(|number| log.texts(chat(number))) == texts, "step {step}");
        // The host compacts by itself only if it knows that there is something to erase.
        if log.view().erasures().next().is_some() {
            log.shared().compact(false, &mut |_| ()).unwrap();
        }
        assert!(log.events() == events, "step {step}");
        assert!(!log.folder.holds("Turn 0 of 1") && !log.folder.holds(" of 2 "), "step {step}");
        let (report, folder) = log.verify();
        assert_eq!((report.faults, folder.files("log/damaged")), (vec![], vec![]), "step {step}");
    }
}

#[test]
fn a_repair_that_crashes_at_any_step_still_fails_closed() {
    let folder = OpenLog::sample().verify().1;
    let journal = folder.files("log/journal").pop().unwrap();
    folder.edit(&journal, |bytes| bytes.truncate(1500));
    folder.remove("log/mirror");
    let crashes = crashes_during(folder.path().into(), || drop(Offline::open(folder.path()).unwrap()));
    assert!(crashes.len() >= 20);
    for (step, folder) in crashes.into_iter().enumerate() {
        let log = folder.open();
        assert_eq!(log.state::<Access>(StreamId::ACCESS).devices.len(), 0, "step {step}");
        assert!(log.texts(chat(3)).iter().any(|text| text.contains("was lost")), "step {step}");
        assert!(log.folder.files("log/damaged").iter().any(|kept| log.folder.read(kept).len() == 1500));
    }
}
