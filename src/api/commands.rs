//! The handler for a command that runs with pipes instead of a terminal.

use bytes::BytesMut;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStderr, ChildStdin, ChildStdout},
    sync::{Semaphore, watch},
};

use super::{Call, Duplex, Replies, Requests, Result, bad, failures::internal};
use crate::{
    drivers::command::Process,
    events::{catalogue::Catalogue, terminal::MAX_COMMAND},
    protocol::{Code, command::*, link::channel::Received, methods::CommandRun},
};

const MAX_COMMANDS: usize = 64;
/// The size of one read, which is the usual capacity of a pipe.
const READ_SIZE: usize = 64 << 10;

pub struct CommandService {
    catalogue: watch::Receiver<Catalogue>,
    /// Each running command holds one permit.
    running: Semaphore,
}

impl CommandService {
    pub fn new(catalogue: watch::Receiver<Catalogue>) -> Self {
        Self { catalogue, running: Semaphore::new(MAX_COMMANDS) }
    }
}

impl Duplex<CommandService> for CommandRun {
    type Input = CommandInput;

    async fn converse(
        self,
        call: &Call,
        service: &CommandService,
        mut replies: Replies<'_, CommandEvent>,
        requests: Requests<'_, CommandInput>,
    ) -> Result {
        let line = self.command.concat();
        if line.is_empty() || line.len() > MAX_COMMAND || line.contains('\0') {
            return Err(bad("A command has 1 byte to 128 KiB, with no NUL in it."));
        }
        let workspace = call.open(self.workspace).await?;
        let overloaded = |_| {
            Code::Overloaded
                .because(format!("The host already runs {MAX_COMMANDS} commands. Wait for one to end."))
        };
        let _permit = service.running.try_acquire().map_err(overloaded)?;
        tracing::info!("device {:.12} runs {:?} in {}", call.device, self.command[0], workspace.root());

        let program = workspace.program(self.command.into_iter().map(Into::into).collect()).await?;
        // This future is dropped when the controller leaves or loses its grant.
        let mut process = scopeguard::guard(Process::start(program).await?, |process| {
            if let Ok(runtime) = tokio::runtime::Handle::try_current() {
                runtime.spawn(process.end());
            }
        });
        let mut catalogue = service.catalogue.clone();
        let removed = async { catalogue.wait_for(|it| it.get(self.workspace).is_err()).await.is_ok() };
        let Process { stdin, stdout, stderr, .. } = &mut *process;
        tokio::select! {
            Err(failure) = forward_input(requests, stdin) => return Err(failure),
            true = removed => return Err(Code::Cancelled.because("The workspace was removed, so the command was ended.")),
            forwarded = forward_output(stdout, stderr, &mut replies) => forwarded?,
        }
        let code = process.wait().await?;
        replies.send(&CommandEvent::Ended { code }).await
    }
}

/// Forwards input only as fast as the command reads it, and stops once the command has closed its end.
async fn forward_input(mut requests: Requests<'_, CommandInput>, stdin: &mut Option<ChildStdin>) -> Result {
    requests.widen();
    while let Some(pipe) = stdin
        && let Some(request) = requests.next().await?
    {
        match request {
            Received::Bytes(bytes) if pipe.write_all(&bytes).await.is_ok() => {}
            Received::Bytes(_) | Received::Message(CommandInput::End) => *stdin = None,
        }
    }
    Ok(())
}

/// Forwards output only as fast as the controller reads it, until both streams have ended.
async fn forward_output(
    stdout: &mut ChildStdout,
    stderr: &mut ChildStderr,
    replies: &mut Replies<'_, CommandEvent>,
) -> Result {
    let mut current = CommandEvent::Stdout;
    let mut output_open = true;
    let mut errors_open = true;
    let mut output = BytesMut::new();
    let mut errors = BytesMut::new();
    loop {
        output.reserve(READ_SIZE);
        errors.reserve(READ_SIZE);
        let (stream, bytes) = tokio::select! {
            read = stdout.read_buf(&mut output), if output_open => {
                output_open = read.map_err(internal)? > 0;
                (CommandEvent::Stdout, output.split())
            }
            read = stderr.read_buf(&mut errors), if errors_open => {
                errors_open = read.map_err(internal)? > 0;
                (CommandEvent::Stderr, errors.split())
            }
            else => return Ok(()),
        };
        if stream != current && !bytes.is_empty() {
            replies.send(&stream).await?;
            current = stream;
        }
        replies.bytes(bytes.freeze()).await?;
    }
}
