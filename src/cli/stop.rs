//! `daymark stop` and `daymark restart`, which can ask or wait before they interrupt running turns.

use std::{
    fs::File,
    io::{IsTerminal, stderr, stdin},
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;

use super::{Context, output::printable};
use crate::{
    client::Controller,
    drivers::agent_keeper,
    protocol::{
        Code,
        admin::{HostInfo, RunningTurn},
        methods::*,
    },
};

const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Stop {
    /// Wait until no turn is running or waiting for an answer
    #[arg(long)]
    when_idle: bool,
    /// Interrupt running turns without asking. Outside a terminal, it never asks
    #[arg(long, short, conflicts_with = "when_idle")]
    yes: bool,
}

#[derive(Serialize)]
struct Stopped {
    #[serde(flatten)]
    host: HostInfo,
    interrupted: Vec<RunningTurn>,
}

impl Stop {
    pub async fn run(self, context: &Context, restart: bool) -> Result<()> {
        // Wait for any start or restart that is in progress.
        let lock = start_lock(context)?;
        if !restart && context.remote.is_none() && !context.data.is_open() {
            let ended = agent_keeper::end_orphans(&context.data.0).await?;
            if ended > 0 {
                let text =
                    format!("No host was running. Agents that it had left running, now ended: {ended}.");
                return context.out.item(&serde_json::json!({"agents_ended": ended}), text);
            }
        }
        drop(lock);
        let host = context.connect().await?;
        let before = host.ask(HostStatus {}).await?;
        let (interrupted, _start_lock) = self.request_stop(&host, restart, context).await?;
        let closed = host.closed().await;
        let text = if interrupted.is_empty() {
            String::new()
        } else {
            format!(" It interrupted:\n{}", list(&interrupted))
        };
        if restart {
            let gone =
                "The host has not come back. Its terminal, or traces/host.log in its data folder, says why";
            let host = context.reconnect(closed.into()).await.context(gone)?.ask(HostStatus {}).await?;
            let text = format!("The host is running again at {}.{text}", host.url);
            return context.out.item(&Stopped { host, interrupted }, text);
        }

        // Wait for the lock on the data folder, which is released only when the process exits.
        let began = Instant::now();
        let data = &context.data;
        while context.remote.is_none()
            && data.is_open()
            && data.rendezvous()?.is_none_or(|it| it.pid == before.pid)
        {
            ensure!(
                began.elapsed() < TIMEOUT,
                "The host (pid {}) was told to stop, and has not within a minute.",
                before.pid
            );
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        context.out.item(&Stopped { host: before, interrupted }, format!("The host has stopped.{text}"))
    }

    /// Asks the host to stop. Returns the turns that this interrupts, and the start lock.
    async fn request_stop(
        &self,
        host: &Controller,
        restart: bool,
        context: &Context,
    ) -> Result<(Vec<RunningTurn>, Option<File>)> {
        let mut feed = host.follow(HostTurns {}).await?;
        let mut named = Vec::new();
        loop {
            let mut turns = feed.expect().await?;
            if self.when_idle && !turns.is_empty() {
                if named != turns {
                    context.out.text(&format!("Waiting for:\n{}\n", list(&turns)))?;
                }
                named = turns;
                continue;
            }
            turns.retain(|turn| !(restart && turn.survives_restart));
            if !turns.is_empty()
                && !self.yes
                && !context.out.json
                && stdin().is_terminal()
                && stderr().is_terminal()
            {
                eprint!("This would interrupt:\n{}\nGo on? [y/N] ", printable(&list(&turns)));
                let answer = tokio::task::spawn_blocking(|| stdin().lines().next()).await?.transpose()?;
                ensure!(
                    answer.is_some_and(|it| it.trim().starts_with(['y', 'Y'])),
                    "The host goes on. --when-idle waits for the turns to end."
                );
            }
            let start_lock = start_lock(context)?;
            match host.ask(HostStop { restart: Some(restart), if_idle: Some(self.when_idle) }).await {
                // A turn has just begun, and may end before the old feed reports it. A new feed always
                // replies.
                Err(error) if error.0.code == Code::Busy => feed = host.follow(HostTurns {}).await?,
                stopped => return Ok(stopped.map(|()| (turns, start_lock))?),
            }
        }
    }
}

fn start_lock(context: &Context) -> Result<Option<File>> {
    (context.remote.is_none() && context.data.0.exists()).then(|| context.data.take_turn()).transpose()
}

fn list(turns: &[RunningTurn]) -> String {
    turns
        .iter()
        .map(|it| format!("  {}  {:8}  {}", it.conversation, it.state.to_string(), it.title))
        .collect::<Vec<_>>()
        .join("\n")
}
