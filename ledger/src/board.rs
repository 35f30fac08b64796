//! From samples to the board.

use std::collections::BTreeMap;

use benchproof_evidence::records::{
    Average, Board, Contestant, Kind, Leaderboard, LeftOut, Measure, Policy, Row, Tier,
};
use benchproof_evidence::{Fraction, Label};
use benchproof_store::Objects;

use crate::{Ledger, Refusal, Roots, Slot, Standing};

/// One row's attempts.
#[derive(Default)]
struct Tally<'a> {
    /// Each task's rewards within the window.
    rewards: BTreeMap<Slot, Vec<&'a Fraction>>,
    left_out: LeftOut,
}

impl Ledger {
    pub fn leaderboard(&self, policy: &Policy, roots: Roots<'_>) -> Leaderboard {
        let last = self.entries.iter().rposition(|entry| entry.kind != Kind::Board);
        let log_size = last.map_or(0, |index| index as u64 + 1);
        let rows = self.tallies(policy).into_iter().map(|((benchmark, contestant), tally)| {
            let measure = self.benchmark(benchmark).map_or(Measure::Iq, |found| found.measure);
            tally.into_row(benchmark, contestant, measure, policy)
        });
        Leaderboard {
            policy: policy.clone(),
            log_size,
            log_root: roots(log_size),
            rows: rows.collect(),
        }
    }

    fn tallies(&self, policy: &Policy) -> BTreeMap<(&Label, &Contestant), Tally<'_>> {
        let window = policy.window.map_or(usize::MAX, |window| window as usize);
        let mut tallies: BTreeMap<_, Tally<'_>> = BTreeMap::new();
        for trial in self.trials().rev().filter(|_| policy.tier == Tier::Regraded) {
            let standing = self.standing(&trial, policy);
            if matches!(standing, Standing::Unscored) {
                continue;
            }
            let tally =
                tallies.entry((&trial.benchmark.name, &trial.attempt.contestant)).or_default();
            match standing {
                Standing::Sample { reward, .. } => {
                    let latest = tally.rewards.entry(trial.task.slot).or_default();
                    if latest.len() < window {
                        latest.push(reward);
                    }
                }
                Standing::Waiting => tally.left_out.waiting += 1,
                Standing::Error => tally.left_out.errors += 1,
                Standing::Disputed => tally.left_out.disputed += 1,
                Standing::Abandoned => tally.left_out.abandoned += 1,
                Standing::Frozen => tally.left_out.frozen += 1,
                Standing::NotComparable => tally.left_out.not_comparable += 1,
                Standing::Void => tally.left_out.void += 1,
                Standing::Unscored => {}
            }
        }
        tallies
    }

    pub(crate) fn admit_board(&self, board: &Board, roots: Roots<'_>) -> Result<(), Refusal> {
        let derived = Objects::new().put_node(&self.leaderboard(&self.policy(), roots))?;
        if derived == board.leaderboard {
            Ok(())
        } else {
            Err(Refusal::WrongBoard { signed: board.leaderboard.id(), derived: derived.id() })
        }
    }
}

impl Tally<'_> {
    fn into_row(
        self,
        benchmark: &Label,
        contestant: &Contestant,
        measure: Measure,
        policy: &Policy,
    ) -> Row {
        let per_task: Vec<(Fraction, u64)> = (self.rewards.values())
            .map(|rewards| (rewards.iter().copied().sum(), rewards.len() as u64))
            .collect();
        let reward_sum: Fraction = per_task.iter().map(|(sum, _)| sum).sum();
        let samples: u64 = per_task.iter().map(|(_, count)| count).sum();
        let tasks = per_task.len() as u64;
        let mean = match policy.average {
            Average::Pooled => reward_sum.checked_div(&samples.into()),
            Average::PerTask => {
                let mean_of = |(sum, count): &(Fraction, u64)| sum.checked_div(&(*count).into());
                let means: Vec<Fraction> = per_task.iter().filter_map(mean_of).collect();
                means.iter().sum::<Fraction>().checked_div(&tasks.into())
            }
        };
        let iq = mean.as_ref().filter(|_| measure == Measure::Iq).map(|mean| mean * &policy.scale);
        let (benchmark, contestant, left_out) =
            (benchmark.clone(), contestant.clone(), self.left_out);
        Row { benchmark, contestant, measure, mean, iq, reward_sum, samples, tasks, left_out }
    }
}
