//! A WebSocket as a wire. The only module that names actix-web-actors, which is deprecated.
//!
//! A WebSocket actor is no longer polled once its client stops reading, so it can keep no timer and
//! must not be pushed to. It is a thin pipe between two bounded queues; the tunnel does the rest.

use std::{
    any::Any,
    net::{Shutdown, TcpStream},
    os::fd::AsFd,
    sync::Arc,
    time::Duration,
};

use actix::{Actor, ActorContext, AsyncContext, StreamHandler, WrapFuture};
use actix_http::ws::Item;
use actix_web::{HttpRequest, HttpResponse, dev::Extensions, web};
use actix_web_actors::ws::{self, Message, ProtocolError, WebsocketContext};
use bytes::{Bytes, BytesMut};
use futures_channel::mpsc;
use futures_util::{SinkExt, StreamExt};

use crate::{
    actors::Host,
    protocol::{
        Failure, malformed,
        noise::{MAX_MESSAGE, Wire, disconnected},
    },
};

/// Messages in each direction. Few, because a small frame cannot overtake those already here.
const QUEUE: usize = 4;
/// For the last messages to get out before the socket is shut.
const LINGER: Duration = Duration::from_secs(1);

/// A second handle to the connection. Shutting it down is the one way to free a stalled actor.
struct Socket(Arc<TcpStream>);

pub fn remember(connection: &dyn Any, data: &mut Extensions) {
    let stream = connection.downcast_ref::<actix_web::rt::net::TcpStream>();
    if let Some(socket) =
        stream.and_then(|stream| stream.as_fd().try_clone_to_owned().ok()).map(TcpStream::from)
    {
        let _ = socket.set_nodelay(true);
        data.insert(Socket(Arc::new(socket)));
    }
}

pub fn upgrade(
    request: &HttpRequest,
    body: web::Payload,
    host: Arc<Host>,
) -> actix_web::Result<HttpResponse> {
    let ((inbound, source), (drain, outbound)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
    let pipe = Pipe { inbound, outbound: Some(outbound), fragments: BytesMut::new() };
    let response = ws::WsResponseBuilder::new(pipe, request, body).frame_size(MAX_MESSAGE).start()?;

    let socket = request.conn_data::<Socket>().map(|socket| socket.0.clone());
    actix_web::rt::spawn(async move {
        host.serve(Wire { source: source.boxed(), drain: Box::pin(drain.sink_map_err(|_| disconnected())) })
            .await;
        tokio::time::sleep(LINGER).await;
        socket.map(|socket| socket.shutdown(Shutdown::Both))
    });
    Ok(response)
}

struct Pipe {
    inbound: mpsc::Sender<Result<Bytes, Failure>>,
    outbound: Option<mpsc::Receiver<Bytes>>,
    /// A message that the client sent in several frames, so far.
    fragments: BytesMut,
}

impl Actor for Pipe {
    type Context = WebsocketContext<Self>;

    fn started(&mut self, context: &mut Self::Context) {
        self.outbound.take().map(|outbound| context.add_stream(outbound));
    }
}

impl StreamHandler<Bytes> for Pipe {
    fn handle(&mut self, message: Bytes, context: &mut Self::Context) {
        context.binary(message);
    }

    fn finished(&mut self, context: &mut Self::Context) {
        context.close(None);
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
            Ok(Message::Close(_)) => Err(disconnected()),
            Err(error) => Err(malformed(&error.to_string())),
        };
        // Waiting stops the reading of the socket, which is the backpressure.
        if let Err(full) = self.inbound.try_send(message) {
            let mut inbound = self.inbound.clone();
            context.wait(async move { drop(inbound.send(full.into_inner()).await) }.into_actor(self));
        }
    }
}
