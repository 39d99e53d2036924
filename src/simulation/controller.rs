//! A simulated device and its user. It retries a command under the same id until it gets an answer, and
//! keeps a copy of each transcript, built from pages and updates.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    checker::{Checker, Invariant},
    network::{Change, Reply, Request},
    random::{Random, Situation},
};
use crate::{
    events::{CommandId, DeviceId, HoldId, MessageId, PublicKey, Revision, StreamId, conversation::*},
    protocol::{Code, transcript::*},
};

/// The user sends nothing more while this many commands are unanswered.
const MAX_UNANSWERED: usize = 2;

pub struct Controller {
    pub device: DeviceId,
    pub tunnel: Option<usize>,
    pub replicas: BTreeMap<StreamId, Replica>,
    outbox: Vec<Change>,
    /// The last browser hold that this controller asked for.
    hold: Option<HoldId>,
}

#[derive(Default)]
pub struct Replica {
    pub records: BTreeMap<Order, TranscriptRecord>,
    /// `None` before the first page.
    cursor: Option<Revision>,
}

impl Controller {
    pub fn new(number: u8, conversations: &[StreamId]) -> Self {
        let replicas = conversations.iter().map(|&stream| (stream, Replica::default())).collect();
        Self { device: PublicKey([number; 32]), tunnel: None, replicas, outbox: Vec::new(), hold: None }
    }

    /// The first requests on a new tunnel. One time in four, the controller has lost its cache.
    pub fn first_requests(&mut self, random: &mut Random) -> Vec<Request> {
        let mut requests = self.repeat(random);
        for (&stream, replica) in &mut self.replicas {
            if random.one_in(4) {
                *replica = Replica::default();
            }
            requests.push(replica.next_request(stream));
            if let Some(Request::Watch { after: 2.., .. }) = requests.last() {
                random.cover(Situation::FeedResumed);
            }
        }
        requests
    }

    pub fn repeat(&self, random: &mut Random) -> Vec<Request> {
        self.outbox.iter().for_each(|_| random.cover(Situation::RequestRepeated));
        self.outbox.iter().cloned().map(Request::Change).collect()
    }

    /// Picks a user action from the conversation's recent state, which may be stale when the action arrives.
    pub fn act(&mut self, stream: StreamId, random: &mut Random, checker: &mut Checker) -> Option<Request> {
        if self.outbox.len() >= MAX_UNANSWERED {
            return None;
        }
        let uuid = random.id();
        let by = self.device;
        let text = random.text();
        let flag = random.one_in(3);
        let new = MessageId(uuid);
        let model = checker.conversation(stream);
        let command: Rc<dyn Fn() -> Command> = match (random.below(22), model.last_queued(), model.ask) {
            (0..3, ..) => {
                let resume = self.hold.replace(HoldId(uuid));
                return Some(Request::Take { id: HoldId(uuid), resume });
            }
            (3, ..) => return Some(Request::HandBack),
            (4, ..) => Rc::new(|| Command::Cancel),
            (5, Some(_), _) => Rc::new(|| Command::Resume),
            (6, Some(id), _) => {
                Rc::new(move || Command::Edit { id, by, text: text.clone(), mentions: Vec::new() })
            }
            (7, Some(id), _) => Rc::new(move || Command::Unqueue { id }),
            (8, Some(id), _) => Rc::new(move || Command::SendNow { id, stop: flag }),
            (9, ..) => {
                let order = random.rng.u64(..=model.records.len() as u64);
                Rc::new(move || Command::DeleteRecord { order, retitle: None })
            }
            (10, ..) => Rc::new(move || Command::Delegate { by: (!flag).then_some(by) }),
            (11, ..) => {
                Rc::new(move || if flag { Command::Wake } else { Command::Archive { archived: true } })
            }
            (12..19, _, Some(ask)) => {
                let option = random.pick(&["allow", "refuse"]);
                Rc::new(move || {
                    let option = Some(option.into());
                    let note = flag.then(|| text.clone());
                    Command::Answer {
                        ask,
                        answer: Answer { by, message: new, option, note, ..Answer::default() },
                    }
                })
            }
            _ => Rc::new(move || Command::Send {
                id: new,
                by,
                text: text.clone(),
                extras: Extras::default(),
                now: flag,
            }),
        };
        let change = Change { id: CommandId(uuid), stream, command };
        self.outbox.push(change.clone());
        Some(Request::Change(change))
    }

    pub fn receive(&mut self, reply: Reply, random: &mut Random, checker: &mut Checker) -> Option<Request> {
        match reply {
            Reply::Answer(id, result) => {
                let place = self.outbox.iter().position(|change| change.id == id)?;
                if result.as_ref().is_err_and(|failure| failure.code == Code::OutcomeUnknown) {
                    random.cover(Situation::RequestRepeated);
                    return Some(Request::Change(self.outbox[place].clone()));
                }
                let Change { stream, command, .. } = self.outbox.remove(place);
                if result.is_ok() {
                    checker.conversation(stream).acknowledged(id, &command());
                }
                None
            }
            Reply::Page(stream, Page { records, revision, last, .. }) => {
                let replica = self.replicas.get_mut(&stream)?;
                Invariant::Convergence.requires(last == 0 || !records.is_empty(), "a page is empty");
                replica.records.extend(records.into_iter().map(|record| (record.order, record)));
                replica.cursor = Some(revision);
                Some(replica.next_request(stream))
            }
            Reply::Feed(stream, TranscriptEvent::Updates { after, revision, updates, .. }) => {
                let replica = self.replicas.get_mut(&stream)?;
                let follows = replica.cursor.replace(revision) == Some(after);
                Invariant::Convergence.requires(follows, "a batch does not follow the cursor");
                for update in updates {
                    let fits = update.apply(&mut replica.records);
                    Invariant::Convergence.requires(fits, "an update does not follow its record");
                }
                None
            }
            Reply::Feed(_, TranscriptEvent::Reset) => Invariant::Convergence.broken("a cursor was refused"),
        }
    }
}

impl Replica {
    /// Pages back to the first record, all as of one revision, and then follows from there.
    fn next_request(&self, stream: StreamId) -> Request {
        match (self.cursor, self.records.keys().next()) {
            (Some(after), None | Some(1)) => Request::Watch { stream, after },
            (at, first) => Request::Page { stream, before: first.copied(), at },
        }
    }
}
