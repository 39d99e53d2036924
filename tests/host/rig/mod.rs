//! A host in a folder of its own, with the scripted agent. Waits are for conditions, never for durations.

mod browser;
mod device;
mod hub;
mod network;
mod remote;
pub mod tailscale;

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    ops::Range,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Output, Stdio},
    sync::{
        atomic::{AtomicU32, Ordering},
        mpsc,
    },
    time::{Duration, Instant},
};

use daymark::Controller;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

pub use {browser::*, device::*, hub::*, network::*, remote::*};

/// The timeout for every wait. Only a failing test reaches it.
pub const TIMEOUT: Duration = Duration::from_secs(90);
pub const AGENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents");

pub struct Rig {
    pub process: Option<Child>,
    /// What `serve --json` printed.
    pub ready: Value,
    pub env: Vec<(&'static str, String)>,
    pub listen: String,
    /// A bash script that wraps the binary. It gets the binary and its arguments as `"$@"`.
    pub launcher: Option<&'static str>,
    /// The SSH machine that has the workspace, if the workspace is not local.
    pub remote: Option<Remote>,
    root: PathBuf,
    _dir: TempDir,
    /// Ends the run if a test hangs where it has no deadline of its own.
    watchdog: mpsc::Sender<()>,
}

impl Rig {
    /// Prepares a host without starting it. `config` goes at the top of the config file.
    pub fn prepare(config: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let rig = Self {
            process: None,
            ready: Value::Null,
            env: Vec::new(),
            launcher: None,
            remote: None,
            listen: "127.0.0.1:0".into(),
            root: dir.path().canonicalize().unwrap(),
            _dir: dir,
            watchdog: watchdog(),
        };
        for folder in ["work", "home", "agent"] {
            fs::create_dir(rig.path(folder)).unwrap();
        }
        rig.configure(config);
        rig
    }

    pub fn start(config: &str) -> Self {
        let mut rig = Self::prepare(config);
        rig.serve();
        rig
    }

    pub fn configure(&self, config: &str) {
        // Otherwise the host would keep the tester's own machine awake.
        let config = if config.contains("keep_awake") {
            config.into()
        } else {
            format!("keep_awake = false\n{config}")
        };
        let args = json!([format!("{AGENTS}/scripted.mjs"), self.path("agent")]);
        let ssh = self
            .remote
            .as_ref()
            .map(|remote| format!("ssh_config = {:?}\n", remote.path("ssh_config")))
            .unwrap_or_default();
        self.write(
            "config.toml",
            &format!("{ssh}{config}\n[agents.scripted]\ncommand = \"node\"\nargs = {args}\n"),
        );
    }

    /// Resets the watchdog. A deliberately long test must call this now and then.
    pub fn reset_watchdog(&self) {
        self.watchdog.send(()).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// The binary with a cleared environment, which agents inherit.
    pub fn command(&self, args: &[&str]) -> Command {
        let binary = &*std::env::var("DAYMARK_BIN").unwrap_or(env!("CARGO_BIN_EXE_daymark").into());
        let mut command = Command::new(self.launcher.map_or(binary, |_| "bash"));
        command.args(self.launcher.iter().flat_map(|script| ["-c", script, "bash", binary]));
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.path("home"));
        command.env("DAYMARK_DATA_DIR", self.path("data")).env("DAYMARK_CONFIG", self.path("config.toml"));
        command.envs(self.env.clone()).args(args).current_dir(&self.root).stdin(Stdio::null());
        command
    }

    pub fn serve(&mut self) {
        if self.remote.is_none() {
            return self.launch(&["serve", "work"]);
        }
        self.launch(&["serve"]);
        self.cli(&["workspace", "add", &self.place("work")]);
    }

    pub fn launch(&mut self, server: &[&str]) {
        let log = fs::File::options().create(true).append(true).open(self.path("host.log")).unwrap();
        let mut command = self.command(&[server, &["--json", "--listen", &self.listen]].concat());
        let process = self.process.insert(command.stdout(Stdio::piped()).stderr(log).spawn().unwrap());
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next();
        self.ready =
            serde_json::from_str(&line.unwrap_or_else(|| panic!("{}", self.read("host.log"))).unwrap())
                .unwrap();
    }

    /// The address that it listens on, with its port.
    pub fn address(&self) -> String {
        let rendezvous: Value = serde_json::from_str(&self.read("data/host.json")).unwrap();
        string(&rendezvous["url"]).replace("http://", "").replace('/', "")
    }

    pub fn stop(&mut self, signal: Signal) -> ExitStatus {
        let mut process = self.process.take().unwrap();
        kill_process(Pid::from_child(&process), signal).unwrap();
        process.wait().unwrap()
    }

    pub fn run(&self, args: &[&str], input: &[u8]) -> Output {
        let mut command = self.command(args);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A command may refuse its input before it has read all of it.
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap()
    }

