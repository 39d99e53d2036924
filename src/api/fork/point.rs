//! Finds the place in the agent's own history that matches the end of a turn, if the agent may fork there.

use crate::{
    drivers::acp::fork::ForkPoint,
    events::{ConversationId, Machine, Revision, conversation::*},
    protocol::transcript::Body,
    store::{Result, View},
};

/// `last` is the last record of the turn. `None` means that the fork needs a recap.
pub(super) fn find(
    view: &View,
    id: ConversationId,
    last: Order,
    is_latest: bool,
) -> Result<Option<ForkPoint>> {
    let Some(session) = session_at(view, id, last)? else { return Ok(None) };
    let transcript = view.transcript(id);
    for order in (1..=last).rev() {
        let record = transcript.record(order, Revision::MAX)?;
        match record.body {
            Body::Notice { .. } | Body::Plan { .. } | Body::Thought => {}
            Body::Agent if record.turn > 0 && (is_latest || record.agent_message.is_some()) => {
                let prompt = transcript.record(record.turn, Revision::MAX)?.text;
                let message = record.agent_message;
                return Ok(Some(ForkPoint { session, prompt, reply: record.text, message, is_latest }));
            }
            // Agents cut only at a reply, which would lose the prompt or the tool calls that end this turn.
            _ => break,
        }
    }
    Ok(None)
}

/// The session that held the context of the records up to `last`, unless it lacked some of them or has one that
/// has been deleted.
fn session_at(view: &View, id: ConversationId, last: Order) -> Result<Option<String>> {
    let mut state = Conversation::default();
    let mut is_past = false;
    for recorded in view.stream_events(id.into(), 0)? {
        let recorded = recorded?;
        let event: Event = recorded.event()?;
        if matches!(event, Event::RecordDeleted { order } if order <= last) {
            return Ok(None);
        }
        // A fork gets its session after all of its copied records.
        is_past |= state.life == Life::Live && event.record().is_some_and(|order| order > last);
        if !is_past {
            state.evolve(&event, recorded.stamp());
        }
    }
    Ok(state.resumable().filter(|_| !state.recap_due).cloned())
}
