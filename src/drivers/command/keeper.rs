//! A command's keeper. The end of its input is an ordinary event for a command, so this keeper watches its
//! output instead: once the host no longer reads that, the command and all that it started are ended.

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
    keeper::{Keeping, TICK},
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
    /// The keeper's whole life. Returns the exit code to pass on. What a command leaves running when it exits
    /// by itself goes on, as it does with ssh.
    pub fn run(self) -> io::Result<u8> {
        let mut keeping = Keeping::begin()?;
        let child = match std::process::Command::new(&self.program).args(&self.args).spawn() {
            Ok(child) => child.id(),
            // A shell gives these codes.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                eprintln!("Cannot run {}: it was not found.", self.program.display());
                return Ok(127);
            }
            Err(error) => {
                eprintln!("Cannot run {}: {error}.", self.program.display());
                return Ok(126);
            }
        };
        // The host should learn when the command closes its input.
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;

        let output = io::stdout();
        loop {
            // The output is checked after an exit too: a command that died of losing its reader did not finish.
            let exit = keeping.exit_of(child);
            let wait = if exit.is_some() { Timespec::default() } else { TICK };
            // A pipe has no priority data, but macOS reports a lost reader only when it is asked for some event.
            let mut waits = [
                PollFd::new(&output, PollFlags::RDBAND),
                PollFd::from_borrowed_fd(keeping.signals(), PollFlags::IN),
            ];
            if keeping.is_stopped()
                || (poll(&mut waits, Some(&wait)).is_ok() && !waits[0].revents().is_empty())
            {
                return Ok(keeping.end_all(child, Signal::Term));
            }
            if let Some(code) = exit {
                return Ok(code);
            }
        }
    }
}
