//! Has an agent fork one of its sessions, and checks that the fork ends where it should.
//!
//! ACP's `session/fork` copies a whole session. Claude and Codex take the message to end at in `_meta`, and other
//! agents ignore that without an error. So no fork is used until its history has been read back.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    connection::Connection,
    dialects::opencode,
    history::{self, PastTurn},
    schema::SessionState,
};
use crate::{
    drivers::agents::Launch,
    events::conversation::{Head, MAX_SESSION_ID},
};

/// The turn at which a fork must end.
pub struct ForkPoint {
    pub session: String,
    /// The start of the turn's last prompt.
    pub prompt: String,
    /// The start of the reply that ends the turn, and the agent's id for it.
    pub reply: String,
    pub message: Option<String>,
    /// No turn follows this one, so a copy of the whole session will do.
    pub is_latest: bool,
}

/// Returns the id of the new session. The agent has ended by then, because Codex lets only one process at a time
/// have a session.
pub async fn fork(launch: Launch, point: &ForkPoint) -> Result<String> {
    let mut agent = Connection::open(launch).await?;
    let forked = fork_with(&mut agent, point).await;
    agent.close().await;
    forked
}

async fn fork_with(agent: &mut Connection, point: &ForkPoint) -> Result<String> {
    let can = &agent.capabilities;
    ensure!(can.session_capabilities.fork.is_some() && can.load_session, "{} cannot fork.", agent.title);
    ensure!(
        point.is_latest || !opencode::is_named(&agent.name),
        "{} forks only whole sessions.",
        agent.title
    );

    let mut params = json!({"sessionId": point.session, "cwd": agent.folder, "mcpServers": []});
    if let Some(message) = &point.message {
        params["_meta"] = json!({"jetbrains": {"air": {"fork": {"version": 1, "messageId": message}}}});
    }
    let forked: SessionState = agent.require("session/fork", params, drop).await?;
    let is_usable = |id: &String| (1..=MAX_SESSION_ID).contains(&id.len()) && *id != point.session;
    let session = forked.session_id.filter(is_usable).context("The fork has no session id of its own.")?;

    let checked = history::replay(agent, &session).await.and_then(|turns| {
        ensure!(point.ends(&turns), "The fork's history does not end at that turn.");
        Ok(())
    });
    if checked.is_err() && agent.capabilities.session_capabilities.delete.is_some() {
        let _ = agent.call::<Value>("session/delete", json!({"sessionId": session}), drop).await;
    }
    checked.map(|()| session)
}

impl ForkPoint {
    fn ends(&self, turns: &[PastTurn]) -> bool {
        let Some((last, earlier)) = turns.split_last() else { return false };
        let reply = last.records.iter().rfind(|record| record.head != Head::Thought);
        let Some(reply) = reply.filter(|it| it.head == Head::Agent && it.text.contains(self.reply.trim()))
        else {
            return false;
        };
        // An id that an earlier turn has too identifies neither.
        let is_reused = earlier.iter().flat_map(|turn| &turn.records).any(|it| it.message == self.message);
        let has_same_id = self.message.is_some() && reply.message == self.message && !is_reused;
        has_same_id || (self.is_latest && last.prompt.contains(self.prompt.trim()))
    }
}

#[test]
fn a_later_turn_with_the_same_words_is_not_taken_for_the_fork_point() {
    let turn = |id: &&str| {
        let reply = history::PastRecord::new(Head::Agent, "Done".into());
        let records = vec![history::PastRecord { message: Some(id.to_string()), ..reply }];
        PastTurn { prompt: "Go on".into(), message: None, records }
    };
    let ends = |ids: &[&str], is_latest| {
        let message = Some("first".into());
        let point = ForkPoint {
            session: "".into(),
            prompt: "Go on".into(),
            reply: "Done".into(),
            message,
            is_latest,
        };
        point.ends(&ids.iter().map(turn).collect::<Vec<_>>())
    };
    assert!(ends(&["first"], false) && ends(&["renamed"], true));
    assert!(!ends(&["first", "second"], false) && !ends(&["first", "first"], false));
    assert!(!ends(&["renamed"], false) && !ends(&[], true));
}
