//! Tasks whose tests the operator does not trust.

use std::collections::BTreeMap;

use benchproof_objects::Link;
use serde::{Deserialize, Serialize};

use super::admit::NewEntry;
use super::history::History;
use super::refusal::require;
use crate::records::{Quarantine, Replay, Tests};
use crate::{Ledger, Refusal, Slot, TaskVersion};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Quarantines(BTreeMap<Slot, History<Quarantined>>);

/// What a `quarantine` entry says of a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Quarantined {
    /// The task is in quarantine for as long as it has these tests and this image.
    While {
        tests: Link<Tests>,
        replay: Replay,
    },
    Lifted,
}

impl Quarantined {
    fn as_it_is(version: &TaskVersion) -> Self {
        Self::While { tests: version.task.tests, replay: version.task.replay.clone() }
    }
}

impl Ledger {
    pub fn is_quarantined(&self, version: &TaskVersion) -> bool {
        self.latest_quarantine(version.slot)
            .is_some_and(|(_, said)| *said == Quarantined::as_it_is(version))
    }

    /// Whether its samples reach the board.
    pub fn is_on_board(&self, version: &TaskVersion) -> bool {
        version.task.scored && !self.is_quarantined(version)
    }

    /// The position of the record that last began or lifted a task's quarantine.
    pub fn quarantine_entry(&self, slot: Slot) -> Option<u64> {
        Some(self.latest_quarantine(slot)?.0)
    }

    fn latest_quarantine(&self, slot: Slot) -> Option<(u64, &Quarantined)> {
        self.quarantines.0.get(&slot)?.standing(&self.annulled).next_back()
    }

    pub(crate) fn check_quarantine(
        &self,
        new: &Quarantine,
    ) -> Result<(Slot, Quarantined), Refusal> {
        let version = self.current_task(&new.benchmark, &new.name)?;
        if new.lifted {
            require(self.is_quarantined(version), Refusal::NotQuarantined)?;
            Ok((version.slot, Quarantined::Lifted))
        } else {
            require(!self.is_quarantined(version), Refusal::AlreadyQuarantined)?;
            Ok((version.slot, Quarantined::as_it_is(version)))
        }
    }

    pub(crate) fn apply_quarantine(&mut self, at: NewEntry, slot: Slot, said: Quarantined) {
        self.quarantines.0.entry(slot).or_default().push(at.index, said);
    }
}
