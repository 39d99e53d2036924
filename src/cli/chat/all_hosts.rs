//! `daymark chat list --all-hosts`: asks every host at once, and prints each one's conversations as it answers.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, stream::FuturesUnordered};
use serde::Serialize;

use super::{Context, Session, list::summaries};
use crate::{
    cli::output::printable,
    client,
    events::PublicKey,
    protocol::{Code, chat::Summary},
};

/// How long a host has to send its list.
const TIMEOUT: Duration = Duration::from_secs(15);
/// How many of a host's latest conversations are kept, to show while it is offline.
const MAX_CACHED: usize = 1000;
const LOCAL: &str = "(local)";
/// After one of these refusals, this device may keep no copy of the host's list.
const ACCESS_ENDED: [Code; 6] = [
    Code::Revoked,
    Code::NotPaired,
    Code::Forbidden,
    Code::SignedOut,
    Code::MachineRevoked,
    Code::MachineUnknown,
];

#[derive(Serialize)]
struct Row<'a> {
    /// The name to pass as `--host`. It is null for the local host.
    host: Option<&'a str>,
    /// The host did not answer, so this is the row as it was last listed.
    offline: bool,
    #[serde(flatten)]
    summary: Summary,
}

pub async fn list(context: &Context, archived: bool) -> Result<()> {
    ensure!(context.remote.is_none(), "Give either --host or --all-hosts.");
    let hosts = known_hosts(context)?;
    ensure!(
        !hosts.is_empty(),
        "No host is running here, and none is paired. See `daymark start` and `daymark connect`."
    );
    let mut answers: FuturesUnordered<_> = hosts
        .iter()
        .map(|(name, key)| async move { (name.as_deref(), fetch(context, name, *key).await) })
        .collect();

    let mut any_answered = false;
    while let Some((host, (summaries, failure))) = answers.next().await {
        let name = host.unwrap_or(LOCAL);
        any_answered |= failure.is_none();
        if let Some(failure) = &failure {
            eprintln!("daymark: {}", printable(&format!("{name}: {failure:#}")));
        }
        let offline = failure.is_some();
        let wanted = summaries.into_iter().filter(|summary| archived || !summary.archived);
        let rows: Vec<_> = wanted.map(|summary| Row { host, offline, summary }).collect();
        if offline && rows.is_empty() {
            continue;
        }
        let headings = ["HOST", "ID", "AGENT", "STATE", "ACTIVE", "TITLE"];
        context.out.table(&rows, &format!("{name} has no conversation."), headings, cells)?;
        if !answers.is_empty() {
            context.out.text("\n")?;
        }
    }
    ensure!(any_answered, "No host answered.");
    Ok(())
}

/// The local host, which has no name, and the paired ones. A host that has several names is listed once.
fn known_hosts(context: &Context) -> Result<Vec<(Option<String>, PublicKey)>> {
    let mut hosts: Vec<_> = context.data.local_host()?.map(|local| (None, local.host)).into_iter().collect();
    for name in context.data.paired_names()? {
        let Some(pairing) = context.data.pairing(&name)? else { continue };
        if hosts.iter().all(|(_, key)| *key != pairing.host) {
            hosts.push((Some(name), pairing.host));
        }
    }
    Ok(hosts)
}

/// Returns the host's conversations, or the cached ones and the reason why the host gave none.
async fn fetch(
    context: &Context,
    name: &Option<String>,
    key: PublicKey,
) -> (Vec<Summary>, Option<anyhow::Error>) {
    let context = &Context { remote: name.clone(), ..context.clone() };
    let ask =
        async { summaries(&Session { host: context.connect().await?, context, out: &context.out }).await };
    let late = |_| Err(anyhow::anyhow!("It did not answer within {} seconds.", TIMEOUT.as_secs()));
    let cache = |rows: &[Summary]| {
        // A copy in the local host's own folder would outlast the deletion of a conversation.
        if name.is_some()
            && let Err(error) = context.data.cache_list(key, &rows[..rows.len().min(MAX_CACHED)])
        {
            eprintln!("daymark: {error:#}");
        }
    };
    match tokio::time::timeout(TIMEOUT, ask).await.unwrap_or_else(late) {
        Ok(rows) => {
            cache(&rows);
            (rows, None)
        }
        Err(error)
            if error.downcast_ref().is_some_and(|it: &client::Error| ACCESS_ENDED.contains(&it.0.code)) =>
        {
            cache(&[]);
            (Vec::new(), Some(error))
        }
        Err(error) => (context.data.cached_list(key), Some(error)),
    }
}

fn cells(Row { host, offline, summary }: &Row) -> [String; 6] {
    let state = if summary.archived { "archived".into() } else { summary.state.to_string() };
    [
        host.unwrap_or(LOCAL).into(),
        summary.id.to_string(),
        summary.agent.clone(),
        if *offline { format!("offline, was {state}") } else { state },
        summary.active.with_timezone(&chrono::Local).format("%F %R").to_string(),
        summary.title.clone(),
    ]
}
