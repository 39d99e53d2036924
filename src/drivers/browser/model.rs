//! What is open in a browser, and who has it.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::{Duration, Instant},
};

use uuid::Uuid;

use super::{
    Browser,
    secrets::Secrets,
    tab::{Load, Tab},
    uploads::Chooser,
};
use crate::{
    events::{ConversationId, HoldId, hold::Holder, label},
    protocol::{
        Failure,
        browser::{self, BrowserDownload, BrowserPhase, BrowserProblem, BrowserTab, Dialog, Hand},
    },
};

pub const MAX_TABS: usize = 6;
/// Notes that wait for an agent's next call. The oldest go first.
const MAX_NOTES: usize = 20;
/// Bytes of a note, an address or a title.
const MAX_LABEL: usize = 2000;
/// Bytes of a dialog's message that are shown.
const MAX_DIALOG: usize = 4000;

/// Whose tabs: a conversation's, or the owner's own.
pub type Seat = Option<ConversationId>;

#[derive(Default)]
pub struct Board {
    pub phase: BrowserPhase,
    /// How many times a running browser has ended.
    pub endings: u64,
    pub holder: Option<Holder>,
    /// The seat of a hold that has ended, until its keys are up again.
    pub(super) lifting: VecDeque<Seat>,
    /// The page size that a hold has chosen.
    pub(super) size: Option<(HoldId, (u32, u32))>,
    pub(super) desks: BTreeMap<Seat, Desk>,
    /// Who gets the next tab that no page has opened.
    pub(super) opening: Option<Seat>,
    pub(super) last_tab: u32,
    pub(super) secrets: Secrets,
    /// Bytes of the files that holders have given to pages in this run.
    pub(super) uploaded: u64,
    pub(super) used: Option<Instant>,
}

#[derive(Default)]
pub struct Desk {
    pub tabs: Vec<Tab>,
    /// The ids of the tabs, with the current one last.
    recent: Vec<u32>,
    /// What the agent has yet to be told.
    pub notes: VecDeque<String>,
    hand: Option<Hand>,
    /// What the owner answered to that, until the agent has been told.
    pub answer: Option<String>,
    /// How many of each thing are under way, by `Busy`.
    busy: [usize; 4],
    used: Option<Instant>,
    /// When a hold began to keep its calls waiting.
    pub parked_since: Option<Instant>,
    /// The last element reference that was given out.
    pub last_ref: u64,
    /// Held while the owner is asked about a site.
    pub asking: Arc<tokio::sync::Mutex<()>>,
    /// The id of the tab that the agent is acting in, and how.
    pub acting: Option<(u32, Acting)>,
    /// The last downloads that a person began, until they dismiss them.
    pub downloads: VecDeque<BrowserDownload>,
    pub problem: Option<BrowserProblem>,
}

/// An agent's action that is under way, and so is taken to be the cause of a navigation in its tab.
#[derive(Clone, Copy, PartialEq)]
pub enum Acting {
    /// It is opening an address of its own.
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

impl Board {
    pub(super) fn desk(&mut self, seat: Seat) -> &mut Desk {
        self.desks.entry(seat).or_default()
    }

    pub(super) fn current(&self, seat: Seat) -> Option<&Tab> {
        let desk = self.desks.get(&seat)?;
        desk.tabs.iter().find(|tab| Some(&tab.id) == desk.recent.last())
    }

    pub(super) fn tabs(&self) -> impl Iterator<Item = &Tab> {
        self.desks.values().flat_map(|desk| &desk.tabs)
    }

    pub(super) fn tab(&mut self, wanted: impl Fn(&Tab) -> bool) -> Option<&mut Tab> {
        self.desks.values_mut().flat_map(|desk| &mut desk.tabs).find(|tab| wanted(tab))
    }

    /// A frame that has no document yet is unknown, and is taken to be in the tab that is being driven.
    pub(super) fn tab_of_frame(&self, frame: &str) -> Option<&Tab> {
        let known = self.tabs().find(|tab| tab.target == frame || tab.worlds.contains_key(frame));
        known.or_else(|| self.current(self.holder.as_ref()?.conversation))
    }

    pub(super) fn count(&self, seat: Seat, busy: Busy) -> usize {
        self.desks.get(&seat).map_or(0, |desk| desk.busy[busy as usize])
    }

    pub fn hand(&self, seat: Seat) -> Option<&Hand> {
        self.desks.get(&seat)?.hand.as_ref()
    }

    /// Whether the agent has asked for a hand, and has yet to hear the answer.
    pub fn awaits_word(&self, conversation: ConversationId) -> bool {
        self.desks.get(&Some(conversation)).is_some_and(|desk| desk.hand.is_some() || desk.answer.is_some())
    }

    /// Whether what happens in these tabs is a person's doing.
    pub(super) fn is_driven(&self, seat: Seat) -> bool {
        self.holder.as_ref().is_some_and(|holder| holder.conversation == seat) || self.lifting.contains(&seat)
    }

    /// The same, or it follows from what they did, as when a sign-in goes on while they fetch a code.
    pub(super) fn is_attended(&self, seat: Seat) -> bool {
        self.is_driven(seat) || self.hand(seat).is_some()
    }

    /// A person is about to act in these tabs. What they begin there may go on after they have left.
    pub(super) fn hand_over(&mut self, seat: Seat) {
        let desk = self.desk(seat);
        desk.acting = None;
        desk.tabs.iter_mut().for_each(|tab| tab.handed_over = true);
    }

    /// What the agent is doing in this tab. Its action in another tab explains nothing that happens here.
    pub(super) fn acting_in(&self, seat: Seat, tab: u32) -> Option<Acting> {
        let (id, acting) = self.desks.get(&seat)?.acting?;
        (id == tab).then_some(acting)
    }

