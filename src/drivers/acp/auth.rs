//! Agent sign-in over ACP: listing the methods, checking the status, and signing in through a link.
//! Daymark passes no credential to an agent, and gets none from it.

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde_json::{Value, json};

pub use super::schema::AuthMethod;
use super::{
    connection::Connection,
    lines::Incoming,
    schema::{RpcError, SessionState},
};
use crate::{drivers::agents::Launch, events::label, protocol::sign_in::SignInLink};

/// The size limit in bytes of the message that comes with a link and holds the device code.
const MAX_MESSAGE: usize = 1000;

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

/// Connects with the sign-in capabilities, since an agent lists only methods that the client supports.
/// Conversations do not advertise these, or the agent would also send its MCP servers' sign-in links.
async fn connect(launch: Launch) -> Result<Connection> {
    Connection::open_with_capabilities(
        launch,
        json!({"auth": {"terminal": true}, "elicitation": {"url": {}}}),
    )
    .await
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
                    |rpc_error: RpcError| anyhow!("{}: {}", agent.title, label(&rpc_error.reason(), 500));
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

/// Checks that the agent starts and can open a session, without sending a prompt. The error is
/// `SignedOut` if the agent needs a sign-in.
pub async fn check(launch: Launch) -> Result<()> {
    let reports_status = launch.sign_in.as_ref().is_some_and(|it| it.recipe.reports_status);
    let mut agent = Connection::open(launch).await?;
    if reports_status && reported_signed_out(&mut agent).await? {
        let rpc_error = serde_json::from_str(r#"{"code": -32000, "message": "Not logged in"}"#)?;
        return Err(agent.fatal_error(&rpc_error));
    }
    let params: Value = json!({"cwd": agent.folder, "mcpServers": []});
    agent.require::<SessionState>("session/new", params, drop).await.map(drop)
}

/// Claude opens a session even when it is signed out, but reports its status soon after it starts.
/// Its own status check times out after 5 seconds, and it sends nothing if that check fails.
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
