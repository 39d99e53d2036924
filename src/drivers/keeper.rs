//! The keeper: a supervisor process, run from this binary, that stops a child from outliving the host.
//!
//! The child reads the keeper's standard input, a pipe from the host. When that pipe closes, for any
//! reason including `kill -9`, or when the child exits, the keeper ends every descendant.
//! The one exception is a child that is run with [`END_MARK`].

use std::{
    collections::HashSet,
    ffi::OsStr,
    io::{self, Write},
    os::{
        fd::{AsFd, BorrowedFd},
        unix::{
            fs::PermissionsExt,
            net::{UnixListener, UnixStream},
            process::ExitStatusExt,
        },
    },
    path::Path,
    process::{ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{self, WaitOptions},
};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System};
use tokio::io::{AsyncRead, AsyncReadExt};

/// The time that descendants get to exit before they are killed.
const GRACE: Duration = Duration::from_millis(500);
/// How often a keeper scans for descendants. Outside Linux it has to poll, since it cannot adopt orphans.
pub const TICK: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

/// How many bytes to keep from the end of a child's output.
pub const TAIL_BYTES: usize = 8 << 10;

/// With this variable set, the child gets no input, so a prompt fails rather than waits.
pub const NO_INPUT: &str = "DAYMARK_KEEPER_NO_INPUT";

/// With this variable set, a child that exits by itself may leave processes running, such as git's
/// credential cache. They can hold its pipes open, so the keeper ends each output with the exit code, as
/// three digits, and the variable's value. `ssh/keeper.sh` does the same.
pub const END_MARK: &str = "DAYMARK_KEEPER_END_MARK";

/// The name of a keeper's socket, in the folder that [`listen`] makes.
pub const SOCKET: &str = "keeper";

