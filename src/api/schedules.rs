//! Handlers for schedules.

use std::{collections::HashMap, sync::Arc};

use chrono::Utc;
use tokio::sync::{Mutex, broadcast::error::RecvError};
use uuid::Uuid;

use super::{
    Answer, Call, ChatService, Feed, Replies, Result, ScheduledRuns,
    failures::{internal, unavailable},
};
use crate::{
    actors::schedule::ScheduleActor,
    events::{
        ConversationId, Kind, Revision, ScheduleId, Time, conversation,
        schedule::{CREATED, Command, Event, PauseReason, Plan, Rejection, Schedule, Timing},
    },
    protocol::{Code, chat::Created, methods::*, schedule::*},
    runtime::Registry,
    store::{Fold, Store},
};

const MAX_SCHEDULES: usize = 100;
/// How many bytes of a prompt the feed includes.
const PREVIEW_BYTES: usize = 1000;
/// How many of the coming runs are shown.
const SHOWN_TIMES: usize = 3;

pub struct ScheduleService {
    store: Store,
    schedules: Arc<Registry<ScheduleActor>>,
    chat: ChatService,
    /// Held from counting the schedules until a new one is stored.
    adding: Mutex<()>,
    /// The actors refer to this only weakly.
    _runs: Arc<ScheduledRuns>,
}

impl ScheduleService {
    pub fn new(chat: ChatService, runs: Arc<ScheduledRuns>) -> Self {
        let store = chat.store.clone();
        Self { store, schedules: chat.actors.schedules.clone(), chat, adding: Mutex::default(), _runs: runs }
    }

    async fn load(&self, id: ScheduleId) -> Result<Schedule> {
        Ok(Fold::load(&self.store, id.into()).await?.state)
    }

    /// Sends a command to a schedule that the grant reaches. The actor checks that the schedule exists.
    async fn command(&self, call: &Call, id: ScheduleId, command: Command) -> Result<Vec<Event>> {
        if let Some(plan) = self.load(id).await?.plan {
            call.require_access(plan.workspace)?;
            if matches!(command, Command::Resume { .. } | Command::RunNow { .. }) {
                check_scopes(call, &plan)?;
            }
        }
        Ok(self.schedules.get(id).call(command, call.cause).await?.events)
    }

    /// Finds now what would otherwise fail the first run, when nobody may be watching.
    async fn check_plan(&self, call: &Call, plan: &Plan) -> Result {
        let Plan { workspace, agent, model, mode, .. } = plan.clone();
        let link = self.chat.workspaces.link(workspace).await?;
        self.chat.agents.find(&agent, link.as_ref()).await.map_err(unavailable)?;
        if plan.worktree {
            let repository = call.git(workspace).await?.overview().await?;
            if repository.is_none_or(|it| it.branch.is_none() || it.head.is_none()) {
                let why = "A worktree for each run needs a git repository that is on a branch with a commit.";
                return Err(Code::GitFailed.because(why));
            }
        }
        // Only a running agent says which models and modes it has, so this asks one in a passing conversation.
        if model.is_some() || mode.is_some() {
            let trial = call.step(Uuid::new_v4());
            let Created { id } =
                ChatNew { workspace, agent, model, mode, choices: None }.answer(&trial, &self.chat).await?;
            call.step(Uuid::new_v4()).command(id, conversation::Command::Delete).await?;
        }
        Ok(())
    }

    /// Returns `None` if the schedule has been removed.
    async fn describe(&self, id: ScheduleId) -> Result<Option<ScheduleInfo>> {
        let Schedule { plan: Some(plan), sponsor, next, paused, runs, .. } = self.load(id).await? else {
            return Ok(None);
        };
        let mut prompt = match read_prompt(&self.store, id).await {
            Err(_) if self.load(id).await?.plan.is_none() => return Ok(None),
            read => read?,
        };
        let cut = prompt.len() > PREVIEW_BYTES;
        prompt.truncate(prompt.floor_char_boundary(PREVIEW_BYTES));
        let mut next = Vec::from_iter(next);
        if let (Some(&first), Ok(timing)) = (next.first(), plan.timing()) {
            next.extend(timing.after(first.max(Utc::now())).take(SHOWN_TIMES - 1));
        }
        let runs = runs.into_iter().map(|run| ScheduledRun {
            conversation: run.launched.then(|| run.conversation(id)),
            started: run.started,
            outcome: run.outcome,
            detail: Some(run.detail).filter(|detail| !detail.is_empty()),
        });
        let Plan { workspace, agent, model, mode, worktree, cron, zone } = plan;
        let device = sponsor.device;
        let runs = runs.collect();
        Ok(Some(ScheduleInfo {
            id,
            prompt,
            cut,
            workspace,
            agent,
            model,
            mode,
            worktree,
            cron,
            zone,
            device,
            paused,
            next,
            runs,
        }))
    }

    async fn describe_existing(&self, id: ScheduleId) -> Result<ScheduleInfo> {
        Ok(self.describe(id).await?.ok_or(Rejection::NoSuchSchedule)?)
    }

