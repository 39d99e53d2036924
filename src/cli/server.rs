//! The set-up that a host and a hub share: tracing, the limit on open files, listeners and signals.

use std::{
    io::{ErrorKind, IsTerminal},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
    path::PathBuf,
    sync::Mutex,
};

use anyhow::{Context as _, Result, anyhow};
use file_rotate::{ContentLimit, FileRotate, compression::Compression, suffix::AppendCount};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustls::ServerConfig;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::{filter::Targets, fmt::writer::BoxMakeWriter, prelude::*};
use url::Url;

use crate::{drivers::phone::lan::network_address, http::Listeners, store::create_private};

pub struct Bound {
    pub listeners: Listeners,
    pub address: SocketAddr,
    /// The address for programs on this machine. It never uses TLS, because the certificate names another
    /// address.
    pub local: Url,
    /// The address for other machines.
    pub shared: Url,
}

/// The trace file is rotated at `TRACE_BYTES`, and `TRACE_FILES` old files are kept.
const TRACE_BYTES: usize = 4 << 20;
const TRACE_FILES: usize = 3;

/// Sends tracing to the `traces` file or to standard error, and raises the limit on open files to
/// `descriptors`. Returns a future that completes at SIGINT or SIGTERM.
pub fn prepare_process(
    descriptors: u64,
    traces: Option<PathBuf>,
) -> Result<impl Future<Output = ()> + use<>> {
    let filter = std::env::var("DAYMARK_LOG").unwrap_or("warn,daymark=info".into());
    let filter: Targets =
        filter.parse().context("DAYMARK_LOG should read like `debug` or `warn,daymark=debug`")?;
    let colour = traces.is_none() && std::io::stderr().is_terminal();
    let mut writer = BoxMakeWriter::new(std::io::stderr);
    if let Some(file) = traces {
        file.parent()
            .map(create_private)
            .transpose()
            .with_context(|| format!("Cannot write {}", file.display()))?;
        let kept = AppendCount::new(TRACE_FILES);
        let limit = ContentLimit::BytesSurpassed(TRACE_BYTES);
        writer = BoxMakeWriter::new(Mutex::new(FileRotate::new(file, kept, limit, Compression::None, None)));
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    }
    let layer = tracing_subscriber::fmt::layer().with_writer(writer).with_ansi(colour).with_target(false);
    tracing_subscriber::registry().with(layer).with(filter).try_init()?;

    raise_descriptor_limit(descriptors);
    signals()
}

pub fn raise_descriptor_limit(descriptors: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(descriptors.min(maximum.unwrap_or(u64::MAX))));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

/// Returns a future that completes at SIGINT or SIGTERM.
pub fn signals() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
    })
}

pub fn listen(address: &str, tls: Option<ServerConfig>) -> Result<Bound> {
    let listener = bind(address)?;
    let address = listener.local_addr()?;
    let listeners = match tls {
        Some(tls) => Listeners { plain: bind("127.0.0.1:0")?, secure: Some((listener, tls)) },
        None => Listeners { plain: listener, secure: None },
    };
    let url = |scheme, bound: SocketAddr, any: fn() -> Option<IpAddr>| {
        let loopback = if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
        let ip = if bound.ip().is_unspecified() { any().unwrap_or(loopback) } else { bound.ip() };
        Url::parse(&format!("{scheme}://{}/", SocketAddr::new(ip, bound.port())))
    };
    let local = url("http", listeners.plain.local_addr()?, || None)?;
    let shared = url(if listeners.secure.is_some() { "https" } else { "http" }, address, network_address)?;
    Ok(Bound { listeners, address, local, shared })
}

fn bind(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!("The port of {address} is already in use. Stop what uses it, or choose another with --listen."),
        ErrorKind::PermissionDenied => anyhow!("This user may not listen on {address}. Choose a port above 1023, or give the program CAP_NET_BIND_SERVICE."),
        _ => anyhow!("Cannot listen on {address} ({error}). Give --listen an address and a port, such as 127.0.0.1:7433."),
    })
}