    /// Counts a tab's next navigations as the agent's, unless one that a person began may still be loading.
    pub(super) fn claim(&mut self, tab: &Tab, acting: Acting) {
        let is_pending = tab.handed_over && tab.load == Load::Requested;
        if !is_pending && !self.is_attended(tab.seat) {
            self.desk(tab.seat).acting = Some((tab.id, acting));
        }
    }

    /// Decides how much an agent may see of an address that a tab requests or shows.
    pub(super) fn learn_address(&mut self, tab: u32, address: &str) {
        let Some(&mut Tab { seat, handed_over, .. }) = self.tab(|it| it.id == tab) else { return };
        match self.acting_in(seat, tab) {
            _ if self.is_attended(seat) => self.secrets.reach(address),
            None if handed_over => self.secrets.reach(address),
            Some(_) if handed_over => self.secrets.pass(address),
            _ => {}
        }
    }

    /// Tells the holder of these tabs, if they have one, why something that they did had no effect.
    pub(super) fn warn(&mut self, seat: Seat, failure: Failure) {
        if self.is_driven(seat) {
            self.desk(seat).problem = Some(BrowserProblem { id: Uuid::new_v4(), failure });
        }
    }

    /// Whether the agent's calls must wait for a person.
    pub(super) fn parks(&self, seat: Seat) -> bool {
        self.is_asking(seat) || self.holder.is_some() || !self.lifting.is_empty()
    }

    /// Counts only a hold that the agent did not ask for. An ask may take as long as it takes.
    pub(super) fn parked_since(&mut self, seat: Seat) -> Option<Instant> {
        (!self.is_asking(seat)).then(|| *self.desk(seat).parked_since.get_or_insert_with(Instant::now))
    }

    fn is_asking(&self, seat: Seat) -> bool {
        self.hand(seat).is_some() || self.count(seat, Busy::Asking) > 0
    }

    pub(super) fn note(&mut self, seat: Seat, note: &str) {
        let note = label(&self.secrets.scrub(note), MAX_LABEL);
        let notes = &mut self.desk(seat).notes;
        if notes.back() != Some(&note) {
            notes.drain(..notes.len().saturating_sub(MAX_NOTES - 1));
            notes.push_back(note);
        }
    }

    pub(super) fn touch(&mut self, seat: Seat) {
        self.used = Some(Instant::now());
        self.desk(seat).used = self.used;
    }

    pub(super) fn is_idle(&self, seat: Seat, idle: Duration) -> bool {
        let rests = |desk: &Desk| {
            desk.hand.is_none() && desk.busy == [0; 4] && desk.used.is_none_or(|used| used.elapsed() >= idle)
        };
        !self.is_driven(seat) && self.desks.get(&seat).is_none_or(rests)
    }

    /// For the owner's devices, so nothing is masked.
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
        let desks = self.desks.iter().map(|(&seat, desk)| browser::Desk {
            conversation: seat,
            tabs: desk.tabs.iter().map(tab).collect(),
            current: self.current(seat).map(|tab| tab.id),
            dialog: self.current(seat).and_then(|tab| tab.dialog.as_ref()).map(dialog),
            sign_in: self.current(seat).and_then(|tab| tab.sign_in().cloned()),
            chooser: self.current(seat).and_then(|tab| tab.chooser.as_ref()).map(|it| it.shown.clone()),
            downloads: desk.downloads.iter().cloned().collect(),
            problem: desk.problem.clone(),
            hand: desk.hand.clone(),
            parked: self.count(seat, Busy::Parked) > 0,
        });
        let has_news = |desk: &browser::Desk| !desk.downloads.is_empty() || desk.problem.is_some();
        desks
            .filter(|desk| !desk.tabs.is_empty() || desk.hand.is_some() || desk.parked || has_news(desk))
            .collect()
    }
}

pub fn shorten_dialog(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_DIALOG)]
}

impl Desk {
    /// False if it has no such tab.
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

    /// Closes the tabs that are `unwanted`, and says how many they were.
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
    /// Counts something as under way at a desk, until the result is dropped.
    pub(super) fn begin(self: &Arc<Self>, seat: Seat, busy: Busy) -> impl Send + Sync + use<> {
        self.change(|board| board.desk(seat).busy[busy as usize] += 1);
        scopeguard::guard(self.clone(), move |browser| {
            browser.change(|board| {
                board.desk(seat).busy[busy as usize] -= 1;
                board.touch(seat);
            });
        })
    }

    /// While an agent has asked for a hand, its calls are parked and its tabs stay open.
    pub fn ask_hand(&self, conversation: ConversationId, hand: Hand) {
        self.change(|board| {
            board.desk(Some(conversation)).hand = Some(hand);
            board.hand_over(Some(conversation));
        });
    }

    pub fn close_hand(&self, conversation: ConversationId, answer: Option<String>) {
        self.change(|board| {
            let desk = board.desks.get_mut(&Some(conversation))?;
            desk.answer = answer;
            desk.hand.take().map(|_| board.touch(Some(conversation)))
        });
    }

    /// An answer that its turn ended without reading is still told, but answers no later ask.
    pub fn shelve_answer(&self, conversation: ConversationId) {
        let unread = self.change(|board| board.desks.get_mut(&Some(conversation))?.answer.take());
        unread.inspect(|answer| self.note(conversation, &format!("From an earlier turn: {answer}")));
    }

    /// Leaves word for the agent's next call.
    pub(super) fn note(&self, conversation: ConversationId, note: &str) {
        self.change(|board| board.note(Some(conversation), note));
    }

    pub(super) fn close_tabs_of(&self, conversation: ConversationId) {
        self.change(|board| board.desk(Some(conversation)).close(|_| true));
    }
}
