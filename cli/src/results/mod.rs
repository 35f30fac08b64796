//! What the commands that read a board share: which board, which rows, and how figures print.

pub(crate) mod columns;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use benchproof_archive::Archive;
use benchproof_formats::settings::{self, PolicyFile};
use benchproof_rules::records::{Contestant, Measure, Policy, Row, Tier};
use benchproof_rules::{Fraction, Label, Ledger, Tally};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

use crate::context::Context;
use crate::failure::{Failure, Result};
use crate::ui::{count, timestamp};

/// Which board to derive.
#[derive(clap::Args, Default)]
pub(crate) struct View {
    /// Try the rules in this file [default: the policy in force]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// Count `regraded` or `reported` rewards, whatever the policy says
    #[arg(long, global = true, value_parser = tier)]
    tier: Option<Tier>,
    /// As it was at a log size, at a time, or at the end of a day (UTC unless it has an offset)
    #[arg(long, global = true, value_name = "SIZE|DATE")]
    pub(crate) at: Option<Moment>,
    /// Show only this benchmark
    #[arg(long, global = true, value_name = "NAME")]
    benchmark: Option<Label>,
}

fn tier(text: &str) -> serde_json::Result<Tier> {
    serde_json::from_value(text.into())
}

#[derive(Clone, Copy)]
pub(crate) enum Moment {
    Size(u64),
    Time(Timestamp),
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let civil = || match text.contains(['T', 't', ' ']) {
            true => text.parse::<DateTime>().ok(),
            false => Some(text.parse::<Date>().ok()?.to_datetime(Time::MAX)),
        };
        let time = || text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(civil()?).ok());
        (text.parse().ok().map(Self::Size).or_else(|| time().map(Self::Time))).ok_or(
            "expected a log size, a date such as 2026-05-31, or a time such as 2026-05-31T14:00Z",
        )
    }
}

pub(crate) fn ledger_at(archive: &Archive, moment: Option<Moment>) -> Result<Cow<'_, Ledger>> {
    let ledger = archive.ledger();
    let size = match moment {
        None => ledger.size(),
        Some(Moment::Size(size)) => size,
        Some(Moment::Time(time)) => {
            let second = u64::try_from(time.as_second()).unwrap_or(0);
            let size = ledger.entries().partition_point(|entry| entry.time <= second);
            if let (0, Some(first)) = (size, ledger.entry(0)) {
                return Err(Failure::input(format!("the log starts at {}", timestamp(first.time)))
                    .hint("`board history` follows imported trials by when they finished"));
            }
            size as u64
        }
    };
    Ok(if size == ledger.size() {
        Cow::Borrowed(ledger)
    } else {
        Cow::Owned(archive.ledger_at(size)?)
    })
}

impl View {
    pub(crate) fn ledger<'a>(&self, archive: &'a Archive) -> Result<Cow<'a, Ledger>> {
        let ledger = ledger_at(archive, self.at)?;
        self.check_benchmark(&ledger)?;
        Ok(ledger)
    }

    pub(crate) fn check_benchmark(&self, ledger: &Ledger) -> Result {
        let Some(name) = self.benchmark.as_ref().filter(|it| ledger.benchmark(it).is_none()) else {
            return Ok(());
        };
        let names: Vec<&str> = ledger.benchmarks().map(|benchmark| &*benchmark.name).collect();
        Err(Failure::input(format!("there is no benchmark {name}")).hint(format!(
            "the log has {}: {}",
            count(names.len(), "benchmark"),
            names.join(", ")
        )))
    }

    /// The one in `file`, or else the one in force; with the tier that was asked for.
    pub(crate) fn policy_from(&self, file: Option<&Path>, ledger: &Ledger) -> Result<Policy> {
        let read = file.map(settings::read::<PolicyFile>).transpose()?;
        let policy = read.map_or_else(|| ledger.policy(), |file| file.0);
        Ok(Policy { tier: self.tier.unwrap_or(policy.tier), ..policy })
    }

    pub(crate) fn tally<'a>(&self, context: &Context, ledger: &'a Ledger) -> Result<Tally<'a>> {
        let tally = ledger.tally(&self.policy_from(self.policy.as_deref(), ledger)?);
        for name in &tally.policy.composite_of {
            match ledger.benchmark(name).map(|benchmark| benchmark.measure) {
                Some(Measure::Iq) => {}
                Some(_) => {
                    context.ui.warn(format!("{name} has no IQ, so it is not in the composite"))
                }
                None => {
                    context.ui.warn(format!("composite_of names {name}, which is no benchmark"))
                }
            }
        }
        Ok(tally)
    }

    pub(crate) fn shows(&self, benchmark: &Label) -> bool {
        self.benchmark.as_ref().is_none_or(|only| only == benchmark)
    }

    pub(crate) fn shows_all(&self) -> bool {
        self.benchmark.is_none()
    }

    /// How to see the imported trials of benchmarks that have no regraded sample.
    pub(crate) fn reported_hint(&self, tally: &Tally<'_>) -> Option<String> {
        let sampled = |name: &Label| {
            tally.rows.iter().any(|it| it.row.benchmark == *name && it.row.samples > 0)
        };
        let names = tally.ledger.benchmarks().map(|benchmark| &benchmark.name);
        let hidden = names.filter(|name| self.shows(name) && !sampled(name));
        let trials: usize = hidden.map(|name| tally.ledger.reported(name).count()).sum();
        (tally.policy.tier == Tier::Regraded && trials > 0).then(|| {
            format!(
                "This board counts regraded samples. To see the {}, add `--tier reported`, or put \
                 tier = \"reported\" in a policy.",
                count(trials, "reported trial")
            )
        })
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

pub(crate) fn no_row(view: &View, tally: &Tally<'_>, name: &str) -> Failure {
    let hint = view.reported_hint(tally).unwrap_or_else(|| {
        "name a model, or more as agent/model/effort; `benchproof board` lists them".to_owned()
    });
    Failure::input(format!("no row of the board is named {name:?}")).hint(hint)
}

/// How scores print: an IQ to about three digits of its scale, and a pass rate in per cent.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    measure: Measure,
    places: u32,
}

impl Scale {
    pub(crate) fn new(measure: Measure, policy: &Policy) -> Self {
        let below = [50, 5].into_iter().filter(|limit| policy.scale < (*limit).into()).count();
        Self { measure, places: 1 + below as u32 }
    }

    pub(crate) fn heading(self) -> &'static str {
        match self.measure {
            Measure::Iq => "IQ",
            Measure::PassRate => "Pass rate",
        }
    }

    /// Its name in JSON.
    pub(crate) fn field(self) -> &'static str {
        match self.measure {
            Measure::Iq => "iq",
            Measure::PassRate => "pass_rate",
        }
    }

    pub(crate) fn exact(self, score: &Fraction) -> String {
        match self.measure {
            Measure::Iq => score.rounded(self.places),
            Measure::PassRate => format!("{}%", (score * &100.into()).rounded(1)),
        }
    }

    pub(crate) fn float(self, score: f64) -> String {
        match self.measure {
            Measure::Iq => format!("{score:.0$}", self.places as usize),
            Measure::PassRate => percent(score),
        }
    }

    pub(crate) fn range(self, low: f64, high: f64) -> String {
        format!("{} to {}", self.float(low), self.float(high))
    }

    pub(crate) fn of_row(row: &Row, policy: &Policy) -> Option<String> {
        let score = row.iq.as_ref().or(row.mean.as_ref())?;
        Some(Self::new(row.measure, policy).exact(score))
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}
