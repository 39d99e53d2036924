//! Runs attempts to sign agents in. Attempts are kept only in memory, so no code or key reaches the disk.
//! They outlast a tunnel, because a phone drops its connection while the user visits the sign-in page.

mod flows;
pub mod recipes;

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::{
    acp::auth,
    agents::{Agents, Launch},
    terminal::{PrivateTerminal, Session},
    workspace::{Program, Workspace},
};
use crate::{
    events::{TerminalId, terminal::Size},
    protocol::sign_in::*,
};
use flows::SignInFlow;

/// An attempt is ended and forgotten after this long, which is also when device codes expire.
const TIMEOUT: Duration = Duration::from_secs(15 * 60);

/// Identifies a sign-in. An agent is signed in separately on each machine.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Account {
    pub agent: String,
    /// The SSH connection, unless the agent runs on the host.
    pub connection: Option<String>,
}

#[derive(Clone)]
pub struct SignIns {
    agents: Arc<Agents>,
    attempts: watch::Sender<HashMap<Account, Attempt>>,
}

pub struct Attempt {
    pub progress: SignInAttempt,
    method: String,
    terminal: Option<PrivateTerminal>,
    _task: AbortOnDropHandle<()>,
}

pub struct Request {
    pub account: Account,
    pub workspace: Arc<dyn Workspace>,
    pub method: String,
    pub size: Size,
    /// Runs once the agent is signed in.
    pub on_success: BoxFuture<'static, ()>,
}

impl SignIns {
    pub fn new(agents: Arc<Agents>) -> Self {
        Self { agents, attempts: watch::Sender::default() }
    }

    /// Lists the agent's sign-in methods, which requires starting it.
    pub async fn methods(&self, agent: &str, workspace: &dyn Workspace) -> Result<Vec<SignInOption>> {
        Ok(self.flows(agent, workspace).await?.into_iter().map(|(method, _)| method).collect())
    }

    pub fn watch(&self) -> watch::Receiver<HashMap<Account, Attempt>> {
        self.attempts.subscribe()
    }

    /// Starts an attempt in place of the account's last one. Does nothing if the same method is running.
    pub fn start(&self, request: Request) {
        self.attempts.send_modify(|attempts| {
            let same =
                |it: &Attempt| it.method == request.method && it.progress.state == SignInState::Running;
            if attempts.get(&request.account).is_some_and(same) {
                return;
            }
            let account = request.account.clone();
            let attempt = Attempt {
                progress: SignInAttempt {
                    state: SignInState::Running,
                    terminal: None,
                    link: None,
                    detail: None,
                },
                method: request.method.clone(),
                terminal: None,
                _task: AbortOnDropHandle::new(tokio::spawn(self.clone().run(request))),
            };
            attempts.insert(account, attempt);
        });
    }

    /// Ends the account's attempt and its program.
    pub fn end(&self, account: &Account) {
        self.attempts.send_if_modified(|attempts| attempts.remove(account).is_some());
    }

    pub fn terminal(&self, id: TerminalId) -> Option<Arc<Session>> {
        let attempts = self.attempts.borrow();
        let mut terminals = attempts.values().filter_map(|attempt| attempt.terminal.as_ref());
        terminals.find(|terminal| terminal.id == id).map(|terminal| terminal.session.clone())
    }

    async fn flows(&self, agent: &str, workspace: &dyn Workspace) -> Result<Vec<(SignInOption, SignInFlow)>> {
        let launch = self.agents.launch(agent, workspace).await?;
        let command = launch.sign_in.clone();
        Ok(flows::flows(auth::methods(launch).await?, command.as_ref()))
    }

    async fn run(self, request: Request) {
        let Request { account, workspace, method, size, on_success } = request;
        let work = async {
            match self.sign_in(&account, &*workspace, &method, size).await {
                Ok(()) => {
                    on_success.await;
                    self.update(&account, |Attempt { progress, .. }| {
                        progress.state = SignInState::Done;
                        progress.link = None;
                    });
                }
                // The terminal stays, since its last lines say what went wrong.
                Err(error) => self.update(&account, |Attempt { progress, .. }| {
                    progress.state = SignInState::Failed;
                    progress.link = None;
                    progress.detail = Some(format!("{error:#}"));
                }),
            }
            std::future::pending::<()>().await;
        };
        let _ = tokio::time::timeout(TIMEOUT, work).await;
        self.end(&account);
    }

    async fn sign_in(
        &self,
        account: &Account,
        workspace: &dyn Workspace,
        method: &str,
        size: Size,
    ) -> Result<()> {
        let flows = self.flows(&account.agent, workspace).await?;
        let (_, flow) = flows.into_iter().find(|(offered, _)| offered.id == method).with_context(|| {
            format!("The agent {} has no way of signing in named {method:.64}.", account.agent)
        })?;
        let launch = self.agents.launch(&account.agent, workspace).await?;
        let SignInFlow::Terminal { args, appended, env } = flow else {
            let show = |link| self.update(account, |attempt| attempt.progress.link = Some(link));
            return auth::authenticate(launch, method, show).await;
        };

        let Launch { mut program, scratch, title, .. } = launch;
        if !appended {
            program.argv.truncate(1);
        }
        program.argv.extend(args.into_iter().map(Into::into));
        let program = forward_environment(program.with(env));
        let terminal =
            tokio::task::spawn_blocking(move || PrivateTerminal::start(program, size, &scratch)).await??;
        let mut progress = terminal.session.output.progress.subscribe();
        self.update(account, |attempt| {
            attempt.progress.terminal = Some(terminal.id);
            attempt.terminal = Some(terminal);
        });
        let code = progress.wait_for(|progress| progress.ended.is_some()).await?.ended.flatten();
        match code {
            Some(0) => Ok(()),
            Some(code) => bail!("{title}'s sign-in exited with code {code}."),
            None => bail!("{title}'s sign-in ended without an exit code."),
        }
    }

    fn update(&self, account: &Account, change: impl FnOnce(&mut Attempt)) {
        self.attempts.send_if_modified(|attempts| attempts.get_mut(account).map(change).is_some());
    }
}

/// Passes variables to a terminal over SSH. They go on the command line, where other users can read them,
/// so only those that locate the agent's runtime and credentials are included.
fn forward_environment(mut program: Program) -> Program {
    if program.link.is_none() {
        return program;
    }
    let is_forwarded = |name: &str| {
        matches!(name, "PATH" | "HOME" | "NO_BROWSER") || name.ends_with("_HOME") || name.ends_with("_DIR")
    };
    let variables = program.env.iter().filter(|(name, _)| is_forwarded(name));
    let assignments = variables.map(|(name, value)| format!("{name}={}", value.display()).into());
    let prefix: Vec<_> = std::iter::once("env".into()).chain(assignments).collect();
    program.argv.splice(..0, prefix);
    program
}
