//! Staging, unstaging and reverting one hunk changes that hunk and no other byte.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
};

use daymark::Controller;
use serde_json::{Value, json};

use super::{diff, git, repository};
use crate::{locations::local_and_ssh, rig::*};

local_and_ssh! {
    one_hunk_is_staged_unstaged_and_reverted,
    reverting_keeps_line_endings_odd_bytes_and_odd_names,
    a_line_leads_to_its_turn_and_a_turns_hunk_is_reverted,
}

/// The request for the hunk at `index` in the diff that `action` works on.
async fn request(work: &Workspace, action: &str, path: &str, index: usize) -> Value {
    let compare = json!({"type": if action == "unstage" { "staged" } else { "unstaged" }});
    let text = diff(work, compare, path).await;
    let starts: Vec<_> = text.match_indices("\n@@ ").map(|(at, _)| at + 1).chain([text.len()]).collect();
    json!({"path": path, "action": action, "hunk": text[starts[index]..starts[index + 1]]})
}

async fn act(work: &Workspace, action: &str, path: &str, index: usize) {
    work.call("git.hunk", request(work, action, path, index).await).await;
}

async fn one_hunk_is_staged_unstaged_and_reverted(location: Location) {
    let (rig, outer) = repository(location, "").await;
    // The same lines repeat, so a hunk would also fit in the wrong place.
    let block = |middle: &str| format!("a\nb\nc\nd\n{middle}\nd\nc\nb\n");
    let old = block("old").repeat(4);
    let second_changed = [block("old"), block("new  "), block("old"), block("old")].concat();
    fs::create_dir(rig.path("work/inner")).unwrap();
    rig.write("work/inner/own", &old);
    for line in ["add .", "commit -m Blocks", "config apply.whitespace fix"] {
        git(&rig, "work", line);
    }
    let id = rig.field(&["workspace", "add", &rig.place("work/inner")], "id").into();
    let work = Workspace { id, ..outer };
    let edited = format!("{}{second_changed}", "top\n".repeat(8));
    rig.write("work/inner/own", &edited);

    let stage = request(&work, "stage", "own", 1).await;
    let reader = Controller::pair(&rig.field(&["pair", "--scope", "read"], "url"), "Reader").await.unwrap();
    Workspace { host: reader, ..work.clone() }.refuses("git.hunk", stage.clone(), "forbidden").await;
    work.call("git.hunk", stage.clone()).await;
    assert_eq!(git(&rig, "work", "show :inner/own"), second_changed);
    work.refuses("git.hunk", stage, "changed").await;
    act(&work, "stage", "own", 0).await;
    act(&work, "unstage", "own", 0).await;
    assert_eq!(git(&rig, "work", "show :inner/own"), second_changed);
    act(&work, "unstage", "own", 0).await;
    assert_eq!(
        [git(&rig, "work", "show :inner/own"), rig.read("work/inner/own")],
        [old.clone(), edited.clone()]
    );

    // An edit inside the hunk is never lost unseen. One elsewhere in the file is kept.
    let revert = request(&work, "revert", "own", 1).await;
    rig.write("work/inner/own", &edited.replace("new", "newer"));
    assert_says(&work.refuses("git.hunk", revert.clone(), "changed").await, &["no longer has that hunk"]);
    rig.write("work/inner/own", &format!("{edited}later\n"));
    work.call("git.hunk", revert).await;
    assert_eq!(rig.read("work/inner/own"), format!("{}{old}later\n", "top\n".repeat(8)));

    git(&rig, "work", "config diff.context 0");
    act(&work, "stage", "own", 1).await;
    act(&work, "revert", "own", 0).await;
    assert_eq!(git(&rig, "work", "status --short"), "M  inner/own\n");

    rig.write("work/inner/new", "text\n");
    let whole = request(&work, "revert", "new", 0).await;
    assert_says(&work.refuses("git.hunk", whole, "git_failed").await, &["as a whole"]);
}

