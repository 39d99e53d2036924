//! The system's git, with a bare repository for a remote.

mod background;
mod changes;
mod hunks;
mod merging;
mod pull_requests;
mod worktrees;

use daymark::Controller;
use serde_json::{Value, json};

use crate::{locations::local_and_ssh, rig::*};

local_and_ssh! {
    from_no_repository_to_a_first_commit,
    discarding_keeps_what_is_staged_and_what_was_not_named,
    a_workspace_within_a_repository_sees_only_its_own_files,
    branches_push_pull_and_a_conflict,
    a_worktree_from_start_to_finish,
    a_worktrees_branch_is_only_text,
    a_failed_set_up_is_reported_and_an_unmerged_branch_stays,
    bringing_a_file_back_destroys_nothing_in_its_place,
    removing_a_worktree_asks_about_detached_commits_and_terminals_and_copes_with_one_that_is_gone,
}

/// Runs git outside Daymark. It may fail, as a merge with a conflict does.
pub fn git(rig: &Rig, folder: &str, line: &str) -> String {
    rig.write(
        "home/.gitconfig",
        "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n",
    );
    let mut command = std::process::Command::new("git");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", rig.path("home"));
    // Otherwise each commit starts a process that goes on working in the repository after git has exited.
    command.args(["-c", "maintenance.auto=false"]);
    String::from_utf8(command.args(line.split(' ')).current_dir(rig.path(folder)).output().unwrap().stdout)
        .unwrap()
}

fn commit(rig: &Rig, folder: &str, text: &str) {
    rig.write(&format!("{folder}/file"), text);
    git(rig, folder, "add file");
    git(rig, folder, &format!("commit -m {}", text.trim()));
}

/// In `config`, WORK stands for the workspace.
async fn repository(location: Location, config: &str) -> (Rig, Workspace) {
    let mut rig = Rig::prepare_at(location, "");
    rig.configure(&config.replace("WORK", &format!("{:?}", rig.place("work"))));
    rig.serve();
    git(&rig, "work", "init");
    commit(&rig, "work", "first\n");
    let work = rig.workspace().await;
    (rig, work)
}

fn hook(rig: &Rig, name: &str, script: &str) {
    write_script(&rig.path("work/.git/hooks").join(name), script);
}

/// Makes the repository `name`, and commits it as a submodule of the one in `folder`.
fn add_submodule(rig: &Rig, folder: &str, name: &str) {
    if !rig.path(name).exists() {
        git(rig, ".", &format!("init {name}"));
        commit(rig, name, "library\n");
    }
    git(rig, folder, &format!("-c protocol.file.allow=always submodule add ../{name} {name}"));
    git(rig, folder, "commit -m Submodule");
}

fn gist(files: &Value) -> Vec<String> {
    list(files).iter().map(|file| format!("{} {}", string(&file["change"]), string(&file["path"]))).collect()
}

async fn diff(work: &Workspace, compare: Value, path: &str) -> String {
    string(&work.call("git.diff", json!({"compare": compare, "path": path})).await["text"])
}

async fn from_no_repository_to_a_first_commit(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    assert_eq!(work.call("git.status", json!({})).await, Value::Null);
    git(&rig, "work", "init");
    let empty = work.call("git.status", json!({})).await;
    assert_eq!(
        (&empty["branch"], &empty["head"], work.call("git.log", json!({})).await),
        (&json!("main"), &Value::Null, json!([]))
    );

    let names = ["$(touch x)", "*", "--all", "café\nau lait"];
    names.iter().for_each(|name| rig.write(&format!("work/{name}"), "text\n"));
    for name in names {
        assert!(diff(&work, json!({"type": "unstaged"}), name).await.ends_with("+text\n"));
        work.call("git.stage", json!({"paths": [name]})).await;
        assert_eq!(gist(&work.call("git.status", json!({})).await["staged"]), [format!("added {name}")]);
        work.call("git.unstage", json!({"paths": [name]})).await;
    }
    assert_says(
        &work.refuses("git.commit", json!({"message": "Nothing"}), "git_failed").await,
        &["nothing added"],
    );
    work.call("git.stage", json!({"paths": [""]})).await;

    let id = uuid::Uuid::new_v4();
    let commit = work.with(json!({"message": "--amend $(touch x)\n\n# Body"}));
    let commit = async || work.host.change::<Value>(id, "git.commit", &commit).await.unwrap();
    assert_eq!(commit().await, commit().await);
    let log = list(&work.call("git.log", json!({})).await);
    assert_eq!(pluck(&log, "subject"), ["--amend $(touch x)"]);
    let compare = json!({"type": "commit", "commit": log[0]["id"]});
    assert_eq!(
        pluck(&list(&work.call("git.files", json!({"compare": compare})).await["files"]), "path"),
        names
    );
    assert!(diff(&work, compare, "*").await.starts_with("diff --git a/* b/*\n"));
    work.refuses("git.files", json!({"compare": {"type": "commit", "commit": "--output=x"}}), "bad_request")
        .await;
    assert!(!rig.path("work/x").exists());
}

