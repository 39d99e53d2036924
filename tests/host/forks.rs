//! Forks: what they copy, how their agent gets the history, and that each is made once.

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{git::git, locations::local_and_ssh, rig::*};

local_and_ssh! {
    a_forks_worktree_has_the_files_as_they_were,
}

/// Returns the fork, and how its agent gets the history.
async fn fork(chat: &Chat, params: Value) -> (Chat, String) {
    let forked = chat.call("chat.fork", params).await.unwrap();
    (Chat { host: chat.host.clone(), id: string(&forked["id"]) }, string(&forked["context"]))
}

async fn refusal(chat: &Chat, params: Value) -> String {
    chat.call("chat.fork", params).await.unwrap_err().code()
}

/// The blocks that came with the latest prompt, after its text.
fn sent_along(rig: &Rig) -> String {
    Value::from(&list(&rig.prompts().pop().unwrap()["prompt"])[1..]).to_string()
}

async fn attach(chat: &Chat, name: &str) -> Value {
    let file = json!({"name": name, "mime": "text/plain", "data": "aGlnaCB3YXRlcg=="});
    chat.call("attachment.put", file).await.unwrap()["id"].take()
}

#[tokio::test]
async fn an_agents_own_fork_is_used_only_if_it_ends_at_the_turn() {
    let rig = Rig::start("");
    rig.write("agent/start", "forks");
    let chat = rig.chat().await;
    for prompt in ["think one\nreply Done", "think two\nreply Done", "reply Looking\nbig 5"] {
        chat.turn(prompt).await;
    }
    let (native, context) = fork(&chat, json!({"turn": 1})).await;
    assert_eq!(context, "native");
    native.turn("recall").await;
    assert_eq!(native.reply().await, r#"Earlier prompts: ["think one\nreply Done"]"#);
    assert_eq!(native.summary().await[2..4], ["agent: Done", "notice: forked"]);
    let note = sent_along(&rig);
    assert!(note.contains(rig.path("work").to_str().unwrap()) && !note.contains("recap"), "{note}");
    native.turn("say Next").await;
    assert_eq!(sent_along(&rig), "[]");
    let imported = rig.cli(&["chat", "import", "--agent", "scripted", "--workspace", "work"]);
    assert!(imported.len() == 2 && imported.iter().all(|it| it["added"] == 0), "{imported:?}");
    assert_eq!(fork(&native, json!({"turn": 1})).await.1, "native", "a copied turn can be forked again");
    assert_eq!(
        fork(&chat, json!({"turn": 3})).await.1,
        "recap",
        "a cut at the reply would lose the tool call"
    );

    rig.write("agent/start", "forks-all");
    let sessions =
        || files(&rig.path("agent")).iter().filter(|it| it.to_str().unwrap().ends_with(".session")).count();
    let before = sessions();
    let (recapped, context) = fork(&chat, json!({"turn": 1})).await;
    assert_eq!((&*context, sessions()), ("recap", before));
    recapped.turn("recall").await;
    assert_eq!(recapped.reply().await, "Earlier prompts: []");
    let recap = sent_along(&rig);
    assert!(recap.contains("User: think one") && !recap.contains("two"), "{recap}");
    assert_eq!(fork(&native, json!({"turn": 3})).await.1, "native", "the latest turn needs no cut");

    rig.write("agent/start", "forks");
    rig.write(
        "agent/answers.json",
        r#"{"session/load": {"error": {"code": -32002, "message": "Not found"}}}"#,
    );
    assert_eq!(fork(&chat, json!({"turn": 1})).await.1, "recap", "the fork cannot be opened");
}

#[tokio::test]
async fn a_fork_outlives_its_source_and_has_nothing_that_was_deleted() {
    let rig = Rig::start("");
    rig.write("agent/start", "forks");
    let chat = rig.chat().await;
    chat.turn("think hunter2\nreply Noted").await;
    let file = attach(&chat, "tides.txt").await;
    chat.call("chat.send", json!({"text": "big 700000\nmany 210", "attachments": [file]})).await.unwrap();
    chat.rest().await;
    chat.turn("reply Later").await;
    for order in [1, 2] {
        chat.call("transcript.delete", json!({"order": order})).await.unwrap();
    }
    let forked = rig.cli(&["chat", "fork", &chat.id, "--turn", "2"]).remove(0);
    assert_eq!(forked["context"], "recap", "the agent's session has the deleted records");
    let fork = Chat { host: chat.host.clone(), id: string(&forked["id"]) };
    let contents = |id: &str| {
        let content = |it: &Value| ["kind", "text", "attachments", "status"].map(|field| it[field].clone());
        rig.cli(&["chat", "show", id]).iter().map(content).collect::<Vec<_>>()
    };
    let source = contents(&chat.id);
    rig.cli(&["chat", "delete", &chat.id]);
    let copied = contents(&fork.id);
    assert!(copied.len() > 210 && copied[..copied.len() - 1] == source[..source.len() - 2]);
    assert_eq!(rig.cli(&["chat", "turns", &fork.id]).len(), 2);
    assert_eq!(pluck(&rig.cli(&["chat", "search", "700000"]), "conversation"), [&*fork.id]);
    let get = async || fork.call("attachment.get", json!({"attachment": file})).await;
    assert_eq!(get().await.unwrap()["data"], "aGlnaCB3YXRlcg==");
    fork.turn("say On").await;
    let recap = sent_along(&rig);
    assert!(
        recap.contains("Record 210") && !recap.contains("hunter2") && !recap.contains("Later"),
        "{recap}"
    );

    assert_eq!(fork.rest().await["title"], "big 700000 many 210 (2)");
    fork.call("transcript.delete", json!({"order": 4})).await.unwrap();
    assert_eq!(
        (get().await.unwrap_err().code(), fork.rest().await["title"].take()),
        ("not_found".into(), json!("say On"))
    );
    let events = rig.text(&["--json", "replay", &format!("conversation/{}", fork.id)]);
    assert!(
        events.contains("ForkBegan")
            && ["hunter2", "big 700000", "tides.txt"].iter().all(|it| !events.contains(it))
    );
    rig.cli(&["log", "verify"]);
}

#[tokio::test]
async fn a_fork_is_made_once_through_a_crash_and_retries() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("reply One").await;
    let id = Uuid::new_v4();
    let params = chat.with(json!({"turn": 1, "text": "say Two"}));
    rig.write("agent/start", "hang");
    tokio::select! {
        ended = chat.host.change::<Value>(id, "chat.fork", &params) => panic!("{ended:?}"),
        () = eventually("the agent is asked to fork", || rig.starts().len() == 2) => {}
    }
    assert_eq!(rig.cli(&["chat", "list"]).len(), 1, "an unfinished fork is not listed");
    rig.stop(Signal::KILL);
    rig.write("agent/start", "forks");
    rig.serve();

    let fork = Chat { host: rig.controller().await, id: id.to_string() };
    let retry = || fork.host.change::<Value>(id, "chat.fork", &params);
    let (first, second) = tokio::join!(retry(), retry());
    let first = first.unwrap();
    assert_eq!((&first, &first["id"]), (&second.unwrap(), &json!(id)));
    fork.rest().await;
    rig.cli(&["chat", "delete", &chat.id]);
    rig.stop(Signal::TERM);
    rig.serve();

    let fork = fork.on(rig.controller().await);
    assert_eq!(fork.host.change::<Value>(id, "chat.fork", &params).await.unwrap(), first);
    assert_eq!(
        fork.summary().await,
        ["user: reply One", "agent: One", "notice: forked", "user: say Two", "agent: Two"]
    );
    let other = fork.host.change::<Value>(id, "chat.fork", &chat.with(json!({"turn": 1}))).await;
    assert_eq!((other.unwrap_err().code(), rig.cli(&["chat", "list"]).len()), ("conflict".into(), 1));
}

