//! `daymark replay`: prints the log's events, or the states and output derived from them.

mod filter;
mod web;

use std::io::{IsTerminal, Write, stdout};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::{Value, json};

use super::{
    Context,
    output::{Output, printable},
    source::SourceArgs,
};
use crate::{
    client::Controller,
    drivers::terminal::RESTORE,
    events::{Kind, StreamId, TerminalId, label},
    protocol::{log::*, methods::*},
};
use filter::{Filter, range};

/// How many bytes of an event's data its line shows.
const MAX_SUMMARY: usize = 120;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  daymark replay --since 10m --kind conversation --follow
  daymark replay conversation/3f2a --state --to 40
  daymark replay conversation/3f2a --diff 40..55
  daymark replay conversation/3f2a --find status=failed
  daymark replay --cause MESSAGE_ID
  daymark replay --file bug.jsonl --web")]
pub struct Replay {
    /// A stream, such as conversation/ID or access. A prefix of the id is enough [default: the whole log]
    stream: Option<String>,
    /// Begin at this revision of the stream, or at this position of the whole log
    #[arg(long, value_name = "REVISION")]
    from: Option<u64>,
    /// Stop at this revision of the stream, or at this position of the whole log
    #[arg(long, value_name = "REVISION")]
    to: Option<u64>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    view: ViewArgs,
    /// With --state: ignore snapshots, and compute the state from the first event
    #[arg(long, requires = "state")]
    fresh: bool,
}

#[derive(clap::Args)]
#[group(multiple = false, conflicts_with = "Filter")]
#[command(next_help_heading = "Instead of events")]
struct ViewArgs {
    /// Show the stream's state
    #[arg(long, requires = "stream", conflicts_with = "from")]
    state: bool,
    /// Show how the state differs between two revisions, or what one revision changed
    #[arg(long, value_name = "A..B", value_parser = range, requires = "stream", conflicts_with_all = ["from", "to"])]
    diff: Option<(u64, u64)>,
    /// Show the first event after which a field of the state has this value
    #[arg(long, value_name = "FIELD=VALUE", requires = "stream", conflicts_with = "to")]
    find: Option<String>,
    /// Print the output that is still kept for a terminal
    #[arg(long, requires = "stream", conflicts_with_all = ["from", "to"])]
    output: bool,
    /// List the streams, the most recently written first
    #[arg(long, conflicts_with_all = ["from", "to"])]
    streams: bool,
    /// Serve the timeline of a stopped host or of a file, to a browser on this machine
    #[arg(long, conflicts_with_all = ["stream", "from", "to"])]
    web: bool,
}

impl Replay {
    pub async fn run(self, context: &Context) -> Result<()> {
        let Self { stream, from, to, source, filter, view, fresh } = self;
        if view.web {
            return web::serve(context, &source).await;
        }
        let source = source.connect(context).await?;
        let out = &context.out;
        if let Some(flaw) = &source.flaw {
            eprintln!("daymark: {}", printable(flaw));
        }
        let log = &source.log;
        let name = stream.clone().unwrap_or_default();
        if view.state {
            let state = log.ask(LogState { stream: name, to, fresh: Some(fresh) }).await?;
            out.item(&state, format!("{} at revision {}\n{:#}", state.stream, state.revision, state.state))
        } else if let Some((from, to)) = view.diff {
            let from = if from == to { to.saturating_sub(1) } else { from };
            let changes = log.ask(LogDiff { stream: name, from, to: Some(to) }).await?;
            if changes.is_empty() {
                out.text("Nothing differs.\n")?;
            }
            changes
                .iter()
                .try_for_each(|it| out.item(it, format!("{}: {} -> {}", it.field, it.before, it.after)))
        } else if let Some(find) = view.find {
            let (field, value) =
                find.split_once('=').context("--find takes FIELD=VALUE, such as status=failed")?;
            let wanted = value.parse().unwrap_or_else(|_| Value::from(value));
            match log.ask(LogFind { stream: name.clone(), field: field.into(), value: wanted, from }).await? {
                Some(event) => out.item(&event, line(&event)),
                None => bail!("At no revision of {name} is {field} {value}."),
            }
        } else if view.output {
            play(log, name, out).await
        } else if view.streams {
            list(log, stream, out).await
        } else {
            let mut params = LogReplay { stream, from, to, ..filter.resolve(log).await? };
            params.cut = (!out.json).then_some(MAX_SUMMARY);
            params.follow.take_if(|_| !source.running);
            let mut feed = log.follow(params).await?;
            while let Some(batch) = feed.next().await? {
                batch.iter().try_for_each(|event| {
                    out.item(event, if out.json { String::new() } else { line(event) })
                })?;
            }
            Ok(())
        }
    }
}

