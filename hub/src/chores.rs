//! The hub's chores. None is needed for a push to be durable, so a failure is only logged.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use benchproof_archive::Archive;
use benchproof_archive::mirror::Location;
use benchproof_images::Shelf;
use benchproof_signer::SignedCheckpoint;
use benchproof_site::{Edition, Site, rewrite_sites};

use crate::clock::NoteTaker;
use crate::error::{Error, with_causes};
use crate::hub::Hub;
use crate::services::eraser::Eraser;
use crate::services::last_checkpoint;
use crate::services::public_copy::Snapshot;
use crate::state::now;

const TICK: Duration = Duration::from_millis(500);
const HOUR: Duration = Duration::from_secs(60 * 60);
/// While entries keep coming, the cache is written after this many. A start replays at most those.
const CACHE_WHEN_BUSY: u64 = 32 << 10;

/// Does `chore` at once, then at intervals, and a last time when the sender of `stop` is dropped.
fn repeat(stop: &Receiver<()>, interval: Duration, mut chore: impl FnMut()) {
    chore();
    while stop.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
        chore();
    }
    chore();
}

/// Reads the whole ledger while the hub already answers, so that the first volunteer need not wait
/// for it. A hub that is stopping does not wait for this.
pub(crate) fn warm_up(hub: &Arc<Hub>) -> Result<(), Error> {
    let hub = Arc::clone(hub);
    let read = move || {
        hub.intake.probation.logged_bytes(&hub.archive);
        drop(hub.cells.of(&hub.archive, None, None));
    };
    std::thread::Builder::new().spawn(read).map(drop).map_err(Error::Runtime)
}

pub(crate) fn keep_house(hub: &Hub, checkpoint_file: &Path, stop: &Receiver<()>) {
    let (mut noted, mut swept, mut forgotten) = (String::new(), Instant::now(), 0);
    let (mut clock, mut eraser) = (NoteTaker::new(hub.archive.store().root()), Eraser::default());
    let mut cached = hub.read().log().size();
    hub.intake.staging.expire();
    repeat(stop, TICK, || {
        // The operator may append with commands on this machine.
        let refreshed = hub.archive.write().refresh();
        report(refreshed.map_err(Error::Archive));
        report(clock.tick());
        hub.limits.forget_quiet_addresses();
        if swept.elapsed() > HOUR {
            hub.intake.staging.expire();
            // Writes the checkpoint again, since the file's time shows when the hub was last up.
            (noted, swept) = (String::new(), Instant::now());
        }
        let checkpoint = hub.read().log().checkpoint().to_string();
        let due = if checkpoint == noted { Archive::CACHE_AFTER } else { CACHE_WHEN_BUSY };
        report(write_cache(hub, &mut cached, due));
        if checkpoint != noted {
            let written = last_checkpoint::note(checkpoint_file, &checkpoint);
            report(written.map(|()| noted = checkpoint));
        }
        let removed = hub.read().ledger().removed().len();
        if removed != forgotten && hub.public_copy.forget() {
            forgotten = removed;
        }
        report(eraser.tick(&hub.archive));
    });
    report(eraser.finish(&hub.archive));
    report(write_cache(hub, &mut cached, Archive::CACHE_AFTER));
}

/// If the log has grown by `due` entries since it had the size `cached`.
fn write_cache(hub: &Hub, cached: &mut u64, due: u64) -> Result<(), Error> {
    if hub.read().log().size() >= *cached + due {
        let archive = hub.read().detached()?;
        archive.write_cache();
        *cached = archive.log().size();
    }
    Ok(())
}

fn report(outcome: Result<(), Error>) {
    if let Err(error) = outcome {
        tracing::error!(error = with_causes(&error), "housekeeping failed");
    }
}

pub(crate) fn publish(hub: &Hub, targets: &[Location], interval: Duration, stop: &Receiver<()>) {
    let witnesses = &hub.public_copy.witnesses;
    let mut published: Option<SignedCheckpoint> = None;
    let (store, mut shared) = (hub.archive.store(), None);
    repeat(stop, interval, || {
        // Sharing an image adds no entry.
        let images = Shelf::shared_in(store.root()).changed();
        published.take_if(|_| shared != images);
        shared = images;
        let size = hub.read().log().size();
        // A witness that was away is asked again, although the log has not grown.
        let is_done = |it: &SignedCheckpoint| it.unverified().size == size && witnesses.all_on(it);
        if published.as_ref().is_some_and(is_done) {
            return;
        }
        let snapshot = Snapshot::take(&hub.archive, witnesses);
        if published.as_ref() == Some(snapshot.log.checkpoint()) {
            return;
        }
        let write = |target: &Location| -> Result<(), Error> {
            witnesses.trust.check_quorum(snapshot.log.checkpoint())?;
            let files = &*target.open_for_publishing()?;
            let written =
                snapshot.write_to(store, files).and_then(|it| it.with_images(store, files, false));
            written.map(drop).map_err(|source| Error::Target { place: target.to_string(), source })
        };
        let failures = targets.iter().filter_map(|target| write(target).err());
        let log = |error: &Error| tracing::error!(error = with_causes(error), "cannot publish");
        let is_written = failures.inspect(log).count() == 0;
        if is_written {
            hub.metrics.published(if targets.is_empty() { 0 } else { snapshot.log.size() });
        }
        if purge_sites(hub, targets).inspect_err(log).is_ok() && is_written {
            published = Some(snapshot.log.checkpoint().clone());
        }
    });
}

/// Writes again each site that may show a blob which has been removed since.
fn purge_sites(hub: &Hub, targets: &[Location]) -> Result<(), Error> {
    let edition = Edition::of(&hub.read());
    let outdated = edition.outdated_sites(hub.archive.store(), targets);
    if !outdated.is_empty() {
        let archive = hub.read().detached()?;
        rewrite_sites(&Site::new(&archive, now(archive.ledger())), &outdated)?;
    }
    Ok(())
}
