//! Sets up a real agent against the scripted model. `tests/agents/install` installs the agents.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use crate::rig::*;

/// Each real agent takes hundreds of megabytes and seconds of CPU time to start, so few run at once.
pub static AGENT_SLOTS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(2);

/// The scripted model's server. It ends when its input closes.
pub struct Model {
    process: Child,
    url: String,
}

impl Model {
    pub fn start() -> Self {
        let mut process = node("model.mjs").spawn().unwrap();
        let ready = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = string(&serde_json::from_str::<Value>(&ready).unwrap()["url"]);
        Self { process, url }
    }

    /// Writes the host's config, with `settings` and the agent. `flags` are those of `real.mjs`.
    pub fn configure(&self, rig: &Rig, agent: &str, flags: &[&str], mut settings: Value) {
        let setup =
            node("real.mjs").arg(agent).arg(rig.path("home")).arg(&self.url).args(flags).output().unwrap();
        let errors = String::from_utf8_lossy(&setup.stderr);
        assert!(setup.status.success(), "Run tests/agents/install first. {errors}");
        let definition: Value = serde_json::from_slice(&setup.stdout).unwrap();
        settings["agents"] = json!({agent: definition});
        settings["agent_start_seconds"] = 90.into();
        settings["login_shell"] = false.into();
        rig.configure(&toml::to_string(&settings).unwrap());
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.process.wait().unwrap();
    }
}

fn node(script: &str) -> Command {
    let mut command = Command::new("node");
    command.arg(format!("{AGENTS}/{script}")).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

pub fn start(location: Location, agent: &str) -> (Rig, Model) {
    let model = Model::start();
    let mut rig = Rig::prepare_at(location, "");
    model.configure(&rig, agent, &[], json!({}));
    rig.serve();
    (rig, model)
}
