//! Conversations that an agent keeps by itself: their list, and the history of one as records.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{
    connection::Connection,
    schema::{Block, SessionList, SessionState, Update, shaped},
    updates::Updates,
};
use crate::{
    drivers::agents::Launch,
    events::{conversation::*, label},
    protocol::chat::Session,
};

const MAX_SESSIONS: usize = 1000;
/// A history is held whole while it is merged.
const MAX_HISTORY: usize = 256 << 20;

/// A prompt and what followed it.
#[derive(Default)]
pub struct PastTurn {
    pub prompt: String,
    pub records: Vec<PastRecord>,
}

pub struct PastRecord {
    pub head: Head,
    pub input: String,
    pub text: String,
}

/// The sessions begun in the launch's folder.
pub async fn list(launch: Launch) -> Result<Vec<Session>> {
    let mut agent = Connection::open(launch).await?;
    ensure!(
        agent.capabilities.session_capabilities.list.is_some(),
        "{} cannot list its conversations.",
        agent.title
    );
    let (mut sessions, mut params) = (Vec::new(), json!({"cwd": agent.folder}));
    loop {
        let page: SessionList = agent.require("session/list", params.clone(), drop).await?;
        let more = page.next_cursor.filter(|_| !page.sessions.is_empty());
        sessions.extend(page.sessions.into_iter().map(|info| Session {
            session: info.session_id,
            title: label(&info.title.unwrap_or_default(), MAX_TITLE),
            updated: info.updated_at,
            conversation: None,
        }));
        match more {
            Some(cursor) if sessions.len() < MAX_SESSIONS => params["cursor"] = cursor.into(),
            _ => return Ok(sessions),
        }
    }
}

pub async fn load(launch: Launch, session: &str) -> Result<Vec<PastTurn>> {
    let mut agent = Connection::open(launch).await?;
    ensure!(agent.capabilities.load_session, "{} cannot load its earlier conversations.", agent.title);
    let (mut history, params) =
        (History::default(), json!({"sessionId": session, "cwd": agent.folder, "mcpServers": []}));
    let _: SessionState = agent.require("session/load", params, |update| history.hear(&update)).await?;
    history.finish()
}

#[derive(Default)]
pub(super) struct History {
    turns: Vec<PastTurn>,
    updates: Updates,
    /// The id of the prompt being replayed, which comes in a chunk for each of its blocks.
    prompt: Option<Option<String>>,
    bytes: usize,
}

impl History {
    pub fn hear(&mut self, update: &Update) {
        self.bytes += update.size();
        if self.bytes > MAX_HISTORY {
            return;
        }
        if update.session_update != "user_message_chunk" {
            self.prompt = None;
            return self.updates.hear(update);
        }
        let Some(block) = shaped::<Block>(&update.content).filter(is_typed) else { return };
        match self.turns.last_mut() {
            Some(turn) if self.prompt.as_ref() == Some(&update.message_id) => {
                turn.prompt += &format!("\n{}", block.into_text())
            }
            _ => {
                self.end_turn();
                self.prompt = Some(update.message_id.clone());
                self.turns.push(PastTurn { prompt: block.into_text(), records: Vec::new() });
            }
        }
    }

    pub fn finish(mut self) -> Result<Vec<PastTurn>> {
        ensure!(self.bytes <= MAX_HISTORY, "That conversation is over the limit of 256 MiB for an import.");
        self.end_turn();
        Ok(self.turns)
    }

    pub fn end_turn(&mut self) {
        self.updates.end_turn();
        let outputs = self.updates.take();
        if let Some(turn) = self.turns.last_mut() {
            outputs.into_iter().for_each(|output| turn.add(output));
        }
    }
}

/// Agents add text of their own to the user's side of a history.
fn is_typed(block: &Block) -> bool {
    let audience = block.annotations.as_ref().and_then(|annotations| annotations.audience.as_ref());
    audience.is_none_or(|audience| audience.iter().any(|role| role == "user"))
        && !block.text.starts_with("[Request interrupted by user")
}

impl PastTurn {
    fn add(&mut self, output: Output) {
        let record = |head, text| PastRecord { head, input: String::new(), text };
        match output {
            Output::Said(text) => self.records.push(record(Head::Agent, text)),
            Output::Thought(text) => self.records.push(record(Head::Thought, text)),
            Output::Tool { tool, new, input, output } => {
                let same = |it: &PastRecord| matches!(&it.head, Head::Tool(known) if known.call == tool.call);
                if new {
                    self.records.push(record(Head::Tool(tool.clone()), String::new()));
                }
                let Some(record) = self.records.iter_mut().rfind(|it| same(it)) else { return };
                // Whatever was open then is not running here.
                let status = if tool.status.is_open() { ToolStatus::Cancelled } else { tool.status };
                record.head = Head::Tool(Tool { status, ..tool });
                for (text, write) in [(&mut record.input, input), (&mut record.text, output)] {
                    match write {
                        Some(Write::Append(more)) => *text += &more,
                        Some(Write::Replace(all)) => *text = all,
                        None => {}
                    }
                }
            }
            _ => {}
        }
    }
}
