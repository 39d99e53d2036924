//! The agents' MCP endpoint, served by rmcp. It keeps no sessions: each request carries its token.

use std::sync::Arc;

use actix_web::{
    HttpRequest, HttpResponse,
    error::{ErrorBadRequest, ErrorPayloadTooLarge},
    http::{StatusCode, header},
    web,
};
use http_body_util::{BodyExt, Full};
use rmcp::transport::streamable_http_server::{
    StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
};

use crate::{drivers::agent_keeper::REPEATED_HEADER, mcp::Tools};

/// Leaves room for a prompt to a child, however JSON escapes it.
const MAX_BODY: usize = 8 << 20;

pub async fn serve(
    request: &HttpRequest,
    body: web::Payload,
    tools: &Arc<Tools>,
) -> actix_web::Result<HttpResponse> {
    let secret = super::bearer(request);
    let repeated = request.headers().contains_key(REPEATED_HEADER);
    // The status is 403, because agents treat a 401 as the start of a sign-in.
    let Some(toolbox) = secret.and_then(|secret| tools.toolbox(secret, repeated)) else {
        return Ok(HttpResponse::Forbidden()
            .content_type("text/plain")
            .body("This credential is unknown, or has been withdrawn.\n"));
    };
    let body = body
        .to_bytes_limited(MAX_BODY)
        .await
        .map_err(|_| ErrorPayloadTooLarge("A request is at most 8 MiB.\n"))??;

    // actix-web and rmcp use different versions of the `http` crate.
    let mut converted = http::Request::builder().method(request.method().as_str()).uri(request.path());
    for (name, value) in request.headers().iter().filter(|(name, _)| *name != header::AUTHORIZATION) {
        converted = converted.header(name.as_str(), value.as_bytes());
    }
    // The host's own guard has checked `Host` and `Origin`.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .disable_allowed_hosts()
        .with_max_request_body_bytes(MAX_BODY);
    let service = StreamableHttpService::new(
        move || Ok(toolbox.clone()),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    let (head, body) =
        service.handle(converted.body(Full::new(body)).map_err(ErrorBadRequest)?).await.into_parts();

    let mut response =
        HttpResponse::build(StatusCode::from_u16(head.status.as_u16()).map_err(ErrorBadRequest)?);
    for (name, value) in &head.headers {
        response.append_header((name.as_str(), value.as_bytes()));
    }
    Ok(response.streaming(body.into_data_stream()))
}
