//! Forks a conversation: makes a new one with the history up to one of its turns.
//!
//! The fork's id is the id of the change. A retry finds the fork as it was left, and finishes it.

mod copy;
mod point;

use std::collections::HashSet;

use uuid::Uuid;

use super::{
    Answer, Call, ChatService, Result, TurnService, WorkspaceService, attachments, bad, failures::unavailable,
};
use crate::{
    drivers::acp,
    events::{ConversationId, MessageId, WorkspaceId, access::Scope, conversation::*},
    protocol::{Code, chat::Forked, methods::*},
    store::Fold,
};
use copy::Copier;

pub struct ForkService {
    pub chat: ChatService,
    pub catalogue: WorkspaceService,
    pub turns: TurnService,
}

/// What a fork is made from.
struct Plan {
    source: Conversation,
    agent: String,
    /// The order at which each of the source's turns begins.
    prompts: Vec<Order>,
    /// The last record to copy.
    last: Order,
    /// The fork has all of the source's turns.
    is_whole: bool,
    /// The files of its new worktree.
    files: Option<SnapshotId>,
    /// The first message.
    message: Option<(String, Extras)>,
    /// The fork takes over the work of a source that is stopped at a usage limit.
    takes_over: bool,
}

impl Answer<ForkService> for ChatFork {
    async fn answer(self, call: &Call, service: &ForkService) -> Result<Forked> {
        if self.worktree.is_some() && !call.grant.scopes.contains(&Scope::Write) {
            return Err(
                Code::Forbidden.because("This device lacks the `write` scope, which a new worktree needs.")
            );
        }
        let id = ConversationId(call.id());
        let forking = Forking { request: &self, call, service, id };
        let earlier = forking.state().await?;
        if earlier.life != Life::Unborn {
            // This writes nothing, and fails unless the same request made that conversation.
            forking.begin(earlier.workspace, earlier.agent.clone(), Choices::new()).await?;
            call.require_access(earlier.workspace)?;
        }
        let warnings = match earlier.life {
            Life::Unborn => forking.make().await?,
            Life::Copying => forking.resume(&earlier).await?,
            Life::Live => Vec::new(),
            Life::Deleted => return Err(Rejection::AlreadyExists.into()),
        };
        let Conversation { workspace, fork, .. } = call.conversation(id).await?.state;
        let context = fork.ok_or(Rejection::AlreadyExists)?.context;
        Ok(Forked { id, workspace, context, warnings })
    }
}

struct Forking<'a> {
    request: &'a ChatFork,
    call: &'a Call,
    service: &'a ForkService,
    id: ConversationId,
}