#[tokio::test]
async fn a_prompt_is_resent_edited_and_another_agent_takes_over_at_a_limit() {
    let mut rig = Rig::prepare("");
    let config = rig.read("config.toml");
    let second =
        config[config.find("[agents.scripted]").unwrap()..].replace("agents.scripted", "agents.other");
    rig.write("config.toml", &format!("{config}{second}"));
    rig.serve();
    let chat = rig.chat().await;
    let file = attach(&chat, "tides.txt").await;
    chat.call("chat.send", json!({"text": "say One", "attachments": [file]})).await.unwrap();
    chat.rest().await;
    chat.send("wait go").await;
    chat.until_record("text", "wait go").await;

    let (edited, context) =
        fork(&chat, json!({"turn": 1, "before": true, "text": "say Uno", "attachments": [file]})).await;
    assert_eq!((&*context, edited.rest().await["title"].take()), ("empty", json!("say Uno")));
    assert_eq!(edited.summary().await, ["user: say Uno", "agent: Uno"]);
    let has_file =
        |prompt: &Value| prompt["text"] == "say Uno" && prompt["prompt"].to_string().contains("high water");
    assert!(rig.prompts().iter().any(has_file));

    let device = async |scope| {
        chat.on(Controller::pair(&rig.field(&["pair", "--scope", scope], "url"), "Phone").await.unwrap())
    };
    let unsent = attach(&chat, "unsent.txt").await;
    for (from, params, code) in [
        (&chat, json!({"turn": 2}), "busy"),
        (&chat, json!({"turn": 3}), "not_found"),
        (&chat, json!({"turn": 1, "agent": "absent"}), "agent_unavailable"),
        (&chat, json!({"turn": 1, "text": " "}), "bad_request"),
        (&chat, json!({"turn": 1, "text": "say Two", "attachments": [unsent]}), "bad_request"),
        (&chat, json!({"turn": 1, "worktree": "no-repository"}), "git_failed"),
        (&device("read,write").await, json!({"turn": 1}), "forbidden"),
        (&device("read,agent").await, json!({"turn": 1, "worktree": "again"}), "forbidden"),
    ] {
        assert_eq!(refusal(from, params.clone()).await, code, "{params}");
    }
    assert_eq!(rig.cli(&["chat", "list"]).len(), 2);

    rig.write("work/go", "");
    chat.rest().await;
    chat.call("chat.send", json!({"text": "fail usage limit reached", "attachments": [file]})).await.unwrap();
    assert_eq!(chat.rest().await["state"], "rate_limited");
    rig.cli(&["chat", "resume", &chat.id, "--at", "+1h"]);
    let id = rig.field(&["chat", "fork", &chat.id, "--agent", "other", "--send", "say Going on"], "id");
    let state = Chat { host: chat.host.clone(), id }.rest().await;
    assert_eq!(["agent", "forked_from", "state"].map(|it| string(&state[it])), ["other", &chat.id, "idle"]);
    assert_says(&sent_along(&rig), &["User: fail usage limit reached", "high water"]);
    assert_eq!(chat.rest().await["continuing"], false);
}

