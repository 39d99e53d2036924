//! The ways to a phone that the host sets up itself, Tailscale and the local network, and its record of them.

pub mod lan;
pub mod tailscale;

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    protocol::{Code, Failure, phone::PhoneState},
    store::folder::Kept,
};

/// What `daymark phone` has set up. It describes this machine, so it is kept outside the log and backups.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PhoneRoutes {
    pub tailscale: Option<tailscale::Served>,
    /// Where the host also listens on the local network.
    pub lan: Option<SocketAddr>,
}

impl Kept for PhoneRoutes {
    const FILE: &str = "phone.json";
}

impl PhoneRoutes {
    pub fn tailscale_url(&self) -> Option<Url> {
        self.tailscale.as_ref().map(|served| served.url.clone())
    }

    pub fn lan_url(&self) -> Option<Url> {
        format!("http://{}/", self.lan?).parse().ok()
    }

    pub fn state(&self) -> PhoneState {
        PhoneState {
            tailscale: self.tailscale_url().as_ref().map(shown),
            public: self.tailscale.as_ref().is_some_and(|served| served.public),
            lan: self.lan_url().as_ref().map(shown),
        }
    }
}

/// An address as people write it, without the last slash.
pub fn shown(url: &Url) -> String {
    url.as_str().trim_end_matches('/').into()
}

pub fn failed(why: impl ToString) -> Failure {
    Code::PhoneFailed.because(why)
}