async fn list(log: &Controller, stream: Option<String>, out: &Output) -> Result<()> {
    let mut before = None;
    loop {
        let page = log.ask(LogStreams { stream: stream.clone(), kind: None, before }).await?;
        for it in &page.streams {
            let time = it.time.map(|time| time.with_timezone(&chrono::Local).format("%F %T").to_string());
            let about = it.fault.as_ref().unwrap_or(&it.caption);
            out.item(
                it,
                format!("{:19}  {:49} {:>7}  {about}", time.unwrap_or_default(), it.stream, it.revision)
                    .trim_end(),
            )?;
        }
        before = page.next;
        if before.is_none() {
            return Ok(());
        }
    }
}

async fn play(log: &Controller, stream: String, out: &Output) -> Result<()> {
    let found = log.ask(LogStreams { stream: Some(stream), kind: None, before: None }).await?.streams;
    let stream: StreamId = found.first().map_or("", |it| &it.stream).parse()?;
    ensure!(stream.kind == Kind::Terminal, "Only a terminal has output to play, and {stream} is none.");
    let mut from = None;
    let mut end = u64::MAX;
    while from.is_none_or(|from| from < end) {
        let StoredOutput { cursor, data, end: head, .. } =
            log.ask(LogOutput { terminal: TerminalId(stream.id), from }).await?;
        from = Some(cursor + data.0.len() as u64);
        end = end.min(head);
        if out.json {
            out.item(&json!({"cursor": cursor, "data": data}), "")?
        } else {
            stdout().write_all(&data.0)?
        }
    }
    if stdout().is_terminal() && !out.json {
        stdout().write_all(RESTORE.as_bytes())?;
    }
    Ok(stdout().flush()?)
}

fn line(LoggedEvent { position, stream, revision, time, r#type, data, .. }: &LoggedEvent) -> String {
    let time = time.with_timezone(&chrono::Local).format("%F %T%.3f");
    // 13 characters are enough to identify a stream. The first 8 digits of some ids are only a timestamp.
    let stream = stream.split_once('/').map_or(stream.clone(), |(kind, id)| format!("{kind}/{id:.13}"));
    let line = format!(
        "{position:>6}  {time}  {stream}@{revision}  {type}  {}",
        label(&summarize(data), MAX_SUMMARY)
    );
    line.trim_end().into()
}

/// Formats the fields that are not empty on one line, with keys and digests shortened.
fn summarize(value: &Value) -> String {
    let empty = |it: &Value| it.is_null() || *it == json!([]) || *it == "";
    match value {
        Value::Object(fields) => {
            let shown =
                fields.iter().filter(|(_, it)| !empty(it)).filter_map(|(name, it)| match summarize(it) {
                    inner if inner.is_empty() => None,
                    inner if it.is_object() => Some(format!("{name}={{{inner}}}")),
                    inner => Some(format!("{name}={inner}")),
                });
            shown.collect::<Vec<_>>().join(" ")
        }
        Value::String(key) if key.parse::<crate::events::Digest>().is_ok() => format!("{key:.12}"),
        Value::String(word) if word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c)) => {
            word.clone()
        }
        other => other.to_string(),
    }
}
