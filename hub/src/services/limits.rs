//! The limits on how often an address may ask.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::num::NonZeroU32;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use benchproof_archive::hub::wire::Code;

use crate::problem::{Refused, Reply};
use crate::state::locked;

/// One who has been quiet may send this many seconds' worth at once.
const BURST: Duration = Duration::from_secs(10);
/// For this long after a vouched key has added an entry, its address is served first.
const FAVOURED_FOR: Duration = Duration::from_secs(24 * 60 * 60);

/// Each request moves its sender's time on by an interval. One too far ahead is refused.
pub(crate) struct Pace(Instant);

impl Default for Pace {
    fn default() -> Self {
        Self(Instant::now())
    }
}

impl Pace {
    pub(crate) fn allows(&mut self, interval: Duration) -> bool {
        let now = Instant::now();
        let is_allowed = self.0 <= now + BURST;
        if is_allowed {
            self.0 = now.max(self.0) + interval;
        }
        is_allowed
    }
}

pub(crate) struct Limits {
    interval: Duration,
    behind_proxy: bool,
    paces: Mutex<HashMap<IpAddr, Pace>>,
    favoured_until: Mutex<HashMap<IpAddr, Instant>>,
}

/// One subscriber has a whole IPv6 /64.
pub(crate) fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

impl Limits {
    pub(crate) fn new(rate: NonZeroU32, behind_proxy: bool) -> Self {
        let (paces, favoured_until) = Default::default();
        Self { interval: Duration::from_secs(1) / rate.get(), behind_proxy, paces, favoured_until }
    }

    pub(crate) fn forget_quiet_addresses(&self) {
        let now = Instant::now();
        locked(&self.paces).retain(|_, pace| pace.0 > now);
        locked(&self.favoured_until).retain(|_, until| *until > now);
    }

    pub(crate) fn address_of(&self, peer: IpAddr, headers: &HeaderMap) -> IpAddr {
        // The last address is the one that the proxy itself added.
        let forwarded = headers.get_all("x-forwarded-for").iter().next_back();
        let forwarded = forwarded.filter(|_| self.behind_proxy);
        let forwarded =
            forwarded.and_then(|it| it.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        subscriber(forwarded.unwrap_or(peer))
    }

    pub(crate) fn check_rate(&self, address: IpAddr) -> Reply<()> {
        if locked(&self.paces).entry(address).or_default().allows(self.interval) {
            return Ok(());
        }
        Err(Refused::new(Code::RateLimited, "too many requests from this address"))
    }

    pub(crate) fn favour(&self, address: IpAddr) {
        locked(&self.favoured_until).insert(address, Instant::now() + FAVOURED_FOR);
    }

    pub(crate) fn is_favoured(&self, address: IpAddr) -> bool {
        locked(&self.favoured_until).contains_key(&address)
    }
}
