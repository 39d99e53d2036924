//! A test site on loopback, and drivers for the browser's two users: the agent and a person.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex, OnceLock},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use daymark::{Error, Feed, Piece, Sender};
use serde_json::{Value, json};

use super::{Chat, Rig, Workspace, eventually, until};

/// The config of a browser that reaches loopback only. More keys of its table may follow.
pub const BROWSER: &str = r#"[browser]
args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
"#;

/// Begins a page whose controls each have a row, for [`Holder::click_row`].
pub const ROWS: &str = "<style>body { margin: 0 } \
    input, button, a { display: block; box-sizing: border-box; width: 300px; height: 40px; margin: 0 }</style>";
/// The password of the user `ana`, for a site's `/private`.
pub const PRIVATE_PASSWORD: &str = "Qx7v:Zk29";

#[derive(Clone)]
pub struct Site {
    pub port: u16,
    /// The path and the body of each request.
    requests: Arc<Mutex<Vec<(String, String)>>>,
    released: Arc<OnceLock<()>>,
}

impl Site {
    /// Serves HTML by path. `/to?ADDRESS` redirects, and a path that ends in `.csv` is a download.
    /// `/held?ADDRESS` redirects and `/held.csv` ends only after [`Self::release`]. `/private` needs a password.
    /// In a page, `PORT` is the site's port and `tell(text)` reports to [`Self::told`].
    pub fn serve(pages: &[(&str, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
            released: Arc::default(),
        };
        let page = |html: &str| html.replace("PORT", &site.port.to_string());
        let pages: Arc<HashMap<_, _>> =
            Arc::new(pages.iter().map(|(path, html)| (path.to_string(), page(html))).collect());
        let server = site.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let server = server.clone();
                let pages = pages.clone();
                std::thread::spawn(move || server.answer(socket, &pages));
            }
        });
        site
    }

    fn answer(&self, mut socket: TcpStream, pages: &HashMap<String, String>) -> Option<()> {
        const PRELUDE: &str = "<!doctype html><meta charset=utf-8><script>let told = Promise.resolve(); \
            const tell = (body) => void (told = told.then(() => fetch('/told', {method: 'POST', body})))</script>";
        let mut reader = BufReader::new(&socket);
        let head: Vec<_> =
            (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let target = head.first()?.split(' ').nth(1)?;
        let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
        let body = std::io::read_to_string(reader.take(length.unwrap_or(0))).ok()?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        self.requests.lock().unwrap().push((path.into(), body));
        let credentials = format!("ana:{PRIVATE_PASSWORD}");
        let basic = format!("Basic {}", BASE64_STANDARD.encode(&credentials));
        let (status, body) = match pages.get(path) {
            _ if path == "/held" => {
                self.released.wait();
                (format!("302 Found\r\nLocation: {query}"), String::new())
            }
            _ if path == "/held.csv" => {
                write!(socket, "HTTP/1.1 200 OK\r\nContent-Type: text/csv\r\n\r\n{}", "1,2\n".repeat(1000))
                    .ok()?;
                self.released.wait();
                return Some(());
            }
            _ if path == "/private" && head.contains(&format!("Authorization: {basic}")) => {
                ("200 OK\r\nContent-Type: text/html".into(), format!("Welcome, {credentials}, by {basic}"))
            }
            _ if path == "/private" => {
                ("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"Dock\"".into(), "Keep out.".into())
            }
            _ if path == "/to" => (format!("302 Found\r\nLocation: {query}"), String::new()),
            Some(text) if path.ends_with(".csv") => {
                ("200 OK\r\nContent-Disposition: attachment".into(), text.clone())
            }
            Some(html) => ("200 OK\r\nContent-Type: text/html".into(), format!("{PRELUDE}{html}")),
            None => ("204 No Content".into(), String::new()),
        };
        write!(
            socket,
            "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
            body.len()
        )
        .ok()
    }

    pub fn release(&self) {
        self.released.get_or_init(|| ());
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The bodies of the requests for a path.
    pub fn got(&self, path: &str) -> Vec<String> {
        self.requests.lock().unwrap().iter().filter(|it| it.0 == path).map(|it| it.1.clone()).collect()
    }

    pub async fn told(&self, text: &str) {
        eventually(&format!("the page tells {text:?}"), || self.got("/told").iter().any(|it| it == text))
            .await;
    }
}

impl Chat {
    /// Has the scripted agent begin a call of one of the host's tools.
    pub async fn begin(&self, tool: &str, input: Value) {
        self.send(&format!("mcp {tool} {input}")).await;
    }

    /// What a tool returns. A failure begins with `Failed: `.
    pub async fn tool(&self, tool: &str, input: Value) -> String {
        self.begin(tool, input).await;
        self.result().await
    }

    pub async fn result(&self) -> String {
        self.until(|chat| chat["state"] == "idle").await;
        self.reply().await
    }
}

/// The reference of the element with this label in a page's text.
#[track_caller]
pub fn reference(page: &str, label: &str) -> String {
    let pattern = regex::Regex::new(&format!(r"\[(e[0-9]+) [a-z ]+: {label}")).unwrap();
    pattern.captures(page).unwrap_or_else(|| panic!("{label} is not in {page}"))[1].into()
}

/// A device that watches a conversation's tabs, on a tunnel of its own.
pub struct Watcher {
    pub work: Workspace,
    conversation: Value,
    seen: Sender,
    frames: Feed<Value>,
}

pub struct Holder {
    pub input: Sender,
    pub handled: Feed<Value>,
}

impl Watcher {
    pub async fn of(rig: &Rig, chat: &Chat) -> Self {
        let work = rig.workspace().await;
        let conversation = json!({"conversation": chat.id});
        let (seen, mut frames) =
            work.host.duplex("browser.watch", work.with(conversation.clone())).await.unwrap();
        assert_eq!(frames.next().await.unwrap(), Some(json!({"type": "watching"})));
        Self { work, conversation, seen, frames }
    }

    /// The next frame, and its JPEG.
    pub async fn frame(&mut self) -> (Value, Vec<u8>) {
        let frame = self.frames.next().await.unwrap().unwrap();
        let mut jpeg = Vec::new();
        while frame["size"] != jpeg.len() {
            let Some(Piece::Bytes(bytes)) = self.frames.piece().await.unwrap() else {
                panic!("a frame is cut")
            };
            jpeg.extend(bytes);
        }
        self.seen.message(&json!({"type": "seen"})).await.unwrap();
        (frame, jpeg)
    }

    pub async fn take(&self) -> Result<Holder, Error> {
        self.work.host.call::<Value>("browser.take", self.work.with(self.conversation.clone())).await?;
        let (input, handled) = self.work.host.duplex("browser.input", self.work.with(json!({}))).await?;
        Ok(Holder { input, handled })
    }
}

impl Workspace {
    pub async fn browser(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        until(&self.host, "browser.status", self.with(json!({})), wanted).await
    }
}

impl Holder {
    /// Why the input was refused, or null.
    pub async fn attempt(&mut self, input: Value) -> Value {
        self.input.message(&input).await.unwrap();
        self.handled.next().await.unwrap().unwrap()["refused"].take()
    }

    pub async fn apply(&mut self, input: Value) {
        assert_eq!(self.attempt(input).await, Value::Null);
    }

    pub async fn click(&mut self, x: u32, y: u32) {
        for kind in ["down", "up"] {
            self.apply(json!({"type": kind, "x": x, "y": y})).await;
        }
    }

    pub async fn click_row(&mut self, row: u32) {
        self.click(20, 40 * row + 15).await;
    }

    pub async fn press(&mut self, key: &str, modifiers: &[&str]) {
        for kind in ["key_down", "key_up"] {
            self.apply(json!({"type": kind, "key": key, "modifiers": modifiers})).await;
        }
    }
}
