//! The limits on how often an address may ask, and on the memory that bodies may take.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::http::HeaderMap;
use benchproof_archive::hub::wire::Code;
use futures_util::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::problem::{Refused, Reply};
use crate::state::locked;

/// An address that has been quiet may send this many seconds' worth at once.
const BURST: Duration = Duration::from_secs(10);
const BODIES_IN_MEMORY_BYTES: usize = 1 << 30;
const BODY_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// A request's body, and its share of the memory.
type Buffered<'a> = (Vec<u8>, Vec<SemaphorePermit<'a>>);

pub(crate) struct Limits {
    interval: Duration,
    behind_proxy: bool,
    /// Each request moves its address's time on by `interval`. One too far ahead is refused.
    busy_until: Mutex<HashMap<IpAddr, Instant>>,
    memory: Semaphore,
}

impl Limits {
    pub(crate) fn new(rate: std::num::NonZeroU32, behind_proxy: bool) -> Self {
        Self {
            interval: Duration::from_secs(1) / rate.get(),
            behind_proxy,
            busy_until: Mutex::default(),
            memory: Semaphore::new(BODIES_IN_MEMORY_BYTES),
        }
    }

    pub(crate) fn forget_quiet_addresses(&self) {
        let now = Instant::now();
        locked(&self.busy_until).retain(|_, until| *until > now);
    }

    pub(crate) fn check_rate(&self, peer: IpAddr, headers: &HeaderMap) -> Reply<()> {
        // The last address is the one that the proxy itself added.
        let forwarded = headers.get_all("x-forwarded-for").iter().next_back();
        let forwarded = forwarded.filter(|_| self.behind_proxy);
        let forwarded =
            forwarded.and_then(|it| it.to_str().ok()?.rsplit(',').next()?.trim().parse().ok());
        let address = match forwarded.unwrap_or(peer).to_canonical() {
            // One subscriber has a whole /64.
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
            address => address,
        };
        let (now, mut busy_until) = (Instant::now(), locked(&self.busy_until));
        let until = busy_until.entry(address).or_insert(now);
        if *until > now + BURST {
            return Err(Refused::new(Code::RateLimited, "too many requests from this address"));
        }
        *until = now.max(*until) + self.interval;
        Ok(())
    }

    pub(crate) async fn read_body(&self, body: Body, limit: u64) -> Reply<Buffered<'_>> {
        let read = tokio::time::timeout(BODY_TIMEOUT, self.read(body, limit)).await;
        read.map_err(|_| Refused::new(Code::Unavailable, "the request's body took too long"))?
    }

    /// Memory is taken as bytes arrive, so a slow client holds no more than it has sent.
    async fn read(&self, body: Body, limit: u64) -> Reply<Buffered<'_>> {
        if body.size_hint().lower() > limit {
            return Err(Refused::past_limit("the request's body", limit));
        }
        let (mut chunks, mut bytes, mut permits) =
            (body.into_data_stream(), Vec::new(), Vec::new());
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(Refused::bad_request)?;
            if (bytes.len() + chunk.len()) as u64 > limit {
                return Err(Refused::past_limit("the request's body", limit));
            }
            let permit = self.memory.try_acquire_many(chunk.len() as u32);
            permits.push(permit.map_err(|_| Refused::new(Code::Unavailable, "the hub is busy"))?);
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, permits))
    }
}
