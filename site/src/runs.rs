//! Every run of a tier, also those that the board knows nothing of.

use std::collections::{BTreeMap, HashSet};
use std::hash::{Hash, Hasher};

use benchproof_objects::Id;
use benchproof_rules::records::{Contestant, Kind, Policy, Tier};
use benchproof_rules::{Fraction, Label, Ledger, LoggedSubmission, Standing, TaskVersion};

use crate::cache::Cache;
use crate::page::{Span, link, plain};
use crate::paths::Place;
use crate::terms::Fate;
use crate::{Result, numbers};

#[derive(Clone, Copy)]
pub(crate) struct Listed<'a> {
    /// Its record's position, and its place within an import.
    pub(crate) place: (u64, usize),
    pub(crate) record: Id,
    pub(crate) benchmark: &'a Label,
    pub(crate) task: &'a Label,
    pub(crate) contestant: &'a Contestant,
    pub(crate) fate: Fate,
    /// Only of a sample, or of one that is superseded.
    pub(crate) reward: Option<&'a Fraction>,
    pub(crate) time: u64,
    pub(crate) duration_ms: Option<u64>,
    /// A row of a table has none, nor has a claim that was abandoned.
    pub(crate) has_page: bool,
}

/// What can change about a run, as long as the tasks and the policy stay.
impl Hash for Listed<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.place, self.fate, self.reward).hash(state);
    }
}

impl Listed<'_> {
    /// Its reward, in brackets if it is superseded; or else why it has none.
    pub(crate) fn chip(&self) -> Span {
        let (class, text) = match (self.fate, self.reward) {
            (Fate::Sample, Some(reward)) if reward.is_zero() => ("run bad", "0".to_owned()),
            (Fate::Sample, Some(reward)) => ("run good", numbers::reward(reward)),
            (_, Some(reward)) => ("run soft", format!("({})", numbers::reward(reward))),
            (fate, None) => ("run warn", fate.name().to_owned()),
        };
        let page = Place::Run(self.record, self.place.1);
        if self.has_page { link(page, text) } else { plain(text) }.class(class)
    }
}

pub(crate) struct Runs<'a> {
    /// In log order. A submission comes once for each benchmark that has its task.
    pub(crate) all: Vec<Listed<'a>>,
    /// Each task that has runs or a record, by benchmark and name, with its runs' places in `all`.
    pub(crate) tasks: BTreeMap<(&'a Label, &'a Label), Vec<usize>>,
}

impl<'a> Runs<'a> {
    pub(crate) fn of(cache: &Cache<'a>, tier: Tier) -> Result<Self> {
        let (ledger, mut all) = (cache.ledger, tallied(cache, tier));
        let mut tasks: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        match tier {
            Tier::Regraded => {
                add_untallied(cache, &mut all);
                let versions = ledger.task_versions();
                tasks.extend(versions.map(|it| ((&it.task.benchmark, &it.task.name), Vec::new())));
            }
            Tier::Reported => add_void_imports(cache, &mut all)?,
        }
        all.sort_by_key(|run| run.place);
        for (at, run) in all.iter().enumerate() {
            tasks.entry((run.benchmark, run.task)).or_default().push(at);
        }
        Ok(Self { all, tasks })
    }

    pub(crate) fn at(&self, place: (u64, usize)) -> &[Listed<'a>] {
        let later = &self.all[self.all.partition_point(|run| run.place < place)..];
        &later[..later.iter().take_while(|run| run.place == place).count()]
    }

    /// In log order.
    pub(crate) fn of_task(&self, benchmark: &'a Label, task: &'a Label) -> Vec<&Listed<'a>> {
        self.tasks.get(&(benchmark, task)).into_iter().flatten().map(|at| &self.all[*at]).collect()
    }
}

