//! Schedules: their runs, their pauses, and the grant that they act under.

use daymark::Controller;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{push::Service, rig::*, scripts::make_repository};

const EVERY_SECOND: &str = "* * * * * *";

fn add_args<'a>(cron: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    [&["schedule", "add", "--agent", "scripted", "--workspace", "work", "--cron", cron], more].concat()
}

async fn until_schedule(rig: &Rig, wanted: impl Fn(&Value) -> bool) -> Value {
    until(&rig.controller().await, "schedule.watch", json!({}), |all| wanted(&all[0])).await[0].take()
}

fn params(cron: &str) -> Value {
    json!({"agent": "scripted", "prompt": "say Tidy", "cron": cron, "zone": "UTC"})
}

#[tokio::test]
async fn a_run_is_a_conversation_with_its_settings_in_a_worktree_of_its_own() {
    let rig = Rig::start("");
    rig.fails(&add_args("@daily", &["--worktree", "Go"]), &["needs a git repository"]);
    make_repository(&rig);
    rig.fails(&add_args("0 7 * *", &["Go"]), &["not a cron expression", "5 fields"]);
    rig.fails(&add_args("@daily", &["--zone", "Mars/Base", "Go"]), &["not a time zone"]);
    rig.fails(&add_args("@daily", &["--model", "huge", "Go"]), &["no model `huge`", "small, large"]);
    let options = ["--zone", "Asia/Tokyo", "--model", "large", "--mode", "auto", "--worktree", "settings"];
    let added = rig.cli(&add_args("30 7 1 7 *", &options)).remove(0);
    assert!(
        list(&added["next"]).len() == 3 && string(&added["next"][2]).ends_with("-06-30T22:30:00Z"),
        "{added}"
    );
    assert_eq!(rig.cli(&["chat", "list"]), [] as [Value; 0]);

    let id = string(&added["id"]);
    let mut workspaces = Vec::new();
    for _ in 0..2 {
        let chat = Chat {
            host: rig.controller().await,
            id: rig.field(&["schedule", "run", &id[..8]], "conversation"),
        };
        let ran = until_schedule(&rig, |it| it["runs"][0]["outcome"] == "completed").await;
        assert!(ran["runs"][0]["conversation"] == chat.id && ran["next"] == added["next"], "{ran}");
        assert_eq!(chat.reply().await, "Using large in auto mode");
        workspaces.push(chat.rest().await["workspace"].take());
    }
    assert!(workspaces[0] != workspaces[1] && !workspaces.contains(&added["workspace"]));
    assert_says(&rig.text(&["schedule", "list"]), &["30 7 1 7 * Asia/Tokyo", "07:30:00 JST", "completed"]);

    rig.cli(&["schedule", "remove", &id]);
    rig.fails(&["schedule", "run", &id], &["No such schedule"]);
    assert_eq!(rig.cli(&["chat", "list"]).len(), 2);
    assert_eq!(pluck(&rig.cli(&["replay", &format!("schedule/{id}")]), "type"), ["ScheduleRemoved"]);
    rig.cli(&["log", "verify"]);
}

#[tokio::test]
async fn runs_never_overlap_and_go_on_after_a_crash() {
    let mut rig = Rig::start("");
    let id = rig.field(&add_args(EVERY_SECOND, &["wait go"]), "id");
    eventually("the first run has its prompt", || rig.prompts().len() == 1).await;
    let due = until_schedule(&rig, |it| it["runs"][0]["conversation"].is_string()).await["next"][1].take();
    let due: chrono::DateTime<chrono::Utc> = string(&due).parse().unwrap();
    eventually("two more times have passed", || chrono::Utc::now() > due).await;
    rig.fails(&["schedule", "run", &id], &["never overlap"]);
    assert_eq!(rig.cli(&["chat", "list"]).len(), 1);

    rig.stop(Signal::KILL);
    rig.write("work/go", "");
    rig.serve();
    until_schedule(&rig, |it| it["runs"][2].is_object()).await;
    assert_eq!(rig.field(&["schedule", "pause", &id], "paused"), "requested");
    let runs = list(&until_schedule(&rig, |it| it["runs"][0]["outcome"].is_string()).await["runs"]);
    assert_eq!(runs[0]["outcome"], "completed");
    // A schedule lists only its last ten runs.
    let conversations = rig.cli(&["chat", "list"]).len();
    assert_eq!((rig.prompts().len(), runs.len()), (conversations, conversations.min(10)));
}

#[tokio::test]
async fn repeated_failures_pause_a_schedule_and_notify() {
    let (mut service, rig) = Service::start(60).await;
    service.subscribe(&rig.controller().await, 201).await;
    let id = rig.field(&add_args(EVERY_SECOND, &["fail Broken"]), "id");
    // The news of a run's conversation may come before or after that of its schedule.
    let mut next_of_schedule = async || loop {
        let sent = service.next().await;
        if sent["news"]["type"] != "ended" {
            break sent;
        }
    };
    let sent = next_of_schedule().await;
    assert_eq!(sent["news"], json!({"type": "schedule_paused", "schedule": id}));
    assert_eq!(sent["title"], "fail Broken");
    let paused = rig.cli(&["schedule", "list"]).remove(0);
    assert!(paused["paused"] == "failing" && paused["next"] == json!([]), "{paused}");
    assert_eq!(pluck(&list(&paused["runs"]), "outcome"), ["failed"; 3]);

    rig.cli(&["workspace", "remove", "work"]);
    rig.fails(&["schedule", "run", &id], &["could not start", "not registered"]);
    assert_eq!(next_of_schedule().await["news"], json!({"type": "run_failed", "schedule": id}));
}

