//! `daymark forward`: makes ports on a workspace's loopback answer on this machine's loopback.

use std::{
    io::{ErrorKind, Write},
    str::FromStr,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, bail, ensure};
use bytes::BytesMut;
use futures_util::{StreamExt, future::select_all, stream};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use super::{
    Context, address,
    output::printable,
    server::{raise_descriptor_limit, signals},
};
use crate::{
    client::{self, Controller, Feed, Piece},
    drivers::ports::{LOOPBACK, reset_on_close},
    protocol::{Code, admin::Workspace, methods::*, ports::PortMessage},
};

/// Each port and each connection takes one of the tunnel's 256 channels.
const MAX_PORTS: usize = 32;
/// Further connections wait to be accepted.
const MAX_CONNECTIONS: usize = 200;
const DESCRIPTORS: u64 = 1024;
/// The size of one read, which fills two frames.
const READ_SIZE: usize = 126 << 10;
/// Over SSH, a connection that closes this soon with no data was most likely refused.
const REFUSAL_TIME: Duration = Duration::from_secs(3);
/// The same warning is printed at most this often, since a page may retry several times a second.
const WARNING_INTERVAL: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  daymark --host desk forward 8080:3000 --workspace ~/shop    Its port 3000 is http://localhost:8080 here
  daymark forward 5173 5432 --workspace build-box:~/shop      The same two ports here as over there")]
pub struct Forward {
    /// A port here and the workspace's port, or one number for both. With 0 as LOCAL, any free port is used
    #[arg(required = true, num_args = 1..=MAX_PORTS, value_name = "LOCAL:PORT")]
    routes: Vec<Route>,
    /// The workspace whose machine has the ports
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    workspace: String,
}

#[derive(Clone, Copy)]
struct Route {
    local: u16,
    port: u16,
}

impl FromStr for Route {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (local, port) = text.split_once(':').unwrap_or((text, text));
        match (local.parse(), port.parse()) {
            (Ok(local), Ok(port @ 1..)) => Ok(Self { local, port }),
            _ => Err("give two ports from 1 to 65535, as in 8080:3000. Only loopback can be forwarded"),
        }
    }
}

/// A listener here, with the workspace's port that it leads to.
type Listener = (TcpListener, u16);

impl Forward {
    pub async fn run(self, context: &Context) -> Result<()> {
        raise_descriptor_limit(DESCRIPTORS);
        let stopped = signals()?;
        tokio::select! {
            () = stopped => Ok(()),
            failed = self.forward(context) => failed,
        }
    }

    async fn forward(&self, context: &Context) -> Result<()> {
        let mut host = context.connect().await?;
        ensure!(
            host.welcome().capabilities.iter().any(|method| method == PortForward::NAME),
            "This host cannot forward ports. Upgrade it."
        );
        let workspace = context.workspace(&host, &self.workspace).await?;
        let mut permits = self.ask_permission(&host, &workspace).await?;
        let listeners = self.listen(context, &workspace).await?;
        loop {
            let lost = serve(&host, &workspace, &listeners, permits).await;
            host = context.reconnect(lost).await?;
            permits = loop {
                match self.ask_permission(&host, &workspace).await {
                    Ok(permits) => break permits,
                    Err(error) => host = context.reconnect(error).await?,
                }
            };
        }
    }

    /// Returns a feed for each port, which fails once that port may no longer be forwarded.
    async fn ask_permission(&self, host: &Controller, workspace: &Workspace) -> Result<Vec<Feed<()>>> {
        let mut permits = Vec::new();
        for route in &self.routes {
            let mut permit = host.follow(PortForward { workspace: workspace.id, port: route.port }).await?;
            permit.expect().await?;
            permits.push(permit);
        }
        Ok(permits)
    }

    async fn listen(&self, context: &Context, workspace: &Workspace) -> Result<Vec<Listener>> {
        let is_here = context.remote.is_none() && workspace.connection.is_none();
        let mut listeners = Vec::new();
        let mut bound = Vec::new();
        for &Route { local, port } in &self.routes {
            ensure!(
                !is_here || self.routes.iter().all(|other| other.port != local),
                "The workspace is on this machine, so port {local} would be forwarded to itself. Choose another local port."
            );
            let (local, sockets) = bind(local).await?;
            listeners.extend(sockets.into_iter().map(|socket| (socket, port)));
            bound.push(Route { local, port });
        }
        for Route { local, port } in bound {
            let url = format!("http://localhost:{local}");
            context.out.item(
                &json!({"local": local, "port": port, "url": url, "workspace": workspace.id}),
                format!("{url} leads to port {port} of {}. Ctrl-C stops forwarding.", address::of(workspace)),
            )?;
        }
        Ok(listeners)
    }
}

