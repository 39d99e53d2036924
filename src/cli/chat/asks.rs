//! `daymark chat asks` and `answer`: list and answer what agents are waiting for.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Session, by_prefix};
use crate::protocol::{chat::PendingAsk, methods::*};

#[derive(clap::Args)]
pub struct Answer {
    id: String,
    ask: String,
    /// The id of one of the ask's options, or its kind: allow_once, allow_always, reject_once, reject_always
    option: Option<String>,
    /// Also send the agent this message. Without an option, the ask is denied
    #[arg(long, allow_hyphen_values = true)]
    note: Option<String>,
    /// Deny the ask, and tell the agent to run this instead
    #[arg(long, allow_hyphen_values = true)]
    edit: Option<String>,
    /// Fill in a field of a question (repeat it for more fields, or for more values of one)
    #[arg(long, value_name = "K=V")]
    field: Vec<String>,
}

impl Answer {
    pub async fn run(self, chat: &Session<'_>) -> Result<()> {
        let conversation = chat.find(&self.id).await?;
        let ask = match self.ask.parse() {
            Ok(whole) => whole,
            Err(_) => {
                let open = chat.host.ask(AskWatch { conversation: Some(conversation) }).await?;
                by_prefix(open.iter().map(|ask| ask.id), &self.ask, "open ask", "chat asks")?
            }
        };
        let mut fields = BTreeMap::<_, Vec<_>>::new();
        for field in &self.field {
            let (key, value) =
                field.split_once('=').with_context(|| format!("Write --field {field} as KEY=VALUE."))?;
            fields.entry(key.into()).or_default().push(value.into());
        }
        let Self { option, note, edit, .. } = self;
        chat.host.ask(AskAnswer { conversation, ask, option, note, edit, fields: Some(fields) }).await?;
        chat.out.item(&json!({"id": ask, "conversation": conversation}), "Answered.")
    }
}

pub async fn list(chat: &Session<'_>, id: Option<String>) -> Result<()> {
    let conversation = match id {
        Some(id) => Some(chat.find(&id).await?),
        None => None,
    };
    let asks = chat.host.ask(AskWatch { conversation }).await?;
    if asks.is_empty() {
        chat.out.text("No agent is waiting for you.\n")?;
    }
    for ask in asks {
        let ask = if ask.cut {
            chat.host.ask(AskGet { conversation: ask.conversation, ask: ask.id }).await?
        } else {
            ask
        };
        chat.out.item(&ask, describe(&ask))?;
    }
    Ok(())
}

pub fn describe(ask: &PendingAsk) -> String {
    let mut lines = vec![format!("{}: {}", ask.kind, ask.title)];
    lines.extend(ask.detail.lines().map(|line| format!("    {line}")));
    lines.extend(ask.fields.iter().map(|field| {
        let choices: Vec<_> = field.choices.iter().map(|choice| choice.value.as_str()).collect();
        let takes =
            if choices.is_empty() { field.kind.to_string().to_uppercase() } else { choices.join("|") };
        format!(
            "  --field {}={takes}  {}{}",
            field.key,
            field.title,
            if field.required { " (required)" } else { "" }
        )
    }));
    lines.extend(ask.options.iter().map(|option| format!("  {}  {}", option.id, option.name)));
    lines.push(format!("  Answer with: daymark chat answer {} {} OPTION\n", ask.conversation, ask.id));
    lines.join("\n")
}
