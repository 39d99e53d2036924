//! Relays the agent's MCP calls to whichever host is running.
//!
//! An agent learns the address of its tools only once, and the next host may listen elsewhere. Agents also
//! wait for minutes on a response that breaks off. So a call waits here while there is no host, and a call
//! that was cut is sent to the next host with [`REPEATED_HEADER`], whose answer completes the same response.

use std::{
    io::{self, BufReader, ErrorKind, Read, Write},
    net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tokio::sync::Semaphore;

use super::http::{Head, read_chunk, write_chunk};

/// Marks a request that an earlier host may have acted on.
pub const REPEATED_HEADER: &str = "daymark-repeated";
/// The only path that is relayed.
const PATH: &str = "/mcp";
/// The same limit as the host's.
const MAX_BODY: u64 = 8 << 20;
/// Further connections are closed at once.
const MAX_CONNECTIONS: usize = 64;
/// How many times one call may be cut.
const MAX_CUTS: usize = 100;
/// How long the agent may pause while it sends a request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const RETRY_DELAY: Duration = Duration::from_millis(50);
/// The request headers that describe the agent's connection rather than its call.
const CONNECTION_HEADERS: [&str; 6] =
    ["host", "connection", "keep-alive", "content-length", "transfer-encoding", "expect"];

pub struct Relay {
    pub port: u16,
    /// `None` while no host is attached, because any program could then take the last host's port.
    host: Mutex<Option<SocketAddr>>,
}

/// One request of the agent's, and how far its response has got.
struct Call<'a> {
    agent: &'a TcpStream,
    head: Head,
    body: Vec<u8>,
    cuts: usize,
    /// The agent has been sent the head of an event stream, so only more events can follow.
    streaming: bool,
}

impl Relay {
    pub fn start() -> io::Result<Arc<Self>> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let relay = Arc::new(Self { port: listener.local_addr()?.port(), host: Mutex::default() });
        let shared = relay.clone();
        thread::Builder::new().spawn(move || shared.accept(&listener))?;
        Ok(relay)
    }

    pub fn set_host(&self, host: Option<SocketAddr>) {
        *self.host.lock() = host;
    }

    fn accept(self: Arc<Self>, listener: &TcpListener) {
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        for connection in listener.incoming() {
            let Ok(agent) = connection else {
                thread::sleep(RETRY_DELAY);
                continue;
            };
            let Ok(slot) = slots.clone().try_acquire_owned() else { continue };
            let relay = self.clone();
            let _ = thread::Builder::new().spawn(move || {
                // After an error the connection is closed, which is all that the agent can be told.
                let _ = relay.serve(&agent);
                drop(slot);
            });
        }
    }

    fn serve(&self, agent: &TcpStream) -> io::Result<()> {
        agent.set_read_timeout(Some(REQUEST_TIMEOUT))?;
        agent.set_nodelay(true)?;
        let mut reader = BufReader::new(agent);
        let head = Head::read(&mut reader)?;
        match head.first_line.split(' ').collect::<Vec<_>>()[..] {
            ["POST", PATH, _] => {}
            [_, PATH, _] => return refuse(agent, "405 Method Not Allowed", "Only POST is served here."),
            _ => return refuse(agent, "404 Not Found", "Only /mcp is served here."),
        }
        let body = match head.read_body(&mut reader, MAX_BODY) {
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                return refuse(agent, "413 Payload Too Large", "A request is at most 8 MiB.");
            }
            body => body?,
        };

        let mut call = Call { agent, head, body, cuts: 0, streaming: false };
        while call.cuts < MAX_CUTS {
            let address = *self.host.lock();
            if let Some(host) = address.and_then(|address| TcpStream::connect(address).ok()) {
                if call.forward(&host).is_ok() {
                    return Ok(());
                }
                call.cuts += 1;
            }
            // A call that the agent has given up must not run later.
            wait_for(None, agent, Some(RETRY_DELAY))?;
        }
        Ok(())
    }
}

impl Call<'_> {
    /// Sends the request to a host, and its response to the agent. Only whole events are passed on, so that
    /// another host can continue the response.
    fn forward(&mut self, mut host: &TcpStream) -> io::Result<()> {
        host.set_nodelay(true)?;
        let head = self.request_head(host.peer_addr()?);
        // The host may refuse a request before it has read all of it.
        let _ = host.write_all(head.as_bytes()).and_then(|()| host.write_all(&self.body));

        let mut response = BufReader::new(Response { host, agent: self.agent });
        let head = Head::read(&mut response)?;
        let has_events = head.get("content-type").is_some_and(|it| it.starts_with("text/event-stream"));
        if self.streaming && !(has_events && head.is_chunked()) {
            return Ok(());
        }
        let mut unsent = if self.streaming { Vec::new() } else { head.raw.clone() };
        if !head.is_chunked() {
            unsent.extend(head.read_body(&mut response, u64::MAX)?);
            return self.agent.write_all(&unsent);
        }
        loop {
            if has_events {
                self.agent.write_all(&std::mem::take(&mut unsent))?;
                self.streaming = true;
            }
            let chunk = read_chunk(&mut response, u64::MAX)?;
            write_chunk(&mut unsent, &chunk);
            if chunk.is_empty() {
                return self.agent.write_all(&unsent);
            }
        }
    }

    fn request_head(&self, host: SocketAddr) -> String {
        let length = self.body.len();
        let mut head = format!(
            "POST {PATH} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\ncontent-length: {length}\r\n"
        );
        if self.cuts > 0 {
            head += &format!("{REPEATED_HEADER}: true\r\n");
        }
        for (name, value) in &self.head.headers {
            if !CONNECTION_HEADERS.contains(&name.as_str()) {
                head += &format!("{name}: {value}\r\n");
            }
        }
        head + "\r\n"
    }
}

/// Reads the host's response, and fails as soon as the agent hangs up, which cancels the call.
struct Response<'a> {
    host: &'a TcpStream,
    agent: &'a TcpStream,
}

impl Read for Response<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !wait_for(Some(self.host), self.agent, None)? {}
        self.host.read(buffer)
    }
}

/// Waits until `host` is readable, and returns whether it is. Fails if the agent has hung up.
fn wait_for(host: Option<&TcpStream>, mut agent: &TcpStream, limit: Option<Duration>) -> io::Result<bool> {
    let limit = limit.map(Timespec::try_from).transpose().map_err(io::Error::other)?;
    let sockets = std::iter::once(agent).chain(host);
    let mut waits: Vec<_> = sockets.map(|socket| PollFd::new(socket, PollFlags::IN)).collect();
    rustix::io::retry_on_intr(|| poll(&mut waits, limit.as_ref()))?;
    if !waits[0].revents().is_empty() && agent.read(&mut [0; 512])? == 0 {
        return Err(ErrorKind::ConnectionAborted.into());
    }
    Ok(waits.get(1).is_some_and(|host| !host.revents().is_empty()))
}

fn refuse(mut agent: &TcpStream, status: &str, reason: &str) -> io::Result<()> {
    let length = reason.len() + 1;
    let headers = format!("allow: POST\r\nconnection: close\r\ncontent-length: {length}");
    agent.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{reason}\n").as_bytes())?;
    // Closing with unread input would reset the connection, and the agent might never read the response.
    agent.shutdown(Shutdown::Write)?;
    io::copy(&mut agent.take(8 * MAX_BODY), &mut io::sink()).map(drop)
}
