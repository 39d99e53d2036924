//! The command line. Each command parses, calls the host as any controller would, and prints.

mod address;
mod agent;
mod approval;
mod backup;
mod chat;
mod connect;
mod context;
mod cp;
mod device;
mod doctor;
mod encryption;
mod enroll;
mod forward;
#[cfg(target_env = "gnu")]
mod glibc;
mod hub;
mod inspect;
mod launcher;
mod log;
mod new_chat;
mod output;
mod pair;
mod phone;
mod progress;
mod pull_request;
mod replay;
mod run;
mod schedule;
mod serve;
mod server;
mod service;
mod shell;
mod sign_in;
mod source;
mod start;
mod status;
mod stop;
mod temp_cleanup;
mod when;
mod workspace;

use std::{
    ffi::{OsStr, OsString},
    io::{ErrorKind, Write},
    process::ExitCode,
};

use anyhow::{Context as _, Result};
use clap::{CommandFactory, Parser, Subcommand};

use crate::drivers::{agent_keeper, command, environment, keeper, terminal};
use context::{Context, Globals};

/// The size of the blocking pool, which limits how many reads of the log run at once.
const BLOCKING_THREADS: usize = 16;

/// Keeps coding agents running on your own machine, driven from any browser or shell.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  daymark open .              Run the host for this project, and open it in your browser
  daymark phone .             Make it reachable from a phone, and show a QR code
  daymark service install     Keep it running, after a reboot too
  daymark run --agent opencode 'Summarize the last commit'
  daymark chat new --agent opencode --workspace .
  daymark chat send ID 'Why does the build fail?'
  daymark doctor              Check the set-up"
)]
struct Cli {
    #[command(flatten)]
    globals: Globals,
    #[command(subcommand)]
    role: Role,
}

/// Only `Command` needs an async runtime and a data folder. The hidden roles are the host's helper processes.
#[derive(Subcommand)]
enum Role {
    #[command(flatten)]
    Command(Box<Command>),
    /// Print a script that completes commands in your shell
    #[command(
        after_help = "For example: daymark completions bash > ~/.local/share/bash-completion/completions/daymark"
    )]
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    KeepAgent(agent_keeper::process::Keep),
    #[command(hide = true)]
    KeepCommand(command::keeper::Keep),
    #[command(hide = true)]
    KeepTerminal(terminal::keeper::Keep),
    #[command(hide = true)]
    Environment,
}

#[derive(Subcommand)]
enum Command {
    /// Open the web client, already paired. Starts the host if it is not running
    Open(start::Open),
    /// Make the host reachable from a phone, and show a QR code. Starts the host if it is not running
    Phone(phone::Phone),
    /// Run the host in the background, and print an invitation
    Start(serve::HostArgs),
    /// Run the host in the foreground, and print an invitation
    Serve(serve::Serve),
    /// Succeed only if the host answers
    Status,
    /// Stop the host. Running turns are interrupted, and terminals end
    Stop(stop::Stop),
    /// Restart the host and reload its config. Terminals and turns keep running, except turns over SSH
    Restart(stop::Stop),
    /// Run the host as a service, which survives a logout or a reboot
    #[command(subcommand)]
    Service(service::Service),
    /// Check the set-up, and say how to fix any problem
    Doctor,
    /// Make an invitation for another device
    Pair(pair::Pair),
    /// Pair this command line with a host, to use with --host
    Connect(connect::Connect),
    /// List paired devices, change what they may do, or revoke them
    #[command(subcommand)]
    Device(device::Device),
    /// Add, list and remove the folders that agents work in
    #[command(subcommand)]
    Workspace(workspace::Workspace),
    /// Show the agents on the host
    #[command(subcommand)]
    Agent(agent::Agent),
    /// Talk to agents
    #[command(subcommand)]
    Chat(chat::Chat),
    /// Run one prompt and print the answer. Starts the host if it is not running
    Run(run::Run),
    /// Run prompts at recurring times
    #[command(subcommand)]
    Schedule(schedule::Schedule),
    /// Create a pull request with your own `gh`, and give its checks and comments to an agent
    #[command(subcommand)]
    Pr(pull_request::Pr),
    /// Use a terminal on the host in this one, or run a command there. Ctrl-] detaches
    Shell(shell::Shell),
    /// Copy a file to or from the host, resuming an interrupted copy
    Cp(cp::Cp),
    /// Make a port on a workspace's loopback, such as a dev server's, answer on this machine
    Forward(forward::Forward),
    /// Show the log's events and the states derived from them, whether or not the host is running
    Replay(Box<replay::Replay>),
    /// Show the live actors and their mailboxes, or pause one
    Inspect(inspect::Inspect),
    /// Check, export, back up and restore the log
    #[command(subcommand)]
    Log(log::Log),
    /// Run a hub, which relays connections to hosts that have no open port
    #[command(subcommand)]
    Hub(hub::Hub),
    /// Join this host to a hub
    Enroll(enroll::Enroll),
}

