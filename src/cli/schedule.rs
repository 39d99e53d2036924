//! `daymark schedule`: prompts that run at recurring times.

use anyhow::{Context as _, Result};
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde_json::json;

use super::{Context, chat::read_text, context::by_prefix, new_chat::AgentArgs, when};
use crate::{
    client::Controller,
    events::{ScheduleId, Time, label, schedule::Timing},
    protocol::{methods::*, schedule::*},
};

/// Any ID can be shortened to a unique prefix.
#[derive(clap::Subcommand)]
pub enum Schedule {
    /// Run a prompt at recurring times, each time in a new conversation
    #[command(
        after_help = "For example: daymark schedule add --agent claude --cron '30 7 * * 1-5' 'Triage the new issues'"
    )]
    Add(Add),
    /// List the schedules, or show one with its next and latest runs
    List { id: Option<String> },
    /// Start no more runs until the schedule is resumed
    Pause { id: String },
    /// Let a paused schedule run again, under this device's grant
    Resume { id: String },
    /// Erase a schedule. The conversations and worktrees of its runs stay
    Remove { id: String },
    /// Start a run now, and print the id of its conversation
    Run { id: String },
}

#[derive(clap::Args)]
pub struct Add {
    /// The prompt, or - for standard input
    #[arg(allow_hyphen_values = true)]
    prompt: String,
    #[command(flatten)]
    agent: AgentArgs,
    /// When to run: minute, hour, day, month and weekday, or @hourly, @daily, @weekly or @monthly
    #[arg(long, value_name = "EXPRESSION")]
    cron: String,
    /// The time zone, such as Europe/Lisbon [default: this machine's]
    #[arg(long, value_name = "NAME")]
    zone: Option<String>,
    /// Give each run a new git worktree
    #[arg(long)]
    worktree: bool,
}

impl Schedule {
    pub async fn run(self, context: &Context) -> Result<()> {
        let host = context.connect().await?;
        let out = &context.out;
        let changed = match self {
            Self::Add(add) => add.run(context, &host).await?,
            Self::List { id: None } => return list(context, &host).await,
            Self::List { id: Some(id) } => {
                let all = host.ask(ScheduleWatch {}).await?;
                let id = pick(&all, &id)?;
                return all.iter().filter(|it| it.id == id).try_for_each(|it| out.item(it, describe(it)));
            }
            Self::Pause { id } => host.ask(SchedulePause { schedule: find(&host, &id).await? }).await?,
            Self::Resume { id } => host.ask(ScheduleResume { schedule: find(&host, &id).await? }).await?,
            Self::Remove { id } => {
                let schedule = find(&host, &id).await?;
                host.ask(ScheduleRemove { schedule }).await?;
                return out.item(&json!({"id": schedule}), "Removed. The conversations of its runs stay.");
            }
            Self::Run { id } => {
                let schedule = find(&host, &id).await?;
                let conversation = host.ask(ScheduleRun { schedule }).await?.id;
                return out
                    .item(&json!({"id": schedule, "conversation": conversation}), conversation.to_string());
            }
        };
        out.item(&changed, describe(&changed))
    }
}

impl Add {
    async fn run(self, context: &Context, host: &Controller) -> Result<ScheduleInfo> {
        let AgentArgs { agent, workspace, model, mode } = self.agent;
        let add = ScheduleAdd {
            workspace: context.workspace(host, &workspace).await?.id,
            agent,
            prompt: read_text(self.prompt)?,
            model,
            mode,
            worktree: Some(self.worktree),
            cron: self.cron,
            zone: self.zone.map_or_else(local_zone, Ok)?,
        };
        Ok(host.ask(add).await?)
    }
}

/// The name of this machine's zone. A container often has no name for it, and is on UTC all year.
fn local_zone() -> Result<String> {
    let zone = TimeZone::system();
    let now = Timestamp::now();
    let is_utc =
        [now, now + SignedDuration::from_hours(182 * 24)].iter().all(|&time| zone.to_offset(time).is_zero());
    let name = zone.iana_name().or(is_utc.then_some("UTC"));
    Ok(name.context("This machine's time zone has no name. Give one, as in --zone Europe/Lisbon.")?.into())
}

async fn find(host: &Controller, id: &str) -> Result<ScheduleId> {
    match id.parse() {
        Ok(whole) => Ok(whole),
        Err(_) => pick(&host.ask(ScheduleWatch {}).await?, id),
    }
}

fn pick(all: &[ScheduleInfo], id: &str) -> Result<ScheduleId> {
    by_prefix(all.iter().map(|it| it.id), id.trim_start_matches("schedule/"), "schedule", "schedule list")
}

async fn list(context: &Context, host: &Controller) -> Result<()> {
    let all = host.ask(ScheduleWatch {}).await?;
    let empty = "There is no schedule. Add one with `daymark schedule add`.";
    context.out.table(&all, empty, ["ID", "AGENT", "WHEN", "NEXT", "LAST RUN", "PROMPT"], |it| {
        let next = it.paused.map(|reason| format!("paused ({reason})"));
        let next = next.or(it.next.first().map(|&time| in_zone(it, time))).unwrap_or("-".into());
        let last = it.runs.first().map_or("-".into(), run_state);
        [
            it.id.to_string(),
            it.agent.clone(),
            format!("{} {}", it.cron, it.zone),
            next,
            last,
            label(&it.prompt, 50),
        ]
    })
}

fn describe(it: &ScheduleInfo) -> String {
    let mut lines = vec![format!("{}  {}", it.id, label(&it.prompt, 70))];
    let settings = [
        Some(it.agent.as_str()),
        it.model.as_deref(),
        it.mode.as_deref(),
        it.worktree.then_some("a new worktree each run"),
    ];
    lines.push(format!(
        "  {} in {}: {}",
        it.cron,
        it.zone,
        settings.into_iter().flatten().collect::<Vec<_>>().join(", ")
    ));
    lines.extend(
        it.paused.map(|reason| {
            format!("  Paused ({reason}). Resume it with `daymark schedule resume {}`.", it.id)
        }),
    );
    lines.extend(it.next.iter().map(|&time| format!("  next  {}", in_zone(it, time))));
    lines.extend(it.runs.iter().map(|run| {
        let result =
            run.conversation.map(|id| id.to_string()).or(run.detail.as_ref().map(|why| label(why, 300)));
        format!("  ran   {}  {}  {}", in_zone(it, run.started), run_state(run), result.unwrap_or_default())
    }));
    lines.join("\n")
}

fn run_state(run: &ScheduledRun) -> String {
    run.outcome.map_or("running".into(), |outcome| outcome.to_string())
}

fn in_zone(schedule: &ScheduleInfo, time: Time) -> String {
    let local = Timing::parse(&schedule.cron, &schedule.zone).ok().and_then(|timing| timing.local(time));
    local.map_or_else(|| when::show(time), |local| local.strftime("%a %F %T %Z").to_string())
}
