//! The limits on the memory and the time that requests' bodies may take.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use benchproof_archive::hub::wire::{Code, MAX_UPLOAD_BYTES};
use futures_util::StreamExt;
use tokio::time::{Instant, timeout_at};

use crate::problem::{Refused, Reply};
use crate::state::locked;

/// So much of each body is bounded by the number of connections alone. Large bodies that stall
/// can therefore never keep out a claim or a small push.
const FREE_BYTES: u64 = 128 << 10;
const ALL_STRANGERS_BYTES: u64 = 256 << 20;
/// Enough for the largest body that a stranger may send.
const ONE_STRANGER_BYTES: u64 = 100 << 20;
/// A body must bring this much, or end, before the hub's patience is over.
const PROGRESS_BYTES: u64 = 16 << 10;
const LONGEST: Duration = Duration::from_secs(10 * 60);

/// Whose memory a body takes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Payer {
    /// Blobs that a vouched key has announced.
    VouchedUploads,
    /// Addresses from which a vouched key has lately added an entry.
    Favoured,
    Stranger(IpAddr),
    AllStrangers,
}

impl Payer {
    fn limit(self) -> u64 {
        match self {
            Self::VouchedUploads => 2 * MAX_UPLOAD_BYTES,
            Self::Favoured | Self::AllStrangers => ALL_STRANGERS_BYTES,
            Self::Stranger(_) => ONE_STRANGER_BYTES,
        }
    }

    fn accounts(self) -> impl Iterator<Item = Self> {
        let shared = matches!(self, Self::Stranger(_)).then_some(Self::AllStrangers);
        std::iter::once(self).chain(shared)
    }
}

pub(crate) struct Bodies {
    patience: Duration,
    held: Mutex<HashMap<Payer, u64>>,
}

/// A body's share of the memory, until it is dropped.
pub(crate) struct Memory<'a> {
    held: &'a Mutex<HashMap<Payer, u64>>,
    payer: Payer,
    bytes: u64,
}

impl Bodies {
    pub(crate) fn new(patience: Duration) -> Self {
        Self { patience, held: Mutex::default() }
    }

    /// Memory is taken as bytes arrive, so a slow client holds no more than it has sent.
    pub(crate) async fn read(
        &self,
        body: Body,
        limit: u64,
        payer: Payer,
    ) -> Reply<(Vec<u8>, Memory<'_>)> {
        let (mut bytes, mut memory) = (Vec::new(), Memory { held: &self.held, payer, bytes: 0 });
        let keep = |chunk: &[u8]| {
            memory.grow_to(((bytes.len() + chunk.len()) as u64).saturating_sub(FREE_BYTES))?;
            bytes.extend_from_slice(chunk);
            Ok(())
        };
        self.each_chunk(body, limit, keep).await?;
        Ok((bytes, memory))
    }

    /// Keeps nothing. A client that is cut off in mid-request would not see why it is refused.
    pub(crate) async fn skip(&self, body: Body, limit: u64) -> Reply<()> {
        self.each_chunk(body, limit, |_| Ok(())).await
    }

    async fn each_chunk(
        &self,
        body: Body,
        limit: u64,
        mut take: impl FnMut(&[u8]) -> Reply<()>,
    ) -> Reply<()> {
        let too_large = || Refused::past_limit("the request's body", limit);
        let too_slow = |_| Refused::new(Code::Unavailable, "the request's body took too long");
        if body.size_hint().lower() > limit {
            return Err(too_large());
        }
        let (mut chunks, began) = (body.into_data_stream(), Instant::now());
        let (mut size, mut due, mut deadline) = (0, PROGRESS_BYTES, began + self.patience);
        while let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(too_slow)? {
            let chunk = chunk.map_err(Refused::bad_request)?;
            size += chunk.len() as u64;
            if size > limit {
                return Err(too_large());
            }
            if size >= due {
                due = size + PROGRESS_BYTES;
                deadline = (Instant::now() + self.patience).min(began + LONGEST);
            }
            take(&chunk)?;
        }
        Ok(())
    }
}

impl Memory<'_> {
    fn grow_to(&mut self, bytes: u64) -> Reply<()> {
        let more @ 1.. = bytes - self.bytes else { return Ok(()) };
        let mut held = locked(self.held);
        if self.payer.accounts().any(|it| held.get(&it).unwrap_or(&0) + more > it.limit()) {
            return Err(Refused::new(Code::Unavailable, "the hub is busy with other large bodies"));
        }
        self.payer.accounts().for_each(|account| *held.entry(account).or_default() += more);
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for Memory<'_> {
    fn drop(&mut self) {
        if self.bytes > 0 {
            let mut held = locked(self.held);
            self.payer.accounts().for_each(|it| *held.entry(it).or_default() -= self.bytes);
            held.retain(|_, bytes| *bytes > 0);
        }
    }
}
