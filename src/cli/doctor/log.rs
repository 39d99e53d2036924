//! Checks the log's files, and names the damage that is on record.

use std::path::Path;

use anyhow::Result;

use super::{State, Verdict};
use crate::store::{
    Error, Store,
    log::{self, damage},
};

/// Checks the log of a hub that has run on this machine, whether or not it is running.
pub async fn check_hub(data_dir: &Path) -> Result<Verdict> {
    let remedy = "Stop the hub, and run `daymark doctor` again to repair it.";
    let verdict = match check(data_dir, false, remedy).await {
        Err(error) if matches!(error.downcast_ref(), Some(Error::Locked(_))) => {
            check(data_dir, true, remedy).await
        }
        checked => checked,
    };
    Ok(verdict?.unwrap_or((State::Ok, format!("No damage is known in {}", log::folder(data_dir).display()))))
}

/// Returns `None` if there is nothing to report. `remedy` says how to repair a log that is in use.
pub async fn check(data_dir: &Path, is_running: bool, remedy: &str) -> Result<Option<Verdict>> {
    let folder = log::folder(data_dir);
    // A log of format 1 is left for the next start to migrate.
    if !Store::exists(data_dir) || log::is_format_1(&folder) {
        return Ok(None);
    }
    if !is_running {
        Store::open(data_dir, 0)?.check_files().await?;
    } else if let damaged @ [_, ..] = &damage::find(&folder)?[..] {
        let detail = format!("The log has damage in {}. {remedy}", damaged.join(", "));
        return Ok(Some((State::Problem, detail)));
    }

    let incidents = damage::incidents(&folder)?;
    let state =
        if incidents.iter().any(|it| it.lost_from.is_some()) { State::Problem } else { State::Warning };
    let messages: Vec<_> = incidents.into_iter().map(|incident| incident.message).collect();
    let detail =
        format!("The log was damaged, so check the disk: {}. {}.", messages.join("; "), damage::DISMISS);
    Ok((!messages.is_empty()).then_some((state, detail)))
}
