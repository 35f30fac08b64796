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
use crate::problem::{Refused, Reply, blocking};
use crate::state::{SharedArchive, now};

/// A page is reused for this many times as long as it took to render.
const DUTY: u32 = 20;
const MOST_BYTES_KEPT: usize = 64 << 20;

/// The lock keeps renders apart, so that they take one thread at most.
#[derive(Default)]
pub(crate) struct Pages(Arc<tokio::sync::Mutex<Renderer>>);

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
    /// It follows the log on disk, so no push waits for a render.
    archive: Option<Archive>,
    reviews: Arc<Reviews>,
    /// Each page, with the moment at which it is rendered anew.
    kept: HashMap<Wanted, (Instant, Rendered)>,
    /// How many blobs had been removed when those were rendered.
    removed: usize,
}

impl Pages {
    /// `None` if there is no such page.
    pub(crate) async fn get(
        &self,
        archive: &Arc<SharedArchive>,
        witnesses: &Witnesses,
        wanted: Wanted,
    ) -> Reply<Option<Rendered>> {
        // The lock goes with the work, which carries on if the client hangs up.
        let mut renderer = Arc::clone(&self.0).lock_owned().await;
        let (shared, witnessed) = (Arc::clone(archive), witnesses.last_cosigned());
        blocking(move || renderer.file(&shared, witnessed, wanted)).await
    }
}

impl Renderer {
    fn file(
        &mut self,
        shared: &SharedArchive,
        witnessed: Option<SignedCheckpoint>,
        wanted: Wanted,
    ) -> Reply<Option<Rendered>> {
        let archive = self.archive.take().map_or_else(|| shared.read().detached(), Ok);
        let mut archive = archive.map_err(Refused::fault)?;
        archive.refresh().map_err(Refused::fault)?;
        let archive = &*self.archive.insert(archive);

        let removed = archive.ledger().removed().len();
        self.kept.retain(|_, (until, _)| removed == self.removed && *until > Instant::now());
        self.removed = removed;
        if let Some((_, page)) = self.kept.get(&wanted) {
            return Ok(Some(page.clone()));
        }
        let (began, site) = (Instant::now(), Site::new(archive, now(archive.ledger())));
        let mut site = site.live(wanted.address.clone(), Arc::clone(&self.reviews));
        witnessed.iter().for_each(|checkpoint| site.show_cosigned(checkpoint));
        let Some(file) = site.file(&wanted.path).map_err(Refused::fault)? else { return Ok(None) };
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
