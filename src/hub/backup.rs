//! Exports a running hub's log to its shell, piece by piece, since no other process can open the log.

use super::{Hub, Result, routes::ForShell};
use crate::{
    events::Secret,
    protocol::{
        Code, fresh_secret,
        hub::{ExportPiece, calls::ShellExport},
    },
    store::backup::export::Export,
};

/// The export in progress, with its id. A new export replaces it, so an abandoned one blocks nothing.
pub type CurrentExport = tokio::sync::Mutex<Option<(Secret, Export)>>;

impl ForShell for ShellExport {
    async fn answer(self, hub: &Hub) -> Result<ExportPiece> {
        let shared = || Code::BadRequest.because("A cluster's log is in PostgreSQL. Back it up there.");
        let replaced = || Code::Conflict.because("Another backup of this hub began meanwhile. Try again.");
        let mut current = hub.export.lock().await;
        let (id, mut export) = match self.export {
            Some(wanted) => current.take_if(|(id, _)| *id == wanted).ok_or_else(replaced)?,
            None => {
                (fresh_secret(), Export::new(hub.hub_log.store().ok_or_else(shared)?, false, None).await?)
            }
        };
        let Some(piece) = export.next().await? else {
            return Ok(ExportPiece { export: id, lines: String::new(), report: Some(export.report()) });
        };
        let lines = String::from_utf8(piece).map_err(|why| Code::Internal.because(why))?;
        *current = Some((id, export));
        Ok(ExportPiece { export: id, lines, report: None })
    }
}
