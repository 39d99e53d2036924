//! Handlers for a conversation as a whole, and for its agent's settings.

use std::{collections::HashMap, sync::Arc, time::Duration};

use super::{
    Answer, Call, Feed, Replies, Result, bad, failures::*, last_choices::check_choices, lists::summary,
    queue::queued,
};
use crate::{
    actors::{Registries, conversation::continuations::Continuations},
    drivers::{agents::Agents, workspaces::Workspaces},
    events::{ConversationId, StreamId, catalogue, conversation::*},
    protocol::{Code, admin, chat::*, methods::*},
    store::{Store, projections::Listing},
};

pub(super) const CHOICE_TIMEOUT: Duration = Duration::from_secs(30);

/// Defines handlers that only forward a command to the conversation.
macro_rules! commands {
    ($($method:ident { $($field:ident),* } => $command:expr;)*) => {$(
        impl Answer for $method {
            async fn answer(self, call: &Call, (): &()) -> Result {
                let $method { conversation, $($field),* } = self;
                call.command(conversation, $command).await.map(drop)
            }
        }
    )*};
}

commands! {
    ChatWake {} => Command::Wake;
    ChatUnqueue { message } => Command::Unqueue { id: message };
    ChatSendNow { message, stop } => Command::SendNow { id: message, stop: stop.unwrap_or(false) };
    ChatResume {} => Command::Resume;
    ChatStartAfresh {} => Command::StartAfresh;
    ChatCancel {} => Command::Cancel;
    ChatRename { title } => Command::Rename { title };
    ChatArchive { archived } => Command::Archive { archived };
    ChatSee { through } => Command::See { through };
}

#[derive(Clone)]
pub struct ChatService {
    pub store: Store,
    pub agents: Arc<Agents>,
    pub workspaces: Workspaces,
    pub actors: Registries,
    pub continuations: Arc<Continuations>,
}

impl ChatService {
    /// Waits until the agent has accepted or refused the value chosen for a setting. Returns the value in force.
    pub(super) async fn confirmed_choice(
        &self,
        call: &Call,
        id: ConversationId,
        setting: &str,
    ) -> Result<Option<String>> {
        let mut changed = self.store.watch(id.into());
        let mut fold = call.conversation(id).await?;
        while fold.state.wanted.contains_key(setting) {
            changed.changed().await.map_err(internal)?;
            fold.catch_up(&self.store).await?;
        }
        Ok(fold.state.choices.remove(setting))
    }
}

impl Answer<ChatService> for AgentList {
    async fn answer(self, call: &Call, service: &ChatService) -> Result<Vec<admin::Agent>> {
        let link = match self.workspace {
            Some(id) => {
                call.require_access(id)?;
                service.workspaces.link(id).await?
            }
            None => None,
        };
        service.agents.list(link.as_ref()).await
    }
}

impl Answer<ChatService> for ChatNew {
    async fn answer(self, call: &Call, service: &ChatService) -> Result<Created> {
        let Self { workspace, agent, model, mode, choices: chosen } = self;
        let chosen = chosen.unwrap_or_default();
        check_choices(&chosen)?;
        let mut choices = call.workspace(workspace)?.choices.remove(&agent).unwrap_or_default();
        choices.extend(chosen.clone());
        let link = service.workspaces.link(workspace).await?;
        service.agents.find(&agent, link.as_ref()).await.map_err(unavailable)?;
        let id = ConversationId(call.id());
        service
            .actors
            .conversations
            .get(id)
            .call(Command::Create { workspace, agent: agent.clone(), choices, parent: None }, call.cause)
            .await?;
        service.choose_first(call, id, model, mode).await?;
        service.remember_choices(call, workspace, &agent, &chosen).await?;
        Ok(Created { id })
    }
}

impl Answer for ChatDelegate {
    async fn answer(self, call: &Call, (): &()) -> Result {
        let by = self.enabled.then_some(call.device);
        call.command(self.conversation, Command::Delegate { by }).await.map(drop)
    }
}

