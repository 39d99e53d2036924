//! Tunnels, and what travels in them. A tunnel loses nothing until it closes, and then all that it holds.

use std::{collections::VecDeque, rc::Rc};

use crate::{
    events::{
        CommandId, HoldId, Revision, StreamId,
        conversation::{Command, Order},
    },
    protocol::{
        Failure,
        transcript::{Page, TranscriptEvent},
    },
    store::projections::transcript::Follower,
};

/// Replies that may be on their way before a feed has to wait.
const CREDIT: usize = 3;

/// It makes its command anew each time that it arrives.
#[derive(Clone)]
pub struct Change {
    pub id: CommandId,
    pub stream: StreamId,
    pub command: Rc<dyn Fn() -> Command>,
}

#[derive(strum::IntoStaticStr)]
pub enum Request {
    Change(Change),
    Take { id: HoldId, resume: Option<HoldId> },
    HandBack,
    Page { stream: StreamId, before: Option<Order>, at: Option<Revision> },
    Watch { stream: StreamId, after: Revision },
}

pub enum Reply {
    Answer(CommandId, Result<(), Failure>),
    Page(StreamId, Page),
    Feed(StreamId, TranscriptEvent),
}

#[derive(Default)]
pub struct Tunnel {
    pub controller: usize,
    /// Each has a channel of its own, so one can overtake another.
    pub requests: Vec<Request>,
    pub replies: VecDeque<Reply>,
    /// The step before which nothing gets through.
    pub stalled_until: usize,
    /// Its controller has given it up, and the host has yet to notice.
    pub abandoned: bool,
    pub feeds: Vec<Feed>,
    /// Those that were asked for through it, which end with it.
    pub holds: Vec<HoldId>,
}

pub struct Feed {
    pub stream: StreamId,
    pub follower: Follower,
    /// The stream's head when it last read.
    pub head: Revision,
}

impl Tunnel {
    pub fn has_credit(&self) -> bool {
        self.replies.len() < CREDIT
    }
}
