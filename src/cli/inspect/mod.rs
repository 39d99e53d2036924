//! `daymark inspect`: shows the live actors and their mailboxes, and pauses or steps one.

mod render;

use std::{
    collections::HashMap,
    io::{IsTerminal, Write, stdout},
};

use anyhow::Result;
use serde_json::json;

use super::{
    Context,
    output::{Output, printable},
};
use crate::{
    client::Controller,
    protocol::{inspect::*, methods::*},
};
use render::{detail, format_micros, result, sender, top, tree};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  daymark inspect --watch
  daymark inspect conversation/3f2a
  daymark inspect conversation/3f2a --pause")]
pub struct Inspect {
    /// An actor to show with its messages, such as conversation/ID. A prefix of the id is enough
    actor: Option<String>,
    /// Refresh twice a second, with the busiest actors first
    #[arg(long, short, group = "act")]
    watch: bool,
    /// Hold the actor's messages for as long as this command runs. Enter lets one through
    #[arg(long, group = "act", requires = "actor")]
    pause: bool,
    /// Let a paused actor handle one message
    #[arg(long, group = "act", requires = "actor")]
    step: bool,
    /// Resume a paused actor, whoever paused it
    #[arg(long, group = "act", requires = "actor")]
    resume: bool,
    /// Show the actor's state too
    #[arg(long, requires = "actor")]
    state: bool,
}

impl Inspect {
    pub async fn run(self, context: &Context) -> Result<()> {
        let host = context.connect().await?;
        let out = &context.out;
        let actor = self.actor.clone().unwrap_or_default();
        if self.pause {
            pause(&host, actor, out).await
        } else if self.step {
            step(&host, actor, out).await
        } else if self.resume {
            host.ask(ActorResume { actor: actor.clone() }).await?;
            out.item(&json!({"actor": actor, "paused": false}), format!("{actor} is running."))
        } else if self.watch {
            self.watch(&host, out).await
        } else {
            let actors = host.ask(ActorList { actor: self.actor.clone() }).await?;
            self.print(&actors, &tree(&actors), out)
        }
    }

    fn print(&self, actors: &[ActorInfo], overview: &str, out: &Output) -> Result<()> {
        if out.json {
            return actors.iter().try_for_each(|actor| out.item(actor, ""));
        }
        out.text(&self.page(actors, overview))
    }

    fn page(&self, actors: &[ActorInfo], overview: &str) -> String {
        match (&self.actor, actors) {
            (None, _) => overview.into(),
            (Some(_), [one, ..]) => detail(one, self.state),
            (Some(name), []) => format!("{name} is idle, and has left memory until its next message.\n"),
        }
    }

    async fn watch(&self, host: &Controller, out: &Output) -> Result<()> {
        let mut feed = host.follow(ActorWatch { actor: self.actor.clone() }).await?;
        let mut last = HashMap::new();
        loop {
            let actors = feed.expect().await?;
            let overview = top(&actors, &last);
            match rustix::termios::tcgetwinsize(stdout()).ok().filter(|_| stdout().is_terminal() && !out.json)
            {
                Some(size) => {
                    let [rows, cols] =
                        [size.ws_row, size.ws_col].map(|it| if it == 0 { usize::MAX } else { it.into() });
                    let page = printable(&self.page(&actors, &overview));
                    let lines: String = page
                        .lines()
                        .take(rows - 1)
                        .map(|line| format!("{line:.*}\x1b[K\n", (cols - 1).min(1000)))
                        .collect();
                    write!(stdout(), "\x1b[H{lines}\x1b[J").and_then(|()| stdout().flush())?;
                }
                None => self.print(&actors, &overview, out).and_then(|()| out.text("\n"))?,
            }
            last = actors.into_iter().map(|it| (it.actor.clone(), it)).collect();
        }
    }
}

async fn pause(host: &Controller, actor: String, out: &Output) -> Result<()> {
    let mut pause = host.follow(ActorPause { actor: actor.clone() }).await?;
    pause.expect().await?;
    let text = format!("{actor} is paused. Enter lets one message through, and Ctrl-C resumes.");
    out.item(&json!({"actor": actor, "paused": true}), text)?;
    let (entered, mut steps) = tokio::sync::mpsc::channel(1);
    std::thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).try_for_each(|_| entered.blocking_send(()))
    });
    loop {
        tokio::select! {
            Some(()) = steps.recv() => step(host, actor.clone(), out).await.unwrap_or_else(|error| eprintln!("daymark: {}", printable(&error.to_string()))),
            ended = pause.next() => break ended.map(drop)?,
        }
    }
    out.item(&json!({"actor": actor, "paused": false}), format!("{actor} was resumed."))
}

async fn step(host: &Controller, actor: String, out: &Output) -> Result<()> {
    let it = host.ask(ActorStep { actor }).await?;
    out.item(
        &it,
        format!("{} from {}, in {}: {}", it.r#type, sender(it.sender), format_micros(it.ran_us), result(&it)),
    )
}
