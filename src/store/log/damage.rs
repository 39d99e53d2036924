//! Finds damaged files, and keeps their bytes and a report of each incident in `log/damaged`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    disk,
    journal::{self, Condition},
    manifest::{self, Acknowledged, Manifest},
    mirror::{self, Mirror},
    name::Name,
    parity,
};
use crate::store::{Error, Result};

pub const FOLDER: &str = "damaged";
pub const DISMISS: &str = "Remove log/damaged from the data folder to dismiss this";

/// Damage that was found and dealt with. It is reported until the user removes its file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Incident {
    /// The first position that may have been lost. `None` if everything was repaired.
    pub lost_from: Option<u64>,
    pub message: String,
}

pub fn report(log: &Path, incident: &Incident) -> Result<()> {
    tracing::error!("the log was damaged: {}", incident.message);
    let text = serde_json::to_vec(incident).map_err(|error| Error::Io(error.to_string()))?;
    Ok(disk::write_durably(&new_path(log, "json")?, &text)?)
}

pub fn report_repair(log: &Path, file: impl std::fmt::Display) -> Result<()> {
    let message = format!("log/{file} was damaged, and was repaired with nothing lost");
    report(log, &Incident { lost_from: None, message })
}

/// The incidents on record, oldest first.
pub fn incidents(log: &Path) -> Result<Vec<Incident>> {
    let paths = disk::list(&log.join(FOLDER))?;
    let reports = paths.iter().filter(|path| path.extension().is_some_and(|it| it == "json"));
    Ok(reports.filter_map(|path| serde_json::from_slice(&fs::read(path).ok()?).ok()).collect())
}

/// Keeps a file that is about to be replaced. It holds conversations' text up to position `text_through`.
pub fn set_aside(log: &Path, file: &Path, text_through: u64) -> Result<()> {
    if !file.exists() {
        return Ok(());
    }
    let kept = kept_path(log, disk::file_name(file), text_through, 0)?;
    match fs::hard_link(file, &kept) {
        Ok(()) => Ok(disk::sync(&log.join(FOLDER))?),
        // Some file systems have no hard links.
        Err(_) => Ok(disk::write_durably(&kept, &disk::read_tolerantly(file)?)?),
    }
}

/// A new path at which to keep damaged bytes. Deletions up to position `spared_through` do not remove them.
pub fn kept_path(log: &Path, name: &str, text_through: u64, spared_through: u64) -> Result<PathBuf> {
    new_path(log, &format!("{name}.{text_through}-{spared_through}"))
}

/// Removes the kept files that may hold deleted text. Each deletion has the position at which its
/// conversation began, and its own position.
pub fn erase(log: &Path, deletions: &[(u64, u64)]) -> Result<()> {
    let bounds = |path: &Path| -> Option<(u64, u64)> {
        let (text_through, spared_through) = path.extension()?.to_str()?.split_once('-')?;
        Some((text_through.parse().ok()?, spared_through.parse().ok()?))
    };
    for path in disk::list(&log.join(FOLDER))? {
        if let Some((text_through, spared_through)) = bounds(&path)
            && deletions.iter().any(|&(began, position)| began <= text_through && position > spared_through)
        {
            disk::remove(&path)?;
        }
    }
    Ok(disk::remove_temporary_files(&log.join(FOLDER))?)
}

/// Checks every file that holds events, and names the damaged ones. It changes nothing and takes no lock, so
/// it works beside a running host.
pub fn find(log: &Path) -> Result<Vec<String>> {
    let acknowledged = Acknowledged::read(log)?.unwrap_or_default();
    let names = Name::list(log)?;
    let mut damaged = Vec::new();
    let mut next = Some(1);
    for (index, &name) in names.iter().enumerate() {
        if let Some(missing) = next.filter(|&next| next < name.first) {
            damaged.push(format!("the file with position {missing}"));
        }
        next = name.last.map(|last| next.unwrap_or(0).max(last + 1));
        let path = name.path(log);
        let end = names.get(index + 1).map_or(acknowledged.position, |next| next.first - 1);
        let is_intact = || {
            let bytes = disk::read_tolerantly(&path)?;
            Ok::<_, Error>(match name.last {
                Some(_) => parity::is_intact(&bytes),
                None => journal::examine(&bytes, name, end)?.condition != Condition::Damaged,
            })
        };
        // A running host may write to the file while it is read, or may have replaced it since it was listed.
        if !is_intact()? && !is_intact()? && path.exists() {
            damaged.push(format!("log/{name}"));
        }
    }
    if names.last().is_none_or(|name| name.last.is_some()) {
        damaged.push("the journal".into());
    }
    if !Mirror::read(log)?.is_complete(acknowledged.mirrored) {
        damaged.push(format!("log/{}", mirror::FILE));
    }
    let copies = Manifest::read_copies(log)?.into_iter().zip(manifest::COPIES);
    damaged.extend(copies.filter(|(copy, _)| copy.is_none()).map(|(_, name)| format!("log/{name}")));
    Ok(damaged)
}

fn new_path(log: &Path, suffix: &str) -> Result<PathBuf> {
    let folder = log.join(FOLDER);
    disk::create_private(&folder)?;
    disk::sync(log)?;
    Ok(folder.join(format!("{}.{suffix}", Uuid::now_v7().simple())))
}
