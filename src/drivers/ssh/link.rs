//! One SSH connection that sessions share. Its control master runs under a keeper, so it ends with the host.

use std::{
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::Child,
    sync::{OnceCell, Semaphore, SetOnce},
    time::timeout,
};
use url::Url;
use uuid::Uuid;

use super::{
    Client, Result, Script,
    client::{Keeper, TIMEOUT},
    failed,
    ports::PortSockets,
    script::KEEPER,
    shell::{MAX_SHELLS, Shell},
};
use crate::{
    drivers::{environment::cache::Cache, keeper},
    events::label,
    protocol::Failure,
};

/// The most sessions that may be starting at once. sshd rejects too many unauthenticated connections.
const MAX_STARTING: usize = 4;
/// The size limit of each value that the machine reports: its home folder, PATH and scratch folder.
const MAX_REPORTED: u64 = 64 << 10;
/// After a session breaks, how long to wait for the master's error message.
const CLOSE_REASON_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Link {
    pub(super) client: Client,
    pub(super) socket: String,
    pub home: String,
    /// The PATH of a session that has read no profile.
    pub(super) bare_path: String,
    /// A private remote folder, which is removed when the link closes.
    pub(super) scratch: String,
    pub(super) login_shell: bool,
    pub(super) login: Cache,
    pub(super) locales: OnceCell<String>,
    pub(super) idle_shells: Mutex<Vec<Shell>>,
    pub(super) shells: Semaphore,
    starting: Semaphore,
    /// The remote port that is forwarded to the host.
    forwarded: OnceCell<u16>,
    pub(super) port_sockets: tokio::sync::Mutex<PortSockets>,
    /// Held from checking a save's target until replacing it, so that no other save comes in between.
    pub placing: tokio::sync::Mutex<()>,
    used: Mutex<Instant>,
    /// Set when the link closes, to the master's last error output.
    closed: SetOnce<String>,
}

/// The connection broke during an operation.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Lost(String);

impl Lost {
    pub(super) fn new(name: &str, stderr: &str) -> Self {
        let stderr = label(stderr.trim().lines().last().unwrap_or_default().trim_end_matches('.'), 300);
        let why = if stderr.is_empty() { stderr } else { format!(" ({stderr})") };
        Self(format!("The SSH connection to {name} was lost{why}. Trying again makes a new one."))
    }
}

impl From<Lost> for Failure {
    fn from(lost: Lost) -> Self {
        failed(lost)
    }
}

impl Link {
    /// Opens a link, which stays open until it breaks or has been unused for `idle`.
    pub(super) async fn open(
        client: Client,
        owner: Uuid,
        login_shell: bool,
        idle: Duration,
    ) -> Result<Weak<Self>> {
        let id = Uuid::new_v4().simple().to_string();
        let line = Uuid::new_v5(&owner, client.name.as_bytes()).simple().to_string();
        let socket = format!("ssh-{id}");
        let script = Script::from(KEEPER).call(["run_master", &line, &id])?;
        let mut master =
            client.start(keeper::command, &["-oControlMaster=yes", "-S", &socket], script).await?;

        let no_report = || {
            failed(format!(
                "The shell on {} did not tell its home folder, PATH and temporary folder, each as UTF-8 of at most 64 KiB.",
                client.name
            ))
        };
        let mut output = BufReader::new(master.stdout.take().ok_or_else(no_report)?);
        let mut read_value = async || {
            let mut bytes = Vec::new();
            timeout(TIMEOUT, (&mut output).take(MAX_REPORTED + 1).read_until(0, &mut bytes))
                .await
                .ok()?
                .ok()?;
            bytes.pop_if(|last| *last == 0).and(String::from_utf8(bytes).ok())
        };
        let (Some(home), Some(bare_path), Some(scratch)) =
            (read_value().await, read_value().await, read_value().await)
        else {
            return Err(no_report());
        };
        let link = Arc::new(Self {
            client,
            socket,
            home,
            bare_path,
            scratch,
            login_shell,
            login: Cache::default(),
            locales: OnceCell::new(),
            idle_shells: Mutex::default(),
            shells: Semaphore::new(MAX_SHELLS),
            starting: Semaphore::new(MAX_STARTING),
            forwarded: OnceCell::new(),
            port_sockets: Default::default(),
            placing: tokio::sync::Mutex::new(()),
            used: Mutex::new(Instant::now()),
            closed: SetOnce::new(),
        });
        let weak = Arc::downgrade(&link);
        tokio::spawn(link.keep(master, idle));
        Ok(weak)
    }

