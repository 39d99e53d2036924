//! The children of the host that this process replaced. A restart keeps the pid, so they are now this host's.

use std::io;

use rustix::process::{Pid, WaitOptions, wait, waitpid};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
use tokio::signal::unix::{SignalKind, signal};

/// Reaps each of them when it exits, so that none stays a zombie. Call this before starting any child.
pub fn reap_children() -> io::Result<()> {
    let mut children = running_children()?;
    if children.is_empty() {
        return Ok(());
    }
    let mut exits = signal(SignalKind::child())?;
    tokio::spawn(async move {
        loop {
            children.retain(|&pid| matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None)));
            if children.is_empty() || exits.recv().await.is_none() {
                return;
            }
        }
    });
    Ok(())
}

/// Also reaps those that have already exited.
fn running_children() -> io::Result<Vec<Pid>> {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => break,
            // There is no child, as at any start but a restart.
            Err(_) => return Ok(Vec::new()),
        }
    }
    let mut system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
    let bare = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, bare);
    let own = Some(sysinfo::Pid::from_u32(std::process::id()));
    let children = system.processes().values().filter(|process| process.parent() == own);
    Ok(children.filter_map(|child| Pid::from_raw(child.pid().as_u32() as i32)).collect())
}