/// Each step that returns a list of texts returns warnings for the user.
impl Forking<'_> {
    async fn make(&self) -> Result<Vec<String>> {
        let Self { request, call, service, .. } = *self;
        let plan = self.plan().await?;
        let (mut workspace, mut warnings) = (plan.source.workspace, Vec::new());
        let choices = match plan.agent == plan.source.agent {
            true => plan.source.choices.clone(),
            false => call.workspace(workspace)?.choices.remove(&plan.agent).unwrap_or_default(),
        };
        if let Some((branch, files)) = request.worktree.clone().zip(plan.files) {
            (workspace, warnings) = self.make_worktree(workspace, branch, files).await?;
        }
        let fill = async {
            self.begin(workspace, plan.agent.clone(), choices).await?;
            // The set-up comes after the files, which it may read, as `npm ci` reads a lock file.
            if request.worktree.is_some() {
                warnings.extend(service.catalogue.set_up_worktree(call, workspace).await);
            }
            self.fill(plan, workspace, 1, warnings).await
        };
        self.or_discard(fill.await).await
    }

    /// A worktree had its files before the fork began. It is left alone, since the user may have worked in it.
    async fn resume(&self, earlier: &Conversation) -> Result<Vec<String>> {
        let fill = async {
            let mut warnings = Vec::new();
            if self.request.worktree.is_some() && earlier.records == 0 {
                warnings.extend(self.service.catalogue.doubt_setup(self.call, earlier.workspace)?);
            }
            self.fill(self.plan().await?, earlier.workspace, earlier.records, warnings).await
        };
        self.or_discard(fill.await).await
    }

    /// Checks the request before anything is made.
    async fn plan(&self) -> Result<Plan> {
        let Self { request, call, service, .. } = *self;
        let conversation = request.conversation;
        // The state is read first, so a turn that has ended in it is whole in the list of turns.
        let source = call.conversation(conversation).await?.state;
        let (_, log) = call.turns(conversation).await?;
        let turn = log.get(request.turn)?;
        let is_whole = !self.is_before() && turn.number == log.total();
        let was_running = source.turn.is_some() && source.prompt <= turn.last;
        if !self.is_before() && (was_running || source.prompt < turn.first) {
            return Err(Rejection::Busy.into());
        }
        let agent = request.agent.clone().unwrap_or(source.agent.clone());
        let link = service.chat.workspaces.link(source.workspace).await?;
        service.chat.agents.find(&agent, link.as_ref()).await.map_err(unavailable)?;
        let files = match request.worktree {
            Some(_) => {
                Some(service.turns.snapshot(call, conversation, request.turn, self.is_before()).await?)
            }
            None => None,
        };

        let takes_over = is_whole
            && source.status() == Status::RateLimited
            && agent != source.agent
            && request.worktree.is_none()
            && request.text.is_some();
        let refused = source.limits.refused.clone().filter(|_| takes_over);
        Ok(Plan {
            message: self.message(refused.map(|it| it.extras)).await?,
            prompts: log.turns.iter().map(|turn| turn.first).collect(),
            last: if self.is_before() { turn.first.saturating_sub(1) } else { turn.last },
            files,
            source,
            agent,
            is_whole,
            takes_over,
        })
    }

    /// `refused` has the attachments of a prompt that met a limit, which no agent has worked on yet.
    async fn message(&self, refused: Option<Extras>) -> Result<Option<(String, Extras)>> {
        let ChatFork { conversation, text, attachments, mentions, .. } = self.request.clone();
        let Some(text) = text else {
            let has_extras = attachments.is_some() || mentions.is_some();
            return if has_extras { Err(bad("Attachments and mentions need a `text`.")) } else { Ok(None) };
        };
        let mut extras = refused.unwrap_or_default();
        if let Some(ids) = attachments {
            extras.attachments =
                attachments::describe(self.call, &self.service.chat.store, conversation, ids).await?;
        }
        for &Attachment { id, .. } in &extras.attachments {
            if self.call.read(conversation, move |view, _| view.file(conversation, id)).await?.is_none() {
                return Err(bad("A fork's message can have only attachments that were sent in its source."));
            }
        }
        extras.mentions = mentions.unwrap_or(extras.mentions);
        check_prompt(&text, &extras)?;
        Ok(Some((text, extras)))
    }

    async fn begin(&self, workspace: WorkspaceId, agent: String, choices: Choices) -> Result {
        let begin = ForkStep::Begin { source: self.request.conversation, workspace, agent, choices };
        self.service
            .chat
            .actors
            .conversations
            .get(self.id)
            .call(Command::Fork(begin), self.call.cause)
            .await?;
        Ok(())
    }

    /// Copies the records from the order `first` on, and then finishes the fork.
    async fn fill(
        &self,
        plan: Plan,
        workspace: WorkspaceId,
        first: Order,
        mut warnings: Vec<String>,
    ) -> Result<Vec<String>> {
        let Self { request, call, service, id } = *self;
        let source = request.conversation;
        let fork = &service.chat.actors.conversations.get(id);
        let copier = Copier { call, source, fork };
        copier.records(first, plan.last, &plan.prompts).await?;
        for file in plan.message.iter().flat_map(|(_, extras)| &extras.attachments) {
            copier.file(file.id).await?;
        }

        let session = self.fork_session(&plan, workspace).await?;
        let title = self.title().await?;
        // Otherwise both agents would do the work once the limit resets. It comes first, as a finished fork is not retried.
        if let Some(planned) = plan.source.continuation().filter(|_| plan.takes_over)
            && let Err(failure) =
                call.step(Uuid::new_v4()).command(source, Command::Unqueue { id: planned.id }).await
        {
            warnings.push(format!("The original conversation may go on too. {failure}"));
        }
        let step = call.step(Uuid::new_v5(&id.0, b"message"));
        let message = plan.message.map(|(text, extras)| (MessageId(step.id()), call.device, text, extras));
        let finish = ForkStep::Finish { session, title, warnings: warnings.clone(), message };
        fork.call(Command::Fork(finish), step.cause).await?;
        // If the device was revoked meanwhile, the revocation may have passed over this queue.
        if call.device_name().is_none() {
            fork.call_as_host(Command::Disown { device: call.device }).await?;
        }
        Ok(warnings)
    }

    /// Makes a worktree that has the files of a snapshot, or none at all.
    async fn make_worktree(
        &self,
        workspace: WorkspaceId,
        branch: String,
        files: SnapshotId,
    ) -> Result<(WorkspaceId, Vec<String>)> {
        let Self { request, call, service, .. } = *self;
        let (worktree, problem) = match service.catalogue.find_worktree(workspace, &branch) {
            // The host went down after it registered the worktree, and before the fork began.
            Some(earlier) if call.git(workspace).await?.is_left_by(&branch, call.id()).await => {
                let losses = WorktreeLosses { workspace: earlier }.answer(call, &service.catalogue).await?;
                if !losses.sentences().is_empty() {
                    let doubt = "The host restarted, so the worktree may not have all of that turn's files.";
                    return Ok((earlier, vec![doubt.into()]));
                }
                (earlier, None)
            }
            _ => {
                let create = WorktreeCreate { workspace, branch, base: None };
                let made =
                    service.catalogue.add_worktree(&call.step(Uuid::new_v4()), create, call.id()).await?;
                (made.workspace.id, made.setup_failure)
            }
        };
        let left_out = match service.turns.copy_files(call, request.conversation, files, worktree).await {
            Ok(left_out) => left_out,
            Err(mut failure) => {
                let remove = WorktreeRemove { workspace: worktree, force: Some(true), version: None };
                if let Err(left) = remove.answer(&call.step(Uuid::new_v4()), &service.catalogue).await {
                    failure.message += &format!("\nThe new worktree stays: {left}");
                }
                return Err(failure);
            }
        };
        let paths: Vec<_> = left_out.iter().take(10).map(|it| format!("{:?}", it.path)).collect();
        let missing = (!paths.is_empty()).then(|| {
            format!("The checkpoint left out some paths, which may differ here: {}.", paths.join(", "))
        });
        Ok((worktree, problem.into_iter().chain(missing).collect()))
    }

    /// Returns the agent's own fork of its session, or `None` if it needs a recap.
    async fn fork_session(&self, plan: &Plan, workspace: WorkspaceId) -> Result<Option<String>> {
        let Plan { last, is_whole, .. } = *plan;
        let source = self.request.conversation;
        if plan.agent != plan.source.agent {
            return Ok(None);
        }
        let found = self.call.read(source, move |view, _| point::find(view, source, last, is_whole)).await?;
        let Some(point) = found else { return Ok(None) };
        let folder = self.call.open(workspace).await?;
        let fork = async {
            acp::fork::fork(self.service.chat.agents.launch(&plan.agent, &*folder).await?, &point).await
        };
        Ok(fork.await.inspect_err(|error| tracing::info!("a fork gets a recap: {error:#}")).ok())
    }

    /// The source's title, with the first number that sets it apart in the list.
    async fn title(&self) -> Result<String> {
        let title = self.call.listing(self.request.conversation).await?.title;
        let is_number =
            |(_, end): &(&str, &str)| end.strip_suffix(')').is_some_and(|it| it.parse::<u8>().is_ok());
        let base = title.rsplit_once(" (").filter(is_number).map_or(&*title, |(base, _)| base);
        let base = &base[..base.floor_char_boundary(MAX_TITLE - 16)];
        let similar = self.service.chat.store.listings(|it| it.title.starts_with(base)).await?;
        let reached = similar.into_iter().filter(|(_, it)| self.call.reaches(it.workspace));
        let taken: HashSet<_> = reached.map(|(_, it)| it.title).collect();
        let mut titles = (2..=taken.len() + 2).map(|number| format!("{base} ({number})"));
        Ok(titles.find(|title| !taken.contains(title)).unwrap_or_default())
    }

    /// After a failure that a retry would not get past, removes the unfinished fork.
    async fn or_discard<T>(&self, outcome: Result<T>) -> Result<T> {
        let Err(mut failure) = outcome else { return outcome };
        if matches!(failure.code, Code::OutcomeUnknown | Code::ShuttingDown)
            || self.state().await?.life == Life::Live
        {
            return Err(failure);
        }
        // If this fails, the fork's deadline erases it.
        let _ = self.service.chat.actors.conversations.get(self.id).call_as_host(Command::Delete).await;
        if self.request.worktree.is_some() {
            failure.message += "\nThe new worktree stays.";
        }
        Err(failure)
    }

    async fn state(&self) -> Result<Conversation> {
        Ok(Fold::<Conversation>::load(&self.service.chat.store, self.id.into()).await?.state)
    }

    fn is_before(&self) -> bool {
        self.request.before.unwrap_or(false)
    }
}
