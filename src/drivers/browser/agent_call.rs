//! One call of an agent: wait for any person, act, let the page settle, and say what it now shows.

use std::{fmt::Write, sync::Arc, time::Duration};

use serde_json::json;
use thirtyfour::cdp::domains::input::InsertText;
use tokio::{
    sync::MutexGuard,
    time::{Instant, sleep, timeout, timeout_at},
};

use super::{
    Board, Browser, Result, Seat, bad,
    model::{Acting, Busy, shorten_dialog},
    input::Pressed,
    keys::Key,
    tab::{Load, SIZE, Tab},
};
use crate::{events::ConversationId, protocol::browser::DialogKind};

/// Characters of a page in one result.
const PIECE: usize = 20_000;
/// For an action to begin whatever it leads to.
const REACTION: Duration = Duration::from_millis(100);
/// For a server to answer, and then for the rest of its page or a download.
const ARRIVAL: Duration = Duration::from_secs(25);
const LOADING: Duration = Duration::from_secs(5);

pub enum Action {
    Open {
        address: String,
        new_tab: bool,
    },
    Look {
        tab: Option<u32>,
        offset: usize,
    },
    Click {
        element: String,
        double: bool,
    },
    Type {
        element: String,
        text: String,
        submit: bool,
    },
    Select {
        element: String,
        options: Vec<String>,
    },
    Press {
        chord: String,
    },
    /// By screens, at an element or else in the middle of the page.
    Scroll {
        element: Option<String>,
        screens: (f64, f64),
    },
    Back,
    Screenshot,
    Close {
        tab: Option<u32>,
    },
}

pub enum Sight {
    Text(String),
    /// A JPEG in base64.
    Image(String),
    /// The call's time ran out while it waited for a person, before or after it `acted`.
    Waiting {
        acted: bool,
    },
    /// A hold has kept the agent's calls waiting for as long as it may.
    HeldTooLong {
        acted: bool,
    },
}

pub struct Visit {
    pub browser: Arc<Browser>,
    pub conversation: ConversationId,
    /// When the agent must have an answer.
    pub deadline: Instant,
}

impl Visit {
    pub async fn perform(&self, action: Action) -> Result<Sight> {
        let _calling = self.browser.begin(self.seat(), Busy::Calling);
        let offset = if let Action::Look { offset, .. } = action { offset } else { 0 };
        let shoot = matches!(action, Action::Screenshot);
        let acted = !matches!(action, Action::Look { .. } | Action::Screenshot);
        let hands = match self.unparked(false).await {
            Ok(hands) => hands,
            Err(waiting) => return Ok(waiting),
        };
        let _acting = self.claim_navigations(&action);
        self.act(action).await?;
        drop(hands);
        let mut retries = 0..3;
        loop {
            self.settle().await;
            let waited = self.browser.board.borrow().parks(self.seat());
            let _hands = match self.unparked(acted).await {
                Ok(_) if waited => continue,
                Ok(hands) => hands,
                Err(waiting) => return Ok(waiting),
            };
            let read = self.tab().ok().map(|tab| tab.id);
            let sight = match self.tab() {
                Ok(tab) if shoot && !tab.is_blocked() => {
                    self.browser.screenshot(&tab).await.map(Sight::Image)
                }
                _ => self.describe(offset).await.map(Sight::Text),
            };
            // A page that moves on or closes while it is read takes its script with it.
            let stayed = self.tab().is_ok_and(|tab| tab.load == Load::Done && Some(tab.id) == read);
            if sight.is_ok() || stayed || retries.next().is_none() {
                return sight;
            }
        }
    }

    /// Until the result is dropped, navigations in the tab that the action is for count as the agent's.
    fn claim_navigations(&self, action: &Action) -> Option<impl Send + use<>> {
        let seat = self.seat();
        match action {
            Action::Look { .. } | Action::Screenshot | Action::Scroll { .. } | Action::Close { .. } => {
                return None;
            }
            // Its tab may not exist yet, so `Browser::open` makes the claim.
            Action::Open { .. } => {}
            _ => {
                let tab = self.tab().ok()?;
                self.browser.change(|board| board.claim(&tab, Acting::InPage));
            }
        }
        Some(scopeguard::guard(self.browser.clone(), move |browser| {
            browser.change(|board| board.desk(seat).acting = None);
        }))
    }

    fn seat(&self) -> Seat {
        Some(self.conversation)
    }

    fn tab(&self) -> Result<Tab> {
        self.browser
            .board
            .borrow()
            .current(self.seat())
            .cloned()
            .ok_or_else(|| bad("No page is open. Call browser_open."))
    }