#[tokio::test]
async fn a_retry_keeps_work_in_the_worktree_and_steering_stays_in_its_turn() {
    let mut rig = Rig::start(
        r#"worktree_setup = ["sh", "-c", "touch began; while [ -e began ]; do sleep 0.05; done"]"#,
    );
    git(&rig, "work", "init");
    git(&rig, "work", "commit --allow-empty -m First");
    rig.write("agent/start", "steers");
    let chat = rig.chat().await;
    chat.send("tool go\nsay Done").await;
    chat.until_record("status", "running").await;
    chat.call("chat.send", json!({"text": "Use blue", "now": true})).await.unwrap();
    chat.until_record("text", "Use blue").await;
    rig.write("work/go", "");
    chat.rest().await;
    chat.turn("say Two").await;

    let id = Uuid::new_v4();
    let params = chat.with(json!({"turn": 2, "worktree": "again"}));
    // The first crash comes when git has made the branch and the folder, and the host has recorded neither.
    let hook = rig.path("work/.git/hooks/post-checkout");
    write_script(&hook, &format!("rm {hook:?}; exec sleep 600"));
    tokio::select! {
        ended = chat.host.change::<Value>(id, "chat.fork", &params) => panic!("{ended:?}"),
        () = eventually("the hook runs", || !hook.exists()) => {}
    }
    rig.stop(Signal::KILL);
    rig.serve();
    let chat = chat.on(rig.controller().await);
    assert_eq!(refusal(&chat, params.clone()).await, "git_failed", "another change leaves the branch alone");

    let began = rig.path("work.worktrees/again/began");
    tokio::select! {
        ended = chat.host.change::<Value>(id, "chat.fork", &params) => panic!("{ended:?}"),
        () = eventually("the set-up runs", || began.exists()) => {}
    }
    rig.stop(Signal::KILL);
    std::fs::remove_file(began).unwrap();
    rig.write("work.worktrees/again/go", "Mine");
    rig.serve();
    let forked = rig.controller().await.change::<Value>(id, "chat.fork", &params).await.unwrap();
    assert_says(&string(&forked["warnings"][0]), &["may not have finished"]);
    assert_eq!(rig.read("work.worktrees/again/go"), "Mine");
    assert_eq!(
        pluck(&rig.cli(&["chat", "turns", &id.to_string()]), "prompt"),
        ["tool go say Done", "say Two"]
    );
}

