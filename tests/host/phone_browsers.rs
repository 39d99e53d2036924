//! The web client's main path in the engines that phones have besides Chromium: WebKit, as in Safari, and
//! Firefox. `DAYMARK_SCREENSHOTS=DIR` keeps a picture of each screen.

use std::{
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use thirtyfour::{By, Capabilities, WebDriver};

use crate::rig::*;

/// Where `scripts/test` installs the programs that Debian lacks.
const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools/bin");
const ENTER: char = '\u{e007}';
/// Collects what the page throws. Browsers report a deferred resize notification as an error too.
const WATCH_FOR_FAULTS: &str = "window.faults = [];
    addEventListener('error', ({ message }) => /ResizeObserver/.test(message) || faults.push(message));
    addEventListener('unhandledrejection', ({ reason }) => faults.push(String(reason)));
    addEventListener('securitypolicyviolation', (it) => faults.push(it.violatedDirective));";

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_main_path_works_in_webkit() {
    let rig = host();
    let mut display = Group::spawn(&rig, "Xvfb", |it| {
        it.args(["-displayfd", "1", "-screen", "0", "1280x1024x24", "-nolisten", "tcp"])
    });
    let number = display.printed_after("");
    // This driver cannot report a port that it chose. Ports below 32768 are never assigned by the system.
    let ports = (20_000 + std::process::id() % 10_000) as u16..32_768;
    let port =
        ports.into_iter().find(|port| std::net::TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
    let _driver = Group::spawn(&rig, "WebKitWebDriver", |it| {
        it.args(["--host=127.0.0.1", &format!("--port={port}")])
            .env("DISPLAY", format!(":{number}"))
            .envs([("WEBKIT_DISABLE_COMPOSITING_MODE", "1"), ("NO_AT_BRIDGE", "1")])
    });
    eventually("the driver listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
    main_path(&rig, &Page::open("webkit", &port.to_string(), json!({})).await).await;
}

#[tokio::test]
async fn the_main_path_works_in_firefox() {
    let rig = host();
    // Without the variable, Firefox ignores `services.settings.server`.
    let mut driver = Group::spawn(&rig, "geckodriver", |it| {
        it.args(["--port", "0", "--websocket-port", "0"]).env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1")
    });
    let port = driver.printed_after("Listening on 127.0.0.1:");
    // Any request for another machine that the preferences miss ends at this proxy.
    let proxy = format!("127.0.0.1:{}", Site::serve(&[]).port);
    let mut options = json!({
        "args": ["-headless"],
        "prefs": {
            "services.settings.server": "data:,#remote-settings-dummy/v1",
            "network.dns.disabled": true,
            "network.captive-portal-service.enabled": false,
            "network.connectivity-service.enabled": false,
            "dom.push.connection.enabled": false,
            "dom.ipc.processPrelaunch.enabled": false,
            // A coarse pointer, as on a phone.
            "ui.primaryPointerCapabilities": 1,
        },
    });
    if let Ok(debians) = which::which("firefox-esr") {
        options["binary"] = json!(debians);
    }
    let capabilities = json!({
        "moz:firefoxOptions": options,
        "proxy": {"proxyType": "manual", "httpProxy": proxy, "sslProxy": proxy},
    });
    main_path(&rig, &Page::open("firefox", &port, capabilities).await).await;
}

fn host() -> Rig {
    let mut rig = Rig::prepare("");
    rig.env.extend(std::env::var("DAYMARK_WEB_DIR").map(|folder| ("DAYMARK_WEB_DIR", folder)));
    rig.serve();
    rig
}

async fn main_path(rig: &Rig, page: &Page) {
    page.driver.goto(string(&rig.ready["invitation"])).await.unwrap();
    page.sees(".presence[data-phase=online]", "").await;
    page.run(WATCH_FOR_FAULTS, &[]).await;
    page.picture("home").await;

    let chat = rig.chat().await;
    let route = format!("#/c/{}", chat.id);
    page.go(&route).await;
    page.send("say Maré alta").await;
    page.sees(".record[data-kind=agent]", "Maré alta").await;

    page.send("run touch allowed").await;
    page.sees(".ask", "touch allowed").await;
    page.picture("ask").await;
    page.click_until(".ask .verdicts .primary", async || rig.path("work/allowed").exists()).await;
    chat.until(|chat| chat["state"] == "idle").await;

    // A tap outside a sheet closes it.
    page.click("[aria-label='Conversation actions']").await;
    page.sees("dialog[open]", "").await;
    page.picture("sheet").await;
    let closes = async || {
        page.driver.action_chain().move_to(5, 5).click().perform().await.unwrap();
        !page.has("dialog[open]", "").await
    };
    page.until("the sheet has closed", closes).await;

    page.go(&format!("{route}/terminal")).await;
    page.click(".terminals .empty .primary").await;
    page.sees(".terminal-view[data-phase=live]", "").await;
    page.type_in(".xterm-helper-textarea", &format!("echo $((6 * 7))nd{ENTER}")).await;
    page.sees(".xterm-rows", "42nd").await;
    page.picture("terminal").await;

    let content = "0123456789".repeat(30_000);
    rig.write("chart.txt", &content);
    page.go(&format!("{route}/files")).await;
    page.type_in(".tool-panel input[type=file]", rig.path("chart.txt").to_str().unwrap()).await;
    eventually("the file has arrived", || rig.read("work/chart.txt") == content).await;
    page.sees(".tool-panel", "chart.txt").await;
    page.picture("files").await;
    assert_eq!(page.run("return faults", &[]).await, json!([]));

    page.go(&route).await;
    let is_cached =
        async || page.run("return navigator.serviceWorker.controller !== null", &[]).await == true;
    page.until("the client is cached", is_cached).await;
    rig.cli(&["stop"]);
    // WebDriver's own reload bypasses the service worker in Firefox.
    page.run("window.isOld = true; setTimeout(() => location.reload())", &[]).await;
    page.until("the page has reloaded", async || page.run("return !window.isOld", &[]).await == true).await;
    page.sees(".record[data-kind=agent]", "Maré alta").await;
    page.picture("offline").await;
}

/// A process and all that it starts, which end when this is dropped.
struct Group(Child);

impl Group {
    fn spawn(rig: &Rig, program: &str, set_up: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let path = format!("{}:{TOOLS}", std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.env_clear().env("PATH", path).env("LANG", "C.UTF-8");
        command.env("HOME", rig.path("home")).env("TMPDIR", rig.path("home"));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        let missing = |error| panic!("cannot run {program}, which scripts/test installs: {error}");
        Self(set_up(&mut command).spawn().unwrap_or_else(missing))
    }

    /// The rest of the first line of output that has `label`. Later output is discarded.
    fn printed_after(&mut self, label: &str) -> String {
        let mut lines = BufReader::new(self.0.stdout.take().unwrap()).lines().map_while(Result::ok);
        let rest = lines.find_map(|line| Some(line.split_once(label)?.1.to_owned())).unwrap();
        std::thread::spawn(move || lines.count());
        rest
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}

struct Page {
    engine: &'static str,
    driver: WebDriver,
}

impl Page {
    async fn open(engine: &'static str, port: &str, capabilities: Value) -> Self {
        let capabilities: Capabilities = serde_json::from_value(capabilities).unwrap();
        let builder = WebDriver::builder(format!("http://127.0.0.1:{port}"), capabilities);
        let driver = builder.client(http()).await.unwrap();
        // Otherwise dropping the session would block on a request. It ends with its process group.
        driver.clone().leak().unwrap();
        // Each browser takes the nearest width that its window allows.
        driver.set_window_rect(0, 0, 390, 900).await.unwrap();
        Self { engine, driver }
    }

    /// Returns null if the script fails, as it does while the page loads.
    async fn run(&self, script: &str, arguments: &[&str]) -> Value {
        let arguments = Vec::from_iter(arguments.iter().map(|it| json!(it)));
        self.driver.execute(script, arguments).await.map_or(Value::Null, |it| it.json().clone())
    }

    async fn go(&self, route: &str) {
        self.run("location.hash = arguments[0]", &[route]).await;
    }

    async fn has(&self, selector: &str, text: &str) -> bool {
        let script = "return [...document.querySelectorAll(arguments[0])].some((it) => it.textContent.includes(arguments[1]))";
        self.run(script, &[selector, text]).await == true
    }

    async fn until(&self, what: &str, condition: impl AsyncFn() -> bool) {
        let began = Instant::now();
        while !condition().await {
            if began.elapsed() > TIMEOUT {
                let shown = self.run("return [document.body.innerText, window.faults]", &[]).await;
                panic!("still waiting until {what}. The page shows {shown}");
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    async fn sees(&self, selector: &str, text: &str) {
        self.until(&format!("{selector} shows {text:?}"), async || self.has(selector, text).await).await;
    }

    async fn try_click(&self, selector: &str) -> bool {
        let ready = By::Css(format!("{selector}:enabled:not([aria-disabled])"));
        async { self.driver.find(ready).await?.click().await }.await.is_ok()
    }

    async fn click(&self, selector: &str) {
        self.until(&format!("{selector} takes a click"), async || self.try_click(selector).await).await;
    }

    /// Clicks until that has had its effect, because a guarded control ignores clicks after it has moved.
    async fn click_until(&self, selector: &str, done: impl AsyncFn() -> bool) {
        let attempt = async || done().await || (self.try_click(selector).await && done().await);
        self.until(&format!("a click on {selector} has worked"), attempt).await;
    }

    async fn type_in(&self, selector: &str, text: &str) {
        self.sees(selector, "").await;
        self.driver.find(By::Css(selector)).await.unwrap().send_keys(text).await.unwrap();
    }

    async fn send(&self, text: &str) {
        self.type_in(".composer textarea", text).await;
        self.click_until(".composer .send", async || self.has(".record[data-kind=user]", text).await).await;
    }

    async fn picture(&self, name: &str) {
        let Ok(folder) = std::env::var("DAYMARK_SCREENSHOTS") else { return };
        // WebKit takes a screenshot at the next paint, so the page must not be still.
        self.run("document.body.animate({ opacity: [1, 0.999] }, 3000)", &[]).await;
        self.driver
            .screenshot(&Path::new(&folder).join(format!("{}-{name}.png", self.engine)))
            .await
            .unwrap();
    }
}
