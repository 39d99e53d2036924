//! A hub in a folder of its own, with a mail server to sign in through.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    net::TcpListener,
    process::{Child, ChildStdout, Stdio},
    sync::mpsc,
    time::{Duration, Instant},
};

use daymark::Controller;
use serde_json::{Value, json};

use super::{Rig, TIMEOUT, fixed_address, http, string, until};

pub const METRICS: &str = "metrics_token = 'sixteen-letters!'";

pub struct Hub {
    pub rig: Rig,
    /// The hub's public address, as given to hosts and devices.
    pub url: String,
    /// The session token of the first account.
    pub token: String,
    pub mail: mpsc::Receiver<String>,
}

/// A running command that waits for approval, and has printed its first line.
pub struct Waiting {
    pub said: Value,
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Hub {
    /// `config` goes in the `[hub]` table.
    pub async fn start(config: &str) -> Self {
        let (port, mail) = mail_server();
        let mut rig = Rig::prepare(&format!(
            "[hub]\n{config}\n[hub.email]\nsmtp = 'smtp://127.0.0.1:{port}'\nfrom = 'hub@example.com'\nsign_up = ['*@example.com']"
        ));
        rig.listen = fixed_address();
        rig.launch(&["hub", "serve"]);
        let mut hub = Self { url: format!("http://{}", rig.listen), rig, token: String::new(), mail };
        hub.token = hub.sign_in("first@example.com").await;
        hub
    }

    /// The status and the body.
    pub async fn post(&self, token: &str, name: &str, params: Value) -> (u16, Value) {
        let request =
            http().post(format!("http://{}/api/{name}", self.rig.listen)).bearer_auth(token).json(&params);
        let response = request.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub async fn call(&self, name: &str, params: Value) -> Value {
        let (status, body) = self.post(&self.token, name, params).await;
        assert_eq!(status, 200, "{name}: {body}");
        body
    }

    /// The code of a call's failure.
    pub async fn refusal(&self, token: &str, name: &str, params: Value) -> String {
        string(&self.post(token, name, params).await.1["code"])
    }

    /// Starts an email sign-in. Returns the flow, and the code that was mailed.
    pub async fn ask_code(&self, address: &str) -> (Value, String) {
        let flow = self.call("email.begin", json!({"address": address})).await["flow"].take();
        (flow, self.mail.recv_timeout(TIMEOUT).unwrap().split_once("Your code is ").unwrap().1[..8].into())
    }

    pub async fn sign_in(&self, address: &str) -> String {
        let (flow, code) = self.ask_code(address).await;
        string(
            &self.call("email.finish", json!({"flow": flow, "code": code, "device": "Test"})).await["token"],
        )
    }

    pub async fn approve(&self, waiting: &Waiting) {
        self.call("approval.answer", json!({"code": waiting.said["code"], "approve": true})).await;
    }

    /// Returns the host's key.
    pub async fn enroll(&self, host: &Rig) -> Value {
        let enrolling = host.begin(&["enroll", &self.url, "--name", "desk"]);
        self.approve(&enrolling).await;
        enrolling.finish().await.unwrap()["host"].take()
    }

    /// A command line that knows `host` as `desk`, through this hub.
    pub async fn laptop(&self, host: &Rig) -> Rig {
        let laptop = Rig::prepare("");
        let link = host.field(&["pair"], "url");
        let link = format!("{}/#{}", self.url, link.split_once('#').unwrap().1);
        let connecting = laptop.begin(&["connect", &link, "--name", "desk"]);
        self.approve(&connecting).await;
        connecting.finish().await.unwrap();
        laptop
    }

    /// Reads one metric series from a hub whose config has [`METRICS`]. A missing series is 0.
    pub async fn metric(&self, series: &str) -> u64 {
        let request =
            http().get(format!("http://{}/metrics", self.rig.listen)).bearer_auth("sixteen-letters!");
        let text = request.send().await.unwrap().error_for_status().unwrap().text().await.unwrap();
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("daymark_hub_{series} ")));
        value.map_or(0, |value| value.parse().unwrap())
    }

    pub async fn until_metric(&self, series: &str, value: u64) {
        let began = Instant::now();
        while self.metric(series).await != value {
            assert!(began.elapsed() < TIMEOUT, "still waiting until {series} is {value}");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub fn audit(&self, kind: &str) -> Vec<Value> {
        self.rig.cli(&["hub", "audit"]).into_iter().filter(|entry| entry["type"] == kind).collect()
    }
}

impl Rig {
    pub fn begin(&self, args: &[&str]) -> Waiting {
        let mut command = self.command(&[&["--json"], args].concat());
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut waiting = Waiting {
            said: Value::Null,
            lines: BufReader::new(process.stdout.take().unwrap()).lines(),
            process,
        };
        waiting.read_on();
        waiting
    }

    /// The host that this command line knows as `desk`.
    pub async fn desk(&self) -> Result<Controller, daymark::Error> {
        Controller::named(&self.path("data"), "desk").await
    }

    /// Waits until the host reports this state for its hub connection.
    pub async fn until_hub(&self, state: &str) -> Value {
        until(&self.controller().await, "hub.watch", json!({}), |hub| hub["state"] == state).await
    }
}

impl Waiting {
    pub fn read_on(&mut self) {
        let line = self.lines.next().unwrap_or_else(|| panic!("{}", self.complaint()));
        self.said = serde_json::from_str(&line.unwrap()).unwrap();
    }

    /// The process's command line, which any user of the machine can read.
    pub fn arguments(&self) -> String {
        let pid = self.process.id().to_string();
        let listed = std::process::Command::new("ps").args(["-ww", "-o", "args=", "-p", &pid]).output();
        String::from_utf8(listed.unwrap().stdout).unwrap()
    }

    /// Waits for the command to exit. Returns its last line, or its error.
    pub async fn finish(mut self) -> Result<Value, String> {
        let end = move || match self.process.wait().unwrap().success() {
            true => Ok((self.read_on(), self.said.take()).1),
            false => Err(self.complaint()),
        };
        tokio::task::spawn_blocking(end).await.unwrap()
    }

    fn complaint(&mut self) -> String {
        std::io::read_to_string(self.process.stderr.take().unwrap()).unwrap()
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

/// Enough of SMTP to take messages. The browser tests use a real server.
fn mail_server() -> (u16, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (deliver, inbox) = mpsc::channel();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let _ = socket.set_nodelay(true);
            let mut lines = BufReader::new(&socket).lines().map_while(Result::ok);
            let say = |status| write!(&socket, "{status} ok\r\n");
            let _ = say(220);
            while let Some(line) = lines.next() {
                if line == "DATA" {
                    let _ = say(354);
                    let _ = deliver
                        .send(lines.by_ref().take_while(|line| line != ".").collect::<Vec<_>>().join("\n"));
                }
                let _ = say(if line == "QUIT" { 221 } else { 250 });
            }
        }
    });
    (port, inbox)
}
