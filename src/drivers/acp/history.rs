//! Lists the sessions that an agent has stored, and loads the history of one for import.

use std::{collections::HashSet, path::Path};

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{
    connection::Connection,
    dialects::{claude, gemini, qwen},
    prompt::RECAP_START,
    schema::{Block, SessionInfo, SessionList, SessionState, Update, parse_as},
    updates::Updates,
};
use crate::{
    drivers::agents::Launch,
    events::{Data, conversation::*, label},
    protocol::chat::Session,
};

const MAX_SESSIONS: usize = 1000;
/// Codex filters each page by folder, so many pages may be empty.
const MAX_PAGES: usize = 10_000;
/// The size limit of a history, which is held in memory while it is merged.
const MAX_HISTORY: usize = 256 << 20;

/// A prompt and what followed it.
pub struct PastTurn {
    pub prompt: String,
    /// The agent's id for the prompt.
    pub message: Option<String>,
    pub records: Vec<PastRecord>,
}

pub struct PastRecord {
    pub head: Head,
    pub input: String,
    pub text: String,
    /// The agent's id for the message.
    pub message: Option<String>,
    /// The content of a `Head::File`.
    pub data: Option<Data>,
}

impl PastRecord {
    pub fn new(head: Head, text: String) -> Self {
        Self { head, input: String::new(), text, message: None, data: None }
    }
}

/// Lists the sessions that were started in the launch's folder.
pub async fn list(launch: Launch) -> Result<Vec<Session>> {
    let mut agent = Connection::open(launch).await?;
    ensure!(
        agent.can_list(),
        "{} cannot list its conversations. Import one by its session id, with `daymark chat import`.",
        agent.title
    );
    let session = |info: SessionInfo| Session {
        session: info.session_id,
        title: label(&info.title.unwrap_or_default(), MAX_TITLE),
        updated: info.updated_at,
        conversation: None,
    };
    Ok(agent.sessions(|found| found.len() >= MAX_SESSIONS).await?.into_iter().map(session).collect())
}

/// Loads a session's history. Agents will load a session from any folder, so this checks that it is listed
/// for the launch's folder, unless it is already `adopted`.
pub async fn load(launch: Launch, session: &str, adopted: bool) -> Result<Vec<PastTurn>> {
    let mut agent = Connection::open(launch).await?;
    ensure!(agent.capabilities.load_session, "{} cannot load its earlier conversations.", agent.title);
    if !adopted && agent.can_list() && !agent.lists(session).await? {
        bail!(
            "That session was not found among the conversations that {} has in this workspace.",
            agent.title
        );
    }
    replay(&mut agent, session).await
}

pub(super) async fn replay(agent: &mut Connection, session: &str) -> Result<Vec<PastTurn>> {
    let mut history = History::default();
    history.updates.session = session.into();
    let params = json!({"sessionId": session, "cwd": agent.folder, "mcpServers": []});
    let _: SessionState =
        agent.require("session/load", params, |update| history.apply_update(&update)).await?;
    agent.finish_replay(|update| history.apply_update(&update)).await?;
    history.finish()
}

impl Connection {
    pub(super) fn can_list(&self) -> bool {
        self.capabilities.session_capabilities.list.is_some()
    }

    pub(super) async fn lists(&mut self, session: &str) -> Result<bool> {
        let has = |found: &[SessionInfo]| found.iter().any(|info| info.session_id == session);
        Ok(has(&self.sessions(has).await?))
    }