async fn discarding_keeps_what_is_staged_and_what_was_not_named(location: Location) {
    let (rig, work) = repository(location, "").await;
    git(&rig, "work", "mv file moved");
    ["moved", "new", "other"].iter().for_each(|name| rig.write(&format!("work/{name}"), "changed\n"));
    let status = work.call("git.status", json!({})).await;
    assert_eq!(status["staged"], json!([{"path": "moved", "change": "renamed", "from": "file"}]));
    assert_eq!(gist(&status["unstaged"]), ["modified moved", "untracked new", "untracked other"]);
    work.call("git.discard", json!({"paths": ["moved", "new"]})).await;
    assert_eq!(git(&rig, "work", "status --short"), "R  file -> moved\n?? other\n");
    work.refuses("git.discard", json!({"paths": ["../home"]}), "forbidden").await;
}

async fn a_workspace_within_a_repository_sees_only_its_own_files(location: Location) {
    let (rig, work) = repository(location, "").await;
    std::fs::create_dir(rig.path("work/inner")).unwrap();
    ["file", "inner/own"].iter().for_each(|name| rig.write(&format!("work/{name}"), "changed\n"));
    let inner =
        Workspace { id: rig.field(&["workspace", "add", &rig.place("work/inner")], "id").into(), ..work };
    assert_eq!(gist(&inner.call("git.status", json!({})).await["unstaged"]), ["untracked own"]);
    inner.call("git.stage", json!({"paths": [""]})).await;
    assert!(diff(&inner, json!({"type": "staged"}), "own").await.ends_with("+changed\n"));
    assert_eq!(git(&rig, "work", "status --short"), " M file\nA  inner/own\n");
    git(&rig, "work", "add file");
    assert_says(
        &inner.refuses("git.commit", json!({"message": "Both"}), "git_failed").await,
        &["outside this workspace"],
    );
}

async fn branches_push_pull_and_a_conflict(location: Location) {
    let (rig, work) = repository(location, "").await;
    assert_says(&work.refuses("git.push", json!({}), "git_failed").await, &["no remote"]);
    git(&rig, ".", "init --bare remote");
    git(&rig, "work", "remote add origin ../remote");
    work.call("git.push", json!({})).await;
    git(&rig, ".", "clone remote other");
    commit(&rig, "other", "theirs\n");
    git(&rig, "other", "push origin main main:topic");
    commit(&rig, "work", "ours\n");

    assert_says(&work.refuses("git.pull", json!({}), "git_failed").await, &["CONFLICT"]);
    let status = work.call("git.status", json!({})).await;
    assert_eq!(
        (gist(&status["unstaged"]), &status["operation"], &status["behind"]),
        (vec!["conflicted file".into()], &json!("merge"), &json!(1))
    );
    assert_says(&diff(&work, json!({"type": "unstaged"}), "file").await, &["+<<<<<<<", "+theirs"]);
    work.call("git.abort", json!({})).await;
    git(&rig, "work", "rebase origin/main");
    assert_eq!(work.call("git.status", json!({})).await["operation"], "rebase");
    work.call("git.abort", json!({})).await;
    assert_eq!(rig.read("work/file"), "ours\n");

    git(&rig, "work", "update-ref refs/heads/-f HEAD");
    for (branch, create, now) in
        [("origin/topic", false, "topic"), ("$(x)", true, "$(x)"), ("-f", false, "-f")]
    {
        work.call("git.switch", json!({"branch": branch, "create": create})).await;
        let current = list(&work.call("git.branches", json!({})).await)
            .into_iter()
            .find(|branch| branch["current"] == true);
        assert_eq!(current.unwrap()["name"], now);
    }
    work.refuses("git.switch", json!({"branch": "--detach", "create": true}), "bad_request").await;
    work.refuses("git.switch", json!({"branch": "--detach"}), "not_found").await;
}

