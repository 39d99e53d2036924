//! The Chrome DevTools Protocol, over one connection to the browser. Commands are thirtyfour's types
//! where those have every field that is needed, and JSON otherwise.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json, value::RawValue};
use thirtyfour::cdp::CdpCommand;
use tokio::{
    sync::{
        mpsc::{self, error::TrySendError},
        oneshot,
    },
    time::timeout,
};

use super::{Result, failed, transport::Transport};

/// The timeout for one command.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The most commands that may be queued for writing. A page can have a paused request for each module.
const MAX_UNSENT: usize = 16 << 10;

/// A DevTools session: the whole browser, or one of its pages or frames.
#[derive(Clone)]
pub struct Session {
    socket: Arc<Socket>,
    pub id: Option<String>,
}

struct Socket {
    outgoing: mpsc::Sender<String>,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Result<Box<RawValue>>>>>,
    last: AtomicU64,
}

pub struct Event<'a> {
    pub session: Session,
    pub method: &'a str,
    params: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming<'a> {
    id: Option<u64>,
    session_id: Option<String>,
    method: Option<&'a str>,
    #[serde(borrow, alias = "result")]
    params: Option<&'a RawValue>,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

/// Returns the browser's root session, and a future that drives the connection until it closes.
pub fn connect<F: FnMut(Event)>(
    transport: Transport,
    mut on_event: F,
) -> (Session, impl Future<Output = ()> + use<F>) {
    let Transport { outgoing: mut drain, incoming: mut source } = transport;
    let (outgoing, mut queue) = mpsc::channel(MAX_UNSENT);
    let socket = Arc::new(Socket { outgoing, waiting: Mutex::default(), last: AtomicU64::new(0) });

    (Session { socket: socket.clone(), id: None }, async move {
        let socket = scopeguard::guard(socket, |socket| socket.waiting.lock().clear());
        let write = async move {
            while let Some(text) = queue.recv().await
                && drain.send(text).await.is_ok()
            {}
        };
        let read = async {
            while let Some(json) = source.next().await {
                let Ok(Incoming { id, session_id, method, params, error }) = serde_json::from_slice(&json)
                else {
                    continue;
                };
                let params = params.unwrap_or(RawValue::NULL);
                if let Some(method) = method {
                    on_event(Event {
                        session: Session { socket: socket.clone(), id: session_id },
                        method,
                        params,
                    });
                } else if let Some(caller) = id.and_then(|id| socket.waiting.lock().remove(&id)) {
                    let _ = caller
                        .send(error.map_or_else(|| Ok(params.to_owned()), |it| Err(failed(it.message))));
                }
            }
        };
        tokio::select! { () = write => {}, () = read => {} }
    })
}

impl Session {
    /// Returns another session on the same connection.
    pub fn sibling(&self, id: Option<String>) -> Self {
        Self { socket: self.socket.clone(), id }
    }

    /// Sends a command immediately, so commands stay in order even if the result is never awaited.
    pub fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<T>> + use<T> {
        let id = self.socket.last.fetch_add(1, Ordering::Relaxed);
        let (caller, result) = oneshot::channel();
        let mut command = json!({"id": id, "method": method, "params": params});
        if let Some(session) = &self.id {
            command["sessionId"] = session.clone().into();
        }
        self.socket.waiting.lock().insert(id, caller);
        let waiting =
            scopeguard::guard(self.socket.clone(), move |socket| drop(socket.waiting.lock().remove(&id)));
        let queued = self.socket.outgoing.try_send(command.to_string()).map_err(|error| match error {
            TrySendError::Full(_) => failed("16,384 commands are waiting to be sent to it"),
            TrySendError::Closed(_) => failed("it has closed"),
        });
        async move {
            let _waiting = queued.map(|()| waiting)?;
            let result =
                timeout(TIMEOUT, result).await.or(Err(failed("the page has not answered for 30 seconds")))?;
            // Discard the parse error, because it would quote the page and so perhaps a secret.
            serde_json::from_str(result.or(Err(failed("it has closed")))??.get())
                .or(Err(failed("its answer cannot be read")))
        }
    }

    /// Like [`Self::call`], for a typed command.
    pub fn send<C: CdpCommand>(&self, command: C) -> impl Future<Output = Result<C::Returns>> + use<C> {
        self.call::<C::Returns>(C::METHOD, params(&command))
    }

    /// Like [`Self::post`], for a typed command.
    pub fn post_command<C: CdpCommand>(&self, command: C) {
        self.post(C::METHOD, params(&command));
    }

    /// Sends a command and waits for it to succeed, ignoring its result.
    pub async fn run(&self, method: &str, params: Value) -> Result {
        self.call::<IgnoredAny>(method, params).await.map(drop)
    }

    /// Sends a command without waiting. Use it for commands that fail only if their target is gone.
    pub fn post(&self, method: &str, params: Value) {
        drop(self.call::<IgnoredAny>(method, params));
    }
}

/// Serializes a command's parameters. One without fields would be null, which the browser rejects.
fn params(command: &impl CdpCommand) -> Value {
    serde_json::to_value(command).ok().filter(Value::is_object).unwrap_or_else(|| json!({}))
}

impl<'a> Event<'a> {
    pub fn read<T: Deserialize<'a>>(&self) -> Option<T> {
        serde_json::from_str(self.params.get()).ok()
    }
}
