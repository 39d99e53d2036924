//! Keeps the fingerprints of secrets beside the profile, since a page can repeat a secret for as long as
//! the profile lasts.

use std::{io::ErrorKind, time::Duration};

use super::{
    Secrets,
    cipher::{decrypt, encrypt},
};
use crate::{
    drivers::browser::{Browser, Result, failed},
    protocol::Code,
    store::write_durably,
};

/// The file's name, inside the browser's folder.
const FILE: &str = "hidden.enc";
/// The minimum interval between two writes while someone types.
const SAVE_INTERVAL: Duration = Duration::from_millis(200);

impl Browser {
    /// Loads the file on first use. If that fails the browser must not start, since it would hide nothing.
    pub(in crate::drivers::browser) async fn load_secrets(&self) -> Result {
        let mut saved = self.saved_secrets.lock().await;
        if saved.is_some() {
            return Ok(());
        }
        let file = self.folder.join(FILE);
        let read = match tokio::fs::read(&file).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Secrets::default()),
            bytes => bytes
                .and_then(|bytes| decrypt(&self.shared.secrets_key, bytes))
                .and_then(|json| Ok(serde_json::from_slice::<Secrets>(&json)?)),
        };
        let secrets = read.map_err(|error| {
            failed(format!(
                "{} cannot be read ({error}). It lists what to hide from agents. The owner can delete the folder that holds it, which signs the browser out",
                file.display()
            ))
        })?;
        *saved = Some(secrets.revision);
        self.change(|model| model.secrets = secrets);
        Ok(())
    }

    /// Saves the secrets, and returns once everything known so far is durable.
    pub(in crate::drivers::browser) async fn save_secrets(&self) {
        // The write keeps the lock even if the caller is cancelled, so it cannot overwrite a later write.
        let mut saved = self.saved_secrets.clone().lock_owned().await;
        let (revision, persistent) = {
            let model = self.model.borrow();
            if saved.is_none_or(|saved| saved == model.secrets.revision) {
                return;
            }
            (model.secrets.revision, model.secrets.persistent())
        };
        let file = self.folder.join(FILE);
        let key = self.shared.secrets_key;
        let write = tokio::task::spawn_blocking(move || {
            write_durably(&file, &encrypt(&key, serde_json::to_vec(&persistent)?)?)
                .map(|()| *saved = Some(revision))
        });
        if let Ok(Err(error)) = write.await {
            tracing::warn!(%error, "cannot save what a browser hides from agents");
            let problem = Code::BrowserFailed.because(format!(
                "The host cannot save its list of what to hide from agents: {error}. After a restart, a page could show an agent what you have typed."
            ));
            self.change(|model| model.holder.clone().map(|it| model.warn(it.conversation, problem)));
        }
    }

    /// Saves after each change, for as long as it is polled.
    pub(in crate::drivers::browser) async fn keep_secrets_saved(&self) {
        loop {
            let revision = self.model.borrow().secrets.revision;
            self.save_secrets().await;
            tokio::time::sleep(SAVE_INTERVAL).await;
            self.until(|model| (model.secrets.revision != revision).then_some(())).await;
        }
    }
}
