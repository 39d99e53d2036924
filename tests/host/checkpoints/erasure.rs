//! Snapshots are erased with their conversation, and expire.

use rustix::process::Signal;

use super::*;
use crate::locations::local_and_ssh;

local_and_ssh!(deleting_a_conversation_erases_the_content_that_only_it_had);

/// The content of every object in every store, reachable or not.
fn stored(rig: &Rig) -> String {
    rig.in_work(
        r#"for store in ../data/checkpoints/*/git ../home/.local/share/daymark-checkpoints/*; do
            [ ! -d "$store" ] || git --git-dir="$store" cat-file --batch-all-objects --batch
        done"#,
    )
}

async fn deleting_a_conversation_erases_the_content_that_only_it_had(location: Location) {
    let rig = Rig::start_at(location, "");
    let stays = rig.chat().await;
    let goes = rig.chat().await;
    rig.edit_in_turn(&stays, "echo public >notes").await;
    rig.edit_in_turn(&goes, "echo hunter2 >password").await;
    rig.text(&["chat", "undo", &goes.id, "--turn", "1", "--yes"]);
    assert_says(&stored(&rig), &["public", "hunter2"]);

    goes.call("chat.delete", json!({})).await.unwrap();
    assert!(!stored(&rig).contains("hunter2"));
    rig.edit_in_turn(&stays, "echo more >>notes").await;
    assert_says(&rig.text(&["chat", "diff", &stays.id]), &["+public\n+more\n"]);
    stays.call("chat.delete", json!({})).await.unwrap();
    assert_eq!((stored(&rig), files(&rig.path("data/checkpoints"))), (String::new(), vec![]));
}

#[tokio::test]
async fn snapshots_expire_and_can_be_turned_off() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    rig.edit_in_turn(&chat, "echo old >notes").await;
    rig.stop(Signal::TERM);
    rig.configure("checkpoint_expiry_seconds = 1\ncheckpoints = false");
    rig.serve();
    eventually("the store is gone", || fs::read_dir(rig.path("data/checkpoints")).unwrap().next().is_none())
        .await;
    let chat = chat.on(rig.controller().await);
    rig.edit_in_turn(&chat, "echo new >notes").await;

    assert_says(&rig.text(&["chat", "turns", &chat.id]), &["1 file, +1 −0 (expired)"]);
    rig.fails(&["chat", "undo", &chat.id, "--turn", "1", "--yes"], &["expired"]);
    rig.fails(&["chat", "diff", &chat.id, "--turn", "2"], &["without checkpoints"]);
    assert_eq!(stored(&rig), "");
}