#[tokio::test]
async fn a_schedule_stays_within_its_devices_grant_and_a_restore_pauses_it() {
    let mut rig = Rig::start("");
    let workspace = rig.workspace().await.id;
    rig.cli(&["workspace", "add", "home"]);
    let pair = async |options: &[&str]| {
        let host =
            Controller::pair(&rig.field(&[&["pair"], options].concat(), "url"), "Phone").await.unwrap();
        Workspace { host, id: workspace.clone() }
    };
    let phone = pair(&["--scope", "read,agent"]).await;
    let outsider = pair(&["--workspace", "home"]).await;
    let mut in_worktree = params("@yearly");
    in_worktree["worktree"] = true.into();
    assert_says(&phone.refuses("schedule.add", in_worktree, "forbidden").await, &["`write` scope"]);
    outsider.refuses("schedule.add", params("@yearly"), "forbidden").await;
    let id = string(&phone.call("schedule.add", params("@yearly")).await["id"]);
    assert_eq!(first(&outsider.host, "schedule.watch", json!({})).await, json!([]));
    for method in ["schedule.pause", "schedule.resume", "schedule.run", "schedule.remove"] {
        assert_eq!(
            outsider.host.call::<Value>(method, json!({"schedule": id})).await.unwrap_err().code(),
            "forbidden"
        );
    }

    rig.cli(&["device", "revoke", &phone.host.device()]);
    until_schedule(&rig, |it| it["paused"] == "revoked").await;
    let resumed = rig.cli(&["schedule", "resume", &id]).remove(0);
    assert!(resumed["paused"].is_null() && resumed["device"] == rig.controller().await.device(), "{resumed}");

    rig.cli(&["log", "backup", "backup"]);
    rig.stop(Signal::TERM);
    std::fs::remove_dir_all(rig.path("data")).unwrap();
    rig.cli(&["log", "restore", "backup"]);
    rig.serve();
    assert_eq!(rig.field(&["schedule", "list"], "paused"), "restored");
}

#[tokio::test]
async fn a_host_takes_100_schedules_and_shows_1000_bytes_of_each_prompt() {
    let rig = Rig::start("");
    let workspace = rig.workspace().await;
    for length in 902..1002 {
        let mut params = params("@yearly");
        params["prompt"] = "x".repeat(length).into();
        let added = workspace.call("schedule.add", params).await;
        assert_eq!(
            (string(&added["prompt"]).len(), &added["cut"]),
            (length.min(1000), &json!(length > 1000))
        );
    }
    assert_says(
        &workspace.refuses("schedule.add", params("@yearly"), "overloaded").await,
        &["100 schedules"],
    );
}

#[tokio::test]
async fn a_set_up_that_was_cut_runs_again_and_old_worktrees_without_work_are_removed() {
    let mut rig = Rig::prepare("");
    let [began, go] = ["began", "go"].map(|name| rig.path(name).display().to_string());
    let script = format!("echo >> '{began}'; until [ -e '{go}' ]; do sleep 0.05; done");
    rig.configure(&format!("login_shell = false\nworktree_setup = {}", json!(["sh", "-c", script])));
    make_repository(&rig);
    // The first crash comes when git has made the branch, and the second during the set-up.
    let hook = rig.path("work/.git/hooks/reference-transaction");
    write_script(&hook, &format!("[ $1 = committed ] || exit 0; rm {hook:?}; exec sleep 600"));
    rig.serve();
    let id = rig.field(&add_args(EVERY_SECOND, &["--worktree", "say Done"]), "id");
    eventually("the hook runs", || !hook.exists()).await;
    rig.cli(&["schedule", "pause", &id]);
    rig.stop(Signal::KILL);
    rig.serve();
    eventually("the set-up has begun", || !rig.read("began").is_empty()).await;
    assert_eq!(rig.path("work.worktrees").read_dir().unwrap().count(), 1);
    rig.stop(Signal::KILL);
    rig.write("go", "");
    rig.serve();
    until_schedule(&rig, |it| it["runs"][0]["outcome"] == "completed").await;
    assert_eq!((rig.read("began").len(), rig.prompts().len()), (2, 1));

    let worktrees = || pluck(&rig.cli(&["workspace", "list"]), "path").split_off(1);
    let with_work = worktrees().remove(0);
    std::fs::write(format!("{with_work}/notes.txt"), "Keep me").unwrap();
    for _ in 0..11 {
        rig.cli(&["schedule", "run", &id]);
        until_schedule(&rig, |it| it["runs"][0]["outcome"] == "completed").await;
    }
    assert!(worktrees().len() == 11 && worktrees().contains(&with_work), "{:?}", worktrees());
}
