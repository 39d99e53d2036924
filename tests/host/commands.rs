//! `daymark shell -- COMMAND` in a script, where it behaves as ssh does.

use std::{
    io::{Read, Write},
    process::{Child, Output, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{locations::local_and_ssh, rig::*};

local_and_ssh! {
    a_command_has_pipes_and_its_own_exit_code,
    every_byte_passes_both_ways_at_the_pace_of_its_reader,
    a_command_ends_with_its_caller_its_workspace_or_the_host,
}

fn spawn(rig: &Rig, script: &str) -> Child {
    let mut command = rig.command(&["shell", "--workspace", &rig.place("work"), "--", "sh", "-c", script]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit code, the output and the errors.
fn outcome(output: Output) -> (i32, String, String) {
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

async fn pid(rig: &Rig, name: &str) -> i32 {
    eventually("the pid is written", || rig.read(name).ends_with('\n')).await;
    rig.read(name).trim().parse().unwrap()
}

async fn a_command_has_pipes_and_its_own_exit_code(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.place("work");
    let run = |command: &[&str], input: &str| {
        outcome(rig.run(&[&["shell", "--workspace", &work, "--"], command].concat(), input.as_bytes()))
    };
    let script = r#"[ -t 0 ] || [ -t 1 ] || [ -t 2 ] || echo "$PWD $0"; echo warning >&2; sort; exit 7"#;
    let printed = format!("{} -$(x)\na\nb\n", rig.path("work").display());
    assert_eq!(run(&["sh", "-c", script, "-$(x)"], "b\na"), (7, printed, "warning\n".into()));
    for (script, code) in [("cat", 0), ("exit 255", 255), ("kill -9 $$", 137)] {
        assert_eq!(run(&["sh", "-c", script], ""), (code, String::new(), String::new()), "{script}");
    }
    let (code, output, errors) = run(&["no-such-program"], "");
    assert_eq!((code, &*output), (127, ""));
    assert_says(&errors, &["no-such-program", "not found"]);
    assert_eq!(run(&["head", "-c", "2"], &"x".repeat(8 << 20)), (0, "xx".into(), String::new()));

    // What it leaves running on purpose goes on.
    let leave = "(until [ -e go ]; do sleep .05; done; touch done) </dev/null >/dev/null 2>&1 &";
    assert_eq!(run(&["sh", "-c", leave], "").0, 0);
    assert!(rig.cli(&["shell", "--list"]).is_empty());
    rig.write("work/go", "");
    eventually("the background job has finished", || rig.path("work/done").exists()).await;
}

async fn every_byte_passes_both_ways_at_the_pace_of_its_reader(location: Location) {
    let rig = Rig::start_at(location, "");
    let mut random = fastrand::Rng::with_seed(1);
    let mut block = vec![0; 1 << 20];
    random.fill(&mut block);

    // With no one reading the output, the input must come to a halt.
    let mut cat = spawn(&rig, "touch started; cat; touch finished");
    let mut input = cat.stdin.take().unwrap();
    let (sent, blocks) = std::sync::mpsc::channel();
    let writer = std::thread::spawn({
        let block = block.clone();
        move || (0..32).for_each(|_| input.write_all(&block).map(|()| sent.send(())).unwrap().unwrap())
    });
    eventually("it has started", || rig.path("work/started").exists()).await;
    let taken = std::iter::from_fn(|| blocks.recv_timeout(std::time::Duration::from_secs(1)).ok()).count();
    assert!(taken < 16 && !rig.path("work/finished").exists(), "{taken} MiB were buffered");
    let output = cat.wait_with_output().unwrap();
    writer.join().unwrap();
    assert!(output.status.success() && output.stdout == block.repeat(32), "{} bytes", output.stdout.len());
}

#[tokio::test]
async fn json_lines_carry_every_byte_of_a_piped_command() {
    let rig = Rig::start("");
    let work = rig.place("work");
    let run = |script: &str, input: &[u8]| -> Vec<Value> {
        let ran = rig.run(&["--json", "shell", "--workspace", &work, "--", "sh", "-c", script], input);
        let (code, output, errors) = outcome(ran);
        let mut lines: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let last = lines.pop().unwrap();
        assert_eq!((code, &*errors), (7, ""));
        assert_eq!(last, json!({"id": string(&last["id"]), "state": "ended", "code": 7}));
        assert!(lines.iter().all(|line| line["id"] == last["id"] && line["state"] == "running"));
        lines
    };
    let text = |lines: &[Value], stream: &str| -> String {
        lines.iter().filter(|line| line["stream"] == stream).map(|line| string(&line["output"])).collect()
    };

    // The test reads nothing until the input is written, and the pieces end in the middle of characters.
    let long = ["€😀\n".repeat(100_000), "€".repeat(1 << 20)].concat();
    let lines = run("[ -t 1 ] || cat > input; cat input; echo warning >&2; exit 7", long.as_bytes());
    assert!(text(&lines, "stdout") == long && lines.iter().all(|line| line["base64"].is_null()));
    assert_eq!(text(&lines, "stderr"), "warning\n");

    let binary = b"a\xff\0b\xe2\x82";
    let bytes = |line: &Value| match line["base64"].as_str() {
        Some(encoded) => BASE64_STANDARD.decode(encoded).unwrap(),
        None => string(&line["output"]).into_bytes(),
    };
    assert_eq!(run("cat; exit 7", binary).iter().flat_map(bytes).collect::<Vec<_>>(), binary);

    assert!(rig.cli(&["shell", "--list"]).is_empty());
    let in_terminal = rig.cli(&["shell", "--tty", "--workspace", &work, "--", "test", "-t", "1"]);
    assert_eq!(in_terminal[0]["id"], rig.field(&["shell", "--list"], "id"));
}

async fn a_command_ends_with_its_caller_its_workspace_or_the_host(location: Location) {
    let mut rig = Rig::start_at(location, "");
    let start = async |rig: &Rig, name: &str| {
        let caller = spawn(rig, &format!("sleep 600 & echo $! > {name}; wait"));
        (caller, pid(rig, &format!("work/{name}")).await)
    };
    let ended = async |caller: Child, pid: i32, words: &[&str]| {
        let (code, _, errors) = outcome(caller.wait_with_output().unwrap());
        assert_eq!(code, 255);
        assert_says(&errors, words);
        eventually("the command has ended", || !is_alive(pid)).await;
    };

    let mut flood = spawn(&rig, "echo $$ > flood; exec yes");
    flood.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
    assert_eq!(outcome(flood.wait_with_output().unwrap()), (141, String::new(), String::new()));
    let flooder = pid(&rig, "work/flood").await;
    eventually("the flood has ended", || !is_alive(flooder)).await;

    // Input that is cut off is not passed on as complete.
    let mut caller = spawn(&rig, "echo $$ > reader; cat; touch complete");
    let reader = pid(&rig, "work/reader").await;
    caller.kill().and_then(|()| caller.wait()).unwrap();
    eventually("the reader has ended", || !is_alive(reader)).await;
    assert!(!rig.path("work/complete").exists());

    if location == Location::Ssh {
        let (caller, sleeper) = start(&rig, "cut").await;
        rig.remote().cut();
        ended(caller, sleeper, &["SSH connection", "lost"]).await;
    }

    let (caller, sleeper) = start(&rig, "crash").await;
    rig.stop(Signal::KILL);
    ended(caller, sleeper, &["daymark: "]).await;

    rig.serve();
    let (caller, sleeper) = start(&rig, "removed").await;
    rig.cli(&["workspace", "remove", &rig.place("work")]);
    ended(caller, sleeper, &["workspace was removed"]).await;
}

#[tokio::test]
async fn commands_need_the_terminal_scope_and_have_limits() {
    let rig = Rig::start("");
    let work = rig.workspace().await;
    let link = rig.field(&["pair", "--scope", "read", "--scope", "write"], "url");
    let editor =
        Workspace { host: daymark::Controller::pair(&link, "Editor").await.unwrap(), ..work.clone() };
    editor.refuses("command.run", json!({"command": ["true"]}), "forbidden").await;

    let sized = |bytes: usize| json!({"command": ["true", "x".repeat(bytes - 4)]});
    assert_eq!(work.call("command.run", sized(128 << 10)).await, json!({"type": "ended", "code": 0}));
    for bad in [sized((128 << 10) + 1), json!({"command": []}), json!({"command": ["a\0b"]})] {
        work.refuses("command.run", bad, "bad_request").await;
    }

    let mut running = Vec::new();
    for _ in 0..64 {
        let (mut input, mut output) =
            work.host.duplex::<Value>("command.run", work.with(json!({"command": ["cat"]}))).await.unwrap();
        input.bytes(b"x".into()).await.unwrap();
        output.piece().await.unwrap();
        running.push((input, output));
    }
    assert_says(&work.refuses("command.run", json!({"command": ["true"]}), "overloaded").await, &["64"]);
}
