//! Keeps the plans of undos that were recently previewed.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{drivers::checkpoints::Plan, events::ConversationId, protocol::turns::UndoTarget};

const MAX_PREVIEWS: usize = 8;
const PREVIEW_LIFETIME: Duration = Duration::from_secs(600);

/// The latest plans, so that opening a preview's files takes no further snapshots, which turns would wait for.
#[derive(Default)]
pub struct Previews(Mutex<VecDeque<Preview>>);

struct Preview {
    conversation: ConversationId,
    target: UndoTarget,
    made: Instant,
    plan: Arc<Plan>,
}

impl Previews {
    pub(super) fn add(&self, conversation: ConversationId, target: UndoTarget, plan: Arc<Plan>) {
        let mut previews = self.0.lock();
        previews.push_front(Preview { conversation, target, made: Instant::now(), plan });
        previews.truncate(MAX_PREVIEWS);
    }

    pub(super) fn find(&self, conversation: ConversationId, target: UndoTarget) -> Option<Arc<Plan>> {
        let previews = self.0.lock();
        let found = previews.iter().find(|it| it.conversation == conversation && it.target == target)?;
        (found.made.elapsed() < PREVIEW_LIFETIME).then(|| found.plan.clone())
    }
}
