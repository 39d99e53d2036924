//! Snapshots that fail, and turns and undos that a failure or a restart cuts short.

use rustix::process::Signal;

use super::*;

#[tokio::test]
async fn a_snapshot_that_fails_is_missing_and_the_turn_goes_on() {
    let mut rig = Rig::prepare("login_shell = false");
    rig.wrap_program("git", r#"[ ! -e "$rig/broken" ] || { echo out of order >&2; exit 3; }"#);
    rig.serve();
    rig.in_work("echo precious >precious");
    let chat = rig.chat().await;
    rig.edit_in_turn(&chat, "touch ../broken; echo 1 >first").await;
    rig.edit_in_turn(&chat, "rm ../broken; echo 2 >second").await;
    rig.edit_in_turn(&chat, "echo 3 >third").await;
    // The last of these files is one byte past the limit. They are sparse, and none is read.
    let turn = rig.open_turn(&chat, "").await;
    fs::create_dir(rig.path("work/data")).unwrap();
    for (number, size) in [16 << 20; 32].into_iter().chain([1]).enumerate() {
        fs::File::create(rig.path(&format!("work/data/{number}"))).unwrap().set_len(size).unwrap();
    }
    turn.end().await;

    for (turn, reason) in [("1", "out of order"), ("2", "out of order"), ("4", "over 512 MiB")] {
        rig.fails(&["chat", "diff", &chat.id, "--turn", turn], &["is missing", reason]);
        rig.fails(&["chat", "undo", &chat.id, "--turn", turn, "--yes"], &["is missing", reason]);
    }
    assert_says(&string(&chat.records().await[0]["changes"]["missing"]), &["out of order"]);
    let all = chat.call("turn.files", json!({"turns": {}})).await.unwrap();
    assert_eq!(
        (pluck(&list(&all["files"]), "path"), &all["skipped"]),
        (vec!["third".into()], &json!([1, 2, 4]))
    );
    assert_eq!(rig.in_work("ls"), "data\nfirst\nprecious\nsecond\nthird\n");
}

#[tokio::test]
async fn a_folder_that_is_too_slow_to_list_is_not_listed_again_for_the_next_turn() {
    let mut rig = Rig::prepare("login_shell = false");
    rig.wrap_program("git", r#"echo >>"$rig/listings"; exec sleep 600"#);
    rig.serve();
    let chat = rig.chat().await;
    for _ in 0..2 {
        assert_eq!(chat.turn("say done").await["outcome"], "completed");
    }
    assert_says(&string(&chat.listed_turns().await[1]["changes"]["missing"]), &["over 5 seconds to list"]);
    assert_eq!(rig.read("listings"), "\n");
}

#[tokio::test]
async fn a_turn_keeps_its_checkpoints_through_a_crash_a_stop_and_its_agents_exit() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    let release = rig.open_turn(&chat, "touch first\n").await.release;
    rig.stop(Signal::KILL);
    rig.serve();
    let chat = chat.on(rig.controller().await);
    rig.in_work("touch second");
    OpenTurn { chat: &chat, release }.end().await;
    assert_eq!(chat.turn("touch third\ndie").await["outcome"], "failed");
    rig.open_turn(&chat, "touch fourth\n").await;
    rig.stop(Signal::TERM);
    rig.serve();

    let chat = chat.on(rig.controller().await);
    until(&chat.host, "transcript.watch", chat.with(json!({"after": 0})), |batch| {
        list(&batch["updates"]).iter().any(|update| update["record"]["changes"]["late"] == true)
    })
    .await;
    let changes =
        Vec::from_iter(chat.listed_turns().await.into_iter().map(|mut turn| turn["changes"].take()));
    assert_eq!(pairs(&json!(changes), ["files", "late"]), ["2 false", "1 false", "1 true"]);
}

#[tokio::test]
async fn an_undo_that_fails_is_rolled_back_and_one_that_a_crash_cuts_short_is_finished() {
    let mut rig = Rig::prepare("login_shell = false");
    let script = r#"if [ "$3" = ./b ]; then
        [ ! -e "$rig/fail" ] || { echo no way >&2; exit 1; }
        [ ! -e "$rig/hang" ] || { rm "$rig/hang"; exec sleep 600; }
    fi"#;
    rig.wrap_program("mv", script);
    rig.wrap_program("sync", r#"[ ! -e "$rig/edit" ] || { rm "$rig/edit"; echo user >"$rig/work/c"; }"#);
    rig.serve();
    rig.in_work("for name in a b c d; do echo before >$name; done");
    let chat = rig.chat().await;
    rig.edit_in_turn(&chat, "for name in a b c d e; do echo turn >$name; done").await;
    let after_turn = rig.work_files();

    rig.write("fail", "");
    rig.fails(&["chat", "undo", &chat.id, "--turn", "1", "--yes"], &["failed", "as they were", "no way"]);
    assert_eq!(rig.work_files(), after_turn);

    // The files are synced after the undo's last snapshot, so this edit is in none.
    rig.write("edit", "");
    rig.fails(&["chat", "undo", &chat.id, "--turn", "1", "--yes"], &["edited at the same moment"]);
    assert_eq!(rig.in_work("cat a c e; echo turn >c"), "turn\nuser\nturn\n");

    fs::rename(rig.path("fail"), rig.path("hang")).unwrap();
    let id = Uuid::new_v4();
    let params = chat
        .with(json!({"target": one_turn(1), "version": chat.preview_undo(&one_turn(1)).await["version"]}));
    tokio::select! {
        outcome = chat.host.change::<Value>(id, "turn.undo", &params) => panic!("{outcome:?}"),
        () = eventually("the undo is half done", || !rig.path("hang").exists()) => {}
    }
    rig.stop(Signal::KILL);
    assert_eq!(rig.in_work("cat a b c; echo user >d"), "before\nturn\nturn\n");
    rig.serve();
    let chat = chat.on(rig.controller().await);
    chat.until_record("reason", "undone").await;
    assert_eq!(rig.in_work("cat a b c d; ls -A"), "before\nbefore\nbefore\nuser\na\nb\nc\nd\n");
    assert_says(&string(&chat.records().await.last().unwrap()["text"]), &["changed meanwhile: \"d\""]);
    assert_eq!(chat.host.change::<Value>(id, "turn.undo", &params).await.unwrap()["undo"], 3);
}
