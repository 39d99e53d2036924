//! The model and mode that a new conversation is asked to start with.

use uuid::Uuid;

use super::{Answer, Call, ChatService, Result, bad, chat::CHOICE_TIMEOUT, failures::internal};
use crate::{
    events::{ConversationId, conversation::*},
    protocol::{Code, methods::ChatOffers},
};

impl ChatService {
    /// Starts the agent and has it confirm each choice, so that no prompt runs in a mode that nobody asked for.
    /// If that fails, the unused conversation is deleted. The workspace does not remember these choices.
    pub(super) async fn choose_first(
        &self,
        call: &Call,
        id: ConversationId,
        model: Option<String>,
        mode: Option<String>,
    ) -> Result {
        // The model goes first, because the modes on offer can depend on it.
        for (kind, wanted) in [(SettingKind::Model, model), (SettingKind::Mode, mode)] {
            let Some(wanted) = wanted else { continue };
            let Err(failure) = self.choose_by_kind(call, id, kind, &wanted).await else { continue };
            let state = call.conversation(id).await?.state;
            // A scheduled run that is cut short by a shutdown takes its conversation up again at the next start.
            if state.title.is_empty() && state.queue.is_empty() && !call.host_is_stopping() {
                call.step(Uuid::new_v4()).command(id, Command::Delete).await?;
            }
            return Err(failure);
        }
        Ok(())
    }

    async fn choose_by_kind(
        &self,
        call: &Call,
        id: ConversationId,
        kind: SettingKind,
        wanted: &str,
    ) -> Result {
        let mut choices = self.start_agent(call, id).await?;
        let offered = ChatOffers { conversation: id }.answer(call, &()).await?.settings;
        let Some(setting) = offered.into_iter().find(|setting| setting.kind == kind) else {
            return Err(bad(format!("This agent offers no choice of {kind}.")));
        };
        let by_value = setting.choices.iter().find(|choice| choice.value == wanted);
        let by_name = || setting.choices.iter().find(|choice| choice.name.eq_ignore_ascii_case(wanted));
        let Some(Choice { value, .. }) = by_value.or_else(by_name) else {
            let values: Vec<_> =
                setting.choices.iter().take(20).map(|choice| choice.value.as_str()).collect();
            return Err(bad(format!(
                "The agent offers no {kind} `{wanted:.100}`. It offers {}.",
                values.join(", ")
            )));
        };
        if choices.remove(&setting.id).as_ref() == Some(value) {
            return Ok(());
        }
        let choose = Command::Choose { setting: setting.id.clone(), value: value.clone() };
        call.step(Uuid::new_v4()).command(id, choose).await?;
        let late =
            |_| Code::AgentUnavailable.because(format!("The agent did not confirm the {kind} in time."));
        let confirming = self.confirmed_choice(call, id, &setting.id);
        if tokio::time::timeout(CHOICE_TIMEOUT, confirming).await.map_err(late)??.as_ref() != Some(value) {
            return Err(bad(format!("The agent refused to change its {kind} to {value}.")));
        }
        Ok(())
    }

    /// Waits until the agent is ready, and returns the choices that are in force.
    async fn start_agent(&self, call: &Call, id: ConversationId) -> Result<Choices> {
        let mut commits = self.store.watch(id.into());
        call.step(Uuid::new_v4()).command(id, Command::Wake).await?;
        let mut fold = call.conversation(id).await?;
        while let Process::Starting { .. } = fold.state.process {
            commits.changed().await.map_err(internal)?;
            fold.catch_up(&self.store).await?;
        }
        if fold.state.process == Process::Off {
            let why = fold.state.ending.map(|(_, detail)| detail).filter(|detail| !detail.is_empty());
            return Err(
                Code::AgentUnavailable.because(why.unwrap_or("The agent was stopped as it started.".into()))
            );
        }
        Ok(fold.state.choices)
    }
}
