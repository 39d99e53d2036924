//! Which of a conversation's events are worth a notification, and to whom.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use uuid::Uuid;

use super::push_order::{Position, PushOrder};
use crate::{
    actors::conversation::Observer,
    drivers::push::Push,
    drivers::workspaces::Workspaces,
    events::{
        AskId, ConversationId, DeviceId, Key,
        access::{Access, Scope},
        conversation::{AskMark, Conversation, Event, Outcome},
        label,
    },
    protocol::{
        Code, Failure,
        push::{PushEvent, PushMessage},
    },
    store::{Store, projections::Listing},
};

/// Notifications that may be waiting or on their way. More are dropped.
pub const MAX_PENDING: usize = 4096;
/// Seconds before each further try, while a push service is busy or out of reach.
const RETRIES: [u64; 3] = [2, 10, 60];

pub struct Notifier {
    pub push: Push,
    pub host: Key,
    pub host_name: watch::Receiver<String>,
    /// How long input counts as attention, and an ask may wait unannounced.
    pub quiet: Duration,
    pub store: Store,
    pub access: watch::Receiver<Access>,
    pub workspaces: Workspaces,
    /// By tunnel, the conversation that has its focus, and when it was last used.
    pub attention: Mutex<HashMap<Uuid, (ConversationId, Instant)>>,
    pub pending: Arc<Semaphore>,
    pub order: PushOrder,
}

struct Notification {
    conversation: ConversationId,
    news: PushEvent,
    /// It is sent only while this ask is open.
    ask: Option<AskId>,
    position: Position,
}

impl Observer for Notifier {
    fn observe(
        self: Arc<Self>,
        conversation: ConversationId,
        event: &Event,
        state: &Conversation,
        oldest_ask: &mut Option<AskId>,
    ) {
        self.hear(conversation, event, state, oldest_ask);
    }
}

impl Notifier {
    pub fn attend(&self, tunnel: Uuid, conversation: Option<ConversationId>) {
        let mut attention = self.attention.lock();
        attention.remove(&tunnel);
        attention.extend(conversation.map(|conversation| (tunnel, (conversation, Instant::now()))));
    }

    /// `oldest` is the conversation's oldest open ask, as last heard. Only that one is announced, so several make one notification.
    pub fn hear(
        self: &Arc<Self>,
        conversation: ConversationId,
        event: &Event,
        state: &Conversation,
        oldest: &mut Option<AskId>,
    ) {
        let (news, ask) = match *event {
            Event::AskOpened { .. } | Event::AskMarked { .. } | Event::AskClosed { .. } => {
                // A question that the agent does not wait for must not hide an ask that it does wait for.
                let first = state.asks.iter().min_by_key(|open| open.mark == Some(AskMark::Lasting));
                let first = first.map(|open| &open.ask);
                let before = std::mem::replace(oldest, first.map(|ask| ask.id));
                let Some(ask) = first.filter(|_| *oldest != before) else { return };
                (PushEvent::Asked { title: label(&ask.title, 200) }, Some(ask.id))
            }
            // A person brought these about, and a child's reply is for its parent.
            Event::TurnEnded {
                outcome: Outcome::Stopped | Outcome::Superseded | Outcome::Denied, ..
            }
            | Event::LaunchAbandoned { outcome: Outcome::Stopped, .. } => return,
            Event::TurnEnded { outcome: Outcome::Completed, .. } if state.parent.is_some() => return,
            Event::TurnEnded { outcome, .. } | Event::LaunchAbandoned { outcome, .. } => {
                (PushEvent::Ended { outcome }, None)
            }
            _ => return,
        };
        let in_use =
            |(used, when): &(ConversationId, Instant)| *used == conversation && when.elapsed() < self.quiet;
        let can_wait = self.attention.lock().values().any(in_use) || matches!(event, Event::AskClosed { .. });
        let Ok(place) = self.pending.clone().try_acquire_owned() else { return };
        let notifier = self.clone();
        tokio::spawn(async move {
            match ask {
                None if can_wait => return,
                Some(_) if can_wait => tokio::time::sleep(notifier.quiet).await,
                _ => {}
            }
            let position = notifier.order.next(conversation);
            if let Err(failure) = notifier.announce(&Notification { conversation, news, ask, position }).await
            {
                tracing::warn!("a notification was not sent: {failure}");
            }
            drop(place);
        });
    }

    pub fn message(
        &self,
        conversation: Option<ConversationId>,
        title: String,
        news: PushEvent,
    ) -> PushMessage {
        PushMessage { host: self.host, host_name: self.host_name.borrow().clone(), conversation, title, news }
    }

    async fn announce(&self, notification: &Notification) -> Result<(), Failure> {
        if self.subject(notification).await?.is_none() {
            return Ok(());
        }
        notification.position.supersede_earlier();
        self.push.forget(|device, _| !self.access.borrow().devices.contains_key(&device)).await?;
        let devices = self.push.subscriptions().await?.0.into_keys();
        join_all(devices.map(|device| self.deliver(notification, device))).await.into_iter().collect()
    }

    /// Tries again for over a minute.
    async fn deliver(&self, notification: &Notification, device: DeviceId) -> Result<(), Failure> {
        for delay in RETRIES {
            match self.attempt(notification, device).await {
                Err(failure) if failure.code == Code::Overloaded => {
                    tokio::time::sleep(Duration::from_secs(delay)).await
                }
                outcome => return outcome,
            }
        }
        self.attempt(notification, device).await
    }

    /// Checks everything afresh, since the news or the device's access may have ended after the last attempt.
    async fn attempt(&self, notification: &Notification, device: DeviceId) -> Result<(), Failure> {
        let Some(_turn) = notification.position.turn(device).await else { return Ok(()) };
        let Some(listing) = self.subject(notification).await? else { return Ok(()) };
        let Some(subscription) = self.push.live_subscription(device).await? else { return Ok(()) };
        let may_read = self.access.borrow().devices.get(&device).is_some_and(|known| {
            known.grant.scopes.contains(&Scope::Read)
                && self.workspaces.reached(&known.grant, listing.workspace)
        });
        if !may_read {
            return Ok(());
        }
        let message = self.message(Some(notification.conversation), listing.title, notification.news.clone());
        self.push.send(&subscription, &message).await
    }

    /// The conversation, unless it has been deleted or the ask has been closed.
    async fn subject(&self, notification: &Notification) -> Result<Option<Listing>, Failure> {
        let Notification { conversation, ask, .. } = *notification;
        let listing = self.store.read(move |view| view.listing(conversation)).await?;
        Ok(listing.filter(|it| ask.is_none_or(|ask| it.asks.iter().any(|(open, _)| *open == ask))))
    }
}
