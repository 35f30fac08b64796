//! The hub's chores. None is needed for a push to be durable, so a failure is only logged.

use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use benchproof_archive::mirror::Location;

use crate::error::told;
use crate::public_copy::Snapshot;
use crate::state::Hub;
use crate::{Error, memory};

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

pub(crate) fn keep_house(hub: &Hub, memory: &Path, stop: &Receiver<()>) {
    let (mut noted, mut swept, mut erased) = (String::new(), Instant::now(), 0);
    let mut chores = || -> Result<(), Error> {
        // The operator may append with commands on this machine.
        hub.write().refresh()?;
        hub.limits.forget_quiet_addresses();
        if swept.elapsed() > HOUR {
            hub.staging.expire();
            // The file's time shows that the hub was up.
            (noted, swept) = (String::new(), Instant::now());
        }
        let checkpoint = hub.read().log().checkpoint().to_string();
        if checkpoint != noted {
            memory::note(memory, &checkpoint)?;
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
    hub.staging.expire();
    repeat(stop, TICK, || {
        if let Err(error) = chores() {
            tracing::error!(error = told(&error), "housekeeping failed");
        }
    });
}

pub(crate) fn publish(hub: &Hub, targets: &[Location], interval: Duration, stop: &Receiver<()>) {
    let mut published = None;
    repeat(stop, interval, || {
        if published == Some(hub.read().log().size()) {
            return;
        }
        let snapshot = Snapshot::take(hub);
        let write = |target: &Location| -> Result<(), Error> {
            hub.witnesses.check_quorum(snapshot.log.checkpoint())?;
            let written = snapshot.write_to(hub, &*target.open_for_publishing()?);
            written.map_err(|source| Error::Target { place: target.to_string(), source })
        };
        let failures = targets.iter().filter_map(|target| write(target).err());
        let log = |error: &Error| tracing::error!(error = told(error), "cannot publish");
        if failures.inspect(log).count() == 0 {
            published = Some(snapshot.log.size());
            hub.metrics.published(if targets.is_empty() { 0 } else { snapshot.log.size() });
        }
    });
}
