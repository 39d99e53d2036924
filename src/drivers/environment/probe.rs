//! Runs a login shell to read its environment, on the host or on a remote machine.

use std::ffi::OsString;

use anyhow::{Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::Environment;

/// The size limit of the shell's output, including greetings.
const MAX_OUTPUT: u64 = 4 << 20;
/// The line that `probe.sh` prints after the shell exits. A job from the profile may keep the pipe open.
const ENDED: &[u8] = b"daymark-shell-ended\n";
/// Variables that describe the probing shell rather than the user, and so are dropped.
const TRANSIENT: [&str; 19] = [
    "PWD",
    "OLDPWD",
    "SHLVL",
    "_",
    "SHELLOPTS",
    "BASHOPTS",
    "COLUMNS",
    "LINES",
    "GPG_TTY",
    "TMUX",
    "STY",
    "ZELLIJ",
    "AWKPATH",
    "AWKLIBPATH",
    "SSH_CONNECTION",
    "DAYMARK_BINARY",
    "DAYMARK_MARK",
    "DAYMARK_PIPE",
    "DAYMARK_REPORT",
];

/// How the shell is run.
#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    /// Version managers such as nvm set themselves up only in an interactive shell.
    Interactive,
    /// Interactive, with protection against a profile that starts tmux or redirects the shell's output.
    Guarded,
    /// Not interactive, which skips the part of a profile that is most likely to fail.
    Batch,
}

impl Mode {
    /// The probe's command. It needs `DAYMARK_REPORT` set to `sh` commands that print the environment.
    pub fn argv(self) -> [OsString; 5] {
        ["/bin/sh", "-c", include_str!("probe.sh"), "sh", self.into()].map(Into::into)
    }
}

/// Reads lines until `parse` finds the report at the end. Returns `None` if the shell exits without one.
pub async fn read_report(
    output: impl AsyncRead + Unpin,
    parse: impl Fn(&[u8]) -> Option<Environment>,
) -> Result<Option<Environment>> {
    let mut output = BufReader::new(output).take(MAX_OUTPUT + 1);
    let mut printed = Vec::new();
    while output.read_until(b'\n', &mut printed).await? > 0 && !printed.ends_with(ENDED) {
        ensure!(output.limit() > 0, "it printed over 4 MiB");
        if let Some(mut variables) = parse(&printed) {
            variables.retain(|name, _| !TRANSIENT.contains(&name.as_str()));
            return Ok(Some(variables));
        }
    }
    Ok(None)
}
