//! A terminal's keeper, and how a host finds it. It owns the child, gives the PTY to each host that
//! comes, and keeps the output while there is none. It ends with its child, or when its folder is gone.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, IoSlice, IoSliceMut, Read, Write},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{
            fs::PermissionsExt,
            net::{UnixListener, UnixStream},
        },
    },
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::Context;
use portable_pty::{CommandBuilder, PtySize};
use rustix::{
    event::{PollFd, PollFlags, poll},
    net::{self, RecvAncillaryMessage, SendAncillaryMessage},
    process::Pid,
    termios,
};

use crate::{
    drivers::{
        binary,
        keeper::{Supervisor, TICK},
        workspace::Program,
    },
    events::{TerminalId, terminal::Size},
    store::create_private,
};

/// In a terminal's folder: the path of the keeper's socket, output that no host has taken, and the exit code.
const ADDRESS: &str = "keeper";
pub const SPOOL: &str = "spool";
const EXIT: &str = "exit";
/// More than a PTY still holds when its program has ended.
pub const TAIL_BYTES: u64 = 256 << 10;
/// A keeper with this limit on its spool writes no output to disk, and ends when its first host goes.
pub const NO_SPOOL: u64 = 0;
/// How long a host and a keeper wait for each other.
const HANDOVER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Keep {
    dir: PathBuf,
    cols: u16,
    rows: u16,
    /// How much output to keep with no host. Past it, the program waits.
    spool: u64,
    argv: Vec<OsString>,
}

pub struct Handover {
    pub pty: File,
    /// Closes when the child has ended.
    pub keeper: UnixStream,
    pub pid: Option<Pid>,
}

/// Returns once the keeper listens. A program that cannot start ends as it would in a shell.
pub fn launch(
    id: TerminalId,
    dir: &Path,
    program: io::Result<Program>,
    Size { cols, rows }: Size,
    spool: u64,
) -> io::Result<()> {
    create_private(dir)?;
    let start = |program: Program| {
        let mut command = binary::command();
        command
            .args(["keep-terminal", "--"])
            .arg(std::path::absolute(dir)?)
            .args([cols.into(), rows.into(), spool].map(|n: u64| n.to_string()));
        let program = program.with([("TERM", "xterm-256color"), ("COLORTERM", "truecolor")]);
        let program = program.for_terminal(id).map_err(io::Error::other)?;
        command.args(program.argv).envs(program.env).current_dir(program.dir);
        let mut keeper = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        match keeper.stderr.take().map(io::read_to_string).transpose()?.unwrap_or_default().trim() {
            "" => Ok(()),
            said => keeper.wait().and(Err(io::Error::other(said))),
        }
    };
    program.and_then(start).or_else(|error| {
        fs::write(dir.join(SPOOL), format!("{error}\n").replace('\n', "\r\n"))?;
        fs::write(dir.join(EXIT), "127")
    })
}

/// `None` if there is no keeper. One that cannot be reached ends when its address goes, so that no
/// shell lives on behind a terminal that reads ended.
pub fn adopt(dir: &Path) -> Option<Handover> {
    let handover = receive(dir);
    if let Err(error) = &handover
        && fs::remove_file(dir.join(ADDRESS)).is_ok()
    {
        tracing::info!("the keeper of {} is gone: {error}", dir.display());
    }
    handover.ok()
}

fn receive(dir: &Path) -> io::Result<Handover> {
    let keeper = UnixStream::connect(fs::read_to_string(dir.join(ADDRESS))?)?;
    keeper.set_read_timeout(Some(HANDOVER_TIMEOUT))?;
    let mut pid = [0; 4];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut rights = net::RecvAncillaryBuffer::new(&mut space);
    #[cfg(target_os = "linux")]
    let flags = net::RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = net::RecvFlags::empty();
    rustix::io::retry_on_intr(|| {
        net::recvmsg(&keeper, &mut [IoSliceMut::new(&mut pid)], &mut rights, flags)
    })?;
    let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = rights.drain().next() else {
        return Err(io::ErrorKind::UnexpectedEof.into());
    };
    // A clone is closed on exec everywhere.
    let pty = descriptors.next().ok_or(io::ErrorKind::UnexpectedEof)?.try_clone()?.into();
    Ok(Handover { pty, keeper, pid: Pid::from_raw(i32::from_be_bytes(pid)) })
}

pub fn exit_code(dir: &Path) -> Option<u8> {
    fs::read_to_string(dir.join(EXIT)).ok()?.parse().ok()
}

impl Keep {
    /// The keeper's whole life.
    pub fn run(self) -> anyhow::Result<()> {
        let mut supervisor = Supervisor::begin()?;
        let (pty, child) = self.spawn()?;
        let address = self.dir.join(ADDRESS);
        let (mut listener, mut home) = listen(&address)?;
        // This tells the host to go on, and leaves nothing of the host's held open.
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
            let ordered = host.as_ref().map(|mut host| host.read(&mut [0]).map_err(|error| error.kind()));
            let abandoned = private && ordered != Some(Err(io::ErrorKind::WouldBlock));
            if ordered == Some(Ok(1)) || abandoned || supervisor.is_stopped() || !address.exists() {
                break supervisor.terminate_all(child, sysinfo::Signal::Hangup);
            }
            host.take_if(|_| ordered != Some(Err(io::ErrorKind::WouldBlock)));
            // Systems clean /tmp now and then.
            if !home.path().join(ADDRESS).exists()
                && let Ok(again) = listen(&address)
            {
                (listener, home) = again;
            }
            if let Ok((next, _)) = listener.accept() {
                (host, spooling) = (hand_over(next, pty.as_fd()).ok(), true);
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

    /// Keeps what there is to read. False once no more will come or fit.
    fn spool(&self, pty: &File, limit: u64) -> bool {
        let Ok(mut spool) = File::options().append(true).create(true).open(self.dir.join(SPOOL)) else {
            return false;
        };
        let mut room = limit.saturating_sub(spool.metadata().map_or(0, |it| it.len()));
        let mut buffer = [0; 4096];
        // A little at a time, so that a flood cannot keep a host waiting.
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

/// A socket's path may have only about 100 bytes, which the data folder's could use up.
fn listen(address: &Path) -> io::Result<(UnixListener, tempfile::TempDir)> {
    let home = tempfile::Builder::new()
        .prefix("daymark-")
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir_in("/tmp")?;
    let socket = home.path().join(ADDRESS);
    let listener = UnixListener::bind(&socket)?;
    listener.set_nonblocking(true)?;
    fs::write(address, socket.as_os_str().as_encoded_bytes()).map(|()| (listener, home))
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
