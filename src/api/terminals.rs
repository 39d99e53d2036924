//! Handlers for terminals.

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, stream};
use tokio::sync::{Mutex, oneshot, watch};

use super::{Answer, Call, Duplex, Feed, Replies, Requests, Result, failures::internal};
use crate::{
    actors::terminal::{Signal, TerminalActor},
    drivers::{
        sign_in::SignIns,
        terminal::{Session, Viewer, ViewerEvent},
    },
    events::{
        Kind, TerminalId,
        terminal::{self, Command, Phase, Rejection},
    },
    protocol::{Code, link::channel::Received, methods::*, terminal::*},
    runtime::Registry,
    store::Store,
};

const MAX_RUNNING: usize = 64;
/// When more terminals than this have ended, the oldest is closed to free its disk space.
const MAX_ENDED: usize = 16;
/// Keystrokes are acknowledged in batches at this interval, rather than with a frame each.
const CONFIRM_INTERVAL: Duration = Duration::from_millis(500);

fn describe(
    id: TerminalId,
    terminal::Terminal { phase, workspace, title, opened, .. }: terminal::Terminal,
) -> Terminal {
    let (state, code) = if let Phase::Ended(code) = phase {
        (TerminalState::Ended, code)
    } else {
        (TerminalState::Running, None)
    };
    Terminal { id, workspace, title, state, code, opened }
}

/// Lists the terminals that have not been closed, oldest first.
pub(super) async fn list_terminals(store: &Store) -> Result<Vec<Terminal>> {
    let listed = store.read(|view| view.listed(Kind::Terminal)).await?;
    let mut terminals: Vec<_> =
        listed.into_iter().map(|(id, state)| describe(TerminalId(id), state)).collect();
    terminals.sort_by_key(|terminal| terminal.opened);
    Ok(terminals)
}

pub struct TerminalService {
    store: Store,
    terminals: Arc<Registry<TerminalActor>>,
    sign_ins: SignIns,
    /// Held from counting the terminals until the new one is listed, so that the limit cannot be exceeded.
    opening: Mutex<()>,
}

impl TerminalService {
    pub fn new(store: Store, terminals: Arc<Registry<TerminalActor>>, sign_ins: SignIns) -> Self {
        Self { store, terminals, sign_ins, opening: Mutex::new(()) }
    }

    async fn terminal(&self, call: &Call, id: TerminalId) -> Result<Terminal> {
        let terminals = list_terminals(&self.store).await?;
        let found =
            terminals.into_iter().find(|terminal| terminal.id == id).ok_or(Rejection::NoSuchTerminal)?;
        call.require_access(found.workspace).map(|()| found)
    }

    /// Finds a terminal's session. A sign-in's terminal has no actor and needs no grant check here, because
    /// only `sign_in.watch` reveals its id.
    async fn session(&self, call: &Call, id: TerminalId) -> Result<Arc<Session>> {
        if let Some(session) = self.sign_ins.terminal(id) {
            return Ok(session);
        }
        self.terminal(call, id).await?;
        let (reply, pending) = oneshot::channel();
        self.terminals.get(id).signal(Signal::Attach(reply));
        pending.await.map_err(internal)?.await.ok_or_else(|| internal("The host hit a bug in this terminal."))
    }
}

impl Feed<TerminalService> for TerminalList {
    async fn feed(
        self,
        call: &Call,
        service: &TerminalService,
        mut replies: Replies<'_, Vec<Terminal>>,
    ) -> Result {
        let mut changes = service.store.watch_listings();
        let mut last = None;
        loop {
            let mut terminals = list_terminals(&service.store).await?;
            terminals.retain(|terminal| call.reaches(terminal.workspace));
            replies.update(&mut last, terminals).await?;
            while changes.recv().await.is_ok_and(|stream| stream.kind != Kind::Terminal) {}
        }
    }
}

