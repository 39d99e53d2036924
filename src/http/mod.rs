//! The HTTP server that hosts and hubs share: listeners, the origin guard, the web client and WebSockets.

pub mod acme;
pub mod assets;
mod guard;
mod host;
mod mcp;
pub mod socket;
#[cfg(test)]
mod tests;
pub mod tls;

use std::{cell::RefCell, net::TcpListener, rc::Rc, sync::Arc, time::Duration};

use actix_web::{
    App, FromRequest, HttpRequest, HttpResponse, HttpServer,
    dev::{self, Server},
    http::{Method, header},
    middleware::DefaultHeaders,
    web,
};
use futures_util::{StreamExt, stream::poll_fn};
use rustls::ServerConfig;
use url::Url;

/// Agents' text is shown in the page, so the page may load and run nothing but its own files.
const CSP: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; \
    connect-src 'self' ws: wss:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

/// The most blocking reads of the log and of files that calls may run at once.
const BLOCKING_THREADS: usize = 32;
/// Allows every tunnel and handshake of a host, and leaves file descriptors for its log and its agents.
const MAX_CONNECTIONS: usize = 8192;
/// Timeout for a TLS handshake, and separately for a request's head. It allows for a bad network.
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);

/// Serves the requests that have passed the guard. `path` has no proxy prefix and no leading slash.
pub trait Site: Send + Sync + 'static {
    async fn route(
        self: Arc<Self>,
        path: &str,
        request: &HttpRequest,
        body: web::Payload,
    ) -> actix_web::Result<HttpResponse>;

    /// An address that the site answers to besides `public_url`, which may change while it runs.
    fn alias(&self) -> Option<Url> {
        None
    }

    /// Beyond this many connections, a new one waits to be accepted.
    fn max_connections(&self) -> usize {
        MAX_CONNECTIONS
    }
}

pub struct Listeners {
    pub plain: TcpListener,
    pub secure: Option<(TcpListener, ServerConfig)>,
}

pub fn serve<S: Site>(
    listeners: Listeners,
    site: Arc<S>,
    public_url: Option<Url>,
) -> std::io::Result<Server> {
    let connections = site.max_connections();
    let served = web::Data::new((site, public_url));
    let policy = format!("{CSP}; script-src 'self' {}", assets::boot_script_source().unwrap_or_default());
    let app = move || {
        let headers = DefaultHeaders::new()
            .add((header::CONTENT_SECURITY_POLICY, policy.trim_end()))
            .add((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
            .add((header::REFERRER_POLICY, "same-origin"));
        App::new().app_data(served.clone()).wrap(headers).default_service(web::to(route::<S>))
    };
    // One worker is enough: it runs the tunnels and their calls, and slow work goes to a thread pool.
    let mut server = HttpServer::new(app)
        .workers(1)
        .max_connections(connections)
        .worker_max_blocking_threads(BLOCKING_THREADS)
        .client_request_timeout(HEAD_TIMEOUT)
        .tls_handshake_timeout(HEAD_TIMEOUT)
        .disable_signals()
        .on_connect(socket::record_socket)
        .listen(listeners.plain)?;
    if let Some((listener, tls)) = listeners.secure {
        server = server.listen_rustls_0_23(listener, tls)?;
    }
    Ok(server.run())
}

pub fn header(request: &HttpRequest, name: impl header::AsHeaderName) -> Option<&str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

pub fn bearer(request: &HttpRequest) -> Option<&str> {
    header(request, header::AUTHORIZATION)?.strip_prefix("Bearer ")
}

async fn route<S: Site>(
    request: HttpRequest,
    body: web::Payload,
    served: web::Data<(Arc<S>, Option<Url>)>,
) -> actix_web::Result<HttpResponse> {
    if !request.headers().contains_key(header::TRANSFER_ENCODING) {
        return guarded(&request, body, &served).await;
    }
    // actix waits forever for the rest of a chunked body that was dropped, but closes the connection if the
    // body is still held. So the handler gets a proxy, and the real body is held for a while.
    let held = Rc::new(RefCell::new(body));
    let shared = held.clone();
    let payload = poll_fn(move |context| shared.borrow_mut().poll_next_unpin(context)).boxed_local();
    let body = web::Payload::from_request(&request, &mut dev::Payload::Stream { payload }).await?;
    let response = guarded(&request, body, &served).await;
    actix_web::rt::spawn(async move { (tokio::time::sleep(HEAD_TIMEOUT).await, held) });
    response
}

async fn guarded<S: Site>(
    request: &HttpRequest,
    body: web::Payload,
    (site, public_url): &(Arc<S>, Option<Url>),
) -> actix_web::Result<HttpResponse> {
    // HTTP/2 has no `Host` header, and carries the name in the URI.
    let name = header(request, header::HOST).or(request.uri().authority().map(|it| it.as_str()));
    let check = |url: Option<&Url>| guard::check(name, header(request, header::ORIGIN), url);
    if let Err(why) = check(public_url.as_ref())
        && check(site.alias().as_ref()).is_err()
    {
        return Ok(HttpResponse::Forbidden().content_type("text/plain").body(why));
    }
    // A proxy may pass its path prefix on, or strip it.
    let path = request.path();
    let prefix = public_url.as_ref().map_or("/", Url::path);
    match path.strip_prefix(prefix).unwrap_or(path.trim_start_matches('/')) {
        "health" => Ok(HttpResponse::Ok().content_type("text/plain").body("ok")),
        _ if prefix.strip_suffix('/') == Some(path)
            && request.method() == Method::GET
            && !request.head().upgrade() =>
        {
            Ok(HttpResponse::Found().insert_header((header::LOCATION, prefix)).finish())
        }
        path => site.clone().route(path, request, body).await,
    }
}
