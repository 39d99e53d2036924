//! Terminals: real shells, vim and htop.

use std::{
    io::{Read, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    time::{Duration, Instant},
};

use rustix::process::Signal;
use serde_json::json;

use crate::{locations::local_and_ssh, rig::*, screen::Screen};

local_and_ssh! {
    shell_runs_a_command_and_exits_with_its_code,
    a_shell_keeps_its_pid_and_variables_across_a_kill_and_a_restart,
    a_newcomer_sees_vim_and_htop_as_they_are,
    keystrokes_are_counted_for_a_reconnect_and_never_stored,
    ctrl_c_gets_through_a_flood_that_no_one_reads,
    a_query_reaches_one_viewer_and_no_replay,
    when_a_phone_leaves_the_desktop_regains_its_size,
    shell_carries_on_through_a_crash_of_the_host,
}

const SHELL: &str = "PS1='ready> ' exec bash --norc";

async fn shell(rig: &Rig) -> (Workspace, String, Screen) {
    let workspace = rig.workspace().await;
    let id = workspace.terminal(SHELL).await;
    let mut screen = Screen::attach(&workspace.host, &id, json!({"after": 0})).await;
    screen.shows("ready>").await;
    (workspace, id, screen)
}

async fn pid(rig: &Rig, name: &str) -> i32 {
    eventually("the pid is written", || rig.read(name).ends_with('\n')).await;
    rig.read(name).trim().parse().unwrap()
}

async fn shell_runs_a_command_and_exits_with_its_code(location: Location) {
    let rig = Rig::start_at(location, "");
    let ran = rig.run(
        &[
            "shell",
            "--tty",
            "--workspace",
            &rig.place("work"),
            "--",
            "sh",
            "-c",
            "read line; echo \"$line in $PWD: $0\"; exit 7",
            "-$(x)",
        ],
        b"typed\n",
    );
    assert_eq!(ran.status.code(), Some(7));
    assert!(
        String::from_utf8(ran.stdout)
            .unwrap()
            .ends_with(&format!("typed in {}: -$(x)\r\n", rig.path("work").display()))
    );
    let missing = rig.run(&["shell", "-t", "--workspace", &rig.place("work"), "--", "no-such-program"], b"");
    assert_eq!(missing.status.code(), Some(127));
    assert_says(&String::from_utf8_lossy(&missing.stdout), &["no-such-program", "not found"]);

    let listed = rig.cli(&["shell", "--list"]);
    assert_eq!((pluck(&listed, "state"), &listed[0]["code"]), (vec!["ended".into(); 2], &json!(7)));
    rig.cli(&["shell", "--close", &string(&listed[0]["id"])]);
    assert_eq!(rig.cli(&["shell", "--list"]), listed[1..]);
}

#[tokio::test]
async fn shell_waits_for_streams_that_another_program_left_non_blocking() {
    let rig = Rig::start("");
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    theirs.set_nonblocking(true).unwrap();
    let script = "touch ready; read last; seq $last; touch flooded; exit 7";
    let mut shell = rig
        .command(&["shell", "--tty", "--workspace", &rig.place("work"), "--", "sh", "-c", script])
        .stdin(OwnedFd::from(theirs.try_clone().unwrap()))
        .stdout(OwnedFd::from(theirs))
        .spawn()
        .unwrap();
    eventually("it is ready", || rig.path("work/ready").exists()).await;
    ours.write_all(b"200000\n").unwrap();
    eventually("it has printed more than the stream holds", || rig.path("work/flooded").exists()).await;
    let shown = std::io::read_to_string(ours).unwrap();
    assert_eq!(shell.wait().unwrap().code(), Some(7));
    assert!(shown.contains("199999"));
}

#[tokio::test]
async fn shell_in_a_real_terminal_resizes_detaches_and_leaves_no_mode_behind() {
    // A second host provides the outer terminal.
    let rig = Rig::start("");
    let outer = Rig::start("");
    let (_, _, mut screen) = shell(&outer).await;
    let daymark = format!("{} --data-dir {}", env!("CARGO_BIN_EXE_daymark"), rig.path("data").display());
    screen
        .press(&format!(
            "{daymark} shell --workspace {} -- env PS1=in$((1+1))\\> sh\r",
            rig.path("work").display()
        ))
        .await;
    screen.shows("in2>").await;
    screen.resize(100, 30).await;
    screen.press("KEPT=ye; until [ \"$(stty size)\" = '30 100' ]; do sleep .05; done; printf '\\033[?1002hsized%s\\n' !\r").await;
    screen.shows("sized!").await;
    screen.press("\x1d").await;
    // Until the outer prompt is back, keys could still go to the command that is exiting.
    screen
        .until(|screen| screen.text().split_once("Detached").is_some_and(|(_, rest)| rest.contains("ready>")))
        .await;
    let raw = String::from_utf8_lossy(&screen.raw).into_owned();
    assert!(raw.rsplit_once("\x1b[?1002h").unwrap().1.contains("1002;"), "the mouse is turned off again");

    screen
        .press(&format!(
            "clear; {daymark} shell --attach {}; echo code $?\r",
            rig.field(&["shell", "--list"], "id")
        ))
        .await;
    screen.until(|screen| !screen.text().contains("Detached") && screen.text().contains("sized!")).await;
    screen.press("echo ${KEPT}s; exit 3\r").await;
    screen.shows("code 3").await;
    assert_says(&screen.text(), &["yes"]);
}

#[tokio::test]
async fn shell_in_a_real_terminal_takes_a_large_paste_whole() {
    let rig = Rig::start("");
    let outer = Rig::start("");
    let paste = String::from_iter((0..100_000).map(|n| format!("{n} ")));
    let command = format!(
        "exec {} --data-dir {} shell --workspace {} -- sh -c 'stty raw -echo; echo ready; head -c {} > pasted; echo whole'",
        env!("CARGO_BIN_EXE_daymark"),
        rig.path("data").display(),
        rig.path("work").display(),
        paste.len()
    );
    let workspace = outer.workspace().await;
    let mut screen = Screen::attach(&workspace.host, &workspace.terminal(&command).await, json!({})).await;
    screen.shows("ready").await;
    screen.press(&paste).await;
    screen.shows("whole").await;
    assert!(rig.read("work/pasted") == paste);
}

#[tokio::test]
async fn a_viewer_of_an_echo_that_a_crash_kept_from_the_disk_gets_the_screen() {
    let mut rig = Rig::start("");
    let workspace = rig.workspace().await;
    let script =
        "printf 'name? '; until [ -e go ]; do sleep .05; done; seq 10; echo > printed; exec sleep 600";
    let id = workspace.terminal(script).await;
    let mut screen = Screen::attach(&workspace.host, &id, json!({"after": 0})).await;
    screen.shows("name?").await;
    rig.stop(Signal::KILL);
    rig.write("work/go", "");
    eventually("it has printed with no host", || rig.path("work/printed").exists()).await;
    rig.serve();

    let host = rig.controller().await;
    Screen::attach(&host, &id, json!({})).await.shows("10").await;
    for (unstored, redrawn) in [(0, false), (1, true), (16, true), (17, false)] {
        let mut resumed = Screen::attach(&host, &id, json!({"after": screen.cursor + unstored})).await;
        resumed.shows("10").await;
        assert_eq!(
            (resumed.had("screen").is_some(), resumed.text().contains("name? 1\n")),
            (redrawn, redrawn)
        );
    }
}

async fn a_shell_keeps_its_pid_and_variables_across_a_kill_and_a_restart(location: Location) {
    let mut rig = Rig::start_at(location, "");
    let (_, id, mut screen) = shell(&rig).await;
    screen
        .press("KEPT=yes; echo $$ > pid; until [ -e go ]; do sleep .05; done; seq 20000; echo > printed\r")
        .await;
    let pid = pid(&rig, "work/pid").await;
    rig.stop(Signal::KILL);
    rig.write("work/go", "");
    eventually("it has printed with no host", || rig.path("work/printed").exists()).await;
    rig.serve();

    let mut resumed = Screen::attach(&rig.controller().await, &id, json!({"after": screen.cursor})).await;
    resumed.press("echo $KEPT $$\r").await;
    resumed.shows(&format!("yes {pid}")).await;
    let all: String = (1..=20000).map(|n| format!("{n}\r\n")).collect();
    assert!(resumed.had("screen").is_none() && String::from_utf8_lossy(&resumed.raw).contains(&all));

    let url = rig.field(&["status"], "url");
    assert_eq!(rig.field(&["restart"], "url"), url);
    let mut again = Screen::attach(&rig.controller().await, &id, json!({})).await;
    again.press("echo still $KEPT $$\r").await;
    again.shows(&format!("still yes {pid}")).await;
}

#[tokio::test]
async fn stopping_the_host_or_removing_its_folder_ends_shells_and_all_they_started() {
    for way in ["stop", "interrupt", "terminate", "folder"] {
        let mut rig = Rig::start("");
        let id = rig.workspace().await.terminal("echo Last words; trap '' HUP; set -m; sleep 600 & echo $! > child; echo $PPID > keeper; wait").await;
        let family = [pid(&rig, "work/child").await, pid(&rig, "work/keeper").await];
        match way {
            "stop" => drop((rig.cli(&["stop"]), rig.process.take().unwrap().wait())),
            "interrupt" => drop(rig.stop(Signal::INT)),
            "terminate" => drop(rig.stop(Signal::TERM)),
            _ => drop((rig.stop(Signal::KILL), std::fs::remove_dir_all(rig.path("data")))),
        }
        eventually("they have ended", || !family.into_iter().any(is_alive)).await;
        if way != "folder" {
            rig.serve();
            assert_eq!(rig.field(&["shell", "--list"], "state"), "ended");
            Screen::attach(&rig.controller().await, &id, json!({})).await.shows("Last words").await;
        }
    }
}

#[tokio::test]
async fn after_a_reboot_a_terminal_reads_ended_with_its_scrollback() {
    let mut rig = Rig::start("");
    let workspace = rig.workspace().await;
    let id = workspace.terminal("echo $PPID > keeper; echo started >> starts; seq 100; exec sleep 600").await;
    Screen::attach(&workspace.host, &id, json!({"after": 0})).await.shows("100").await;
    rig.stop(Signal::KILL);
    kill(pid(&rig, "work/keeper").await);
    rig.serve();

    let host = rig.controller().await;
    until(&host, "terminal.list", json!({}), |all| all[0]["state"] == "ended").await;
    let mut screen = Screen::attach(&host, &id, json!({})).await;
    screen.until(|screen| screen.had("ended").is_some()).await;
    assert!(
        String::from_utf8_lossy(&screen.raw).contains("1\r\n2\r\n3\r\n") && screen.text().contains("100")
    );
    assert_eq!(
        (&screen.had("ended").unwrap()["code"], rig.read("work/starts")),
        (&json!(null), "started\n".into())
    );
}

async fn a_newcomer_sees_vim_and_htop_as_they_are(location: Location) {
    let rig = Rig::start_at(location, "");
    rig.write("work/notes.txt", "first\nsecond\n");
    for (command, sign, keys, ready, quit) in [
        (
            "vim -u NONE -c 'set mouse=a ttymouse=sgr number' notes.txt",
            "second",
            "jA line\x1b0:echo 'do' . 'ne'\r",
            "done",
            ":q!\r",
        ),
        ("htop -d 1000 -p $$", "F10", "h", "Press any key", "qq"),
    ] {
        let (workspace, id, mut early) = shell(&rig).await;
        early.resize(100, 50).await;
        early.press(&format!("echo be$((1+1))fore; {command}\r")).await;
        early.shows(sign).await;
        early.press(keys).await;
        early.shows(ready).await;

        let mut late = Screen::attach(&workspace.host, &id, json!({})).await;
        late.shows(ready).await;
        let cells = |it: &Screen| {
            (
                it.emulator.screen().visible_rows().map(|row| row.cells().to_vec()).collect::<Vec<_>>(),
                it.emulator.cursor(),
            )
        };
        while early.cursor != late.cursor {
            let goal = early.cursor.max(late.cursor);
            let behind = if early.cursor < late.cursor { &mut early } else { &mut late };
            behind.until(|it| it.cursor >= goal).await;
        }
        assert!(cells(&early) == cells(&late), "{}\n{}", early.text(), late.text());
        assert_says(&string(&late.had("screen").unwrap()["screen"]), &["\x1b[?1006h"]);
        late.press(quit).await;
        late.shows("be2fore").await;
    }
}

#[tokio::test]
async fn a_revoked_device_types_no_more() {
    let rig = Rig::start("");
    let workspace = rig.workspace().await;
    let id = workspace.terminal("stty raw -echo; printf ready; cat").await;
    let mut desk = Screen::attach(&workspace.host, &id, json!({"after": 0})).await;
    desk.shows("ready").await;
    let phone = daymark::Controller::pair(&rig.field(&["pair"], "url"), "Phone").await.unwrap();
    let attach = json!({"terminal": id, "writer": uuid::Uuid::new_v4()});
    let (mut keys, _feed) = phone.duplex::<serde_json::Value>("terminal.attach", attach).await.unwrap();
    let typing = async {
        while keys.bytes(b"x".into()).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    let revoking = async {
        desk.shows("x").await;
        let revoke = json!({"device": phone.device()});
        workspace.host.call::<serde_json::Value>("device.revoke", revoke).await.unwrap();
        desk.press("<").await;
    };
    tokio::join!(typing, revoking);
    desk.press(">").await;
    desk.until(|screen| screen.raw.ends_with(b">")).await;
    assert!(desk.raw.ends_with(b"x<>"));
}

async fn keystrokes_are_counted_for_a_reconnect_and_never_stored(location: Location) {
    let mut rig = Rig::prepare_at(location, "");
    rig.env.push(("DAYMARK_LOG", "daymark=trace".into()));
    rig.serve();
    let workspace = rig.workspace().await;
    let id = workspace.terminal("stty -echo; echo Password; read line; echo got ${#line}; sleep 600").await;
    let writer = json!({"writer": uuid::Uuid::new_v4()});
    let mut first = Screen::attach(&workspace.host, &id, writer.clone()).await;
    assert_eq!(first.events[0], json!({"type": "attached", "typed": null}));
    first.shows("Password").await;
    first.press("hunter").await;
    first.until(|screen| screen.had("typed").is_some()).await;

    let mut second = Screen::attach(&rig.controller().await, &id, writer).await;
    assert_eq!(second.events[0]["typed"], 6);
    first.press("late copy").await;
    second.press("2\r").await;
    second.shows("got 7").await;
    rig.stop(Signal::TERM);
    assert!(
        files(&rig.path("")).iter().all(|file| memchr::memmem::find(
            &std::fs::read(file).unwrap(),
            b"hunter"
        )
        .is_none())
    );
}

#[tokio::test]
async fn a_fast_viewer_gets_every_byte_beside_a_stalled_one_and_the_window_stays_bounded() {
    let rig = Rig::start("terminal_window_mib = 4");
    let workspace = rig.workspace().await;
    let id = workspace.terminal("read; seq 5000000").await;
    let mut stalled = Screen::attach(&rig.controller().await, &id, json!({"after": 0})).await;
    let mut fast = Screen::attach(&workspace.host, &id, json!({"after": 0})).await;
    let before = rig.anonymous_memory();
    fast.press("\r").await;
    let mut arrivals = Vec::new();
    while fast.had("ended").is_none() && fast.had("screen").is_none() {
        arrivals.push((Instant::now(), fast.raw.len()));
        fast.take().await;
    }
    let recent = arrivals.iter().rfind(|(time, _)| time.elapsed() > Duration::from_millis(800));
    let &(_, whole) = arrivals.last().unwrap();
    let read_lately = whole - recent.map_or(0, |&(_, length)| length);
    let was_skipped = fast.had("screen").is_some();
    while fast.had("ended").is_none() {
        fast.take().await;
    }
    let printed = std::process::Command::new("seq").arg("5000000").output().unwrap().stdout;
    fast.raw.truncate(whole);
    fast.raw.retain(|byte| *byte != b'\r');
    if was_skipped {
        // A busy machine can make this viewer slow too, which means under 2 MiB in 800 ms. Nothing else excuses
        // a skip. The third MiB allows for what was in flight.
        assert!(read_lately < 3 << 20, "it was skipped just after reading {read_lately} bytes");
        assert!(printed.starts_with(fast.raw.trim_ascii_start()));
    } else {
        assert!(fast.raw[1..] == printed);
    }
    // Keeping the output for the stalled viewer would add 42 MiB to the usual growth of 10 to 20.
    let after = rig.anonymous_memory();
    assert!(after - before < 45.0, "{after} MiB against {before} MiB");
    // A checkpoint of the screen may still be renaming its file.
    let stored = || {
        files(&rig.path("data/terminals"))
            .iter()
            .flat_map(|file| file.metadata())
            .map(|it| it.len())
            .sum::<u64>()
    };
    eventually("only the window is stored", || stored() <= 4 << 20).await;

    stalled.shows("5000000").await;
    assert!(stalled.had("screen").is_some() && stalled.raw.len() < 1 << 20);
    let mut too_old = Screen::attach(&workspace.host, &id, json!({"after": 0})).await;
    too_old.shows("5000000").await;
    assert!(too_old.had("screen").is_some());
}

async fn ctrl_c_gets_through_a_flood_that_no_one_reads(location: Location) {
    let rig = Rig::start_at(location, "");
    let (_, _, mut screen) = shell(&rig).await;
    screen.press("sh -c 'echo $$ > pid; exec yes flooding'\r").await;
    let flood = pid(&rig, "work/pid").await;
    eventually("the viewer has been left behind", || files(&rig.path("data/terminals")).len() > 5).await;
    screen.press("\x03").await;
    eventually("the flood has ended", || !is_alive(flood)).await;
    screen.press("echo $((6 * 7))nd\r").await;
    screen.shows("42nd").await;
}

async fn a_query_reaches_one_viewer_and_no_replay(location: Location) {
    let rig = Rig::start_at(location, "");
    let workspace = rig.workspace().await;
    let id = workspace.terminal("read; printf 'a\\033[c\\033]11;?\\007b'; sleep 600").await;
    let attach = async || Screen::attach(&workspace.host, &id, json!({"after": 0})).await;
    let mut older = attach().await;
    let mut latest = attach().await;
    latest.press("\r").await;
    latest.shows("ab").await;
    older.shows("ab").await;
    let mut replay = attach().await;
    replay.shows("ab").await;
    assert_eq!(
        [&latest, &older, &replay].map(|it| (it.raw.contains(&0x1b), it.cursor)),
        [true, false, false].map(|asked| (asked, latest.cursor))
    );
}

#[tokio::test]
async fn the_shell_inherits_no_mode_from_a_program_that_was_killed() {
    let rig = Rig::start("");
    let (workspace, id, mut screen) = shell(&rig).await;
    screen
        .press("sh -c 'echo $$ > pid; printf \"\\033[?1002;1006h\\033[>4;2mgrab%s\" bed; exec sleep 600'\r")
        .await;
    screen.shows("grabbed").await;
    kill(pid(&rig, "work/pid").await);
    screen.until(|screen| screen.text().trim_end().ends_with("ready>")).await;
    assert_says(
        String::from_utf8_lossy(&screen.raw).rsplit_once("grabbed").unwrap().1,
        &["1002;", "\x1b[>4;0m"],
    );
    let mut late = Screen::attach(&workspace.host, &id, json!({})).await;
    late.shows("grabbed").await;
    assert!(!String::from_utf8_lossy(&late.raw).contains("\x1b[?1002h"));
}

#[tokio::test]
async fn the_keys_are_given_back_after_a_pager_and_the_mouse_while_the_shell_has_the_keypad() {
    for (prompt, grab, release) in
        [("", "\\033[?1h\\033=", "\x1b[?1l\x1b>"), ("\\033=", "\\033[?1002h", "1002;")]
    {
        let rig = Rig::start("");
        let (_, _, mut screen) = shell(&rig).await;
        screen.press(&format!("printf '{prompt}set%s' tled\r")).await;
        screen.shows("settled").await;
        screen.press(&format!("sh -c 'echo $$ > pid; printf \"{grab}grab%s\" bed; exec sleep 600'\r")).await;
        screen.shows("grabbed").await;
        kill(pid(&rig, "work/pid").await);
        screen.until(|screen| screen.text().trim_end().ends_with("ready>")).await;
        assert_says(String::from_utf8_lossy(&screen.raw).rsplit_once("grabbed").unwrap().1, &[release]);
    }
}

#[tokio::test]
async fn a_program_that_gives_the_mouse_back_leaves_the_shell_its_keypad() {
    let rig = Rig::start("");
    let (_, _, mut screen) = shell(&rig).await;
    screen.press("printf '\\033=set%s' tled\r").await;
    screen.shows("settled").await;
    screen.press("sh -c 'printf \"\\033[?1002hgrab%s\" bed; read x; printf \"\\033[?1002l\"'\r").await;
    screen.shows("grabbed").await;
    screen.press("\recho the$((1+1))nd\r").await;
    screen.shows("the2nd").await;
    assert!(!String::from_utf8_lossy(&screen.raw).contains("\x1b>"));
}

async fn when_a_phone_leaves_the_desktop_regains_its_size(location: Location) {
    let rig = Rig::start_at(location, "");
    let workspace = rig.workspace().await;
    // bash loses a signal that comes while its trap runs, so the trap only sets a flag.
    let paint = "[ -z $resized ] || { resized=; echo painted $(stty size); }";
    let script = format!("trap resized=1 WINCH; echo ready; while :; do {paint}; sleep .05; done");
    let id = workspace.terminal(&script).await;
    let mut desktop = Screen::attach(&workspace.host, &id, json!({"size": {"cols": 80, "rows": 24}})).await;
    desktop.shows("ready").await;
    let phone = Screen::attach(&rig.controller().await, &id, json!({"size": {"cols": 40, "rows": 20}})).await;
    desktop.shows("painted 20 40").await;
    drop(phone);
    desktop.shows("painted 24 80").await;
    assert_eq!(desktop.emulator.size(), (80, 24));
    workspace.refuses("terminal.open", json!({"size": {"cols": 0, "rows": 24}}), "bad_request").await;
}

async fn shell_carries_on_through_a_crash_of_the_host(location: Location) {
    let mut rig = Rig::start_at(location, "");
    let mut command = rig.command(&[
        "shell",
        "--tty",
        "--workspace",
        &rig.place("work"),
        "--",
        "sh",
        "-c",
        "echo one; until [ -e go ]; do sleep .05; done; echo two; read x; exit $x",
    ]);
    let mut shell =
        command.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut output = shell.stdout.take().unwrap();
    let mut line = [0; 5];
    output.read_exact(&mut line).unwrap();
    rig.stop(Signal::KILL);
    rig.write("work/go", "");
    rig.serve();
    output.read_exact(&mut line).unwrap();
    assert_eq!(&line, b"two\r\n");
    shell.stdin.take().unwrap().write_all(b"9\n").unwrap();
    assert_eq!(shell.wait().unwrap().code(), Some(9));
}
