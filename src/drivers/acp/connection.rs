//! JSON-RPC with an agent process, a line at a time.

use std::{path::PathBuf, process::ExitStatus, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStderr, ChildStdout},
    sync::mpsc,
    time::timeout,
};
use tokio_util::{
    codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead},
    task::AbortOnDropHandle,
};

use super::{
    auth::AuthMethod,
    schema::{Capabilities, Initialized, Notification, RpcError, Update},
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
const AUTH_REQUIRED: i64 = -32000;

pub struct Connection {
    pub title: String,
    pub folder: PathBuf,
    pub capabilities: Capabilities,
    pub patience: Duration,
    pub auth_methods: Vec<AuthMethod>,
    sign_in: Option<SignInCommand>,
    /// The keeper's pid.
    keeper: Option<u32>,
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

pub enum Incoming {
    Update(Box<Update>),
    Response {
        id: u64,
        result: Result<Box<RawValue>, RpcError>,
    },
    /// A notification if it has no id.
    Request {
        id: Option<Value>,
        method: String,
        params: Box<RawValue>,
    },
    Garbage(String),
}

#[derive(Deserialize)]
struct Line {
    id: Option<Value>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<RpcError>,
}

impl Connection {
    /// Starts the agent and exchanges capabilities with it.
    pub async fn open(launch: Launch) -> Result<Self> {
        // Without `notices`, some agents pass their warnings off as part of a reply.
        Self::open_offering(launch, json!({"elicitation": {"form": {}}, "session": {"notices": {}}})).await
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
            capabilities: Capabilities::default(),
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
        let Initialized { protocol_version, agent_capabilities, auth_methods } =
            agent.require("initialize", hello, drop).await?;
        ensure!(
            protocol_version == 1,
            "{} speaks version {protocol_version} of ACP, and Daymark speaks 1.",
            agent.title
        );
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
        let (asked, patience) = (self.request(method, params)?, self.patience);
        let answer = async {
            loop {
                match self.next().await? {
                    Incoming::Response { id, result } if id == asked => return anyhow::Ok(result),
                    Incoming::Update(update) => on_update(update),
                    Incoming::Request { id, .. } => self.decline(id, -32601, "Method not found")?,
                    Incoming::Response { .. } | Incoming::Garbage(_) => {}
                }
            }
        };
        match timeout(patience, answer).await {
            Ok(answer) => {
                answer?.map_or_else(|refusal| Ok(Err(refusal)), |result| self.parse(method, &result).map(Ok))
            }
            Err(_) => bail!(
                "{} timed out while starting: it did not answer within {} seconds.{} \
                 Check that it runs in a terminal on {}, or raise agent_start_seconds.",
                self.title,
                patience.as_secs(),
                self.last_words(),
                self.machine(),
            ),
        }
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
        let details = refusal.data.as_ref().and_then(|data| serde_json::from_str::<Value>(data.get()).ok());
        let details = details.as_ref().and_then(|data| data["details"].as_str()).unwrap_or_default();
        let said = label(&format!("{} {details}", &*refusal.message), 1500);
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
        let (stderr, mut words) =
            (label(&String::from_utf8_lossy(&self.stderr.lock()), 2 * LAST_WORDS), String::new());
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
    /// opencode has no code for it, only words.
    pub fn wants_sign_in(&self) -> bool {
        let said = self.message.to_lowercase();
        let worded = ["api key", "unauthorized", "authenticat"].iter().any(|sign| said.contains(sign));
        self.code == AUTH_REQUIRED || (worded && !is_rate_limit(&said))
    }
}

/// ACP has no code for it, so the provider's words decide.
pub fn is_rate_limit(said: &str) -> bool {
    let said = said.to_lowercase();
    ["rate limit", "rate_limit", "usage limit", "too many requests", "(429)", "quota"]
        .iter()
        .any(|sign| said.contains(sign))
}

pub(super) fn interpret(line: &str) -> Option<Incoming> {
    let Line { id, method, params, result, error } = serde_json::from_str(line).ok()?;
    let or_null = |raw: Option<Box<RawValue>>| raw.unwrap_or_else(|| RawValue::NULL.to_owned());
    Some(match method {
        Some(method) if method == "session/update" => {
            match serde_json::from_str::<Notification>(params?.get()) {
                Ok(notification) => Incoming::Update(notification.update.into()),
                // A kind from a newer ACP may give a known field another shape. It is skipped like any unknown kind.
                Err(_) => Incoming::Update(Box::default()),
            }
        }
        Some(method) => Incoming::Request { id, method, params: or_null(params) },
        None => {
            Incoming::Response { id: id?.as_u64()?, result: error.map_or_else(|| Ok(or_null(result)), Err) }
        }
    })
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
