//! The delegation tools. They act as the device that enabled them would, through the same handlers.

use std::sync::Arc;

use rmcp::model::ContentBlock;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::timeout_at;
use uuid::Uuid;

use super::{Entry, Kit, Result, Tool, Toolbox, bad, entry, replies};
use crate::{
    api::{Answer, Call, Caller},
    events::{CommandId, ConversationId, Key, access::Scope, conversation::*},
    protocol::{Code, methods::*},
    store::Cause,
};

pub const ADVICE: &str =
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
    const PURPOSE: &str = "Starts a child conversation with the same agent and settings as yours, gives it a task, and returns \
        its id at once. There may be 4. Get its reply with delegate_result.";

    /// A child that has been given its place is started whether or not its parent still waits.
    async fn run(self, toolbox: &Toolbox) -> Result {
        check(&self.task)?;
        tokio::spawn(toolbox.clone().start(self)).await.map_err(|error| Code::Internal.because(error))?
    }
}

impl Tool for Message {
    const NAME: &str = "delegate_send";
    const PURPOSE: &str = "Sends a message to a child. It runs when the child's current turn has ended.";

    async fn run(self, toolbox: &Toolbox) -> Result {
        check(&self.text)?;
        let call = toolbox.act()?;
        let (parent, child) = toolbox.family(&call, &self.child).await?;
        let own = parent.choices;
        let its = call.conversation(child).await?.state.choices;
        let settings = ChatOffers { conversation: child }.answer(&call).await?.settings;
        if let Some(it) =
            settings.iter().find(|it| it.kind != SettingKind::Model && own.get(&it.id) != its.get(&it.id))
        {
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
    const PURPOSE: &str = "Waits until a child has finished what it was given, and returns the replies that you have \
        not yet had, or else its last one. If it says that it is still waiting, call it again.";

    async fn run(self, toolbox: &Toolbox) -> Result {
        let call = toolbox.act()?;
        let store = &toolbox.host.store;
        let deadline = toolbox.deadline();
        let (_, child) = toolbox.family(&call, &self.child).await?;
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
        let replies = replies::collect(&call, &toolbox.host.collected, child, &fold).await?;
        Ok(ContentBlock::text(format!("{}\n\n{replies}", standing(&fold.state))))
    }
}

/// Whether a child that is at rest has done all that it was given.
fn standing(child: &Conversation) -> String {
    let ending = match &child.ending {
        Some((Outcome::Completed, _)) | None if child.queue.is_empty() => "The child has finished.".into(),
        Some((Outcome::Completed, _)) | None => "The child has not finished.".into(),
        Some((outcome, detail)) => format!("The child did not finish ({outcome}). {detail}"),
    };
    let Some(reason) = child.queue.iter().find_map(|message| message.blocked) else { return ending };
    let blocked = match child.queue.len() {
        1 => "1 message is".into(),
        count => format!("{count} messages are"),
    };
    format!(
        "{} {blocked} blocked in its queue ({reason}), and will not run until the owner resumes it.",
        ending.trim_end()
    )
}

/// A slash command could change what a child may do unasked.
fn check(text: &str) -> Result<()> {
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
    /// A new call by the device that enabled delegation, under its grant as it is now.
    fn act(&self) -> Result<Call> {
        let Kit::Delegation(Delegation { by: device, relayed, .. }) = self.pass.kit else {
            return Err(Rejection::NotDelegating.into());
        };
        let grant = self.host.access.borrow().devices.get(&device).map(|known| known.grant.clone());
        let grant =
            grant.filter(|grant| grant.scopes.contains(&Scope::Agent)).ok_or(Rejection::NotDelegating)?;
        let cause = Cause {
            device: Some(device),
            command: Some((CommandId(Uuid::new_v4()), Key::default())),
            origin: self.pass.turn.lock().map(|message| CommandId(message.0)),
            relayed,
        };
        Ok(Call { caller: Arc::new(Caller::new(self.host.clone(), device, grant, relayed)), cause })
    }

    async fn family(&self, call: &Call, child: &str) -> Result<(Conversation, ConversationId)> {
        let parent = call.conversation(self.pass.conversation).await?.state;
        let ids: Vec<_> = parent.children.iter().map(ToString::to_string).collect();
        let found = child.trim().parse().ok().filter(|id| parent.children.contains(id));
        Ok((
            parent,
            found.ok_or_else(|| {
                Code::NotFound.because(format!("You have no such child. Yours are: [{}].", ids.join(", ")))
            })?,
        ))
    }

    async fn send(&self, conversation: ConversationId, text: String) -> Result<()> {
        ChatSend { conversation, text, attachments: None, mentions: None, now: None }
            .answer(&self.act()?)
            .await
            .map(drop)
    }

    async fn start(self, Start { task, worktree }: Start) -> Result {
        let _alone = self.pass.starting.lock().await;
        let call = self.act()?;
        let parent = self.pass.conversation;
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
            gone.extend(
                self.host
                    .store
                    .read(move |view| view.listing(id))
                    .await?
                    .is_none_or(|it| it.archived)
                    .then_some(id),
            );
        }
        call.command(parent, Command::StartChild { child, gone }).await?;

        let mut said = format!("Started child {child}.");
        if !worktree.is_empty() {
            let made = WorktreeCreate { workspace, branch: worktree }.answer(&self.act()?).await?;
            said +=
                &format!(" It works in {}. {}", made.workspace.path, made.setup_failure.unwrap_or_default());
            workspace = made.workspace.id;
        }
        let create = Command::Create { workspace, agent, choices, parent: Some(parent) };
        self.host.conversations.get(child).call(create, call.cause).await?;
        self.send(child, task).await.map(|()| ContentBlock::text(said.trim_end()))
    }
}
