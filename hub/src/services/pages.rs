//! The site's pages, rendered on demand and kept for a moment.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use benchproof_signer::SignedCheckpoint;
use benchproof_site::{File, Site};

use super::public_copy::Witnesses;
use crate::problem::{Refused, Reply, blocking};
use crate::state::{SharedArchive, now};

/// Rendering keeps writers waiting, so a page is reused for this many times as long as it took.
const DUTY: u32 = 20;
const MOST_BYTES_KEPT: usize = 64 << 20;

/// Each page, with the moment at which it is rendered anew. The lock also keeps renders apart.
#[derive(Default)]
pub(crate) struct Pages(tokio::sync::Mutex<HashMap<String, (Instant, File)>>);

impl Pages {
    pub(crate) async fn get(
        &self,
        archive: &Arc<SharedArchive>,
        witnesses: &Witnesses,
        path: String,
    ) -> Reply<File> {
        let mut kept = self.0.lock().await;
        kept.retain(|_, (until, _)| *until > Instant::now());
        if let Some((_, file)) = kept.get(&path) {
            return Ok(file.clone());
        }
        let (began, wanted) = (Instant::now(), path.clone());
        let (archive, witnessed) = (Arc::clone(archive), witnesses.last_asked());
        let file = blocking(move || render(&archive, witnessed, &wanted)).await?;
        if kept.values().map(|(_, file)| file.text.len()).sum::<usize>() < MOST_BYTES_KEPT {
            let life = (began.elapsed() * DUTY).min(Duration::from_secs(60));
            kept.insert(path, (Instant::now() + life, file.clone()));
        }
        Ok(file)
    }

    /// For when a blob has been removed, which a kept page may show.
    pub(crate) fn forget(&self) {
        self.0.blocking_lock().clear();
    }
}

fn render(archive: &SharedArchive, witnessed: Option<SignedCheckpoint>, path: &str) -> Reply<File> {
    let archive = archive.read();
    let mut site = Site::new(&archive, now(archive.ledger()));
    if let Some(checkpoint) = witnessed {
        site.show_checkpoint(checkpoint);
    }
    let file = site.file(path).map_err(Refused::fault)?;
    file.ok_or_else(|| Refused::not_found(format_args!("page {path:.200}")))
}
