//! Runs one agent process: opens its session, then relays turns until the conversation releases it.

mod adoption;
mod commands;
mod commit;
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
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep_until},
};

pub use self::{
    adoption::{Adoption, adopt},
    commit::{Pause, Reporter},
};
use self::{commands::Commands, commit::Progress, unprompted::Unprompted};
use super::{
    Prompt, asks,
    connection::Connection,
    errors::SignedOut,
    schema::{RpcError, Stopped},
    updates::Updates,
};
use crate::{
    drivers::{
        agent_keeper::Folder,
        agents::Launch,
        slots::{Eviction, Slots},
        ssh,
    },
    events::{AskId, Revision, conversation::*},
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
    /// The folder for the agent's keeper, if the agent is to outlive the host.
    pub folder: Option<Arc<Folder>>,
    pub credentials: Credentials,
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
    /// A record was deleted, so the snapshots must keep no text of past work.
    Forget,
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

/// Each instruction comes with the revision of its event.
pub type Instructions = mpsc::UnboundedReceiver<(Revision, Instruction)>;

/// What must survive a restart of the host is listed again in `adoption.rs`.
struct Session<'a> {
    agent: Connection,
    id: String,
    /// The session that holds the context, which Claude changes without changing `id`.
    context: String,
    reporter: &'a Reporter,
    /// The reports for the next commit.
    reports: Vec<Report>,
    /// Something besides streamed output has happened since the last commit.
    changed: bool,
    /// Set once the session of a kept agent is open.
    progress: Option<Progress>,
    /// The revision of the last instruction.
    instructed: Revision,
    /// No timeout fires before this time.
    catching_up_until: Instant,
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
    deferred: VecDeque<(Revision, Instruction)>,
    scratch: PathBuf,
    /// Temporary folders with the attachments that were passed by path.
    attachment_dirs: Vec<tempfile::TempDir>,
}

#[derive(Clone, Serialize, Deserialize)]
struct OpenRequest {
    id: Json,
    reply: asks::ReplyFormat,
    /// Whether the agent waits for the answer.
    blocks: bool,
}

/// Flags that last for one turn.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
struct TurnFlags {
    /// The agent started the turn without a prompt.
    reopened: bool,
    has_recap: bool,
    cancelled: bool,
    warned_of_garbage: bool,
}

#[derive(Clone, Serialize, Deserialize)]
enum Phase {
    Idle {
        #[serde(skip, default = "Instant::now")]
        until: Instant,
    },
    Prompting {
        request: u64,
    },
    Cancelling {
        request: u64,
        #[serde(skip, default = "cancel_deadline")]
        until: Instant,
    },
    Trailing {
        ending: Result<Stopped, RpcError>,
        #[serde(skip, default = "Instant::now")]
        until: Instant,
    },
    /// The agent is working with no prompt outstanding.
    Unprompted(Unprompted),
}

fn cancel_deadline() -> Instant {
    Instant::now() + CANCEL_GRACE
}

/// Runs the agent until the instruction channel closes. If the agent ends first, the error says why.
pub async fn run(start: Start, mut instructions: Instructions, reporter: &Reporter) -> Result<()> {
    let Start { launch, session: earlier, choices, tools, folder, credentials } = start;
    let idle_timeout = launch.idle_timeout;
    // The host's scratch folder is emptied at each start, and a kept agent may still need its files.
    let scratch = folder.as_ref().map_or(&launch.scratch, |folder| &folder.path).clone();
    let slots = launch.slots.clone();
    let open = async {
        let agent = Connection::open_under(launch, folder.as_deref()).await?;
        let mut session = Session::new(agent, idle_timeout, slots, scratch, reporter);
        session.open_session(earlier, choices, tools).await.map(|()| session)
    };
    let mut session = open.await?;
    if let Some(folder) = folder {
        session.agent.is_adoptable = true;
        session.progress = Some(Progress { folder, step: 0, serial: 0, offset: 0 });
        session.reports.insert(0, Report::Kept(credentials));
    }
    let ending = session.run_loop(&mut instructions).await;
    session.end(ending).await
}

/// The report for an agent that ended with `error`, which is also traced.
pub fn exit_report(error: &anyhow::Error) -> Report {
    let detail = format!("{error:#}");
    tracing::warn!("{detail}");
    if error.is::<ssh::Lost>() {
        Report::Lost { detail }
    } else if error.is::<SignedOut>() {
        Report::SignedOut { detail }
    } else {
        Report::Exited { detail }
    }
}

impl<'a> Session<'a> {
    fn new(
        agent: Connection,
        idle_timeout: Duration,
        slots: Arc<Slots>,
        scratch: PathBuf,
        reporter: &'a Reporter,
    ) -> Self {
        let now = Instant::now();
        Self {
            agent,
            id: String::new(),
            context: String::new(),
            reporter,
            reports: Vec::new(),
            changed: false,
            progress: None,
            instructed: 0,
            catching_up_until: now,
            updates: Updates::default(),
            phase: Phase::Idle { until: now + idle_timeout },
            turn: TurnFlags::default(),
            replaying: false,
            idle_timeout,
            idle_since: now,
            slots,
            eviction: None,
            commands: Commands::default(),
            steering: None,
            flushed: now,
            asks: HashMap::new(),
            pending_setting: None,
            deferred: VecDeque::new(),
            scratch,
            attachment_dirs: Vec::new(),
        }
    }

    /// Commits the last output together with the agent's exit, so that no host sees one without the other.
    async fn end(mut self, ending: Result<()>) -> Result<()> {
        let Err(error) = ending else { return Ok(()) };
        self.updates.end_turn();
        self.report(exit_report(&error));
        self.progress = None;
        self.commit().await.or(Err(error))
    }

    async fn run_loop(&mut self, instructions: &mut Instructions) -> Result<()> {
        loop {
            while self.pending_setting.is_none()
                && let Some((revision, instruction)) = self.deferred.pop_front()
            {
                self.handle_instruction(revision, instruction).await?;
            }
            if self.progress.is_some() {
                // These are in the keeper's folder, and are removed with it.
                self.attachment_dirs.drain(..).for_each(|folder| drop(folder.keep()));
            }
            if self.must_commit() {
                self.commit().await?;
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
                    Some((revision, instruction)) => self.receive(revision, instruction).await?,
                    None => return Ok(()),
                },
                () = sleep_until(flush_at), if !self.updates.is_empty() => self.commit().await?,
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
        if is_working {
            return Ok(());
        }
        self.report(Report::Idle);
        self.commit().await
    }

    fn become_idle(&mut self) {
        let wait =
            if self.pending_setting.is_some() { self.agent.response_timeout } else { self.idle_timeout };
        self.phase = Phase::Idle { until: Instant::now() + wait };
    }
}
