//! Undoing a turn: what stays, conflicts, undoing the undo, and what the agent is told.

use super::*;
use crate::locations::local_and_ssh;

local_and_ssh!(an_undo_reverses_one_turn_and_keeps_the_rest);

async fn an_undo_reverses_one_turn_and_keeps_the_rest(location: Location) {
    let rig = Rig::start_at(location, "");
    rig.in_work(
        r#"git init -q; seq 20 >text; echo key >key; chmod 600 key; echo file >becomes; ln -s text link; echo x >"$(printf 'caf\351\n!')"
        git add -A; git commit -qm First"#,
    );
    let mut expected = rig.work_files();
    let chat = rig.chat().await;
    let script = "seq 20 | sed s/^2$/turn/ >text; rm key becomes link caf*; mkdir -p becomes/deep; echo x >becomes/deep/new; ln -s becomes link";
    rig.edit_in_turn(&chat, script).await;
    rig.edit_in_turn(&chat, "echo later >>text; echo later >later").await;
    rig.in_work("sed s/^10$/user/ text >../text; cp ../text text; echo mine >mine; git add mine");
    let before_undo = rig.work_files();
    let repository = read_files(&rig.path("work/.git"));

    let preview = rig.text(&["chat", "undo", &chat.id, "--turn", "1"]);
    assert_says(
        &preview,
        &["merge    text", "restore  key", "delete   becomes/deep/new", "ignored files, commits", "--yes"],
    );
    assert_eq!(rig.work_files(), before_undo);
    assert_eq!(rig.cli(&["chat", "undo", &chat.id, "--turn", "1", "--yes"])[0]["undo"], 1);
    for kept in ["later", "mine"].map(PathBuf::from) {
        expected.insert(kept.clone(), before_undo[&kept].clone());
    }
    expected.insert("text".into(), (0o644, rig.in_work("seq 20 | sed s/^10$/user/; echo later").into()));
    assert_eq!(rig.work_files(), expected);
    assert!(read_files(&rig.path("work/.git")) == repository);
    let records = chat.records().await;
    assert_eq!(
        [&records[0]["changes"]["undone"], &records.last().unwrap()["reason"]],
        [&json!(1), &json!("undone")]
    );

    // A slash command cannot carry the note, and the agent gets it only once.
    for prompt in ["/compact", "say one", "say two"] {
        chat.turn(prompt).await;
    }
    let is_told =
        |prompt: &Value| prompt["prompt"].to_string().contains("Undo 1 took back the changes of turn 1");
    assert_eq!(Vec::from_iter(rig.prompts().iter().map(is_told)), [false, false, false, true, false]);

    rig.cli(&["chat", "undo", &chat.id, "--undo", "1", "--yes"]);
    assert_eq!(rig.work_files(), before_undo);
    assert_eq!(chat.listed_turns().await[0]["changes"]["undone"], Value::Null);
}

#[tokio::test]
async fn a_conflict_changes_nothing_until_each_file_has_a_choice() {
    let rig = Rig::start("");
    rig.in_work(
        "for name in kept restored clean blocked; do echo before >$name; done; echo '*.o' >.gitignore",
    );
    let chat = rig.chat().await;
    rig.edit_in_turn(&chat, "for name in kept restored clean; do echo turn >$name; done; rm blocked").await;
    let stale = chat.preview_undo(&one_turn(1)).await["version"].take();
    rig.in_work("echo user >kept; echo user >restored; mkdir blocked; echo built >blocked/a.o");
    let edited = rig.work_files();

    let undo = async |version: &Value, choices: Value| {
        let params = json!({"target": one_turn(1), "version": version, "choices": choices});
        chat.call("turn.undo", params).await.unwrap_err().code()
    };
    let preview = chat.preview_undo(&one_turn(1)).await;
    let conflicts = ["blocked blocked", "kept edited", "restored edited", "clean null"];
    assert_eq!(pairs(&preview["files"], ["path", "conflict"]), conflicts);
    let shown =
        chat.call("turn.undo_diff", json!({"target": one_turn(1), "path": "restored"})).await.unwrap();
    assert_says(&string(&shown["text"]), &["-user\n+before\n"]);
    assert_eq!(undo(&stale, json!({})).await, "changed");
    assert_eq!(undo(&preview["version"], json!({"kept": "keep"})).await, "needs_confirmation");
    assert_eq!(undo(&preview["version"], json!({"blocked": "restore"})).await, "bad_request");
    let command = ["chat", "undo", &chat.id, "--turn", "1", "--yes", "--keep", "blocked"];
    rig.fails(&command, &["Nothing was changed", "\"kept\", \"restored\""]);
    rig.fails(
        &[&command[..], &["--keep", ".", "--expect", &string(&stale)]].concat(),
        &["have changed since"],
    );
    assert_eq!(rig.work_files(), edited);

    rig.text(&[&command[..], &["--keep", "kept", "--restore", "."]].concat());
    assert_eq!(rig.in_work("cat kept restored clean blocked/a.o"), "user\nbefore\nbefore\nbuilt\n");
    rig.text(&["chat", "undo", &chat.id, "--undo", "1", "--yes"]);
    assert_eq!(rig.work_files(), edited);
}

