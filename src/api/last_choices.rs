//! The settings that an agent last offered and the values last chosen, with which the next conversation starts.

use std::cmp::Reverse;

use uuid::Uuid;

use super::{Answer, Call, ChatService, Result, bad};
use crate::{
    events::{StreamId, WorkspaceId, catalogue, conversation::Choices},
    protocol::{chat::*, methods::*},
};

/// How many conversations to look in for offers. One whose agent never started has none.
const MAX_SEARCHED: usize = 20;
const MAX_CHOICES: usize = 64;
/// The limit on a setting's id and its value together, in bytes.
const MAX_CHOICE: usize = 2048;

pub(super) fn check_choices(choices: &Choices) -> Result {
    if choices.len() > MAX_CHOICES || choices.iter().any(|(id, value)| id.len() + value.len() > MAX_CHOICE) {
        return Err(bad(format!("Give up to {MAX_CHOICES} choices, of up to {MAX_CHOICE} bytes each.")));
    }
    Ok(())
}

impl ChatService {
    /// A worktree serves one task, so its parent remembers the choices too.
    pub(super) async fn remember_choices(
        &self,
        call: &Call,
        workspace: WorkspaceId,
        agent: &str,
        choices: &Choices,
    ) -> Result {
        let parent = call.worktree(workspace).ok().map(|worktree| worktree.parent);
        for id in parent.into_iter().chain([workspace]) {
            // The device may have access to the worktree alone.
            let Ok(mut found) = call.workspace(id) else { continue };
            let known = found.choices.remove(agent).unwrap_or_default();
            for (setting, value) in choices.clone() {
                if known.get(&setting) == Some(&value) {
                    continue;
                }
                let remember = catalogue::Command::Remember { id, agent: agent.into(), setting, value };
                let cause = call.step(Uuid::new_v4()).cause;
                self.actors.catalogue.get(StreamId::CATALOGUE).call(remember, cause).await?;
            }
        }
        Ok(())
    }
}

impl Answer<ChatService> for AgentOffers {
    async fn answer(self, call: &Call, service: &ChatService) -> Result<LastOffers> {
        let Self { workspace, agent } = self;
        let choices = call.workspace(workspace)?.choices.remove(&agent).unwrap_or_default();
        let mut recent = service.store.listings(|it| it.agent == agent && call.reaches(it.workspace)).await?;
        // The workspace's own conversations go first, because a project can add models and commands.
        recent.sort_by_cached_key(|(_, it)| Reverse((call.is_within(it.workspace, workspace), it.active)));
        for (conversation, listing) in recent.into_iter().take(MAX_SEARCHED) {
            // The conversation may have been deleted since it was listed.
            let Ok(mut offers) = (ChatOffers { conversation }).answer(call, &()).await else { continue };
            if !call.is_within(listing.workspace, workspace) {
                offers.commands.clear();
            }
            if !offers.settings.is_empty() || !offers.commands.is_empty() {
                return Ok(LastOffers { offers, choices });
            }
        }
        Ok(LastOffers { offers: Offers { settings: Vec::new(), commands: Vec::new() }, choices })
    }
}

#[test]
fn a_conversation_starts_with_up_to_64_choices_of_2048_bytes() {
    let fit = |count: usize, bytes: usize| {
        check_choices(&(0..count).map(|id| (format!("{id:02}"), "x".repeat(bytes - 2))).collect()).is_ok()
    };
    assert_eq!([fit(64, 2048), fit(65, 2048), fit(64, 2049)], [true, false, false]);
}
