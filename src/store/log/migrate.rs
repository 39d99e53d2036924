//! Tells a log's format, and migrates one of format 1.
//!
//! The new files are written beside the old ones and compared with them. Replacing `log/format` is the one
//! step that switches over: before it the old log is untouched, and after it only the cleaning up is left.

use std::{fs, path::Path};

use uuid::Uuid;

use super::{
    convert, damage, disk,
    format1::{BLOBS, OldLog, REACHED, SLED},
    manifest::{self, Manifest},
    mirror,
    name::{JOURNAL, Name, PACKS},
    recovery::{self, Plan, Recovered},
    segments::Files,
};
use crate::{
    protocol::log::Progress,
    store::{
        Error, Result, View,
        projections::{chunks, index::Index},
    },
};

const FORMAT_FILE: &str = "format";
/// The words keep a flipped bit from turning this into the name of another format.
const FORMAT: &[u8] = b"2 (journal and packs)\n";
/// Exists from the first step of a migration to the last, and holds the copy of sled's folder that it reads.
const MIGRATING: &str = "migrating";
/// Exists within that folder if the old log is damaged, and must be set aside rather than removed. It holds
/// the old log's last position.
const KEEP: &str = "keep";
/// Fewer bytes than any event took in sled.
const MIN_EVENT_BYTES: u64 = 64;
const OLD_FILES: [&str; 3] = [SLED, BLOBS, REACHED];
/// Free space that a migration needs for the index, beyond what follows from the old log's size.
const SPARE: u64 = 16 << 20;

pub fn has_log(log: &Path) -> bool {
    [FORMAT_FILE, PACKS, SLED].iter().any(|name| log.join(name).exists())
}

pub fn is_format_1(log: &Path) -> bool {
    disk::read_tolerantly(&log.join(FORMAT_FILE)).is_ok_and(|format| is_old(log, &format))
}

fn is_old(log: &Path, format: &[u8]) -> bool {
    // A later format has packs, so without them a mark that is missing or damaged was a 1.
    log.join(SLED).exists() && (format.trim_ascii() == b"1" || !log.join(PACKS).exists())
}

/// Opens a log of either format, or creates one.
pub fn open(files: &Files, progress: &mut dyn FnMut(Progress)) -> Result<Recovered> {
    let log = &files.log;
    let format = disk::read_tolerantly(&log.join(FORMAT_FILE))?;
    if is_old(log, &format) {
        // Without this mark, the next start would take an unfinished migration for a log of format 2.
        if format.trim_ascii() != b"1" {
            disk::write_durably(&log.join(FORMAT_FILE), b"1\n")?;
        }
        return migrate(files, progress);
    }
    if format == FORMAT {
        clean_up(log)?;
    } else {
        write_format(log, &format)?;
    }
    recovery::run(files, Plan { index: Index::open(log)?, rebuild: false, thorough: false }, progress)
}

/// Writes `log/format` for a new log, or if the file is damaged, and refuses another format.
fn write_format(log: &Path, found: &[u8]) -> Result<()> {
    let path = log.join(FORMAT_FILE);
    // The released version wrote its format before anything else.
    if !found.is_empty() && found.trim_ascii() != b"1" {
        let flipped: u32 = found.iter().zip(FORMAT).map(|(a, b)| (a ^ b).count_ones()).sum();
        let is_damaged = flipped <= 1 && found.len() == FORMAT.len()
            || FORMAT.starts_with(found)
            || !found[0].is_ascii_digit();
        if !is_damaged || Manifest::read_copies(log)?.iter().all(Option::is_none) {
            return Err(Error::UnknownFormat(format!("{:.40}", String::from_utf8_lossy(found).trim())));
        }
        damage::set_aside(log, &path, 0)?;
        damage::report_repair(log, FORMAT_FILE)?;
    }
    disk::write_durably(&path, FORMAT)?;
    Ok(log.parent().map_or(Ok(()), disk::sync)?)
}

fn migrate(files: &Files, progress: &mut dyn FnMut(Progress)) -> Result<Recovered> {
    let log = &files.log;
    if !log.join(MIGRATING).exists() && !Name::list(log)?.is_empty() {
        let mixed =
            "it has files of format 2 as well. Move either log/sled, or log/journal and log/packs, away";
        return Err(Error::Migration(mixed.into()));
    }
    undo(log)?;
    // The copy of sled's folder, and packs that are far smaller than it. Blobs may not compress.
    let needed = disk::size(&log.join(SLED)) * 3 / 2 + disk::size(&log.join(BLOBS)) * 9 / 8 + SPARE;
    let free = disk::free_space(log)?;
    if free < needed {
        let [needed, free] = [needed.div_ceil(1 << 20), free >> 20];
        return Err(Error::Migration(format!(
            "that needs {needed} MiB of free disk, and {free} MiB are free"
        )));
    }

    let recovered = write_new_log(files, progress).map_err(|error| {
        let _ = undo(log);
        Error::Migration(match error {
            Error::IndexDamaged(what) => format!("its database is damaged ({what}). Restore a backup"),
            Error::Damaged(what) | Error::FileDamaged(what) | Error::Io(what) | Error::Migration(what) => {
                what
            }
            other => other.to_string(),
        })
    })?;
    disk::write_durably(&log.join(FORMAT_FILE), FORMAT)?;
    clean_up(log)?;
    Ok(recovered)
}

