//! A hub's routes, and the binding of its calls to their handlers.

use std::{str::FromStr, sync::Arc, time::Duration};

use actix_web::{
    HttpRequest, HttpResponse,
    http::{Method, StatusCode, header},
    web,
};
use futures_util::FutureExt;

use super::{
    Hub, Result,
    accounts::Member,
    peers::{Call, ClusterAddress, Request},
};
use crate::{
    http::{self, Site, assets, socket},
    protocol::{
        Code,
        hub::{HubInfo, calls::*},
    },
};

const MAX_BODY: usize = 64 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// The handler of a call that needs no sign-in. `origin` is the origin of the calling page.
pub trait ForAnyone: HubCall {
    /// Returns the cluster address to forward this call to, if it continues a flow that is not on this node.
    fn forward_to(&self, _: &Hub) -> Option<ClusterAddress> {
        None
    }

    async fn answer(self, hub: &Hub, origin: Option<&str>) -> Result<Self::Output>;
}

/// The handler of a call that needs a sign-in.
pub trait ForMember: HubCall {
    /// Whether the call takes a code that could be guessed. If so, the anonymous rate limit applies too.
    const TAKES_CODE: bool = false;

    /// As for [`ForAnyone::forward_to`].
    fn forward_to(&self, _: &Hub) -> Option<ClusterAddress> {
        None
    }

    async fn answer(self, hub: &Hub, member: Member) -> Result<Self::Output>;
}

/// The handler of a call that needs the token in the hub's data folder.
pub trait ForShell: HubCall {
    async fn answer(self, hub: &Hub) -> Result<Self::Output>;
}

/// One call being handled: it is authorized, rate-limited, and then answered or forwarded.
pub struct CallContext<'a> {
    pub hub: &'a Hub,
    pub call: Call,
    /// Another node forwarded this call, so it must not be forwarded again.
    pub forwarded: bool,
}

impl Site for Hub {
    async fn route(
        self: Arc<Self>,
        path: &str,
        request: &HttpRequest,
        body: web::Payload,
    ) -> actix_web::Result<HttpResponse> {
        let from = self.limits.address(request);
        let token = http::bearer(request).and_then(|it| it.parse().ok());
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
                    let origin = http::header(request, header::ORIGIN).map(Into::into);
                    let call = Call { name: name.into(), from, token, origin, body: read(body).await? };
                    CallContext { hub: &self, call, forwarded: false }.answer().await
                };
                let response = respond(Box::pin(call).await);
                self.metrics.count_call(response.status().as_u16());
                Ok(response)
            }
            ("metrics", _) => Ok(match self.scrape(http::bearer(request), from) {
                Ok(text) => HttpResponse::Ok().content_type("text/plain; version=0.0.4").body(text),
                Err(refusal) => respond(Err(refusal)),
            }),
            ("" | assets::PAGE, _) => Ok(page()),
            _ => Ok(assets::serve(path, request)),
        }
    }

    fn max_connections(&self) -> usize {
        self.config.max_connections()
    }
}

/// The web client's page, with a tag that tells the client that a hub serves it.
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

async fn read(body: web::Payload) -> Result<String> {
    let read = tokio::time::timeout(BODY_TIMEOUT, body.to_bytes_limited(MAX_BODY)).await;
    let read =
        read.map_err(|_| Code::TimedOut.because("The request's body did not come within 10 seconds."))?;
    let read = read.map_err(|_| Code::TooLarge.because("A request to a hub is at most 64 KiB."))?;
    String::from_utf8(read.map_err(|why| Code::BadRequest.because(why))?.into())
        .map_err(|_| Code::BadRequest.because("The request's body is not UTF-8."))
}

fn respond(outcome: Result<String>) -> HttpResponse {
    let status = outcome.as_ref().err().map_or(StatusCode::OK, |failure| match failure.code {
        Code::SignedOut => StatusCode::UNAUTHORIZED,
        Code::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::Forbidden | Code::SignUpClosed | Code::RequestDenied => StatusCode::FORBIDDEN,
        Code::UnknownMethod | Code::NotFound | Code::MachineUnknown => StatusCode::NOT_FOUND,
        Code::MachineOffline | Code::MachineDisabled | Code::MachineRevoked => StatusCode::CONFLICT,
        Code::Overloaded | Code::DiskFull | Code::Disconnected => StatusCode::SERVICE_UNAVAILABLE,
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

impl CallContext<'_> {
    pub async fn answer(&self) -> Result<String> {
        macro_rules! dispatch {
            ($($who:ident $call:ident,)*) => {
                match self.call.name.as_str() {
                    $($call::NAME => self.$who::<$call>().boxed_local().await,)*
                    name => Err(Code::UnknownMethod.because(format!("This hub has no call `{name:.100}`."))),
                }
            };
        }
        each_call!(dispatch)
    }

    async fn anyone<C: ForAnyone>(&self) -> Result<String> {
        if C::NAME != HubDescribe::NAME {
            self.hub.limits.attempt(self.call.from)?;
        }
        let params = self.params::<C>()?;
        match self.forward(params.forward_to(self.hub)).await? {
            Some(answer) => Ok(answer),
            None => json(params.answer(self.hub, self.call.origin.as_deref()).await?),
        }
    }

    async fn member<C: ForMember>(&self) -> Result<String> {
        let limits = &self.hub.limits;
        let Call { from, token, .. } = &self.call;
        let member = self.hub.member(*token).await.map_err(|failure| limits.refusal(*from, failure))?;
        limits.call(member.account.id)?;
        if C::TAKES_CODE {
            limits.attempt(*from)?;
        }
        let params = self.params::<C>()?;
        match self.forward(params.forward_to(self.hub)).await? {
            Some(answer) => Ok(answer),
            None => json(params.answer(self.hub, member).await?),
        }
    }

    async fn shell<C: ForShell>(&self) -> Result<String> {
        if self.call.token.is_none_or(|token| token.digest() != self.hub.shell) {
            let forbidden = Code::Forbidden.because("Only the hub's own shell may do that.");
            return Err(self.hub.limits.refusal(self.call.from, forbidden));
        }
        json(self.params::<C>()?.answer(self.hub).await?)
    }

    /// Call this only after the rate limits, or a correct guess would bypass them on another node.
    async fn forward(&self, to: Option<ClusterAddress>) -> Result<Option<String>> {
        let Some(address) = to.filter(|_| !self.forwarded) else { return Ok(None) };
        self.hub.peers.ask(address, Request::Call(self.call.clone())).await
    }

    fn params<C: HubCall>(&self) -> Result<C> {
        let wrong = |error: serde_json::Error| {
            format!("The parameters of {} are wrong: {:.300}.", C::NAME, error.to_string())
        };
        serde_json::from_str(&self.call.body).map_err(|error| Code::BadRequest.because(wrong(error)))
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
