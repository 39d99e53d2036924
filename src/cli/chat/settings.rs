//! `daymark chat set`: shows or changes an agent's settings.

use anyhow::{Result, bail};
use serde_json::json;

use super::Session;
use crate::protocol::{chat::AgentProcess, methods::*};

#[derive(clap::Args)]
pub struct Set {
    id: String,
    /// The setting to change, such as model or mode
    #[arg(requires = "value")]
    setting: Option<String>,
    value: Option<String>,
}

impl Set {
    pub async fn run(self, chat: &Session<'_>) -> Result<()> {
        let conversation = chat.find(&self.id).await?;
        // An agent reports its settings only after it has started.
        if chat.host.ask(ChatOffers { conversation }).await?.settings.is_empty() {
            chat.host.ask(ChatWake { conversation }).await?;
            let mut feed = chat.host.follow(ChatWatch { conversation }).await?;
            loop {
                let state = feed.expect().await?;
                match state.process {
                    AgentProcess::Starting => {}
                    AgentProcess::Ready => break,
                    AgentProcess::Off => bail!(state.detail.unwrap_or("The agent was stopped.".into())),
                }
            }
        }

        if let Some((setting, value)) = self.setting.zip(self.value) {
            let result = json!({"id": setting, "value": value});
            let text = format!("The {setting} is now {value}.");
            chat.host.ask(ChatChoose { conversation, setting, value }).await?;
            return chat.out.item(&result, text);
        }
        let chosen = chat.host.ask(ChatWatch { conversation }).await?.choices;
        let settings = chat.host.ask(ChatOffers { conversation }).await?.settings;
        if settings.is_empty() {
            chat.out.text("This agent has no settings.\n")?;
        }
        settings.iter().try_for_each(|setting| {
            let value = chosen.get(&setting.id).map_or("", String::as_str);
            let values: Vec<_> = setting.choices.iter().map(|choice| choice.value.as_str()).collect();
            let text = format!("{} = {value}\n  one of: {}", setting.id, values.join(", "));
            chat.out.item(&json!({"id": setting.id, "value": value, "choices": setting.choices}), text)
        })
    }
}
