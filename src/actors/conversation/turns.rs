//! The running turns, which keep the machine awake and which a stop would interrupt.

use std::collections::BTreeMap;

use tokio::sync::watch;

use crate::{
    drivers::awake::Awake,
    events::{ConversationId, conversation::Conversation},
    protocol::admin::RunningTurn,
};

#[derive(Clone, Default)]
pub struct Turns(watch::Sender<BTreeMap<ConversationId, RunningTurn>>);

impl Turns {
    /// Records whether a conversation has a running turn. A turn that waits for an answer counts, because a
    /// sleeping machine could not receive the answer.
    pub fn update(&self, id: ConversationId, state: Option<&Conversation>) {
        let running = state.filter(|it| it.turn.is_some() || it.status().is_busy());
        let turn = running.map(|it| RunningTurn {
            conversation: id,
            title: it.title.clone(),
            state: it.status(),
            survives_restart: it.survives_restart(),
        });
        self.0.send_if_modified(|all| match turn {
            Some(turn) => all.insert(id, turn.clone()) != Some(turn),
            None => all.remove(&id).is_some(),
        });
    }

    pub fn watch(&self) -> watch::Receiver<BTreeMap<ConversationId, RunningTurn>> {
        self.0.subscribe()
    }

    pub async fn keep_awake(self) {
        let mut turns = self.watch();
        while turns.wait_for(|all| !all.is_empty()).await.is_ok() {
            let _awake = Awake::begin();
            let _ = turns.wait_for(BTreeMap::is_empty).await;
        }
    }
}