/// Listens on both loopback addresses, so that `localhost` cannot lead to another program.
async fn bind(wanted: u16) -> Result<(u16, Vec<TcpListener>)> {
    let [v4, v6] = LOOPBACK;
    let in_use =
        || format!("Port {wanted} is in use on this machine. Choose another local port, or 0 for any.");
    loop {
        let first = match TcpListener::bind((v4, wanted)).await {
            Err(error) if error.kind() == ErrorKind::AddrInUse => bail!(in_use()),
            bound => bound.with_context(|| format!("Cannot listen on port {wanted}"))?,
        };
        let port = first.local_addr()?.port();
        match TcpListener::bind((v6, port)).await {
            Ok(second) => return Ok((port, vec![first, second])),
            Err(error) if error.kind() == ErrorKind::AddrInUse => ensure!(wanted == 0, in_use()),
            // This machine has no IPv6.
            Err(_) => return Ok((port, vec![first])),
        }
    }
}

/// Relays connections until the tunnel or a permission ends, and returns the reason.
async fn serve(
    host: &Controller,
    workspace: &Workspace,
    listeners: &[Listener],
    mut permits: Vec<Feed<()>>,
) -> anyhow::Error {
    let _silence = host.watch_silence();
    let mut ended = select_all(permits.iter_mut().map(|permit| Box::pin(permit.expect())));
    let mut incoming = stream::select_all(listeners.iter().map(|(listener, port)| {
        stream::poll_fn(move |context| listener.poll_accept(context).map(|accepted| Some((accepted, *port))))
    }));
    let mut connections = JoinSet::new();
    let mut warned: Option<(String, Instant)> = None;
    loop {
        let problem = tokio::select! {
            // A connection that arrives as the tunnel is lost waits for the next tunnel.
            biased;
            (outcome, ..) = &mut ended => {
                return outcome.map_or_else(Into::into, |()| anyhow::anyhow!("The host ended the forwarding."));
            }
            Some((accepted, port)) = incoming.next(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((socket, _)) => {
                    connections.spawn(relay(socket, host.clone(), workspace.clone(), port));
                    continue;
                }
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => continue,
                Err(error) => return anyhow::Error::new(error).context("Cannot accept a connection"),
            },
            Some(finished) = connections.join_next() => match finished {
                Ok(Some(problem)) => problem,
                _ => continue,
            },
        };
        if warned.as_ref().is_none_or(|(last, when)| *last != problem || when.elapsed() > WARNING_INTERVAL) {
            let _ = writeln!(std::io::stderr(), "daymark: {}", printable(&problem));
            warned = Some((problem, Instant::now()));
        }
    }
}

/// Relays one connection. Returns a problem that the user should know of, if there was one.
async fn relay(mut socket: TcpStream, host: Controller, workspace: Workspace, port: u16) -> Option<String> {
    let began = Instant::now();
    let _ = socket.set_nodelay(true);
    reset_on_close(&socket, true);
    let connect = PortConnect { workspace: workspace.id, port };
    let (sender, mut feed) = host.duplex(PortConnect::NAME, connect).await.ok()?;
    let (mut reader, mut writer) = socket.split();

    // A failed send is no error here: the feed still has the rest of the answer, and says why it closed.
    let send = async {
        let mut outbound = sender.share();
        let mut buffer = BytesMut::with_capacity(READ_SIZE);
        while reader.read_buf(&mut buffer).await? > 0
            && outbound.send_bytes(buffer.split().freeze()).await.is_ok()
        {
            buffer.reserve(READ_SIZE);
        }
        let _ = outbound.send(&PortMessage::End).await;
        std::io::Result::Ok(())
    };
    // The host closes the channel once it has delivered everything. Closing it first would drop the rest.
    let receive = async {
        let mut answered = false;
        let mut ended = None;
        feed.widen();
        while let Some(piece) = feed.piece().await? {
            match piece {
                Piece::Bytes(bytes) => {
                    answered = true;
                    writer.write_all(&bytes).await?
                }
                Piece::Reply(PortMessage::End) => {
                    ended = Some(began.elapsed());
                    writer.shutdown().await?;
                    // From here on, a reset could only discard the end of a complete answer.
                    reset_on_close(writer.as_ref(), false);
                }
            }
        }
        anyhow::Ok(!answered && ended.is_some_and(|after| after < REFUSAL_TIME))
    };
    let outcome = tokio::select! {
        Err(_) = send => return None,
        outcome = receive => outcome,
    };
    match outcome {
        Ok(refused) => workspace.connection.filter(|_| refused).map(|machine| {
            format!("Port {port} of {machine} sent nothing. Check that a server listens there, and that sshd allows TCP forwarding.")
        }),
        // Programs reset connections in ordinary use, and `serve` reports the loss of the tunnel.
        Err(error) => error
            .downcast_ref::<client::Error>()
            .filter(|error| !error.is_transient() && error.0.code != Code::Cancelled)
            .map(ToString::to_string),
    }
}
