//! The share of the disk and of the rate that all volunteers on probation have together.
//!
//! What they have logged is counted from the log, so it survives a restart and a restore.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard, Once};
use std::time::Duration;

use benchproof_archive::Archive;
use benchproof_archive::hub::wire::Code;
use benchproof_rules::records::{Body, Kind, Role};
use benchproof_signer::PublicKey;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::limits::Pace;
use super::policy::{Sender, own_part, stored_bytes};
use crate::problem::{Refused, Reply};
use crate::state::{SharedArchive, locked};

/// An entry's record, attestation and leaf, in a pack of their own.
const ENTRY_BYTES: u64 = 4096;
/// They get one part in this many of one address's rate.
const SHARE_OF_RATE: u32 = 10;
/// How many of the hub's threads may be reading their submissions.
const CHECKS_AT_ONCE: usize = 4;

pub(crate) struct Probation {
    share: u64,
    interval: Duration,
    /// For profiles and claims, and for what follows a claim. Anyone can send the first kind,
    /// which must not use up the rate of runs that are under way.
    paces: Mutex<[Pace; 2]>,
    checks: Semaphore,
    used: Arc<Mutex<Used>>,
    first_count: Once,
}

#[derive(Default)]
struct Used {
    /// How much of the log has been counted.
    log_size: u64,
    by_volunteer: HashMap<PublicKey, u64>,
    logged: u64,
    reserved: u64,
}

/// Room for an entry on its way to the log, until it is dropped.
pub(crate) struct Room {
    used: Arc<Mutex<Used>>,
    bytes: u64,
}

impl Drop for Room {
    fn drop(&mut self) {
        locked(&self.used).reserved -= self.bytes;
    }
}

fn begins_something(kind: Kind) -> bool {
    matches!(kind, Kind::Profile | Kind::Claim)
}

impl Probation {
    pub(crate) fn new(share: u64, rate: NonZeroU32) -> Self {
        Self {
            share,
            interval: Duration::from_secs(1) * SHARE_OF_RATE / rate.get(),
            paces: Mutex::default(),
            checks: Semaphore::new(CHECKS_AT_ONCE),
            used: Arc::default(),
            first_count: Once::new(),
        }
    }

    /// Leave to check one push. Keep it while a submission's files are being read.
    pub(crate) fn turn(&self, kind: Kind) -> Reply<Option<SemaphorePermit<'_>>> {
        let busy = || {
            let detail = "volunteers on probation are sending more than their share; try again";
            Refused::new(Code::RateLimited, detail)
        };
        if !locked(&self.paces)[usize::from(begins_something(kind))].allows(self.interval) {
            return Err(busy());
        }
        (kind == Kind::Submission)
            .then(|| self.checks.try_acquire())
            .transpose()
            .map_err(|_| busy())
    }

    /// `bytes` are those of the files, and `staged` all else that probation has waiting on disk.
    pub(crate) fn reserve(
        &self,
        archive: &SharedArchive,
        kind: Kind,
        bytes: u64,
        staged: u64,
    ) -> Reply<Room> {
        // The last quarter is for runs that were claimed while there was room.
        let share = if begins_something(kind) { self.share / 4 * 3 } else { self.share };
        let (mut used, bytes) = (self.used_now(archive), bytes + ENTRY_BYTES);
        if used.logged + used.reserved + staged + bytes > share {
            let code =
                if kind == Kind::Claim { Code::ClaimLimitReached } else { Code::Unavailable };
            let detail = "volunteers on probation have filled their share of this hub's disk; \
                          ask its operator to vouch for you";
            return Err(Refused::new(code, detail));
        }
        used.reserved += bytes;
        Ok(Room { used: Arc::clone(&self.used), bytes })
    }

    pub(crate) fn logged_bytes(&self, archive: &SharedArchive) -> u64 {
        self.used_now(archive).logged
    }

    fn used_now(&self, shared: &SharedArchive) -> MutexGuard<'_, Used> {
        // The first count reads the whole log, and commits must not wait for it.
        self.first_count.call_once(|| {
            let detached = shared.read().detached();
            detached.iter().for_each(|archive| locked(&self.used).catch_up(archive));
        });
        let archive = shared.read();
        let mut used = locked(&self.used);
        used.catch_up(&archive);
        used
    }
}

impl Used {
    fn catch_up(&mut self, archive: &Archive) {
        let (ledger, mut has_grants) = (archive.ledger(), false);
        for index in self.log_size..ledger.size() {
            has_grants |= ledger.entry(index).is_some_and(|entry| entry.kind == Kind::Grant);
            if let Some((volunteer, bytes)) = charge(archive, index) {
                *self.by_volunteer.entry(volunteer).or_default() += bytes;
                self.logged += bytes;
            }
        }
        self.log_size = ledger.size();
        if has_grants {
            self.by_volunteer.retain(|volunteer, _| ledger.is_on_probation(*volunteer));
            self.logged = self.by_volunteer.values().sum();
        }
    }
}

/// Who on probation sent an entry, and what it takes. What is damaged or lost takes nothing.
fn charge(archive: &Archive, index: u64) -> Option<(PublicKey, u64)> {
    let ledger = archive.ledger();
    let signer = ledger.entry(index)?.signer;
    let may_be_theirs = ledger.rules_at(index).has_probation()
        && (ledger.is_on_probation(signer) || ledger.holds(signer, Role::Gateway))
        && ledger.submission_at(index).is_none_or(|it| !ledger.is_vouched(it))
        && Sender::can_be_on_probation(ledger.entry(index)?.kind);
    let entry = may_be_theirs.then(|| archive.entry(index).ok())??;
    let Sender::OnProbation(volunteer) = Sender::of(ledger, &entry.record) else { return None };
    let files = match &entry.record.body {
        Body::Submission(submission) => {
            stored_bytes(archive.store(), &own_part(ledger, submission))
        }
        _ => 0,
    };
    Some((volunteer, ENTRY_BYTES + entry.size as u64 + files))
}
