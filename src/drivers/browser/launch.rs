//! Finds a browser, and starts it under a keeper. It is driven over pipes, so it listens on no port.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{process::Child, time::timeout};

use super::{
    Result, failed, profile,
    transport::Transport,
    webdriver::{self, Driver},
};
use crate::{
    config::BrowserConfig,
    drivers::{environment::Environment, keeper, ports::own},
    events::label,
    protocol::Code,
};

const BROWSERS: [&str; 9] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "microsoft-edge-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
];
const HOW_TO_GET: &str = "Install Chromium on the host: `sudo apt install chromium` on Debian, \
    `sudo dnf install chromium` on Fedora, or `brew install --cask google-chrome` on macOS. \
    Or name a browser as `command` under [browser] in the host's config.";
/// The browser reads commands from descriptor 3 and writes to 4. The keeper's input and output become those.
const WITH_PIPES: &str = r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#;
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How long the browser gets to write its cookies and exit.
const QUIT_TIMEOUT: Duration = Duration::from_secs(5);
/// How many bytes to quote from the end of the output of a browser that failed to start.
const MAX_REASON: usize = 600;

pub struct Programs {
    pub browser: PathBuf,
    /// The WebDriver server, if the config names one.
    pub driver: Option<PathBuf>,
    env: Environment,
}

/// A running browser. Dropping it and its transport terminates it, less gracefully than [`Self::quit`].
pub struct Process {
    keeper: Child,
    driver: Option<Driver>,
    /// The ports of the WebDriver server and the browser, if one is used. Neither requires authentication.
    _ports: Vec<own::Claim>,
}

/// On Linux the browser reads file names in its locale's encoding. In the C locale, as under a service or
/// when the named locale is not installed, it silently leaves out an upload whose name is not ASCII.
fn with_utf8_locale(mut env: Environment) -> Environment {
    if cfg!(target_os = "linux") {
        let value = |name| env.get(name).cloned().or(std::env::var_os(name)).filter(|it| !it.is_empty());
        let language = ["LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(value);
        env.extend(language.map(|language| ("LANGUAGE".into(), language)));
        env.insert("LC_ALL".into(), "C.UTF-8".into());
    }
    env
}

impl Programs {
    /// Finds the programs. The result is not cached, so a browser is found as soon as it is installed.
    /// Blocks.
    pub fn find(config: &BrowserConfig, env: Environment) -> Result<Self> {
        let path = env.get("PATH").cloned().or(std::env::var_os("PATH"));
        let which = |name: &str| which::which_in(&*shellexpand::tilde(name), path.as_ref(), "/").ok();

        let names = config.command.as_deref().map_or(BROWSERS.into(), |name| vec![name]);
        let browser = names.into_iter().find_map(which).ok_or_else(|| {
            let what = config.command.as_ref().map_or("No browser is installed.".into(), |name| {
                format!("The browser `{name}` was not found.")
            });
            Code::BrowserFailed.because(format!("{what} {HOW_TO_GET}"))
        })?;
        let driver = config.driver.as_deref().map(|name| {
            which(name).ok_or_else(|| {
                Code::BrowserFailed.because(format!(
                    "The browser's driver, `{name}`, was not found. None is needed: remove `driver` under [browser] in the host's config."
                ))
            })
        });
        Ok(Self { browser, driver: driver.transpose()?, env: with_utf8_locale(env) })
    }

    pub(super) async fn start(self, config: &BrowserConfig, folder: &Path) -> Result<(Process, Transport)> {
        let arguments = profile::arguments(config, folder);
        let start = async {
            match &self.driver {
                Some(driver) => self.start_with_driver(driver, arguments, folder).await,
                None => self.start_with_pipes(arguments, folder).await,
            }
        };
        timeout(START_TIMEOUT, start).await.or(Err(failed("it did not start within 60 seconds")))?
    }

    async fn start_with_pipes(&self, arguments: Vec<String>, folder: &Path) -> Result<(Process, Transport)> {
        let mut argv = Vec::from(["/bin/sh", "-c", WITH_PIPES, "sh"].map(OsString::from));
        argv.push(self.browser.clone().into());
        argv.extend(["--remote-debugging-pipe", "--no-startup-window"].map(OsString::from));
        argv.extend(arguments.into_iter().map(OsString::from));
        let mut keeper =
            keeper::command(&argv).envs(&self.env).current_dir(folder).spawn().map_err(failed)?;

        let printed = tokio::spawn(keeper::read_tail(keeper.stderr.take()));
        let pipes = keeper.stdout.take().zip(keeper.stdin.take());
        let (reader, writer) = pipes.ok_or_else(|| failed("it has no pipes"))?;
        let mut transport = Transport::pipes(reader, writer);
        if transport.is_answered().await {
            return Ok((Process { keeper, driver: None, _ports: Vec::new() }, transport));
        }
        drop(transport);
        let printed = printed.await.ok().and_then(|it| it.ok()).unwrap_or_default();
        let reason = label(
            &printed[printed.ceil_char_boundary(printed.len().saturating_sub(MAX_REASON))..],
            MAX_REASON,
        );
        let colon = if reason.is_empty() { "" } else { ": " };
        Err(failed(format!("{} exited as it started{colon}{reason}", self.browser.display())))
    }

    async fn start_with_driver(
        &self,
        driver: &Path,
        arguments: Vec<String>,
        folder: &Path,
    ) -> Result<(Process, Transport)> {
        let (keeper, port) = webdriver::serve(driver, &self.env, folder).await?;
        let mut ports = vec![own::claim(port)];
        let (driver, socket) = Driver::open(port, &self.browser, arguments).await?;
        ports.extend(socket.port().map(own::claim));
        let transport = Transport::socket(socket.as_str()).await?;
        Ok((Process { keeper, driver: Some(driver), _ports: ports }, transport))
    }
}

impl Process {
    /// Quits, and waits for all processes to exit. `close` asks over DevTools, and owns the transport.
    pub async fn quit(self, close: impl Future<Output = ()>) {
        let _ = match &self.driver {
            Some(driver) => timeout(QUIT_TIMEOUT, driver.quit()).await,
            None => timeout(QUIT_TIMEOUT, close).await,
        };
        keeper::wait(self.keeper).await;
    }
}
