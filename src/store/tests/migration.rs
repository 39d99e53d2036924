//! Migrating a folder that the first release wrote: crashes, a full disk and damage.

use super::{
    folder::{OpenLog, crashes_during},
    *,
};
use crate::{
    events::{Kind, access::Access},
    store::projections::database::Database,
};

fn old_folder() -> Folder {
    let folder = Folder::new();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format1/host.tar.gz");
    let mut tar = std::process::Command::new("tar");
    assert!(tar.args(["-xzf", archive]).current_dir(folder.path()).status().unwrap().success());
    folder
}

fn contents(folder: &Folder) -> Vec<(Vec<u8>, PathBuf)> {
    folder.files("log").into_iter().map(|file| (folder.read(&file), file)).collect()
}

#[test]
fn a_crash_at_any_step_leaves_the_old_log_untouched_or_the_new_one_whole() {
    let folder = old_folder();
    let old = contents(&folder);
    let mut reports = Vec::new();
    let crashes = crashes_during(folder.path().into(), || {
        Offline::open_with_progress(folder.path(), |progress| reports.push(progress)).unwrap();
    });
    assert!(
        reports.is_sorted_by_key(|it| it.done)
            && reports.last().is_some_and(|it| it.done > it.total * 9 / 10)
    );
    let log = folder.open();
    assert!(log.events().len() > 150 && crashes.len() >= 20);

    for (step, crashed) in crashes.into_iter().enumerate() {
        if crashed.read("log/format".as_ref()) == b"1\n" {
            assert!(old.iter().all(|(bytes, file)| crashed.read(file) == *bytes), "step {step}");
        }
        let again = crashed.open();
        assert!(again.events() == log.events() && again.log.epoch() == log.log.epoch(), "step {step}");
        let (report, folder) = again.verify();
        assert_eq!((report.faults.len(), report.repaired.len()), (0, 0), "step {step}");
        assert!(
            ["sled", "blobs", "reached", "migrating"].iter().all(|it| !folder
                .path()
                .join("log")
                .join(it)
                .exists())
        );
    }
}

#[test]
fn an_old_log_without_its_format_file_survives_a_crash_at_any_step() {
    let folder = old_folder();
    folder.remove("log/format");
    let crashes = crashes_during(folder.path().into(), || drop(Offline::open(folder.path()).unwrap()));
    let events = old_folder().open().events();
    assert!(crashes.into_iter().all(|crashed| crashed.open().events() == events));
}

#[test]
fn events_that_sled_skips_without_an_error_count_as_lost() {
    let events = old_folder().open().events();
    let revocation = events.iter().find(|event| event.name() == "DeviceRevoked").unwrap();
    let last_of_access = events.iter().rfind(|event| event.stream == StreamId::ACCESS).unwrap();
    for event in [revocation, last_of_access] {
        let folder = old_folder();
        let database = Database::open_original(folder.path().join("log/sled")).unwrap();
        let mut batch = sled::Batch::default();
        batch.remove(Table::Events.at(event.stream).number(event.revision).as_ref().to_vec());
        batch.remove([&b"p"[..], &event.position.to_be_bytes()[..]].concat());
        database.write(std::iter::empty(), batch).unwrap();
        drop(database);
        let log = folder.open();
        assert_eq!(log.state::<Access>(StreamId::ACCESS).devices.len(), 1);
        assert!(log.folder.incidents().iter().any(|incident| incident.lost_from.is_some()));
    }
}

#[test]
fn a_high_bit_that_is_flipped_in_the_old_record_of_the_end_costs_nothing() {
    let folder = old_folder();
    folder.edit("log/reached".as_ref(), |bytes| bytes[5] ^= 1);
    let log = folder.open();
    assert!(log.events() == old_folder().open().events() && log.folder.incidents().is_empty());
}

#[test]
fn too_little_disk_or_a_database_that_does_not_open_is_refused_with_nothing_changed() {
    let assert_refused = |folder: &Folder, words| {
        let before = contents(folder);
        let refusal = Offline::open(folder.path()).err().unwrap().to_string();
        assert!(refusal.contains(words), "{refusal}");
        assert!(contents(folder) == before);
    };
    let folder = old_folder();
    disk::FREE_SPACE.set(Some(16 << 20));
    assert_refused(&folder, "needs 17 MiB of free disk, and 16 MiB are free");
    disk::FREE_SPACE.set(None);
    folder.edit("log/sled/conf".as_ref(), |bytes| bytes[14] ^= 1);
    assert_refused(&folder, "its database is damaged");
}

#[test]
fn a_damaged_old_log_migrates_with_its_loss_marked_and_its_files_kept() {
    let whole = old_folder().open();
    let devices = whole.state::<Access>(StreamId::ACCESS).devices.len();
    // A blob names its conversation. Where sled drops the end of its file, a revocation may be lost.
    for is_blob in [true, false] {
        let folder = old_folder();
        let file = if is_blob { folder.files("log/blobs").remove(0) } else { "log/sled/db".into() };
        folder.edit(&file, |bytes| bytes.truncate(bytes.len() / 2));
        let damaged = folder.read(&file);
        let mut log = folder.open();
        let is_kept_after_deleting = |log: &mut OpenLog, chat| {
            log.run(chat, Command::Delete);
            log.shared().compact(false, &mut |_| ()).unwrap();
            log.folder.files("log/damaged").iter().any(|kept| log.folder.read(kept) == damaged)
        };
        let newer = log.converse(99, "Begun after the migration");
        assert!(is_kept_after_deleting(&mut log, newer));
        assert_eq!(log.state::<Access>(StreamId::ACCESS).devices.len(), if is_blob { devices } else { 1 });
        let chats = log.view().streams_in(Table::Listings).unwrap();
        assert!(chats.iter().any(|chat| log.texts(*chat).iter().any(|text| text.contains("was lost"))));
        assert!(log.view().position().unwrap() > whole.view().position().unwrap());
        let older = chats.into_iter().find(|chat| chat.kind == Kind::Conversation).unwrap();
        assert!(!is_kept_after_deleting(&mut log, older));
    }
}

#[test]
fn an_old_log_whose_format_file_is_damaged_migrates() {
    let folder = old_folder();
    folder.edit("log/format".as_ref(), |bytes| bytes[0] ^= 1);
    assert_eq!(folder.open().events().len(), old_folder().open().events().len());
}

#[test]
fn old_files_that_are_copied_over_a_migrated_log_do_not_replace_it() {
    let migrated = old_folder().open().verify().1;
    let old = old_folder();
    for name in ["log/sled", "log/format"] {
        std::fs::rename(old.path().join(name), migrated.path().join(name)).unwrap();
    }
    assert!(matches!(Offline::open(migrated.path()), Err(Error::Migration(_))));
    assert_eq!(migrated.files("log/packs").len(), 1);
}
