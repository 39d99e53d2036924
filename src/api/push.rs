//! Handlers for notifications.

use super::{Answer, Call, Result};
use crate::{
    drivers::push::Subscription,
    protocol::{Code, methods::*, push::*},
};

impl Call {
    /// One that was made under an earlier sign-in does not count, so that the device subscribes again under this one.
    async fn subscription(&self) -> Result<Option<Subscription>> {
        let subscription = self.host.notifier.push.live_subscription(self.device).await?;
        Ok(subscription.filter(|it| !self.relayed || it.sign_in == self.sign_in))
    }
}

impl Answer for PushStatus {
    async fn answer(self, call: &Call) -> Result<PushState> {
        let endpoint = call.subscription().await?.map(|it| it.endpoint);
        Ok(PushState { key: call.host.notifier.push.public_key()?, endpoint })
    }
}

impl Answer for PushSubscribe {
    async fn answer(self, call: &Call) -> Result {
        let Self { endpoint, p256dh, auth, page } = self;
        let subscription =
            Subscription { endpoint, p256dh, auth, page, relayed: call.relayed, sign_in: call.sign_in };
        call.host.notifier.push.subscribe(call.device, subscription).await
    }
}

impl Answer for PushUnsubscribe {
    async fn answer(self, call: &Call) -> Result {
        call.host.notifier.push.forget(|device, _| device == call.device).await
    }
}

impl Answer for PushTest {
    async fn answer(self, call: &Call) -> Result {
        let off = || Code::NotFound.because("Notifications are off for this device. Turn them on first.");
        let notifier = &call.host.notifier;
        let to = call.subscription().await?.ok_or_else(off)?;
        let sent = notifier.push.send(&to, &notifier.message(None, String::new(), PushEvent::Test)).await;
        sent.map_err(|failure| Code::PushFailed.because(failure))
    }
}

impl Answer for PushAttend {
    async fn answer(self, call: &Call) -> Result {
        if let Some(conversation) = self.conversation {
            call.listing(conversation).await?;
        }
        call.host.notifier.attend(call.tunnel, self.conversation);
        Ok(())
    }
}
