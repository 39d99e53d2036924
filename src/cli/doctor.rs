//! `daymark doctor`: checks this machine's set-up, and says how to fix each problem.

mod agents;
mod log;

use std::{net::TcpListener, os::unix::fs::PermissionsExt, process::Command};

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use serde::Serialize;

use super::{Context, status};
use crate::{
    client::Controller,
    config::{self, Config},
    drivers::{
        browser::launch::Programs,
        environment::{Environment, Login},
        ssh::Ssh,
    },
    events::label,
    protocol::{admin::*, methods::*},
    store::{Store, folder::Enrollment},
};

/// The first version that has `git switch`.
const OLDEST_GIT: (u32, u32) = (2, 23);

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    state: State,
    /// What was found. For a warning or a problem, it includes the fix.
    detail: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum State {
    Ok,
    /// The host can run, but some feature will not work.
    Warning,
    Problem,
}

type Verdict = (State, String);

pub async fn run(context: &Context) -> Result<()> {
    ensure!(context.remote.is_none(), "`doctor` checks this machine, and takes no --host.");
    let mut problems = 0;
    let mut report = |check, (state, detail): Verdict| {
        problems += usize::from(state == State::Problem);
        let line = format!("{state:<8} {check:<8} {detail}");
        context.out.item(&Finding { check, state, detail }, line)
    };

    let loaded = context.config();
    let file = context.config.clone().or_else(config::default_file).unwrap_or_default();
    report(
        "config",
        match &loaded {
            Err(error) => (State::Problem, format!("{error:#}")),
            Ok(_) if file.exists() => (State::Ok, file.display().to_string()),
            Ok(_) => (State::Ok, format!("The defaults apply, since there is no {}", file.display())),
        },
    )?;
    let config = loaded.unwrap_or_default();
    let host = context.connect().await.ok();
    let scratch = tempfile::tempdir()?;
    let info = match &host {
        Some(host) => Some(host.ask(HostStatus {}).await?),
        None => None,
    };
    let login = Login::new(config.login_shell);
    report(
        "data",
        data(context, &config, host.is_some())
            .await
            .unwrap_or_else(|error| (State::Problem, format!("{error:#}"))),
    )?;
    report("port", port(&config, info.as_ref()))?;

    let agents = agents::check(&config, login.clone(), scratch.path()).await;
    report("agents", agents.unwrap_or_else(|error| (State::Problem, error.to_string())))?;
    let env = &login.get().await;
    report("browser", browser(&config, env))?;
    report("git", git(env))?;
    report(
        "ssh",
        ssh(
            Ssh::new(&config, login.clone(), scratch.path().into(), Default::default()).connections().await,
            env,
            host.as_ref(),
        )
        .await?,
    )?;
    report("hub", hub(context, info.as_ref()).await)?;
    let own_hub = context.data.hub().0;
    if Store::exists(&own_hub) {
        let checked = log::check_hub(&own_hub).await;
        report("hub_log", checked.unwrap_or_else(|error| (State::Problem, format!("{error:#}"))))?;
    }
    ensure!(problems == 0, "Some checks found a problem, and say above what to do.");
    Ok(())
}

async fn data(context: &Context, config: &Config, running: bool) -> Result<Verdict> {
    let folder = &context.data.0;
    let shown = context.data.0.display();
    let nearest = folder.ancestors().find(|it| it.exists()).unwrap_or(folder);
    if let Err(error) = tempfile::tempfile_in(nearest) {
        anyhow::bail!(
            "Cannot write in {} ({error}). Make it yours, or choose another with --data-dir.",
            nearest.display()
        );
    }
    let disk = rustix::fs::statvfs(nearest)?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize) >> 20;
    ensure!(
        free >= config.disk_reserve_mib.into(),
        "The disk of {shown} has {free} MiB free, so new work is refused. Free some space."
    );
    if let Some(verdict) = log::check(folder, running, "`daymark log verify` repairs it.").await? {
        return Ok(verdict);
    }
    Ok(match folder.metadata() {
        Ok(found) if found.permissions().mode() & 0o077 != 0 => {
            (State::Warning, format!("Other users can look into {shown}. Run `chmod 700` on it."))
        }
        _ => (State::Ok, format!("{shown}, with {:.1} GiB free", free as f64 / 1024.0)),
    })
}

fn port(config: &Config, host: Option<&HostInfo>) -> Verdict {
    if let Some(host) = host {
        return (State::Ok, format!("The host answers at {}", host.url));
    }
    match TcpListener::bind(config.listen) {
        Ok(_) => (State::Ok, format!("{} is free. `daymark start` runs the host there", config.listen)),
        Err(error) => (
            State::Problem,
            format!(
                "Cannot listen on {}: {error}. Stop what uses it, or set `listen` in the config.",
                config.listen
            ),
        ),
    }
}

