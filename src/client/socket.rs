//! An outbound WebSocket as a wire.

use futures_util::{SinkExt, StreamExt, future::ready};
use tokio_tungstenite::{
    connect_async_with_config,
    tungstenite::{Error, Message, protocol::WebSocketConfig},
};
use url::Url;

use crate::protocol::{
    Code, Failure,
    noise::{MAX_MESSAGE, Wire, disconnected},
};

/// It is zeroed before every read, and the default of 128 KiB shows in the time of a key's echo.
const READ_BUFFER: usize = 16 << 10;

pub async fn dial(base: &Url) -> Result<Wire, Failure> {
    // An http address becomes ws, and https wss.
    let address = format!("{base}tunnel").replacen("http", "ws", 1);
    let limits = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER)
        .max_message_size(Some(MAX_MESSAGE))
        .max_frame_size(Some(MAX_MESSAGE));
    let (socket, _) =
        connect_async_with_config(address, Some(limits), true).await.map_err(|error| match error {
            Error::Http(response) if response.status() == 403 => Code::Forbidden.because(format!(
                "The host does not answer to {base}. Set public_url in its config to that address."
            )),
            other => Code::Disconnected
                .because(format!("Cannot reach the host at {base} ({other}). Check that it is running.")),
        })?;

    let (sink, stream) = socket.split();
    let source = stream.filter_map(|message| {
        ready(match message {
            Ok(Message::Binary(bytes)) => Some(Ok(bytes)),
            Ok(Message::Ping(_) | Message::Pong(_)) => None,
            _ => Some(Err(disconnected())),
        })
    });
    let drain = sink.sink_map_err(|_| disconnected()).with(|bytes| ready(Ok(Message::Binary(bytes))));
    Ok(Wire { source: source.boxed(), drain: Box::pin(drain) })
}
