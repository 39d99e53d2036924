//! The life of one agent process: start or resume its session, then relay turns until it is let go.

mod commands;
mod ending;
mod opening;
mod requests;
mod resuming;
mod steering;
mod unprompted;

use std::{
    collections::{HashMap, VecDeque},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, bail};
use futures_util::future::{BoxFuture, OptionFuture};
use serde_json::{Value as Json, json, value::RawValue};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep_until},
};

use self::{commands::Commands, unprompted::Unprompted};
use super::{
    Prompt, asks,
    connection::Connection,
    lines::Incoming,
    schema::{RpcError, SessionState, Stopped},
    updates::Updates,
};
use crate::{
    drivers::{
        agents::Launch,
        slots::{Eviction, Slots},
    },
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
    /// Offers a message to the running turn.
    Steer(BoxFuture<'static, Result<Prompt>>),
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
    /// The session that holds the context, which Claude changes without changing `id`.
    context: String,
    report: &'a Reporter,
    updates: Updates,
    phase: Phase,
    turn: TurnNotes,
    /// It was resumed and has had no turn since, so what it says is a replay.
    replaying: bool,
    idle: Duration,
    idle_since: Instant,
    slots: Arc<Slots>,
    /// While it is idle, where a request for its place arrives.
    eviction: Option<oneshot::Receiver<Eviction>>,
    commands: Commands,
    /// The request that offers a message to the running turn, and when its answer is overdue.
    steering: Option<(u64, Instant)>,
    flushed: Instant,
    /// The agent's request behind each open ask.
    asks: HashMap<AskId, OpenRequest>,
    /// The request, setting and value of a change that the agent has yet to answer.
    choosing: Option<(u64, String, String)>,
    /// Prompts and changes that wait for that answer, so that no turn starts in the wrong mode.
    deferred: VecDeque<Instruction>,
    scratch: PathBuf,
    spilled: Vec<tempfile::TempDir>,
}

struct OpenRequest {
    id: Json,
    reply: asks::Reply,
    /// The agent waits for the answer.
    blocks: bool,
}

/// What is noted during one turn.
#[derive(Default)]
struct TurnNotes {
    /// The agent began it without a prompt.
    reopened: bool,
    has_recap: bool,
    cancelled: bool,
    warned_of_garbage: bool,
}

enum Phase {
    Idle {
        until: Instant,
    },
    Prompting {
        request: u64,
    },
    Cancelling {
        request: u64,
        until: Instant,
    },
    Trailing {
        ending: Result<Stopped, RpcError>,
        until: Instant,
    },
    /// At work with no prompt outstanding.
    Unprompted(Unprompted),
}

/// Returns when the instructions end, or with the reason why the agent has.
pub async fn run(
    start: Start,
    mut instructions: mpsc::UnboundedReceiver<Instruction>,
    report: &Reporter,
) -> Result<()> {
    let idle = start.launch.idle;
    let scratch = start.launch.scratch.clone();
    let slots = start.launch.slots.clone();
    let mut session = Session {
        agent: Connection::open(start.launch).await?,
        id: String::new(),
        context: String::new(),
        report,
        updates: Updates::default(),
        phase: Phase::Idle { until: Instant::now() + idle },
        turn: TurnNotes::default(),
        replaying: false,
        idle,
        idle_since: Instant::now(),
        slots,
        eviction: None,
        commands: Commands::default(),
        steering: None,
        flushed: Instant::now(),
        asks: HashMap::new(),
        choosing: None,
        deferred: VecDeque::new(),
        scratch,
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
            let deadline = self.deadline();
            if !matches!(self.phase, Phase::Idle { .. }) || self.choosing.is_some() {
                self.eviction = None;
            } else if self.eviction.is_none() {
                self.eviction = Some(self.slots.offer(self.idle_since));
            }
            let flush_at = if self.updates.is_full() { self.flushed } else { self.flushed + COALESCE };
            tokio::select! {
                biased;
                instruction = instructions.recv() => match instruction {
                    Some(instruction) => self.obey(instruction).await?,
                    None => return Ok(()),
                },
                () = sleep_until(flush_at), if !self.updates.is_empty() => self.flush().await?,
                () = sleep_until(deadline.unwrap_or(flush_at)), if deadline.is_some() => self.expire().await?,
                Some(Ok(eviction)) = OptionFuture::from(self.eviction.as_mut()) => {
                    self.eviction = None;
                    eviction.attempt(self.offer_to_end()).await?;
                }
                incoming = self.agent.next() => match incoming {
                    Ok(incoming) => self.hear(incoming).await?,
                    // An agent that answers and then exits has still answered.
                    Err(exit) if matches!(self.phase, Phase::Trailing { .. }) && self.steering.is_none() => {
                        return self.finish(true).await.and(Err(exit));
                    }
                    Err(exit) => return Err(exit),
                },
            }
        }
    }

    fn deadline(&self) -> Option<Instant> {
        match (&self.phase, self.steering) {
            (Phase::Cancelling { until, .. }, _) => Some(*until),
            // A turn does not end before it is known whether it took the message.
            (_, Some((_, overdue))) => Some(overdue),
            (Phase::Idle { until } | Phase::Trailing { until, .. }, _) => Some(*until),
            (Phase::Unprompted(work), _) => self.end_of(work),
            (Phase::Prompting { .. }, _) => None,
        }
    }

    async fn obey(&mut self, instruction: Instruction) -> Result<()> {
        match instruction {
            Instruction::Prompt(_) | Instruction::Choose { .. } if self.choosing.is_some() => {
                self.deferred.push_back(instruction)
            }
            Instruction::Prompt(prompt) => {
                let prompt = prompt.await?;
                self.begin_turn(TurnNotes { has_recap: prompt.recap.is_some(), ..TurnNotes::default() });
                self.updates.note_prompt(&prompt.text);
                let blocks = prompt.blocks(&self.agent, &self.scratch, &mut self.spilled).await?;
                let request =
                    self.agent.request("session/prompt", json!({"sessionId": self.id, "prompt": blocks}))?;
                self.phase = Phase::Prompting { request };
            }
            Instruction::Steer(prompt) => self.steer(prompt.await?).await?,
            Instruction::Cancel => {
                let unsent = self.deferred.iter().position(|it| matches!(it, Instruction::Prompt(_)));
                self.cancel()?;
                if let Some(unsent) = unsent {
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
                if let Some(OpenRequest { id, reply, .. }) = self.asks.remove(&ask) {
                    self.note_progress();
                    self.agent
                        .send(json!({"id": id, "result": asks::result(reply, verdict, option, values)}))?;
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

    fn begin_turn(&mut self, notes: TurnNotes) {
        self.replaying = false;
        self.turn = notes;
        self.updates.begin_turn();
    }

    fn cancel(&mut self) -> Result<()> {
        let until = Instant::now() + CANCEL_GRACE;
        match &mut self.phase {
            Phase::Idle { .. } | Phase::Cancelling { .. } => return Ok(()),
            Phase::Prompting { request } => self.phase = Phase::Cancelling { request: *request, until },
            Phase::Unprompted(work) => work.cancel(until),
            Phase::Trailing { .. } => {}
        }
        self.turn.cancelled = true;
        // A subagent in the background outlives a cancel of its parent.
        for session in std::iter::once(&self.id).chain(self.updates.subagents.running()) {
            self.agent.send(json!({"method": "session/cancel", "params": {"sessionId": session}}))?;
        }
        Ok(())
    }

    async fn hear(&mut self, incoming: Incoming) -> Result<()> {
        if self.is_unprompted_work(&incoming) {
            self.reopen().await?;
        }
        let was_busy = self.updates.is_busy();
        match incoming {
            Incoming::Update(update) if self.replaying => self.updates.hear_at_start(&update),
            Incoming::Update(update) => {
                self.updates.hear(&update);
                if update.is_history() {
                    self.note_progress();
                }
            }
            Incoming::Response { id, result } => self.answered(id, result).await?,
            Incoming::Request { id, method, params } => self.serve(id, &method, &params).await?,
            Incoming::Garbage(said)
                if !self.turn.warned_of_garbage && matches!(self.phase, Phase::Prompting { .. }) =>
            {
                self.turn.warned_of_garbage = true;
                self.updates.push(Output::Notice(Notice::Garbled, said));
            }
            Incoming::Garbage(_) => {}
        }
        if self.updates.is_busy() != was_busy {
            self.busy_changed().await?;
        }
        let is_new = |id: &String| *id != self.context && (1..=MAX_SESSION_ID).contains(&id.len());
        if let Some(session) = self.updates.context.take().filter(is_new) {
            self.context.clone_from(&session);
            self.flush().await?;
            (self.report)(Report::Moved { session }).await?;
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
        } else if self.steering.take_if(|(request, _)| *request == id).is_some() {
            self.steered(result).await?;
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
            _ if self.steering.is_some() => {
                bail!("{} did not say whether it took a message, and was ended.", self.agent.title)
            }
            // Which mode it is in is now unknown. A new process is given the choice afresh.
            Phase::Idle { .. } if self.choosing.is_some() => {
                bail!("{} did not answer a change of setting, and was ended.", self.agent.title)
            }
            Phase::Idle { .. } => {
                self.rest();
                self.offer_to_end().await
            }
            Phase::Unprompted(ref work) if work.is_overdue() => {
                bail!("{} did not stop when told to, and was ended.", self.agent.title)
            }
            Phase::Trailing { ending: Ok(ref stopped), .. } if self.goes_on_after(stopped) => {
                self.phase = Phase::Unprompted(Unprompted::new(true));
                Ok(())
            }
            // The task is ended with the agent, unless it ends first.
            Phase::Trailing { .. } if self.turn.cancelled && self.updates.has_tasks() => {
                let mut work = Unprompted::new(true);
                work.cancel(Instant::now() + CANCEL_GRACE);
                self.phase = Phase::Unprompted(work);
                Ok(())
            }
            Phase::Trailing { .. } | Phase::Unprompted(_) | Phase::Prompting { .. } => {
                self.finish(false).await
            }
        }
    }

    /// The conversation ends an idle agent unless it has an open ask.
    async fn offer_to_end(&mut self) -> Result<()> {
        let is_working = self.updates.has_tasks() || self.agent.has_background_command().await?;
        if is_working { Ok(()) } else { (self.report)(Report::Idle).await }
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
