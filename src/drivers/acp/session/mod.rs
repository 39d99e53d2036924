//! The life of one agent process: start or resume its session, then relay turns until it is let go.

mod opening;
mod requests;

use std::{
    collections::{HashMap, VecDeque},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Result, bail};
use futures_util::future::BoxFuture;
use serde_json::{Value as Json, json, value::RawValue};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};

use super::{
    Prompt, asks,
    connection::{Connection, Incoming, is_rate_limit},
    schema::{RpcError, SessionState, Stopped},
    updates::Updates,
};
use crate::{
    drivers::agents::Launch,
    events::{AskId, conversation::*},
};

/// Output is committed at most this often. The first after a pause goes at once.
const COALESCE: Duration = Duration::from_millis(50);
/// Updates can trail a prompt's response. A turn waits this long for them, so that they stay in it.
const TRAILING: Duration = Duration::from_millis(20);
/// An agent that has not ended its turn this long after a cancel is ended.
const CANCEL_GRACE: Duration = Duration::from_secs(5);

pub struct Start {
    pub launch: Launch,
    /// The session that holds the earlier turns.
    pub session: Option<String>,
    pub choices: Choices,
    pub tools: Vec<ToolServer>,
}

/// One of the host's MCP servers, and the agent's credential for it.
#[derive(Clone)]
pub struct ToolServer {
    pub name: &'static str,
    pub url: url::Url,
    pub secret: String,
}

pub enum Instruction {
    /// The prompt is loaded when its place in line comes.
    Prompt(BoxFuture<'static, Result<Prompt>>),
    Cancel,
    Answer {
        ask: AskId,
        verdict: Verdict,
        option: Option<String>,
        values: Values,
    },
    Choose {
        setting: String,
        value: String,
    },
}

/// Takes a report, and is done when the report is durable. An agent is not read meanwhile.
pub type Reporter = Box<dyn Fn(Report) -> BoxFuture<'static, Result<()>> + Send + Sync>;

struct Session<'a> {
    agent: Connection,
    id: String,
    report: &'a Reporter,
    updates: Updates,
    phase: Phase,
    idle: Duration,
    flushed: Instant,
    /// The agent's request behind each open ask.
    asks: HashMap<AskId, (AskKind, Json)>,
    /// The request, setting and value of a change that the agent has yet to answer.
    choosing: Option<(u64, String, String)>,
    /// Prompts and changes that wait for that answer, so that no turn starts in the wrong mode.
    deferred: VecDeque<Instruction>,
    scratch: PathBuf,
    warned_of_garbage: bool,
    spilled: Vec<tempfile::TempDir>,
}

enum Phase {
    Idle { until: Instant },
    Prompting { request: u64 },
    Cancelling { request: u64, until: Instant },
    Trailing { ending: Result<Stopped, RpcError>, until: Instant },
}

/// Returns when the instructions end, or with the reason why the agent has.
pub async fn run(
    start: Start,
    mut instructions: mpsc::UnboundedReceiver<Instruction>,
    report: &Reporter,
) -> Result<()> {
    let (idle, scratch) = (start.launch.idle, start.launch.scratch.clone());
    let mut session = Session {
        agent: Connection::open(start.launch).await?,
        id: String::new(),
        report,
        updates: Updates::default(),
        phase: Phase::Idle { until: Instant::now() + idle },
        idle,
        flushed: Instant::now(),
        asks: HashMap::new(),
        choosing: None,
        deferred: VecDeque::new(),
        scratch,
        warned_of_garbage: false,
        spilled: Vec::new(),
    };
    session.enter(start.session, start.choices, start.tools).await?;
    let ending = session.relay(&mut instructions).await;
    session.updates.end_turn();
    ending.and(session.flush().await)
}

