//! Applies the input of the person who holds the browser. It goes from the tunnel to the browser only.

use std::{sync::Arc, time::Duration};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use thirtyfour::cdp::domains::page::Navigate;
use tokio::time::timeout;
use uuid::Uuid;

use super::{
    Browser, GroupId, Result, bad_request,
    cdp::Session,
    keys::{Key, mask},
    model::Acting,
    tab::{Load, SIZE, Tab},
    url_policy,
};
use crate::{
    events::{HoldId, hold::Holder},
    protocol::{
        Code,
        browser::{BrowserInput, Button, DownloadState, MAX_TEXT, Modifier},
    },
};

/// The allowed width and height of a page, in pixels.
const SIDES: std::ops::RangeInclusive<u32> = 200..=3840;
/// The most keys that may be down at once, and the size limit of a key's name in bytes.
const MAX_KEYS: usize = 32;
/// How long to wait for a page to process an input.
const TIMEOUT: Duration = Duration::from_secs(2);
/// The shorter wait for a page that timed out on the previous input.
const SLOW_PAGE_TIMEOUT: Duration = Duration::from_millis(20);

/// The keys and mouse buttons that are down, each with the session of its tab.
#[derive(Default)]
pub struct Pressed {
    keys: Vec<(Session, Key)>,
    buttons: Vec<(Session, Button)>,
    point: (f64, f64),
    page_is_slow: bool,
}

/// Validates an input. The error never quotes it, since it may be a secret.
fn check(input: &BrowserInput) -> Result {
    match input {
        BrowserInput::Wheel { dx, dy, .. } if !(dx.abs() <= 1e6 && dy.abs() <= 1e6) => {
            Err(bad_request("A wheel turns by at most a million pixels."))
        }
        BrowserInput::Text { text } | BrowserInput::Dialog { text: Some(text), .. }
            if text.chars().count() > MAX_TEXT =>
        {
            Err(Code::TooLarge.because("Text is at most 10,000 characters at a time."))
        }
        BrowserInput::SignIn { username, password, .. }
            if username.chars().count().max(password.chars().count()) > MAX_TEXT =>
        {
            Err(Code::TooLarge.because("A user name or a password is at most 10,000 characters."))
        }
        BrowserInput::KeyDown { key, code, .. } | BrowserInput::KeyUp { key, code, .. }
            if key.is_empty() || key.len().max(code.as_ref().map_or(0, String::len)) > MAX_KEYS =>
        {
            Err(bad_request("A key is named as in a DOM keyboard event."))
        }
        BrowserInput::Resize { width, height } if !(SIDES.contains(width) && SIDES.contains(height)) => {
            Err(bad_request("A page is 200 to 3,840 pixels each way."))
        }
        _ => Ok(()),
    }
}

fn may_submit(input: &BrowserInput) -> bool {
    match input {
        BrowserInput::KeyDown { key, .. } => key == "Enter",
        other => matches!(other, BrowserInput::Down { .. }),
    }
}

impl Pressed {
    /// Builds a pointer event, including the buttons that are down.
    fn pointer(
        &self,
        kind: &str,
        (x, y): (f64, f64),
        button: Option<Button>,
        modifiers: &[Modifier],
    ) -> Value {
        let bit = |button| match button {
            Button::Left => 1,
            Button::Right => 2,
            Button::Middle => 4,
        };
        let buttons: u8 = self.buttons.iter().map(|(_, button)| bit(*button)).sum();
        let button = button
            .or(self.buttons.first().map(|(_, button)| *button))
            .map_or(json!("none"), |button| json!(button));
        json!({"type": kind, "x": x, "y": y, "button": button, "buttons": buttons, "modifiers": mask(modifiers)})
    }

