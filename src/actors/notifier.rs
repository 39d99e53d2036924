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

use super::catalogue::Workspaces;
use crate::{
    drivers::push::Push,
    events::{
        AskId, ConversationId, DeviceId, Key,
        access::{Access, Scope},
        conversation::{Conversation, Event, Outcome},
        label,
    },
    protocol::{
        Failure,
        push::{News, PushMessage},
    },
    store::Store,
};

/// Notifications that may be waiting or on their way. More are dropped.
pub const MAX_PENDING: usize = 4096;

pub struct Notifier {
    pub push: Push,
    pub host: Key,
    pub host_name: String,
    /// How long input counts as attention, and an ask may wait unannounced.
    pub quiet: Duration,
    pub store: Store,
    pub access: watch::Receiver<Access>,
    pub workspaces: Workspaces,
    /// By tunnel, the conversation that has its focus, and when it was last used.
    pub attention: Mutex<HashMap<Uuid, (ConversationId, Instant)>>,
    pub pending: Arc<Semaphore>,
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
            Event::AskOpened { .. } | Event::AskClosed { .. } => {
                let first = state.asks.first().map(|open| &open.ask);
                let before = std::mem::replace(oldest, first.map(|ask| ask.id));
                let Some(ask) = first.filter(|_| *oldest != before) else { return };
                (News::Asked { title: label(&ask.title, 200) }, Some(ask.id))
            }
            // A person brought these about, and a child's reply is for its parent.
            Event::TurnEnded {
                outcome: Outcome::Stopped | Outcome::Superseded | Outcome::Denied, ..
            }
            | Event::LaunchAbandoned { outcome: Outcome::Stopped, .. } => return,
            Event::TurnEnded { outcome: Outcome::Completed, .. } if state.parent.is_some() => return,
            Event::TurnEnded { outcome, .. } | Event::LaunchAbandoned { outcome, .. } => {
                (News::Ended { outcome }, None)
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
            if let Err(failure) = notifier.announce(conversation, news, ask).await {
                tracing::warn!("a notification was not sent: {failure}");
            }
            drop(place);
        });
    }

    pub fn message(&self, conversation: Option<ConversationId>, title: String, news: News) -> PushMessage {
        PushMessage { host: self.host, host_name: self.host_name.clone(), conversation, title, news }
    }

    async fn announce(&self, id: ConversationId, news: News, ask: Option<AskId>) -> Result<(), Failure> {
        let Some(listing) = self.store.read(move |view| view.listing(id)).await? else { return Ok(()) };
        if ask.is_some_and(|ask| listing.asks.iter().all(|(open, _)| *open != ask)) {
            return Ok(());
        }
        self.push.forget(|device, _| !self.access.borrow().devices.contains_key(&device)).await?;
        let may_read = |device: &DeviceId| {
            self.access.borrow().devices.get(device).is_some_and(|known| {
                known.grant.scopes.contains(&Scope::Read)
                    && self.workspaces.reached(&known.grant, listing.workspace)
            })
        };
        let (all, message) =
            (self.push.subscriptions().await?.0, self.message(Some(id), listing.title.clone(), news));
        let deliveries =
            all.iter().filter(|(device, _)| may_read(device)).map(|(_, to)| self.push.deliver(to, &message));
        join_all(deliveries).await.into_iter().collect()
    }
}
