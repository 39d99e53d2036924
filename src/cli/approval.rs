//! Asks a person to approve this program in a browser that is signed in to a hub.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use super::{Context, pair::qr_code};
use crate::{
    client::HubClient,
    events::PublicKey,
    protocol::{
        Code, fingerprint,
        hub::{ApprovalCode, Approved, calls::*},
    },
};

/// Waits for approval to enroll `host` or, without `host`, to sign in this command line.
pub async fn obtain(
    context: &Context,
    hub: &HubClient<'_>,
    name: String,
    host: Option<PublicKey>,
) -> Result<Approved> {
    let ApprovalCode { flow, code, url, .. } = hub.call(ApprovalBegin { name, host }).await?;
    let words = host.map(|host| fingerprint(&[host]));
    let compare = words
        .iter()
        .map(|words| format!("Approve only if it shows this host's fingerprint:\n\n  {words}\n\n"));
    context.out.item(
        &json!({"state": "waiting", "code": code, "url": url, "fingerprint": words}),
        format!(
            "Within 10 minutes, open this link or enter the code {code} on the hub's Machines page.\n\n  {url}\n\n{}{}",
            compare.collect::<String>(),
            qr_code(&url)?
        ),
    )?;
    let began = std::time::Instant::now();
    while began.elapsed() < Duration::from_secs(600) {
        match hub.call(ApprovalClaim { flow }).await {
            Ok(Some(approved)) => return Ok(approved),
            Ok(None) => {}
            Err(failure) if matches!(failure.code, Code::Disconnected | Code::RateLimited) => {
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
            Err(failure) => return Err(failure.into()),
        }
    }
    bail!("No one approved it within 10 minutes.")
}