fn tallied<'a>(cache: &Cache<'a>, tier: Tier) -> Vec<Listed<'a>> {
    let mut with_evidence = HashSet::new();
    for import in cache.ledger.imports().filter(|_| tier == Tier::Reported) {
        let trials = import.trials().enumerate().filter(|(_, trial)| trial.evidence.is_some());
        with_evidence.extend(trials.map(|(part, _)| (import.index, part)));
    }
    let runs = cache.tally(tier).rows.iter().flat_map(|row| row.runs());
    let listed = runs.map(|run| Listed {
        place: run.place(),
        record: run.id,
        benchmark: run.benchmark,
        task: run.task,
        contestant: run.contestant,
        fate: run.status.into(),
        reward: run.reward,
        time: run.time,
        duration_ms: run.duration_ms,
        has_page: match tier {
            Tier::Reported => with_evidence.contains(&run.place()),
            Tier::Regraded => {
                cache.ledger.entry(run.index).is_some_and(|it| it.kind == Kind::Submission)
            }
        },
    });
    listed.collect()
}

fn add_untallied<'a>(cache: &Cache<'a>, all: &mut Vec<Listed<'a>>) {
    all.sort_by_key(|run| run.place);
    let (tallied, mut next) = (all.len(), 0);
    for submission in cache.ledger.submissions().iter() {
        next += all[next..tallied].iter().take_while(|run| run.place.0 < submission.index).count();
        let own =
            all[next..tallied].iter().take_while(|run| run.place.0 == submission.index).count();
        if own == submission.slots().count() {
            continue;
        }
        for (version, fate, _) in fates(cache.ledger, &cache.policy, submission) {
            let benchmark = &version.task.benchmark;
            if all[next..next + own].iter().all(|run| run.benchmark != benchmark) {
                all.push(Listed {
                    place: (submission.index, 0),
                    record: submission.id.into(),
                    benchmark,
                    task: &version.task.name,
                    contestant: &submission.contestant,
                    fate,
                    reward: None,
                    time: submission.time,
                    duration_ms: submission.duration_ms,
                    has_page: true,
                });
            }
        }
    }
}

fn add_void_imports<'a>(cache: &Cache<'a>, all: &mut Vec<Listed<'a>>) -> Result<()> {
    for (index, import) in cache.derived.void_imports()? {
        let Some(entry) = cache.ledger.entry(*index) else { continue };
        all.extend(import.trials.iter().enumerate().map(|(part, trial)| Listed {
            place: (*index, part),
            record: entry.id,
            benchmark: &import.benchmark,
            task: &trial.task,
            contestant: &trial.contestant,
            fate: Fate::Void,
            reward: None,
            time: trial.finished_at.unwrap_or(entry.time),
            duration_ms: trial.duration_ms,
            has_page: trial.evidence.is_some(),
        }));
    }
    Ok(())
}

/// What has become of a submission in each benchmark, leaving the window aside. With each comes
/// the task's version in force, or else the one of its day; and a sample's reward.
pub(crate) fn fates<'a>(
    ledger: &'a Ledger,
    policy: &Policy,
    submission: &'a LoggedSubmission,
) -> Vec<(&'a TaskVersion, Fate, Option<&'a Fraction>)> {
    let in_slot = |slot| {
        let Some(run) = ledger.runs_of(submission).find(|run| run.task.slot == slot) else {
            let mut versions = ledger.versions_in(slot);
            let faced = versions.rfind(|version| version.index < submission.index);
            let fate = if ledger.task_in(slot).is_some() { Fate::Replaced } else { Fate::Retired };
            return Some((faced?, fate, None));
        };
        let fate = match ledger.standing(&run, policy) {
            Standing::Sample { reward, .. } => return Some((run.task, Fate::Sample, Some(reward))),
            Standing::Waiting => Fate::Waiting,
            Standing::Error => Fate::Error,
            Standing::Disputed => Fate::Disputed,
            Standing::Abandoned => Fate::Abandoned,
            Standing::Frozen => Fate::Frozen,
            Standing::NotComparable => Fate::NotComparable,
            Standing::Void => Fate::Void,
            Standing::Probation => Fate::Probation,
            Standing::Unscored => Fate::Unscored,
            Standing::Quarantined => Fate::Quarantined,
        };
        Some((run.task, fate, None))
    };
    submission.slots().filter_map(in_slot).collect()
}
