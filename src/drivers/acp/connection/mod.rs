//! A line-delimited JSON-RPC connection to an agent process.

mod start;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use tokio::time::{Instant, timeout_at};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

use super::{
    errors::{AUTH_REQUIRED, SignedOut},
    lines::{Incoming, parse_line, printable},
    schema::{AuthMethod, Capabilities, RpcError, Update},
    transport::{AgentOutput, Transport},
};
use crate::{
    drivers::{
        agent_keeper::{Line, Link, STDERR_TAIL_BYTES},
        keeper,
        sign_in::recipes::SignInCommand,
        ssh::Run,
    },
    events::label,
};

const MAX_LINE: usize = 32 << 20;
/// After this many consecutive invalid lines, the program is assumed not to speak ACP.
const MAX_GARBAGE: usize = 100;
/// A replay counts as progress up to this many bytes, so that an endless one still times out.
const MAX_REPLAY: usize = 1 << 30;
/// A replay may go on after its response. It is over once the agent has been silent for this long.
const REPLAY_QUIET: Duration = Duration::from_millis(300);

pub struct Connection {
    pub title: String,
    pub folder: PathBuf,
    /// The name that the agent reports in `initialize`.
    pub name: String,
    pub capabilities: Capabilities,
    /// Whether the agent supports `_session/steering`.
    pub supports_steering: bool,
    pub response_timeout: Duration,
    pub auth_methods: Vec<AuthMethod>,
    sign_in: Option<SignInCommand>,
    /// The keeper's pid.
    pub keeper: Option<u32>,
    /// The remote process, if the agent runs over SSH.
    pub remote: Option<Run>,
    pub state: ConnectionState,
    /// Lines for a kept agent wait for a snapshot, and its keeper keeps the output since the last one.
    /// This is off until the session is open, because no other host could continue it before then.
    pub is_adoptable: bool,
    transport: Transport,
    lines: FramedRead<AgentOutput, AnyDelimiterCodec>,
    /// The bytes that were read after `state.offset`, which moves only when a message is returned.
    read_ahead: u64,
}

/// The part of a connection that a snapshot keeps.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ConnectionState {
    /// How many bytes of output the messages so far took.
    pub offset: u64,
    folder: PathBuf,
    /// The agent's response to `initialize`.
    initialized: Box<RawValue>,
    last_id: u64,
    /// The latest line that was not valid ACP.
    last_garbage: String,
    /// The number of invalid lines since the last valid one.
    garbage_count: usize,
}

impl Connection {
    /// The link to the agent's keeper, if it has one that outlives the host.
    pub fn link(&self) -> Option<&Link> {
        if let Transport::Kept(link) = &self.transport { Some(link) } else { None }
    }

    pub fn link_mut(&mut self) -> Option<&mut Link> {
        if let Transport::Kept(link) = &mut self.transport { Some(link) } else { None }
    }

    pub fn offset(&self) -> u64 {
        self.state.offset
    }

    pub fn next_id(&mut self) -> u64 {
        self.state.last_id += 1;
        self.state.last_id
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<u64> {
        let id = self.next_id();
        self.send(json!({"id": id, "method": method, "params": params})).map(|()| id)
    }

    pub fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        self.send_line(format!("{message}\n").into())
    }

    pub fn send_line(&mut self, line: Line) -> Result<()> {
        let queued = self.transport.send(line);
        ensure!(queued, "{} has stopped reading its input, and was ended.", self.title);
        if !self.is_adoptable
            && let Some(link) = self.link_mut()
        {
            link.deliver();
        }
        Ok(())
    }

    /// Answers a request that cannot be served. A notification needs no answer.
    pub fn decline(&mut self, id: Option<Value>, code: i32, message: &str) -> Result<()> {
        id.map_or(Ok(()), |id| self.send(json!({"id": id, "error": {"code": code, "message": message}})))
    }

