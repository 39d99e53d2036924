//! A hub's routes, and the binding of its calls to their handlers.

use std::{net::IpAddr, str::FromStr, sync::Arc, time::Duration};

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, StatusCode, header},
    web,
};
use bytes::Bytes;
use futures_util::FutureExt;

use super::{Hub, Result, accounts::Presence};
use crate::{
    events::SessionId,
    http::{self, Site, assets, socket},
    protocol::{
        Code,
        hub::{HubInfo, Token, calls::*},
    },
};

const MAX_BODY: usize = 64 << 10;
const BODY_TIME: Duration = Duration::from_secs(10);

/// Someone who is signed in.
pub struct Member {
    pub account: Arc<Presence>,
    pub session: SessionId,
}

/// The handler of a call that needs no sign-in. `origin` is that of the page that calls.
pub trait ForAnyone: HubCall {
    async fn answer(self, hub: &Hub, origin: Option<&str>) -> Result<Self::Output>;
}

pub trait ForMember: HubCall {
    /// Whether it takes a code, and so is limited as a stranger's call is.
    const GUESSES: bool = false;

    async fn answer(self, hub: &Hub, member: Member) -> Result<Self::Output>;
}

/// The handler of a call from whoever can read the hub's data folder.
pub trait ForShell: HubCall {
    async fn answer(self, hub: &Hub) -> Result<Self::Output>;
}

struct Visit<'a> {
    hub: &'a Hub,
    request: &'a HttpRequest,
    from: IpAddr,
    token: Option<Token>,
    body: Bytes,
}

impl Site for Hub {
    async fn route(
        self: Arc<Self>,
        path: &str,
        request: &HttpRequest,
        body: web::Payload,
    ) -> actix_web::Result<HttpResponse> {
        let (from, token) =
            (self.limits.address(request), http::bearer(request).and_then(|it| it.parse().ok()));
        // A socket is refused after its upgrade, because a browser can read only the reason for a close.
        match (path, path.strip_prefix("api/")) {
            ("tunnel", _) => {
                socket::upgrade(request, body, |wire| self.relay(query(request, "ticket"), from, wire))
            }
            ("answer", _) => {
                socket::upgrade(request, body, |wire| self.answer(query(request, "ticket"), from, wire))
            }
            ("uplink", _) => socket::upgrade(request, body, |wire| {
                self.uplink(token.zip(query(request, "host")), from, wire)
            }),
            (_, Some(_)) if request.method() != Method::POST => Ok(HttpResponse::MethodNotAllowed().finish()),
            (_, Some(name)) => {
                let call = async {
                    Visit { hub: &self, request, from, token, body: read(body).await? }.call(name).await
                };
                Ok(respond(Box::pin(call).await))
            }
            ("" | assets::PAGE, _) => Ok(page()),
            _ => Ok(assets::serve(path, request)),
        }
    }
}

/// The web client, told that a hub serves it.
fn page() -> HttpResponse {
    let page = assets::read(assets::PAGE).unwrap_or_default();
    let page = String::from_utf8_lossy(&page).replacen("<head>", r#"<head><meta name="daymark-hub" />"#, 1);
    HttpResponse::Ok().content_type("text/html").insert_header((header::CACHE_CONTROL, "no-cache")).body(page)
}

fn query<T: FromStr>(request: &HttpRequest, name: &str) -> Option<T> {
    url::form_urlencoded::parse(request.query_string().as_bytes())
        .find(|(key, _)| key == name)?
        .1
        .parse()
        .ok()
}

async fn read(body: web::Payload) -> Result<Bytes> {
    let read = tokio::time::timeout(BODY_TIME, body.to_bytes_limited(MAX_BODY)).await;
    let read =
        read.map_err(|_| Code::TimedOut.because("The request's body did not come within 10 seconds."))?;
    read.map_err(|_| Code::TooLarge.because("A request to a hub is at most 64 KiB."))?
        .map_err(|why| Code::BadRequest.because(why))
}

fn respond(outcome: Result<String>) -> HttpResponse {
    let status = outcome.as_ref().err().map_or(StatusCode::OK, |failure| match failure.code {
        Code::SignedOut => StatusCode::UNAUTHORIZED,
        Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::Forbidden | Code::SignUpClosed | Code::RequestDenied => StatusCode::FORBIDDEN,
        Code::UnknownMethod | Code::MachineUnknown => StatusCode::NOT_FOUND,
        Code::MachineOffline | Code::MachineDisabled | Code::MachineRevoked => StatusCode::CONFLICT,
        Code::Overloaded | Code::DiskFull => StatusCode::SERVICE_UNAVAILABLE,
        Code::Internal | Code::OutcomeUnknown => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::BAD_REQUEST,
    });
    let mut response = HttpResponse::build(status);
    response.insert_header((header::CACHE_CONTROL, "no-store")).content_type("application/json");
    match outcome {
        Ok(json) => response.body(json),
        Err(failure) => response.json(failure),
    }
}

impl Visit<'_> {
    async fn call(&self, name: &str) -> Result<String> {
        macro_rules! dispatch {
            ($($who:ident $call:ident,)*) => {
                match name {
                    $($call::NAME => async { json(self.$who::<$call>().await?) }.boxed_local().await,)*
                    _ => Err(Code::UnknownMethod.because(format!("This hub has no call `{name:.100}`."))),
                }
            };
        }
        each_call!(dispatch)
    }

    async fn anyone<C: ForAnyone>(&self) -> Result<C::Output> {
        if C::NAME != HubDescribe::NAME {
            self.hub.limits.attempt(self.from)?;
        }
        self.params::<C>()?.answer(self.hub, http::header(self.request, header::ORIGIN)).await
    }

    async fn member<C: ForMember>(&self) -> Result<C::Output> {
        let limits = &self.hub.limits;
        let member =
            self.hub.member(self.token).await.map_err(|failure| limits.refusal(self.from, failure))?;
        limits.call(member.account.id)?;
        if C::GUESSES {
            limits.attempt(self.from)?;
        }
        self.params::<C>()?.answer(self.hub, member).await
    }

    async fn shell<C: ForShell>(&self) -> Result<C::Output> {
        if self.token.is_none_or(|token| token.digest() != self.hub.shell) {
            return Err(self
                .hub
                .limits
                .refusal(self.from, Code::Forbidden.because("Only the hub's own shell may do that.")));
        }
        self.params::<C>()?.answer(self.hub).await
    }

    fn params<C: HubCall>(&self) -> Result<C> {
        let wrong = |error: serde_json::Error| {
            format!("The parameters of {} are wrong: {:.300}.", C::NAME, error.to_string())
        };
        serde_json::from_slice(&self.body).map_err(|error| Code::BadRequest.because(wrong(error)))
    }
}

fn json(output: impl serde::Serialize) -> Result<String> {
    serde_json::to_string(&output).map_err(|error| Code::Internal.because(error))
}

impl ForAnyone for HubDescribe {
    async fn answer(self, hub: &Hub, _: Option<&str>) -> Result<HubInfo> {
        Ok(HubInfo {
            url: hub.url.to_string(),
            version: env!("CARGO_PKG_VERSION").into(),
            passkeys: hub.passkeys.at(None).is_ok(),
            passkey_sign_up: hub.config.passkey_sign_up,
            github: hub.config.github.is_some(),
            email: hub.config.email.is_some(),
        })
    }
}
