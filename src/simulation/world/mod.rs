//! The scheduler. Each step is one thing that could happen next, or one fault.

mod agents;
mod store;
mod tunnels;

use std::{collections::BTreeMap, time::Duration};

use super::{
    checker::{Checker, Invariant},
    controller::Controller,
    host::{Host, HostOutput},
    keeper::Keeper,
    log::Disk,
    network::Tunnel,
    random::{Random, Situation},
};
use crate::{
    events::{ConversationId, Kind, StreamId, conversation::*},
    protocol::transcript::TranscriptRecord,
};

const CONTROLLERS: u8 = 3;
/// A simulation that is not idle after this many steps is taken to be livelocked.
const MAX_STEPS_TO_IDLE: usize = 20_000;
const INSTANT: Duration = Duration::from_millis(1);
/// The first is longer than an actor's restart delay, and the second longer than its idle timeout.
const PAUSES: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(61)];

pub struct World<'a> {
    disk: &'a Disk,
    pub random: Random,
    checker: Checker,
    host: Host,
    controllers: Vec<Controller>,
    tunnels: BTreeMap<usize, Tunnel>,
    hold: StreamId,
    now: usize,
    /// How many more store operations succeed before one fails.
    failure_in: Option<usize>,
    conversations: Vec<StreamId>,
    keepers: BTreeMap<StreamId, Keeper>,
    calm: bool,
}

/// A step that is bound to happen eventually, unlike a fault or a user's action.
#[derive(Clone, Copy)]
enum Step {
    Store(usize),
    Agent(StreamId),
    Connect(usize),
    Receive(usize),
    Feed(usize, usize),
    Deliver(usize),
    Close(usize),
}

impl<'a> World<'a> {
    pub fn new(disk: &'a Disk, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let conversations: Vec<_> =
            (1..=random.pick(&[1, 1, 2])).map(|number| disk.stream(Kind::Conversation, number)).collect();
        Self {
            disk,
            random,
            checker: Checker::default(),
            host: Host::start(disk, &[]),
            controllers: (0..CONTROLLERS).map(|number| Controller::new(number, &conversations)).collect(),
            tunnels: BTreeMap::new(),
            hold: disk.stream(Kind::Hold, 1),
            now: 0,
            failure_in: None,
            conversations,
            keepers: BTreeMap::new(),
            calm: false,
        }
    }

    pub fn begin(&mut self) {
        for &stream in &self.conversations {
            let (workspace, agent, choices) = Default::default();
            self.host.send_command(stream, Command::Create { workspace, agent, choices, parent: None });
        }
        self.run_host(INSTANT);
        while !self.host.log.waiting.lock().is_empty() {
            self.take(Step::Store(0));
        }
    }

    /// Runs `steps` steps with no faults. Only users and agents act at random.
    pub fn work(&mut self, steps: usize) {
        for _ in 0..steps {
            let possible = self.possible();
            if possible.is_empty() || self.random.one_in(12) {
                let who = self.random.below(self.controllers.len());
                let stream = self.random.pick(&self.conversations);
                let request = self.controllers[who].act(stream, &mut self.random, &mut self.checker);
                self.send(who, request);
                self.now += 1;
            } else {
                let step = self.random.pick(&possible);
                self.take(step);
            }
        }
    }

    /// Runs `steps` steps with faults. Each run picks its own rate for each fault, because a frequent fault
    /// would hide the others.
    pub fn run_with_faults(&mut self, steps: usize) {
        let faults: [fn(&mut Self); 7] = [
            Self::crash,
            Self::cut,
            Self::stall,
            Self::abandon,
            Self::repeat,
            Self::pause,
            Self::disturb_agent,
        ];
        let faults = faults.map(|fault| (fault, self.random.pick(&[60, 200, 200, 100_000])));
        let store_failure_interval = self.random.pick(&[20, 80, 80, 100_000]);
        for _ in 0..steps {
            self.failure_in.get_or_insert_with(|| self.random.below(store_failure_interval));
            for (fault, rarity) in faults {
                if self.random.one_in(rarity) {
                    fault(self);
                }
            }
            if !self.host.started && self.random.one_in(40) {
                self.crash();
            }
            self.work(1);
        }
    }

    /// Stops injecting faults, runs until idle, and checks the final invariants.
    pub fn end(&mut self) {
        self.random.log("nothing more goes wrong".into());
        self.calm = true;
        self.failure_in = None;
        self.tunnels.values_mut().for_each(|tunnel| tunnel.stalled_until = 0);
        self.run_until_idle();
        for &stream in &self.conversations {
            let listing = self.disk.read(move |view| view.listing(ConversationId(stream.id)));
            self.checker.conversation(stream).check_idle(&listing.expect("the conversation is listed"));
            self.host.send_command(stream, Command::Resume);
        }
        self.run_until_idle();
        self.conversations.clone().into_iter().for_each(|stream| self.compare(stream));

        self.tunnels.values_mut().for_each(|tunnel| tunnel.abandoned = true);
        self.controllers.clear();
        self.run_until_idle();
        self.checker.browser.check_end();
    }

