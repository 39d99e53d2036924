//! Handlers for what a conversation does at a later time: timed messages, and continuing after a usage limit.

use chrono::Utc;

use super::{Answer, Call, ChatService, Result, bad};
use crate::{
    events::{MessageId, Time, When, conversation::*},
    protocol::{chat::*, methods::*},
};

/// The time that a command's events gave to a message, if any.
pub(super) fn time_in(events: &[Event]) -> Option<Time> {
    events.iter().find_map(|event| match event {
        Event::MessagePostponed { until, .. } => Some(*until),
        _ => None,
    })
}

impl Answer for ChatPostpone {
    async fn answer(self, call: &Call, (): &()) -> Result<Sent> {
        let Self { conversation, message: id, at } = self;
        let events = call.command(conversation, Command::Postpone { id, when: at.parse()? }).await?;
        Ok(Sent { id, state: Delivery::Queued, at: time_in(&events) })
    }
}

impl Answer<ChatService> for ChatContinue {
    async fn answer(self, call: &Call, service: &ChatService) -> Result<Sent> {
        let Self { conversation, at, text } = self;
        let when = if at == "reset" {
            let state = call.conversation(conversation).await?.state;
            let resets = state.limit_resets.filter(|_| state.status() == Status::RateLimited);
            resets.map(|resets| When::At(service.continuations.reserve(conversation, resets)))
        } else {
            Some(match at.parse::<When>()? {
                When::At(at) if at > Utc::now() => {
                    call.listing(conversation).await?;
                    When::At(service.continuations.reserve_from(conversation, at))
                }
                other => other,
            })
        };
        let id = MessageId(call.id());
        let text = text.unwrap_or_else(|| CONTINUE.into());
        let events =
            call.command(conversation, Command::ContinueLater { id, by: call.device, text, when }).await?;
        Ok(Sent { id, state: Delivery::Queued, at: time_in(&events) })
    }
}

/// Parses the `at` of `chat.send`.
pub(super) fn parse_time(at: Option<String>, now: bool) -> Result<Option<When>> {
    if now && at.is_some() {
        return Err(bad("A message is sent either `now` or `at` a time, not both."));
    }
    Ok(at.map(|at| at.parse::<When>()).transpose()?)
}