async fn reverting_keeps_line_endings_odd_bytes_and_odd_names(location: Location) {
    let (rig, work) = repository(location, "").await;
    rig.write("work/.gitattributes", "converted text=auto\n");
    let text = |first: &[u8], last: &[u8]| [first, "\r\nsame".repeat(9).as_bytes(), b"\r\n", last].concat();
    let mut files: Vec<(&[u8], &str)> =
        vec![(b"converted", "converted"), ("-n \"é\"\t*\n\\".as_bytes(), "-n \"é\"\t*\n\\")];
    // A Mac's disk takes only names that are UTF-8.
    if cfg!(target_os = "linux") {
        files.push((b"caf\xe9", "caf\u{fffd}E9"));
    }
    for (name, path) in files {
        let place = rig.path("work").join(OsStr::from_bytes(name));
        fs::write(&place, text(b"caf\xe9", b"end")).unwrap();
        git(&rig, "work", "add .");
        fs::write(&place, text(b"first", b"last")).unwrap();
        fs::set_permissions(&place, PermissionsExt::from_mode(0o600)).unwrap();

        act(&work, "revert", path, 0).await;
        assert_eq!(fs::read(&place).unwrap(), text(b"caf\xe9", b"last"), "{path}");
        if str::from_utf8(name).is_ok() {
            assert_eq!(fs::metadata(&place).unwrap().permissions().mode() & 0o777, 0o600);
        }
        act(&work, "stage", path, 0).await;
        assert_eq!(git(&rig, "work", "diff --name-only"), "", "{path}");
        fs::write(&place, text(b"caf\xe9", b"last\r\nmore\r\n")).unwrap();
        act(&work, "revert", path, 0).await;
        assert_eq!(fs::read(&place).unwrap(), text(b"caf\xe9", b"last"), "{path}");
    }
}

#[tokio::test]
async fn a_hunk_is_reverted_in_a_file_of_16_mib_and_no_larger() {
    let (rig, work) = repository(Location::Local, "").await;
    let text = |first: &str| format!("{first}\n\n\n\n\n{}", "x".repeat((16 << 20) - 8));
    rig.write("work/file", &text("old"));
    git(&rig, "work", "add file");
    rig.write("work/file", &text("over"));
    let over = request(&work, "revert", "file", 0).await;
    assert_says(&work.refuses("git.hunk", over, "too_large").await, &["16 MiB"]);
    rig.write("work/file", &text("new"));
    act(&work, "revert", "file", 0).await;
    assert!(rig.read("work/file") == text("old"));
}

async fn a_line_leads_to_its_turn_and_a_turns_hunk_is_reverted(location: Location) {
    let (rig, work) = repository(location, "").await;
    let chat = Chat::new(work.host.clone(), "scripted").await;
    let middle = "a\nb\nc\nd\ne\nf\ng\nh\n";
    rig.write("work/file", &format!("gone\n{middle}"));
    let run = async |command: &str| {
        chat.send(&format!("run {command}")).await;
        chat.answer(json!({"option": "yes"})).await;
        chat.until(|chat| chat["state"] == "idle").await;
    };
    run(r"printf 'one\n}\n' >> file").await;
    run(r"sed 1d file > moved; rm file; printf 'two\n}\n' >> moved").await;
    rig.write("work/moved", &format!("mine\n{}", rig.read("work/moved")));
    run(r"printf 'caf\351\n' >> moved").await;

    let origin = async |path: &str, file: &str, number: usize| {
        let rows: Vec<_> = file.lines().collect();
        let (before, rest) = rows.split_at(number - 1);
        let line = json!({"removed": path == "file", "number": number, "text": rest[0], "before": before, "after": rest[1..]});
        chat.call("turn.origin", json!({"turns": {}, "path": path, "line": line})).await.unwrap()["number"]
            .take()
    };
    let now = format!("mine\n{middle}one\n}}\ntwo\n}}\ncaf\u{fffd}\n");
    for (number, turn) in [(1, Value::Null), (11, json!(1)), (12, json!(2)), (14, json!(3))] {
        assert_eq!(origin("moved", &now, number).await, turn, "line {number}");
    }
    assert_eq!(origin("file", &format!("gone\n{middle}"), 1).await, 2);

    let mut revert = json!({"turns": {"first": 3, "last": 3}, "path": "moved"});
    let patch = string(&chat.call("turn.diff", revert.clone()).await.unwrap()["text"]);
    revert["hunk"] = patch[patch.find("@@ ").unwrap()..].into();
    let place = rig.path("work/moved");
    fs::write(&place, [b"later\n", &fs::read(&place).unwrap()[..]].concat()).unwrap();
    let refusal = async |chat: &Chat| chat.call("turn.revert_hunk", revert.clone()).await.unwrap_err().code();
    let reader = Controller::pair(&rig.field(&["pair", "--scope", "read"], "url"), "Reader").await.unwrap();
    assert_eq!(refusal(&chat.on(reader)).await, "forbidden");
    chat.call("turn.revert_hunk", revert.clone()).await.unwrap();
    assert_eq!(refusal(&chat).await, "changed");
    assert_eq!(rig.read("work/moved"), format!("later\nmine\n{middle}one\n}}\ntwo\n}}\n"));
}
