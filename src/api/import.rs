//! Imports conversations that were begun in an agent's own command line.
//!
//! Imports are idempotent. Each record is a change whose id is derived from its position in the agent's
//! history, so a second import adds only the records that are new.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use tokio::sync::Mutex;
use uuid::Uuid;

use super::{Answer, Call, Result, bad, failures::unavailable};
use crate::{
    actors::conversation::ConversationActor,
    drivers::{
        acp::history::{self, PastRecord, PastTurn},
        agents::{Agents, Launch},
    },
    events::{CommandId, ConversationId, Digest, MessageId, WorkspaceId, conversation::*, label},
    protocol::{Code, chat::*, methods::*},
    runtime::Registry,
    store::{Cause, Log, Store},
};

pub struct ImportService {
    store: Store,
    agents: Arc<Agents>,
    conversations: Arc<Registry<ConversationActor>>,
    /// Allows one import at a time, so that two cannot adopt the same session.
    importing: Mutex<()>,
}

impl ImportService {
    pub fn new(store: Store, agents: Arc<Agents>, conversations: Arc<Registry<ConversationActor>>) -> Self {
        Self { store, agents, conversations, importing: Mutex::new(()) }
    }

    async fn launch(&self, call: &Call, workspace: WorkspaceId, agent: &str) -> Result<Launch> {
        self.agents.launch(agent, &*call.open(workspace).await?).await.map_err(unavailable)
    }

    /// Maps each session to the conversation that continues it, or that did before moving to another session.
    async fn adopted(
        &self,
        call: &Call,
        workspace: WorkspaceId,
        agent: &str,
    ) -> Result<HashMap<String, ConversationId>> {
        let listings =
            self.store.listings(|listing| listing.workspace == workspace && listing.agent == agent).await?;
        let mut adopted = HashMap::new();
        for (id, listing) in listings {
            // A conversation that is unreadable or was deleted meanwhile does not fail the others.
            for former in call.conversation(id).await.map(|it| it.state.former_sessions).unwrap_or_default() {
                adopted.entry(former).or_insert(id);
            }
            adopted.extend(listing.session.map(|session| (session, id)));
        }
        Ok(adopted)
    }

    /// Returns the turns of `session` that the conversation already has, in order, and the agent's ids for
    /// the replies that it streamed to this host.
    async fn known_turns(
        &self,
        call: &Call,
        id: ConversationId,
        session: &str,
    ) -> Result<(Vec<KnownTurn>, HashSet<String>)> {
        let mut turns = Vec::new();
        let mut after = 0;
        let mut streamed = HashSet::new();
        let mut in_session = false;
        let mut latest_prompt = None;
        let mut is_copying = false;
        let mut copied_prompt = None;
        while let batch @ [.., last] = &self.store.events(id.into(), after).await?[..] {
            after = last.revision;
            for recorded in batch {
                match recorded.event()? {
                    Event::AgentReady { session: current } => in_session = current == session,
                    Event::TurnStarted { text, .. } | Event::TurnSteered { text, .. } => {
                        let prompt = call.read(id, move |view, _| view.text(id, text.revision)).await?;
                        turns.extend(in_session.then(|| KnownTurn::Ran(prompt.clone())));
                        latest_prompt = Some(prompt);
                    }
                    // The turn during which the session changed may be in the history of either session.
                    Event::SessionMoved { session: current } => {
                        in_session = current == session;
                        turns.extend(latest_prompt.take().filter(|_| in_session).map(KnownTurn::Ran));
                    }
                    // The agent's own fork of a session has the turns that were copied into a fork.
                    Event::ForkBegan { .. } => is_copying = true,
                    Event::RecordOpened { order, head: Head::User { .. } } if is_copying => {
                        copied_prompt = Some(order)
                    }
                    Event::TextWritten { order, text, .. } if copied_prompt == Some(order) => {
                        copied_prompt = None;
                        turns.push(KnownTurn::Ran(text));
                    }
                    Event::ForkFinished { session: forked } => {
                        is_copying = false;
                        turns.retain(|_| forked.as_deref() == Some(session));
                    }
                    Event::RecordOpened { head: Head::User { message, .. }, .. } => {
                        turns.push(KnownTurn::Imported(message.0))
                    }
                    // Imported records have a command id. Records from a running agent have none.
                    Event::RecordIdentified { id, .. } if recorded.cause.command.is_none() => {
                        streamed.insert(id);
                    }
                    _ => {}
                }
            }
        }
        Ok((turns, streamed))
    }
}

enum KnownTurn {
    /// A turn that ran on this host, with its prompt. The agent's history has this turn too.
    Ran(String),
    Imported(Uuid),
}

impl Answer<ImportService> for ChatSessions {
    async fn answer(self, call: &Call, service: &ImportService) -> Result<Vec<Session>> {
        let mut sessions = history::list(service.launch(call, self.workspace, &self.agent).await?)
            .await
            .map_err(unavailable)?;
        let adopted = service.adopted(call, self.workspace, &self.agent).await?;
        for session in &mut sessions {
            session.conversation = adopted.get(&session.session).copied();
            // The agent's own title may quote a prompt that has been deleted here.
            if let Some(id) = session.conversation {
                session.title = call.listing(id).await?.title;
            }
        }
        Ok(sessions)
    }
}

