//! `daymark inspect`: shows the live actors and their mailboxes, and pauses or steps one.

use std::{
    collections::HashMap,
    fmt::Write as _,
    io::{IsTerminal, Write, stdout},
};

use anyhow::Result;
use serde_json::json;

use super::{
    Context,
    output::{Output, printable, table},
};
use crate::{
    client::Controller,
    events::{DeviceId, label},
    protocol::{inspect::*, methods::*},
};

/// How many queued messages the text output shows. `--json` has all of them.
const SHOWN: usize = 20;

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

/// A table of the actors, each indented under the one that started it.
fn tree(actors: &[ActorInfo]) -> String {
    let is_root = |it: &&ActorInfo| !actors.iter().any(|other| it.parent.as_ref() == Some(&other.actor));
    let mut pending: Vec<_> = actors.iter().filter(is_root).map(|it| (it, 0usize)).rev().collect();
    let mut rows = Vec::new();
    while let Some((it, depth)) = pending.pop() {
        let name = format!(
            "{}{}{}",
            "  ".repeat(depth.saturating_sub(1)),
            if depth > 0 { "└ " } else { "" },
            it.actor
        );
        rows.push([
            name,
            it.revision.to_string(),
            it.depth.to_string(),
            it.high_water.to_string(),
            it.handled.to_string(),
            activity(it),
            label(&it.caption, 40),
        ]);
        pending.extend(
            actors
                .iter()
                .rev()
                .filter(|child| child.parent.as_ref() == Some(&it.actor))
                .map(|child| (child, depth + 1)),
        );
    }
    table(["ACTOR", "REVISION", "DEPTH", "PEAK", "HANDLED", "NOW", "ABOUT"], rows)
}

/// A table with stuck, paused and busy actors first. Its means cover the time since the `last` reading.
fn top(actors: &[ActorInfo], last: &HashMap<String, ActorInfo>) -> String {
    let since = |it: &ActorInfo, total: fn(&ActorInfo) -> u64| {
        total(it).saturating_sub(last.get(&it.actor).map_or(0, total))
    };
    let mut actors: Vec<_> = actors.iter().collect();
    actors.sort_by_key(|it| std::cmp::Reverse((it.stuck, it.paused, it.depth, since(it, |it| it.ran_us))));
    let rows = actors.iter().map(|it| {
        let handled = since(it, |it| it.handled);
        let mean = |total| since(it, total).checked_div(handled).map_or("-".into(), format_micros);
        let name = it.actor.split_once('/').map_or(it.actor.clone(), |(kind, id)| format!("{kind}/{id:.13}"));
        [
            name,
            it.depth.to_string(),
            handled.to_string(),
            mean(|it| it.waited_us),
            mean(|it| it.ran_us),
            activity(it),
            label(&it.caption, 40),
        ]
    });
    let count = |which: fn(&ActorInfo) -> bool| actors.iter().filter(|it| which(it)).count();
    let stuck = count(|it| it.stuck);
    let saturated = count(|it| it.saturated);
    let paused = count(|it| it.paused);
    let rows = table(["ACTOR", "DEPTH", "NEW", "WAIT", "RUN", "NOW", "ABOUT"], rows);
    format!("{} actors: {stuck} stuck, {saturated} saturated, {paused} paused\n\n{rows}", actors.len())
}

fn detail(it: &ActorInfo, with_state: bool) -> String {
    let ActorInfo {
        actor,
        caption,
        revision,
        depth,
        capacity,
        high_water,
        handled,
        rejected,
        dead_letters,
        restarts,
        ..
    } = it;
    let mut page = format!(
        "{}\nNow: {}, at revision {revision}\nMailbox: {depth} of {capacity}, at most {high_water} so far\n\
         Handled {handled}, rejected {rejected}, dead letters {dead_letters}, restarts {restarts}\n",
        format!("{actor}  {caption}").trim_end(),
        activity(it)
    );
    if !it.queued.is_empty() {
        let rows = it.queued.iter().take(SHOWN).map(|it| {
            [it.r#type.clone(), sender(it.sender), format_micros(it.age_ms * 1000), it.summary.clone()]
        });
        let _ = write!(page, "\n{}", table(["QUEUED", "FROM", "AGE", "SUMMARY"], rows));
        if *depth > SHOWN {
            let _ = writeln!(page, "and {} more", depth - SHOWN);
        }
    }
    if !it.recent.is_empty() {
        let rows = it.recent.iter().rev().map(|it| {
            [
                it.r#type.clone(),
                sender(it.sender),
                format_micros(it.waited_us),
                format_micros(it.ran_us),
                result(it),
            ]
        });
        let _ = write!(page, "\n{}", table(["LATEST FIRST", "FROM", "WAITED", "RAN", "RESULT"], rows));
    }
    if let Some(state) = it.state.as_ref().filter(|_| with_state) {
        let _ = writeln!(page, "\n{state:#}");
    }
    page
}

fn activity(it: &ActorInfo) -> String {
    let flags = [(it.stuck, "STUCK"), (it.saturated, "SATURATED"), (it.paused, "paused")];
    let flags = flags.into_iter().filter(|(raised, _)| *raised).map(|(_, flag)| flag.to_owned());
    let in_hand = it
        .in_hand
        .as_ref()
        .map(|message| format!("{} for {}", message.r#type, format_micros(message.age_ms * 1000)));
    flags.chain(in_hand).reduce(|all, one| format!("{all}, {one}")).unwrap_or("idle".into())
}

fn result(it: &Handling) -> String {
    match it.result {
        HandlingResult::Done if it.events.is_empty() => "no event".into(),
        HandlingResult::Done => {
            let (earlier, last) = it.events.split_at(it.events.len().saturating_sub(3));
            format!("{}{} @{}", if earlier.is_empty() { "" } else { "…, " }, last.join(", "), it.revision)
        }
        HandlingResult::Repeated => "repeated".into(),
        other => format!("{other}: {}", it.detail),
    }
}

fn sender(device: Option<DeviceId>) -> String {
    device.map_or("host".into(), |device| format!("{device:.12}"))
}

fn format_micros(micros: u64) -> String {
    format!("{:.*?}", usize::from(micros >= 1000), std::time::Duration::from_micros(micros))
}
