//! The host's model of a browser: its tabs, grouped by conversation, and who is controlling it.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use uuid::Uuid;

use super::{
    Browser, GroupId,
    chooser::Chooser,
    secrets::Secrets,
    tab::{Load, Tab},
    typing::AgentTyping,
};
use crate::{
    events::{ConversationId, HoldId, hold::Holder, label},
    protocol::{
        Failure,
        browser::{self, BrowserDownload, BrowserPhase, BrowserProblem, BrowserTab, Dialog, Hand},
    },
};

pub const MAX_TABS: usize = 6;
/// The most notes that may wait for an agent's next call. The oldest is dropped first.
const MAX_NOTES: usize = 20;
/// The size limit of a note, a URL or a title, in bytes.
const MAX_LABEL: usize = 2000;
/// How many bytes of a dialog's message are shown.
const MAX_DIALOG: usize = 4000;

#[derive(Default)]
pub struct BrowserModel {
    pub phase: BrowserPhase,
    /// How many times a running browser has ended.
    pub endings: u64,
    pub holder: Option<Holder>,
    /// The groups of holds that have ended, but whose keys and buttons are not released yet.
    pub(super) releasing: VecDeque<GroupId>,
    /// The page size that a hold has chosen.
    pub(super) size: Option<(HoldId, (u32, u32))>,
    pub(super) groups: BTreeMap<GroupId, TabGroup>,
    /// The group that gets the next new tab, unless that tab is a popup.
    pub(super) opening: Option<GroupId>,
    pub(super) last_tab: u32,
    pub(super) secrets: Secrets,
    /// Bytes of the files that holders have given to pages in this run.
    pub(super) uploaded: u64,
    pub(super) used: Option<Instant>,
}

/// The tabs of one conversation, or the owner's own, and the state that they share.
#[derive(Default)]
pub struct TabGroup {
    pub tabs: Vec<Tab>,
    /// The ids of the tabs, with the current one last.
    recent: Vec<u32>,
    /// Messages to include in the result of the agent's next call.
    pub notes: VecDeque<String>,
    /// The agent's open request for the owner's help.
    help_request: Option<Hand>,
    /// The owner's answer to that request, until the agent has read it.
    pub answer: Option<String>,
    /// The number of activities in progress, indexed by `Busy`.
    busy: [usize; 4],
    used: Option<Instant>,
    /// When a hold started to keep the agent's calls waiting.
    pub parked_since: Option<Instant>,
    /// The last element reference that was given out.
    pub last_ref: u64,
    /// Held while the owner is asked about a site, so that they get one question at a time.
    pub asking: Arc<tokio::sync::Mutex<()>>,
    /// The id of the tab that the agent is acting in, and how.
    pub acting: Option<(u32, Acting)>,
    pub(super) agent_typing: AgentTyping,
    /// The latest downloads that a person started, until they dismiss them.
    pub downloads: VecDeque<BrowserDownload>,
    pub problem: Option<BrowserProblem>,
}

/// An agent's action in progress. A navigation in its tab is attributed to it.
#[derive(Clone, Copy, PartialEq)]
pub enum Acting {
    /// The agent is opening a URL that it chose.
    Opening,
    InPage,
}

#[derive(Clone, Copy)]
pub enum Busy {
    Calling,
    Parked,
    Asking,
    Downloading,
}

impl BrowserModel {
    pub(super) fn group(&mut self, group_id: GroupId) -> &mut TabGroup {
        self.groups.entry(group_id).or_default()
    }

    pub(super) fn current(&self, group_id: GroupId) -> Option<&Tab> {
        let group = self.groups.get(&group_id)?;
        group.tabs.iter().find(|tab| Some(&tab.id) == group.recent.last())
    }

    pub(super) fn tabs(&self) -> impl Iterator<Item = &Tab> {
        self.groups.values().flat_map(|group| &group.tabs)
    }

    pub(super) fn tab(&mut self, wanted: impl Fn(&Tab) -> bool) -> Option<&mut Tab> {
        self.groups.values_mut().flat_map(|group| &mut group.tabs).find(|tab| wanted(tab))
    }

    /// Finds a frame's tab. A frame with no document yet is assumed to be in the holder's current tab.
    pub(super) fn tab_of_frame(&self, frame: &str) -> Option<&Tab> {
        let known = self.tabs().find(|tab| tab.target == frame || tab.worlds.contains_key(frame));
        known.or_else(|| self.current(self.holder.as_ref()?.conversation))
    }

