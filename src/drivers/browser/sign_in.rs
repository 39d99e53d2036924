//! HTTP authentication. The browser's own dialog is not in the screencast, so the holder answers instead.

use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    BrowserModel, GroupId, Result,
    cdp::{Event, Session},
    secrets::Typing,
    tab::{Challenge, Tab},
};
use crate::{
    events::label,
    protocol::{Code, browser::SignInPrompt},
};

/// The most requests that may wait for credentials in one tab.
const MAX_WAITING: usize = 64;
/// The size limit in bytes of a realm, which the server chooses.
const MAX_REALM: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AuthRequired {
    request_id: String,
    frame_id: String,
    resource_type: String,
    auth_challenge: AuthChallenge,
}

#[derive(Deserialize)]
struct AuthChallenge {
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

    /// Continues without credentials the requests of one prompt, or of all prompts if `id` is `None`.
    pub fn cancel_sign_in(&mut self, id: Option<Uuid>) {
        for challenge in self.challenges.waiting.extract_if(.., |it| id.is_none_or(|id| it.prompt.id == id)) {
            cancel(&self.session, &challenge.request);
        }
    }

    /// Cancels the page's own challenge, once loading has stopped.
    pub fn drop_page_challenge(&mut self) {
        if let Some(id) = self.challenges.waiting.iter().find(|it| it.is_page).map(|it| it.prompt.id) {
            self.cancel_sign_in(Some(id));
        }
    }
}

impl BrowserModel {
    /// Records a challenge. One for the page itself waits even with no holder, so the agent can ask for help.
    pub(super) fn record_challenge(&mut self, event: &Event) -> Option<()> {
        let AuthRequired { request_id: request, frame_id, resource_type, auth_challenge: demand } =
            event.read()?;
        let Some(&Tab { id, group_id, ref target, ref challenges, .. }) = self.tab_of_frame(&frame_id) else {
            cancel(&event.session, &request);
            return None;
        };
        let is_page = *target == frame_id && resource_type == "Document";
        if challenges.waiting.len() >= MAX_WAITING || !(is_page || self.is_attended(group_id)) {
            cancel(&event.session, &request);
            self.add_note(
                group_id,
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
        self.group(group_id).show(id).then_some(())
    }

    /// The credentials go only to the prompt with this `id`, and so to the origin that the holder saw.
    pub(super) fn sign_in(
        &mut self,
        group_id: GroupId,
        id: Uuid,
        username: String,
        password: String,
    ) -> Result {
        let tab = self.tab(|tab| tab.group_id == group_id && tab.sign_in().is_some_and(|it| it.id == id));
        let Tab { session, challenges, .. } =
            tab.ok_or_else(|| Code::NotFound.because("The page no longer asks for that sign-in."))?;
        let response = json!({"response": "ProvideCredentials", "username": username, "password": password});
        challenges.answered =
            challenges.waiting.extract_if(.., |it| it.prompt.id == id).map(|it| it.request).collect();
        challenges.answered.iter().for_each(|request| respond(session, request, &response));

        // Some services take a token as the user name, with no password.
        self.secrets.record_typing(Typing {
            field: id.to_string(),
            secret: password.is_empty(),
            value: username,
        });
        self.secrets.add(password);
        Ok(())
    }
}
