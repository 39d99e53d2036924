//! Finds a browser and its driver, and starts them under a keeper.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use serde::Deserialize;
use serde_json::json;
use thirtyfour::{Capabilities, WebDriver};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Child,
    time::timeout,
};
use url::Url;

use super::{Result, failed};
use crate::{
    config::BrowserConfig,
    drivers::{environment::Environment, keeper, net::Net},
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
const HOW_TO_GET: &str = "Install Chromium and its driver on the host: `sudo apt install chromium chromium-driver` on Debian, \
    `sudo dnf install chromium chromedriver` on Fedora, or `brew install --cask google-chrome chromedriver` on macOS. \
    Or name them as `command` and `driver` under [browser] in the host's config.";
const DRIVER_TRIES: usize = 5;
const START_TIME: Duration = Duration::from_secs(60);
/// For the browser to write its cookies out and leave.
const QUIT_TIME: Duration = Duration::from_secs(5);

pub struct Programs {
    pub browser: PathBuf,
    pub driver: PathBuf,
    env: Environment,
}

/// Dropping this ends the driver and the browser, though less gently than [`Self::quit`].
pub struct Process {
    keeper: Child,
    driver: Driver,
    /// The driver's and the browser's. Neither asks for a credential.
    pub ports: Vec<u16>,
    pub socket: String,
}

struct Driver(WebDriver);

impl Drop for Driver {
    /// Otherwise thirtyfour blocks this thread to end the session, which the keeper does anyway.
    fn drop(&mut self) {
        let _ = self.0.clone().leak();
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    web_socket_debugger_url: Url,
}

fn is_edge(browser: &Path) -> bool {
    browser.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains("edge"))
}

impl Programs {
    /// Looks afresh each time, so a browser is found as soon as it is installed. Blocks.
    pub fn find(config: &BrowserConfig, env: Environment) -> Result<Self> {
        let path = env.get("PATH").cloned().or(std::env::var_os("PATH"));
        let which = |name: &str| which::which_in(&*shellexpand::tilde(name), path.as_ref(), "/").ok();
        let missing = |what: String| Code::BrowserFailed.because(format!("{what} {HOW_TO_GET}"));
        let driver_of = |browser: &Path| {
            config.driver.as_deref().unwrap_or(if is_edge(browser) { "msedgedriver" } else { "chromedriver" })
        };

        let names = config.command.as_deref().map_or(BROWSERS.into(), |name| vec![name]);
        let browser =
            names.into_iter().filter_map(which).min_by_key(|browser| which(driver_of(browser)).is_none());
        let browser = browser.ok_or_else(|| {
            missing(config.command.as_ref().map_or("No browser is installed.".into(), |name| {
                format!("The browser `{name}` was not found.")
            }))
        })?;
        let driver = driver_of(&browser);
        let driver = which(driver)
            .ok_or_else(|| missing(format!("The browser's driver, `{driver}`, was not found.")))?;
        Ok(Self { browser, driver, env })
    }

    pub async fn start(self, config: &BrowserConfig, folder: &Path) -> Result<Process> {
        timeout(START_TIME, self.launch(config, folder))
            .await
            .or(Err(failed("it did not start within 60 seconds")))?
    }

    async fn launch(self, config: &BrowserConfig, folder: &Path) -> Result<Process> {
        let (options, capabilities) = self.capabilities(config, folder)?;
        let (keeper, port) = self.start_driver(folder).await?;
        let address = Url::parse(&format!("http://127.0.0.1:{port}")).map_err(failed)?;
        let client = Net::default().http(&address, START_TIME)?;
        let session = WebDriver::builder(address, capabilities).client(client.clone()).await;
        let driver = Driver(session.map_err(|error| failed(crate::events::label(&error.to_string(), 400)))?);
        let address = driver.0.capabilities().get(options).and_then(|it| it["debuggerAddress"].as_str());
        let version = format!(
            "http://{}/json/version",
            address.ok_or_else(|| failed("it offers no DevTools address"))?
        );
        let version: Version =
            client.get(version).send().await.map_err(failed)?.json().await.map_err(failed)?;
        let socket = version.web_socket_debugger_url;
        Ok(Process {
            keeper,
            driver,
            ports: socket.port().into_iter().chain([port]).collect(),
            socket: socket.into(),
        })
    }

    /// The driver takes a free IPv6 port, and exits if the same IPv4 port happens to be in use.
    async fn start_driver(&self, folder: &Path) -> Result<(Child, u16)> {
        for _ in 0..DRIVER_TRIES {
            let mut command = keeper::command(&[self.driver.as_os_str(), "--port=0".as_ref()]);
            command.envs(&self.env).current_dir(folder).stderr(std::process::Stdio::null());
            let mut keeper = command.spawn().map_err(failed)?;
            if let Some(port) = announced_port(&mut keeper).await {
                return Ok((keeper, port));
            }
        }
        Err(failed("its driver exited before it was ready"))
    }

    /// With the name under which this browser takes and reports its options.
    fn capabilities(&self, config: &BrowserConfig, folder: &Path) -> Result<(&'static str, Capabilities)> {
        let (name, options) = if is_edge(&self.browser) {
            ("MicrosoftEdge", "ms:edgeOptions")
        } else {
            ("chrome", "goog:chromeOptions")
        };
        let mut args = vec![
            format!("--user-data-dir={}", folder.join("profile").display()),
            "--disable-component-update".into(),
            // Each window would load its address bar's suggestions as pages of their own, and each tab has a window.
            "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup".into(),
        ];
        args.extend(config.headless.then(|| "--headless=new".into()));
        // Its sandbox refuses to start as root.
        args.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".into()));
        args.extend(config.args.iter().cloned());
        // Nothing that is typed is remembered, and no page is fetched ahead of the owner's consent.
        let prefs = json!({
            "credentials_enable_service": false,
            "autofill.profile_enabled": false,
            "autofill.credit_card_enabled": false,
            "net.network_prediction_options": 2,
        });
        // Its log would hold whatever a page prints to its console.
        let chosen = json!({"binary": self.browser, "args": args, "prefs": prefs, "excludeSwitches": ["enable-logging"]});
        Ok((options, serde_json::from_value(json!({"browserName": name, options: chosen})).map_err(failed)?))
    }
}

async fn announced_port(keeper: &mut Child) -> Option<u16> {
    let mut lines = BufReader::new(keeper.stdout.take()?).lines();
    loop {
        if let Some((_, port)) = lines.next_line().await.ok()??.split_once("started successfully on port ") {
            tokio::spawn(
                async move { tokio::io::copy(&mut lines.into_inner(), &mut tokio::io::sink()).await },
            );
            return port.trim().trim_end_matches('.').parse().ok();
        }
    }
}

impl Process {
    /// Returns once no process of it is left.
    pub async fn quit(self) {
        let _ = timeout(QUIT_TIME, self.driver.0.clone().quit()).await;
        keeper::wait(self.keeper).await;
    }
}
