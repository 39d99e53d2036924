//! The log that a command reads: a running host's, a stopped one's, or an exported file's. Only one
//! process can open a log, so while a host runs it is asked instead.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, bail, ensure};
use tempfile::TempDir;

use super::{Context, meter::Meter};
use crate::{
    actors::Archive,
    client::Controller,
    protocol::noise::Wire,
    store::{Store, folder::DataDir, rebuild::Offline},
};

#[derive(clap::Args)]
pub struct From {
    /// Read a file from `log export` or `log backup`, instead of the host's log
    #[arg(long, value_name = "FILE")]
    pub file: Option<PathBuf>,
}

pub struct Source {
    pub log: Controller,
    pub running: bool,
    /// False for a file that lacks its last line.
    pub sealed: bool,
    _copy: Option<TempDir>,
}

/// A log that this process has open. A file's is a copy, which goes with this.
pub struct Opened {
    pub archive: Arc<Archive>,
    sealed: bool,
    copy: Option<TempDir>,
}

impl From {
    pub async fn connect(&self, context: &Context) -> Result<Source> {
        if self.file.is_none() {
            match context.connect().await {
                Ok(log) => return Ok(Source { log, running: true, sealed: true, _copy: None }),
                Err(error) if context.remote.is_some() => return Err(error),
                Err(_) => {}
            }
        }
        let (Opened { archive, sealed, copy }, (near, far)) = (self.open(context, true)?, Wire::pair());
        tokio::spawn(archive.clone().serve(far));
        let log = Controller::over(near, archive.keys.public, archive.secret).await?;
        Ok(Source { log, running: false, sealed, _copy: copy })
    }

    pub fn open(&self, context: &Context, with_key: bool) -> Result<Opened> {
        let Some(file) = &self.file else {
            let (data, store) = (context.data.clone(), Store::open(context.stopped_log()?, 0)?);
            let key = if with_key { data.host_key()? } else { None };
            return Ok(Opened {
                archive: Archive::new("A stopped host".into(), store, data, key)?,
                sealed: true,
                copy: None,
            });
        };
        ensure!(context.remote.is_none(), "Give --file or --host, not both.");
        let (copy, mut meter) = (TempDir::with_prefix("daymark-")?, Meter::new("Reading"));
        let mut log = Offline::open(copy.path())?;
        let sealed = log.import(file, |progress| meter.show(progress))?.sealed;
        let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let archive = Archive::new(name, Store::start(log, 0)?, DataDir(copy.path().into()), None)?;
        Ok(Opened { archive, sealed, copy: Some(copy) })
    }
}

impl Context {
    /// The data folder, if it has a log.
    pub fn stopped_log(&self) -> Result<&std::path::Path> {
        if !Store::exists(&self.data.0) {
            bail!(
                "There is no log in {}. Pass the host's --data-dir, or start one with `daymark start`.",
                self.data.0.display()
            );
        }
        Ok(&self.data.0)
    }
}