    async fn keep(self: Arc<Self>, mut master: Child, idle: Duration) {
        let unused = async {
            while !self.close_if_unused(idle) {
                tokio::time::sleep(idle / 4).await;
            }
        };
        tokio::select! {
            () = unused => {}
            stderr = keeper::read_tail(master.stderr.take()) => drop(self.closed.set(stderr.unwrap_or_default())),
        }
        self.idle_shells.lock().clear();
        // Waiting closes the master's input, which ends it.
        keeper::wait(master).await;
    }

    fn close_if_unused(self: &Arc<Self>, idle: Duration) -> bool {
        let mut used = self.used.lock();
        if Arc::strong_count(self) > 1 {
            *used = Instant::now();
        }
        used.elapsed() > idle && self.closed.set(String::new()).is_ok()
    }

    /// Resets the idle timer. Returns false if the link has closed.
    pub(super) fn touch(&self) -> bool {
        let mut used = self.used.lock();
        *used = Instant::now();
        !self.is_closed()
    }

    pub fn name(&self) -> &str {
        &self.client.name
    }

    pub fn is_closed(&self) -> bool {
        self.closed.initialized()
    }

    /// Expands a leading `~` to the remote home folder.
    pub fn expand(&self, path: &str) -> String {
        shellexpand::tilde_with_context(path, || Some(&self.home)).into()
    }

    pub(super) async fn lost(&self) -> Lost {
        let stderr = timeout(CLOSE_REASON_TIMEOUT, self.closed.wait()).await;
        Lost::new(self.name(), stderr.map_or("", String::as_str))
    }

    /// Starts a session. Past sshd's limit for one connection, usually ten, ssh opens another by itself.
    pub(super) async fn session(&self, script: Script) -> Result<Child> {
        self.session_under(keeper::command, script).await
    }

    pub(super) async fn session_under(&self, keeper: Keeper, script: Script) -> Result<Child> {
        let _permit = self.starting.acquire().await.map_err(failed)?;
        if self.is_closed() {
            return Err(self.lost().await.into());
        }
        self.client.start(keeper, &["-oControlMaster=no", "-S", &self.socket], script).await
    }

    /// Forwards a remote port to the host's `url`, and returns the URL for remote programs to use.
    pub async fn forward(&self, url: &Url) -> Result<Url> {
        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or(80);
        let open = async || {
            let printed = self.request_forwarding("-R", &format!("127.0.0.1:0:{host}:{port}")).await?;
            printed.trim().parse::<u16>().ok()
        };
        let refused = || {
            failed(format!(
                "{} did not forward a port. Check AllowTcpForwarding in its sshd_config.",
                self.name()
            ))
        };
        let port = self.forwarded.get_or_try_init(async || open().await.ok_or_else(refused)).await?;
        Url::parse(&format!("http://127.0.0.1:{port}{}", url.path())).map_err(failed)
    }

    /// Whether a remote port is the one that [`Self::forward`] has opened.
    pub fn leads_to_host(&self, port: u16) -> bool {
        self.forwarded.get() == Some(&port)
    }

    /// Asks the master for a forwarding, as `-L` or `-R` gives it. Returns what ssh printed, if it succeeded.
    pub(super) async fn request_forwarding(&self, direction: &str, route: &str) -> Option<String> {
        // Skip the user's config, or ssh would also request every forwarding in it.
        let argv =
            ["ssh", "-F", "/dev/null", "-S", &self.socket, "-O", "forward", direction, route, "master"];
        let mut child = self.client.command(keeper::command, &argv.map(Into::into)).spawn().ok()?;
        let _input = child.stdin.take();
        let output = timeout(TIMEOUT, child.wait_with_output()).await.ok()?.ok()?;
        String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
    }
}
