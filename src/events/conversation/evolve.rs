//! How each event changes a conversation's state.

use super::*;

/// How many records a finished tool call stays writable for, since updates can follow its final status.
const RECENT_TOOLS: usize = 8;

impl Conversation {
    pub(super) fn apply(&mut self, event: &Event, Stamp { revision, time, relayed }: Stamp) {
        let quote = |text: &str| Quote { revision, length: text.len() as u64 };
        if event.record().is_some()
            || matches!(event, Event::TurnReopened | Event::AskClosed { .. } | Event::UsageReported { .. })
        {
            self.progressed = time;
        }
        self.apply_to_keeper(event, revision);
        self.apply_to_limits(event);
        self.apply_to_fork(event, time);
        self.history.apply(event);
        self.apply_to_seen(event);
        self.apply_to_excerpt(event);
        self.apply_to_tally(event, time);
        match event {
            Event::ConversationCreated { workspace, agent, choices } => {
                self.life = Life::Live;
                self.active = time;
                self.workspace = *workspace;
                self.agent = agent.clone();
                self.choices = choices.clone();
            }
            Event::ConversationRenamed { title } => {
                self.title = title.clone();
                self.title_is_fixed = true;
            }
            Event::TitleSuggested { title } => self.title = title.clone(),
            Event::ConversationArchived { archived } => self.archived = *archived,
            Event::ConversationSeen => self.unread = false,
            Event::ConversationDeleted { .. } => *self = Self { life: Life::Deleted, ..Self::default() },
            Event::SessionAdopted { session } => self.session = Some(session.clone()),
            Event::SessionAbandoned => {
                self.resumption = Resumption::Abandoned;
                self.recap_due = true;
            }
            Event::RecapGiven => self.recap_due = false,
            Event::SessionMoved { session } => {
                self.recap_due = false;
                self.enter_session(session.clone());
                if let Process::Ready { session: running, .. } = &mut self.process {
                    running.clone_from(session);
                }
            }

            Event::AttachmentAdded { .. } => {}
            Event::MessageAccepted { id, by, text, extras } => {
                if self.title.is_empty() {
                    self.title = label(text, FIRST_TITLE);
                }
                self.archived = false;
                self.active = time;
                let text = quote(text);
                let extras = extras.clone();
                let message = Queued {
                    id: *id,
                    by: *by,
                    text,
                    extras,
                    blocked: None,
                    at: None,
                    urgent: false,
                    relayed,
                };
                // A new message runs ahead of timed and blocked ones, and the queue is kept in running order.
                let place = self.queue.iter().take_while(|message| message.is_ready()).count();
                self.queue.insert(place, message);
            }
            Event::MessageEdited { id, by, text } => {
                for message in self.queue.iter_mut().filter(|it| it.id == *id) {
                    message.text = quote(text);
                    message.by = *by;
                    message.relayed = relayed;
                }
            }
            Event::MentionsEdited { id, paths } => {
                for message in self.queue.iter_mut().filter(|it| it.id == *id) {
                    message.extras.mentions.clone_from(paths);
                }
            }
            Event::MessageUnqueued { id } => self.queue.retain(|message| message.id != *id),
            Event::MessagePromoted { id } => {
                let place = self.queue.iter().position(|message| message.id == *id);
                if let Some(message) = place.and_then(|place| self.queue.remove(place)) {
                    let place = self.queue.iter().take_while(|message| message.urgent).count();
                    self.queue
                        .insert(place, Queued { blocked: None, at: None, urgent: true, relayed, ..message });
                }
            }
            Event::MessagePostponed { id, until } => self.apply_postponed(*id, *until, relayed),
            Event::MessageReleased { id } => self.apply_released(*id, time),
            Event::MessagesBlocked { ids, reason } => {
                for message in self.queue.iter_mut().filter(|message| ids.contains(&message.id)) {
                    message.blocked = Some(*reason);
                    message.urgent = false;
                }
                self.sort_queue();
            }
            Event::QueueResumed => {
                let resumable = self.queue.iter_mut().filter(|it| it.blocked != Some(Block::Revoked));
                resumable.for_each(|message| message.blocked = None);
                self.sort_queue();
            }

            Event::AgentLaunched => {
                self.process = Process::Starting { launch: revision };
                self.needs_sign_in = false;
                self.launched = time;
                self.launch_failed = false;
            }
            Event::AgentSignedOut => self.apply_signed_out(),
            Event::AgentSignedIn => self.apply_signed_in(),
            Event::AgentReady { session } => {
                if self.resumption == Resumption::Failed {
                    self.resumption = Resumption::Expected;
                }
                self.process =
                    Process::Ready { launch: self.launch().unwrap_or(0), session: session.clone() };
            }
            Event::AgentEnded => {
                self.process = Process::Off;
                self.steerable = false;
                self.steering = None;
                self.choices.append(&mut self.wanted);
            }
            Event::AgentKept { .. }
            | Event::AgentCheckpointed { .. }
            | Event::AgentSought
            | Event::AgentFound => {}
            Event::ResumeFailed => self.resumption = Resumption::Failed,
            Event::SettingsOffered { settings } => self.settings = Some(Offer::new(settings, revision)),
            Event::SettingChosen { setting, value } => {
                let choices = if self.process == Process::Off { &mut self.choices } else { &mut self.wanted };
                choices.insert(setting.clone(), value.clone());
            }
            Event::SettingAnswered { setting } => drop(self.wanted.remove(setting)),
            Event::SettingsReported { choices } => self.choices = choices.clone(),
            Event::CommandsOffered { commands } => self.commands = Some(Offer::new(commands, revision)),
            Event::UsageReported { usage } => self.usage = Some(usage.clone()),
            Event::LimitReported { resets } => self.limit_resets = *resets,
            // `apply_to_limits` has applied these.
            Event::AllowanceReported { .. }
            | Event::ContinuationPlanned { .. }
            | Event::ContinuationBegan
            | Event::ContinuationAbandoned => {}
            // `History::apply` has applied these.
            Event::StartSnapshotTaken { .. }
            | Event::EndSnapshotTaken { .. }
            | Event::TurnOverlapped
            | Event::UndoBegan { .. }
            | Event::UndoEnded { .. }
            | Event::TurnMarked { .. }
            | Event::UndosMentioned => {}

            Event::TurnStarted { message, order, .. } => {
                let returnable = self.queue.iter().find(|queued| queued.id == *message).cloned();
                let relayed = returnable.as_ref().is_some_and(|queued| queued.relayed);
                self.queue.retain(|queued| queued.id != *message);
                // Send now applied to the previous turn. Other urgent messages keep their position, and wait.
                self.queue.iter_mut().for_each(|queued| queued.urgent = false);
                self.turn = Some(Turn {
                    message: *message,
                    relayed,
                    returnable,
                    steerable: self.steerable,
                    ..Turn::default()
                });
                self.limit_resets.take_if(|resets| *resets <= time);
                self.records = *order;
                self.prompt = *order;
                self.ending = None;
                self.writable.clear();
                // Agents forget a session that never had a prompt, so only now is it worth resuming.
                if let Process::Ready { session, .. } = &self.process {
                    self.enter_session(session.clone());
                }
            }
            Event::TurnReopened => {
                let Turn { message, relayed, .. } = self.last_turn;
                self.turn = Some(Turn {
                    message,
                    relayed,
                    reopened: true,
                    steerable: self.steerable,
                    ..Turn::default()
                });
                self.ending = None;
                self.active = time;
                // The agent's next text starts a new record.
                self.writable.retain(|record| matches!(record.head, Head::Tool(_) | Head::Plan { .. }));
            }
            Event::SteeringOffered => self.steerable = true,
            Event::SteeringBegan { message } => self.steering = Some(*message),
            Event::SteeringRefused => {
                self.steering = None;
                self.turn.iter_mut().for_each(|turn| turn.steerable = false);
            }
            Event::TurnSteered { message, order, .. } => self.apply_steered(*message, *order),
            Event::TurnStopping { outcome } => {
                self.turn.iter_mut().for_each(|it| it.stopping = Some(*outcome))
            }
            Event::TurnEnded { outcome, detail } | Event::LaunchAbandoned { outcome, detail } => {
                if let Some(turn) = self.turn.take() {
                    self.last_turn = Turn { returnable: None, ..turn };
                }
                self.ending = Some((*outcome, detail.clone()));
                self.launch_failed |= matches!(event, Event::LaunchAbandoned { .. });
                self.unread = true;
                self.active = time;
            }

            Event::RecordOpened { order, head } => self.open(*order, head),
            Event::RecordRevised { order, head } => self.revise(*order, |record| record.head = head.clone()),
            Event::TextWritten { order, part, offset, text } => {
                self.revise(*order, |record| {
                    record.lengths[*part as usize] = offset.saturating_add(text.len() as u64)
                });
            }
            Event::RecordIdentified { .. } | Event::RecordNested { .. } | Event::RecordsSeen { .. } => {}
            Event::RecordDeleted { order } => {
                self.forget(*order);
                // The agent still has the record, and could quote it in a later title.
                self.title_is_fixed = true;
            }

            Event::AskOpened { ask, .. } => {
                self.asks.push(OpenAsk { ask: ask.clone(), opened: revision, mark: None });
                self.active = time;
            }
            Event::AskMarked { id, mark } => self
                .asks
                .iter_mut()
                .filter(|open| open.ask.id == *id)
                .for_each(|open| open.mark = Some(*mark)),
            Event::AskClosed { id, verdict, .. } => {
                self.asks.retain(|open| open.ask.id != *id);
                let denied = matches!(verdict, Verdict::Denied | Verdict::Edited | Verdict::Declined);
                self.turn.iter_mut().for_each(|turn| turn.denied |= denied);
            }

            Event::DelegationEnabled { by } => {
                self.delegation = Some(Delegation { by: *by, since: revision, relayed })
            }
            Event::DelegationEnded => self.delegation = None,
            Event::ChildStarted { child } => self.children.push(*child),
            Event::ChildDropped { child } => self.children.retain(|other| other != child),
            Event::ParentNamed { parent } => self.parent = Some(*parent),
            // `apply_to_fork` has applied these.
            Event::ForkBegan { .. } | Event::ForkFinished { .. } | Event::SteeringCopied => {}
        }
    }