/// Removes what an unfinished migration has written.
fn undo(log: &Path) -> Result<()> {
    if log.join(MIGRATING).exists() {
        disk::remove(&log.join(damage::FOLDER))?;
    }
    let [manifest, copy] = manifest::COPIES;
    let names =
        [JOURNAL, PACKS, chunks::FOLDER, mirror::FILE, manifest, copy, manifest::ACKNOWLEDGED, MIGRATING];
    Ok(names.iter().try_for_each(|name| disk::remove(&log.join(name)))?)
}

/// Removes the old files once a migration has switched over.
fn clean_up(log: &Path) -> Result<()> {
    let migrating = log.join(MIGRATING);
    if !migrating.exists() {
        return Ok(());
    }
    // The switch must be durable before anything is removed.
    disk::sync(log)?;
    let keep = disk::read_tolerantly(&migrating.join(KEEP))?;
    for name in OLD_FILES.into_iter().filter(|name| log.join(name).exists()) {
        if let Some(last) = keep.first_chunk::<8>().copied().map(u64::from_be_bytes) {
            // These files are the only place where the lost events may still be, so earlier deletions spare
            // them. So do deletions from conversations that begin later.
            fs::rename(log.join(name), damage::kept_path(log, name, last, last)?)?;
            disk::sync(&log.join(damage::FOLDER))?;
        } else {
            disk::remove(&log.join(name))?;
        }
    }
    Ok(disk::remove(&migrating)?)
}

/// Writes the new log, and verifies it. Copying, indexing and verifying are a third of the progress each.
fn write_new_log(files: &Files, progress: &mut dyn FnMut(Progress)) -> Result<Recovered> {
    let log = &files.log;
    let migrating = log.join(MIGRATING);
    disk::create_private(&migrating)?;
    disk::sync(log)?;
    copy_folder(&log.join(SLED), &migrating.join(SLED))?;
    let old = OldLog::open(migrating.join(SLED), log.join(BLOBS))?;
    let last = last_position(log, old.position()?)?;
    let mut show =
        |third, done: u64| progress(Progress { done: third * last + done.min(last), total: 3 * last });

    recovery::create_folders(log)?;
    let copied = convert::copy(&old, log, last, &mut |done| show(0, done))?;
    let mut manifest = Manifest::new(old.epoch()?.unwrap_or_else(Uuid::new_v4));
    if let Some(loss) = &copied.loss {
        manifest.add_loss(loss.clone());
        disk::write_durably(&migrating.join(KEEP), &last.to_be_bytes())?;
    }
    manifest.save(log)?;

    let plan = Plan { index: None, rebuild: true, thorough: true };
    let mut recovered = recovery::run(files, plan, &mut |progress| show(1, progress.done))?;
    recovered.state.index.checkpoint()?;
    convert::verify(&old, &View::of(files, recovered.state.clone()), &copied, &mut |done| show(2, done))?;
    Ok(recovered)
}

/// The last position that the old log acknowledged, which is beyond its `head` if sled has dropped its end.
fn last_position(log: &Path, head: u64) -> Result<u64> {
    let reached = disk::read_tolerantly(&log.join(REACHED))?.try_into().map_or(0, u64::from_be_bytes);
    // That file has no checksum. It is itself damaged if it is one bit from the head, and further from it
    // than sled's file could account for, or if it is absurd.
    let is_flipped = (reached ^ head).count_ones() == 1;
    let plausible = if is_flipped { disk::size(&log.join(SLED)) / MIN_EVENT_BYTES } else { 1 << 32 };
    Ok(if (head..=head + plausible).contains(&reached) { reached } else { head })
}

fn copy_folder(from: &Path, to: &Path) -> Result<()> {
    disk::create_private(to)?;
    for path in disk::list(from)? {
        let target = to.join(disk::file_name(&path));
        if path.is_dir() {
            copy_folder(&path, &target)?;
        } else {
            fs::copy(&path, &target)?;
        }
    }
    Ok(())
}