/// Runs the `daymark` program with this process's arguments.
pub fn main() -> ExitCode {
    #[cfg(target_env = "gnu")]
    glibc::use_built_in_lookups();
    let args: Vec<OsString> = std::env::args_os().collect();
    let outcome = match &args[..] {
        // Each run of git or ssh starts a keeper, and building the parser would take longer than the rest of it.
        [_, role, dashes, program, args @ ..] if role == "keep" && dashes == "--" => keep(program, args),
        _ => run(Cli::parse_from(args)),
    };
    match outcome {
        Ok(code) => code,
        // The reader of the output, such as `head`, has closed the pipe. That is not a failure.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|io| io.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("daymark: {}", output::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

fn keep(program: &OsStr, args: &[OsString]) -> Result<ExitCode> {
    let mut child = std::process::Command::new(program);
    child.args(args);
    keeper::keep(child).map(ExitCode::from).with_context(|| format!("Cannot run {}", program.display()))
}

fn run(Cli { globals, role }: Cli) -> Result<ExitCode> {
    match role {
        Role::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "daymark", &mut script);
            std::io::stdout().write_all(&script)?
        }
        Role::KeepAgent(keep) => keep.run()?,
        Role::KeepCommand(keep) => return Ok(keep.run()?.into()),
        Role::KeepTerminal(keep) => keep.run()?,
        Role::Environment => println!("{}", environment::report()?),
        Role::Command(command) => {
            #[cfg(target_env = "gnu")]
            glibc::limit_arenas();
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .max_blocking_threads(BLOCKING_THREADS)
                .build()?;
            let context = Context::new(globals)?;
            return actix_web::rt::System::with_tokio_rt(|| runtime).block_on(dispatch(*command, &context));
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn dispatch(command: Command, context: &Context) -> Result<ExitCode> {
    let done = match command {
        Command::Shell(command) => return command.run(context).await,
        Command::Run(command) => return command.run(context).await,
        Command::Cp(command) => command.run(context).await,
        Command::Forward(command) => command.run(context).await,
        Command::Open(command) => command.run(context).await,
        Command::Phone(command) => command.run(context).await,
        Command::Start(host_args) => start::start(context, &host_args).await,
        Command::Stop(command) => command.run(context, false).await,
        Command::Restart(command) => command.run(context, true).await,
        Command::Service(command) => command.run(context).await,
        Command::Doctor => doctor::run(context).await,
        Command::Serve(command) => command.run(context).await,
        Command::Status => status::run(context).await,
        Command::Pair(command) => command.run(context).await,
        Command::Connect(command) => command.run(context).await,
        Command::Device(command) => command.run(context).await,
        Command::Workspace(command) => command.run(context).await,
        Command::Agent(command) => command.run(context).await,
        Command::Chat(command) => command.run(context).await,
        Command::Schedule(command) => command.run(context).await,
        Command::Pr(command) => command.run(context).await,
        Command::Replay(command) => command.run(context).await,
        Command::Inspect(command) => command.run(context).await,
        Command::Hub(command) => command.run(context).await,
        Command::Enroll(command) => command.run(context).await,
        Command::Log(command) => command.run(context).await,
    };
    done.map(|()| ExitCode::SUCCESS)
}
