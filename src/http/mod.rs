//! The host's HTTP face. Without a credential it serves the web client and a health check, no more.

mod assets;
mod guard;
mod mcp;
mod socket;

use std::{net::TcpListener, sync::Arc};

use actix_web::{
    App, HttpRequest, HttpResponse, HttpServer,
    dev::Server,
    http::{Method, header},
    middleware::DefaultHeaders,
    web,
};
use url::Url;

use crate::actors::Host;

/// Agents' text is shown in the page, so the page may load and run nothing but its own files.
const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; \
    connect-src 'self' ws: wss:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

/// Reads of the log and of files that calls may have under way at once.
const BLOCKING_THREADS: usize = 32;

struct Site {
    host: Arc<Host>,
    public_url: Option<Url>,
}

pub fn serve(listener: TcpListener, host: Arc<Host>, public_url: Option<Url>) -> std::io::Result<Server> {
    let site = web::Data::new(Site { host, public_url });
    let app = move || {
        let headers = DefaultHeaders::new()
            .add((header::CONTENT_SECURITY_POLICY, POLICY))
            .add((header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
            .add((header::REFERRER_POLICY, "same-origin"));
        App::new().app_data(site.clone()).wrap(headers).default_service(web::to(route))
    };
    // One worker is enough: it runs the tunnels and their calls, and whatever takes time goes to a pool.
    Ok(HttpServer::new(app)
        .workers(1)
        .worker_max_blocking_threads(BLOCKING_THREADS)
        .disable_signals()
        .on_connect(socket::remember)
        .listen(listener)?
        .run())
}

async fn route(
    request: HttpRequest,
    body: web::Payload,
    site: web::Data<Site>,
) -> actix_web::Result<HttpResponse> {
    let read = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    if let Err(why) = guard::check(read(header::HOST), read(header::ORIGIN), site.public_url.as_ref()) {
        return Ok(HttpResponse::Forbidden().content_type("text/plain").body(why));
    }
    if request.path() == "/mcp" {
        return mcp::serve(&request, body, &site.host).await;
    }
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return Ok(HttpResponse::MethodNotAllowed().finish());
    }
    // A proxy may pass its path prefix on, or strip it.
    let unprefixed = site.public_url.as_ref().and_then(|url| request.path().strip_prefix(url.path()));
    match unprefixed.unwrap_or(request.path().trim_start_matches('/')) {
        "health" => Ok(HttpResponse::Ok().content_type("text/plain").body("ok")),
        "tunnel" => socket::upgrade(&request, body, site.host.clone()),
        "" => Ok(assets::serve("index.html", &request)),
        path => Ok(assets::serve(path, &request)),
    }
}
