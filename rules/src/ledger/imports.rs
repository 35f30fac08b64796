//! Reported trials.

use benchproof_objects::{Id, Source};
use serde::{Deserialize, Serialize};

use crate::ledger::admit::Place;
use crate::ledger::cost::Meter;
use crate::ledger::refusal::require;
use crate::records::{Import, ReportedTrial};
use crate::{Fraction, Label, Ledger, Refusal};

/// What the rules keep of an import.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Imported {
    pub index: u64,
    pub id: Id,
    pub time: u64,
    pub benchmark: Label,
    pub source: Option<Id>,
    pub(crate) trials: Vec<(ReportedTrial, Meter)>,
}

impl Imported {
    pub fn trials(&self) -> impl Iterator<Item = &ReportedTrial> {
        self.trials.iter().map(|(trial, _)| trial)
    }
}

impl Ledger {
    /// Those that are not void, in log order.
    pub fn imports(&self) -> impl Iterator<Item = &Imported> {
        self.imports.iter().filter(|import| !self.is_void(import.index))
    }

    /// Every trial that has been imported into a benchmark, and is not void.
    pub fn reported(&self, benchmark: &str) -> impl Iterator<Item = &ReportedTrial> {
        let imports = self.imports().filter(move |import| *import.benchmark == *benchmark);
        imports.flat_map(Imported::trials)
    }

    pub(crate) fn admit_import(
        &mut self,
        at: Place,
        import: &Import,
        nodes: &impl Source,
    ) -> Result<(), Refusal> {
        if self.benchmark(&import.benchmark).is_none() {
            return Err(Refusal::UnknownBenchmark(import.benchmark.clone()));
        }
        require(!import.trials.is_empty(), "it holds no trial")?;
        let mut trials = Vec::with_capacity(import.trials.len());
        for trial in &import.trials {
            let in_range = trial.reward.as_ref().is_none_or(Fraction::is_reward);
            require(in_range, "a reward lies from 0 to 1")?;
            let seconds = trial.duration_ms.unwrap_or(0) / 1000;
            let start = trial.finished_at.map_or(at.time, |end| end.saturating_sub(seconds));
            let meter = Meter::read(trial.usage, start, nodes)?;
            trials.push((ReportedTrial { redactions: Vec::new(), ..trial.clone() }, meter));
        }
        let (benchmark, source) = (import.benchmark.clone(), import.source);
        let Place { index, id, time, .. } = at;
        self.imports.push(Imported { index, id, time, benchmark, source, trials });
        Ok(())
    }
}
