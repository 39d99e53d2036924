//! Calls that outlive their tunnel. After a lost connection they connect again, and continue where they were.

use std::time::Duration;

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{json, value::RawValue};
use tokio::time::Instant;
use uuid::Uuid;

use super::{Controller, Error, Result};
use crate::{
    events::{CommandId, Data},
    protocol::{
        Code, Request,
        bulk::{PART_BYTES, ResumableReply, Spooled},
        files::UploadEvent,
        link::channel::Received,
        methods::{Method, SpoolWrite},
        noise::disconnected,
    },
};

/// How many times a result may change, or spooled bytes be refused, before a call fails.
const MAX_RESTARTS: usize = 3;

/// A controller that reconnects. Its large requests and replies resume, so a cut costs only what was in flight.
pub struct Resuming {
    current: Mutex<Controller>,
    connect: Box<dyn Fn() -> BoxFuture<'static, Result<Controller>> + Send + Sync>,
    timeout: Duration,
}

/// How far the results of a query or a feed have got.
#[derive(Default)]
struct Position {
    cursor: String,
    /// The beginning of a result's JSON.
    partial: String,
}

impl Resuming {
    /// Starts on `controller`. After each lost connection, it tries `connect` for up to `timeout`.
    pub fn new<F>(
        controller: Controller,
        timeout: Duration,
        connect: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Controller>> + Send + 'static,
    {
        Self { current: Mutex::new(controller), connect: Box::new(move || connect().boxed()), timeout }
    }

    /// The latest tunnel.
    pub fn controller(&self) -> Controller {
        self.current.lock().clone()
    }

    /// Calls a query.
    pub async fn query<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T> {
        let mut restarts = 0;
        loop {
            let mut result = None;
            let keep = |reply| {
                result = Some(reply);
                Ok::<_, Error>(())
            };
            match (self.read(method, &params, keep).await, result) {
                (_, Some(result)) => return Ok(result),
                (Err(error), _) if error.0.code == Code::StaleCursor && restarts < MAX_RESTARTS => {
                    restarts += 1
                }
                (outcome, _) => return Err(outcome.err().unwrap_or_else(|| disconnected().into())),
            }
        }
    }

    /// Passes each result of a feed that ends, such as `transcript.export`, to `each` exactly once. Fails with
    /// `stale_cursor` if results that were already passed on have changed on the host.
    pub async fn read<T: DeserializeOwned, E: From<Error>>(
        &self,
        method: &str,
        params: impl Serialize,
        mut each: impl FnMut(T) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let mut position = Position::default();
        loop {
            let host = self.controller();
            let _watch = host.watch_silence();
            let request =
                Request { resume: Some(position.cursor.clone()), ..Request::new(method, None, &params) };
            let error = match host.send::<()>(&request).await {
                Err(error) => error,
                Ok((_, mut replies)) => loop {
                    match replies.inbound.receive(super::feed::admit_reply).await {
                        Ok(None) => return Ok(()),
                        Ok(Some(Received::Bytes(_))) => {}
                        Ok(Some(Received::Message(json))) => {
                            position.take(&json)?.map_or(Ok(()), &mut each)?
                        }
                        Err(failure) => break failure.into(),
                    }
                },
            };
            self.reconnect(&host, error).await?;
        }
    }

    /// Calls a change, and repeats it under the same id until the host answers.
    pub async fn change<T: DeserializeOwned>(
        &self,
        id: Uuid,
        method: &str,
        params: impl Serialize,
    ) -> Result<T> {
        let params =
            serde_json::value::to_raw_value(&params).map_err(|error| Code::BadRequest.because(error))?;
        let json = params.get().as_bytes();
        let id = Some(CommandId(id));
        if json.len() <= PART_BYTES {
            return self.repeat(&Request::new(method, id, &params), None).await;
        }
        let spooled = Spooled::of(json);
        let request = Request { spooled: Some(spooled), ..Request::new(method, id, json!({})) };
        self.repeat(&request, Some((spooled, json))).await
    }

    /// Stores an attachment under `id`, which `chat.send` can then name.
    pub async fn attach(
        &self,
        id: Uuid,
        conversation: &str,
        name: &str,
        mime: &str,
        content: &[u8],
    ) -> Result<()> {
        let mut params = json!({"conversation": conversation, "name": name, "mime": mime});
        let spooled = Spooled::of(content);
        // Base64 makes the content a third larger.
        if content.len() <= PART_BYTES / 2 {
            params["data"] = json!(Data(content.to_vec().into()));
        } else {
            params["spooled"] = json!(spooled);
        }
        let request = Request::new("attachment.put", Some(CommandId(id)), params);
        self.repeat::<serde::de::IgnoredAny>(&request, Some((spooled, content))).await.map(drop)
    }

    pub(crate) async fn ask<M: Method>(&self, query: M) -> Result<M::Output> {
        self.query(M::NAME, query).await
    }

    /// The request goes first, so that the host can refuse it before any of its bytes are sent.
    async fn repeat<T: DeserializeOwned>(
        &self,
        request: &Request<impl Serialize>,
        bytes: Option<(Spooled, &[u8])>,
    ) -> Result<T> {
        let mut restarts = 0;
        loop {
            let host = self.controller();
            let _watch = host.watch_silence();
            let outcome = async { host.send(request).await?.1.expect().await }.await;
            let error = match (outcome, bytes) {
                (Err(error), Some((spooled, bytes))) if error.0.code == Code::NotSpooled => {
                    match write(&host, spooled, bytes).await {
                        Ok(()) => error,
                        Err(error) => error,
                    }
                }
                (Err(error), _) => error,
                (done, _) => return done,
            };
            if matches!(error.0.code, Code::NotSpooled | Code::WrongDigest) && restarts < MAX_RESTARTS {
                restarts += 1;
            } else {
                self.reconnect(&host, error).await?;
            }
        }
    }

    /// Connects again if `error` came from the loss of `lost`'s tunnel, and otherwise returns it.
    pub(crate) async fn reconnect(&self, lost: &Controller, error: Error) -> Result<()> {
        let is_lost = error.0.code == Code::Disconnected || lost.closed().now_or_never().is_some();
        let began = Instant::now();
        while is_lost && error.is_transient() && began.elapsed() < self.timeout {
            let pause = (began.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_secs(2));
            tokio::time::sleep(pause).await;
            match (self.connect)().await {
                // A new log has forgotten the ids of changes.
                Ok(host) if host.welcome().epoch != lost.welcome().epoch => break,
                Ok(host) => {
                    *self.current.lock() = host;
                    return Ok(());
                }
                Err(again) if again.is_transient() => {}
                Err(refusal) => return Err(refusal),
            }
        }
        Err(error)
    }
}

impl Position {
    /// Takes one message from the host. Returns a result once it is complete.
    fn take<T: DeserializeOwned>(&mut self, message: &[u8]) -> Result<Option<T>> {
        let malformed = |error| {
            Error(
                Code::Malformed.because(format!("The host's reply makes no sense to this version: {error}.")),
            )
        };
        match serde_json::from_slice::<ResumableReply<&RawValue>>(message).map_err(malformed)? {
            ResumableReply::Ok(json) => serde_json::from_str(json.get()).map(Some).map_err(malformed),
            ResumableReply::Error(failure) => Err(failure.into()),
            ResumableReply::Part(part) => {
                self.partial += &part.text;
                self.cursor = part.cursor;
                let whole = (part.left == 0).then(|| std::mem::take(&mut self.partial));
                whole.map(|json| serde_json::from_str(&json)).transpose().map_err(malformed)
            }
        }
    }
}

/// Sends what the host's spool lacks of `bytes`.
async fn write(host: &Controller, spooled: Spooled, bytes: &[u8]) -> Result<()> {
    let (mut sender, mut events) = host.duplex(SpoolWrite::NAME, SpoolWrite { spooled }).await?;
    let UploadEvent::Stored { offset } = events.expect().await? else { return Ok(()) };
    let send = async {
        // If the channel closes, the events say why.
        let _ = sender.bytes(bytes.get(offset as usize..).unwrap_or_default().into()).await;
        Ok::<_, Error>(())
    };
    let confirm = async {
        while events.expect().await? != UploadEvent::Done {}
        Ok(())
    };
    tokio::try_join!(send, confirm).map(drop)
}
