//! The client for a hub's HTTP calls.

use url::Url;

use crate::{
    drivers::net::{Net, REQUEST_TIMEOUT, unreachable},
    protocol::{
        Code, Failure,
        hub::{
            Token,
            calls::{HubCall, MachineList},
        },
    },
    store::folder::Pairing,
};

pub struct HubClient<'a> {
    pub net: &'a Net,
    pub url: &'a Url,
    pub token: Option<Token>,
}

impl HubClient<'_> {
    pub async fn call<C: HubCall>(&self, params: C) -> Result<C::Output, Failure> {
        let Self { net, url, token } = *self;
        let mut request = net.http(url, REQUEST_TIMEOUT)?.post(format!("{url}api/{}", C::NAME)).json(&params);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(|why| unreachable(url, why))?;
        let status = response.status();
        let body = response.bytes().await.map_err(|why| unreachable(url, why))?;
        let read = if status.is_success() {
            serde_json::from_slice(&body).map(Ok)
        } else {
            serde_json::from_slice(&body).map(Err)
        };
        read.unwrap_or_else(|_| {
            Err(match status.as_u16() {
                403 => Code::Forbidden.because(format!(
                    "Daymark does not answer to {url}. Set public_url in its config to that address."
                )),
                500.. => Code::Disconnected.because(format!(
                    "The proxy at {url} answered {status}. Check that Daymark is running behind it."
                )),
                _ => {
                    Code::UnknownMethod.because(format!("{url} is not a Daymark hub: it answered {status}."))
                }
            })
        })
    }
}

/// Adds advice to a failure to reach the host that is paired under `name`.
pub async fn add_advice(
    net: &Net,
    &Pairing { ref url, host, hub: token, .. }: &Pairing,
    name: &str,
    failure: Failure,
) -> Failure {
    match failure.code {
        Code::SignedOut => Code::SignedOut
            .because(format!("The sign-in to the hub has ended. Run `daymark connect {url} --name {name}`.")),
        Code::MachineOffline | Code::MachineRevoked | Code::MachineUnknown => {
            let all = HubClient { net, url, token }.call(MachineList {}).await.unwrap_or_default();
            let paired = all.iter().find(|it| it.host == host);
            let known_as = paired.map_or(name, |it| &it.name);
            if !all.iter().any(|it| it.name == known_as && it.host != host) {
                return failure;
            }
            let remedy = "If you set that host up afresh, pair again under a new --name.";
            failure.code.because(match paired {
                // Two machines can have the same name, so this need not be an impostor.
                Some(_) => format!("{} The hub also lists another machine named {known_as}. {remedy}", failure.message),
                None => format!(
                    "WARNING: the hub lists a host named {known_as} with ANOTHER KEY than the one that was paired with, \
                     and it is refused. {remedy}"
                ),
            })
        }
        _ => failure,
    }
}
