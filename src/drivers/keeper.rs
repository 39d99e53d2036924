//! The keeper: this binary, standing between the host and a child so that the child cannot outlive it.
//!
//! The child reads the keeper's standard input, a pipe from the host. When that pipe closes, for any
//! reason including `kill -9`, or when the child exits, the keeper ends every descendant.

use std::{
    collections::HashSet,
    ffi::OsStr,
    io,
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    sync::{
        Arc, LazyLock,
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

/// Between asking descendants to end and killing them.
const GRACE: Duration = Duration::from_millis(500);
/// Signals interrupt the wait; this only bounds one that comes just before it. Off Linux it is also
/// how often descendants are noted, since orphans there are not handed to the keeper.
const TICK: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

/// Taken at start-up, since the answer changes once an upgrade has replaced the file.
pub static OWN_BINARY: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::current_exe().unwrap_or("daymark".into()));

/// A command that runs `program` under a keeper. Dropping the child's standard input ends it.
pub fn command(program: impl AsRef<OsStr>) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(&*OWN_BINARY);
    command
        .args(["keep", "--"])
        .arg(program)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// The keeper's whole life. Returns the exit code to pass on.
pub fn keep(mut child: std::process::Command) -> io::Result<u8> {
    // Out of the terminal's reach: Ctrl-C is for the host, which records what it interrupts.
    let _ = process::setsid();
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    let stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT, SIGHUP] {
        signal_hook::flag::register(signal, stopped.clone())?;
    }
    signal_hook::flag::register(SIGCHLD, Arc::default())?;

    let (input, mut family, mut status) = (io::stdin(), Family::of(std::process::id())?, None);
    let child = child.spawn()?.id();
    while !stopped.load(Ordering::Relaxed) {
        status = reap(child);
        let mut pipe = [PollFd::new(&input, PollFlags::HUP)];
        if status.is_some() || poll(&mut pipe, Some(&TICK)).is_ok_and(|ready| ready > 0) {
            break;
        }
        if cfg!(not(target_os = "linux")) {
            family.look();
        }
    }

    family.signal(Signal::Term);
    let asked = Instant::now();
    // A process stuck in the kernel may ignore even a kill; the keeper does not wait on it for ever.
    while !family.look().is_empty() && asked.elapsed() < GRACE * 20 {
        if asked.elapsed() > GRACE {
            family.signal(Signal::Kill);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let status = status.or(reap(child));
    Ok(status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal))).unwrap_or(1)
        as u8)
}

/// Collects every child that has ended, adopted ones too, and gives the status of `child` if it has.
fn reap(child: u32) -> Option<ExitStatus> {
    let ended = std::iter::from_fn(|| process::wait(WaitOptions::NOHANG).ok().flatten());
    let own = ended.filter(|(pid, _)| pid.as_raw_pid() as u32 == child);
    own.last().map(|(_, status)| ExitStatus::from_raw(status.as_raw()))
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
    let (members, keeper) = (family.look(), Some(Pid::from_u32(keeper)));
    members.iter().any(|process| process.session_id() != keeper)
        || members.iter().filter(|process| process.parent() == keeper).count() > 1
}
