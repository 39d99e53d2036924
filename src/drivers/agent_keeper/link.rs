//! The host's side of an agent's keeper: starting it, connecting to it, and tracking the agent's input.

use std::{collections::VecDeque, process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
    sync::{OwnedSemaphorePermit, mpsc, watch},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Folder, Line,
    protocol::{ADDRESS, Greeting, Hello, MAX_HANDSHAKE, Status, Stream, VERSION, to_line},
};
use crate::drivers::{binary, keeper, ports::own, workspace::Program};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

/// The keeper has exited, as after a reboot.
#[derive(Debug, thiserror::Error)]
#[error("its keeper cannot be reached")]
pub struct Unreachable;

/// The lines for the agent that it may not have been given in full.
#[derive(Clone, Debug, Default)]
#[cfg_attr(test, derive(PartialEq))]
pub struct Input {
    /// How many bytes of input come before the first line.
    pub offset: u64,
    pub lines: VecDeque<Line>,
}

/// A connection to a keeper. Dropping it leaves the agent running.
pub struct Link {
    pub pid: u32,
    /// The loopback port on which the keeper relays the agent's MCP calls.
    pub tools_port: u16,
    input: Input,
    /// How many of the last lines of `input` wait for [`Self::deliver`].
    held: usize,
    writer: mpsc::UnboundedSender<Line>,
    status: watch::Receiver<Status>,
    released: watch::Sender<u64>,
    _tasks: [AbortOnDropHandle<()>; 2],
}

impl Folder {
    /// Starts a keeper that runs `program`, and waits until it listens.
    pub async fn start(&self, program: Program, slot: OwnedSemaphorePermit) -> Result<()> {
        let mut command = tokio::process::Command::from(binary::command());
        command.args(["keep-agent", "--"]).arg(&self.path).arg(self.claim_timeout.as_secs().to_string());
        command.args(program.argv).envs(program.env).current_dir(program.dir);
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let errors = child.stderr.take();
        // The slot is held until every descendant has exited.
        tokio::spawn(async move {
            keeper::wait(child).await;
            drop(slot);
        });
        let errors = keeper::read_tail(errors).await?;
        ensure!(errors.is_empty(), "{}", errors.trim().trim_start_matches("daymark: "));
        Ok(())
    }

    /// Connects to the keeper, and sends the part of `input` that the agent lacks. Also returns the agent's
    /// output, from the offset `from`.
    pub async fn attach(&self, from: u64, input: Input) -> Result<(Link, UnixStream)> {
        let (control, _) = self.open(Stream::Control { tools: self.tools }).await?;
        let (mut stdin, Greeting { written, tools_port, .. }) = self.open(Stream::Input).await?;
        self.relay_port.get_or_init(|| own::claim(tools_port));
        let (output, _) = self.open(Stream::Output { from }).await?;
        let pid = *self.pid.get().context("its keeper has no process id")?;

        let (writer, mut queue) = mpsc::unbounded_channel::<Line>();
        let mut given = written.checked_sub(input.offset).context("its keeper has lost input")?;
        for line in &input.lines {
            let skipped = given.min(line.size());
            given -= skipped;
            writer.send(line.after(skipped))?;
        }
        ensure!(given == 0, "it was given input that this host knows nothing of");
        let write = async move {
            while let Some(line) = queue.recv().await {
                // A write error is ignored, because the end of the output reports the keeper's exit.
                let _ = line.write_to(&mut stdin).await;
            }
        };
        let (publish, status) = watch::channel(Status { written, ..Status::default() });
        let (released, releases) = watch::channel(from);
        let tasks = [tokio::spawn(write), tokio::spawn(run_control(control, pid, publish, releases))];
        let link = Link {
            pid: pid.as_raw_pid() as u32,
            tools_port,
            input,
            held: 0,
            writer,
            status,
            released,
            _tasks: tasks.map(AbortOnDropHandle::new),
        };
        Ok((link, output))
    }

