//! The keeper for commands. A command may outlive its input, so this keeper watches its output instead.
//! When the host stops reading that, the keeper terminates the command and its descendants.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, ErrorKind},
    process::Stdio,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use sysinfo::Signal;

use crate::drivers::{
    binary,
    keeper::{Supervisor, TICK},
};

#[derive(clap::Args)]
pub struct Keep {
    program: OsString,
    args: Vec<OsString>,
}

/// A command that runs `argv` under this keeper, with pipes.
pub fn command(argv: &[impl AsRef<OsStr>]) -> tokio::process::Command {
    let mut command = binary::command();
    command.args(["keep-command", "--"]).args(argv);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.into()
}

impl Keep {
    /// The keeper's main function. Returns the exit code to pass on. If the command exits by itself, its
    /// descendants keep running, as they do with ssh.
    pub fn run(self) -> io::Result<u8> {
        let mut supervisor = Supervisor::begin()?;
        let child = match std::process::Command::new(&self.program).args(&self.args).spawn() {
            Ok(child) => child.id(),
            // 127 and 126 are the codes that a shell would return.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                eprintln!("Cannot run {}: it was not found.", self.program.display());
                return Ok(127);
            }
            Err(error) => {
                eprintln!("Cannot run {}: {error}.", self.program.display());
                return Ok(126);
            }
        };
        // Release the keeper's copy of the pipe, so that the host notices when the command closes its input.
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;

        let output = io::stdout();
        loop {
            // Check the output after an exit too, because a command that died of a broken pipe did not
            // finish.
            let exit = supervisor.reap(child);
            let wait = if exit.is_some() { Timespec::default() } else { TICK };
            // A pipe has no priority data, but macOS reports a lost reader only if some event is requested.
            let mut waits = [
                PollFd::new(&output, PollFlags::RDBAND),
                PollFd::from_borrowed_fd(supervisor.signals(), PollFlags::IN),
            ];
            if supervisor.is_stopped()
                || (poll(&mut waits, Some(&wait)).is_ok() && !waits[0].revents().is_empty())
            {
                return Ok(supervisor.terminate_all(child, Signal::Term));
            }
            if let Some(code) = exit {
                return Ok(code);
            }
        }
    }
}
