//! `daymark replay`

use anyhow::Result;
use futures_util::TryStreamExt;

use super::{Context, context::Source};
use crate::{
    events::label,
    protocol::{admin::LoggedEvent, methods::*},
};

/// Bytes of an event's data on its line.
const GLIMPSE: usize = 160;

#[derive(clap::Args)]
pub struct Replay {
    /// Such as conversation/ID or access [default: the whole log]
    stream: Option<String>,
    /// Stop at this revision of the stream, or at this position of the whole log
    #[arg(long, value_name = "REVISION")]
    to: Option<u64>,
    /// Show the state that the stream's events give, instead of the events
    #[arg(long, requires = "stream")]
    state: bool,
}

impl Replay {
    pub async fn run(self, context: &Context) -> Result<()> {
        let Self { stream, to, state } = self;
        let source = context.source().await?;
        if let Some(stream) = stream.clone().filter(|_| state) {
            let state = match source {
                Source::Host(host) => host.ask(LogState { stream, to }).await?,
                Source::Stopped(store) => store.state(&stream, to).await?,
            };
            return context
                .out
                .item(&state, format!("{} at revision {}\n{:#}", state.stream, state.revision, state.state));
        }

        let print =
            |batch: Vec<LoggedEvent>| batch.iter().try_for_each(|event| context.out.item(event, line(event)));
        match source {
            Source::Host(host) => {
                let mut feed = host.follow(LogReplay { stream, to }).await?;
                while let Some(batch) = feed.next().await? {
                    print(batch)?;
                }
                Ok(())
            }
            Source::Stopped(store) => {
                store
                    .replay(stream.as_deref(), to)
                    .await?
                    .err_into()
                    .try_for_each(async |batch| print(batch))
                    .await
            }
        }
    }
}

fn line(LoggedEvent { position, stream, revision, time, r#type, data, .. }: &LoggedEvent) -> String {
    let (time, data) =
        (time.with_timezone(&chrono::Local).format("%F %T%.3f"), label(&data.to_string(), GLIMPSE));
    format!("{position:>6}  {time}  {stream}@{revision}  {type}  {data}")
}
