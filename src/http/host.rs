//! The routes of a host and of an archived log. Without a credential they serve only the web client.

use std::sync::Arc;

use actix_web::{HttpRequest, HttpResponse, web};
use url::Url;

use super::{Site, assets, mcp, socket};
use crate::host::{Archive, Host, Via};

/// A request with any of these came through a proxy. Tailscale adds the first two to every request.
const PROXY_HEADERS: [&str; 3] = ["x-forwarded-for", "x-forwarded-host", "forwarded"];

impl Site for Host {
    async fn route(
        self: Arc<Self>,
        path: &str,
        request: &HttpRequest,
        body: web::Payload,
    ) -> actix_web::Result<HttpResponse> {
        let proxied = PROXY_HEADERS.iter().any(|name| request.headers().contains_key(*name))
            || request.peer_addr().is_some_and(|peer| self.relays_from(peer));
        match path {
            // Agents connect from this machine, so a token that has leaked is of no use through a proxy.
            "mcp" if proxied => Ok(HttpResponse::NotFound().finish()),
            "mcp" => mcp::serve(request, body, &self.tools).await,
            "tunnel" => socket::upgrade(request, body, |wire| {
                self.admission.clone().serve(wire, Via { proxied, ..Via::DIRECT })
            }),
            path => Ok(assets::serve(path, request)),
        }
    }

    fn alias(&self) -> Option<Url> {
        self.tailscale_url()
    }
}

impl Site for Archive {
    async fn route(
        self: Arc<Self>,
        path: &str,
        request: &HttpRequest,
        body: web::Payload,
    ) -> actix_web::Result<HttpResponse> {
        match path {
            "tunnel" => socket::upgrade(request, body, |wire| self.serve(wire)),
            path => Ok(assets::serve(path, request)),
        }
    }
}