    pub(super) fn count(&self, group_id: GroupId, busy: Busy) -> usize {
        self.groups.get(&group_id).map_or(0, |group| group.busy[busy as usize])
    }

    pub fn help_request(&self, group_id: GroupId) -> Option<&Hand> {
        self.groups.get(&group_id)?.help_request.as_ref()
    }

    /// Whether the agent has asked the owner for help, and has not read the answer yet.
    pub fn awaits_help(&self, conversation: ConversationId) -> bool {
        self.groups
            .get(&Some(conversation))
            .is_some_and(|group| group.help_request.is_some() || group.answer.is_some())
    }

    /// Whether a person is controlling this group's tabs.
    pub(super) fn is_held(&self, group_id: GroupId) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.conversation == group_id)
            || self.releasing.contains(&group_id)
    }

    /// Whether a person controls the tabs or has been asked to. A sign-in can continue while they fetch
    /// a code.
    pub(super) fn is_attended(&self, group_id: GroupId) -> bool {
        self.is_held(group_id) || self.help_request(group_id).is_some()
    }

    /// Marks the tabs as used by a person. A navigation that they start may continue after they leave.
    pub(super) fn hand_over(&mut self, group_id: GroupId) {
        let group = self.group(group_id);
        group.acting = None;
        group.agent_typing = AgentTyping::default();
        group.tabs.iter_mut().for_each(|tab| tab.handed_over = true);
    }

    /// Returns the agent's current action, if it is in this tab.
    pub(super) fn acting_in(&self, group_id: GroupId, tab: u32) -> Option<Acting> {
        let (id, acting) = self.groups.get(&group_id)?.acting?;
        (id == tab).then_some(acting)
    }

    /// Attributes a tab's next navigations to the agent, unless a person's may still be loading.
    pub(super) fn claim(&mut self, tab: &Tab, acting: Acting) {
        let is_pending = tab.handed_over && tab.load == Load::Requested;
        if !is_pending && !self.is_attended(tab.group_id) {
            self.group(tab.group_id).acting = Some((tab.id, acting));
        }
    }

    /// Records a URL that a tab requests or shows, to hide its credentials from agents if a person caused it.
    pub(super) fn record_url(&mut self, tab: u32, address: &str) {
        let Some(&mut Tab { group_id, handed_over, .. }) = self.tab(|it| it.id == tab) else { return };
        match self.acting_in(group_id, tab) {
            _ if self.is_attended(group_id) => self.secrets.record_person_url(address),
            None if handed_over => self.secrets.record_person_url(address),
            Some(_) if handed_over => self.secrets.record_agent_url(address),
            _ => {}
        }
    }

    /// Tells the holder of these tabs, if there is one, why their action had no effect.
    pub(super) fn warn(&mut self, group_id: GroupId, failure: Failure) {
        if self.is_held(group_id) {
            self.group(group_id).problem = Some(BrowserProblem { id: Uuid::new_v4(), failure });
        }
    }

    /// Whether the agent's calls must wait for a person.
    pub(super) fn must_park(&self, group_id: GroupId) -> bool {
        self.is_asking(group_id) || self.holder.is_some() || !self.releasing.is_empty()
    }

    /// Starts or reads the timer on parked calls. There is none while the agent waits for an answer to
    /// an ask.
    pub(super) fn parked_since(&mut self, group_id: GroupId) -> Option<Instant> {
        (!self.is_asking(group_id))
            .then(|| *self.group(group_id).parked_since.get_or_insert_with(Instant::now))
    }

    fn is_asking(&self, group_id: GroupId) -> bool {
        self.help_request(group_id).is_some() || self.count(group_id, Busy::Asking) > 0
    }

    /// Queues a message for the agent's next call, with secrets masked.
    pub(super) fn add_note(&mut self, group_id: GroupId, note: &str) {
        let note = label(&self.secrets.scrub(note), MAX_LABEL);
        let notes = &mut self.group(group_id).notes;
        if notes.back() != Some(&note) {
            notes.drain(..notes.len().saturating_sub(MAX_NOTES - 1));
            notes.push_back(note);
        }
    }

    pub(super) fn touch(&mut self, group_id: GroupId) {
        self.used = Some(Instant::now());
        self.group(group_id).used = self.used;
    }

    pub(super) fn is_idle(&self, group_id: GroupId, idle: Duration) -> bool {
        let is_inactive = |group: &TabGroup| {
            group.help_request.is_none()
                && group.busy == [0; 4]
                && group.used.is_none_or(|used| used.elapsed() >= idle)
        };
        !self.is_held(group_id) && self.groups.get(&group_id).is_none_or(is_inactive)
    }

    /// Describes the groups for the owner's devices. Nothing is masked.
    pub fn describe(&self) -> Vec<browser::Desk> {
        let text = |text: &str| label(text, MAX_LABEL);
        let dialog = |it: &Dialog| Dialog {
            kind: it.kind,
            message: shorten_dialog(&it.message).into(),
            suggestion: shorten_dialog(&it.suggestion).into(),
        };
        let tab = |tab: &Tab| BrowserTab {
            id: tab.id,
            url: text(&tab.url),
            title: text(&tab.title),
            loading: tab.is_loading(),
        };
        let groups = self.groups.iter().map(|(&group_id, group)| browser::Desk {
            conversation: group_id,
            tabs: group.tabs.iter().map(tab).collect(),
            current: self.current(group_id).map(|tab| tab.id),
            dialog: self.current(group_id).and_then(|tab| tab.dialog.as_ref()).map(dialog),
            sign_in: self.current(group_id).and_then(|tab| tab.sign_in().cloned()),
            chooser: self.current(group_id).and_then(|tab| tab.chooser.as_ref()).map(|it| it.shown.clone()),
            downloads: group.downloads.iter().cloned().collect(),
            problem: group.problem.clone(),
            hand: group.help_request.clone(),
            parked: self.count(group_id, Busy::Parked) > 0,
        });
        let has_news = |group: &browser::Desk| !group.downloads.is_empty() || group.problem.is_some();
        groups
            .filter(|group| !group.tabs.is_empty() || group.hand.is_some() || group.parked || has_news(group))
            .collect()
    }
}

