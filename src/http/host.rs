//! The routes of a host and of an archived log. Without a credential they serve only the web client.

use std::sync::Arc;

use actix_web::{HttpRequest, HttpResponse, web};

use super::{Site, assets, mcp, socket};
use crate::host::{Archive, Host, Via};

impl Site for Host {
    async fn route(
        self: Arc<Self>,
        path: &str,
        request: &HttpRequest,
        body: web::Payload,
    ) -> actix_web::Result<HttpResponse> {
        match path {
            "mcp" => mcp::serve(request, body, &self.tools).await,
            "tunnel" => {
                socket::upgrade(request, body, |wire| self.admission.clone().serve(wire, Via::DIRECT))
            }
            path => Ok(assets::serve(path, request)),
        }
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
