//! Carries DevTools messages: over the browser's pipes, or over a WebSocket when a driver started it.

use std::{io, pin::Pin};

use bytes::Bytes;
use futures_util::{
    Sink, SinkExt, StreamExt, future, sink,
    stream::{self, BoxStream},
};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio_tungstenite::tungstenite::{Message, protocol::WebSocketConfig};

use super::{Result, failed};

/// The size limit of a message. It is large because a paused request includes its body.
const MAX_MESSAGE: usize = 256 << 20;
const READ_BUFFER: usize = 64 << 10;

/// `incoming` ends when the browser does, or at a message that is over the limit.
pub struct Transport {
    pub outgoing: Pin<Box<dyn Sink<String, Error = io::Error> + Send>>,
    pub incoming: BoxStream<'static, Bytes>,
}

impl Transport {
    /// On a pipe, a NUL byte ends each message.
    pub fn pipes(
        reader: impl AsyncRead + Unpin + Send + 'static,
        writer: impl AsyncWrite + Unpin + Send + 'static,
    ) -> Self {
        let outgoing = sink::unfold(writer, |mut writer, mut message: String| async move {
            message.push('\0');
            writer.write_all(message.as_bytes()).await.map(|()| writer)
        });
        let reader = BufReader::with_capacity(READ_BUFFER, reader);
        let incoming = stream::unfold(reader, |mut reader| async move {
            let mut message = Vec::new();
            (&mut reader).take(MAX_MESSAGE as u64 + 1).read_until(0, &mut message).await.ok()?;
            (message.pop()? == 0).then(|| (Bytes::from(message), reader))
        });
        Self { outgoing: Box::pin(outgoing), incoming: incoming.boxed() }
    }

    pub async fn socket(url: &str) -> Result<Self> {
        let limits =
            WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE)).max_frame_size(Some(MAX_MESSAGE));
        let (socket, _) =
            tokio_tungstenite::connect_async_with_config(url, Some(limits), true).await.map_err(failed)?;
        let (outgoing, incoming) = socket.split();
        let outgoing =
            outgoing.sink_map_err(io::Error::other).with(|text: String| future::ok(Message::text(text)));
        let incoming = incoming.scan((), |(), message| future::ready(message.ok().map(Message::into_data)));
        Ok(Self { outgoing: Box::pin(outgoing), incoming: incoming.boxed() })
    }

    /// Waits until the browser answers a first command. Returns false if it exits instead.
    pub async fn is_answered(&mut self) -> bool {
        let command = r#"{"id":0,"method":"Browser.getVersion"}"#;
        self.outgoing.send(command.into()).await.is_ok() && self.incoming.next().await.is_some()
    }
}
