//! The ranks that the data allow. Every pair of rows gets a paired test, and Holm's correction keeps
//! the chance of any wrong order, among them all, at 5%.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use benchproof_rules::RowTally;
use rayon::prelude::*;

use crate::statistics::{CONFIDENCE, paired_p};

/// The work grows with the rows times their cells.
const MOST_WORK: usize = 500_000_000;
const MOST_ROWS: usize = 2000;

/// Each task's number with a row's mean reward on it, in order.
type Means = Vec<(usize, f64)>;

pub(crate) struct RankRanges {
    /// The best and the worst rank of each row.
    pub(crate) ranges: Vec<(u64, u64)>,
    pub(crate) differing_pairs: u64,
}

impl RankRanges {
    /// `None` if there are too many.
    pub(crate) fn of(rows: &[&RowTally<'_>]) -> Option<Self> {
        let cells: usize = rows.iter().map(|row| row.cells.len()).sum();
        if rows.len() > MOST_ROWS || rows.len().saturating_mul(cells) > MOST_WORK {
            return None;
        }
        let mut numbers: BTreeMap<_, usize> =
            rows.iter().flat_map(|row| row.cells.keys()).map(|task| (*task, 0)).collect();
        numbers.values_mut().zip(0..).for_each(|(number, at)| *number = at);
        let means = |row: &&RowTally<'_>| {
            let sampled = row.cells.iter().filter(|(_, cell)| cell.samples > 0);
            sampled
                .map(|(task, cell)| {
                    (numbers[*task], cell.reward_sum.to_f64() / cell.samples as f64)
                })
                .collect()
        };
        Some(Self::of_means(&rows.iter().map(means).collect::<Vec<_>>()))
    }

    fn of_means(rows: &[Means]) -> Self {
        let pairs: Vec<_> = (0..rows.len()).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
        let test = |&(a, b): &(usize, usize)| {
            let paired = paired_p(differences(&rows[a], &rows[b]))?;
            Some((paired.p, if paired.mean > 0.0 { (a, b) } else { (b, a) }))
        };
        let mut tested: Vec<_> = pairs.par_iter().filter_map(test).collect();
        tested.sort_by(|a, b| a.0.total_cmp(&b.0));
        let left = (1..=tested.len()).rev();
        let differing = tested
            .iter()
            .zip(left)
            .take_while(|((p, _), left)| p * *left as f64 <= 1.0 - CONFIDENCE);
        let mut all = Self { ranges: vec![(1, rows.len() as u64); rows.len()], differing_pairs: 0 };
        for ((_, (better, worse)), _) in differing {
            all.ranges[*worse].0 += 1;
            all.ranges[*better].1 -= 1;
            all.differing_pairs += 1;
        }
        all
    }
}

/// On the tasks that both have.
fn differences<'a>(a: &'a Means, b: &'a Means) -> impl Iterator<Item = f64> + 'a {
    let mut theirs = b.iter().peekable();
    a.iter().filter_map(move |(task, ours)| {
        let mut next_if = |order| theirs.next_if(|(other, _)| other.cmp(task) == order);
        while next_if(Ordering::Less).is_some() {}
        Some(ours - next_if(Ordering::Equal)?.1)
    })
}

#[cfg(test)]
mod tests {
    use super::RankRanges;

    /// In how many of 400 seeded boards every row's range holds its true rank, and how many pairs
    /// differ in one. `skills` are best first.
    fn simulate(skills: &[f64]) -> (usize, u64) {
        let mut state = 7_u64;
        let mut uniform = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (state >> 11) as f64 / (1_u64 << 53) as f64
        };
        let (mut covered, mut differing) = (0, 0);
        for _ in 0..400 {
            let difficulties: Vec<f64> = (0..150).map(|_| 4.0 * uniform() - 2.0).collect();
            let mut row = |skill: &f64| {
                let passes = |hard: &f64| f64::from(uniform() < 1.0 / (1.0 + (hard - skill).exp()));
                difficulties.iter().map(passes).enumerate().collect()
            };
            let found = RankRanges::of_means(&skills.iter().map(&mut row).collect::<Vec<_>>());
            covered += usize::from(
                found
                    .ranges
                    .iter()
                    .zip(1..)
                    .all(|((best, worst), rank)| (*best..=*worst).contains(&rank)),
            );
            differing += found.differing_pairs;
        }
        (covered, differing / 400)
    }

    #[test]
    fn all_ranges_hold_the_truth_in_95_boards_of_100() {
        let (covered, differing) =
            simulate(&[0.007, 0.006, 0.005, 0.004, 0.003, 0.002, 0.001, 0.0]);
        assert!(covered >= 380 && differing == 0, "{covered}");
        let (covered, differing) = simulate(&[2.0, 1.99, 1.0, 0.99, 0.0, -0.01, -1.0, -2.0]);
        assert!(covered >= 380 && differing >= 18, "{covered}, {differing}");
    }
}
