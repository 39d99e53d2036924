//! Decides which events of a conversation or a schedule cause a push notification, and which devices receive it.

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
    actors::conversation::observer::Observer,
    api::Notifications,
    drivers::{push::Push, workspaces::Workspaces},
    events::{
        AskId, ConversationId, DeviceId, PublicKey, ScheduleId, WorkspaceId,
        access::{Access, Scope},
        conversation::{AskMark, Conversation, Event, Outcome},
        label,
    },
    protocol::{
        Code, Failure,
        push::{PushEvent, PushMessage},
    },
    store::Store,
};

/// The most notifications that may be waiting or being sent. Further ones are dropped.
pub(super) const MAX_PENDING: usize = 4096;
/// Seconds to wait before each retry, while a push service is busy or unreachable.
const RETRY_DELAYS: [u64; 3] = [2, 10, 60];

pub struct Notifier {
    pub(super) push: Push,
    pub(super) host: PublicKey,
    pub(super) host_name: watch::Receiver<String>,
    /// How long a conversation counts as in use after input, and how long an ask in it is then held back.
    pub(super) quiet: Duration,
    pub(super) store: Store,
    pub(super) access: watch::Receiver<Access>,
    pub(super) workspaces: Workspaces,
    /// For each tunnel, the conversation that has the focus and the time when it was last used.
    pub(super) focus: Mutex<HashMap<Uuid, (ConversationId, Instant)>>,
    pub(super) pending: Arc<Semaphore>,
    pub(super) order: PushOrder,
}

struct Notification {
    subject: Subject,
    news: PushEvent,
    position: Position,
}

enum Subject {
    /// With an ask, the notification is sent only while that ask is open.
    Conversation(ConversationId, Option<AskId>),
    Schedule(Heading),
}

/// What a notification shows of its subject, and the workspace that decides who may see it.
#[derive(Clone)]
struct Heading {
    conversation: Option<ConversationId>,
    workspace: WorkspaceId,
    title: String,
}

impl Notifications for Notifier {
    fn push(&self) -> &Push {
        &self.push
    }

    fn set_focus(&self, tunnel: Uuid, conversation: Option<ConversationId>) {
        let mut focus = self.focus.lock();
        match conversation {
            Some(conversation) => focus.insert(tunnel, (conversation, Instant::now())),
            None => focus.remove(&tunnel),
        };
    }

    fn test_message(&self) -> PushMessage {
        self.message(None, String::new(), PushEvent::Test)
    }

    fn announce_schedule(
        self: Arc<Self>,
        id: ScheduleId,
        workspace: WorkspaceId,
        title: String,
        news: PushEvent,
    ) {
        let Ok(permit) = self.pending.clone().try_acquire_owned() else { return };
        let subject = Subject::Schedule(Heading { conversation: None, workspace, title });
        let position = self.order.next(id.into());
        tokio::spawn(async move {
            if let Err(failure) = self.announce(&Notification { subject, news, position }).await {
                tracing::warn!("a notification was not sent: {failure}");
            }
            drop(permit);
        });
    }
}

