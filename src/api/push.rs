//! Handlers for push notifications.

use std::sync::Arc;

use uuid::Uuid;

use super::{Answer, Call, Result};
use crate::{
    drivers::push::{Push, Subscription},
    events::{ConversationId, ScheduleId, WorkspaceId},
    protocol::{Code, methods::*, push::*},
};

/// The part of the host's notifier that handlers use.
pub trait Notifications: Send + Sync {
    fn push(&self) -> &Push;

    /// Records the conversation that the user of a tunnel has just used. `None` means that they have left.
    fn set_focus(&self, tunnel: Uuid, conversation: Option<ConversationId>);

    fn test_message(&self) -> PushMessage;

    /// Tells the devices that may read `workspace` some news of a schedule. Does not block.
    fn announce_schedule(
        self: Arc<Self>,
        id: ScheduleId,
        workspace: WorkspaceId,
        title: String,
        news: PushEvent,
    );
}

pub struct PushService {
    pub notifier: Arc<dyn Notifications>,
}

impl PushService {
    /// Returns the device's subscription. One from an earlier hub sign-in is ignored, so that the device
    /// subscribes again under the current one.
    async fn subscription(&self, call: &Call) -> Result<Option<Subscription>> {
        let subscription = self.notifier.push().live_subscription(call.device).await?;
        Ok(subscription.filter(|it| !call.relayed || it.sign_in == call.sign_in))
    }
}

impl Answer<PushService> for PushStatus {
    async fn answer(self, call: &Call, service: &PushService) -> Result<PushState> {
        let endpoint = service.subscription(call).await?.map(|it| it.endpoint);
        Ok(PushState { key: service.notifier.push().public_key()?, endpoint })
    }
}

impl Answer<PushService> for PushSubscribe {
    async fn answer(self, call: &Call, service: &PushService) -> Result {
        let Self { endpoint, p256dh, auth, page } = self;
        let subscription =
            Subscription { endpoint, p256dh, auth, page, relayed: call.relayed, sign_in: call.sign_in };
        service.notifier.push().subscribe(call.device, subscription).await
    }
}

impl Answer<PushService> for PushUnsubscribe {
    async fn answer(self, call: &Call, service: &PushService) -> Result {
        service.notifier.push().forget(|device, _| device == call.device).await
    }
}

impl Answer<PushService> for PushTest {
    async fn answer(self, call: &Call, service: &PushService) -> Result {
        let off = || Code::NotFound.because("Notifications are off for this device. Turn them on first.");
        let notifier = &service.notifier;
        let to = service.subscription(call).await?.ok_or_else(off)?;
        let sent = notifier.push().send(&to, &notifier.test_message()).await;
        sent.map_err(|failure| Code::PushFailed.because(failure))
    }
}

impl Answer<PushService> for PushAttend {
    async fn answer(self, call: &Call, service: &PushService) -> Result {
        if let Some(conversation) = self.conversation {
            call.listing(conversation).await?;
        }
        service.notifier.set_focus(call.tunnel, self.conversation);
        Ok(())
    }
}
