//! `daymark shell`: opens, attaches to, lists and closes terminals on the host.

mod attachment;
mod console;
mod json_lines;
mod keyboard;
mod pipes;

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Result, bail};
use futures_util::FutureExt;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::{Context, context::by_prefix};
use crate::{
    client::Controller,
    events::{TerminalId, terminal::Size},
    protocol::methods::*,
};
use attachment::{Attachment, Ending};
use console::Console;
use keyboard::Keyboard;

/// How long a detach waits for the keys that were typed before it to be sent.
const DETACH_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").args(["workspace", "attach", "list", "close"]))]
pub struct Shell {
    /// Open a terminal in this workspace [default: the current folder]
    #[arg(long, value_name = "FOLDER")]
    workspace: Option<String>,
    /// Reattach to a terminal
    #[arg(long, value_name = "ID")]
    attach: Option<String>,
    /// List the terminals
    #[arg(long)]
    list: bool,
    /// End a terminal, and remove its output
    #[arg(long, value_name = "ID")]
    close: Option<String>,
    /// Give the command a terminal, even if input or output is redirected
    #[arg(long, short, conflicts_with_all = ["attach", "list", "close"])]
    tty: bool,
    /// Run this instead of the login shell, and exit with its code. If input or output is redirected, it
    /// gets pipes
    #[arg(last = true, conflicts_with_all = ["attach", "list", "close"])]
    command: Vec<String>,
}

impl Shell {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let wants_terminal = self.tty || (io::stdin().is_terminal() && io::stdout().is_terminal());
        if !self.command.is_empty() && !wants_terminal {
            return Ok(pipes::run(context, self.workspace.as_deref().unwrap_or("."), self.command).await);
        }
        let host = context.connect().await?;
        let out = &context.out;
        if self.list {
            out.table(
                &host.ask(TerminalList {}).await?,
                "There is no terminal.",
                ["ID", "STATE", "OPENED", "COMMAND"],
                |it| {
                    let state = it.code.map_or(it.state.to_string(), |code| format!("{} ({code})", it.state));
                    let opened = it.opened.with_timezone(&chrono::Local).format("%F %R").to_string();
                    [
                        it.id.to_string(),
                        state,
                        opened,
                        if it.title.is_empty() { "login shell".into() } else { it.title.clone() },
                    ]
                },
            )?;
            return Ok(ExitCode::SUCCESS);
        }
        if let Some(id) = self.close {
            let terminal = find(&host, &id).await?;
            host.ask(TerminalClose { terminal }).await?;
            out.item(&json!({"id": terminal, "state": "closed"}), "Closed.")?;
            return Ok(ExitCode::SUCCESS);
        }

        let (id, cursor) = match self.attach {
            Some(id) => (find(&host, &id).await?, None),
            None => {
                let workspace = context.workspace(&host, self.workspace.as_deref().unwrap_or(".")).await?.id;
                let size = size();
                (host.ask(TerminalOpen { workspace, command: Some(self.command), size }).await?.id, Some(0))
            }
        };
        attach(context, host, id, cursor).await
    }
}

/// The size for a new terminal.
pub fn size() -> Size {
    console::size().unwrap_or(console::DEFAULT_SIZE)
}

/// Shows a terminal until it ends or the user detaches. Without a cursor, it starts from the current screen.
pub async fn attach(
    context: &Context,
    mut host: Controller,
    id: TerminalId,
    cursor: Option<u64>,
) -> Result<ExitCode> {
    let out = &context.out;
    let mut terminated = signal(SignalKind::terminate())?;
    let console = Console::take(id, out.json)?;
    let keyboard = Keyboard::start(console.is_interactive())?;
    let detach = keyboard.detach.clone();
    let mut attachment = Attachment::new(id, cursor, console, keyboard);
    let context = context.clone();
    // In a spawned task, the tunnel's task wakes the attachment without a pass through the event loop.
    let mut task = tokio::spawn(async move {
        loop {
            match attachment.run(&host).await {
                Ok(ending) => break anyhow::Ok(ending),
                Err(error) => host = context.reconnect(error).await?,
            }
        }
    });
    let ended = tokio::select! {
        ending = &mut task => Some(ending??),
        () = detach.cancelled().then(|()| tokio::time::sleep(DETACH_TIMEOUT)) => None,
        _ = terminated.recv() => None,
    };
    if ended.is_none() {
        // Dropping the task's console restores the local terminal.
        task.abort();
        let _ = task.await;
    }
    let ending = ended.unwrap_or(Ending::Detached);

    let (state, code) =
        if let Ending::Exited(code) = ending { ("ended", code) } else { ("running", Some(0)) };
    if out.json {
        out.item(
            &json!({"id": id, "state": state, "code": code.filter(|_| ending != Ending::Detached)}),
            "",
        )?;
    } else if ending == Ending::Detached {
        eprintln!("\nDetached. Go back with: daymark shell --attach {id}");
    }
    match code {
        Some(code) => Ok(code.into()),
        None => bail!(
            "The terminal ended while no one was keeping it, such as in a reboot, so its exit code is unknown."
        ),
    }
}

async fn find(host: &Controller, prefix: &str) -> Result<TerminalId> {
    by_prefix(host.ask(TerminalList {}).await?.iter().map(|it| it.id), prefix, "terminal", "shell --list")
}
