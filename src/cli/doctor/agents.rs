//! Starts each installed agent, to see that it runs and is signed in.

use std::{io::Read, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;

use super::{State, Verdict, version};
use crate::{
    config::Config,
    drivers::{
        acp::auth,
        agents::{Agents, Launch},
        environment::Login,
        workspace::{Local, Workspace},
    },
};

pub async fn check(config: &Config, login: Arc<Login>, scratch: &Path) -> Result<Verdict> {
    // All agents start at once, so the host's limit must not apply.
    let mut config = config.clone();
    config.max_agents = u16::MAX;
    let agents = Agents::new(&config, login.clone(), scratch.join("agents"))?;
    // An empty folder, so that the trial session joins no project's history.
    let folder = tempfile::tempdir_in(scratch)?;
    let local = Local { login, hidden: Vec::new(), part_ttl: Duration::MAX };
    let workspace = local.open(&folder.path().to_string_lossy()).await?;

    let (installed, missing): (Vec<_>, Vec<_>) =
        agents.list(None).await?.into_iter().partition(|it| it.available);
    let misconfigured = missing.iter().filter(|it| it.install.is_none()).map(|it| &it.name);
    let mut faults: Vec<_> = misconfigured
        .map(|name| format!("The program of {name} was not found. Fix [agents.{name}] in the config."))
        .collect();
    let trials = join_all(installed.iter().map(|it| try_agent(&agents, &it.name, &*workspace))).await;
    faults.extend(trials.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")));
    agents.drained().await;

    Ok(if !faults.is_empty() {
        (State::Warning, faults.join(" "))
    } else if installed.is_empty() {
        let advice = "`daymark agent list` says how to get each; one way is `npm install -g opencode-ai`.";
        (State::Warning, format!("None is installed. {advice}"))
    } else {
        (State::Ok, installed.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", "))
    })
}

async fn try_agent(agents: &Agents, name: &str, workspace: &dyn Workspace) -> Result<()> {
    let launch = agents.launch(name, workspace).await?;
    check_node(&launch)?;
    auth::check(launch).await
}

/// Checks Node's version. On an old Node, npm silently installs an old version of the agent, which may
/// still start.
fn check_node(Launch { program, title, oldest_node, .. }: &Launch) -> Result<()> {
    let runs_on_node = program.argv.first().is_some_and(|path| is_node_script(path.as_ref()));
    let Some(oldest) = oldest_node.filter(|_| runs_on_node) else { return Ok(()) };
    let ((major, _), found) = version("node".as_ref(), "--version", &program.env).with_context(|| {
        format!("{title} needs Node {oldest} or later, and there is no `node` on its PATH.")
    })?;
    ensure!(
        major >= oldest,
        "{title} needs Node {oldest} or later, and its PATH has {found}. Upgrade Node, then install {title} again."
    );
    Ok(())
}

fn is_node_script(path: &Path) -> bool {
    let mut start = [0; 64];
    let read = std::fs::File::open(path).and_then(|mut file| file.read(&mut start)).unwrap_or(0);
    let start = String::from_utf8_lossy(&start[..read]);
    start.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("node"))
}
