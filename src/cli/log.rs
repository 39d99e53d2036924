//! `daymark log`

use std::{
    io::{IsTerminal, Write, stdout},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, ensure};
use serde_json::json;

use super::{Context, device::scopes, litter::remove_at_signal, meter::Meter, source::From};
use crate::{
    client::{Feed, Piece},
    protocol::{log::*, methods::*, noise::disconnected},
    store::{self, rebuild::Offline, restore::restore},
};

#[derive(clap::Subcommand)]
pub enum Log {
    /// Check every event, and that all which is derived from the events agrees with them
    Verify(From),
    /// Remake the transcripts, lists and snapshots from the events. The host must be stopped
    Rebuild,
    /// Write the log to standard output, as JSON Lines
    Export {
        /// Replace people's text, paths, names and keys, for a bug report
        #[arg(long)]
        redact: bool,
        #[command(flatten)]
        from: From,
    },
    /// Save the log to a file that only you can read, whether or not the host is running
    Backup {
        #[arg(value_name = "FILE")]
        to: PathBuf,
        /// Leave out the host's key. Devices must then pair again after a restore
        #[arg(long)]
        no_key: bool,
        /// Replace FILE if it exists
        #[arg(long)]
        overwrite: bool,
    },
    /// Fill an empty data folder from a backup
    Restore { file: PathBuf },
}

impl Log {
    pub async fn run(self, context: &Context) -> Result<()> {
        let is_local = context.remote.is_none() || !matches!(self, Self::Rebuild | Self::Restore { .. });
        ensure!(is_local, "This works on a data folder of this machine, and takes no --host.");
        match self {
            Self::Verify(from) => {
                let source = from.connect(context).await?;
                source.whole()?;
                let report =
                    finish(source.log.follow(LogVerify {}).await?, "Verifying", &mut std::io::sink()).await?;
                conclude(context, &report, "The log is sound")
            }
            Self::Rebuild => {
                ensure!(
                    context.connect().await.is_err(),
                    "The host is running. Stop it first, with `daymark stop`."
                );
                let mut meter = Meter::new("Rebuilding");
                let report =
                    Offline::open(context.stopped_log()?)?.rebuild(|progress| meter.show(progress))?;
                drop(meter);
                conclude(context, &report, "Rebuilt")
            }
            Self::Export { redact, from } => {
                let source = from.connect(context).await?;
                source.whole()?;
                let feed = source.log.follow(LogExport { redact: Some(redact), key: None }).await?;
                let report =
                    finish(feed, if stdout().is_terminal() { "" } else { "Exporting" }, &mut stdout())
                        .await?;
                report.check().context("The export lacks what could not be read")
            }
            Self::Backup { to, no_key, overwrite } => back_up(context, &to, !no_key, overwrite).await,
            Self::Restore { file } => restore_from(context, &file),
        }
    }
}

/// Follows a long operation to its report, passing on the bytes that it makes.
async fn finish(mut feed: Feed<LogWork>, doing: &'static str, to: &mut impl Write) -> Result<LogReport> {
    let mut meter = Meter::new(doing);
    loop {
        match feed.piece().await?.ok_or_else(disconnected)? {
            Piece::Bytes(bytes) => to.write_all(&bytes)?,
            Piece::Reply(LogWork::Progress(_)) if doing.is_empty() => {}
            Piece::Reply(LogWork::Progress(progress)) => meter.show(progress),
            Piece::Reply(LogWork::Report(report)) => return Ok(to.flush().map(|()| report)?),
        }
    }
}

fn conclude(context: &Context, report: &LogReport, verdict: &str) -> Result<()> {
    let faults: Vec<_> =
        report.faults.iter().map(|it| format!("Position {}: {}.", it.position, it.message)).collect();
    let sound = format!("{verdict}: {} events in {} streams.", report.events, report.streams);
    if context.out.json || faults.len() != 1 {
        context.out.item(report, if faults.is_empty() { sound } else { faults.join("\n") })?;
    }
    Ok(report.check()?)
}

async fn back_up(context: &Context, to: &Path, key: bool, overwrite: bool) -> Result<()> {
    let unwritable = || format!("Cannot write {}", to.display());
    ensure!(overwrite || !to.exists(), "{} exists. Pass --overwrite to replace it.", to.display());
    let folder = to.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let source = From { file: None }.connect(context).await?;
    // A temporary file is owner-only.
    let mut file = tempfile::NamedTempFile::new_in(folder).with_context(unwritable)?;
    remove_at_signal(file.path())?;
    let feed = source.log.follow(LogExport { redact: None, key: Some(key) }).await?;
    let report = finish(feed, "Backing up", &mut file).await?;
    if to.exists() {
        report.check().with_context(|| {
            format!("{} is untouched. Save what can be read under a new name", to.display())
        })?;
    }
    file.as_file().sync_all().with_context(unwritable)?;
    file.persist(to).with_context(unwritable)?;
    store::sync(folder).with_context(unwritable)?;

    let key = match report.host_key {
        true => "It holds the host's key: whoever has the file can pose as this host.",
        false => "It does not hold the host's key, so after a restore each device must pair again.",
    };
    let summary = json!({"file": to, "events": report.events, "streams": report.streams, "host_key": report.host_key, "faults": report.faults});
    context.out.item(&summary, format!("Saved {} events to {}. {key}", report.events, to.display()))?;
    report.check().context("The backup lacks what could not be read")
}

fn restore_from(context: &Context, file: &Path) -> Result<()> {
    let mut meter = Meter::new("Restoring");
    let restored = restore(file, &context.data, |progress| meter.show(progress))?;
    drop(meter);
    let made = restored.made.with_timezone(&chrono::Local).format("%F %T");
    let mut lines = vec![
        format!("Restored {} events, as of {made}.", restored.events),
        format!("Queued messages, all blocked since they may have run already: {}.", restored.blocked),
        "Invitations are void, and delegation is off. If the host had a hub, run `daymark enroll` again."
            .into(),
    ];
    lines.extend(restored.faults.iter().map(|it| {
        format!("The backup was made from a damaged log, and lacks what followed this: {}.", it.message)
    }));
    if !restored.host_key {
        lines.push("The backup lacks the host's key, so each device must pair again.".into());
    }
    lines.push(match restored.devices.len() {
        0 => "No device has access but this command line.".into(),
        _ => "These devices have access, even if they were revoked since. Check them:".into(),
    });
    lines.extend(
        restored
            .devices
            .iter()
            .map(|it| format!("  {:.12}  {}  {}", it.id, it.device.name, scopes(&it.device.grant))),
    );
    context.out.item(&restored, lines.join("\n"))
}
