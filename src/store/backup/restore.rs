//! Fills an empty data folder from a backup. The host may have gone on after the backup was made, so
//! nothing that was waiting then may run by itself now.

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use chrono::{SubsecRound, Utc};
use serde::Serialize;
use uuid::Uuid;

use crate::{
    events::{
        ConversationId, DeviceId, Kind, Machine, Owner, Stamp, StreamId, Time,
        access::{Access, Device},
        decide, with_machine,
    },
    protocol::log::{Fault, Progress},
    store::{
        Cause, ExportFile, Fold, Offline, Projected,
        folder::DataDir,
        log::disk::{self, create_private},
    },
};

/// Where the log is put together, so that the data folder gets all of it or none.
const STAGING: &str = "restoring";

/// Whose log is being restored.
#[derive(Clone, Copy)]
pub enum Role {
    Host,
    Hub,
}

#[derive(Serialize)]
pub struct Restored {
    pub events: u64,
    pub epoch: Uuid,
    /// When the backup was made.
    pub made: Time,
    pub host_key: bool,
    /// Queued messages, which are all blocked now.
    pub blocked: usize,
    /// The devices that have access in the restored log.
    pub devices: Vec<Admitted>,
    /// Each stream that the backup has only up to some damage.
    pub faults: Vec<Fault>,
}

#[derive(Serialize)]
pub struct Admitted {
    pub id: DeviceId,
    #[serde(flatten)]
    pub device: Device,
}

/// `open` may ask for a passphrase, so it is called only once the folder is known to be usable.
pub fn restore(
    open: impl FnOnce() -> Result<ExportFile>,
    data: &DataDir,
    role: Role,
    progress: impl FnMut(Progress),
) -> Result<Restored> {
    let folder = &data.0;
    let staging = data.0.join(STAGING);
    create_private(folder).with_context(|| format!("Cannot create {}", folder.display()))?;
    ensure!(
        fs::read_dir(folder)?.flatten().all(|entry| entry.file_name() == STAGING),
        "{} is not empty, and is untouched. Restore into a new folder, with --data-dir.",
        folder.display()
    );
    let file = open()?;
    let backup = file.path.clone();
    let _ = fs::remove_dir_all(&staging);
    let staging = scopeguard::guard(staging, |staging| drop(fs::remove_dir_all(staging)));

    let mut log = Offline::open(&staging)?;
    let imported = log.import(file, progress)?;
    ensure!(imported.sealed, "{} lacks its last line, so it was cut short.", backup.display());
    ensure!(
        !imported.header.redacted,
        "{} is redacted. Read it with `daymark replay --file`.",
        backup.display()
    );

    let is_hosts = |stream: &StreamId| stream.kind.owner() == Owner::Host;
    match role {
        Role::Host if imported.streams.iter().any(|it| matches!(it.kind.owner(), Owner::Hub(_))) => {
            bail!("{} is a hub's. Use `daymark hub restore`.", backup.display())
        }
        Role::Hub if imported.streams.iter().any(is_hosts) => {
            bail!("{} is a host's. Use `daymark log restore`.", backup.display())
        }
        _ => {}
    }

    let mut blocked = 0;
    let mut devices = Vec::new();
    for stream in imported.streams {
        with_machine!(stream.kind, M => if let Some(command) = M::on_restore() {
            log.execute::<M>(stream, command)?;
        });
        // The report lists the devices, and counts the blocked messages.
        if stream == StreamId::ACCESS {
            let Access { devices: all, owner, .. } = log.fold(stream)?.state;
            // The next start replaces the former command line with this folder's.
            devices.extend(
                all.into_iter()
                    .filter(|(id, _)| owner != Some(*id))
                    .map(|(id, device)| Admitted { id, device }),
            );
        } else if stream.kind == Kind::Conversation {
            blocked += log.view().listing(ConversationId(stream.id))?.map_or(0, |it| it.queued + it.blocked);
        }
    }
    let epoch = log.epoch();
    // The first start would otherwise have to derive the rest of the index.
    let _ = log.shared.close();
    drop(log);

    imported.header.host_key.iter().try_for_each(|key| data.adopt_key(key))?;
    fs::rename(staging.join("log"), folder.join("log"))?;
    disk::sync(folder)?;
    let made = imported.header.time;
    let host_key = imported.header.host_key.is_some();
    Ok(Restored { events: imported.events, epoch, made, host_key, blocked, devices, faults: imported.faults })
}

impl Offline {
    /// Commits what a command decides, and runs no effect. A refusal changes nothing.
    fn execute<M: Projected>(&mut self, stream: StreamId, command: M::Command) -> Result<()> {
        let fold: Fold<M> = self.fold(stream)?;
        let time = Utc::now().trunc_subsecs(3);
        let events = decide(&fold.state, command, Stamp { revision: fold.revision, time, relayed: false })
            .unwrap_or_default();
        Ok(self.commit(fold.commit(&events, time, Cause::default())?.0)?)
    }
}
