//! Adapts a WebSocket to a [`Wire`]. This is the only module that uses actix-web-actors, which is deprecated.
//!
//! A WebSocket actor is no longer polled once its client stops reading, so it cannot run timers, and messages
//! pushed to it would pile up. It is therefore only a pipe between two bounded queues, and the tunnel does
//! the rest.

use std::{
    any::Any,
    os::fd::{AsRawFd, BorrowedFd, RawFd},
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    task::Poll,
    time::Duration,
};

use actix::{Actor, ActorContext, AsyncContext, StreamHandler};
use actix_http::ws::Item;
use actix_tls::accept::rustls_0_23::TlsStream;
use actix_web::{HttpRequest, HttpResponse, dev::Extensions, rt::net::TcpStream, web};
use actix_web_actors::ws::{self, Message, ProtocolError, WebsocketContext};
use bytes::{Bytes, BytesMut};
use futures_channel::{mpsc, oneshot};
use futures_util::{SinkExt, StreamExt, stream::poll_fn, task::AtomicWaker};
use rustix::net::{Shutdown, shutdown};

use crate::protocol::{
    Code, Failure, malformed,
    noise::{CLOSED, MAX_MESSAGE, Packet, Wire, disconnected},
};

/// The queue length in each direction. It is short, because an urgent frame cannot overtake queued ones.
const QUEUE: usize = 4;
/// How long the last messages have to get out before the socket is shut down.
const LINGER: Duration = Duration::from_secs(1);

/// The connection's file descriptor. Shutting it down is the only way to free a stalled actor.
#[derive(Clone, Copy)]
struct Socket(RawFd);

/// Counts the messages that have been read but not yet consumed. While there are too many, the socket is not
/// read. Blocking the actor instead would stop its writing too, and two relayed sockets could deadlock.
#[derive(Default)]
struct Backlog {
    count: AtomicUsize,
    reader: AtomicWaker,
}

pub fn record_socket(connection: &dyn Any, data: &mut Extensions) {
    let secure = || connection.downcast_ref::<TlsStream<TcpStream>>().map(|tls| tls.get_ref().0);
    if let Some(stream) = connection.downcast_ref::<TcpStream>().or_else(secure) {
        let _ = stream.set_nodelay(true);
        data.insert(Socket(stream.as_raw_fd()));
    }
}

/// Upgrades a request to a WebSocket, and runs `serve` on it. The socket is shut down soon after the wire is
/// dropped.
pub fn upgrade<F: Future<Output = ()> + 'static>(
    request: &HttpRequest,
    mut body: web::Payload,
    serve: impl FnOnce(Wire) -> F,
) -> actix_web::Result<HttpResponse> {
    let (inbound, source) = mpsc::unbounded();
    let (drain, outbound) = mpsc::channel(QUEUE);
    let backlog = Arc::new(Backlog::default());
    let socket = Rc::new(request.conn_data::<Socket>().copied());
    let unread = backlog.clone();
    let consumed = backlog.clone();
    let open = Rc::downgrade(&socket);
    let body = poll_fn(move |context| {
        unread.reader.register(context.waker());
        if unread.count.load(Ordering::Acquire) < QUEUE {
            body.poll_next_unpin(context)
        } else {
            Poll::Pending
        }
    });
    // A read error just ends the stream. Otherwise it would overtake the last messages, which say why the
    // other end closed.
    let body = body.take_while(|chunk| std::future::ready(chunk.is_ok()));
    let pipe =
        Pipe { inbound, backlog, outbound: Some(outbound), fragments: BytesMut::new(), _socket: socket };
    let response = ws::WsResponseBuilder::new(pipe, request, body).frame_size(MAX_MESSAGE).start()?;

    let source = source.inspect(move |_| {
        if consumed.count.fetch_sub(1, Ordering::AcqRel) == QUEUE {
            consumed.reader.wake();
        }
    });
    let (held, dropped) = oneshot::channel::<()>();
    // The closure owns `held`, so `dropped` resolves when the sink is dropped. `with` also converts the
    // error, because `sink_map_err` panics if it is used after an error.
    let drain = drain.with(move |packet| {
        let _owned = &held;
        std::future::ready(Ok(packet))
    });
    actix_web::rt::spawn(serve(Wire { source: source.boxed(), drain: Box::pin(drain) }));
    actix_web::rt::spawn(async move {
        let _ = dropped.await;
        tokio::time::sleep(LINGER).await;
        if let Some(Socket(socket)) = open.upgrade().and_then(|socket| *socket) {
            // SAFETY: the pipe is alive. The connection's task owns it and the socket, drops both at once, and
            // runs on this thread. A duplicate would need no such care, but would halve the tunnels that a hub can hold.
            let _ = shutdown(unsafe { BorrowedFd::borrow_raw(socket) }, Shutdown::Both);
        }
    });
    Ok(response)
}

