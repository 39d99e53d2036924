//! The built-in and configured agents: finding their programs and preparing to launch them.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    environment::Login,
    sign_in::recipes::{self, Recipe, SignInCommand},
    slots::Slots,
    ssh::Link,
    workspace::{Program, Workspace},
};
use crate::{
    config::Config,
    protocol::{Failure, admin::Agent},
    store::create_private,
};

struct BuiltIn {
    name: &'static str,
    title: &'static str,
    command: &'static str,
    /// The arguments that start the agent in ACP mode.
    args: &'static [&'static str],
    package: &'static str,
    /// The oldest major version of Node that the agent supports.
    oldest_node: u32,
    sign_in: &'static Recipe,
}

#[rustfmt::skip]
static BUILT_IN: [BuiltIn; 5] = [
    BuiltIn { name: "opencode", title: "opencode", command: "opencode", args: &["acp"],
        package: "opencode-ai", oldest_node: 18, sign_in: &recipes::OPENCODE },
    BuiltIn { name: "claude", title: "Claude", command: "claude-agent-acp", args: &[],
        package: "@agentclientprotocol/claude-agent-acp", oldest_node: 22, sign_in: &recipes::CLAUDE },
    BuiltIn { name: "codex", title: "Codex", command: "codex-acp", args: &[],
        package: "@agentclientprotocol/codex-acp", oldest_node: 18, sign_in: &recipes::CODEX },
    BuiltIn { name: "gemini", title: "Gemini", command: "gemini", args: &["--acp"],
        package: "@google/gemini-cli", oldest_node: 20, sign_in: &recipes::GEMINI },
    BuiltIn { name: "qwen", title: "Qwen", command: "qwen", args: &["--acp"],
        package: "@qwen-code/qwen-code", oldest_node: 22, sign_in: &recipes::QWEN },
];

pub struct Agents {
    known: BTreeMap<String, Definition>,
    config: Config,
    login: Arc<Login>,
    scratch: PathBuf,
    slots: Arc<Slots>,
}

#[derive(Default)]
struct Definition {
    title: String,
    command: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    install: Option<String>,
    built_in: Option<&'static BuiltIn>,
}

impl Definition {
    fn of(built_in: &'static BuiltIn) -> Self {
        Self {
            title: built_in.title.into(),
            command: built_in.command.into(),
            args: built_in.args.iter().map(|&arg| arg.into()).collect(),
            env: BTreeMap::new(),
            install: Some(format!("npm install -g {}", built_in.package)),
            built_in: Some(built_in),
        }
    }

    /// Builds the sign-in command. It keeps any arguments before the ACP ones, as in `npx PACKAGE --acp`.
    fn sign_in_command(&self, expand: impl Fn(&String) -> String) -> Option<SignInCommand> {
        let BuiltIn { args: acp_args, sign_in: recipe, .. } = self.built_in?;
        let leading = self.args.iter().take_while(|arg| !acp_args.contains(&arg.as_str())).map(expand);
        let args: Vec<_> = leading.chain(recipe.args.iter().map(|&arg| arg.into())).collect();
        let line = shlex::try_join([&self.command].into_iter().chain(&args).map(String::as_str)).ok()?;
        Some(SignInCommand { recipe, args, line })
    }
}

/// An agent that was found, ready to be started in a folder.
pub struct Launch {
    pub program: Program,
    pub title: String,
    pub folder: PathBuf,
    pub scratch: PathBuf,
    pub sign_in: Option<SignInCommand>,
    pub oldest_node: Option<u32>,
    pub start_timeout: Duration,
    pub idle_timeout: Duration,
    /// The agent's permit under the limit on concurrent agent processes.
    pub slot: OwnedSemaphorePermit,
    pub slots: Arc<Slots>,
}

/// What the host needs to know about an agent that is already running.
pub struct Profile {
    pub title: String,
    pub sign_in: Option<SignInCommand>,
    pub start_timeout: Duration,
    pub idle_timeout: Duration,
    pub slots: Arc<Slots>,
}

impl Agents {
    /// Empties `scratch`, the folder for attachments that are passed to agents by path.
    pub fn new(config: &Config, login: Arc<Login>, scratch: PathBuf) -> Result<Arc<Self>> {
        let mut known: BTreeMap<_, _> =
            BUILT_IN.iter().map(|it| (it.name.into(), Definition::of(it))).collect();
        for (name, configured) in config.agents.clone() {
            let agent =
                known.entry(name.clone()).or_insert(Definition { title: name.clone(), ..Default::default() });
            if let Some(command) = configured.command {
                agent.command = command;
                agent.install = None;
            }
            if agent.command.is_empty() {
                bail!(
                    "Fix the config file: [agents.{name}] needs a line such as `command = \"/path/to/agent\"`"
                );
            }
            agent.args = configured.args.unwrap_or(agent.args.clone());
            agent.env = configured.env;
        }

        let slots = Slots::new(config.max_agents);
        let _ = std::fs::remove_dir_all(&scratch);
        create_private(&scratch)?;
        Ok(Arc::new(Self { known, config: config.clone(), login, scratch, slots }))
    }