    /// Waits until the run that this change started has its conversation.
    async fn launched(&self, id: ScheduleId, after: Revision) -> Result<ConversationId> {
        let mut commits = self.store.watch(id.into());
        loop {
            let runs = self.load(id).await?.runs;
            let run =
                runs.iter().rfind(|run| run.id > after).or(runs.front()).ok_or(Rejection::NoSuchSchedule)?;
            if run.launched {
                return Ok(run.conversation(id));
            }
            if run.outcome.is_some() {
                return Err(
                    Code::AgentUnavailable.because(format!("The run could not start. {}", run.detail))
                );
            }
            commits.changed().await.map_err(internal)?;
        }
    }
}

pub(super) async fn read_prompt(store: &Store, id: ScheduleId) -> Result<String> {
    match store.read(move |view| view.event(id.into(), CREATED)).await? {
        Event::ScheduleCreated { prompt, .. } => Ok(prompt),
        _ => Err(Rejection::NoSuchSchedule.into()),
    }
}

fn check_scopes(call: &Call, plan: &Plan) -> Result {
    match plan.scopes().iter().find(|scope| !call.grant.scopes.contains(scope)) {
        Some(scope) => Err(Code::Forbidden
            .because(format!("This device lacks the `{scope}` scope, which the schedule's runs need."))),
        None => Ok(()),
    }
}

impl Answer<ScheduleService> for ScheduleAdd {
    async fn answer(self, call: &Call, service: &ScheduleService) -> Result<ScheduleInfo> {
        let Self { workspace, agent, prompt, model, mode, worktree, cron, zone } = self;
        let plan = Plan { workspace, agent, model, mode, worktree: worktree.unwrap_or(false), cron, zone };
        let id = ScheduleId(call.id());
        call.workspace(workspace)?;
        check_scopes(call, &plan)?;
        Schedule::check(&plan, &prompt, Utc::now())?;
        service.check_plan(call, &plan).await?;

        let _adding = service.adding.lock().await;
        if service.store.schedules().await?.iter().filter(|(other, _)| *other != id).count() >= MAX_SCHEDULES
        {
            return Err(Code::Overloaded
                .because(format!("This host already has {MAX_SCHEDULES} schedules. Remove one first.")));
        }
        service.command(call, id, Command::Create { plan, prompt, by: call.device }).await?;
        service.describe_existing(id).await
    }
}

impl Answer<ScheduleService> for SchedulePause {
    async fn answer(self, call: &Call, service: &ScheduleService) -> Result<ScheduleInfo> {
        service.command(call, self.schedule, Command::Pause(PauseReason::Requested)).await?;
        service.describe_existing(self.schedule).await
    }
}

impl Answer<ScheduleService> for ScheduleResume {
    async fn answer(self, call: &Call, service: &ScheduleService) -> Result<ScheduleInfo> {
        service.command(call, self.schedule, Command::Resume { by: call.device }).await?;
        service.describe_existing(self.schedule).await
    }
}

impl Answer<ScheduleService> for ScheduleRemove {
    async fn answer(self, call: &Call, service: &ScheduleService) -> Result {
        service.command(call, self.schedule, Command::Remove).await.map(drop)
    }
}

impl Answer<ScheduleService> for ScheduleRun {
    async fn answer(self, call: &Call, service: &ScheduleService) -> Result<Created> {
        let before = service.load(self.schedule).await?.revision;
        service.command(call, self.schedule, Command::RunNow { by: call.device }).await?;
        Ok(Created { id: service.launched(self.schedule, before).await? })
    }
}

impl Answer for SchedulePreview {
    async fn answer(self, _: &Call, (): &()) -> Result<Vec<Time>> {
        let timing = Timing::parse(&self.cron, &self.zone)?;
        let first = timing.first_after(Utc::now())?;
        Ok([first].into_iter().chain(timing.after(first)).take(SHOWN_TIMES).collect())
    }
}

impl Feed<ScheduleService> for ScheduleWatch {
    async fn feed(
        self,
        call: &Call,
        service: &ScheduleService,
        mut replies: Replies<'_, Vec<ScheduleInfo>>,
    ) -> Result {
        let mut changes = service.store.watch_listings();
        // The descriptions that were sent last, by schedule and revision.
        let mut known = HashMap::new();
        let mut last = None;
        loop {
            let mut earlier = std::mem::take(&mut known);
            let mut all = Vec::new();
            for (id, listing) in service.store.schedules().await? {
                let key = (id, listing.revision);
                let info = match earlier.remove(&key) {
                    Some(info) => info,
                    None if call.reaches(listing.workspace) => service.describe(id).await?,
                    None => None,
                };
                all.extend(info.clone());
                known.insert(key, info);
            }
            replies.update(&mut last, all).await?;
            loop {
                match changes.recv().await {
                    Ok(stream) if stream.kind != Kind::Schedule => {}
                    Ok(_) | Err(RecvError::Lagged(_)) => break,
                    Err(RecvError::Closed) => return Ok(()),
                }
            }
        }
    }
}
