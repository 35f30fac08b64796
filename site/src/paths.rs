//! Where pages are. A path holds only our own words and digests, never a stranger's text.

use std::fmt;

use benchproof_objects::Id;
use benchproof_rules::Label;
use benchproof_rules::records::{Contestant, Tier};
use benchproof_signer::PublicKey;

/// The folders that hold pages. Nothing else belongs in them.
pub(crate) const FOLDERS: [&str; 4] = ["regraded", "reported", "runs", "ledger"];
pub(crate) const TIERS: [Tier; 2] = [Tier::Regraded, Tier::Reported];
pub(crate) const BOARD: &str = "index.html";
pub(crate) const LOG: &str = "log.html";
pub(crate) const JOIN: &str = "join.html";
pub(crate) const MISSING: &str = "404.html";

/// A digest that stands for names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(u128);

impl Key {
    /// No label is empty or holds a line break, so equal keys mean equal names.
    pub(crate) fn of(names: &[&str]) -> Self {
        Self::start_of(Id::of(names.join("\n").as_bytes()))
    }

    fn start_of(id: Id) -> Self {
        Self(id.as_bytes()[..16].iter().fold(0, |key, byte| key << 8 | u128::from(*byte)))
    }

    pub(crate) fn row(benchmark: &Label, who: &Contestant) -> Self {
        let [model, effort] = [&who.model, &who.effort].map(|name| name.as_deref().unwrap_or(""));
        Self::of(&[benchmark, &who.agent, model, effort])
    }

    pub(crate) fn volunteer(key: PublicKey) -> Self {
        Self::start_of(Id::of(key.as_bytes()))
    }

    /// For names within a page.
    pub(crate) fn short(self) -> String {
        format!("{:.8}", self.to_string())
    }

    fn parse(text: &str) -> Option<Self> {
        u128::from_str_radix(text, 16).ok().map(Self)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

/// A page, which may come in several parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Board,
    Join,
    Log,
    /// Those of one agent, model, benchmark or state; or else all.
    Cells(Option<Key>),
    Volunteers,
    Volunteer(Key),
    Entries,
    /// The entries by id, in parts that share their first digits.
    Ids,
    /// One benchmark's rows.
    Rows(Tier, Key),
    Grid(Tier, Key),
    Row(Tier, Key),
    /// Two rows, the lesser key first.
    Pair(Tier, Key, Key),
    Task(Tier, Key),
    /// With a trial's place within its import, or 0 for a submission.
    Run(Id, usize),
    Files(Id, usize),
}

impl Place {
    pub(crate) fn row(tier: Tier, benchmark: &Label, who: &Contestant) -> Self {
        Self::Row(tier, Key::row(benchmark, who))
    }

    pub(crate) fn task(tier: Tier, benchmark: &Label, task: &Label) -> Self {
        Self::Task(tier, Key::of(&[benchmark, task]))
    }

    pub(crate) fn pair(tier: Tier, one: Key, other: Key) -> Self {
        Self::Pair(tier, one.min(other), one.max(other))
    }

    pub(crate) fn path(self) -> String {
        self.path_of_part(0)
    }

    pub(crate) fn path_of_part(self, part: usize) -> String {
        let stem = match self {
            Self::Board => "index".to_owned(),
            Self::Join => "join".to_owned(),
            Self::Log => "log".to_owned(),
            Self::Cells(None) if part == 0 => "cells".to_owned(),
            Self::Cells(None) => "ledger/cells".to_owned(),
            Self::Cells(Some(key)) => format!("ledger/cells-{key}"),
            Self::Volunteers if part == 0 => "volunteers".to_owned(),
            Self::Volunteers => "ledger/volunteers".to_owned(),
            Self::Volunteer(key) => format!("ledger/volunteer-{key}"),
            Self::Entries => "ledger/entries".to_owned(),
            Self::Ids => "ledger/ids".to_owned(),
            Self::Rows(tier, key) => format!("{}/rows-{key}", folder(tier)),
            Self::Grid(tier, key) => format!("{}/tasks-{key}", folder(tier)),
            Self::Row(tier, key) => format!("{}/{key}", folder(tier)),
            Self::Pair(tier, a, b) => format!("{}/pair-{a}-{b}", folder(tier)),
            Self::Task(tier, key) => format!("{}/task-{key}", folder(tier)),
            Self::Run(record, trial) => format!("runs/{record}-{trial}"),
            Self::Files(record, trial) => format!("runs/{record}-{trial}-files"),
        };
        if part == 0 { stem + ".html" } else { format!("{stem}.{}.html", part + 1) }
    }

    /// With its part. Each page has just one spelling.
    pub(crate) fn parse(path: &str) -> Option<(Self, usize)> {
        let stem = path.strip_suffix(".html")?;
        let (stem, part) = match stem.split_once('.') {
            Some((stem, number)) => (stem, number.parse::<usize>().ok()?.checked_sub(1)?),
            None => (stem, 0),
        };
        let (within, name) = stem.split_once('/').unwrap_or(("", stem));
        let tier = TIERS.into_iter().find(|tier| folder(*tier) == within);
        let place = match (within, &name.split('-').collect::<Vec<_>>()[..]) {
            ("runs", [record, trial]) => Self::Run(record.parse().ok()?, trial.parse().ok()?),
            ("runs", [record, trial, _]) => Self::Files(record.parse().ok()?, trial.parse().ok()?),
            (_, ["index"]) => Self::Board,
            (_, ["join"]) => Self::Join,
            (_, ["log"]) => Self::Log,
            (_, ["cells"]) => Self::Cells(None),
            (_, ["cells", key]) => Self::Cells(Some(Key::parse(key)?)),
            (_, ["volunteers"]) => Self::Volunteers,
            (_, ["volunteer", key]) => Self::Volunteer(Key::parse(key)?),
            (_, ["entries"]) => Self::Entries,
            (_, ["ids"]) => Self::Ids,
            (_, ["rows", key]) => Self::Rows(tier?, Key::parse(key)?),
            (_, ["tasks", key]) => Self::Grid(tier?, Key::parse(key)?),
            (_, ["task", key]) => Self::Task(tier?, Key::parse(key)?),
            (_, ["pair", a, b]) => Self::pair(tier?, Key::parse(a)?, Key::parse(b)?),
            (_, [key]) => Self::Row(tier?, Key::parse(key)?),
            _ => return None,
        };
        (place.path_of_part(part) == path).then_some((place, part))
    }

    /// The page of the menu that it belongs under.
    pub(crate) fn section(self) -> Self {
        match self {
            Self::Join => self,
            Self::Cells(_) => Self::Cells(None),
            Self::Volunteers | Self::Volunteer(_) => Self::Volunteers,
            Self::Log | Self::Entries | Self::Ids => Self::Log,
            _ => Self::Board,
        }
    }
}

fn folder(tier: Tier) -> &'static str {
    FOLDERS[usize::from(tier == Tier::Reported)]
}

/// The way from the page at `path` to the site's root.
pub(crate) fn root_from(path: &str) -> String {
    "../".repeat(path.matches('/').count())
}
