//! The snapshots of a driver's state, kept in its keeper's folder.
//!
//! Two files are written in turn, so the older is whole while the newer is being written. Neither is synced,
//! because a power cut also ends the agent that they describe.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::Arc,
};

use bytes::{Buf, Bytes};
use tokio::{sync::Mutex, task::spawn_blocking};

use super::Input;

/// Four big-endian numbers: `serial`, `step`, the input's offset, and the length of `state`.
const HEADER: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    /// Counts from 1. A file with 0 here was cut short.
    pub serial: u64,
    /// The snapshot counts only once the log has the checkpoint with this step.
    pub step: u64,
    pub state: Bytes,
    pub input: Input,
}

/// The folder. Its lock is held until a write is over, even if the driver that began the write is gone.
pub struct Snapshots(Arc<Mutex<PathBuf>>);

impl Snapshots {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self(Arc::new(Mutex::new(folder)))
    }

    pub async fn write(&self, snapshot: Snapshot) -> io::Result<()> {
        let folder = self.0.clone().lock_owned().await;
        let write = move || {
            let Snapshot { serial, step, state, input } = snapshot;
            let path = folder.join(file_name(serial));
            let file = File::options().write(true).create(true).truncate(false).open(path)?;
            file.write_all_at(&[0; HEADER], 0)?;
            let mut end = HEADER as u64;
            for part in std::iter::once(&state).chain(&input.lines) {
                file.write_all_at(part, end)?;
                end += part.len() as u64;
            }
            file.set_len(end)?;
            let header = [serial, step, input.offset, state.len() as u64].map(u64::to_be_bytes);
            file.write_all_at(header.as_flattened(), 0)
        };
        spawn_blocking(write).await?
    }

    /// The newest snapshot that counts, when the log's last checkpoint has `step`.
    pub async fn newest(&self, step: u64) -> Option<Snapshot> {
        let folder = self.0.clone().lock_owned().await;
        let read = move || {
            let files = [0, 1].into_iter().filter_map(|serial| fs::read(folder.join(file_name(serial))).ok());
            files
                .filter_map(|file| parse(file.into()))
                .filter(|it| it.step <= step)
                .max_by_key(|it| it.serial)
        };
        spawn_blocking(read).await.ok()?
    }
}

fn file_name(serial: u64) -> String {
    format!("snapshot-{}", serial % 2)
}

fn parse(mut file: Bytes) -> Option<Snapshot> {
    let serial = file.try_get_u64().ok().filter(|&serial| serial > 0)?;
    let step = file.try_get_u64().ok()?;
    let offset = file.try_get_u64().ok()?;
    let length = file.try_get_u64().ok().filter(|&length| length <= file.len() as u64)?;
    let state = file.split_to(length as usize);
    let lines = file.split_inclusive(|&byte| byte == b'\n').map(|line| file.slice_ref(line)).collect();
    Some(Snapshot { serial, step, state, input: Input { offset, lines } })
}

#[tokio::test]
async fn a_snapshot_counts_once_it_is_whole_and_its_step_is_committed() {
    let folder = tempfile::tempdir().unwrap();
    let snapshots = Snapshots::new(folder.path().into());
    let snapshot = |serial, step, state: &'static str| {
        let input = Input { offset: 7, lines: ["one\n".into(), "two\n".into()].into() };
        Snapshot { serial, step, state: state.into(), input }
    };
    for each in [snapshot(1, 1, "a long state"), snapshot(2, 1, "b"), snapshot(3, 2, "c")] {
        snapshots.write(each).await.unwrap();
    }
    assert_eq!(snapshots.newest(0).await, None);
    assert_eq!(snapshots.newest(1).await, Some(snapshot(2, 1, "b")));
    assert_eq!(snapshots.newest(2).await, Some(snapshot(3, 2, "c")));
    fs::write(folder.path().join(file_name(3)), [0; HEADER + 1]).unwrap();
    assert_eq!(snapshots.newest(2).await, Some(snapshot(2, 1, "b")));
}
