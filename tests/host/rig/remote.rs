//! Another machine: a real sshd on loopback, with keys of its own, whose sessions have the rig's home folder.
//! One sshd is started for each connection, as inetd would, so the port is fixed and a test can cut a connection.

use std::{
    fs,
    io::Read,
    net::{Shutdown, TcpListener, TcpStream},
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::Arc,
};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::Rig;

/// Where a test's workspace is.
#[derive(Clone, Copy, PartialEq)]
pub enum Location {
    Local,
    /// Behind the connection `far`.
    Ssh,
}

/// Every connection so remote. `None` once the machine is gone.
type Lines = Arc<Mutex<Option<Vec<(TcpStream, Child)>>>>;

pub struct Remote {
    pub port: u16,
    dir: TempDir,
    lines: Lines,
}

/// sshd gives each terminal to the group `tty`. Where the system has not already, as in some containers, only root
/// may. Anyone else's sshd then runs in a user namespace in which their own group is that one.
struct TtyGroup(Child);

impl TtyGroup {
    fn if_needed() -> Option<Self> {
        let mounts = fs::read_to_string("/proc/mounts").ok()?;
        let terminals = mounts.lines().rfind(|mount| mount.contains(" /dev/pts "))?;
        let user = rustix::process::getuid();
        if user.is_root() || terminals.contains("gid=") {
            return None;
        }
        let mut command = Command::new("unshare");
        command.arg(format!("--map-user={}", user.as_raw())).args([
            "--map-group=tty",
            "sh",
            "-c",
            "echo; exec cat",
        ]);
        let mut holder = Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let made = holder.0.stdout.take().unwrap().read_exact(&mut [0]);
        made.expect("these tests need root, user namespaces, or /dev/pts mounted with the gid of tty");
        Some(holder)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(which::which("nsenter").unwrap());
        command.args(["--user", "--preserve-credentials", "--target", &self.0.id().to_string()]).arg(program);
        command
    }
}

impl Drop for TtyGroup {
    /// `wait` closes the child's input, which ends it.
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

impl Remote {
    fn start(home: &Path) -> Self {
        let sshd = which::which_in("sshd", Some("/usr/sbin:/usr/local/sbin:/usr/bin"), "/")
            .expect("these tests need OpenSSH's sshd");
        // Run as root, sshd wants this folder, which its service would make.
        let _ = fs::create_dir("/run/sshd");
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let remote =
            Self { port, dir: TempDir::new().unwrap(), lines: Arc::new(Mutex::new(Some(Vec::new()))) };
        let dir = remote.dir.path().display();
        let home = home.display();
        let path = std::env::var("PATH").unwrap();

        ["host_key", "user_key"].iter().for_each(|key| remote.new_key(key));
        fs::copy(remote.path("user_key.pub"), remote.path("authorized_keys")).unwrap();
        fs::create_dir(remote.path("tmp")).unwrap();
        remote.write("known_hosts", &format!("[127.0.0.1]:{port} {}", remote.read("host_key.pub")));
        remote.write("rc", "[ -t 1 ] || { echo Welcome; echo You have mail >&2; }\n");
        remote.write(
            "sshd_config",
            &format!(
                "HostKey {dir}/host_key\nAuthorizedKeysFile {dir}/authorized_keys\nStrictModes no\nPermitUserRC no\n\
                 KexAlgorithms curve25519-sha256\nSetEnv HOME={home} TMPDIR={dir}/tmp \"PATH={path}\" MACHINE=far\n\
                 ForceCommand exec sh -c '. {dir}/rc; eval \"$SSH_ORIGINAL_COMMAND\"'\n"
            ),
        );
        remote.write(
            "ssh_config",
            &format!(
                "Host far\nHostName 127.0.0.1\nPort {port}\nIdentityFile {dir}/user_key\n\
                 Host *\nIdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {dir}/known_hosts\n"
            ),
        );

        let namespace = TtyGroup::if_needed();
        let lines = remote.lines.clone();
        let config = remote.path("sshd_config");
        let log = remote.path("log");
        std::thread::spawn(move || {
            for line in listener.incoming().flatten() {
                let mut lines = lines.lock();
                let Some(lines) = lines.as_mut() else { return };
                line.set_nodelay(true).unwrap();
                let end = || OwnedFd::from(line.try_clone().unwrap());
                let mut command =
                    namespace.as_ref().map_or_else(|| Command::new(&sshd), |it| it.command(&sshd));
                command.env_clear().arg("-i").arg("-f").arg(&config).arg("-E").arg(&log);
                let process = command.stdin(end()).stdout(end()).spawn();
                lines.push((line, process.unwrap()));
            }
        });
        remote
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// `sshd_config` is read for each connection, and `rc` by each session.
    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn append(&self, name: &str, text: &str) {
        self.write(name, &format!("{}{text}\n", self.read(name)));
    }

    pub fn new_key(&self, name: &str) {
        let _ = fs::remove_file(self.path(name));
        let mut command = Command::new("ssh-keygen");
        assert!(
            command
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(self.path(name))
                .status()
                .unwrap()
                .success()
        );
    }

    /// How many connections there have been.
    pub fn connections(&self) -> usize {
        self.lines.lock().iter().flatten().count()
    }

    pub fn open_connections(&self) -> usize {
        let mut lines = self.lines.lock();
        lines.iter_mut().flatten().map(|(_, sshd)| sshd.try_wait().unwrap()).filter(Option::is_none).count()
    }

    /// Drops all traffic without closing any connection, until the returned guard is dropped.
    pub fn cut_silently(&self) -> impl Drop + use<> {
        let first: Vec<_> =
            self.lines.lock().iter().flatten().map(|(_, sshd)| sshd.id().to_string()).collect();
        let all = Command::new("ps").args(["-A", "-o", "pid=,ppid=,comm="]).output().unwrap().stdout;
        let ours = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [pid, parent, name]
                if name.starts_with("sshd") && first.iter().any(|it| it == pid || it == parent) =>
            {
                Pid::from_raw(pid.parse().unwrap())
            }
            _ => None,
        };
        let frozen: Vec<_> = String::from_utf8_lossy(&all).lines().filter_map(ours).collect();
        let signal =
            move |signal| frozen.iter().for_each(|&pid| kill_process(pid, signal).unwrap_or_default());
        signal(Signal::STOP);
        self.cut();
        scopeguard::guard((), move |()| signal(Signal::CONT))
    }

    /// Breaks every connection.
    pub fn cut(&self) {
        self.lines.lock().iter().flatten().for_each(|(line, _)| drop(line.shutdown(Shutdown::Both)));
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.cut();
        let lines = self.lines.lock().take();
        // Wake the accepting thread, so that it exits.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
        lines.into_iter().flatten().for_each(|(_, mut sshd)| drop(sshd.wait()));
        if std::thread::panicking() {
            eprintln!("sshd's log:\n{}", self.read("log"));
        }
    }
}

impl Rig {
    pub fn prepare_at(location: Location, config: &str) -> Self {
        let mut rig = Self::prepare("");
        rig.remote = (location == Location::Ssh).then(|| Remote::start(&rig.path("home")));
        rig.configure(config);
        rig
    }

    pub fn start_at(location: Location, config: &str) -> Self {
        let mut rig = Self::prepare_at(location, config);
        rig.serve();
        rig
    }

    pub fn remote(&self) -> &Remote {
        self.remote.as_ref().unwrap()
    }

    /// How the command line names a path at the rig's location.
    pub fn place(&self, name: &str) -> String {
        format!("{}{}", if self.remote.is_some() { "far:" } else { "" }, self.path(name).display())
    }
}
