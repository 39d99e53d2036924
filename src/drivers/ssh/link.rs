//! One connection to a machine, which sessions share. Its master runs under a keeper, and so ends with the host.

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
    run::KEEPER,
    shell::{MAX_SHELLS, Shell},
};
use crate::{
    drivers::{environment::cache::Cache, keeper},
    events::label,
    protocol::Failure,
};

/// Sessions that may be starting at once. sshd turns away a crowd of connections that have yet to sign in.
const MAX_STARTING: usize = 4;
/// Of each thing that a machine tells of itself.
const MAX_FACT: u64 = 64 << 10;
/// After a session has broken off, how long its master gets to say why.
const LAST_WORDS_TIME: Duration = Duration::from_secs(2);

pub struct Link {
    pub(super) client: Client,
    socket: String,
    pub home: String,
    /// The PATH of a session that has read no profile.
    pub(super) bare_path: String,
    /// A private folder there, which lasts no longer than the link.
    pub(super) scratch: String,
    pub(super) login_shell: bool,
    pub(super) login: Cache,
    pub(super) locales: OnceCell<String>,
    pub(super) idle_shells: Mutex<Vec<Shell>>,
    pub(super) shells: Semaphore,
    starting: Semaphore,
    /// The port there that leads to the host.
    forwarded: OnceCell<u16>,
    /// Between checking what a save replaces and replacing it, no other save may come.
    pub placing: tokio::sync::Mutex<()>,
    used: Mutex<Instant>,
    /// What the master said as it ended.
    closed: SetOnce<String>,
}

/// The connection broke while something was under way.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Lost(String);

impl Lost {
    pub(super) fn new(name: &str, said: &str) -> Self {
        let said = label(said.trim().lines().last().unwrap_or_default().trim_end_matches('.'), 300);
        let why = if said.is_empty() { said } else { format!(" ({said})") };
        Self(format!("The SSH connection to {name} was lost{why}. Trying again makes a new one."))
    }
}

impl From<Lost> for Failure {
    fn from(lost: Lost) -> Self {
        failed(lost)
    }
}

impl Link {
    /// It stays open until it breaks, or has gone unused for `idle`.
    pub(super) async fn open(
        client: Client,
        owner: Uuid,
        login_shell: bool,
        idle: Duration,
    ) -> Result<Weak<Self>> {
        let id = Uuid::new_v4().simple().to_string();
        let line = Uuid::new_v5(&owner, client.name.as_bytes()).simple().to_string();
        let socket = format!("ssh-{id}");
        let script = Script::from(KEEPER).call(["attend", &line, &id])?;
        let mut master =
            client.start(keeper::command, &["-oControlMaster=yes", "-S", &socket], script).await?;

        let mute = || {
            failed(format!(
                "The shell on {} did not tell its home folder, PATH and temporary folder, each as UTF-8 of at most 64 KiB.",
                client.name
            ))
        };
        let mut output = BufReader::new(master.stdout.take().ok_or_else(mute)?);
        let mut fact = async || {
            let mut bytes = Vec::new();
            timeout(TIMEOUT, (&mut output).take(MAX_FACT + 1).read_until(0, &mut bytes)).await.ok()?.ok()?;
            bytes.pop_if(|last| *last == 0).and(String::from_utf8(bytes).ok())
        };
        let (Some(home), Some(bare_path), Some(scratch)) = (fact().await, fact().await, fact().await) else {
            return Err(mute());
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
            said = keeper::read_tail(master.stderr.take()) => drop(self.closed.set(said.unwrap_or_default())),
        }
        self.idle_shells.lock().clear();
        // This closes its input, which ends it.
        keeper::wait(master).await;
    }

    fn close_if_unused(self: &Arc<Self>, idle: Duration) -> bool {
        let mut used = self.used.lock();
        if Arc::strong_count(self) > 1 {
            *used = Instant::now();
        }
        used.elapsed() > idle && self.closed.set(String::new()).is_ok()
    }

    /// Keeps it open for a while longer, unless it has closed.
    pub(super) fn claim(&self) -> bool {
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

    /// `path` with a leading `~` as the home folder there.
    pub fn expand(&self, path: &str) -> String {
        shellexpand::tilde_with_context(path, || Some(&self.home)).into()
    }

    pub(super) async fn lost(&self) -> Lost {
        let said = timeout(LAST_WORDS_TIME, self.closed.wait()).await;
        Lost::new(self.name(), said.map_or("", String::as_str))
    }

    /// Past the sessions that sshd allows on one connection, usually ten, ssh makes another by itself.
    pub(super) async fn session(&self, script: Script) -> Result<Child> {
        self.session_under(keeper::command, script).await
    }

    pub(super) async fn session_under(&self, keeper: Keeper, script: Script) -> Result<Child> {
        let _turn = self.starting.acquire().await.map_err(failed)?;
        if self.is_closed() {
            return Err(self.lost().await.into());
        }
        self.client.start(keeper, &["-oControlMaster=no", "-S", &self.socket], script).await
    }

    /// The address at which programs there reach `url`, which is the host's own.
    pub async fn forward(&self, url: &Url) -> Result<Url> {
        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or(80);
        let open = async || {
            let route = format!("127.0.0.1:0:{host}:{port}");
            // With the user's config, ssh would also ask for each forwarding in that.
            let argv =
                ["ssh", "-F", "/dev/null", "-S", &self.socket, "-O", "forward", "-R", &route, "master"];
            let mut child = self.client.command(keeper::command, &argv.map(Into::into)).spawn().ok()?;
            let _input = child.stdin.take();
            let output = timeout(TIMEOUT, child.wait_with_output()).await.ok()?.ok()?;
            str::from_utf8(&output.stdout).ok()?.trim().parse::<u16>().ok()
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
}
