//! `daymark log`: verifies, rebuilds, exports, backs up and restores the host's log.

use std::io::{IsTerminal, Write, stdout};

use anyhow::{Context as _, Result, ensure};

use super::{
    Context,
    backup::{self, BackupArgs, RestoreArgs},
    device::scopes,
    progress::Meter,
    source::{SourceArgs, open_log},
};
use crate::{
    client::{self, Controller, Feed, Piece},
    protocol::{log::*, methods::*, noise::disconnected},
    store::backup::restore::Role,
};

#[derive(clap::Subcommand)]
pub enum Log {
    /// Check every event, and check that all derived data agrees with the events
    Verify(SourceArgs),
    /// Rebuild the transcripts, lists and snapshots from the events. The host must be stopped
    Rebuild,
    /// Erase deleted text from the data folder now and free its space, whether or not the host is running
    Compact,
    /// Write the log to standard output, as JSON Lines
    Export {
        /// Replace people's text, paths, names and keys, for a bug report
        #[arg(long)]
        redact: bool,
        #[command(flatten)]
        from: SourceArgs,
    },
    /// Save the log to a file, whether or not the host is running. Only an encrypted backup holds the
    /// host's key
    Backup {
        #[command(flatten)]
        backup: BackupArgs,
        /// Leave out the host's key. Devices must then pair again after a restore
        #[arg(long)]
        no_key: bool,
    },
    /// Fill an empty data folder from a backup
    Restore(RestoreArgs),
}

impl Log {
    pub async fn run(self, context: &Context) -> Result<()> {
        let is_local = context.remote.is_none() || !matches!(self, Self::Rebuild | Self::Restore(_));
        ensure!(is_local, "This works on a data folder of this machine, and takes no --host.");
        match self {
            Self::Verify(from) => {
                let source = from.connect(context).await?;
                source.check_complete()?;
                let report =
                    finish(source.log.follow(LogVerify {}).await?, &mut Meter::new("Verifying"), |_| Ok(()))
                        .await?;
                print_report(context, &report, "The log is sound")
            }
            Self::Rebuild => {
                ensure!(
                    context.connect().await.is_err(),
                    "The host is running. Stop it first, with `daymark stop`."
                );
                let mut log = open_log(context.stopped_log()?)?;
                let mut meter = Meter::new("Rebuilding");
                let report = log.rebuild(|progress| meter.show(progress))?;
                drop(meter);
                print_report(context, &report, "Rebuilt")
            }
            Self::Compact => compact(context).await,
            Self::Export { redact, from } => {
                let source = from.connect(context).await?;
                source.check_complete()?;
                let request = LogExport { redact: Some(redact), key: None, export: None, offset: None };
                let doing = if stdout().is_terminal() { "" } else { "Exporting" };
                let report = export(context, &source.log, request, doing, &mut stdout()).await?;
                report.check().context("The export lacks what could not be read")
            }
            Self::Backup { backup, no_key } => back_up(context, &backup, !no_key).await,
            Self::Restore(restore) => restore_from(context, &restore),
        }
    }
}

/// Follows a long operation until its report, and passes its bytes to `write`.
async fn finish(
    mut feed: Feed<LogWork>,
    meter: &mut Meter,
    mut write: impl FnMut(&[u8]) -> Result<()>,
) -> Result<LogReport> {
    loop {
        match feed.piece().await?.ok_or_else(|| client::Error::from(disconnected()))? {
            Piece::Bytes(bytes) => write(&bytes)?,
            Piece::Reply(LogWork::Progress(progress)) => meter.show(progress),
            Piece::Reply(LogWork::Report(report)) => return Ok(report),
        }
    }
}

/// Writes an export to `to`. One from another machine resumes after a lost connection.
async fn export(
    context: &Context,
    log: &Controller,
    mut request: LogExport,
    doing: &'static str,
    to: &mut dyn Write,
) -> Result<LogReport> {
    let resuming = context.resuming(log)?;
    let mut meter = Meter::new(doing);
    request.export = context.remote.as_ref().map(|_| uuid::Uuid::new_v4());
    loop {
        let host = resuming.controller();
        let _watch = host.watch_silence();
        let attempt = async {
            let feed = host.follow(request.clone()).await?;
            let write = |bytes: &[u8]| {
                *request.offset.get_or_insert(0) += bytes.len() as u64;
                Ok(to.write_all(bytes)?)
            };
            finish(feed, &mut meter, write).await
        };
        match attempt.await {
            Ok(report) => return Ok(to.flush().map(|()| report)?),
            Err(error) => resuming.reconnect(&host, error.downcast()?).await?,
        }
    }
}

async fn compact(context: &Context) -> Result<()> {
    let source = SourceArgs::default().connect(context).await?;
    let mut feed = source.log.follow(LogCompact {}).await?;
    let mut meter = Meter::new("Compacting");
    loop {
        match feed.piece().await?.ok_or_else(disconnected)? {
            Piece::Reply(Compaction::Done { before, after }) => {
                drop(meter);
                let [from, to] = [before, after].map(|bytes| bytes as f64 / f64::from(1 << 20));
                let done =
                    format!("Everything deleted is erased. The log went from {from:.1} to {to:.1} MiB.");
                return context.out.item(&serde_json::json!({"before": before, "after": after}), done);
            }
            Piece::Reply(Compaction::Progress(progress)) => meter.show(progress),
            Piece::Bytes(_) => {}
        }
    }
}

fn print_report(context: &Context, report: &LogReport, verdict: &str) -> Result<()> {
    let faults: Vec<_> =
        report.faults.iter().map(|it| format!("Position {}: {}.", it.position, it.message)).collect();
    let repairs: String = report.repaired.iter().map(|repair| format!("\n{repair}.")).collect();
    let sound = format!("{verdict}: {} events in {} streams.{repairs}", report.events, report.streams);
    if context.out.json || faults.len() != 1 {
        context.out.item(report, if faults.is_empty() { sound } else { faults.join("\n") })?;
    }
    Ok(report.check()?)
}

async fn back_up(context: &Context, backup: &BackupArgs, with_key: bool) -> Result<()> {
    let mut draft = backup.begin()?;
    let source = SourceArgs::default().connect(context).await?;
    let key = Some(with_key && draft.is_encrypted());
    let request = LogExport { redact: None, key, export: None, offset: None };
    let report = export(context, &source.log, request, "Backing up", draft.writer()).await?;
    let note = match report.host_key {
        true => "It holds the host's key, so devices stay paired after a restore.",
        false => "It does not hold the host's key, so after a restore each device must pair again.",
    };
    if context.out.json && with_key && !draft.is_encrypted() && report.faults.is_empty() {
        eprintln!("daymark: This backup is not encrypted. {note}");
    }
    backup.finish(context, draft, &report, note)
}

fn restore_from(context: &Context, restore: &RestoreArgs) -> Result<()> {
    let restored = restore.run(&context.data, Role::Host)?;
    let mut lines = backup::describe(&restored);
    lines.extend([
        format!("Queued messages, all blocked since they may have run already: {}.", restored.blocked),
        "Invitations are void, and delegation is off. If the host had a hub, run `daymark enroll` again."
            .into(),
    ]);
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
