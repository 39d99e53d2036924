//! Finds the ports that a workspace's programs listen on. Each program that the host starts in a workspace
//! gets a variable that marks it, and `listening.sh` looks for that mark on the workspace's machine.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::{Result, own};
use crate::{
    drivers::{ssh::Script, workspace::Workspace},
    events::label,
    protocol::{Code, ports::ListeningPort},
};

pub const MARK_VARIABLE: &str = "DAYMARK_WORKSPACE_MARK";

const SCRIPT: &str = include_str!("listening.sh");
/// The most ports in a list. The lowest are kept, since the system assigns temporary ports from the top.
const MAX_LISTED: usize = 64;
const MAX_OUTPUT: usize = 1 << 20;
const MAX_NAME: usize = 40;

/// The variable that marks the programs of the workspace whose folder is `root`.
pub fn mark(root: &str) -> (&'static str, String) {
    (MARK_VARIABLE, Uuid::new_v5(&Uuid::NAMESPACE_URL, root.as_bytes()).simple().to_string())
}

pub async fn list(workspace: &dyn Workspace) -> Result<Vec<ListeningPort>> {
    let (name, value) = mark(workspace.root());
    let script = Script::from(SCRIPT).call(["listening", &format!("{name}={value}")])?;
    let printed = match workspace.link() {
        Some(link) => link.run_job(script).await?.map_err(|error| {
            Code::SshFailed.because(format!("Cannot list the ports on {}: {}.", link.name(), error.cause()))
        })?,
        None => {
            let argv = vec!["sh".into(), "-c".into(), script.to_string().into()];
            // Without the mark, the script finds no process in an idle workspace, and ends early.
            workspace.program(argv).await?.with([(name, "")]).finish(MAX_OUTPUT).await?.stdout
        }
    };
    Ok(parse(&String::from_utf8_lossy(&printed), |port| workspace.link().is_none() && own::contains(port)))
}

fn parse(printed: &str, is_own: impl Fn(u16) -> bool) -> Vec<ListeningPort> {
    let found: BTreeMap<u16, &str> = printed
        .lines()
        .filter_map(|line| line.split_once(' '))
        .filter_map(|(port, program)| Some((port.parse().ok()?, program)))
        .filter(|(port, _)| !is_own(*port))
        .collect();
    let describe = |(port, program)| ListeningPort { port, program: label(program, MAX_NAME) };
    found.into_iter().take(MAX_LISTED).map(describe).collect()
}

#[test]
fn the_lowest_64_ports_are_listed_once_each() {
    let lines = |count: u16| (0..count).rev().map(|n| format!("{} my server\n", 100 + n)).collect::<String>();
    assert_eq!(parse(&lines(64).repeat(2), |_| false).len(), 64);
    let listed = parse(&(lines(65) + "junk\n70000 x\n99 daymark\n"), |port| port == 99);
    assert_eq!((listed.len(), listed[63].port, &*listed[0].program), (64, 163, "my server"));
}
