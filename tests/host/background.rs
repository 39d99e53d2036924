//! A host that outlives the command which started it, and the commands around it.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use daymark::Controller;
use rustix::process::{Pid, Signal, getsid};
use serde_json::{Value, json};

use crate::rig::*;

const ANY_PORT: &str = "listen = '127.0.0.1:0'";

/// Stops whatever host is left in the background.
fn background(config: &str) -> impl std::ops::DerefMut<Target = Rig> + use<> {
    scopeguard::guard(Rig::prepare(config), |rig| drop(rig.run(&["stop"], b"")))
}

/// Puts a shell script first on the PATH, in place of a program that would act on this machine's own session.
fn stand_in(rig: &mut Rig, name: &str, script: &str) {
    fs::create_dir_all(rig.path("bin")).unwrap();
    write_script(&rig.path("bin").join(name), script);
    rig.env.push(("PATH", format!("{}:{}", rig.path("bin").display(), std::env::var("PATH").unwrap())));
}

fn pid(of: &Value) -> i32 {
    of["pid"].as_i64().unwrap() as i32
}

#[tokio::test]
async fn start_detaches_and_two_at_once_give_one_host() {
    let rig = background(ANY_PORT);
    let both =
        [(); 2].map(|()| rig.command(&["start", "--json", "work"]).stdout(Stdio::piped()).spawn().unwrap());
    let both =
        both.map(|it| serde_json::from_slice::<Value>(&it.wait_with_output().unwrap().stdout).unwrap());
    assert!(pid(&both[0]) == pid(&both[1]) && both[0]["started"] != both[1]["started"], "{both:?}");
    let host = Pid::from_raw(pid(&both[0]));
    assert_eq!(getsid(host).ok(), host, "closing its terminal does not reach it");

    let phone = Controller::pair(&string(&both[1]["invitation"]), "Phone").await.unwrap();
    let chat = Chat::new(phone, "scripted").await;
    chat.send("wait go\nsay Done alone").await;
    let id = chat.id.clone();
    let terminal = rig.workspace().await.terminal("exec sleep 600").await;
    drop(chat);
    rig.write("work/go", "");
    rig.cli(&["chat", "wait", &id]);
    assert_eq!(rig.field(&["chat", "show", &id, "--last", "1"], "text"), "Done alone");

    rig.configure("lisen = 1");
    rig.fails(&["restart", "--config", "/dev/null"], &["goes on as it is", "line 2", "`listen`"]);
    rig.configure(ANY_PORT);
    assert_eq!(rig.cli(&["restart"])[0]["url"], both[0]["url"]);
    assert_eq!(pluck(&rig.cli(&["shell", "--list"]), "id"), [terminal]);
    assert_eq!(rig.field(&["shell", "--list"], "state"), "running");
    rig.cli(&["stop"]);
    assert!(!rig.path("data/host.json").exists());
    let traces = rig.read("data/traces/host.log");
    assert!(traces.matches("stopping").count() == 2 && !traces.contains("#pair="), "{traces}");
}

#[test]
fn start_says_why_the_host_did_not() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let rig = background(&format!("listen = '{}'", taken.local_addr().unwrap()));
    rig.fails(&["start"], &["already in use", "--listen"]);
    rig.fails(&["start", "nowhere"], &["nowhere"]);
    rig.configure("max_agents = \"5\"");
    rig.fails(&["start"], &["config.toml", "line 2", "a whole number", "max_agents = 128"]);
}

#[test]
fn a_stale_rendezvous_harms_no_one_and_a_later_ones_is_left_alone() {
    let mut rig = background(ANY_PORT);
    rig.serve();
    let mut stale: Value = serde_json::from_str(&rig.read("data/host.json")).unwrap();
    let address = rig.address();
    rig.stop(Signal::KILL);
    // The recorded pid now belongs to another program, and the recorded port never answers.
    let mut other = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let silent = TcpListener::bind(address);
    stale["pid"] = other.id().into();
    rig.write("data/host.json", &stale.to_string());
    rig.fails(&["stop"], &["No host is running"]);
    assert_eq!(rig.cli(&["start"])[0]["started"], true);
    rig.cli(&["stop"]);
    assert!(other.try_wait().unwrap().is_none());
    drop((other.wait().unwrap(), silent));

    rig.serve();
    stale["machine"] = "another".into();
    rig.write("data/host.json", &stale.to_string());
    rig.fails(&["status"], &["on the machine another"]);
    assert!(rig.stop(Signal::TERM).success());
    assert_eq!(rig.read("data/host.json"), stale.to_string());
}

