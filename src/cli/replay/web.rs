//! `daymark replay --web`: serves the timeline of a stopped host or of a file.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{
    cli::{
        Context,
        server::{Bound, listen, signals},
        source::SourceArgs,
    },
    http,
    protocol::InvitationLink,
};

pub async fn serve(context: &Context, source: &SourceArgs) -> Result<()> {
    ensure!(
        source.file.is_some() || (context.remote.is_none() && context.connect().await.is_err()),
        "A running host has the timeline in its own web client. Open that, with `daymark open`."
    );
    let opened = source.open(context, false)?;
    let signalled = signals()?;
    let Bound { listeners, local, .. } = listen("127.0.0.1:0", None)?;
    let link = InvitationLink {
        base: local.clone(),
        host: opened.archive.keys.public,
        secret: opened.archive.secret,
    };
    let server = http::serve(listeners, opened.archive.clone(), None)?;
    let ready = json!({"url": local.as_str().trim_end_matches('/'), "invitation": link.to_string()});
    context
        .out
        .item(&ready, format!("Open this link to see the timeline. Ctrl-C stops it.\n\n  {link}\n"))?;
    tokio::select! {
        () = signalled => Ok(()),
        ended = server => Ok(ended?),
    }
}
