//! JSON-RPC with an agent process, a line at a time.

use std::{path::PathBuf, process::ExitStatus, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json, value::RawValue};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStderr, ChildStdout},
    sync::mpsc,
    time::{Instant, timeout, timeout_at},
};
use tokio_util::{
    codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead},
    task::AbortOnDropHandle,
};

use super::{
    auth::AuthMethod,
    lines::{Incoming, interpret, printable},
    schema::{Capabilities, Initialized, RpcError, Update, shaped},
};
use crate::{
    drivers::{agents::Launch, keeper, sign_in::recipes::SignInCommand, ssh::Run},
    events::label,
};

const MAX_LINE: usize = 32 << 20;
/// Lines in a row that are not ACP, after which the program is taken for something else.
const MAX_GARBAGE: usize = 100;
/// Messages that may wait for an agent to read them.
const MAX_UNREAD: usize = 256;
/// How much of the end of its standard error is kept, to explain a failure.
const LAST_WORDS: usize = 600;
/// A replay counts as progress up to this many bytes, so that an endless one still times out.
const MAX_REPLAY: usize = 1 << 30;
/// A replay may go on after its response. It is over once the agent has been silent for this long.
const REPLAY_QUIET: Duration = Duration::from_millis(300);
const AUTH_REQUIRED: i64 = -32000;

pub struct Connection {
    pub title: String,
    pub folder: PathBuf,
    /// What the agent calls itself.
    pub name: String,
    pub capabilities: Capabilities,
    /// It offers `_session/steering`.
    pub steers: bool,
    pub patience: Duration,
    pub auth_methods: Vec<AuthMethod>,
    sign_in: Option<SignInCommand>,
    /// The keeper's pid.
    pub keeper: Option<u32>,
    /// If it runs on another machine.
    pub far: Option<Run>,
    exit: Shared<BoxFuture<'static, Option<ExitStatus>>>,
    lines: FramedRead<ChildStdout, AnyDelimiterCodec>,
    outgoing: mpsc::Sender<String>,
    last_id: u64,
    /// The last line that was not ACP, and how many such have come since one that was.
    garbage: (String, usize),
    stderr: Arc<Mutex<Vec<u8>>>,
    listener: AbortOnDropHandle<()>,
    /// Holds the agent's standard input, so dropping it ends the agent.
    _writer: AbortOnDropHandle<()>,
}

impl Connection {
    /// Starts the agent and exchanges capabilities with it.
    pub async fn open(launch: Launch) -> Result<Self> {
        // Without `notices`, some agents pass their warnings off as part of a reply.
        let session = json!({"notices": {}, "compaction": {}});
        Self::open_offering(launch, json!({"elicitation": {"form": {}}, "session": session, "subagents": {}}))
            .await
    }

