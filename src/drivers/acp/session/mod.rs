//! Runs one agent process: opens its session, then relays turns until the conversation releases it.

mod commands;
mod deadlines;
mod ending;
mod incoming;
mod instructions;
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

use anyhow::Result;
use futures_util::future::{BoxFuture, OptionFuture};
use serde_json::Value as Json;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep_until},
};

use self::{commands::Commands, unprompted::Unprompted};
use super::{
    Prompt, asks,
    connection::Connection,
    schema::{RpcError, Stopped},
    updates::Updates,
};
use crate::{
    drivers::{
        agents::Launch,
        slots::{Eviction, Slots},
    },
    events::{AskId, conversation::*},
};

/// The minimum interval between commits of output. The first output after a pause is committed at once.
const FLUSH_INTERVAL: Duration = Duration::from_millis(50);
/// How long a turn stays open after the prompt's response, to include updates that arrive just after it.
const TRAILING_WAIT: Duration = Duration::from_millis(20);
/// How long an agent has to end its turn after a cancel, before it is terminated.
const CANCEL_GRACE: Duration = Duration::from_secs(5);

pub struct Start {
    pub launch: Launch,
    /// The id of the session to resume.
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
    /// Starts a turn. The future loads the prompt, and is awaited only when the prompt is sent.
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

/// Commits a report, and resolves once it is durable. The agent is not read meanwhile (back-pressure).
pub type Reporter = Box<dyn Fn(Report) -> BoxFuture<'static, Result<()>> + Send + Sync>;

struct Session<'a> {
    agent: Connection,
    id: String,
    /// The session that holds the context, which Claude changes without changing `id`.
    context: String,
    report: &'a Reporter,
    updates: Updates,
    phase: Phase,
    turn: TurnFlags,
    /// Set from a resume until the next turn. Updates in that time are replayed history.
    replaying: bool,
    idle_timeout: Duration,
    idle_since: Instant,
    slots: Arc<Slots>,
    /// Receives a request for the agent's slot, while the agent is idle.
    eviction: Option<oneshot::Receiver<Eviction>>,
    commands: Commands,
    /// The id and the deadline of the pending steering request.
    steering: Option<(u64, Instant)>,
    flushed: Instant,
    /// The agent's request behind each open ask.
    asks: HashMap<AskId, OpenRequest>,
    /// The request, setting and value of a change that the agent has yet to answer.
    pending_setting: Option<(u64, String, String)>,
    /// Prompts and changes that wait for that answer, so that no turn starts in the wrong mode.
    deferred: VecDeque<Instruction>,
    scratch: PathBuf,
    /// Temporary folders with the attachments that were passed by path.
    attachment_dirs: Vec<tempfile::TempDir>,
}

struct OpenRequest {
    id: Json,
    reply: asks::ReplyFormat,
    /// Whether the agent waits for the answer.
    blocks: bool,
}

/// Flags that last for one turn.
#[derive(Default)]
struct TurnFlags {
    /// The agent started the turn without a prompt.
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
    /// The agent is working with no prompt outstanding.
    Unprompted(Unprompted),
}

/// Runs the agent until the instruction channel closes. If the agent ends first, the error says why.
pub async fn run(
    start: Start,
    mut instructions: mpsc::UnboundedReceiver<Instruction>,
    report: &Reporter,
) -> Result<()> {
    let idle_timeout = start.launch.idle_timeout;
    let scratch = start.launch.scratch.clone();
    let slots = start.launch.slots.clone();
    let mut session = Session {
        agent: Connection::open(start.launch).await?,
        id: String::new(),
        context: String::new(),
        report,
        updates: Updates::default(),
        phase: Phase::Idle { until: Instant::now() + idle_timeout },
        turn: TurnFlags::default(),
        replaying: false,
        idle_timeout,
        idle_since: Instant::now(),
        slots,
        eviction: None,
        commands: Commands::default(),
        steering: None,
        flushed: Instant::now(),
        asks: HashMap::new(),
        pending_setting: None,
        deferred: VecDeque::new(),
        scratch,
        attachment_dirs: Vec::new(),
    };
    session.open_session(start.session, start.choices, start.tools).await?;
    let ending = session.run_loop(&mut instructions).await;
    session.updates.end_turn();
    ending.and(session.flush().await)
}

impl Session<'_> {
    async fn run_loop(&mut self, instructions: &mut mpsc::UnboundedReceiver<Instruction>) -> Result<()> {
        loop {
            while self.pending_setting.is_none()
                && let Some(instruction) = self.deferred.pop_front()
            {
                self.handle_instruction(instruction).await?;
            }
            let deadline = self.deadline();
            if !matches!(self.phase, Phase::Idle { .. }) || self.pending_setting.is_some() {
                self.eviction = None;
            } else if self.eviction.is_none() {
                self.eviction = Some(self.slots.offer(self.idle_since));
            }
            let flush_at = if self.updates.is_full() { self.flushed } else { self.flushed + FLUSH_INTERVAL };
            tokio::select! {
                biased;
                instruction = instructions.recv() => match instruction {
                    Some(instruction) => self.handle_instruction(instruction).await?,
                    None => return Ok(()),
                },
                () = sleep_until(flush_at), if !self.updates.is_empty() => self.flush().await?,
                () = sleep_until(deadline.unwrap_or(flush_at)), if deadline.is_some() => self.handle_deadline().await?,
                Some(Ok(eviction)) = OptionFuture::from(self.eviction.as_mut()) => {
                    self.eviction = None;
                    eviction.attempt(self.report_idle()).await?;
                }
                incoming = self.agent.next() => match incoming {
                    Ok(incoming) => self.handle_incoming(incoming).await?,
                    // If the agent exits just after its response, the turn still finishes normally.
                    Err(exit) if matches!(self.phase, Phase::Trailing { .. }) && self.steering.is_none() => {
                        return self.finish(true).await.and(Err(exit));
                    }
                    Err(exit) => return Err(exit),
                },
            }
        }
    }

    fn begin_turn(&mut self, flags: TurnFlags) {
        self.replaying = false;
        self.turn = flags;
        self.updates.begin_turn();
    }

    fn warn(&mut self, text: String) {
        self.updates.push(Output::Notice(Notice::Warning, text));
    }

    /// Reports that the agent is idle. The conversation then ends it, unless it has an open ask.
    async fn report_idle(&mut self) -> Result<()> {
        let is_working = self.updates.has_tasks() || self.agent.has_background_command().await?;
        if is_working { Ok(()) } else { (self.report)(Report::Idle).await }
    }

    fn become_idle(&mut self) {
        let wait =
            if self.pending_setting.is_some() { self.agent.response_timeout } else { self.idle_timeout };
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