    pub(super) async fn connect(&self) -> Result<UnixStream> {
        let socket = UnixStream::connect(tokio::fs::read_to_string(self.path.join(ADDRESS)).await?).await?;
        // After a reboot, any user could have made a socket at the old path.
        let peer = socket.peer_cred()?;
        ensure!(peer.uid() == geteuid().as_raw(), "its socket belongs to another user");
        if let Some(pid) = peer.pid().filter(|&pid| pid > 1).and_then(Pid::from_raw) {
            let _ = self.pid.set(pid);
        }
        Ok(socket)
    }

    async fn open(&self, stream: Stream) -> Result<(UnixStream, Greeting)> {
        let hello = Hello { version: VERSION, folder: self.path.to_string_lossy().into(), stream };
        let handshake = async {
            let mut socket = self.connect().await.context(Unreachable)?;
            socket.write_all(&to_line(&hello)?).await?;
            // Read a byte at a time, because the agent's output follows the greeting.
            let mut line = Vec::new();
            while line.last() != Some(&b'\n') && line.len() < MAX_HANDSHAKE {
                line.push(socket.read_u8().await.context("its keeper refused this host")?);
            }
            let greeting = serde_json::from_slice::<Greeting>(&line).ok().filter(|it| it.version == VERSION);
            anyhow::Ok((socket, greeting.context("its keeper is of another version")?))
        };
        timeout(HANDSHAKE_TIMEOUT, handshake).await.context("its keeper does not answer")?
    }
}

impl Link {
    /// Adds a line to the input. The agent gets it only after [`Self::deliver`].
    pub fn hold(&mut self, line: Line) {
        self.input.lines.push_back(line);
        self.held += 1;
    }

    pub fn has_held_lines(&self) -> bool {
        self.held > 0
    }

    pub fn deliver(&mut self) {
        let first = self.input.lines.len() - std::mem::take(&mut self.held);
        for line in self.input.lines.range(first..) {
            let _ = self.writer.send(line.clone());
        }
    }

    /// The input that a new host might have to send again.
    pub fn input(&mut self) -> &Input {
        let written = self.status.borrow().written;
        let Input { offset, lines } = &mut self.input;
        while lines.len() > self.held
            && let Some(line) = lines.pop_front_if(|line| *offset + line.size() <= written)
        {
            *offset += line.size();
        }
        &self.input
    }

    /// How many lines the agent has been given no part of.
    pub fn unread_lines(&mut self) -> usize {
        let written = self.status.borrow().written;
        let Input { offset, lines } = self.input();
        lines.len().saturating_sub(usize::from(written > *offset))
    }

    /// Lets the keeper forget the output before `offset`.
    pub fn release(&self, offset: u64) {
        self.released.send_replace(offset);
    }

    pub fn error_tail(&self) -> Vec<u8> {
        self.status.borrow().errors.clone()
    }

    /// Waits for the agent's exit code. Returns `None` if the keeper exits without giving one.
    pub async fn exit_code(&mut self) -> Option<u8> {
        self.status.wait_for(|status| status.exit.is_some()).await.ok()?.exit
    }
}

async fn run_control(
    mut control: UnixStream,
    keeper: Pid,
    status: watch::Sender<Status>,
    mut releases: watch::Receiver<u64>,
) {
    let (reader, mut writer) = control.split();
    let mut lines = BufReader::new(reader).lines();
    loop {
        tokio::select! {
            line = lines.next_line() => {
                let Ok(Some(line)) = line else { break };
                if let Ok(now) = serde_json::from_str(&line) {
                    status.send_replace(now);
                }
            }
            Ok(()) = releases.changed() => {
                let offset = *releases.borrow_and_update();
                let _ = writer.write_all(&offset.to_be_bytes()).await;
            }
        }
    }
    // The keeper has exited. If it was killed, it has not ended its agent.
    let _ = kill_process_group(keeper, Signal::KILL);
}
