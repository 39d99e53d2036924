//! Runs one browser tool call of an agent: waits for any person, acts, waits for the page, and describes it.

use std::{fmt::Write, sync::Arc, time::Duration};

use serde_json::json;
use tokio::{
    sync::MutexGuard,
    time::{Instant, sleep, timeout, timeout_at},
};

use super::{
    Browser, BrowserModel, GroupId, Result,
    actions::{Action, answer_dialog, operate},
    bad_request,
    input::Pressed,
    model::{Acting, Busy, shorten_dialog},
    tab::{Load, Tab},
};
use crate::{events::ConversationId, protocol::browser::DialogKind};

/// The most characters of a page in one result.
const PIECE: usize = 20_000;
/// How long to wait after an action for its effects, such as a navigation, to begin.
const REACTION_WAIT: Duration = Duration::from_millis(100);
/// The timeout for a server's response.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(25);
/// The further wait for the rest of the page, or for a download.
const LOAD_TIMEOUT: Duration = Duration::from_secs(5);

pub enum Observation {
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

pub struct AgentCall {
    pub browser: Arc<Browser>,
    pub conversation: ConversationId,
    /// The time by which the agent must have a result.
    pub deadline: Instant,
}

impl AgentCall {
    pub async fn perform(&self, action: Action) -> Result<Observation> {
        let _calling = self.browser.begin(self.group_id(), Busy::Calling);
        let offset = if let Action::Look { offset, .. } = action { offset } else { 0 };
        let wants_screenshot = matches!(action, Action::Screenshot);
        let acted = !matches!(action, Action::Look { .. } | Action::Screenshot);
        let input_lock = match self.wait_until_unparked(false).await {
            Ok(input_lock) => input_lock,
            Err(waiting) => return Ok(waiting),
        };
        let _acting = self.claim_navigations(&action);
        self.browser.change(|model| model.group(self.group_id()).agent_typing.expect(&action));
        self.act(action).await?;
        drop(input_lock);
        let mut retries = 0..3;
        loop {
            self.wait_for_page().await;
            let waited = self.browser.model.borrow().must_park(self.group_id());
            let _hands = match self.wait_until_unparked(acted).await {
                Ok(_) if waited => continue,
                Ok(input_lock) => input_lock,
                Err(waiting) => return Ok(waiting),
            };
            let read = self.tab().ok().map(|tab| tab.id);
            let observation = match self.tab() {
                Ok(tab) if wants_screenshot && !tab.is_blocked() => {
                    self.browser.screenshot(&tab).await.map(Observation::Image)
                }
                _ => self.describe(offset).await.map(Observation::Text),
            };
            // Retry if the page navigated or closed during the read, which destroys its script.
            let stayed = self.tab().is_ok_and(|tab| tab.load == Load::Done && Some(tab.id) == read);
            if observation.is_ok() || stayed || retries.next().is_none() {
                return observation;
            }
        }
    }

    /// Attributes navigations in the action's tab to the agent, until the returned guard is dropped.
    fn claim_navigations(&self, action: &Action) -> Option<impl Send + use<>> {
        let group_id = self.group_id();
        match action {
            Action::Look { .. } | Action::Screenshot | Action::Scroll { .. } | Action::Close { .. } => {
                return None;
            }
            // Its tab may not exist yet, so `Browser::open` makes the claim.
            Action::Open { .. } => {}
            _ => {
                let tab = self.tab().ok()?;
                self.browser.change(|model| model.claim(&tab, Acting::InPage));
            }
        }
        Some(scopeguard::guard(self.browser.clone(), move |browser| {
            browser.change(|model| model.group(group_id).acting = None);
        }))
    }

    fn group_id(&self) -> GroupId {
        Some(self.conversation)
    }

    fn tab(&self) -> Result<Tab> {
        self.browser
            .model
            .borrow()
            .current(self.group_id())
            .cloned()
            .ok_or_else(|| bad_request("No page is open. Call browser_open."))
    }

    /// Waits until no person holds the browser or is being asked, then takes the input lock.
    async fn wait_until_unparked(&self, acted: bool) -> Result<MutexGuard<'_, Pressed>, Observation> {
        let Self { browser, deadline, .. } = self;
        let group_id = self.group_id();
        loop {
            if !browser.model.borrow().must_park(group_id) {
                let input_lock = browser.input_lock.lock().await;
                if !browser.model.borrow().must_park(group_id) {
                    return Ok(input_lock);
                }
            }
            let _parked = browser.begin(group_id, Busy::Parked);
            let limit = browser
                .change(|model| model.parked_since(group_id))
                .map(|since| Instant::from(since) + browser.shared.config.park_seconds);
            let limit = limit.filter(|limit| limit <= deadline);
            if timeout_at(
                limit.unwrap_or(*deadline),
                browser.until(|model| (!model.must_park(group_id)).then_some(())),
            )
            .await
            .is_err()
            {
                limit.inspect(|_| browser.change(|model| model.group(group_id).parked_since = None));
                return Err(if limit.is_some() {
                    Observation::HeldTooLong { acted }
                } else {
                    Observation::Waiting { acted }
                });
            }
        }
    }