struct Pipe {
    inbound: mpsc::UnboundedSender<Result<Bytes, Failure>>,
    backlog: Arc<Backlog>,
    outbound: Option<mpsc::Receiver<Packet>>,
    /// The frames received so far of a fragmented message.
    fragments: BytesMut,
    _socket: Rc<Option<Socket>>,
}

impl Actor for Pipe {
    type Context = WebsocketContext<Self>;

    fn started(&mut self, context: &mut Self::Context) {
        self.outbound.take().map(|outbound| context.add_stream(outbound));
    }
}

impl StreamHandler<Packet> for Pipe {
    fn handle(&mut self, packet: Packet, context: &mut Self::Context) {
        match packet {
            Packet::Message(message) => context.binary(message),
            Packet::Close(code) => context.close(Some((CLOSED.into(), code.to_string()).into())),
        }
    }

    fn finished(&mut self, context: &mut Self::Context) {
        context.stop();
    }
}

impl StreamHandler<Result<Message, ProtocolError>> for Pipe {
    fn handle(&mut self, frame: Result<Message, ProtocolError>, context: &mut Self::Context) {
        let message = match frame {
            Ok(Message::Binary(message)) => Ok(message),
            Ok(Message::Continuation(Item::FirstBinary(part) | Item::Continue(part) | Item::Last(part)))
                if self.fragments.len() + part.len() > MAX_MESSAGE =>
            {
                Err(malformed("it is over 65,535 bytes"))
            }
            Ok(Message::Continuation(Item::FirstBinary(part) | Item::Continue(part))) => {
                return self.fragments.extend_from_slice(&part);
            }
            Ok(Message::Continuation(Item::Last(part))) => {
                Ok([&self.fragments.split()[..], &part].concat().into())
            }
            Ok(Message::Text(_) | Message::Continuation(Item::FirstText(_))) => {
                Err(malformed("it is text, not binary"))
            }
            Ok(Message::Ping(payload)) => return context.pong(&payload),
            Ok(Message::Pong(_) | Message::Nop) => return,
            Ok(Message::Close(None)) => Err(disconnected()),
            Ok(Message::Close(Some(ws::CloseReason { code, description }))) => {
                let claimed =
                    description.and_then(|reason| reason.parse().ok()).unwrap_or(Code::Disconnected);
                Err(claimed
                    .because(format!("The other end closed its socket, with status {}.", u16::from(code))))
            }
            Err(error) => Err(malformed(&error.to_string())),
        };
        self.backlog.count.fetch_add(1, Ordering::AcqRel);
        let _ = self.inbound.unbounded_send(message);
    }
}

#[test]
fn four_messages_wait_each_way() {
    use actix_web::{FromRequest, body::to_bytes, dev::Payload, test::TestRequest};
    use futures_util::FutureExt;

    actix::System::new().block_on(async {
        let headers = [("upgrade", "websocket"), ("connection", "upgrade"), ("sec-websocket-version", "13")];
        let request = headers.into_iter().fold(TestRequest::get(), TestRequest::insert_header);
        let request = request.insert_header(("sec-websocket-key", "key")).to_http_request();
        let (client, chunks) = mpsc::unbounded();
        let mut wire = None;
        let mut body = Payload::Stream { payload: chunks.map(Ok).boxed_local() };
        let body = web::Payload::from_request(&request, &mut body).await.unwrap();
        let response =
            upgrade(&request, body, |given| std::future::ready(wire.replace(given)).map(drop)).unwrap();
        // The socket moves only when this is polled.
        let mut socket = to_bytes(response.into_body()).boxed_local();
        let mut wire = wire.unwrap();

        let sent = [(); 5].map(|()| wire.drain.send(Packet::Message(Bytes::new())).now_or_never().is_some());
        assert_eq!(sent, [true, true, true, true, false]);

        for _ in 0..5 {
            // An empty binary frame, with its mask.
            client.unbounded_send(Bytes::from_static(&[0x82, 0x80, 0, 0, 0, 0])).unwrap();
            assert!((&mut socket).now_or_never().is_none());
        }
        for waiting in [4, 1] {
            assert_eq!(std::iter::from_fn(|| wire.source.next().now_or_never()?).count(), waiting);
            assert!((&mut socket).now_or_never().is_none());
        }
    });
}
