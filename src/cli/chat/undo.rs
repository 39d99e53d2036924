//! `daymark chat undo`: shows what reversing a turn would change, and then does it.

use std::{
    collections::BTreeMap,
    io::{IsTerminal, stdin},
};

use anyhow::{Result, bail};
use serde_json::json;

use super::{
    Session,
    turns::{caveats, count_files},
};
use crate::protocol::{git::FileChange, methods::*, turns::*};

const NOT_REVERSED: &str =
    "An undo does not reverse ignored files, commits, or anything outside the workspace.";

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("target").required(true).args(["turn", "from", "undo"])))]
pub struct Undo {
    id: String,
    /// The turn to take back, as `chat turns` numbers it
    #[arg(long, value_name = "N")]
    turn: Option<u64>,
    /// Take back this turn and all after it
    #[arg(long, value_name = "N")]
    from: Option<u64>,
    /// Reverse an earlier undo, by its number
    #[arg(long, value_name = "N")]
    undo: Option<u64>,
    /// Leave this conflicting file as it is now. `.` stands for all the others
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    keep: Vec<String>,
    /// Put this conflicting file back as it was before the turn. `.` stands for all the others
    #[arg(long, value_name = "PATH", allow_hyphen_values = true)]
    restore: Vec<String>,
    /// Change nothing unless the preview still has this version
    #[arg(long, value_name = "VERSION")]
    expect: Option<String>,
    /// Do not ask first. Without this or a terminal, only the preview is printed
    #[arg(long, short)]
    yes: bool,
}

impl Undo {
    pub async fn run(self, chat: &Session<'_>) -> Result<()> {
        let conversation = chat.find(&self.id).await?;
        let target = match (self.turn, self.from) {
            (Some(turn), _) => UndoTarget::Turn { turn },
            (_, Some(turn)) => UndoTarget::Onward { turn },
            _ => UndoTarget::Undo { undo: self.undo.unwrap_or_default() },
        };
        if let Some(path) = self.keep.iter().find(|path| self.restore.contains(path)) {
            bail!("{path:?} cannot be both kept and restored.");
        }
        let host = chat.context.resuming(&chat.host)?;
        let preview = host.ask(TurnUndoPreview { conversation, target }).await?;
        let mut value = serde_json::to_value(&preview)?;
        value["undo"] = json!(null);
        if self.expect.as_ref().is_some_and(|version| *version != preview.version) {
            bail!("The files have changed since that preview, so nothing was changed.");
        }
        if preview.files.is_empty() {
            let lines = [vec!["There is nothing to undo.".into()], caveats(false, false, &preview.left_out)];
            return chat.out.item(&value, lines.concat().join("\n"));
        }
        chat.out.text(&self.describe(&preview))?;

        let is_open = |file: &&UndoFile| file.conflict.is_some() && self.choice(&file.path).is_none();
        let open =
            Vec::from_iter(preview.files.iter().filter(is_open).map(|file| format!("{:?}", file.path)));
        if !open.is_empty() {
            if chat.out.json {
                chat.out.item(&value, "")?;
            }
            bail!(
                "Nothing was changed, because later changes conflict with this undo in {}. Pass --keep PATH or \
                 --restore PATH for each.",
                open.join(", ")
            );
        }
        if !self.yes && !confirm(chat).await? {
            return chat.out.item(&value, "Nothing was changed. Pass --yes to apply this.");
        }

        let choices = self.choices();
        let version = preview.version;
        let change = TurnUndo { conversation, target, version, choices: Some(choices) };
        let Undone { undo, files } = host.change(uuid::Uuid::new_v4(), TurnUndo::NAME, change).await?;
        value["undo"] = json!(undo);
        let text = undo.map_or("Nothing was changed.".into(), |undo| {
            let files = count_files(files);
            format!("Changed {files}. To reverse this: daymark chat undo {conversation} --undo {undo}")
        });
        chat.out.item(&value, text)
    }

    /// The host takes "" for all the other conflicts.
    fn choices(&self) -> BTreeMap<String, UndoChoice> {
        let keep = self.keep.iter().map(|path| (path, UndoChoice::Keep));
        let all = keep.chain(self.restore.iter().map(|path| (path, UndoChoice::Restore)));
        let name =
            |path: &str| if path == "." { "" } else { path.strip_prefix("./").unwrap_or(path) }.to_owned();
        all.map(|(path, choice)| (name(path), choice)).collect()
    }

    fn choice(&self, path: &str) -> Option<UndoChoice> {
        let choices = self.choices();
        choices.get(path).or(choices.get("")).copied()
    }

    fn describe(&self, preview: &UndoPreview) -> String {
        let mut lines = Vec::new();
        for file in &preview.files {
            let (action, remark) = match (file.conflict, self.choice(&file.path), file.change) {
                (Some(_), Some(UndoChoice::Keep), _) => ("keep", ""),
                (Some(UndoConflict::Blocked), ..) => ("conflict", " (something else is in its place)"),
                (Some(_), None, _) => ("conflict", " (changed since)"),
                (Some(_), _, FileChange::Deleted) => ("delete", " (with its later edits)"),
                (Some(_), ..) => ("restore", " (over its later edits)"),
                (None, _, FileChange::Deleted) => ("delete", ""),
                (None, _, FileChange::Added) => ("restore", ""),
                _ if file.merged => ("merge", " (later edits stay)"),
                _ => ("revert", ""),
            };
            lines.push(format!("{action:<9}{}{remark}", file.path.replace('\n', "\\n")));
        }
        lines.extend(preview.more.then(|| "…and more files.".into()));
        lines.push(String::new());
        lines.extend(caveats(preview.shared, preview.late, &preview.left_out));
        lines.push(format!("{NOT_REVERSED}\n"));
        lines.join("\n")
    }
}

async fn confirm(chat: &Session<'_>) -> Result<bool> {
    if chat.out.json || !stdin().is_terminal() {
        return Ok(false);
    }
    chat.out.text("Apply this? [y/N] ")?;
    let answer = tokio::task::spawn_blocking(|| stdin().lines().next().transpose()).await??;
    Ok(answer.is_some_and(|answer| matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")))
}
