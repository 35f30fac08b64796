//! Tasks whose tests the operator does not trust.

use std::collections::BTreeMap;

use benchproof_objects::Link;
use serde::{Deserialize, Serialize};

use crate::ledger::admit::Place;
use crate::ledger::history::History;
use crate::ledger::refusal::require;
use crate::records::{Quarantine, Replay, Tests};
use crate::{Ledger, Refusal, Slot, TaskVersion};

/// `None` lifts the one before.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Quarantines(BTreeMap<Slot, History<Option<Grading>>>);

/// What a task brings to its derivations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Grading {
    tests: Link<Tests>,
    replay: Replay,
}

impl Grading {
    fn of(version: &TaskVersion) -> Self {
        Self { tests: version.task.tests, replay: version.task.replay.clone() }
    }
}

impl Ledger {
    pub fn is_quarantined(&self, version: &TaskVersion) -> bool {
        self.latest_quarantine(version.slot)
            .is_some_and(|(_, doubted)| *doubted == Some(Grading::of(version)))
    }

    /// Whether its samples reach the board.
    pub fn is_on_board(&self, version: &TaskVersion) -> bool {
        version.task.scored && !self.is_quarantined(version)
    }

    /// The position of the record that last began or lifted a task's quarantine.
    pub fn quarantine_entry(&self, slot: Slot) -> Option<u64> {
        Some(self.latest_quarantine(slot)?.0)
    }

    fn latest_quarantine(&self, slot: Slot) -> Option<(u64, &Option<Grading>)> {
        self.quarantines.0.get(&slot)?.standing(&self.annulled).next_back()
    }

    pub(crate) fn admit_quarantine(&mut self, at: Place, new: &Quarantine) -> Result<(), Refusal> {
        let version = self.current_task(&new.benchmark, &new.name)?;
        let quarantined = self.is_quarantined(version);
        require(new.lifted || !quarantined, "the task is in quarantine already")?;
        require(!new.lifted || quarantined, "the task is not in quarantine")?;
        let (slot, doubted) = (version.slot, (!new.lifted).then(|| Grading::of(version)));
        self.quarantines.0.entry(slot).or_default().push(at.index, doubted);
        Ok(())
    }
}