#[tokio::test]
async fn a_retry_uses_the_worktree_that_was_registered_before_the_fork_began() {
    let mut rig = Rig::start("");
    git(&rig, "work", "init");
    git(&rig, "work", "commit --allow-empty -m First");
    let chat = rig.chat().await;
    chat.turn("touch one").await;
    // A worktree that is created under the fork's id is what a crash at that step leaves.
    let work = rig.workspace().await;
    let attempts = ["clean", "used"].map(|branch| (Uuid::new_v4(), branch));
    for (id, branch) in attempts {
        work.host.change::<Value>(id, "worktree.create", work.with(json!({"branch": branch}))).await.unwrap();
    }
    rig.stop(Signal::KILL);
    rig.write("work.worktrees/used/mine", "Mine");
    rig.serve();

    let host = rig.controller().await;
    let mut warnings = Vec::new();
    for (id, branch) in attempts {
        let params = chat.with(json!({"turn": 1, "worktree": branch}));
        warnings.push(host.change::<Value>(id, "chat.fork", params).await.unwrap()["warnings"].take());
    }
    assert!(warnings[0] == json!([]) && rig.path("work.worktrees/clean/one").exists(), "{warnings:?}");
    assert_says(&string(&warnings[1][0]), &["may not have all"]);
    assert_eq!(rig.read("work.worktrees/used/mine"), "Mine");
}

async fn a_forks_worktree_has_the_files_as_they_were(location: Location) {
    let rig =
        Rig::start_at(location, r#"worktree_setup = ["sh", "-c", "ls > listed; echo no network; exit 1"]"#);
    git(&rig, "work", "init");
    git(&rig, "work", "commit --allow-empty -m First");
    let chat = rig.chat().await;
    chat.turn("touch one").await;
    rig.write("work/mine", "");
    chat.turn("touch two").await;
    git(&rig, "work", "add .");
    git(&rig, "work", "commit -m Later");

    let forked = rig.cli(&["chat", "fork", &chat.id, "--turn", "1", "--worktree", "after"]).remove(0);
    assert_eq!(rig.read("work.worktrees/after/listed"), "listed\none\n");
    assert_says(&string(&forked["warnings"][0]), &["no network"]);
    let (edited, _) =
        fork(&chat, json!({"turn": 2, "before": true, "worktree": "before", "text": "touch dos"})).await;
    edited.rest().await;
    assert_eq!(rig.read("work.worktrees/before/listed"), "listed\nmine\none\n");
    assert!(rig.path("work.worktrees/before/dos").exists());
    assert_eq!(git(&rig, "work", "status --short"), "");

    assert_eq!(refusal(&chat, json!({"turn": 1, "worktree": "after"})).await, "git_failed");
    assert_eq!(refusal(&edited, json!({"turn": 1, "worktree": "copied"})).await, "not_found");
    let unsent =
        json!({"turn": 1, "worktree": "failed", "text": "say No", "attachments": [attach(&chat, "a").await]});
    assert_eq!(refusal(&chat, unsent).await, "bad_request");
    assert_eq!(git(&rig, "work", "branch --format=%(refname:short)"), "after\nbefore\nmain\n");

    chat.send("touch three\nsay Going\nwait never").await;
    chat.until_record("text", "Going").await;
    fork(&chat, json!({"turn": 3, "before": true, "worktree": "instead"})).await;
    assert_eq!(rig.read("work.worktrees/instead/listed"), "listed\nmine\none\ntwo\n");
}
