//! Converts a user's message to ACP content blocks.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tempfile::TempDir;
use url::Url;

use super::connection::Connection;
use crate::protocol::chat::AttachedFile;

/// A larger text file is passed by path, so that it does not fill the model's context.
const MAX_EMBEDDED: usize = 256 << 10;
/// The image types that every model takes.
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const ATTACHMENT_ERROR: &str = "An attachment could not be handed to the agent";
/// Marks the start of a recap, to separate it from the user's own text in the agent's history.
pub(super) const RECAP_START: &str = "<earlier_conversation>";
const RECAP_PREFACE: &str = "This conversation began in a session that could not be resumed. Here is a recap of it, \
    as background for the message above. Do not do its work again.";

pub struct Prompt {
    pub text: String,
    pub files: Vec<AttachedFile>,
    pub mentions: Vec<String>,
    /// The earlier turns, for a session that lacks them.
    pub recap: Option<String>,
}

impl Prompt {
    /// Whether it is a slash command, rather than a message that begins with a path.
    pub fn is_command(&self) -> bool {
        let name = self.text.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
        name.is_some_and(|name| !name.contains('/'))
    }

    /// Builds the content blocks. A file that the agent cannot take inline is written to the agent's machine.
    /// On the host it goes in a temporary folder, which is added to `attachment_dirs`.
    pub(super) async fn blocks(
        self,
        agent: &Connection,
        scratch: &Path,
        attachment_dirs: &mut Vec<TempDir>,
    ) -> Result<Vec<Value>> {
        let takes = &agent.capabilities.prompt_capabilities;
        let workspace = &agent.folder;
        let link = |path: &Path, name: &str| {
            let uri = Url::from_file_path(path).ok().context("a workspace's path is absolute")?;
            anyhow::Ok(json!({"type": "resource_link", "uri": uri, "name": name}))
        };
        let mut blocks = Vec::from_iter(
            (!self.text.trim().is_empty()).then(|| json!({"type": "text", "text": self.text})),
        );
        for mention in &self.mentions {
            blocks.push(link(&workspace.join(mention), mention)?);
        }
        for AttachedFile { attachment, data } in self.files {
            let name = Path::new(&attachment.name).file_name().unwrap_or("attachment".as_ref());
            let text = str::from_utf8(&data.0)
                .ok()
                .filter(|text| takes.embedded_context && text.len() <= MAX_EMBEDDED);
            if takes.image && IMAGES.contains(&attachment.mime.as_str()) {
                blocks.push(json!({"type": "image", "mimeType": attachment.mime, "data": data}));
            } else if let Some(text) = text {
                let uri = Url::from_file_path(Path::new("/").join(name)).ok();
                blocks.push(json!({"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": text}}));
            } else if let Some(run) = &agent.remote {
                let path = run.upload_attachment(name, &data.0).await.context(ATTACHMENT_ERROR)?;
                blocks.push(link(&path, &attachment.name)?);
            } else {
                let folder = TempDir::new_in(scratch)?;
                let path = folder.path().join(name);
                tokio::fs::write(&path, &data.0).await.context(ATTACHMENT_ERROR)?;
                blocks.push(link(&path, &attachment.name)?);
                attachment_dirs.push(folder);
            }
        }
        if let Some(recap) = self.recap.filter(|recap| !recap.is_empty()) {
            let text = format!("{RECAP_START}\n{RECAP_PREFACE}\n\n{recap}\n</earlier_conversation>");
            blocks.push(json!({"type": "text", "text": text}));
        }
        Ok(blocks)
    }
}
