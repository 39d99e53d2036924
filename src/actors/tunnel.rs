//! The tunnel actor: it owns one encrypted connection, and starts a task for each call on it.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::runtime::{Behaviour, Handle, Priority};
use crate::{
    events::{
        Revision,
        tunnel::{Command, Event, Tunnel},
    },
    protocol::{Failure, Welcome, channel::Channel, link::Link, noise::Secure},
};

/// Serves the call on one channel.
pub type Service = Arc<dyn Fn(Channel) -> BoxFuture<'static, ()> + Send + Sync>;

/// The connection of a device that has been let in.
pub struct Admitted {
    pub secure: Secure,
    pub welcome: Welcome,
    /// Gives the reason when the host wants the tunnel closed.
    pub until: BoxFuture<'static, Failure>,
}

#[derive(strum::AsRefStr)]
pub enum Signal {
    /// Comes just before `Open`. The sender is dropped once the tunnel is over.
    Attach(Box<Admitted>, Service, oneshot::Sender<()>),
    Call(Channel),
}

pub struct TunnelActor {
    me: Handle<Self>,
    /// Waits here until the opening is durable.
    admitted: Option<Box<Admitted>>,
    service: Option<(Service, oneshot::Sender<()>)>,
    link: Option<AbortOnDropHandle<()>>,
}

impl Behaviour for TunnelActor {
    type Machine = Tunnel;
    type Env = ();
    type Signal = Signal;

    /// Nothing comes for a tunnel that has closed.
    const LINGER: Duration = Duration::ZERO;

    fn new((): &(), me: Handle<Self>) -> Self {
        Self { me, admitted: None, service: None, link: None }
    }

    fn priority(_: &Command) -> Priority {
        Priority::Essential
    }

    fn react(&mut self, event: &Event, _: Revision, _: &Tunnel) {
        match event {
            Event::TunnelOpened { .. } => {
                let start =
                    |admitted: Box<Admitted>| tokio::spawn(run(*admitted, self.me.clone()).in_current_span());
                self.link = self.admitted.take().map(start).map(AbortOnDropHandle::new);
            }
            Event::TunnelClosed { .. } => (self.service, self.link) = (None, None),
        }
    }

    fn signal(&mut self, signal: Signal) {
        match (signal, &self.service) {
            (Signal::Attach(admitted, service, over), _) => {
                (self.admitted, self.service) = (Some(admitted), Some((service, over)))
            }
            (Signal::Call(channel), Some((serve, _))) => drop(tokio::spawn(serve(channel).in_current_span())),
            (Signal::Call(_), None) => {}
        }
    }

    fn is_live(&self) -> bool {
        self.service.is_some()
    }
}

async fn run(Admitted { mut secure, welcome, until }: Admitted, me: Handle<TunnelActor>) {
    let reason = match secure.greet(&welcome).await {
        Err(reason) => reason,
        Ok(()) => {
            let (link, work) = Link::new(secure, |channel| _ = me.signal(Signal::Call(channel)));
            let mut work = std::pin::pin!(work);
            tokio::select! {
                reason = &mut work => reason,
                reason = until => {
                    link.close(reason);
                    work.await
                }
            }
        }
    };
    tracing::debug!(code = %reason.code, "closed");
    drop(me.tell(Command::Close { reason: reason.code.to_string() }));
}
