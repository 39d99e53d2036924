//! The keeper: this binary, standing between the host and a child so that the child cannot outlive it.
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
        unix::{net::UnixStream, process::ExitStatusExt},
    },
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

/// Between asking descendants to end and killing them.
const GRACE: Duration = Duration::from_millis(500);
/// How often a keeper looks around. Off Linux it must, since orphans there are not handed to it.
pub const TICK: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

/// Bytes from the end of what a child prints.
pub const LAST_WORDS: usize = 8 << 10;

/// With this variable set, the child gets no input, so a prompt fails rather than waits.
pub const NO_INPUT: &str = "DAYMARK_KEEPER_NO_INPUT";

/// With this variable set, a child that exits by itself may leave processes running, such as git's credential
/// cache. They can hold its pipes open, so the keeper ends each output with the exit code, as three digits,
/// and the variable's value. `ssh/keeper.sh` does the same.
pub const END_MARK: &str = "DAYMARK_KEEPER_END_MARK";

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

/// Waits for a keeper. One that was itself killed has ended nothing, so its group is ended here.
pub async fn wait(mut keeper: tokio::process::Child) -> Option<ExitStatus> {
    let group = keeper.id().and_then(|id| process::Pid::from_raw(id as i32));
    let status = keeper.wait().await.ok();
    if let Some(group) = group.filter(|_| status.is_some_and(|status| status.signal().is_some())) {
        let _ = process::kill_process_group(group, process::Signal::KILL);
    }
    status
}

/// Reads a child's output to its end, and keeps the last of it.
pub async fn last_words(source: Option<impl AsyncRead + Unpin>) -> io::Result<String> {
    let mut source = source.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut kept = Vec::new();
    while source.read_buf(&mut kept).await? > 0 {
        kept.drain(..kept.len().saturating_sub(LAST_WORDS));
    }
    Ok(String::from_utf8_lossy(&kept).into())
}

/// The keeper's whole life. Returns the exit code to pass on.
pub fn keep(mut child: std::process::Command) -> io::Result<u8> {
    let mut keeping = Keeping::begin()?;
    let input = io::stdin();
    if std::env::var_os(NO_INPUT).is_some() {
        child.stdin(Stdio::null()).env_remove(NO_INPUT);
    }
    let child = child.env_remove(END_MARK).spawn()?.id();
    while keeping.exit_of(child).is_none() && !keeping.is_stopped() {
        let mut waits =
            [PollFd::new(&input, PollFlags::HUP), PollFd::from_borrowed_fd(keeping.signals(), PollFlags::IN)];
        if poll(&mut waits, Some(&TICK)).is_ok() && !waits[0].revents().is_empty() {
            break;
        }
    }
    if let (Some(code), Ok(mark)) = (keeping.exit, std::env::var(END_MARK)) {
        let ending = format!("{code:03}{mark}");
        // The host may have stopped reading.
        let _ = io::stderr().write_all(ending.as_bytes());
        let _ = io::stdout().write_all(ending.as_bytes()).and_then(|()| io::stdout().flush());
        return Ok(code);
    }
    Ok(keeping.end_all(child, Signal::Term))
}

/// What every keeper does: it gathers its descendants, and ends them.
pub struct Keeping {
    family: Family,
    stopped: Arc<AtomicBool>,
    /// Readable after any signal.
    signals: UnixStream,
    exit: Option<u8>,
    /// Whether it has any child left, adopted ones included.
    has_children: bool,
}

impl Keeping {
    pub fn begin() -> io::Result<Self> {
        // Out of the terminal's reach: Ctrl-C is for the host, which records what it interrupts.
        let _ = process::setsid();
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        let stopped = Arc::<AtomicBool>::default();
        let (signals, bell) = UnixStream::pair()?;
        signals.set_nonblocking(true)?;
        for signal in [SIGTERM, SIGINT, SIGHUP, SIGCHLD] {
            if signal != SIGCHLD {
                signal_hook::flag::register(signal, stopped.clone())?;
            }
            signal_hook::low_level::pipe::register(signal, bell.try_clone()?)?;
        }
        Ok(Self { family: Family::of(std::process::id())?, stopped, signals, exit: None, has_children: true })
    }

