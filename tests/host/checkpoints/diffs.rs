//! What a snapshot has and leaves out, and the figures and diffs that come from it.

use base64::{Engine, prelude::BASE64_STANDARD};
use daymark::Controller;

use super::*;
use crate::locations::local_and_ssh;

local_and_ssh!(a_turns_patch_has_its_exact_changes_and_the_repository_is_untouched);

async fn a_turns_patch_has_its_exact_changes_and_the_repository_is_untouched(location: Location) {
    let rig = Rig::start_at(location, "");
    rig.write(
        "home/.gitconfig",
        "[core]\nautocrlf = true\n[diff]\nnoprefix = true\n[filter \"loud\"]\nclean = tr a-z A-Z\n",
    );
    rig.in_work(
        r"git init -q; seq 20 >moved; printf 'one\r\ntwo\r\n' >lines; echo gone >gone; echo tracked >tracked.log
        printf '*.log\n' >.gitignore; echo private >>.git/info/exclude; echo '* text=auto filter=loud' >.gitattributes
        git add -A; git add -f tracked.log; git commit -qm First; cp -a . ../copy; rm -rf ../copy/.git ../copy/.gitattributes",
    );
    let repository = read_files(&rig.path("work/.git"));
    let chat = rig.chat().await;
    rig.edit_in_turn(
        &chat,
        r"mv moved renamed; printf 'one\r\ncaf\351\r\n' >lines; rm gone; printf '\0\1' >binary; chmod +x binary
        ln -s lines link; echo more >>tracked.log; echo x >ignored.log; echo x >private",
    )
    .await;
    assert!(repository.len() > 5 && read_files(&rig.path("work/.git")) == repository);

    let changes = json!({"files": 6, "added": 3, "removed": 2, "shared": false, "late": false, "missing": null, "undone": null});
    let prompt = chat.records().await.remove(0);
    assert_eq!([&prompt["number"], &prompt["changes"]], [&json!(1), &changes]);
    assert_eq!(
        pairs(&chat.files_of_turn(1).await["files"], ["path", "change"]),
        [
            "binary added",
            "gone deleted",
            "lines modified",
            "link added",
            "renamed renamed",
            "tracked.log modified"
        ]
    );
    let renamed = json!({"turns": {"first": 1, "last": 1}, "path": "renamed", "from": "moved"});
    assert_says(&string(&chat.call("turn.diff", renamed).await.unwrap()["text"]), &["rename from moved"]);

    fs::write(rig.path("patch"), rig.run(&["chat", "diff", &chat.id, "--turn", "1"], b"").stdout).unwrap();
    rig.in_work("rm .gitattributes ignored.log private ../home/.gitconfig; cd ../copy; git apply ../patch");
    assert_eq!(read_files(&rig.path("copy")), rig.work_files());
    assert_says(&rig.text(&["chat", "turns", &chat.id]), &["6 files, +3 −2"]);
}

#[tokio::test]
async fn a_range_has_only_what_its_turns_changed() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    rig.edit_in_turn(&chat, "echo 1 >first; echo 1 >brief").await;
    rig.in_work("echo mine >mine");
    chat.turn("say nothing changes").await;
    rig.edit_in_turn(&chat, "echo 2 >>first; rm brief; echo 3 >third").await;

    let changed = async |turns: Value| {
        let listed = chat.call("turn.files", json!({"turns": turns})).await.unwrap();
        (pairs(&listed["files"], ["path", "added"]), listed["through"].as_u64().unwrap())
    };
    assert_eq!(changed(json!({})).await, (vec!["first 2".into(), "third 1".into()], 3));
    assert_eq!(changed(json!({"first": 2})).await.0, ["brief 0", "first 1", "third 1"]);
    assert_eq!(changed(json!({"first": 4})).await, (vec![], 3));
    let prompts = Vec::from_iter(chat.records().await.into_iter().filter(|record| record["kind"] == "user"));
    assert_eq!(pairs(&json!(prompts), ["number", "changes"])[1], "2 null");
    let turns = rig.cli(&["chat", "turns", &chat.id]);
    assert_eq!(pairs(&json!(turns), ["number", "outcome"]), ["1 completed", "2 completed", "3 completed"]);
    assert_eq!(rig.text(&["chat", "diff", &chat.id, "--turn", "2"]), "");
    rig.fails(&["chat", "diff", &chat.id, "--turn", "4"], &["no turn 4", "1 to 3"]);
    rig.fails(&["chat", "diff", &chat.id, "--from", "3", "--to", "1"], &["cannot come after"]);

    let pair = async |scope| {
        chat.on(Controller::pair(&rig.field(&["pair", "--scope", scope], "url"), scope).await.unwrap())
    };
    let refused = pair("terminal").await.call("turn.files", json!({"turns": {}})).await.unwrap_err();
    assert_says(&refused.to_string(), &["lacks the `read` scope"]);
    let reader = pair("read").await;
    let version = reader.preview_undo(&one_turn(3)).await["version"].take();
    let refused =
        reader.call("turn.undo", json!({"target": one_turn(3), "version": version})).await.unwrap_err();
    assert_says(&refused.to_string(), &["lacks the `write` scope"]);

    rig.edit_in_turn(&chat, r"printf 'caf\351\n' >latin").await;
    let command = ["chat", "diff", &chat.id, "--turn", "4"];
    let exact = BASE64_STANDARD.decode(rig.field(&command, "patch_base64")).unwrap();
    assert!(exact.ends_with(b"+caf\xe9\n") && exact == rig.run(&command, b"").stdout);
}

