//! Refuses requests from other sites' pages to a host or a hub, including through DNS rebinding.

use url::{Host, Url};

use crate::config::is_loopback;

const BAD_HOST: &str =
    "Daymark does not answer to that name. Set public_url in its config to the address that you use.\n";
const BAD_ORIGIN: &str =
    "Daymark does not take requests from that origin. Behind a proxy, set public_url in its config.\n";

/// Checks the `Host` and `Origin` headers. Only browsers send an origin.
pub fn check(host: Option<&str>, origin: Option<&str>, public_url: Option<&Url>) -> Result<(), &'static str> {
    let host = host.filter(|host| !host.contains(['@', '/'])).ok_or(BAD_HOST)?;
    let named = Url::parse(&format!("http://{host}")).or(Err(BAD_HOST))?;
    // DNS rebinding needs a name that the attacker controls, so an IP address is always safe.
    let is_address = matches!(named.host(), Some(Host::Ipv4(_) | Host::Ipv6(_)));
    if !(is_address || is_loopback(&named) || public_url.is_some_and(|url| url.host() == named.host())) {
        return Err(BAD_HOST);
    }
    let Some(origin) = origin else { return Ok(()) };
    let same = origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host));
    if same || public_url.is_some_and(|url| url.origin().ascii_serialization() == origin) {
        Ok(())
    } else {
        Err(BAD_ORIGIN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hosts_own_names_and_pages_pass() {
        let public = Url::parse("https://desk.example/daymark/").unwrap();
        for (host, origin, expected) in [
            ("127.0.0.1:7433", None, Ok(())),
            ("[::1]:7433", Some("http://[::1]:7433"), Ok(())),
            ("localhost:9000", Some("http://localhost:9000"), Ok(())),
            ("desk.example", Some("https://desk.example"), Ok(())),
            ("127.0.0.1:7433", Some("https://desk.example"), Ok(())),
            ("127.0.0.1:7433", Some("http://127.0.0.1:3000"), Err(BAD_ORIGIN)),
            ("127.0.0.1:7433", Some("https://other.example"), Err(BAD_ORIGIN)),
            ("127.0.0.1:7433", Some("null"), Err(BAD_ORIGIN)),
            ("rebound.example:7433", Some("http://rebound.example:7433"), Err(BAD_HOST)),
            ("localhost.rebound.example", None, Err(BAD_HOST)),
            ("rebound.example@localhost", None, Err(BAD_HOST)),
        ] {
            assert_eq!(check(Some(host), origin, Some(&public)), expected, "{host} from {origin:?}");
        }
        assert_eq!(check(None, None, None), Err(BAD_HOST));
    }
}
