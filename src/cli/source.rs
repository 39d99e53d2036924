//! Opens the log that a command reads: a running host's, a stopped host's, or an exported file. Only one
//! process can open a log, so a running host's log is read through that host.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Result, bail, ensure};
use tempfile::TempDir;

use super::{Context, encryption::Decryption, progress::Meter, temp_cleanup::remove_at_signal};
use crate::{
    client::Controller,
    host::Archive,
    protocol::noise::Wire,
    store::{self, Offline, Store, folder::DataDir},
};

#[derive(Default, clap::Args)]
pub struct SourceArgs {
    /// Read a file from `log export` or `log backup`, instead of the host's log
    #[arg(long, value_name = "FILE")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    decryption: Decryption,
}

pub struct Source {
    pub log: Controller,
    pub running: bool,
    /// Why the file is incomplete, if it is.
    pub flaw: Option<String>,
    _copy: Option<TempDir>,
}

/// A log that this process has opened. A file is imported into a temporary folder, which is removed on drop.
pub struct Opened {
    pub archive: Arc<Archive>,
    flaw: Option<String>,
    copy: Option<TempDir>,
}

impl SourceArgs {
    pub async fn connect(&self, context: &Context) -> Result<Source> {
        if self.file.is_none() {
            match context.connect().await {
                Ok(log) => return Ok(Source { log, running: true, flaw: None, _copy: None }),
                Err(error) if context.remote.is_some() => return Err(error),
                Err(_) => {}
            }
        }
        let Opened { archive, flaw, copy } = self.open(context, true)?;
        let (local, remote) = Wire::pair();
        tokio::spawn(archive.clone().serve(remote));
        let log = Controller::over(local, archive.keys.public, archive.secret).await?;
        Ok(Source { log, running: false, flaw, _copy: copy })
    }

    pub fn open(&self, context: &Context, with_key: bool) -> Result<Opened> {
        let Some(file) = &self.file else {
            let data = context.data.clone();
            let store = Store::start(open_log(context.stopped_log()?)?, 0)?;
            let key = if with_key { data.host_key()? } else { None };
            return Ok(Opened {
                archive: Archive::new("A stopped host".into(), store, data, key)?,
                flaw: None,
                copy: None,
            });
        };
        ensure!(context.remote.is_none(), "Give --file or --host, not both.");
        let text = self.decryption.open(file)?;
        let copy = TempDir::with_prefix("daymark-")?;
        let mut meter = Meter::new("Reading");
        remove_at_signal(copy.path())?;
        let mut log = Offline::open(copy.path())?;
        let flaw = log.import(text, |progress| meter.show(progress))?.flaw();
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let archive = Archive::new(name, Store::start(log, 0)?, DataDir(copy.path().into()), None)?;
        Ok(Opened { archive, flaw, copy: Some(copy) })
    }
}

/// Opens a data folder's log, and shows the progress of a migration or of rebuilding its index.
pub fn open_log(data_dir: &Path) -> store::Result<Offline> {
    let is_old = store::log::is_format_1(&store::log::folder(data_dir));
    let mut meter =
        Meter::new(if is_old { "Migrating the log to its new format" } else { "Indexing the log" });
    Offline::open_with_progress(data_dir, |progress| meter.show(progress))
}

impl Source {
    /// Fails if the file is incomplete.
    pub fn check_complete(&self) -> Result<()> {
        self.flaw.clone().map_or(Ok(()), |flaw| Err(anyhow::Error::msg(flaw)))
    }
}

impl Context {
    /// Returns the data folder, or fails if it has no log.
    pub fn stopped_log(&self) -> Result<&Path> {
        if !Store::exists(&self.data.0) {
            bail!(
                "There is no log in {}. Pass the host's --data-dir, or start one with `daymark start`.",
                self.data.0.display()
            );
        }
        Ok(&self.data.0)
    }
}
