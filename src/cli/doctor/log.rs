//! Checks the log's files, and names the damage that is on record.

use std::path::Path;

use anyhow::Result;

use super::{State, Verdict};
use crate::store::{
    Store,
    log::{self, damage},
};

/// Returns `None` if there is nothing to report.
pub async fn check(data_dir: &Path, is_running: bool) -> Result<Option<Verdict>> {
    let folder = log::folder(data_dir);
    // A log of format 1 is left for the next start to migrate.
    if !Store::exists(data_dir) || log::is_format_1(&folder) {
        return Ok(None);
    }
    if !is_running {
        Store::open(data_dir, 0)?.check_files().await?;
    } else if let damaged @ [_, ..] = &damage::find(&folder)?[..] {
        let detail =
            format!("The log has damage in {}. `daymark log verify` repairs it.", damaged.join(", "));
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