    async fn act(&self, action: Action) -> Result {
        let browser = &self.browser;
        let group_id = self.group_id();
        let no_such = |tab| bad_request(format!("There is no tab {tab}. browser_look lists the tabs."));
        match action {
            Action::Look { tab: Some(tab), .. } => {
                return browser
                    .change(|model| model.group(group_id).show(tab))
                    .then_some(())
                    .ok_or_else(|| no_such(tab));
            }
            Action::Look { .. } => return Ok(()),
            Action::Screenshot => return self.tab().map(drop),
            Action::Open { address, new_tab } => browser.open(group_id, &address, new_tab).await?,
            Action::Close { tab } => {
                let id = tab.map_or_else(|| self.tab().map(|tab| tab.id), Ok)?;
                return (browser.change(|model| model.group(group_id).close(|tab| tab.id == id)) > 0)
                    .then_some(())
                    .ok_or_else(|| no_such(id));
            }
            action => match self.tab()? {
                tab if tab.dialog.is_some() => answer_dialog(&tab, action).await?,
                tab if tab.sign_in().is_some() => self.cancel_sign_in(&tab, action)?,
                tab => browser.unless_blocked(group_id, operate(&tab, action)).await?,
            },
        }
        sleep(REACTION_WAIT).await;
        Ok(())
    }

    fn cancel_sign_in(&self, tab: &Tab, action: Action) -> Result {
        if !matches!(action, Action::Click { element, .. } if element == "cancel") {
            return Err(bad_request(
                "The page asks for a sign-in. Call browser_ask_owner, or click `cancel`.",
            ));
        }
        self.browser.change(|model| model.tab(|it| it.id == tab.id).map(|tab| tab.cancel_sign_in(None)));
        Ok(())
    }

    /// Waits until the page has loaded and is quiet, or the wait times out, or a person is needed.
    async fn wait_for_page(&self) {
        let browser = &self.browser;
        let group_id = self.group_id();
        let past = |stage: &'static [Load]| {
            move |model: &BrowserModel| {
                let waits =
                    model.current(group_id).is_some_and(|tab| stage.contains(&tab.load) && !tab.is_blocked());
                (!waits || model.must_park(group_id)).then_some(())
            }
        };
        if timeout(RESPONSE_TIMEOUT, browser.until(past(&[Load::Requested]))).await.is_err() {
            self.tab().inspect(|tab| tab.session.post("Page.stopLoading", json!({}))).ok();
            browser.add_note(
                self.conversation,
                "The server did not answer within 25 seconds, so loading was stopped.",
            );
        }
        let rest = async {
            browser.until(past(&[Load::Requested, Load::Arrived])).await;
            if let Some(tab) = self.tab().ok().filter(|_| !browser.model.borrow().must_park(group_id)) {
                let _ = browser
                    .unless_blocked(group_id, async { tab.main_world()?.call("quiet", json!(null)).await })
                    .await;
            }
            browser.until(past(&[Load::Requested, Load::Arrived])).await;
            browser.until(|model| (model.count(group_id, Busy::Downloading) == 0).then_some(())).await;
        };
        let _ = timeout(LOAD_TIMEOUT, rest).await;
    }

    async fn describe(&self, offset: usize) -> Result<String> {
        let browser = &self.browser;
        let group_id = self.group_id();
        let tab = self.tab().ok();
        let (title, body) = match &tab {
            None => (String::new(), "No page is open.".into()),
            Some(Tab { dialog: Some(dialog), .. }) => {
                let field = if dialog.kind == DialogKind::Prompt { "[answer textbox] " } else { "" };
                let message = browser.model.borrow().secrets.scrub(&dialog.message);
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
                browser.read(tab).await.map(|page_text| (page_text.title, piece(&page_text.text, offset)))?
            }
        };
        Ok(browser.change(|model| {
            let mut text =
                model.group(group_id).answer.take().map(|answer| answer + "\n").unwrap_or_default();
            text.extend(model.group(group_id).notes.drain(..).map(|note| format!("Note: {note}\n")));
            if model.count(group_id, Busy::Downloading) > 0 {
                text += "Note: A download is under way.\n";
            }
            for it in model.tabs().filter(|it| it.group_id == group_id) {
                let current = tab.as_ref().is_some_and(|tab| tab.id == it.id);
                let (mark, title) = if current {
                    (" (current)", title.clone())
                } else {
                    ("", model.secrets.scrub(&it.title))
                };
                let _ = writeln!(
                    text,
                    "Tab {}{mark}: {title:.200} <{:.2000}>{}",
                    it.id,
                    model.secrets.mask_url(&it.url),
                    if it.is_loading() { " (still loading)" } else { "" }
                );
            }
            format!("{text}\n{body}").trim_start().into()
        }))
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