/// A command that runs `argv` under a keeper. Dropping the child's standard input ends it.
pub fn command(argv: &[impl AsRef<OsStr>]) -> tokio::process::Command {
    let mut command = tokio::process::Command::from(super::binary::command());
    command
        .args(["keep", "--"])
        .args(argv)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// Waits for a keeper to exit. A killed keeper has not cleaned up, so this kills its process group.
pub async fn wait(mut keeper: tokio::process::Child) -> Option<ExitStatus> {
    let group = keeper.id().and_then(|id| process::Pid::from_raw(id as i32));
    let status = keeper.wait().await.ok();
    if let Some(group) = group.filter(|_| status.is_some_and(|status| status.signal().is_some())) {
        let _ = process::kill_process_group(group, process::Signal::KILL);
    }
    status
}

/// Reads a child's output to its end, and returns the last `TAIL_BYTES` of it.
pub async fn read_tail(source: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut source = source.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut kept = Vec::new();
    while source.read_buf(&mut kept).await? > 0 {
        kept.drain(..kept.len().saturating_sub(TAIL_BYTES));
    }
    Ok(String::from_utf8_lossy(&kept).into())
}

/// Listens in /tmp and records the path in `address`. The data folder could exceed a socket's path limit.
pub fn listen(address: &Path) -> io::Result<(UnixListener, tempfile::TempDir)> {
    let home = tempfile::Builder::new()
        .prefix("daymark-")
        .permissions(PermissionsExt::from_mode(0o700))
        .tempdir_in("/tmp")?;
    let socket = home.path().join(SOCKET);
    let listener = UnixListener::bind(&socket)?;
    listener.set_nonblocking(true)?;
    std::fs::write(address, socket.as_os_str().as_encoded_bytes()).map(|()| (listener, home))
}

/// The keeper's main function. Returns the exit code to pass on.
pub fn keep(mut child: std::process::Command) -> io::Result<u8> {
    let mut supervisor = Supervisor::begin()?;
    let input = io::stdin();
    if std::env::var_os(NO_INPUT).is_some() {
        child.stdin(Stdio::null()).env_remove(NO_INPUT);
    }
    let child = child.env_remove(END_MARK).spawn()?.id();
    while supervisor.reap(child).is_none() && !supervisor.is_stopped() {
        let mut waits = [
            PollFd::new(&input, PollFlags::HUP),
            PollFd::from_borrowed_fd(supervisor.signals(), PollFlags::IN),
        ];
        if poll(&mut waits, Some(&TICK)).is_ok() && !waits[0].revents().is_empty() {
            break;
        }
    }
    if let (Some(code), Ok(mark)) = (supervisor.exit, std::env::var(END_MARK)) {
        let ending = format!("{code:03}{mark}");
        // The host may have stopped reading.
        let _ = io::stderr().write_all(ending.as_bytes());
        let _ = io::stdout().write_all(ending.as_bytes()).and_then(|()| io::stdout().flush());
        return Ok(code);
    }
    Ok(supervisor.terminate_all(child, Signal::Term))
}

/// The logic that all keepers share: tracking descendants, reaping them and terminating them.
pub struct Supervisor {
    descendants: Descendants,
    stopped: Arc<AtomicBool>,
    /// Becomes readable when a signal arrives.
    signals: UnixStream,
    exit: Option<u8>,
    /// Whether the keeper has any child left, including adopted orphans.
    has_children: bool,
}

impl Supervisor {
    pub fn begin() -> io::Result<Self> {
        // Leave the terminal's session, so that Ctrl-C reaches only the host, which records the interruption.
        let _ = process::setsid();
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        let stopped = Arc::<AtomicBool>::default();
        let (signals, signal_writer) = UnixStream::pair()?;
        signals.set_nonblocking(true)?;
        for signal in [SIGTERM, SIGINT, SIGHUP, SIGCHLD] {
            if signal != SIGCHLD {
                signal_hook::flag::register(signal, stopped.clone())?;
            }
            signal_hook::low_level::pipe::register(signal, signal_writer.try_clone()?)?;
        }
        Ok(Self {
            descendants: Descendants::of(std::process::id())?,
            stopped,
            signals,
            exit: None,
            has_children: true,
        })
    }

    pub fn signals(&self) -> BorrowedFd<'_> {
        self.signals.as_fd()
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    /// Reaps all children that have exited. Returns the exit code of `child` once it has exited.
    pub fn reap(&mut self, child: u32) -> Option<u8> {
        let _ = io::copy(&mut self.signals, &mut io::sink());
        if cfg!(not(target_os = "linux")) {
            self.descendants.scan();
        }
        loop {
            match process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid.as_raw_pid() as u32 == child => {
                    self.exit = status
                        .exit_status()
                        .or(status.terminating_signal().map(|signal| 128 + signal))
                        .map(|code| code as u8);
                }
                Ok(Some(_)) => {}
                left => {
                    self.has_children = left.is_ok();
                    return self.exit;
                }
            }
        }
    }

    /// Sends `signal` to every descendant, kills any that remain, and returns the exit code of `child`.
    pub fn terminate_all(&mut self, child: u32, signal: Signal) -> u8 {
        if self.has_children || cfg!(not(target_os = "linux")) {
            self.descendants.signal(signal);
            let asked = Instant::now();
            // A process stuck in the kernel may ignore even a kill; the keeper does not wait on it for ever.
            while self.has_descendants(child) && asked.elapsed() < GRACE * 20 {
                if asked.elapsed() > GRACE {
                    self.descendants.signal(Signal::Kill);
                }
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        self.reap(child).unwrap_or(1)
    }

    /// A child counts until it is reaped, which can be a moment after the system reports it dead.
    fn has_descendants(&mut self, child: u32) -> bool {
        self.reap(child);
        self.has_children || !self.descendants.scan().is_empty()
    }
}

/// The descendants of one process.
struct Descendants {
    root: Pid,
    system: System,
    /// The descendants seen so far. The start time is included because pids are reused.
    known: HashSet<(Pid, u64)>,
}

impl Descendants {
    fn of(root: u32) -> io::Result<Self> {
        let system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self { root: Pid::from_u32(root), system, known: HashSet::new() })
    }

    /// Returns the living descendants, including orphans that an earlier scan saw. Parents come first,
    /// because a script that is signalled after its command would go on to its next one.
    fn scan(&mut self) -> Vec<&Process> {
        let bare = ProcessRefreshKind::nothing().without_tasks();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, bare);
        let all = self.system.processes();
        let ancestry = |process: &Process| {
            std::iter::successors(all.get(&process.pid()), |process| all.get(&process.parent()?))
                .take(all.len())
        };
        let belongs = |process: &&Process| {
            let is_descendant = |it: &Process| {
                it.parent() == Some(self.root) || self.known.contains(&(it.pid(), it.start_time()))
            };
            process.status() != ProcessStatus::Zombie && ancestry(process).any(is_descendant)
        };
        let mut members: Vec<_> = all.values().filter(belongs).collect();
        members.sort_by_cached_key(|process| ancestry(process).count());
        self.known = members.iter().map(|process| (process.pid(), process.start_time())).collect();
        members
    }

    fn signal(&mut self, signal: Signal) {
        for process in self.scan() {
            process.kill_with(signal);
        }
    }
}

/// Whether the child of `keeper` has left a command running. A command is an orphan, or a process in its
/// own session, which is how agents start shell commands. Other descendants are the agent's helpers.
pub fn has_background_command(keeper: u32) -> bool {
    let Ok(mut descendants) = Descendants::of(keeper) else { return false };
    let members = descendants.scan();
    let keeper = Some(Pid::from_u32(keeper));
    members.iter().any(|process| process.session_id() != keeper)
        || members.iter().filter(|process| process.parent() == keeper).count() > 1
}

/// Returns the session ids of the commands that the child of `keeper` is running.
pub fn command_sessions(keeper: u32) -> HashSet<u32> {
    let Ok(mut descendants) = Descendants::of(keeper) else { return HashSet::new() };
    let sessions = descendants.scan().into_iter().filter_map(Process::session_id);
    sessions.map(|session| session.as_u32()).filter(|session| *session != keeper).collect()
}

/// Terminates the commands of `keeper`'s child, except the sessions in `spared`. Blocks for up to `GRACE`.
pub fn end_commands(keeper: u32, spared: &HashSet<u32>) {
    let Ok(mut descendants) = Descendants::of(keeper) else { return };
    let is_target = |process: &&Process| {
        process.session_id().map(|it| it.as_u32()).is_some_and(|it| it != keeper && !spared.contains(&it))
    };
    let mut signal = |signal| {
        descendants.scan().into_iter().filter(is_target).filter_map(|it| it.kill_with(signal)).count()
    };
    if signal(Signal::Term) > 0 {
        std::thread::sleep(GRACE);
        signal(Signal::Kill);
    }
}