pub fn shorten_dialog(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_DIALOG)]
}

impl TabGroup {
    /// Makes a tab the current one. Returns false if the group has no such tab.
    pub fn show(&mut self, id: u32) -> bool {
        let Some(tab) = self.tabs.iter().find(|tab| tab.id == id) else { return false };
        tab.session.post("Page.bringToFront", serde_json::json!({}));
        self.recent.retain(|other| *other != id);
        self.recent.push(id);
        true
    }

    pub fn take_chooser(&mut self, id: Uuid) -> Option<Chooser> {
        self.tabs.iter_mut().find_map(|tab| tab.chooser.take_if(|it| it.shown.id == id))
    }

    /// Closes the `unwanted` tabs, and returns how many there were.
    pub fn close(&mut self, unwanted: impl Fn(&Tab) -> bool) -> usize {
        let closed = self.tabs.extract_if(.., |tab| unwanted(tab)).map(|tab| tab.close()).count();
        self.recent.retain(|id| self.tabs.iter().any(|tab| tab.id == *id));
        if let Some(&id) = self.recent.last().filter(|_| closed > 0) {
            self.show(id);
        }
        closed
    }
}

impl Browser {
    /// Counts an activity as in progress until the returned guard is dropped.
    pub(super) fn begin(self: &Arc<Self>, group_id: GroupId, busy: Busy) -> impl Send + Sync + use<> {
        self.change(|model| model.group(group_id).busy[busy as usize] += 1);
        scopeguard::guard(self.clone(), move |browser| {
            browser.change(|model| {
                model.group(group_id).busy[busy as usize] -= 1;
                model.touch(group_id);
            });
        })
    }

    /// Opens a request for the owner's help. Meanwhile the agent's calls are parked and its tabs stay open.
    pub fn request_help(&self, conversation: ConversationId, help_request: Hand) {
        self.change(|model| {
            model.group(Some(conversation)).help_request = Some(help_request);
            model.hand_over(Some(conversation));
        });
    }

    pub fn close_help_request(&self, conversation: ConversationId, answer: Option<String>) {
        self.change(|model| {
            let group = model.groups.get_mut(&Some(conversation))?;
            group.answer = answer;
            group.help_request.take().map(|_| model.touch(Some(conversation)))
        });
    }

    /// Turns an answer that its turn did not read into a note, so that it cannot answer a later request.
    pub fn move_answer_to_notes(&self, conversation: ConversationId) {
        let unread = self.change(|model| model.groups.get_mut(&Some(conversation))?.answer.take());
        unread.inspect(|answer| self.add_note(conversation, &format!("From an earlier turn: {answer}")));
    }

    /// Queues a message for the agent's next call.
    pub(super) fn add_note(&self, conversation: ConversationId, note: &str) {
        self.change(|model| model.add_note(Some(conversation), note));
    }

    pub(super) fn close_tabs_of(&self, conversation: ConversationId) {
        self.change(|model| model.group(Some(conversation)).close(|_| true));
    }
}
