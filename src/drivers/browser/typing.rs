//! Tells a person's typing from an agent's. A slow page takes a person's last keys after they have left, and
//! perhaps while the agent acts, so typing counts as the person's unless it is known to be the agent's.

use super::{BrowserModel, GroupId, actions::Action, secrets::Typing};

/// What an agent has typed since a person last had its tabs.
#[derive(Default)]
pub struct AgentTyping {
    /// The text that it last gave to a field, until it presses a key.
    text: Option<String>,
    /// The field that last took such a text. The browser keeps input in order, so that field has already
    /// taken all of the person's.
    field: Option<String>,
}

impl AgentTyping {
    pub fn expect(&mut self, action: &Action) {
        match action {
            Action::Type { text, .. } => self.text = Some(text.clone()),
            Action::Press { .. } => self.text = None,
            _ => {}
        }
    }

    fn recognise(&mut self, typing: &Typing) -> bool {
        let Some(text) = &self.text else { return self.field.as_ref() == Some(&typing.field) };
        let is_own = text.trim() == typing.value.trim();
        if is_own {
            self.field = Some(typing.field.clone());
        }
        is_own
    }
}

impl BrowserModel {
    /// Records the typing that a tab reports, if it may be a person's.
    pub(super) fn record_typing(&mut self, group_id: GroupId, tab: u32, typing: Typing) {
        if self.is_held(group_id) {
            return self.secrets.record_typing(typing);
        }
        let was_handed_over = self.tabs().any(|it| it.id == tab && it.handed_over);
        if !self.group(group_id).agent_typing.recognise(&typing) && was_handed_over {
            self.secrets.record_typing(typing);
            // Otherwise an agent that edits the field would seem to correct a typo, which drops the secret.
            self.secrets.mark_submitted();
        }
    }
}