async fn a_worktree_from_start_to_finish(location: Location) {
    let (rig, work) =
        repository(location, r#"worktree_setup = ["sh", "-c", "echo $DAYMARK_ORIGIN > ready"]"#).await;
    let phone = Controller::pair(&rig.field(&["pair", "--workspace", &rig.place("work")], "url"), "Phone")
        .await
        .unwrap();
    let created = Workspace { host: phone.clone(), ..work.clone() }
        .call("worktree.create", json!({"branch": "fix/it"}))
        .await;
    let tree = Workspace { host: phone, id: created["workspace"]["id"].clone() };
    assert_eq!(
        (&created["setup_failure"], rig.read("work.worktrees/fix-it/ready").trim()),
        (&Value::Null, rig.path("work").to_str().unwrap())
    );

    let chat = Chat {
        id: string(&tree.call("chat.new", json!({"agent": "scripted"})).await["id"]),
        host: tree.host.clone(),
    };
    chat.send("run echo second > file; git commit -qam Second").await;
    chat.answer(json!({"option": "yes"})).await;
    chat.rest().await;
    let base = json!({"type": "base"});
    assert_eq!(
        gist(&tree.call("git.files", json!({"compare": base})).await["files"]),
        ["modified file", "untracked ready"]
    );
    assert!(diff(&tree, base, "file").await.ends_with("-first\n+second\n"));

    commit(&rig, "work", "rival\n");
    assert_says(
        &tree.refuses("worktree.merge", json!({}), "git_failed").await,
        &["CONFLICT", "Nothing was merged"],
    );
    assert_eq!(git(&rig, "work", "status --short"), "");
    git(&rig, "work", "reset --hard HEAD^");
    tree.call("worktree.merge", json!({})).await;
    assert_eq!(rig.read("work/file"), "second\n");

    tree.refuses("worktree.remove", json!({}), "needs_confirmation").await;
    tree.call("worktree.remove", json!({"force": true})).await;
    assert!(!rig.path("work.worktrees/fix-it").exists() && git(&rig, "work", "branch") == "* main\n");
    assert_eq!((chat.rest().await["process"].take(), chat.summary().await.len()), (json!("off"), 2));
    work.refuses("worktree.remove", json!({"force": true}), "bad_request").await;
}

async fn a_worktrees_branch_is_only_text(location: Location) {
    let (rig, work) = repository(location, "").await;
    let created = work.call("worktree.create", json!({"branch": "$(touch${IFS}ran)"})).await;
    let folder = std::path::PathBuf::from(string(&created["workspace"]["path"]));
    assert_eq!(folder.parent(), Some(&*rig.path("work.worktrees")));
    assert_eq!(git(&rig, folder.to_str().unwrap(), "branch --show-current"), "$(touch${IFS}ran)\n");
    assert!(["work/ran", "home/ran", "ran"].iter().all(|path| !rig.path(path).exists()));
    for branch in ["--detach", "-b", "../out"] {
        work.refuses("worktree.create", json!({"branch": branch}), "bad_request").await;
    }
    assert_eq!(git(&rig, "work", "worktree list").lines().count(), 2);
}

async fn a_failed_set_up_is_reported_and_an_unmerged_branch_stays(location: Location) {
    let (rig, work) = repository(
        location,
        "[workspaces.WORK]\nworktree_setup = [\"sh\", \"-c\", \"echo no network >&2; exit 1\"]",
    )
    .await;
    let created = work.call("worktree.create", json!({"branch": "try"})).await;
    assert_says(&string(&created["setup_failure"]), &["no network"]);
    commit(&rig, "work.worktrees/try", "unmerged\n");
    Workspace { id: created["workspace"]["id"].clone(), ..work }.call("worktree.remove", json!({})).await;
    assert_eq!(git(&rig, "work", "show try:file"), "unmerged\n");
}

async fn bringing_a_file_back_destroys_nothing_in_its_place(location: Location) {
    let (rig, work) = repository(location, "").await;
    std::fs::remove_file(rig.path("work/file")).unwrap();
    std::fs::create_dir(rig.path("work/file")).unwrap();
    rig.write("work/file/precious", "work");
    assert_says(
        &work.refuses("git.discard", json!({"paths": ["file"]}), "git_failed").await,
        &["would destroy"],
    );
    std::fs::rename(rig.path("work/file"), rig.path("work/moved")).unwrap();
    work.call("git.discard", json!({"paths": ["file"]})).await;
    assert_eq!([rig.read("work/file"), rig.read("work/moved/precious")], ["first\n", "work"]);
}

async fn removing_a_worktree_asks_about_detached_commits_and_terminals_and_copes_with_one_that_is_gone(
    location: Location,
) {
    let (rig, work) = repository(location, "").await;
    let tree = Workspace {
        id: work.call("worktree.create", json!({"branch": "try"})).await["workspace"]["id"].take(),
        ..work
    };
    git(&rig, "work.worktrees/try", "switch --detach");
    assert_says(&tree.refuses("worktree.remove", json!({}), "needs_confirmation").await, &["no branch"]);
    git(&rig, "work.worktrees/try", "switch try");
    tree.terminal("sleep 600").await;
    assert_says(&tree.refuses("worktree.remove", json!({}), "needs_confirmation").await, &["terminal"]);
    std::fs::remove_dir_all(rig.path("work.worktrees")).unwrap();
    tree.call("worktree.remove", json!({"force": true})).await;
    assert_eq!(
        (git(&rig, "work", "worktree list").lines().count(), rig.cli(&["shell", "--list"]).len()),
        (1, 0)
    );
}