    /// Lists the agents on the linked machine, or on the host if `link` is `None`. The list is not cached,
    /// so an agent appears as soon as it is installed.
    pub async fn list(&self, link: Option<&Arc<Link>>) -> Result<Vec<Agent>, Failure> {
        let agents = self.locate_all(link).await?;
        if link.is_some() || agents.iter().any(|agent| agent.available) {
            return Ok(agents);
        }
        self.login.refresh_path().await;
        self.locate_all(link).await
    }

    async fn locate_all(&self, link: Option<&Arc<Link>>) -> Result<Vec<Agent>, Failure> {
        let mut agents = Vec::new();
        for (name, agent) in &self.known {
            let path = self.locate(agent, link).await?.map(|path| path.display().to_string());
            let name = name.clone();
            let title = agent.title.clone();
            let install = agent.install.clone();
            agents.push(Agent { name, title, available: path.is_some(), path, install });
        }
        agents.sort_by_key(|agent| !agent.available);
        Ok(agents)
    }

    /// Returns the path of an agent's program. If it is missing, the error says how to install it.
    pub async fn find(&self, name: &str, link: Option<&Arc<Link>>) -> Result<PathBuf> {
        let agent = self.definition(name)?;
        let machine = link.map_or("the host", |link| link.name());
        if link.is_none() && self.locate(agent, link).await?.is_none() {
            self.login.refresh_path().await;
        }
        self.locate(agent, link).await?.ok_or_else(|| match &agent.install {
            Some(install) => anyhow!("The agent {name} is not installed on {machine}. Install it with `{install}`."),
            None => anyhow!(
                "The agent {name} is missing: `{}` was not found on {machine}, or is not executable. Fix [agents.{name}] in the host's config.",
                agent.command
            ),
        })
    }

    pub async fn launch(&self, name: &str, workspace: &dyn Workspace) -> Result<Launch> {
        let agent = self.definition(name)?;
        let program = self.find(name, workspace.link()).await?;
        let slot = self.slots.take().await.with_context(|| {
            let limit = self.config.max_agents;
            format!("The host already runs {limit} agents, and none is idle. Stop or archive a conversation, or raise max_agents in its config.")
        })?;
        // `~` is expanded only on the host, because a remote machine has a different home folder.
        let expand = |text: &String| match workspace.link() {
            None if text.starts_with("~/") => shellexpand::tilde(text).into_owned(),
            _ => text.clone(),
        };
        let argv =
            [program.into()].into_iter().chain(agent.args.iter().map(|arg| expand(arg).into())).collect();
        let env: BTreeMap<_, _> =
            agent.env.iter().map(|(name, value)| (name.clone(), expand(value))).collect();
        let program = workspace.program(argv).await?.with(&env);
        let start_timeout = self.config.agent_start_seconds;
        let idle_timeout = self.config.agent_idle_seconds;
        Ok(Launch {
            program,
            title: agent.title.clone(),
            folder: workspace.root().into(),
            scratch: self.scratch.clone(),
            sign_in: agent.sign_in_command(expand),
            oldest_node: agent.built_in.map(|it| it.oldest_node),
            start_timeout,
            idle_timeout,
            slot,
            slots: self.slots.clone(),
        })
    }

    /// Describes a local agent. It may have been removed from the config since it was started.
    pub fn profile(&self, name: &str) -> Profile {
        let agent = self.known.get(name);
        Profile {
            title: agent.map_or(name, |agent| &agent.title).into(),
            sign_in: agent
                .and_then(|agent| agent.sign_in_command(|arg| shellexpand::tilde(arg).into_owned())),
            start_timeout: self.config.agent_start_seconds,
            idle_timeout: self.config.agent_idle_seconds,
            slots: self.slots.clone(),
        }
    }

    /// Ends the agents that have no turn, no open ask and no command in the background.
    pub async fn end_idle(&self) {
        self.slots.evict_all().await;
    }

    /// Waits until no agent process is left.
    pub async fn drained(&self) {
        self.slots.drained().await;
    }

    /// How long a running agent may make no progress before it is reported as silent.
    pub fn silence(&self) -> Duration {
        self.config.agent_silence_seconds
    }

    fn definition(&self, name: &str) -> Result<&Definition> {
        self.known.get(name).with_context(|| {
            let names: Vec<_> = self.known.keys().map(String::as_str).collect();
            format!(
                "There is no agent named {name:.64}. Choose one of {}, or add it to the host's config.",
                names.join(", ")
            )
        })
    }

    async fn locate(&self, agent: &Definition, link: Option<&Arc<Link>>) -> Result<Option<PathBuf>, Failure> {
        if let Some(link) = link {
            return link.locate(&agent.command, agent.env.get("PATH").map(String::as_str)).await;
        }
        let path = agent.env.get("PATH").map(Into::into).or(self.login.get().await.get("PATH").cloned());
        let command = shellexpand::tilde(&agent.command).into_owned();
        let find = move || which::which_in(command, path, std::env::current_dir().unwrap_or_default()).ok();
        Ok(tokio::task::spawn_blocking(find).await.ok().flatten())
    }
}
