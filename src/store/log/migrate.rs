//! Tells a log's format, and migrates one of format 1.
//!
//! The new files are written beside the old ones and compared with them. Replacing `log/format` is the one
//! step that switches over: before it the old log is untouched, and after it only the cleaning up is left.

use std::{fs, path::Path};

use uuid::Uuid;

use super::{
    damage, disk,
    format1::{BLOBS, OldLog, REACHED, SLED},
    manifest::{self, Loss, Manifest},
    mirror,
    name::{JOURNAL, Name, PACKS},
    pack::Loader,
    recovery::{self, Plan, Recovered},
    segments::Files,
};
use crate::{
    events::{Kind, Revision, StreamId},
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
/// Exists within that folder if the old log is damaged, and must be set aside rather than removed.
const KEEP: &str = "keep";
const OLD_FILES: [&str; 3] = [SLED, BLOBS, REACHED];
/// Free space that a migration needs for the index, beyond what follows from the old log's size.
const SPARE: u64 = 16 << 20;

pub fn has_log(log: &Path) -> bool {
    [FORMAT_FILE, PACKS, SLED].iter().any(|name| log.join(name).exists())
}

pub fn is_format_1(log: &Path) -> bool {
    let format = fs::read(log.join(FORMAT_FILE)).unwrap_or_default();
    let is_unmarked = format.is_empty() && !log.join(PACKS).exists();
    log.join(SLED).exists() && (format.trim_ascii() == b"1" || is_unmarked)
}

/// Opens a log of either format, or creates one.
pub fn open(files: &Files, progress: &mut dyn FnMut(Progress)) -> Result<Recovered> {
    let log = &files.log;
    if is_format_1(log) {
        return migrate(files, progress);
    }
    check_format(log)?;
    clean_up(log)?;
    recovery::run(files, Plan { index: Index::open(log)?, rebuild: false, thorough: false }, progress)
}

/// Writes `log/format` for a new log, or if the file is damaged, and refuses another format.
fn check_format(log: &Path) -> Result<()> {
    let path = log.join(FORMAT_FILE);
    let found = disk::read_tolerantly(&path)?;
    if found == FORMAT {
        return Ok(());
    }
    // The released version wrote its format before anything else.
    if !found.is_empty() && found.trim_ascii() != b"1" {
        let flipped: u32 = found.iter().zip(FORMAT).map(|(a, b)| (a ^ b).count_ones()).sum();
        let is_damaged = flipped <= 1 && found.len() == FORMAT.len()
            || FORMAT.starts_with(&found)
            || !found[0].is_ascii_digit();
        if !is_damaged || Manifest::read_copies(log)?.iter().all(Option::is_none) {
            return Err(Error::UnknownFormat(format!("{:.40}", String::from_utf8_lossy(&found).trim())));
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

    let recovered = convert(files, progress).map_err(|error| {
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
    for name in OLD_FILES.into_iter().filter(|name| log.join(name).exists()) {
        if migrating.join(KEEP).exists() {
            fs::rename(log.join(name), damage::kept_path(log, name, u64::MAX)?)?;
            disk::sync(&log.join(damage::FOLDER))?;
        } else {
            disk::remove(&log.join(name))?;
        }
    }
    Ok(disk::remove(&migrating)?)
}

/// Writes the new log, and verifies it. Copying, indexing and verifying are a third of the progress each.
fn convert(files: &Files, progress: &mut dyn FnMut(Progress)) -> Result<Recovered> {
    let log = &files.log;
    let migrating = log.join(MIGRATING);
    disk::create_private(&migrating)?;
    disk::sync(log)?;
    copy_folder(&log.join(SLED), &migrating.join(SLED))?;
    let old = OldLog::open(migrating.join(SLED), log.join(BLOBS))?;
    let reached =
        fs::read(log.join(REACHED)).ok().and_then(|it| it.try_into().ok()).map_or(0, u64::from_be_bytes);
    let head = old.position()?;
    // That file has no checksum, so a number far beyond the head is damage to the file itself.
    let last = if (head..head + (1 << 32)).contains(&reached) { reached } else { head };
    let mut show =
        |third, done: u64| progress(Progress { done: third * last + done.min(last), total: 3 * last });

    recovery::create_folders(log)?;
    let loss = copy_events(&old, log, last, &mut |done| show(0, done))?;
    let mut manifest = Manifest::new(old.epoch()?.unwrap_or_else(Uuid::new_v4));
    if let Some(loss) = &loss {
        manifest.add_loss(loss.clone());
        disk::write_durably(&migrating.join(KEEP), b"")?;
    }
    manifest.save(log)?;

    let plan = Plan { index: None, rebuild: true, thorough: true };
    let mut recovered = recovery::run(files, plan, &mut |progress| show(1, progress.done))?;
    recovered.state.index.checkpoint()?;
    verify(&old, &View::of(files, recovered.state.clone()), loss.as_ref(), &mut |done| show(2, done))?;
    Ok(recovered)
}

/// Writes the events into packs that end at position `last`, and returns what could not be read.
fn copy_events(old: &OldLog, log: &Path, last: u64, progress: &mut dyn FnMut(u64)) -> Result<Option<Loss>> {
    let mut loader = Loader::new(log);
    let mut loss: Option<Loss> = None;
    let mut lose = |first, last, place: Option<(StreamId, Revision)>| {
        let cause = "the log of format 1 was damaged".into();
        let loss = loss.get_or_insert(Loss { cause, first, ..Loss::default() });
        loss.last = last;
        loss.is_unattributed |= place.is_none();
        loss.may_be_vital |= place.is_none_or(|(stream, _)| mirror::is_vital_kind(stream.kind));
        loss.heads.extend(place.filter(|(stream, _)| stream.kind == Kind::Conversation));
    };
    let head = old.position()?;
    let mut position = 0;
    while position < head {
        match old.place_after(position) {
            Ok(None) => break,
            Ok(Some((found, stream, revision))) => {
                position = found;
                match old.event(stream, revision) {
                    Ok(None) => {}
                    Ok(Some(event)) if event.position == position => loader.push(event)?,
                    Err(error @ Error::Io(_)) => return Err(error),
                    _ => lose(position, position, Some((stream, revision))),
                }
            }
            Err(_) => {
                position += 1;
                lose(position, position, None);
            }
        }
        progress(position);
    }
    if last > head {
        lose(head + 1, last, None);
    }
    loader.flush(last)?;
    Ok(loss)
}

/// Compares every old event with the new log's. It goes by stream, where the copy went by position.
fn verify(old: &OldLog, new: &View, loss: Option<&Loss>, progress: &mut dyn FnMut(u64)) -> Result<()> {
    let mut previous = None;
    for done in 1.. {
        previous = match old.key_after(previous) {
            Err(_) if loss.is_some() => None,
            next => next?,
        };
        let Some((stream, revision)) = previous else { break };
        let expected = match old.event(stream, revision) {
            Err(_) if loss.is_some() => None,
            event => event?,
        };
        if let Some(expected) = expected
            && new.recorded(stream, revision).ok().as_ref() != Some(&expected)
            && !loss.is_some_and(|loss| (loss.first..=loss.last).contains(&expected.position))
        {
            let remedy = "Run `daymark log rebuild` with the earlier version, or restore a backup";
            return Err(Error::Migration(format!(
                "revision {revision} of {stream} did not carry over. {remedy}"
            )));
        }
        progress(done);
    }
    Ok(())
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
