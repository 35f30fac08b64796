//! All that is read for one import, from any number of paths.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

use benchproof_objects::{Id, Objects};
use benchproof_rules::records::ReportedTrial;
use benchproof_rules::{Fraction, Label, Ledger};

use super::error::{CollectError, Skipped};
use super::evidence::{Evidence, Keep};
use super::options::Options;

/// Half of the last place that boards show: a tenth of a per cent.
const SCORE_TOLERANCE: f64 = 0.0005;

/// The trials of one path.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    pub source: Option<Id>,
    pub trials: Vec<ReportedTrial>,
    /// They come in the order of a log, which their times must not change.
    pub is_in_order: bool,
}

/// A score that a source states, and its own trials do not give. Both are from 0 to 1.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Discrepancy {
    pub file: String,
    pub row: String,
    pub stated: f64,
    pub found: f64,
    pub samples: usize,
}

impl fmt::Display for Discrepancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, row, .. } = self;
        let [stated, found] = [self.stated, self.found].map(|it| (it * 1e4).round() / 100.0);
        let samples = crate::count(self.samples, "sample");
        write!(f, "{file} states {stated}% for {row}, but its {samples} give {found}%")
    }
}

pub struct Collected {
    pub benchmark: Label,
    /// One for each file or folder that was read, with its path.
    pub offers: Vec<Offer>,
    pub paths: Vec<PathBuf>,
    /// What the trials link to, and the store has not been given.
    pub evidence: Objects,
    pub skipped: Vec<Skipped>,
    /// Each with the first place that gave it, and how many did.
    pub warnings: BTreeMap<String, (PathBuf, usize)>,
    pub discrepancies: Vec<Discrepancy>,
    known: usize,
}

impl Collected {
    /// The readable trials, whether they are new or not.
    pub fn trial_count(&self) -> usize {
        self.known + self.offers.iter().map(|offer| offer.trials.len()).sum::<usize>()
    }
}

/// What two trials with one id must agree on to be one trial.
type Identity = (Label, Option<Label>, Option<Fraction>);

pub struct Collection<'a> {
    pub(super) ledger: &'a Ledger,
    pub(super) options: &'a Options,
    pub(super) evidence: Evidence<'a>,
    /// The names of the tasks whose tests the log withholds, in any benchmark.
    pub(super) hidden_tasks: BTreeSet<&'a Label>,
    pub(super) collected: Collected,
    /// Called for each trial folder, with how many its path holds.
    pub(super) one_done: &'a (dyn Fn(u64) + Sync),
    /// Temporary copies, each with the path that it stands for.
    pub(super) copies: Vec<(PathBuf, PathBuf)>,
    /// The trials that the benchmark has, or that came under an earlier path.
    ids: HashMap<Label, Identity>,
}

fn identity(trial: &ReportedTrial) -> Identity {
    (trial.task.clone(), trial.contestant.model.clone(), trial.reward.clone())
}

fn agree(ours: &Identity, theirs: &Identity) -> bool {
    fn same<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
        a.is_none() || b.is_none() || a == b
    }
    ours.0 == theirs.0 && same(&ours.1, &theirs.1) && same(&ours.2, &theirs.2)
}

/// An id for a trial that has none of its own.
pub(super) fn derived_id(parts: impl fmt::Debug) -> Option<Label> {
    Id::of(format!("{parts:?}").as_bytes()).to_string().parse().ok()
}

impl<'a> Collection<'a> {
    pub fn new(
        ledger: &'a Ledger,
        options: &'a Options,
        keep: Keep<'a>,
        one_done: &'a (dyn Fn(u64) + Sync),
    ) -> Self {
        let logged = ledger.reported(&options.benchmark);
        let hidden = ledger.task_versions().filter(|version| ledger.hides_runs_of(version));
        Self {
            hidden_tasks: hidden.map(|version| &version.task.name).collect(),
            ids: logged.filter_map(|trial| Some((trial.id.clone()?, identity(trial)))).collect(),
            evidence: Evidence::new(keep, ledger.removed()),
            collected: Collected {
                benchmark: options.benchmark.clone(),
                offers: Vec::new(),
                paths: Vec::new(),
                evidence: Objects::new(),
                skipped: Vec::new(),
                warnings: BTreeMap::new(),
                discrepancies: Vec::new(),
                known: 0,
            },
            copies: Vec::new(),
            ledger,
            options,
            one_done,
        }
    }

    pub fn finish(self) -> Result<Collected, CollectError> {
        Ok(Collected { evidence: self.evidence.finish()?, ..self.collected })
    }