    /// What a command that succeeds prints for people.
    #[track_caller]
    pub fn text(&self, args: &[&str]) -> String {
        let output = self.run(args, b"");
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// What a command that succeeds prints with `--json`.
    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> Vec<Value> {
        self.text(&[&["--json"], args].concat())
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// One field of the one object that a command prints.
    #[track_caller]
    pub fn field(&self, args: &[&str], name: &str) -> String {
        let [value] = &self.cli(args)[..] else { panic!("{args:?} should print one object") };
        string(&value[name])
    }

    /// Asserts that a command fails with one line that has these words.
    #[track_caller]
    pub fn fails(&self, args: &[&str], words: &[&str]) {
        let output = self.run(args, b"");
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.lines().count() == 1, "{args:?}: {said}");
        assert_says(&said, words);
    }

    /// The host's resident memory, in MiB.
    pub fn memory(&self) -> f64 {
        let resident =
            Command::new("ps").args(["-o", "rss=", "-p", &self.ready["pid"].to_string()]).output().unwrap();
        String::from_utf8(resident.stdout).unwrap().trim().parse::<f64>().unwrap() / 1024.0
    }

    /// The memory that the host has allocated, in MiB. It leaves out the program's own pages, which grow with
    /// the code that has run. Only Linux tells the two apart.
    pub fn anonymous_memory(&self) -> f64 {
        if !cfg!(target_os = "linux") {
            return self.memory();
        }
        let status = fs::read_to_string(format!("/proc/{}/status", self.ready["pid"])).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
    }

    /// The files in the data folder that have a text, be it plain or compressed.
    pub fn data_files_with(&self, text: &str) -> Vec<String> {
        let has_text = |path: &PathBuf| {
            let bytes = fs::read(path).unwrap_or_default();
            let mut plain = bytes.clone();
            for start in memchr::memmem::find_iter(&bytes, b"\x28\xb5\x2f\xfd") {
                let mut frame = zstd::Decoder::new(&bytes[start..]).unwrap().single_frame();
                let _ = std::io::copy(&mut frame, &mut plain);
            }
            memchr::memmem::find(&plain, text.as_bytes()).is_some()
        };
        files(&self.path("data"))
            .into_iter()
            .filter(has_text)
            .map(|path| path.display().to_string())
            .collect()
    }

    pub async fn controller(&self) -> Controller {
        Controller::local(&self.path("data")).await.unwrap()
    }

    pub async fn chat(&self) -> Chat {
        Chat::new(self.controller().await, "scripted").await
    }

    /// The first workspace, as the host's own command line sees it.
    pub async fn workspace(&self) -> Workspace {
        let host = self.controller().await;
        Workspace { id: first(&host, "workspace.watch", json!({})).await[0]["id"].take(), host }
    }

    /// Every prompt that reached the scripted agent. Also asserts that it never got two at once.
    pub fn prompts(&self) -> Vec<Value> {
        let prompts: Vec<Value> = self
            .read("agent/prompts.jsonl")
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect();
        assert!(prompts.iter().all(|prompt| prompt["overlapped"] == false));
        prompts
    }

    /// The pid of each scripted agent that has started.
    pub fn starts(&self) -> Vec<i32> {
        self.read("agent/starts").lines().map(|pid| pid.parse().unwrap()).collect()
    }
}

fn watchdog() -> mpsc::Sender<()> {
    let (alive, ended) = mpsc::channel();
    let test = std::thread::current();
    std::thread::spawn(move || {
        let silence = std::iter::repeat_with(|| ended.recv_timeout(4 * TIMEOUT)).find_map(Result::err);
        if silence == Some(mpsc::RecvTimeoutError::Timeout) {
            // Write past the test harness, which captures output for a report that it would never print.
            let _ = writeln!(std::io::stderr(), "{} hangs", test.name().unwrap());
            std::process::exit(1);
        }
    });
    alive
}

impl Drop for Rig {
    fn drop(&mut self) {
        if self.process.is_some() {
            self.stop(Signal::KILL);
        }
        if std::thread::panicking() {
            eprintln!("The host's log:\n{}", self.read("host.log"));
        } else {
            assert!(!self.read("host.log").contains("panicked"), "{}", self.read("host.log"));
        }
    }
}

/// Polls for a condition that no feed reports, such as a file or a process.
pub async fn eventually(what: &str, condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < TIMEOUT, "still waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// An address for a server that restarts on it. Its port is below those that the system hands out, so no other
/// test takes it while the server is down.
pub fn fixed_address() -> String {
    const PORTS: Range<u32> = 12_000..20_000;
    static TRIED: AtomicU32 = AtomicU32::new(0);
    // Two runs at once begin at different ports.
    let next = || std::process::id().wrapping_mul(331).wrapping_add(TRIED.fetch_add(1, Ordering::Relaxed));
    let mut addresses = PORTS.map(|_| format!("127.0.0.1:{}", PORTS.start + next() % PORTS.len() as u32));
    // This only binds. A listener could stay open in a process that another test forks.
    let is_free = |address: &String| {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).and_then(|()| socket.bind(address.parse().unwrap())).is_ok()
    };
    addresses.find(is_free).unwrap()
}

/// For plain HTTP on loopback.
pub fn http() -> reqwest::Client {
    #[expect(deprecated, reason = "it is the one that the binary has")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

pub fn is_alive(pid: i32) -> bool {
    test_kill_process(Pid::from_raw(pid).unwrap()).is_ok()
}

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string")).into()
}

pub fn list(value: &Value) -> Vec<Value> {
    value.as_array().unwrap().clone()
}

/// The field `name` of each value.
pub fn pluck(values: &[Value], name: &str) -> Vec<String> {
    values.iter().map(|value| string(&value[name])).collect()
}

#[track_caller]
pub fn assert_says(said: &str, words: &[&str]) {
    assert!(words.iter().all(|word| said.contains(word)), "{said:?} should say {words:?}");
}

/// The files under a folder, at any depth.
pub fn files(folder: &Path) -> Vec<PathBuf> {
    let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build();
    walk.flatten().map(|entry| entry.into_path()).filter(|path| path.is_file()).collect()
}

pub fn kill(pid: i32) {
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
}

/// Writes an executable shell script. Another process writes it, because a file that this process has open
/// while another test forks cannot be run until that child has called `exec`.
pub fn write_script(path: &Path, body: &str) {
    let write = Command::new("sh")
        .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$2""#, "sh", body])
        .arg(path)
        .status();
    assert!(write.unwrap().success());
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
