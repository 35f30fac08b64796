//! Whether a run counts, and what reviewers have said of it.

use benchproof_analysis as analysis;
use benchproof_rules::records::{Body, Contestant, Tier};
use benchproof_rules::{Fraction, Label, Standing, is_in_window};

use crate::cache::Cache;
use crate::ledger::entries::link_to_entry;
use crate::page::{Block, Page, Table, or_dash, plain, styled};
use crate::terms::Fate;
use crate::{Result, numbers, words};

const MOST_REASON_CHARACTERS: usize = 10_000;

/// A run within its cell.
pub(super) struct InCell<'a> {
    pub(super) tier: Tier,
    pub(super) place: (u64, usize),
    pub(super) benchmark: &'a Label,
    pub(super) task: &'a Label,
    pub(super) contestant: &'a Contestant,
}

impl InCell<'_> {
    /// What the window makes of a sample. A whole site has every run's fate at hand. For one page
    /// it is far cheaper to look for newer samples.
    pub(super) fn within_window(&self, cache: &Cache<'_>, fate: Fate) -> Fate {
        let window = cache.policy.window;
        let is_superseded = || match cache.runs_if_known(self.tier) {
            Some(runs) => (runs.at(self.place).iter())
                .any(|run| run.benchmark == self.benchmark && run.fate == Fate::Superseded),
            None => window.is_some_and(|most| {
                !is_in_window(window, self.newer_samples(cache, most as usize) as u64)
            }),
        };
        if fate == Fate::Sample && is_superseded() { Fate::Superseded } else { fate }
    }

    fn newer_samples(&self, cache: &Cache<'_>, most: usize) -> usize {
        let (ledger, policy) = (cache.ledger, &cache.policy);
        if self.tier == Tier::Regraded {
            let later = ledger.submissions().iter().rev().take_while(|it| it.index > self.place.0);
            let runs = later
                .filter(|it| it.contestant == *self.contestant)
                .flat_map(|it| ledger.runs_of(it));
            let alike = runs.filter(|run| {
                run.benchmark.name == *self.benchmark && run.task.task.name == *self.task
            });
            return alike
                .filter(|run| matches!(ledger.standing(run, policy), Standing::Sample { .. }))
                .take(most)
                .count();
        }
        let imports = ledger
            .imports()
            .filter(|it| it.index >= self.place.0 && it.benchmark == *self.benchmark);
        let trials = imports.flat_map(|import| {
            import.trials().enumerate().filter(|(part, _)| (import.index, *part) > self.place)
        });
        let alike =
            trials.filter(|(_, it)| it.task == *self.task && it.contestant == *self.contestant);
        alike
            .filter(|(_, it)| it.reward.is_some() && (it.comparable || !policy.comparable_only))
            .take(most)
            .count()
    }
}

/// `reward` is what it was given, whether or not that counts. `cause` adds to the fate's meaning.
pub(super) fn add_verdict(
    page: &mut Page,
    benchmark: &Label,
    fate: Fate,
    reward: Option<&Fraction>,
    cause: Option<String>,
) {
    let (class, result) = match reward {
        Some(reward) if reward.is_zero() => ("bad", "Reward 0.".to_owned()),
        Some(reward) => ("good", format!("Reward {}.", numbers::reward(reward))),
        None => ("warn", "No reward.".to_owned()),
    };
    let (name, meaning) = fate.term();
    let (class, says) = match (fate, cause) {
        (Fate::Sample, _) => (class, format!(" It counts on {benchmark}.")),
        (_, Some(cause)) => {
            ("warn", format!(" It does not count on {benchmark}: {name}, since {cause}."))
        }
        (_, None) => ("warn", format!(" It does not count on {benchmark}: {name}. {meaning}")),
    };
    page.add(Block::Verdict(class, vec![styled("score", result), plain(says)]));
}

pub(super) fn remarks() -> Table {
    Table::new(&["Remark", "Says", "~By", ">Entry"])
}

/// Adds the reviews at these positions to `remarks`, and shows it unless it is empty.
pub(super) fn add_remarks(
    page: &mut Page,
    cache: &Cache<'_>,
    mut remarks: Table,
    reviews: &[u64],
) -> Result<()> {
    let ledger = cache.ledger;
    for index in reviews.iter().copied() {
        let entry = cache.archive.entry(index)?;
        let Body::Review(review) = &entry.record.body else { continue };
        let target = ledger.position(review.target);
        let stands = target.and_then(|it| ledger.decision(it)).is_some_and(|(at, _)| at == index);
        let kind = target
            .and_then(|it| ledger.entry(it))
            .map(|it| it.kind.to_string())
            .unwrap_or_default();
        let (class, state) = if stands { ("", "") } else { ("soft", " (no longer stands)") };
        let reason = analysis::reason_of(cache.archive, index)?;
        page.is_incomplete |= reason.is_none();
        remarks.row([
            styled(class, format!("review of the {kind}: {}{state}", review.decision)),
            or_dash(reason.map(|it| words::clipped(&it, MOST_REASON_CHARACTERS))),
            plain(analysis::Named::of(ledger, entry.record.signer)),
            link_to_entry(index, index),
        ]);
    }
    if !remarks.is_empty() {
        page.section("reviews", "Flags and reviews");
        page.note(
            "A flag is a grader's doubt, for a reviewer to decide. It never changes a reward.",
        );
        page.table(remarks.without_unknown_columns());
    }
    Ok(())
}
