//! A real PostgreSQL or NATS server on loopback, behind a password, which can be killed and started again.

use std::{
    fs,
    net::Ipv4Addr,
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::{Child, Command},
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, getuid, kill_process};
use tempfile::TempDir;
use tokio::net::TcpSocket;

pub const PASSWORD: &str = "marram-Qx7vZk29";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

pub struct Service {
    pub url: String,
    pub port: u16,
    pub process: Option<Child>,
    command: Command,
    /// The line that the server logs when it is ready.
    ready: &'static str,
    /// The signal that ends the server at once, with no orderly shutdown.
    fatal: Signal,
    dir: TempDir,
    /// Bound and not listening, which on Linux keeps the port from other tests while the server is down.
    _port: Option<TcpSocket>,
}

impl Service {
    pub fn postgres() -> Self {
        let dir = TempDir::new().unwrap();
        let root = getuid().is_root();
        fs::write(dir.path().join("password"), PASSWORD).unwrap();
        if root {
            chown(dir.path(), Some(NOBODY), None).unwrap();
        }
        let command = |name, args: &str| {
            let mut command = Command::new(program(name));
            command.args(args.split(' ')).current_dir(&dir).env_clear().env("LC_ALL", "C");
            if root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command
        };
        let made = command("initdb", "-D data -U hub -A scram-sha-256 --pwfile password --no-sync")
            .output()
            .unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        // Killing a process loses nothing that it has written, synced or not.
        let server = command("postgres", "-D data -h 127.0.0.1 -F --unix_socket_directories=");
        // SIGKILL would leave its children serving. SIGQUIT ends them all, and the next start is a crash recovery.
        Self::start(server, "postgres", "/postgres", "ready to accept connections", Signal::QUIT, dir)
    }

    pub fn nats() -> Self {
        let mut server = Command::new(program("nats-server"));
        server.args(["-a", "127.0.0.1", "--user", "hub", "--pass", PASSWORD]);
        Self::start(server, "nats", "", "Server is ready", Signal::KILL, TempDir::new().unwrap())
    }

    fn start(
        mut command: Command,
        scheme: &str,
        path: &str,
        ready: &'static str,
        fatal: Signal,
        dir: TempDir,
    ) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).and_then(|()| socket.bind((Ipv4Addr::LOCALHOST, 0).into())).unwrap();
        let port = socket.local_addr().unwrap().port();
        command.args(["-p", &port.to_string()]);
        let url = format!("{scheme}://hub:{PASSWORD}@127.0.0.1:{port}{path}");
        let _port = cfg!(target_os = "linux").then_some(socket);
        let mut service = Self { url, port, process: None, command, ready, fatal, dir, _port };
        service.launch();
        service
    }

    pub fn launch(&mut self) {
        let log = self.dir.path().join("log");
        let began = Instant::now();
        let process =
            self.process.insert(self.command.stderr(fs::File::create(&log).unwrap()).spawn().unwrap());
        let said = || fs::read_to_string(&log).unwrap();
        while !said().contains(self.ready) {
            assert!(process.try_wait().unwrap().is_none() && began.elapsed().as_secs() < 90, "{}", said());
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Restarts the server with these flags and a new `key` and `certificate`. Returns the certificate.
    pub fn secure(&mut self, flags: &[&str]) -> String {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out certificate \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -subj";
        let mut openssl = Command::new("openssl");
        openssl.args(request.split(' ')).arg(format!("/CN={}", self.port)).current_dir(&self.dir);
        assert!(openssl.output().unwrap().status.success());
        chown(self.dir.path().join("key"), getuid().is_root().then_some(NOBODY), None).unwrap();
        self.restart(flags);
        fs::read_to_string(self.dir.path().join("certificate")).unwrap()
    }

    pub fn restart(&mut self, flags: &[&str]) {
        self.kill();
        self.command.args(flags).current_dir(&self.dir);
        self.launch();
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = (kill_process(Pid::from_child(&process), self.fatal), process.wait());
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Debian keeps these outside an ordinary user's PATH.
fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin")).chain(["/usr/sbin".into()]);
    let found = folders.map(|folder| folder.join(name)).filter(|path| path.exists()).max();
    found
        .or_else(|| which::which(name).ok())
        .unwrap_or_else(|| panic!("these tests need {name}: see scripts/test"))
}