#[tokio::test]
async fn stop_names_the_turns_that_it_interrupts_or_waits_for_them() {
    let mut rig = Rig::start("");
    let chat = rig.chat().await;
    chat.turn("run true").await;
    assert_eq!(
        chat.host.call::<Value>("host.stop", json!({"if_idle": true})).await.unwrap_err().code(),
        "busy"
    );
    assert_says(&rig.text(&["stop"]), &["has stopped", "interrupted", &chat.id, "asking", "run true"]);
    assert!(rig.process.take().unwrap().wait().unwrap().success());
    rig.serve();

    let chat = chat.on(rig.controller().await);
    chat.send("wait go\nsay Finished").await;
    let mut stop = rig.command(&["stop", "--when-idle"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(stop.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_says(&said.nth(1).unwrap(), &[&chat.id]);
    rig.write("work/go", "");
    assert_eq!(said.last().unwrap(), "The host has stopped.");
    assert!(stop.wait().unwrap().success() && rig.process.take().unwrap().wait().unwrap().success());
    assert_eq!(rig.cli(&["replay", "--type", "TurnEnded"])[1]["data"]["outcome"], "completed");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_host_outlasts_an_upgrade_that_removes_its_folder() {
    let mut rig = background(ANY_PORT);
    let built = rig.command(&[]).get_program().to_owned();
    let home = rig.path("home");
    let sh = |script: &str| {
        assert!(
            Command::new("sh")
                .args(["-ec", script])
                .arg(&built)
                .current_dir(&home)
                .status()
                .unwrap()
                .success()
        );
    };
    sh(r#"mkdir bin 1.0 1.1; cp "$0" 1.0/daymark; cp "$0" 1.1/daymark; ln -s ../1.0/daymark bin/daymark"#);
    let service = ["service", "install", "--print"];
    // As mise runs it: by the versioned path, with a link beside that.
    sh("ln -s 1.0 latest");
    rig.launcher = Some(r#"shift; exec ~/1.0/daymark "$@""#);
    assert_says(&rig.text(&service), &["/home/latest/daymark"]);
    // Other spellings of the versioned path are no better than it.
    sh("ln -s home ../linked-home; mkdir 1.0/share");
    for launcher in [
        r#"shift; HOME=$PWD/linked-home; exec ~/1.0/daymark "$@""#,
        r#"shift; PATH=$PWD/linked-home/1.0:$PATH; exec daymark "$@""#,
        r#"shift; cd ~/1.0/share; exec ../daymark "$@""#,
    ] {
        rig.launcher = Some(launcher);
        assert_says(&rig.text(&service), &["/home/latest/daymark"]);
    }
    // With no link of a known name, a linked folder is the best path.
    sh("mv latest profile");
    rig.launcher = Some(r#"shift; exec ~/profile/daymark "$@""#);
    assert_says(&rig.text(&service), &["/home/profile/daymark"]);
    sh("mv profile latest");
    rig.launcher = Some(r#"shift; PATH=~/bin:$PATH; exec daymark "$@""#);
    assert_says(&rig.text(&service), &["/home/bin/daymark"]);
    rig.launcher = Some(r#"shift; exec home/bin/daymark "$@""#);
    let host = pid(&rig.cli(&["start", "work"])[0]);
    rig.launcher = None;

    sh("rm -r 1.0");
    rig.fails(&["restart"], &["goes on as it is", "/home/bin/daymark"]);
    sh("ln -sf ../1.1/daymark bin/daymark");
    let chat = rig.chat().await;
    chat.turn("say Still here").await;
    assert_eq!(chat.reply().await, "Still here");
    rig.workspace().await.terminal("touch opened").await;
    eventually("a terminal has run", || rig.path("work/opened").exists()).await;

    chat.send("say Before\nwait go\nsay , and after").await;
    chat.until_record("text", "Before").await;
    rig.cli(&["restart"]);
    rig.write("work/go", "");
    let chat = chat.on(rig.controller().await);
    chat.rest().await;
    assert_eq!(chat.reply().await, "Before, and after");
    assert_eq!(fs::read_link(format!("/proc/{host}/exe")).unwrap(), home.join("1.1/daymark"));
    // The new host knows the link too.
    sh("mv 1.1 1.2; ln -sf ../1.2/daymark bin/daymark");
    assert_eq!(pid(&rig.cli(&["restart"])[0]), host);
}

#[tokio::test]
async fn a_turn_holds_off_sleep_until_it_or_the_host_ends() {
    let mut rig = Rig::prepare("keep_awake = true");
    for name in ["systemd-inhibit", "gnome-session-inhibit", "caffeinate"] {
        stand_in(&mut rig, name, r#"echo "$*" > "$0.held"; cat; rm "$0.held""#);
    }
    rig.serve();
    let chat = rig.chat().await;
    let held = rig.path("bin/systemd-inhibit.held");
    let is_held = || fs::read_to_string(&held).is_ok_and(|args| args.contains("--what=idle"));
    assert!(!held.exists());
    chat.send("wait go").await;
    eventually("it is held", is_held).await;
    rig.write("work/go", "");
    eventually("it is let go", || !held.exists()).await;
    chat.send("wait never").await;
    eventually("it is held again", is_held).await;
    rig.stop(Signal::KILL);
    eventually("it has gone with the host", || !held.exists()).await;
}

#[tokio::test]
async fn open_starts_the_host_and_gives_the_browser_a_private_page_that_pairs() {
    let mut rig = background(ANY_PORT);
    stand_in(&mut rig, "browser", r#"echo "$1" > "$0.link""#);
    rig.env.push(("BROWSER", "browser".into()));
    assert_eq!(rig.cli(&["open", "work"])[0]["opened"], true);
    eventually("the browser has it", || rig.read("bin/browser.link").ends_with('\n')).await;
    let page = url::Url::parse(&rig.read("bin/browser.link")).unwrap().to_file_path().unwrap();
    assert_eq!(fs::metadata(&page).unwrap().permissions().mode() & 0o777, 0o600);
    let page = fs::read_to_string(page).unwrap();
    let link = page.split_once("url=").unwrap().1.split_once('"').unwrap().0;
    assert!(!rig.read("bin/browser.link").contains(link.split_once('=').unwrap().1));
    let browser = Controller::pair(link, "Browser").await.unwrap();
    assert_eq!(first(&browser, "workspace.watch", json!({})).await[0]["name"], "work");

    // A snap can read only its own folder.
    fs::create_dir_all(rig.path("home/snap/browser/common")).unwrap();
    rig.cli(&["open"]);
    eventually("the snap has it", || rig.read("bin/browser.link").contains("/snap/browser/common/")).await;
}

#[test]
fn on_the_local_network_the_link_has_its_address_and_says_what_http_lacks() {
    let rig = background(ANY_PORT);
    let own: Vec<_> = if_addrs::get_if_addrs()
        .unwrap()
        .into_iter()
        .filter(|it| it.is_oper_up() && it.ip().is_ipv4())
        .collect();
    if own.iter().all(|it| it.is_loopback() || it.is_link_local()) {
        return rig.fails(&["serve", "--lan"], &["on no network"]);
    }
    let said = rig.text(&["start", "--lan"]);
    assert!(
        own.iter().any(|it| !it.is_loopback() && said.contains(&format!("  http://{}:", it.ip()))),
        "{said}"
    );
    assert_says(&said, &["█", "alter the page", "notifications", "tailscale serve"]);
    assert!(rig.field(&["open", "--print"], "invitation").starts_with("http://127.0.0.1:"));
}

#[test]
fn traces_rotate() {
    let rig = background(ANY_PORT);
    fs::create_dir_all(rig.path("data/traces")).unwrap();
    for over in [0, 1] {
        for name in ["host.log.1", "host.log.2", "host.log.3"] {
            rig.write(&format!("data/traces/{name}"), name);
        }
        rig.write("data/traces/host.log", &"\n".repeat((4 << 20) + over));
        rig.cli(&["start"]);
        rig.cli(&["stop"]);
        assert_eq!(
            (files(&rig.path("data/traces")).len(), rig.read("data/traces/host.log.3")),
            (4, "host.log.2".into())
        );
        // A file at the limit takes one more line.
        assert_eq!(rig.read("data/traces/host.log.1")[(4 << 20) + over..].lines().count(), 1 - over);
        assert!(rig.read("data/traces/host.log").len() < 1 << 20);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_service_is_a_unit_that_systemd_accepts_and_that_outlasts_a_logout() {
    let mut rig = background(ANY_PORT);
    let data = rig.path("my 100% data é").display().to_string();
    rig.env.push(("DAYMARK_DATA_DIR", data));
    let unit = rig.path("home/.config/systemd/user/daymark.service");
    stand_in(&mut rig, "loginctl", r#"echo "loginctl $*" >> "$HOME/calls""#);
    stand_in(&mut rig, "systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
    rig.fails(&["service", "install"], &["needs systemd", "daymark start", "Failed to connect"]);
    assert!(!unit.exists());

    let start = format!(
        r#"line=$(sed -n 's/^ExecStart=//p' '{}' | sed s/%%/%/g); exec >/dev/null 2>&1; eval "exec env -u DAYMARK_DATA_DIR $line" &"#,
        unit.display()
    );
    stand_in(
        &mut rig,
        "systemctl",
        &format!(r#"echo "$*" >> "$HOME/calls"; if [ "$2$3" = enable--now ]; then {start} fi"#),
    );
    rig.cli(&["service", "install", "work"]);
    assert_eq!(rig.field(&["workspace", "list"], "name"), "work");
    // The hub's unit names where the program will be.
    let hub = include_str!("../../config/daymark-hub.service")
        .replace("/usr/local/bin/daymark", env!("CARGO_BIN_EXE_daymark"));
    rig.write("daymark-hub.service", &hub);
    let mut verify = Command::new("systemd-analyze");
    let verified = verify
        .args(["verify", "--man=no", "--generators=no"])
        .args([&unit, &rig.path("daymark-hub.service")])
        .output()
        .unwrap();
    let complaints = String::from_utf8_lossy(&verified.stderr);
    assert!(verified.status.success() && !complaints.contains("daymark"), "{complaints}");

    rig.cli(&["service", "uninstall"]);
    let calls = [
        "--user daemon-reload",
        "--user enable --now daymark.service",
        "loginctl enable-linger",
        "--user disable --now daymark.service",
        "--user daemon-reload",
    ];
    assert_eq!((rig.read("home/calls").lines().collect::<Vec<_>>(), unit.exists()), (calls.into(), false));
}

#[test]
fn doctor_checks_each_part_and_says_what_to_do() {
    let mut rig = Rig::start("");
    let findings = rig.cli(&["doctor"]);
    assert_eq!(
        pluck(&findings, "check"),
        ["config", "data", "port", "agents", "browser", "git", "ssh", "hub"]
    );
    assert_eq!(pluck(&findings, "state"), ["ok"; 8], "{findings:?}");
    rig.stop(Signal::TERM);

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    rig.configure(&format!(
        "listen = '{}'\n[browser]\ndriver = 'absent'\n[agents.lost]\ncommand = 'absent'",
        taken.local_addr().unwrap()
    ));
    fs::set_permissions(rig.path("data"), fs::Permissions::from_mode(0o755)).unwrap();
    rig.write("data/keys/hub.json", "{");
    stand_in(&mut rig, "git", "echo git version 2.17.1");
    stand_in(&mut rig, "ssh", "exit 127");
    let output = rig.run(&["doctor"], b"");
    let remedies = [
        "chmod 700",
        "set `listen`",
        "Fix [agents.lost]",
        "remove `driver`",
        "2.23 or later",
        "OpenSSH's client",
        "enroll` again",
    ];
    assert_says(&String::from_utf8_lossy(&output.stdout), &remedies);
    assert!(!output.status.success());
}

#[test]
fn a_shell_completes_commands_and_help_has_examples() {
    let rig = Rig::prepare("");
    rig.write("completions", &rig.text(&["completions", "bash"]));
    let complete = "source completions; COMP_WORDS=(daymark log res); COMP_CWORD=2; _daymark daymark res log; echo $COMPREPLY";
    assert_eq!(
        Command::new("bash").args(["-c", complete]).current_dir(rig.path("")).output().unwrap().stdout,
        b"restore\n"
    );
    assert_says(&rig.text(&["--help"]), &["Examples:", "daymark open"]);
}

#[tokio::test]
async fn a_config_works_as_people_save_it() {
    let mut rig = Rig::prepare("");
    fs::create_dir(rig.path("home/Mes outils été")).unwrap();
    std::os::unix::fs::symlink(which::which("node").unwrap(), rig.path("home/Mes outils été/node")).unwrap();
    std::os::unix::fs::symlink(format!("{AGENTS}/scripted.mjs"), rig.path("home/Mes outils été/agent.mjs"))
        .unwrap();
    let lines = [
        "\u{feff}keep_awake = false",
        "[agents.mine]",
        "command = '~/Mes outils été/node'",
        "args = ['~/Mes outils été/agent.mjs', '~/Mes outils été']",
    ];
    rig.write("config.toml", &lines.join("\r\n"));
    rig.env.push(("DAYMARK_DATA_DIR", "~/Mes outils été/données".into()));
    rig.serve();
    let chat =
        Chat::new(Controller::local(&rig.path("home/Mes outils été/données")).await.unwrap(), "mine").await;
    chat.turn("say Bonjour").await;
    assert_eq!(chat.reply().await, "Bonjour");
}