impl Feed<ChatService> for ChatWatch {
    async fn feed(self, call: &Call, service: &ChatService, mut replies: Replies<'_, ChatState>) -> Result {
        let id = self.conversation;
        let mut changed = service.store.watch(id.into());
        let mut fold = call.conversation(id).await?;
        let mut previews = HashMap::new();
        let mut last = None::<ChatState>;
        loop {
            let it = &fold.state;
            let silent_in = it.quiet_since().map(|since| {
                let elapsed = (chrono::Utc::now() - since).to_std().unwrap_or_default();
                service.agents.silence().saturating_sub(elapsed)
            });
            let mut state = ChatState {
                summary: summary(id, Listing::of(it).ok_or(Rejection::NoSuchConversation)?),
                // Streamed text changes only the revision. The old one is used for comparing, so that causes
                // no reply.
                revision: last.as_ref().map_or(0, |last| last.revision),
                process: match it.process {
                    Process::Off => AgentProcess::Off,
                    Process::Starting { .. } => AgentProcess::Starting,
                    Process::Ready { .. } => AgentProcess::Ready,
                },
                running: it.turn.as_ref().map(|turn| turn.message),
                stopping: it.turn.as_ref().is_some_and(|turn| turn.stopping.is_some()),
                outcome: it.ending.as_ref().map(|(outcome, _)| *outcome),
                needs_sign_in: it.needs_sign_in,
                detail: it
                    .ending
                    .as_ref()
                    .map(|(_, detail)| detail.clone())
                    .filter(|detail| !detail.is_empty()),
                resume_failed: it.resume_failed(),
                limit_resets: it.limit_resets.filter(|_| it.status() == Status::RateLimited),
                continuing: service.continuations.is_expected(it),
                allowances: it.limits.allowances.clone(),
                silent_since: it.quiet_since().filter(|_| silent_in == Some(Duration::ZERO)),
                queue: queued(call, id, it, &mut previews).await?,
                choices: it.choices.clone(),
                offers: it.settings.iter().chain(&it.commands).map(|offer| offer.revision).max().unwrap_or(0),
                usage: it.usage.clone(),
                plan: it.plan().to_vec(),
                delegation: it.delegation.is_some(),
                children: it.children.clone(),
                forked_from: it.fork.map(|fork| fork.source),
            };
            if last.as_ref() != Some(&state) {
                state.revision = fold.revision;
                replies.send(last.insert(state)).await?;
            }
            let wait = silent_in.filter(|wait| !wait.is_zero());
            tokio::select! {
                changed = changed.changed() => changed.map_err(internal)?,
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
            fold.catch_up(&service.store).await?;
        }
    }
}

impl Answer for ChatOffers {
    async fn answer(self, call: &Call, (): &()) -> Result<Offers> {
        let Conversation { settings, commands, .. } = call.conversation(self.conversation).await?.state;
        let read = call.read(self.conversation, move |view, _| {
            let mut offers = Offers { settings: Vec::new(), commands: Vec::new() };
            for offer in settings.into_iter().chain(commands) {
                match view.event(self.conversation.into(), offer.revision)? {
                    Event::SettingsOffered { settings } => offers.settings = settings,
                    Event::CommandsOffered { commands } => offers.commands = commands,
                    _ => {}
                }
            }
            Ok(offers)
        });
        read.await
    }
}

impl Answer<ChatService> for ChatChoose {
    async fn answer(self, call: &Call, service: &ChatService) -> Result {
        let Self { conversation, setting, value } = self;
        let offered = ChatOffers { conversation }.answer(call, &()).await?.settings;
        let Some(found) = offered.iter().find(|offered| offered.id == setting) else {
            let ids: Vec<_> = offered.iter().map(|setting| setting.id.as_str()).collect();
            return Err(bad(format!(
                "The agent has offered no setting `{setting:.100}`. It has offered: [{}].",
                ids.join(", ")
            )));
        };
        if found.choices.iter().all(|choice| choice.value != value) {
            let values: Vec<_> = found.choices.iter().take(20).map(|choice| choice.value.as_str()).collect();
            return Err(bad(format!(
                "The agent offers no {setting} `{value:.100}`. It offers {}.",
                values.join(", ")
            )));
        }

        let Listing { workspace: id, agent, .. } = call.listing(conversation).await?;
        call.command(conversation, Command::Choose { setting: setting.clone(), value: value.clone() })
            .await?;
        let late = |_| {
            Code::TimedOut
                .because(format!("The agent has yet to take the new {setting}. It may when its turn ends."))
        };
        let confirming = service.confirmed_choice(call, conversation, &setting);
        let confirmed = tokio::time::timeout(CHOICE_TIMEOUT, confirming).await.map_err(late)??;
        if confirmed.as_ref() != Some(&value) {
            return Err(bad(format!("The agent refused to change its {setting} to {value}.")));
        }
        let remember = catalogue::Command::Remember { id, agent, setting, value };
        Ok(service.actors.catalogue.get(StreamId::CATALOGUE).call(remember, call.cause).await.map(drop)?)
    }
}
