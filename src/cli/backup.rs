//! The file that `log backup` and `hub backup` write, and the file that their `restore` reads.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use age::stream::StreamWriter;
use anyhow::{Context as _, Result, ensure};
use serde_json::json;
use tempfile::{NamedTempFile, TempDir};

use super::{
    Context,
    encryption::{Decryption, Encryption},
    progress::Meter,
    temp_cleanup::remove_at_signal,
};
use crate::{
    drivers::workspace::staging::ignored_temp_dir,
    protocol::log::LogReport,
    store::{
        self,
        backup::restore::{Restored, Role, restore},
        flush,
        folder::DataDir,
    },
};

#[derive(clap::Args)]
pub struct BackupArgs {
    #[arg(value_name = "FILE")]
    to: PathBuf,
    #[command(flatten)]
    encryption: Encryption,
    /// Replace FILE if it exists
    #[arg(long)]
    overwrite: bool,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    file: PathBuf,
    #[command(flatten)]
    decryption: Decryption,
}

/// An unfinished backup: a temporary file beside the target, which only its owner can read.
pub struct Draft {
    file: DraftFile,
    /// Keeps the file out of git, and is removed with the draft.
    _folder: TempDir,
}

enum DraftFile {
    Plain(NamedTempFile),
    Encrypted(Box<StreamWriter<NamedTempFile>>),
}

impl BackupArgs {
    /// This may wait for a passphrase, so call it before opening a tunnel that would time out meanwhile.
    pub fn begin(&self) -> Result<Draft> {
        let to = self.to.display();
        ensure!(self.overwrite || !self.to.exists(), "{to} exists. Pass --overwrite to replace it.");
        let encryptor = self.encryption.encryptor()?;
        let folder = ignored_temp_dir(self.folder()).with_context(|| self.unwritable())?;
        remove_at_signal(folder.path())?;
        let file = NamedTempFile::new_in(&folder).with_context(|| self.unwritable())?;
        let file = match encryptor {
            Some(encryptor) => DraftFile::Encrypted(Box::new(
                encryptor.wrap_output(file).with_context(|| self.unwritable())?,
            )),
            None => DraftFile::Plain(file),
        };
        Ok(Draft { file, _folder: folder })
    }

    /// Moves the draft to the target path, and prints the result followed by `note`.
    pub fn finish(&self, context: &Context, draft: Draft, report: &LogReport, note: &str) -> Result<()> {
        let to = self.to.display();
        if self.to.exists() {
            report
                .check()
                .with_context(|| format!("{to} is untouched. Save what can be read under a new name"))?;
        }
        let encrypted = draft.is_encrypted();
        self.persist(draft).with_context(|| self.unwritable())?;

        let protection = match encrypted {
            true => "It is encrypted.",
            false => {
                "It is not encrypted: for that, type a passphrase in a terminal, or pass --passphrase-file or --recipient."
            }
        };
        let summary = json!({
            "file": self.to,
            "events": report.events,
            "streams": report.streams,
            "encrypted": encrypted,
            "host_key": report.host_key,
            "faults": report.faults,
        });
        let text = format!("Saved {} events to {to}. {protection} {note}", report.events);
        context.out.item(&summary, text.trim_end())?;
        report.check().context("The backup lacks what could not be read")
    }

    fn persist(&self, draft: Draft) -> io::Result<()> {
        let file = match draft.file {
            DraftFile::Plain(file) => file,
            DraftFile::Encrypted(writer) => writer.finish()?,
        };
        flush::all(file.as_file())?;
        file.persist(&self.to)?;
        store::sync(self.folder())
    }

    fn folder(&self) -> &Path {
        self.to.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref())
    }

    fn unwritable(&self) -> String {
        format!("Cannot write {}", self.to.display())
    }
}

impl Draft {
    pub fn is_encrypted(&self) -> bool {
        matches!(self.file, DraftFile::Encrypted(_))
    }

    pub fn writer(&mut self) -> &mut dyn Write {
        match &mut self.file {
            DraftFile::Plain(file) => file,
            DraftFile::Encrypted(writer) => writer,
        }
    }
}

impl RestoreArgs {
    pub fn run(&self, data: &DataDir, role: Role) -> Result<Restored> {
        let mut meter = Meter::new("Restoring");
        restore(|| self.decryption.open(&self.file), data, role, |progress| meter.show(progress))
    }
}

/// The first lines of what a restore prints.
pub fn describe(restored: &Restored) -> Vec<String> {
    let made = restored.made.with_timezone(&chrono::Local).format("%F %T");
    let faults = restored.faults.iter().map(|it| {
        format!("The backup was made from a damaged log, and lacks what followed this: {}.", it.message)
    });
    [format!("Restored {} events, as of {made}.", restored.events)].into_iter().chain(faults).collect()
}
