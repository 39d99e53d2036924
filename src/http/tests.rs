//! Tests the server's limit on connections.

use futures_util::FutureExt;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

/// A site with a small limit, because the real one needs more file descriptors than a test may have.
struct Small;

impl Site for Small {
    async fn route(
        self: Arc<Self>,
        _: &str,
        _: &HttpRequest,
        _: web::Payload,
    ) -> actix_web::Result<HttpResponse> {
        // An answer that never ends keeps its connection open.
        let ticks = futures_util::stream::repeat(()).then(|()| tokio::time::sleep(Duration::from_millis(10)));
        Ok(HttpResponse::Ok().streaming(ticks.map(|()| std::io::Result::Ok(web::Bytes::from("tick")))))
    }

    fn max_connections(&self) -> usize {
        4
    }
}

#[test]
fn a_connection_past_the_limit_waits_for_another_to_close() {
    actix::System::new().block_on(async {
        let plain = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = plain.local_addr().unwrap();
        let server = serve(Listeners { plain, secure: None }, Arc::new(Small), None).unwrap();
        let handle = server.handle();
        let mut sockets = Vec::new();
        actix::spawn(server);
        for _ in 0..5 {
            let mut socket = TcpStream::connect(address).await.unwrap();
            socket.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").await.unwrap();
            sockets.push(socket);
        }
        let mut last = sockets.pop().unwrap();
        for socket in &mut sockets {
            socket.read_exact(&mut [0; 500]).await.unwrap();
        }
        assert!(last.read_u8().now_or_never().is_none());
        sockets.pop();
        assert_eq!(last.read_u8().await.unwrap(), b'H');
        handle.stop(false).await;
    });
}
