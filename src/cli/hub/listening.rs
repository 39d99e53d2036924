//! The options of `daymark hub serve`: where the hub listens, and under which name.

use std::net::{Ipv6Addr, TcpListener};

use anyhow::{Result, ensure};
use url::Url;

use crate::config::hub::{HubConfig, parse_domain};

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The address and port to listen on [default: 127.0.0.1:7434, or with a domain port 443 of every address]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Serve HTTPS at this name, with a certificate from Let's Encrypt. This accepts its subscriber agreement
    #[arg(long, value_name = "NAME", value_parser = parse_domain)]
    domain: Option<String>,
    /// Get the certificate from this ACME directory instead
    #[arg(long, value_name = "URL")]
    acme_directory: Option<Url>,
}

impl ServeArgs {
    /// Applies the options to the config, and returns the address to listen on.
    pub fn apply(self, config: &mut HubConfig) -> Result<String> {
        config.domain = self.domain.or(config.domain.take());
        let Some(domain) = &config.domain else {
            ensure!(self.acme_directory.is_none(), "--acme-directory needs --domain.");
            return Ok(self.listen.unwrap_or(config.listen.to_string()));
        };
        if let Some(directory) = self.acme_directory {
            config.acme_directory = directory;
        }
        ensure!(
            config.acme_directory.scheme() == "https",
            "The address of an ACME directory begins with https://."
        );
        ensure!(
            config.tls.is_none(),
            "With a domain, the hub gets its own certificate. Remove `tls` under [hub]."
        );
        ensure!(
            config.cluster.is_none(),
            "The nodes of a cluster cannot each get a certificate for one name. Use `tls`, or a load balancer's."
        );
        // The authority connects to port 443, so that is the public port, whichever one the hub listens on.
        let url = config.public_url.get_or_insert(format!("https://{domain}/").parse()?);
        ensure!(
            url.scheme() == "https" && url.host_str() == Some(domain.as_str()),
            "hub.public_url is {url}, which is not an HTTPS address at {domain}. Change or remove it."
        );
        let configured = (config.listen != HubConfig::default().listen).then(|| config.listen.to_string());
        Ok(self.listen.or(configured).unwrap_or_else(|| {
            let has_ipv6 = TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_ok();
            if has_ipv6 { "[::]:443" } else { "0.0.0.0:443" }.into()
        }))
    }
}
