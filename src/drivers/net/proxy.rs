//! Chooses the proxy for an outbound connection, from `HTTPS_PROXY` and `NO_PROXY`.

use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use crate::protocol::{Code, Failure};

/// Returns the proxy that connections to `target` must go through, if any.
pub fn for_url(target: &Url) -> Result<Option<Url>, Failure> {
    let variable = |name: &str| {
        let read = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        read(name).or_else(|| read(&name.to_lowercase())).unwrap_or_default()
    };
    choose(target, variable("HTTPS_PROXY").trim(), &variable("NO_PROXY"))
}

fn choose(target: &Url, proxy: &str, exceptions: &str) -> Result<Option<Url>, Failure> {
    // Plain HTTP is used on this machine and on the local network, which a proxy cannot reach.
    if target.scheme() != "https" || proxy.is_empty() || is_excepted(target, exceptions) {
        return Ok(None);
    }
    let spelled = if proxy.contains("://") { proxy.into() } else { format!("http://{proxy}") };
    match Url::parse(&spelled) {
        Ok(proxy) if matches!(proxy.scheme(), "http" | "https") => Ok(Some(proxy)),
        // The value may hold a password, so the error does not quote it.
        _ => Err(Code::BadRequest.because(
            "HTTPS_PROXY must be the address of an HTTP or HTTPS proxy, such as http://proxy.example:3128.",
        )),
    }
}

fn is_excepted(target: &Url, exceptions: &str) -> bool {
    // The matcher applies `*` only to names, and says whether a proxy applies only if it has one.
    let matcher = Matcher::builder().https("http://proxy").no(exceptions).build();
    let origin = target.origin().ascii_serialization().parse();
    exceptions.trim() == "*" || origin.is_ok_and(|origin| matcher.intercept(&origin).is_none())
}

#[test]
fn only_https_addresses_that_are_not_excepted_use_the_proxy() {
    let chosen = |target: &str, proxy, exceptions| {
        choose(&target.parse().unwrap(), proxy, exceptions).map(|proxy| proxy.map(String::from))
    };
    for (target, exceptions, proxied) in [
        ("https://hub.example/", "", true),
        ("http://hub.example/", "", false),
        ("https://hub.example:8443/", "other.example, hub.example", false),
        ("https://desk.tail.ts.net/", ".ts.net", false),
        ("https://nothub.example/", "hub.example", true),
        ("https://10.1.2.3/", "10.0.0.0/8", false),
        ("https://[::1]/", "::1", false),
        ("https://10.1.2.3/", "*", false),
    ] {
        let expected = proxied.then(|| "http://gate:3128/".to_owned());
        assert_eq!(chosen(target, "gate:3128", exceptions), Ok(expected), "{target} except {exceptions}");
    }
    assert_eq!(chosen("https://hub.example/", "", ""), Ok(None));
    let refusal = chosen("https://hub.example/", "socks5://me:secret@gate", "").unwrap_err().message;
    assert!(refusal.contains("HTTPS_PROXY") && !refusal.contains("secret"));
}
