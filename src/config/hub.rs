//! A hub's settings: the `[hub]` table of the config file.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    num::NonZeroU32,
    time::Duration,
};

use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

use super::{TlsConfig, base_url, seconds, some_base_url};

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct HubConfig {
    pub listen: SocketAddr,
    #[serde(deserialize_with = "some_base_url")]
    pub public_url: Option<Url>,
    pub tls: Option<TlsConfig>,
    #[serde(deserialize_with = "some_domain")]
    pub domain: Option<String>,
    pub acme_directory: Url,
    pub trusted_proxies: Vec<IpAddr>,
    pub passkey_sign_up: bool,
    pub github: Option<GithubConfig>,
    pub email: Option<EmailConfig>,
    #[serde(deserialize_with = "seconds")]
    pub heartbeat_seconds: Duration,
    #[serde(deserialize_with = "seconds")]
    pub tunnel_expiry_seconds: Duration,
    pub attempts_per_minute: NonZeroU32,
    pub max_tunnels: u32,
    pub max_account_tunnels: u32,
    pub tunnel_kib_per_second: u32,
    pub tunnel_frames_per_second: u32,
    #[serde(deserialize_with = "token")]
    pub metrics_token: Option<String>,
    pub cluster: Option<ClusterConfig>,
}

/// The addresses can contain passwords, so they stay unparsed until they are used, and no error quotes them.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct ClusterConfig {
    pub postgres: String,
    pub nats: Vec<String>,
    #[serde(default = "grace", deserialize_with = "seconds")]
    pub grace_seconds: Duration,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct GithubConfig {
    pub client_id: String,
    pub client_secret: String,
    #[serde(default)]
    pub sign_up: Vec<String>,
    #[serde(default = "github", deserialize_with = "base_url")]
    pub url: Url,
    #[serde(default = "github_api", deserialize_with = "base_url")]
    pub api_url: Url,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct EmailConfig {
    pub smtp: String,
    pub from: String,
    #[serde(default)]
    pub sign_up: Vec<String>,
}

impl Default for HubConfig {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7434).into(),
            public_url: None,
            tls: None,
            domain: None,
            acme_directory: lets_encrypt(),
            trusted_proxies: vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            passkey_sign_up: false,
            github: None,
            email: None,
            heartbeat_seconds: Duration::from_secs(30),
            tunnel_expiry_seconds: Duration::from_secs(30 * 24 * 3600),
            attempts_per_minute: const { NonZeroU32::new(60).unwrap() },
            max_tunnels: 10_000,
            max_account_tunnels: 512,
            tunnel_kib_per_second: 0,
            tunnel_frames_per_second: 0,
            metrics_token: None,
            cluster: None,
        }
    }
}

impl HubConfig {
    /// Allows two connections for each tunnel, plus a fixed number for hosts and requests.
    pub fn max_connections(&self) -> usize {
        2 * self.max_tunnels as usize + 25_600
    }
}

/// Parses a name that a public authority could certify, and returns it in lower-case ASCII.
pub fn parse_domain(text: &str) -> Result<String, &'static str> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    match url::Host::parse(text.trim().trim_end_matches('.')) {
        Ok(url::Host::Domain(name)) if name.len() <= 253 && name.split('.').all(is_label) => Ok(name),
        _ => Err("expected a domain name alone, such as hub.example"),
    }
}

fn some_domain<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    parse_domain(&String::deserialize(from)?).map(Some).map_err(D::Error::custom)
}

fn lets_encrypt() -> Url {
    Url::parse("https://acme-v02.api.letsencrypt.org/directory").expect("the address is valid")
}

fn token<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let token = String::deserialize(from)?;
    let valid = token.len() >= 16 && token.bytes().all(|byte| byte.is_ascii_graphic());
    valid
        .then_some(Some(token))
        .ok_or_else(|| D::Error::custom("a token needs 16 or more ASCII characters, with no space"))
}

fn grace() -> Duration {
    Duration::from_secs(10)
}

fn github() -> Url {
    Url::parse("https://github.com/").expect("the address is valid")
}

fn github_api() -> Url {
    Url::parse("https://api.github.com/").expect("the address is valid")
}
