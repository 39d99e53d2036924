//! The keeper process of a terminal. It owns the child, passes the PTY to each new host,
//! and spools the output while there is no host. It exits with its child, or when its folder is deleted.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, IoSlice, Read, Write},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::UnixStream,
    },
    path::PathBuf,
    time::Duration,
};

use anyhow::Context;
use portable_pty::{CommandBuilder, PtySize};
use rustix::{
    event::{PollFd, PollFlags, poll},
    net::{self, SendAncillaryMessage},
    termios,
};

use crate::drivers::keeper::{SOCKET, Supervisor, TICK, listen};

/// Files in a terminal's folder: the keeper's socket path, output that no host has read, and the exit code.
pub const ADDRESS: &str = "keeper";
pub const SPOOL: &str = "spool";
pub const EXIT: &str = "exit";
/// An upper bound on the output that a PTY still holds when its program has exited.
pub const TAIL_BYTES: u64 = 256 << 10;
/// With this spool limit, a keeper writes no output to disk, and exits when its first host disconnects.
pub const NO_SPOOL: u64 = 0;
/// How long a host and a keeper wait for each other.
pub const HANDOVER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Keep {
    dir: PathBuf,
    cols: u16,
    rows: u16,
    /// How many bytes of output to spool while there is no host. Past that, the program blocks.
    spool: u64,
    argv: Vec<OsString>,
}

impl Keep {
    /// The keeper's main function.
    pub fn run(self) -> anyhow::Result<()> {
        let mut supervisor = Supervisor::begin()?;
        let (pty, child) = self.spawn()?;
        let address = self.dir.join(ADDRESS);
        let (mut listener, mut home) = listen(&address)?;
        // Closing standard error tells the host that the keeper is ready, and releases the host's pipe.
        rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?;
        std::env::set_current_dir("/")?;

        let mut host = None::<UnixStream>;
        let mut spooling = true;
        let private = self.spool == NO_SPOOL;
        if private {
            // A program that ends at once must not end before the host can read what it printed.
            poll(&mut [PollFd::new(&listener, PollFlags::IN)], Some(&HANDOVER_TIMEOUT.try_into()?))?;
            host = listener.accept().and_then(|(first, _)| hand_over(first, pty.as_fd())).ok();
        }
        let code = loop {
            if let Some(code) = supervisor.reap(child) {
                break code;
            }
            let host_read = host.as_ref().map(|mut host| host.read(&mut [0]).map_err(|error| error.kind()));
            let abandoned = private && host_read != Some(Err(io::ErrorKind::WouldBlock));
            if host_read == Some(Ok(1)) || abandoned || supervisor.is_stopped() || !address.exists() {
                break supervisor.terminate_all(child, sysinfo::Signal::Hangup);
            }
            host.take_if(|_| host_read != Some(Err(io::ErrorKind::WouldBlock)));
            // Listen again if the system has cleaned /tmp.
            if !home.path().join(SOCKET).exists()
                && let Ok(again) = listen(&address)
            {
                (listener, home) = again;
            }
            if let Ok((next, _)) = listener.accept() {
                host = hand_over(next, pty.as_fd()).ok();
                spooling = true;
            }
            spooling &= host.is_some() || self.spool(&pty, self.spool);
            let watched = host.as_ref().map(AsFd::as_fd).or(spooling.then(|| pty.as_fd()));
            let mut waits: Vec<_> = [listener.as_fd(), supervisor.signals()]
                .into_iter()
                .chain(watched)
                .map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN))
                .collect();
            let _ = poll(&mut waits, Some(&TICK));
        };
        if host.is_none() && !private {
            self.spool(&pty, self.spool + TAIL_BYTES);
        }
        fs::write(self.dir.join(EXIT), code.to_string())?;
        Ok(fs::remove_file(address)?)
    }

    fn spawn(&self) -> anyhow::Result<(File, u32)> {
        let pair = portable_pty::native_pty_system().openpty(PtySize {
            rows: self.rows,
            cols: self.cols,
            ..PtySize::default()
        })?;
        // portable-pty's own writer types a newline when it is dropped, which would run a half-typed command.
        let master = pair.master.as_raw_fd().context("the PTY has no descriptor")?;
        // SAFETY: `pair.master` owns the descriptor, and lives until the end of this function.
        let pty = File::from(unsafe { BorrowedFd::borrow_raw(master) }.try_clone_to_owned()?);
        rustix::io::ioctl_fionbio(&pty, true)?;
        // Without this, Backspace in a line that the kernel edits erases one byte of a character.
        let mut modes = termios::tcgetattr(&pty)?;
        modes.input_modes |= termios::InputModes::IUTF8;
        termios::tcsetattr(&pty, termios::OptionalActions::Now, &modes)?;

        let mut command = if self.argv.is_empty() {
            CommandBuilder::new_default_prog()
        } else {
            CommandBuilder::from_argv(self.argv.clone())
        };
        command.cwd(std::env::current_dir()?);
        let name = self.argv.first().map_or("the login shell".into(), |name| name.display().to_string());
        let child = pair.slave.spawn_command(command).ok().and_then(|child| child.process_id());
        let child =
            child.with_context(|| format!("Cannot run {name}: it was not found, or is not executable"))?;

        Ok((pty, child))
    }

    /// Appends the available output to the spool file. Returns false once no more will come or fit.
    fn spool(&self, pty: &File, limit: u64) -> bool {
        let Ok(mut spool) = File::options().append(true).create(true).open(self.dir.join(SPOOL)) else {
            return false;
        };
        let mut room = limit.saturating_sub(spool.metadata().map_or(0, |it| it.len()));
        let mut buffer = [0; 4096];
        // Read a bounded amount, so that heavy output cannot keep a new host waiting.
        let pause = room.saturating_sub(TAIL_BYTES);
        while room > pause {
            match (&*pty).read(&mut buffer) {
                Ok(read @ 1..) if spool.write_all(&buffer[..read]).is_ok() => {
                    room = room.saturating_sub(read as u64)
                }
                other => return other.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock),
            }
        }
        room > 0
    }
}

fn hand_over(host: UnixStream, pty: BorrowedFd) -> io::Result<UnixStream> {
    let descriptors = [pty];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut rights = net::SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(&descriptors));
    net::sendmsg(
        &host,
        &[IoSlice::new(&std::process::id().to_be_bytes())],
        &mut rights,
        net::SendFlags::empty(),
    )?;
    host.set_nonblocking(true).map(|()| host)
}

#[test]
fn with_no_host_output_is_taken_until_the_window_is_full() {
    let dir = tempfile::tempdir().unwrap();
    let flood = File::open("/dev/zero").unwrap();
    let keep = Keep { dir: dir.path().into(), cols: 80, rows: 24, spool: 16 << 20, argv: Vec::new() };
    let spool = File::create(dir.path().join(SPOOL)).unwrap();
    for (held, grows) in [(keep.spool - 1, true), (keep.spool, false)] {
        spool.set_len(held).unwrap();
        assert!(!keep.spool(&flood, keep.spool));
        assert_eq!(spool.metadata().unwrap().len() > held, grows);
    }
}
