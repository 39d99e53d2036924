//! The events that make a stream safe to go on with, after damage to the log has cost it some of its own.

use super::{
    Machine, Revision, Stamp,
    access::{self, Access},
    account::{self, Account},
    conversation::{Command, Conversation, Event, Head, Life, Notice, Order, Outcome, Part},
    decide,
    schedule::{self, PauseReason, Schedule},
};

const NOTICE: &str = "Part of this conversation was lost, because the host's log was damaged.";

/// A lost event may have been a revocation, so every device but the host's own command line must pair again.
pub fn access(access: &Access, stamp: Stamp) -> Vec<access::Event> {
    let mut events = decide(access, access::Command::Restore, stamp).unwrap_or_default();
    let guests = access.devices.keys().filter(|&&device| access.owner != Some(device));
    events.extend(guests.map(|&device| access::Event::DeviceRevoked { device }));
    events
}

/// A lost event may have ended any sign-in, passkey or enrollment, so all of them end.
pub fn account(account: &Account) -> Vec<account::Event> {
    let sessions = account.sessions.iter().map(|session| account::Event::SignedOut { id: session.id });
    let passkeys = account.passkeys.keys().map(|&id| account::Event::PasskeyRemoved { id });
    let machines = account.machines.keys().map(|&host| account::Event::MachineRevoked { host });
    sessions.chain(passkeys).chain(machines).collect()
}

/// A lost event may have paused or removed the schedule, so it waits for a person.
pub fn schedule(schedule: &Schedule, stamp: Stamp) -> Vec<schedule::Event> {
    decide(schedule, schedule::Command::Pause(PauseReason::Damaged), stamp).unwrap_or_default()
}

/// Stops all work, and marks the loss in the transcript. The lost events come before revision `lost_before`,
/// and the remaining ones mention no record after `last_order`.
pub fn conversation(
    conversation: &Conversation,
    stamp: Stamp,
    lost_before: Revision,
    last_order: Order,
) -> Vec<Event> {
    let mut it = Emitted { state: conversation.clone(), stamp, events: Vec::new() };
    match it.state.life {
        Life::Deleted => return Vec::new(),
        Life::Live | Life::Copying => {}
        // Only a conversation that exists can be read and deleted.
        Life::Unborn => it.emit(Event::ConversationCreated {
            workspace: Default::default(),
            agent: "unknown".into(),
            choices: Default::default(),
        }),
    }
    let mut order = last_order.max(it.state.records).saturating_add(1);
    it.emit(Event::RecordOpened { order, head: Head::Notice(Notice::Warning) });
    it.emit(Event::TextWritten { order, part: Part::Text, offset: 0, text: NOTICE.into() });
    for event in decide(&it.state, Command::Restore, it.stamp).unwrap_or_default() {
        it.emit(event);
    }

    // The event that started a queued message may be among the lost ones. Such a message goes into the
    // transcript as an interrupted turn, where its text is kept but resuming the queue cannot run it again.
    order = it.state.records;
    for queued in it.state.queue.clone().into_iter().filter(|queued| queued.text.revision < lost_before) {
        order = order.saturating_add(1);
        it.emit(Event::TurnStarted { message: queued.id, order, text: queued.text, extras: queued.extras });
        it.emit(Event::TurnEnded { outcome: Outcome::Interrupted, detail: String::new() });
    }
    it.events
}

/// The events so far, and the state that they lead to.
struct Emitted {
    state: Conversation,
    stamp: Stamp,
    events: Vec<Event>,
}

impl Emitted {
    fn emit(&mut self, event: Event) {
        self.stamp.revision += 1;
        self.state.evolve(&event, self.stamp);
        self.events.push(event);
    }
}
