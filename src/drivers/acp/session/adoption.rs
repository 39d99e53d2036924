//! Takes over an agent that an earlier host left running, from a snapshot of that host's session.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{
    Instruction, Instructions, OpenRequest, Phase, Reporter, Session, TurnFlags,
    commands::{Commands, SavedCommands},
    commit::Progress,
};
use crate::{
    drivers::{
        acp::{
            connection::{Connection, ConnectionState},
            updates::Updates,
        },
        agent_keeper::{Folder, Unreachable},
        agents::Profile,
    },
    events::{
        AskId, Revision,
        conversation::{Checkpoint, Report},
    },
};

/// A snapshot is read by the next version of Daymark. Give a new field a default, and raise this number for
/// any other change, at the cost of the turns that are running during that upgrade.
const FORMAT: u32 = 1;

/// After this many adoptions with no progress, the agent is given up if the cause is a panic. If the cause is
/// a failing log, each further adoption first waits for `BACK_OFF_PAUSES` pauses.
const QUICK_ATTEMPTS: u32 = 10;
const BACK_OFF_PAUSES: u32 = 15;

pub struct Adoption {
    pub profile: Profile,
    pub folder: Arc<Folder>,
    /// The last checkpoint in the log.
    pub checkpoint: Checkpoint,
    /// The instructions after that checkpoint, oldest first.
    pub backlog: Vec<(Revision, Instruction)>,
}

/// A session's state as a snapshot has it. Timeouts are left out, and start again.
#[derive(Serialize, Deserialize)]
struct Saved<U> {
    format: u32,
    agent: ConnectionState,
    id: String,
    context: String,
    updates: U,
    phase: Phase,
    turn: TurnFlags,
    replaying: bool,
    idle_since: SystemTime,
    commands: SavedCommands,
    steering: Option<u64>,
    asks: HashMap<AskId, OpenRequest>,
    pending_setting: Option<(u64, String, String)>,
    instructed: Revision,
    deferred: Vec<Revision>,
}

/// Continues a session, as `run` would have. If the agent cannot be taken over, it reports that.
pub async fn adopt(adoption: Adoption, mut instructions: Instructions, reporter: &Reporter) -> Result<()> {
    let (mut session, backlog) = match Session::restore(adoption, reporter).await {
        Ok(restored) => restored,
        Err(error) => {
            tracing::info!("the agent cannot be taken over: {error:#}");
            let detail = if error.is::<Unreachable>() {
                String::new()
            } else {
                format!(
                    "This turn was interrupted, because the host could not take its agent over: {error:#}."
                )
            };
            return (reporter.commit)(Report::NotFound { detail }).await;
        }
    };
    let run = async {
        session.report(Report::Found);
        session.commit().await?;
        for (revision, instruction) in backlog {
            session.receive(revision, instruction).await?;
        }
        session.catch_up();
        session.run_loop(&mut instructions).await
    };
    let ending = run.await;
    session.end(ending).await
}

impl<'a> Session<'a> {
    pub(super) fn save(&mut self) -> Result<Vec<u8>> {
        let commands = self.commands.save();
        Ok(serde_json::to_vec(&Saved {
            format: FORMAT,
            agent: self.agent.state.clone(),
            id: self.id.clone(),
            context: self.context.clone(),
            updates: &self.updates,
            phase: self.phase.clone(),
            turn: self.turn,
            replaying: self.replaying,
            idle_since: SystemTime::now() - self.idle_since.elapsed(),
            commands,
            steering: self.steering.map(|(request, _)| request),
            asks: self.asks.clone(),
            pending_setting: self.pending_setting.clone(),
            instructed: self.instructed,
            deferred: self.deferred.iter().map(|(revision, _)| *revision).collect(),
        })?)
    }

    /// Rebuilds the session as it was at the checkpoint. Also returns the instructions that it has not had.
    async fn restore(
        Adoption { profile, folder, checkpoint, backlog }: Adoption,
        reporter: &'a Reporter,
    ) -> Result<(Self, Vec<(Revision, Instruction)>)> {
        if folder.count_attempt(checkpoint.offset) > QUICK_ATTEMPTS {
            ensure!(!folder.last_driver_panicked(), "its output makes the host hit a bug");
            for _ in 0..BACK_OFF_PAUSES {
                reporter.pause.wait(anyhow!("its output cannot be stored")).await?;
            }
        }
        // Snapshots are not synced, so they can be missing after a power cut, which also ended the keeper.
        let snapshot = folder.snapshots.newest(checkpoint.step).await.context(Unreachable)?;
        let saved = parse(&snapshot.state)?;
        let offset = saved.agent.offset;
        let (link, output) = folder.attach(offset, snapshot.input).await?;
        folder.hold_slot(|| profile.slots.try_take());

        let (deferred, backlog): (Vec<_>, _) =
            backlog.into_iter().partition(|(revision, _)| saved.deferred.contains(revision));
        let now = Instant::now();
        let idle_for = saved.idle_since.elapsed().unwrap_or(Duration::ZERO);
        let commands = Commands::restore(saved.commands, link.pid);
        let agent = Connection::restore(&profile, saved.agent, link, output)?;
        let mut session = Self {
            id: saved.id,
            context: saved.context,
            updates: saved.updates,
            phase: saved.phase,
            turn: saved.turn,
            replaying: saved.replaying,
            idle_since: now.checked_sub(idle_for).unwrap_or(now),
            commands,
            steering: saved.steering.map(|request| (request, now + profile.start_timeout)),
            asks: saved.asks,
            pending_setting: saved.pending_setting,
            instructed: saved.instructed,
            deferred: deferred.into(),
            progress: Some(Progress {
                folder: folder.clone(),
                step: checkpoint.step,
                serial: snapshot.serial,
                offset,
            }),
            ..Self::new(agent, profile.idle_timeout, profile.slots, folder.path.clone(), reporter)
        };
        if let Phase::Idle { .. } = session.phase {
            session.become_idle();
        }
        // The log already has what these lines produced. They are read only for their effect on the state.
        while session.agent.offset() < checkpoint.offset {
            let incoming = session.agent.next().await?;
            session.apply_incoming(incoming)?;
            session.updates.take();
        }
        Ok((session, backlog))
    }
}

fn parse(state: &[u8]) -> Result<Saved<Updates>> {
    let saved: Saved<Updates> = serde_json::from_slice(state).context("its snapshot cannot be read")?;
    ensure!(saved.format == FORMAT, "its snapshot is of format {}", saved.format);
    Ok(saved)
}

/// If this fails, an upgrade would interrupt every running turn.
#[test]
fn a_snapshot_of_format_1_can_be_read() {
    use serde_json::Value;

    /// A renamed field would be read as its default, and so be missing when it is written again.
    fn is_within(old: &Value, new: &Value) -> bool {
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => {
                old.iter().all(|(name, old)| new.get(name).is_some_and(|new| is_within(old, new)))
            }
            (Value::Array(old), Value::Array(new)) => {
                old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_within(old, new))
            }
            _ => old == new,
        }
    }
    let stored = include_bytes!("../../../../tests/golden/agent-snapshot-1.json");
    let again = serde_json::to_vec(&parse(stored).unwrap()).unwrap();
    let old: Value = serde_json::from_slice(stored).unwrap();
    let new: Value = serde_json::from_slice(&again).unwrap();
    assert!(is_within(&old, &new), "{new}");
}
