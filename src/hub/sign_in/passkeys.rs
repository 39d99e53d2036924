//! Adding passkeys, and signing in with one. A passkey identifies its account, so the user types no name.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use url::Url;
use uuid::Uuid;
use webauthn_rs::prelude::{
    DiscoverableAuthentication, Passkey, PasskeyRegistration, Webauthn, WebauthnBuilder, WebauthnError,
};

use super::{Hub, Result, failed};
use crate::{
    events::{
        AccountId, Digest,
        account::{Command, MAX_NAME, Method, Rejection},
        label,
    },
    hub::{
        peers::ClusterAddress,
        pending::Pending,
        routes::{ForAnyone, ForShell},
    },
    protocol::{
        Code, Failure,
        hub::{calls::*, *},
    },
};

pub struct Passkeys {
    url: Url,
    /// `None` if the hub's address has no host name.
    webauthn: Option<Webauthn>,
    offers: Pending<Offer>,
    challenges: Pending<DiscoverableAuthentication>,
}

struct Offer {
    account: AccountId,
    name: String,
    /// The digest of the link that authorized this offer. `None` for a new account.
    link: Option<Digest>,
    state: PasskeyRegistration,
}

impl Passkeys {
    pub fn new(url: &Url) -> Self {
        let origin = url.join("/").ok();
        let build = |(name, origin)| WebauthnBuilder::new(name, origin).ok()?.rp_name("Daymark").build().ok();
        Self {
            url: url.clone(),
            webauthn: url.domain().zip(origin.as_ref()).and_then(build),
            offers: Pending::default(),
            challenges: Pending::default(),
        }
    }

    /// Returns the WebAuthn verifier, or fails if passkeys cannot work for a page of this origin.
    pub fn at(&self, origin: Option<&str>) -> Result<&Webauthn> {
        let why = match &self.webauthn {
            None => "Passkeys need a host name, and this hub's address is an IP address. Set hub.public_url in its config to a name.".into(),
            Some(_) if origin.is_some_and(|origin| origin != self.url.origin().ascii_serialization()) => {
                format!("Passkeys work only at the hub's host name, not at an IP address or another name. Open {}.", self.url)
            }
            Some(webauthn) => return Ok(webauthn),
        };
        Err(Code::NeedsHostName.because(why))
    }
}

impl ForAnyone for PasskeyOffer {
    async fn answer(self, hub: &Hub, origin: Option<&str>) -> Result<Ceremony> {
        let webauthn = hub.passkeys.at(origin)?;
        let link = self.link.map(|link| link.digest());
        let (account, name, known) = match (self.link, label(&self.name.unwrap_or_default(), MAX_NAME)) {
            (Some(link), _) => {
                let account = hub.account(AccountId(link.id)).await?.ok_or(Rejection::LinkInvalid)?;
                hub.check_open(&account)?;
                let state = account.state.borrow();
                state.check_link(link.digest(), chrono::Utc::now())?;
                let known =
                    state.passkeys.values().map(|it| Ok(parse_stored(&it.credential)?.cred_id().clone()));
                (account.id, state.name.clone(), known.collect::<Result<_>>()?)
            }
            (None, _) if !hub.config.passkey_sign_up => {
                return Err(Code::SignUpClosed.because("This hub takes no new accounts with a passkey."));
            }
            (None, name) if name.is_empty() => {
                return Err(Code::BadRequest.because("Give the new account a name."));
            }
            (None, name) => (AccountId(Uuid::new_v4()), name, Vec::new()),
        };
        let (offer, state) =
            webauthn.start_passkey_registration(account.0, &name, &name, Some(known)).map_err(refused)?;
        let mut options = json(&offer.public_key)?;
        // Require a discoverable credential. webauthn-rs asks for one only together with attestation.
        options["authenticatorSelection"]["residentKey"] = "required".into();
        options["authenticatorSelection"]["requireResidentKey"] = true.into();
        Ok(Ceremony {
            flow: hub.passkeys.offers.begin(hub, Offer { account, name, link, state }).await?,
            options,
        })
    }
}

impl ForAnyone for PasskeyAdd {
    fn forward_to(&self, hub: &Hub) -> Option<ClusterAddress> {
        hub.passkeys.offers.forward_to(self.flow)
    }

    async fn answer(self, hub: &Hub, origin: Option<&str>) -> Result<SignIn> {
        let Offer { account, name, link, state } = hub.passkeys.offers.take(self.flow)?;
        let passkey = hub
            .passkeys
            .at(origin)?
            .finish_passkey_registration(&parse_credential(self.credential)?, &state)
            .map_err(refused)?;
        let id = Digest::of(&[passkey.cred_id()]);
        let credential = json(&passkey)?.to_string();
        hub.execute(account, Command::Create { method: Method::Passkey, name }).await?;
        hub.execute(account, Command::AddPasskey { link, id, device: self.device.clone(), credential })
            .await?;
        hub.sign_in(account, Method::Passkey, self.device).await
    }
}

impl ForAnyone for PasskeyChallenge {
    async fn answer(self, hub: &Hub, origin: Option<&str>) -> Result<Ceremony> {
        let (challenge, state) =
            hub.passkeys.at(origin)?.start_discoverable_authentication().map_err(refused)?;
        Ok(Ceremony {
            flow: hub.passkeys.challenges.begin(hub, state).await?,
            options: json(&challenge.public_key)?,
        })
    }
}

impl ForAnyone for PasskeyProve {
    fn forward_to(&self, hub: &Hub) -> Option<ClusterAddress> {
        hub.passkeys.challenges.forward_to(self.flow)
    }

    async fn answer(self, hub: &Hub, origin: Option<&str>) -> Result<SignIn> {
        let state = hub.passkeys.challenges.take(self.flow)?;
        let webauthn = hub.passkeys.at(origin)?;
        let proof = parse_credential(self.credential)?;
        let (account, id) = webauthn.identify_discoverable_authentication(&proof).map_err(refused)?;
        let account = hub.account(AccountId(account)).await?.ok_or(Rejection::NoSuchPasskey)?;
        let id = Digest::of(&[id]);
        let mut passkey = parse_stored(
            &account.state.borrow().passkeys.get(&id).ok_or(Rejection::NoSuchPasskey)?.credential,
        )?;
        let used =
            webauthn.finish_discoverable_authentication_v2(&proof, state, &passkey).map_err(refused)?;
        if passkey.update_credential(&used) == Some(true) {
            hub.execute(account.id, Command::UpdatePasskey { id, credential: json(&passkey)?.to_string() })
                .await?;
        }
        hub.sign_in(account.id, Method::Passkey, self.device).await
    }
}

impl ForShell for ShellRecover {
    async fn answer(self, hub: &Hub) -> Result<PasskeyLink> {
        hub.link(hub.owner().await?, None).await
    }
}

fn parse_credential<T: DeserializeOwned>(credential: Value) -> Result<T> {
    serde_json::from_value(credential).map_err(|why| {
        Code::BadRequest.because(format!("The credential is malformed: {:.300}.", why.to_string()))
    })
}

fn parse_stored(credential: &str) -> Result<Passkey> {
    serde_json::from_str(credential)
        .map_err(|why| Code::Internal.because(format!("A stored passkey cannot be read: {why}.")))
}

fn json(value: &impl Serialize) -> Result<Value> {
    serde_json::to_value(value).map_err(|why| Code::Internal.because(why))
}

fn refused(why: WebauthnError) -> Failure {
    failed(format!("The passkey was refused: {why}."))
}