#[tokio::test]
async fn what_a_snapshot_leaves_out_is_named_and_never_seems_added_or_deleted() {
    let rig = Rig::start("");
    let resize = |name: &str, size| {
        let file = fs::File::options().create(true).append(true).open(rig.path(&format!("work/{name}")));
        file.unwrap().set_len(size).unwrap();
    };
    rig.in_work("echo .env >.gitignore; echo secret >.env; echo small >grows; git init -q nested; echo 1 >nested/file");
    resize("shrinks", (16 << 20) + 1);
    let chat = rig.chat().await;
    let turn = rig.open_turn(&chat, "").await;
    rig.in_work("echo other >.gitignore; echo 2 >nested/file");
    [("grows", (16 << 20) + 1), ("shrinks", 1), ("fits", 16 << 20)]
        .into_iter()
        .for_each(|(name, size)| resize(name, size));
    turn.end().await;

    let listed = chat.files_of_turn(1).await;
    assert_eq!(pairs(&listed["files"], ["path", "change"]), [".gitignore modified", "fits added"]);
    let left_out = [".env ignored", "grows too_large", "nested/ repository", "shrinks too_large"];
    assert_eq!(pairs(&listed["left_out"], ["path", "reason"]), left_out);
    assert_says(&rig.text(&["chat", "undo", &chat.id, "--turn", "1", "--yes"]), &["\"grows\" is left out"]);
    assert_eq!(rig.in_work("ls -A"), ".env\n.gitignore\ngrows\nnested\nshrinks\n");
}

#[tokio::test]
async fn a_folder_inside_a_repository_follows_the_rules_above_it_and_the_data_folder_is_never_stored() {
    // A workspace that contains the home folder gets only a second for its first snapshot.
    let home = tempfile::TempDir::new().unwrap();
    let mut rig = Rig::prepare("");
    rig.env.push(("HOME", home.path().display().to_string()));
    rig.serve();
    rig.in_work("cd ..; git init -q; printf '/work/out\\n*.log\\n/agent\\n' >.gitignore; mkdir work/logs; touch work/logs/old.log");
    let chat = rig.chat().await;
    rig.edit_in_turn(&chat, "mkdir out; echo x >out/built; echo x >new.log; echo x >logs/README").await;
    assert_eq!(pluck(&list(&chat.files_of_turn(1).await["files"]), "path"), ["logs/README"]);

    let everything = rig.path("").display().to_string();
    rig.cli(&["workspace", "add", &everything]);
    let id = rig.field(&["chat", "new", "--agent", "scripted", "--workspace", &everything], "id");
    let outer = Chat { host: chat.host.clone(), id };
    rig.edit_in_turn(&outer, "echo x >seen; echo x >../data/unseen; echo '# unseen' >>../config.toml").await;
    assert_eq!(pluck(&list(&outer.files_of_turn(1).await["files"]), "path"), ["work/seen"]);
}

#[tokio::test]
async fn turns_that_overlap_say_so_and_mark_the_files_that_their_own_tools_named() {
    let rig = Rig::start("");
    let ours = rig.chat().await;
    let theirs = rig.chat().await;
    let diff = json!({"type": "diff", "path": rig.path("work/ours"), "newText": "theirs\n"});
    let edit = json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "Write", "kind": "edit", "content": [diff]});
    let turn = rig.open_turn(&ours, &format!("notify {edit}\ntouch ours\n")).await;
    theirs.turn("touch theirs").await;
    rig.fails(&["chat", "undo", &theirs.id, "--turn", "1", "--yes"], &["A turn is running in this folder"]);
    rig.fails(&["chat", "diff", &ours.id, "--turn", "1"], &["still running"]);
    turn.end().await;

    let listed = ours.files_of_turn(1).await;
    assert_eq!(pairs(&listed["files"], ["path", "named"]), ["ours true", "theirs false"]);
    assert_eq!(theirs.files_of_turn(1).await["shared"], true);
    let said = rig.run(&["chat", "diff", &ours.id, "--turn", "1"], b"").stderr;
    assert_says(&String::from_utf8_lossy(&said), &["Another conversation", "tools named \"ours\"."]);
    ours.turn("touch alone").await;
    assert_eq!(ours.files_of_turn(2).await["shared"], false);

    // The other turn's first snapshot takes the newly ignored file out of the index that both use.
    let turn = rig.open_turn(&ours, "").await;
    rig.in_work("echo alone >.gitignore");
    theirs.turn("say nothing changes").await;
    turn.end().await;
    assert_eq!(pairs(&ours.files_of_turn(3).await["files"], ["path", "change"]), [".gitignore added"]);
}