    /// Builds the DevTools command for an input, and records which keys and buttons it leaves down.
    fn command(&mut self, tab: &Tab, input: BrowserInput) -> Result<(&'static str, Value)> {
        let mut point = |x: f64, y: f64| {
            let on_page = (0.0..tab.size.0.into()).contains(&x) && (0.0..tab.size.1.into()).contains(&y);
            if !on_page {
                return Err(bad_request("That point is off the page."));
            }
            self.point = (x, y);
            Ok((x, y))
        };
        let down = matches!(input, BrowserInput::Down { .. } | BrowserInput::KeyDown { .. });
        let event = match input {
            BrowserInput::Move { x, y, modifiers } => {
                let point = point(x, y)?;
                self.pointer("mouseMoved", point, None, &modifiers.unwrap_or_default())
            }
            BrowserInput::Down { x, y, button, clicks, modifiers }
            | BrowserInput::Up { x, y, button, clicks, modifiers } => {
                let point = point(x, y)?;
                let button = button.unwrap_or(Button::Left);
                self.buttons.retain(|(_, other)| *other != button);
                self.buttons.extend(down.then(|| (tab.session.clone(), button)));
                let mut event = self.pointer(
                    if down { "mousePressed" } else { "mouseReleased" },
                    point,
                    Some(button),
                    &modifiers.unwrap_or_default(),
                );
                event["clickCount"] = clicks.unwrap_or(1).clamp(1, 3).into();
                event
            }
            BrowserInput::Wheel { x, y, dx, dy } => {
                point(x, y)?;
                json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": dx, "deltaY": dy})
            }
            BrowserInput::KeyDown { key, code, modifiers } | BrowserInput::KeyUp { key, code, modifiers } => {
                let key =
                    Key { key, code: code.unwrap_or_default(), modifiers: modifiers.unwrap_or_default() };
                self.keys.retain(|(_, other)| !other.is(&key));
                self.keys.extend(down.then(|| (tab.session.clone(), key.clone())));
                self.keys.drain(..self.keys.len().saturating_sub(MAX_KEYS));
                return Ok(("Input.dispatchKeyEvent", if down { key.down() } else { key.up() }));
            }
            BrowserInput::Text { text } => return Ok(("Input.insertText", json!({"text": text}))),
            _ => return Ok(("Page.reload", json!({}))),
        };
        Ok(("Input.dispatchMouseEvent", event))
    }
}

impl Browser {
    /// Sets the holder. The previous holder's keys and buttons are released before anyone else can act.
    pub fn set_holder(self: &Arc<Self>, holder: Option<Holder>) {
        let last = self.change(|model| {
            let last = std::mem::replace(&mut model.holder, holder.clone())
                .filter(|last| Some(last) != holder.as_ref());
            if let Some(holder) = &holder {
                model.hand_over(holder.conversation);
            }
            model.releasing.extend(last.as_ref().map(|last| last.conversation));
            last
        });
        last.map(|last| tokio::spawn(self.clone().release_input(last.conversation)));
    }

    async fn release_input(self: Arc<Self>, group_id: GroupId) {
        let mut pressed = self.input_lock.lock().await;
        while let Some((session, button)) = pressed.buttons.pop() {
            let event = pressed.pointer("mouseReleased", pressed.point, Some(button), &[]);
            let _ =
                self.deliver(group_id, &mut pressed, session.run("Input.dispatchMouseEvent", event)).await;
        }
        while let Some((session, key)) = pressed.keys.pop() {
            let event = Key { modifiers: Vec::new(), ..key }.up();
            let _ = self.deliver(group_id, &mut pressed, session.run("Input.dispatchKeyEvent", event)).await;
        }
        self.change(|model| {
            model
                .group(group_id)
                .tabs
                .iter_mut()
                .filter(|tab| tab.size != SIZE)
                .for_each(|tab| tab.resize(SIZE));
            model.releasing.pop_front();
            model.group(group_id).problem = None;
            model.secrets.mark_submitted();
            if model.holder.is_none() {
                model.groups.values_mut().for_each(|group| group.parked_since = None);
                model.add_note(group_id, "The owner has used the browser, so the page may have changed.");
            }
            model.touch(group_id);
        });
    }

    /// Returns the tab group that a hold controls. Fails if the hold has ended.
    pub(super) fn group_of(&self, hold: HoldId) -> Result<GroupId> {
        let holder = self.model.borrow().holder.clone().filter(|holder| holder.id == hold);
        Ok(holder.ok_or_else(|| Code::NotHolder.because("This hold has ended."))?.conversation)
    }

    /// Applies one input, and returns once the page has received it.
    pub async fn apply(self: &Arc<Self>, hold: HoldId, input: BrowserInput) -> Result {
        check(&input)?;
        let mut pressed = self.input_lock.lock().await;
        let group_id = self.group_of(hold)?;
        let current = self.model.borrow().current(group_id).cloned();
        let tab = || current.clone().ok_or_else(|| bad_request("No page is open. Type an address first."));
        let no_such_tab = || Code::NotFound.because("That tab has closed.");
        match input {
            BrowserInput::Open { url, new_tab } => self.open(group_id, &url, new_tab.unwrap_or(false)).await,
            BrowserInput::Back => tab()?.step(-1).await.map(drop),
            BrowserInput::Forward => tab()?.step(1).await.map(drop),
            BrowserInput::Tab { tab } => {
                self.change(|model| model.group(group_id).show(tab)).then_some(()).ok_or_else(no_such_tab)
            }
            BrowserInput::CloseTab { tab } => {
                (self.change(|model| model.group(group_id).close(|it| it.id == tab)) > 0)
                    .then_some(())
                    .ok_or_else(no_such_tab)
            }
            BrowserInput::Resize { width, height } => {
                self.change(|model| {
                    model.size = Some((hold, (width, height)));
                    model.group(group_id).tabs.iter_mut().for_each(|tab| tab.resize((width, height)));
                });
                Ok(())
            }
            BrowserInput::Dialog { accept, text } => {
                let tab = tab()?;
                if let Some((answer, dialog)) = text.as_ref().zip(tab.dialog.as_ref()) {
                    self.change(|model| model.secrets.record_answer(&dialog.message, answer));
                    self.save_secrets().await;
                }
                tab.answer(accept, text).await
            }
            BrowserInput::SignIn { id, username, password } => {
                let refusal = self.change(|model| model.sign_in(group_id, id, username, password).err());
                self.save_secrets().await;
                refusal.map_or(Ok(()), Err)
            }
            BrowserInput::Dismiss { id } => self.dismiss(group_id, id).await,
            input => {
                let tab = tab()?;
                // Save the secrets first, so that they stay hidden if the host dies just after the page
                // gets them.
                if may_submit(&input) {
                    self.change(|model| model.secrets.mark_submitted());
                    self.save_secrets().await;
                }
                let (method, params) = pressed.command(&tab, input)?;
                self.deliver(group_id, &mut pressed, tab.session.run(method, params)).await
            }
        }
    }

