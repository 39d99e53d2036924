//! Adopting conversations begun in an agent's own command line.
//!
//! Each imported record is a change whose id follows from where it stands in the agent's history,
//! so a second import finds the receipts and adds only what is new.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

use super::{Answer, Call, Result, bad, failures::unavailable};
use crate::{
    drivers::{
        acp::history::{self, PastRecord, PastTurn},
        agents::Launch,
    },
    events::{CommandId, ConversationId, Key, MessageId, WorkspaceId, conversation::*, label},
    protocol::{Code, chat::*, methods::*},
    store::{Cause, Log},
};

impl Call {
    async fn launch(&self, workspace: WorkspaceId, agent: &str) -> Result<Launch> {
        self.host.agents.launch(agent, &*self.open(workspace).await?).await.map_err(unavailable)
    }

    /// By session, the conversation that continues it or that has gone on from it to another.
    async fn adopted(&self, workspace: WorkspaceId, agent: &str) -> Result<HashMap<String, ConversationId>> {
        let listings = self
            .host
            .store
            .listings(|listing| listing.workspace == workspace && listing.agent == agent)
            .await?;
        let mut adopted = HashMap::new();
        for (id, listing) in listings {
            // A conversation that is deleted meanwhile or unreadable does not hold up the others.
            for former in self.conversation(id).await.map(|it| it.state.former_sessions).unwrap_or_default() {
                adopted.entry(former).or_insert(id);
            }
            adopted.extend(listing.session.map(|session| (session, id)));
        }
        Ok(adopted)
    }

    /// The turns of `session` that a conversation already has, in order, and the agent's ids for the replies that were heard here.
    async fn known_turns(&self, id: ConversationId, session: &str) -> Result<(Vec<Known>, HashSet<String>)> {
        let mut turns = Vec::new();
        let mut after = 0;
        let mut heard = HashSet::new();
        let mut in_session = false;
        let mut latest_prompt = None;
        while let batch @ [.., last] = &self.host.store.events(id.into(), after).await?[..] {
            after = last.revision;
            for recorded in batch {
                match recorded.event()? {
                    Event::AgentReady { session: current } => in_session = current == session,
                    Event::TurnStarted { text, .. } | Event::TurnSteered { text, .. } => {
                        let prompt = self.read(id, move |view, _| view.text(id, text.revision)).await?;
                        turns.extend(in_session.then(|| Known::Ran(prompt.clone())));
                        latest_prompt = Some(prompt);
                    }
                    // The turn that moved it may be in the history of either session.
                    Event::SessionMoved { session: current } => {
                        in_session = current == session;
                        turns.extend(latest_prompt.take().filter(|_| in_session).map(Known::Ran));
                    }
                    Event::RecordOpened { head: Head::User { message, .. }, .. } => {
                        turns.push(Known::Imported(message.0))
                    }
                    // An imported record is a change, and what a running agent reports is not.
                    Event::RecordIdentified { id, .. } if recorded.cause.command.is_none() => {
                        heard.insert(id);
                    }
                    _ => {}
                }
            }
        }
        Ok((turns, heard))
    }
}

enum Known {
    /// Its prompt. The agent's history holds this turn too.
    Ran(String),
    Imported(Uuid),
}

