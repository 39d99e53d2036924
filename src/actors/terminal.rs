//! The terminal actor. It starts or finds the keeper, and records the output's progress and the exit.
//! Keystrokes and output pass directly between a tunnel and the session, and are never logged.

use std::{io, sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Services,
    lifecycle::{Commands, Expiry, ExpiryPolicy, Lifecycle, Revocation, Shutdown},
};
use crate::{
    drivers::{
        terminal::{Session, Terminals},
        workspaces::Workspaces,
    },
    events::{Kind, Revision, TerminalId, WorkspaceId, terminal::*},
    runtime::{Behaviour, Handle, Priority},
    store::{self, Store},
};

/// How long to wait for a remote machine to end the processes that a terminal started there.
const REMOTE_TIMEOUT: Duration = Duration::from_secs(2);

/// A session that is being started or found. It resolves to `None` only after a panic.
pub type PendingSession = Shared<BoxFuture<'static, Option<Arc<Session>>>>;

#[derive(Clone)]
pub struct Env {
    terminals: Arc<Terminals>,
    workspaces: Workspaces,
}

impl Env {
    pub(super) fn new(services: &Services) -> Self {
        Self { terminals: services.terminals.clone(), workspaces: services.workspaces.clone() }
    }
}

#[derive(strum::IntoStaticStr)]
pub enum Signal {
    Attach(oneshot::Sender<PendingSession>),
}

pub struct TerminalActor {
    env: Env,
    me: Handle<Self>,
    session: Option<PendingSession>,
    /// The workspace's SSH connection. It is remembered here because the catalogue forgets a removed
    /// workspace before its terminals are closed.
    connection: Option<String>,
    watcher: Option<AbortOnDropHandle<()>>,
}

impl Behaviour for TerminalActor {
    type Machine = Terminal;
    type Env = Env;
    type Signal = Signal;

    fn new(env: &Env, me: Handle<Self>) -> Self {
        Self { env: env.clone(), me, session: None, connection: None, watcher: None }
    }

    /// A remote user needs a terminal to free a full disk, so even opening one may use the reserve.
    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }

    fn react(&mut self, event: &Event, _: Revision, state: &Terminal) {
        if let Ok(workspace) = self.env.workspaces.catalogue.borrow().get(state.workspace) {
            self.connection.clone_from(&workspace.connection);
        }
        match event {
            Event::TerminalOpened { workspace, command, size } => {
                self.watch(Some((*workspace, command.clone(), *size)))
            }
            Event::TerminalSought => self.watch(None),
            Event::TerminalStopping => drop(tokio::spawn(self.end())),
            Event::TerminalClosing => self.close(),
            Event::TerminalEnded { .. } => self.watcher = None,
            Event::TerminalClosed => {
                self.session = None;
                self.watcher = None;
            }
            Event::OutputCheckpointed { .. } => {}
        }
    }

    fn signal(&mut self, Signal::Attach(reply): Signal) {
        let _ = reply.send(self.session(None));
    }

    fn is_live(&self) -> bool {
        self.watcher.is_some()
    }
}

impl Lifecycle for TerminalActor {
    const EXPIRY: ExpiryPolicy<Terminal> = ExpiryPolicy::WhenIdle(|terminal, _| match terminal.phase {
        // Closing removes the output. The stream is erased when it has been idle again.
        Phase::Ended(_) => Expiry::Send(Command::Close),
        Phase::Closed => Expiry::Erase,
        Phase::Unopened | Phase::Running | Phase::Closing => Expiry::Keep,
    });
    const SHUTDOWN: Shutdown<Command> = Shutdown::EndUnlessRestarting(|| Command::Stop);

    /// Stops the terminals that were opened through the hub. A revoked device's terminals keep running.
    async fn on_revocation(store: &Store, revocation: &Revocation<'_>) -> store::Result<Commands<Self>> {
        let Revocation::Hub = revocation else { return Ok(Vec::new()) };
        let open = store.read(|view| view.listed::<Terminal>(Kind::Terminal)).await?;
        let relayed = open.into_iter().filter(|(_, terminal)| terminal.relayed);
        Ok(relayed.map(|(id, _)| (TerminalId(id).into(), Command::Stop)).collect())
    }
}

type Start = (WorkspaceId, Vec<String>, Size);

impl TerminalActor {
    fn session(&mut self, start: Option<Start>) -> PendingSession {
        let Env { terminals, workspaces } = self.env.clone();
        let id = TerminalId(self.me.stream.id);
        let find = async move {
            let start = match start {
                Some((workspace, command, size)) => {
                    let program = async {
                        workspaces
                            .open(workspace)
                            .await?
                            .program(command.into_iter().map(Into::into).collect())
                            .await
                    };
                    Some((program.await.map_err(io::Error::other), size))
                }
                None => None,
            };
            tokio::task::spawn_blocking(move || terminals.session(id, start)).await.ok()
        };
        self.session.get_or_insert_with(|| find.boxed().shared()).clone()
    }

    fn watch(&mut self, start: Option<Start>) {
        let session = self.session(start);
        let me = self.me.clone();
        self.watcher = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let Some(session) = session.await else {
                return drop(me.call_as_host(Command::Exit { code: None, cursor: 0 }));
            };
            let mut progress = session.output.progress.subscribe();
            loop {
                let now = *progress.borrow_and_update();
                let cursor = now.cursor;
                let command = match now.ended {
                    Some(code) => Command::Exit { code, cursor },
                    None => Command::Checkpoint { cursor },
                };
                let _ = me.call_as_host(command).await;
                let _ = progress.changed().await;
            }
        })));
    }

    /// Ends the program and every process that it started.
    fn end(&mut self) -> impl Future<Output = Option<Arc<Session>>> + use<> {
        let session = self.session(None);
        let ssh = self.env.workspaces.ssh.clone();
        let connection = self.connection.clone();
        let id = TerminalId(self.me.stream.id);
        async move {
            let session = session.await?;
            if let Some(name) = connection.filter(|_| session.output.progress.borrow().ended.is_none()) {
                let ending = tokio::spawn(async move { ssh.link(&name).await?.end_terminal(id).await });
                let _ = tokio::time::timeout(REMOTE_TIMEOUT, ending).await;
            }
            session.end();
            Some(session)
        }
    }

    fn close(&mut self) {
        let ended = self.end();
        let me = self.me.clone();
        let terminals = self.env.terminals.clone();
        self.watcher = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            if let Some(session) = ended.await {
                let _ =
                    session.output.progress.subscribe().wait_for(|progress| progress.ended.is_some()).await;
            }
            terminals.erase(TerminalId(me.stream.id)).await;
            drop(me.call_as_host(Command::ConfirmClosed));
        })));
    }
}
