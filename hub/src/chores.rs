//! The hub's chores. None is needed for a push to be durable, so a failure is only logged.

use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use benchproof_archive::mirror::Location;

use crate::error::{Error, with_causes};
use crate::hub::Hub;
use crate::services::last_checkpoint;
use crate::services::public_copy::Snapshot;

const TICK: Duration = Duration::from_millis(500);
const HOUR: Duration = Duration::from_secs(60 * 60);

/// Does `chore` at once, then at intervals, and a last time when the sender of `stop` is dropped.
fn repeat(stop: &Receiver<()>, interval: Duration, mut chore: impl FnMut()) {
    chore();
    while stop.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
        chore();
    }
    chore();
}

pub(crate) fn keep_house(hub: &Hub, checkpoint_file: &Path, stop: &Receiver<()>) {
    let (mut noted, mut swept, mut erased) = (String::new(), Instant::now(), 0);
    let mut chores = || -> Result<(), Error> {
        // The operator may append with commands on this machine.
        hub.archive.write().refresh()?;
        hub.limits.forget_quiet_addresses();
        if swept.elapsed() > HOUR {
            hub.intake.staging.expire();
            // Writes the checkpoint again, since the file's time shows when the hub was last up.
            (noted, swept) = (String::new(), Instant::now());
        }
        let checkpoint = hub.read().log().checkpoint().to_string();
        if checkpoint != noted {
            last_checkpoint::note(checkpoint_file, &checkpoint)?;
            noted = checkpoint;
        }
        let removed = hub.read().ledger().removed().len();
        if removed != erased {
            hub.public_copy.forget();
            hub.read().erase_removed()?;
            hub.pages.forget();
            erased = removed;
        }
        Ok(())
    };
    hub.intake.staging.expire();
    repeat(stop, TICK, || {
        if let Err(error) = chores() {
            tracing::error!(error = with_causes(&error), "housekeeping failed");
        }
    });
}

pub(crate) fn publish(hub: &Hub, targets: &[Location], interval: Duration, stop: &Receiver<()>) {
    let (witnesses, mut published) = (&hub.public_copy.witnesses, None);
    repeat(stop, interval, || {
        if published == Some(hub.read().log().size()) {
            return;
        }
        let snapshot = Snapshot::take(&hub.archive, witnesses);
        let write = |target: &Location| -> Result<(), Error> {
            witnesses.trust.check_quorum(snapshot.log.checkpoint())?;
            let written = snapshot.write_to(hub.archive.store(), &*target.open_for_publishing()?);
            written.map_err(|source| Error::Target { place: target.to_string(), source })
        };
        let failures = targets.iter().filter_map(|target| write(target).err());
        let log = |error: &Error| tracing::error!(error = with_causes(error), "cannot publish");
        if failures.inspect(log).count() == 0 {
            published = Some(snapshot.log.size());
            hub.metrics.published(if targets.is_empty() { 0 } else { snapshot.log.size() });
        }
    });
}
