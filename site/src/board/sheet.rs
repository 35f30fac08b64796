//! One benchmark's rows in one tier, with their figures.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use benchproof_analysis::{self as analysis, Figures};
use benchproof_rules::records::{Contestant, Tier};
use benchproof_rules::{Fraction, Label, RowTally, Tally};

use crate::cache::Cache;
use crate::page::{Span, Text, link, plain};
use crate::paths::{Key, Place};
use crate::words;

/// How many of a benchmark's rows, from the top, are charted, in the grid, and compared in pairs.
pub(super) const LEADING_ROWS: usize = 100;

pub(crate) struct Sheet<'a> {
    pub(super) tier: Tier,
    pub(super) key: Key,
    pub(super) benchmark: &'a Label,
    pub(super) tally: &'a Tally<'a>,
    /// Full marks.
    pub(super) unit: Fraction,
    /// The ranked ones, then the provisional ones, each best first. There is at least one.
    pub(super) rows: Vec<SheetRow<'a>>,
    pub(super) measure: &'static str,
}

pub(super) struct SheetRow<'a> {
    pub(super) key: Key,
    pub(super) figures: Figures<'a>,
    pub(super) runs: &'a RowTally<'a>,
}

/// A rank as every page writes it. `all` are the ranks of its table, itself included.
pub(super) fn rank(rank: Option<u64>, all: impl Iterator<Item = Option<u64>>) -> Option<String> {
    let is_tied = all.filter(|other| *other == rank).count() > 1;
    Some(format!("{}{}", if is_tied { "=" } else { "" }, rank?))
}

impl<'a> Sheet<'a> {
    pub(crate) fn all(tally: &'a Tally<'a>) -> Vec<Self> {
        let key = |row: &RowTally<'_>| Key::row(&row.row.benchmark, &row.row.contestant);
        let by_key: HashMap<Key, _> = tally.rows.iter().map(|row| (key(row), row)).collect();
        let mut sheets: Vec<Self> = Vec::new();
        for figures in analysis::figures(tally, None) {
            let (benchmark, row) = (&figures.row.benchmark, figures.row);
            if sheets.last().is_none_or(|sheet| sheet.benchmark != benchmark) {
                sheets.push(Self {
                    tier: tally.policy.tier,
                    key: Key::of(&[benchmark]),
                    benchmark,
                    tally,
                    unit: analysis::unit(tally, row),
                    rows: Vec::new(),
                    measure: analysis::words::measure(row.measure),
                });
            }
            let key = Key::row(benchmark, &row.contestant);
            if let (Some(sheet), Some(runs)) = (sheets.last_mut(), by_key.get(&key)) {
                sheet.rows.push(SheetRow { key, figures, runs });
            }
        }
        sheets
    }

    /// The row's rank, as it is shown. `None` if it is provisional.
    pub(super) fn rank_of(&self, row: &SheetRow<'_>) -> Option<String> {
        rank(row.figures.rank, self.rows.iter().map(|it| it.figures.rank))
    }

    pub(super) fn leading(&self) -> &[SheetRow<'a>] {
        &self.rows[..self.rows.len().min(LEADING_ROWS)]
    }

    /// The row's name, in its colour, as a link to its page.
    pub(super) fn name_of(&self, row: &SheetRow<'_>) -> Text {
        named(self.tier, self.benchmark, row.contestant())
    }

    /// What its table and its heading are called in an address.
    pub(super) fn name(&self) -> String {
        format!("{}-{}", self.tier, self.key.short())
    }

    /// By which charts find a row of its table.
    pub(super) fn id_of(&self, row: &SheetRow<'_>) -> String {
        format!("{}-{}", self.tier, row.key.short())
    }

    pub(super) fn trail(&self) -> Text {
        vec![
            link(Place::Board, "Leaderboard"),
            link(Place::Rows(self.tier, self.key), self.benchmark),
        ]
    }
}

pub(super) fn swatch(who: &Contestant) -> Span {
    plain("").class(words::colour(who))
}

pub(super) fn named(tier: Tier, benchmark: &Label, who: &Contestant) -> Text {
    vec![swatch(who), link(Place::row(tier, benchmark, who), words::contestant(who))]
}

impl<'a> SheetRow<'a> {
    pub(super) fn contestant(&self) -> &'a Contestant {
        &self.figures.row.contestant
    }

    /// Of its runs, and what has become of them.
    pub(super) fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.runs
            .runs()
            .for_each(|run| (run.place(), run.status as u8, run.reward).hash(&mut hasher));
        hasher.finish()
    }
}

impl<'a> Cache<'a> {
    pub(super) fn sheet(&self, tier: Tier, key: Key) -> Option<&Sheet<'a>> {
        self.sheets(tier).iter().find(|sheet| sheet.key == key)
    }

    pub(super) fn row(&self, tier: Tier, key: Key) -> Option<(&Sheet<'a>, &SheetRow<'a>)> {
        let mut sheets = self.sheets(tier).iter();
        sheets.find_map(|sheet| Some((sheet, sheet.rows.iter().find(|row| row.key == key)?)))
    }
}