impl Session<'_> {
    async fn relay(&mut self, instructions: &mut mpsc::UnboundedReceiver<Instruction>) -> Result<()> {
        loop {
            while self.choosing.is_none()
                && let Some(instruction) = self.deferred.pop_front()
            {
                self.obey(instruction).await?;
            }
            let deadline = match self.phase {
                Phase::Idle { until } | Phase::Cancelling { until, .. } | Phase::Trailing { until, .. } => {
                    Some(until)
                }
                Phase::Prompting { .. } => None,
            };
            let flush_at = if self.updates.is_full() { self.flushed } else { self.flushed + COALESCE };
            tokio::select! {
                biased;
                instruction = instructions.recv() => match instruction {
                    Some(instruction) => self.obey(instruction).await?,
                    None => return Ok(()),
                },
                () = sleep_until(flush_at), if !self.updates.is_empty() => self.flush().await?,
                () = sleep_until(deadline.unwrap_or(flush_at)), if deadline.is_some() => self.expire().await?,
                incoming = self.agent.next() => match incoming {
                    Ok(incoming) => self.hear(incoming).await?,
                    // An agent that answers and then exits has still answered.
                    Err(exit) => return self.finish(true).await.and(Err(exit)),
                },
            }
        }
    }

    async fn obey(&mut self, instruction: Instruction) -> Result<()> {
        match instruction {
            Instruction::Prompt(_) | Instruction::Choose { .. } if self.choosing.is_some() => {
                self.deferred.push_back(instruction)
            }
            Instruction::Prompt(prompt) => {
                let blocks = prompt.await?.blocks(&self.agent, &self.scratch, &mut self.spilled).await?;
                let request =
                    self.agent.request("session/prompt", json!({"sessionId": self.id, "prompt": blocks}))?;
                (self.phase, self.updates.fault, self.warned_of_garbage) =
                    (Phase::Prompting { request }, None, false);
            }
            Instruction::Cancel => {
                let unsent = self.deferred.iter().position(|it| matches!(it, Instruction::Prompt(_)));
                if let Phase::Prompting { request } = self.phase {
                    self.agent.send(json!({"method": "session/cancel", "params": {"sessionId": self.id}}))?;
                    self.phase = Phase::Cancelling { request, until: Instant::now() + CANCEL_GRACE };
                } else if let Some(unsent) = unsent {
                    self.deferred.remove(unsent);
                    (self.report)(Report::Finished {
                        outcome: Outcome::Stopped,
                        detail: String::new(),
                        exited: false,
                    })
                    .await?;
                }
            }
            Instruction::Answer { ask, verdict, option, values } => {
                if let Some((kind, id)) = self.asks.remove(&ask) {
                    self.agent
                        .send(json!({"id": id, "result": asks::result(kind, verdict, option, values)}))?;
                }
            }
            Instruction::Choose { setting, value } => {
                match self.updates.settings.request(&self.id, &setting, &value) {
                    Some((method, params)) => {
                        self.choosing = Some((self.agent.request(method, params)?, setting, value));
                        if let Phase::Idle { .. } = self.phase {
                            self.rest();
                        }
                    }
                    None => (self.report)(Report::Chose { setting }).await?,
                }
            }
        }
        Ok(())
    }

    async fn hear(&mut self, incoming: Incoming) -> Result<()> {
        match incoming {
            Incoming::Update(update) => self.updates.hear(&update),
            Incoming::Response { id, result } => self.answered(id, result).await?,
            Incoming::Request { id, method, params } => self.serve(id, &method, &params).await?,
            Incoming::Garbage(said)
                if !self.warned_of_garbage && matches!(self.phase, Phase::Prompting { .. }) =>
            {
                self.warned_of_garbage = true;
                self.updates.push(Output::Notice(Notice::Garbled, said));
            }
            Incoming::Garbage(_) => {}
        }
        Ok(())
    }

    async fn answered(&mut self, id: u64, result: Result<Box<RawValue>, RpcError>) -> Result<()> {
        if let Some((_, setting, value)) = self.choosing.take_if(|(request, ..)| *request == id) {
            self.chosen(
                &setting,
                &value,
                result.map(|state| self.agent.parse("a change of setting", &state).unwrap_or_default()),
            );
            self.updates.report_settings();
            if let Phase::Idle { .. } = self.phase {
                self.rest();
            }
            self.flush().await?;
            (self.report)(Report::Chose { setting }).await?;
        } else if let Phase::Prompting { request } | Phase::Cancelling { request, .. } = self.phase
            && request == id
        {
            let ending = match result {
                Ok(stopped) => Ok(self.agent.parse("a prompt", &stopped)?),
                Err(refusal) => Err(refusal),
            };
            self.phase = Phase::Trailing { ending, until: Instant::now() + TRAILING };
        }
        Ok(())
    }

    fn chosen(&mut self, setting: &str, value: &str, answer: Result<SessionState, RpcError>) {
        match answer {
            Ok(state) => {
                self.updates.settings.set(setting, value);
                self.updates.settings.learn(state);
            }
            Err(refusal) => {
                self.warn(format!("The {setting} was not changed. {}", self.agent.explain(&refusal)))
            }
        }
    }

    fn warn(&mut self, text: String) {
        self.updates.push(Output::Notice(Notice::Warning, text));
    }

    async fn expire(&mut self) -> Result<()> {
        match self.phase {
            Phase::Cancelling { .. } => {
                bail!("{} did not stop when told to, and was ended.", self.agent.title)
            }
            // Which mode it is in is now unknown. A new process is given the choice afresh.
            Phase::Idle { .. } if self.choosing.is_some() => {
                bail!("{} did not answer a change of setting, and was ended.", self.agent.title)
            }
            Phase::Idle { .. } => {
                self.rest();
                if self.agent.has_background_command().await? {
                    Ok(())
                } else {
                    (self.report)(Report::Idle).await
                }
            }
            Phase::Trailing { .. } | Phase::Prompting { .. } => self.finish(false).await,
        }
    }

    /// Reports the end of a turn whose prompt has been answered.
    async fn finish(&mut self, exited: bool) -> Result<()> {
        let Phase::Trailing { ending, .. } = &self.phase else { return Ok(()) };
        let title = &self.agent.title;
        let failed =
            |said: String| (if is_rate_limit(&said) { Outcome::RateLimited } else { Outcome::Failed }, said);
        let (outcome, detail) = match (ending, self.updates.fault.take()) {
            // A new process will find the new credentials.
            (Err(refusal), _) if refusal.wants_sign_in() => return Err(self.agent.refused(refusal)),
            (Err(refusal), _) => failed(self.agent.explain(refusal)),
            (Ok(_), Some(fault)) => failed(format!("{title} reported an error: {fault}")),
            (Ok(Stopped { stop_reason }), None) => match stop_reason.as_str() {
                "cancelled" => (Outcome::Stopped, String::new()),
                "refusal" => (Outcome::Failed, format!("{title} refused to go on with this prompt.")),
                "max_tokens" | "max_turn_requests" => {
                    (Outcome::Failed, format!("{title} reached its limit for one turn. Tell it to continue."))
                }
                _ => (Outcome::Completed, String::new()),
            },
        };
        self.rest();
        self.updates.end_turn();
        self.flush().await?;
        (self.report)(Report::Finished { outcome, detail, exited }).await
    }

    fn rest(&mut self) {
        let wait = if self.choosing.is_some() { self.agent.patience } else { self.idle };
        self.phase = Phase::Idle { until: Instant::now() + wait };
    }

    async fn flush(&mut self) -> Result<()> {
        if self.updates.is_empty() {
            return Ok(());
        }
        self.flushed = Instant::now();
        (self.report)(Report::Output(self.updates.take())).await
    }
}
