//! The commands for scripts: `daymark run`, the options of `chat new`, and `chat show --until-idle`.

use std::{
    io::{Read, Write},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::rig::*;

const RUN: [&str; 5] = ["run", "--agent", "scripted", "--workspace", "work"];

pub fn make_repository(rig: &Rig) {
    let script = "git init -q && git -c user.name=Tester -c user.email=tester@example.com commit -q --allow-empty -m First";
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).env("HOME", rig.path("home")).current_dir(rig.path("work"));
    assert!(shell.status().unwrap().success());
}

fn spawn(rig: &Rig, args: &[&str]) -> Child {
    rig.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit code, standard output and standard error.
fn results(output: std::process::Output) -> (Option<i32>, String, String) {
    (
        output.status.code(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// The latest conversation, once the agent has had `prompts` prompts.
async fn latest_chat(rig: &Rig, prompts: usize) -> Chat {
    eventually("the agent has the prompt", || rig.prompts().len() == prompts).await;
    Chat { host: rig.controller().await, id: string(&rig.cli(&["chat", "list"])[0]["id"]) }
}

#[tokio::test]
async fn run_starts_the_host_and_prints_only_the_answer() {
    let rig = Rig::prepare("listen = \"127.0.0.1:0\"");
    let _stop = scopeguard::guard((), |()| drop(rig.run(&["stop"], b"")));
    let run = |args: &[&str], input: &str| results(rig.run(&[&RUN, args].concat(), input.as_bytes()));
    let (code, answer, progress) = run(&["-"], "think Hmm\nsay Looking\nbig 10\nstream 3 0 100000");
    assert!(code == Some(0) && answer.len() == 300_001 && answer.ends_with("xw3 \n"), "{progress}");
    assert_says(&progress, &["Conversation ", "Looking\n> Big output"]);
    assert!(!progress.contains("w1"));

    assert_eq!(run(&["--model", "Large", "--mode", "auto", "settings"], "").1, "Using large in auto mode\n");
    assert_eq!(run(&["settings"], "").1, "Using small in ask mode\n", "the flags are not remembered");
    for (prompt, why) in
        [("say Half\nfail Out of ink", "Out of ink"), ("fail Usage limit", "--at TIME"), (" ", "empty")]
    {
        let (code, answer, progress) = run(&[prompt], "");
        assert_eq!((code, &*answer), (Some(1), ""));
        assert_says(&progress, &[why]);
    }
    assert_eq!(run(&["say a\r\\nb\x0c"], "").1, "a\r\nb\x0c\n", "a pipe gets the answer unchanged");
    let result = rig.cli(&[&RUN[..], &["say Hello"]].concat()).remove(0);
    assert!(result["answer"] == "Hello" && result["outcome"] == "completed", "{result}");
}

#[tokio::test]
async fn run_waits_for_another_device_to_answer_and_stops_at_ctrl_c() {
    let rig = Rig::start("");
    for (count, option, code, answer) in [(1, "allow_once", 0, "Done\n"), (2, "reject_once", 1, "")] {
        let run = spawn(&rig, &[&RUN[..], &["run echo tide\nsay Done"]].concat());
        latest_chat(&rig, count).await.answer(json!({"option": option})).await;
        let (exit, printed, progress) = results(run.wait_with_output().unwrap());
        assert_eq!((exit, &*printed), (Some(code), answer), "{progress}");
    }

    let run = spawn(&rig, &[&RUN[..], &["say Half\nwait never"]].concat());
    let chat = latest_chat(&rig, 3).await;
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    let (code, answer, _) = results(run.wait_with_output().unwrap());
    assert_eq!((code, &*answer), (Some(130), ""));
    assert_eq!(chat.rest().await["state"], "stopped");
}

#[tokio::test]
async fn run_takes_answers_from_its_terminal() {
    let rig = Rig::start("");
    let command = rig.command(&[&RUN[..], &["run echo tide\nquestion"]].concat());
    let mut builder = CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    builder.env_clear();
    command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap()));
    builder.cwd(rig.path(""));
    let terminal = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut child = terminal.slave.spawn_command(builder).unwrap();
    let mut keyboard = terminal.master.take_writer().unwrap();
    let mut output = terminal.master.try_clone_reader().unwrap();
    let screen = Arc::new(Mutex::new(String::new()));
    let shown = screen.clone();
    std::thread::spawn(move || {
        let mut bytes = [0; 4096];
        while let Ok(length @ 1..) = output.read(&mut bytes) {
            shown.lock().unwrap().push_str(&String::from_utf8_lossy(&bytes[..length]));
        }
    });

    let shows = |text: &str| screen.lock().unwrap().contains(text);
    let mut answer = async |prompt: &str, typed: &str| {
        eventually(prompt, || shows(prompt) && screen.lock().unwrap().ends_with(": ")).await;
        screen.lock().unwrap().clear();
        writeln!(keyboard, "{typed}").unwrap();
    };
    answer("2. Always allow", "9").await;
    answer("Choose a number", "y").await;
    answer("How should it be painted?", "1").await;
    for (prompt, typed) in
        [("2. Blue", "2"), ("2. dots", "1, 2"), ("Coats", "3"), ("Glossy", ""), ("Remark", "")]
    {
        answer(prompt, typed).await;
    }
    eventually("the answer is printed", || {
        shows(r#""colour":"blue""#) && shows(r#""extras":["stripes","dots"]"#)
    })
    .await;
    assert!(child.wait().unwrap().success());
}

#[tokio::test]
async fn chat_new_takes_a_worktree_a_model_and_a_mode_and_show_ends_with_the_turn() {
    let rig = Rig::start("");
    make_repository(&rig);
    let new = [
        "chat",
        "new",
        "--agent",
        "scripted",
        "--workspace",
        "work",
        "--worktree",
        "fix/tide",
        "--model",
        "large",
    ];
    rig.fails(&[&new[..], &["--mode", "wild"]].concat(), &["no mode `wild`", "ask, auto"]);
    assert!(rig.cli(&["chat", "list"]).is_empty() && rig.cli(&["workspace", "list"]).len() == 1);

    let chat =
        Chat { host: rig.controller().await, id: rig.field(&[&new[..], &["--mode", "auto"]].concat(), "id") };
    chat.send("run git branch --show-current\nsettings").await;
    chat.ask().await;
    let mut show = spawn(&rig, &["chat", "show", &chat.id, "--follow", "--until-idle"]);
    show.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    chat.answer(json!({"option": "allow_once"})).await;
    let output = show.wait_with_output().unwrap();
    let shown = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && shown.ends_with("Using large in auto mode\n"), "{shown}");
    assert_says(&shown, &["fix/tide"]);
    assert_says(&rig.text(&["chat", "show", &chat.id, "--until-idle"]), &["Using large"]);
}

#[tokio::test]
async fn following_goes_on_through_a_restart() {
    let rig = Rig::start("");
    let chat = rig.chat().await;
    chat.send("say Before\nwait go\nsay After").await;
    chat.until_record("text", "Before").await;
    let mut show = spawn(&rig, &["chat", "show", &chat.id, "--until-idle"]);
    show.stdout.as_mut().unwrap().read_exact(&mut [0; "──".len()]).unwrap();
    rig.cli(&["restart"]);
    rig.write("work/go", "");
    let (code, shown, said) = results(show.wait_with_output().unwrap());
    assert_eq!(
        (code, shown.rsplit("── agent ──").next()),
        (Some(0), Some("\nBeforeAfter\n")),
        "{shown}{said}"
    );
}
