//! The tools with which an agent starts and directs child conversations. They call the same handlers as a
//! controller, with the grant of the device that enabled delegation.

use std::sync::Arc;

use rmcp::model::ContentBlock;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout_at;
use uuid::Uuid;

use super::{Entry, Result, Tool, Toolbox, Toolset, bad, entry, replies};
use crate::{
    api::{Answer, Call, Caller},
    events::{CommandId, ConversationId, Digest, access::Scope, conversation::*},
    protocol::{Code, methods::*},
    store::{Cause, Fold},
};

pub const INSTRUCTIONS: &str =
    "Starts up to 4 child conversations that work beside you, and that the owner can see and answer.";
pub const TOOLS: &[Entry] = &[entry::<Start>(), entry::<Message>(), entry::<Collect>()];

#[derive(Deserialize, JsonSchema)]
struct Start {
    /// The whole task. The child sees nothing of this conversation.
    task: String,
    /// The name of a new branch, for a child that should work in a git worktree of its own.
    #[serde(default)]
    worktree: String,
}

#[derive(Deserialize, JsonSchema)]
struct Message {
    /// The id that delegate_start gave.
    child: String,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Collect {
    /// The id that delegate_start gave.
    child: String,
}

impl Tool for Start {
    const NAME: &str = "delegate_start";
    const DESCRIPTION: &str = "Starts a child conversation with the same agent and settings as yours, gives it a task, and returns \
        its id at once. There may be 4. Get its reply with delegate_result.";

    /// Runs in a task of its own, so that a child that has been recorded is started even if the call is
    /// cancelled.
    async fn run(self, toolbox: &Toolbox) -> Result {
        check_prompt(&self.task)?;
        tokio::spawn(toolbox.clone().start(self)).await.map_err(|error| Code::Internal.because(error))?
    }
}

impl Tool for Message {
    const NAME: &str = "delegate_send";
    const DESCRIPTION: &str = "Sends a message to a child. It runs when the child's current turn has ended.";

    async fn run(self, toolbox: &Toolbox) -> Result {
        check_prompt(&self.text)?;
        let call = toolbox.authorize()?;
        let (parent, child) = toolbox.find_child(&call, &self.child).await?;
        let parent_choices = parent.choices;
        let child_choices = call.conversation(child).await?.state.choices;
        let settings = ChatOffers { conversation: child }.answer(&call, &()).await?.settings;
        if let Some(it) = settings.iter().find(|it| {
            it.kind != SettingKind::Model && parent_choices.get(&it.id) != child_choices.get(&it.id)
        }) {
            let why = format!(
                "The child's setting `{}` is no longer the same as yours, so only the owner can give it work.",
                it.name
            );
            return Err(Code::Forbidden.because(why));
        }
        toolbox.send(child, self.text).await?;
        Ok(ContentBlock::text("Sent. Get the reply with delegate_result."))
    }
}

impl Tool for Collect {
    const NAME: &str = "delegate_result";
    const DESCRIPTION: &str = "Waits until a child has finished what it was given, and returns the replies that you have \
        not yet had, or else its last one. If it says that it is still waiting, call it again.";
    const IS_REPEATABLE: bool = true;

