//! Compaction: what was deleted leaves every file, and the rest stays as it was.

use super::{
    folder::{OpenLog, chat},
    *,
};

#[test]
fn a_deleted_conversation_leaves_every_file_and_gives_its_space_back() {
    let mut log = OpenLog::sample();
    let (_, before) = log.shared().compact_now(drop).unwrap();
    log.run(chat(2), Command::Rename { title: "A secret title".into() });
    log.shared().checkpoint().unwrap();
    log.run(chat(2), Command::Delete);
    let events = log.events();
    assert!(log.folder.holds("Turn 0 of 2") && log.folder.holds("A secret title"));

    let (_, after) = log.shared().compact_now(drop).unwrap();
    assert!(!log.folder.holds(" of 2 ") && !log.folder.holds("A secret title"));
    assert!(log.folder.holds("Turn 0 of 1") && log.events() == events);
    assert!(after < before - 30_000, "{before} {after}");
    assert_eq!(log.folder.files("log/packs").len(), 1, "small packs are merged");

    log.log.rebuild(drop).unwrap();
    assert!(log.view().erasures().next().is_none(), "a rebuild does not erase it all again");
    assert_eq!(log.verify().0.faults, []);
}

#[test]
fn erasing_a_prompt_keeps_the_title_that_a_remaining_prompt_gives() {
    for prompts in [["Same words", "Other", "Same words"], ["Secret words", "Other", "More"]] {
        let mut log = Folder::new().open();
        let chat = prompts.map(|prompt| log.converse(1, prompt))[0];
        let is_repeated = prompts[0] == prompts[2];
        let retitle = (!is_repeated).then(|| Retitle { from: prompts[0].into(), to: "Other".into() });
        log.run(chat, Command::DeleteRecord { order: 1, retitle });
        log.run(chat, Command::DeleteRecord { order: 2, retitle: None });
        let state = log.state::<Conversation>(chat);
        log.shared().compact_now(drop).unwrap();
        assert_eq!(log.state::<Conversation>(chat), state);
        assert_eq!(log.folder.holds(prompts[0]), is_repeated);
        assert_eq!(log.verify().0.faults, []);
    }
}

#[tokio::test]
async fn commits_and_deletions_during_compactions_are_all_kept() {
    let mut bench = Bench::new().await;
    let store = bench.store.clone();
    let compactions = std::cell::Cell::new(0);
    let compacting = async {
        while compactions.get() < 8 {
            store.compact(drop).await.unwrap();
            compactions.set(compactions.get() + 1);
        }
    };
    let committing = async {
        let mut kept = 1;
        for number in 100.. {
            bench.run(rename()).await;
            let own = std::mem::replace(&mut bench.fold, Fold::new(chat(number)));
            for command in [folder::create(), send("A secret".into()), Command::Delete] {
                bench.run(command).await;
            }
            bench.fold = own;
            kept += 2;
            assert_eq!(
                Fold::<Conversation>::load(&bench.store, ID.into()).await.unwrap().state,
                bench.fold.state
            );
            if compactions.get() == 8 {
                break;
            }
        }
        kept
    };
    let ((), kept) = tokio::join!(compacting, committing);
    assert_eq!(bench.sound().await, kept);
    bench.store.compact(drop).await.unwrap();
    let log = Folder::copy_of(bench.dir.path()).open();
    assert!(!log.folder.holds("A secret") && log.events().len() as u64 == kept);
}

#[test]
fn on_a_full_disk_the_index_stays_in_memory_and_commits_go_on() {
    let mut log = OpenLog::sample();
    disk::FREE_SPACE.set(Some(0));
    log.run(chat(2), Command::Delete);
    assert!(matches!(log.shared().compact_now(drop), Err(Error::DiskFull)));
    assert!(matches!(log.shared().checkpoint(), Err(Error::DiskFull)));
    log.converse(1, "Meanwhile");
    disk::FREE_SPACE.set(None);
    log.shared().compact_now(drop).unwrap();
    assert!(!log.folder.holds(" of 2 "));
    assert_eq!(log.verify().0.faults, []);
}
