//! The stand-in for Tailscale. A host finds it through its config, so a real one on the PATH is never run.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Rig, write_script};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tailscale");

pub struct Tailscale {
    /// The HTTPS proxy through which its sites are reached.
    pub proxy: String,
    daemon: Child,
    dir: TempDir,
}

impl Tailscale {
    pub fn start() -> Self {
        let dir = TempDir::new().unwrap();
        let command = format!("exec node '{SOURCE}/cli.mjs' {:?} \"$@\"", dir.path());
        write_script(&dir.path().join("tailscale"), &command);
        let mut node = Command::new("node");
        node.arg(format!("{SOURCE}/daemon.mjs")).arg(dir.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut daemon = node.spawn().unwrap();
        let ports = BufReader::new(daemon.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let proxy = format!("127.0.0.1:{}", serde_json::from_str::<Value>(&ports).unwrap()["proxy"]);
        Self { proxy, daemon, dir }
    }

    /// Prepares a machine that has this Tailscale and can reach its sites.
    pub fn machine(&self, config: &str) -> Rig {
        let mut rig = Rig::prepare(&format!(
            "tailscale_command = {:?}\nca_file = {:?}\n{config}",
            self.path("tailscale"),
            self.path("ca.crt")
        ));
        rig.env.push(("HTTPS_PROXY", format!("http://{}", self.proxy)));
        rig
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn set_node(&self, node: Value) {
        fs::write(self.path("node.json"), node.to_string()).unwrap();
    }

    pub fn config(&self) -> Value {
        serde_json::from_str(&self.read("serve.json")).unwrap_or(json!({}))
    }

    pub fn set_config(&self, config: &Value) {
        fs::write(self.path("serve.json"), config.to_string()).unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }
}

impl Drop for Tailscale {
    fn drop(&mut self) {
        let _ = (self.daemon.kill(), self.daemon.wait());
    }
}
