//! The public copy's layout, served live, so that `clone` and `verify` take a hub's address. It
//! is a cache, brought up to date when someone asks for the checkpoint.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::time::Instant;

use axum::body::Body;
use axum::http::{Uri, header};
use axum::response::{IntoResponse, Response};
use benchproof_archive::publish::{LockedFolder, Publication, PublishError, WriteFiles};
use benchproof_archive::{Log, witness};
use benchproof_objects::{Id, RelativePath};
use benchproof_verifier::Folder;
use benchproof_verifier::copy::{CHECKPOINT, FOLDERS};
use tokio::io::AsyncReadExt;

use crate::error::told;
use crate::problem::{Refused, Reply};
use crate::state::{Hub, Shared, locked};

/// Writing the copy may take one part in this many of the hub's time.
const DUTY: u32 = 3;
const CHUNK_BYTES: usize = 256 << 10;

pub(crate) struct PublicCopy {
    folder: PathBuf,
    /// The checkpoint that was last written, and when the next may be.
    written: tokio::sync::Mutex<(String, Instant)>,
}

impl PublicCopy {
    /// What an earlier process left may be of another history, if the store was restored.
    pub(crate) fn new(folder: PathBuf, log: &Log) -> Self {
        if benchproof_archive::publish::check_extends(log, &Folder::open(&folder)).is_err() {
            drop(std::fs::remove_dir_all(&folder));
        }
        Self { folder, written: tokio::sync::Mutex::new((String::new(), Instant::now())) }
    }

    /// For when a blob has been removed, and must not be served a moment longer.
    pub(crate) fn forget(&self) {
        let mut written = self.written.blocking_lock();
        written.0.clear();
        drop(std::fs::remove_dir_all(&self.folder));
    }
}

/// The log at one moment, so that pushes go on while it is published.
pub(crate) struct Snapshot {
    pub(crate) log: Log,
    removed: BTreeSet<Id>,
}

impl Snapshot {
    /// With the cosignatures of the witnesses that answer.
    pub(crate) fn take(hub: &Hub) -> Self {
        let archive = hub.read();
        let (mut log, removed) = (archive.log().clone(), archive.ledger().removed().clone());
        drop(archive);
        for refusal in witness::collect(&mut log, &hub.witnesses) {
            tracing::warn!(
                error = told(&refusal),
                conflict = refusal.is_conflict(),
                "no cosignature"
            );
        }
        if hub.witnesses.witnesses().next().is_some() {
            *locked(&hub.witnessed) = Some(log.checkpoint().clone());
        }
        Self { log, removed }
    }

    pub(crate) fn write_to(&self, hub: &Hub, target: &dyn WriteFiles) -> Result<(), PublishError> {
        Publication::new(&self.log, &hub.store, &self.removed).write_to(target).map(drop)
    }
}

/// The newest checkpoint
///
/// With `/manifest`, `/tile`, `/records` and `/blobs`, it makes the hub a public copy.
#[utoipa::path(get, path = "/checkpoint",
    responses((status = 200, content_type = "text/plain", description = "A C2SP checkpoint")))]
pub(crate) async fn checkpoint(hub: Shared) -> Reply<Response> {
    let mut written = hub.public_copy.written.lock().await;
    let newest = hub.blocking(|hub| Ok(hub.read().log().checkpoint().to_string())).await?;
    if written.0 != newest {
        tokio::time::sleep_until(written.1.into()).await;
        let began = Instant::now();
        let write = |hub: &Hub| {
            let folder = LockedFolder::create(&hub.public_copy.folder).map_err(Refused::fault)?;
            let snapshot = Snapshot::take(hub);
            snapshot.write_to(hub, &folder).map_err(Refused::fault)?;
            Ok(snapshot.log.checkpoint().to_string())
        };
        let checkpoint = hub.blocking(write).await?;
        *written = (checkpoint, began + began.elapsed() * DUTY);
    }
    Ok(([(header::CACHE_CONTROL, "no-cache")], written.0.clone()).into_response())
}

pub(crate) async fn file(hub: Shared, uri: Uri) -> Reply<Response> {
    let absent = || Refused::not_found(format_args!("{:.200}", uri.path()));
    let path = RelativePath::new(uri.path().trim_start_matches('/')).map_err(|_| absent())?;
    let folder = path.as_str().split('/').next().unwrap_or(CHECKPOINT);
    if !FOLDERS.contains(&folder) || path.as_str().contains('\\') {
        return Err(absent());
    }
    let file = tokio::fs::File::open(hub.public_copy.folder.join(path.as_str())).await;
    let file = file.map_err(|_| absent())?;
    let metadata = file.metadata().await.map_err(Refused::fault)?;
    if !metadata.is_file() {
        return Err(absent());
    }
    let chunks = futures_util::stream::try_unfold(file, |mut file| async move {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let read = file.read_buf(&mut chunk).await?;
        io::Result::Ok((read > 0).then_some((chunk, file)))
    });
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
        (header::CONTENT_LENGTH, metadata.len().to_string()),
    ];
    Ok((headers, Body::from_stream(chunks)).into_response())
}
