//! Converts the content blocks of an agent's output to text or to file attachments.

use base64::prelude::*;

use super::schema::Block;
use crate::events::{AttachmentId, Data, conversation::*, label};

impl Block {
    /// Returns the block's text or URI. Any other block becomes a placeholder such as `[audio]`.
    pub fn into_text(self) -> String {
        match (self.r#type.as_str(), self.uri, self.resource) {
            ("text", ..) => self.text.0,
            (.., Some(resource)) if !resource.text.is_empty() => resource.text.0,
            ("resource_link" | "image", Some(uri), _) => uri,
            (other, ..) => format!("[{other}]"),
        }
    }

    /// Returns the block with the binary data, if this is an image, audio or a binary resource.
    pub fn file(&self) -> Option<&Self> {
        let block = self.resource.as_deref().unwrap_or(self);
        block.data.as_ref().is_some_and(|data| !data.is_empty()).then_some(block)
    }

    /// Converts the block's data to an attachment, or to a warning if it is too large or invalid.
    pub fn file_output(&self) -> Option<Output> {
        let Self { data, mime_type, uri, .. } = self.file()?;
        let mime = label(mime_type.as_deref().unwrap_or("application/octet-stream"), 100);
        let named =
            uri.as_deref().filter(|uri| !uri.starts_with("data:")).and_then(|uri| uri.rsplit('/').next());
        let name = label(named.filter(|name| !name.is_empty()).unwrap_or(&mime.replace('/', ".")), MAX_TITLE);
        let lost =
            |why: &str| Output::Notice(Notice::Warning, format!("The agent sent {name}, which {why}."));
        Some(match BASE64_STANDARD.decode(data.as_ref()?) {
            Ok(bytes) if bytes.len() > MAX_ATTACHMENT => lost("is over the limit of 10 MiB and was not kept"),
            Ok(bytes) => {
                let id = AttachmentId(uuid::Uuid::now_v7());
                Output::File(Attachment { id, name, mime, size: bytes.len() as u64 }, Data(bytes.into()))
            }
            Err(_) => lost("is not valid base64"),
        })
    }
}

/// Joins the text of all blocks that are not files, one a line. Returns `None` if there are none.
pub fn join(blocks: Vec<Block>) -> Option<String> {
    let texts = blocks.into_iter().filter(|block| block.file().is_none()).map(Block::into_text);
    texts.reduce(|all, next| all + "\n" + next.as_str())
}
