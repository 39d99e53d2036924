//! The keeper process of an agent. It owns the agent's standard streams, and serves them to one host after
//! another. It exits when its lifeline file is removed, or when no host has claimed it for too long.

use std::{
    ffi::OsString,
    fs::{self, File, TryLockError},
    io::{self, BufRead, BufReader, ErrorKind, Read, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::net::{UnixListener, UnixStream},
    },
    path::PathBuf,
    process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use rustix::event::{PollFd, PollFlags, poll};
use sysinfo::Signal;
use tempfile::TempDir;

use super::{
    protocol::{
        ADDRESS, CLAIM, Greeting, Hello, LIFELINE, MAX_HANDSHAKE, STDERR_TAIL_BYTES, Status, Stream, VERSION,
        to_line,
    },
    relay::Relay,
    spool::Spool,
};
use crate::drivers::keeper::{SOCKET, Supervisor, TICK, listen};

/// The most bytes that are moved in one step, which is what a pipe holds.
const CHUNK: usize = 64 << 10;
/// How long a host has to say hello after it has connected.
const HELLO_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Keep {
    folder: PathBuf,
    /// How long to keep the agent while no host is running.
    claim_seconds: u64,
    program: OsString,
    args: Vec<OsString>,
}

struct Keeper {
    folder: PathBuf,
    supervisor: Supervisor,
    child: u32,
    listener: UnixListener,
    socket_folder: TempDir,
    relay: Arc<Relay>,
    status: Status,
    claim_timeout: Duration,
    claimed: Instant,
    control: Option<Control>,

    /// The input passes from the host's connection, through `unwritten`, to `stdin`.
    input: Option<UnixStream>,
    unwritten: Vec<u8>,
    stdin: Option<ChildStdin>,

    /// The output passes from `stdout`, through `unspooled` and the spool, to the host's connection.
    stdout: Option<ChildStdout>,
    unspooled: Vec<u8>,
    spool: Spool,
    /// The connection, and the offset that it has been sent up to.
    output: Option<(UnixStream, u64)>,

    stderr: Option<ChildStderr>,
}

struct Control {
    socket: UnixStream,
    received: Vec<u8>,
    unsent: Vec<u8>,
    reported: Option<Status>,
}

impl Keep {
    /// The keeper's main function.
    pub fn run(self) -> Result<()> {
        let mut keeper = Keeper::start(self)?;
        // The host that is ending this keeper takes the close of its connection to mean that all is over.
        let _last_connection = keeper.serve();
        keeper.stdin = None;
        keeper.end_agent();
        keeper.send_status();
        let _ = fs::remove_dir_all(&keeper.folder);
        let _ = fs::remove_dir_all(keeper.socket_folder.path());
        Ok(())
    }
}

impl Keeper {
    fn start(Keep { folder, claim_seconds, program, args }: Keep) -> Result<Self> {
        let supervisor = Supervisor::begin()?;
        let spool = Spool::create(&folder).context("Cannot make a spool for its output")?;
        let (listener, socket_folder) = listen(&folder.join(ADDRESS)).context("Cannot listen in /tmp")?;
        let relay = Relay::start().context("Cannot listen on loopback")?;
        let nowhere = File::options().write(true).open("/dev/null")?;
        let mut command = Command::new(&program);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("Cannot run {}", program.display()))?;
        for pipe in [fd(&child.stdin), fd(&child.stdout), fd(&child.stderr)].into_iter().flatten() {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        std::env::set_current_dir("/")?;
        // Closing standard error tells the host that the keeper is ready.
        rustix::stdio::dup2_stderr(nowhere)?;
        Ok(Self {
            folder,
            supervisor,
            child: child.id(),
            listener,
            socket_folder,
            relay,
            status: Status::default(),
            claim_timeout: Duration::from_secs(claim_seconds),
            claimed: Instant::now(),
            control: None,
            input: None,
            unwritten: Vec::new(),
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            unspooled: Vec::new(),
            spool,
            output: None,
            stderr: child.stderr.take(),
        })
    }

    /// Runs until the keeper must end. Returns the connection that woke it for that, if one did.
    fn serve(&mut self) -> Option<UnixStream> {
        let mut buffer = vec![0; CHUNK];
        let mut checked = Instant::now();
        loop {
            let signalled = self.wait();
            let connection = self.listener.accept().ok().map(|(socket, _)| socket);
            if signalled || connection.is_some() || checked.elapsed().as_secs() >= TICK.tv_sec as u64 {
                checked = Instant::now();
                if !self.check() {
                    return connection;
                }
            }
            if let Some(socket) = connection {
                // A host that is refused finds its connection closed.
                let _ = self.greet(socket);
            }
            self.read_releases(&mut buffer);
            self.move_input(&mut buffer);
            self.read_errors(&mut buffer);
            self.fill_spool(&mut buffer);
            self.send_output(&mut buffer);
            self.send_status();
        }
    }

    /// Waits for up to a tick until a stream can make progress. Returns whether a signal has arrived.
    fn wait(&self) -> bool {
        let control = self.control.as_ref();
        let behind = self.output.as_ref().filter(|(_, sent)| *sent < self.spool.end);
        let readers = [
            Some(self.supervisor.signals()),
            Some(self.listener.as_fd()),
            control.map(|it| it.socket.as_fd()),
            fd(&self.input).filter(|_| self.unwritten.is_empty()),
            fd(&self.stdout).filter(|_| self.unspooled.is_empty()),
            fd(&self.stderr),
        ];
        let writers = [
            control.filter(|it| !it.unsent.is_empty()).map(|it| it.socket.as_fd()),
            fd(&self.stdin).filter(|_| !self.unwritten.is_empty()),
            behind.map(|(socket, _)| socket.as_fd()),
        ];
        let readers = readers.into_iter().flatten().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
        let writers = writers.into_iter().flatten().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::OUT));
        let mut waits: Vec<_> = readers.chain(writers).collect();
        poll(&mut waits, Some(&TICK)).is_err() || !waits[0].revents().is_empty()
    }

    /// Notices the agent's exit. Returns false if the keeper must end.
    fn check(&mut self) -> bool {
        if self.supervisor.reap(self.child).is_some() {
            self.end_agent();
        }
        if self.control.is_some() || self.host_is_running() {
            self.claimed = Instant::now();
        }
        // Listen again if the system has cleaned /tmp.
        if !self.socket_folder.path().join(SOCKET).exists()
            && let Ok(again) = listen(&self.folder.join(ADDRESS))
        {
            (self.listener, self.socket_folder) = again;
        }
        !self.supervisor.is_stopped()
            && self.claimed.elapsed() <= self.claim_timeout
            && self.folder.join(LIFELINE).exists()
    }

    fn host_is_running(&self) -> bool {
        let claim = File::open(self.folder.with_file_name(CLAIM));
        claim.is_ok_and(|claim| matches!(claim.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Ends the agent's processes. The keeper stays, so that a host can read the last output and exit code.
    fn end_agent(&mut self) {
        if self.status.exit.is_none() {
            self.status.exit = Some(self.supervisor.terminate_all(self.child, Signal::Term));
            self.read_errors(&mut vec![0; CHUNK]);
        }
    }

    fn greet(&mut self, mut socket: UnixStream) -> Result<()> {
        socket.set_nonblocking(false)?;
        socket.set_read_timeout(Some(HELLO_TIMEOUT))?;
        // A host sends nothing after its hello until it has been greeted, so this buffer takes nothing more.
        let mut line = Vec::new();
        BufReader::new((&socket).take(MAX_HANDSHAKE as u64)).read_until(b'\n', &mut line)?;
        let Hello { version, folder, stream } = serde_json::from_slice(&line)?;
        ensure!(version == VERSION && folder == self.folder.to_string_lossy());
        ensure!(!matches!(stream, Stream::Output { from } if from < self.spool.start));
        let greeting = Greeting { version, tools_port: self.relay.port, written: self.status.written };
        socket.write_all(&to_line(&greeting)?)?;
        socket.set_nonblocking(true)?;
        match stream {
            Stream::Control { tools } => {
                self.relay.set_host(Some(tools));
                self.control =
                    Some(Control { socket, received: Vec::new(), unsent: Vec::new(), reported: None });
            }
            Stream::Input => {
                self.unwritten.clear();
                self.input = Some(socket);
            }
            Stream::Output { from } => self.output = Some((socket, from.min(self.spool.end))),
        }
        Ok(())
    }

    fn read_releases(&mut self, buffer: &mut [u8]) {
        let Some(control) = &mut self.control else { return };
        let Some(bytes) = read_ready(&mut control.socket, buffer) else {
            self.control = None;
            self.claimed = Instant::now();
            return self.relay.set_host(None);
        };
        control.received.extend_from_slice(bytes);
        let (offsets, rest) = control.received.as_chunks::<8>();
        if let Some(&offset) = offsets.last() {
            self.spool.release(u64::from_be_bytes(offset));
            control.received = rest.to_vec();
        }
    }

    fn move_input(&mut self, buffer: &mut [u8]) {
        if self.unwritten.is_empty() {
            self.unwritten.extend_from_slice(read_or_close(&mut self.input, buffer));
        }
        let written = self.stdin.as_mut().and_then(|stdin| write_ready(stdin, &self.unwritten));
        // Input for an agent that has closed its end is discarded.
        self.stdin.take_if(|_| written.is_none());
        let written = written.unwrap_or(self.unwritten.len());
        self.unwritten.drain(..written);
        self.status.written += written as u64;
    }

    fn read_errors(&mut self, buffer: &mut [u8]) {
        let errors = &mut self.status.errors;
        errors.extend_from_slice(read_or_close(&mut self.stderr, buffer));
        errors.drain(..errors.len().saturating_sub(STDERR_TAIL_BYTES));
    }

    /// While the spool or the disk is full, the pipe is not read, so the agent blocks.
    fn fill_spool(&mut self, buffer: &mut [u8]) {
        if self.unspooled.is_empty() {
            self.unspooled.extend_from_slice(read_or_close(&mut self.stdout, buffer));
            // A process that escaped the keeper could hold the pipe open for ever.
            self.stdout.take_if(|_| self.unspooled.is_empty() && self.status.exit.is_some());
        }
        if !self.unspooled.is_empty() {
            let spooled = self.spool.append(&self.unspooled);
            self.unspooled.drain(..spooled);
        }
    }

    fn send_output(&mut self, buffer: &mut [u8]) {
        let Some((socket, sent)) = &mut self.output else { return };
        *sent = self.spool.start.max(*sent);
        let written = self.spool.read(*sent, buffer).ok().and_then(|bytes| write_ready(socket, bytes));
        *sent += written.unwrap_or(0) as u64;
        let is_complete = self.stdout.is_none() && self.unspooled.is_empty() && *sent == self.spool.end;
        self.output.take_if(|_| written.is_none() || is_complete);
    }

    fn send_status(&mut self) {
        let Some(control) = &mut self.control else { return };
        // The second round sends a status that changed while an earlier one was still being sent.
        for _ in 0..2 {
            if control.unsent.is_empty() && control.reported.as_ref() != Some(&self.status) {
                control.unsent = to_line(&self.status).unwrap_or_default();
                control.reported = Some(self.status.clone());
            }
            let written = write_ready(&mut control.socket, &control.unsent).unwrap_or(control.unsent.len());
            control.unsent.drain(..written);
        }
    }
}

fn fd(stream: &Option<impl AsFd>) -> Option<BorrowedFd<'_>> {
    stream.as_ref().map(AsFd::as_fd)
}

/// Reads what is ready, which may be nothing. Returns `None` at the end of the stream.
fn read_ready<'a>(source: &mut impl Read, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    match source.read(buffer) {
        Ok(length @ 1..) => Some(&buffer[..length]),
        Err(error) if is_transient(&error) => Some(&[]),
        _ => None,
    }
}

/// Reads what is ready, and drops the source at its end.
fn read_or_close<'a>(source: &mut Option<impl Read>, buffer: &'a mut [u8]) -> &'a [u8] {
    let bytes = source.as_mut().and_then(|source| read_ready(source, buffer));
    source.take_if(|_| bytes.is_none());
    bytes.unwrap_or_default()
}

/// Writes what fits, and returns its length. Returns `None` if the reader has gone.
fn write_ready(sink: &mut impl Write, bytes: &[u8]) -> Option<usize> {
    if bytes.is_empty() {
        return Some(0);
    }
    sink.write(bytes).map_or_else(|error| is_transient(&error).then_some(0), Some)
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