    /// Makes a request during start-up. The outer error is fatal, and the inner one is the agent's response.
    pub async fn call<T: DeserializeOwned + Default>(
        &mut self,
        method: &str,
        params: Value,
        mut on_update: impl FnMut(Box<Update>),
    ) -> Result<Result<T, RpcError>> {
        let answer = self.call_once(method, params.clone(), &mut on_update).await?;
        // Codex uses the API key in its environment only after it is told to.
        if answer.as_ref().is_err_and(|rpc_error| rpc_error.code == AUTH_REQUIRED)
            && let Some(key_method) = self.sign_in.as_ref().and_then(|it| it.recipe.key_method)
            && self.call_once::<Value>("authenticate", json!({"methodId": key_method}), drop).await?.is_ok()
        {
            return self.call_once(method, params, on_update).await;
        }
        Ok(answer)
    }

    async fn call_once<T: DeserializeOwned + Default>(
        &mut self,
        method: &str,
        params: Value,
        mut on_update: impl FnMut(Box<Update>),
    ) -> Result<Result<T, RpcError>> {
        let asked = self.request(method, params)?;
        let response_timeout = self.response_timeout;
        match self.await_response(Some(asked), response_timeout, &mut on_update).await? {
            Some(Ok(result)) => self.parse(method, &result).map(Ok),
            Some(Err(rpc_error)) => Ok(Err(rpc_error)),
            None => bail!(
                "{} timed out while starting: it did not answer within {} seconds.{} \
                 Check that it runs in a terminal on {}, or raise agent_start_seconds.",
                self.title,
                response_timeout.as_secs(),
                self.recent_output(),
                self.machine(),
            ),
        }
    }

    /// Reads what is left of a replay after the response to `session/load`.
    pub async fn finish_replay(&mut self, mut on_update: impl FnMut(Box<Update>)) -> Result<()> {
        self.await_response(None, REPLAY_QUIET, &mut on_update).await.map(drop)
    }

    /// Waits for the response to `request`. Returns `None` after `quiet_timeout` with no replayed history.
    async fn await_response(
        &mut self,
        request: Option<u64>,
        quiet_timeout: Duration,
        on_update: &mut impl FnMut(Box<Update>),
    ) -> Result<Option<Result<Box<RawValue>, RpcError>>> {
        let mut deadline = Instant::now() + quiet_timeout;
        let mut replayed = 0;
        while let Ok(incoming) = timeout_at(deadline, self.next()).await {
            match incoming? {
                Incoming::Response { id, result } if Some(id) == request => return Ok(Some(result)),
                Incoming::Update(update) => {
                    replayed += update.size().max(256);
                    if update.is_history() && replayed <= MAX_REPLAY {
                        deadline = Instant::now() + quiet_timeout;
                    }
                    on_update(update);
                }
                Incoming::Request { id, .. } => self.decline(id, -32601, "Method not found")?,
                Incoming::Response { .. } | Incoming::Garbage(_) => {}
            }
        }
        Ok(None)
    }

    /// Like `call`, but an error response is fatal too.
    pub async fn require<T: DeserializeOwned + Default>(
        &mut self,
        method: &str,
        params: Value,
        on_update: impl FnMut(Box<Update>),
    ) -> Result<T> {
        self.call(method, params, on_update).await?.map_err(|rpc_error| self.fatal_error(&rpc_error))
    }

    pub fn parse<T: DeserializeOwned + Default>(&self, method: &str, result: &RawValue) -> Result<T> {
        let parsed = serde_json::from_str::<Option<T>>(result.get()).map(Option::unwrap_or_default);
        parsed.with_context(|| format!("{}'s answer to {method} is not valid ACP", self.title))
    }

    /// Reads the agent's next message. This method is cancel-safe.
    pub async fn next(&mut self) -> Result<Incoming> {
        let incoming = self.read_message().await?;
        self.state.offset += std::mem::take(&mut self.read_ahead);
        if let Some(link) = self.link().filter(|_| !self.is_adoptable) {
            link.release(self.state.offset);
        }
        Ok(incoming)
    }

