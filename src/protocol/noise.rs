//! The Noise IK handshake, and the encryption of frames after it.

use std::{
    future::poll_fn,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use bytes::Bytes;
use futures_util::{Sink, SinkExt, StreamExt, stream::BoxStream};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use snow::{HandshakeState, StatelessTransportState};

use super::{
    Code, Failure, compression,
    frame::{Content, Frame, malformed},
};
use crate::events::{PublicKey, Secret};

const PATTERN: &str = "Noise_IK_25519_ChaChaPoly_SHA256";
/// Both ends mix this into the handshake, so that it fails between different versions of the protocol.
const PROLOGUE: &[u8] = b"daymark/1";
pub const MAX_MESSAGE: usize = 65_535;
/// The WebSocket close status whose reason text is a [`Code`].
pub const CLOSED: u16 = 4000;
/// The size of the authentication tag on each encrypted message.
const TAG: usize = 16;
/// A buffer size that fits either handshake message. Neither has a payload.
const HANDSHAKE: usize = 96;
/// The timeout for sending or reading the reason why a connection closes.
pub const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

pub type Source = BoxStream<'static, Result<Bytes, Failure>>;
pub type Drain = Pin<Box<dyn Sink<Packet, Error = Failure> + Send>>;

pub enum Packet {
    Message(Bytes),
    /// Closes the wire. The code is not encrypted, so a hub can record it in its audit log.
    Close(Code),
}

/// A tunnel's transport: it carries whole messages, in order, in both directions.
pub struct Wire {
    pub source: Source,
    pub drain: Drain,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Keypair {
    pub public: PublicKey,
    pub secret: Secret,
}

impl Keypair {
    pub fn generate() -> anyhow::Result<Self> {
        let pair = snow::Builder::new(PATTERN.parse()?).generate_keypair()?;
        Ok(Self {
            public: PublicKey(pair.public[..].try_into()?),
            secret: Secret(pair.private[..].try_into()?),
        })
    }
}

pub fn disconnected() -> Failure {
    Code::Disconnected.because("The connection closed.")
}

pub fn handshake_failed() -> Failure {
    Code::HandshakeFailed.because(
        "The handshake failed: this is not the host that was paired with, or it speaks another version. \
         Pair again with a link from `daymark pair`.",
    )
}

impl From<snow::Error> for Failure {
    fn from(_: snow::Error) -> Self {
        handshake_failed()
    }
}

impl From<futures_channel::mpsc::SendError> for Failure {
    fn from(_: futures_channel::mpsc::SendError) -> Self {
        disconnected()
    }
}

fn builder(own: &Keypair) -> Result<snow::Builder<'_>, snow::Error> {
    snow::Builder::new(PATTERN.parse()?).prologue(PROLOGUE)?.local_private_key(&own.secret.0)
}

/// Allocates a buffer of ones. Zeros would come from `calloc`, which in glibc bypasses the thread's cache
/// and so slows the echo of a keystroke.
fn scratch(length: usize) -> Vec<u8> {
    vec![1; length]
}

impl Wire {
    /// Creates two connected ends within this process.
    pub fn pair() -> (Self, Self) {
        let (near_sender, far_receiver) = futures_channel::mpsc::channel(4);
        let (far_sender, near_receiver) = futures_channel::mpsc::channel(4);
        let end = |drain: futures_channel::mpsc::Sender<Packet>,
                   source: futures_channel::mpsc::Receiver<Packet>| {
            let source = source.map(|packet| match packet {
                Packet::Message(message) => Ok(message),
                Packet::Close(_) => Err(disconnected()),
            });
            Self {
                source: source.boxed(),
                drain: Box::pin(drain.with(|packet| std::future::ready(Ok(packet)))),
            }
        };
        (end(near_sender, near_receiver), end(far_sender, far_receiver))
    }

    /// The controller's side of the handshake.
    pub async fn initiate(mut self, own: &Keypair, host: PublicKey) -> Result<Secure, Failure> {
        let mut noise = builder(own)?.remote_public_key(&host.0)?.build_initiator()?;
        self.send_handshake(&mut noise).await?;
        noise.read_message(&self.next_message().await?, &mut [])?;
        self.secure(noise)
    }

    /// The host's side of the handshake. An attacker can replay the first message, so the peer counts as
    /// present only once its greeting has been decrypted.
    pub async fn respond(mut self, own: &Keypair) -> Result<Secure, Failure> {
        // Building derives a key. Wait for a message first, so that a silent connection costs nothing.
        let first = self.next_message().await;
        let mut noise = builder(own)?.build_responder()?;
        if let Err(failure) = first.and_then(|first| Ok(noise.read_message(&first, &mut [])?)) {
            // There is no shared key to encrypt a reason with. An empty message lets the peer tell a refusal
            // from a dropped connection.
            self.drain.send(Packet::Message(Bytes::new())).await?;
            self.close(failure.code).await;
            return Err(failure);
        }
        self.send_handshake(&mut noise).await?;
        self.secure(noise)
    }

    /// Closes the wire with `code`. Gives up after a timeout if the peer has stopped reading.
    pub async fn close(mut self, code: Code) {
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, self.drain.send(Packet::Close(code))).await;
    }

    /// Sends one JSON message, without Noise encryption.
    pub async fn send(&mut self, message: &impl Serialize) -> Result<(), Failure> {
        let json = serde_json::to_vec(message).map_err(|error| Code::Internal.because(error))?;
        self.drain.send(Packet::Message(json.into())).await
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Failure> {
        let json = self.source.next().await.ok_or_else(disconnected)??;
        serde_json::from_slice(&json).map_err(|error| malformed(&error.to_string()))
    }

    async fn send_handshake(&mut self, noise: &mut HandshakeState) -> Result<(), Failure> {
        let mut message = [0; HANDSHAKE];
        let length = noise.write_message(&[], &mut message)?;
        self.drain.send(Packet::Message(Bytes::copy_from_slice(&message[..length]))).await
    }

    async fn next_message(&mut self) -> Result<Bytes, Failure> {
        self.source.next().await.ok_or_else(disconnected)?
    }

    fn secure(self, noise: HandshakeState) -> Result<Secure, Failure> {
        let peer =
            noise.get_remote_static().and_then(|key| key.try_into().ok()).ok_or_else(handshake_failed)?;
        let keys = Arc::new(noise.into_stateless_transport_mode()?);
        Ok(Secure {
            peer: PublicKey(peer),
            options: Options::default(),
            reader: Reader { source: self.source, keys: keys.clone(), nonce: 0 },
            writer: Writer { drain: self.drain, keys, nonce: 0 },
        })
    }
}

/// How this end sends, as agreed in the hello and the welcome.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub compress: bool,
    pub pace: bool,
}

