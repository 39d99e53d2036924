//! Delegation: whether the agent may start conversations of its own, and which it has started.

use super::*;

impl Draft<Conversation> {
    pub(super) fn delegate(&mut self, by: Option<DeviceId>) -> Result<(), Rejection> {
        match (by, self.delegation) {
            (Some(_), _) if self.parent.is_some() => return Err(Rejection::IsChild),
            (Some(by), None) => self.emit(Event::DelegationEnabled { by }),
            (None, Some(_)) => self.emit(Event::DelegationEnded),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn start_child(
        &mut self,
        child: ConversationId,
        gone: Vec<ConversationId>,
    ) -> Result<(), Rejection> {
        self.delegation.ok_or(Rejection::NotDelegating)?;
        gone.into_iter().for_each(|child| self.emit(Event::ChildDropped { child }));
        if self.children.len() >= MAX_CHILDREN {
            return Err(Rejection::TooManyChildren);
        }
        self.emit(Event::ChildStarted { child });
        Ok(())
    }

    pub(super) fn revoke_device(&mut self, device: DeviceId) {
        self.block(Block::Revoked, |message| message.by == device);
        if self.delegation.is_some_and(|delegation| delegation.by == device) {
            self.emit(Event::DelegationEnded);
        }
    }
}

impl Conversation {
    /// Whether the agent was launched before delegation was enabled. An agent learns its tools only at
    /// launch.
    pub fn lacks_delegation_tools(&self) -> bool {
        self.delegation.zip(self.launch()).is_some_and(|(delegation, launch)| launch < delegation.since)
    }
}
