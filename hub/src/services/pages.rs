//! The site's pages, rendered on demand and kept for a moment.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use benchproof_archive::Archive;
use benchproof_signer::SignedCheckpoint;
use benchproof_site::{File, Reviews, Site};

use super::gzip::gzip;
use super::public_copy::Witnesses;
use crate::error::Error;
use crate::problem::{Refused, Reply, blocking};
use crate::state::{SharedArchive, now};

/// A page is reused for this many times as long as it took to render.
const DUTY: u32 = 20;
const MOST_BYTES_KEPT: usize = 64 << 20;
const NICENESS: i32 = 10;

pub(crate) struct Pages {
    /// The lock keeps renders apart.
    renderer: Arc<tokio::sync::Mutex<Renderer>>,
    /// They give way to all else. On the usual threads, a commit could have to wait for a page.
    threads: Arc<rayon::ThreadPool>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Wanted {
    pub(crate) path: String,
    /// The hub's, as the visitor named it.
    pub(crate) address: Option<String>,
    pub(crate) accepts_gzip: bool,
}

#[derive(Clone)]
pub(crate) struct Rendered {
    pub(crate) content_type: &'static str,
    pub(crate) is_gzip: bool,
    pub(crate) bytes: Bytes,
}

#[derive(Default)]
struct Renderer {
    /// Detached, so no push waits for a render.
    archive: Option<Archive>,
    reviews: Arc<Reviews>,
    /// Each page, with the moment at which it is rendered anew.
    kept: HashMap<Wanted, (Instant, Rendered)>,
    /// How many blobs had been removed when those were rendered.
    removed: usize,
}

impl Pages {
    pub(crate) fn new() -> Result<Self, Error> {
        let threads = rayon::ThreadPoolBuilder::new().start_handler(|_| give_way()).build();
        let threads = threads.map_err(|error| Error::Runtime(std::io::Error::other(error)))?;
        Ok(Self { renderer: Arc::default(), threads: threads.into() })
    }

    /// `None` if there is no such page.
    pub(crate) async fn get(
        &self,
        archive: &Arc<SharedArchive>,
        witnesses: &Witnesses,
        wanted: Wanted,
    ) -> Reply<Option<Rendered>> {
        // The lock goes with the work, which carries on if the client hangs up.
        let mut renderer = Arc::clone(&self.renderer).lock_owned().await;
        let (shared, witnessed) = (Arc::clone(archive), witnesses.last_cosigned());
        let threads = Arc::clone(&self.threads);
        blocking(move || renderer.file(&shared, &threads, witnessed, wanted)).await
    }
}

/// Only on Linux does a thread have a priority of its own.
fn give_way() {
    if cfg!(target_os = "linux") {
        rustix::process::nice(NICENESS).ok();
    }
}

impl Renderer {
    fn file(
        &mut self,
        shared: &SharedArchive,
        threads: &rayon::ThreadPool,
        witnessed: Option<SignedCheckpoint>,
        wanted: Wanted,
    ) -> Reply<Option<Rendered>> {
        shared.catch_up()?;
        let removed = shared.read().ledger().removed().len();
        self.kept.retain(|_, (until, _)| removed == self.removed && *until > Instant::now());
        self.removed = removed;
        if let Some((_, page)) = self.kept.get(&wanted) {
            return Ok(Some(page.clone()));
        }
        let archive = self.archive.take().map_or_else(|| shared.read().detached(), Ok);
        let archive = self.archive.insert(archive.map_err(Refused::fault)?);
        archive.keep_up_with(&shared.read());
        let (began, site) = (Instant::now(), Site::new(archive, now(archive.ledger())));
        let mut site = site.live(wanted.address.clone(), Arc::clone(&self.reviews));
        witnessed.iter().for_each(|checkpoint| site.show_cosigned(checkpoint));
        let file = threads.install(|| site.file(&wanted.path)).map_err(Refused::fault)?;
        let Some(file) = file else { return Ok(None) };
        let page = Rendered::of(file, wanted.accepts_gzip)?;
        let bytes_kept: usize = self.kept.values().map(|(_, page)| page.bytes.len()).sum();
        if bytes_kept + page.bytes.len() <= MOST_BYTES_KEPT {
            let life = (began.elapsed() * DUTY).min(Duration::from_secs(60));
            self.kept.insert(wanted, (Instant::now() + life, page.clone()));
        }
        Ok(Some(page))
    }
}

impl Rendered {
    pub(crate) fn of(File { content_type, bytes, .. }: File, accepts_gzip: bool) -> Reply<Self> {
        let is_gzip = accepts_gzip && content_type.starts_with("text/");
        let bytes = if is_gzip { gzip(&bytes).map_err(Refused::fault)? } else { bytes };
        Ok(Self { content_type, is_gzip, bytes: bytes.into() })
    }
}
