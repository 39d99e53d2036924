//! Where a browser may go. Requests are checked as they are made, so each redirect is too.

use std::{net::IpAddr, sync::Arc};

use serde::Deserialize;
use thirtyfour::cdp::{
    FetchRequestId,
    domains::{
        fetch::{self, ContinueRequest, FailRequest, RequestPattern},
        network::{ErrorReason, ResourceType},
    },
};
use url::{Host, Url};

use super::{Browser, Result, Seat, bad, model::Busy, cdp::Event, secrets::conceal};
use crate::{config::is_loopback, protocol::Code};

/// Bytes of an address as typed.
const MAX_ADDRESS: usize = 32 << 10;
/// Visits that may wait for the owner at one desk.
const MAX_ASKING: usize = 6;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Paused {
    request_id: FetchRequestId,
    request: Request,
    frame_id: String,
    resource_type: String,
}

#[derive(Deserialize)]
struct Request {
    url: String,
}

/// Pauses every request for a document, a file or an HTTP address. The browser reports a demand for HTTP
/// authentication only for a request that it has paused.
pub fn interception() -> fetch::Enable {
    let documents = RequestPattern { resource_type: Some(ResourceType::Document), ..Default::default() };
    let matching = |url: &str| RequestPattern { url_pattern: Some(url.into()), ..Default::default() };
    fetch::Enable {
        patterns: Some(vec![documents, matching("file:*"), matching("http:*"), matching("https:*")]),
        handle_auth_requests: Some(true),
    }
}

/// An address as people type it. Without a scheme, one on this machine or with a port gets plain HTTP.
pub fn address(typed: &str) -> Result<Url> {
    let typed = typed.trim();
    let guess = || {
        let plain = Url::parse(&format!("http://{typed}")).ok()?;
        let local = is_loopback(&plain) || plain.port().is_some() || plain.domain().is_none();
        if local { Some(plain) } else { Url::parse(&format!("https://{typed}")).ok() }
    };
    let spelled = Url::parse(typed).ok().filter(|url| url.has_authority() || typed == "about:blank");
    match spelled.or_else(guess) {
        _ if typed.len() > MAX_ADDRESS => Err(Code::TooLarge.because("An address is at most 32 KiB.")),
        Some(url)
            if matches!(url.scheme(), "http" | "https" | "file" | "about") && !typed.starts_with('/') =>
        {
            Ok(url)
        }
        _ => Err(bad(
            "That is not an address that this browser opens. Give one that begins with http://, https:// or file://.",
        )),
    }
}

/// What the owner is asked about: a host, and its port if that is unusual.
pub fn site(url: &Url) -> Option<String> {
    let host = url.host_str().filter(|_| matches!(url.scheme(), "http" | "https"))?;
    let host = host.trim_start_matches("www.").trim_end_matches('.');
    Some(url.port().map_or(host.into(), |port| format!("{host}:{port}")))
}

async fn is_this_machine(url: &Url, port: u16) -> bool {
    let addresses = match url.host() {
        Some(Host::Ipv4(address)) => vec![address.into()],
        Some(Host::Ipv6(address)) => vec![address.to_canonical()],
        Some(Host::Domain(name)) if !is_loopback(url) => match tokio::net::lookup_host((name, port)).await {
            Ok(found) => found.map(|it| it.ip().to_canonical()).collect(),
            // The browser may know better.
            Err(_) => return true,
        },
        _ => return true,
    };
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    addresses.iter().any(|ip: &IpAddr| {
        ip.is_loopback() || ip.is_unspecified() || interfaces.iter().any(|it| it.ip() == *ip)
    })
}

impl Browser {
    /// The rules that bind agents and holders alike.
    pub(super) async fn admit(&self, url: &Url) -> Result {
        if url.scheme() == "file" {
            let workspace = self.around.workspace().await?;
            let path = url.to_file_path().unwrap_or_default();
            // The browser would read the host's own file of that path.
            if let Some(link) = workspace.link() {
                return Err(Code::Forbidden.because(format!(
                    "This browser runs on the host, and cannot open the files on {}.",
                    link.name()
                )));
            }
            let inside = path.strip_prefix(workspace.root()).ok().and_then(|path| path.to_str());
            let outside =
                || Code::Forbidden.because("This browser opens only files that are inside the workspace.");
            return workspace.stat(inside.ok_or_else(outside)?).await.map(drop);
        }
        let port = url.port_or_known_default().filter(|port| self.shared.ports.lock().contains(port));
        let public = &self.shared.public_url;
        let own = match port {
            _ if url.origin() == public.origin() && url.path().starts_with(public.path()) => true,
            Some(port) => is_this_machine(url, port).await,
            None => false,
        };
        if own {
            Err(Code::Forbidden
                .because("That address is Daymark's own, or its browser's, and cannot be opened here."))
        } else {
            Ok(())
        }
    }