impl Answer for ChatSessions {
    async fn answer(self, call: &Call) -> Result<Vec<Session>> {
        let mut sessions =
            history::list(call.launch(self.workspace, &self.agent).await?).await.map_err(unavailable)?;
        let adopted = call.adopted(self.workspace, &self.agent).await?;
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

impl Answer for ChatImport {
    async fn answer(self, call: &Call) -> Result<Imported> {
        let Self { workspace, agent, session } = self;
        if session.len() > MAX_SESSION_ID {
            return Err(bad(format!("A session's id is at most {MAX_SESSION_ID} bytes.")));
        }
        call.workspace(workspace)?;
        let _alone = call.host.importing.lock().await;
        let adopted = call.adopted(workspace, &agent).await?.remove(&session);
        if let Some(id) = adopted {
            let listing = call.listing(id).await?;
            if listing.session.as_ref() != Some(&session) {
                return Ok(Imported { id, added: 0 });
            }
            if matches!(listing.status, Status::Starting | Status::Running | Status::Asking) {
                return Err(Rejection::Busy.into());
            }
        }
        let loaded = history::load(call.launch(workspace, &agent).await?, &session, adopted.is_some()).await;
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
        let conversation = call.host.conversations.get(id);
        if adopted.is_none() {
            let title = turns.first().map(|turn| label(&turn.prompt, FIRST_TITLE)).unwrap_or_default();
            conversation
                .call(Command::Create { workspace, agent, choices: Choices::new(), parent: None }, call.cause)
                .await?;
            conversation.call(Command::Adopt { session: session.clone(), title }, call.cause.then()).await?;
        }

        let mut added = 0;
        let (known, heard) = call.known_turns(id, &session).await?;
        for (record_id, PastRecord { head, input, text, message, data }) in merge(id, turns, known, heard) {
            // One digest for all: a record that reads differently now is still the same record.
            let cause = Cause {
                command: Some((CommandId(record_id), Key::default())),
                origin: call.cause.id(),
                ..call.cause
            };
            added += u64::from(
                !conversation
                    .call(Command::Import { head, input, text, message, data }, cause)
                    .await?
                    .repeated,
            );
        }
        Ok(Imported { id, added })
    }
}

/// Ids for things that have only a name and a place: the same name again gets the next id.
#[derive(Default)]
struct Namer(HashMap<Uuid, u64>);

impl Namer {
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

/// The records of the turns that did not run here, each with its lasting id.
fn merge(
    conversation: ConversationId,
    turns: Vec<PastTurn>,
    mut known: Vec<Known>,
    mut heard: HashSet<String>,
) -> Vec<(Uuid, PastRecord)> {
    // An id that the agent uses in several turns identifies none of them.
    heard.retain({
        let mut uses = HashMap::<&String, usize>::new();
        for turn in &turns {
            let ids: HashSet<_> = turn.records.iter().filter_map(|record| record.message.as_ref()).collect();
            ids.into_iter().for_each(|id| *uses.entry(id).or_default() += 1);
        }
        move |id| uses.get(id) == Some(&1)
    });
    let mut namer = Namer::default();
    let mut records = Vec::new();
    for PastTurn { prompt, message, records: replies } in turns {
        let turn = namer.peek(conversation.0, &prompt);
        let same = |known: &Known| match known {
            Known::Imported(id) => *id == turn,
            // An agent gives attachments and mentions back as lines after the text.
            Known::Ran(own) => prompt
                .trim()
                .strip_prefix(own.trim())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['\n', '['])),
        };
        // A log that was restored from a backup no longer has the text of a deleted prompt.
        let deleted = || matches!(known.first(), Some(Known::Ran(own)) if own == DELETED).then_some(0);
        let found = known.iter().position(same).or_else(deleted);
        if let Some(Known::Ran(_)) = found.map(|index| known.remove(index)) {
            continue;
        }
        // The agent may have written or reworded the prompt, as Claude does to carry out a plan.
        if replies.iter().filter_map(|reply| reply.message.as_ref()).any(|id| heard.contains(id)) {
            continue;
        }
        namer.next(conversation.0, &prompt);
        let head = Head::User { message: MessageId(turn), extras: Extras::default() };
        records.push((turn, PastRecord { message, ..PastRecord::new(head, prompt) }));
        for record in replies {
            let name = match &record.head {
                Head::Tool(tool) => &tool.call,
                Head::Thought => "thought",
                Head::File(_) => "file",
                _ => "reply",
            };
            records.push((namer.next(turn, name), record));
        }
    }
    records
}
