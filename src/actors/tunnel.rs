//! The tunnel actor: it owns one encrypted connection, from when its opening is logged until its closing is.

use std::time::Duration;

use actix::ArbiterHandle;
use futures_util::{FutureExt, future::BoxFuture};
use tokio::sync::oneshot;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

use super::lifecycle::{Commands, Expiry, ExpiryPolicy, Lifecycle, Revocation, Shutdown};
use crate::{
    events::{
        Revision,
        tunnel::{Command, Event, Tunnel},
    },
    protocol::{
        Failure, Welcome,
        link::{Link, channel::Channel},
        noise::Secure,
    },
    runtime::{Behaviour, Handle, Priority},
    store::{self, Store},
};

/// The connection of an admitted device.
pub struct Admitted {
    pub secure: Secure,
    pub welcome: Welcome,
    /// Starts to serve the call on a channel.
    pub serve: Box<dyn Fn(Channel) + Send + Sync>,
    /// The socket's thread. Running the link there, as a local task, saves two thread switches for each
    /// keystroke and a system call for its echo.
    pub thread: ArbiterHandle,
    /// Resolves to the reason when the host wants the tunnel closed.
    pub until: BoxFuture<'static, Failure>,
}

#[derive(strum::IntoStaticStr)]
pub enum Signal {
    /// Sent just before `Open`. The actor drops the sender when the tunnel has closed.
    Attach(Admitted, oneshot::Sender<()>),
}

pub struct TunnelActor {
    me: Handle<Self>,
    /// Holds the connection until `TunnelOpened` is durable.
    admitted: Option<Admitted>,
    link: Option<DropGuard>,
    over: Option<oneshot::Sender<()>>,
}

impl Behaviour for TunnelActor {
    type Machine = Tunnel;
    type Env = ();
    type Signal = Signal;

    /// A closed tunnel gets no more messages.
    const IDLE_TIMEOUT: Duration = Duration::ZERO;

    fn new((): &(), me: Handle<Self>) -> Self {
        Self { me, admitted: None, link: None, over: None }
    }

    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }

    fn react(&mut self, event: &Event, _: Revision, _: &Tunnel) {
        match event {
            Event::TunnelOpened { .. } => {
                let Some(admitted) = self.admitted.take() else { return };
                let thread = admitted.thread.clone();
                let stop = CancellationToken::new();
                let work = run(admitted, self.me.clone()).boxed();
                thread.spawn(stop.clone().run_until_cancelled_owned(work).map(drop));
                self.link = Some(stop.drop_guard());
            }
            Event::TunnelClosed { .. } => {
                self.link = None;
                self.over = None;
            }
        }
    }

    fn signal(&mut self, Signal::Attach(admitted, over): Signal) {
        self.admitted = Some(admitted);
        self.over = Some(over);
    }

    fn is_live(&self) -> bool {
        self.over.is_some()
    }
}

impl Lifecycle for TunnelActor {
    const EXPIRY: ExpiryPolicy<Tunnel> = ExpiryPolicy::WhenIdle(|tunnel, _| match tunnel {
        Tunnel::Closed { .. } => Expiry::Erase,
        Tunnel::New | Tunnel::Open { .. } => Expiry::Keep,
    });
    const SHUTDOWN: Shutdown<Command> = Shutdown::Leave;

    /// The host closes the affected tunnels itself, through their sockets and `Admitted::until`.
    async fn on_revocation(_: &Store, _: &Revocation<'_>) -> store::Result<Commands<Self>> {
        Ok(Vec::new())
    }
}

async fn run(Admitted { mut secure, welcome, serve, until, .. }: Admitted, me: Handle<TunnelActor>) {
    let reason = match secure.greet(&welcome).await {
        Err(reason) => reason,
        Ok(()) => {
            let (link, work) = Link::new(secure, serve);
            // A separate task avoids polling this future for every frame.
            let _dismissal = AbortOnDropHandle::new(tokio::spawn(async move { link.close(until.await) }));
            work.await
        }
    };
    tracing::debug!(actor = %me.stream, code = %reason.code, "closed");
    drop(me.call_as_host(Command::Close { reason: reason.code.to_string() }));
}