/// A wire whose handshake is done.
pub struct Secure {
    pub peer: PublicKey,
    pub options: Options,
    pub(super) reader: Reader,
    pub(super) writer: Writer,
}

impl Secure {
    /// Sends a hello or a welcome, which is one frame on channel 0.
    pub async fn greet(&mut self, greeting: &impl Serialize) -> Result<(), Failure> {
        let json = serde_json::to_vec(greeting).map_err(|error| Code::Internal.because(error))?;
        let frame = match self.options.compress.then(|| compression::compress(&json)).flatten() {
            Some(compressed) => Frame::Data(0, compressed.into(), Content::Compressed),
            None => Frame::Data(0, json.into(), Content::Last),
        };
        self.writer.send(&frame).await
    }

    pub async fn greeting<T: DeserializeOwned>(&mut self) -> Result<T, Failure> {
        let parse = |json: &[u8]| {
            serde_json::from_slice(json).map_err(|error| malformed(&format!("in the greeting, {error}")))
        };
        let admit =
            |size| if size > MAX_MESSAGE { Err(malformed("the greeting is too long")) } else { Ok(()) };
        match self.reader.receive().await? {
            Frame::Data(0, payload, Content::Last) => parse(&payload),
            Frame::Data(0, payload, Content::Compressed) => parse(&compression::inflate(&payload, admit)?),
            Frame::Bye(reason) => Err(reason),
            _ => Err(malformed("a greeting was expected")),
        }
    }

    /// Waits until the peer disconnects or sends anything other than a ping.
    pub async fn wait_for_disconnect(&mut self) -> Failure {
        loop {
            match self.reader.receive().await {
                Ok(Frame::Ping) => {}
                Ok(_) => return disconnected(),
                Err(reason) => return reason,
            }
        }
    }

    /// Reuses the keys over another wire, for a test that cannot afford a handshake for each case.
    #[cfg(test)]
    pub fn over(&self, Wire { source, drain }: Wire) -> Self {
        let keys = self.reader.keys.clone();
        Self {
            peer: self.peer,
            options: self.options,
            reader: Reader { source, keys: keys.clone(), nonce: 0 },
            writer: Writer { drain, keys, nonce: 0 },
        }
    }

    pub async fn refuse(self, reason: Failure) {
        self.writer.close(reason).await;
    }
}

pub(super) struct Reader {
    source: Source,
    keys: Arc<StatelessTransportState>,
    nonce: u64,
}

impl Reader {
    /// The nonce counts messages, so one that is lost, repeated or altered fails to decrypt.
    pub async fn receive(&mut self) -> Result<Frame, Failure> {
        let sealed = self.source.next().await.ok_or_else(disconnected)??;
        let mut plain = scratch(sealed.len());
        let length = self.keys.read_message(self.nonce, &sealed, &mut plain);
        plain.truncate(
            length.map_err(|_| malformed("it did not decrypt, so it was altered or one was lost"))?,
        );
        self.nonce += 1;
        Frame::decode(plain.into())
    }
}

pub(super) struct Writer {
    drain: Drain,
    keys: Arc<StatelessTransportState>,
    nonce: u64,
}

impl Writer {
    /// Sends the reason, if the peer is still connected, and closes the wire.
    pub async fn close(mut self, reason: Failure) {
        let code = reason.code;
        if self.send(&Frame::Bye(reason)).await.is_ok() {
            let _ = self.drain.send(Packet::Close(code)).await;
        }
    }

    pub async fn send(&mut self, frame: &Frame) -> Result<(), Failure> {
        poll_fn(|context| self.poll_write(context, frame)).await?;
        poll_fn(|context| self.poll_flush(context)).await
    }

    pub fn poll_write(&mut self, context: &mut Context, frame: &Frame) -> Poll<Result<(), Failure>> {
        // Wait for room before encrypting, so that a cancelled send does not use up a nonce.
        ready!(self.drain.poll_ready_unpin(context))?;
        let plain = frame.encode();
        let mut sealed = scratch(plain.len() + TAG);
        self.keys
            .write_message(self.nonce, &plain, &mut sealed)
            .map_err(|error| Code::Internal.because(error))?;
        self.nonce += 1;
        Poll::Ready(self.drain.start_send_unpin(Packet::Message(sealed.into())))
    }

    pub fn poll_flush(&mut self, context: &mut Context) -> Poll<Result<(), Failure>> {
        self.drain.poll_flush_unpin(context)
    }
}