    /// Whether the trial with this id has been met, and gives this result.
    pub(super) fn has(&self, id: &Label, result: &Identity) -> bool {
        self.ids.get(id).is_some_and(|earlier| agree(earlier, result))
    }

    pub(super) fn count_known(&mut self, trials: usize) {
        self.collected.known += trials;
    }

    /// False if it has been met. One that shares only its id with another gets a new id.
    pub(super) fn admit(&mut self, place: &Path, trial: &mut ReportedTrial) -> bool {
        let ours = identity(trial);
        if let Some(id) = trial.id.as_ref().filter(|id| self.ids.contains_key(*id))
            && !self.has(id, &ours)
        {
            self.warn(
                place,
                "a trial has another's id, but not its task, model and reward; both count",
            );
            let reward = ours.2.as_ref().map(Fraction::to_string);
            trial.id = derived_id((&**id, &*ours.0, ours.1.as_deref(), reward));
        }
        let Some(id) = &trial.id else { return true };
        let is_new = !self.ids.contains_key(id);
        self.ids.entry(id.clone()).or_insert(ours);
        self.count_known(usize::from(!is_new));
        is_new
    }

    /// Takes the trials of one file or folder.
    pub(super) fn offer(&mut self, path: &Path, mut offer: Offer) {
        // A harness writes 0 for what it does not meter.
        let costs = |it: &&ReportedTrial| it.cost_usd.as_ref().is_some_and(|usd| !usd.is_zero());
        let paying = offer.trials.iter().filter(costs).map(|it| it.contestant.clone());
        let paying: BTreeSet<_> = paying.collect();
        let keeps_costs = self.ledger.rules().node_version() >= 2;
        if !keeps_costs && !paying.is_empty() {
            self.warn(path, "stated costs are left out until `benchproof upgrade` has been run");
        }
        for trial in &mut offer.trials {
            trial.usage.take_if(|usage| usage.total.all() == 0);
            trial.cost_usd.take_if(|_| !keeps_costs || !paying.contains(&trial.contestant));
        }
        self.collected.offers.push(offer);
        self.collected.paths.push(self.shown(path));
    }

    /// How a later import knows the same file.
    pub(super) fn source_of(&self, path: &Path) -> Id {
        let path = self.shown(path);
        Id::of(path.canonicalize().unwrap_or(path).as_os_str().as_encoded_bytes())
    }

    pub(super) fn warn_of_window(&mut self, path: &Path, most: u64) {
        if let Some(window) = self.ledger.policy().window.filter(|it| u64::from(*it) < most) {
            let warning = format!(
                "the policy in force counts {window} trials of a task, and a row has {most}; a \
                 policy with window = \"all\" counts every one"
            );
            self.warn(path, warning);
        }
    }

    /// Sets a source's own score against its rewards, where `None` is an error.
    pub(super) fn check_score(
        &mut self,
        path: &Path,
        row: &str,
        stated: Option<f64>,
        rewards: &[Option<Fraction>],
    ) {
        let samples = rewards.iter().flatten().count();
        let Some(stated) = stated.filter(|_| samples > 0) else { return };
        let sum: f64 = rewards.iter().flatten().map(Fraction::to_f64).sum();
        let gives = |count: usize| (sum / count as f64 - stated).abs() <= SCORE_TOLERANCE;
        if gives(samples) {
            return;
        }
        if gives(rewards.len()) {
            let warning =
                "its stated score counts errors as 0, so it is the board's \"Errors as 0\"";
            self.warn(path, warning);
        } else {
            let file = self.shown(path).display().to_string();
            let (row, found) = (super::listed([row]), sum / samples as f64);
            self.collected.discrepancies.push(Discrepancy { file, row, stated, found, samples });
        }
    }

    pub(super) fn warn(&mut self, place: &Path, warning: impl Into<String>) {
        let place = self.shown(place);
        self.collected.warnings.entry(warning.into()).or_insert((place, 0)).1 += 1;
    }

    pub(super) fn skip(&mut self, file: &Path, place: impl Into<String>, why: String) {
        let (file, place) = (self.shown(file), super::listed([place.into()]));
        self.collected.skipped.push(Skipped::Row { file, place, why });
    }

    /// The path as the user knows it, where it is within a temporary copy.
    pub(super) fn shown(&self, path: &Path) -> PathBuf {
        self.copies.iter().rev().fold(path.to_owned(), |path, (copy, original)| {
            match path.strip_prefix(copy) {
                Ok(within) => original.components().chain(within.components()).collect(),
                Err(_) => path,
            }
        })
    }
}
