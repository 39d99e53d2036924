//! A real sshd on loopback, with keys of its own, as the peer to compare with.

use std::{
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
};

use crate::rig::*;

pub struct Sshd {
    process: Child,
    config: String,
}

impl Sshd {
    pub async fn start(rig: &Rig) -> Self {
        let program = which::which_in("sshd", Some("/usr/sbin:/usr/local/sbin:/usr/bin"), "/")
            .expect("this benchmark needs OpenSSH's sshd");
        let path = |name: &str| rig.path(name).display().to_string();
        for key in ["host_key", "user_key"] {
            assert!(
                Command::new("ssh-keygen")
                    .args(["-q", "-t", "ed25519", "-N", "", "-f", &path(key)])
                    .status()
                    .unwrap()
                    .success()
            );
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let host_key = path("host_key");
        let user_key = path("user_key");
        let known = path("known_hosts");
        rig.write("known_hosts", &format!("[127.0.0.1]:{port} {}", rig.read("host_key.pub")));
        rig.write("sshd_config", &format!("ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nAuthorizedKeysFile {user_key}.pub\nStrictModes no\nPidFile none\nPermitUserRC no\nSetEnv HOME={}\nSubsystem sftp internal-sftp\n", path("home")));
        rig.write("ssh_config", &format!("Host peer\nHostName 127.0.0.1\nPort {port}\nIdentityFile {user_key}\nIdentitiesOnly yes\nUserKnownHostsFile {known}\nBatchMode yes\nLogLevel ERROR\n"));
        // Run as root, sshd wants this folder, which its service would make.
        let _ = std::fs::create_dir("/run/sshd");
        let process = Command::new(program)
            .args(["-D", "-e", "-f", &path("sshd_config")])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let sshd = Self { process, config: path("ssh_config") };
        eventually("sshd listens", || TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        sshd
    }

    /// `ssh` or `scp`, which know this server as `peer`.
    pub fn client(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(["-F", &self.config]).args(args);
        command
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
