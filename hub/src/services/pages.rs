//! The site's pages, rendered on demand and kept for a moment.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use benchproof_archive::Archive;
use benchproof_signer::SignedCheckpoint;
use benchproof_site::{File, Site};

use super::public_copy::Witnesses;
use crate::problem::{Refused, Reply, blocking};
use crate::state::{SharedArchive, now};

/// A page is reused for this many times as long as it took to render.
const DUTY: u32 = 20;
const MOST_BYTES_KEPT: usize = 64 << 20;

/// The lock keeps renders apart, so that they take one thread at most.
#[derive(Default)]
pub(crate) struct Pages(Arc<tokio::sync::Mutex<Renderer>>);

#[derive(Default)]
struct Renderer {
    /// It follows the log on disk, so no push waits for a render.
    archive: Option<Archive>,
    /// Each page, with the moment at which it is rendered anew.
    kept: HashMap<String, (Instant, File)>,
    /// How many blobs had been removed when those were rendered.
    removed: usize,
}

impl Pages {
    pub(crate) async fn get(
        &self,
        archive: &Arc<SharedArchive>,
        witnesses: &Witnesses,
        path: String,
    ) -> Reply<File> {
        // The lock goes with the work, which carries on if the client hangs up.
        let mut renderer = Arc::clone(&self.0).lock_owned().await;
        let (shared, witnessed) = (Arc::clone(archive), witnesses.last_asked());
        blocking(move || renderer.file(&shared, witnessed, path)).await
    }
}

impl Renderer {
    fn file(
        &mut self,
        shared: &SharedArchive,
        witnessed: Option<SignedCheckpoint>,
        path: String,
    ) -> Reply<File> {
        let archive = self.archive.take().map_or_else(|| shared.read().detached(), Ok);
        let mut archive = archive.map_err(Refused::fault)?;
        archive.refresh().map_err(Refused::fault)?;
        let archive = &*self.archive.insert(archive);

        let removed = archive.ledger().removed().len();
        self.kept.retain(|_, (until, _)| removed == self.removed && *until > Instant::now());
        self.removed = removed;
        if let Some((_, file)) = self.kept.get(&path) {
            return Ok(file.clone());
        }
        let (began, mut site) = (Instant::now(), Site::new(archive, now(archive.ledger())));
        if let Some(checkpoint) = witnessed {
            site.show_checkpoint(checkpoint);
        }
        let file = site.file(&path).map_err(Refused::fault)?;
        let file = file.ok_or_else(|| Refused::not_found(format_args!("page {path:.200}")))?;
        let bytes_kept: usize = self.kept.values().map(|(_, file)| file.text.len()).sum();
        if bytes_kept + file.text.len() <= MOST_BYTES_KEPT {
            let life = (began.elapsed() * DUTY).min(Duration::from_secs(60));
            self.kept.insert(path, (Instant::now() + life, file.clone()));
        }
        Ok(file)
    }
}
