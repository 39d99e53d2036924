//! `daymark chat turns` and `chat diff`: a conversation's turns, and what they changed in its workspace.

use std::io::{IsTerminal, Write, stdout};

use anyhow::Result;
use serde_json::json;

use super::Session;
use crate::{
    cli::{output::printable, when},
    events::{ConversationId, Data},
    protocol::{methods::*, turns::*},
};

#[derive(clap::Args)]
pub struct Diff {
    id: String,
    /// Only this turn. The default is the whole conversation
    #[arg(long, value_name = "N", conflicts_with_all = ["from", "to"])]
    turn: Option<u64>,
    /// Start with this turn
    #[arg(long, value_name = "N")]
    from: Option<u64>,
    /// End with this turn
    #[arg(long, value_name = "N")]
    to: Option<u64>,
    /// List the files instead of printing the patch
    #[arg(long)]
    stat: bool,
}

pub async fn list(chat: &Session<'_>, conversation: ConversationId) -> Result<()> {
    let mut turns = Vec::<TurnInfo>::new();
    loop {
        let after = turns.last().map(|turn| turn.number);
        let page = chat.host.ask(TurnList { conversation, after, order: None, limit: None }).await?;
        let is_last = page.turns.last().is_none_or(|turn| turn.number >= page.total);
        turns.extend(page.turns);
        if is_last {
            break;
        }
    }
    chat.out.table(
        &turns,
        "This conversation has no turns yet.",
        ["TURN", "STARTED", "CHANGES", "PROMPT"],
        |turn| [turn.number.to_string(), when::show(turn.started), describe(turn), turn.prompt.clone()],
    )?;
    let missing =
        turns.iter().rev().find_map(|turn| Some((turn.number, turn.changes.as_ref()?.missing.as_ref()?)));
    if let Some((number, reason)) = missing {
        chat.out.text(&format!("\nA snapshot of turn {number} is missing. {reason}\n"))?;
    }
    Ok(())
}

fn describe(turn: &TurnInfo) -> String {
    let Some(changes) = &turn.changes else { return "-".into() };
    let mut parts = vec![match changes {
        TurnChanges { missing: Some(_), .. } => "snapshot missing".into(),
        TurnChanges { files: 0, .. } => "none".into(),
        TurnChanges { files, added, removed, .. } => format!("{}, +{added} −{removed}", count_files(*files)),
    }];
    parts.extend(changes.undone.map(|undo| format!("(undo {undo})")));
    parts.extend(changes.shared.then(|| "(shared folder)".into()));
    parts.extend(turn.expired.then(|| "(expired)".into()));
    parts.join(" ")
}

pub(super) fn count_files(count: u64) -> String {
    if count == 1 { "1 file".into() } else { format!("{count} files") }
}

/// What a reader should know before trusting a diff or an undo.
pub(super) fn caveats(shared: bool, late: bool, left_out: &[LeftOut]) -> Vec<String> {
    let mut lines = Vec::new();
    if shared {
        lines.push(
            "Another conversation ran in this folder at the same time, so this may include its work.".into(),
        );
    }
    if late {
        lines
            .push("A turn was interrupted before its last snapshot, so this may include later edits.".into());
    }
    lines.extend(left_out.iter().map(|LeftOut { path, reason }| {
        let reason = match reason {
            Omission::TooLarge => "it is over 16 MiB",
            Omission::Repository => "it is a repository of its own",
            Omission::Unreadable => "it could not be read",
            Omission::Ignored => "it was ignored for part of the turn",
            Omission::Gone => {
                "it was ignored and is gone. If the turn moved it, this undo deletes it and does not put it back"
            }
        };
        format!("{path:?} is left out, because {reason}.")
    }));
    lines
}

impl Diff {
    pub async fn run(self, chat: &Session<'_>) -> Result<()> {
        let conversation = chat.find(&self.id).await?;
        let host = chat.context.resuming(&chat.host)?;
        let turns = TurnRange { first: self.turn.or(self.from), last: self.turn.or(self.to) };
        if let Some(from @ 1..) = self.from {
            // The host takes a range that begins after the last turn as an empty one.
            let total =
                host.ask(TurnList { conversation, after: None, order: None, limit: Some(1) }).await?.total;
            anyhow::ensure!(from <= total, "This conversation has no turn {from}. It has {total}.");
        }
        let listed = host.ask(TurnFileList { conversation, turns }).await?;
        let mut patch = Vec::new();
        if !self.stat {
            let add = |Data(piece)| {
                patch.extend_from_slice(&piece);
                anyhow::Ok(())
            };
            host.read(TurnPatch::NAME, TurnPatch { conversation, turns }, add).await?;
        }

        if chat.out.json {
            let mut value = serde_json::to_value(&listed)?;
            if !self.stat {
                match String::from_utf8(patch) {
                    Ok(text) => value["patch"] = json!(text),
                    Err(binary) => value["patch_base64"] = json!(Data(binary.into_bytes().into())),
                }
            }
            return chat.out.item(&value, "");
        }
        if self.stat {
            chat.out.table(&listed.files, "No file changed.", ["FILE", "LINES"], |file| {
                let from = file.from.as_ref().map(|from| format!("{from} → ")).unwrap_or_default();
                let lines = if file.binary {
                    "binary".into()
                } else {
                    format!("+{} −{}", file.added, file.removed)
                };
                [format!("{from}{}", file.path), lines]
            })?;
        } else if stdout().is_terminal() {
            chat.out.text(&String::from_utf8_lossy(&patch))?;
        } else {
            stdout().write_all(&patch)?;
            stdout().flush()?;
        }
        // These go to standard error, so that the output stays a patch.
        for line in notes(&listed) {
            eprintln!("{}", printable(&line));
        }
        Ok(())
    }
}

fn notes(listed: &TurnFiles) -> Vec<String> {
    let mut lines = caveats(listed.shared, listed.late, &listed.left_out);
    if listed.shared {
        let named = listed.files.iter().filter(|file| file.named == Some(true));
        let named = Vec::from_iter(named.map(|file| format!("{:?}", file.path)));
        let named = if named.is_empty() { "none of these files".into() } else { named.join(", ") };
        lines.insert(1, format!("This agent's tools named {named}."));
    }
    if !listed.skipped.is_empty() {
        let turns = Vec::from_iter(listed.skipped.iter().map(u64::to_string)).join(", ");
        lines.push(format!("These turns have no snapshots, and are left out: {turns}."));
    }
    lines
}
