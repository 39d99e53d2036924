//! The snapshots of a driver's state, kept in its keeper's folder.
//!
//! Two files are written in turn, so the older is whole while the newer is being written. Neither is synced,
//! because a power cut also ends the agent that they describe.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use tokio::{sync::Mutex, task::spawn_blocking};

use super::{Input, Line, LineWriter};

/// Four big-endian numbers: `serial`, `step`, the input's offset, and the length of `state`.
const HEADER: usize = 32;

#[derive(Clone, Debug)]
#[cfg_attr(test, derive(PartialEq))]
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
            for mut part in std::iter::once(Line::InMemory(state.clone())).chain(input.lines) {
                while let Some(piece) = part.take_piece()? {
                    file.write_all_at(&piece, end)?;
                    end += piece.len() as u64;
                }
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
        let find = move || {
            let snapshots = [0, 1].into_iter().filter_map(|serial| read(&folder, serial).ok().flatten());
            snapshots.filter(|it| it.step <= step).max_by_key(|it| it.serial)
        };
        spawn_blocking(find).await.ok()?
    }
}

fn file_name(serial: u64) -> String {
    format!("snapshot-{}", serial % 2)
}

fn read(folder: &Path, serial: u64) -> io::Result<Option<Snapshot>> {
    let mut file = BufReader::new(File::open(folder.join(file_name(serial)))?);
    let mut header = [[0; 8]; 4];
    file.read_exact(header.as_flattened_mut())?;
    let [serial, step, offset, length] = header.map(u64::from_be_bytes);
    let mut state = Vec::new();
    if serial == 0 || file.by_ref().take(length).read_to_end(&mut state)? as u64 != length {
        return Ok(None);
    }
    let mut lines = VecDeque::new();
    while !file.fill_buf()?.is_empty() {
        let mut line = LineWriter::new_in(folder);
        let mut piece = Vec::new();
        while piece.last() != Some(&b'\n') && !file.fill_buf()?.is_empty() {
            piece.clear();
            file.by_ref().take(1 << 20).read_until(b'\n', &mut piece)?;
            line.write(&piece)?;
        }
        lines.push_back(line.finish()?);
    }
    Ok(Some(Snapshot { serial, step, state: state.into(), input: Input { offset, lines } }))
}

#[tokio::test]
async fn a_snapshot_counts_once_it_is_whole_and_its_step_is_committed() {
    let folder = tempfile::tempdir().unwrap();
    let snapshots = Snapshots::new(folder.path().into());
    let snapshot = |serial, step, state: &'static str| {
        let input =
            Input { offset: 7, lines: ["one\n", "two\n"].map(|line| Line::from(line.to_owned())).into() };
        Snapshot { serial, step, state: state.into(), input }
    };
    for each in [snapshot(1, 1, "a long state"), snapshot(2, 1, "b"), snapshot(3, 2, "c")] {
        snapshots.write(each).await.unwrap();
    }
    assert_eq!(snapshots.newest(0).await, None);
    assert_eq!(snapshots.newest(1).await, Some(snapshot(2, 1, "b")));
    assert_eq!(snapshots.newest(2).await, Some(snapshot(3, 2, "c")));
    std::fs::write(folder.path().join(file_name(3)), [0; HEADER + 1]).unwrap();
    assert_eq!(snapshots.newest(2).await, Some(snapshot(2, 1, "b")));
}
