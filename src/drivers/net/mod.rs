//! Outbound WebSocket and HTTP connections. Both trust the system's root certificates and `ca_file`, and
//! use the proxy in `HTTPS_PROXY`.

mod proxy;

use std::{
    path::{Path, PathBuf},
    pin::Pin,
    sync::{Arc, OnceLock},
    task::{self, Poll},
    time::Duration,
};

use anyhow::{Context, ensure};
use futures_util::{Sink, SinkExt, StreamExt, future::ready, stream::poll_fn};
use parking_lot::Mutex;
use rustls::{
    ClientConfig, RootCertStore,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, pem::PemObject},
};
use tokio::{
    io::{AsyncRead, AsyncWrite, BufReader},
    net::TcpStream,
};
use tokio_tungstenite::{
    Connector, WebSocketStream, client_async_tls_with_config,
    tungstenite::{
        ClientRequestBuilder, Error, Message,
        handshake::{client::generate_key, derive_accept_key},
        protocol::{CloseFrame, Role, WebSocketConfig},
    },
};
use url::Url;

use crate::protocol::{
    Code, Failure,
    hub::{Token, close_reason},
    noise::{CLOSED, MAX_MESSAGE, Packet, Wire, disconnected},
};

/// tungstenite zeroes this many bytes before every read, so a large value adds latency to keystrokes.
const READ_STEP: usize = 1 << 10;
/// The size of the buffer under tungstenite, which makes its small reads cheap and is not zeroed.
const READ_BUFFER: usize = 16 << 10;
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub struct Net {
    ca_file: Option<PathBuf>,
    /// Loaded lazily, because reading the system's root certificates takes longer than the rest of start-up.
    tls: Arc<OnceLock<Arc<ClientConfig>>>,
}

struct Outbound<S> {
    socket: Arc<Mutex<WebSocketStream<S>>>,
    closing: bool,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Sink<Packet> for Outbound<S> {
    type Error = Failure;

    fn poll_ready(self: Pin<&mut Self>, context: &mut task::Context) -> Poll<Result<(), Failure>> {
        self.socket.lock().poll_ready_unpin(context).map_err(|_| disconnected())
    }

    fn start_send(mut self: Pin<&mut Self>, packet: Packet) -> Result<(), Failure> {
        self.closing = matches!(packet, Packet::Close(_));
        let message = match packet {
            Packet::Message(bytes) => Message::Binary(bytes),
            Packet::Close(code) => {
                Message::Close(Some(CloseFrame { code: CLOSED.into(), reason: code.to_string().into() }))
            }
        };
        self.socket.lock().start_send_unpin(message).map_err(|_| disconnected())
    }

    /// After a close frame, waits for the peer's close. Disconnecting sooner could lose data it has not read.
    fn poll_flush(self: Pin<&mut Self>, context: &mut task::Context) -> Poll<Result<(), Failure>> {
        let mut socket = self.socket.lock();
        task::ready!(socket.poll_flush_unpin(context)).map_err(|_| disconnected())?;
        while self.closing
            && matches!(task::ready!(socket.poll_next_unpin(context)), Some(Ok(it)) if !it.is_close())
        {
        }
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, context: &mut task::Context) -> Poll<Result<(), Failure>> {
        self.poll_flush(context)
    }
}

impl Net {
    pub fn new(ca_file: Option<PathBuf>) -> Self {
        Self { ca_file, tls: Arc::default() }
    }

    /// Builds an HTTP client for `url` that does not follow redirects.
    pub fn http(&self, url: &Url, timeout: Duration) -> Result<reqwest::Client, Failure> {
        let mut builder = reqwest::Client::builder().no_proxy();
        if let Some(proxy) = proxy::for_url(url)? {
            builder =
                builder.proxy(reqwest::Proxy::https(proxy).map_err(|error| Code::Internal.because(error))?);
        }
        builder
            .tls_backend_preconfigured(ClientConfig::clone(&*self.tls(url)?))
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("daymark/", env!("CARGO_PKG_VERSION")))
            .timeout(timeout)
            .build()
            .map_err(|error| Code::Internal.because(error))
    }

    pub async fn dial(&self, base: &Url, route: &str, bearer: Option<Token>) -> Result<Wire, Failure> {
        if proxy::for_url(base)?.is_some() {
            return self.dial_through_proxy(base, route, bearer).await;
        }
        // An http address becomes ws, and https wss.
        let address = format!("{base}{route}").replacen("http", "ws", 1);
        let mut request = ClientRequestBuilder::new(address.parse().map_err(|why| unreachable(base, why))?);
        if let Some(token) = bearer {
            request = request.with_header("authorization", format!("Bearer {token}"));
        }
        let tls = Connector::Rustls(self.tls(base)?);
        let stream = connect(base).await.map_err(|why| unreachable(base, why))?;
        let connected = client_async_tls_with_config(request, stream, Some(limits()), Some(tls)).await;
        let (socket, _) = connected.map_err(|error| match error {
            Error::Http(response) if response.status() == 403 => unknown_name(base),
            other => unreachable(base, other),
        })?;
        Ok(wire(socket))
    }

