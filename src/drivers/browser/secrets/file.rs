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

/// In the browser's own folder.
const FILE: &str = "hidden.enc";
/// Between two writes while someone types.
const PAUSE: Duration = Duration::from_millis(200);

impl Browser {
    /// Reads the file, once. Without it the browser does not start, since it would hide nothing.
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
        self.change(|board| board.secrets = secrets);
        Ok(())
    }

    /// Returns once all that is known so far is durable.
    pub(in crate::drivers::browser) async fn save_secrets(&self) {
        // The write keeps the lock even if the caller leaves, so that it cannot replace a later one.
        let mut saved = self.saved_secrets.clone().lock_owned().await;
        let (revision, lasting) = {
            let board = self.board.borrow();
            if saved.is_none_or(|saved| saved == board.secrets.revision) {
                return;
            }
            (board.secrets.revision, board.secrets.lasting())
        };
        let file = self.folder.join(FILE);
        let key = self.shared.secrets_key;
        let write = tokio::task::spawn_blocking(move || {
            write_durably(&file, &encrypt(&key, serde_json::to_vec(&lasting)?)?)
                .map(|()| *saved = Some(revision))
        });
        if let Ok(Err(error)) = write.await {
            tracing::warn!(%error, "cannot save what a browser hides from agents");
            let problem = Code::BrowserFailed.because(format!(
                "The host cannot save its list of what to hide from agents: {error}. After a restart, a page could show an agent what you have typed."
            ));
            self.change(|board| board.holder.clone().map(|it| board.warn(it.conversation, problem)));
        }
    }

    /// Saves after each change, for as long as it is polled.
    pub(in crate::drivers::browser) async fn keep_secrets_saved(&self) {
        loop {
            let revision = self.board.borrow().secrets.revision;
            self.save_secrets().await;
            tokio::time::sleep(PAUSE).await;
            self.until(|board| (board.secrets.revision != revision).then_some(())).await;
        }
    }
}