    /// Reads the sessions of the agent's folder page by page, without duplicates, until there are `enough`.
    pub(super) async fn sessions(
        &mut self,
        enough: impl Fn(&[SessionInfo]) -> bool,
    ) -> Result<Vec<SessionInfo>> {
        let mut params = json!({"cwd": self.folder});
        let mut found = Vec::new();
        let mut ids = HashSet::new();
        let mut cursors = HashSet::new();
        loop {
            let page: SessionList = self.require("session/list", params.clone(), drop).await?;
            for info in page.sessions {
                let is_here = match info.cwd.as_deref().map(Path::new) {
                    Some(cwd) if cwd != self.folder && self.remote.is_none() => {
                        tokio::fs::canonicalize(cwd).await.is_ok_and(|real| real == self.folder)
                    }
                    cwd => cwd.is_none_or(|cwd| cwd == self.folder),
                };
                if is_here && ids.insert(info.session_id.clone()) {
                    found.push(info);
                }
            }
            match page.next_cursor {
                Some(cursor)
                    if !enough(&found) && cursors.len() < MAX_PAGES && cursors.insert(cursor.clone()) =>
                {
                    params["cursor"] = cursor.into()
                }
                _ => return Ok(found),
            }
        }
    }
}

#[derive(Default)]
pub(super) struct History {
    turns: Vec<PastTurn>,
    updates: Updates,
    /// The message id of the prompt being replayed. A prompt arrives as one chunk for each content block.
    prompt: Option<Option<String>>,
    bytes: usize,
}

impl History {
    pub fn apply_update(&mut self, update: &Update) {
        self.bytes += update.size();
        if self.bytes > MAX_HISTORY {
            return;
        }
        let block = parse_as::<Block>(&update.content);
        if block.as_ref().is_some_and(|block| is_injected(update, block)) {
            return;
        }
        if update.session_update != "user_message_chunk" || self.updates.is_subagent(update) {
            self.prompt = None;
            return self.updates.apply_update(update);
        }
        let Some(block) = block else { return };
        let file = block.file_output();
        let text = block.into_text();
        // Some agents replay a prompt's blocks as one text, so a recap has to be cut off.
        let text = text.split_once(RECAP_START).map_or(&*text, |(typed, _)| typed.trim_end());
        match self.turns.last_mut() {
            Some(turn) if self.prompt.as_ref() == Some(&update.message_id) => {
                turn.prompt += &format!("\n{text}")
            }
            _ => {
                self.end_turn();
                self.prompt = Some(update.message_id.clone());
                let message = update.message_id.clone().filter(|id| id.len() <= MAX_SESSION_ID);
                self.turns.push(PastTurn { prompt: text.into(), message, records: Vec::new() });
            }
        }
        if let Some(file) = file {
            self.updates.push(file);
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
            let mut message = None;
            outputs.into_iter().for_each(|output| turn.add(output, &mut message));
        }
    }
}

/// Detects text that the agent inserted into a history, mostly as user messages.
fn is_injected(update: &Update, block: &Block) -> bool {
    let audience = block.annotations.as_ref().and_then(|annotations| annotations.audience.as_ref());
    let is_hidden = audience.is_some_and(|audience| audience.iter().all(|role| role != "user"));
    let is_added = is_hidden || block.text.starts_with(RECAP_START) || claude::is_injected(&block.text);
    (is_added && update.session_update == "user_message_chunk")
        || gemini::is_injected(&block.text)
        || qwen::is_injected(update)
}

impl PastTurn {
    /// `message` is the id for the next reply or thought.
    fn add(&mut self, output: Output, message: &mut Option<String>) {
        let record = PastRecord::new;
        match output {
            Output::Message(id) => *message = Some(id),
            Output::Said(text) => {
                self.records.push(PastRecord { message: message.take(), ..record(Head::Agent, text) })
            }
            Output::Thought(text) => {
                self.records.push(PastRecord { message: message.take(), ..record(Head::Thought, text) })
            }
            Output::File(attachment, data) => self
                .records
                .push(PastRecord { data: Some(data), ..record(Head::File(attachment), String::new()) }),
            Output::Tool { tool, new, input, output } => {
                let same = |it: &PastRecord| matches!(&it.head, Head::Tool(known) if known.call == tool.call);
                if new {
                    self.records.push(record(Head::Tool(tool.clone()), String::new()));
                }
                let Some(record) = self.records.iter_mut().rfind(|it| same(it)) else { return };
                // A call that the history left open is no longer running.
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
