//! All that is read for one import, from any number of tables and job folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use benchproof_objects::{Id, Objects};
use benchproof_rules::records::ReportedTrial;
use benchproof_rules::{BadLabel, Label, Ledger};
use rayon::prelude::*;

use super::folder::{FolderError, gather, trial_id};
use super::table::Table;
use super::table_error::TableError;
use crate::trial::{Trial, TrialError};

/// One import is held in memory, so that it is stored whole or not at all.
const MAX_EVIDENCE_BYTES: u64 = 4 << 30;

/// Why nothing can be taken from a path.
#[derive(Debug, thiserror::Error)]
pub enum CollectError {
    #[error("no folder in it is a Harbor or Pier trial")]
    NoTrials,
    #[error("it is past the limit of {MAX_EVIDENCE_BYTES} bytes an import")]
    TooMuchEvidence,
    #[error(transparent)]
    Table(#[from] TableError),
    #[error(transparent)]
    Find(#[from] TrialError),
    #[error(transparent)]
    Id(#[from] BadLabel),
}

/// A row or a trial that cannot be read. The others are still taken.
#[derive(Debug, thiserror::Error)]
pub enum Skipped {
    #[error("{}, line {line}: {why}", file.display())]
    Row { file: PathBuf, line: u64, why: String },
    #[error(transparent)]
    Result(TrialError),
    #[error("{}", folder.display())]
    Evidence { folder: PathBuf, source: FolderError },
}

/// The trials of one table, or of some job folders.
#[derive(Clone, Debug)]
pub struct Offer {
    pub source: Option<Id>,
    pub trials: Vec<ReportedTrial>,
}

pub struct Collection {
    pub benchmark: Label,
    /// One for each path that was read.
    pub offers: Vec<Offer>,
    /// All that the trials link to.
    pub evidence: Objects,
    pub skipped: Vec<Skipped>,
    /// Each with the first place that gave it, and how many did.
    pub warnings: BTreeMap<String, (PathBuf, usize)>,
    /// Of the policy in force.
    window: Option<u32>,
    evidence_bytes: AtomicU64,
    /// The trial folders that the benchmark has, or that came under an earlier path.
    ids: BTreeSet<Label>,
    known_folders: usize,
}

impl Collection {
    pub fn new(ledger: &Ledger, benchmark: &Label) -> Self {
        Self {
            benchmark: benchmark.clone(),
            offers: Vec::new(),
            evidence: Objects::new(),
            skipped: Vec::new(),
            warnings: BTreeMap::new(),
            window: ledger.policy().window,
            evidence_bytes: AtomicU64::new(0),
            ids: ledger.reported(benchmark).filter_map(|trial| trial.id.clone()).collect(),
            known_folders: 0,
        }
    }

    /// Reads a table, or a folder with trials at any depth. `one_done` is called for each new trial
    /// folder, with how many there are.
    pub fn read(
        &mut self,
        path: &Path,
        agent_logs: bool,
        one_done: impl Fn(u64) + Sync,
    ) -> Result<(), CollectError> {
        let offer = match path.is_dir() {
            true => self.read_folders(path, agent_logs, one_done)?,
            false => self.read_table(path)?,
        };
        self.offers.push(offer);
        Ok(())
    }

    /// The readable trials, whether they are new or not.
    pub fn trial_count(&self) -> usize {
        self.known_folders + self.offers.iter().map(|offer| offer.trials.len()).sum::<usize>()
    }

    fn read_table(&mut self, path: &Path) -> Result<Offer, TableError> {
        let table = Table::read(path, &self.benchmark)?;
        let skipped = |(line, why)| Skipped::Row { file: path.to_owned(), line, why };
        self.skipped.extend(table.skipped.into_iter().map(skipped));
        self.warn(path, table.warnings);
        let most = table.most_attempted;
        if let Some(window) = self.window.filter(|window| u64::from(*window) < most) {
            let warning = format!(
                "the policy in force counts {window} trials of a task, and a row has {most}; a \
                 policy with window = \"all\" counts every one"
            );
            self.warn(path, [warning]);
        }
        let source = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let source = Some(Id::of(source.as_os_str().as_encoded_bytes()));
        Ok(Offer { source, trials: table.trials })
    }

    fn read_folders(
        &mut self,
        path: &Path,
        agent_logs: bool,
        one_done: impl Fn(u64) + Sync,
    ) -> Result<Offer, CollectError> {
        let folders = Trial::find(path)?;
        if folders.is_empty() {
            return Err(CollectError::NoTrials);
        }
        let mut new = Vec::new();
        for read in folders.par_iter().map(|folder| Trial::read(folder)).collect::<Vec<_>>() {
            match read {
                Ok(trial) if self.ids.insert(trial_id(&trial)?) => new.push(trial),
                Ok(_) => self.known_folders += 1,
                Err(error) => self.skipped.push(Skipped::Result(error)),
            }
        }

        let within_limit = |trial| {
            let gathered = gather(trial, agent_logs);
            let objects = gathered.iter().flat_map(|it| it.objects.iter());
            let size = objects.map(|(_, bytes)| bytes.len() as u64).sum();
            one_done(new.len() as u64);
            let before = self.evidence_bytes.fetch_add(size, Ordering::Relaxed);
            (before + size <= MAX_EVIDENCE_BYTES).then_some(gathered)
        };
        let all: Option<Vec<_>> = new.par_iter().map(within_limit).collect();
        let all = all.ok_or(CollectError::TooMuchEvidence)?;

        let mut trials = Vec::new();
        for (Trial { folder, .. }, gathered) in new.into_iter().zip(all) {
            match gathered {
                Ok(gathered) => {
                    self.warn(&folder, gathered.warnings);
                    self.evidence.merge(gathered.objects);
                    trials.push(gathered.trial);
                }
                Err(source) => self.skipped.push(Skipped::Evidence { folder, source }),
            }
        }
        Ok(Offer { source: None, trials })
    }

    fn warn(&mut self, place: &Path, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.warnings.entry(warning).or_insert_with(|| (place.to_owned(), 0)).1 += 1;
        }
    }
}