impl Answer<ImportService> for ChatImport {
    async fn answer(self, call: &Call, service: &ImportService) -> Result<Imported> {
        let Self { workspace, agent, session } = self;
        if session.len() > MAX_SESSION_ID {
            return Err(bad(format!("A session's id is at most {MAX_SESSION_ID} bytes.")));
        }
        call.workspace(workspace)?;
        let _import_guard = service.importing.lock().await;
        let adopted = service.adopted(call, workspace, &agent).await?.remove(&session);
        if let Some(id) = adopted {
            let listing = call.listing(id).await?;
            if listing.session.as_ref() != Some(&session) {
                return Ok(Imported { id, added: 0 });
            }
            if matches!(listing.status, Status::Starting | Status::Running | Status::Asking) {
                return Err(Rejection::Busy.into());
            }
        }
        let loaded =
            history::load(service.launch(call, workspace, &agent).await?, &session, adopted.is_some()).await;
        let turns = match (loaded, adopted) {
            // Codex lets only one process at a time have a session.
            (Err(error), Some(id)) if call.conversation(id).await?.state.process != Process::Off => {
                let remedy =
                    "Its agent is running here. Archive the conversation to end that, and import again.";
                return Err(Code::Busy.because(format!("{error:#} {remedy}")));
            }
            (loaded, _) => loaded.map_err(unavailable)?,
        };

        let id = adopted.unwrap_or(ConversationId(call.id()));
        let conversation = service.conversations.get(id);
        if adopted.is_none() {
            let title = turns.first().map(|turn| label(&turn.prompt, FIRST_TITLE)).unwrap_or_default();
            conversation
                .call(Command::Create { workspace, agent, choices: Choices::new(), parent: None }, call.cause)
                .await?;
            conversation
                .call(Command::Adopt { session: session.clone(), title }, call.cause.follow_up())
                .await?;
        }

        let mut added = 0;
        let (known, streamed) = service.known_turns(call, id, &session).await?;
        for (record_id, PastRecord { head, input, text, message, data }) in merge(id, turns, known, streamed)
        {
            // Every record gets the same digest, so one whose text has changed still counts as a repeat.
            let cause = Cause {
                command: Some((CommandId(record_id), Digest::default())),
                origin: call.cause.id(),
                ..call.cause
            };
            let import = Command::Import { head, input, text, message, data };
            if !conversation.call(import, cause).await?.repeated {
                added += 1;
            }
        }
        Ok(Imported { id, added })
    }
}

/// Derives stable ids from names. Each further use of a name gets the next id in that name's sequence.
#[derive(Default)]
struct StableIds(HashMap<Uuid, u64>);

impl StableIds {
    fn peek(&self, within: Uuid, name: &str) -> Uuid {
        let base = Uuid::new_v5(&within, name.as_bytes());
        Uuid::new_v5(&base, &self.0.get(&base).unwrap_or(&0).to_be_bytes())
    }

    fn next(&mut self, within: Uuid, name: &str) -> Uuid {
        let id = self.peek(within, name);
        *self.0.entry(Uuid::new_v5(&within, name.as_bytes())).or_default() += 1;
        id
    }
}

/// Returns the records of the turns that did not run on this host, each with its stable id.
fn merge(
    conversation: ConversationId,
    turns: Vec<PastTurn>,
    mut known: Vec<KnownTurn>,
    mut streamed: HashSet<String>,
) -> Vec<(Uuid, PastRecord)> {
    // An id that the agent uses in several turns identifies none of them.
    streamed.retain({
        let mut uses = HashMap::<&String, usize>::new();
        for turn in &turns {
            let ids: HashSet<_> = turn.records.iter().filter_map(|record| record.message.as_ref()).collect();
            ids.into_iter().for_each(|id| *uses.entry(id).or_default() += 1);
        }
        move |id| uses.get(id) == Some(&1)
    });
    let mut stable_ids = StableIds::default();
    let mut records = Vec::new();
    for PastTurn { prompt, message, records: replies } in turns {
        let turn = stable_ids.peek(conversation.0, &prompt);
        let same = |known: &KnownTurn| match known {
            KnownTurn::Imported(id) => *id == turn,
            // An agent gives attachments and mentions back as lines after the text.
            KnownTurn::Ran(own) => prompt
                .trim()
                .strip_prefix(own.trim())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['\n', '['])),
        };
        // A log that was restored from a backup no longer has the text of a deleted prompt.
        let deleted = || matches!(known.first(), Some(KnownTurn::Ran(own)) if own == DELETED).then_some(0);
        let found = known.iter().position(same).or_else(deleted);
        if let Some(KnownTurn::Ran(_)) = found.map(|index| known.remove(index)) {
            continue;
        }
        // The agent may have written or reworded the prompt, as Claude does to carry out a plan.
        if replies.iter().filter_map(|reply| reply.message.as_ref()).any(|id| streamed.contains(id)) {
            continue;
        }
        stable_ids.next(conversation.0, &prompt);
        let head = Head::User { message: MessageId(turn), extras: Extras::default() };
        records.push((turn, PastRecord { message, ..PastRecord::new(head, prompt) }));
        for record in replies {
            let name = match &record.head {
                Head::Tool(tool) => &tool.call,
                Head::Thought => "thought",
                Head::File(_) => "file",
                _ => "reply",
            };
            records.push((stable_ids.next(turn, name), record));
        }
    }
    records
}
