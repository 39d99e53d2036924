//! Serves a log without a running host, to the one device that has its invitation. An archive has no actors,
//! so it cannot run an effect or write an event.

use std::sync::{Arc, OnceLock};

use tokio::time::timeout;

use super::admission::HANDSHAKE_TIMEOUT;
use crate::{
    api::{self, Reader},
    events::{
        DeviceId, Secret,
        access::{Grant, Scope},
    },
    protocol::{
        Code, Failure, Hello, Welcome, fresh_secret,
        link::Link,
        noise::{Keypair, Wire},
    },
    store::{Store, folder::DataDir},
};

pub struct Archive {
    reader: Reader,
    name: String,
    pub keys: Keypair,
    pub secret: Secret,
    guest: OnceLock<DeviceId>,
}

impl Archive {
    /// `key` is the host's key pair, which is included if the device asks for a backup.
    pub fn new(name: String, store: Store, data: DataDir, key: Option<Keypair>) -> anyhow::Result<Arc<Self>> {
        let reader = Reader { store, data, key };
        let keys = Keypair::generate()?;
        Ok(Arc::new(Self { reader, name, keys, secret: fresh_secret(), guest: OnceLock::new() }))
    }

    /// Serves one connection until it closes.
    pub async fn serve(self: Arc<Self>, wire: Wire) {
        let greet = async {
            let mut secure = wire.respond(&self.keys).await?;
            Ok::<_, Failure>((secure.greeting::<Hello>().await?, secure))
        };
        let Ok(Ok((hello, mut secure))) = timeout(HANDSHAKE_TIMEOUT, greet).await else { return };
        if hello.invitation.map(|secret| secret.digest()) == Some(self.secret.digest()) {
            let _ = self.guest.set(secure.peer);
        }
        if self.guest.get() != Some(&secure.peer) {
            let why = "This log opens in the first browser that follows its link. Run `daymark replay --web` again for another.";
            return secure.refuse(Code::NotPaired.because(why)).await;
        }
        let welcome = Welcome {
            device: secure.peer,
            grant: Grant { scopes: [Scope::Admin].into(), workspaces: None },
            host: self.name.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            epoch: self.reader.store.epoch,
            capabilities: Reader::METHODS.iter().map(|&name| name.into()).collect(),
            paired: None,
            unused_invitation: None,
            compress: None,
            status: None,
        };
        if secure.greet(&welcome).await.is_ok() {
            let serve = |channel| drop(tokio::spawn(api::serve_log(self.reader.clone(), channel)));
            let (_link, running) = Link::new(secure, serve);
            running.await;
        }
    }
}