    async fn run(self, toolbox: &Toolbox) -> Result {
        let call = toolbox.authorize()?;
        let store = &toolbox.tools.context.store;
        let deadline = toolbox.deadline();
        let (_, child) = toolbox.find_child(&call, &self.child).await?;
        let mut changed = store.watch(child.into());
        let mut fold = call.conversation(child).await?;
        while let status @ (Status::Starting | Status::Running | Status::Asking) = fold.state.status() {
            if !matches!(timeout_at(deadline, changed.changed()).await, Ok(Ok(()))) {
                let doing =
                    if status == Status::Asking { "has asked the owner something" } else { "is working" };
                return Ok(ContentBlock::text(format!("Still waiting: the child {doing}. Call again.")));
            }
            fold.catch_up(store).await?;
        }
        let replies = replies::collect(&call, &toolbox.tools.collected, child, &fold).await?;
        Ok(ContentBlock::text(format!("{}\n\n{replies}", describe_progress(&fold.state))))
    }
}

/// Tells the parent whether an idle child has finished everything that it was given.
fn describe_progress(child: &Conversation) -> String {
    // A message that waits for its time is not work that the parent gave.
    let is_done = child.queue.iter().all(|message| message.at.is_some());
    let ending = match &child.ending {
        Some((Outcome::Completed, _)) | None if is_done => "The child has finished.".into(),
        Some((Outcome::Completed, _)) | None => "The child has not finished.".into(),
        Some((outcome, detail)) => format!("The child did not finish ({outcome}). {detail}"),
    };
    let Some(reason) = child.queue.iter().find_map(|message| message.blocked) else { return ending };
    let blocked = match child.queue.iter().filter(|message| message.blocked.is_some()).count() {
        1 => "1 message is".into(),
        count => format!("{count} messages are"),
    };
    format!(
        "{} {blocked} blocked in its queue ({reason}), and will not run until the owner resumes it.",
        ending.trim_end()
    )
}

/// Checks a prompt for a child. Slash commands are refused, because one could change what the child may do
/// without asking.
fn check_prompt(text: &str) -> Result<()> {
    match text.trim() {
        "" => Err(Rejection::Empty.into()),
        _ if text.len() > MAX_PROMPT => Err(Rejection::PromptTooLarge(text.len()).into()),
        text if text.starts_with('/') => {
            Err(bad("A child takes no slash commands. Begin with something other than `/`."))
        }
        _ => Ok(()),
    }
}

impl Toolbox {
    /// Makes a new call on behalf of the device that enabled delegation, under its current grant.
    fn authorize(&self) -> Result<Call> {
        let Toolset::Delegation(Delegation { by: device, relayed, .. }) = self.token.toolset else {
            return Err(Rejection::NotDelegating.into());
        };
        let grant = self.tools.context.access.borrow().devices.get(&device).map(|known| known.grant.clone());
        let grant =
            grant.filter(|grant| grant.scopes.contains(&Scope::Agent)).ok_or(Rejection::NotDelegating)?;
        let cause = Cause {
            device: Some(device),
            command: Some((CommandId(Uuid::new_v4()), Digest::default())),
            origin: self.token.turn.lock().map(|message| CommandId(message.0)),
            relayed,
        };
        Ok(Call { caller: Arc::new(Caller::new(self.tools.context.clone(), device, grant, relayed)), cause })
    }

    pub(super) async fn advice_after_cut(&self) -> String {
        let parent =
            Fold::<Conversation>::load(&self.tools.context.store, self.token.conversation.into()).await;
        let children = parent.map(|fold| fold.state.children).unwrap_or_default();
        let ids: Vec<_> = children.iter().map(ToString::to_string).collect();
        format!(
            "Your children are: [{}]. Check them with delegate_result before you repeat the call.",
            ids.join(", ")
        )
    }

    async fn find_child(&self, call: &Call, child: &str) -> Result<(Conversation, ConversationId)> {
        let parent = call.conversation(self.token.conversation).await?.state;
        let ids: Vec<_> = parent.children.iter().map(ToString::to_string).collect();
        let found = child.trim().parse().ok().filter(|id| parent.children.contains(id));
        let unknown =
            || Code::NotFound.because(format!("You have no such child. Yours are: [{}].", ids.join(", ")));
        Ok((parent, found.ok_or_else(unknown)?))
    }

    async fn send(&self, conversation: ConversationId, text: String) -> Result<()> {
        ChatSend { conversation, text, attachments: None, mentions: None, now: None, at: None }
            .answer(&self.authorize()?, &self.tools.context.store)
            .await
            .map(drop)
    }

    async fn start(self, Start { task, worktree }: Start) -> Result {
        let _start_guard = self.token.starting.lock().await;
        let call = self.authorize()?;
        let parent = self.token.conversation;
        if !worktree.is_empty() && !call.grant.scopes.contains(&Scope::Write) {
            return Err(Code::Forbidden.because(
                "A worktree needs the `write` scope, which the device that enabled delegation lacks.",
            ));
        }
        let Conversation { mut workspace, agent, choices, children, .. } =
            call.conversation(parent).await?.state;
        let child = ConversationId(call.id());
        let mut gone = Vec::new();
        for id in children {
            let listing = self.tools.context.store.read(move |view| view.listing(id)).await?;
            if listing.is_none_or(|it| it.archived) {
                gone.push(id);
            }
        }
        call.command(parent, Command::StartChild { child, gone }).await?;

        let mut said = format!("Started child {child}.");
        if !worktree.is_empty() {
            let made = WorktreeCreate { workspace, branch: worktree, base: None }
                .answer(&self.authorize()?, &self.tools.workspaces)
                .await?;
            said +=
                &format!(" It works in {}. {}", made.workspace.path, made.setup_failure.unwrap_or_default());
            workspace = made.workspace.id;
        }
        let create = Command::Create { workspace, agent, choices, parent: Some(parent) };
        self.tools.context.conversations.get(child).call(create, call.cause).await?;
        self.send(child, task).await.map(|()| ContentBlock::text(said.trim_end()))
    }
}
