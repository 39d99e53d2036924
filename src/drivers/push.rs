//! Web Push: stores devices' subscriptions, and sends encrypted (RFC 8291), signed (RFC 8292) messages.

use std::{collections::BTreeMap, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use web_push_native::{
    Auth, WebPushBuilder,
    p256::{
        PublicKey,
        ecdsa::{Signature, SigningKey, signature::Signer},
    },
};

use super::net::{Net, REQUEST_TIMEOUT};
use crate::{
    events::{DeviceId, Secret, SessionId},
    protocol::{Code, Failure, push::PushMessage},
    store::folder::{DataDir, Kept},
};

/// The domain suffixes of the push services of Chrome, Firefox, Safari and Edge.
const SERVICE_SUFFIXES: [&str; 5] = [
    ".fcm.googleapis.com",
    ".jmt17.google.com",
    ".push.services.mozilla.com",
    ".push.apple.com",
    ".notify.windows.com",
];
/// The sender's identity when the web client has no public name.
const ANONYMOUS_SUBJECT: &str = "mailto:daymark@example.com";
/// The last labels of names that are reserved, or are in common use on private networks.
const PRIVATE_SUFFIXES: [&str; 12] = [
    "localhost",
    "localdomain",
    "local",
    "internal",
    "intranet",
    "lan",
    "home",
    "corp",
    "arpa",
    "test",
    "invalid",
    "example",
];
const MAX_ADDRESS: usize = 4096;
/// How long a service keeps a message for an offline device. The signature expires after the same time.
const TTL: Duration = Duration::from_secs(12 * 3600);

type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    pub endpoint: String,
    pub p256dh: String,
    pub auth: String,
    /// The web client's URL, from which the sender's identity is taken.
    pub page: String,
    pub relayed: bool,
    /// The hub sign-in under which the device subscribed. The subscription ends when that sign-in does.
    pub sign_in: Option<SessionId>,
}

/// What the host knows of the devices that subscribed through its hub.
#[derive(Default)]
pub struct Relayed {
    /// The account's active sign-ins, once the hub has reported them.
    sign_ins: Option<Vec<SessionId>>,
    /// Set while the host has no hub to tell it when a sign-in ends.
    paused: bool,
}

impl Relayed {
    fn has_ended(&self, subscription: &Subscription) -> bool {
        let lacks = |live: &Vec<SessionId>| subscription.sign_in.is_none_or(|id| !live.contains(&id));
        subscription.relayed && self.sign_ins.as_ref().is_some_and(lacks)
    }
}

/// Subscriptions contain secrets, so they are stored in a file rather than in the log.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Subscriptions(pub BTreeMap<DeviceId, Subscription>);

impl Kept for Subscriptions {
    const FILE: &str = "keys/push.json";
}

pub struct Push {
    pub net: Net,
    pub data: DataDir,
    /// Origins that count as push services, besides the known ones.
    pub services: Vec<Url>,
    /// The host's secret key, from which the push signing key is derived.
    pub secret: Secret,
    /// Held while the file is changed.
    pub writing: tokio::sync::Mutex<()>,
    pub relayed: parking_lot::Mutex<Relayed>,
}

impl Push {
    pub fn public_key(&self) -> Result<String> {
        Ok(BASE64.encode(self.signer()?.verifying_key().to_encoded_point(false)))
    }

    pub async fn subscriptions(&self) -> Result<Subscriptions> {
        self.on_disk(|data| Ok(data.load()?.unwrap_or_default())).await
    }

    pub async fn subscribe(&self, device: DeviceId, subscription: Subscription) -> Result {
        self.recipient(&subscription)?;
        self.change(|all| drop(all.insert(device, subscription))).await
    }

    pub async fn forget(&self, gone: impl Fn(DeviceId, &Subscription) -> bool) -> Result {
        self.change(|all| all.retain(|device, subscription| !gone(*device, subscription))).await
    }

    /// Removes the subscriptions made through the hub whose sign-in is not in `sign_ins`.
    pub async fn keep_sign_ins(&self, sign_ins: Vec<SessionId>) {
        self.relayed.lock().sign_ins = Some(sign_ins);
        if let Err(failure) = self.forget(|_, subscription| self.relayed.lock().has_ended(subscription)).await
        {
            tracing::warn!("the subscriptions of ended sign-ins are still on disk: {failure}");
        }
    }

    /// Stops or resumes sending to the devices that subscribed through a hub.
    pub fn pause_relayed(&self, paused: bool) {
        let mut relayed = self.relayed.lock();
        relayed.paused = paused;
        // Forget the sign-ins, because the host may connect to a different hub next.
        relayed.sign_ins.take_if(|_| paused);
    }

    /// Returns the device's subscription, unless it has ended or is paused.
    pub async fn live_subscription(&self, device: DeviceId) -> Result<Option<Subscription>> {
        let subscription = self.subscriptions().await?.0.remove(&device);
        let relayed = self.relayed.lock();
        Ok(subscription.filter(|it| !(relayed.has_ended(it) || it.relayed && relayed.paused)))
    }

