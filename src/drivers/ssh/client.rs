//! Runs the `ssh` program for one machine: builds its command line, starts scripts, and explains failures.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
};
use uuid::Uuid;

use super::{Result, Script, failed};
use crate::{config::ssh::SshConfig, drivers::environment::Environment, events::label, protocol::Failure};

/// The total timeout for connecting, authenticating and running the remote shell's start-up files.
pub const TIMEOUT: Duration = Duration::from_secs(60);
/// How many bytes are kept of the output before a script starts.
const MAX_GREETING: usize = 8 << 10;

/// Options that override the user's config, which decides everything else.
const OPTIONS: [&str; 10] = [
    // No one is there to answer a prompt.
    "-oBatchMode=yes",
    "-oConnectTimeout=30",
    "-oServerAliveInterval=15",
    "-oServerAliveCountMax=3",
    "-oLogLevel=ERROR",
    "-oControlPersist=no",
    // Disable what an alias sets up for the user's own interactive sessions.
    "-oClearAllForwardings=yes",
    "-oRemoteCommand=none",
    "-oPermitLocalCommand=no",
    "-oEscapeChar=none",
];

/// Makes the command that runs a program under one kind of keeper.
pub type Keeper = fn(&[OsString]) -> Command;

pub struct Client {
    pub name: String,
    /// The arguments for this machine, ending with the destination.
    args: Vec<OsString>,
    pub env: Environment,
    /// The folder that ssh runs in. Socket paths are limited to about 100 bytes, so they are relative to it.
    pub dir: PathBuf,
}

impl Client {
    pub fn new(
        name: &str,
        own: Option<&SshConfig>,
        file: Option<&Path>,
        mut env: Environment,
        dir: PathBuf,
    ) -> Self {
        let SshConfig { host, user, port, identity_file } = own.cloned().unwrap_or_default();
        let settings: [(_, Option<OsString>); 5] = [
            ("-F", file.map(Into::into)),
            ("-l", user.map(Into::into)),
            ("-p", port.map(|port| port.to_string().into())),
            ("-i", identity_file.map(|file| std::path::absolute(&file).unwrap_or(file).into())),
            ("--", Some(host.as_deref().unwrap_or(name).into())),
        ];
        let args = settings.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten();
        // Batch mode is not passed on to a jump host's ssh, which has no terminal but could open a window.
        env.insert("SSH_ASKPASS_REQUIRE".into(), "never".into());
        Self { name: name.into(), args: args.collect(), env, dir }
    }

    /// Builds the command line that makes the remote login shell run `line`.
    pub fn argv(&self, options: &[&str], line: &str) -> Vec<OsString> {
        let options = ["ssh"].iter().chain(&OPTIONS).chain(options).map(OsString::from);
        options.chain(self.args.iter().cloned()).chain([line.into()]).collect()
    }

    pub fn command(&self, keeper: Keeper, argv: &[OsString]) -> Command {
        let mut command = keeper(argv);
        command.envs(&self.env).current_dir(&self.dir);
        command
    }

    /// Starts a script, and returns once it has called `ready`. Earlier output, such as a greeting, is
    /// dropped.
    ///
    /// The script is sent on standard input, so its contents appear in no process's arguments, and the login
    /// shell, of whatever kind, parses only a fixed line.
    pub async fn start(&self, keeper: Keeper, options: &[&str], script: Script) -> Result<Child> {
        let mark = Uuid::new_v4().simple().to_string();
        // In braces, a script that is cut short does not run at all.
        let script = format!("{{ ready() {{ printf {mark}; printf {mark} >&2; }}\n{script}\n}}");
        let line = format!("exec sh -c 'eval \"$(head -c {})\"'", script.len());
        let mut child = self
            .command(keeper, &self.argv(&[&["-T"], options].concat(), &line))
            .spawn()
            .map_err(|error| failed(format!("Cannot run ssh: {error}.")))?;
        let Child { stdin: Some(input), stdout: Some(output), stderr: Some(errors), .. } = &mut child else {
            return Err(failed("ssh was started without pipes."));
        };
        let mut printed = Vec::new();
        let mut stderr = Vec::new();
        let begun = async {
            tokio::join!(
                input.write_all(script.as_bytes()),
                skip_to(&mark, output, &mut printed),
                skip_to(&mark, errors, &mut stderr)
            )
        };
        match tokio::time::timeout(TIMEOUT, begun).await {
            Ok((Ok(()), true, true)) => Ok(child),
            Ok(_) => Err(self.explain(&String::from_utf8_lossy(if stderr.is_empty() {
                &printed
            } else {
                &stderr
            }))),
            Err(_) => Err(failed(format!(
                "{} did not start a shell within {} seconds. Check that ssh gets there from the host without a prompt.",
                self.name,
                TIMEOUT.as_secs()
            ))),
        }
    }

    fn explain(&self, stderr: &str) -> Failure {
        let name = &self.name;
        let lines: Vec<_> = stderr.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let last = label(&lines[lines.len().saturating_sub(3)..].join(" "), 600);
        failed(if stderr.contains("HOST IDENTIFICATION HAS CHANGED") {
            let offending = lines.iter().find(|line| line.starts_with("Offending"));
            format!(
                "The host key of {name} has changed, so the connection was refused: someone may be posing as it. \
                 If you know why it changed, remove the old key with `ssh-keygen -R` on the host. {}",
                label(offending.unwrap_or(&""), 600)
            )
        } else if stderr.contains("Host key verification failed") {
            format!(
                "The host key of {name} is not known. Connect to it once with ssh on the host, and check each key that it shows."
            )
        } else if stderr.contains("Permission denied (") {
            format!(
                "{name} did not let the host in, and Daymark cannot answer a prompt for a password or a passphrase. \
                 Give the host a key for it, or add the key to its SSH agent. ssh said: {last}"
            )
        } else if stderr.contains("Cannot run ssh") {
            "The host has no `ssh`. Install OpenSSH's client there.".into()
        } else if stderr.contains(r"option: \357\273\277") {
            format!(
                "OpenSSH cannot read a config that begins with a byte order mark. Save it without one. {last}"
            )
        } else if last.is_empty() {
            format!("{name} closed the SSH connection without starting a shell.")
        } else {
            format!("Cannot work on {name} over SSH: {last}")
        })
    }
}

/// Reads up to the mark one byte at a time, to leave the rest unread. Returns false if it never comes.
async fn skip_to(mark: &str, from: &mut (impl AsyncRead + Unpin), before: &mut Vec<u8>) -> bool {
    while let Ok(byte) = from.read_u8().await {
        before.push(byte);
        if before.ends_with(mark.as_bytes()) {
            return true;
        } else if before.len() > 2 * MAX_GREETING {
            before.drain(..MAX_GREETING);
        }
    }
    false
}
