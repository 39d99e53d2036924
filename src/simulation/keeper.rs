//! A simulated keeper, and the driver that commits its spool. The spool holds reports in place of bytes.

use super::{agent::Agent, checker::ConversationModel};
use crate::events::{Digest, Revision, conversation::*};

/// Past this many reports that are not stored, the agent blocks.
const CAPACITY: usize = 4;

pub struct Keeper {
    pub launch: Revision,
    pub agent: Agent,
    /// False for an agent that ends with its driver, as one over SSH does.
    pub outlives_host: bool,
    spool: Vec<Report>,
    /// How many reports the keeper has been told are stored.
    released: usize,
    /// The revision of the last instruction that reached the agent. A real driver has this in its snapshot.
    instructed: Revision,
    driver: Option<Driver>,
}

struct Driver {
    /// The revision that started the driver.
    id: Revision,
    stored: Checkpoint,
    /// The checkpoint of the batch that the host has not answered yet.
    pending: Option<Checkpoint>,
    seeking: bool,
}

impl Keeper {
    pub fn new(launch: Revision, outlives_host: bool) -> Self {
        let driver = Driver { id: launch, stored: Checkpoint::default(), pending: None, seeking: false };
        let agent = Agent::default();
        Self {
            launch,
            agent,
            outlives_host,
            spool: Vec::new(),
            released: 0,
            instructed: 0,
            driver: Some(driver),
        }
    }

    pub fn is_attached(&self) -> bool {
        self.driver.is_some()
    }

    pub fn has_room(&self) -> bool {
        self.spool.len() - self.released < CAPACITY
    }

    pub fn has_work(&self) -> bool {
        (self.has_room() && self.agent.has_work()) || self.has_batch()
    }

    pub fn spool(&mut self, report: Report, model: &mut ConversationModel) {
        if self.outlives_host && matches!(report, Report::Ready { .. }) {
            self.spool(Report::Kept(Credentials { browser: Digest::default(), delegation: None }), model);
        }
        model.reported(self.launch, &report);
        self.spool.push(report);
    }

    /// Returns the driver's id and its next batch, if it has one to send.
    pub fn next_batch(&mut self) -> Option<(Revision, Report)> {
        let has_batch = self.has_batch();
        let driver = self.driver.as_mut().filter(|_| has_batch)?;
        let unread = self.spool[driver.stored.offset as usize..].iter().cloned();
        let reports = driver.seeking.then_some(Report::Found).into_iter().chain(unread).collect();
        let offset = self.spool.len() as u64;
        driver.pending =
            Some(Checkpoint { step: driver.stored.step + 1, offset, instructed: self.instructed });
        Some((driver.id, Report::Batch { reports, checkpoint: driver.pending }))
    }

    /// Takes the host's answer to a batch. One that was refused is sent again.
    pub fn answered(&mut self, id: Revision, stored: bool) {
        let Some(driver) = self.driver.as_mut().filter(|driver| driver.id == id) else { return };
        if let Some(checkpoint) = driver.pending.take().filter(|_| stored) {
            driver.stored = checkpoint;
            driver.seeking = false;
            self.released = checkpoint.offset as usize;
        }
    }

    /// Passes an instruction on, unless the agent has had it. Returns whether it was new.
    pub fn instruct(&mut self, revision: Revision, event: Event) -> bool {
        let is_new = self.is_attached() && revision > self.instructed;
        if is_new {
            self.instructed = revision;
            // A deletion concerns only the driver's snapshots.
            if !matches!(event, Event::RecordDeleted { .. }) {
                self.agent.inbox.push_back(event);
            }
        }
        is_new
    }

    pub fn detach(&mut self) {
        self.driver = None;
    }

    /// Attaches a new driver, which knows only what the log says.
    pub fn adopt(&mut self, id: Revision, stored: Checkpoint) {
        self.driver = Some(Driver { id, stored, pending: None, seeking: true });
    }

    fn has_batch(&self) -> bool {
        let is_behind = |driver: &Driver| driver.seeking || driver.stored.offset < self.spool.len() as u64;
        self.driver.as_ref().is_some_and(|driver| driver.pending.is_none() && is_behind(driver))
    }
}
