//! Reported trials.

use benchproof_objects::{Id, Link, Page, Source, Tree};
use serde::{Deserialize, Serialize};

use crate::ledger::admit::NewEntry;
use crate::ledger::cost::TimedTokens;
use crate::ledger::refusal::require;
use crate::records::{Contestant, Import, ImportId, Redaction, ReportedTrial, Usage};
use crate::{Fraction, Label, Ledger, Refusal};

/// What the rules keep of an import.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoggedImport {
    pub index: u64,
    pub id: ImportId,
    pub time: u64,
    pub benchmark: Label,
    pub source: Option<Id>,
    pub(crate) trials: Page<Vec<LoggedTrial>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LoggedTrial(
    #[serde(with = "EveryField")] pub(crate) ReportedTrial,
    pub(crate) TimedTokens,
);

/// A record leaves out a cost that it lacks, which a snapshot could not read back.
#[derive(Serialize, Deserialize)]
#[serde(remote = "ReportedTrial")]
struct EveryField {
    id: Option<Label>,
    task: Label,
    contestant: Contestant,
    agent_version: Option<Label>,
    reward: Option<Fraction>,
    comparable: bool,
    finished_at: Option<u64>,
    duration_ms: Option<u64>,
    steps: Option<u64>,
    usage: Option<Usage>,
    cost_usd: Option<Fraction>,
    evidence: Option<Link<Tree>>,
    redactions: Vec<Redaction>,
}

impl LoggedImport {
    pub fn trials(&self) -> impl Iterator<Item = &ReportedTrial> {
        self.trials.iter().map(|it| &it.0)
    }
}

impl Ledger {
    /// The imports that are not void, in log order.
    pub fn imports(&self) -> impl DoubleEndedIterator<Item = &LoggedImport> {
        self.imports.iter().filter(|import| !self.is_void(import.index))
    }

    /// Every trial that has been imported into a benchmark, and is not void.
    pub fn reported(&self, benchmark: &str) -> impl Iterator<Item = &ReportedTrial> {
        let imports = self.imports().filter(move |import| *import.benchmark == *benchmark);
        imports.flat_map(LoggedImport::trials)
    }

    pub(crate) fn check_import(
        &self,
        at: NewEntry,
        import: &Import,
        nodes: &impl Source,
    ) -> Result<LoggedImport, Refusal> {
        if self.benchmark(&import.benchmark).is_none() {
            return Err(Refusal::UnknownBenchmark(import.benchmark.clone()));
        }
        require(!import.trials.is_empty(), Refusal::EmptyImport)?;
        let mut trials = Vec::with_capacity(import.trials.len());
        for trial in &import.trials {
            let in_range = trial.reward.as_ref().is_none_or(Fraction::is_reward);
            require(in_range, Refusal::RewardOutOfRange)?;
            let seconds = trial.duration_ms.unwrap_or(0) / 1000;
            let start = trial.finished_at.map_or(at.time, |end| end.saturating_sub(seconds));
            let tokens_by_time = TimedTokens::read(trial.usage, start, self.rules(), nodes)?;
            let trial = ReportedTrial { redactions: Vec::new(), ..trial.clone() };
            trials.push(LoggedTrial(trial, tokens_by_time));
        }
        let trials = Page::new(trials);
        let (benchmark, source) = (import.benchmark.clone(), import.source);
        let NewEntry { index, id, time, .. } = at;
        Ok(LoggedImport { index, id: ImportId::new(id), time, benchmark, source, trials })
    }
}
