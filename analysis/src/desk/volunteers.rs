//! One volunteer's runs, and what vouching for it would add to the board.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use benchproof_archive::Archive;
use benchproof_formats::count;
use benchproof_rules::{Fraction, Label};
use benchproof_signer::PublicKey;
use serde::Serialize;

use super::queue::{ListedRun, queue};
use crate::error::Result;
use crate::keys::{Ban, Named};
use crate::number::Decimal;

#[derive(Serialize)]
pub struct Volunteer<'a> {
    #[serde(flatten)]
    pub name: Named,
    pub github: Option<&'a Label>,
    pub on_probation: bool,
    pub ban: Option<Ban>,
    /// Its runs that count, leaving the window aside.
    pub samples: usize,
    /// Those that would count too if it were vouched, and their mean reward.
    pub samples_if_vouched: usize,
    pub mean_if_vouched: Option<Decimal>,
    /// In log order.
    pub runs: Vec<ListedRun<'a>>,
}

impl<'a> Volunteer<'a> {
    pub fn of(archive: &'a Archive, key: PublicKey) -> Result<Self> {
        let (ledger, ban) = (archive.ledger(), Ban::of(archive, key)?);
        let policy = ledger.policy();
        let runs = ledger.submissions_of(key).flat_map(|submission| ledger.runs_of(submission));
        let runs: Vec<_> = runs.map(|run| ListedRun::of(ledger, &run, &policy)).collect();
        let rewards = runs.iter().filter(|run| run.would_count).flat_map(|run| &run.reward);
        let samples_if_vouched = rewards.clone().count();
        let sum: Fraction = rewards.map(|reward| &reward.0).sum();
        Ok(Self {
            name: Named::of(ledger, key),
            github: ledger.profile(key).and_then(|profile| profile.github.as_ref()),
            on_probation: ban.is_none() && ledger.is_on_probation(key),
            ban,
            samples: runs.iter().filter(|run| run.counts).count(),
            samples_if_vouched,
            mean_if_vouched: sum.checked_div(&(samples_if_vouched as u64).into()).map(Decimal),
            runs,
        })
    }

    pub fn flagged(&self) -> usize {
        self.runs.iter().filter(|run| !run.flags.is_empty()).count()
    }

    /// What vouching for it would add, in a few words.
    pub fn would_score(&self) -> String {
        let mean = self.mean_if_vouched.as_ref().map(|it| format!(", mean {}", it.0.rounded(2)));
        count(self.samples_if_vouched, "sample") + &mean.unwrap_or_default()
    }
}

/// Where it stands, in one sentence.
impl fmt::Display for Volunteer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A task that several benchmarks share lists its run once for each.
        let distinct = BTreeSet::from_iter(self.runs.iter().map(|run| run.submission));
        let (runs, samples) = (count(distinct.len(), "run"), count(self.samples, "sample"));
        write!(f, "{:#} has {runs} and {samples}, and is ", self.name)?;
        match &self.ban {
            Some(ban) => write!(f, "{ban}"),
            None if self.on_probation => {
                write!(f, "on probation. Vouching would add {}", self.would_score())
            }
            None => write!(f, "in good standing"),
        }
    }
}

/// Those whose runs wait for someone to vouch, with the most runs first.
pub fn on_probation(archive: &Archive) -> Result<Vec<Volunteer<'_>>> {
    let waiting = queue(archive.ledger()).into_iter().filter(ListedRun::is_on_probation);
    let keys: BTreeSet<_> = waiting.map(|run| run.volunteer.key).collect();
    let mut all =
        keys.into_iter().map(|key| Volunteer::of(archive, key)).collect::<Result<Vec<_>>>()?;
    all.sort_by_key(|it| Reverse(it.runs.len()));
    Ok(all)
}
