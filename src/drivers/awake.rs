//! Keeps the machine from going to sleep for being idle. Closing the lid still does what it did.

use std::process::Stdio;

use tokio::process::{ChildStdin, Command};

const WHY: &str = "An agent is working";

/// Each holds off sleep while it runs `cat`. GNOME heeds only its own.
const INHIBITORS: [&[&str]; 3] = [
    &["systemd-inhibit", "--what=idle", "--who=Daymark", "--why", WHY],
    &["gnome-session-inhibit", "--inhibit", "suspend", "--app-id", "Daymark", "--reason", WHY],
    &["caffeinate", "-i"],
];

/// Lasts until it is dropped or this process ends, however it ends, since either closes `cat`'s input.
pub struct Awake {
    _inputs: Vec<ChildStdin>,
}

impl Awake {
    /// Uses whichever inhibitors this machine has. A server may have none, and does not sleep.
    pub fn begin() -> Self {
        let start = |argv: &[&str]| {
            let mut command = Command::new(argv[0]);
            command
                .args(&argv[1..])
                .arg("cat")
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            let mut child = command.spawn().ok()?;
            let input = child.stdin.take();
            tokio::spawn(async move { child.wait().await });
            input
        };
        Self { _inputs: INHIBITORS.into_iter().filter_map(start).collect() }
    }
}
