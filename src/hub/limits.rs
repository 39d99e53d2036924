//! Rate limits: how often a caller may make requests, and how fast a tunnel may send.

use std::{
    net::{IpAddr, Ipv6Addr},
    num::NonZeroU32,
    time::Duration,
};

use actix_web::HttpRequest;
use governor::{DefaultKeyedRateLimiter, Quota};
use tokio::time::Instant;

use super::Result;
use crate::{
    config::hub::HubConfig,
    events::AccountId,
    protocol::{Code, Failure},
};

/// An account's rate limit is this multiple of an anonymous address's.
const ACCOUNT_MULTIPLIER: NonZeroU32 = NonZeroU32::new(10).unwrap();
/// E-mail codes per address. Each code allows 5 guesses and puts a message in someone's inbox.
const CODES_AN_HOUR: NonZeroU32 = NonZeroU32::new(6).unwrap();
/// An idle tunnel may burst as much as its rate allows in this time.
const BURST: Duration = Duration::from_secs(1);

pub struct Limits {
    trusted_proxies: Vec<IpAddr>,
    anonymous: DefaultKeyedRateLimiter<IpAddr>,
    accounts: DefaultKeyedRateLimiter<AccountId>,
    mailboxes: DefaultKeyedRateLimiter<AccountId>,
}

impl Limits {
    pub fn new(HubConfig { attempts_per_minute, trusted_proxies, .. }: &HubConfig) -> Self {
        Self {
            trusted_proxies: trusted_proxies.clone(),
            anonymous: DefaultKeyedRateLimiter::keyed(Quota::per_minute(*attempts_per_minute)),
            accounts: DefaultKeyedRateLimiter::keyed(Quota::per_minute(
                attempts_per_minute.saturating_mul(ACCOUNT_MULTIPLIER),
            )),
            mailboxes: DefaultKeyedRateLimiter::keyed(Quota::per_hour(CODES_AN_HOUR)),
        }
    }

    /// Returns the client's address, behind any trusted proxies. IPv6 is cut to the /64 that one customer
    /// has.
    pub fn address(&self, request: &HttpRequest) -> IpAddr {
        let mut address =
            request.peer_addr().map_or(Ipv6Addr::UNSPECIFIED.into(), |peer| peer.ip().to_canonical());
        let hops = request.headers().get_all("x-forwarded-for").filter_map(|hops| hops.to_str().ok());
        let mut hops = hops.flat_map(|hops| hops.split(',')).collect::<Vec<_>>();
        while self.trusted_proxies.contains(&address)
            && let Some(Ok(before)) = hops.pop().map(|hop| hop.trim().parse::<IpAddr>())
        {
            address = before.to_canonical();
        }
        if let IpAddr::V6(it) = address {
            Ipv6Addr::from_bits(it.to_bits() >> 64 << 64).into()
        } else {
            address
        }
    }

    /// Counts an anonymous request against its address's limit.
    pub fn attempt(&self, address: IpAddr) -> Result {
        self.anonymous.check_key(&address).map_err(|_| rate_limited("from this address"))
    }

    /// Counts a refused credential against its address's limit. Valid credentials are not counted, so
    /// failures from the same address never block them.
    pub fn refusal(&self, address: IpAddr, failure: Failure) -> Failure {
        // A disconnection is the hub's fault, not the caller's.
        if failure.code == Code::Disconnected {
            failure
        } else {
            self.attempt(address).err().unwrap_or(failure)
        }
    }

    pub fn call(&self, account: AccountId) -> Result {
        self.accounts.check_key(&account).map_err(|_| rate_limited("from this account"))
    }

    pub fn mail(&self, account: AccountId) -> Result {
        let enough = |_| {
            Code::RateLimited.because("That address has been sent too many codes. Try again in 10 minutes.")
        };
        self.mailboxes.check_key(&account).map_err(enough)
    }

    pub fn prune(&self) {
        self.anonymous.retain_recent();
        self.accounts.retain_recent();
        self.mailboxes.retain_recent();
    }
}

fn rate_limited(whose: &str) -> Failure {
    Code::RateLimited.because(format!("The hub has had too many attempts {whose}. Wait a minute."))
}

/// Slows one direction of one tunnel to the configured rates.
pub struct Throttle {
    /// The time that a byte and a frame each use up, in seconds. Zero means no limit.
    seconds_per_byte: f64,
    seconds_per_frame: f64,
    paid_until: Instant,
}

impl Throttle {
    pub fn new(config: &HubConfig) -> Self {
        let seconds_each = |rate: f64| if rate > 0.0 { rate.recip() } else { 0.0 };
        Self {
            seconds_per_byte: seconds_each(f64::from(config.tunnel_kib_per_second) * 1024.0),
            seconds_per_frame: seconds_each(config.tunnel_frames_per_second.into()),
            paid_until: Instant::now(),
        }
    }

    pub async fn admit(&mut self, bytes: usize) {
        let now = Instant::now();
        let cost = self.seconds_per_frame.max(self.seconds_per_byte * bytes as f64);
        self.paid_until = self.paid_until.max(now) + Duration::from_secs_f64(cost);
        if self.paid_until > now + BURST {
            tokio::time::sleep_until(self.paid_until - BURST).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_tunnel_is_slowed_by_bytes_or_by_frames_after_a_burst() {
    let config =
        HubConfig { tunnel_kib_per_second: 64, tunnel_frames_per_second: 10, ..HubConfig::default() };
    for (bytes, frames, seconds) in [(65_536, 11, 10), (1, 110, 10), (1, 10, 0)] {
        let mut throttle = Throttle::new(&config);
        let began = Instant::now();
        for _ in 0..frames {
            throttle.admit(bytes).await;
        }
        assert_eq!(began.elapsed().as_secs(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tunnel_may_spend_a_second_of_its_rate_at_once() {
    let rates = |tunnel_kib_per_second, tunnel_frames_per_second| HubConfig {
        tunnel_kib_per_second,
        tunnel_frames_per_second,
        ..HubConfig::default()
    };
    for (config, bytes, frames) in [(rates(64, 0), 1024, 64), (rates(0, 10), 65_535, 10)] {
        let mut throttle = Throttle::new(&config);
        let mut at_once = |bytes| futures_util::FutureExt::now_or_never(throttle.admit(bytes)).is_some();
        assert!((0..frames).all(|_| at_once(bytes)) && !at_once(1));
    }
}

#[test]
fn an_address_has_60_attempts_a_minute_and_an_account_600_calls() {
    let limits = Limits::new(&HubConfig::default());
    let tries: [(u128, &dyn Fn() -> Result); 2] =
        [(60, &|| limits.attempt(Ipv6Addr::LOCALHOST.into())), (600, &|| limits.call(AccountId::default()))];
    for (a_minute, attempt) in tries {
        let began = Instant::now();
        let mut taken = 0;
        while attempt().is_ok() {
            taken += 1;
            // The limiter refills as time passes, so the bound allows for a slow run.
            assert!(taken <= a_minute + (began.elapsed().as_millis() + 1) * a_minute / 60_000);
        }
        assert!(taken >= a_minute, "{taken}");
    }
}