fn browser(config: &Config, env: &Environment) -> Verdict {
    let Programs { browser, driver, .. } = match Programs::find(&config.browser, env.clone()) {
        Ok(programs) => programs,
        Err(missing) => return (State::Warning, missing.message),
    };
    let broken = |program: &std::path::Path| {
        (State::Warning, format!("{} does not run. Install it again.", program.display()))
    };
    let Some(((ours, _), name)) = version(browser.as_os_str(), "--version", env) else {
        return broken(&browser);
    };
    let Some(driver) = driver else { return (State::Ok, name) };
    let remedy = "None is needed: remove `driver` under [browser] in the config.";
    match version(driver.as_os_str(), "--version", env) {
        None => broken(&driver),
        Some(((theirs, _), _)) if theirs != ours => {
            (State::Warning, format!("The browser is at version {ours} and its driver at {theirs}. {remedy}"))
        }
        Some(_) => (
            State::Warning,
            format!(
                "With a driver, any user of this machine can drive the browser through its ports. {remedy}"
            ),
        ),
    }
}

fn git(env: &Environment) -> Verdict {
    match version("git".as_ref(), "--version", env) {
        Some((found, name)) if found >= OLDEST_GIT => (State::Ok, name),
        Some((_, name)) => {
            (State::Warning, format!("{name} is too old to switch branches. Install 2.23 or later."))
        }
        None => {
            (State::Warning, "It was not found, so Changes and worktrees will not work. Install git.".into())
        }
    }
}

/// Checks the SSH client, and connects only to the machines that have a workspace.
async fn ssh(
    known: Result<Vec<String>, crate::protocol::Failure>,
    env: &Environment,
    host: Option<&Controller>,
) -> Result<Verdict> {
    let Some((_, name)) = version("ssh".as_ref(), "-V", env) else {
        return Ok((
            State::Warning,
            "It was not found, so a workspace cannot be on another machine. Install OpenSSH's client.".into(),
        ));
    };
    let known = match known {
        Ok(known) => known.len(),
        Err(unreadable) => return Ok((State::Warning, unreadable.message)),
    };
    let Some(host) = host else { return Ok((State::Ok, format!("{name}. Connections known: {known}"))) };
    let used: std::collections::BTreeSet<_> =
        host.ask(WorkspaceWatch {}).await?.into_iter().filter_map(|it| it.connection).collect();
    let checks =
        join_all(used.iter().map(|name| host.ask(ConnectionCheck { connection: name.clone() }))).await;
    let failures: Vec<_> =
        checks.into_iter().filter_map(Result::err).map(|error| error.to_string()).collect();
    Ok(match failures.is_empty() {
        true => {
            (State::Ok, format!("{name}. Connections known: {known}, in use and working: {}", used.len()))
        }
        false => (State::Problem, failures.join(" ")),
    })
}

async fn hub(context: &Context, host: Option<&HostInfo>) -> Verdict {
    match (context.data.load::<Enrollment>(), host.and_then(|host| host.hub.as_ref())) {
        (_, Some(hub_status)) if hub_status.state == HubState::Online => {
            (State::Ok, status::describe(hub_status))
        }
        (_, Some(hub_status)) => (
            State::Problem,
            format!("{} Check that the hub runs, or `daymark enroll` again.", status::describe(hub_status)),
        ),
        (Ok(None), None) => (State::Ok, "Not enrolled. `daymark enroll URL` joins a hub".into()),
        (Ok(Some(it)), None) => (
            State::Warning,
            format!("Enrolled with {}. Start the host, and run this again to see if it connects.", it.url),
        ),
        (Err(error), None) => (State::Problem, format!("{error:#}. Run `daymark enroll` again.")),
    }
}

/// Returns a program's major and minor version, and its output up to the end of the version number.
fn version(program: &std::ffi::OsStr, flag: &str, env: &Environment) -> Option<((u32, u32), String)> {
    let output = Command::new(program).arg(flag).envs(env).output().ok().filter(|it| it.status.success())?;
    let text =
        String::from_utf8_lossy(if output.stdout.is_empty() { &output.stderr } else { &output.stdout })
            .into_owned();
    let found = regex::Regex::new(r"(?-u)([0-9]+)\.([0-9]+)[.0-9a-z]*").ok()?.captures(&text)?;
    Some(((found[1].parse().ok()?, found[2].parse().ok()?), label(&text[..found.get(0)?.end()], 100)))
}
