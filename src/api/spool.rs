//! Receives bytes into the spool, and reads a large request from it.

use std::time::Duration;

use serde_json::value::RawValue;
use tokio::time::{Instant, timeout};

use super::{Call, Caller, Duplex, Replies, Requests, Result, bad};
use crate::{
    events::access::Scope,
    protocol::{Code, bulk::Spooled, files::UploadEvent, link::channel::Received, methods::SpoolWrite},
};

/// Leaves room for a whole attachment in base64, and for a prompt however JSON escapes it.
const MAX_REQUEST: usize = 16 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// A silent channel gives way to another after this long. Its tunnel has probably been cut. While it is
/// sending, the other waits, so that two tabs do not keep taking an upload from each other.
const YIELD_AFTER: Duration = Duration::from_secs(3);

impl Duplex for SpoolWrite {
    type Input = ();

    async fn converse(
        self,
        call: &Call,
        (): &(),
        mut replies: Replies<'_, UploadEvent>,
        mut requests: Requests<'_, ()>,
    ) -> Result {
        if call.grant.scopes.iter().all(|scope| *scope == Scope::Read) {
            return Err(Code::Forbidden.because("This device may only read, so it has nothing to upload."));
        }
        let size = self.spooled.size;
        check_request_size(size)?;
        let Some(mut writer) = call.spool().writer(call.device, self.spooled).await? else {
            return replies.send(&UploadEvent::Done).await;
        };
        replies.send(&UploadEvent::Stored { offset: writer.offset }).await?;
        requests.widen();
        let mut received = Instant::now();
        let mut reported = Instant::now();
        while writer.offset < size {
            match timeout(PROGRESS_INTERVAL, requests.next()).await {
                Ok(next) => {
                    let Some(Received::Bytes(bytes)) = next? else {
                        return Err(bad("spool.write takes only raw bytes."));
                    };
                    writer.write(bytes).await?;
                    received = Instant::now();
                    if reported.elapsed() >= PROGRESS_INTERVAL {
                        replies.send(&UploadEvent::Stored { offset: writer.offset }).await?;
                        reported = received;
                    }
                }
                Err(_) if writer.is_awaited() && received.elapsed() >= YIELD_AFTER => {
                    return Err(Code::Cancelled.because("The upload was taken over by another channel."));
                }
                Err(_) => {}
            }
        }
        writer.finish().await?;
        replies.send(&UploadEvent::Done).await
    }
}

/// Reads the parameters that a request has spooled.
pub(super) async fn spooled_parameters(caller: &Caller, spooled: Spooled) -> Result<Box<RawValue>> {
    let json = caller.spool().read(caller.device, spooled).await?;
    serde_json::from_slice(&json)
        .map_err(|error| bad(format!("The spooled parameters are malformed: {error}.")))
}

pub(super) fn check_request_size(size: u64) -> Result {
    if size > MAX_REQUEST as u64 {
        return Err(Code::TooLarge.because(
            "The request is over the limit of 16 MiB. A prompt may be 1 MiB, and an attachment 10 MiB.",
        ));
    }
    Ok(())
}