#[tokio::test]
async fn several_turns_are_undone_together_even_after_one_of_them_alone() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    rig.edit_in_turn(&chat, "seq 20 >text").await;
    rig.edit_in_turn(&chat, "echo 2 >>text; echo 2 >second; chmod 640 text").await;
    rig.in_work("(echo user; cat text) >../text; cat ../text >text");
    rig.edit_in_turn(&chat, "echo 3 >>text; echo 3 >>second").await;
    rig.edit_in_turn(&chat, "echo 4 >fourth").await;
    rig.text(&["chat", "undo", &chat.id, "--turn", "4", "--yes"]);
    assert_says(&rig.text(&["chat", "undo", &chat.id, "--turn", "4", "--yes"]), &["nothing to undo"]);
    assert!(!rig.text(&["chat", "diff", &chat.id]).contains("fourth"));

    assert_says(&rig.text(&["chat", "undo", &chat.id, "--from", "2", "--yes"]), &["Changed 2 files"]);
    let text = (0o644, rig.in_work("echo user; seq 20").into());
    assert_eq!(rig.work_files(), [("text".into(), text)].into());
    let undone = chat.listed_turns().await.into_iter().map(|turn| turn["changes"]["undone"].as_u64());
    assert_eq!(Vec::from_iter(undone), [None, Some(2), Some(2), Some(1)]);

    rig.text(&["chat", "undo", &chat.id, "--undo", "2", "--yes"]);
    let undone = chat.listed_turns().await.into_iter().map(|turn| turn["changes"]["undone"].as_u64());
    assert_eq!(Vec::from_iter(undone), [None, None, None, Some(1)]);
    rig.fails(&["chat", "diff", &chat.id, "--from", "5"], &["no turn 5"]);
}

#[tokio::test]
async fn undoing_later_turns_brings_no_earlier_one_back() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    let undo = |option, turn| rig.text(&["chat", "undo", &chat.id, option, turn, "--yes"]);
    rig.edit_in_turn(&chat, "echo 1 >first").await;
    rig.edit_in_turn(&chat, "echo 2 >second").await;
    undo("--turn", "1");
    undo("--from", "2");
    assert_eq!(rig.in_work("ls"), "");

    // An undo of turns 3 and 4 stays whole, although turn 4 is in the range.
    rig.edit_in_turn(&chat, "echo 3 >third").await;
    rig.edit_in_turn(&chat, "echo 4 >>third").await;
    undo("--from", "3");
    rig.edit_in_turn(&chat, "echo 5 >fifth").await;
    undo("--from", "4");
    assert_eq!(rig.in_work("ls"), "");
}

#[tokio::test]
async fn the_preview_names_an_ignored_file_whose_only_copy_it_may_delete() {
    let rig = Rig::start("");
    rig.in_work("printf '.env\\ndata/\\n*.o\\n' >.gitignore; mkdir data; touch .env data/x kept.o");
    let chat = rig.chat().await;
    rig.edit_in_turn(&chat, "mv .env env.txt; mv data moved").await;
    let preview = chat.preview_undo(&one_turn(1)).await;
    assert_eq!(pairs(&preview["left_out"], ["path", "reason"]), [".env gone", "data/ gone"]);
}