    /// Cancels or clears the prompt, download or problem with this id. This is idempotent.
    async fn dismiss(self: &Arc<Self>, group_id: GroupId, id: Uuid) -> Result {
        let (chooser, download) = self.change(|model| {
            let group = model.group(group_id);
            group.problem.take_if(|it| it.id == id);
            group.tabs.iter_mut().for_each(|tab| tab.cancel_sign_in(Some(id)));
            let place = group.downloads.iter().position(|it| it.id == id);
            (group.take_chooser(id), place.and_then(|place| group.downloads.remove(place)))
        });
        if let Some(chooser) = chooser {
            tokio::spawn(chooser.cancel());
        }
        if download.is_some_and(|it| matches!(it.state, DownloadState::Running { .. })) {
            self.start().await?.post("Browser.cancelDownload", json!({"guid": id}));
        }
        Ok(())
    }

    /// Waits briefly for a page to process an input. The browser keeps input in order, so the wait can time
    /// out safely, which lets the holder close a frozen page.
    async fn deliver(
        &self,
        group_id: GroupId,
        pressed: &mut Pressed,
        input: impl Future<Output = Result>,
    ) -> Result {
        let limit = if pressed.page_is_slow { SLOW_PAGE_TIMEOUT } else { TIMEOUT };
        let taken = timeout(limit, self.unless_blocked(group_id, input)).await;
        pressed.page_is_slow = taken.is_err();
        taken.unwrap_or(Ok(()))
    }

    /// Starts a navigation without waiting for it. Its outcome appears in the model.
    pub(super) async fn open(self: &Arc<Self>, group_id: GroupId, typed: &str, new_tab: bool) -> Result {
        let url = url_policy::address(typed)?;
        self.check_url(&url).await?;
        let current = self.model.borrow().current(group_id).cloned().filter(|_| !new_tab);
        let tab = if let Some(tab) = current { tab } else { self.open_tab(group_id).await? };
        if tab.sign_in().is_some() {
            // The browser would ignore a second request for the address that is waiting.
            tab.session.run("Page.stopLoading", json!({})).await?;
        }
        self.change(|model| {
            if !model.is_held(group_id) {
                model.secrets.unhide_url(url.as_str());
                model.claim(&tab, Acting::Opening);
            } else if let Some(password) = url.password() {
                model.secrets.add(percent_decode_str(password).decode_utf8_lossy().into());
            }
            model.tab(|it| it.id == tab.id).map(|tab| tab.load = Load::Requested)
        });
        let browser = self.clone();
        let navigation = tab.session.send(Navigate::new(url));
        tokio::spawn(async move {
            if let Some(error) = navigation.await.ok().and_then(|it| it.error_text)
                && error != "net::ERR_ABORTED"
            {
                browser.change(|model| {
                    model.add_note(group_id, &format!("The page could not be loaded: {error}."))
                });
            }
        });
        Ok(())
    }

    /// Waits for `work`, or until the current tab is blocked or closed. The browser answers a command that
    /// opens a dialog only when the dialog closes, and never answers one that closes the tab.
    pub(super) async fn unless_blocked(
        &self,
        group_id: GroupId,
        work: impl Future<Output = Result>,
    ) -> Result {
        let before = self.model.borrow().current(group_id).map(|tab| tab.id);
        let blocked = self.until(|model| {
            model.tabs().find(|tab| Some(tab.id) == before).is_none_or(Tab::is_blocked).then_some(())
        });
        tokio::select! { biased; done = work => done, () = blocked => Ok(()) }
    }
}