    /// Leaves the proxy to the HTTP client, and takes over the connection once it is upgraded.
    async fn dial_through_proxy(
        &self,
        base: &Url,
        route: &str,
        bearer: Option<Token>,
    ) -> Result<Wire, Failure> {
        let key = generate_key();
        let mut request = (self.http(base, REQUEST_TIMEOUT)?.get(format!("{base}{route}")))
            .header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", &key);
        if let Some(token) = bearer {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(|why| unreachable(base, why.without_url()))?;
        let status = response.status();
        let accept = response.headers().get("sec-websocket-accept");
        if status == 403 {
            return Err(unknown_name(base));
        } else if status != 101 || accept.is_none_or(|it| *it != derive_accept_key(key.as_bytes())) {
            return Err(unreachable(base, std::io::Error::other(format!("it answered {status}"))));
        }
        let stream = response.upgrade().await.map_err(|why| unreachable(base, why.without_url()))?;
        let stream = BufReader::with_capacity(READ_BUFFER, stream);
        Ok(wire(WebSocketStream::from_raw_socket(stream, Role::Client, Some(limits())).await))
    }

    fn tls(&self, url: &Url) -> Result<Arc<ClientConfig>, Failure> {
        self.tls_config(url.scheme() == "https")
    }

    /// Builds the TLS config. If TLS is not `needed`, no root certificates are loaded.
    pub fn tls_config(&self, needed: bool) -> Result<Arc<ClientConfig>, Failure> {
        let builder = ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| Code::Internal.because(error))?;
        let trusting = |roots| Arc::new(builder.with_root_certificates(roots).with_no_client_auth());
        let mut roots = RootCertStore::empty();
        if !needed {
            return Ok(trusting(roots));
        } else if let Some(ready) = self.tls.get() {
            return Ok(ready.clone());
        }
        let own = self.ca_file.as_deref().map(certificates).transpose();
        roots.add_parsable_certificates(
            own.map_err(|why| Code::BadRequest.because(format!("{why:#}.")))?.unwrap_or_default(),
        );
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        Ok(self.tls.get_or_init(|| trusting(roots)).clone())
    }
}

fn limits() -> WebSocketConfig {
    WebSocketConfig::default()
        .read_buffer_size(READ_STEP)
        .max_message_size(Some(MAX_MESSAGE))
        .max_frame_size(Some(MAX_MESSAGE))
}

fn wire(socket: WebSocketStream<impl AsyncRead + AsyncWrite + Unpin + Send + 'static>) -> Wire {
    let socket = Arc::new(Mutex::new(socket));
    let drain = Outbound { socket: socket.clone(), closing: false };
    let stream = poll_fn(move |context| socket.lock().poll_next_unpin(context));
    let source = stream.filter_map(|message| {
        ready(match message {
            Ok(Message::Binary(bytes)) => Some(Ok(bytes)),
            Ok(Message::Ping(_) | Message::Pong(_)) => None,
            Ok(Message::Close(Some(frame))) => {
                Some(Err(close_reason(frame.reason.parse().unwrap_or(Code::Other))))
            }
            _ => Some(Err(disconnected())),
        })
    });
    Wire { source: source.boxed(), drain: Box::pin(drain) }
}

fn unknown_name(base: &Url) -> Failure {
    Code::Forbidden
        .because(format!("Daymark does not answer to {base}. Set public_url in its config to that address."))
}

async fn connect(base: &Url) -> std::io::Result<BufReader<TcpStream>> {
    let host = base.host_str().unwrap_or_default();
    let port = base.port_or_known_default().unwrap_or_default();
    let stream = TcpStream::connect(format!("{host}:{port}")).await?;
    stream.set_nodelay(true)?;
    Ok(BufReader::with_capacity(READ_BUFFER, stream))
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum exchange, but snow needs it anyway and it builds anywhere"
)]
pub fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn certificates(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let all = all.with_context(|| format!("Cannot read the certificates in {}", file.display()))?;
    ensure!(!all.is_empty(), "{} holds no certificate in PEM form", file.display());
    Ok(all)
}

pub fn unreachable(base: &Url, why: impl std::error::Error + Send + Sync + 'static) -> Failure {
    let why = anyhow::Error::new(why).root_cause().to_string();
    let remedy = if why.contains("certificate") {
        "If a private authority signed it, name that as ca_file in the config.".into()
    } else if let Ok(Some(proxy)) = proxy::for_url(base) {
        let proxy = proxy.origin().ascii_serialization();
        format!("Check the proxy {proxy} in HTTPS_PROXY, or list the name in NO_PROXY.")
    } else {
        "Check that Daymark is running there.".into()
    };
    Code::Disconnected.because(format!("Cannot reach {base} ({why}). {remedy}"))
}

#[tokio::test]
async fn a_dialled_socket_takes_a_message_of_65_535_bytes() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
    let serve = async {
        let mut socket = tokio_tungstenite::accept_async(listener.accept().await.unwrap().0).await.unwrap();
        for bytes in [65_535, 65_536] {
            let _ = socket.send(vec![0; bytes].into()).await;
        }
        socket
    };
    let read = async {
        let wire = Net::default().dial(&url, "", None).await.unwrap();
        wire.source.take(2).map(|message| message.ok().map(|it| it.len())).collect::<Vec<_>>().await
    };
    assert_eq!(tokio::join!(serve, read).1, [Some(65_535), None]);
}
