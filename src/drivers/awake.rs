//! Prevents idle sleep while agents work. Closing the lid is not affected.

use std::process::Stdio;

use tokio::process::{ChildStdin, Command};

const WHY: &str = "An agent is working";

/// Commands that inhibit sleep while their child, `cat`, runs. GNOME respects only its own inhibitor.
const INHIBITORS: [&[&str]; 3] = [
    &["systemd-inhibit", "--what=idle", "--who=Daymark", "--why", WHY],
    &["gnome-session-inhibit", "--inhibit", "suspend", "--app-id", "Daymark", "--reason", WHY],
    &["caffeinate", "-i"],
];

/// Inhibits sleep until it is dropped or this process ends in any way, since both close `cat`'s input.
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
