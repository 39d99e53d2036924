//! What is particular to workspaces over SSH. The tests of files, transfers, terminals and git run there too.

mod agents;
mod connections;

use crate::rig::*;

fn start(config: &str) -> Rig {
    Rig::start_at(Location::Ssh, config)
}

async fn pid(rig: &Rig, name: &str) -> i32 {
    eventually("the pid is written", || !rig.read(name).trim().is_empty()).await;
    rig.read(name).trim().parse().unwrap()
}

/// Waits for a new link after a cut. A call fails if it comes before the host has noticed the cut.
async fn reconnect(rig: &Rig) {
    eventually("SSH works again", || rig.run(&["workspace", "check", "far"], b"").status.success()).await;
}

async fn nothing_is_left(remote: &Remote) {
    eventually("every connection has closed", || remote.open_connections() == 0).await;
    eventually("no file of Daymark's is left", || {
        let mut entries = remote.path("tmp").read_dir().unwrap().flatten();
        !entries.any(|entry| entry.file_name().to_string_lossy().starts_with("daymark"))
    })
    .await;
}
