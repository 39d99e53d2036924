//! `daymark service`: installs or removes the host as a systemd user unit or a launchd agent.

mod files;

use std::{fs, path::PathBuf, process::Command, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::json;

use super::{Context, serve::HostArgs};
use crate::{
    drivers::{binary, folders::resolve_folder},
    events::label,
    protocol::methods::WorkspaceAdd,
};

const UNIT: &str = "daymark.service";
const START_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Subcommand)]
pub enum Service {
    /// Run the host from now on, as a systemd user unit or a launchd agent
    Install {
        #[command(flatten)]
        host_args: HostArgs,
        /// Only print the file that would be installed
        #[arg(long)]
        print: bool,
    },
    /// Stop the service and remove it. The data folder stays
    Uninstall,
}

impl Service {
    pub async fn run(self, context: &Context) -> Result<()> {
        ensure!(context.remote.is_none(), "`service` works on this machine, and takes no --host.");
        let file = file()?;
        match self {
            Self::Install { host_args, print } => install(context, &host_args, file, print).await,
            Self::Uninstall if !file.exists() => {
                context.out.item(&json!({"file": file, "removed": false}), "No service is installed.")
            }
            Self::Uninstall => {
                if cfg!(target_os = "macos") {
                    // This fails if the agent is not loaded, and then there is nothing to stop.
                    let _ = run(&["launchctl", "bootout", &format!("{}/{}", domain(), files::LABEL)]);
                    fs::remove_file(&file)?;
                } else {
                    run(&["systemctl", "--user", "disable", "--now", UNIT])?;
                    fs::remove_file(&file)?;
                    run(&["systemctl", "--user", "daemon-reload"])?;
                }
                let rest = context
                    .connect()
                    .await
                    .map_or("", |_| " A host that it did not start goes on, until `daymark stop`.");
                context
                    .out
                    .item(&json!({"file": file, "removed": true}), format!("The service is removed.{rest}"))
            }
        }
    }
}

async fn install(context: &Context, host_args: &HostArgs, file: PathBuf, print: bool) -> Result<()> {
    context.config()?;
    let folders: Vec<_> =
        host_args.folders.iter().map(|folder| resolve_folder(folder)).collect::<Result<_>>()?;
    let argv = [binary::installed().into()].into_iter().chain(host_args.unattended(context));
    let argv: Vec<_> = argv
        .map(|word: std::ffi::OsString| word.into_string().ok())
        .collect::<Option<_>>()
        .context("A path is not UTF-8")?;
    ensure!(
        !argv.concat().contains(char::is_control),
        "A path has a control character in it, which a service cannot name."
    );
    let text = if cfg!(target_os = "macos") { files::agent(&argv) } else { files::unit(&argv) };
    if print {
        return context.out.item(&json!({"file": file, "text": text}), text.trim_end());
    }

    let running = context.connect().await.is_ok();
    let before = fs::read(&file).ok();
    file.parent().map(fs::create_dir_all).transpose()?;
    fs::write(&file, text).with_context(|| format!("Cannot write {}", file.display()))?;
    let caveat = enable(&file, running).inspect_err(|_| {
        drop(before.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text)))
    })?;

    let answered = async {
        loop {
            match context.connect().await {
                Ok(host) => break host,
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    };
    let late = || {
        format!(
            "The service is installed, but its host has not answered. See {}",
            context.data.trace_file().display()
        )
    };
    let host = tokio::time::timeout(START_TIMEOUT, answered).await.ok().with_context(late)?;
    for path in folders {
        host.ask(WorkspaceAdd { path, connection: None }).await?;
    }
    let status_line = match running {
        true => {
            "The host that is running now goes on, and the service takes over when the machine next starts."
        }
        false => "The host is running, and `daymark open` opens it.",
    };
    let text =
        format!("Installed {}. {status_line} {}", file.display(), caveat.as_deref().unwrap_or_default());
    context.out.item(&json!({"file": file, "started": !running, "caveat": caveat}), text.trim_end())
}

/// Enables the service. Returns a caveat for the user if it will not survive a logout.
fn enable(file: &std::path::Path, running: bool) -> Result<Option<String>> {
    if cfg!(target_os = "macos") {
        if !running {
            let _ = run(&["launchctl", "bootout", &format!("{}/{}", domain(), files::LABEL)]);
            run(&["launchctl", "bootstrap", &domain(), &file.to_string_lossy()])?;
        }
        return Ok(Some("It runs while you are logged in.".into()));
    }
    run(&["systemctl", "--user", "daemon-reload"])
        .context("This needs systemd. Without it, use `daymark start`")?;
    run(&[&["systemctl", "--user", "enable"][..], if running { &[] } else { &["--now"] }, &[UNIT]].concat())?;
    let stays = "It will end when you log out, until you run `sudo loginctl enable-linger $USER`.";
    Ok(run(&["loginctl", "enable-linger"]).err().map(|_| stays.into()))
}

fn file() -> Result<PathBuf> {
    let file = match cfg!(target_os = "macos") {
        true => {
            dirs::home_dir().map(|home| home.join(format!("Library/LaunchAgents/{}.plist", files::LABEL)))
        }
        false => dirs::config_dir().map(|config| config.join("systemd/user").join(UNIT)),
    };
    file.context("There is no home folder to install a service in")
}

fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn run(argv: &[&str]) -> Result<()> {
    let output =
        Command::new(argv[0]).args(&argv[1..]).output().with_context(|| format!("Cannot run {}", argv[0]))?;
    if !output.status.success() {
        bail!("`{}` failed: {}", argv.join(" "), label(&String::from_utf8_lossy(&output.stderr), 300));
    }
    Ok(())
}
