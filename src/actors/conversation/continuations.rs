//! Decides when conversations continue after a usage limit. Conversations often share one limit, so each gets a
//! time of its own.

use std::{collections::HashMap, sync::Arc, time::Duration};

use chrono::{TimeDelta, Utc};
use parking_lot::Mutex;
use tokio::sync::Notify;
use uuid::Uuid;

use super::ConversationActor;
use crate::{
    drivers::awake::Awake,
    events::{
        ConversationId, MessageId, Time,
        conversation::{Command, Conversation},
    },
    runtime::Error,
    store::Cause,
};

/// The wait after a reset, because the provider's clock may be behind the host's.
const MARGIN: TimeDelta = TimeDelta::seconds(3);
/// The least time between two conversations' continuations.
const SPACING: TimeDelta = TimeDelta::seconds(5);
/// A limit that reset longer ago than this is left alone. It was met before `resume_after_limit` was set.
const STALE_AFTER: TimeDelta = TimeDelta::hours(1);
/// The machine is kept awake for a continuation that is due within this time. It covers a five-hour limit.
const AWAKE_AHEAD: TimeDelta = TimeDelta::hours(6);
/// How often a continuation that is further off is checked again.
const AWAKE_CHECK: Duration = Duration::from_secs(60);

pub struct Continuations {
    /// Whether the host plans the first try unasked. Later tries follow from the first, whoever planned it.
    automatic: bool,
    times: Mutex<HashMap<ConversationId, Time>>,
    times_changed: Notify,
}

impl Continuations {
    pub fn new(automatic: bool) -> Self {
        Self { automatic, times: Mutex::default(), times_changed: Notify::new() }
    }

    /// Reserves a time soon after a limit `resets`.
    pub fn reserve(&self, id: ConversationId, resets: Time) -> Time {
        self.reserve_from(id, resets.max(Utc::now()) + MARGIN)
    }

    /// Reserves the first time from `at` on that is clear of the other conversations' times.
    pub fn reserve_from(&self, id: ConversationId, mut at: Time) -> Time {
        let now = Utc::now();
        let mut times = self.times.lock();
        times.retain(|other, time| *other != id && *time > now - SPACING);
        let mut taken: Vec<_> = times.values().copied().collect();
        taken.sort();
        for other in taken {
            if (at - other).abs() < SPACING {
                at = other + SPACING;
            }
        }
        times.insert(id, at);
        at
    }

    /// Prevents idle sleep while a continuation is near. A machine that slept would not wake for it.
    pub async fn keep_awake(self: Arc<Self>) {
        let mut awake = None;
        loop {
            let now = Utc::now();
            let is_near =
                self.times.lock().values().any(|&at| (now - SPACING..now + AWAKE_AHEAD).contains(&at));
            if is_near != awake.is_some() {
                awake = is_near.then(Awake::begin);
            }
            let _ = tokio::time::timeout(AWAKE_CHECK, self.times_changed.notified()).await;
        }
    }

    /// Records the time of a conversation's continuation, or that it has none.
    fn record(&self, id: ConversationId, at: Option<Time>) {
        let mut times = self.times.lock();
        let before = match at {
            Some(at) => times.insert(id, at),
            None => times.remove(&id),
        };
        if before.or(at).is_some() {
            self.times_changed.notify_one();
        }
    }

    /// Whether a limited conversation may yet go on without a person.
    pub fn is_expected(&self, state: &Conversation) -> bool {
        state.continuation().is_some() || self.must_decide(state)
    }

    fn must_decide(&self, state: &Conversation) -> bool {
        let is_recent = || state.limit_resets.is_some_and(|resets| resets > Utc::now() - STALE_AFTER);
        state.may_continue() && (state.limits.tries > 0 || (self.automatic && is_recent()))
    }
}

impl ConversationActor {
    /// Plans the next try, or gives up, if the state calls for that. It starts from the state rather than from
    /// an event, so a crash cannot lose it.
    pub(super) fn continue_after_limit(&self, state: &Conversation) {
        let conversation = ConversationId(self.me.stream.id);
        let continuations = &self.env.continuations;
        continuations.record(conversation, state.continuation().and_then(|message| message.at));
        if !continuations.must_decide(state) {
            return;
        }
        let id = MessageId(Uuid::now_v7());
        let at = state.next_try(Utc::now()).map(|earliest| continuations.reserve(conversation, earliest));
        let (device, relayed) = state.last_sender();
        let cause = Cause { device: Some(device), relayed, ..Cause::default() };
        let planned = self.me.call(Command::DecideContinuation { id, at }, cause);
        let me = self.me.clone();
        let access = self.env.access.clone();
        tokio::spawn(async move {
            let command = match planned.await {
                Err(Error::AccessLost) => Command::DecideContinuation { id, at: None },
                // A revocation may have checked this queue before the continuation was added to it.
                _ if !access.borrow().devices.contains_key(&device) => Command::Disown { device },
                _ => return,
            };
            let _ = me.call_as_host(command).await;
        });
    }
}

#[test]
fn conversations_that_share_a_limit_get_times_of_their_own() {
    let continuations = Continuations::new(true);
    let resets = Utc::now() + TimeDelta::hours(1);
    let delay =
        |id| (continuations.reserve(ConversationId(Uuid::from_u128(id)), resets) - resets).num_seconds();
    assert_eq!([1, 2, 3, 2].map(delay), [3, 8, 13, 8]);
}
