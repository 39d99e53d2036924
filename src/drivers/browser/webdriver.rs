//! Starts a browser through the WebDriver server that `browser.driver` names.

use std::{path::Path, time::Duration};

use serde::Deserialize;
use serde_json::{Map, json};
use thirtyfour::{Capabilities, WebDriver};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Child,
};
use url::Url;

use super::{Result, failed, profile};
use crate::drivers::{environment::Environment, keeper, net::Net};

const TRIES: usize = 5;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// A WebDriver session, and so a running browser.
pub struct Driver(WebDriver);

impl Drop for Driver {
    /// Leaks the session. Otherwise thirtyfour would block this thread to end it, which the keeper does
    /// anyway.
    fn drop(&mut self) {
        let _ = self.0.clone().leak();
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    web_socket_debugger_url: Url,
}

/// Starts the server under a keeper, and returns its port. The server picks a free IPv6 port and exits
/// if the same IPv4 port is in use, so this retries.
pub async fn serve(program: &Path, env: &Environment, folder: &Path) -> Result<(Child, u16)> {
    for _ in 0..TRIES {
        let mut command = keeper::command(&[program.as_os_str(), "--port=0".as_ref()]);
        command.envs(env).current_dir(folder).stderr(std::process::Stdio::null());
        let mut keeper = command.spawn().map_err(failed)?;
        if let Some(port) = announced_port(&mut keeper).await {
            return Ok((keeper, port));
        }
    }
    Err(failed("its driver exited before it was ready"))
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

impl Driver {
    /// Asks the server on `port` to start the browser, and returns the URL of its DevTools socket.
    pub async fn open(port: u16, browser: &Path, arguments: Vec<String>) -> Result<(Self, Url)> {
        let is_edge =
            browser.file_name().is_some_and(|name| name.to_string_lossy().to_lowercase().contains("edge"));
        let (name, options) =
            if is_edge { ("MicrosoftEdge", "ms:edgeOptions") } else { ("chrome", "goog:chromeOptions") };
        let chosen = json!({
            "binary": browser,
            "args": arguments,
            "prefs": Map::from_iter(profile::preferences().map(|(path, value)| (path.to_owned(), value))),
            // The browser's log would hold whatever a page prints to its console.
            "excludeSwitches": ["enable-logging", "enable-automation"],
        });
        let capabilities: Capabilities =
            serde_json::from_value(json!({"browserName": name, options: chosen})).map_err(failed)?;

        let server = Url::parse(&format!("http://127.0.0.1:{port}")).map_err(failed)?;
        let client = Net::default().http(&server, REQUEST_TIMEOUT)?;
        let session = WebDriver::builder(server, capabilities).client(client.clone()).await;
        let driver = Self(session.map_err(|error| failed(crate::events::label(&error.to_string(), 400)))?);

        let debugger = driver.0.capabilities().get(options).and_then(|it| it["debuggerAddress"].as_str());
        let debugger = debugger.ok_or_else(|| failed("it offers no DevTools address"))?;
        let response = client.get(format!("http://{debugger}/json/version")).send().await.map_err(failed)?;
        let version: Version = response.json().await.map_err(failed)?;
        Ok((driver, version.web_socket_debugger_url))
    }

    pub async fn quit(&self) {
        let _ = self.0.clone().quit().await;
    }
}
