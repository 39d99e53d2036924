//! Signing in with GitHub, by OAuth with a state and PKCE. It asks for no scope, and keeps no token.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, de::DeserializeOwned};

use super::{Hub, Result, failed};
use crate::{
    config::hub::GithubConfig,
    drivers::net::{Net, REQUEST_TIMEOUT},
    events::{Digest, account::Method, label},
    hub::{peers::ClusterAddress, pending::Pending, routes::ForAnyone},
    protocol::{
        fresh_secret,
        hub::{calls::*, *},
    },
};

pub struct Github {
    net: Net,
    begun: Pending<Begun>,
}

struct Begun {
    state: String,
    verifier: String,
}

/// GitHub's answer to the code exchange. A refusal also has status 200.
#[derive(Deserialize)]
#[serde(untagged)]
enum Exchange {
    Granted { access_token: String },
    Refused { error: String },
}

#[derive(Deserialize)]
struct User {
    /// Unlike the login, the id is never reassigned to someone else.
    id: u64,
    login: String,
}

impl Github {
    pub fn new(net: Net) -> Self {
        Self { net, begun: Pending::default() }
    }
}

impl Hub {
    fn github_config(&self) -> Result<&GithubConfig> {
        self.config.github.as_ref().ok_or_else(|| failed("This hub is not set up for GitHub."))
    }
}

impl ForAnyone for GithubBegin {
    async fn answer(self, hub: &Hub, _: Option<&str>) -> Result<Redirect> {
        let config = hub.github_config()?;
        let state = fresh_secret().to_hex();
        let verifier = fresh_secret().to_hex();
        let mut url = config.url.join("login/oauth/authorize").map_err(failed)?;
        url.query_pairs_mut().extend_pairs([
            ("client_id", &*config.client_id),
            ("redirect_uri", hub.url.as_str()),
            ("state", &state),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Digest::of(&[verifier.as_bytes()]).0)),
            ("code_challenge_method", "S256"),
        ]);
        Ok(Redirect { flow: hub.github.begun.begin(hub, Begun { state, verifier }).await?, url: url.into() })
    }
}

impl ForAnyone for GithubFinish {
    fn forward_to(&self, hub: &Hub) -> Option<ClusterAddress> {
        hub.github.begun.forward_to(self.flow)
    }

    async fn answer(self, hub: &Hub, _: Option<&str>) -> Result<SignIn> {
        let config = hub.github_config()?;
        let Begun { state, verifier } = hub.github.begun.take(self.flow)?;
        if state != self.state {
            return Err(failed("GitHub's answer is for a sign-in that this browser did not begin."));
        }
        let exchange = config.url.join("login/oauth/access_token");
        let user = config.api_url.join("user");
        let exchange =
            hub.github.net.http(&config.url, REQUEST_TIMEOUT)?.post(exchange.map_err(failed)?).form(&[
                ("client_id", &*config.client_id),
                ("client_secret", &config.client_secret),
                ("code", &self.code),
                ("redirect_uri", hub.url.as_str()),
                ("code_verifier", &verifier),
            ]);
        let token = match ask(exchange).await? {
            Exchange::Granted { access_token } => access_token,
            Exchange::Refused { error } => {
                return Err(failed(format!("GitHub refused the sign-in ({}).", label(&error, 100))));
            }
        };
        let User { id, login } = ask(hub
            .github
            .net
            .http(&config.api_url, REQUEST_TIMEOUT)?
            .get(user.map_err(failed)?)
            .bearer_auth(token))
        .await?;
        hub.check_allowed(Method::Github, &id.to_string(), &login).await?;
        hub.create_and_sign_in(Method::Github, &id.to_string(), login, self.device).await
    }
}

async fn ask<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T> {
    let answer =
        async { request.header("accept", "application/json").send().await?.error_for_status()?.json().await };
    answer
        .await
        .map_err(|why: reqwest::Error| failed(format!("The hub got no usable answer from GitHub ({why}).")))
}
