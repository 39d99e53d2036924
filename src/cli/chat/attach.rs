//! Uploads the files that a message attaches.

use std::{io::Read, path::PathBuf};

use anyhow::{Context, Result, ensure};
use uuid::Uuid;

use crate::{
    client::Resuming,
    events::{
        AttachmentId, ConversationId, Digest,
        conversation::{MAX_ATTACHMENT, MAX_ATTACHMENTS, Rejection},
    },
};

/// Reads every file before it sends any, so that a message which cannot be sent costs no upload.
pub async fn upload(
    host: &Resuming,
    conversation: ConversationId,
    message: Uuid,
    paths: &[PathBuf],
) -> Result<Option<Vec<AttachmentId>>> {
    ensure!(paths.len() <= MAX_ATTACHMENTS, Rejection::TooManyExtras);
    let read = |path: &PathBuf| {
        let file = std::fs::File::open(path).map_err(Into::into);
        file.and_then(|file| read_up_to(file, MAX_ATTACHMENT))
            .with_context(|| format!("Cannot attach {}", path.display()))
    };
    let contents = paths.iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut ids = Vec::new();
    for (index, (path, content)) in paths.iter().zip(contents).enumerate() {
        let name = path.file_name().unwrap_or_default().display().to_string();
        let mime = mime_guess::from_path(path).first_or_octet_stream();
        // Derived ids give a retry of the message the same attachments, unless a file has changed.
        let id = Uuid::new_v5(&message, format!("{index} {}", Digest::of(&[&content])).as_bytes());
        host.attach(id, &conversation.to_string(), &name, mime.as_ref(), &content).await?;
        ids.push(AttachmentId(id));
    }
    Ok((!ids.is_empty()).then_some(ids))
}

pub fn read_up_to(source: impl Read, limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= limit,
        "it is over the limit of {} MiB. Put it in the workspace and mention it instead.",
        limit >> 20
    );
    Ok(bytes)
}