    async fn read_message(&mut self) -> Result<Incoming> {
        loop {
            let line = match self.lines.next().await {
                Some(Ok(line)) => line,
                Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                    bail!(
                        "{} printed a line over the limit of 32 MiB, and was ended. Ask it for less at once.",
                        self.title
                    )
                }
                Some(Err(_)) | None => return Err(self.exit_error().await),
            };
            self.read_ahead += line.len() as u64 + 1;
            if line.trim_ascii().is_empty() {
                continue;
            }
            let line = String::from_utf8_lossy(&line);
            if let Some(incoming) = parse_line(&line) {
                self.state.garbage_count = 0;
                return Ok(incoming);
            }
            let line = printable(&line);
            if line.is_empty() {
                continue;
            }
            self.state.last_garbage = label(&line, 200);
            self.state.garbage_count += 1;
            let advice = "Check its command and arguments in the host's config.";
            ensure!(
                self.state.garbage_count < MAX_GARBAGE,
                "{} does not speak ACP.{} {advice}",
                self.title,
                self.recent_output()
            );
            let text = format!(
                "{} printed a line that is not valid ACP, which was skipped: {}",
                self.title, self.state.last_garbage
            );
            return Ok(Incoming::Garbage(text));
        }
    }

    /// Converts an error response to a fatal error, which is [`SignedOut`] if the agent needs a sign-in.
    pub fn fatal_error(&self, rpc_error: &RpcError) -> anyhow::Error {
        let reason = self.explain(rpc_error);
        if rpc_error.needs_sign_in() { SignedOut(reason).into() } else { anyhow!(reason) }
    }

    /// Describes an error response for the user, with the remedy if one is known.
    pub fn explain(&self, rpc_error: &RpcError) -> String {
        let text = rpc_error.reason();
        let machine = self.machine();
        match self.sign_in.as_ref().map(|it| &it.line) {
            _ if !rpc_error.needs_sign_in() => format!("{} reported an error: {text}", self.title),
            Some(command) => format!(
                "{} is not signed in ({text}). Sign in from the web client, or run `{command}` on {machine}.",
                self.title
            ),
            None => format!(
                "{} is not signed in ({text}). Sign in to it on {machine}, then try again.",
                self.title
            ),
        }
    }

    /// Ends an agent that has no keeper, and waits until it has exited.
    pub async fn close(self) {
        self.transport.close().await;
    }

    /// Whether the agent has left a command running.
    pub async fn has_background_command(&self) -> Result<bool> {
        if let Some(run) = &self.remote {
            return Ok(run.has_background_command().await);
        }
        let keeper = self.keeper;
        Ok(tokio::task::spawn_blocking(move || keeper.is_some_and(keeper::has_background_command)).await?)
    }

    fn machine(&self) -> &str {
        self.remote.as_ref().map_or("the host", |run| run.link.name())
    }

    async fn exit_error(&mut self) -> anyhow::Error {
        let code = self.transport.exit_code().await;
        if let Some(run) = &self.remote
            && let Some(lost) = run.lost(code).await
        {
            return lost.into();
        }
        let how = match code {
            Some(code @ 129..) => format!("was killed by signal {}", code - 128),
            Some(code) => format!("exited with code {code}"),
            None => "closed its output".into(),
        };
        anyhow!("{} {how}.{} The next message starts it again.", self.title, self.recent_output())
    }

    fn recent_output(&self) -> String {
        let stderr = label(&String::from_utf8_lossy(&self.transport.error_tail()), 2 * STDERR_TAIL_BYTES);
        let mut words = String::new();
        if self.state.garbage_count > 0 {
            words +=
                &format!(" It printed “{}”, which is not valid ACP (JSON-RPC).", self.state.last_garbage);
        }
        if !stderr.is_empty() {
            words += &format!(" Its last error output was “{stderr}”.");
        }
        words
    }
}
