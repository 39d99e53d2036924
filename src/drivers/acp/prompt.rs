//! Sends a user's message as ACP content blocks, with one attachment in memory at a time.

use std::path::Path;

use anyhow::{Context, Result};
use futures_util::{TryStreamExt, stream::BoxStream};
use serde::Serialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::task::spawn_blocking;
use url::Url;

use super::connection::Connection;
use crate::{
    drivers::{agent_keeper::LineWriter, attachment_copies},
    events::Data,
    protocol::chat::AttachedFile,
};

/// A larger text file is passed by path, so that it does not fill the model's context.
const MAX_EMBEDDED: usize = 256 << 10;
/// The image types that every model takes.
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const ATTACHMENT_ERROR: &str = "An attachment could not be handed to the agent";
/// Marks the start of a recap, to separate it from the user's own text in the agent's history.
pub(super) const RECAP_START: &str = "<earlier_conversation>";
const REPEAT_PREFACE: &str =
    "A usage limit interrupted this request, which is repeated in case you no longer have it. Carry it out.";
const UNDO_PREFACE: &str = "Since your last turn, the user has undone some changes to the workspace's files. \
     Read those files again before you rely on them, and do not redo the changes unless you are asked to.";

pub struct Prompt {
    pub text: String,
    /// Each file is read only when it is needed.
    pub files: BoxStream<'static, Result<AttachedFile>>,
    pub mentions: Vec<String>,
    /// The earlier turns, for a session that lacks them, and what a fork's agent must know.
    pub recap: Option<String>,
    /// The earlier request that this prompt continues after a usage limit.
    pub repeated: Option<String>,
    /// What each undo since the agent's last turn did.
    pub undos: Vec<String>,
}

impl Prompt {
    /// Whether it is a slash command, rather than a message that begins with a path.
    pub fn is_command(&self) -> bool {
        let name = self.text.split_whitespace().next().and_then(|word| word.strip_prefix('/'));
        name.is_some_and(|name| !name.contains('/'))
    }

    /// Sends a request whose parameters are the object `params` and this prompt. Returns the request's id.
    pub(super) async fn send(
        self,
        agent: &mut Connection,
        (method, params): (&str, Value),
        scratch: &Path,
        attachment_dirs: &mut Vec<TempDir>,
    ) -> Result<u64> {
        let id = agent.next_id();
        let params = params.to_string();
        let fields = params.strip_suffix('}').context("a request's parameters are an object")?;
        let head =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{fields},"prompt":["#, json!(method));
        let mut line = LineWriter::new_in(scratch);
        line.write(head.as_bytes())?;
        let mut line =
            self.write_blocks(Blocks { line, count: 0 }, agent, scratch, attachment_dirs).await?.line;
        line.write(b"]}}\n").context(ATTACHMENT_ERROR)?;
        agent.send_line(line.finish()?).map(|()| id)
    }

    /// A file that the agent cannot take inline is written to the agent's machine. On the host it goes in a
    /// temporary folder, which is added to `attachment_dirs`.
    async fn write_blocks(
        mut self,
        mut blocks: Blocks,
        agent: &Connection,
        scratch: &Path,
        attachment_dirs: &mut Vec<TempDir>,
    ) -> Result<Blocks> {
        let takes = &agent.capabilities.prompt_capabilities;
        let workspace = &agent.folder;
        let link = |path: &Path, name: &str| {
            let uri = Url::from_file_path(path).ok().context("a workspace's path is absolute")?;
            anyhow::Ok(json!({"type": "resource_link", "uri": uri, "name": name}))
        };
        if !self.text.trim().is_empty() {
            blocks = blocks.and(json!({"type": "text", "text": self.text})).await?;
        }
        for mention in &self.mentions {
            blocks = blocks.and(link(&workspace.join(mention), mention)?).await?;
        }
        while let Some(AttachedFile { attachment, data }) = self.files.try_next().await? {
            let name = Path::new(&attachment.name).file_name().unwrap_or("attachment".as_ref());
            let text = str::from_utf8(&data.0)
                .ok()
                .filter(|text| takes.embedded_context && text.len() <= MAX_EMBEDDED);
            if takes.image && IMAGES.contains(&attachment.mime.as_str()) {
                blocks = blocks.and(Image { r#type: "image", mime_type: attachment.mime, data }).await?;
            } else if let Some(text) = text {
                let uri = Url::from_file_path(Path::new("/").join(name)).ok();
                blocks = blocks.and(json!({"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": text}})).await?;
            } else if let Some(run) = &agent.remote {
                let path = run.upload_attachment(name, &data.0).await.context(ATTACHMENT_ERROR)?;
                blocks = blocks.and(link(&path, &attachment.name)?).await?;
            } else {
                let folder = attachment_copies::new_folder(scratch, attachment.id)?;
                let path = folder.path().join(name);
                tokio::fs::write(&path, &data.0).await.context(ATTACHMENT_ERROR)?;
                blocks = blocks.and(link(&path, &attachment.name)?).await?;
                attachment_dirs.push(folder);
            }
        }
        if let Some(recap) = self.recap.filter(|recap| !recap.is_empty()) {
            let text = format!("{RECAP_START}\n{recap}\n</earlier_conversation>");
            blocks = blocks.and(json!({"type": "text", "text": text})).await?;
        }
        if !self.undos.is_empty() {
            let undos = self.undos.join("\n");
            let text = format!("{RECAP_START}\n{UNDO_PREFACE}\n\n{undos}\n</earlier_conversation>");
            blocks = blocks.and(json!({"type": "text", "text": text})).await?;
        }
        if let Some(request) = self.repeated {
            let text = format!("{RECAP_START}\n{REPEAT_PREFACE}\n\n{request}\n</earlier_conversation>");
            blocks = blocks.and(json!({"type": "text", "text": text})).await?;
        }
        Ok(blocks)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Image {
    r#type: &'static str,
    mime_type: String,
    data: Data,
}

/// A request whose list of content blocks is being written.
struct Blocks {
    line: LineWriter,
    count: usize,
}

impl Blocks {
    /// Encoding an image takes too long for the actors' thread.
    async fn and(mut self, block: impl Serialize + Send + 'static) -> Result<Self> {
        let write = move || {
            self.line.write(if self.count == 0 { b"" } else { b"," })?;
            self.line.write(&serde_json::to_vec(&block)?)?;
            self.count += 1;
            std::io::Result::Ok(self)
        };
        spawn_blocking(write).await?.context(ATTACHMENT_ERROR)
    }
}