    /// Lets a paused request go on, or fails it.
    pub(super) fn judge(self: &Arc<Self>, event: &Event) -> Option<()> {
        let Paused { request_id, request, frame_id, resource_type } = event.read()?;
        let root = event.session.clone();
        let board = self.board.borrow();
        let tab = board.tabs().find(|tab| tab.target == frame_id && resource_type == "Document");
        // A person who leaves an agent on a site has shown it that site.
        let visit = tab.map(|tab| {
            (tab.seat, board.is_attended(tab.seat), Url::parse(&tab.url).ok().as_ref().and_then(site))
        });
        let unborn = tab.filter(|tab| tab.url.is_empty()).map(|popup| popup.id);
        let navigating = tab.map(|tab| tab.id);
        drop(board);
        // The next page may repeat a code from a redirect, whose address the tab never shows.
        if let Some(tab) = navigating {
            self.change(|board| board.learn_address(tab, &request.url));
        }
        let browser = self.clone();
        tokio::spawn(async move {
            let verdict = async {
                let url = Url::parse(&request.url).map_err(bad)?;
                browser.admit(&url).await?;
                match (&visit, navigating, site(&url)) {
                    (Some((seat, false, present)), Some(tab), Some(site))
                        if present.as_ref() != Some(&site) =>
                    {
                        browser.consent(*seat, tab, &site, &url).await
                    }
                    _ => Ok(()),
                }
            };
            let Err(refusal) = verdict.await else {
                return root.tell(ContinueRequest {
                    request_id,
                    url: None,
                    method: None,
                    post_data: None,
                    headers: None,
                });
            };
            // An aborted navigation leaves the present page as it is.
            let error_reason =
                if visit.is_some() { ErrorReason::Aborted } else { ErrorReason::BlockedByClient };
            visit.inspect(|(seat, ..)| {
                browser.change(|board| {
                    board.desk(*seat).close(|tab| Some(tab.id) == unborn);
                    board.note(*seat, &format!("A page was not opened. {refusal}"));
                    board.warn(*seat, refusal);
                })
            });
            root.tell(FailRequest { request_id, error_reason });
        });
        Some(())
    }

    async fn consent(self: &Arc<Self>, seat: Seat, tab: u32, site: &str, url: &Url) -> Result {
        let config = &self.shared.config;
        let configured = |typed: &String| {
            address(typed).ok().and_then(|url| self::site(&url)).is_some_and(|it| it == site)
        };
        let Some(conversation) = seat else { return Ok(()) };
        if !config.ask_first_visit || config.allowed_sites.iter().any(configured) || self.around.allows(site)
        {
            return Ok(());
        } else if self.board.borrow().count(seat, Busy::Asking) >= MAX_ASKING {
            return Err(Code::Overloaded.because("Too many visits are waiting for the owner."));
        }
        let _asking = self.begin(seat, Busy::Asking);
        let turn = self.change(|board| board.desk(seat).asking.clone());
        // The ask is stored, and an address that no agent's action led to may carry a person's credential.
        let address = self.change(|board| {
            let screened = board.secrets.screen(url.as_str());
            if board.acting_in(seat, tab).is_some() { screened } else { conceal(&screened) }
        });
        let _turn = turn.lock().await;
        if self.around.allows(site) { Ok(()) } else { self.around.ask(conversation, site, &address).await }
    }
}

#[test]
fn an_address_is_read_as_people_type_it() {
    for (typed, meant) in [
        (" example.com/a b ", Some("https://example.com/a%20b")),
        ("localhost:3000", Some("http://localhost:3000/")),
        ("192.168.1.5", Some("http://192.168.1.5/")),
        ("example.com/?next=http://other", Some("https://example.com/?next=http://other")),
        ("HTTP://Example.com", Some("http://example.com/")),
        ("file:///work/a.html", Some("file:///work/a.html")),
        ("javascript:alert(1)", None),
        ("chrome://settings", None),
        ("view-source:http://example.com", None),
        ("data:text/html,x", None),
        ("/etc/passwd", None),
        ("two words", None),
        ("", None),
    ] {
        assert_eq!(address(typed).ok().as_ref().map(Url::as_str), meant, "{typed}");
    }
}