    /// Waits until no person has the browser or is being asked, and keeps them from it meanwhile.
    async fn unparked(&self, acted: bool) -> Result<MutexGuard<'_, Pressed>, Sight> {
        let Self { browser, deadline, .. } = self;
        let seat = self.seat();
        loop {
            if !browser.board.borrow().parks(seat) {
                let hands = browser.hands.lock().await;
                if !browser.board.borrow().parks(seat) {
                    return Ok(hands);
                }
            }
            let _parked = browser.begin(seat, Busy::Parked);
            let limit = browser
                .change(|board| board.parked_since(seat))
                .map(|since| Instant::from(since) + browser.shared.config.park_seconds);
            let limit = limit.filter(|limit| limit <= deadline);
            if timeout_at(
                limit.unwrap_or(*deadline),
                browser.until(|board| (!board.parks(seat)).then_some(())),
            )
            .await
            .is_err()
            {
                limit.inspect(|_| browser.change(|board| board.desk(seat).parked_since = None));
                return Err(if limit.is_some() {
                    Sight::HeldTooLong { acted }
                } else {
                    Sight::Waiting { acted }
                });
            }
        }
    }

    async fn act(&self, action: Action) -> Result {
        let browser = &self.browser;
        let seat = self.seat();
        let no_such = |tab| bad(format!("There is no tab {tab}. browser_look lists the tabs."));
        match action {
            Action::Look { tab: Some(tab), .. } => {
                return browser
                    .change(|board| board.desk(seat).show(tab))
                    .then_some(())
                    .ok_or_else(|| no_such(tab));
            }
            Action::Look { .. } => return Ok(()),
            Action::Screenshot => return self.tab().map(drop),
            Action::Open { address, new_tab } => browser.open(seat, &address, new_tab).await?,
            Action::Close { tab } => {
                let id = tab.map_or_else(|| self.tab().map(|tab| tab.id), Ok)?;
                return (browser.change(|board| board.desk(seat).close(|tab| tab.id == id)) > 0)
                    .then_some(())
                    .ok_or_else(|| no_such(id));
            }
            action => match self.tab()? {
                tab if tab.dialog.is_some() => answer_dialog(&tab, action).await?,
                tab if tab.sign_in().is_some() => self.cancel_sign_in(&tab, action)?,
                tab => browser.unless_blocked(seat, operate(&tab, action)).await?,
            },
        }
        sleep(REACTION).await;
        Ok(())
    }

    fn cancel_sign_in(&self, tab: &Tab, action: Action) -> Result {
        if !matches!(action, Action::Click { element, .. } if element == "cancel") {
            return Err(bad("The page asks for a sign-in. Call browser_ask_owner, or click `cancel`."));
        }
        self.browser.change(|board| board.tab(|it| it.id == tab.id).map(|tab| tab.cancel_sign_in(None)));
        Ok(())
    }

    /// Until the page has loaded and gone quiet, or has had its time, or a person is needed.
    async fn settle(&self) {
        let browser = &self.browser;
        let seat = self.seat();
        let past = |stage: &'static [Load]| {
            move |board: &Board| {
                let waits =
                    board.current(seat).is_some_and(|tab| stage.contains(&tab.load) && !tab.is_blocked());
                (!waits || board.parks(seat)).then_some(())
            }
        };
        if timeout(ARRIVAL, browser.until(past(&[Load::Requested]))).await.is_err() {
            self.tab().inspect(|tab| tab.session.post("Page.stopLoading", json!({}))).ok();
            browser.note(
                self.conversation,
                "The server did not answer within 25 seconds, so loading was stopped.",
            );
        }
        let rest = async {
            browser.until(past(&[Load::Requested, Load::Arrived])).await;
            if let Some(tab) = self.tab().ok().filter(|_| !browser.board.borrow().parks(seat)) {
                let _ = browser
                    .unless_blocked(seat, async { tab.main_world()?.call("quiet", json!(null)).await })
                    .await;
            }
            browser.until(past(&[Load::Requested, Load::Arrived])).await;
            browser.until(|board| (board.count(seat, Busy::Downloading) == 0).then_some(())).await;
        };
        let _ = timeout(LOADING, rest).await;
    }

    async fn describe(&self, offset: usize) -> Result<String> {
        let browser = &self.browser;
        let seat = self.seat();
        let tab = self.tab().ok();
        let (title, body) = match &tab {
            None => (String::new(), "No page is open.".into()),
            Some(Tab { dialog: Some(dialog), .. }) => {
                let field = if dialog.kind == DialogKind::Prompt { "[answer textbox] " } else { "" };
                let message = browser.board.borrow().secrets.scrub(&dialog.message);
                (
                    String::new(),
                    format!(
                        "The page is blocked by a dialog ({}): {}\n{field}[ok button] [cancel button]",
                        dialog.kind,
                        shorten_dialog(&message)
                    ),
                )
            }
            Some(tab) if let Some(prompt) = tab.sign_in() => (
                String::new(),
                format!(
                    "{} asks for a user name and password (HTTP authentication). Call browser_ask_owner, or go on without.\n[cancel button]",
                    prompt.origin
                ),
            ),
            Some(tab) if tab.url.is_empty() => (String::new(), "This tab is empty.".into()),
            Some(tab) => {
                browser.read(tab).await.map(|reading| (reading.title, piece(&reading.text, offset)))?
            }
        };
        Ok(browser.change(|board| {
            let mut text = board.desk(seat).answer.take().map(|answer| answer + "\n").unwrap_or_default();
            text.extend(board.desk(seat).notes.drain(..).map(|note| format!("Note: {note}\n")));
            if board.count(seat, Busy::Downloading) > 0 {
                text += "Note: A download is under way.\n";
            }
            for it in board.tabs().filter(|it| it.seat == seat) {
                let current = tab.as_ref().is_some_and(|tab| tab.id == it.id);
                let (mark, title) = if current {
                    (" (current)", title.clone())
                } else {
                    ("", board.secrets.scrub(&it.title))
                };
                let _ = writeln!(
                    text,
                    "Tab {}{mark}: {title:.200} <{:.2000}>{}",
                    it.id,
                    board.secrets.screen(&it.url),
                    if it.is_loading() { " (still loading)" } else { "" }
                );
            }
            format!("{text}\n{body}").trim_start().into()
        }))
    }
}