    pub fn crash(&mut self) {
        self.random.log("the host crashes".into());
        self.interrupt_store();
        if !self.host.started {
            self.random.cover(Situation::CrashInRecovery);
        }
        if self.checker.conversations.values().any(|model| model.turn.is_some()) {
            self.random.cover(Situation::CrashInTurn);
        }
        while let Some(&tunnel) = self.tunnels.keys().next() {
            self.lose(tunnel);
        }
        self.conversations.clone().into_iter().for_each(|stream| self.lose_driver(stream));
        self.checker.browser.orphaned();
        self.host = Host::start(self.disk, &[&self.conversations[..], &[self.hold]].concat());
        self.run_host(INSTANT);
    }

    fn pause(&mut self) {
        let time = self.random.pick(&PAUSES);
        self.random.log(format!("{time:?} pass"));
        let gone = self.run_host(time);
        (0..gone).for_each(|_| self.random.cover(Situation::ActorLeftMemory));
    }

    /// Runs until nothing can happen. The host's steps go first, so that feeds also get long backlogs.
    fn run_until_idle(&mut self) {
        for _ in 0..MAX_STEPS_TO_IDLE {
            if self.possible().is_empty() {
                self.run_host(PAUSES[0]);
            }
            let Some(&step) = self.possible().first() else { return };
            self.take(step);
        }
        Invariant::Convergence.broken("the world never comes to rest");
    }

    fn possible(&self) -> Vec<Step> {
        let operations = (0..self.host.log.waiting.lock().len()).map(Step::Store);
        let agents =
            self.keepers.iter().filter(|(_, it)| it.has_work()).map(|(&stream, _)| Step::Agent(stream));
        // A host is quicker than a network.
        let mut steps = operations.chain(agents).collect::<Vec<_>>().repeat(4);
        let offline = self.controllers.iter().enumerate().filter(|(_, it)| it.tunnel.is_none());
        steps.extend(offline.filter(|_| self.host.started).map(|(who, _)| Step::Connect(who)));
        for (&id, tunnel) in &self.tunnels {
            let due = tunnel.feeds.iter().enumerate().filter(|(_, feed)| {
                !feed.follower.is_live() || feed.head < self.checker.conversations[&feed.stream].revision
            });
            steps.extend(due.filter(|_| tunnel.has_credit()).map(|(feed, _)| Step::Feed(id, feed)));
            if tunnel.stalled_until <= self.now {
                steps.extend((!tunnel.requests.is_empty()).then_some(Step::Receive(id)));
                steps.extend((!tunnel.replies.is_empty() && !tunnel.abandoned).then_some(Step::Deliver(id)));
                steps.extend((tunnel.requests.is_empty() && tunnel.abandoned).then_some(Step::Close(id)));
            }
        }
        steps
    }

    fn take(&mut self, step: Step) {
        self.now += 1;
        match step {
            Step::Connect(who) => return self.connect(who),
            Step::Feed(tunnel, feed) => return self.feed(tunnel, feed),
            Step::Deliver(tunnel) => return self.deliver(tunnel),
            Step::Receive(tunnel) => self.receive(tunnel),
            Step::Close(tunnel) => self.close(tunnel),
            Step::Store(place) => self.operate(place),
            Step::Agent(stream) => self.run_agent(stream),
        }
        self.run_host(INSTANT);
    }

    /// Runs the host, and passes its outputs on. Returns how many actors left memory.
    fn run_host(&mut self, time: Duration) -> usize {
        let mut gone = 0;
        for output in self.host.run_for(time) {
            match output {
                HostOutput::Started => self.host.started = true,
                HostOutput::Panicked => panic!("an actor panicked"),
                HostOutput::Recalled => self.random.cover(Situation::RepeatAnsweredFromLog),
                HostOutput::Holder(holder) => self.checker.browser.check_holder(&holder),
                HostOutput::Answered { tunnel, id, result } => self.answer(tunnel, id, result),
                HostOutput::Gone(stream) => {
                    gone += 1;
                    self.lose_driver(stream);
                    if stream == self.hold {
                        self.checker.browser.orphaned();
                    }
                }
                HostOutput::Reported { stream, launch, stored } => {
                    self.keepers.entry(stream).and_modify(|keeper| keeper.answered(launch, stored));
                }
                HostOutput::Sought(stream, driver, state) => self.adopt(stream, driver, &state),
                HostOutput::Effect(stream, revision, event) => self.apply_effect(stream, revision, event),
            }
        }
        gone
    }

    /// Compares each controller's copy with the host's pages, and the pages with the events.
    fn compare(&mut self, stream: StreamId) {
        let id = ConversationId(stream.id);
        let mut pages = Vec::new();
        loop {
            let after = Some(pages.len() as Order);
            let page = self.disk.read(move |view| view.transcript(id).page(None, after, usize::MAX, None));
            pages.extend(page.records);
            if pages.len() as Order >= page.last {
                break;
            }
        }
        let mut whole = |mut record: TranscriptRecord| {
            while let Some(it) = record.missing(id) {
                self.random.cover(Situation::TextCut);
                let slice = self
                    .disk
                    .read(move |view| view.transcript(id).slice(it.order, it.revision, it.part, it.offset));
                record.fill(it.part, slice.expect("the record is there")).unwrap();
            }
            record
        };
        let transcript: Vec<_> = pages.into_iter().map(&mut whole).collect();
        self.checker.conversation(stream).check_end(&transcript);
        for controller in &self.controllers {
            let copy: Vec<_> =
                controller.replicas[&stream].records.values().cloned().map(&mut whole).collect();
            Invariant::Convergence.requires(copy == transcript, "a controller's copy differs");
        }
    }
}
