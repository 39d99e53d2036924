//! The two ways to reach an agent's process: pipes, which end with the host, and a keeper, which outlives it.

use std::{process::ExitStatus, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::{Child, ChildStderr},
    sync::{OwnedSemaphorePermit, mpsc, watch},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

use crate::drivers::{
    agent_keeper::{Line, Link, STDERR_TAIL_BYTES},
    keeper,
};

/// The most messages that may be queued for an agent to read.
const MAX_UNREAD: usize = 256;
/// How long to wait for an exit code once the agent's output has ended.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);
/// Longer than a keeper takes to kill an agent that ignores a request to exit.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(15);

pub type AgentOutput = Box<dyn AsyncRead + Send + Sync + Unpin>;

pub enum Transport {
    Piped(Pipes),
    Kept(Link),
}

pub struct Pipes {
    outgoing: mpsc::Sender<Line>,
    exit: watch::Receiver<Option<ExitStatus>>,
    stderr: Arc<Mutex<Vec<u8>>>,
    stderr_reader: AbortOnDropHandle<()>,
    /// Holds the agent's standard input, so dropping it ends the agent.
    _writer: AbortOnDropHandle<()>,
}

impl Transport {
    pub fn piped(mut keeper: Child, slot: OwnedSemaphorePermit) -> Result<(Self, AgentOutput)> {
        let pipes = keeper.stdin.take().zip(keeper.stdout.take()).zip(keeper.stderr.take());
        let ((mut input, output), errors) = pipes.context("it has no pipes")?;
        let (outgoing, mut queue) = mpsc::channel::<Line>(MAX_UNREAD);
        let writer = tokio::spawn(async move {
            while let Some(line) = queue.recv().await {
                // A write error is ignored, because the reader reports the agent's exit and its reason.
                let _ = line.write_to(&mut input).await;
            }
        });
        let (exited, exit) = watch::channel(None);
        // This task outlives the connection, to hold the slot until every descendant has exited.
        tokio::spawn(async move {
            exited.send_replace(keeper::wait(keeper).await);
            drop(slot);
        });
        let stderr = Arc::<Mutex<Vec<u8>>>::default();
        let pipes = Pipes {
            outgoing,
            exit,
            stderr_reader: AbortOnDropHandle::new(tokio::spawn(keep_tail(errors, stderr.clone()))),
            stderr,
            _writer: AbortOnDropHandle::new(writer),
        };
        Ok((Self::Piped(pipes), Box::new(output)))
    }

    /// Queues a line for the agent, which a keeper's link holds until it is told to deliver it. Returns
    /// false if too many are unread.
    pub fn send(&mut self, line: Line) -> bool {
        match self {
            Self::Piped(pipes) => pipes.outgoing.try_send(line).is_ok(),
            Self::Kept(link) => {
                if link.unread_lines() >= MAX_UNREAD {
                    return false;
                }
                link.hold(line);
                true
            }
        }
    }

    pub async fn close(self) {
        let Self::Piped(pipes) = self else { return };
        let mut exit = pipes.exit.clone();
        drop(pipes);
        let _ = timeout(CLOSE_TIMEOUT, exit.wait_for(Option::is_some)).await;
    }

    /// Waits a moment for the exit code of an agent whose output has ended.
    pub async fn exit_code(&mut self) -> Option<i32> {
        match self {
            Self::Piped(pipes) => {
                let _ = timeout(EXIT_TIMEOUT, pipes.exit.changed()).await;
                if !pipes.stderr_reader.is_finished() {
                    let _ = timeout(Duration::from_secs(1), &mut pipes.stderr_reader).await;
                }
                pipes.exit.borrow().and_then(|status| status.code())
            }
            Self::Kept(link) => timeout(EXIT_TIMEOUT, link.exit_code()).await.ok()?.map(i32::from),
        }
    }

    /// The end of the agent's standard error.
    pub fn error_tail(&self) -> Vec<u8> {
        match self {
            Self::Piped(pipes) => pipes.stderr.lock().clone(),
            Self::Kept(link) => link.error_tail(),
        }
    }
}

/// Drains standard error and keeps its tail. An agent would block if nothing read the pipe.
async fn keep_tail(mut errors: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let mut buffer = [0; 4096];
    while let Ok(read @ 1..) = errors.read(&mut buffer).await {
        let mut tail = tail.lock();
        tail.extend_from_slice(&buffer[..read]);
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }
}
