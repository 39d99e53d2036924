//! Handlers for terminals.

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, stream};
use tokio::sync::{oneshot, watch};

use super::{Answer, Call, Duplex, Feed, Replies, Requests, Result, failures::internal};
use crate::{
    actors::terminal::Signal,
    drivers::terminal::{Seen, Session, Viewer},
    events::{
        Kind, TerminalId,
        terminal::{self, Command, Phase, Rejection},
    },
    host::Host,
    protocol::{Code, channel::Received, methods::*, terminal::*},
};

const MAX_RUNNING: usize = 64;
/// Past this many, the oldest ended terminal is closed to make room on disk.
const MAX_ENDED: usize = 16;
/// Keystrokes are confirmed this often, rather than each by a frame of its own.
const CONFIRM_EVERY: Duration = Duration::from_millis(500);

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

impl Host {
    /// Those that have not been closed, oldest first.
    pub async fn list_terminals(&self) -> Result<Vec<Terminal>> {
        let listed = self.store.read(|view| view.listed(Kind::Terminal)).await?;
        let mut terminals: Vec<_> =
            listed.into_iter().map(|(id, state)| describe(TerminalId(id), state)).collect();
        terminals.sort_by_key(|terminal| terminal.opened);
        Ok(terminals)
    }
}

impl Call {
    async fn terminal(&self, id: TerminalId) -> Result<Terminal> {
        let found = self
            .host
            .list_terminals()
            .await?
            .into_iter()
            .find(|terminal| terminal.id == id)
            .ok_or(Rejection::NoSuchTerminal)?;
        self.reach(found.workspace).map(|()| found)
    }

    /// A sign-in's terminal has no actor, and only `sign_in.watch` tells its id.
    async fn session(&self, id: TerminalId) -> Result<Arc<Session>> {
        if let Some(session) = self.host.sign_ins.terminal(id) {
            return Ok(session);
        }
        self.terminal(id).await?;
        let (reply, pending) = oneshot::channel();
        self.host.terminals.get(id).signal(Signal::Attach(reply));
        pending.await.map_err(internal)?.await.ok_or_else(|| internal("The host hit a bug in this terminal."))
    }
}

impl Feed for TerminalList {
    async fn feed(self, call: &Call, mut replies: Replies<'_, Vec<Terminal>>) -> Result {
        let mut changes = call.host.store.watch_listings();
        let mut last = None;
        loop {
            let mut terminals = call.host.list_terminals().await?;
            terminals.retain(|terminal| call.reaches(terminal.workspace));
            replies.update(&mut last, terminals).await?;
            while changes.recv().await.is_ok_and(|stream| stream.kind != Kind::Terminal) {}
        }
    }
}

impl Answer for TerminalOpen {
    async fn answer(self, call: &Call) -> Result<Terminal> {
        call.open(self.workspace).await?;
        let _alone = call.host.opening_terminal.lock().await;
        let (running, ended): (Vec<_>, _) =
            call.host.list_terminals().await?.into_iter().partition(|it| it.state == TerminalState::Running);
        if running.len() >= MAX_RUNNING {
            return Err(Code::Overloaded
                .because(format!("The host already runs {MAX_RUNNING} terminals. Close one first.")));
        }
        for old in ended.iter().rev().skip(MAX_ENDED - 1) {
            drop(call.host.terminals.get(old.id).call_as_host(Command::Close));
        }
        let id = TerminalId(call.id());
        let open = Command::Open {
            workspace: self.workspace,
            command: self.command.unwrap_or_default(),
            size: self.size,
        };
        call.host.terminals.get(id).call(open, call.cause).await?;
        call.terminal(id).await
    }
}

impl Answer for TerminalClose {
    async fn answer(self, call: &Call) -> Result {
        call.terminal(self.terminal).await?;
        Ok(call.host.terminals.get(self.terminal).call(Command::Close, call.cause).await.map(drop)?)
    }
}

/// The latest count, a while after each change.
fn confirmations(counted: watch::Receiver<u64>) -> impl Stream<Item = u64> {
    stream::unfold(counted, async |mut counted| {
        counted.changed().await.ok()?;
        tokio::time::sleep(CONFIRM_EVERY).await;
        let typed = *counted.borrow_and_update();
        Some((typed, counted))
    })
}

impl Duplex for TerminalAttach {
    type Input = TerminalInput;

    async fn converse(
        self,
        call: &Call,
        mut replies: Replies<'_, TerminalEvent>,
        mut requests: Requests<'_, TerminalInput>,
    ) -> Result {
        let session = call.session(self.terminal).await?;
        let (keyboard, typed) = session.keyboard(self.writer);
        let viewer = Viewer::attach(session, self.after);
        self.size.map(|size| size.checked().map(|size| viewer.resize(size))).transpose()?;
        replies.send(&TerminalEvent::Attached { typed }).await?;

        let (count, counted) = watch::channel(0);
        let tapped = keyboard.clone();
        requests.tap(call, move |keys| tapped.try_press(keys));
        let typing = async {
            while let Some(request) = requests.next().await? {
                match request {
                    Received::Message(TerminalInput::Resize { size }) => viewer.resize(size.checked()?),
                    Received::Bytes(keys) => {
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
                let event = tokio::select! {
                    biased;
                    Some(typed) = confirmations.next() => TerminalEvent::Typed { typed },
                    seen = reading.next() => match seen.map_err(internal)? {
                        Seen::Bytes(bytes) => {
                            replies.bytes(bytes).await?;
                            continue;
                        }
                        Seen::Screen(it) => TerminalEvent::Screen { size: it.size, screen: it.screen, cursor: it.cursor },
                        Seen::Resized(size) => TerminalEvent::Resized { size },
                        Seen::Ended(code) => return replies.send(&TerminalEvent::Ended { code }).await,
                    },
                };
                replies.send(&event).await?;
            }
        };
        // Typing is polled apart from showing, so Ctrl-C never waits behind a flood.
        tokio::select! { biased; ended = typing => ended, ended = showing => ended }
    }
}