    /// As `open`, with these capabilities of the client.
    pub async fn open_offering(launch: Launch, offered: Value) -> Result<Self> {
        let Launch { program, title, folder, sign_in, patience, slot, .. } = launch;
        let (mut keeper, far) =
            program.start(true).await.with_context(|| format!("{title} could not be started"))?;
        let (Some(mut input), Some(output), Some(errors)) =
            (keeper.stdin.take(), keeper.stdout.take(), keeper.stderr.take())
        else {
            bail!("{title} was started without pipes");
        };
        let (outgoing, mut queue) = mpsc::channel::<String>(MAX_UNREAD);
        let writer = tokio::spawn(async move {
            while let Some(line) = queue.recv().await {
                // An agent that has gone is noticed, with its reason, where its output ends.
                let _ = input.write_all(line.as_bytes()).await;
            }
        });
        let stderr = Arc::<Mutex<Vec<u8>>>::default();
        let mut agent = Self {
            title,
            folder,
            name: String::new(),
            capabilities: Capabilities::default(),
            steers: false,
            patience,
            auth_methods: Vec::new(),
            sign_in,
            keeper: keeper.id(),
            far,
            // Outlives the connection: the slot is free only once every descendant has ended.
            exit: tokio::spawn(async move { (keeper::wait(keeper).await, slot).0 })
                .map(|ended| ended.ok().flatten())
                .boxed()
                .shared(),
            lines: FramedRead::new(
                output,
                AnyDelimiterCodec::new_with_max_length(vec![b'\n'], Vec::new(), MAX_LINE),
            ),
            outgoing,
            last_id: 0,
            garbage: Default::default(),
            listener: AbortOnDropHandle::new(tokio::spawn(keep_tail(errors, stderr.clone()))),
            stderr,
            _writer: AbortOnDropHandle::new(writer),
        };

        let client = json!({"name": "daymark", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": 1, "clientCapabilities": offered, "clientInfo": client});
        let Initialized { protocol_version, agent_capabilities, auth_methods, agent_info, meta } =
            agent.require("initialize", hello, drop).await?;
        ensure!(
            protocol_version == 1,
            "{} speaks version {protocol_version} of ACP, and Daymark speaks 1.",
            agent.title
        );
        agent.name = agent_info.unwrap_or_default().name;
        agent.steers = shaped::<Value>(&meta).is_some_and(|meta| meta["steering"]["supported"] == true);
        agent.capabilities = agent_capabilities;
        agent.auth_methods = auth_methods;
        Ok(agent)
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<u64> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params})).map(|()| self.last_id)
    }

    pub fn send(&self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        let unread = |_| anyhow!("{} has stopped reading its input, and was ended.", self.title);
        self.outgoing.try_send(format!("{message}\n")).map_err(unread)
    }

    /// Answers a request that cannot be served. A notification needs no answer.
    pub fn decline(&self, id: Option<Value>, code: i32, message: &str) -> Result<()> {
        id.map_or(Ok(()), |id| self.send(json!({"id": id, "error": {"code": code, "message": message}})))
    }

    /// One step of starting. The outer error ends the agent, and the inner one is its refusal.
    pub async fn call<T: DeserializeOwned + Default>(
        &mut self,
        method: &str,
        params: Value,
        mut on_update: impl FnMut(Box<Update>),
    ) -> Result<Result<T, RpcError>> {
        let answer = self.call_once(method, params.clone(), &mut on_update).await?;
        // Codex uses the API key in its environment only after it is told to.
        if answer.as_ref().is_err_and(|refusal| refusal.code == AUTH_REQUIRED)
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
        let patience = self.patience;
        match self.listen(Some(asked), patience, &mut on_update).await? {
            Some(Ok(result)) => self.parse(method, &result).map(Ok),
            Some(Err(refusal)) => Ok(Err(refusal)),
            None => bail!(
                "{} timed out while starting: it did not answer within {} seconds.{} \
                 Check that it runs in a terminal on {}, or raise agent_start_seconds.",
                self.title,
                patience.as_secs(),
                self.last_words(),
                self.machine(),
            ),
        }
    }

    /// Reads what is left of a replay after the response to `session/load`.
    pub async fn finish_replay(&mut self, mut on_update: impl FnMut(Box<Update>)) -> Result<()> {
        self.listen(None, REPLAY_QUIET, &mut on_update).await.map(drop)
    }

    /// Waits for the response to a request. Gives up once the agent has replayed no history for `patience`.
    async fn listen(
        &mut self,
        request: Option<u64>,
        patience: Duration,
        on_update: &mut impl FnMut(Box<Update>),
    ) -> Result<Option<Result<Box<RawValue>, RpcError>>> {
        let mut deadline = Instant::now() + patience;
        let mut replayed = 0;
        while let Ok(incoming) = timeout_at(deadline, self.next()).await {
            match incoming? {
                Incoming::Response { id, result } if Some(id) == request => return Ok(Some(result)),
                Incoming::Update(update) => {
                    replayed += update.size().max(256);
                    if update.is_history() && replayed <= MAX_REPLAY {
                        deadline = Instant::now() + patience;
                    }
                    on_update(update);
                }
                Incoming::Request { id, .. } => self.decline(id, -32601, "Method not found")?,
                Incoming::Response { .. } | Incoming::Garbage(_) => {}
            }
        }
        Ok(None)
    }

    /// A step of starting that must succeed.
    pub async fn require<T: DeserializeOwned + Default>(
        &mut self,
        method: &str,
        params: Value,
        on_update: impl FnMut(Box<Update>),
    ) -> Result<T> {
        self.call(method, params, on_update).await?.map_err(|refusal| self.refused(&refusal))
    }

    pub fn parse<T: DeserializeOwned + Default>(&self, method: &str, result: &RawValue) -> Result<T> {
        let parsed = serde_json::from_str::<Option<T>>(result.get()).map(Option::unwrap_or_default);
        parsed.with_context(|| format!("{}'s answer to {method} is not valid ACP", self.title))
    }

    /// The agent's next message. Giving up on the wait loses nothing.
    pub async fn next(&mut self) -> Result<Incoming> {
        loop {
            let line = match self.lines.next().await {
                Some(Ok(line)) if line.trim_ascii().is_empty() => continue,
                Some(Ok(line)) => line,
                Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                    bail!(
                        "{} printed a line over the limit of 32 MiB, and was ended. Ask it for less at once.",
                        self.title
                    )
                }
                Some(Err(_)) | None => return Err(self.epitaph().await),
            };
            let line = String::from_utf8_lossy(&line);
            if let Some(incoming) = interpret(&line) {
                self.garbage.1 = 0;
                return Ok(incoming);
            }
            let line = printable(&line);
            if line.is_empty() {
                continue;
            }
            self.garbage = (label(&line, 200), self.garbage.1 + 1);
            let advice = "Check its command and arguments in the host's config.";
            ensure!(
                self.garbage.1 < MAX_GARBAGE,
                "{} does not speak ACP.{} {advice}",
                self.title,
                self.last_words()
            );
            let said = format!(
                "{} printed a line that is not valid ACP, which was skipped: {}",
                self.title, self.garbage.0
            );
            return Ok(Incoming::Garbage(said));
        }
    }

    /// An agent's refusal as a sentence, with the remedy where one is known.
    pub fn explain(&self, refusal: &RpcError) -> String {
        let said = refusal.reason();
        let machine = self.machine();
        match self.sign_in.as_ref().map(|it| &it.line) {
            _ if !refusal.wants_sign_in() => format!("{} reported an error: {said}", self.title),
            Some(command) => format!(
                "{} is not signed in ({said}). Sign in from the web client, or run `{command}` on {machine}.",
                self.title
            ),
            None => format!(
                "{} is not signed in ({said}). Sign in to it on {machine}, then try again.",
                self.title
            ),
        }
    }

    /// Whether it has left a command running.
    pub async fn has_background_command(&self) -> Result<bool> {
        if let Some(run) = &self.far {
            return Ok(run.has_background_command().await);
        }
        let keeper = self.keeper;
        Ok(tokio::task::spawn_blocking(move || keeper.is_some_and(keeper::has_background_command)).await?)
    }

    fn machine(&self) -> &str {
        self.far.as_ref().map_or("the host", |run| run.link.name())
    }

    async fn epitaph(&mut self) -> anyhow::Error {
        let ended = timeout(Duration::from_secs(3), self.exit.clone()).await;
        if !self.listener.is_finished() {
            let _ = timeout(Duration::from_secs(1), &mut self.listener).await;
        }
        let code = ended.ok().flatten().and_then(|status| status.code());
        if let Some(run) = &self.far
            && let Some(lost) = run.lost(code).await
        {
            return lost.into();
        }
        let how = match code {
            Some(code @ 129..) => format!("was killed by signal {}", code - 128),
            Some(code) => format!("exited with code {code}"),
            None => "closed its output".into(),
        };
        anyhow!("{} {how}.{} The next message starts it again.", self.title, self.last_words())
    }

    fn last_words(&self) -> String {
        let stderr = label(&String::from_utf8_lossy(&self.stderr.lock()), 2 * LAST_WORDS);
        let mut words = String::new();
        if self.garbage.1 > 0 {
            words += &format!(" It printed “{}”, which is not valid ACP (JSON-RPC).", self.garbage.0);
        }
        if !stderr.is_empty() {
            words += &format!(" Its last error output was “{stderr}”.");
        }
        words
    }
}

impl RpcError {
    /// opencode, Gemini and Qwen pass on their provider's words. A key that lacks a permission is still signed in.
    pub fn wants_sign_in(&self) -> bool {
        let said = self.reason().to_lowercase();
        let worded = ["api key", "unauthorized", "authenticat"].iter().any(|sign| said.contains(sign));
        let is_denied = ["permission", "forbidden"].iter().any(|sign| said.contains(sign));
        self.code == AUTH_REQUIRED || (worded && !is_denied && !self.is_rate_limit())
    }
}

/// Agents write to standard error all the time, and stall if no one reads it.
async fn keep_tail(mut errors: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = [0; 4096];
    while let Ok(read @ 1..) = errors.read(&mut buffer).await {
        let mut tail = tail.lock();
        tail.extend_from_slice(&buffer[..read]);
        let excess = tail.len().saturating_sub(LAST_WORDS);
        tail.drain(..excess);
    }
}