impl Answer<TerminalService> for TerminalOpen {
    async fn answer(self, call: &Call, service: &TerminalService) -> Result<Terminal> {
        call.open(self.workspace).await?;
        let _open_guard = service.opening.lock().await;
        let (running, ended): (Vec<_>, _) = list_terminals(&service.store)
            .await?
            .into_iter()
            .partition(|it| it.state == TerminalState::Running);
        if running.len() >= MAX_RUNNING {
            return Err(Code::Overloaded
                .because(format!("The host already runs {MAX_RUNNING} terminals. Close one first.")));
        }
        for old in ended.iter().rev().skip(MAX_ENDED - 1) {
            drop(service.terminals.get(old.id).call_as_host(Command::Close));
        }
        let id = TerminalId(call.id());
        let open = Command::Open {
            workspace: self.workspace,
            command: self.command.unwrap_or_default(),
            size: self.size,
        };
        service.terminals.get(id).call(open, call.cause).await?;
        service.terminal(call, id).await
    }
}

impl Answer<TerminalService> for TerminalClose {
    async fn answer(self, call: &Call, service: &TerminalService) -> Result {
        service.terminal(call, self.terminal).await?;
        Ok(service.terminals.get(self.terminal).call(Command::Close, call.cause).await.map(drop)?)
    }
}

/// Yields the latest count of typed bytes, one `CONFIRM_INTERVAL` after it changes.
fn confirmations(counted: watch::Receiver<u64>) -> impl Stream<Item = u64> {
    stream::unfold(counted, async |mut counted| {
        counted.changed().await.ok()?;
        tokio::time::sleep(CONFIRM_INTERVAL).await;
        let typed = *counted.borrow_and_update();
        Some((typed, counted))
    })
}

impl Duplex<TerminalService> for TerminalAttach {
    type Input = TerminalInput;

    async fn converse(
        self,
        call: &Call,
        service: &TerminalService,
        mut replies: Replies<'_, TerminalEvent>,
        mut requests: Requests<'_, TerminalInput>,
    ) -> Result {
        let session = service.session(call, self.terminal).await?;
        let (keyboard, typed) = session.keyboard(self.writer);
        let viewer = Viewer::attach(session, self.after);
        if let Some(size) = self.size {
            viewer.resize(size.checked()?);
        }
        replies.send(&TerminalEvent::Attached { typed }).await?;

        let (count, counted) = watch::channel(0);
        let tapped = keyboard.clone();
        let interrupts = viewer.interrupts();
        requests.tap(call, move |keys| {
            interrupts.note(keys);
            tapped.try_press(keys)
        });
        let typing = async {
            while let Some(request) = requests.next().await? {
                match request {
                    Received::Message(TerminalInput::Resize { size }) => viewer.resize(size.checked()?),
                    Received::Bytes(keys) => {
                        viewer.interrupts().note(&keys);
                        let moved = || {
                            Code::Cancelled
                                .because("This controller has attached to the terminal again elsewhere.")
                        };
                        count.send_replace(keyboard.press(&keys).await.ok_or_else(moved)?);
                    }
                }
            }
            Ok(())
        };
        let showing = async {
            let mut reading = viewer.read();
            let mut confirmations = pin!(confirmations(counted));
            loop {
                reading.link_window = replies.link_window();
                let event = tokio::select! {
                    biased;
                    Some(typed) = confirmations.next() => TerminalEvent::Typed { typed },
                    seen = reading.next() => match seen.map_err(internal)? {
                        ViewerEvent::Bytes(bytes) => {
                            replies.bytes(bytes).await?;
                            continue;
                        }
                        ViewerEvent::Screen(it) => TerminalEvent::Screen { size: it.size, screen: it.screen, cursor: it.cursor },
                        ViewerEvent::Resized(size) => TerminalEvent::Resized { size },
                        ViewerEvent::Ended(code) => return replies.send(&TerminalEvent::Ended { code }).await,
                    },
                };
                replies.send(&event).await?;
            }
        };
        // Input is polled separately from output, and first, so Ctrl-C never waits behind a flood of output.
        tokio::select! { biased; ended = typing => ended, ended = showing => ended }
    }
}
