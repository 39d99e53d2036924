//! `daymark stop` and `daymark restart`

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Context;
use crate::protocol::methods::*;

const PATIENCE: Duration = Duration::from_secs(30);

pub async fn run(context: &Context, restart: bool) -> Result<()> {
    // The next host would fail on a bad config, and leave none running.
    if restart && context.remote.is_none() {
        context.config()?;
    }
    let host = context.connect().await?;
    let before = host.ask(HostStatus {}).await?;
    host.ask(HostStop { restart: Some(restart) }).await?;
    let closed = host.closed().await;

    // The rendezvous goes last, once agents and terminals have ended.
    let began = Instant::now();
    while !restart && context.remote.is_none() && context.data.local_host()?.is_some() {
        ensure!(
            began.elapsed() < PATIENCE,
            "The host (pid {}) was told to stop, and has not within 30 seconds.",
            before.pid
        );
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    if !restart {
        return context.out.item(&before, "The host has stopped.");
    }
    let after = context.reconnect(closed.into()).await?.ask(HostStatus {}).await?;
    context.out.item(&after, format!("The host is running again at {}.", after.url))
}
