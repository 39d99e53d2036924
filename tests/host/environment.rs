//! The environment that agents, commands and terminals get from the user's login shell.

use std::{fs, os::unix::fs::symlink};

use rustix::process::Signal;
use serde_json::json;

use crate::{locations::local_and_ssh, rig::*, screen::Screen};

local_and_ssh! {
    the_environment_is_read_through_what_people_put_in_their_profiles,
    a_terminal_with_no_locale_erases_whole_characters,
}

/// A host as a service manager starts it, for a user whose shell is bash.
fn prepare(location: Location, config: &str, profile: &str) -> Rig {
    let mut rig = Rig::prepare_at(location, config);
    rig.write("home/.profile", profile);
    match &rig.remote {
        Some(remote) => remote.append("rc", "export SHELL=/bin/bash"),
        None => rig.env.push(("SHELL", "/bin/bash".into())),
    }
    rig
}

/// Makes `folder/name` a link to a program on this machine.
fn install(rig: &Rig, folder: &str, name: &str, program: &str) {
    fs::create_dir_all(rig.path(folder)).unwrap();
    symlink(which::which(program).unwrap(), rig.path(folder).join(name)).unwrap();
}

fn sh(rig: &Rig, script: &str) -> String {
    rig.text(&["shell", "--workspace", &rig.place("work"), "--", "sh", "-c", script]).trim().into()
}

/// The config of an agent `late`, whose program is found only on the profile's PATH.
fn late_agent() -> String {
    format!("[agents.late]\ncommand = 'late'\nargs = ['{AGENTS}/scripted.mjs', '~']")
}

#[tokio::test]
async fn the_login_shells_path_comes_before_the_hosts() {
    let profile = "[ -n \"$LOADED\" ] || export LOADED=1 PATH=\"~/new:$PATH\"";
    let mut rig = prepare(Location::Local, "", profile);
    install(&rig, "old", "runtime", "false");
    install(&rig, "home/new", "runtime", "true");
    rig.env.push(("PATH", format!("{}:{}", rig.path("old").display(), std::env::var("PATH").unwrap())));
    rig.serve();
    assert_eq!(sh(&rig, "command -v runtime"), rig.path("home/new/runtime").display().to_string());
    let chat = rig.chat().await;
    chat.turn("env PATH").await;
    assert_says(&chat.reply().await, &[&format!("PATH={}:", rig.path("home/new").display())]);

    // A terminal's own login shell must not find that the profile has run already.
    let work = rig.workspace().await;
    let terminal = work.call("terminal.open", json!({"size": {"cols": 80, "rows": 24}})).await;
    let mut screen = Screen::attach(&work.host, &string(&terminal["id"]), json!({"after": 0})).await;
    screen.press("runtime; echo code $?\r").await;
    screen.shows("code 0").await;
}

#[tokio::test]
async fn an_agent_is_found_after_a_login_shell_that_hung_once() {
    let profile = "mkdir ~/warm 2>/dev/null && { echo $$ > ~/hung; sleep 600; }\ncase $- in *i*) PATH=~/tools:$PATH; esac";
    let mut rig = prepare(Location::Local, &late_agent(), profile);
    install(&rig, "home/tools", "late", "node");
    rig.serve();
    let chat = Chat::new(rig.controller().await, "late").await;
    chat.turn("say Found").await;
    assert_eq!(chat.reply().await, "Found");
    let hung = rig.read("home/hung").trim().parse().unwrap();
    eventually("the first shell is ended", || !is_alive(hung)).await;
}

#[tokio::test]
async fn an_agent_is_found_once_its_installer_has_changed_the_profile() {
    let mut rig = prepare(Location::Local, &late_agent(), "");
    rig.serve();
    assert_eq!(sh(&rig, "command -v late || echo missing"), "missing");
    install(&rig, "home/tools", "late", "node");
    rig.write("home/.profile", "PATH=~/tools:$PATH");
    rig.cli(&["chat", "new", "--agent", "late", "--workspace", "work"]);
}

async fn the_environment_is_read_through_what_people_put_in_their_profiles(location: Location) {
    // As with nvm, only an interactive shell gets as far as the token.
    let interactive = "case $- in *i*) export TOKEN=given GPG_TTY=$(tty); esac";
    for profile in [
        format!("printf 'Update? [Y/n] '; read answer; read again; cat\n{interactive}"),
        format!("printf '\\377\\033]0;title\\007'; sleep 600 &\ncd /; set -u; alias sh=false\n{interactive}"),
        format!("{interactive}\nexec sh"),
        format!("[ -n \"$TMUX\" ] || exec false\n{interactive}"),
        format!("exec >>~/session.log\n{interactive}"),
        "export TOKEN=given; case $- in *i*) exit; esac".into(),
    ] {
        let mut rig = prepare(location, "", &profile);
        rig.serve();
        assert_eq!(sh(&rig, "echo $TOKEN $TMUX $GPG_TTY $DAYMARK_REPORT"), "given", "{profile}");
    }
}

#[tokio::test]
async fn an_ssh_agent_that_the_profile_starts_is_used_unless_the_host_has_one() {
    let profile = "eval $(ssh-agent -s); echo $SSH_AGENT_PID > ~/pid";
    let agent = |rig: &Rig| rig.read("home/pid").trim().parse::<i32>().unwrap();
    let mut first = prepare(Location::Local, "", profile);
    first.serve();
    assert_says(&sh(&first, "ssh-add -l || :"), &["no identities"]);
    let socket = sh(&first, "echo $SSH_AUTH_SOCK");
    let used = agent(&first);
    scopeguard::defer! { kill(used) }
    first.stop(Signal::TERM);

    let mut second = prepare(Location::Local, "", profile);
    second.env.push(("SSH_AUTH_SOCK", socket.clone()));
    second.serve();
    assert_eq!(sh(&second, "echo $SSH_AUTH_SOCK"), socket);
    eventually("the unused agent has ended", || !is_alive(agent(&second))).await;
    assert_says(&sh(&second, "ssh-add -l || :"), &["no identities"]);
}

async fn a_terminal_with_no_locale_erases_whole_characters(location: Location) {
    let rig = Rig::start_at(location, "");
    let work = rig.workspace().await;
    // With `-e` bash edits the line, by its locale. Without, the kernel does.
    let script = "for how in -e -r; do read $how -p \"type$how \" line; printf %s \"$line\" | od -An -tx1 >> typed; done";
    let mut screen = Screen::attach(&work.host, &work.terminal(script).await, json!({"after": 0})).await;
    for prompt in ["type-e", "type-r"] {
        screen.shows(prompt).await;
        screen.press("añ\x7fb\r").await;
    }
    eventually("both lines are read", || rig.read("work/typed").lines().count() == 2).await;
    assert_eq!(rig.read("work/typed").split_whitespace().collect::<String>(), "61626162");
}
