//! Simulated tunnels and their messages. A tunnel is reliable until it closes, and then drops all in flight.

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

/// How many replies may be in flight before a feed has to wait.
const CREDIT: usize = 3;

/// A command that can be sent more than once. Commands are not `Clone`, so it is built on each arrival.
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
    /// Each request has its own channel, so one can overtake another.
    pub requests: Vec<Request>,
    pub replies: VecDeque<Reply>,
    /// The step before which nothing gets through.
    pub stalled_until: usize,
    /// The controller has abandoned the tunnel, and the host has not noticed yet.
    pub abandoned: bool,
    pub feeds: Vec<Feed>,
    /// The holds that were requested through this tunnel. They end when it closes.
    pub holds: Vec<HoldId>,
}

pub struct Feed {
    pub stream: StreamId,
    pub follower: Follower,
    /// The stream's revision when the feed last read it.
    pub head: Revision,
}

impl Tunnel {
    pub fn has_credit(&self) -> bool {
        self.replies.len() < CREDIT
    }
}