async fn operate(tab: &Tab, action: Action) -> Result {
    let mouse = |event| tab.session.run("Input.dispatchMouseEvent", event);
    match action {
        Action::Click { element, double } => {
            let (x, y) = tab.point_at(&element).await?;
            mouse(json!({"type": "mouseMoved", "x": x, "y": y})).await?;
            for count in 1..=1 + u8::from(double) {
                let event =
                    |kind| json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": count});
                // Sent together, so that no button stays down if the call ends here.
                tab.session.post("Input.dispatchMouseEvent", event("mousePressed"));
                mouse(event("mouseReleased")).await?;
            }
            Ok(())
        }
        Action::Type { element, text, submit } => {
            if tab.find(&element).await?.1.call("fill", json!({"element": element, "text": text})).await? {
                match text.is_empty() {
                    true => press(tab, "Delete").await?,
                    false => tab.session.send(InsertText { text }).await.map(drop)?,
                }
            }
            if submit { press(tab, "Enter").await } else { Ok(()) }
        }
        Action::Select { element, options } => {
            tab.find(&element).await?.1.call("select", json!({"element": element, "options": options})).await
        }
        Action::Press { chord } => press(tab, &chord).await,
        Action::Scroll { element, screens } => {
            let (width, height) = (f64::from(SIZE.0), f64::from(SIZE.1));
            let (x, y) = if let Some(element) = element {
                tab.point_at(&element).await?
            } else {
                (width / 2.0, height / 2.0)
            };
            mouse(json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": screens.0 * width, "deltaY": screens.1 * height})).await
        }
        _ => tab.step(-1).await?.then_some(()).ok_or_else(|| bad("This tab has no earlier page.")),
    }
}

async fn press(tab: &Tab, chord: &str) -> Result {
    let key = Key::parse(chord)?;
    tab.session.post("Input.dispatchKeyEvent", key.down());
    tab.session.run("Input.dispatchKeyEvent", key.up()).await
}

async fn answer_dialog(tab: &Tab, action: Action) -> Result {
    match action {
        Action::Click { element, .. } if element == "ok" || element == "cancel" => {
            tab.answer(element == "ok", None).await
        }
        Action::Type { element, text, .. } if element == "answer" => tab.answer(true, Some(text)).await,
        _ => Err(bad("A dialog blocks the page. Click `ok` or `cancel`, or type into `answer`.")),
    }
}

fn piece(text: &str, offset: usize) -> String {
    let length = text.chars().count();
    let shown = text.chars().skip(offset).take(PIECE).collect::<String>();
    match offset.saturating_add(PIECE) {
        end if end < length => format!(
            "{shown}\n\n(The page has {length} characters. For more, call browser_look with offset {end}.)"
        ),
        _ if shown.is_empty() => format!("(The page has {length} characters of text.)"),
        _ => shown,
    }
}
