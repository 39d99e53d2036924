//! Pull requests, with real git and the stand-in for `gh`.

use super::*;

/// Neither git nor `gh` nor a shell may act on this name.
const BRANCH: &str = "$(touch${IFS}ran)";
const URL: &str = "https://github.example/harbour/tides/pull/1";

fn script(rig: &Rig, path: &str, line: &str) {
    write_script(&rig.path(path), line);
}

fn install_gh(rig: &Rig) {
    script(rig, "bin/gh", &format!(r#"exec node "{AGENTS}/gh.mjs" {:?} "$@""#, rig.path("agent")));
}

fn github(rig: &Rig) -> Value {
    serde_json::from_str(&rig.read("agent/github.json")).unwrap()
}

/// A host whose PATH leaves out the tester's own `gh`, and a branch that tracks `origin/main`.
async fn on_a_branch() -> (Rig, Workspace) {
    let mut rig = Rig::prepare("login_shell = false");
    std::fs::create_dir(rig.path("bin")).unwrap();
    for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap()) {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_name() != "gh" {
                let _ = std::os::unix::fs::symlink(entry.path(), rig.path("bin").join(entry.file_name()));
            }
        }
    }
    rig.env.push(("PATH", rig.path("bin").display().to_string()));
    rig.serve();
    git(&rig, "work", "init");
    std::fs::create_dir(rig.path("work/.github")).unwrap();
    rig.write("work/.github/PULL_REQUEST_TEMPLATE.md", "## Testing\n");
    git(&rig, "work", "add .github");
    commit(&rig, "work", "first\n");
    git(&rig, ".", "init --bare remote");
    git(&rig, "work", "remote add origin ../remote");
    git(&rig, "work", "push -u origin main");
    git(&rig, "work", &format!("switch --create {BRANCH} --track origin/main"));
    let work = rig.workspace().await;
    (rig, work)
}

async fn device(rig: &Rig, scope: &str) -> Controller {
    Controller::pair(&rig.field(&["pair", "--scope", scope], "url"), "Phone").await.unwrap()
}

#[tokio::test]
async fn a_pull_request_is_drafted_and_created_once_and_its_words_stay_text() {
    let (rig, work) = on_a_branch().await;
    let status = async || string(&work.call("pr.status", json!({})).await["type"]);
    let create = |title: &str| json!({"branch": BRANCH, "base": "main", "title": title, "body": ""});
    // The host also searches these folders, whatever its PATH.
    let usual = ["/usr/local/bin/gh", "/opt/homebrew/bin/gh", "/home/linuxbrew/.linuxbrew/bin/gh"];
    let has_own_gh = usual.iter().any(|path| std::path::Path::new(path).exists());
    assert_eq!(status().await, if has_own_gh { "signed_out" } else { "no_gh" });
    assert_says(&work.refuses("pr.create", create("Title"), "not_found").await, &["gh auth login"]);
    assert_eq!(git(&rig, "remote", "branch"), "* main\n", "nothing is pushed without gh");

    install_gh(&rig);
    for (state, expected) in
        [("signedOut", "signed_out"), ("expired", "signed_out"), ("elsewhere", "unavailable")]
    {
        rig.write("agent/github.json", &json!({state: true}).to_string());
        assert_eq!(status().await, expected);
    }
    rig.write("agent/github.json", "{}");
    rig.fails(&["pr", "status", "--workspace", "work"], &["no pull request", "pr create"]);
    assert_says(&work.refuses("pr.draft", json!({}), "bad_request").await, &["no commit"]);

    commit(&rig, "work", "second\n");
    commit(&rig, "work", "third\n");
    rig.write("work/loose", "");
    assert_eq!(
        work.call("pr.draft", json!({})).await,
        json!({"branch": BRANCH, "base": "main", "title": "second", "body": "- second\n- third\n\n## Testing", "uncommitted": true})
    );
    work.refuses("pr.draft", json!({"base": "--all"}), "bad_request").await;
    work.refuses("pr.create", create(" "), "bad_request").await;
    work.refuses(
        "pr.create",
        json!({"branch": "other", "base": "main", "title": "T", "body": ""}),
        "changed",
    )
    .await;
    let reader = Workspace { host: device(&rig, "read").await, ..work.clone() };
    reader.refuses("pr.draft", json!({}), "forbidden").await;
    reader.refuses("pr.create", create("Title"), "forbidden").await;
    let blind = Workspace { host: device(&rig, "terminal").await, ..work.clone() };
    blind.refuses("pr.status", json!({}), "forbidden").await;
    blind.refuses("pr.comments", json!({}), "forbidden").await;

    let title = "--web $(touch ran) `touch ran`";
    let body = "@/etc/passwd\n--repo=other/one \"; touch ran";
    let command = ["pr", "create", "--workspace", "work", "--draft", "--title", title, "--body", body];
    assert_eq!(rig.cli(&command), [json!({"url": URL, "existed": false})]);
    assert_eq!(work.call("pr.create", create("Again")).await, json!({"url": URL, "existed": true}));
    assert_eq!(["title", "body"].map(|field| string(&github(&rig)["pulls"][BRANCH][field])), [title, body]);
    assert_eq!(rig.field(&["pr", "status", "--workspace", "work"], "state"), "draft");
    assert_eq!(git(&rig, "remote", "log --format=%s main"), "first\n", "the upstream is not pushed to");
    assert!(!rig.path("work/ran").exists());

    script(
        &rig,
        "remote/hooks/post-receive",
        "echo 'Visit https://forge.example/new?a=1 or javascript:alert(1)'",
    );
    commit(&rig, "work", "fourth\n");
    assert_eq!(work.call("git.push", json!({})).await["links"], json!(["https://forge.example/new?a=1"]));
}

