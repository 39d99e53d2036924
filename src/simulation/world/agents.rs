//! The steps and the faults of agents and their keepers.

use super::{Step, World};
use crate::{
    events::{Named, Revision, StreamId, conversation::*},
    simulation::{keeper::Keeper, log::name, random::Situation},
    store::Log,
};

impl World<'_> {
    /// Kills an agent that has work, or makes one with no work report that it is idle.
    pub(super) fn disturb_agent(&mut self) {
        let stream = self.random.pick(&self.conversations);
        let Some(keeper) = self.keepers.get_mut(&stream).filter(|it| it.has_room() && !it.agent.exited)
        else {
            return;
        };
        keeper.agent.must_exit = keeper.agent.has_work();
        if !keeper.agent.must_exit {
            keeper.spool(Report::Idle, self.checker.conversation(stream));
        }
        self.take(Step::Agent(stream));
    }

    pub(super) fn run_agent(&mut self, stream: StreamId) {
        let keeper = self.keepers.get_mut(&stream).expect("it has work");
        if keeper.has_room() && keeper.agent.has_work() {
            let report = keeper.agent.act(stream, self.calm, self.disk, &mut self.random, &mut self.checker);
            self.random.log(format!(
                "the agent of {}: {}",
                name(stream),
                report.as_ref().map_or("-", Named::name)
            ));
            if let Some(report) = report {
                if !keeper.is_attached() {
                    self.random.cover(Situation::OutputWithNoHost);
                }
                keeper.spool(report, self.checker.conversation(stream));
            }
        }
        if let Some((driver, batch)) = keeper.next_batch() {
            self.host.report(stream, driver, batch);
        }
    }

    pub(super) fn apply_effect(&mut self, stream: StreamId, revision: Revision, event: Event) {
        self.checker.conversation(stream).acted_on(revision);
        match event {
            Event::AgentLaunched => {
                self.keepers.insert(stream, Keeper::new(revision, !self.random.one_in(5)));
            }
            Event::AgentEnded => drop(self.keepers.remove(&stream)),
            _ if event.is_instruction() => {
                self.keepers.get_mut(&stream).map(|keeper| keeper.instruct(revision, event));
            }
            _ => {}
        }
    }

    /// A conversation's driver is gone. Now and then no host claims the keeper in time.
    pub(super) fn lose_driver(&mut self, stream: StreamId) {
        let Some(keeper) = self.keepers.get_mut(&stream) else { return };
        keeper.detach();
        if !keeper.outlives_host || self.random.one_in(6) {
            self.checker.conversation(stream).lost(keeper.launch);
            self.keepers.remove(&stream);
        }
    }

    pub(super) fn adopt(&mut self, stream: StreamId, driver: Revision, state: &Conversation) {
        let Some((keeper, kept)) = self.keepers.get_mut(&stream).zip(state.kept) else {
            self.random.cover(Situation::KeeperGone);
            return self.host.report(stream, driver, Report::NotFound { detail: String::new() });
        };
        keeper.adopt(driver, kept.checkpoint);
        if state.turn.is_some() {
            self.random.cover(Situation::TurnAdopted);
        }
        for &revision in &state.instructions {
            let events = self.disk.wait(self.disk.store.events(stream, revision - 1)).unwrap();
            if keeper.instruct(revision, events[0].event().unwrap()) {
                self.random.cover(Situation::InstructionRecovered);
            }
        }
    }
}