    pub fn signals(&self) -> BorrowedFd<'_> {
        self.signals.as_fd()
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }

    /// Collects every child that has ended, and gives the exit code of `child` if it is among them.
    pub fn exit_of(&mut self, child: u32) -> Option<u8> {
        let _ = io::copy(&mut self.signals, &mut io::sink());
        if cfg!(not(target_os = "linux")) {
            self.family.look();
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

    /// Sends every descendant `signal`, kills those that stay, and gives the exit code of `child`.
    pub fn end_all(&mut self, child: u32, signal: Signal) -> u8 {
        if self.has_children || cfg!(not(target_os = "linux")) {
            self.family.signal(signal);
            let asked = Instant::now();
            // A process stuck in the kernel may ignore even a kill; the keeper does not wait on it for ever.
            while self.has_family(child) && asked.elapsed() < GRACE * 20 {
                if asked.elapsed() > GRACE {
                    self.family.signal(Signal::Kill);
                }
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        self.exit_of(child).unwrap_or(1)
    }

    /// A child counts until it is collected, which can be a moment after it reads as dead.
    fn has_family(&mut self, child: u32) -> bool {
        self.exit_of(child);
        self.has_children || !self.family.look().is_empty()
    }
}

/// The descendants of one process.
struct Family {
    root: Pid,
    system: System,
    /// With its start time, since a pid can be used again.
    known: HashSet<(Pid, u64)>,
}

impl Family {
    fn of(root: u32) -> io::Result<Self> {
        let system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self { root: Pid::from_u32(root), system, known: HashSet::new() })
    }

    /// Those alive now, including any that were seen before they lost their parent.
    fn look(&mut self) -> Vec<&Process> {
        let bare = ProcessRefreshKind::nothing().without_tasks();
        self.system.refresh_processes_specifics(ProcessesToUpdate::All, true, bare);
        let all = self.system.processes();
        let belongs = |process: &&Process| {
            let line = std::iter::successors(Some(*process), |process| all.get(&process.parent()?));
            let kin = |it: &Process| {
                it.parent() == Some(self.root) || self.known.contains(&(it.pid(), it.start_time()))
            };
            process.status() != ProcessStatus::Zombie && line.take(all.len()).any(kin)
        };
        let members: Vec<_> = all.values().filter(belongs).collect();
        self.known = members.iter().map(|process| (process.pid(), process.start_time())).collect();
        members
    }

    fn signal(&mut self, signal: Signal) {
        for process in self.look() {
            process.kill_with(signal);
        }
    }
}

/// Whether the child of `keeper` has left a command running: one in a session of its own, as agents
/// start their shell commands, or an orphan. Its other children are its own helpers.
pub fn has_background_command(keeper: u32) -> bool {
    let Ok(mut family) = Family::of(keeper) else { return false };
    let members = family.look();
    let keeper = Some(Pid::from_u32(keeper));
    members.iter().any(|process| process.session_id() != keeper)
        || members.iter().filter(|process| process.parent() == keeper).count() > 1
}

/// The sessions of the commands that the child of `keeper` has running.
pub fn command_sessions(keeper: u32) -> HashSet<u32> {
    let Ok(mut family) = Family::of(keeper) else { return HashSet::new() };
    let sessions = family.look().into_iter().filter_map(Process::session_id);
    sessions.map(|session| session.as_u32()).filter(|session| *session != keeper).collect()
}

/// Ends those commands, except for the sessions in `spared`. Blocks for up to `GRACE`.
pub fn end_commands(keeper: u32, spared: &HashSet<u32>) {
    let Ok(mut family) = Family::of(keeper) else { return };
    let is_doomed = |process: &&Process| {
        process.session_id().map(|it| it.as_u32()).is_some_and(|it| it != keeper && !spared.contains(&it))
    };
    let mut signal =
        |signal| family.look().into_iter().filter(is_doomed).filter_map(|it| it.kill_with(signal)).count();
    if signal(Signal::Term) > 0 {
        std::thread::sleep(GRACE);
        signal(Signal::Kill);
    }
}
