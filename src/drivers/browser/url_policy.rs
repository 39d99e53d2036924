//! Decides which URLs a browser may load. Every request is checked, including each redirect.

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

use super::{Browser, GroupId, Result, bad_request, cdp::Event, model::Busy, secrets::conceal};
use crate::{config::is_loopback, drivers::ports, protocol::Code};

/// The size limit of a typed address, in bytes.
const MAX_ADDRESS: usize = 32 << 10;
/// The most navigations in one tab group that may wait for the owner's consent.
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

/// Builds the command that pauses every document, file and HTTP request. The browser reports an HTTP
/// authentication challenge only for a request that it has paused.
pub fn interception() -> fetch::Enable {
    let documents = RequestPattern { resource_type: Some(ResourceType::Document), ..Default::default() };
    let matching = |url: &str| RequestPattern { url_pattern: Some(url.into()), ..Default::default() };
    fetch::Enable {
        patterns: Some(vec![documents, matching("file:*"), matching("http:*"), matching("https:*")]),
        handle_auth_requests: Some(true),
    }
}

/// Parses a typed address. With no scheme, loopback, an IP address or a port implies HTTP, and else HTTPS.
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
        _ => Err(bad_request(
            "That is not an address that this browser opens. Give one that begins with http://, https:// or file://.",
        )),
    }
}

/// Returns the site that the owner is asked about: the host, and the port if it is not the default.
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
            // Assume the worst, because the browser may be able to resolve the name.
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
    /// Applies the rules for both agents and holders: no files outside the workspace, and no Daymark address.
    pub(super) async fn check_url(&self, url: &Url) -> Result {
        if url.scheme() == "file" {
            let workspace = self.host.workspace().await?;
            let path = url.to_file_path().unwrap_or_default();
            // In a remote workspace, the browser would read the host's file at the same path.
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
        let port = url
            .port_or_known_default()
            .filter(|port| ports::own::is_closed_to_browser(*port, self.workspace));
        let public = &self.shared.public_url;
        let is_tailscale =
            self.shared.tailscale_url.lock().as_ref().is_some_and(|it| it.origin() == url.origin());
        let own = match port {
            _ if is_tailscale => true,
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

    /// Continues or fails a paused request.
    pub(super) fn check_request(self: &Arc<Self>, event: &Event) -> Option<()> {
        let Paused { request_id, request, frame_id, resource_type } = event.read()?;
        let root = event.session.clone();
        let model = self.model.borrow();
        let tab = model.tabs().find(|tab| tab.target == frame_id && resource_type == "Document");
        // The tab's current site needs no consent, even if it was a person who opened it.
        let navigation = tab.map(|tab| {
            (tab.group_id, model.is_attended(tab.group_id), Url::parse(&tab.url).ok().as_ref().and_then(site))
        });
        let blank_popup = tab.filter(|tab| tab.url.is_empty()).map(|popup| popup.id);
        let navigating = tab.map(|tab| tab.id);
        drop(model);
        // Record redirects too. The tab never shows their URLs, but the next page may repeat a code from one.
        if let Some(tab) = navigating {
            self.change(|model| model.record_url(tab, &request.url));
        }
        let browser = self.clone();
        tokio::spawn(async move {
            let verdict = async {
                let url = Url::parse(&request.url).map_err(bad_request)?;
                browser.check_url(&url).await?;
                match (&navigation, navigating, site(&url)) {
                    (Some((group_id, false, current_site)), Some(tab), Some(site))
                        if current_site.as_ref() != Some(&site) =>
                    {
                        browser.consent(*group_id, tab, &site, &url).await
                    }
                    _ => Ok(()),
                }
            };
            let Err(refusal) = verdict.await else {
                return root.post_command(ContinueRequest {
                    request_id,
                    url: None,
                    method: None,
                    post_data: None,
                    headers: None,
                });
            };
            // Aborting a navigation leaves the current page in place.
            let error_reason =
                if navigation.is_some() { ErrorReason::Aborted } else { ErrorReason::BlockedByClient };
            navigation.inspect(|(group_id, ..)| {
                browser.change(|model| {
                    model.group(*group_id).close(|tab| Some(tab.id) == blank_popup);
                    model.add_note(*group_id, &format!("A page was not opened. {refusal}"));
                    model.warn(*group_id, refusal);
                })
            });
            root.post_command(FailRequest { request_id, error_reason });
        });
        Some(())
    }

    async fn consent(self: &Arc<Self>, group_id: GroupId, tab: u32, site: &str, url: &Url) -> Result {
        let config = &self.shared.config;
        let configured = |typed: &String| {
            address(typed).ok().and_then(|url| self::site(&url)).is_some_and(|it| it == site)
        };
        let Some(conversation) = group_id else { return Ok(()) };
        if !config.ask_first_visit || config.allowed_sites.iter().any(configured) || self.host.allows(site) {
            return Ok(());
        } else if self.model.borrow().count(group_id, Busy::Asking) >= MAX_ASKING {
            return Err(Code::Overloaded.because("Too many visits are waiting for the owner."));
        }
        let _asking = self.begin(group_id, Busy::Asking);
        let turn = self.change(|model| model.group(group_id).asking.clone());
        // The ask is stored, and a URL that the agent did not cause may contain a person's credential.
        let address = self.change(|model| {
            let screened = model.secrets.mask_url(url.as_str());
            if model.acting_in(group_id, tab).is_some() { screened } else { conceal(&screened) }
        });
        let _turn = turn.lock().await;
        if self.host.allows(site) { Ok(()) } else { self.host.ask(conversation, site, &address).await }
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