    /// Sends one message. An `overloaded` failure means that the caller should retry.
    pub async fn send(&self, to: &Subscription, message: &PushMessage) -> Result {
        let (endpoint, recipient) = self.recipient(to)?;
        let sealed = recipient.build(serde_json::to_vec(message).map_err(failed)?).map_err(failed)?;
        let mut request = (self.net.http(&endpoint, REQUEST_TIMEOUT)?.post(endpoint.clone()))
            .headers(sealed.headers().clone())
            .header("authorization", self.authorization(&endpoint, &to.page)?)
            .header("urgency", "high");
        if let Some(conversation) = message.conversation {
            // The topic makes this message replace an undelivered one about the same conversation.
            request = request.header("topic", conversation.0.simple().to_string());
        }
        // The endpoint's path is a secret, and stays out of errors.
        let service = endpoint.host_str().unwrap_or_default();
        let unreachable =
            |_| Code::Overloaded.because(format!("The host cannot reach the push service {service}."));
        let status = request.body(sealed.into_body()).send().await.map_err(unreachable)?.status();
        let summary = format!("The push service {service} answered {status}.");
        match status {
            _ if status.is_success() => Ok(()),
            StatusCode::NOT_FOUND | StatusCode::GONE => {
                self.forget(|_, subscription| subscription == to).await?;
                Err(failed(format!("{summary} The subscription has ended: turn notifications on again.")))
            }
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                Err(Code::Overloaded.because(summary))
            }
            _ => Err(failed(summary)),
        }
    }

    fn recipient(
        &self,
        Subscription { endpoint, p256dh, auth, page, .. }: &Subscription,
    ) -> Result<(Url, WebPushBuilder)> {
        let bad = |what| Code::BadRequest.because(format!("The subscription's {what} is not valid."));
        let address = |text: &str| Url::parse(text).ok().filter(|_| text.len() <= MAX_ADDRESS);
        let url = address(endpoint).ok_or(bad("endpoint"))?;
        address(page).ok_or(bad("page"))?;
        let name = format!(".{}", url.domain().unwrap_or_default());
        let known = url.scheme() == "https"
            && url.port().is_none()
            && SERVICE_SUFFIXES.iter().any(|end| name.ends_with(end));
        if !known && !self.services.iter().any(|service| service.origin() == url.origin()) {
            let origin = url.origin().ascii_serialization();
            return Err(Code::Forbidden.because(format!(
                "{origin} is not a known push service. Add it to push_services in the host's config."
            )));
        }
        let decode = |text: &str| BASE64.decode(text.trim_end_matches('=')).ok();
        let key =
            decode(p256dh).and_then(|key| PublicKey::from_sec1_bytes(&key).ok()).ok_or(bad("p256dh"))?;
        let auth = decode(auth).and_then(Auth::from_exact_iter).ok_or(bad("auth"))?;
        let recipient = WebPushBuilder::new(url.as_str().parse().or(Err(bad("endpoint")))?, key, auth);
        Ok((url, recipient.with_valid_duration(TTL)))
    }

    fn authorization(&self, endpoint: &Url, page: &str) -> Result<String> {
        let expires = (chrono::Utc::now() + TTL).timestamp();
        let claims =
            json!({"aud": endpoint.origin().ascii_serialization(), "exp": expires, "sub": subject(page)});
        let signed = [json!({"typ": "JWT", "alg": "ES256"}), claims]
            .map(|part| BASE64.encode(part.to_string()))
            .join(".");
        let signature: Signature = self.signer()?.sign(signed.as_bytes());
        Ok(format!("vapid t={signed}.{}, k={}", BASE64.encode(signature.to_bytes()), self.public_key()?))
    }

    fn signer(&self) -> Result<SigningKey> {
        SigningKey::from_slice(&Secret::derive(&[b"daymark push", &self.secret.0]).0).map_err(failed)
    }

    async fn change(&self, change: impl FnOnce(&mut BTreeMap<DeviceId, Subscription>)) -> Result {
        let _write_guard = self.writing.lock().await;
        let before = self.subscriptions().await?;
        let mut after = before.clone();
        change(&mut after.0);
        if after == before { Ok(()) } else { self.on_disk(move |data| data.keep(&after)).await }
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(DataDir) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let data = self.data.clone();
        let done = tokio::task::spawn_blocking(|| work(data)).await.map_err(failed)?;
        done.map_err(|error| Code::Internal.because(format!("{error:#}.")))
    }
}

/// The sender's identity in a signature. Apple's service refuses one that is not a `mailto:` or `https:`
/// address with a public name, although the other services accept any.
fn subject(page: &str) -> String {
    let is_public =
        |name: &&str| name.rsplit_once('.').is_some_and(|(_, last)| !PRIVATE_SUFFIXES.contains(&last));
    let page = Url::parse(page).ok().filter(|page| page.scheme() == "https");
    let name = page.as_ref().and_then(Url::domain).map(|name| name.trim_end_matches('.')).filter(is_public);
    name.map_or(ANONYMOUS_SUBJECT.into(), |name| format!("https://{name}"))
}

fn failed(why: impl ToString) -> Failure {
    Code::PushFailed.because(why)
}

#[test]
fn the_subject_is_never_a_local_name() {
    assert_eq!(subject("https://desk.tail1234.ts.net:8443/daymark/"), "https://desk.tail1234.ts.net");
    for page in [
        "http://localhost:7433/",
        "https://localhost/",
        "https://app.localhost./",
        "http://127.0.0.1:7433/",
        "https://[::1]/",
        "https://192.168.1.5/",
        "https://desk/",
        "https://desk.local/",
        "https://desk.home.arpa/",
    ] {
        assert_eq!(subject(page), ANONYMOUS_SUBJECT, "{page}");
    }
}
