//! `daymark shell -- COMMAND` in a script: the command gets pipes, as it does under ssh.

use std::{
    io::{self, ErrorKind, Read, Write},
    process::ExitCode,
    thread,
};

use anyhow::{Context as _, Result, ensure};
use rustix::io::Errno;
use tokio::sync::{mpsc, oneshot};

use super::{console::Blocking, json_lines::JsonLines};
use crate::{
    cli::{Context, output::printable},
    client::{self, Feed, Piece, Sender},
    protocol::{command::*, methods::*, noise::disconnected},
};

/// The exit code for a failure that is not the command's own, as in ssh.
const FAILED: u8 = 255;
/// The exit code that a shell reports for a program killed by SIGPIPE.
const BROKEN_PIPE: u8 = 128 + 13;
const READ: usize = 63 << 10;
/// How many pieces may be queued between a standard stream and the tunnel.
const WAITING: usize = 4;

/// Runs the command in a workspace, and returns the code to exit with.
pub async fn run(context: &Context, workspace: &str, command: Vec<String>) -> ExitCode {
    match run_command(context, workspace, command).await {
        Ok(code) => code.into(),
        Err(error)
            if error.downcast_ref().is_some_and(|io: &io::Error| io.kind() == ErrorKind::BrokenPipe) =>
        {
            BROKEN_PIPE.into()
        }
        Err(error) => {
            let _ = writeln!(Blocking(io::stderr()), "daymark: {}", printable(&format!("{error:#}")));
            FAILED.into()
        }
    }
}

async fn run_command(context: &Context, workspace: &str, command: Vec<String>) -> Result<u8> {
    let host = context.connect().await?;
    ensure!(
        host.welcome().capabilities.iter().any(|method| method == CommandRun::NAME),
        "This host cannot give a command pipes, which it needs when input or output is redirected. \
         Upgrade the host, or pass --tty to run the command in a terminal."
    );
    let workspace = context.workspace(&host, workspace).await?.id;
    let (sender, feed) = host.duplex(CommandRun::NAME, CommandRun { workspace, command }).await?;
    tokio::select! {
        Err(error) = send_input(sender) => Err(error),
        code = show_output(feed, context.out.json) => code,
    }
}

/// Forwards standard input. A failed send is not an error here: the feed reports why the channel closed.
async fn send_input(mut sender: Sender) -> Result<()> {
    let (queue, mut pieces) = mpsc::channel(WAITING);
    let read = move || {
        let mut buffer = vec![0; READ];
        loop {
            let piece = match Blocking(io::stdin()).read(&mut buffer) {
                Ok(0) => return,
                // `nohup` leaves standard input unreadable. Treat that as the end of input.
                Err(error) if Errno::from_io_error(&error) == Some(Errno::BADF) => return,
                read => read.map(|length| buffer[..length].to_vec()),
            };
            if queue.blocking_send(piece).is_err() {
                return;
            }
        }
    };
    thread::Builder::new().name("input".into()).spawn(read)?;
    while let Some(piece) = pieces.recv().await {
        if sender.bytes(piece.context("Cannot read standard input")?).await.is_err() {
            return Ok(());
        }
    }
    let _ = sender.message(&CommandInput::End).await;
    Ok(())
}

/// A thread writes the output, so that the tunnel stays alive however long a reader pauses.
async fn show_output(mut feed: Feed<CommandEvent>, json: bool) -> Result<u8> {
    let (queue, mut pieces) = mpsc::channel::<(CommandEvent, Vec<u8>)>(WAITING);
    let mut write = move || {
        if json {
            let mut lines = JsonLines::new(Blocking(io::stdout()));
            while let Some((event, bytes)) = pieces.blocking_recv() {
                lines.write(&event, &bytes)?;
            }
            return lines.flush();
        }
        while let Some((event, bytes)) = pieces.blocking_recv() {
            match event {
                CommandEvent::Stderr => drop(Blocking(io::stderr()).write_all(&bytes)),
                CommandEvent::Stdout => Blocking(io::stdout()).write_all(&bytes)?,
                CommandEvent::Ended { .. } => {}
            }
        }
        io::Result::Ok(())
    };
    let (done, mut written) = oneshot::channel();
    thread::Builder::new().name("output".into()).spawn(move || drop(done.send(write())))?;

    let receive = async move {
        let mut stream = CommandEvent::Stdout;
        feed.widen();
        loop {
            match feed.piece().await?.ok_or_else(|| client::Error::from(disconnected()))? {
                Piece::Bytes(bytes) => drop(queue.send((stream.clone(), bytes)).await),
                Piece::Reply(CommandEvent::Ended { code }) => {
                    let _ = queue.send((CommandEvent::Ended { code }, Vec::new())).await;
                    return anyhow::Ok(code);
                }
                Piece::Reply(next) => stream = next,
            }
        }
    };
    // The writer stops early only if it fails. Otherwise it writes all received output, even if the tunnel
    // was lost.
    let (code, written) = tokio::select! {
        code = receive => (code, written.await?),
        failed = &mut written => (Ok(FAILED), failed?),
    };
    written.context("Cannot write standard output")?;
    code
}
