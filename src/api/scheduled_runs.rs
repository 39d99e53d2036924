//! Launches a schedule's runs. It calls the same handlers as a controller, under the grant of the run's device.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use uuid::Uuid;

use super::{
    Answer, Call, CallContext, Caller, ChatService, Notifications, Result, WorkspaceService,
    run_worktrees::RunWorktrees, schedules::read_prompt,
};
use crate::{
    actors::schedule::ScheduleHost,
    events::{
        CommandId, Digest, MessageId, ScheduleId, WorkspaceId,
        conversation::{Command, Extras},
        schedule::{Plan, Run, Sponsor},
    },
    protocol::{Code, methods::*, push::PushEvent},
    store::Cause,
};

pub struct ScheduledRuns {
    pub context: Arc<CallContext>,
    pub chat: ChatService,
    pub catalogue: WorkspaceService,
    pub notifier: Arc<dyn Notifications>,
}

impl ScheduleHost for ScheduledRuns {
    fn launch(self: Arc<Self>, id: ScheduleId, plan: Plan, run: Run) -> BoxFuture<'static, Result> {
        let launch = async move {
            self.start_conversation(id, plan, run).await.map_err(|failure| {
                // A shutdown ends the agent under a launch. That is no failure: the next host launches it again.
                if self.context.conversations.is_stopping() {
                    Code::ShuttingDown.because(failure)
                } else {
                    failure
                }
            })
        };
        launch.boxed()
    }

    fn announce(&self, id: ScheduleId, workspace: WorkspaceId, title: String, news: PushEvent) {
        self.notifier.clone().announce_schedule(id, workspace, title, news);
    }
}

impl ScheduledRuns {
    /// Every id and name comes from the run, so a repeat after a crash finds what the first attempt made.
    async fn start_conversation(&self, id: ScheduleId, plan: Plan, run: Run) -> Result {
        let conversation = run.conversation(id);
        let call = self.authorize(run.sponsor, &plan, id, conversation.0)?;
        let text = read_prompt(&self.context.store, id).await?;
        let worktrees = RunWorktrees { call: &call, service: &self.catalogue, schedule: id, plan: &plan };
        // A conversation is created only once its worktree is ready.
        let existing = self.context.store.read(move |view| view.listing(conversation)).await?;
        let workspace = match &existing {
            Some(listing) => listing.workspace,
            None if plan.worktree => worktrees.make(&run).await?,
            None => plan.workspace,
        };
        let Plan { agent, model, mode, .. } = plan.clone();
        let created =
            ChatNew { workspace, agent, model, mode, choices: None }.answer(&call, &self.chat).await;
        if created.is_err() && plan.worktree && existing.is_none() && !call.host_is_stopping() {
            worktrees.discard(workspace).await?;
        }
        created?;

        let message = MessageId(Uuid::new_v5(&conversation.0, b"prompt"));
        let send =
            Command::Send { id: message, by: call.device, text, extras: Extras::default(), now: false };
        call.step(message.0).command(conversation, send).await.map(drop)
    }

    /// Makes a call with the id `change`, under the sponsor's current grant.
    fn authorize(&self, sponsor: Sponsor, plan: &Plan, schedule: ScheduleId, change: Uuid) -> Result<Call> {
        let Sponsor { device, relayed } = sponsor;
        let grant = self.context.access.borrow().devices.get(&device).map(|known| known.grant.clone());
        let grant = grant.filter(|grant| plan.scopes().iter().all(|scope| grant.scopes.contains(scope)));
        let lost =
            || Code::Forbidden.because("The schedule's device no longer has the access that a run needs.");
        let caller = Caller::new(self.context.clone(), device, grant.ok_or_else(lost)?, relayed);
        if let Some(reason) = caller.invalid_reason() {
            return Err(reason);
        }
        let command = Some((CommandId(change), Digest::default()));
        let cause = Cause { device: Some(device), command, origin: Some(CommandId(schedule.0)), relayed };
        Ok(Call { caller: Arc::new(caller), cause })
    }
}