impl Observer for Notifier {
    /// Sends a notification if `event` calls for one. `oldest` remembers the conversation's oldest open ask
    /// between calls. Only that ask is announced, so several asks make one notification.
    fn observe(
        self: Arc<Self>,
        conversation: ConversationId,
        event: &Event,
        state: &Conversation,
        oldest: &mut Option<AskId>,
    ) {
        let (news, ask) = match *event {
            // The last host may have gone down while it held an ask's notification back.
            Event::AskOpened { .. }
            | Event::AskMarked { .. }
            | Event::AskClosed { .. }
            | Event::AgentFound => {
                // A question that the agent does not wait for must not hide an ask that it does wait for.
                let first = state.asks.iter().min_by_key(|open| open.mark == Some(AskMark::Lasting));
                let first = first.map(|open| &open.ask);
                let before = std::mem::replace(oldest, first.map(|ask| ask.id));
                let Some(ask) = first.filter(|_| *oldest != before) else { return };
                (PushEvent::Asked { title: label(&ask.title, 200) }, Some(ask.id))
            }
            // A person caused these outcomes and already knows of them. A child's reply is meant for its
            // parent.
            Event::TurnEnded {
                outcome: Outcome::Stopped | Outcome::Superseded | Outcome::Denied, ..
            }
            | Event::LaunchAbandoned { outcome: Outcome::Stopped, .. } => return,
            Event::TurnEnded { outcome: Outcome::Completed, .. } if state.parent.is_some() => return,
            Event::TurnEnded { outcome, .. } | Event::LaunchAbandoned { outcome, .. } => {
                (PushEvent::Ended { outcome }, None)
            }
            Event::ContinuationBegan => (PushEvent::Continued, None),
            Event::ContinuationAbandoned => (PushEvent::GaveUp, None),
            _ => return,
        };
        let in_use =
            |(used, when): &(ConversationId, Instant)| *used == conversation && when.elapsed() < self.quiet;
        let can_wait = self.focus.lock().values().any(in_use) || matches!(event, Event::AskClosed { .. });
        let Ok(permit) = self.pending.clone().try_acquire_owned() else { return };
        tokio::spawn(async move {
            match ask {
                None if can_wait => return,
                Some(_) if can_wait => tokio::time::sleep(self.quiet).await,
                _ => {}
            }
            let position = self.order.next(conversation.into());
            let subject = Subject::Conversation(conversation, ask);
            if let Err(failure) = self.announce(&Notification { subject, news, position }).await {
                tracing::warn!("a notification was not sent: {failure}");
            }
            drop(permit);
        });
    }
}

impl Notifier {
    fn message(&self, conversation: Option<ConversationId>, title: String, news: PushEvent) -> PushMessage {
        PushMessage { host: self.host, host_name: self.host_name.borrow().clone(), conversation, title, news }
    }

    async fn announce(&self, notification: &Notification) -> Result<(), Failure> {
        if self.heading_if_current(notification).await?.is_none() {
            return Ok(());
        }
        notification.position.supersede_earlier();
        self.push.forget(|device, _| !self.access.borrow().devices.contains_key(&device)).await?;
        let devices = self.push.subscriptions().await?.0.into_keys();
        join_all(devices.map(|device| self.deliver(notification, device))).await.into_iter().collect()
    }

    /// Sends to one device, and retries for over a minute.
    async fn deliver(&self, notification: &Notification, device: DeviceId) -> Result<(), Failure> {
        for delay in RETRY_DELAYS {
            match self.attempt(notification, device).await {
                Err(failure) if failure.code == Code::Overloaded => {
                    tokio::time::sleep(Duration::from_secs(delay)).await
                }
                outcome => return outcome,
            }
        }
        self.attempt(notification, device).await
    }

    /// Repeats every check, because the ask or the device's access may have ended since the last attempt.
    async fn attempt(&self, notification: &Notification, device: DeviceId) -> Result<(), Failure> {
        let Some(_sending) = notification.position.lock_device(device).await else { return Ok(()) };
        let Some(heading) = self.heading_if_current(notification).await? else { return Ok(()) };
        let Some(subscription) = self.push.live_subscription(device).await? else { return Ok(()) };
        let may_read = self.access.borrow().devices.get(&device).is_some_and(|known| {
            known.grant.scopes.contains(&Scope::Read)
                && self.workspaces.reached(&known.grant, heading.workspace)
        });
        if !may_read {
            return Ok(());
        }
        let message = self.message(heading.conversation, heading.title, notification.news.clone());
        self.push.send(&subscription, &message).await
    }

    /// Returns `None` if the conversation has been deleted or the ask has been closed.
    async fn heading_if_current(&self, notification: &Notification) -> Result<Option<Heading>, Failure> {
        let (conversation, ask) = match notification.subject {
            Subject::Conversation(conversation, ask) => (conversation, ask),
            Subject::Schedule(ref heading) => return Ok(Some(heading.clone())),
        };
        let listing = self.store.read(move |view| view.listing(conversation)).await?;
        let current = listing.filter(|it| ask.is_none_or(|ask| it.asks.iter().any(|(open, _)| *open == ask)));
        Ok(current.map(|it| Heading {
            conversation: Some(conversation),
            workspace: it.workspace,
            title: it.title,
        }))
    }
}
