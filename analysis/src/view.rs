//! The part of a board that a reader asked for.

use std::collections::BTreeSet;

use benchproof_rules::records::{Contestant, Tier};
use benchproof_rules::{Label, RowTally, Tally};

use crate::figures::{Figures, figures};

pub struct View<'a> {
    pub tally: Tally<'a>,
    /// Only this benchmark's rows are shown, and then no composite.
    pub benchmark: Option<&'a Label>,
}

impl<'a> View<'a> {
    pub(crate) fn shows(&self, benchmark: &Label) -> bool {
        self.benchmark.is_none_or(|only| only == benchmark)
    }

    pub fn shows_composite(&self) -> bool {
        self.benchmark.is_none()
    }

    pub(crate) fn rows(&self) -> impl Iterator<Item = &RowTally<'a>> {
        self.tally.rows.iter().filter(|it| self.shows(&it.row.benchmark))
    }

    /// In any one cell.
    pub fn most_samples(&self) -> u64 {
        self.rows().flat_map(|row| row.cells.values()).map(|cell| cell.samples).max().unwrap_or(0)
    }

    /// [`figures`] of the rows that are shown.
    pub fn figures(&self, k: Option<u64>) -> Vec<Figures<'_>> {
        let mut figures = figures(&self.tally, k);
        figures.retain(|it| self.shows(&it.row.benchmark));
        figures
    }

    /// The contestants that `name` could mean. One whose full name it is shuts out the rest.
    pub fn named(&self, name: &str) -> Vec<&Contestant> {
        let all = self.rows().map(|it| &it.row.contestant);
        let named: BTreeSet<_> = all.filter(|who| is_named(who, name)).collect();
        match named.iter().find(|who| who.to_string() == name) {
            Some(who) => vec![who],
            None => named.into_iter().collect(),
        }
    }

    /// How many trials the regraded tier hides, in benchmarks that have no sample to show.
    pub fn hidden_trials(&self) -> usize {
        let Tally { ledger, policy, rows, .. } = &self.tally;
        if policy.tier != Tier::Regraded {
            return 0;
        }
        let sampled =
            |name: &Label| rows.iter().any(|it| it.row.benchmark == *name && it.row.samples > 0);
        let names = ledger.benchmarks().map(|benchmark| &benchmark.name);
        let empty = names.filter(|name| self.shows(name) && !sampled(name));
        empty.map(|name| ledger.reported(name).count()).sum()
    }
}

/// Whether `text` is a contestant's agent, model or effort, or several of them in that order with
/// `/` or `:` between.
pub(crate) fn is_named(contestant: &Contestant, text: &str) -> bool {
    fn matches(text: &str, names: &[&str]) -> bool {
        let Some((first, others)) = names.split_first() else { return false };
        let rest = text.strip_prefix(first).and_then(|rest| rest.strip_prefix(['/', ':']));
        text == *first || rest.is_some_and(|rest| matches(rest, others)) || matches(text, others)
    }
    matches(text, &contestant.names().collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::{Contestant, is_named};

    #[test]
    fn a_name_is_whole_parts_in_order() -> Result<(), benchproof_rules::BadLabel> {
        let (model, effort) = (Some("org/model".parse()?), Some("high".parse()?));
        let who = Contestant { agent: "codex".parse()?, model, effort };
        for name in ["codex", "org/model", "codex/high", "org/model:high", "codex/org/model/high"] {
            assert!(is_named(&who, name), "{name}");
        }
        for name in ["", "model", "code", "high/codex", "codex/"] {
            assert!(!is_named(&who, name), "{name}");
        }
        Ok(())
    }
}
