//! An agent's sign-in over ACP: which ways it offers, whether it needs one, and the kind that shows a link.
//! Daymark passes no credential to an agent, and gets none from it.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    connection::Connection,
    lines::Incoming,
    schema::{RpcError, SessionState},
};
use crate::{drivers::agents::Launch, events::label, protocol::sign_in::SignInLink};

/// Bytes of the message that comes with a link, which holds the device code.
const MAX_MESSAGE: usize = 1000;

/// The agent cannot work until someone signs it in. The text says how.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SignedOut(pub String);

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct AuthMethod {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    /// `terminal` if the client is to run the agent's program with `args` and `env`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Agents use it to ask the client for a key or for a gateway's address.
    #[serde(rename = "_meta")]
    pub meta: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LinkRequest {
    url: String,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StatusUpdate {
    auth_status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    kind: String,
}

impl Connection {
    /// The error for a refusal that ends the agent.
    pub fn refused(&self, refusal: &RpcError) -> anyhow::Error {
        let reason = self.explain(refusal);
        if refusal.wants_sign_in() { SignedOut(reason).into() } else { anyhow!(reason) }
    }
}

/// An agent lists a way of signing in only to a client that can show it. A conversation's connection does not
/// offer these, because the agent would then send it the links of its MCP servers too.
async fn connect(launch: Launch) -> Result<Connection> {
    Connection::open_offering(launch, json!({"auth": {"terminal": true}, "elicitation": {"url": {}}})).await
}

pub async fn methods(launch: Launch) -> Result<Vec<AuthMethod>> {
    Ok(connect(launch).await?.auth_methods)
}

/// Returns once the agent has signed in, and calls `show` with each link that the person must open.
pub async fn authenticate(launch: Launch, method: &str, show: impl Fn(SignInLink)) -> Result<()> {
    let mut agent = connect(launch).await?;
    let request = agent.request("authenticate", json!({"methodId": method}))?;
    loop {
        match agent.next().await? {
            Incoming::Response { id, result } if id == request => {
                let failed =
                    |refusal: RpcError| anyhow!("{}: {}", agent.title, label(&refusal.reason(), 500));
                return result.map(drop).map_err(failed);
            }
            Incoming::Request { id: Some(id), method, params } if method == "elicitation/create" => {
                let LinkRequest { url, message } = agent.parse(&method, &params)?;
                // Any other scheme could run as script in the web client.
                let Some(url) =
                    url::Url::parse(&url).ok().filter(|it| matches!(it.scheme(), "https" | "http"))
                else {
                    bail!("{} gave a sign-in link that is not a web address.", agent.title);
                };
                show(SignInLink { url: url.into(), message: label(&message, MAX_MESSAGE) });
                agent.send(json!({"id": id, "result": {"action": "accept"}}))?;
            }
            Incoming::Request { id, .. } => agent.decline(id, -32601, "Method not found")?,
            _ => {}
        }
    }
}

/// Fails unless the agent starts and can open a session, with [`SignedOut`] if that is why. Sends no prompt.
pub async fn check(launch: Launch) -> Result<()> {
    let reports_status = launch.sign_in.as_ref().is_some_and(|it| it.recipe.reports_status);
    let mut agent = Connection::open(launch).await?;
    if reports_status && reported_signed_out(&mut agent).await? {
        let refusal = serde_json::from_str(r#"{"code": -32000, "message": "Not logged in"}"#)?;
        return Err(agent.refused(&refusal));
    }
    let params: Value = json!({"cwd": agent.folder, "mcpServers": []});
    agent.require::<SessionState>("session/new", params, drop).await.map(drop)
}

/// Claude opens a session even when it is signed out, but reports its status soon after it starts.
/// It gives its own probe 5 seconds, and says nothing if that fails.
async fn reported_signed_out(agent: &mut Connection) -> Result<bool> {
    let report = async {
        loop {
            if let Incoming::Request { method, params, .. } = agent.next().await?
                && method == "_auth/status_update"
            {
                return Ok(agent.parse::<StatusUpdate>(&method, &params)?.auth_status.kind == "none");
            }
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(10), report).await.unwrap_or(Ok(false))
}
