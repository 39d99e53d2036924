//! HTTP authentication. The browser's own dialog shows in no frame, so a challenge waits for a holder.

use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Board, Result, Seat,
    cdp::{Event, Session},
    secrets::Typing,
    tab::Tab,
};
use crate::{
    events::label,
    protocol::{Code, browser::SignInPrompt},
};

/// Requests that may wait for credentials in one tab.
const MAX_WAITING: usize = 64;
/// Bytes of a realm, which the server chooses.
const MAX_REALM: usize = 200;

/// A tab's requests that wait for credentials, oldest first.
#[derive(Clone, Default)]
pub struct Challenges {
    waiting: Vec<Challenge>,
    /// The requests that were last given credentials. One that asks again had them refused.
    answered: Vec<String>,
}

#[derive(Clone)]
struct Challenge {
    request: String,
    /// Whether the request is for the tab's page itself.
    is_page: bool,
    prompt: SignInPrompt,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Required {
    request_id: String,
    frame_id: String,
    resource_type: String,
    auth_challenge: Demand,
}

#[derive(Deserialize)]
struct Demand {
    source: Option<String>,
    origin: String,
    realm: String,
}

fn respond(session: &Session, request: &str, response: &Value) {
    let params = json!({"requestId": request, "authChallengeResponse": response});
    session.sibling(None).post("Fetch.continueWithAuth", params);
}

fn cancel(session: &Session, request: &str) {
    respond(session, request, &json!({"response": "CancelAuth"}));
}

impl Tab {
    pub fn sign_in(&self) -> Option<&SignInPrompt> {
        self.challenges.waiting.first().map(|it| &it.prompt)
    }

    /// Lets the requests behind one prompt, or behind all, go on without credentials.
    pub fn cancel_sign_in(&mut self, id: Option<Uuid>) {
        for challenge in self.challenges.waiting.extract_if(.., |it| id.is_none_or(|id| it.prompt.id == id)) {
            cancel(&self.session, &challenge.request);
        }
    }

    /// Loading has stopped, so a request for the page no longer waits.
    pub fn drop_page_challenge(&mut self) {
        if let Some(id) = self.challenges.waiting.iter().find(|it| it.is_page).map(|it| it.prompt.id) {
            self.cancel_sign_in(Some(id));
        }
    }
}

impl Board {
    /// A page's own challenge waits even with nobody there, so that the agent can ask its owner for a hand.
    pub(super) fn hear_challenge(&mut self, event: &Event) -> Option<()> {
        let Required { request_id: request, frame_id, resource_type, auth_challenge: demand } =
            event.read()?;
        let Some(&Tab { id, seat, ref target, ref challenges, .. }) = self.tab_of_frame(&frame_id) else {
            cancel(&event.session, &request);
            return None;
        };
        let is_page = *target == frame_id && resource_type == "Document";
        if challenges.waiting.len() >= MAX_WAITING || !(is_page || self.is_attended(seat)) {
            cancel(&event.session, &request);
            self.note(
                seat,
                &format!("Part of the page was not loaded: {} asks for a sign-in.", demand.origin),
            );
            return None;
        }

        let challenges = &mut self.tab(|tab| tab.id == id)?.challenges;
        let prompt = SignInPrompt {
            id: Uuid::new_v4(),
            origin: demand.origin,
            realm: label(&demand.realm, MAX_REALM),
            proxy: demand.source.as_deref() == Some("Proxy"),
            refused: challenges.answered.contains(&request),
        };
        let same =
            challenges.waiting.iter().map(|it| &it.prompt).find(|it| {
                (&it.origin, &it.realm, it.proxy) == (&prompt.origin, &prompt.realm, prompt.proxy)
            });
        let prompt = same.cloned().unwrap_or(prompt);
        challenges.waiting.push(Challenge { request, is_page, prompt });
        self.desk(seat).show(id).then_some(())
    }

    /// The credentials go only to the prompt with this `id`, and so to the origin that the holder saw.
    pub(super) fn sign_in(&mut self, seat: Seat, id: Uuid, username: String, password: String) -> Result {
        let tab = self.tab(|tab| tab.seat == seat && tab.sign_in().is_some_and(|it| it.id == id));
        let Tab { session, challenges, .. } =
            tab.ok_or_else(|| Code::NotFound.because("The page no longer asks for that sign-in."))?;
        let response = json!({"response": "ProvideCredentials", "username": username, "password": password});
        challenges.answered =
            challenges.waiting.extract_if(.., |it| it.prompt.id == id).map(|it| it.request).collect();
        challenges.answered.iter().for_each(|request| respond(session, request, &response));

        // Some services take a token as the user name, with no password.
        self.secrets.hear(Typing { field: id.to_string(), secret: password.is_empty(), value: username });
        self.secrets.add(password);
        Ok(())
    }
}