    /// A new record ends the text before it. Plans and open tool calls stay writable.
    fn open(&mut self, order: Order, head: &Head) {
        self.records = order;
        if let (Head::Tool(_), Some(turn)) = (head, &mut self.turn) {
            turn.returnable = None;
        }
        if let Head::User { .. } = head {
            self.prompt = order;
            self.writable.clear();
        }
        self.writable.retain(|record| match &record.head {
            Head::Tool(tool) => tool.status.is_open() || order.abs_diff(record.order) <= RECENT_TOOLS as u64,
            Head::Plan { .. } => true,
            _ => false,
        });
        self.writable.push(Writable { order, head: head.clone(), lengths: [0; 2] });
    }

    /// Stops tracking a deleted record. If it is the last notice, its text is also cleared from `ending`.
    fn forget(&mut self, order: Order) {
        let is_notice = |record: &Writable| record.order == order && matches!(record.head, Head::Notice(_));
        if let Some((_, detail)) = self.ending.as_mut().filter(|_| self.writable.iter().any(is_notice)) {
            detail.clear();
        }
        self.writable.retain(|record| record.order != order);
    }

    fn revise(&mut self, order: Order, change: impl FnOnce(&mut Writable)) {
        self.writable.iter_mut().find(|record| record.order == order).map(change);
    }
}

impl Offer {
    fn new(list: &impl Serialize, revision: Revision) -> Self {
        Self { revision, digest: Digest::of(&[&serde_json::to_vec(list).unwrap_or_default()]) }
    }

    pub(super) fn is(&self, list: &impl Serialize) -> bool {
        *self == Self::new(list, self.revision)
    }
}