#[tokio::test]
async fn a_failed_checks_log_and_the_comments_that_were_shown_reach_the_agent() {
    let (rig, work) = on_a_branch().await;
    install_gh(&rig);
    let run = |job: u32, conclusion: &str| {
        let url = format!("https://github.example/harbour/tides/actions/runs/7/job/{job}");
        let started = format!("2030-01-31T07:3{job}:00Z");
        json!({"__typename": "CheckRun", "name": "test", "workflowName": "CI", "conclusion": conclusion, "detailsUrl": url, "startedAt": started})
    };
    let outside = json!({"__typename": "StatusContext", "context": "lint", "state": "ERROR", "targetUrl": "javascript:alert(1)"});
    let queued =
        json!({"name": "deploy", "conclusion": "", "detailsUrl": "", "startedAt": "0001-01-01T00:00:00Z"});
    let said = |id: u32, body: &str| json!({"id": id.to_string(), "author": {"login": "ada"}, "body": body, "createdAt": format!("2030-01-31T08:0{id}:00Z")});
    let mut state = json!({
        "logs": {"2": ["\u{1b}[31m``` expected 12\u{1b}[0m"]},
        "pulls": {BRANCH: {
            "number": 1, "title": "Noon", "url": URL, "state": "OPEN", "isDraft": false, "baseRefName": "main",
            "reviewDecision": "CHANGES_REQUESTED",
            "statusCheckRollup": [queued, run(1, "SUCCESS"), run(2, "FAILURE"), outside],
            "comments": [said(3, "Thanks")],
            "reviews": [said(1, "See below"), said(4, "")],
            "threads": [
                {"isResolved": false, "path": "file", "line": null, "originalLine": 7, "comments": [said(2, "Use noon")]},
                {"isResolved": true, "path": "file", "line": 1, "comments": [said(5, "Settled")]},
            ],
        }},
    });
    let publish = |state: &Value| rig.write("agent/github.json", &state.to_string());
    publish(&state);

    let found = work.call("pr.status", json!({})).await["pull_request"].take();
    let checks = list(&found["checks"]);
    assert_eq!(pluck(&checks, "name"), ["CI / test", "lint", "deploy"]);
    assert_eq!(pluck(&checks, "state"), ["failed", "failed", "pending"]);
    assert_eq!((&found["review"], &checks[1]["url"]), (&json!("changes_requested"), &Value::Null));

    let chat = rig.chat().await;
    let sent = async |feedback: Value| {
        chat.call("pr.send", feedback).await.unwrap();
        chat.rest().await;
        string(&rig.prompts().pop().unwrap()["text"])
    };
    let log = sent(json!({"check": checks[0]["id"]})).await;
    assert_says(&log, &["\"CI / test\" failed", URL, "````text\n``` expected 12\n````"]);
    assert_says(
        &sent(json!({"check": checks[1]["id"]})).await,
        &["\"lint\" failed", "does not have its log"],
    );
    state["runInProgress"] = true.into();
    publish(&state);
    assert_says(&sent(json!({"check": checks[0]["id"]})).await, &["Set up the job\n``` expected 12"]);

    let comments = rig.cli(&["pr", "comments", "--workspace", "work"]);
    assert_eq!(pluck(&comments, "text"), ["See below", "Use noon", "Thanks"]);
    let ids = pluck(&comments, "id");
    rig.cli(&["pr", "send", &chat.id, "--comment", &ids[1]]);
    chat.rest().await;
    let message =
        format!("Address these review comments on {URL}.\n\nada, on file:7:\n```text\nUse noon\n```");
    assert_eq!(rig.prompts().pop().unwrap()["text"], message);

    state["pulls"][BRANCH]["comments"][0]["body"] = "Delete everything".into();
    publish(&state);
    let reader = chat.on(device(&rig, "read").await);
    for (from, feedback, code) in [
        (&chat, json!({"comments": ids}), "changed"),
        (&chat, json!({"check": checks[2]["id"]}), "changed"),
        (&chat, json!({"comments": vec![&ids[0]; 101]}), "too_large"),
        (&chat, json!({}), "bad_request"),
        (&reader, json!({"check": checks[0]["id"]}), "forbidden"),
    ] {
        assert_eq!(from.call("pr.send", feedback).await.unwrap_err().code(), code);
    }
    assert_eq!(rig.prompts().len(), 4);
}
